//! A private X11 session: Xvfb, a session bus, the accessibility bus, openbox and an empty home.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::{DesktopOptions, missing, output_of};
use crate::Scratch;
use crate::wait::poll;

/// Variables that would lead a program back to the desktop of whoever runs the tests.
const FOREIGN: &[&str] = &[
    "ACCESSIBILITY_ENABLED",
    "AT_SPI_BUS_ADDRESS",
    "DBUS_SESSION_BUS_ADDRESS",
    "DISPLAY",
    "GDK_BACKEND",
    "GDK_SCALE",
    "GTK_A11Y",
    "GTK_IM_MODULE",
    "LANGUAGE",
    "LC_ALL",
    "LC_MESSAGES",
    "NO_AT_BRIDGE",
    "QT_IM_MODULE",
    "QT_LINUX_ACCESSIBILITY_ALWAYS_ON",
    "QT_QPA_PLATFORM",
    "SESSION_MANAGER",
    "SWAYSOCK",
    "WAYLAND_DISPLAY",
    "XDG_CURRENT_DESKTOP",
    "XMODIFIERS",
];

const A11Y_BUS: [&str; 6] = ["call", "--session", "-d", "org.a11y.Bus", "-o", "/org/a11y/bus"];

#[derive(Default)]
pub(super) struct Session {
    variables: Vec<(&'static str, OsString)>,
    services: Vec<Child>,
}

impl Session {
    pub(super) fn start(scratch: &Scratch, options: DesktopOptions) -> Result<Self> {
        let mut session = Self::default();
        session.make_folders(scratch.path())?;
        session.start_x(scratch, options.size)?;

        let address = format!("--address=unix:path={}/run/bus", scratch.path().display());
        let args = ["--session", "--nofork", "--print-address=1", &address];
        let bus = session.start_announced(scratch, "dbus-daemon", &args)?;
        session.set("DBUS_SESSION_BUS_ADDRESS", bus);

        session.start_service(scratch, "openbox", &[], Stdio::null())?;
        session.start_accessibility(scratch, options.accessibility)?;
        let managed = || session.run("xprop", &["-root", "_NET_SUPPORTING_WM_CHECK"]);
        managed()?;
        poll(|| managed().ok().filter(|answer| answer.contains("window id")))
            .with_context(|| failed(scratch, "openbox"))?;
        Ok(session)
    }

    pub(super) fn enter(&self, command: &mut Command) {
        for name in FOREIGN {
            command.env_remove(name);
        }
        command.envs(self.variables.iter().map(|(name, value)| (name, value)));
    }

    fn set(&mut self, name: &'static str, value: impl Into<OsString>) {
        self.variables.push((name, value.into()));
    }

    fn make_folders(&mut self, root: &Path) -> Result<()> {
        for (name, folder) in [
            ("HOME", "home"),
            ("XDG_CACHE_HOME", "home/.cache"),
            ("XDG_CONFIG_HOME", "home/.config"),
            ("XDG_DATA_HOME", "home/.local/share"),
            ("XDG_STATE_HOME", "home/.local/state"),
            ("XDG_RUNTIME_DIR", "run"),
            ("TMPDIR", "tmp"),
        ] {
            fs::DirBuilder::new().recursive(true).mode(0o700).create(root.join(folder))?;
            self.set(name, root.join(folder));
        }
        for (name, value) in [
            ("XDG_SESSION_TYPE", "x11"),
            ("LANG", "C.UTF-8"),
            ("GTK_USE_PORTAL", "0"),
            ("GIO_USE_VFS", "local"),
            ("GSK_RENDERER", "cairo"),
        ] {
            self.set(name, value);
        }
        Ok(())
    }

