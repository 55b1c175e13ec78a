//! What the standard library does not offer alike on every system. No decisions are made here.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;
#[cfg(windows)]
mod windows_access;

#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;
#[cfg(windows)]
pub use windows_access::create_private_folder;

/// A volume and the number of a file or folder on it.
pub type Identity = (u64, u64);

/// The identity of what `path` leads to, if that exists and its file system numbers its files.
pub fn identity(path: &std::path::Path) -> Option<Identity> {
    identify(path).map(|(identity, _)| identity).filter(|(_, number)| *number != 0)
}

/// The identity of a file that has several names.
pub fn shared_identity(path: &std::path::Path) -> Option<Identity> {
    identify(path).and_then(|(identity, shared)| shared.then_some(identity))
}

/// Whom a new file belongs to, and who may open it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// As for the file that it replaces. On Windows, failing that is an error.
    Replace,
    /// As for the original, as far as the new place allows.
    Same,
    /// As for any copy: it is ours, and access lists come from its folder.
    Copy,
}
