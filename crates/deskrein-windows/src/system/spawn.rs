//! Starting processes that outlive this one.

use std::ffi::c_void;
use std::io;
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};

use windows::Win32::Foundation::{
    E_ACCESSDENIED, HANDLE, HANDLE_FLAG_INHERIT, HANDLE_FLAGS, SetHandleInformation,
};
use windows::Win32::Security::{TOKEN_DUPLICATE, TOKEN_IMPERSONATE, TOKEN_QUERY};
use windows::Win32::System::Console::{
    GetStdHandle, STD_ERROR_HANDLE, STD_INPUT_HANDLE, STD_OUTPUT_HANDLE,
};
use windows::Win32::System::Environment::{CreateEnvironmentBlock, DestroyEnvironmentBlock};
use windows::Win32::System::JobObjects::IsProcessInJob;
use windows::Win32::System::Threading::*;
use windows::Win32::UI::WindowsAndMessaging::GetShellWindow;
use windows::core::{HSTRING, Owned, PCWSTR, PWSTR};

use super::hwnd::Hwnd;
use super::process::{Identity, Process};
use crate::rules::text::to_wide;

/// Keeps children from inheriting the client's pipes, which would then never close.
pub fn keep_standard_streams_private() {
    for stream in [STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE] {
        // SAFETY: takes no pointer. `Stdio::inherit` still works, since it duplicates the handle.
        let _ = unsafe {
            GetStdHandle(stream)
                .and_then(|it| SetHandleInformation(it, HANDLE_FLAG_INHERIT.0, HANDLE_FLAGS(0)))
        };
    }
}

/// Starts `command` with no console, and outside our job if the job allows that.
pub fn spawn_detached(command: &mut Command) -> io::Result<Child> {
    let detached = DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP;
    match command.creation_flags((detached | CREATE_BREAKAWAY_FROM_JOB).0).spawn() {
        Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => {
            command.creation_flags(detached.0).spawn()
        }
        result => result,
    }
}

/// The user's variables. Ours are the client's choice: too few, and with its secrets among them.
struct Environment(*mut c_void);

impl Environment {
    fn of_user() -> Option<Self> {
        let token = Process::current()?.token(TOKEN_QUERY | TOKEN_DUPLICATE | TOKEN_IMPERSONATE)?;
        let mut block = std::ptr::null_mut();
        // SAFETY: writes to a local.
        unsafe { CreateEnvironmentBlock(&mut block, Some(*token), false) }
            .ok()
            .map(|()| Self(block))
    }
}

impl Drop for Environment {
    fn drop(&mut self) {
        // SAFETY: the block came from `CreateEnvironmentBlock`.
        let _ = unsafe { DestroyEnvironmentBlock(self.0) };
    }
}

/// Starts a process that inherits no handle and that the end of our job does not end.
///
/// Where the job forbids leaving, the process is made a child of the desktop's shell, as if the
/// person had started it. Without a shell it stays in the job.
pub fn start_independent(
    line: &str,
    folder: Option<&Path>,
    console: PROCESS_CREATION_FLAGS,
) -> windows::core::Result<(Process, u32)> {
    let (environment, folder) = (Environment::of_user(), folder.map(HSTRING::from));
    let create = |flags, attributes| {
        let mut line = to_wide(line);
        let mut startup = STARTUPINFOEXW { lpAttributeList: attributes, ..Default::default() };
        startup.StartupInfo.cb = size_of::<STARTUPINFOEXW>() as u32;
        let flags = flags
            | console
            | CREATE_SUSPENDED
            | CREATE_UNICODE_ENVIRONMENT
            | EXTENDED_STARTUPINFO_PRESENT;
        let block = environment.as_ref().map(|block| block.0.cast_const());
        let folder = folder.as_ref().map_or(PCWSTR::null(), |folder| PCWSTR(folder.as_ptr()));
        let (line, startup) = (Some(PWSTR(line.as_mut_ptr())), (&raw const startup).cast());
        let mut made = PROCESS_INFORMATION::default();
        // SAFETY: all that the pointers lead to outlives the call, and both new handles are ours.
        unsafe {
            CreateProcessW(
                None, line, None, None, false, flags, block, folder, startup, &mut made,
            )?;
            Ok(Suspended {
                process: Process(Owned::new(made.hProcess)),
                thread: Owned::new(made.hThread),
                pid: made.dwProcessId,
            })
        }
    };
    let plain = PROCESS_CREATION_FLAGS(0);
    let with_parent = |parent: Option<&Process>, flags| -> windows::core::Result<_> {
        let (mut room, handle) = ([0usize; 32], parent.map(Process::handle));
        let (list, mut size) =
            (LPPROC_THREAD_ATTRIBUTE_LIST(room.as_mut_ptr().cast()), size_of_val(&room));
        // SAFETY: `room` is aligned and holds a list of one attribute; it and `handle` outlive the list.
        unsafe {
            InitializeProcThreadAttributeList(Some(list), 1, None, &mut size)?;
            let set = handle.as_ref().map_or(Ok(()), |handle| {
                let (name, value) =
                    (PROC_THREAD_ATTRIBUTE_PARENT_PROCESS as usize, std::ptr::from_ref(handle));
                UpdateProcThreadAttribute(
                    list,
                    0,
                    name,
                    Some(value.cast()),
                    size_of::<HANDLE>(),
                    None,
                    None,
                )
            });
            let made = set.and_then(|()| create(flags, list));
            DeleteProcThreadAttributeList(list);
            made
        }
    };
    let own = match with_parent(None, CREATE_BREAKAWAY_FROM_JOB) {
        Err(cause) if cause.code() == E_ACCESSDENIED => with_parent(None, plain),
        result => result,
    }?;
    // Leaving nested jobs succeeds even if it stops at one that forbids it.
    let adopted = own
        .is_in_job()
        .then(shell)
        .flatten()
        .and_then(|shell| with_parent(Some(&shell), plain).ok());
    Ok(match adopted {
        Some(adopted) => {
            // SAFETY: takes no pointer. The process has not run yet.
            let _ = unsafe { TerminateProcess(own.process.handle(), 1) };
            adopted.resume()
        }
        None => own.resume(),
    })
}

struct Suspended {
    process: Process,
    thread: Owned<HANDLE>,
    pid: u32,
}

impl Suspended {
    fn is_in_job(&self) -> bool {
        let mut inside = false.into();
        // SAFETY: writes to a local.
        unsafe { IsProcessInJob(self.process.handle(), None, &mut inside) }.is_ok()
            && inside.as_bool()
    }

    fn resume(self) -> (Process, u32) {
        // SAFETY: takes no pointer.
        unsafe { ResumeThread(*self.thread) };
        (self.process, self.pid)
    }
}

/// The desktop's shell, if it is the same user's and has no more rights than we have.
fn shell() -> Option<Process> {
    // SAFETY: takes no pointer.
    let pid = Hwnd::new(unsafe { GetShellWindow() })?.pid();
    let (ours, its) = (Identity::of(std::process::id()).ok()?, Identity::of(pid).ok()?);
    its.is_within(&ours).then(|| Process::open(pid, PROCESS_CREATE_PROCESS))?
}
