//! Ties the gate and the control host to this system: how the host is started and reached, and who
//! the caller is.

mod identity;
mod recent;

use std::io::{self, Read, Write};
use std::process::ExitCode;
use std::sync::Arc;

use deskrein_control::{Dial, Gate, Home, Host, Line, Settings};
use deskrein_core::{Code, Error, Result};
pub use identity::{parent_program, refuse_if_started_by_tool};
use interprocess::local_socket::Stream;
use interprocess::local_socket::prelude::*;
pub use recent::RecentCalls;

use crate::private::{self, Side};
use crate::socket::{Address, report};

/// The command that runs the host.
pub const HOST_COMMAND: &str = "control-host";

/// A gate for this desktop.
pub fn gate(settings: Settings, home: &Home) -> Gate {
    let dial = |side| Arc::new(Dialler(home.clone(), side));
    match private::folder() {
        Some(_) => Gate::private(settings, home.clone(), dial(Side::Own), dial(Side::Outer)),
        None => Gate::new(settings, home.clone(), dial(Side::Own)),
    }
}

/// Runs as the control host.
pub fn run_host() -> Result<ExitCode> {
    let home = Home::from_env();
    let open = || {
        let (address, host) =
            (address(&home, Side::Own)?, Host::open(home.clone(), crate::platform::open_panel)?);
        let listener = address.listen().map_err(|cause| Error::io("listen for servers", &cause))?;
        Ok((address, host, listener))
    };
    let (address, host, listener) = open().inspect_err(|error| report(Err(error)))?;
    report(Ok(()));
    // A server that vanishes while it connects is an error too, and must not end the listening.
    let accept = move || (0..100).find_map(|_| listener.accept().ok());
    host.run(std::iter::from_fn(accept).map(line));
    address.withdraw();
    Ok(ExitCode::SUCCESS)
}

/// There is one host for each user, desktop and state folder.
fn address(home: &Home, side: Side) -> Result<Address> {
    if matches!(side, Side::Outer) && !private::has_outer_screen() {
        let message =
            "The desktop is private, and the server was started without the person's display.";
        return Err(Error::new(Code::DesktopUnavailable, message));
    }
    let folder = home.path().map(|path| path.components().collect::<std::path::PathBuf>());
    let folder = folder.unwrap_or_default().to_string_lossy().into_owned();
    let folder = if cfg!(windows) { folder.to_lowercase() } else { folder };
    Address::new("host", (desktop(side), folder), side)
        .map_err(|cause| Error::io("find the control host", &cause))
}

/// The compositor's socket or else the X display, whichever of their variables a client passes on.
#[cfg(target_os = "linux")]
fn desktop(side: Side) -> String {
    if let Some(socket) = deskrein_linux::wayland_socket_of(|name| side.variable(name)) {
        return socket.canonicalize().unwrap_or(socket).display().to_string();
    }
    let x11 = side.variable("DISPLAY").unwrap_or_default().to_string_lossy().into_owned();
    x11.strip_suffix(".0").unwrap_or(&x11).to_owned()
}

#[cfg(not(target_os = "linux"))]
fn desktop(_: Side) -> String {
    String::new()
}

struct Dialler(Home, Side);

impl Dial for Dialler {
    fn connect(&self) -> Option<Line> {
        address(&self.0, self.1).ok()?.connect().ok().map(line)
    }

    fn start(&self) -> Result<Line> {
        address(&self.0, self.1)?.connect_or_start(HOST_COMMAND).map(line)
    }

    fn end(&self, pid: u32) {
        deskrein_system::process::end_own(pid);
    }
}

fn line(stream: Stream) -> Line {
    let pid = crate::platform::peer_pid(&stream);
    let stream = Arc::new(stream);
    Line { reader: Box::new(Half(stream.clone())), writer: Box::new(Half(stream)), pid }
}

struct Half(Arc<Stream>);

impl Read for Half {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&*self.0).read(buffer)
    }
}

impl Write for Half {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (&*self.0).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
