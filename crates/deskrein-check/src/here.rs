//! The desktop that `deskrein check` was started on, which is a person's own.

use std::cell::OnceCell;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::{Flavour, Scratch, Venue};

/// The program name that the fixtures run under, and the one app that the server may touch. Linux
/// keeps 15 characters of it, and the server never operates an app called `deskrein`.
pub(crate) const FIXTURE_APP: &str = "deskrein-check";

/// The hidden command with which the binary runs as the Win32 fixture.
pub const FIXTURE_COMMAND: &str = "check-fixture";

/// The name and text of each file in `fixtures/`.
const SCRIPTS: &[(&str, &str)] = cfg_select! {
    target_os = "linux" => { include!(concat!(env!("OUT_DIR"), "/scripts.rs")) }
    _ => { &[] }
};

pub(crate) struct Here {
    scratch: Scratch,
    scripts: PathBuf,
    /// The deskrein binary.
    pub program: PathBuf,
    toolkit: Option<&'static Flavour>,
    flavour: OnceCell<Result<&'static Flavour, String>>,
}

impl Here {
    pub fn new(program: PathBuf, toolkit: Option<&'static Flavour>, keep: bool) -> Result<Self> {
        let scratch = Scratch::named("deskrein_check_", keep)?;
        std::fs::create_dir(scratch.path().join("tmp"))?;
        let scripts = scratch.path().join("scripts");
        for (name, text) in SCRIPTS {
            std::fs::create_dir_all(&scripts)?;
            std::fs::write(scripts.join(name), text)?;
        }
        Ok(Self { scratch, scripts, program, toolkit, flavour: OnceCell::new() })
    }

    /// The toolkit that was asked for, else the first that this machine has; or what to install.
    pub fn flavour(&self) -> Result<&'static Flavour, String> {
        let choose = || {
            let candidates = self.toolkit.map_or(Flavour::all(), std::slice::from_ref);
            let mut lacks = Vec::new();
            for flavour in candidates {
                match flavour.lacks(self) {
                    None => return Ok(flavour),
                    Some(lack) => lacks.push(lack),
                }
            }
            Err(lacks.into_iter().next().unwrap_or("This system has no fixture app.".into()))
        };
        self.flavour.get_or_init(choose).clone()
    }

    /// The toolkit, if a check has needed one.
    pub fn flavour_in_use(&self) -> Option<&'static Flavour> {
        self.flavour.get()?.clone().ok()
    }

    fn fixture_path(&self) -> PathBuf {
        self.folder().join(format!("{FIXTURE_APP}{}", std::env::consts::EXE_SUFFIX))
    }
}

/// Windows, or its virus scanner, holds a program's file for a moment after that has ended.
#[cfg(windows)]
impl Drop for Here {
    fn drop(&mut self) {
        let copy = self.fixture_path();
        for _ in (0..100).take_while(|_| std::fs::remove_file(&copy).is_err() && copy.exists()) {
            std::thread::sleep(std::time::Duration::from_millis(30));
        }
    }
}

/// Whether this desktop is sway, which the fixtures ask to place their windows.
pub(crate) fn is_sway() -> bool {
    std::env::var_os("SWAYSOCK").is_some_and(|socket| Path::new(&socket).exists())
}

/// Keeps the terminal's Ctrl-C from `command`, so that it is still there for the cleaning up.
pub(crate) fn shield(command: &mut Command) {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    #[cfg(windows)]
    std::os::windows::process::CommandExt::creation_flags(
        command,
        windows::Win32::System::Threading::CREATE_NEW_PROCESS_GROUP.0,
    );
}

impl Venue for Here {
    fn command(&self, program: &OsStr) -> Command {
        let mut command = Command::new(program);
        self.scratch.adopt(&mut command);
        shield(&mut command);
        command
    }

    fn folder(&self) -> &Path {
        self.scratch.path()
    }

    fn is_shared(&self) -> bool {
        true
    }

    fn scripts(&self) -> &Path {
        &self.scripts
    }

    fn second_flavour(&self) -> &'static Flavour {
        self.flavour().unwrap_or_else(|lack| crate::skip(lack))
    }

    #[cfg(windows)]
    fn fixture_program(&self) -> Command {
        let copy = self.fixture_path();
        if !copy.exists() {
            std::fs::copy(&self.program, &copy).expect("a copy of deskrein to run as the fixture");
        }
        let mut command = self.command(copy.as_ref());
        command.arg(FIXTURE_COMMAND);
        command
    }

    #[cfg(unix)]
    fn fixture_program(&self) -> Command {
        let link = self.fixture_path();
        if !link.is_symlink() {
            std::os::unix::fs::symlink(crate::stage::PYTHON, &link).expect("a link to Python");
        }
        let mut command = self.command(link.as_ref());
        // Whatever the session says, scenes count real pixels, a toolkit shows its tree, and X11 or
        // sway tells the fixture where its windows are.
        for name in ["GTK_A11Y", "NO_AT_BRIDGE", "PYTHONHOME", "QT_SCREEN_SCALE_FACTORS"] {
            command.env_remove(name);
        }
        // A file dialog would add to the person's recent files, and save its size in their settings.
        command.envs(["TMPDIR", "XDG_DATA_HOME"].map(|name| (name, self.folder().join("tmp"))));
        command.envs([
            ("ACCESSIBILITY_ENABLED", "1"),
            ("DESKREIN_FIXTURE_GUEST", FIXTURE_APP),
            ("GDK_SCALE", "1"),
            ("GSETTINGS_BACKEND", "memory"),
            ("QT_AUTO_SCREEN_SCALE_FACTOR", "0"),
            ("QT_LINUX_ACCESSIBILITY_ALWAYS_ON", "1"),
            ("QT_SCALE_FACTOR", "1"),
        ]);
        if !is_sway() {
            command.envs([("GDK_BACKEND", "x11"), ("QT_QPA_PLATFORM", "xcb")]);
        }
        command
    }
}

/// The version of Wine, if that is what runs this program.
#[cfg(windows)]
pub fn wine_version() -> Option<String> {
    use std::ffi::{CStr, c_char};

    use windows::Win32::System::LibraryLoader::{GetModuleHandleW, GetProcAddress};
    use windows::core::{s, w};

    type Version = unsafe extern "C" fn() -> *const c_char;
    // SAFETY: ntdll is never unloaded. Only Wine's has this function, which takes nothing and
    // returns a static string.
    unsafe {
        let found =
            GetProcAddress(GetModuleHandleW(w!("ntdll.dll")).ok()?, s!("wine_get_version"))?;
        let version = std::mem::transmute::<unsafe extern "system" fn() -> isize, Version>(found);
        Some(CStr::from_ptr(version()).to_string_lossy().into_owned())
    }
}

/// Only a Windows program runs under Wine.
#[cfg(not(windows))]
pub fn wine_version() -> Option<String> {
    None
}
