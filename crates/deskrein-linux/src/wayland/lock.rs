//! Whether the screen is locked. No protocol tells, and keys would be taken for a password.

use std::os::unix::fs::MetadataExt;

use deskrein_core::backend::Windows;
use deskrein_core::{Code, Error, Result};

/// Programs that run only while they lock the screen.
const LOCKERS: [&str; 4] = ["swaylock", "hyprlock", "gtklock", "waylock"];

/// Fails if no window has the keyboard while this user runs a locker on this compositor.
pub(super) fn check_unlocked(windows: &impl Windows) -> Result<()> {
    if windows.keyboard_focus()?.is_some() || !a_locker_runs() {
        return Ok(());
    }
    let message = "The screen is locked. Ask the person to unlock it.";
    Err(Error::new(Code::DesktopUnavailable, message))
}

fn a_locker_runs() -> bool {
    let (user, ours) = (rustix::process::getuid().as_raw(), super::socket_path());
    let locks = |process: std::path::PathBuf| {
        let name = std::fs::read_to_string(process.join("comm")).unwrap_or_default();
        LOCKERS.contains(&name.trim()) && process.metadata().is_ok_and(|it| it.uid() == user) && {
            // One that hides its variables counts.
            let Ok(variables) = std::fs::read_to_string(process.join("environ")) else {
                return true;
            };
            let variable = |wanted: &str| {
                let mut pairs = variables.split('\0').filter_map(|pair| pair.split_once('='));
                pairs.find(|(name, _)| *name == wanted).map(|(_, value)| value.into())
            };
            super::socket_path_of(variable) == ours
        }
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().any(|entry| locks(entry.path()))
}
