//! AppKit and Text Input Sources work only on the main thread, and what `NSWorkspace` tells is
//! current only while that runs its loop. So the program runs on another.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::sync::{OnceLock, mpsc};
use std::time::Duration;

use deskrein_core::Result;
use dispatch2::{DispatchQueue, DispatchTime};
use objc2::MainThreadMarker;
use objc2::rc::autoreleasepool;
use objc2::runtime::AnyObject;
use objc2_app_kit::{NSApplication, NSApplicationActivationPolicy};
use objc2_foundation::{NSActivityOptions, NSDictionary, NSProcessInfo, NSUserDefaults, ns_string};

use super::{answer, session};

/// The first job also waits for AppKit to start.
const PATIENCE: Duration = Duration::from_secs(5);
/// As much as the main thread has.
const STACK: usize = 8 << 20;

static WANTED: OnceLock<()> = OnceLock::new();

/// Runs `program` on a thread of its own, and ends the process with its status. Call it from
/// `main`, which starts AppKit only once the desktop is needed.
pub fn beside_main_loop(program: fn() -> ExitCode) -> ExitCode {
    let run = move || {
        let status = |code| (0..=u8::MAX).find(|status| ExitCode::from(*status) == code);
        std::process::exit(catch_unwind(program).ok().and_then(status).map_or(101, i32::from))
    };
    let Some(main) = MainThreadMarker::new() else { return program() };
    if std::thread::Builder::new().stack_size(STACK).spawn::<_, ()>(run).is_err() {
        return program();
    }
    WANTED.wait();
    let (app, _awake) = autoreleasepool(|_| {
        keep_arguments();
        let app = NSApplication::sharedApplication(main);
        app.setActivationPolicy(NSApplicationActivationPolicy::Prohibited);
        // App Nap would delay the timers of a process that shows no window.
        let options = NSActivityOptions::UserInitiatedAllowingIdleSystemSleep;
        let reason = ns_string!("Serving an agent");
        (app, NSProcessInfo::processInfo().beginActivityWithOptions_reason(options, reason))
    });
    loop {
        app.run();
    }
}

/// As it starts, AppKit would try to open each word of the command line as a document.
fn keep_arguments() {
    let (key, no): (_, &AnyObject) =
        (ns_string!("NSTreatUnknownArgumentsAsOpen"), ns_string!("NO"));
    let defaults = NSDictionary::from_slices(&[key], &[no]);
    // SAFETY: the one value is a string, which defaults may hold. They are not written to disk.
    unsafe { NSUserDefaults::standardUserDefaults().registerDefaults(&defaults) };
}

/// Has the main thread run its loop. AppKit would abort outside a login session.
pub fn start() -> Result<()> {
    if WANTED.get().is_none() {
        session::current()?;
        WANTED.get_or_init(|| ());
    }
    Ok(())
}

fn guarded(job: impl FnOnce(MainThreadMarker) + Send) -> impl FnOnce() + Send {
    move || {
        // A panic must not unwind into libdispatch.
        let run = || autoreleasepool(|_| MainThreadMarker::new().map(job));
        let _ = catch_unwind(AssertUnwindSafe(run));
    }
}

/// Queues `job`. It runs while a menu is open too.
pub fn post(job: impl FnOnce(MainThreadMarker) + Send + 'static) {
    DispatchQueue::main().exec_async(guarded(job));
}

pub fn post_after(delay: Duration, job: impl FnOnce(MainThreadMarker) + Send + 'static) {
    let when = DispatchTime::try_from(delay).unwrap_or(DispatchTime::NOW);
    let _ = DispatchQueue::main().after(when, guarded(job));
}

/// The result of `job`. Never call it on the main thread.
pub fn ask<T: Send + 'static>(
    job: impl FnOnce(MainThreadMarker) -> T + Send + 'static,
) -> Result<T> {
    start()?;
    let (sender, receiver) = mpsc::channel();
    post(move |main| drop(sender.send(job(main))));
    answer(&receiver, PATIENCE, "AppKit")
}
