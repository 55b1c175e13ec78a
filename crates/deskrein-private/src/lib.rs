//! A Linux desktop of deskrein's own: an X server, a session bus, accessibility and a window manager.
//!
//! A [`Session`] starts those, for the server and for the test lab alike. [`relaunch`] runs this
//! program again on one, beneath a process that ends all that it leaves.
#![cfg(target_os = "linux")]

mod bus;
mod family;
mod packages;
mod session;
mod variables;
mod warden;
mod x11;

use std::fmt;

pub use session::Session;
pub use warden::{OUTLIVES, current, outer_variables, relaunch};
pub use x11::X11;

/// Why a desktop did not start, in sentences for the person.
#[derive(Debug)]
pub struct Error(String);

/// What starting a desktop gives.
pub type Result<T> = std::result::Result<T, Error>;

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

/// Makes the error for a system call that failed while trying to `verb`.
fn cannot<E: fmt::Display>(verb: impl fmt::Display) -> impl FnOnce(E) -> Error {
    move |cause| Error(format!("Cannot {verb}: {cause}."))
}
