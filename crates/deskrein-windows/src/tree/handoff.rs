//! Hands an action to an app without waiting for a modal dialog that its handler opens.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use deskrein_core::{Code, Error, Result};
use parking_lot::{RwLock, RwLockReadGuard};
use windows::Win32::UI::WindowsAndMessaging::{GUI_INMENUMODE, GW_ENABLEDPOPUP};

use super::report;
use crate::system::com::Apartment;
use crate::system::hwnd::Hwnd;

/// A refusal comes at once. A call that lasts this long is running the app's handler.
const HANDLER_RUNS: Duration = Duration::from_secs(2);
const LOOK_EVERY: Duration = Duration::from_millis(15);

static OWED: RwLock<()> = RwLock::new(());

/// Keeps the worker alive while held, even if the action ends the app.
pub fn owe_answer() -> RwLockReadGuard<'static, ()> {
    OWED.read()
}

pub fn wait_for_answers() {
    std::mem::forget(OWED.write());
}

/// Runs `call`, which says whether it did the action, on a thread that may be left in the app.
pub fn hand_over(
    window: Hwnd,
    call: impl FnOnce() -> Result<bool> + Send + 'static,
) -> Result<bool> {
    let window = window.top();
    let modal_state = || {
        let in_menu = window.thread_state().flags.contains(GUI_INMENUMODE);
        (window.is_enabled(), window.related(GW_ENABLEDPOPUP), in_menu)
    };
    let (before, until) = (modal_state(), Instant::now() + HANDLER_RUNS);
    let (sender, result) = mpsc::channel();
    report::sending();
    let thread = std::thread::Builder::new().spawn(move || {
        let _apartment = Apartment::multithreaded();
        let _ = sender.send(call());
    });
    thread.map_err(|cause| Error::io("start a thread", &cause))?;
    loop {
        match result.recv_timeout(LOOK_EVERY) {
            // A button that closes its window may be gone before it can answer.
            Ok(Err(error)) if error.code == Code::ActionFailed && !window.exists() => {
                return Ok(true);
            }
            Ok(result) => return result,
            Err(RecvTimeoutError::Disconnected) => {
                return Err(Error::new(Code::Internal, "The action failed; see the server's log."));
            }
            Err(RecvTimeoutError::Timeout)
                if modal_state() != before || Instant::now() >= until =>
            {
                return Ok(true);
            }
            Err(RecvTimeoutError::Timeout) => {}
        }
    }
}
