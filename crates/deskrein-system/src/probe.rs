//! Quick yes-or-no looks at the machine, for waiting on a process or a port.

use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use deskrein_core::{Error, Result, text};
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

/// The name and id of a live process whose name contains `name`, in any letter case.
pub fn running_process(name: &str) -> Option<(String, u32)> {
    let mut system = System::new().ok()?;
    let details = ProcessRefreshKind::nothing().without_tasks().with_exe(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
    let live = system.processes().values().filter(|p| p.status() != ProcessStatus::Zombie);
    // Linux cuts a process name at 15 bytes, so the name of its file counts too.
    live.flat_map(|p| [Some(p.name()), p.exe().and_then(|exe| exe.file_name())].map(|n| (n, p)))
        .filter_map(|(found, p)| Some((found?.to_string_lossy().into_owned(), p.pid().as_u32())))
        .find(|(found, _)| text::contains_caseless(found, name))
}

/// Whether `host` accepts a TCP connection on `port` within `patience`.
pub fn port_is_open(host: &str, port: u16, patience: Duration) -> Result<bool> {
    let mut addresses = (host, port).to_socket_addrs().map_err(|cause| {
        Error::invalid(format!("Cannot resolve the host {}: {cause}.", text::quote(host)))
    })?;
    Ok(addresses.any(|address| TcpStream::connect_timeout(&address, patience).is_ok()))
}
