//! The session bus, and the accessibility bus that it starts.

use std::os::unix::ffi::OsStrExt;
use std::process::Stdio;

use crate::session::{PATIENCE, make_folder};
use crate::{Error, Result, Session, cannot, packages};

const LAUNCHER: [&str; 3] = ["--session", "--dest=org.a11y.Bus", "/org/a11y/bus"];

impl Session {
    /// Starts the session bus. What that starts on demand gets the variables as they are now.
    pub fn start_bus(&mut self) -> Result<()> {
        packages::require(&["dbus-daemon"])?;
        let escape = |&byte: &u8| match byte {
            b'/' | b'-' | b'_' | b'.' => char::from(byte).to_string(),
            _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
            _ => format!("%{byte:02x}"),
        };
        let socket = self.folder().join("run/bus");
        let socket: String = socket.as_os_str().as_bytes().iter().map(escape).collect();
        let mut bus = self.command("dbus-daemon");
        bus.args(["--session", "--nofork", "--print-address=1"]);
        bus.arg(format!("--address=unix:path={socket}"));
        // The alternative, dbus-broker, would have the person's systemd start the registry.
        bus.env("ATSPI_DBUS_IMPLEMENTATION", "dbus-daemon");
        let bus = self.spawn(bus, true)?;
        self.announcement(bus).map(|address| self.set("DBUS_SESSION_BUS_ADDRESS", address))
    }

    /// Makes a bus that is yet to start fail at once where it would start the service `name`.
    pub fn mask(&self, name: &str) -> Result<()> {
        let services = self.folder().join("run/dbus-1/services");
        make_folder(&services)?;
        let entry = format!("[D-BUS Service]\nName={name}\nExec=/bin/false\n");
        std::fs::write(services.join(format!("{name}.service")), entry)
            .map_err(cannot(format_args!("write to {}", services.display())))
    }

    /// Starts the accessibility bus and its registry. `on` also tells apps to use them.
    pub fn start_accessibility(&mut self, on: bool) -> Result<()> {
        packages::require(&["dbus-send", packages::ACCESSIBILITY])?;
        let address = self.call(&LAUNCHER, &["org.a11y.Bus.GetAddress"])?;
        let bus = format!("--bus={}", address.trim());
        let registry = [&bus, "--dest=org.a11y.atspi.Registry", "/org/a11y/atspi/accessible/root"];
        self.call(&registry, &["org.a11y.atspi.Accessible.GetChildren"])?;
        if on {
            let set = "org.freedesktop.DBus.Properties.Set";
            let enabled =
                [set, "string:org.a11y.Status", "string:IsEnabled", "variant:boolean:true"];
            self.call(&LAUNCHER, &enabled)?;
            self.set("ACCESSIBILITY_ENABLED", "1");
            self.set("QT_LINUX_ACCESSIBILITY_ALWAYS_ON", "1");
        }
        Ok(())
    }

    fn call(&self, object: &[&str], method: &[&str]) -> Result<String> {
        let mut send = self.command("dbus-send");
        send.arg("--print-reply=literal").arg(format!("--reply-timeout={}", PATIENCE.as_millis()));
        let output = send.args(object).args(method).stdin(Stdio::null()).output();
        let output = output.map_err(cannot("start dbus-send"))?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            return Err(Error(format!("The accessibility bus did not come up: {:?}", said.trim())));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}
