//! Deadlines for work that has none of its own.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use deskrein_core::{Cancel, Code, Error, Result, Signal};

/// Runs `work` on a thread of its own, which is abandoned after `limit` or on cancellation.
///
/// `slow` is the message of the `TIMEOUT` failure.
pub(crate) fn within<T: Send + 'static>(
    limit: Duration,
    slow: &str,
    cancel: &Cancel,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    /// Wakes the caller when the work ends, also by a panic.
    struct Done(Signal);
    impl Drop for Done {
        fn drop(&mut self) {
            self.0.raise();
        }
    }

    cancel.check()?;
    let signal = Signal::default();
    let (done, (sender, result)) = (Done(signal.clone()), mpsc::channel());
    std::thread::Builder::new()
        // Walking a web page recurses as deep as its elements nest.
        .stack_size(16 << 20)
        .spawn(move || {
            let _done = done;
            let _ = sender.send(work());
        })
        .map_err(|cause| Error::io("start a thread", &cause))?;
    if !signal.wait(0, Instant::now() + limit, cancel)? {
        return Err(Error::new(Code::Timeout, slow));
    }
    result.try_recv().unwrap_or_else(|_| Err(Error::new(Code::Internal, "The work panicked.")))
}
