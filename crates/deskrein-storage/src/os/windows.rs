//! Windows.

use std::ffi::OsString;
use std::fs::{self, File, FileTimes, Metadata};
use std::io;
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::os::windows::fs::{FileTimesExt, FileTypeExt, MetadataExt, OpenOptionsExt};
use std::os::windows::io::AsRawHandle;
use std::path::{Component, Path, PathBuf, Prefix};
use std::ptr::{null, null_mut};

use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_INSUFFICIENT_BUFFER, ERROR_LOCK_VIOLATION, ERROR_SHARING_VIOLATION,
    INVALID_HANDLE_VALUE,
};
use windows_sys::Win32::Globalization::GetACP;
use windows_sys::Win32::Storage::FileSystem::*;
use windows_sys::Win32::Storage::Packaging::Appx::GetCurrentPackageFullName;
use windows_sys::Win32::System::Com::CoTaskMemFree;
use windows_sys::Win32::System::IO::DeviceIoControl;
use windows_sys::Win32::System::Ioctl::{FSCTL_GET_REPARSE_POINT, FSCTL_SET_REPARSE_POINT};
use windows_sys::Win32::UI::Shell::{FOLDERID_Desktop, SHGetKnownFolderPath};

use super::windows_access::copy_access_list;
use super::{Access, Identity};

/// An absolute path for the API, in the form that has no limit of 260 characters.
pub(super) fn wide(path: &Path) -> Vec<u16> {
    let (prefix, skip) = match path.components().next() {
        Some(Component::Prefix(start)) => match start.kind() {
            Prefix::Disk(_) => (r"\\?\", 0),
            Prefix::UNC(..) => (r"\\?\UNC", 1),
            _ => ("", 0),
        },
        _ => ("", 0),
    };
    let units = path.as_os_str().encode_wide().skip(skip);
    let units = units.map(|unit| if unit == u16::from(b'/') { b'\\'.into() } else { unit });
    prefix.encode_utf16().chain(units).chain([0]).collect()
}

pub(super) fn check(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn until_nul(units: &[u16]) -> OsString {
    OsString::from_wide(units.split(|&unit| unit == 0).next().unwrap_or_default())
}

/// Where the Desktop folder is meant to be; OneDrive often moves it.
pub fn desktop(_home: &Path) -> Option<PathBuf> {
    let mut text = null_mut();
    // SAFETY: on success `text` is a terminated string. It is ours to free in either case.
    unsafe {
        let found = SHGetKnownFolderPath(&FOLDERID_Desktop, 0, null_mut(), &mut text) == 0;
        let path = found.then(|| {
            let length = (0..).take_while(|&i| *text.add(i) != 0).count();
            OsString::from_wide(std::slice::from_raw_parts(text, length)).into()
        });
        CoTaskMemFree(text.cast());
        path
    }
}

/// The code page of programs that know no Unicode.
pub fn code_page() -> Option<u32> {
    // SAFETY: it takes nothing and cannot fail.
    Some(unsafe { GetACP() })
}

/// Whether this process is part of an MSIX package, whose writes Windows may keep private.
pub fn is_packaged() -> bool {
    // SAFETY: with a length of 0 the call writes only that length.
    unsafe { GetCurrentPackageFullName(&mut 0, null_mut()) == ERROR_INSUFFICIENT_BUFFER }
}

/// Why no ordinary file can have this path.
pub fn unusable(path: &Path) -> Option<&'static str> {
    let reserved = |c: char| c < ' ' || r#"<>:"|?*"#.contains(c);
    let is_device = |prefix: Prefix| match prefix {
        Prefix::Verbatim(name) => !name.to_string_lossy().starts_with("Volume{"),
        other => matches!(other, Prefix::DeviceNS(_)),
    };
    path.components().find_map(|part| match part {
        Component::Prefix(start) if is_device(start.kind()) => {
            Some("it names a device, not a file")
        }
        Component::Normal(name) if name.to_string_lossy().contains(reserved) => {
            Some(r#"on Windows no name holds a control character or any of < > : " | ? *"#)
        }
        _ => None,
    })
}

/// The name of an existing entry as its folder spells it, where letter case may differ.
pub fn stored_name(path: &Path) -> Option<OsString> {
    let mut found = WIN32_FIND_DATAW::default();
    // SAFETY: the path is terminated, `found` is writable, and a valid handle is closed once.
    unsafe {
        let search = FindFirstFileW(wide(path).as_ptr(), &mut found);
        (search != INVALID_HANDLE_VALUE).then(|| FindClose(search))?;
    }
    Some(until_nul(&found.cFileName))
}

/// The identity of what `path` leads to, and whether it is a file with several names.
pub fn identify(path: &Path) -> Option<(Identity, bool)> {
    let file =
        File::options().access_mode(0).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path).ok()?;
    let mut found = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the handle is open and `found` is writable.
    check(unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut found) }).ok()?;
    let number = u64::from(found.nFileIndexHigh) << 32 | u64::from(found.nFileIndexLow);
    let is_file = found.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY == 0;
    Some(((found.dwVolumeSerialNumber.into(), number), is_file && found.nNumberOfLinks > 1))
}

