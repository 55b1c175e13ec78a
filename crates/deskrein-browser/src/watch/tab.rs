//! One tab: where its loading stands, and what blocks it.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::Arc;

use deskrein_core::Error;
use deskrein_core::text::{quote_start, word};
use serde_json::Value;

use crate::page::{Tree, World};
use crate::{Stage, start, text};

/// An `alert`, `confirm`, `prompt` or `beforeunload`.
#[derive(Clone)]
pub(crate) struct Dialog {
    /// Which of its tab's dialogs it is.
    pub number: u64,
    pub kind: String,
    pub message: String,
    pub default: String,
}

impl fmt::Display for Dialog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "A dialog blocks the tab: {} {}. Answer it with Browser_Interact action=accept_dialog or dismiss_dialog.",
            word(&self.kind),
            quote_start(&self.message, 500)
        )
    }
}

/// How far a navigation to another document has come.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Departure {
    #[default]
    None,
    Begun,
    /// It has a request or comes from the history. The browser may say that loading has stopped
    /// before the document arrives.
    UnderWay,
}

#[derive(Default)]
pub(crate) struct Tab {
    pub target: String,
    pub url: String,
    pub title: String,
    /// The tab of ours that opened it.
    pub opener: Option<u64>,
    /// Whether it is attached to, or about to be.
    pub wanted: bool,
    pub session: Option<String>,
    /// Whether a call is sending input to it.
    pub busy: bool,
    pub crashed: bool,
    pub dialog: Option<Dialog>,
    dialogs: u64,
    /// The page before the action that opened the dialog, to tell what its answer changes.
    pub before_dialog: Option<Tree>,
    /// The frame and node of the input whose file chooser was held back.
    pub chooser: Option<Value>,
    departure: Departure,
    /// Whether the page has asked for a navigation that the browser has not begun, and may not.
    pub wants_to_leave: bool,
    /// How many navigations have ended with no document.
    pub aborts: u64,
    /// How many documents it has had, and how often its address changed within one.
    pub documents: u64,
    pub moves: u64,
    /// How far its document has loaded.
    pub stage: Option<Stage>,
    /// The HTTP status of its last document.
    pub status: Option<u64>,
    /// Why its last navigation was stopped.
    pub refusal: Option<Error>,
    /// Why the browser could not load its document.
    pub failure: Option<String>,
    /// The popups and downloads that are announced, less those that have come.
    pub promised: i32,
    pub frames: HashSet<String>,
    /// Our world in each frame that a call has read.
    pub worlds: HashMap<String, Arc<World>>,
    /// The request for its next document.
    request: String,
}

impl Tab {
    pub fn new(target: &str, opener: Option<u64>) -> Self {
        Self { target: target.to_owned(), opener, wanted: opener.is_some(), ..Self::default() }
    }

    /// Whether another document is on its way.
    pub fn is_leaving(&self) -> bool {
        self.departure != Departure::None
    }

    fn stay(&mut self) {
        self.aborts += u64::from(self.is_leaving());
        (self.departure, self.wants_to_leave) = (Departure::None, false);
    }

