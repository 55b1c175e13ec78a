//! Background processes of this program, each started on demand behind a socket or pipe that only
//! this user can open.

use std::hash::{Hash, Hasher};
use std::io::{self, BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use deskrein_control::Home;
use deskrein_core::{Code, Error, Result};
#[cfg(windows)]
use deskrein_windows::Identity;
use interprocess::local_socket::prelude::*;
use interprocess::local_socket::{GenericFilePath, Listener, ListenerOptions, Stream};

use crate::private::Side;

/// How long a background process gets to start listening.
const START_PATIENCE: Duration = Duration::from_secs(20);

/// FNV-1a. Unlike the standard hasher, it gives every build the same names.
struct Fnv(u64);

impl Hasher for Fnv {
    fn write(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.0 = (self.0 ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        }
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

/// The socket or pipe of one background process.
pub struct Address(PathBuf, Side);

impl Address {
    /// The address of this user's one process of `kind` for `key`, which runs on `side`.
    pub fn new(kind: &str, key: impl Hash, side: Side) -> io::Result<Self> {
        let mut hash = Fnv(0xcbf2_9ce4_8422_2325);
        key.hash(&mut hash);
        // All users, sessions and integrity levels share the names of pipes.
        #[cfg(windows)]
        own_identity()?.hash(&mut hash);
        let name = format!("deskrein-{kind}-{:016x}", hash.finish());
        Ok(Self(private_folder(side)?.join(name), side))
    }

    /// Connects, having started `deskrein COMMAND` if nothing listens.
    pub fn connect_or_start(&self, command: &str) -> Result<Stream> {
        let failed = |cause| Error::io(format_args!("reach deskrein {command}"), &cause);
        self.connect().or_else(|_| {
            let _only_starter = self.lock().map_err(failed)?;
            self.connect().or_else(|_| {
                start(command, self).map_err(failed)??;
                self.connect().map_err(failed)
            })
        })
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

    /// Listens, in place of any socket that a killed process left. Callers take [`Address::lock`].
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

    /// Takes the socket out of the file system, so that the next caller starts a new process.
    pub fn withdraw(&self) {
        if cfg!(unix) {
            let _ = std::fs::remove_file(&self.0);
        }
    }

    /// Keeps two callers from starting a process each, until the result is dropped.
    fn lock(&self) -> io::Result<std::fs::File> {
        let folder = if cfg!(unix) { private_folder(self.1)? } else { std::env::temp_dir() };
        let file = std::fs::File::create(folder.join("deskrein-start.lock"))?;
        file.lock()?;
        Ok(file)
    }
}

/// A folder that only this user can enter. The state folder's path may be too long for a socket.
#[cfg(unix)]
fn private_folder(side: Side) -> io::Result<PathBuf> {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};

    let user = rustix::process::geteuid().as_raw();
    // The usual place first: one client may pass the variable on to us, and the next may not.
    let usual = PathBuf::from(format!("/run/user/{user}"));
    let named = side.variable("XDG_RUNTIME_DIR").map(PathBuf::from);
    let runtime =
        [usual].into_iter().chain(named).find(|path| path.as_os_str().len() < 50 && path.is_dir());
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
fn private_folder(_: Side) -> io::Result<PathBuf> {
    Ok(r"\\.\pipe\".into())
}

#[cfg(windows)]
fn own_identity() -> io::Result<Identity> {
    Identity::of(std::process::id())
}

/// Tells the process that started this one whether it now listens.
pub fn report(outcome: Result<(), &Error>) {
    // Relative paths in variables started at that one's folder, which must not stay in use.
    let home = std::env::home_dir().filter(|home| home.is_dir());
    let _ = std::env::set_current_dir(home.unwrap_or("/".into()));
    let _ = io::Write::write_all(
        &mut io::stdout(),
        format!("{}\n", serde_json::json!(outcome)).as_bytes(),
    );
}

/// Starts `deskrein COMMAND` so that it outlives this process, and gives what it reports.
fn start(name: &str, address: &Address) -> io::Result<Result<()>> {
    let mut command = Command::new(own_program()?);
    address.1.enter(&mut command);
    command.arg(name).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    if let Ok(home) = Home::from_env().path() {
        command.env("DESKREIN_HOME", home);
    }
    // It must not get the terminal's Ctrl-C.
    #[cfg(unix)]
    let mut child = std::os::unix::process::CommandExt::process_group(&mut command, 0).spawn()?;
    // The caller's job may end with it, and forbid leaving.
    #[cfg(windows)]
    if deskrein_windows::spawn_outside_jobs(&command, || address.connect().is_ok()) {
        return Ok(Ok(()));
    }
    #[cfg(windows)]
    let mut child = deskrein_windows::spawn_detached(&mut command)?;
    let (sender, reports) = mpsc::channel();
    let output = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
    std::thread::spawn(move || sender.send(BufReader::new(output).lines().next()));
    let line = reports.recv_timeout(START_PATIENCE).inspect_err(|_| drop(child.kill()));
    // Unless it is collected, it stays in the process table for as long as this one runs.
    std::thread::spawn(move || child.wait());
    let outcome = line.ok().flatten().and_then(|line| serde_json::from_str(&line.ok()?).ok());
    Ok(outcome.unwrap_or_else(|| {
        Err(Error::new(Code::IoError, format!("deskrein {name} did not start.")))
    }))
}

/// This program's file. Linux marks the path when an upgrade has replaced the file.
fn own_program() -> io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    let replaced = path.to_str().and_then(|path| path.strip_suffix(" (deleted)"));
    Ok(replaced.map_or(path.clone(), PathBuf::from))
}
