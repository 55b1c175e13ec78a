//! When to give up on a peer.

use std::time::{Duration, Instant};

use deskrein_core::Cancel;

/// How often a silent peer is checked for being stopped.
const TICK: Duration = Duration::from_millis(200);

/// Why calls got no answer.
#[derive(Clone, Debug)]
pub(in crate::atspi) enum Failure {
    Silent,
    Cancelled,
    Closed(String),
}

pub(super) fn closed(cause: impl ToString) -> Failure {
    Failure::Closed(cause.to_string())
}

#[derive(Clone, Copy)]
pub(in crate::atspi) struct Patience<'a> {
    /// This long after its last answer.
    pub silence: Duration,
    pub cancel: &'a Cancel,
    /// At once, if this says that it cannot answer.
    pub hopeless: &'a (dyn Fn() -> bool + Sync),
}

impl Patience<'_> {
    /// How long to wait next for a peer that was last `heard` at that time.
    pub(super) fn next_wait(&self, heard: Instant) -> Result<Duration, Failure> {
        self.cancel.check().map_err(|_| Failure::Cancelled)?;
        let waited = heard.elapsed();
        if waited >= self.silence || (waited >= TICK && (self.hopeless)()) {
            return Err(Failure::Silent);
        }
        Ok(TICK.min(self.silence - waited))
    }
}
