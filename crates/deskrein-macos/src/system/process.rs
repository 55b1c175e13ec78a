//! Processes and running apps. `NSRunningApplication` may be used on any thread.

use std::ffi::OsString;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::ptr::{null, null_mut};

use objc2::rc::{Retained, autoreleasepool};
use objc2_app_kit::{
    NSApplicationActivationOptions, NSApplicationActivationPolicy, NSRunningApplication,
    NSWorkspace,
};
use objc2_foundation::NSString;

use super::undocumented;
use crate::rules::apps::short_name;

/// A process as Launch Services knows it. For one that it does not know, there is only a name.
#[derive(Clone, Default)]
pub struct Running {
    pub pid: u32,
    pub name: String,
    pub bundle: Option<PathBuf>,
    pub bundle_id: String,
    /// Whether it has an icon in the Dock.
    pub regular: bool,
    /// Tells it from an earlier process with its id.
    pub launched: u64,
}

fn app(pid: u32) -> Option<Retained<NSRunningApplication>> {
    NSRunningApplication::runningApplicationWithProcessIdentifier(pid as i32)
}

/// -1 stands for an app that has no process.
pub fn pid_of(app: &NSRunningApplication) -> Option<u32> {
    app.processIdentifier().try_into().ok()
}

pub fn running(pid: u32) -> Running {
    autoreleasepool(|_| {
        let mut running = Running { pid, ..Running::default() };
        if let Some(app) = app(pid) {
            running.bundle = app.bundleURL().and_then(|url| url.to_file_path());
            running.bundle_id = app.bundleIdentifier().map(|id| id.to_string()).unwrap_or_default();
            running.regular = app.activationPolicy() == NSApplicationActivationPolicy::Regular;
            running.launched =
                app.launchDate().map_or(0, |it| it.timeIntervalSince1970().to_bits());
        }
        let path = running.bundle.clone().or_else(|| program(pid));
        Running { name: path.as_deref().map(short_name).unwrap_or_default(), ..running }
    })
}

/// The apps that may have windows or status items.
pub fn with_interface() -> Vec<u32> {
    autoreleasepool(|_| {
        let all = NSWorkspace::sharedWorkspace().runningApplications();
        let shown = all
            .iter()
            .filter(|it| it.activationPolicy() != NSApplicationActivationPolicy::Prohibited);
        shown.filter_map(|app| pid_of(&app)).collect()
    })
}

pub fn with_bundle_id(id: &str) -> Option<u32> {
    autoreleasepool(|_| {
        let all =
            NSRunningApplication::runningApplicationsWithBundleIdentifier(&NSString::from_str(id));
        all.iter().find_map(|app| pid_of(&app))
    })
}

pub fn in_front() -> Option<u32> {
    autoreleasepool(|_| pid_of(&*NSWorkspace::sharedWorkspace().frontmostApplication()?))
}

pub fn unhide(pid: u32) {
    autoreleasepool(|_| app(pid).filter(|app| app.isHidden()).map(|app| app.unhide()));
}

/// Whether the request was sent. Since macOS 14 the system may still ignore it.
pub fn activate(pid: u32) -> bool {
    let options = NSApplicationActivationOptions::empty();
    autoreleasepool(|_| app(pid).is_some_and(|app| app.activateWithOptions(options)))
}

/// The file that process `pid` runs.
pub fn program(pid: u32) -> Option<PathBuf> {
    let mut path = vec![0u8; libc::PROC_PIDPATHINFO_MAXSIZE as usize];
    // SAFETY: the buffer has the size that is given.
    let length =
        unsafe { libc::proc_pidpath(pid as i32, path.as_mut_ptr().cast(), path.len() as u32) };
    path.truncate(usize::try_from(length).ok().filter(|length| *length > 0)?);
    Some(OsString::from_vec(path).into())
}

/// The program whose permissions count for this process.
pub fn responsible() -> Option<PathBuf> {
    type Get = unsafe extern "C" fn(libc::pid_t) -> libc::pid_t;
    let get = undocumented!(c"responsibility_get_pid_responsible_for_pid" as Get)?;
    // SAFETY: it takes and gives a process id.
    program(unsafe { get(std::process::id() as i32) }.try_into().ok()?)
}

/// The process at the other end of a local socket.
pub fn peer_pid(socket: BorrowedFd<'_>) -> Option<u32> {
    let (mut pid, mut size) = (0, size_of::<libc::pid_t>() as libc::socklen_t);
    let out: *mut libc::pid_t = &mut pid;
    // SAFETY: both pointers are to locals, and the size is that of the first.
    let code = unsafe {
        libc::getsockopt(
            socket.as_raw_fd(),
            libc::SOL_LOCAL,
            libc::LOCAL_PEERPID,
            out.cast(),
            &mut size,
        )
    };
    pid.try_into().ok().filter(|pid| code == 0 && *pid != 0)
}

/// Blocks until the process that started this one has ended. False if that cannot be watched.
pub fn wait_for_parent_exit() -> bool {
    // SAFETY: takes nothing. A descriptor that it gives is new, and so ours alone.
    let queue = unsafe {
        match libc::kqueue() {
            ..0 => return false,
            queue => OwnedFd::from_raw_fd(queue),
        }
    };
    let wanted = libc::kevent {
        ident: std::os::unix::process::parent_id() as usize,
        filter: libc::EVFILT_PROC,
        flags: libc::EV_ADD,
        fflags: libc::NOTE_EXIT,
        data: 0,
        udata: null_mut(),
    };
    loop {
        let mut event = wanted;
        // SAFETY: each list is one local, and no timeout is given.
        if unsafe { libc::kevent(queue.as_raw_fd(), &wanted, 1, &mut event, 1, null()) } == 1 {
            return event.flags & libc::EV_ERROR == 0 || event.data == libc::ESRCH as isize;
        }
        if std::io::Error::last_os_error().kind() != std::io::ErrorKind::Interrupted {
            return false;
        }
    }
}
