//! Showing the person a notification.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
#[cfg(windows)]
mod windows;

use std::time::Duration;

use deskrein_core::{Cancel, Code, Error, Result, text};

#[cfg(target_os = "linux")]
use self::linux as os;
#[cfg(target_os = "macos")]
use self::macos as os;
#[cfg(windows)]
use self::windows as os;
use crate::deadline;

/// Windows refuses a toast of more than 5 KB, and no desktop shows this much.
const LONGEST: usize = 1000;
const PATIENCE: Duration = Duration::from_secs(10);

/// A notification. Its text is never read as markup.
pub struct Notification {
    title: String,
    message: String,
    app_id: Option<String>,
}

impl Notification {
    /// `app_id` is the sender: an AppUserModelID on Windows, a name on Linux. By default deskrein.
    pub fn new(mut title: String, mut message: String, mut app_id: Option<String>) -> Result<Self> {
        for text in [&mut title, &mut message].into_iter().chain(&mut app_id) {
            // Neither XML nor D-Bus can carry these.
            text.retain(|c| !c.is_control() || matches!(c, '\n' | '\t'));
        }
        let length = title.chars().count() + message.chars().count();
        if !(1..=LONGEST).contains(&length) {
            return Err(Error::invalid(format!(
                "title and message must have 1 to {LONGEST} characters together, not {length}."
            )));
        }
        Ok(Self { title, message, app_id })
    }

    /// Hands it to the desktop, which may still hold it back, as under "Do not disturb".
    /// On Linux, `_bus` is that desktop's session bus, unless it is this process's.
    pub fn show(self, _bus: Option<String>, cancel: &Cancel) -> Result<String> {
        let sent = format!("Notification sent: {}", text::quote_start(&self.title, 80));
        let slow = "The notification service does not answer.";
        #[cfg(target_os = "linux")]
        let send = move || os::show(&self, _bus.as_deref());
        #[cfg(not(target_os = "linux"))]
        let send = move || os::show(&self);
        match deadline::within(PATIENCE, slow, cancel, send) {
            Ok(true) => Ok(sent),
            Ok(false) => Ok(sent + ", but not under that app_id, which the system does not know."),
            Err(error) if error.code == Code::Timeout => Err(error.after_sending()),
            Err(error) => Err(error),
        }
    }
}

/// `text` as the content of an XML element.
#[cfg(not(target_os = "macos"))]
fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
