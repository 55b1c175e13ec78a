//! Waiting until the page has done what an input set off.

use std::time::{Duration, Instant};

use deskrein_core::text::quote_start;
use deskrein_core::{Code, Result};
use serde_json::json;

use crate::page::Page;
use crate::watch::{Request, State};
use crate::{Stage, text};

/// How long the document must stay unchanged: more than a frame, in which scripts often draw.
pub(super) const CALM: Duration = Duration::from_millis(20);
/// What typing sets off comes at once, or after a pause that is too long to wait for.
pub(super) const CALM_AFTER_TYPING: Duration = Duration::from_millis(4);
/// How long a document that never rests is watched.
const RESTLESS: Duration = Duration::from_millis(500);
/// How long the requests, popups and downloads that an input started are waited for.
const REQUEST_PATIENCE: Duration = Duration::from_secs(3);
/// A stalled body gives no event.
const STALL_CHECK: Duration = Duration::from_millis(50);
const MOST_TROUBLES: usize = 3;

/// Where a tab's records stood at one moment.
pub(crate) struct Mark {
    requests: u64,
    messages: u64,
    pub documents: u64,
}

impl Page<'_> {
    pub fn mark(&self) -> Result<Mark> {
        let documents = self.tab(|tab| {
            (tab.promised, tab.chooser) = (0, None);
            tab.documents
        })?;
        let state = self.link.state();
        Ok(Mark { requests: state.network.count, messages: state.console.count, documents })
    }

    fn requests_since<'s>(
        &self,
        state: &'s State,
        mark: &Mark,
    ) -> impl Iterator<Item = &'s Request> {
        let (id, count) = (self.id, mark.requests);
        state
            .network
            .requests
            .iter()
            .filter(move |request| request.tab == id && request.number > count)
    }

    /// Waits for the popups and downloads that the page has announced.
    pub fn await_promised(&self) -> Result<()> {
        let kept = |state: &mut State| {
            let waits = state.tabs.get(&self.id)?.promised > 0
                || state.awaits_popup()
                || state.news.is_downloading();
            (!waits).then_some(())
        };
        self.wait(Instant::now() + REQUEST_PATIENCE, kept).map(drop)
    }

    /// Waits for navigation, then for requests and the document to go quiet. Gives lines on what is
    /// still going on.
    pub(super) fn settle(
        &self,
        mark: &Mark,
        calm: Duration,
        patience: Duration,
    ) -> Result<Vec<String>> {
        let patience = patience.max(super::AFTER_PATIENCE);
        let (began, mut documents) = (Instant::now(), mark.documents);
        let mut requests_until = began + REQUEST_PATIENCE;
        let is_parsed = |state: &mut State| {
            let tab = state.tabs.get(&self.id)?;
            let is_new = tab.documents != mark.documents;
            (!tab.is_leaving() && (!is_new || tab.stage >= Some(Stage::DomContentLoaded)))
                .then_some(tab.documents)
        };
        let awaited = |state: &State| {
            self.requests_since(state, mark).find(|request| request.is_awaited()).cloned()
        };
        loop {
            let Some(now) = self.wait(began + patience, is_parsed)? else {
                // A page that has yet to arrive can be asked nothing.
                return if self.tab(|tab| tab.is_leaving())? {
                    Err(self.silence())
                } else {
                    Ok(vec!["[the page is still loading]".into()])
                };
            };
            if std::mem::replace(&mut documents, now) != now {
                requests_until = Instant::now() + REQUEST_PATIENCE;
            }
            self.allow(
                (began + patience)
                    .saturating_duration_since(Instant::now())
                    .max(super::AFTER_PATIENCE),
            );
            let rested = match self.top().and_then(|top| {
                self.invoke(&top, "quiet", json!([calm.as_millis(), RESTLESS.as_millis()]))
            }) {
                Err(error) if error.code == Code::StaleRef && began.elapsed() < patience => {
                    continue;
                }
                Err(error) if error.code == Code::PolicyDenied => true,
                other => other?,
            };
            let is_decided =
                |state: &mut State| (!state.tabs.get(&self.id)?.wants_to_leave).then_some(());
            self.wait(Instant::now() + RESTLESS, is_decided)?;
            self.tab(|tab| tab.wants_to_leave = false)?;
            if self.tab(|tab| tab.is_leaving() || tab.documents != documents)?
                && began.elapsed() < patience
            {
                continue;
            }
            let pending = awaited(&self.link.state());
            if pending.is_none() || Instant::now() >= requests_until {
                self.await_promised()?;
                let pending = pending.map(|request| {
                    format!(
                        "[still waiting for {}; wait_for awaits what it brings]",
                        self.named(&request)
                    )
                });
                return Ok(pending
                    .or((!rested).then(|| "[the page is still changing]".into()))
                    .into_iter()
                    .collect());
            }
            while Instant::now() < requests_until {
                let slice = requests_until.min(Instant::now() + STALL_CHECK);
                if self.wait(slice, |state| awaited(state).is_none().then_some(()))?.is_some() {
                    break;
                }
            }
        }
    }

    fn named(&self, request: &Request) -> String {
        let url = self.visit.browser.secrets.lock().hidden_in(&request.url);
        format!("r{} {} {}", request.number, request.method, quote_start(&url, 120))
    }

    /// Lines on the uncaught errors and failed requests since `mark`.
    pub fn troubles(&self, mark: &Mark) -> Vec<String> {
        let (thrown, failed): (Vec<_>, Vec<_>) = {
            let state = self.link.state();
            let entries = state.console.entries.iter();
            let thrown = entries.filter(|entry| {
                entry.tab == self.id && entry.number > mark.messages && entry.uncaught
            });
            let failed = self.requests_since(&state, mark).filter(|request| {
                let broke = request.error.as_ref().is_some_and(|error| {
                    !error.contains("ERR_ABORTED") && !error.contains("BLOCKED_BY_CLIENT")
                });
                matches!(request.kind.as_str(), "fetch" | "xhr" | "script" | "stylesheet")
                    && (broke || request.status() >= Some(400))
            });
            (
                thrown.map(|entry| entry.json.clone()).take(MOST_TROUBLES).collect(),
                failed.take(MOST_TROUBLES).cloned().collect(),
            )
        };
        let thrown = thrown.iter().filter(|json| {
            self.visit.sites.for_resources().check(text(&json["location"]["url"])).is_ok()
        });
        let thrown = thrown.map(|json| {
            let first = self
                .visit
                .browser
                .secrets
                .lock()
                .hidden_in(text(&json["text"]).lines().next().unwrap_or_default());
            format!("Page error: {}", quote_start(&first, 200))
        });
        let failed = failed.iter().map(|request| {
            let how = request.status().map_or_else(
                || request.error.clone().unwrap_or_default(),
                |status| format!("HTTP {status}"),
            );
            format!("Request failed: {} {how}", self.named(request))
        });
        thrown.chain(failed).collect()
    }
}
