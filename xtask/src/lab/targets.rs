//! The standard library of the other systems: from rustup, or else built from source.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::{Lab, packages};
use crate::command::Run;

/// The Windows target that links on Linux and runs under Wine.
pub const WINDOWS: &str = "x86_64-pc-windows-gnu";

/// The macOS target. It can be checked here, but not linked.
pub const MACOS: &str = "aarch64-apple-darwin";

const STUB_MANIFEST: &str =
    "[package]\nname = 'stub'\nedition = '2024'\n[lib]\npath = 'lib.rs'\n[workspace]\n";
const UNSTABLE: &str = "-Zforce-unstable-if-unmarked";

impl Lab {
    /// Cargo, ready to be given `--target` with this target.
    pub fn cargo_for(&self, target: &str) -> Result<Command> {
        let mut cargo = self.cargo();
        let snake = target.replace('-', "_");
        if target == WINDOWS {
            packages::install(packages::MINGW)?;
        } else {
            // Nothing is linked, so build scripts may believe that their C code compiled.
            cargo.env(format!("CC_{snake}"), "true").env(format!("AR_{snake}"), "true");
        }
        if let Some(sysroot) = self.private_sysroot(target)? {
            let sysroot = sysroot.to_str().context("the lab's path is not UTF-8")?;
            ensure!(!sysroot.contains(' '), "set DESKREIN_LAB to a path without spaces");
            let flags = format!("CARGO_TARGET_{}_RUSTFLAGS", snake.to_uppercase());
            cargo.env(flags, format!("--sysroot={sysroot}"));
        }
        Ok(cargo)
    }

    /// A sysroot for `target`, unless the toolchain has that target or rustup can add it.
    fn private_sysroot(&self, target: &str) -> Result<Option<PathBuf>> {
        let name = format!("sysroot-{target}");
        let lock = packages::machine_lock()?;
        if toolchain_has(target)? {
            return Ok(None);
        }
        if !self.dir.join(&name).exists() {
            eprintln!("Installing the Rust target {target} with rustup");
            let added = Command::new("rustup").args(["target", "add", target]).run_aside();
            if added.is_ok() && toolchain_has(target)? {
                return Ok(None);
            }
        }
        drop(lock);
        let version = Command::new("rustc").arg("--version").read()?;
        let version = version.split_whitespace().nth(1).context("rustc gave no version")?;
        let contents = format!("Rust {version}'s standard library for {target}, from source");
        let build = |sysroot: &Path| {
            let source = self.conda("rust-src", &format!("rust-src=={version}"), "linux-64")?;
            self.build_std(&source.join("lib/rustlib/src/rust/library"), target, sysroot)
        };
        self.once(&name, &contents, build).map(Some)
    }

    fn build_std(&self, source: &Path, target: &str, sysroot: &Path) -> Result<()> {
        let (stub, lib) = (sysroot.join("stub"), sysroot.join(format!("lib/rustlib/{target}/lib")));
        fs::create_dir_all(&stub)?;
        fs::create_dir_all(&lib)?;
        fs::write(stub.join("Cargo.toml"), STUB_MANIFEST)?;
        fs::write(stub.join("lib.rs"), "")?;

        let (verb, kind) = if target == WINDOWS { ("build", "rlib") } else { ("check", "rmeta") };
        self.cargo()
            .current_dir(&stub)
            .args([verb, "--quiet", "--release", "--target", target, "--target-dir", "target"])
            .arg("-Zbuild-std=std,panic_unwind,test")
            .env("RUSTC_BOOTSTRAP", "1")
            .env("RUSTFLAGS", format!("{UNSTABLE} -Cembed-bitcode=yes"))
            // Cargo's only way to take the source from outside the toolchain.
            .env("__CARGO_TESTS_ONLY_SRC_ROOT", source)
            .run_aside()?;
        for entry in fs::read_dir(stub.join(format!("target/{target}/release/deps")))? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.ends_with(kind) && !name.starts_with("libstub-") {
                fs::rename(entry.path(), lib.join(name))?;
            }
        }
        if target == WINDOWS {
            for object in ["rsbegin", "rsend"] {
                Command::new("rustc")
                    .args(["-O", "--target", target, "--emit=obj", "-o"])
                    .arg(lib.join(format!("{object}.o")))
                    .arg(source.join(format!("rtstartup/{object}.rs")))
                    .env("RUSTC_BOOTSTRAP", "1")
                    .run_aside()?;
            }
        }
        Ok(fs::remove_dir_all(stub)?)
    }
}

fn toolchain_has(target: &str) -> Result<bool> {
    let lib =
        Command::new("rustc").args(["--print", "target-libdir", "--target", target]).read()?;
    Ok(fs::read_dir(lib.trim_end()).is_ok_and(|mut files| files.next().is_some()))
}
