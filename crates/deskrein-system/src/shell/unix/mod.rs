//! Commands on Linux and macOS: each in a session of its own, with a mark in its environment.

mod account;
mod family;
pub mod watchdog;

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command};
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, WaitId, WaitIdOptions, setsid, waitid};

pub(super) use self::account::logon_variables;
use self::family::Family;
use self::watchdog::Watchdog;
use super::job::PipeLook;

/// Makes `command` lead a new session. With no terminal, `sudo` and `ssh` cannot wait on one.
fn in_new_session(command: &mut Command) -> &mut Command {
    // SAFETY: `setsid` is a bare system call, which is safe between fork and exec.
    unsafe { command.pre_exec(|| Ok(setsid().map(drop)?)) }
}

/// Starts commands whose processes end with this one.
#[derive(Default)]
pub(super) struct Supervisor(Arc<Mutex<Watchdog>>);

impl Supervisor {
    pub fn spawn(&self, command: &mut Command) -> io::Result<(Child, Tree)> {
        let mut family = Family::new();
        // Told first, so that there is no moment at which a killed server leaves it behind.
        self.0.lock().watch(&family)?;
        let spawned = in_new_session(command).env(family::MARK, &family.mark).spawn();
        let child = spawned.inspect_err(|_| self.0.lock().forget(&family))?;
        family.session = Some(child.id());
        let _ = self.0.lock().watch(&family);
        Ok((child, Tree { family: Mutex::new(family), watchdog: self.0.clone() }))
    }
}

/// A shell and all that it started.
pub(super) struct Tree {
    family: Mutex<Family>,
    watchdog: Arc<Mutex<Watchdog>>,
}

impl Tree {
    /// Waits for the shell, and gives its exit code.
    pub fn wait(&self, mut shell: Child) -> i32 {
        // Until it is reaped, no stranger can get its number and so pass for its session.
        let unreaped = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        let _ = retry_on_intr(|| waitid(WaitId::Pid(Pid::from_child(&shell)), unreaped));
        let mut family = self.family.lock();
        family.session = None;
        let _ = self.watchdog.lock().watch(&family);
        let status = shell.wait().ok();
        status.and_then(|s| s.code().or(s.signal().map(|signal| 128 + signal))).unwrap_or(1)
    }

    /// Ends every process. False if one outlived that.
    pub fn end(&self) -> bool {
        let family = self.family.lock();
        let ended = family::end(std::slice::from_ref(&family));
        if ended {
            self.watchdog.lock().forget(&family);
        }
        ended
    }

    /// Lets the processes outlive the server.
    pub fn release(&self) {
        let family = self.family.lock();
        self.watchdog.lock().forget(&family);
    }
}

/// A second handle on the reading end of a pipe.
pub(super) struct Pipe(OwnedFd);

impl Pipe {
    pub fn of(pipe: &impl AsFd) -> io::Result<Self> {
        pipe.as_fd().try_clone_to_owned().map(Self)
    }

    pub fn look(&self) -> PipeLook {
        let mut fds = [PollFd::new(&self.0, PollFlags::IN)];
        let _ = poll(&mut fds, Some(&Timespec::default()));
        let events = fds[0].revents();
        PipeLook {
            has_data: events.contains(PollFlags::IN),
            no_writers: events.contains(PollFlags::HUP),
        }
    }
}
