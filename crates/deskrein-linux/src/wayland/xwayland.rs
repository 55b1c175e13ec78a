//! Finding the compositor behind `DISPLAY`, when that is XWayland and nothing else names it.

use std::path::{Path, PathBuf};

use super::client::{dial, peer};

/// The X display's socket, if it is on this machine.
fn x_socket(display: &str) -> Option<PathBuf> {
    let number: u32 = display.strip_prefix(':')?.split('.').next()?.parse().ok()?;
    Some(format!("/tmp/.X11-unix/X{number}").into())
}

/// A compositor makes XWayland's socket itself, so one process listens on both.
pub(super) fn compositor(display: &str, runtime_folder: &Path) -> Option<PathBuf> {
    let is_display = |path: &PathBuf| {
        let number = path.file_name().and_then(|name| name.to_str()?.strip_prefix("wayland-"));
        number.is_some_and(|number| number.parse::<u32>().is_ok())
    };
    let entries = std::fs::read_dir(runtime_folder).ok()?.flatten().map(|entry| entry.path());
    let displays: Vec<_> = entries.filter(is_display).collect();
    displays.first()?;
    let owner = peer(&dial(&x_socket(display)?).ok()?)?;
    displays.into_iter().find(|path| dial(path).is_ok_and(|socket| peer(&socket) == Some(owner)))
}
