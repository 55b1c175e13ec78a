//! Safe forms of the system's handles and calls, for both the server and its workers.

pub mod com;
pub mod deadline;
pub mod hwnd;
pub mod process;
pub mod registry;
pub mod spawn;

use deskrein_core::{Code, Error, Rect};
use windows::Win32::Foundation::{E_ACCESSDENIED, RECT};
use windows::Win32::System::LibraryLoader::{GetModuleHandleW, GetProcAddress};
use windows::core::{s, w};

pub fn is_wine() -> bool {
    // SAFETY: both names are static, and the function is not called.
    unsafe {
        GetModuleHandleW(w!("ntdll"))
            .is_ok_and(|it| GetProcAddress(it, s!("wine_get_version")).is_some())
    }
}

pub fn rect(rect: RECT) -> Rect {
    Rect::new(rect.left, rect.top, rect.right, rect.bottom)
}

/// Windows refused a call, which therefore did nothing. `attempt` reads like `move the window`.
pub fn refused(attempt: impl std::fmt::Display, cause: &windows::core::Error) -> Error {
    let code = if cause.code() == E_ACCESSDENIED { Code::PermDenied } else { Code::IoError };
    Error::new(code, format!("Cannot {attempt}: {cause}."))
}
