//! One tab, as one call sees it.

mod locate;
mod refs;
mod selector;
mod tree;
mod world;

use std::cell::Cell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use deskrein_core::{Code, Error, Result};
use serde_json::{Value, json};

pub(crate) use self::locate::{Found, Pick};
pub(crate) use self::refs::Refs;
pub use self::selector::Selector;
pub(crate) use self::tree::{Reading, Row, Tree};
pub(crate) use self::world::{Element, World};
use crate::link::{BROWSER, BROWSER_PATIENCE, Link, Ticket};
use crate::watch::{State, Tab};
use crate::{Visit, text};

/// For a call that states no time of its own.
const PATIENCE: Duration = Duration::from_secs(15);

/// For the first answer of a tab. One that is frozen must still be possible to send elsewhere.
const FIRST_PATIENCE: Duration = Duration::from_secs(5);

pub(crate) struct Page<'a> {
    pub visit: &'a Visit<'a>,
    pub link: Arc<Link>,
    pub id: u64,
    /// Also the id of its main frame.
    pub target: String,
    pub session: String,
    /// When a command that the page has not answered is given up.
    until: Cell<Instant>,
}

pub(crate) fn no_such_tab(id: u64) -> Error {
    let message =
        format!("No tab has page_id {id}, or it has closed. Browser_ManageTabs lists the tabs.");
    Error::new(Code::NotFound, message)
}

impl Visit<'_> {
    /// The tab `id`, or the selected one, attached to if need be. Its site is not checked.
    pub(crate) fn any_page(&self, id: Option<u64>) -> Result<Page<'_>> {
        let link = self.browser.connector.link(self)?;
        let id = id.map_or_else(|| self.selected_tab(&link), Ok)?;
        let (target, wanted) = {
            let mut state = link.state();
            let tab = state.tabs.get_mut(&id).ok_or_else(|| no_such_tab(id))?;
            (tab.target.clone(), std::mem::replace(&mut tab.wanted, true))
        };
        if !wanted {
            link.post(
                BROWSER,
                "Target.attachToTarget",
                json!({"targetId": target, "flatten": true}),
            );
        }
        let attached = |state: &mut State| match state.tabs.get(&id) {
            Some(tab) => tab.session.clone().map(Ok),
            None => Some(Err(no_such_tab(id))),
        };
        let session = link
            .wait(Instant::now() + BROWSER_PATIENCE, self.cancel, attached)?
            .unwrap_or_else(|| {
                link.state().tabs.entry(id).and_modify(|tab| tab.wanted = false);
                Err(Error::new(
                    Code::PermDenied,
                    format!("The browser does not let tab {id} be debugged."),
                ))
            })?;
        let until = Cell::new(Instant::now() + PATIENCE);
        let page = Page { visit: self, link, id, target, session, until };
        // The set-up is lost if the tab navigates before its process has taken it.
        if !wanted
            && page.briefly(FIRST_PATIENCE, || page.ping()).is_err_and(|e| e.code == Code::Timeout)
        {
            // This tells of a tab that had no process to begin with.
            page.link.post(&page.session, "Inspector.enable", json!({}));
        }
        page.allow(PATIENCE);
        Ok(page)
    }

    /// The same, if the person's limits let it be read.
    pub(crate) fn page(&self, id: Option<u64>) -> Result<Page<'_>> {
        let link = self.browser.connector.link(self)?;
        let id = id.map_or_else(|| self.selected_tab(&link), Ok)?;
        // Before attaching, which would put the person's own use of the tab under the limits.
        let url = link.state().tabs.get(&id).map(|tab| tab.url.clone());
        self.check_address(&url.ok_or_else(|| no_such_tab(id))?)?;
        self.any_page(Some(id))
    }
}

