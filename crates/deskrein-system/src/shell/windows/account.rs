//! What a log-on would put in the environment now, so that a program installed a moment ago is found.

use std::ffi::OsString;
use std::os::windows::ffi::OsStringExt;

use parking_lot::Mutex;
use windows::Win32::Foundation::{FILETIME, HANDLE};
use windows::Win32::Security::{TOKEN_DUPLICATE, TOKEN_IMPERSONATE, TOKEN_QUERY};
use windows::Win32::System::Environment::{CreateEnvironmentBlock, DestroyEnvironmentBlock};
use windows::Win32::System::Registry::{
    HKEY, HKEY_CURRENT_USER, HKEY_LOCAL_MACHINE, KEY_QUERY_VALUE, RegCloseKey, RegOpenKeyExW,
    RegQueryInfoKeyW,
};
use windows::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};
use windows::core::{PCWSTR, w};

use crate::win32;

type Variables = Vec<(OsString, OsString)>;

pub(in crate::shell) fn logon_variables() -> Variables {
    /// Building them takes milliseconds, so they are kept until the registry changes.
    static KEPT: Mutex<Option<([FILETIME; 2], Variables)>> = Mutex::new(None);
    let machine = w!(r"SYSTEM\CurrentControlSet\Control\Session Manager\Environment");
    let times =
        [written(HKEY_LOCAL_MACHINE, machine), written(HKEY_CURRENT_USER, w!("Environment"))];
    let mut kept = KEPT.lock();
    kept.take_if(|(then, _)| *then != times);
    kept.get_or_insert_with(|| (times, build().unwrap_or_default())).1.clone()
}

/// When a registry key last changed.
fn written(root: HKEY, path: PCWSTR) -> FILETIME {
    let (mut key, mut time) = (HKEY::default(), FILETIME::default());
    // SAFETY: `path` is a literal, the key is closed once, and the out pointers are to locals.
    unsafe {
        if RegOpenKeyExW(root, path, None, KEY_QUERY_VALUE, &mut key).is_ok() {
            let time = Some(&raw mut time);
            let _ = RegQueryInfoKeyW(
                key, None, None, None, None, None, None, None, None, None, None, time,
            );
            let _ = RegCloseKey(key);
        }
    }
    time
}

fn build() -> windows::core::Result<Variables> {
    let (mut token, mut block, mut variables) = (HANDLE::default(), std::ptr::null_mut(), vec![]);
    // SAFETY: the token is ours alone. The block is a run of strings that each end in NUL, up to
    // an empty one, and is not read after it is destroyed.
    unsafe {
        let access = TOKEN_QUERY | TOKEN_DUPLICATE | TOKEN_IMPERSONATE;
        OpenProcessToken(GetCurrentProcess(), access, &mut token)?;
        let token = win32::own(token);
        CreateEnvironmentBlock(&mut block, Some(win32::raw(&token)), false)?;
        let mut next = PCWSTR(block.cast());
        while !next.is_empty() {
            let entry = next.as_wide();
            if let Some(at) = entry.iter().position(|c| *c == u16::from(b'=')).filter(|at| *at > 0)
            {
                let [name, value] = [&entry[..at], &entry[at + 1..]].map(OsString::from_wide);
                variables.push((name, value));
            }
            next = PCWSTR(next.0.add(entry.len() + 1));
        }
        DestroyEnvironmentBlock(block)?;
    }
    Ok(variables)
}
