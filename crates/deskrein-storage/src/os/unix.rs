//! Linux and macOS.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, File, FileTimes, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, lchown};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, RenameFlags, XattrFlags};
use rustix::io::Errno;

use super::{Access, Identity};

/// Where the Desktop folder is meant to be.
pub fn desktop(home: &Path) -> Option<PathBuf> {
    let config = std::env::var_os("XDG_CONFIG_HOME").map_or(home.join(".config"), PathBuf::from);
    let listed = fs::read_to_string(config.join("user-dirs.dirs")).unwrap_or_default();
    let line = listed.lines().find_map(|line| line.strip_prefix("XDG_DESKTOP_DIR="));
    let folder = line.map_or("Desktop", |value| value.trim().trim_matches('"'));
    Some(home.join(folder.strip_prefix("$HOME/").unwrap_or(folder)))
}

/// The code page of programs that know no Unicode, where the system has one.
pub fn code_page() -> Option<u32> {
    None
}

/// Whether this process is part of an MSIX package, whose writes Windows may keep private.
pub fn is_packaged() -> bool {
    false
}

/// Why no ordinary file can have this path.
pub fn unusable(_: &Path) -> Option<&'static str> {
    None
}

/// The name of an existing entry as its folder spells it, where letter case may differ.
pub fn stored_name(path: &Path) -> Option<OsString> {
    if cfg!(target_os = "linux") || path.is_symlink() {
        return None;
    }
    path.canonicalize().ok()?.file_name().map(Into::into)
}

/// The identity of what `path` leads to, and whether it is a file with several names.
pub fn identify(path: &Path) -> Option<(Identity, bool)> {
    let meta = path.metadata().ok()?;
    Some(((meta.dev(), meta.ino()), meta.is_file() && meta.nlink() > 1))
}

/// Whether another program's open handle may be the cause.
pub fn may_be_in_use(_: &io::Error) -> bool {
    false
}

/// Whether reading the file would first fetch it from a cloud service.
pub fn is_remote(_: &Metadata) -> bool {
    false
}

/// Makes a folder, and any above it, that only this user can open.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// Renames, and fails if `to` exists.
pub fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    match rustix::fs::renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
        // NFS and some FUSE file systems know no such flag.
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => match to.symlink_metadata() {
            Ok(_) => Err(io::ErrorKind::AlreadyExists.into()),
            Err(_) => fs::rename(from, to),
        },
        other => Ok(other?),
    }
}

/// Starts a file that [`finish_like`] will make like `model`. Until then nobody else can read it.
pub fn create_like(path: &Path, _model: &Path, _: &Metadata, _: Access) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(0o600).open(path)
}

/// Gives a file or folder the owner, mode and extended attributes of `model`, as far as this user
/// may and the file system has them.
pub fn finish_like(path: &Path, model: &Path, meta: &Metadata, access: Access) -> io::Result<()> {
    let owned = access != Access::Copy && lchown(path, Some(meta.uid()), Some(meta.gid())).is_ok();
    if access != Access::Copy && !owned {
        let _ = lchown(path, None, Some(meta.gid()));
    }
    // Linux allows neither the list nor one value to be longer.
    let (mut names, mut value) = (vec![0; 1 << 16], vec![0; 1 << 16]);
    let listed = rustix::fs::listxattr(model, &mut names[..]).unwrap_or(0);
    if access != Access::Copy {
        let _ = rustix::fs::removexattr(path, "system.posix_acl_access");
    }
    for name in names[..listed].split(|&byte| byte == 0).filter(|name| !name.is_empty()) {
        // Capabilities and signatures vouch for the old content.
        let vouches = name.starts_with(b"security.") && name != b"security.selinux";
        let of_access = name.starts_with(b"security.") || name.starts_with(b"system.");
        if vouches || (of_access && access == Access::Copy) {
            continue;
        }
        if let Ok(length) = rustix::fs::getxattr(model, name, &mut value[..]) {
            let _ = rustix::fs::setxattr(path, name, &value[..length], XattrFlags::empty());
        }
    }
    let mode = meta.mode() & if owned || meta.is_dir() { 0o7777 } else { 0o777 };
    match fs::set_permissions(path, Permissions::from_mode(mode)) {
        // FAT has no modes, and says so in either way.
        Err(e) if matches!(Errno::from_io_error(&e), Some(Errno::PERM | Errno::NOTSUP)) => Ok(()),
        other => other,
    }
}

/// Sets the times of a file or folder.
pub fn set_times(path: &Path, times: FileTimes) -> io::Result<()> {
    File::open(path)?.set_times(times)
}

/// Makes a link that leads where the link `from` does.
pub fn copy_link(from: &Path, to: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(from.read_link()?, to)
}

/// Removes a file or a link.
pub fn remove_leaf(path: &Path, _: &Metadata) -> io::Result<()> {
    fs::remove_file(path)
}

/// Lifts the read-only mark that would stop a removal.
pub fn allow_removal(path: &Path, meta: &Metadata) {
    if meta.mode() & 0o700 != 0o700 {
        let _ = fs::set_permissions(path, Permissions::from_mode(meta.mode() | 0o700));
    }
}