    /// `is_top` tells the tab's own session from that of a frame.
    pub(super) fn on_event(&mut self, is_top: bool, method: &str, params: &Value) {
        let frame = text(params.get("frameId").unwrap_or(&params["frame"]["id"]));
        let is_main = frame == self.target;
        match method {
            "Inspector.targetCrashed" if is_top => {
                (self.crashed, self.dialog) = (true, None);
                self.stay();
                self.worlds.clear();
            }
            "Inspector.targetReloadedAfterCrash" if is_top => self.crashed = false,
            "Page.javascriptDialogOpening" => {
                let [kind, message, default] = ["type", "message", "defaultPrompt"]
                    .map(|key| start(text(&params[key]), 10_000));
                self.dialogs += 1;
                self.dialog = Some(Dialog { number: self.dialogs, kind, message, default });
            }
            "Page.javascriptDialogClosed" => {
                let stays = self.dialog.take().is_some_and(|d| d.kind == "beforeunload")
                    && params["result"] == false;
                if stays {
                    self.stay();
                }
            }
            "Page.fileChooserOpened" => self.chooser = Some(params.clone()),
            "Page.windowOpen" => self.promised += 1,
            "Page.frameAttached" => drop(self.frames.insert(frame.to_owned())),
            "Page.frameDetached" => {
                self.worlds.remove(frame);
                if params["reason"] != "swap" {
                    self.frames.remove(frame);
                }
            }
            "Page.frameNavigated" if is_main => {
                let restored = params["type"] == "BackForwardCacheRestore";
                self.url = format!(
                    "{}{}",
                    text(&params["frame"]["url"]),
                    text(&params["frame"]["urlFragment"])
                );
                self.stage = restored.then_some(Stage::NetworkIdle);
                let is_awaited = params["frame"]["loaderId"] == self.request.as_str();
                // A new tab's empty page may arrive while its first real one is on its way.
                if is_awaited || restored || self.url != "about:blank" {
                    self.departure = Departure::None;
                }
                (self.wants_to_leave, self.crashed) = (false, false);
                if params["frame"]["unreachableUrl"].is_null() {
                    self.failure = None;
                }
                if restored || !(is_awaited || self.is_leaving()) {
                    self.status = None;
                }
                self.documents += 1;
                self.worlds.clear();
                self.frames.clear();
            }
            "Page.frameNavigated" => drop(self.worlds.remove(frame)),
            "Page.navigatedWithinDocument" if is_main => {
                self.url = text(&params["url"]).to_owned();
                self.wants_to_leave = false;
                self.moves += 1;
            }
            "Page.frameRequestedNavigation" if is_main => {
                self.wants_to_leave |= params["disposition"] == "currentTab";
            }
            "Page.frameStartedNavigating" if is_main => {
                self.departure = match text(&params["navigationType"]) {
                    "sameDocument" | "historySameDocument" => return,
                    "historyDifferentDocument" => Departure::UnderWay,
                    _ => Departure::Begun,
                };
                (self.request, self.wants_to_leave) = (text(&params["loaderId"]).to_owned(), false);
            }
            "Page.frameStoppedLoading" if is_main => {
                if self.departure == Departure::Begun {
                    self.departure = Departure::None;
                }
                self.stage = self.stage.max(Some(Stage::Load));
            }
            "Page.lifecycleEvent" if is_main => {
                // A popup's first document may arrive before its events are switched on.
                if self.is_leaving()
                    && params["name"] == "commit"
                    && params["loaderId"] == self.request.as_str()
                {
                    self.departure = Departure::None;
                }
                let stage = match text(&params["name"]) {
                    "DOMContentLoaded" => Stage::DomContentLoaded,
                    "load" => Stage::Load,
                    "networkIdle" if self.stage >= Some(Stage::Load) => Stage::NetworkIdle,
                    _ => return,
                };
                self.stage = self.stage.max(Some(stage));
            }
            "Network.requestWillBeSent" if is_main && params["type"] == "Document" => {
                (self.request, self.status) = (text(&params["requestId"]).to_owned(), None);
                (self.departure, self.wants_to_leave) = (Departure::UnderWay, false);
            }
            "Network.responseReceived" if params["requestId"] == self.request.as_str() => {
                self.status = params["response"]["status"].as_u64();
            }
            "Network.loadingFailed" if params["requestId"] == self.request.as_str() => {
                if params["canceled"] != true {
                    self.failure = Some(text(&params["errorText"]).to_owned());
                } else {
                    // A good answer that makes no document is a download.
                    self.promised += i32::from(self.is_leaving() && self.status == Some(200));
                    self.stay();
                }
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    const EVENTS: [&str; 8] = [
        "Page.frameRequestedNavigation",
        "Page.frameStartedNavigating",
        "Page.frameNavigated",
        "Page.navigatedWithinDocument",
        "Page.lifecycleEvent",
        "Page.frameStoppedLoading",
        "Page.frameDetached",
        "Inspector.targetCrashed",
    ];

    fn feed(tab: &mut Tab, frame: &str, method: &str) {
        let params = json!({"frameId": frame, "name": "load", "disposition": "currentTab"});
        tab.on_event(frame == "top", method, &params);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn frames_never_move_the_tab_and_a_load_ends_every_wait(events in prop::collection::vec((any::<bool>(), 0..EVENTS.len()), 0..20)) {
            let mut tab = Tab::new("top", None);
            let standing = |tab: &Tab| (tab.is_leaving(), tab.crashed, tab.documents, tab.moves, tab.stage);
            for (is_top, event) in events {
                let before = standing(&tab);
                feed(&mut tab, if is_top { "top" } else { "inner" }, EVENTS[event]);
                prop_assert!(is_top || standing(&tab) == before);
            }
            feed(&mut tab, "top", "Page.frameNavigated");
            prop_assert_eq!(tab.stage, None);
            feed(&mut tab, "top", "Page.frameStoppedLoading");
            prop_assert_eq!((tab.is_leaving(), tab.crashed, tab.stage), (false, false, Some(Stage::Load)));
        }
    }
}
