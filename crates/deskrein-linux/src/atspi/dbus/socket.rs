//! The socket under a connection. It never blocks, and is never waited on for ever.

use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;
use std::time::Instant;

use rustix::buffer::spare_capacity;
use rustix::event::{EventfdFlags, PollFd, PollFlags, eventfd, poll};
use rustix::io::Errno;
use rustix::net::{self, AddressFamily, SendFlags, SocketAddrUnix, SocketFlags, SocketType};
use zbus::Address;
use zbus::address::transport::{Transport, UnixSocket};

use super::message::Message;
use super::patience::{Failure, Patience, closed};

/// The least room for one read.
const ROOM: usize = 8 << 10;
/// No answer to our greeting is longer.
const LONGEST_WELCOME: usize = 512;

pub(super) struct Socket(OwnedFd);

impl AsRawFd for Socket {
    fn as_raw_fd(&self) -> RawFd {
        self.0.as_raw_fd()
    }
}

/// An app names its own address, and other kinds of address run programs or reach the network.
fn local(address: &str) -> Option<SocketAddrUnix> {
    let address: Address = address.parse().ok()?;
    let Transport::Unix(unix) = address.transport() else { return None };
    match unix.path() {
        UnixSocket::File(path) => SocketAddrUnix::new(path).ok(),
        UnixSocket::Abstract(name) => SocketAddrUnix::new_abstract_name(name.as_bytes()).ok(),
        _ => None,
    }
}

impl Socket {
    /// Connects as this user. What follows on it are messages.
    pub fn open(address: &str, patience: Patience) -> Result<Self, Failure> {
        let address = local(address).ok_or_else(|| closed("its address is no local socket"))?;
        let flags = SocketFlags::NONBLOCK | SocketFlags::CLOEXEC;
        let made = net::socket_with(AddressFamily::UNIX, SocketType::STREAM, flags, None);
        let socket = Self(made.map_err(closed)?);
        net::connect(&socket.0, &address).map_err(closed)?;

        let user = rustix::process::geteuid().as_raw().to_string();
        let user: String = user.bytes().map(|digit| format!("{digit:x}")).collect();
        let mut out = format!("\0AUTH EXTERNAL {user}\r\n").into_bytes();
        let (mut welcome, began) = (Vec::new(), Instant::now());
        socket.send(&mut out)?;
        while !welcome.ends_with(b"\r\n") && welcome.len() < LONGEST_WELCOME {
            socket.wait(PollFlags::IN, began, patience)?;
            socket.read(&mut welcome)?;
        }
        if !welcome.starts_with(b"OK ") {
            return Err(closed("it does not let this user in"));
        }
        out.extend(b"BEGIN\r\n");
        socket.send(&mut out).map(|()| socket)
    }

    /// Takes as much from the front of `out` as the socket has room for.
    pub fn send(&self, out: &mut Vec<u8>) -> Result<(), Failure> {
        while !out.is_empty() {
            match net::send(&self.0, out, SendFlags::NOSIGNAL) {
                Ok(sent) => drop(out.drain(..sent)),
                Err(Errno::AGAIN) => break,
                Err(cause) => return Err(closed(cause)),
            }
        }
        Ok(())
    }

    /// Adds what has arrived to `unread`. False if that was nothing.
    fn read(&self, unread: &mut Vec<u8>) -> Result<bool, Failure> {
        unread.reserve(ROOM);
        match rustix::io::read(&self.0, spare_capacity(unread)) {
            Ok(0) => Err(closed("it has closed")),
            Ok(_) => Ok(true),
            Err(Errno::AGAIN) => Ok(false),
            Err(cause) => Err(closed(cause)),
        }
    }

    /// Reads once, and hands on each message that is whole by then. `unread` keeps the start of the
    /// next. False if nothing had arrived.
    pub fn receive(
        &self,
        unread: &mut Vec<u8>,
        mut take: impl FnMut(Message),
    ) -> Result<bool, Failure> {
        let (any, mut used) = (self.read(unread)?, 0);
        let garbled = |_| closed("what it sends is no D-Bus message");
        while let Some(body) = Message::extent(&unread[used..]).map_err(garbled)?
            && let Some(bytes) = unread.get(used..used + body.end)
        {
            // An app's cache comes as one message of megabytes, which is not copied.
            let bytes = if used == 0 && body.end > ROOM {
                let rest = unread.split_off(body.end);
                std::mem::replace(unread, rest)
            } else {
                used += body.end;
                bytes.to_vec()
            };
            take(Message::new(bytes).map_err(garbled)?);
        }
        unread.drain(..used);
        Ok(any)
    }

    /// Waits until the socket is ready for one of `wanted`, or has closed.
    pub fn wait(
        &self,
        wanted: PollFlags,
        heard: Instant,
        patience: Patience,
    ) -> Result<(), Failure> {
        thread_local! {
            static BELL: Result<Arc<OwnedFd>, Errno> =
                eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK).map(Arc::new);
        }
        let bell = BELL.with(Clone::clone).map_err(closed)?;
        let rung = bell.clone();
        let _hook = patience.cancel.on_cancel(move || {
            let _ = rustix::io::write(&rung, &1u64.to_ne_bytes());
        });
        loop {
            let limit = patience.next_wait(heard)?.try_into().map_err(closed)?;
            let mut sources = [PollFd::new(&self.0, wanted), PollFd::new(&bell, PollFlags::IN)];
            match poll(&mut sources, Some(&limit)) {
                Ok(_) if !sources[0].revents().is_empty() => return Ok(()),
                Ok(_) | Err(Errno::INTR) => drop(rustix::io::read(&bell, &mut [0; 8])),
                Err(cause) => return Err(closed(cause)),
            }
        }
    }
}
