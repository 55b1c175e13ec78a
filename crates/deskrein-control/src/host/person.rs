//! What the person's hands are doing, and whether they have taken control.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use deskrein_core::Press;
use deskrein_core::backend::{KnownKey, Stroke, Switch};

/// How long the person must send no input before an agent's next pointer or key event.
pub(super) const STILL: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(super) struct Person {
    held: BTreeMap<Switch, Option<KnownKey>>,
    last_input: Option<Instant>,
    /// Once they have taken control, the longest that they have been still since. Servers differ in
    /// their idle timeout; each may go on when this or the present stillness has reached its own.
    longest_rest: Option<Duration>,
}

impl Person {
    /// Takes one event. True if it completes the take-back chord.
    pub fn stroke(&mut self, stroke: Stroke, now: Instant) -> bool {
        let rest = self.rest(now);
        self.longest_rest = self.longest_rest.map(|longest| longest.max(rest));
        self.last_input = Some(now);
        match stroke {
            Stroke::Switch(switch, key, Press::Down) => {
                self.held.insert(switch, key);
                let is_held = |wanted| self.held.values().any(|key| *key == Some(wanted));
                matches!(key, Some(KnownKey::Space | KnownKey::Backspace))
                    && [KnownKey::Ctrl, KnownKey::Alt, KnownKey::Shift].into_iter().all(is_held)
            }
            Stroke::Switch(switch, _, Press::Up) => {
                self.held.remove(&switch);
                false
            }
            Stroke::Move(_) | Stroke::Wheel => false,
        }
    }

    pub fn take_control(&mut self) {
        self.longest_rest = Some(Duration::ZERO);
    }

    /// How long an agent with this idle timeout must still wait, if the person is in control.
    pub fn control_left(&self, idle_timeout: Duration, now: Instant) -> Option<Duration> {
        let rest = self.rest(now);
        (self.longest_rest?.max(rest) < idle_timeout).then(|| idle_timeout - rest)
    }

    /// How long until they count as still, if they do not yet.
    pub fn unrest(&self, now: Instant) -> Option<Duration> {
        STILL.checked_sub(self.rest(now)).filter(|left| !left.is_zero())
    }

    pub fn holds(&self, switch: Switch) -> bool {
        self.held.contains_key(&switch)
    }

    pub fn holds_anything(&self) -> bool {
        !self.held.is_empty()
    }

    /// Drops what `is_down` says has come up unseen. A quick tap may be over before its events have
    /// been read, so this waits until none has come for a while.
    pub fn correct(&mut self, now: Instant, is_down: impl Fn(Switch) -> bool) {
        if self.last_input.is_some_and(|last| now >= last + STILL) {
            self.held.retain(|&switch, _| is_down(switch));
        }
    }

    fn rest(&self, now: Instant) -> Duration {
        match self.last_input {
            _ if self.holds_anything() => Duration::ZERO,
            Some(last) => now.saturating_duration_since(last),
            None => Duration::MAX,
        }
    }
}
