use deskrein_browser::{RequestFilter, Selector, SourceKind, StorageKind};
use deskrein_core::{Error, Result, text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{filled, number, reading, yes};
use crate::tool::{Effect, Given, Prepared, Tool, Toolset};

/// Implements [`Tool`] for one that only reads.
macro_rules! reader {
    ($tool:ident, |$this:ident, $given:pat_param| $prepare:block) => {
        impl Tool for $tool {
            const NAME: &'static str = concat!("Browser_", stringify!($tool));
            const SET: Toolset = Toolset::Devtools;
            const EFFECT: Effect = Effect::Observe;

            fn prepare(self, $given: &Given) -> Result<Prepared> {
                let $this = self;
                $prepare
            }
        }
    };
}

/// Get an element's box and chosen computed CSS properties.
#[derive(Deserialize, JsonSchema)]
pub struct GetCssStyles {
    selector: String,
    #[serde(default)]
    properties: Vec<String>,
    page_id: Option<u64>,
}

reader!(GetCssStyles, |this, _| {
    let selector: Selector = this.selector.parse()?;
    let properties = Some(this.properties).filter(|names| !names.is_empty());
    reading(move |visit| visit.styles(this.page_id, &selector, properties.as_deref()))
});

/// Get an element's computed style, with pseudo-elements and animations.
#[derive(Deserialize, JsonSchema)]
pub struct GetComputedStyle {
    selector: String,
    #[serde(default = "yes")]
    include_pseudo: bool,
    #[serde(default = "yes")]
    include_animations: bool,
    page_id: Option<u64>,
}

reader!(GetComputedStyle, |this, _| {
    let Self { include_pseudo, include_animations, page_id, .. } = this;
    let selector: Selector = this.selector.parse()?;
    reading(move |visit| {
        visit.computed_style(page_id, &selector, include_pseudo, include_animations)
    })
});

/// List the CSS rules that match an element, with their file and line, and which declarations win.
#[derive(Deserialize, JsonSchema)]
pub struct GetMatchedStyles {
    selector: String,
    page_id: Option<u64>,
}

reader!(GetMatchedStyles, |this, _| {
    let selector: Selector = this.selector.parse()?;
    reading(move |visit| visit.matched_styles(this.page_id, &selector))
});

/// Get the accessibility tree as a screen reader does. It has no refs.
#[derive(Deserialize, JsonSchema)]
pub struct GetAccessibilityTree {
    #[serde(default = "number::<30, usize>")]
    #[schemars(range(max = 50))]
    max_depth: usize,
    root_node_id: Option<u64>,
    page_id: Option<u64>,
}

reader!(GetAccessibilityTree, |this, _| {
    reading(move |visit| visit.accessibility(this.page_id, this.root_node_id, this.max_depth))
});

/// `given` as one of `known`, so that a misspelt filter does not pass for an empty list.
fn one_of(what: &str, given: Option<String>, known: &'static str) -> Result<Option<String>> {
    let Some(given) = filled(given).filter(|word| !word.eq_ignore_ascii_case("all")) else {
        return Ok(None);
    };
    let word = text::squash(&given);
    let word = if word == "warn" { "warning" } else { &word };
    let found = known.split(' ').find(|name| name.eq_ignore_ascii_case(word));
    let unknown = || Error::invalid(text::unknown(what, &given, known.split(' ')));
    found.map(|name| Some(name.to_owned())).ok_or_else(unknown)
}

/// List the newest console messages and uncaught errors.
#[derive(Deserialize, JsonSchema)]
pub struct ListConsoleMessages {
    /// error, warning, log, info, debug
    level: Option<String>,
    #[serde(default = "number::<50, usize>")]
    limit: usize,
    #[serde(default)]
    clear: bool,
    page_id: Option<u64>,
}

reader!(ListConsoleMessages, |this, _| {
    let levels = "error warning log info debug trace table dir dirxml count timeEnd startGroup";
    let level = one_of("level", this.level, levels)?;
    reading(move |visit| visit.console(this.page_id, level.as_deref(), this.limit, this.clear))
});

/// List the newest requests, with status and duration.
#[derive(Deserialize, JsonSchema)]
pub struct ListNetworkRequests {
    filter_url: Option<String>,
    /// fetch, xhr, document, script, websocket, …
    resource_type: Option<String>,
    status_code: Option<u64>,
    #[serde(default = "number::<50, usize>")]
    limit: usize,
    #[serde(default)]
    clear: bool,
    page_id: Option<u64>,
}

reader!(ListNetworkRequests, |this, _| {
    let kinds = "document stylesheet image media font script texttrack xhr fetch prefetch eventsource \
                 websocket manifest ping preflight other";
    let kind = one_of("resource_type", this.resource_type, kinds)?;
    let filter = RequestFilter { url: filled(this.filter_url), kind, status: this.status_code };
    reading(move |visit| visit.requests(this.page_id, &filter, this.limit, this.clear))
});

/// Get one request's headers, payload, body, timing, redirects, TLS details and WebSocket frames.
#[derive(Deserialize, JsonSchema)]
pub struct GetNetworkDetails {
    request_id_or_url: String,
    #[serde(default = "yes")]
    include_body: bool,
    #[serde(default = "number::<20_000, usize>")]
    #[schemars(range(max = 1_000_000))]
    max_body_chars: usize,
    #[serde(default)]
    offset: usize,
    page_id: Option<u64>,
}

reader!(GetNetworkDetails, |this, given| {
    if !this.include_body {
        given.refuse(&["max_body_chars", "offset"], "with include_body=false")?;
    }
    let capped = !given.has("max_body_chars");
    let body = this.include_body.then_some((this.offset, this.max_body_chars, capped));
    reading(move |visit| visit.request(this.page_id, this.request_id_or_url.trim(), body))
});

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Store {
    Cookies,
    LocalStorage,
    SessionStorage,
    Indexeddb,
    CacheStorage,
    ServiceWorkers,
}

/// Get the site's cookies and other stores; all types by default.
#[derive(Deserialize, JsonSchema)]
pub struct GetStorage {
    #[serde(default)]
    types: Vec<Store>,
    page_id: Option<u64>,
}

reader!(GetStorage, |this, _| {
    let asked = |kind: &StorageKind| {
        this.types.is_empty() || this.types.iter().any(|store| store.kind() == *kind)
    };
    let kinds: Vec<_> = StorageKind::ALL.into_iter().filter(asked).collect();
    reading(move |visit| visit.storage(this.page_id, &kinds))
});

impl Store {
    fn kind(self) -> StorageKind {
        match self {
            Self::Cookies => StorageKind::Cookies,
            Self::LocalStorage => StorageKind::Local,
            Self::SessionStorage => StorageKind::Session,
            Self::Indexeddb => StorageKind::IndexedDb,
            Self::CacheStorage => StorageKind::Cache,
            Self::ServiceWorkers => StorageKind::ServiceWorkers,
        }
    }
}

/// List the page's scripts and style sheets, with their ids.
#[derive(Deserialize, JsonSchema)]
pub struct ListPageSources {
    /// A part of the URL.
    filter_text: Option<String>,
    page_id: Option<u64>,
}

reader!(ListPageSources, |this, _| {
    reading(move |visit| visit.sources(this.page_id, filled(this.filter_text).as_deref()))
});

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Kind {
    #[default]
    Script,
    Stylesheet,
}

/// Get the text of a script or style sheet.
#[derive(Deserialize, JsonSchema)]
pub struct GetSourceText {
    source_id: String,
    #[serde(default)]
    kind: Kind,
    #[serde(default = "number::<50_000, usize>")]
    #[schemars(range(max = 1_000_000))]
    max_chars: usize,
    #[serde(default)]
    offset: usize,
    page_id: Option<u64>,
}

reader!(GetSourceText, |this, given| {
    let Self { source_id, max_chars, offset, page_id, .. } = this;
    let capped = !given.has("max_chars");
    let kind = match this.kind {
        Kind::Script => SourceKind::Script,
        Kind::Stylesheet => SourceKind::Stylesheet,
    };
    reading(move |visit| visit.source(page_id, kind, source_id.trim(), offset, max_chars, capped))
});
