//! A hold on one process on Linux and macOS.

use std::io;

use rustix::process::{Pid, Signal};

/// One process, never another that later gets its id.
pub(crate) struct Handle {
    pid: Pid,
    birth: u64,
}

impl Handle {
    pub fn open(pid: u32) -> io::Result<Self> {
        let pid = i32::try_from(pid).ok().and_then(Pid::from_raw).ok_or(io::ErrorKind::NotFound)?;
        Ok(Self { pid, birth: birth(pid)? })
    }

    /// When it began, in the system's own unit.
    pub fn birth(&self) -> u64 {
        self.birth
    }

    pub fn is_alive(&self) -> bool {
        birth(self.pid).is_ok_and(|birth| birth == self.birth)
    }

    /// Whether the system stops without it.
    pub fn is_critical(&self) -> bool {
        self.pid.is_init()
    }

    pub fn end(&self, force: bool) -> io::Result<()> {
        self.signal(if force { Signal::KILL } else { Signal::TERM })
    }

    fn signal(&self, signal: Signal) -> io::Result<()> {
        // Taken before the check, so not even the moment after it is open to a new process.
        #[cfg(target_os = "linux")]
        let pinned = rustix::process::pidfd_open(self.pid, rustix::process::PidfdFlags::empty());
        if !self.is_alive() {
            return Ok(());
        }
        #[cfg(target_os = "linux")]
        if let Ok(pinned) = pinned {
            return Ok(rustix::process::pidfd_send_signal(pinned, signal)?);
        }
        Ok(rustix::process::kill_process(self.pid, signal)?)
    }
}

/// Asks each process to end, or with `force` kills it.
pub(super) fn end(handles: &[&Handle], force: bool) -> Vec<io::Result<()>> {
    handles.iter().map(|handle| handle.end(force)).collect()
}

/// When process `pid` began. One that has ended but is not yet reaped is not found.
#[cfg(target_os = "linux")]
fn birth(pid: Pid) -> io::Result<u64> {
    let stat = std::fs::read(format!("/proc/{}/stat", pid.as_raw_nonzero()))?;
    let stat = String::from_utf8_lossy(&stat);
    // The name before these fields may hold spaces and brackets.
    let fields: Vec<&str> = stat.rsplit(')').next().unwrap_or("").split_whitespace().collect();
    let (state, threads, started) = (fields.first(), fields.get(17), fields.get(19));
    // The first thread of a live process may be a zombie too.
    let ended = matches!(state, Some(&"Z" | &"X")) && matches!(threads, Some(&"0" | &"1"));
    let started = started.and_then(|ticks| ticks.parse().ok()).filter(|_| !ended);
    started.ok_or_else(|| io::ErrorKind::NotFound.into())
}

#[cfg(target_os = "macos")]
fn birth(pid: Pid) -> io::Result<u64> {
    let mut info = std::mem::MaybeUninit::<libc::proc_bsdinfo>::uninit();
    let (pid, size) = (pid.as_raw_nonzero().get(), size_of_val(&info) as i32);
    // SAFETY: the buffer is of the type that the flavour names, and is read only if it was filled.
    let info = unsafe {
        if libc::proc_pidinfo(pid, libc::PROC_PIDTBSDINFO, 0, info.as_mut_ptr().cast(), size) < size
        {
            return Err(io::Error::last_os_error());
        }
        info.assume_init()
    };
    if info.pbi_status == libc::SZOMB {
        return Err(io::ErrorKind::NotFound.into());
    }
    Ok(info.pbi_start_tvsec * 1_000_000 + info.pbi_start_tvusec)
}
