//! The Win32 app that the tests drive: `deskrein-fixture controls|uia|msaa`.
//!
//! It keeps the contract of `deskrein_lab::fixture`. As `controls` it is made of the system's own
//! controls. As `uia` and `msaa` it draws everything itself and has no child windows, so its own
//! UIA provider or its own `IAccessible` is the only way to see into it.

#![windows_subsystem = "windows"]

#[cfg(windows)]
mod app;

#[cfg(windows)]
fn main() -> anyhow::Result<()> {
    app::run()
}

#[cfg(not(windows))]
fn main() -> Result<(), &'static str> {
    Err("this fixture is for Windows")
}
