//! Questions that only the person may answer.
//!
//! Nothing here tells whose window lies at a point, nor an agent's input from the person's. So while
//! any deskrein on the desktop has such a question open, none sends input at all. An open question is
//! a locked file beside the compositor's socket, so it ends with its process.

use std::fs::{File, TryLockError};
use std::path::PathBuf;
use std::time::Duration;

use deskrein_core::{Code, Error, Result, Window, comes_true};

/// A consent that is restored shows no dialog, and is over within this time.
const MOMENT: Duration = Duration::from_secs(4);

#[derive(Clone, Copy, Debug)]
pub(crate) enum Question {
    /// The portal's.
    Consent,
    /// The control host's.
    Prompt,
}

impl Question {
    fn path(self) -> PathBuf {
        let mut path = crate::wayland_socket().unwrap_or_default().into_os_string();
        path.push(format!(".deskrein-{self:?}").to_lowercase());
        path.into()
    }

    /// Waits for others of its kind to end, and is then open until the result is dropped.
    pub fn open(self) -> Result<File> {
        let locked = File::create(self.path()).and_then(|file| file.lock().map(|()| file));
        locked.map_err(|cause| Error::io(format_args!("lock {}", self.path().display()), &cause))
    }

    /// The same for one who cannot wait for the person.
    pub fn open_now(self) -> Result<File> {
        let locked = File::create(self.path()).and_then(|file| {
            // Those who look hold the lock for an instant.
            let got = comes_true(MOMENT, || file.try_lock().is_ok());
            got.then_some(file).ok_or(std::io::ErrorKind::ResourceBusy.into())
        });
        locked.map_err(|cause| Error::io(format_args!("lock {}", self.path().display()), &cause))
    }

    fn is_open(self) -> bool {
        File::open(self.path())
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}

/// Fails while an event could answer a question.
pub(crate) fn check_none_open() -> Result<()> {
    if comes_true(MOMENT, || !Question::Consent.is_open()) && !Question::Prompt.is_open() {
        return Ok(());
    }
    let message = "The person is being asked a question that only they may answer, so no key or \
                   click is sent. Ask them to answer it, then try again.";
    Err(Error::new(Code::DesktopUnavailable, message))
}

/// Whether `window` is drawn by one of the portal's back ends.
pub(super) fn is_portals(window: &Window) -> bool {
    let programs = crate::x11::programs(window.pid);
    let runs = |part| programs.iter().any(|program| program.contains(part));
    runs("xdg-desktop-por") || runs("global-shortcuts-provider")
}

/// Fails for a window that may be the portal's consent dialog.
pub(super) fn check_not_asking(window: &Window) -> Result<()> {
    if Question::Consent.is_open() && is_portals(window) {
        let message = format!("{window} asks for the person's consent, and only they answer it.");
        return Err(Error::new(Code::SelfTargetRefused, message));
    }
    Ok(())
}
