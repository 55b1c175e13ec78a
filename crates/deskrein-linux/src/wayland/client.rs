//! The connection to the compositor. One thread reads it, and every wait on it has a deadline.

use std::ffi::OsString;
use std::fs::File;
use std::io::Write;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use deskrein_core::{Cancel, Code, Error, Result, Signal};
use parking_lot::Mutex;
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType};
use wayland_client::backend::WaylandError;
use wayland_client::protocol::wl_registry::{self, WlRegistry};
use wayland_client::{Connection, Dispatch, Proxy, QueueHandle};

use super::outputs::Outputs;

/// How long the compositor gets to answer.
pub(crate) const PATIENCE: Duration = Duration::from_secs(4);

/// The state of the event queue, which has none: each object brings its own [`On`].
pub(crate) struct Events;

pub(crate) type Queue = QueueHandle<Events>;

type Handler<I> = dyn Fn(&I, <I as Proxy>::Event, &Queue) + Send + Sync;

/// What to do with an object's events. It runs on the reading thread, so it must not wait.
pub(crate) struct On<I: Proxy>(Box<Handler<I>>);

/// Handles an object's events with `handle`.
pub(crate) fn on<I: Proxy>(handle: impl Fn(&I, I::Event, &Queue) + Send + Sync + 'static) -> On<I> {
    On(Box::new(handle))
}

/// Drops an object's events.
pub(crate) fn ignore<I: Proxy>() -> On<I> {
    on(|_, _, _| ())
}

impl<I: Proxy> Dispatch<I, On<I>> for Events {
    fn event(_: &mut Self, object: &I, event: I::Event, on: &On<I>, _: &Connection, queue: &Queue) {
        on.0(object, event, queue);
    }
}

struct Global {
    name: u32,
    interface: String,
    version: u32,
}

/// What the reading thread shares.
#[derive(Default)]
struct Heard {
    globals: Mutex<Vec<Global>>,
    /// Raised after each batch of events.
    news: Signal,
    /// Why the connection ended.
    lost: Mutex<Option<String>>,
    last_words: Mutex<Option<Box<dyn FnOnce() + Send>>>,
    /// Whether the last client has gone.
    dropped: AtomicBool,
}

/// One connection. Clones share it, and it ends with the last of them, as do its objects.
#[derive(Clone)]
pub(crate) struct Client(Arc<Link>);

struct Link {
    conn: Connection,
    socket: UnixStream,
    queue: Queue,
    registry: WlRegistry,
    heard: Arc<Heard>,
    outputs: Outputs,
}

/// The compositor's socket, if this is a Wayland session.
pub fn socket_path() -> Option<PathBuf> {
    socket_path_of(|name| std::env::var_os(name))
}

/// The same for the session whose variables `variable` gives.
///
/// Many MCP clients pass `DISPLAY` on and drop `WAYLAND_DISPLAY`. XWayland would then take our input
/// and report success while no Wayland app gets it, so the compositor behind it is looked for.
pub fn socket_path_of(variable: impl Fn(&str) -> Option<OsString>) -> Option<PathBuf> {
    let variable = |name| variable(name).filter(|value| !value.is_empty());
    let usual = || format!("/run/user/{}", rustix::process::getuid().as_raw()).into();
    let folder = PathBuf::from(variable("XDG_RUNTIME_DIR").unwrap_or_else(usual));
    match variable("WAYLAND_DISPLAY") {
        Some(name) => Some(folder.join(name)),
        None => super::xwayland::compositor(variable("DISPLAY")?.to_str()?, &folder),
    }
}

/// The time for an input event: milliseconds of the clock that real devices go by.
pub(super) fn now() -> u32 {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::Monotonic);
    (time.tv_sec as u32).wrapping_mul(1000).wrapping_add(time.tv_nsec as u32 / 1_000_000)
}

