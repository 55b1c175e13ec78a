//! What a check has seen, kept by the thread that runs it. In the test suite nothing is kept.

use std::cell::RefCell;
use std::fmt::{Display, Write};

use crate::Reply;

/// The record of one check.
#[derive(Default)]
pub(crate) struct Evidence {
    /// What witnesses have said, in order.
    pub notes: Vec<String>,
    pub calls: u32,
    pub reply_bytes: usize,
    /// The text of the last reply, if that was a failure.
    pub refusal: Option<String>,
    /// The last call, if that was a success.
    pub last_success: Option<String>,
    /// Every call and its reply.
    pub transcript: String,
    /// The line of the source at which it failed.
    pub failed_at: Option<String>,
}

thread_local! {
    static CURRENT: RefCell<Option<Evidence>> = const { RefCell::new(None) };
}

/// What a check unwinds with when it cannot run here.
pub(crate) struct Skipped(pub String);

/// Runs `work`, and gives what it has seen.
pub(crate) fn collect<T>(work: impl FnOnce() -> T) -> (T, Evidence) {
    CURRENT.set(Some(Evidence::default()));
    (work(), CURRENT.take().unwrap_or_default())
}

/// Changes the record of this thread's check. False if it runs none.
pub(crate) fn amend(change: impl FnOnce(&mut Evidence)) -> bool {
    CURRENT.with_borrow_mut(|current| current.as_mut().map(change).is_some())
}

/// Runs `work`, which is no part of the check, off the record.
pub(crate) fn aside<T>(work: impl FnOnce() -> T) -> T {
    let record = CURRENT.take();
    let (result, _) = collect(work);
    CURRENT.set(record);
    result
}

/// Adds something that was seen to the report of the running check.
pub fn note(seen: impl Display) {
    amend(|evidence| evidence.notes.push(seen.to_string()));
}

/// Ends the running check as a SKIP. In the test suite, where nothing may be missing, it fails.
#[track_caller]
pub fn skip(reason: impl Display) -> ! {
    assert!(amend(|_| {}), "this cannot run here: {reason}");
    std::panic::resume_unwind(Box::new(Skipped(reason.to_string())))
}

pub(crate) fn record(reply: &Reply) {
    amend(|evidence| {
        evidence.calls += 1;
        evidence.reply_bytes += reply.wire_bytes;
        let _ = writeln!(evidence.transcript, "{reply}\n");
        // What guards do while a check unwinds does not explain why it does.
        if !std::thread::panicking() {
            evidence.refusal = reply.is_error.then(|| reply.text.clone());
            evidence.last_success = (!reply.is_error).then(|| reply.call.clone());
        }
    });
}
