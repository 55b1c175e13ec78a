//! Waiting for a condition that gives no event.

use std::time::{Duration, Instant};

/// How long anything may take before it counts as hung. Generous, as CI machines are busy.
pub const PATIENCE: Duration = Duration::from_secs(40);

const BETWEEN_TRIES: Duration = Duration::from_millis(10);

/// The first value that `probe` gives, or `None` after [`PATIENCE`].
pub fn poll<T>(mut probe: impl FnMut() -> Option<T>) -> Option<T> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        let found = probe();
        if found.is_some() || Instant::now() >= deadline {
            return found;
        }
        std::thread::sleep(BETWEEN_TRIES);
    }
}

/// The first value that `probe` gives. Panics after [`PATIENCE`], naming `what`.
#[track_caller]
pub fn wait_for<T>(what: &str, probe: impl FnMut() -> Option<T>) -> T {
    let Some(found) = poll(probe) else { panic!("waited {PATIENCE:?} in vain for {what}") };
    found
}

/// Returns once `holds` does. Panics after [`PATIENCE`], naming `what`.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}
