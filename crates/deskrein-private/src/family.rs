//! A process that inherits every orphan among its descendants, and so can end them all.

use std::collections::HashSet;
use std::fs;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::{Duration, Instant};

use rustix::process::{
    Pid, Signal, WaitOptions, getpid, getppid, kill_process, set_child_subreaper,
    set_parent_process_death_signal, wait,
};

use crate::OUTLIVES;

/// How long processes get to end by themselves, and as long again once they are killed.
const GRACE: Duration = Duration::from_secs(2);
/// An orphan whose parent was no child of ours arrives without a signal.
const BETWEEN_LOOKS: Duration = Duration::from_millis(50);

/// The signals that a [`Family`] takes in turn.
fn signals() -> libc::sigset_t {
    // SAFETY: a signal set is plain data, which `sigemptyset` initialises; the numbers are valid.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sigemptyset(&mut set);
        for signal in [libc::SIGCHLD, libc::SIGHUP, libc::SIGINT, libc::SIGTERM] {
            libc::sigaddset(&mut set, signal);
        }
        set
    }
}

/// Has `command` get SIGTERM when the thread that starts it ends, and not block that.
pub(crate) fn tie(command: &mut Command) {
    let (parent, signals) = (getpid(), signals());
    let prepare = move || {
        // SAFETY: the set is initialised, and the old mask is not asked for.
        unsafe { libc::sigprocmask(libc::SIG_UNBLOCK, &signals, std::ptr::null_mut()) };
        set_parent_process_death_signal(Some(Signal::TERM))?;
        if getppid() == Some(parent) { Ok(()) } else { Err(rustix::io::Errno::SRCH.into()) }
    };
    // SAFETY: between fork and exec the closure only makes system calls; it neither allocates nor locks.
    unsafe { command.pre_exec(prepare) };
}

pub(crate) enum Event {
    /// A child has ended, with this exit code.
    Ended(u32, u8),
    /// This process is asked to end.
    Told,
    TimeUp,
}

/// This process as the head of all that it starts.
pub(crate) struct Family(libc::sigset_t);

impl Family {
    /// Call it before any thread is started, so that all of them leave the signals to it.
    pub fn found() -> std::io::Result<Self> {
        let signals = signals();
        // SAFETY: the set is initialised, the old mask is not asked for, and no handler is installed.
        unsafe {
            // Where the client left it ignored, no child's end would be told.
            libc::signal(libc::SIGCHLD, libc::SIG_DFL);
            libc::pthread_sigmask(libc::SIG_BLOCK, &signals, std::ptr::null_mut());
        }
        set_child_subreaper(Some(getpid()))?;
        Ok(Self(signals))
    }

    /// Waits for what happens next.
    pub fn next(&self, until: Option<Instant>) -> Event {
        loop {
            if let Ok(Some((pid, status))) = wait(WaitOptions::NOHANG) {
                let code = status.exit_status().or(status.terminating_signal().map(|it| 128 + it));
                return Event::Ended(pid.as_raw_pid() as u32, code.unwrap_or(1) as u8);
            }
            let left = until.map(|until| {
                let left = until.saturating_duration_since(Instant::now());
                libc::timespec { tv_sec: left.as_secs() as _, tv_nsec: left.subsec_nanos() as _ }
            });
            let left = left.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
            // SAFETY: the set is initialised, and the two other pointers are null or to a live value.
            match unsafe { libc::sigtimedwait(&self.0, std::ptr::null_mut(), left) } {
                -1 if until.is_some_and(|until| Instant::now() >= until) => return Event::TimeUp,
                -1 | libc::SIGCHLD => {}
                _ => return Event::Told,
            }
        }
    }

    /// Ends every descendant. Only children are signalled, since no stranger can get the id of one
    /// before it is collected; their own children are ours next.
    pub fn end(&self) {
        let (started, mut asked) = (Instant::now(), HashSet::new());
        while started.elapsed() < 2 * GRACE {
            let mut left = children();
            left.retain(|&child| match started.elapsed() {
                late if late >= GRACE => signal(child, Signal::KILL),
                _ if asked.insert(child) => signal(child, Signal::TERM),
                _ => true,
            });
            if left.is_empty() {
                return;
            }
            let mut until = Instant::now() + BETWEEN_LOOKS;
            while let Event::Ended(child, _) = self.next(Some(until)) {
                asked.remove(&child);
                until = Instant::now();
            }
        }
    }
}

/// Signals a process, and wakes it if it is stopped. False if it is another user's.
pub(crate) fn signal(pid: u32, signal: Signal) -> bool {
    let send = |pid| kill_process(pid, signal).and_then(|()| kill_process(pid, Signal::CONT));
    Pid::from_raw(pid as i32).is_some_and(|pid| send(pid).is_ok())
}

/// This process's children, but for those that are meant to outlive it.
fn children() -> Vec<u32> {
    let own = std::process::id().to_string();
    let is_child = |pid: &u32| {
        // The name before them may hold anything, a bracket too.
        let stat = fs::read(format!("/proc/{pid}/stat")).unwrap_or_default();
        let fields = stat.rsplit(|&byte| byte == b')').next().unwrap_or_default();
        fields.split(|&byte| byte == b' ').nth(2) == Some(own.as_bytes())
    };
    let mark = format!("{OUTLIVES}=1");
    let stays = |pid: &u32| {
        let variables = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        variables.split(|&byte| byte == 0).any(|variable| variable == mark.as_bytes())
    };
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let all = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    all.filter(is_child).filter(|pid| !stays(pid)).collect()
}
