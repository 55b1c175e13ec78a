//! A desktop for one test at a time.
//!
//! On Linux it is a private session, and any number can run at once: X11, or the compositor that
//! `DESKREIN_LAB_DESKTOP` names. Elsewhere (Wine included, where the tests themselves are the Windows
//! build) it is the desktop that the tests run on, and they take turns.

#[cfg(not(target_os = "linux"))]
mod current;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod mutter;
#[cfg(target_os = "linux")]
mod sway;
#[cfg(target_os = "linux")]
mod x11;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
#[cfg(not(target_os = "linux"))]
use current::Session;
#[cfg(target_os = "linux")]
use linux::Session;

use crate::Scratch;

/// The Debian packages that the Linux desktop, its fixtures, the tests and the demo use.
pub const DEBIAN_PACKAGES: &[&str] = &[
    "at-spi2-core",
    "chromium",
    "dbus",
    "fonts-dejavu-core",
    "gir1.2-gtk-3.0",
    "gir1.2-gtk-4.0",
    "grim",
    "gtk-3-examples",
    "libglib2.0-bin",
    "libreoffice-calc",
    "libreoffice-gtk3",
    "mousepad",
    "mutter",
    "openbox",
    "pipewire",
    "procps",
    "python3-gi",
    "python3-pyqt5",
    "python3-venv",
    "qtwayland5",
    "sway",
    "swaylock",
    "wireplumber",
    "wl-clipboard",
    "tesseract-ocr",
    "thunar",
    "wmctrl",
    "wtype",
    "x11-utils",
    "x11-xkb-utils",
    "x11-xserver-utils",
    "xauth",
    "xclip",
    "xcompmgr",
    "xdg-desktop-portal",
    "xdg-desktop-portal-gnome",
    "xdotool",
    "xfce4-notifyd",
    "xinput",
    "xserver-xephyr",
    "xvfb",
    "xwayland",
];

/// A Wayland compositor that a private desktop can have in place of X11.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compositor {
    /// sway, with a second output at a scale of 2.
    Sway,
    /// mutter, with GNOME's portal and a person who consents.
    Mutter,
}

impl Compositor {
    /// The one that `DESKREIN_LAB_DESKTOP` names, if any.
    pub fn chosen() -> Result<Option<Self>> {
        match std::env::var("DESKREIN_LAB_DESKTOP").unwrap_or_default().as_str() {
            "" | "x11" => Ok(None),
            "sway" => Ok(Some(Self::Sway)),
            "mutter" => Ok(Some(Self::Mutter)),
            other => bail!("DESKREIN_LAB_DESKTOP names no desktop of the lab: {other:?}"),
        }
    }
}

/// What kind of private desktop to start. A desktop that is not private stays as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DesktopOptions {
    /// The screen's width and height.
    pub size: (u32, u32),
    /// Whether accessibility is switched on. A new user has it off.
    pub accessibility: bool,
}

impl Default for DesktopOptions {
    fn default() -> Self {
        Self { size: (1920, 1080), accessibility: true }
    }
}

/// A desktop. Dropping a private one ends what was started through it.
pub struct Desktop {
    // In this order, so that the processes have ended when the session collects them.
    scratch: Scratch,
    session: Session,
}

impl Desktop {
    /// Whether this system's desktops are private, so that several can exist at once.
    pub const PRIVATE: bool = cfg!(target_os = "linux");

    /// Starts one of the [chosen](Compositor::chosen) kind. The error names a missing package.
    pub fn start(options: DesktopOptions) -> Result<Self> {
        Self::start_on(Compositor::chosen()?, options)
    }

    /// Starts one with this compositor, or with `None` the system's usual kind.
    pub fn start_on(compositor: Option<Compositor>, options: DesktopOptions) -> Result<Self> {
        let scratch = Scratch::new()?;
        std::fs::create_dir(scratch.path().join("home"))?;
        let session = Session::start(&scratch, compositor, options)?;
        Ok(Self { scratch, session })
    }

    /// A command that runs on this desktop.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        self.scratch.adopt(&mut command);
        self.session.enter(&mut command);
        command
    }

    /// Runs a program on this desktop to its end, and returns its stdout.
    pub fn run(&self, program: &str, args: &[&str]) -> Result<String> {
        output_of(self.command(program).args(args))
    }

    /// The folder that goes with the desktop; its logs end in `.log`.
    pub fn folder(&self) -> &Path {
        self.scratch.path()
    }

    /// An empty folder for the test's files. On a private desktop it is `HOME`.
    pub fn home(&self) -> PathBuf {
        self.folder().join("home")
    }
}

fn output_of(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.stdin(Stdio::null()).output().with_context(|| missing(&program))?;
    ensure!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// What to say when `program` does not start.
pub(crate) fn missing(program: &str) -> String {
    let package = match program.rsplit('/').next().unwrap_or(program) {
        "Xvfb" => "xvfb",
        "at-spi-bus-launcher" => "at-spi2-core",
        "dbus-daemon" => "dbus",
        "gdbus" => "libglib2.0-bin",
        "gtk3-widget-factory" => "gtk-3-examples",
        "python3" => "python3-gi",
        "setxkbmap" | "xkbcomp" => "x11-xkb-utils",
        "swaymsg" => "sway",
        "wl-copy" | "wl-paste" => "wl-clipboard",
        "xprop" | "xwininfo" => "x11-utils",
        "xrandr" | "xset" | "xmodmap" => "x11-xserver-utils",
        name if DEBIAN_PACKAGES.contains(&name) => name,
        _ => return format!("cannot start {program}"),
    };
    format!("cannot start {program}: install the package {package} (`cargo xtask lab` does)")
}
