//! What a log-in would have put in the environment.

use std::env;
use std::ffi::{CStr, OsStr, OsString};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

const SYSTEM_FOLDERS: [&str; 7] =
    ["/opt/homebrew/bin", "/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin", "/snap/bin"];
/// Where installers put programs below the home folder, and add to `PATH` in a profile that is
/// not read here.
const HOME_FOLDERS: [&str; 3] = [".local/bin", ".cargo/bin", "bin"];

/// The name, home folder and shell of this user. It may come from a directory server, so it is
/// asked for once.
static ACCOUNT: LazyLock<Option<[OsString; 3]>> = LazyLock::new(|| {
    let (mut entry, mut found) = (MaybeUninit::<libc::passwd>::uninit(), std::ptr::null_mut());
    let mut strings = vec![0; 16 << 10];
    let user = rustix::process::getuid().as_raw();
    // SAFETY: every pointer is to live memory of the size given. `found` stays null or points to
    // `entry`, filled in, whose non-null strings end in NUL inside `strings`.
    unsafe {
        libc::getpwuid_r(user, entry.as_mut_ptr(), strings.as_mut_ptr(), strings.len(), &mut found);
        let entry = found.as_ref()?;
        let fields = [entry.pw_name, entry.pw_dir, entry.pw_shell];
        let text = |field| OsStr::from_bytes(CStr::from_ptr(field).to_bytes()).to_owned();
        fields.iter().all(|field| !field.is_null()).then(|| fields.map(|field| text(field)))
    }
});

pub(in crate::shell) fn logon_variables() -> Vec<(OsString, OsString)> {
    let language = if cfg!(target_os = "macos") { "en_US.UTF-8" } else { "C.UTF-8" };
    let mut variables = vec![("LANG", language.into())];
    let mut folders = Vec::from(SYSTEM_FOLDERS.map(PathBuf::from));
    if let Some([name, home, shell]) = ACCOUNT.clone() {
        folders.extend(HOME_FOLDERS.map(|folder| Path::new(&home).join(folder)));
        variables.extend([("USER", name.clone()), ("LOGNAME", name)]);
        variables.extend([("HOME", home), ("SHELL", shell)]);
    }
    folders.retain(|folder| folder.is_dir());
    variables.extend(env::join_paths(folders).map(|path| ("PATH", path)));
    variables.into_iter().map(|(name, value)| (name.into(), value)).collect()
}
