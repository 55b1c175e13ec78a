//! A deadline for the few calls in the server that may wait for another process.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::time::Duration;

/// Runs one kind of call on threads that can be left behind, but only so many.
pub struct Errands {
    running: AtomicUsize,
    most: usize,
}

struct Running(&'static Errands);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.running.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Errands {
    pub const fn new(most: usize) -> Self {
        Self { running: AtomicUsize::new(0), most }
    }

    /// What `call` returns, or `None` if it takes longer than `time` or too many already have.
    pub fn run<T: Send + 'static>(
        &'static self,
        time: Duration,
        call: impl FnOnce() -> T + Send + 'static,
    ) -> Option<T> {
        let (others, running) = (self.running.fetch_add(1, Ordering::Relaxed), Running(self));
        if others >= self.most {
            return None;
        }
        let (sender, result) = mpsc::channel();
        let errand = move || {
            let answer = call();
            drop(running);
            let _ = sender.send(answer);
        };
        std::thread::Builder::new().spawn(errand).ok()?;
        result.recv_timeout(time).ok()
    }
}
