//! The person's two switches: pause, and the outline around the target window.

use deskrein_core::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Home;

/// Agents are paused for as long as this file exists, whatever it holds.
const PAUSE: &str = "pause.json";
const TRAY: &str = "tray.json";

#[derive(Default, Serialize, Deserialize)]
struct TrayFile {
    hide_outline: bool,
}

/// The switches of one state folder.
pub struct Switches<'a>(pub &'a Home);

impl Switches<'_> {
    /// Whether agents are paused. Cheap enough to ask before every event.
    pub fn paused(&self) -> bool {
        self.0.path().is_ok_and(|home| home.join(PAUSE).exists())
    }

    /// Pauses or resumes every server that uses this state folder.
    pub fn set_paused(&self, paused: bool) -> Result<()> {
        match paused {
            true => super::save(self.0, PAUSE, &json!({"since": super::now()})),
            false => super::remove(self.0, PAUSE),
        }
    }

    pub(crate) fn outline(&self) -> bool {
        !super::load::<TrayFile>(self.0, TRAY).unwrap_or_default().hide_outline
    }

    pub(crate) fn set_outline(&self, outline: bool) -> Result<()> {
        super::save(self.0, TRAY, &TrayFile { hide_outline: !outline })
    }
}
