//! Whether a person could see the screen now.

use std::time::Duration;

use deskrein_core::backend::Windows;
use deskrein_core::{Code, Error, Result};
use x11rb::protocol::dpms::{ConnectionExt as _, DPMSMode};
use x11rb::protocol::randr::{Connection, ConnectionExt as _};
use x11rb::protocol::screensaver::{ConnectionExt as _, State};

use super::X11;

/// Desktops that draw their own lock screen say so on the session bus, each under its name.
const SCREENSAVERS: [&str; 5] = ["gnome", "freedesktop", "cinnamon", "mate", "xfce"];
const BUS_PATIENCE: Duration = Duration::from_secs(2);

/// Fails while the screen sleeps, is locked or is under a screensaver. What cannot be asked counts
/// as awake. The X server is asked only if it `is_x11` that shows the desktop.
pub fn check_awake(is_x11: bool) -> Result<()> {
    if is_x11 {
        X11::connect()?.check_awake()?;
    } else if crate::wayland::lock::a_locker_runs() {
        return Err(unavailable("The screen is locked."));
    }
    let asked = async { tokio::time::timeout(BUS_PATIENCE, desktop_says_saving()).await };
    match crate::atspi::runtime()?.block_on(asked) {
        Ok(Ok(true)) => Err(unavailable("The screen is locked, or a screensaver covers it.")),
        _ => Ok(()),
    }
}

fn unavailable(why: &str) -> Error {
    Error::new(Code::DesktopUnavailable, format!("{why} Wake and unlock it first."))
}

impl X11 {
    fn check_awake(&self) -> Result<()> {
        if self.is_unplugged() == Some(true) {
            return Err(Error::new(Code::DesktopUnavailable, "No screen is connected."));
        }
        let power = self.conn.dpms_info().ok().and_then(|asked| asked.reply().ok());
        if power.is_some_and(|power| power.state && power.power_level != DPMSMode::ON) {
            return Err(unavailable("The screen is asleep."));
        }
        let saver = self.conn.screensaver_query_info(self.root).ok();
        if saver
            .and_then(|asked| asked.reply().ok())
            .is_some_and(|it| it.state == u8::from(State::ON))
        {
            return Err(unavailable("A screensaver covers the screen."));
        }
        self.displays()?.iter().try_for_each(|display| self.check_unlocked(display.bounds.center()))
    }

    /// Whether the server has outputs, and a screen on none of them.
    fn is_unplugged(&self) -> Option<bool> {
        let all = self.conn.randr_get_screen_resources_current(self.root).ok()?.reply().ok()?;
        let is_empty = |&output: &u32| {
            let info = self.conn.randr_get_output_info(output, all.config_timestamp).ok();
            let info = info.and_then(|asked| asked.reply().ok());
            // An output that was forced on, as for a remote viewer, shows a picture all the same.
            info.is_some_and(|it| it.connection == Connection::DISCONNECTED && it.crtc == 0)
        };
        Some(!all.outputs.is_empty() && all.outputs.iter().all(is_empty))
    }
}

async fn desktop_says_saving() -> zbus::Result<bool> {
    let bus = zbus::Connection::session().await?;
    let (daemon, at) = (Some("org.freedesktop.DBus"), "/org/freedesktop/DBus");
    // Only those that run, as a call would start one that is merely installed.
    let running = bus.call_method(daemon, at, daemon, "ListNames", &()).await?;
    let running: Vec<String> = running.body().deserialize()?;
    for desktop in SCREENSAVERS {
        let (name, path) =
            (format!("org.{desktop}.ScreenSaver"), format!("/org/{desktop}/ScreenSaver"));
        if running.contains(&name)
            && let Ok(answer) =
                bus.call_method(Some(&*name), &*path, Some(&*name), "GetActive", &()).await
            && answer.body().deserialize().unwrap_or(false)
        {
            return Ok(true);
        }
    }
    Ok(false)
}
