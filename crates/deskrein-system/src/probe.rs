//! Quick yes-or-no looks at the machine, for waiting on a process or a port.

use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use deskrein_core::{Error, Result, text};

use crate::process::table::Table;

/// The name and id of a live process whose name contains `name`, in any letter case.
pub fn running_process(name: &str) -> Option<(String, u32)> {
    let mut rows = Table::all().ok()?.rows().into_iter();
    rows.find(|row| text::contains_caseless(&row.name, name)).map(|row| (row.name, row.pid))
}

/// Whether `host` accepts a TCP connection on `port` within `patience`.
pub fn port_is_open(host: &str, port: u16, patience: Duration) -> Result<bool> {
    let mut addresses = (host, port).to_socket_addrs().map_err(|cause| {
        Error::invalid(format!("Cannot resolve the host {}: {cause}.", text::quote(host)))
    })?;
    Ok(addresses.any(|address| TcpStream::connect_timeout(&address, patience).is_ok()))
}
