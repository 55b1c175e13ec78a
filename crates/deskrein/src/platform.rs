//! The one place that picks a back end.

use std::process::ExitCode;

use deskrein_core::Result;
use deskrein_core::backend::{Backend, Panel, PanelEvents};
use interprocess::local_socket::Stream;

/// Runs `program`, unless this process was started as a back end's worker.
pub fn run(program: fn() -> ExitCode) -> ExitCode {
    cfg_select! {
        windows => { deskrein_windows::intercept().unwrap_or_else(program) }
        target_os = "macos" => { deskrein_macos::beside_main_loop(program) }
        _ => { program() }
    }
}

/// Connects to the desktop that this process runs in.
pub fn connect(_tuning: &crate::config::Tuning) -> Result<Backend> {
    #[cfg(windows)]
    deskrein_windows::set_timeouts(_tuning.uia_connection_timeout, _tuning.uia_transaction_timeout);
    #[cfg(windows)]
    return deskrein_windows::connect();
    #[cfg(target_os = "linux")]
    return deskrein_linux::connect(deskrein_control::Home::from_env().path().ok());
    #[cfg(target_os = "macos")]
    return deskrein_macos::connect();
    #[cfg(not(any(windows, target_os = "linux", target_os = "macos")))]
    Err(no_back_end())
}

/// Opens the control host's panel on that desktop.
pub fn open_panel(_events: PanelEvents) -> Result<Box<dyn Panel>> {
    #[cfg(windows)]
    return deskrein_windows::open_panel(_events);
    #[cfg(target_os = "linux")]
    return deskrein_linux::open_panel(deskrein_control::Home::from_env().path().ok(), _events);
    #[cfg(target_os = "macos")]
    return deskrein_macos::open_panel(_events);
    #[cfg(not(any(windows, target_os = "linux", target_os = "macos")))]
    Err(no_back_end())
}

#[cfg(not(any(windows, target_os = "linux", target_os = "macos")))]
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
    #[cfg(target_os = "macos")]
    return deskrein_macos::wait_for_parent_exit();
    #[cfg(not(any(windows, target_os = "linux", target_os = "macos")))]
    false
}

/// The process at the other end of `stream`.
pub fn peer_pid(stream: &Stream) -> Option<u32> {
    cfg_select! {
        target_os = "macos" => {
            let Stream::UdSocket(socket) = stream;
            deskrein_macos::peer_pid(std::os::fd::AsFd::as_fd(socket.inner()))
        }
        _ => {
            use interprocess::local_socket::traits::StreamCommon;
            i64::from(stream.peer_creds().ok()?.pid()?).try_into().ok()
        }
    }
}

/// `DESKTOP_UNAVAILABLE` while the screen is locked, disconnected, asleep or under a screensaver.
pub fn check_awake() -> Result<()> {
    cfg_select! {
        windows => { deskrein_windows::check_awake() }
        target_os = "linux" => {
            let is_x11 = deskrein_linux::wayland_socket().is_none();
            deskrein_linux::check_awake(is_x11)
        }
        target_os = "macos" => { deskrein_macos::check_awake() }
        _ => { connect(&Default::default())?.input.check_reachable(None) }
    }
}
