//! Keeps the indicator out of pictures. A compositor captures all that it shows, so each control host
//! listens on a socket beside the compositor's, and hides its indicator while a caller is connected.

use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::time::Duration;

use super::client::{PATIENCE, dial, socket_path};

/// How long a host gets to hide its indicator. After that the picture has it.
const HOST_PATIENCE: Duration = Duration::from_secs(2);

/// The folder of the hosts' sockets, and how their names start.
fn place() -> Option<(PathBuf, String)> {
    let compositor = socket_path()?;
    let start = format!("deskrein-veil-{}-", compositor.file_name()?.display());
    Some((compositor.parent()?.into(), start))
}

/// Hides every indicator until the result is dropped.
pub(super) fn draw() -> Vec<UnixStream> {
    let Some((folder, start)) = place() else { return Vec::new() };
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let sockets = entries.filter(|it| it.file_name().to_string_lossy().starts_with(&start));
    let reach = |path: PathBuf| {
        let left_over = |cause: &std::io::Error| {
            if cause.kind() == std::io::ErrorKind::ConnectionRefused {
                let _ = std::fs::remove_file(&path);
            }
        };
        dial(&path).inspect_err(left_over).ok()
    };
    let hosts: Vec<_> = sockets.filter_map(|entry| reach(entry.path())).collect();
    for mut host in &hosts {
        let _ = host.set_read_timeout(Some(HOST_PATIENCE)).and_then(|()| host.read(&mut [0]));
    }
    hosts
}

/// A host's socket. Dropping it stops the listening.
pub(super) struct Veil(PathBuf, UnixListener);

impl Veil {
    /// Calls `hide` for each caller, and drops its result once the picture is taken.
    pub fn listen<T>(hide: impl Fn() -> T + Clone + Send + 'static) -> Option<Self> {
        let ((folder, start), pid) = (place()?, std::process::id());
        // Callers remove a socket that refuses them, so it gets its name once it listens.
        let (draft, path) =
            (folder.join(format!("deskrein-{pid}")), folder.join(format!("{start}{pid}")));
        let veil = Self(path, UnixListener::bind(&draft).ok()?);
        std::fs::set_permissions(&draft, std::fs::Permissions::from_mode(0o600)).ok()?;
        std::fs::rename(draft, &veil.0).ok()?;
        let listener = veil.1.try_clone().ok()?;
        let accept = move || {
            while let Ok((mut caller, _)) = listener.accept() {
                let hide = hide.clone();
                let _ = std::thread::Builder::new().spawn(move || {
                    let _hidden = hide();
                    let _ = caller.set_read_timeout(Some(PATIENCE));
                    let _ = caller.write_all(&[1]).and_then(|()| caller.read(&mut [0]));
                });
            }
        };
        std::thread::Builder::new().name("veil".into()).spawn(accept).ok().map(|_| veil)
    }
}

impl Drop for Veil {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.0);
        let _ = rustix::net::shutdown(&self.1, rustix::net::Shutdown::Both);
    }
}
