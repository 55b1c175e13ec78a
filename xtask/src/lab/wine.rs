//! Wine 10, unpacked from Debian 13's packages. Debian 12's Wine 8 cannot start a Rust program.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::{Lab, packages};
use crate::command::{self, Run};

const SUITE: &str = "trixie";
const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";
const DEBS: [&str; 6] = ["fonts-wine", "libc6", "libwine", "libz-mingw-w64", "wine", "wine64"];

/// The two programs of a Wine installation.
pub struct Programs {
    /// Runs a Windows program.
    pub loader: PathBuf,
    /// Serves one prefix.
    pub server: PathBuf,
}

impl Lab {
    /// Wine 10. Where that cannot be had from a Debian mirror, the system's, if it is as new.
    pub fn wine(&self) -> Result<Programs> {
        packages::install(packages::WINE)?;
        let installed = self.once("wine", "Wine 10 from Debian 13", |root| {
            let mirror = packages::debian_mirror()?.context("this machine has no Debian mirror")?;
            download(&mirror, root)?;
            relocate(root)
        });
        match installed {
            Ok(root) => {
                let bin = root.join("usr/lib/wine");
                Ok(Programs { loader: bin.join("wine64"), server: bin.join("wineserver64") })
            }
            Err(error) => {
                let system = system_wine().ok_or(error);
                let system = system.context("install Wine 10 or later, or use `test --native`")?;
                eprintln!("Using {} instead", system.loader.display());
                Ok(system)
            }
        }
    }
}

fn system_wine() -> Option<Programs> {
    let (loader, server) = (command::find("wine")?, command::find("wineserver")?);
    let version = Command::new(&loader).arg("--version").read().ok()?;
    let major: u32 = version.strip_prefix("wine-")?.split('.').next()?.parse().ok()?;
    (major >= 10).then_some(Programs { loader, server })
}

/// Unpacks the packages into `root`, through an apt state of its own: the system's is not touched.
fn download(mirror: &str, root: &Path) -> Result<()> {
    let apt = root.join("apt");
    let (sources, lists, debs) = (apt.join("sources.list"), apt.join("lists"), apt.join("debs"));
    fs::create_dir_all(lists.join("partial"))?;
    fs::create_dir_all(&debs)?;
    fs::write(&sources, format!("deb [signed-by={KEYRING}] {mirror} {SUITE} main\n"))?;
    let options = [
        format!("Dir::Etc::sourcelist={}", sources.display()),
        format!("Dir::State::lists={}", lists.display()),
        format!("Dir::Cache={}", apt.display()),
        "Dir::Etc::sourceparts=-".into(),
        "Dir::State::status=/dev/null".into(),
        "APT::Sandbox::User=root".into(),
    ];
    let apt_get = || {
        let mut command = Command::new("apt-get");
        command.current_dir(&debs).arg("-qq").args(options.iter().flat_map(|o| ["-o", o]));
        command
    };
    apt_get().arg("update").run_aside()?;
    apt_get().arg("download").args(DEBS).run_aside()?;
    for deb in fs::read_dir(&debs)? {
        Command::new("dpkg-deb").arg("--extract").arg(deb?.path()).arg(root).run_aside()?;
    }
    Ok(fs::remove_dir_all(apt)?)
}

/// Makes the unpacked files work from `root`, on the C library that came with them.
fn relocate(root: &Path) -> Result<()> {
    let (bin, lib) = (root.join("usr/lib/wine"), root.join("usr/lib/x86_64-linux-gnu"));
    for program in ["wine64", "wineserver64"] {
        let mut patch = Command::new("patchelf");
        patch.arg("--set-interpreter").arg(lib.join("ld-linux-x86-64.so.2"));
        patch
            .args(["--force-rpath", "--set-rpath"])
            .arg(&lib)
            .arg(bin.join(program))
            .run_aside()?;
    }
    let link = |to: &str, at: PathBuf| Command::new("ln").args(["-sfn", to]).arg(at).run_aside();
    // The packaged script of this name would start the system's server.
    link("wineserver64", bin.join("wineserver"))?;
    // The server looks for its code pages one folder deeper than they are.
    link(".", root.join("usr/share/wine/wine"))?;

    // Wine loads zlib only if its DOS stub has this mark, which the package adds when installed.
    const MARK: &[u8; 32] = b"Wine builtin DLL\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0";
    let mut zlib = fs::read(root.join("usr/x86_64-w64-mingw32/lib/zlib1.dll"))?;
    zlib.get_mut(64..96).context("zlib1.dll is cut short")?.copy_from_slice(MARK);
    Ok(fs::write(lib.join("wine/x86_64-windows/zlib1.dll"), zlib)?)
}
