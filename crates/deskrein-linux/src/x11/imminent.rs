//! Windows that an app has just made and not yet shown. One is likely to come up within
//! milliseconds, and would take a press that was on its way.

use std::time::{Duration, Instant};

use deskrein_core::{Cancel, Result, Signal};
use parking_lot::Mutex;

/// A window that has not been shown by then is taken for a helper that never will be.
const PATIENCE: Duration = Duration::from_millis(150);

#[derive(Default)]
pub(super) struct Imminent {
    made: Mutex<Vec<(u32, Instant)>>,
    fewer: Signal,
}

impl Imminent {
    pub fn add(&self, window: u32) {
        let mut made = self.made.lock();
        made.retain(|(_, when)| when.elapsed() < PATIENCE);
        made.push((window, Instant::now()));
    }

    /// Notes that `window` has been framed, shown or destroyed.
    pub fn remove(&self, window: u32) {
        self.made.lock().retain(|(other, _)| *other != window);
        self.fewer.raise();
    }

    /// Waits until those made by now are imminent no more.
    pub fn wait(&self) -> Result<()> {
        let began = Instant::now();
        loop {
            let seen = self.fewer.count();
            let latest = self.made.lock().iter().map(|it| it.1).filter(|it| *it <= began).max();
            let Some(latest) = latest else { return Ok(()) };
            if !self.fewer.wait(seen, latest + PATIENCE, &Cancel::default())? {
                return Ok(());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_that_is_never_shown_is_awaited_for_its_time_and_then_forgotten() {
        let (imminent, began) = (Imminent::default(), Instant::now());
        [1, 2].into_iter().for_each(|window| imminent.add(window));
        imminent.remove(1);
        imminent.wait().unwrap();
        assert!(began.elapsed() >= PATIENCE);
        imminent.add(3);
        imminent.remove(3);
        assert!(imminent.made.lock().is_empty());
    }
}
