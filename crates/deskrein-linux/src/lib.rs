//! The Linux back end: X11 or Wayland for windows, input and pixels, AT-SPI for trees, desktop
//! entries for apps.
//!
//! It speaks these protocols itself, so the binary starts with no desktop library installed.
#![cfg(target_os = "linux")]

mod apps;
mod associations;
mod atspi;
mod awake;
mod clipboard;
mod examine;
mod fonts;
mod libraries;
mod portal;
mod status_items;
mod tesseract;
mod tray;
mod wayland;
mod x11;

use std::path::Path;

pub use awake::check_awake;
use deskrein_core::Result;
use deskrein_core::backend::{Backend, Panel, PanelEvents};
pub use examine::{check_apps_offer_trees, check_permissions};
pub use wayland::{socket_path as wayland_socket, socket_path_of as wayland_socket_of};

/// What the desktop really is.
enum Session {
    X11,
    /// A compositor that lets clients capture and send input.
    Wlroots(wayland::Client),
    /// Any other compositor.
    Portal(wayland::Client),
}

impl Session {
    /// Wayland wins: XWayland would take our input and report success while no Wayland app gets it.
    fn find() -> Result<Self> {
        return_frames_to_the_system();
        if wayland_socket().is_none() {
            return Ok(Self::X11);
        }
        let client = wayland::Client::connect()?;
        Ok(if client.is_wlroots() { Self::Wlroots(client) } else { Self::Portal(client) })
    }
}

/// Connects to the desktop of this session. The accessibility bus is joined on first use.
///
/// `state` is the folder in which what the person tells the desktop's portal is kept.
pub fn connect(state: Option<&Path>) -> Result<Backend> {
    match Session::find()? {
        Session::X11 => connect_x11(),
        Session::Wlroots(client) => wayland::connect(client),
        Session::Portal(client) => Ok(portal::connect(client, state)),
    }
}

fn connect_x11() -> Result<Backend> {
    let server = x11::X11::connect()?;
    Ok(Backend {
        windows: Box::new(server.clone()),
        input: Box::new(server.clone()),
        capture: Box::new(x11::Screen::new(server.clone())),
        tree: Box::new(atspi::Atspi::new(Box::new(server))),
        apps: Box::new(apps::DesktopEntries),
        clipboard: Box::new(clipboard::Mime(x11::XSelection::default())),
        ocr: Box::new(tesseract::Tesseract::default()),
    })
}

/// Opens the control host's panel on that desktop. It shows nothing yet.
pub fn open_panel(state: Option<&Path>, events: PanelEvents) -> Result<Box<dyn Panel>> {
    match Session::find()? {
        Session::X11 => Ok(Box::new(x11::X11Panel::open(events)?)),
        Session::Wlroots(client) => wayland::open_panel(client, events),
        Session::Portal(client) => portal::open_panel(client, state, events),
    }
}

/// Once glibc has seen a large block freed it keeps such blocks, so one screenshot would stay in the
/// memory of an idle server for good. A fixed threshold stops that.
fn return_frames_to_the_system() {
    #[cfg(target_env = "gnu")]
    // SAFETY: `mallopt` takes two integers and sets a limit of the allocator under its own lock.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 256 << 10);
    }
}