    fn start_x(&mut self, scratch: &Scratch, (width, height): (u32, u32)) -> Result<()> {
        let mut random = [0; 16];
        File::open("/dev/urandom")?.read_exact(&mut random)?;
        let cookie = format!("{:032x}", u128::from_ne_bytes(random));
        let authority = scratch.path().join("Xauthority");
        File::create(&authority)?;
        self.set("XAUTHORITY", &authority);

        // The server takes any cookie in the file, whatever display it is listed under.
        self.run("xauth", &["-q", "add", ":0", ".", &cookie])?;
        let screen = format!("{width}x{height}x24");
        let mut args = vec!["-displayfd", "1", "-screen", "0", &screen, "-dpi", "96", "-noreset"];
        args.extend(["-nolisten", "tcp", "-auth", authority.to_str().context("a UTF-8 path")?]);
        let display = format!(":{}", self.start_announced(scratch, "Xvfb", &args)?);
        self.run("xauth", &["-q", "add", &display, ".", &cookie])?;
        self.set("DISPLAY", display);
        Ok(())
    }

    fn start_accessibility(&mut self, scratch: &Scratch, on: bool) -> Result<()> {
        // The first call makes the session bus start the accessibility bus, and the second its
        // registry. Both inherit our variables, so they end with the desktop.
        let answer =
            self.run("gdbus", &[&A11Y_BUS[..], &["-m", "org.a11y.Bus.GetAddress"]].concat());
        let answer = answer.with_context(|| missing("at-spi-bus-launcher"))?;
        let address = answer.split('\'').nth(1).with_context(|| failed(scratch, "dbus-daemon"))?;
        let registry = ["-d", "org.a11y.atspi.Registry", "-o", "/org/a11y/atspi/accessible/root"];
        let children = ["-m", "org.a11y.atspi.Accessible.GetChildren"];
        self.run("gdbus", &[&["call", "--address", address], &registry[..], &children].concat())?;
        if on {
            let set = ["-m", "org.freedesktop.DBus.Properties.Set"];
            let enabled = ["org.a11y.Status", "IsEnabled", "<true>"];
            self.run("gdbus", &[&A11Y_BUS[..], &set, &enabled].concat())?;
            self.set("ACCESSIBILITY_ENABLED", "1");
            self.set("QT_LINUX_ACCESSIBILITY_ALWAYS_ON", "1");
        }
        Ok(())
    }

    fn run(&self, program: &str, args: &[&str]) -> Result<String> {
        let mut command = Command::new(program);
        self.enter(command.args(args));
        output_of(&mut command)
    }

    fn start_service(
        &mut self,
        scratch: &Scratch,
        program: &str,
        args: &[&str],
        stdout: Stdio,
    ) -> Result<&mut Child> {
        let mut command = Command::new(program);
        self.enter(command.args(args));
        scratch.adopt(&mut command);
        let log = File::create(scratch.path().join(format!("{program}.log")))?;
        // In its own group it outlives a killed test for long enough to remove its sockets.
        command.stdin(Stdio::null()).stdout(stdout).stderr(log).process_group(0);
        Ok(self.services.push_mut(command.spawn().with_context(|| missing(program))?))
    }

    /// Starts a service that prints one line when it is ready, and returns that line.
    fn start_announced(
        &mut self,
        scratch: &Scratch,
        program: &str,
        args: &[&str],
    ) -> Result<String> {
        let service = self.start_service(scratch, program, args, Stdio::piped())?;
        let mut line = String::new();
        BufReader::new(service.stdout.as_mut().context("piped")?).read_line(&mut line)?;
        ensure!(!line.trim().is_empty(), failed(scratch, program));
        Ok(line.trim().into())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        use rustix::process::{Pid, Signal, kill_process};

        for service in &mut self.services {
            // They still run if the start failed half way.
            let _ = kill_process(Pid::from_child(service), Signal::TERM);
            let _ = service.wait();
        }
    }
}

fn failed(scratch: &Scratch, program: &str) -> String {
    let log = fs::read_to_string(scratch.path().join(format!("{program}.log")));
    format!("{program} did not come up: {}", log.unwrap_or_default())
}
