//! What a worker tells the server while it works.

use std::cell::Cell;
use std::time::{Duration, Instant};

use deskrein_core::WindowId;

use crate::worker::protocol::{self, Report};

const PROGRESS_EVERY: Duration = Duration::from_millis(100);

thread_local! {
    /// The request that this thread works on, and when it last reported.
    static CURRENT: Cell<Option<(u64, WindowId, Instant)>> = const { Cell::new(None) };
}

pub fn send(report: &Report) {
    // If the server is gone, the end of stdin ends this process.
    let _ = protocol::write(&mut std::io::stdout().lock(), report);
}

pub fn begin(serial: u64, window: WindowId) {
    CURRENT.set(Some((serial, window, Instant::now())));
}

/// The app has answered a call.
pub fn progress() {
    if let Some((serial, window, last)) = CURRENT.get()
        && last.elapsed() >= PROGRESS_EVERY
    {
        send(&Report::Progress(window));
        begin(serial, window);
    }
}

/// An action is about to go to the app.
pub fn sending() {
    if let Some((serial, ..)) = CURRENT.get() {
        send(&Report::Sending(serial));
    }
}
