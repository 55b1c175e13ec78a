//! Apple's calls, with their pointers, reference counts and threads kept inside.

pub mod ax;
pub mod bitmap;
pub mod events;
pub mod layouts;
pub mod main_thread;
pub mod observer;
pub mod process;
pub mod session;
pub mod value;
pub mod window_server;

use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use deskrein_core::{Cancel, Code, Error, Result, Signal};
use objc2::rc::autoreleasepool;
use objc2_core_foundation::{CGPoint, CGRect, CGSize};

use crate::rules::geometry::Frame;

/// A function that Apple does not document, or `None` on a system that no longer has it. Linking
/// to it would keep the whole program from starting there.
macro_rules! undocumented {
    ($name:literal as $signature:ty) => {{
        static FOUND: std::sync::LazyLock<Option<$signature>> = std::sync::LazyLock::new(|| {
            // SAFETY: the name ends in NUL, and system libraries stay loaded. A null address becomes
            // `None`. The pointer is an `unsafe fn`, whose caller answers for the signature.
            unsafe {
                let address = libc::dlsym(libc::RTLD_DEFAULT, $name.as_ptr());
                std::mem::transmute::<*mut libc::c_void, Option<$signature>>(address)
            }
        });
        *FOUND
    }};
}
pub(crate) use undocumented;

pub fn frame(CGRect { origin, size }: CGRect) -> Frame {
    [origin.x, origin.y, size.width, size.height]
}

pub fn cg_rect([x, y, width, height]: Frame) -> CGRect {
    CGRect::new(CGPoint::new(x, y), CGSize::new(width, height))
}

/// For a call that gave nothing and no reason. `attempt` reads like `make an event`.
pub fn refused(attempt: &str) -> Error {
    Error::new(Code::DesktopUnavailable, format!("macOS refused to {attempt}."))
}

/// What a completion handler or another thread sends within `patience`.
pub fn answer<T>(receiver: &Receiver<T>, patience: Duration, who: &str) -> Result<T> {
    let silent = |_| Error::new(Code::Timeout, format!("{who} does not answer. Try again."));
    receiver.recv_timeout(patience).map_err(silent)
}

/// `work` on each of `all` at once, so that frozen apps cost one wait and not one each.
pub fn at_once<T: Sync, U: Send>(all: &[T], work: impl Fn(&T) -> U + Sync) -> Vec<U> {
    if let [only] = all {
        return vec![work(only)];
    }
    std::thread::scope(|scope| {
        let threads: Vec<_> = all.iter().map(|one| scope.spawn(|| work(one))).collect();
        let joined = threads.into_iter().map(|thread| thread.join());
        joined
            .map(|outcome| outcome.unwrap_or_else(|cause| std::panic::resume_unwind(cause)))
            .collect()
    })
}

/// The result of `work`, which cannot be stopped and so runs on a thread that can be left behind.
pub fn aside<T: Send + 'static>(
    who: &str,
    patience: Duration,
    cancel: &Cancel,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let ((sender, receiver), done) = (channel(), Signal::default());
    let raised = done.clone();
    std::thread::spawn(move || {
        let _ = sender.send(autoreleasepool(|_| work()));
        raised.raise();
    });
    done.wait(0, Instant::now() + patience, cancel)?;
    answer(&receiver, Duration::ZERO, who)?
}
