//! Processes: who they are, and starting ones that outlive us.

use std::ffi::c_void;
use std::io;
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;

use windows::Win32::Foundation::{
    FILETIME, HANDLE, HANDLE_FLAG_INHERIT, HANDLE_FLAGS, HLOCAL, SetHandleInformation,
    WAIT_OBJECT_0,
};
use windows::Win32::Security::Authorization::ConvertSidToStringSidW;
use windows::Win32::Security::{
    GetSidSubAuthority, GetSidSubAuthorityCount, GetTokenInformation, PSID, SID_AND_ATTRIBUTES,
    TOKEN_INFORMATION_CLASS, TOKEN_QUERY, TokenIntegrityLevel, TokenUser,
};
use windows::Win32::System::Console::{
    GetStdHandle, STD_ERROR_HANDLE, STD_INPUT_HANDLE, STD_OUTPUT_HANDLE,
};
use windows::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, PROCESSENTRY32W, Process32FirstW, Process32NextW, TH32CS_SNAPPROCESS,
};
use windows::Win32::System::Environment::{CreateEnvironmentBlock, DestroyEnvironmentBlock};
use windows::Win32::System::RemoteDesktop::ProcessIdToSessionId;
use windows::Win32::System::Threading::*;
use windows::Win32::UI::WindowsAndMessaging::GetShellWindow;
use windows::core::{HSTRING, Owned, PCWSTR, PWSTR};

use super::hwnd::Hwnd;
use crate::rules::text::{from_wide, to_wide};

/// An open process. While it is open, its id names no other.
pub struct Process(Owned<HANDLE>);

impl Process {
    pub fn open(pid: u32, rights: PROCESS_ACCESS_RIGHTS) -> Option<Self> {
        // SAFETY: takes no pointer, and the new handle is ours.
        unsafe { OpenProcess(rights, false, pid).ok().map(|handle| Self(Owned::new(handle))) }
    }

    pub fn inspect(pid: u32) -> Option<Self> {
        Self::open(pid, PROCESS_QUERY_LIMITED_INFORMATION)
    }

    pub fn current() -> Option<Self> {
        Self::inspect(std::process::id())
    }

    pub fn handle(&self) -> HANDLE {
        *self.0
    }

    pub fn path(&self) -> Option<String> {
        let mut path = [0; 2048];
        let (buffer, mut length) = (PWSTR(path.as_mut_ptr()), path.len() as u32);
        // SAFETY: `length` is the size of the buffer.
        unsafe { QueryFullProcessImageNameW(*self.0, PROCESS_NAME_WIN32, buffer, &mut length) }
            .ok()?;
        Some(from_wide(&path))
    }

    /// Whether it is a 32-bit process on 64-bit Windows.
    pub fn is_emulated(&self) -> Option<bool> {
        let mut emulated = false.into();
        // SAFETY: writes to a local.
        unsafe { IsWow64Process(*self.0, &mut emulated) }.ok().map(|()| emulated.as_bool())
    }

    /// Whether it ends within `time`, or at all if that is `None`.
    pub fn ends(&self, time: Option<Duration>) -> bool {
        let time = time.map_or(INFINITE, |time| time.as_millis() as u32);
        // SAFETY: takes no pointer.
        unsafe { WaitForSingleObject(*self.0, time) == WAIT_OBJECT_0 }
    }

    pub fn exit_code(&self) -> Option<u32> {
        let mut code = 0;
        // SAFETY: writes to a local.
        unsafe { GetExitCodeProcess(*self.0, &mut code) }.ok().map(|()| code)
    }

    fn started(&self) -> Option<u64> {
        let [mut start, mut end, mut kernel, mut user] = [FILETIME::default(); 4];
        // SAFETY: writes to locals.
        unsafe { GetProcessTimes(*self.0, &mut start, &mut end, &mut kernel, &mut user) }.ok()?;
        Some(u64::from(start.dwHighDateTime) << 32 | u64::from(start.dwLowDateTime))
    }

    fn token(&self, rights: windows::Win32::Security::TOKEN_ACCESS_MASK) -> Option<Owned<HANDLE>> {
        let mut token = Owned::<HANDLE>::default();
        // SAFETY: the token is written to a place that closes it.
        unsafe { OpenProcessToken(*self.0, rights, &mut *token) }.ok().map(|()| token)
    }

    /// Runs `read` on the SID of a class whose data starts with a `SID_AND_ATTRIBUTES`.
    fn with_sid<T>(
        &self,
        class: TOKEN_INFORMATION_CLASS,
        read: fn(PSID) -> Option<T>,
    ) -> Option<T> {
        let token = self.token(TOKEN_QUERY)?;
        let (mut data, mut written) = ([0u64; 32], 0);
        let (to, size) = (data.as_mut_ptr().cast(), size_of_val(&data) as u32);
        // SAFETY: the buffer is aligned, and larger than that structure with the longest SID.
        let sid = unsafe {
            GetTokenInformation(*token, class, Some(to), size, &mut written).ok()?;
            to.cast::<SID_AND_ATTRIBUTES>().read().Sid
        };
        read(sid)
    }

    /// Its integrity level: 0x2000 is medium, 0x3000 high.
    pub fn integrity(&self) -> Option<u32> {
        // SAFETY: the SID is valid during the call, and the index is that of its last part.
        self.with_sid(TokenIntegrityLevel, |sid| unsafe {
            let last = (*GetSidSubAuthorityCount(sid)).checked_sub(1)?;
            Some(*GetSidSubAuthority(sid, last.into()))
        })
    }

