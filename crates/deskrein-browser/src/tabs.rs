//! Connecting, and the tabs. All of it works while a page is frozen.

use std::time::{Duration, Instant};

use deskrein_core::{Code, Delivery, Error, Result};
use serde_json::{Value, json};

use crate::answer::ROOM;
use crate::link::{BROWSER, BROWSER_PATIENCE, Link};
use crate::page::no_such_tab;
use crate::watch::State;
use crate::{Answer, Destination, Source, Stage, Visit, items, start, text};

/// How long the tabs get to say which of them is visible.
const PROBE_PATIENCE: Duration = Duration::from_millis(1500);
const NEW_TAB_PATIENCE: Duration = Duration::from_secs(30);
const WITHHELD: &str = "[withheld by the server's limits]";

impl Visit<'_> {
    /// The tab that a call means if it names none: at first, the one that the person sees.
    pub(crate) fn selected_tab(&self, link: &Link) -> Result<u64> {
        let tabs: Vec<_> = {
            let mut state = link.state();
            match state.selected {
                Some(id) if state.tabs.contains_key(&id) => return Ok(id),
                // Told once, so that nothing meant for it is done to another.
                Some(id) => {
                    state.selected = None;
                    let message = format!(
                        "The selected tab, {id}, has closed. Browser_ManageTabs lists the others."
                    );
                    return Err(Error::new(Code::NotFound, message));
                }
                None => state
                    .tabs
                    .iter()
                    .map(|(id, tab)| (*id, tab.target.clone(), tab.wanted))
                    .collect(),
            }
        };
        // A tab that we work in always calls itself visible.
        let ours = tabs.iter().rfind(|(_, _, wanted)| *wanted).map(|(id, ..)| *id);
        let id = match (ours, &tabs[..]) {
            (Some(id), _) | (_, &[(id, ..)]) => id,
            (_, []) => {
                return Err(Error::new(
                    Code::NotFound,
                    "The browser has no tab. Browser_Navigate opens one.",
                ));
            }
            (_, [(first, ..), ..]) => self.visible_tab(link, &tabs)?.unwrap_or(*first),
        };
        Ok(*link.state().selected.get_or_insert(id))
    }

    fn visible_tab(&self, link: &Link, tabs: &[(u64, String, bool)]) -> Result<Option<u64>> {
        let mut probes = Vec::new();
        for (id, target, _) in tabs {
            let attach = json!({"targetId": target, "flatten": true});
            if let Ok(attached) = link.call(BROWSER, "Target.attachToTarget", attach, self.cancel) {
                let session = text(&attached["sessionId"]).to_owned();
                let question = json!({"expression": "document.visibilityState"});
                probes.push((*id, link.send(&session, "Runtime.evaluate", question), session));
            }
        }
        let mut unanswered = probes.len();
        let found = link.wait(Instant::now() + PROBE_PATIENCE, self.cancel, |state| {
            for (id, ticket, _) in &probes {
                match ticket.take(state) {
                    Some(Ok(answer)) if answer["result"]["value"] == "visible" => {
                        return Some(Some(*id));
                    }
                    Some(_) => unanswered -= 1,
                    None => {}
                }
            }
            (unanswered == 0).then_some(None)
        });
        for (_, _, session) in &probes {
            link.post(BROWSER, "Target.detachFromTarget", json!({"sessionId": session}));
        }
        Ok(found?.flatten())
    }

    /// Every tab, as the browser has it now.
    fn tab_list(&self, link: &Link) -> Result<Vec<Value>> {
        // Refused only if there is no tab, or the selected one has closed.
        let selected = self.selected_tab(link).or_else(|_| self.selected_tab(link)).ok();
        let targets = link.call(BROWSER, "Target.getTargets", json!({}), self.cancel)?;
        let known: Vec<_> = {
            let state = link.state();
            let flags = |id| {
                let tab = &state.tabs[&id];
                (id, tab.crashed, tab.dialog.is_some(), tab.opener)
            };
            let told = items(&targets["targetInfos"]).iter();
            told.filter_map(|info| Some((flags(state.tab_of(text(&info["targetId"]))?), info)))
                .collect()
        };
        let entry = |((id, crashed, dialog, opener), info): (
            (u64, bool, bool, Option<u64>),
            &Value,
        )| {
            let allowed = self.check_address(text(&info["url"])).is_ok();
            let shown = |key: &str| {
                if allowed { start(text(&info[key]), 300) } else { WITHHELD.to_owned() }
            };
            let mut entry = json!({"page_id": id, "title": shown("title"), "url": shown("url"), "is_active": selected == Some(id)});
            for (key, on) in [("crashed", crashed), ("has_dialog", dialog)] {
                if on {
                    entry[key] = true.into();
                }
            }
            opener.inspect(|opener| entry["opened_by"] = (*opener).into());
            self.browser.secrets.lock().hide(&mut entry);
            entry
        };
        let mut tabs: Vec<_> = known.into_iter().map(entry).collect();
        tabs.sort_by_key(|tab| tab["page_id"].as_u64());
        Ok(tabs)
    }

    /// Connects to the browser of `source`, or to the last one.
    pub fn connect(&self, source: Option<Source>) -> Result<Answer> {
        let (link, source) = self.browser.connector.connect(source, self)?;
        if matches!(source, Source::Launch(_)) {
            // The port opens before the first tab does.
            let has_tab = |state: &mut State| (!state.tabs.is_empty()).then_some(());
            link.wait(Instant::now() + Duration::from_secs(5), self.cancel, has_tab)?;
        }
        let tabs = self.tab_list(&link)?;
        let active = tabs.iter().find(|tab| tab["is_active"] == true);
        if let Some(id) = active.and_then(|tab| tab["page_id"].as_u64()) {
            // Its console and requests are recorded from here on.
            let _ = self.page(Some(id));
        }
        let mode = if matches!(source, Source::Launch(_)) { "launched" } else { "attached" };
        Ok(Answer::whole(json!({
            "status": "connected", "mode": mode, "endpoint": link.url, "open_tabs_count": tabs.len(),
            "active_tab": active,
        })))
    }

    /// Lists the tabs.
    pub fn list_tabs(&self) -> Result<Answer> {
        let tabs = self.tab_list(&*self.browser.connector.link(self)?)?;
        Ok(Answer::within(tabs.into(), ROOM, "Close some tabs"))
    }

    /// Opens an empty tab and selects it.
    pub(crate) fn blank_tab(&self, link: &Link) -> Result<u64> {
        self.commit()?;
        let made =
            link.call(BROWSER, "Target.createTarget", json!({"url": "about:blank"}), self.cancel)?;
        let listed = |state: &mut State| {
            state.selected = Some(state.tab_of(text(&made["targetId"]))?);
            state.selected
        };
        let id = link.wait(Instant::now() + BROWSER_PATIENCE, self.cancel, listed)?;
        id.ok_or_else(|| Error::new(Code::Timeout, "The new tab has not appeared."))
    }

    /// Opens a tab and selects it.
    pub fn new_tab(&self, destination: Option<Destination>) -> Result<Answer> {
        if let Some(Destination::Address(address)) = &destination {
            self.check_address(address)?;
        }
        let id = self.blank_tab(&*self.browser.connector.link(self)?)?;
        if let Some(destination) = destination {
            let loaded = self.navigate(Some(id), &destination, Stage::Load, NEW_TAB_PATIENCE);
            loaded.map_err(|error| Error {
                message: format!("{error}\nTab {id} is open and selected."),
                ..error
            })?;
        }
        self.tab_answer(id, "created")
    }

    fn tab_answer(&self, id: u64, status: &str) -> Result<Answer> {
        let page = self.page(Some(id))?;
        let (url, title) = page.heading()?;
        let mut answer =
            Answer::whole(json!({"page_id": id, "url": url, "title": title, "status": status}));
        answer.lines.extend(page.check_free().err().map(|obstacle| obstacle.message));
        Ok(answer.delivered(Delivery::Verified))
    }

    /// Brings a tab to the front, and makes it the one that calls mean.
    pub fn select_tab(&self, id: u64) -> Result<Answer> {
        let page = self.page(Some(id))?;
        self.commit()?;
        page.link.call(
            BROWSER,
            "Target.activateTarget",
            json!({"targetId": page.target}),
            self.cancel,
        )?;
        page.link.state().selected = Some(id);
        self.tab_answer(id, "selected")
    }

    /// Closes a tab, whatever its page is doing.
    pub fn close_tab(&self, id: Option<u64>) -> Result<Answer> {
        let link = self.browser.connector.link(self)?;
        let id = id.map_or_else(|| self.selected_tab(&link), Ok)?;
        let (target, url, opener, is_last) = {
            let state = link.state();
            let tab = state.tabs.get(&id).ok_or_else(|| no_such_tab(id))?;
            (tab.target.clone(), tab.url.clone(), tab.opener, state.tabs.len() == 1)
        };
        self.check_address(&url)?;
        if is_last {
            // A browser ends with its last tab.
            self.blank_tab(&link)?;
        }
        self.commit()?;
        link.call(BROWSER, "Target.closeTarget", json!({"targetId": target}), self.cancel)?;
        let closed = |state: &mut State| {
            (!state.tabs.contains_key(&id)).then(|| {
                if state.selected == Some(id) {
                    state.selected = opener.filter(|opener| state.tabs.contains_key(opener));
                }
                state.tabs.len()
            })
        };
        let remaining = link.wait(Instant::now() + BROWSER_PATIENCE, self.cancel, closed)?;
        let remaining = remaining
            .ok_or_else(|| Error::new(Code::Timeout, format!("Tab {id} has not closed yet.")))?;
        let answer = Answer::whole(json!({"closed_index": id, "remaining_pages": remaining}))
            .delivered(Delivery::Verified);
        Ok(if is_last { answer.note("An empty tab keeps the browser open.") } else { answer })
    }
}
