//! The registry API. Names are UTF-16 as stored, since not all are valid Unicode.

use std::io::{self, ErrorKind};
use std::ptr::{null, null_mut};

use windows_sys::Wdk::System::Registry::NtDeleteKey;
use windows_sys::Win32::Foundation::*;
use windows_sys::Win32::Security::{DACL_SECURITY_INFORMATION, SECURITY_ATTRIBUTES};
pub use windows_sys::Win32::Storage::FileSystem::DELETE;
use windows_sys::Win32::System::Registry::*;
pub use windows_sys::Win32::System::Registry::{KEY_READ, KEY_SET_VALUE, REG_LINK};

use windows_sys::Win32::UI::WindowsAndMessaging::{
    HWND_BROADCAST, SMTO_ABORTIFHUNG, SendMessageTimeoutW, WM_SETTINGCHANGE,
};

use super::{Hive, KeyPath, Value, View};

pub type Name = Vec<u16>;

pub fn name(text: &str) -> Name {
    text.encode_utf16().collect()
}

fn terminated(name: &[u16]) -> Name {
    [name, &[0]].concat()
}

fn check(status: WIN32_ERROR) -> io::Result<()> {
    if status == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(status.cast_signed())) }
}

fn found<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Tells Explorer, which starts the user's programs, to read their variables again.
pub fn announce_environment() {
    const EACH_WINDOW_MS: u32 = 100;
    let topic = terminated(&name("Environment"));
    // SAFETY: the topic is terminated and outlives the call, and no result is asked for.
    unsafe {
        let topic = topic.as_ptr() as isize;
        SendMessageTimeoutW(
            HWND_BROADCAST,
            WM_SETTINGCHANGE,
            0,
            topic,
            SMTO_ABORTIFHUNG,
            EACH_WINDOW_MS,
            null_mut(),
        );
    }
}

/// Whether opening a link gives the key that it leads to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Links {
    Follow,
    Stay,
}

/// An open key.
pub struct Key {
    handle: HKEY,
    view: u32,
    owned: bool,
}

impl Drop for Key {
    fn drop(&mut self) {
        if self.owned {
            // SAFETY: the handle is open, and is not used again.
            unsafe { RegCloseKey(self.handle) };
        }
    }
}

impl Key {
    /// The root above `path`, and the rest of the way.
    pub fn root(path: &KeyPath) -> (Self, Name) {
        let handle = match path.hive {
            Hive::CurrentUser => HKEY_CURRENT_USER,
            Hive::LocalMachine => HKEY_LOCAL_MACHINE,
            Hive::ClassesRoot => HKEY_CLASSES_ROOT,
            Hive::Users => HKEY_USERS,
            Hive::CurrentConfig => HKEY_CURRENT_CONFIG,
        };
        let view = if path.view == View::Bits32 { KEY_WOW64_32KEY } else { KEY_WOW64_64KEY };
        (Self { handle, view, owned: false }, name(&path.names.join("\\")))
    }

    pub fn at(path: &KeyPath, rights: u32, links: Links) -> io::Result<Option<Self>> {
        let (root, rest) = Self::root(path);
        root.open(&rest, rights, links)
    }

    pub fn open(&self, name: &[u16], rights: u32, links: Links) -> io::Result<Option<Self>> {
        let options = if links == Links::Stay { REG_OPTION_OPEN_LINK } else { 0 };
        let (name, mut handle) = (terminated(name), null_mut());
        // SAFETY: the handle is open and the name is terminated.
        let status = unsafe {
            RegOpenKeyExW(self.handle, name.as_ptr(), options, rights | self.view, &mut handle)
        };
        found(check(status).map(|()| Self { handle, view: self.view, owned: true }))
    }

    /// Opens a key for writing, first making it and those above it where they are missing.
    /// `security` is what [`Self::security`] gave, or empty.
    pub fn create(&self, name: &[u16], link: bool, security: &[u32]) -> io::Result<Self> {
        let attributes = SECURITY_ATTRIBUTES {
            nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
            lpSecurityDescriptor: if security.is_empty() {
                null_mut()
            } else {
                security.as_ptr().cast_mut().cast()
            },
            bInheritHandle: 0,
        };
        let (options, more) = if link { (REG_OPTION_CREATE_LINK, KEY_CREATE_LINK) } else { (0, 0) };
        let rights = KEY_READ | KEY_WRITE | more | self.view;
        let (name, mut handle) = (terminated(name), null_mut());
        // SAFETY: the handle is open, the name is terminated, and the descriptor is only read.
        let mut create = |options| unsafe {
            let name = name.as_ptr();
            RegCreateKeyExW(
                self.handle,
                name,
                0,
                null(),
                options,
                rights,
                &attributes,
                &mut handle,
                null_mut(),
            )
        };
        match create(options) {
            ERROR_CHILD_MUST_BE_VOLATILE => check(create(options | REG_OPTION_VOLATILE))?,
            status => check(status)?,
        }
        Ok(Self { handle, view: self.view, owned: true })
    }

