//! The fixture as a program of its own, for the tests: `deskrein-fixture controls|uia|msaa`.

#![windows_subsystem = "windows"]

#[cfg(windows)]
fn main() -> anyhow::Result<()> {
    deskrein_fixture::run(std::env::args().nth(1).as_deref())
}

#[cfg(not(windows))]
fn main() -> Result<(), &'static str> {
    Err("this fixture is for Windows")
}
