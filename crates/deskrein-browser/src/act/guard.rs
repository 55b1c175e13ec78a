//! Input under the eyes of a guard in the page, which stops it if it would reach another element.

use std::time::Duration;

use deskrein_core::Result;
use serde_json::{Value, json};

use super::{Act, Before};
use crate::page::Element;

/// How long the guard's verdict is waited for. A page that is leaving gives none.
const VERDICT_PATIENCE: Duration = Duration::from_secs(2);

/// What the guard saw of the input.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    /// It reached its element, or the page can no longer be asked.
    Passed,
    /// It would have reached another, and was stopped.
    Missed,
    /// The element took the press, and had gone, moved or been disabled by the release.
    Changed,
    /// It did not come to that frame.
    Unseen,
}

impl Act<'_> {
    /// Sends `events` to `session`. Whether that works or not, takes down the guard in the frame of
    /// each of `guarded`, and gives what they saw.
    pub(super) fn send_guarded(
        &self,
        guarded: &[&Element],
        before: Before,
        session: &str,
        events: Vec<(&str, Value)>,
    ) -> Result<Vec<Verdict>> {
        let sent = self.commit(Some(before)).and_then(|()| self.page.call_all(session, events));
        let verdict = |element: &&Element| {
            let answer = self.page.invoke::<Value>(&element.world, "disarm", json!([]));
            match answer.unwrap_or_default().as_str() {
                Some("missed") => Verdict::Missed,
                Some("changed") => Verdict::Changed,
                Some("unseen") => Verdict::Unseen,
                _ => Verdict::Passed,
            }
        };
        let verdicts =
            self.page.briefly(VERDICT_PATIENCE, || guarded.iter().map(verdict).collect());
        sent.map(|_| verdicts)
    }
}