impl Page<'_> {
    pub fn tab<T>(&self, look: impl FnOnce(&mut Tab) -> T) -> Result<T> {
        self.link.state().tabs.get_mut(&self.id).map(look).ok_or_else(|| no_such_tab(self.id))
    }

    /// Gives the page `patience` from now to answer each coming command.
    pub fn allow(&self, patience: Duration) {
        self.until.set(Instant::now() + patience);
    }

    /// Runs `work` with no more than `patience`.
    pub fn briefly<T>(&self, patience: Duration, work: impl FnOnce() -> T) -> T {
        let until = self.until.get();
        self.until.set(until.min(Instant::now() + patience));
        let outcome = work();
        self.until.set(until);
        outcome
    }

    /// Why the page can answer nothing.
    fn obstacle(&self, state: &State) -> Option<Error> {
        let Some(tab) = state.tabs.get(&self.id) else { return Some(no_such_tab(self.id)) };
        if tab.crashed {
            let message =
                format!("Tab {} has crashed. Browser_Navigate url=reload loads it again.", self.id);
            return Some(Error::new(Code::TabCrashed, message));
        }
        tab.dialog.as_ref().map(|dialog| Error::new(Code::ElementNotActionable, dialog.to_string()))
    }

    pub fn check_free(&self) -> Result<()> {
        self.obstacle(&self.link.state()).map_or(Ok(()), Err)
    }

    /// The first thing that `look` finds, or `None` at `until`. A dialog, a crash or the tab's
    /// closing ends the wait as a failure.
    pub fn wait<T>(
        &self,
        until: Instant,
        mut look: impl FnMut(&mut State) -> Option<T>,
    ) -> Result<Option<T>> {
        let look =
            |state: &mut State| look(state).map(Ok).or_else(|| self.obstacle(state).map(Err));
        self.link.wait(until, self.visit.cancel, look)?.transpose()
    }

    pub fn answer(&self, session: &str, ticket: &Ticket) -> Result<Value> {
        let look = |state: &mut State| {
            let orphaned =
                state.tabs.contains_key(&self.id) && !state.sessions.contains_key(session);
            let gone =
                || Err(Error::new(Code::StaleRef, "The frame has gone. Look at the page again."));
            ticket.take(state).or_else(|| orphaned.then(gone))
        };
        match self.wait(self.until.get(), look)? {
            Some(Err(error)) => self.check_free().and(Err(error)),
            Some(answer) => answer,
            None => Err(self.silence()),
        }
    }

    pub fn silence(&self) -> Error {
        let why = match self.tab(|tab| tab.is_leaving()) {
            Ok(true) => "it is still waiting for its next page",
            _ => {
                "a script keeps it busy, or it shows a dialog from before we attached. \
                  Browser_ManageTabs action=close ends it"
            }
        };
        Error::new(Code::Timeout, format!("Tab {} does not answer: {why}.", self.id))
    }

    pub fn call_in(&self, session: &str, method: &str, params: Value) -> Result<Value> {
        self.check_free()?;
        self.answer(session, &self.link.send(session, method, params))
    }

    pub fn call(&self, method: &str, params: Value) -> Result<Value> {
        self.call_in(&self.session, method, params)
    }

    /// Returns once the page has dealt with all that was sent to it, and told all that it had to.
    pub fn ping(&self) -> Result<()> {
        self.call("Runtime.evaluate", json!({"expression": "0"})).map(drop)
    }

    /// Sends all `commands` at once, so that nothing can come between a press and its release.
    pub fn call_all(&self, session: &str, commands: Vec<(&str, Value)>) -> Result<()> {
        self.check_free()?;
        let send = |(method, params)| self.link.send(session, method, params);
        let tickets: Vec<_> = commands.into_iter().map(send).collect();
        tickets.iter().try_for_each(|ticket| self.answer(session, ticket).map(drop))
    }

    /// Its address and title. A page that is busy or blocked gives those that the browser shows.
    pub fn heading(&self) -> Result<(String, String)> {
        let view = self.briefly(Duration::from_secs(2), || self.ask_top("view", json!([])));
        let told = match view {
            Ok(view) if !text(&view["url"]).starts_with("chrome-error:") => view,
            _ => {
                let info = json!({"targetId": self.target});
                self.link.call(BROWSER, "Target.getTargetInfo", info, self.visit.cancel)?["targetInfo"].take()
            }
        };
        self.visit.check_address(text(&told["url"]))?;
        let url = self.visit.browser.secrets.lock().hidden_in(text(&told["url"]));
        Ok((crate::start(&url, 2000), crate::start(text(&told["title"]), 300)))
    }
}
