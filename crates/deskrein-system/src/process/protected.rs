//! The processes that `Process` never ends.

use deskrein_core::{Code, Error, Result, text};

use super::table::{Row, stem};

const WINDOWS: &str = "csrss dwm explorer fontdrvhost logonui lsaiso lsass registry services sihost \
    smss svchost system wininit winlogon";
const MACOS: &str = "controlcenter dock finder kernel_task launchd loginwindow systemuiserver \
    windowserver";
const LINUX: &str = "at-spi-bus-launcher at-spi2-registryd cinnamon cinnamon-session cosmic-comp \
    dbus-broker dbus-broker-launch dbus-daemon gdm gdm3 gnome-session-binary gnome-shell hyprland \
    i3 init ksmserver kwin_wayland kwin_x11 labwc lightdm lxqt-session lxsession marco mate-session \
    mutter niri openbox plasmashell sddm sway systemd systemd-logind weston x xfce4-session xfwm4 \
    xephyr xorg xvfb xvnc xwayland";

const HERE: &str = match (cfg!(windows), cfg!(target_os = "macos")) {
    (true, _) => WINDOWS,
    (_, true) => MACOS,
    _ => LINUX,
};

fn refusal(what: impl std::fmt::Display, why: &str) -> Error {
    Error::new(Code::ProtectedProcess, format!("Error: PROTECTED_PROCESS: {what} {why}."))
}

fn is_listed(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|listed| listed == stem(name))
}

const NEEDED: &str = "is needed by the desktop or the system. Nothing was ended";

/// Refuses a name that the desktop depends on, whether or not it is running.
pub(super) fn check_name(name: &str) -> Result<()> {
    if is_listed(HERE, name) { Err(refusal(text::word(name), NEEDED)) } else { Ok(()) }
}

/// Refuses what the desktop depends on, what the system calls `critical`, and every process of this program.
pub(super) fn check(row: &Row, critical: bool) -> Result<()> {
    if critical || is_listed(HERE, &row.name) {
        return Err(refusal(row, NEEDED));
    }
    let same_program = row.program.is_some() && row.program == std::env::current_exe().ok();
    if row.pid == std::process::id() || same_program || row.is_called("deskrein") {
        return Err(refusal(row, "is deskrein itself. Nothing was ended"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_name_is_protected() {
        for (list, name) in [(WINDOWS, "Explorer.EXE"), (MACOS, "WindowServer"), (LINUX, "Xorg")] {
            assert!(is_listed(list, name), "{name}");
        }
        for (list, name) in [(WINDOWS, "iexplorer.exe"), (MACOS, "Docker"), (LINUX, "xorg-notes")] {
            assert!(!is_listed(list, name), "{name}");
        }
    }
}
