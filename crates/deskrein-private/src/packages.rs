//! What must be installed, and the command that installs it.

use std::path::PathBuf;

use crate::{Error, Result};

/// The session bus starts the accessibility bus by this file.
pub(crate) const ACCESSIBILITY: &str = "org.a11y.Bus.service";

/// The systems, by their ids in os-release, and how each installs.
const INSTALLERS: [(&[&str], &str); 3] = [
    (&["debian", "ubuntu"], "sudo apt install"),
    (&["fedora", "rhel"], "sudo dnf install"),
    (&["arch"], "sudo pacman -S"),
];

/// Each part's package, in the order of [`INSTALLERS`].
const PACKAGES: [(&str, [&str; 3]); 6] = [
    ("Xvfb", ["xvfb", "xorg-x11-server-Xvfb", "xorg-server-xvfb"]),
    ("Xephyr", ["xserver-xephyr", "xorg-x11-server-Xephyr", "xorg-server-xephyr"]),
    ("dbus-daemon", ["dbus", "dbus-daemon", "dbus"]),
    ("dbus-send", ["dbus", "dbus-tools", "dbus"]),
    ("openbox", ["openbox", "openbox", "openbox"]),
    (ACCESSIBILITY, ["at-spi2-core", "at-spi2-core", "at-spi2-core"]),
];

/// Fails unless all of `parts` are installed, and names all that are not.
pub(crate) fn require(parts: &[&str]) -> Result<()> {
    let missing: Vec<&str> = parts.iter().copied().filter(|part| !is_installed(part)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let release =
        std::fs::read("/etc/os-release").or_else(|_| std::fs::read("/usr/lib/os-release"));
    Err(Error(advice(&missing, &String::from_utf8_lossy(&release.unwrap_or_default()))))
}

/// Where the system's desktop entries and bus services are.
pub(crate) fn data_folders() -> Vec<PathBuf> {
    folders("XDG_DATA_DIRS", "/usr/local/share:/usr/share")
}

fn folders(variable: &str, usual: &str) -> Vec<PathBuf> {
    let named = std::env::var_os(variable).filter(|list| !list.is_empty());
    std::env::split_paths(&named.unwrap_or(usual.into())).collect()
}

fn is_installed(part: &str) -> bool {
    if part == ACCESSIBILITY {
        let mut all = data_folders().into_iter().chain(["/usr/share".into()]);
        return all.any(|folder| folder.join("dbus-1/services").join(part).is_file());
    }
    folders("PATH", "/bin:/usr/bin").iter().any(|folder| folder.join(part).is_file())
}

fn advice(missing: &[&str], os_release: &str) -> String {
    let pairs = os_release.trim_start_matches('\u{feff}').lines().filter_map(|l| l.split_once('='));
    let ids = pairs.filter(|(key, _)| matches!(key.trim(), "ID" | "ID_LIKE"));
    let mut ids = ids.flat_map(|(_, value)| value.split([' ', '"', '\'']));
    let system = ids.find_map(|id| INSTALLERS.iter().position(|(ids, _)| ids.contains(&id)));
    let known = PACKAGES.iter().filter(|(part, _)| missing.contains(part));
    let mut packages: Vec<_> = known.map(|(_, names)| names[system.unwrap_or(0)]).collect();
    packages.dedup();
    let names = missing.iter().map(|part| if *part == ACCESSIBILITY { "AT-SPI" } else { part });
    let (names, packages) = (Vec::from_iter(names).join(", "), packages.join(" "));
    match system {
        Some(at) => {
            format!("A private desktop needs {names}. Run: {} {packages}", INSTALLERS[at].1)
        }
        None => format!("A private desktop needs {names}. Install what Debian calls {packages}."),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_system_gets_its_own_command() {
        let missing = ["Xvfb", "dbus-daemon", "dbus-send"];
        for (release, way_out) in [
            ("NAME=\"Arch\"\nID=debian\n", "Run: sudo apt install xvfb dbus"),
            ("ID=pop\r\nID_LIKE='ubuntu debian'\r\n", "Run: sudo apt install xvfb dbus"),
            (
                "ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"",
                "Run: sudo dnf install xorg-x11-server-Xvfb dbus-daemon dbus-tools",
            ),
            ("VERSION_ID=debian\nID_LIKE=arch", "Run: sudo pacman -S xorg-server-xvfb dbus"),
            ("ID=nixos\n#ID=arch", "Install what Debian calls xvfb dbus."),
            ("", "Install what Debian calls xvfb dbus."),
        ] {
            let expected =
                format!("A private desktop needs Xvfb, dbus-daemon, dbus-send. {way_out}");
            assert_eq!(advice(&missing, release), expected);
        }
    }
}
