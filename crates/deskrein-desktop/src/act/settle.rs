//! The wait for an app to take the input and finish reacting to it.

use std::time::{Duration, Instant};

use deskrein_core::{Result, WindowKind};

use super::{Act, BUSY_LIMIT, QUIET, SETTLE_LIMIT};
use crate::windows::Stack;

/// After Enter, GTK shows a dialog's default button pressed for 250 ms before it acts.
const DEFAULT_BUTTON: Duration = Duration::from_millis(290);

impl Act<'_> {
    /// Waits for the app to take what was sent. False if it is still busy.
    pub(super) fn drain(&self) -> Result<bool> {
        let Some(window) = &self.window else { return Ok(true) };
        self.desktop.screen.animations.note_input();
        self.desktop.backend.input.drain(window, Instant::now() + BUSY_LIMIT, self.desktop.cancel)
    }

    /// Waits until the app has taken the input and gone quiet, but for what was animated before
    /// the input. False if it is still busy.
    pub(super) fn settle(&self) -> Result<bool> {
        Ok(self.drain()? && self.await_quiet()?)
    }

    /// The same once the app has taken the input.
    pub(super) fn await_quiet(&self) -> Result<bool> {
        self.await_quiet_by(|| self.drain())
    }

    /// The same with another way to `drain` the app's queue.
    pub(super) fn await_quiet_by(&self, mut drain: impl FnMut() -> Result<bool>) -> Result<bool> {
        self.await_default_button()?;
        let earliest = self.reacts_by.max(Instant::now() + self.event_delay);
        let mut limit = earliest + SETTLE_LIMIT;
        let last_limit = limit + BUSY_LIMIT;
        loop {
            let seen = self.signal.count();
            let quiet_at = (Instant::now().max(earliest) + QUIET).min(limit);
            if Instant::now() < limit && self.signal.wait(seen, quiet_at, self.desktop.cancel)? {
                continue;
            }
            // An app that is building a dialog sends no events either. Its queue tells.
            let asked = Instant::now();
            if !drain()? {
                return Ok(false);
            }
            let (now, was_busy) = (Instant::now(), asked.elapsed() > QUIET / 2);
            if was_busy && now < last_limit {
                limit = limit.max(now + 2 * QUIET);
            } else if now >= limit || self.signal.count() == seen {
                return Ok(true);
            }
        }
    }

    fn await_default_button(&self) -> Result<()> {
        let may_lag = cfg!(target_os = "linux") && self.ended_in_enter;
        let dialog = self.window.as_ref().filter(|it| may_lag && it.kind == WindowKind::Dialog);
        let Some(dialog) = dialog else { return Ok(()) };
        let left =
            |stack: &Stack| Ok(stack.get(dialog.id).is_none_or(|now| !now.active).then_some(()));
        self.desktop.until_windows(DEFAULT_BUTTON, left).map(drop)
    }
}