/// Whether another program's open handle may be the cause.
pub fn may_be_in_use(cause: &io::Error) -> bool {
    let code = cause.raw_os_error().unwrap_or(0).cast_unsigned();
    matches!(code, ERROR_ACCESS_DENIED | ERROR_SHARING_VIOLATION | ERROR_LOCK_VIOLATION)
}

/// Whether reading the file would first fetch it from a cloud service.
pub fn is_remote(meta: &Metadata) -> bool {
    // RECALL_ON_OPEN would not do: the same bit marks a file that has extended attributes.
    meta.file_attributes() & (FILE_ATTRIBUTE_RECALL_ON_DATA_ACCESS | FILE_ATTRIBUTE_OFFLINE) != 0
}

/// Renames, and fails if `to` exists.
pub fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    // SAFETY: both paths are terminated and outlive the call.
    check(unsafe { MoveFileExW(wide(from).as_ptr(), wide(to).as_ptr(), 0) })
}

/// Starts a file that [`finish_like`] will make like `model`, as well guarded from the start.
pub fn create_like(path: &Path, model: &Path, meta: &Metadata, access: Access) -> io::Result<File> {
    let encrypted = meta.file_attributes() & FILE_ATTRIBUTE_ENCRYPTED;
    let file = File::options().write(true).create_new(true).attributes(encrypted).open(path)?;
    match access {
        Access::Replace => copy_access_list(model, path)?,
        Access::Same => drop(copy_access_list(model, path)),
        Access::Copy => {}
    }
    Ok(file)
}

/// Gives a file or folder the named streams, creation time and attributes of `model`.
pub fn finish_like(path: &Path, model: &Path, meta: &Metadata, access: Access) -> io::Result<()> {
    for stream in streams(model) {
        let within = |file: &Path| OsString::from_iter([file.as_os_str(), &stream]);
        // Not every file system has streams.
        if let (Ok(mut from), Ok(mut to)) = (File::open(within(model)), File::create(within(path)))
        {
            io::copy(&mut from, &mut to)?;
        }
    }
    if let (Access::Replace | Access::Same, Ok(created)) = (access, meta.created()) {
        let _ = set_times(path, FileTimes::new().set_created(created));
    }
    let kept = FILE_ATTRIBUTE_READONLY
        | FILE_ATTRIBUTE_HIDDEN
        | FILE_ATTRIBUTE_SYSTEM
        | FILE_ATTRIBUTE_NOT_CONTENT_INDEXED;
    if meta.file_attributes() & kept != 0 {
        let archive = if meta.is_dir() { 0 } else { FILE_ATTRIBUTE_ARCHIVE };
        set_attributes(path, meta.file_attributes() & kept | archive)?;
    }
    if access == Access::Same && meta.is_dir() {
        let _ = copy_access_list(model, path);
    }
    Ok(())
}

