//! What keeps us from the desktop, and what the person can do about it.

use std::path::Path;

use deskrein_core::text::quote_start;
use deskrein_core::{Code, Error, Result};

/// A permission under Privacy & Security.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Permission {
    Accessibility,
    InputMonitoring,
    ScreenRecording,
}

/// What System Settings lists for the program at `path`: its outermost app, or else the file.
fn listed_as(path: &Path) -> String {
    let app = path.iter().find_map(|part| part.to_str()?.strip_suffix(".app"));
    quote_start(&app.map_or_else(|| path.to_string_lossy(), Into::into), 200)
}

/// macOS asks for the permission of the `responsible` program, which is seldom deskrein.
pub fn denied(permission: Permission, responsible: Option<&Path>) -> Error {
    let who = responsible.map_or("the terminal or client that started deskrein".into(), listed_as);
    let (what, pane, then) = match permission {
        Permission::Accessibility => (
            "read or operate apps",
            "Accessibility",
            "If it is on already, remove it from the list and add it again.",
        ),
        Permission::InputMonitoring => (
            "notice the person's keys, by which they take control back",
            "Input Monitoring",
            "It has to be started again afterwards.",
        ),
        Permission::ScreenRecording => (
            "see the screen",
            "Screen & System Audio Recording",
            "It has to be started again afterwards.",
        ),
    };
    let message = format!(
        "macOS does not let deskrein {what}. Ask the person to allow {who} in System Settings > \
         Privacy & Security > {pane}. {then}"
    );
    Error::new(Code::PermDenied, message)
}

/// Fails on a system that lacks the calls for screenshots.
pub fn check_version(major: isize) -> Result<()> {
    let message = format!("The desktop tools need macOS 14 or later, and this is macOS {major}.");
    if major >= 14 { Ok(()) } else { Err(Error::new(Code::DesktopUnavailable, message)) }
}

/// The login session that this process runs in.
#[derive(Clone, Copy, Debug, Default)]
pub struct Session {
    /// Whether another user or the login window has the screen.
    pub switched_out: bool,
    pub locked: bool,
    pub asleep: bool,
    pub screensaver: bool,
}

/// For a process that is in no graphical session.
pub fn no_session() -> Error {
    let message = "deskrein runs outside a macOS login session, as under SSH or a launch daemon. \
                   Start it in the person's own session.";
    Error::new(Code::DesktopUnavailable, message)
}

impl Session {
    /// Fails unless the person's desktop is on a screen.
    pub fn check(self) -> Result<()> {
        let states = [
            (self.switched_out, "Another user has the screen. Ask the person to switch back."),
            (self.locked, "The screen is locked. Ask the person to unlock it."),
            (self.asleep, "The display is asleep. Ask the person to wake it."),
            (self.screensaver, "The screensaver is on. Ask the person to end it."),
        ];
        let found = states.into_iter().find(|(holds, _)| *holds);
        found.map_or(Ok(()), |(_, message)| Err(Error::new(Code::DesktopUnavailable, message)))
    }
}

/// Secure input hides the person's keys from the control host. That is expected while the `target`
/// shows a password field. Held by another process, it lasts, and keys could not take control back.
pub fn check_secure_input(holder: Option<(u32, &str)>, target: Option<u32>) -> Result<()> {
    let Some((pid, name)) = holder.filter(|(pid, _)| Some(*pid) != target) else { return Ok(()) };
    let message = format!(
        "{} (process {pid}) seems to have secure input on. That hides the person's keys, so they \
         could not stop the agent by typing. No key was sent. Use SetValue or Menu, or ask the \
         person to leave that app's password field or turn off its Secure Keyboard Entry.",
        quote_start(name, 60)
    );
    Err(Error::new(Code::PermDenied, message))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_permission_names_the_outermost_app_and_the_pane() {
        let helper = "/Applications/Code.app/Contents/Frameworks/Helper.app/Contents/MacOS/Helper";
        let error = denied(Permission::Accessibility, Some(helper.as_ref()));
        assert_eq!(error.code, Code::PermDenied);
        assert!(error.message.contains("allow \"Code\" in"), "{error}");
        assert!(error.message.contains("Security > Accessibility."), "{error}");
        let bare = denied(Permission::ScreenRecording, Some("/opt/bin/deskrein".as_ref())).message;
        assert!(bare.contains("\"/opt/bin/deskrein\"") && bare.contains("Recording"), "{bare}");
        let deaf = denied(Permission::InputMonitoring, None).message;
        assert!(deaf.contains("terminal or client") && deaf.contains("> Input Monitoring."));
    }

    #[test]
    fn a_lock_is_named_before_the_sleep_that_comes_with_it() {
        assert_eq!(Session::default().check(), Ok(()));
        assert!(check_version(13).is_err() && check_version(14).is_ok());
        let error =
            Session { locked: true, asleep: true, ..Session::default() }.check().unwrap_err();
        assert_eq!(error.code, Code::DesktopUnavailable);
        assert!(error.message.contains("locked"));
    }

    #[test]
    fn only_another_apps_secure_input_stops_keys() {
        assert_eq!(check_secure_input(None, Some(7)), Ok(()));
        assert_eq!(check_secure_input(Some((7, "Safari")), Some(7)), Ok(()));
        let error = check_secure_input(Some((8, "Terminal")), Some(7)).unwrap_err();
        assert!(error.message.starts_with("\"Terminal\" (process 8)"), "{error}");
    }
}