    pub fn get(&self, name: &[u16]) -> io::Result<Option<Value>> {
        let (name, mut kind, mut data) = (terminated(name), 0, vec![0_u8; 512]);
        loop {
            let mut size = data.len() as u32;
            // SAFETY: the handle is open, the name is terminated, and `data` has `size` bytes.
            let status = unsafe {
                RegQueryValueExW(
                    self.handle,
                    name.as_ptr(),
                    null(),
                    &mut kind,
                    data.as_mut_ptr(),
                    &mut size,
                )
            };
            data.resize(size as usize, 0);
            if status != ERROR_MORE_DATA {
                return found(check(status).map(|()| Value { kind, data }));
            }
        }
    }

    /// Sets a value, or with `None` deletes it.
    pub fn put(&self, name: &[u16], value: Option<&Value>) -> io::Result<()> {
        let name = terminated(name);
        let Some(Value { kind, data }) = value else {
            // SAFETY: the handle is open and the name is terminated.
            return check(unsafe { RegDeleteValueW(self.handle, name.as_ptr()) });
        };
        // Windows looks just past the end of a string that has no terminator.
        let padded = [data, &[0, 0][..]].concat();
        // SAFETY: as above, and `padded` has more bytes than are given.
        check(unsafe {
            RegSetValueExW(self.handle, name.as_ptr(), 0, *kind, padded.as_ptr(), data.len() as u32)
        })
    }

    fn names(
        mut next: impl FnMut(u32, *mut u16, &mut u32) -> WIN32_ERROR,
    ) -> io::Result<Vec<Name>> {
        let (mut names, mut buffer) = (Vec::new(), vec![0_u16; 16_384]);
        loop {
            let mut length = buffer.len() as u32;
            match next(names.len() as u32, buffer.as_mut_ptr(), &mut length) {
                ERROR_NO_MORE_ITEMS => return Ok(names),
                status => check(status)?,
            }
            names.push(buffer[..length as usize].to_vec());
        }
    }

    pub fn value_names(&self) -> io::Result<Vec<Name>> {
        // SAFETY: the handle is open, and `buffer` has `length` units.
        Self::names(|index, buffer, length| unsafe {
            RegEnumValueW(
                self.handle,
                index,
                buffer,
                length,
                null(),
                null_mut(),
                null_mut(),
                null_mut(),
            )
        })
    }

    pub fn key_names(&self) -> io::Result<Vec<Name>> {
        // SAFETY: the handle is open, and `buffer` has `length` units.
        Self::names(|index, buffer, length| unsafe {
            RegEnumKeyExW(
                self.handle,
                index,
                buffer,
                length,
                null(),
                null_mut(),
                null_mut(),
                null_mut(),
            )
        })
    }

    /// Its access list as a self-contained descriptor, in words so that it stays aligned.
    pub fn security(&self) -> io::Result<Vec<u32>> {
        let mut words = vec![0_u32; 128];
        loop {
            let mut size = words.len() as u32 * 4;
            // SAFETY: the handle is open, and `words` has `size` bytes.
            let status = unsafe {
                RegGetKeySecurity(
                    self.handle,
                    DACL_SECURITY_INFORMATION,
                    words.as_mut_ptr().cast(),
                    &mut size,
                )
            };
            words.resize(size.div_ceil(4) as usize, 0);
            if status != ERROR_INSUFFICIENT_BUFFER {
                return check(status).map(|()| words);
            }
        }
    }

    /// Deletes this very key, which has no subkeys. Deleting by name would follow a link.
    pub fn delete(self) -> io::Result<()> {
        // SAFETY: the handle is open; the second call only maps a number.
        check(unsafe { RtlNtStatusToDosError(NtDeleteKey(self.handle)) })
    }
}