/// The named streams of a file, such as the mark that it came from the web.
fn streams(path: &Path) -> Vec<OsString> {
    let mut names = Vec::new();
    let mut found = WIN32_FIND_STREAM_DATA::default();
    // SAFETY: `found` is the structure that this level writes, and a valid handle is closed once.
    unsafe {
        let level = FindStreamInfoStandard;
        let search = FindFirstStreamW(wide(path).as_ptr(), level, (&raw mut found).cast(), 0);
        if search != INVALID_HANDLE_VALUE {
            names.push(until_nul(&found.cStreamName));
            while FindNextStreamW(search, (&raw mut found).cast()) != 0 {
                names.push(until_nul(&found.cStreamName));
            }
            FindClose(search);
        }
    }
    names.retain(|name| name != "::$DATA");
    names
}

fn set_attributes(path: &Path, attributes: u32) -> io::Result<()> {
    // SAFETY: the path is terminated and outlives the call.
    check(unsafe { SetFileAttributesW(wide(path).as_ptr(), attributes) })
}

fn open_entry(path: &Path, rights: u32) -> io::Result<File> {
    let flags = FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT;
    File::options().access_mode(rights).custom_flags(flags).open(path)
}

/// Sets the times of a file or folder.
pub fn set_times(path: &Path, times: FileTimes) -> io::Result<()> {
    open_entry(path, FILE_WRITE_ATTRIBUTES)?.set_times(times)
}

/// Makes a link that leads where the link `from` does.
pub fn copy_link(from: &Path, to: &Path) -> io::Result<()> {
    const JUNCTION_TAG: u32 = 0xA000_0003;
    if !from.symlink_metadata()?.file_type().is_symlink_dir() {
        return std::os::windows::fs::symlink_file(from.read_link()?, to);
    }
    let mut data = [0_u32; MAXIMUM_REPARSE_DATA_BUFFER_SIZE as usize / 4];
    let (source, mut length) = (open_entry(from, 0)?, 0);
    // SAFETY: the handle is open and not overlapped, and `data` has the size that is given.
    check(unsafe {
        let (out, size) = (data.as_mut_ptr().cast(), MAXIMUM_REPARSE_DATA_BUFFER_SIZE);
        let (handle, code) = (source.as_raw_handle(), FSCTL_GET_REPARSE_POINT);
        DeviceIoControl(handle, code, null(), 0, out, size, &mut length, null_mut())
    })?;
    if data[0] != JUNCTION_TAG {
        return std::os::windows::fs::symlink_dir(from.read_link()?, to);
    }
    // A junction stays one, since anyone may make it, while a symbolic link takes a privilege.
    fs::create_dir(to)?;
    let junction = open_entry(to, FILE_GENERIC_WRITE)?;
    // SAFETY: as above; the first `length` bytes of `data` were written there.
    check(unsafe {
        let (handle, code) = (junction.as_raw_handle(), FSCTL_SET_REPARSE_POINT);
        DeviceIoControl(
            handle,
            code,
            data.as_ptr().cast(),
            length,
            null_mut(),
            0,
            &mut 0,
            null_mut(),
        )
    })
}

/// Removes a file or a link.
pub fn remove_leaf(path: &Path, meta: &Metadata) -> io::Result<()> {
    allow_removal(path, meta);
    if meta.file_type().is_symlink_dir() { fs::remove_dir(path) } else { fs::remove_file(path) }
}

/// Lifts the read-only mark that would stop a removal.
pub fn allow_removal(path: &Path, meta: &Metadata) {
    if meta.permissions().readonly() {
        let others = meta.file_attributes() & !FILE_ATTRIBUTE_READONLY;
        let _ = set_attributes(path, others | FILE_ATTRIBUTE_NORMAL);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drives_and_shares_get_their_long_form() {
        for (given, long) in [
            (r"C:\a/b", r"\\?\C:\a\b"),
            (r"\\host\share\a", r"\\?\UNC\host\share\a"),
            (r"\\?\C:\a", r"\\?\C:\a"),
        ] {
            assert_eq!(until_nul(&wide(Path::new(given))), long);
        }
    }
}
