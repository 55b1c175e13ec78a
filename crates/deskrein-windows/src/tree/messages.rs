//! Window messages to another process's controls, each with a deadline.

use std::cell::Cell;
use std::time::Duration;

use deskrein_core::{Code, Error, Rect, Result};
use windows::Win32::Foundation::{ERROR_ACCESS_DENIED, RECT};
use windows::Win32::System::Diagnostics::Debug::{ReadProcessMemory, WriteProcessMemory};
use windows::Win32::System::Memory::{
    MEM_COMMIT, MEM_RELEASE, MEM_RESERVE, PAGE_READWRITE, VirtualAllocEx, VirtualFreeEx,
};
use windows::Win32::System::Threading::{
    PROCESS_QUERY_LIMITED_INFORMATION, PROCESS_VM_OPERATION, PROCESS_VM_READ, PROCESS_VM_WRITE,
};
use windows::Win32::UI::WindowsAndMessaging::{WM_GETTEXT, WM_GETTEXTLENGTH};
use windows::core::PWSTR;

use super::report;
use crate::rules::text::from_wide;
use crate::system::hwnd::Hwnd;
use crate::system::process::Process;
use crate::worker::{patience, stalled};

/// Just inside the server's patience, so that the worker can say what happened and live on.
pub fn deadline() -> Duration {
    patience() - Duration::from_millis(200).min(patience() / 5)
}

/// Sends a message that carries no pointer into this process. A window that is gone answers 0.
pub fn send(window: Hwnd, message: u32, wparam: usize, lparam: isize) -> Result<isize> {
    // SAFETY: no caller passes a pointer for Windows to follow.
    unsafe { send_with(window, message, wparam, lparam) }
}

/// # Safety
/// As for [`Hwnd::send`].
pub unsafe fn send_with(window: Hwnd, message: u32, wparam: usize, lparam: isize) -> Result<isize> {
    // SAFETY: the caller's promise.
    match unsafe { window.send(message, wparam, lparam, deadline()) } {
        Ok(answer) => {
            report::progress();
            Ok(answer)
        }
        Err(ERROR_ACCESS_DENIED) => Err(Error::new(
            Code::PermDenied,
            "Windows blocks messages to this window, which has higher rights.",
        )),
        Err(_) if window.exists() => Err(stalled()),
        Err(_) => Ok(0),
    }
}

/// An answer that is a count or an index; `None` for the negative one that means failure.
pub fn number(window: Hwnd, message: u32, wparam: usize, lparam: isize) -> Result<Option<usize>> {
    Ok(usize::try_from(send(window, message, wparam, lparam)? as i32).ok())
}

/// At least the first `limit` characters of a control's text.
pub fn text(window: Hwnd, limit: usize) -> Result<String> {
    let length = number(window, WM_GETTEXTLENGTH, 0, 0)?.unwrap_or(0);
    if length == 0 {
        return Ok(String::new());
    }
    let mut units = vec![0u16; length.min(limit.saturating_mul(2)) + 1];
    // SAFETY: the message states the buffer's length.
    unsafe { send_with(window, WM_GETTEXT, units.len(), units.as_mut_ptr() as isize) }?;
    Ok(from_wide(&units))
}

/// A rectangle that a control gave in its own client coordinates, on the desktop.
pub fn on_desktop(control: Hwnd, own: RECT) -> Option<Rect> {
    use windows::Win32::UI::WindowsAndMessaging::WS_EX_LAYOUTRTL;
    let (client, factor) = (control.client(), control.stretch());
    let [left, top, right, bottom] =
        [own.left, own.top, own.right, own.bottom].map(|n| (f64::from(n) * factor).round() as i32);
    let mirrored = control.ex_style() & WS_EX_LAYOUTRTL.0 != 0;
    let (left, right) =
        if mirrored { (client.width() - right, client.width() - left) } else { (left, right) };
    crate::rules::coordinates::placed(
        Rect::new(left, top, right, bottom).shifted(client.left, client.top),
    )
}

/// Memory in a control's process, for the messages of common controls: Windows does not copy what
/// they point to.
pub struct Remote {
    window: Hwnd,
    process: Process,
    address: usize,
    /// A message is still in the control's queue and will write here, so the memory must stay.
    lent: Cell<bool>,
}

impl Remote {
    const SIZE: usize = 8192;
    const TEXT_AT: usize = 512;
    /// How many units of text fit.
    pub const TEXT_LENGTH: i32 = 2048;

    /// `None` if the process is closed to us, or lays out its structures for other pointers.
    pub fn new(window: Hwnd) -> Option<Self> {
        let rights = PROCESS_VM_OPERATION
            | PROCESS_VM_READ
            | PROCESS_VM_WRITE
            | PROCESS_QUERY_LIMITED_INFORMATION;
        let process = Process::open(window.pid(), rights)?;
        (process.is_emulated()? == Process::current()?.is_emulated()?).then_some(())?;
        // SAFETY: touches only the other process, at an address that Windows picks.
        let address = unsafe {
            VirtualAllocEx(
                process.handle(),
                None,
                Self::SIZE,
                MEM_COMMIT | MEM_RESERVE,
                PAGE_READWRITE,
            )
        };
        (!address.is_null()).then(|| Self {
            window,
            process,
            address: address as usize,
            lent: Cell::new(false),
        })
    }

    /// Where the control is to put text. It is no pointer of this process.
    pub fn text_place(&self) -> PWSTR {
        PWSTR((self.address + Self::TEXT_AT) as _)
    }

    /// Sends a message that points to a copy of `value`; gives the answer and the copy afterwards.
    /// `T` is a C structure, for which any bytes are a value.
    pub fn send<T: Copy>(&self, message: u32, wparam: usize, mut value: T) -> Result<(isize, T)> {
        const { assert!(size_of::<T>() <= Self::TEXT_AT) };
        let (process, there) = (self.process.handle(), self.address as _);
        // SAFETY: reads `value`, and writes to memory that we allocated for it.
        if unsafe {
            WriteProcessMemory(process, there, (&raw const value).cast(), size_of::<T>(), None)
        }
        .is_err()
        {
            return Ok((0, value));
        }
        let answer = send(self.window, message, wparam, self.address as isize)
            .inspect_err(|_| self.lent.set(true))?;
        // SAFETY: writes `size_of::<T>()` bytes to `value`.
        let read = unsafe {
            ReadProcessMemory(process, there, (&raw mut value).cast(), size_of::<T>(), None)
        };
        Ok((read.map_or(0, |()| answer), value))
    }

    /// The text at `place`: [`Remote::text_place`], or where the control pointed instead.
    pub fn text(&self, place: PWSTR) -> String {
        let mut units = vec![0u16; Self::TEXT_LENGTH as usize];
        // The control's own string may end just before a page that cannot be read.
        let to_page_end = 4096 - place.0 as usize % 4096;
        for size in [units.len() * 2, to_page_end] {
            // SAFETY: writes at most the length of the buffer.
            if unsafe {
                ReadProcessMemory(
                    self.process.handle(),
                    place.0.cast(),
                    units.as_mut_ptr().cast(),
                    size,
                    None,
                )
            }
            .is_ok()
            {
                break;
            }
        }
        from_wide(&units)
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        if !self.lent.get() {
            // SAFETY: frees what `new` allocated, which no message points to any more.
            let _ =
                unsafe { VirtualFreeEx(self.process.handle(), self.address as _, 0, MEM_RELEASE) };
        }
    }
}
