//! When Windows would drop input without a word, so that it must not be sent.

use deskrein_core::{Code, Error, Result, Window};

/// The state of this process's session.
#[derive(Clone, Debug, Default)]
pub struct Session {
    /// Its window station has no screen, as for a service or an SSH login.
    pub headless: bool,
    pub disconnected: bool,
    pub locked: bool,
    /// The desktop that takes input is not ours, or may not be opened.
    pub other_desktop: bool,
}

impl Session {
    pub fn check(&self) -> Result<()> {
        let why = if self.headless {
            "deskrein runs in a session with no desktop, as a service or over SSH does. Start it \
             in the session of the person who is signed in."
        } else if self.disconnected {
            "The Windows session is disconnected. Ask the person to connect to it again."
        } else if self.locked {
            "The screen is locked. Ask the person to unlock it."
        } else if self.other_desktop {
            "Windows shows a secure desktop: a UAC prompt, Ctrl+Alt+Del, the sign-in screen or a \
             screen saver. Ask the person to answer or close it."
        } else {
            return Ok(());
        };
        Err(Error::new(Code::DesktopUnavailable, why))
    }
}

/// Fails unless the integrity level of `window` is known to be at most `ours`.
pub fn check_integrity(window: &Window, theirs: Option<u32>, ours: u32) -> Result<()> {
    let why = match theirs {
        Some(theirs) if theirs <= ours => return Ok(()),
        Some(_) => "runs with higher rights than deskrein (as administrator)",
        None => "belongs to a process whose rights deskrein may not read, so they may be higher",
    };
    let message = format!(
        "The {window} {why}, and Windows drops input to such a window. Ask the person to do this \
         step, or to start the MCP client as administrator."
    );
    Err(Error::new(Code::PermDenied, message))
}

#[cfg(test)]
mod tests {
    use deskrein_core::Delivery;

    use super::*;
    use crate::worker::tests::window;

    #[test]
    fn higher_and_unknown_integrity_are_refused_with_nothing_sent() {
        let window = window(1);
        assert_eq!(check_integrity(&window, Some(0x1000), 0x2000), Ok(()));
        assert_eq!(check_integrity(&window, Some(0x2000), 0x2000), Ok(()));
        for theirs in [Some(0x2010), Some(0x3000), None] {
            let error = check_integrity(&window, theirs, 0x2000).unwrap_err();
            assert_eq!((error.code, error.delivery), (Code::PermDenied, Delivery::NotDelivered));
        }
    }

    #[test]
    fn the_deepest_cause_is_named() {
        let says = |session: &Session| session.check().unwrap_err().message;
        let mut session = Session::default();
        assert_eq!(session.check(), Ok(()));
        session.other_desktop = true;
        assert!(says(&session).contains("UAC"));
        session.locked = true;
        assert!(says(&session).contains("locked"));
        session.disconnected = true;
        assert!(says(&session).contains("disconnected"));
    }
}
