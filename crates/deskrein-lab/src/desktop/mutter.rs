//! A headless mutter with PipeWire and GNOME's portal, and a person at it: see `mutter_person.py`.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::{DesktopOptions, missing, x11};
use crate::Scratch;
use crate::wait::poll;

/// Tells what mutter has set. It ends with this command.
const READY: &str =
    r#"printf '%s\n' "$DISPLAY" "$XAUTHORITY" > told && mv told ready && exec sleep infinity"#;

/// GNOME's back end alone, and the person's script for the shortcuts, which need all of GNOME Shell.
const PORTALS: [(&str, &str, &[&str]); 2] = [
    (
        "gnome",
        "org.freedesktop.impl.portal.desktop.gnome",
        &["Clipboard", "RemoteDesktop", "ScreenCast"],
    ),
    ("lab", "org.freedesktop.impl.portal.desktop.lab", &["GlobalShortcuts"]),
];

pub(super) struct Session(deskrein_private::Session);

/// Starts `command`, and waits for it to make the file `sign`.
fn start(session: &mut deskrein_private::Session, command: Command, sign: &str) -> Result<()> {
    let program = Path::new(command.get_program()).file_name().unwrap_or_default();
    let (program, sign) = (program.display().to_string(), session.folder().join(sign));
    session.start(command).with_context(|| missing(&program))?;
    poll(|| sign.exists().then_some(()))
        .with_context(|| format!("{program} did not come up: {}", session.last_words(&program)))
}

impl Session {
    pub(super) fn start(scratch: &Scratch, options: DesktopOptions) -> Result<Self> {
        let (mut session, folder) = (x11::bare(scratch)?, scratch.path());
        let portals = folder.join("portals");
        fs::create_dir(&portals)?;
        for (file, name, interfaces) in PORTALS {
            let all = interfaces.iter().map(|it| format!("org.freedesktop.impl.portal.{it};"));
            let all = String::from_iter(all);
            let entry = format!("[portal]\nDBusName={name}\nInterfaces={all}\nUseIn=gnome\n");
            fs::write(portals.join(format!("{file}.portal")), entry)?;
        }
        session.set("XDG_DESKTOP_PORTAL_DIR", portals);
        session.set("XDG_CURRENT_DESKTOP", "GNOME");
        session.set("XDG_SESSION_TYPE", "wayland");
        session.set("WAYLAND_DISPLAY", "wayland-0");
        // The machine's own sound cards, Bluetooth and logins are not for these services.
        session.set("DBUS_SYSTEM_BUS_ADDRESS", "unix:path=/dev/null");
        for name in ["PIPEWIRE_REMOTE", "PIPEWIRE_RUNTIME_DIR"] {
            session.unset(name);
        }
        // It would mount a file system in the folder.
        session.mask("org.freedesktop.portal.Documents")?;
        session.start_bus()?;

        let pipewire = session.command("pipewire");
        start(&mut session, pipewire, "run/pipewire-0")?;
        let manager = session.command("wireplumber");
        session.start(manager).with_context(|| missing("wireplumber"))?;
        let mut mutter = session.command("mutter");
        mutter.args(["--headless", "--wayland", "--wayland-display", "wayland-0"]);
        mutter.arg(format!("--virtual-monitor={}x{}", options.size.0, options.size.1));
        mutter.args(["--", "sh", "-c", READY]).current_dir(folder);
        start(&mut session, mutter, "ready")?;
        let told = fs::read_to_string(folder.join("ready"))?;
        for (name, value) in ["DISPLAY", "XAUTHORITY"].iter().zip(told.lines()) {
            session.set(name, value);
        }
        session.start_accessibility(options.accessibility)?;

        fs::write(folder.join("person.py"), include_str!("mutter_person.py"))?;
        let mut person = session.command("/usr/bin/python3");
        person.arg("person.py").current_dir(folder);
        start(&mut session, person, "seated")?;
        // Only through XWayland can a fixture tell the test where it is.
        session.unset("XDG_SESSION_TYPE");
        session.set("GDK_BACKEND", "x11");
        session.set("QT_QPA_PLATFORM", "xcb");
        Ok(Self(session))
    }

    pub(super) fn enter(&self, command: &mut Command) {
        self.0.enter(command);
    }
}
