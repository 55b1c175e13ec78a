//! The Linux back end: X11 for windows, input and pixels, AT-SPI for trees, desktop entries for apps.
//!
//! It speaks both protocols itself, so the binary starts with no desktop library installed.
#![cfg(target_os = "linux")]

mod apps;
mod atspi;
mod clipboard;
mod fonts;
mod tesseract;
mod tray;
mod x11;

use deskrein_core::backend::{Backend, Panel, PanelEvents};
use deskrein_core::{Code, Error, Result};
pub use x11::awake::check_awake;

/// Connects to the X server of `DISPLAY`. The accessibility bus is joined on first use.
pub fn connect() -> Result<Backend> {
    refuse_wayland()?;
    return_frames_to_the_system();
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

/// Opens the control host's panel on the X server of `DISPLAY`. It shows nothing yet.
pub fn open_panel(events: PanelEvents) -> Result<Box<dyn Panel>> {
    refuse_wayland()?;
    return_frames_to_the_system();
    Ok(Box::new(x11::X11Panel::open(events)?))
}

fn refuse_wayland() -> Result<()> {
    // XWayland would take our input and report success while no Wayland app gets it.
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    if is_set("WAYLAND_DISPLAY") {
        let message = "This is a Wayland session, and deskrein operates X11 desktops only. Log in to \
                       an X11 session, or unset WAYLAND_DISPLAY if DISPLAY is an X server of its own.";
        return Err(Error::new(Code::DesktopUnavailable, message));
    }
    Ok(())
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
