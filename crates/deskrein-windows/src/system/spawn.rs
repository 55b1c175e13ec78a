//! Starting processes that outlive this one.

use std::ffi::c_void;
use std::io;
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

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
use crate::rules::launching::command_line;
use crate::rules::text::to_wide;

const READY_TIME: Duration = Duration::from_secs(10);
/// No event tells that a process with no handle of ours is ready.
const LOOK_EVERY: Duration = Duration::from_millis(10);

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
struct Environment(Vec<u16>);

impl Environment {
    /// With the mark of a program that a tool started.
    fn of_user() -> Option<Self> {
        let token = Process::current()?.token(TOKEN_QUERY | TOKEN_DUPLICATE | TOKEN_IMPERSONATE)?;
        let (mut block, mut entries) = (std::ptr::null_mut(), Vec::new());
        // SAFETY: writes to a local. The block is a row of terminated strings that ends in an empty
        // one, and is copied before it is freed.
        unsafe {
            CreateEnvironmentBlock(&mut block, Some(*token), false).ok()?;
            let mut next = PCWSTR(block.cast());
            while !next.is_empty() {
                entries.push(next.as_wide().to_vec());
                next = PCWSTR(next.0.add(next.len() + 1));
            }
            let _ = DestroyEnvironmentBlock(block);
        }
        let mark = format!("{}=1", deskrein_core::STARTED_BY_TOOL);
        let place =
            entries.partition_point(|it| String::from_utf16_lossy(it).to_uppercase() < mark);
        entries.insert(place, mark.encode_utf16().collect());
        Some(Self([entries.join(&0), vec![0, 0]].concat()))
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
    let environment = Environment::of_user();
    let start = |parent: Option<&Process>, flags| {
        Suspended::create(line, folder, environment.as_ref(), parent, flags | console)
    };
    let plain = PROCESS_CREATION_FLAGS(0);
    let own = match start(None, CREATE_BREAKAWAY_FROM_JOB) {
        Err(cause) if cause.code() == E_ACCESSDENIED => start(None, plain),
        result => result,
    }?;
    // Leaving nested jobs succeeds even if it stops at one that forbids it.
    let adopted = is_in_job(&own.process)
        .then(|| shell(Identity::is_within))
        .flatten()
        .and_then(|shell| start(Some(&shell), plain).ok());
    Ok(match adopted {
        Some(adopted) => {
            // SAFETY: takes no pointer. The process has not run yet.
            let _ = unsafe { TerminateProcess(own.process.handle(), 1) };
            adopted.resume()
        }
        None => own.resume(),
    })
}

/// If we are in a job, starts `command` as a child of the desktop's shell, and waits until `ready`.
///
/// It gets our variables, to which those of `command` are added, and no standard streams. False if
/// nothing runs as a result; [`spawn_detached`] can then start it and hear what it has to say.
pub fn spawn_outside_jobs(command: &Command, ready: impl Fn() -> bool) -> bool {
    let start = || {
        Process::current().filter(is_in_job)?;
        // The child takes the shell's rights, and must have neither more nor fewer than we have.
        let shell = shell(Identity::eq)?;
        let args: Vec<String> =
            command.get_args().map(|arg| arg.to_str().map(str::to_owned)).collect::<Option<_>>()?;
        let line = command_line(command.get_program().to_str()?, &args).ok()?;
        for (name, value) in command.get_envs() {
            // SAFETY: on Windows, other threads may use the environment meanwhile.
            unsafe { std::env::set_var(name, value?) };
        }
        let folder = command.get_current_dir();
        Suspended::create(&line, folder, None, Some(&shell), DETACHED_PROCESS).ok()
    };
    let Some((process, _)) = start().map(Suspended::resume) else { return false };
    let until = Instant::now() + READY_TIME;
    while !ready() {
        if process.ends(Some(LOOK_EVERY)) || Instant::now() >= until {
            // SAFETY: takes no pointer.
            let _ = unsafe { TerminateProcess(process.handle(), 1) };
            process.ends(Some(READY_TIME));
            return false;
        }
    }
    true
}

fn is_in_job(process: &Process) -> bool {
    let mut inside = false.into();
    // SAFETY: writes to a local.
    unsafe { IsProcessInJob(process.handle(), None, &mut inside) }.is_ok() && inside.as_bool()
}

struct Suspended {
    process: Process,
    thread: Owned<HANDLE>,
    pid: u32,
}

impl Suspended {
    /// With no `environment` it gets ours, whoever its `parent` is.
    fn create(
        line: &str,
        folder: Option<&Path>,
        environment: Option<&Environment>,
        parent: Option<&Process>,
        flags: PROCESS_CREATION_FLAGS,
    ) -> windows::core::Result<Self> {
        let (mut line, folder) = (to_wide(line), folder.map(HSTRING::from));
        let (mut room, parent) = ([0usize; 32], parent.map(Process::handle));
        let (list, mut size) =
            (LPPROC_THREAD_ATTRIBUTE_LIST(room.as_mut_ptr().cast()), size_of_val(&room));
        let mut startup = STARTUPINFOEXW { lpAttributeList: list, ..Default::default() };
        startup.StartupInfo.cb = size_of::<STARTUPINFOEXW>() as u32;
        let flags =
            flags | CREATE_SUSPENDED | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT;
        let block = environment.map(|block| block.0.as_ptr().cast::<c_void>());
        let folder = folder.as_ref().map_or(PCWSTR::null(), |folder| PCWSTR(folder.as_ptr()));
        let (line, startup) = (Some(PWSTR(line.as_mut_ptr())), (&raw const startup).cast());
        let mut made = PROCESS_INFORMATION::default();
        // SAFETY: `room` is aligned and holds a list of one attribute; it and `parent` outlive the
        // list. All that the other pointers lead to outlives the calls, and both new handles are ours.
        unsafe {
            InitializeProcThreadAttributeList(Some(list), 1, None, &mut size)?;
            let set = parent.as_ref().map_or(Ok(()), |handle| {
                let name = PROC_THREAD_ATTRIBUTE_PARENT_PROCESS as usize;
                let value = Some(std::ptr::from_ref(handle).cast());
                UpdateProcThreadAttribute(list, 0, name, value, size_of::<HANDLE>(), None, None)
            });
            let created = set.and_then(|()| {
                CreateProcessW(
                    None, line, None, None, false, flags, block, folder, startup, &mut made,
                )
            });
            DeleteProcThreadAttributeList(list);
            created?;
            Ok(Self {
                process: Process(Owned::new(made.hProcess)),
                thread: Owned::new(made.hThread),
                pid: made.dwProcessId,
            })
        }
    }

    fn resume(self) -> (Process, u32) {
        // SAFETY: takes no pointer.
        unsafe { ResumeThread(*self.thread) };
        (self.process, self.pid)
    }
}

/// The desktop's shell, if its identity `fits` ours.
fn shell(fits: fn(&Identity, &Identity) -> bool) -> Option<Process> {
    // SAFETY: takes no pointer.
    let pid = Hwnd::new(unsafe { GetShellWindow() })?.pid();
    let (ours, its) = (Identity::of(std::process::id()).ok()?, Identity::of(pid).ok()?);
    fits(&its, &ours).then(|| Process::open(pid, PROCESS_CREATE_PROCESS))?
}
