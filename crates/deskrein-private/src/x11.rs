//! The X server and the window manager.

use std::fs::{self, File};
use std::io::Read;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::{Error, Result, Session, cannot, packages};

/// Clear of people's own displays, and of those that ssh forwards. An X server that is left to choose
/// starts at 0, and replaces the socket of one that has no abstract socket.
const DISPLAYS: std::ops::Range<u16> = 200..10_000;

const SOCKETS: &str = "/tmp/.X11-unix";

/// An X server in another container can hold a number that looks free from here.
const ATTEMPTS: usize = 5;

/// What kind of X11 desktop to start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct X11 {
    /// The screen's width and height.
    pub size: (u32, u32),
    /// Whether it is shown in a window on this process's display.
    pub nested: bool,
    /// Whether apps are told that accessibility is on.
    pub accessibility: bool,
}

impl X11 {
    fn server(self) -> &'static str {
        if self.nested { "Xephyr" } else { "Xvfb" }
    }

    /// Fails if something that it needs is plainly missing.
    pub(crate) fn check(self) -> Result<()> {
        let parts = [self.server(), "dbus-daemon", "dbus-send", "openbox", packages::ACCESSIBILITY];
        packages::require(&parts)?;
        if self.nested && std::env::var_os("DISPLAY").is_none_or(|name| name.is_empty()) {
            let message = "A nested desktop is a window on an X11 or XWayland display, and DISPLAY \
                           is not set. Pass DISPLAY and XAUTHORITY, or use --desktop private.";
            return Err(Error(message.into()));
        }
        Ok(())
    }
}

impl Session {
    /// Starts a whole desktop: X server, session bus, window manager and accessibility.
    pub fn start_x11(&mut self, kind: X11) -> Result<()> {
        kind.check()?;
        self.set("XDG_SESSION_TYPE", "x11");
        // There is no graphics card, and GTK 4 would draw through an emulated one.
        self.set("GSK_RENDERER", "cairo");
        self.set("XAUTHORITY", self.folder().join("Xauthority"));
        self.start_server(kind)?;
        // With no back end for this desktop, it keeps each app that asks for it waiting.
        self.mask("org.freedesktop.portal.Desktop")?;
        self.start_bus()?;

        let mut openbox = self.command("openbox");
        openbox.args(["--sm-disable", "--startup", "echo ready"]);
        let openbox = self.spawn(openbox, true)?;
        self.start_accessibility(kind.accessibility)?;
        self.announcement(openbox).map(drop)
    }

    fn start_server(&mut self, kind: X11) -> Result<()> {
        // A new container has none, and the server makes it only as root.
        if fs::create_dir(SOCKETS).is_ok() {
            let _ = fs::set_permissions(SOCKETS, fs::Permissions::from_mode(0o1777));
        }
        let mut outcome = Err(Error("No X display number is free.".into()));
        for (number, _claim) in DISPLAYS.filter_map(claim).take(ATTEMPTS) {
            outcome = self.start_server_at(number, kind);
            if outcome.is_ok() || !self.last_words(kind.server()).contains("already running") {
                break;
            }
        }
        outcome
    }

    fn start_server_at(&mut self, number: u16, kind: X11) -> Result<()> {
        let authority = self.folder().join("Xauthority");
        write_authority(&authority, number).map_err(cannot("write the X server's cookie"))?;
        let mut server = self.command(kind.server());
        server.arg(format!(":{number}")).arg("-auth").arg(authority);
        server.args(["-displayfd", "1", "-nolisten", "tcp", "-noreset", "-dpi", "96", "-s", "0"]);
        let screen = format!("{}x{}x24", kind.size.0, kind.size.1);
        if kind.nested {
            // Without a cursor of its own it would not show where the agent points.
            server.args(["-title", "deskrein", "-no-host-grab", "-sw-cursor", "-screen", &screen]);
            for name in ["DISPLAY", "XAUTHORITY"] {
                match std::env::var_os(name) {
                    Some(outer) => server.env(name, outer),
                    None => server.env_remove(name),
                };
            }
        } else {
            server.args(["-screen", "0", &screen]);
        }
        let server = self.spawn(server, true)?;
        self.announcement(server)?;
        self.set("DISPLAY", format!(":{number}"));
        self.socket = Socket::of(number);
        if self.socket.is_none() {
            let program = kind.server();
            return Err(Error(format!(
                "{program} cannot make its socket. Make {SOCKETS} writable."
            )));
        }
        Ok(())
    }
}

/// The socket of an X server of ours, and when it was made. A server that is killed leaves it.
pub(crate) struct Socket(PathBuf, SystemTime);

impl Socket {
    fn of(display: u16) -> Option<Self> {
        let path = PathBuf::from(format!("{SOCKETS}/X{display}"));
        made(&path).map(|time| Self(path, time))
    }
}

fn made(path: &Path) -> Option<SystemTime> {
    fs::symlink_metadata(path).ok()?.modified().ok()
}

impl Drop for Socket {
    fn drop(&mut self) {
        // A newer one is that of the next server with this number.
        if made(&self.0) == Some(self.1) {
            let _ = fs::remove_file(&self.0);
        }
    }
}

/// Keeps other desktops that start now off the display `number`, unless that is in use.
fn claim(number: u16) -> Option<(u16, UnixDatagram)> {
    let name = SocketAddr::from_abstract_name(format!("deskrein-display-{number}")).ok()?;
    let claim = UnixDatagram::bind_addr(&name).ok()?;
    let traces = [format!("{SOCKETS}/X{number}"), format!("/tmp/.X{number}-lock")];
    traces.iter().all(|path| fs::symlink_metadata(path).is_err()).then_some((number, claim))
}

/// Writes a new cookie for this host, and for any other name that it may get.
fn write_authority(path: &Path, display: u16) -> std::io::Result<()> {
    const LOCAL: u16 = 256;
    const ANY: u16 = u16::MAX;

    let mut cookie = [0; 16];
    File::open("/dev/urandom")?.read_exact(&mut cookie)?;
    let host = fs::read("/proc/sys/kernel/hostname").unwrap_or_default();
    let mut entries = Vec::new();
    for (family, host) in [(LOCAL, host.trim_ascii()), (ANY, b"")] {
        entries.extend(family.to_be_bytes());
        for field in [host, display.to_string().as_bytes(), b"MIT-MAGIC-COOKIE-1", &cookie] {
            entries.extend((field.len() as u16).to_be_bytes());
            entries.extend(field);
        }
    }
    fs::write(path, entries)
}
