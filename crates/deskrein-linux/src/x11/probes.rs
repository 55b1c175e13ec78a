//! Unmapped windows of ours. The window manager is asked about one, and its answer proves that it
//! has dealt with all that came before.
//!
//! One answer may be many events: Openbox sets four properties. So two windows take turns, and what
//! trails one answer is never taken for the next.

use std::time::Instant;

use deskrein_core::{Cancel, Result, Signal};
use parking_lot::Mutex;

pub(super) struct Probes {
    windows: [u32; 2],
    answered: [Signal; 2],
    /// Which was asked about last. Held for as long as a question is open.
    turn: Mutex<usize>,
}

impl Probes {
    pub fn new(windows: [u32; 2]) -> Self {
        Self { windows, answered: Default::default(), turn: Mutex::default() }
    }

    /// Notes that a property of `window` was set. False if it is no probe.
    pub fn hear(&self, window: u32) -> bool {
        let at = self.windows.iter().position(|own| *own == window);
        at.map(|at| self.answered[at].raise()).is_some()
    }

    /// Has `send` ask about a window, and waits for the answer. False if `until` came first.
    pub fn ask(&self, send: impl FnOnce(u32) -> Result<()>, until: Instant) -> Result<bool> {
        let mut turn = self.turn.lock();
        *turn ^= 1;
        let (answered, seen) = (&self.answered[*turn], self.answered[*turn].count());
        send(self.windows[*turn])?;
        answered.wait(seen, until, &Cancel::default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rest_of_one_answer_is_not_the_next() {
        let probes = Probes::new([7, 8]);
        let mut last = 0;
        let answer = |window| {
            assert!(probes.hear(window));
            Ok(())
        };
        let answer_first = |window| {
            last = window;
            answer(window)
        };
        assert!(probes.ask(answer_first, Instant::now()).unwrap());
        assert!(!probes.ask(|_| answer(last), Instant::now()).unwrap());
        assert!(!probes.hear(9));
    }
}