/// Connects to a local socket. Neither that nor a read or write waits longer than [`PATIENCE`].
pub(super) fn dial(path: &std::path::Path) -> std::io::Result<UnixStream> {
    let flags = SocketFlags::CLOEXEC;
    let socket = rustix::net::socket_with(AddressFamily::UNIX, SocketType::STREAM, flags, None)?;
    let (stream, address) = (UnixStream::from(socket), SocketAddrUnix::new(path)?);
    stream.set_read_timeout(Some(PATIENCE))?;
    // This one also limits the wait for room in the listener's queue, which in sway holds three.
    stream.set_write_timeout(Some(PATIENCE))?;
    rustix::io::retry_on_intr(|| rustix::net::connect(&stream, &address))?;
    Ok(stream)
}

/// The process at the other end of `socket`, unless it is outside our process namespace.
pub(super) fn peer(socket: &UnixStream) -> Option<u32> {
    use std::os::fd::AsRawFd;
    let mut who = libc::ucred { pid: 0, uid: 0, gid: 0 };
    let mut length = size_of::<libc::ucred>() as libc::socklen_t;
    let (level, option) = (libc::SOL_SOCKET, libc::SO_PEERCRED);
    // SAFETY: the kernel writes at most `length` bytes, which `who` has. rustix's own call would put
    // the 0 of another namespace into a type that cannot hold it.
    unsafe {
        libc::getsockopt(socket.as_raw_fd(), level, option, (&raw mut who).cast(), &raw mut length)
    };
    u32::try_from(who.pid).ok().filter(|pid| *pid != 0)
}

/// A file in memory that holds `bytes`, to hand to the compositor.
pub(super) fn memory_file(bytes: &[u8]) -> Result<File> {
    let make = || {
        let mut file = File::from(memfd_create("deskrein", MemfdFlags::CLOEXEC)?);
        file.write_all(bytes).map(|()| file)
    };
    make().map_err(|cause| Error::io("share memory with the compositor", &cause))
}

impl Client {
    /// Connects to the compositor of this session, and learns what it offers.
    pub fn connect() -> Result<Self> {
        let unavailable = |message| Error::new(Code::DesktopUnavailable, message);
        let path =
            socket_path().ok_or_else(|| unavailable("WAYLAND_DISPLAY is not set.".into()))?;
        let refused = |cause: &dyn std::fmt::Display| {
            unavailable(format!(
                "Cannot open the Wayland display {}: {cause}. Check WAYLAND_DISPLAY and \
                 XDG_RUNTIME_DIR, or unset WAYLAND_DISPLAY if DISPLAY is an X server of its own.",
                path.display()
            ))
        };
        let socket = dial(&path).map_err(|cause| refused(&cause))?;
        let copy = socket.try_clone().map_err(|cause| refused(&cause))?;
        let conn = Connection::from_socket(copy).map_err(|cause| refused(&cause))?;
        let (mut events, heard) = (conn.new_event_queue(), Arc::<Heard>::default());
        let (queue, listed) = (events.handle(), heard.clone());
        let list = on(move |_: &WlRegistry, event, _| match event {
            wl_registry::Event::Global { name, interface, version } => {
                listed.globals.lock().push(Global { name, interface, version });
            }
            wl_registry::Event::GlobalRemove { name } => {
                listed.globals.lock().retain(|global| global.name != name);
            }
            _ => {}
        });
        let registry = conn.display().get_registry(&queue, list);

        let told = heard.clone();
        let read = move || {
            let cause = loop {
                match events.blocking_dispatch(&mut Events) {
                    Ok(_) if told.dropped.load(Ordering::Acquire) => return,
                    Ok(_) => told.news.raise(),
                    Err(cause) => break cause,
                }
            };
            *told.lost.lock() = Some(cause.to_string());
            told.news.raise();
            told.last_words.lock().take().into_iter().for_each(|say| say());
        };
        let reader = std::thread::Builder::new().name("wayland".into()).spawn(read);
        reader.map_err(|cause| Error::io("start a thread", &cause))?;
        let outputs = Outputs::default();
        let client = Self(Arc::new(Link { conn, socket, queue, registry, heard, outputs }));
        client.sync().map(|()| client)
    }

