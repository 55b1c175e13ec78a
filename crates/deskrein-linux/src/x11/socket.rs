//! The socket to the X server, on which no answer is awaited for ever.
//!
//! While one client has grabbed the server, it answers no other. GTK 3 does that for a moment in
//! every click, so an app that is stopped just then silences the whole display.

use std::io::{self, IoSlice};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use x11rb::errors::{ConnectError, DisplayParsingError};
use x11rb::reexports::x11rb_protocol::parse_display::parse_display;
use x11rb::reexports::x11rb_protocol::xauth::get_auth;
use x11rb::rust_connection::{DefaultStream, PollMode, RustConnection, Stream};
use x11rb::utils::RawFdContainer;
use x11rb::wrapper::ConnectionExt as _;

const SILENCE: Timespec = Timespec { tv_sec: 5, tv_nsec: 0 };
/// For a server that has said nothing since it last ran over, so that a call's cleaning up ends soon.
const FURTHER_SILENCE: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };

pub(crate) type XConnection = RustConnection<Socket>;

pub(crate) struct Socket {
    stream: DefaultStream,
    has_deadline: AtomicBool,
    is_overdue: AtomicBool,
}

/// Connects to the display that `DISPLAY` names. Gives the number of its screen too.
pub(super) fn connect() -> Result<(XConnection, usize), ConnectError> {
    let display = parse_display(None)?;
    let mut opened = Err(DisplayParsingError::Unknown.into());
    for address in display.connect_instruction() {
        opened = DefaultStream::connect(&address).map_err(ConnectError::IoError);
        if opened.is_ok() {
            break;
        }
    }
    let ((stream, (family, peer)), screen) = (opened?, display.screen.into());
    // Without a cookie the server may still let this user in.
    let (scheme, cookie) =
        get_auth(family, &peer, display.display).ok().flatten().unwrap_or_default();
    let socket = Socket { stream, has_deadline: true.into(), is_overdue: false.into() };
    Ok((XConnection::connect_to_stream_with_auth_info(socket, screen, scheme, cookie)?, screen))
}

/// Waits until the X server, if there is one, has been round its loop and flushed what that gave.
pub(crate) fn await_server() {
    if let Ok((conn, _)) = connect() {
        let _ = conn.sync().and_then(|()| conn.sync());
    }
}

impl Socket {
    /// For a connection that waits for events, where silence is no fault.
    pub fn lift_deadline(&self) {
        self.has_deadline.store(false, Ordering::Relaxed);
    }
}

impl AsFd for Socket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.stream.as_fd()
    }
}

impl Stream for Socket {
    fn poll(&self, mode: PollMode) -> io::Result<()> {
        if !self.has_deadline.load(Ordering::Relaxed) {
            return self.stream.poll(mode);
        }
        let mut wanted = PollFlags::empty();
        wanted.set(PollFlags::IN, mode.readable());
        wanted.set(PollFlags::OUT, mode.writable());
        let limit = if self.is_overdue.load(Ordering::Relaxed) { FURTHER_SILENCE } else { SILENCE };
        let wait = || poll(&mut [PollFd::new(self, wanted)], Some(&limit));
        if rustix::io::retry_on_intr(wait)? > 0 {
            return Ok(());
        }
        self.is_overdue.store(true, Ordering::Relaxed);
        Err(io::Error::new(io::ErrorKind::TimedOut, "it does not answer"))
    }

    fn read(&self, bytes: &mut [u8], fds: &mut Vec<RawFdContainer>) -> io::Result<usize> {
        self.stream.read(bytes, fds).inspect(|_| self.is_overdue.store(false, Ordering::Relaxed))
    }

    fn write(&self, bytes: &[u8], fds: &mut Vec<RawFdContainer>) -> io::Result<usize> {
        self.stream.write(bytes, fds)
    }

    fn write_vectored(
        &self,
        parts: &[IoSlice<'_>],
        fds: &mut Vec<RawFdContainer>,
    ) -> io::Result<usize> {
        self.stream.write_vectored(parts, fds)
    }
}
