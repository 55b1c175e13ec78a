//! What a server needs of the control hosts and cannot tell them through the compositor. Each host
//! listens on a socket beside the compositor's. A caller sends one number, and stays connected for as
//! long as that holds: [`PICTURE`], or the button that it has down.

use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::RwLock;

use super::client::{PATIENCE, dial, socket_path};

/// A compositor captures all that it shows, so the indicator has to be hidden for a picture.
const PICTURE: u32 = 0;
/// How long a host gets to hide its indicator. After that the picture has it.
const HOST_PATIENCE: Duration = Duration::from_secs(2);

/// The folder of the hosts' sockets, and how their names start.
fn place() -> Option<(PathBuf, String)> {
    let compositor = socket_path()?;
    let start = format!("{}.deskrein-host-", compositor.file_name()?.display());
    Some((compositor.parent()?.into(), start))
}

/// Tells `subject` to at most `count` hosts.
fn call(subject: u32, count: usize) -> Vec<UnixStream> {
    let Some((folder, start)) = place() else { return Vec::new() };
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let sockets = entries.filter(|it| it.file_name().to_string_lossy().starts_with(&start));
    let reach = |path: PathBuf| {
        let left_over = |cause: &std::io::Error| {
            if cause.kind() == std::io::ErrorKind::ConnectionRefused {
                let _ = std::fs::remove_file(&path);
            }
        };
        let mut host = dial(&path).inspect_err(left_over).ok()?;
        host.write_all(&subject.to_ne_bytes()).ok().map(|()| host)
    };
    sockets.filter_map(|entry| reach(entry.path())).take(count).collect()
}

/// Hides every indicator until the result is dropped.
pub(super) fn hide_indicators() -> Vec<UnixStream> {
    let hosts = call(PICTURE, usize::MAX);
    for mut host in &hosts {
        let _ = host.set_read_timeout(Some(HOST_PATIENCE)).and_then(|()| host.read(&mut [0]));
    }
    hosts
}

/// A button that a host releases if this process ends before dropping this. The compositor does so
/// only for keys.
pub(super) struct Pressed {
    pub button: u32,
    host: Option<UnixStream>,
}

impl Pressed {
    pub fn announce(button: u32) -> Self {
        Self { button, host: call(button, 1).pop() }
    }
}

impl Drop for Pressed {
    fn drop(&mut self) {
        let _ = self.host.as_mut().map(|host| host.write_all(&[1]));
    }
}

fn serve<T>(mut caller: UnixStream, hide: impl Fn() -> T) -> std::io::Result<()> {
    let mut subject = [0; 4];
    caller.read_exact(&mut subject)?;
    match u32::from_ne_bytes(subject) {
        PICTURE => {
            let _hidden = hide();
            caller.set_read_timeout(Some(PATIENCE))?;
            caller.write_all(&[1])?;
            caller.read_exact(&mut [0])
        }
        button => caller.read_exact(&mut [0]).inspect_err(|_| drop(super::input::release(button))),
    }
}

/// A host's socket. Dropping it stops the listening.
pub(super) struct Hotline {
    path: PathBuf,
    listener: UnixListener,
    /// Read while a caller is served.
    busy: Arc<RwLock<()>>,
}

impl Hotline {
    /// Calls `hide` for each picture, and drops its result once that is taken.
    pub fn listen<T>(hide: impl Fn() -> T + Clone + Send + 'static) -> Option<Self> {
        let ((folder, start), pid) = (place()?, std::process::id());
        // Callers remove a socket that refuses them, so it gets its name once it listens.
        let (draft, path) =
            (folder.join(format!("deskrein-{pid}")), folder.join(format!("{start}{pid}")));
        let line = Self { path, listener: UnixListener::bind(&draft).ok()?, busy: Arc::default() };
        std::fs::set_permissions(&draft, std::fs::Permissions::from_mode(0o600)).ok()?;
        std::fs::rename(draft, &line.path).ok()?;
        let (listener, busy) = (line.listener.try_clone().ok()?, line.busy.clone());
        let accept = move || {
            while let Ok((caller, _)) = listener.accept() {
                let (hide, busy) = (hide.clone(), busy.clone());
                let _ = std::thread::Builder::new().spawn(move || {
                    let _busy = busy.read();
                    serve(caller, hide)
                });
            }
        };
        std::thread::Builder::new().name("hotline".into()).spawn(accept).ok().map(|_| line)
    }
}

impl Drop for Hotline {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
        let _ = rustix::net::shutdown(&self.listener, rustix::net::Shutdown::Both);
        // The end of the last server ends the host, which may have that server's button to release.
        drop(self.busy.try_write_for(PATIENCE));
    }
}
