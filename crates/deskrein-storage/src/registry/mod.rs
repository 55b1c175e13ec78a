//! The Windows registry. Paths and values are parsed by portable code; the rest exists on Windows.

#[cfg(windows)]
mod change;
mod key_path;
#[cfg(windows)]
mod modes;
#[cfg(windows)]
mod native;
mod value;

#[cfg(windows)]
pub(crate) use change::Change;
pub use key_path::{Hive, KeyPath, View};
#[cfg(windows)]
pub use modes::{delete_key, delete_value, get, list, set};
pub use value::{Kind, Value};
