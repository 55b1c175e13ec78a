//! Waiting for a condition that gives no event, and ending every wait on Ctrl-C.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// How long anything may take before it counts as hung. Generous, as CI machines are busy.
pub const PATIENCE: Duration = Duration::from_secs(40);

const BETWEEN_TRIES: Duration = Duration::from_millis(10);
/// How long a wait goes without looking whether it was interrupted.
const SLICE: Duration = Duration::from_millis(50);

/// Takes the place of [`PATIENCE`] where a person watches, who should learn of a failure soon.
pub(crate) static CHOSEN_PATIENCE: OnceLock<Duration> = OnceLock::new();
static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// How long an app may take to show the effect of a call.
pub(crate) fn patience() -> Duration {
    CHOSEN_PATIENCE.get().copied().unwrap_or(PATIENCE)
}

/// Makes every wait of this process unwind, so that a running check cleans up and ends.
pub fn interrupt() {
    INTERRUPTED.store(true, Ordering::Relaxed);
}

pub(crate) fn is_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}

/// How long a wait for `deadline` may block before it asks again. Unwinds after an interrupt, unless
/// it is a wait of the cleaning up.
pub(crate) fn slice_until(deadline: Instant) -> Duration {
    if is_interrupted() && !std::thread::panicking() {
        std::panic::resume_unwind(Box::new("interrupted"));
    }
    deadline.saturating_duration_since(Instant::now()).min(SLICE)
}

/// The first value that `probe` gives, or `None` after [`PATIENCE`].
pub fn poll<T>(probe: impl FnMut() -> Option<T>) -> Option<T> {
    poll_within(patience(), probe)
}

pub(crate) fn poll_within<T>(limit: Duration, mut probe: impl FnMut() -> Option<T>) -> Option<T> {
    let deadline = Instant::now() + limit;
    loop {
        let found = probe();
        if found.is_some() || Instant::now() >= deadline {
            return found;
        }
        std::thread::sleep(slice_until(deadline).min(BETWEEN_TRIES));
    }
}

/// The first value that `probe` gives. Panics after [`PATIENCE`], naming `what`.
#[track_caller]
pub fn wait_for<T>(what: &str, probe: impl FnMut() -> Option<T>) -> T {
    let Some(found) = poll(probe) else { panic!("waited {:?} in vain for {what}", patience()) };
    found
}

/// Returns once `holds` does. Panics after [`PATIENCE`], naming `what`.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}
