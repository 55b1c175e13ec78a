//! The keys and buttons that an agent has down, and their release when it is stopped or dies.

use std::time::{Duration, Instant};

use deskrein_core::Press;
use deskrein_core::backend::Switch;

/// The time for a stopped server to finish the character that it is typing, with its Shift.
const GRACE: Duration = Duration::from_millis(15);
/// How long after a call's end a press that it sent may still be on its way to us.
const STRAGGLERS: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, Default)]
enum Phase {
    /// Tagged input is not ours to mind: it may be that of another state folder's agents.
    #[default]
    Idle,
    Gesture,
    /// The gesture was broken off at this time, and its call has not ended yet.
    Broken(Instant),
    /// Its call ended at this time.
    Sweeping(Instant),
}

#[derive(Default)]
pub(super) struct Held {
    phase: Phase,
    /// In the order in which they went down.
    down: Vec<Switch>,
    /// Left down because the person holds them too.
    deferred: Vec<Switch>,
}

impl Held {
    /// Takes a tagged press or release.
    pub fn note(&mut self, switch: Switch, press: Press) {
        self.down.retain(|&other| other != switch);
        if press == Press::Down && !self.is_idle() {
            self.down.push(switch);
        }
    }

    pub fn begin_gesture(&mut self) {
        self.phase = Phase::Gesture;
    }

    /// The server has released everything itself.
    pub fn end_gesture(&mut self) {
        if matches!(self.phase, Phase::Gesture) {
            self.phase = Phase::Idle;
            self.down.clear();
        }
    }

    pub fn break_off(&mut self, now: Instant) {
        if matches!(self.phase, Phase::Gesture) {
            self.phase = Phase::Broken(now);
        }
    }

    /// The server of a gesture that was not ended in order will send no more.
    pub fn abandon(&mut self, now: Instant) {
        if !self.is_idle() {
            self.phase = Phase::Sweeping(now);
        }
    }

    /// Whether a new gesture may begin.
    pub fn is_idle(&self) -> bool {
        matches!(self.phase, Phase::Idle)
    }

    /// Whether there is nothing left to do.
    pub fn is_clear(&self) -> bool {
        self.is_idle() && self.deferred.is_empty()
    }

    /// What to release now, last pressed first.
    pub fn due(&mut self, now: Instant, person_holds: impl Fn(Switch) -> bool) -> Vec<Switch> {
        match self.phase {
            Phase::Idle | Phase::Gesture => {}
            Phase::Broken(at) if now < at + GRACE => {}
            Phase::Broken(_) | Phase::Sweeping(_) => {
                self.deferred.extend(self.down.drain(..).rev())
            }
        }
        if matches!(self.phase, Phase::Sweeping(at) if now >= at + STRAGGLERS) {
            self.phase = Phase::Idle;
        }
        self.deferred.extract_if(.., |&mut switch| !person_holds(switch)).collect()
    }

    /// When [`Held::due`] has to be asked again.
    pub fn next_time(&self) -> Option<Instant> {
        match self.phase {
            Phase::Idle | Phase::Gesture => None,
            Phase::Broken(at) => (!self.down.is_empty()).then_some(at + GRACE),
            Phase::Sweeping(at) => Some(at + STRAGGLERS),
        }
    }
}
