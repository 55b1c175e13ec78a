//! The panel of this system's back end, on a real desktop, with a fake person and an app as witnesses.
#![cfg(any(target_os = "linux", windows))]

mod dialogs;
mod indicator;
mod input;
mod stage;
#[cfg(windows)]
mod windows;
#[cfg(target_os = "linux")]
mod x11;
