//! A hold on one process on Windows.

use std::io;
use std::os::windows::io::OwnedHandle;

use windows::Win32::Foundation::{FILETIME, HANDLE, HWND, LPARAM, WAIT_TIMEOUT, WPARAM};
use windows::Win32::System::LibraryLoader::{GetModuleHandleW, GetProcAddress};
use windows::Win32::System::Threading::{
    GetProcessTimes, OpenProcess, PROCESS_ACCESS_RIGHTS, PROCESS_QUERY_LIMITED_INFORMATION,
    PROCESS_SYNCHRONIZE, PROCESS_TERMINATE, TerminateProcess, WaitForSingleObject,
};
use windows::Win32::UI::WindowsAndMessaging::{
    EnumWindows, FindWindowExW, GW_OWNER, GetClassNameW, GetWindow, GetWindowThreadProcessId,
    IsWindowVisible, PostMessageW, WM_CLOSE,
};
use windows::core::{BOOL, s, w};

use crate::win32::{self, raw};

/// One process. While this is open, Windows gives its id to no other.
pub(super) struct Handle {
    pid: u32,
    handle: OwnedHandle,
    birth: u64,
}

fn open(pid: u32, rights: PROCESS_ACCESS_RIGHTS) -> io::Result<OwnedHandle> {
    // SAFETY: the handle is new and ours alone.
    unsafe { Ok(win32::own(OpenProcess(rights, false, pid).map_err(win32::io)?)) }
}

impl Handle {
    pub fn open(pid: u32) -> io::Result<Self> {
        let handle = open(pid, PROCESS_QUERY_LIMITED_INFORMATION | PROCESS_SYNCHRONIZE)?;
        let [mut created, mut exited, mut kernel, mut user] = [FILETIME::default(); 4];
        // SAFETY: the handle is open, and the out pointers are to locals.
        unsafe { GetProcessTimes(raw(&handle), &mut created, &mut exited, &mut kernel, &mut user) }
            .map_err(win32::io)?;
        let birth = u64::from(created.dwHighDateTime) << 32 | u64::from(created.dwLowDateTime);
        Ok(Self { pid, handle, birth })
    }

    /// When it began, in the system's own unit.
    pub fn birth(&self) -> u64 {
        self.birth
    }

    pub fn is_alive(&self) -> bool {
        // SAFETY: the handle is open.
        unsafe { WaitForSingleObject(raw(&self.handle), 0) == WAIT_TIMEOUT }
    }

    /// Whether the system stops without it.
    pub fn is_critical(&self) -> bool {
        // Looked up by name, because Wine lacks it.
        type Ask = unsafe extern "system" fn(HANDLE, *mut BOOL) -> BOOL;
        let mut critical = BOOL(0);
        // SAFETY: `Ask` is that function's signature, the handle is open, and kernel32 stays loaded.
        unsafe {
            let module = GetModuleHandleW(w!("kernel32.dll")).ok();
            if let Some(ask) = module.and_then(|m| GetProcAddress(m, s!("IsProcessCritical"))) {
                let ask = std::mem::transmute::<unsafe extern "system" fn() -> isize, Ask>(ask);
                let _ = ask(raw(&self.handle), &mut critical);
            }
        }
        critical.as_bool()
    }

    fn terminate(&self) -> io::Result<()> {
        let handle = open(self.pid, PROCESS_TERMINATE)?;
        // SAFETY: the handle is open.
        unsafe { TerminateProcess(raw(&handle), 1) }.map_err(win32::io)
    }
}

/// Ends the processes. Without `force`, if any has a window, windows are asked to close and nothing
/// is ended outright: a browser's or an editor's unsaved text lives in its windowless helpers.
pub(super) fn end(handles: &[&Handle], force: bool) -> Vec<io::Result<()>> {
    let mut windows = if force { Vec::new() } else { main_windows() };
    windows.retain(|(_, pid)| handles.iter().any(|handle| handle.pid == *pid));
    if windows.is_empty() {
        return handles.iter().map(|handle| handle.terminate()).collect();
    }
    let ask = |handle: &&Handle| {
        windows.iter().filter(|(_, pid)| *pid == handle.pid).try_for_each(|(window, _)| {
            // SAFETY: the message carries no pointer, and a window that has gone only fails it.
            unsafe { PostMessageW(Some(*window), WM_CLOSE, WPARAM(0), LPARAM(0)) }
                .map_err(win32::io)
        })
    };
    handles.iter().map(ask).collect()
}

/// The visible windows that belong to no other visible one, each with its app's process.
fn main_windows() -> Vec<(HWND, u32)> {
    unsafe extern "system" fn add(window: HWND, list: LPARAM) -> BOOL {
        // SAFETY: `list` is the vector below, which outlives the enumeration.
        unsafe { (*(list.0 as *mut Vec<HWND>)).push(window) };
        true.into()
    }
    let mut windows: Vec<HWND> = Vec::new();
    // SAFETY: see `add`. The other calls take any window handle, and send it no message.
    unsafe {
        let _ = EnumWindows(Some(add), LPARAM(&raw mut windows as isize));
        let visible = |window| IsWindowVisible(window).as_bool();
        windows
            .retain(|&window| visible(window) && !GetWindow(window, GW_OWNER).is_ok_and(visible));
        let with_process = |window| {
            // A Store app's own window is inside a frame that another process draws.
            let inner = FindWindowExW(Some(window), None, w!("Windows.UI.Core.CoreWindow"), None);
            let (mut class, mut pid) = ([0; 32], 0);
            let length = GetClassNameW(window, &mut class) as usize;
            let framed = String::from_utf16_lossy(&class[..length]) == "ApplicationFrameWindow";
            GetWindowThreadProcessId(
                inner.ok().filter(|_| framed).unwrap_or(window),
                Some(&mut pid),
            );
            (window, pid)
        };
        windows.into_iter().map(with_process).collect()
    }
}
