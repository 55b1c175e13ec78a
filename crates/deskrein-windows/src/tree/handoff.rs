//! Hands an action to an app without waiting for a modal dialog that its handler opens.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use deskrein_core::{Code, Error, Result};
use parking_lot::{RwLock, RwLockReadGuard};
use windows::Win32::UI::WindowsAndMessaging::GUI_INMENUMODE;

use super::report;
use crate::system::com::Apartment;
use crate::system::hwnd::Hwnd;

/// How long a call may stay in the app with no sign that it is being acted on.
const SILENCE: Duration = Duration::from_secs(4);
/// How long a call that has opened a list or menu may still take to return.
const GRACE: Duration = Duration::from_millis(200);
const LOOK_EVERY: Duration = Duration::from_millis(15);

static OWED: RwLock<()> = RwLock::new(());

/// Keeps the worker alive while held, even if the action ends the app.
pub fn owe_answer() -> RwLockReadGuard<'static, ()> {
    OWED.read()
}

/// Ends the worker as soon as it owes no answer. The server starts another when it needs one.
pub fn leave_after_answers() {
    std::thread::spawn(|| {
        let _none_owed = OWED.write();
        super::serve::leave()
    });
}

/// How a call that did its action ended.
#[derive(Clone, Copy, PartialEq)]
pub enum Handed {
    Returned,
    /// It is still in the app's handler, which has opened a dialog or menu.
    StillInside,
}

/// Runs `call`, which says whether it did the action, on a thread that may be left in the app.
pub fn hand_over(
    window: Hwnd,
    call: impl FnOnce() -> Result<bool> + Send + 'static,
) -> Result<Option<Handed>> {
    let (window, pid) = (window.top(), window.pid());
    let shown = || {
        let own =
            Hwnd::top_level().into_iter().filter(move |it| it.pid() == pid && it.is_visible());
        own.filter(|it| !matches!(it.class().as_str(), "tooltips_class32" | "SysShadow"))
    };
    let in_menu = || window.thread_state().flags.contains(GUI_INMENUMODE);
    let (before, was_enabled, was_in_menu) =
        (shown().collect::<Vec<_>>(), window.is_enabled(), in_menu());
    let opened = || {
        was_enabled && !window.is_enabled()
            || !was_in_menu && in_menu()
            || shown().any(|it| !before.contains(&it))
    };
    let (sender, result) = mpsc::channel();
    report::sending();
    let thread = std::thread::Builder::new().spawn(move || {
        let _apartment = Apartment::multithreaded();
        let _ = sender.send(call());
    });
    thread.map_err(|cause| Error::io("start a thread", &cause))?;
    let until = Instant::now() + SILENCE;
    loop {
        match result.recv_timeout(LOOK_EVERY) {
            Ok(result) => return Ok(result?.then_some(Handed::Returned)),
            Err(RecvTimeoutError::Disconnected) => {
                return Err(Error::new(Code::Internal, "The action failed; see the server's log."));
            }
            Err(RecvTimeoutError::Timeout) if opened() => {
                return match result.recv_timeout(GRACE) {
                    Ok(result) => Ok(result?.then_some(Handed::Returned)),
                    Err(_) => Ok(Some(Handed::StillInside)),
                };
            }
            Err(RecvTimeoutError::Timeout) if Instant::now() >= until => {
                let message = "The action was sent, but the app has not answered; it may still be working on it. \
                               Take a Snapshot before you repeat it.";
                return Err(Error::new(Code::ActionFailed, message));
            }
            Err(RecvTimeoutError::Timeout) => {}
        }
    }
}
