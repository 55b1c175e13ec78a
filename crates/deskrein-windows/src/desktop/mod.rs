//! The back end's traits, as the server process implements them.

mod access;
mod apps;
mod associations;
pub(crate) mod awake;
mod capture;
mod clipboard;
mod duplication;
mod events;
pub(crate) mod input;
mod layouts;
mod ocr;
pub(crate) mod top_level;
mod trees;
mod workspaces;

use std::process::ExitCode;

use deskrein_core::Result;
use deskrein_core::backend::Backend;
use windows::Win32::UI::HiDpi::{
    DPI_AWARENESS_CONTEXT_PER_MONITOR_AWARE_V2, SetProcessDpiAwarenessContext,
};

use crate::system::spawn;
pub(crate) use top_level::is_listed;

/// The desktop of this process. A locked or missing one fails each call, so that work can resume.
pub fn connect() -> Result<Backend> {
    Ok(Backend {
        windows: Box::new(top_level::TopLevel),
        tree: Box::new(trees::Trees::new()),
        input: Box::new(input::Devices::default()),
        capture: Box::new(capture::Screen::default()),
        apps: Box::new(apps::StartMenu),
        clipboard: Box::new(clipboard::Board::default()),
        ocr: Box::new(ocr::MediaOcr),
    })
}

/// Prepares this process, and runs it as a worker or launcher if it was started as one.
///
/// `main` must call this first, because the back end starts its own executable.
pub fn intercept() -> Option<ExitCode> {
    spawn::keep_standard_streams_private();
    // SAFETY: takes no pointer. It fails, harmlessly, where the manifest has already said the same.
    let _ = unsafe { SetProcessDpiAwarenessContext(DPI_AWARENESS_CONTEXT_PER_MONITOR_AWARE_V2) };
    let mut args = std::env::args_os().skip(1).map(|arg| arg.to_string_lossy().into_owned());
    match (args.next()?.as_str(), args.next()?) {
        (trees::COMMAND, pid) => {
            let mut time = || Some(std::time::Duration::from_millis(args.next()?.parse().ok()?));
            crate::worker::set_timeouts(time(), time());
            crate::tree::serve(pid.parse().ok()?)
        }
        (apps::COMMAND, id) => apps::launch_and_exit(&id, args.next().as_deref()),
        _ => None,
    }
}
