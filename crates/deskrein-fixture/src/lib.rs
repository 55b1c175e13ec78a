//! The Win32 app that the tests and `deskrein check` drive.
//!
//! It keeps the contract of `deskrein_check::fixture`. As `controls` it is made of the system's own
//! controls. As `uia` and `msaa` it draws everything itself and has no child windows, so its own
//! UIA provider or its own `IAccessible` is the only way to see into it.

#[cfg(windows)]
mod app;
#[cfg(windows)]
mod modern;

#[cfg(windows)]
pub use app::run;
#[cfg(windows)]
pub use modern::use_modern_controls;
