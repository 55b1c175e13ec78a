//! What the person is shown, as pixels: the indicator, the tray's icons, prompts and lists.
//!
//! A back end brings windows ([`Surfaces`]) and letters ([`Typeface`]). All else is decided here.

mod art;
mod overlay;
mod sheet;
mod sprite;
pub mod text;

use std::time::Duration;

pub use art::icon;
pub use overlay::{Overlay, Surfaces};
pub use sheet::{PromptSheet, RowsSheet};
pub use sprite::{Look, Probe, Sprite};
pub use text::{Font, Mask, Remembering, Typeface};

/// How long a new prompt takes no answer, so that a click meant for what was there gives none.
pub const PROMPT_DELAY: Duration = Duration::from_millis(500);

/// The keys that answer a prompt, as it names them.
pub const PROMPT_KEYS: &str = "Alt+A allows, Alt+D does not";

/// `length` at 96 DPI in the pixels of `dpi`.
pub fn scaled(length: i32, dpi: u32) -> i32 {
    (length * dpi.clamp(72, 480) as i32 + 48) / 96
}
