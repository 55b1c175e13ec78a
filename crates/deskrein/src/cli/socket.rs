//! Where `deskrein call` and its keeper meet, and what they say to each other.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::PathBuf;

use deskrein_control::Home;
#[cfg(windows)]
use deskrein_windows::Identity;
use interprocess::local_socket::prelude::*;
use interprocess::local_socket::{GenericFilePath, Listener, ListenerOptions, Stream};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// One line of JSON from the caller. It then sends nothing more; closing cancels the call.
#[derive(Serialize, Deserialize)]
pub enum Request {
    Call { tool: String, arguments: Map<String, Value>, folder: Option<PathBuf> },
    Stop,
}

/// One line of JSON from the keeper.
#[derive(Serialize, Deserialize)]
pub struct Response {
    pub text: String,
    pub failed: bool,
    /// Each picture's MIME type and its bytes in base64.
    pub images: Vec<(String, String)>,
}

/// The socket or pipe of one keeper.
pub struct Address(PathBuf);

impl Address {
    /// There is one keeper for each user, desktop, state folder, configuration and build.
    pub fn for_this_desktop() -> io::Result<Self> {
        let mut key = DefaultHasher::new();
        let exe = std::env::current_exe()?;
        (&exe, exe.metadata()?.modified().ok(), Home::from_env().path().ok()).hash(&mut key);
        let desktop = ["DISPLAY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS", "SESSIONNAME"];
        desktop.map(std::env::var_os).hash(&mut key);
        crate::config::Config::current().map_err(io::Error::other)?.fingerprint().hash(&mut key);
        // All users and sessions share the names of pipes.
        #[cfg(windows)]
        own_identity()?.hash(&mut key);
        Ok(Self(private_folder()?.join(format!("deskrein-call-{:016x}", key.finish()))))
    }

    pub fn connect(&self) -> io::Result<Stream> {
        let stream = Stream::connect(self.0.as_path().to_fs_name::<GenericFilePath>()?)?;
        // Anyone can make a pipe of this name first, and would then be sent the arguments.
        #[cfg(windows)]
        if stream.peer_creds()?.pid().and_then(|pid| Identity::of(pid).ok())
            != Some(own_identity()?)
        {
            let message = format!("{} belongs to another user or session", self.0.display());
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, message));
        }
        Ok(stream)
    }

    /// Listens, in place of any socket that a killed keeper left. Callers take [`Address::lock`].
    pub fn listen(&self) -> io::Result<Listener> {
        let name = self.0.as_path().to_fs_name::<GenericFilePath>()?;
        let options = ListenerOptions::new().name(name).try_overwrite(true);
        #[cfg(windows)]
        let options = {
            use interprocess::os::windows::local_socket::ListenerOptionsExt;
            use interprocess::os::windows::security_descriptor::SecurityDescriptor;

            let rule = widestring::U16CString::from_str_truncate(own_identity()?.only());
            options.security_descriptor(SecurityDescriptor::deserialize(&rule)?)
        };
        options.create_sync()
    }

    /// Takes the socket out of the file system, so that the next caller starts a new keeper.
    pub fn withdraw(&self) {
        if cfg!(unix) {
            let _ = std::fs::remove_file(&self.0);
        }
    }

    /// Keeps two callers from starting a keeper each, until the result is dropped.
    pub fn lock(&self) -> io::Result<std::fs::File> {
        let folder = if cfg!(unix) { private_folder()? } else { std::env::temp_dir() };
        let file = std::fs::File::create(folder.join("deskrein-call.lock"))?;
        file.lock()?;
        Ok(file)
    }
}

/// A folder that only this user can enter. The state folder's path may be too long for a socket.
#[cfg(unix)]
fn private_folder() -> io::Result<PathBuf> {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};

    let user = rustix::process::geteuid().as_raw();
    let runtime = std::env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from);
    let runtime = runtime.filter(|path| path.as_os_str().len() < 50 && path.is_dir());
    let folder = runtime.unwrap_or_else(|| "/tmp".into()).join(format!("deskrein-{user}"));
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
    let found = folder.symlink_metadata()?;
    if !found.is_dir() || found.uid() != user || found.mode() & 0o077 != 0 {
        let message =
            format!("{} is not a private folder of this user; remove it", folder.display());
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, message));
    }
    Ok(folder)
}

#[cfg(windows)]
fn private_folder() -> io::Result<PathBuf> {
    Ok(r"\\.\pipe\".into())
}

#[cfg(windows)]
fn own_identity() -> io::Result<Identity> {
    Identity::of(std::process::id())
}
