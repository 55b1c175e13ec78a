//! `--desktop private` and `nested`: the server on a desktop of its own, and the way back from there
//! to the person's.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use deskrein_core::{Error, Result};

/// What the model is told on top of the usual instructions.
pub const INSTRUCTIONS: &str = "This desktop is your own and starts empty: open apps with App, and \
    a browser with Browser_Connect launch=true. The user's files are here, but not their windows, \
    clipboard or sign-ins.";

/// Which desktop the tools work on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// The one that the server was started on.
    #[default]
    Current,
    Private,
    /// A private one, shown in a window.
    Nested,
}

impl Mode {
    pub const ALL: [(&str, Self); 3] =
        [("current", Self::Current), ("private", Self::Private), ("nested", Self::Nested)];
}

/// `[desktop] mode` and `size`.
#[derive(Clone, Copy, Debug)]
pub struct Choice {
    pub mode: Mode,
    pub size: (u32, u32),
}

impl Default for Choice {
    fn default() -> Self {
        // A screenshot of this size is returned unscaled.
        Self { mode: Mode::Current, size: (1280, 800) }
    }
}

/// A size such as `1280x800`.
pub fn size(text: &str) -> Result<(u32, u32), String> {
    let side = |text: &str| text.trim().parse().ok().filter(|side| (320..=8192).contains(side));
    let sides = text.split_once(['x', 'X', '×']).and_then(|(w, h)| side(w).zip(side(h)));
    sides.ok_or_else(|| "must be like 1280x800, each side from 320 to 8192.".into())
}

/// Runs this command again on the desktop that `choice` names, and gives how that ended. `None` if
/// this process is where it should be. No thread may have been started yet.
#[cfg(target_os = "linux")]
pub fn relaunch(choice: Choice, ends_with_parent: bool) -> Result<Option<ExitCode>> {
    if choice.mode == Mode::Current {
        return Ok(None);
    }
    let nested = choice.mode == Mode::Nested;
    let kind = deskrein_private::X11 { size: choice.size, nested, accessibility: true };
    let lifeline = move || ends_with_parent && crate::platform::wait_for_parent_exit();
    let code = deskrein_private::relaunch(kind, lifeline)
        .map_err(|error| Error::new(deskrein_core::Code::DesktopUnavailable, error.to_string()))?;
    Ok(code.map(ExitCode::from))
}

/// Refuses any desktop but the current one.
#[cfg(not(target_os = "linux"))]
pub fn relaunch(choice: Choice, _ends_with_parent: bool) -> Result<Option<ExitCode>> {
    let message = "A private or nested desktop needs Linux. Use --desktop current, or run deskrein in \
                   a container or a virtual machine.";
    if choice.mode == Mode::Current { Ok(None) } else { Err(Error::unsupported(message)) }
}

/// The folder of the private desktop that this process runs on.
pub fn folder() -> Option<PathBuf> {
    #[cfg(target_os = "linux")]
    return deskrein_private::current();
    #[cfg(not(target_os = "linux"))]
    None
}

/// One of the two desktops of a server that has moved to a private one. For any other process they
/// are the same.
#[derive(Clone, Copy)]
pub enum Side {
    /// The one that this process runs on.
    Own,
    /// The one that its command was given on.
    Outer,
}

impl Side {
    /// Its variables, unless they are this process's.
    fn variables(self) -> Option<Vec<(OsString, OsString)>> {
        match self {
            #[cfg(target_os = "linux")]
            Self::Outer => deskrein_private::outer_variables(),
            _ => None,
        }
    }

    pub fn variable(self, name: &str) -> Option<OsString> {
        let Some(variables) = self.variables() else { return std::env::var_os(name) };
        variables.into_iter().find_map(|(known, value)| (known == name).then_some(value))
    }

    /// Makes `command` a process of this desktop.
    pub fn enter(self, command: &mut Command) {
        if let Some(variables) = self.variables() {
            command.env_clear().envs(variables);
            #[cfg(target_os = "linux")]
            command.env(deskrein_private::OUTLIVES, "1");
        }
    }
}

/// Whether the outer desktop has a screen that a person may see.
pub fn has_outer_screen() -> bool {
    let is_set = |name| Side::Outer.variable(name).is_some_and(|value| !value.is_empty());
    (is_set("DISPLAY") || is_set("WAYLAND_DISPLAY")) && !is_set("DESKREIN_PRIVATE_DESKTOP")
}

/// On a private desktop, the address of the session bus that the person's notifications go to.
pub fn outer_bus() -> Option<String> {
    folder()?;
    let variable =
        |name| Side::Outer.variable(name)?.into_string().ok().filter(|it| !it.is_empty());
    #[cfg(unix)]
    let usual = format!("/run/user/{}", rustix::process::geteuid().as_raw());
    #[cfg(not(unix))]
    let usual = String::new();
    let in_folder = || format!("unix:path={}/bus", variable("XDG_RUNTIME_DIR").unwrap_or(usual));
    Some(variable("DBUS_SESSION_BUS_ADDRESS").unwrap_or_else(in_folder))
}
