//! Top-level windows, displays and workspaces.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Rect;
use crate::text::quote_start;

/// The system's own number for a window: an X11 id, an `HWND`, a `CGWindowID`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct WindowId(pub u64);

impl fmt::Display for WindowId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// What a window is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum WindowKind {
    /// A document or main window.
    Normal,
    /// A dialog.
    Dialog,
    /// An open menu or drop-down list, which cannot be activated.
    Popup,
    /// Part of the shell: a taskbar, a dock, the desktop.
    Shell,
}

/// How a window is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum WindowState {
    /// At its own size.
    Normal,
    /// Not on screen; its bounds mean nothing.
    Minimized,
    /// Filling the work area.
    Maximized,
    /// Filling a display.
    Fullscreen,
}

/// Why a window is off limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Bar {
    /// Its app is denied.
    Denied,
    /// Its app is not among those that are allowed.
    NotAllowed,
}

impl Bar {
    /// The key in `[limits]` that says so.
    pub fn setting(self) -> &'static str {
        match self {
            Self::Denied => "apps_deny",
            Self::NotAllowed => "apps_allow",
        }
    }
}

/// A top-level window.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Window {
    /// Its id.
    pub id: WindowId,
    /// Its title; may be empty.
    pub title: String,
    /// The short name of its app: a window class, or an executable without `.exe`.
    pub app: String,
    /// The process that draws it, or 0 if unknown.
    pub pid: u32,
    /// What the eye sees as the window: with its title bar, without shadows.
    /// [`Window::UNPLACED`] where the system does not tell.
    pub bounds: Rect,
    /// What it is for.
    pub kind: WindowKind,
    /// How it is shown.
    pub state: WindowState,
    /// The window that it is a dialog or popup of.
    pub owner: Option<WindowId>,
    /// Whether it blocks input to its owner.
    pub modal: bool,
    /// Whether it is the foreground window.
    pub active: bool,
    /// The name of its workspace, when that is not the current one.
    pub elsewhere: Option<String>,
    /// Why the person's limits keep it from being read or acted on. A back end leaves it `None`.
    pub barred: Option<Bar>,
}

impl Window {
    /// The bounds of a window whose position is unknown. They hold no point and meet no rectangle.
    /// The bounds of its elements then count from the window, and mean nothing on the desktop.
    pub const UNPLACED: Rect = Rect::sized(i32::MIN, i32::MIN, 0, 0);

    /// Whether the system tells where it is.
    pub fn is_placed(&self) -> bool {
        self.bounds != Self::UNPLACED
    }

    /// Whether it is on the screen now, covered or not.
    pub fn is_showing(&self) -> bool {
        self.state != WindowState::Minimized && self.elsewhere.is_none()
    }
}

/// How messages and snapshots name a window: `window "Order" id=7 app=shop`.
impl fmt::Display for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self.kind {
            WindowKind::Normal | WindowKind::Shell => "window",
            WindowKind::Dialog => "dialog",
            WindowKind::Popup => "popup",
        };
        let app = crate::text::word(&self.app);
        if self.barred.is_some() {
            return write!(f, "{kind} (off limits) id={} app={app}", self.id);
        }
        write!(f, "{kind} {} id={} app={app}", quote_start(&self.title, 200), self.id)
    }
}

/// A monitor.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Display {
    /// The system's name for it.
    pub device: String,
    /// Whether it is the main one.
    pub primary: bool,
    /// Its place on the virtual desktop.
    pub bounds: Rect,
    /// Its bounds less taskbars and docks.
    pub work_area: Rect,
    /// Dots per inch as apps are told; 96 is a scale of 1.
    pub dpi: u32,
}

/// A workspace, virtual desktop or Space.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Workspace {
    /// Its name.
    pub name: String,
    /// Whether it is the one on screen.
    pub current: bool,
}
