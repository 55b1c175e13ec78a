//! System packages, by their Debian names.

use std::env;
use std::fs::File;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};

use crate::command::{self, Run};

/// A screenless X server with a window manager.
pub const DISPLAY: &[&str] =
    &["fonts-dejavu-core", "openbox", "x11-xserver-utils", "xauth", "xcompmgr", "xvfb"];

/// The accessibility bus, and the apps and toolkits that the Linux tests drive.
pub const DESKTOP: &[&str] = deskrein_lab::DEBIAN_PACKAGES;

/// What the tests of the system tools run, beyond what a desktop has.
pub const SYSTEM: &[&str] = &["git", "procps"];

/// What a virtual environment is made with.
pub const PYTHON: &[&str] = &["ca-certificates", "python3", "python3-venv"];

/// The linker and C compiler for Windows.
pub const MINGW: &[&str] = &["gcc-mingw-w64-x86-64-win32"];

/// What unpacks Wine, and the libraries it loads.
pub const WINE: &[&str] = &[
    "libfontconfig1",
    "libfreetype6",
    "libunwind8",
    "libxcomposite1",
    "libxcursor1",
    "libxext6",
    "libxfixes3",
    "libxi6",
    "libxinerama1",
    "libxrandr2",
    "libxrender1",
    "libxxf86vm1",
    "patchelf",
];

/// What `lint` runs.
pub const LINT: &[&str] = &["git", "shellcheck"];

/// Every list.
pub const ALL: [&[&str]; 7] = [DISPLAY, DESKTOP, SYSTEM, PYTHON, MINGW, WINE, LINT];

/// Installs those of `packages` that are missing. Off Linux there is nothing to install.
pub fn install(packages: &[&str]) -> Result<()> {
    if !cfg!(target_os = "linux") {
        return Ok(());
    }
    if command::find("apt-get").is_none() {
        eprintln!("No apt here. Assuming you have what Debian calls: {}", packages.join(" "));
        return Ok(());
    }
    let _lock = machine_lock()?;
    // dpkg-query fails if it knows one of the names not at all, and still lists the others.
    let mut query = Command::new("dpkg-query");
    query.args(["--show", "--showformat=${Package} ${db:Status-Status}\n"]).args(packages);
    let states = query.stderr(Stdio::null()).output().context("cannot run dpkg-query")?.stdout;
    let missing = missing(packages, &String::from_utf8_lossy(&states));
    if missing.is_empty() {
        return Ok(());
    }
    eprintln!("Installing system packages: {}", missing.join(" "));
    update_lists()?;
    apt_get()?.args(["install", "--yes", "--no-install-recommends"]).args(missing).run_aside()
}

/// The address of the Debian mirror that this machine uses, if it runs Debian.
pub fn debian_mirror() -> Result<Option<String>> {
    if command::find("apt-get").is_none() {
        return Ok(None);
    }
    let _lock = machine_lock()?;
    let look_up = || -> Result<Option<String>> {
        let query = ["indextargets", "--format", "$(REPO_URI)", "Label: Debian"];
        Ok(Command::new("apt-get").args(query).read()?.lines().next().map(str::to_owned))
    };
    match look_up()? {
        Some(mirror) => Ok(Some(mirror)),
        None => update_lists().and_then(|()| look_up()),
    }
}

/// Keeps two runs of xtask from having apt or rustup change this machine at once.
pub(super) fn machine_lock() -> Result<File> {
    super::lock(&env::current_exe()?.with_file_name("installing.lock"))
}

fn update_lists() -> Result<()> {
    // One broken third-party source fails the update, though the lists we need have arrived.
    if let Err(error) = apt_get()?.arg("update").run_aside() {
        eprintln!("Going on, although {error:#}");
    }
    Ok(())
}

/// apt-get as root, through sudo if need be.
fn apt_get() -> Result<Command> {
    let root = Command::new("id").arg("-u").read()?.trim() == "0";
    let mut command = Command::new(if root { "env" } else { "sudo" });
    if !root {
        command::find("sudo").context("installing system packages needs root or sudo")?;
        command.arg("env");
    }
    command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]);
    command.args(["-o", "DPkg::Lock::Timeout=600", "-o", "Dpkg::Use-Pty=0"]);
    Ok(command)
}

fn missing<'a>(packages: &[&'a str], states: &str) -> Vec<&'a str> {
    let installed: Vec<_> = states.lines().filter_map(|l| l.strip_suffix(" installed")).collect();
    packages.iter().copied().filter(|package| !installed.contains(package)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_fully_installed_package_counts() {
        let states = "a installed\nb not-installed\nc config-files\nd half-installed\n";
        assert_eq!(missing(&["a", "b", "c", "d", "e"], states), ["b", "c", "d", "e"]);
    }
}
