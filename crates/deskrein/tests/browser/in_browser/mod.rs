//! Scenarios in a real Chromium. Most share one, each with a tab, a site and a server of its own.

mod clicking;
mod connecting;
mod debugging;
mod forms;
mod limits;
mod reading;
mod tabs;
mod trouble;

use std::process::Command;
use std::sync::LazyLock;

use deskrein_lab::{Chromium, Client, Reply, Site, Value, Visit, json};

use crate::attaching;

static SHARED: LazyLock<Chromium> = LazyLock::new(Chromium::start);

/// Serves each of `pages` at its path. `OTHER` in one is the address of the other site.
fn site_of(pages: &[(&str, &str)]) -> Site {
    site_with(pages, |_| None)
}

fn site_with(
    pages: &[(&str, &str)],
    more: impl Fn(&Visit) -> Option<Vec<u8>> + Send + Sync + 'static,
) -> Site {
    let pages: Vec<_> =
        pages.iter().map(|(path, page)| (path.to_string(), page.to_string())).collect();
    let other = std::sync::Arc::new(std::sync::OnceLock::<String>::new());
    let known = other.clone();
    let site = Site::start(move |visit| {
        let page =
            pages.iter().find(|(path, _)| Some(path.as_str()) == visit.path.split('?').next());
        let page = page.map(|(_, page)| Site::page(&page.replace("OTHER", known.wait())));
        page.or_else(|| more(visit))
            .unwrap_or_else(|| Site::answer("404 Not Found", "", "no such page"))
    });
    other.get_or_init(|| site.other_url(""));
    site
}

/// A server with a tab open on a site.
struct Tab {
    server: Client,
    site: Site,
    id: u64,
}

impl Tab {
    fn showing(page: &str) -> Self {
        Self::on(site_of(&[("/", page)]))
    }

    fn on(site: Site) -> Self {
        Self::with(&mut attaching(&SHARED.url()), site)
    }

    fn with(command: &mut Command, site: Site) -> Self {
        let server = Client::start(command);
        let made =
            server.call("Browser_ManageTabs", json!({"action": "new", "url": site.url("/")}));
        Self { id: made.ok().json()["page_id"].as_u64().unwrap(), server, site }
    }

    #[track_caller]
    fn call(&self, tool: &str, arguments: Value) -> Reply {
        let reply = self.server.call(&format!("Browser_{tool}"), arguments);
        println!("{reply}");
        reply
    }

    #[track_caller]
    fn json(&self, tool: &str, arguments: Value) -> Value {
        self.call(tool, arguments).ok().json()
    }

    #[track_caller]
    fn tree(&self) -> Reply {
        self.call("GetPageSnapshot", json!({"format_type": "tree"})).ok()
    }

    #[track_caller]
    fn click(&self, selector: &str) -> Reply {
        self.call("Interact", json!({"action": "click", "selector": selector}))
    }

    #[track_caller]
    fn act(&self, action: &str, selector: &str, value: &str) -> Reply {
        self.call("Interact", json!({"action": action, "selector": selector, "value": value}))
    }

    /// Tries `action` once, without waiting for its target.
    #[track_caller]
    fn at_once(&self, action: &str, selector: &str) -> Reply {
        self.call("Interact", json!({"action": action, "selector": selector, "timeout_ms": 0}))
    }

    #[track_caller]
    fn wait_for(&self, selector: &str) -> Reply {
        self.call(
            "Interact",
            json!({"action": "wait_for", "selector": selector, "timeout_ms": 30_000}),
        )
        .ok()
    }

    #[track_caller]
    fn script(&self, script: &str) -> Value {
        self.json("EvaluateScript", json!({"script": script}))
    }

    /// All that the page has reported until now, in alphabetical order.
    #[track_caller]
    fn all_reports(&self) -> Vec<String> {
        self.script("fetch('/report', {method: 'POST', body: 'that is all'}).then(() => 0)");
        let mut reports = self.site.reports();
        reports.retain(|report| report != "that is all");
        reports.sort();
        reports
    }
}

impl Drop for Tab {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.server.call("Browser_ManageTabs", json!({"action": "close", "page_id": self.id}));
        }
    }
}

/// The one item of the list `all` whose `key` holds `part`.
#[track_caller]
fn only<'a>(all: &'a Value, key: &str, part: &str) -> &'a Value {
    let holds = |item: &&Value| item[key].as_str().is_some_and(|text| text.contains(part));
    let found: Vec<_> = all.as_array().unwrap().iter().filter(holds).collect();
    assert_eq!(found.len(), 1, "{key} with {part} in {all:#}");
    found[0]
}