    fn user(&self) -> Option<String> {
        // SAFETY: the SID is valid during the call; the string is ours, and is freed after the copy.
        self.with_sid(TokenUser, |sid| unsafe {
            let mut text = PWSTR::null();
            ConvertSidToStringSidW(sid, &mut text).ok()?;
            let _freed = Owned::new(HLOCAL(text.0.cast()));
            Some(from_wide(text.as_wide()))
        })
    }
}

/// On whose behalf, with what rights and in which session a process runs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Identity {
    user: String,
    integrity: u32,
    session: u32,
}

impl Identity {
    /// That of the process `pid`.
    pub fn of(pid: u32) -> io::Result<Self> {
        let read = |process: Process| {
            Some(Self {
                user: process.user()?,
                integrity: process.integrity()?,
                session: session(pid)?,
            })
        };
        let unknown = || io::Error::other(format!("Windows does not say who runs process {pid}"));
        Process::inspect(pid).and_then(read).ok_or_else(unknown)
    }

    /// A security descriptor, in SDDL, that admits this user alone and at no lower integrity.
    pub fn only(&self) -> String {
        format!("D:P(A;;GA;;;{})S:(ML;;NWNR;;;S-1-16-{})", self.user, self.integrity)
    }
}

pub fn session(pid: u32) -> Option<u32> {
    let mut session = 0;
    // SAFETY: writes to a local.
    unsafe { ProcessIdToSessionId(pid, &mut session) }.ok().map(|()| session)
}

/// The entry of the process list for `pid`, which needs no right to that process.
fn listed(pid: u32) -> Option<PROCESSENTRY32W> {
    let mut entry =
        PROCESSENTRY32W { dwSize: size_of::<PROCESSENTRY32W>() as u32, ..Default::default() };
    // SAFETY: the snapshot is ours, and `entry` states its size.
    unsafe {
        let list = Owned::new(CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0).ok()?);
        Process32FirstW(*list, &mut entry).ok()?;
        while entry.th32ProcessID != pid {
            Process32NextW(*list, &mut entry).ok()?;
        }
    }
    Some(entry)
}

/// The name of the program of `pid`, without `.exe`.
pub fn app_name(pid: u32) -> String {
    let path = Process::inspect(pid).and_then(|process| process.path());
    let path = path.or_else(|| Some(from_wide(&listed(pid)?.szExeFile))).unwrap_or_default();
    Path::new(&path).file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// Blocks until the process that started this one has ended. False if that cannot be watched.
pub fn wait_for_parent_exit() -> bool {
    let parent = || {
        let pid = listed(std::process::id())?.th32ParentProcessID;
        let parent = Process::open(pid, PROCESS_SYNCHRONIZE | PROCESS_QUERY_LIMITED_INFORMATION)?;
        // A younger process only has the id of a parent that is gone.
        (parent.started()? <= Process::current()?.started()?).then_some(parent)
    };
    parent().is_some_and(|parent| parent.ends(None))
}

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

/// Our variables, completed and corrected by the user's own: clients pass on only a few.
struct Environment(*mut c_void);

impl Environment {
    fn of_user() -> Option<Self> {
        use windows::Win32::Security::{TOKEN_DUPLICATE, TOKEN_IMPERSONATE};
        let token = Process::current()?.token(TOKEN_QUERY | TOKEN_DUPLICATE | TOKEN_IMPERSONATE)?;
        let mut block = std::ptr::null_mut();
        // SAFETY: writes to a local.
        unsafe { CreateEnvironmentBlock(&mut block, Some(*token), true) }.ok().map(|()| Self(block))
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
    use windows::Win32::Foundation::E_ACCESSDENIED;
    let (environment, folder) = (Environment::of_user(), folder.map(HSTRING::from));
    let create = |flags, attributes| {
        let mut line = to_wide(line);
        let mut startup = STARTUPINFOEXW { lpAttributeList: attributes, ..Default::default() };
        startup.StartupInfo.cb = size_of::<STARTUPINFOEXW>() as u32;
        let flags = flags | console | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT;
        let block = environment.as_ref().map(|block| block.0.cast_const());
        let folder = folder.as_ref().map_or(PCWSTR::null(), |folder| PCWSTR(folder.as_ptr()));
        let (line, startup) = (Some(PWSTR(line.as_mut_ptr())), (&raw const startup).cast());
        let mut made = PROCESS_INFORMATION::default();
        // SAFETY: all that the pointers lead to outlives the call, and both new handles are ours.
        unsafe {
            CreateProcessW(
                None, line, None, None, false, flags, block, folder, startup, &mut made,
            )?;
            drop(Owned::new(made.hThread));
            Ok((Process(Owned::new(made.hProcess)), made.dwProcessId))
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
    match with_parent(None, CREATE_BREAKAWAY_FROM_JOB) {
        Err(cause) if cause.code() == E_ACCESSDENIED => {
            let adopted = shell().and_then(|shell| with_parent(Some(&shell), plain).ok());
            adopted.map_or_else(|| with_parent(None, plain), Ok)
        }
        result => result,
    }
}

/// The desktop's shell, if it is the same user's and has no more rights than we have.
fn shell() -> Option<Process> {
    // SAFETY: takes no pointer.
    let pid = Hwnd::new(unsafe { GetShellWindow() })?.pid();
    let (ours, its) = (Identity::of(std::process::id()).ok()?, Identity::of(pid).ok()?);
    let fit = its.user == ours.user && its.integrity <= ours.integrity;
    fit.then(|| Process::open(pid, PROCESS_CREATE_PROCESS))?
}
