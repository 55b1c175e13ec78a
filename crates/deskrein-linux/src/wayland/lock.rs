//! Whether the screen is locked. No protocol tells, and keys would be taken for a password.

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use deskrein_core::backend::Windows;
use deskrein_core::{Code, Error, Result};
use parking_lot::Mutex;

/// Programs that run only while they lock the screen.
const LOCKERS: [&str; 4] = ["swaylock", "hyprlock", "gtklock", "waylock"];

/// How long it counts that no locker was found, while a window has the keyboard.
const FRESH: Duration = Duration::from_secs(1);

/// When no locker was last found.
#[derive(Default)]
pub(super) struct Lock(Mutex<Option<Instant>>);

impl Lock {
    /// Fails while this user runs a locker on this compositor.
    pub fn check(&self, windows: &impl Windows) -> Result<()> {
        let is_fresh = self.0.lock().is_some_and(|then| then.elapsed() < FRESH);
        if is_fresh && windows.keyboard_focus()?.is_some() {
            return Ok(());
        }
        let locked = a_locker_runs();
        *self.0.lock() = (!locked).then(Instant::now);
        let message = "The screen is locked. Ask the person to unlock it.";
        if locked { Err(Error::new(Code::DesktopUnavailable, message)) } else { Ok(()) }
    }
}

/// Whether this user runs a locker on this compositor.
pub(crate) fn a_locker_runs() -> bool {
    let (user, ours) = (rustix::process::getuid().as_raw(), super::socket_path());
    let locks = |process: PathBuf| {
        let read = |name| std::fs::read(process.join(name));
        let name = read("comm").unwrap_or_default();
        // One that has ended and is not collected yet has no command line.
        if !LOCKERS.iter().any(|locker| locker.as_bytes() == name.trim_ascii())
            || !process.metadata().is_ok_and(|it| it.uid() == user)
            || !read("cmdline").is_ok_and(|line| !line.is_empty())
        {
            return false;
        }
        match read("environ") {
            Ok(all) => super::socket_path_of(|name| variable(&all, name)) == ours,
            // One that hides its variables counts, unless it is just ending.
            Err(cause) => {
                cause.kind() == ErrorKind::PermissionDenied
                    && read("cmdline").is_ok_and(|line| !line.is_empty())
            }
        }
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().any(|entry| locks(entry.path()))
}

fn variable(all: &[u8], name: &str) -> Option<OsString> {
    let mut pairs = all.split(|byte| *byte == 0);
    let value = pairs.find_map(|pair| pair.strip_prefix(name.as_bytes())?.strip_prefix(b"="))?;
    Some(OsStr::from_bytes(value).into())
}
