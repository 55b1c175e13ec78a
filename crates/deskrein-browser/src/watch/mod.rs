//! What the browser's events have told. Only the reading thread feeds it, and it never waits.
//!
//! A tab is attached to only once a call works in it, or in the tab that opened it. Nothing of the
//! person's other tabs is recorded.

mod console;
mod network;
mod news;
mod tab;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use deskrein_core::{Code, Delivery, Error};
use deskrein_system::Sites;
use serde_json::{Value, json};

pub(crate) use self::console::{Console, clock};
pub(crate) use self::network::{Network, Request};
pub(crate) use self::news::{News, Tidings};
pub(crate) use self::tab::Tab;
use crate::link::BROWSER;
use crate::text;

/// The channel to a tab, to one of its frames that has a process of its own, or to a worker.
pub(crate) struct Session {
    pub tab: u64,
    pub target: String,
    pub is_worker: bool,
    /// The headers of its style sheets, once a call has asked for them.
    pub sheets: Option<Vec<Value>>,
    /// Its scripts, while a call is listing them.
    pub scripts: Vec<Value>,
}

#[derive(Default)]
pub(crate) struct State {
    pub closed: bool,
    pub loss_told: bool,
    /// A slot for each command whose answer is wanted.
    pub answers: HashMap<u64, Option<Value>>,
    /// Commands that an event calls for.
    pub outbox: Vec<(String, &'static str, Value)>,
    pub tabs: BTreeMap<u64, Tab>,
    /// The tab that a call means if it names none. It may have closed.
    pub selected: Option<u64>,
    pub sessions: HashMap<String, Session>,
    pub console: Console,
    pub network: Network,
    pub news: News,
    sites: Sites,
    tabs_seen: Arc<AtomicU64>,
}

const MOST_SOURCES: usize = 5000;

impl State {
    pub fn new(sites: Sites, tabs_seen: Arc<AtomicU64>) -> Self {
        Self { sites, tabs_seen, ..Self::default() }
    }

    /// The failure for a connection that has broken.
    pub fn loss(&mut self) -> Error {
        self.loss_told = true;
        let message = "The browser has ended or closed the connection; its tabs and refs are gone. The \
                       next call connects again.";
        Error::new(Code::DriverDead, message).with_delivery(Delivery::NotDelivered)
    }

    pub fn tab_of(&self, target: &str) -> Option<u64> {
        self.tabs.iter().find(|(_, tab)| tab.target == target).map(|(id, _)| *id)
    }

    fn post(&mut self, session: &str, method: &'static str, params: Value) {
        self.outbox.push((session.to_owned(), method, params));
    }

    pub fn on_event(&mut self, session: &str, method: &str, params: &Value) {
        match method {
            "Target.targetCreated" | "Target.targetInfoChanged" => {
                self.on_target(&params["targetInfo"])
            }
            "Target.targetDestroyed" => {
                if let Some(id) = self.tab_of(text(&params["targetId"])) {
                    self.tabs.remove(&id);
                    self.sessions.retain(|_, session| session.tab != id);
                }
            }
            "Target.targetCrashed" => {
                let tab =
                    self.tabs.values_mut().find(|tab| params["targetId"] == tab.target.as_str());
                tab.into_iter()
                    .for_each(|tab| tab.on_event(true, "Inspector.targetCrashed", params));
            }
            "Target.attachedToTarget" => self.on_attached(session, params),
            "Target.detachedFromTarget" => self.on_detached(text(&params["sessionId"])),
            "Fetch.requestPaused" => self.on_request(session, params),
            "Browser.downloadWillBegin" => {
                let frame = text(&params["frameId"]);
                let holds = |tab: &&mut Tab| {
                    tab.wanted && (tab.target == frame || tab.frames.contains(frame))
                };
                if let Some(tab) = self.tabs.values_mut().find(holds) {
                    tab.promised -= 1;
                    self.news.download_began(params);
                }
            }
            "Browser.downloadProgress" => self.news.download_went_on(params),
            _ => self.on_session_event(session, method, params),
        }
    }

    pub fn on_target(&mut self, info: &Value) {
        // Prerendered pages and DevTools' own windows are no tabs.
        if info["type"] != "page"
            || !text(&info["subtype"]).is_empty()
            || text(&info["url"]).starts_with("devtools:")
        {
            return;
        }
        let target = text(&info["targetId"]);
        let id = self.tab_of(target).unwrap_or_else(|| {
            let id = self.tabs_seen.fetch_add(1, Ordering::Relaxed);
            let opener =
                self.tab_of(text(&info["openerId"])).filter(|opener| self.tabs[opener].wanted);
            self.tabs.insert(id, Tab::new(target, opener));
            if let Some(opener) = opener.and_then(|opener| self.tabs.get_mut(&opener)) {
                opener.promised -= 1;
                self.news.add(Tidings::Popup(id));
                self.post(
                    BROWSER,
                    "Target.attachToTarget",
                    json!({"targetId": target, "flatten": true}),
                );
            }
            id
        });
        if let Some(tab) = self.tabs.get_mut(&id) {
            (tab.url, tab.title) = (text(&info["url"]).to_owned(), text(&info["title"]).to_owned());
        }
    }

