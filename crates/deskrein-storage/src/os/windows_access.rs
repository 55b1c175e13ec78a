//! Access lists of Windows files.

use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::Path;
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::{ERROR_INVALID_FUNCTION, ERROR_NOT_SUPPORTED, LocalFree};
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, SDDL_REVISION_1,
};
use windows_sys::Win32::Security::*;
use windows_sys::Win32::Storage::FileSystem::CreateDirectoryW;
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::windows::{check, wide};

/// A file's access list as a self-contained descriptor, in words so that it stays aligned.
fn access_list(path: &Path) -> io::Result<Vec<u32>> {
    // A list is at most 64 KB.
    let mut words = vec![0_u32; 17_000];
    let (size, descriptor) = (words.len() as u32 * 4, words.as_mut_ptr().cast());
    // SAFETY: the path is terminated, and `descriptor` has `size` bytes.
    check(unsafe {
        GetFileSecurityW(wide(path).as_ptr(), DACL_SECURITY_INFORMATION, descriptor, size, &mut 0)
    })?;
    Ok(words)
}

/// Gives `to` the access list of `from`, where the file system has such lists.
pub fn copy_access_list(from: &Path, to: &Path) -> io::Result<()> {
    let copy = || {
        let mut words = access_list(from)?;
        // On a share, a user may often write files but not their lists.
        if access_list(to)? == words {
            return Ok(());
        }
        let (descriptor, mut control) = (words.as_mut_ptr().cast(), 0);
        // SAFETY: the path is terminated, and `descriptor` is one that Windows wrote.
        unsafe {
            check(GetSecurityDescriptorControl(descriptor, &mut control, &mut 0))?;
            // Without this request, setting the list would turn inherited entries into fixed ones.
            if control & SE_DACL_AUTO_INHERITED != 0 {
                let request = SE_DACL_AUTO_INHERIT_REQ;
                check(SetSecurityDescriptorControl(descriptor, request, request))?;
            }
            check(SetFileSecurityW(wide(to).as_ptr(), DACL_SECURITY_INFORMATION, descriptor))
        }
    };
    copy().or_else(|cause: io::Error| match cause.raw_os_error().map(i32::cast_unsigned) {
        Some(ERROR_NOT_SUPPORTED | ERROR_INVALID_FUNCTION) => Ok(()),
        _ => Err(io::Error::new(cause.kind(), format!("its access list cannot be kept ({cause})"))),
    })
}

/// This user's SID as text. "The owner" would not do: elevated, that is the Administrators group.
fn user() -> io::Result<String> {
    let mut buffer = [0_u64; 32];
    let (mut token, mut text) = (null_mut(), null_mut());
    // SAFETY: each pointer is used only after the call that sets it succeeded, and is released once.
    // `buffer` is aligned for TOKEN_USER and larger than it is with the longest SID.
    unsafe {
        check(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &mut token))?;
        let token = OwnedHandle::from_raw_handle(token);
        let (out, size) = (buffer.as_mut_ptr(), size_of_val(&buffer) as u32);
        check(GetTokenInformation(token.as_raw_handle(), TokenUser, out.cast(), size, &mut 0))?;
        check(ConvertSidToStringSidW((*out.cast::<TOKEN_USER>()).User.Sid, &mut text))?;
        let length = (0..).take_while(|&i| *text.add(i) != 0).count();
        let sid = String::from_utf16_lossy(std::slice::from_raw_parts(text, length));
        LocalFree(text.cast());
        Ok(sid)
    }
}

/// Makes a folder, and any above it, that only this user and the system can open.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    if let Some(parent) = path.parent() {
        create_private_folder(parent)?;
    }
    let rule = format!("D:P(A;OICI;FA;;;{})(A;OICI;FA;;;SY)\0", user()?);
    let rule: Vec<u16> = rule.encode_utf16().collect();
    let mut descriptor = null_mut();
    // SAFETY: both strings are terminated; the descriptor lives until it is freed, once.
    let made = unsafe {
        let convert = ConvertStringSecurityDescriptorToSecurityDescriptorW;
        check(convert(rule.as_ptr(), SDDL_REVISION_1, &mut descriptor, null_mut()))?;
        let attributes = SECURITY_ATTRIBUTES {
            nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
            lpSecurityDescriptor: descriptor,
            bInheritHandle: 0,
        };
        let made = check(CreateDirectoryW(wide(path).as_ptr(), &attributes));
        LocalFree(descriptor);
        made
    };
    // Another server may have been quicker.
    if path.is_dir() { Ok(()) } else { made }
}
