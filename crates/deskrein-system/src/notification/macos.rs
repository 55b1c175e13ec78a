//! `display notification`. The notification APIs serve only programs inside an app bundle.

use std::process::{Command, Stdio};

use deskrein_core::{Code, Error, Result, text};

use super::Notification;

/// The text arrives as arguments, so it is never part of the script.
const SCRIPT: &str = "on run texts
display notification (item 2 of texts) with title (item 1 of texts)
end run";

pub(super) fn show(notification: &Notification) -> Result<bool> {
    let output = Command::new("/usr/bin/osascript")
        .args(["-e", SCRIPT, "--", &notification.title, &notification.message])
        .stdin(Stdio::null())
        .output()
        .map_err(|cause| Error::io("start osascript", &cause))?;
    if output.status.success() {
        return Ok(notification.app_id.is_none());
    }
    let cause = text::quote_start(String::from_utf8_lossy(&output.stderr).trim(), 200);
    Err(Error::new(Code::DesktopUnavailable, format!("macOS refused the notification: {cause}.")))
}