    /// What requests that make an object take.
    pub fn queue(&self) -> &Queue {
        &self.0.queue
    }

    /// The compositor's process.
    pub fn pid(&self) -> Option<u32> {
        peer(&self.0.socket)
    }

    pub(super) fn known_outputs(&self) -> &Outputs {
        &self.0.outputs
    }

    /// Runs `say` when the compositor ends the connection.
    pub fn when_lost(&self, say: impl FnOnce() + Send + 'static) {
        *self.0.heard.last_words.lock() = Some(Box::new(say));
    }

    /// The numbers of the globals of one kind.
    pub fn names<I: Proxy>(&self) -> Vec<u32> {
        let globals = self.0.heard.globals.lock();
        globals.iter().filter(|it| it.interface == I::interface().name).map(|it| it.name).collect()
    }

    /// Whether the compositor has a global of this kind.
    pub fn offers<I: Proxy>(&self) -> bool {
        !self.names::<I>().is_empty()
    }

    /// The first global of its kind, at `version` or the latest before that.
    pub fn bind<I: Proxy + 'static, U: Send + Sync + 'static>(
        &self,
        version: u32,
        on: U,
    ) -> Result<I>
    where
        Events: Dispatch<I, U>,
    {
        let first = self.names::<I>().first().and_then(|&name| self.bind_one(name, version, on));
        first.ok_or_else(|| {
            Error::unsupported(format!("The compositor does not offer {}.", I::interface().name))
        })
    }

    /// The global with this number, unless it has gone.
    pub fn bind_one<I: Proxy + 'static, U: Send + Sync + 'static>(
        &self,
        name: u32,
        version: u32,
        on: U,
    ) -> Option<I>
    where
        Events: Dispatch<I, U>,
    {
        let offered = self.0.heard.globals.lock().iter().find(|it| it.name == name)?.version;
        Some(self.0.registry.bind(name, version.min(offered), &self.0.queue, on))
    }

    /// Sends the requests made so far, and waits until `look` gives something.
    pub fn wait<T>(&self, mut look: impl FnMut() -> Option<T>) -> Result<T> {
        let (heard, until) = (&self.0.heard, Instant::now() + PATIENCE);
        let broken = |cause: &dyn std::fmt::Display| {
            let message = format!("The connection to the compositor broke: {cause}.");
            Error::new(Code::DriverDead, message)
        };
        loop {
            let seen = heard.news.count();
            match self.0.conn.flush() {
                Err(WaylandError::Io(cause)) if cause.kind() == std::io::ErrorKind::WouldBlock => {}
                other => other.map_err(|cause| broken(&cause))?,
            }
            if let Some(found) = look() {
                return Ok(found);
            }
            if let Some(cause) = &*heard.lost.lock() {
                return Err(broken(cause));
            }
            if Instant::now() >= until || !heard.news.wait(seen, until, &Cancel::default())? {
                return Err(Error::new(Code::Timeout, "The compositor does not answer."));
            }
        }
    }

    /// Waits until the compositor has dealt with every request so far, and we with its answers.
    pub fn sync(&self) -> Result<()> {
        let done = Arc::new(AtomicBool::new(false));
        let mark = done.clone();
        self.0
            .conn
            .display()
            .sync(&self.0.queue, on(move |_, _, _| mark.store(true, Ordering::Release)));
        self.wait(|| done.load(Ordering::Acquire).then_some(()))
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.heard.last_words.lock().take();
        self.heard.dropped.store(true, Ordering::Release);
        // The answer wakes the reading thread. Shutting the socket would have the library print.
        self.conn.display().sync(&self.queue, ignore());
        let _ = self.conn.flush();
    }
}
