//! Cookies and the other stores of a page's site.

use deskrein_core::Result;
use serde_json::{Value, json};
use url::Url;

use crate::answer::ROOM;
use crate::{Answer, Visit, items, start, text};

/// One of a site's stores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StorageKind {
    /// Its cookies on every path, HttpOnly ones too.
    Cookies,
    /// `localStorage`.
    Local,
    /// `sessionStorage`.
    Session,
    /// IndexedDB.
    IndexedDb,
    /// Cache Storage.
    Cache,
    /// Its service workers.
    ServiceWorkers,
}

impl StorageKind {
    /// Every kind.
    pub const ALL: [Self; 6] = [
        Self::Cookies,
        Self::Local,
        Self::Session,
        Self::IndexedDb,
        Self::Cache,
        Self::ServiceWorkers,
    ];

    fn key(self) -> &'static str {
        match self {
            Self::Cookies => "cookies",
            Self::Local => "local_storage",
            Self::Session => "session_storage",
            Self::IndexedDb => "indexeddb",
            Self::Cache => "cache_storage",
            Self::ServiceWorkers => "service_workers",
        }
    }
}

/// The cookies that `host` is sent, and none of any other site.
fn cookies_of(host: &str, all: &[Value]) -> Value {
    let is_sent = |cookie: &&Value| match text(&cookie["domain"]) {
        domain if domain.starts_with('.') => format!(".{host}").ends_with(domain),
        domain => domain == host,
    };
    let shown = |cookie: &Value| {
        let keys = ["name", "value", "domain", "path", "expires", "httpOnly", "secure", "sameSite"];
        let mut shown: Value =
            keys.into_iter().filter_map(|key| Some((key, cookie.get(key)?.clone()))).collect();
        shown["value"] = start(text(&cookie["value"]), 4000).into();
        shown
    };
    all.iter().filter(is_sent).map(shown).collect()
}

impl Visit<'_> {
    /// What the page's site has stored.
    pub fn storage(&self, id: Option<u64>, kinds: &[StorageKind]) -> Result<Answer> {
        let page = self.page(id)?;
        let address = page.ask_top("address", json!([]))?;
        let mut json = json!({"url": start(text(&address["url"]), 500)});
        for kind in kinds {
            json[kind.key()] = match kind {
                StorageKind::Cookies => {
                    let origin = Url::parse(text(&address["origin"]))
                        .or_else(|_| Url::parse(text(&address["url"])));
                    let host = origin
                        .ok()
                        .and_then(|url| url.host_str().map(str::to_owned))
                        .unwrap_or_default();
                    cookies_of(
                        &host,
                        items(&page.call("Storage.getCookies", json!({}))?["cookies"]),
                    )
                }
                _ => page.ask_top("stored", json!([kind.key()]))?,
            };
        }
        self.browser.secrets.lock().hide(&mut json);
        Ok(Answer::within(json, ROOM, "Ask for fewer types"))
    }
}