    fn on_attached(&mut self, parent: &str, params: &Value) {
        let (session, info) = (text(&params["sessionId"]), &params["targetInfo"]);
        let (target, kind) = (text(&info["targetId"]), text(&info["type"]));
        let id = if parent == BROWSER {
            // Looking for the visible tab attaches too, for a moment.
            let own = self.tabs.iter_mut().find(|(_, tab)| tab.target == target);
            let Some((id, tab)) = own.filter(|(_, tab)| tab.wanted && tab.session.is_none()) else {
                return;
            };
            tab.session = Some(session.to_owned());
            *id
        } else {
            let Some(parent) = self.sessions.get(parent) else {
                return self.post(session, "Runtime.runIfWaitingForDebugger", json!({}));
            };
            parent.tab
        };
        let is_worker = !matches!(kind, "page" | "iframe");
        let (target, sheets, scripts) = (target.to_owned(), None, Vec::new());
        self.sessions
            .insert(session.to_owned(), Session { tab: id, target, is_worker, sheets, scripts });
        if !is_worker {
            if self.sites.is_limited() {
                let pattern = if self.sites.denies_any() {
                    json!({"urlPattern": "*"})
                } else {
                    json!({"resourceType": "Document"})
                };
                self.post(session, "Fetch.enable", json!({"patterns": [pattern]}));
            }

            self.post(session, "Page.enable", json!({}));
            let children =
                json!({"autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true});
            self.post(session, "Target.setAutoAttach", children);
        }
        if parent == BROWSER {
            self.post(session, "Page.setLifecycleEventsEnabled", json!({"enabled": true}));
            // A tab behind another would otherwise draw no frames and slow its timers.
            self.post(session, "Emulation.setFocusEmulationEnabled", json!({"enabled": true}));
        }
        if is_worker {
            self.post(session, "Inspector.enable", json!({}));
        }
        self.post(session, "Network.enable", network::buffers());
        self.post(session, "Runtime.enable", json!({}));
        self.post(session, "Log.enable", json!({}));
        self.post(session, "Runtime.runIfWaitingForDebugger", json!({}));
    }

    fn on_detached(&mut self, session: &str) {
        let Some(tab) = self.sessions.remove(session).and_then(|gone| self.tabs.get_mut(&gone.tab))
        else {
            return;
        };
        tab.worlds.retain(|_, world| world.session != session);
        if tab.session.take_if(|own| own == session).is_some() {
            tab.wanted = false;
        }
    }

    /// Lets a request go on, unless it is for a site that the person has ruled out.
    fn on_request(&mut self, session: &str, params: &Value) {
        let (url, is_document) =
            (text(&params["request"]["url"]), params["resourceType"] == "Document");
        let top = self.tab_of(text(&params["frameId"])).filter(|_| is_document);
        let ours = session != BROWSER || top.is_some_and(|id| self.tabs[&id].wanted);
        let verdict =
            if is_document { self.sites.check(url) } else { self.sites.for_resources().check(url) };
        let mut answer = json!({"requestId": params["requestId"]});
        match verdict {
            Err(refusal) if ours => {
                // An aborted navigation leaves the page where it is.
                answer["errorReason"] =
                    if top.is_some() { "Aborted" } else { "BlockedByClient" }.into();
                self.post(session, "Fetch.failRequest", answer);
                if let Some(tab) = top.and_then(|id| self.tabs.get_mut(&id)) {
                    tab.refusal = Some(refusal.clone());
                }
                if is_document {
                    self.news.add(Tidings::Refused(refusal.message));
                }
            }
            _ => self.post(session, "Fetch.continueRequest", answer),
        }
    }

    fn on_session_event(&mut self, session: &str, method: &str, params: &Value) {
        let Some(channel) = self.sessions.get_mut(session) else { return };
        let (id, is_top) = (channel.tab, |tab: &Tab| tab.session.as_deref() == Some(session));
        let Some(tab) = self.tabs.get_mut(&id) else { return };
        match method {
            // A service worker that starts again waits for us again.
            "Inspector.targetReloadedAfterCrash" if channel.is_worker => {
                self.post(session, "Runtime.runIfWaitingForDebugger", json!({}));
            }
            "CSS.styleSheetAdded" => {
                let sheets = channel.sheets.iter_mut().filter(|sheets| sheets.len() < MOST_SOURCES);
                sheets.for_each(|sheets| sheets.push(params["header"].clone()));
            }
            "CSS.styleSheetRemoved" => {
                let kept = |header: &Value| header["styleSheetId"] != params["styleSheetId"];
                channel.sheets.iter_mut().for_each(|sheets| sheets.retain(kept));
            }
            "Debugger.scriptParsed" if channel.scripts.len() < MOST_SOURCES => {
                channel.scripts.push(params.clone())
            }
            "Runtime.consoleAPICalled" | "Runtime.exceptionThrown" | "Log.entryAdded" => {
                self.console.on_event(id, &tab.url, method, params);
            }
            _ if method.starts_with("Network.") => {
                tab.on_event(true, method, params);
                self.network.on_event(id, session, method, params);
            }
            _ => {
                tab.on_event(is_top(tab), method, params);
                let is_own_frame = params["frame"]["id"] == channel.target.as_str();
                if method == "Page.frameNavigated"
                    && is_own_frame
                    && channel.sheets.take().is_some()
                {
                    // Watching styles slows a page, so it ends with the document that was asked about.
                    self.post(session, "CSS.disable", json!({}));
                    self.post(session, "DOM.disable", json!({}));
                }
            }
        }
    }
}
