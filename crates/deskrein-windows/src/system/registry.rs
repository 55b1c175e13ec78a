//! The few registry values that the back end reads.

use windows::Win32::System::Registry::{
    HKEY, KEY_READ, REG_ROUTINE_FLAGS, RRF_RT_REG_BINARY, RRF_RT_REG_SZ, RegEnumKeyExW,
    RegGetValueW, RegOpenKeyExW,
};
use windows::core::{HSTRING, Owned, PWSTR};

use crate::rules::text::from_wide;

fn value(root: HKEY, path: &str, name: &str, kind: REG_ROUTINE_FLAGS) -> Option<Vec<u8>> {
    let mut bytes = vec![0u8; 8192];
    let mut size = bytes.len() as u32;
    let (path, name, data) = (HSTRING::from(path), HSTRING::from(name), bytes.as_mut_ptr().cast());
    // SAFETY: `size` is the length of the buffer.
    unsafe { RegGetValueW(root, &path, &name, kind, None, Some(data), Some(&mut size)) }
        .ok()
        .ok()?;
    bytes.truncate(size as usize);
    Some(bytes)
}

pub fn bytes(root: HKEY, path: &str, name: &str) -> Option<Vec<u8>> {
    value(root, path, name, RRF_RT_REG_BINARY)
}

/// A string, with its variables expanded if its type asks for that.
pub fn text(root: HKEY, path: &str, name: &str) -> Option<String> {
    let bytes = value(root, path, name, RRF_RT_REG_SZ)?;
    let units: Vec<u16> =
        bytes.as_chunks().0.iter().map(|&pair| u16::from_le_bytes(pair)).collect();
    Some(from_wide(&units))
}

pub fn subkeys(root: HKEY, path: &str) -> Vec<String> {
    let mut key = Owned::<HKEY>::default();
    // SAFETY: the key is written to a place that closes it.
    if unsafe { RegOpenKeyExW(root, &HSTRING::from(path), None, KEY_READ, &mut *key) }.is_err() {
        return Vec::new();
    }
    let name_at = |index| {
        let mut name = [0u16; 256];
        let (buffer, mut length) = (PWSTR(name.as_mut_ptr()), name.len() as u32);
        // SAFETY: `length` is the size of the buffer, which holds the longest name of a key.
        let result = unsafe {
            RegEnumKeyExW(*key, index, Some(buffer), &mut length, None, None, None, None)
        };
        result.is_ok().then(|| from_wide(&name))
    };
    (0..).map_while(name_at).collect()
}
