//! Handles as the standard library owns them and as Win32 takes them.

use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};

use windows::Win32::Foundation::HANDLE;

/// The handle of `owner`, valid for as long as `owner` lives.
pub(crate) fn raw(owner: &impl AsRawHandle) -> HANDLE {
    HANDLE(owner.as_raw_handle())
}

/// Closes `handle` on drop.
///
/// # Safety
///
/// `handle` must be open, and nothing else may close it.
pub(crate) unsafe fn own(handle: HANDLE) -> OwnedHandle {
    // SAFETY: the caller's promise.
    unsafe { OwnedHandle::from_raw_handle(handle.0) }
}

/// The system error inside `error`, with its kind.
pub(crate) fn io(error: windows::core::Error) -> std::io::Error {
    let code = error.code().0.cast_unsigned();
    // An HRESULT of this facility wraps a Win32 error code.
    let code = if code >> 16 == 0x8007 { code & 0xffff } else { code };
    std::io::Error::from_raw_os_error(code.cast_signed())
}
