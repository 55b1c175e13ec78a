use super::Subscription;
use crate::{Rect, Result, Signal, Window};

/// Pixels of part of the desktop.
#[derive(Clone)]
pub struct Frame {
    /// The part of the desktop that it shows.
    pub area: Rect,
    /// Pixels in a row; more than the area's width where desktop coordinates are points.
    pub width: u32,
    /// Rows.
    pub height: u32,
    /// Blue, green, red and an unused byte for each pixel, rows from the top with no padding.
    pub bgrx: Vec<u8>,
}

/// Screen capture. Nothing here waits for an app.
pub trait Capture: Send + Sync {
    /// The name of the method in use, for the result.
    fn method(&self) -> &'static str;

    /// What the screen shows in `area`, which lies within the virtual desktop, without the pointer.
    fn grab(&self, area: Rect) -> Result<Frame>;

    /// The window's own picture even where it is covered, or `None` if the system cannot give it.
    fn grab_window(&self, window: &Window) -> Result<Option<Frame>>;

    /// Raises `signal` when pixels change, or gives `None` if the caller has to look again and again.
    fn watch(&self, signal: &Signal) -> Result<Option<Subscription>>;
}
