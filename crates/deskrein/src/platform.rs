//! The one place that picks a back end.

use std::process::ExitCode;

use deskrein_core::Result;
use deskrein_core::backend::{Backend, Panel, PanelEvents};

/// Runs this process as a back end's worker if it was started as one.
pub fn intercept() -> Option<ExitCode> {
    #[cfg(windows)]
    return deskrein_windows::intercept();
    #[cfg(not(windows))]
    None
}

/// Connects to the desktop that this process runs in.
pub fn connect(_tuning: &crate::config::Tuning) -> Result<Backend> {
    #[cfg(windows)]
    deskrein_windows::set_timeouts(_tuning.uia_connection_timeout, _tuning.uia_transaction_timeout);
    #[cfg(windows)]
    return deskrein_windows::connect();
    #[cfg(target_os = "linux")]
    return deskrein_linux::connect();
    #[cfg(not(any(windows, target_os = "linux")))]
    Err(no_back_end())
}

/// Opens the control host's panel on that desktop.
pub fn open_panel(_events: PanelEvents) -> Result<Box<dyn Panel>> {
    #[cfg(windows)]
    return deskrein_windows::open_panel(_events);
    #[cfg(target_os = "linux")]
    return deskrein_linux::open_panel(_events);
    #[cfg(not(any(windows, target_os = "linux")))]
    Err(no_back_end())
}

#[cfg(not(any(windows, target_os = "linux")))]
fn no_back_end() -> deskrein_core::Error {
    let message = format!("deskrein has no desktop back end for {}.", std::env::consts::OS);
    deskrein_core::Error::unsupported(message)
}

/// Blocks until the process that started this one has ended. False if that cannot be watched.
///
/// The end of stdin is not enough: another child of the client may hold the pipe open.
pub fn wait_for_parent_exit() -> bool {
    #[cfg(target_os = "linux")]
    {
        use rustix::event::{PollFd, PollFlags, poll};
        use rustix::process::{PidfdFlags, getppid, pidfd_open};

        let Some(Ok(parent)) = getppid().map(|pid| pidfd_open(pid, PidfdFlags::empty())) else {
            return false;
        };
        rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&parent, PollFlags::IN)], None)).is_ok()
    }
    #[cfg(windows)]
    return deskrein_windows::wait_for_parent_exit();
    #[cfg(not(any(target_os = "linux", windows)))]
    false
}

/// `DESKTOP_UNAVAILABLE` while the screen is locked, disconnected, asleep or under a screensaver.
pub fn check_awake() -> Result<()> {
    cfg_select! {
        windows => { deskrein_windows::check_awake() }
        target_os = "linux" => {
            let is_x11 = std::env::var_os("WAYLAND_DISPLAY").is_none_or(|name| name.is_empty());
            deskrein_linux::check_awake(is_x11)
        }
        _ => { connect(&Default::default())?.input.check_reachable(None) }
    }
}
