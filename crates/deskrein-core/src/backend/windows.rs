use super::Subscription;
use crate::{
    Chord, Display, Error, Point, Rect, Result, Signal, Window, WindowId, WindowState, Workspace,
};

/// A top-level window, whether or not a person would count it as one.
#[derive(Clone, Debug)]
pub struct Surface {
    /// The window. One that is not listed is a popup.
    pub window: Window,
    /// Whether [`Windows::list`] has it, which leaves out tooltips, notifications and overlays.
    pub listed: bool,
    /// Whether it hides all that lies beneath its bounds, as far as the system tells.
    pub solid: bool,
}

/// Top-level windows and displays. Nothing here waits for the app that owns a window.
///
/// The methods that change a window only ask for the change; the caller watches for its effect.
pub trait Windows: Send + Sync {
    /// The windows that a person could see or switch to, open menus included, topmost first.
    fn list(&self) -> Result<Vec<Window>>;

    /// [`Windows::list`] with whatever else is drawn on the screen, topmost first.
    fn surfaces(&self) -> Result<Vec<Surface>> {
        let plain = |window| Surface { window, listed: true, solid: false };
        Ok(self.list()?.into_iter().map(plain).collect())
    }

    /// Whether every window is listed with its place. If not, a window may be missing or
    /// [`Window::UNPLACED`], and [`Windows::at`] may find none where there is one.
    fn knows_places(&self) -> bool {
        true
    }

    /// The names or paths of what process `pid` runs, where [`Window::app`] is something else.
    fn programs(&self, _pid: u32) -> Vec<String> {
        Vec::new()
    }

    /// The monitors, at least one, in an order that is the same from call to call.
    fn displays(&self) -> Result<Vec<Display>>;

    /// The workspaces; empty where the system has none or does not tell.
    fn workspaces(&self) -> Result<Vec<Workspace>>;

    /// Asks for the workspace at `index` in [`Windows::workspaces`] to be shown.
    fn switch_workspace(&self, _index: usize) -> Result<()> {
        Err(Error::unsupported("This desktop lets no program switch workspaces."))
    }

    /// The shortcuts for the previous and the next workspace, where keys are the only way there.
    fn workspace_keys(&self) -> Option<[Chord; 2]> {
        None
    }

    /// The windows in which notifications show now, whether listed or not, for
    /// [`super::Tree::open`]. Each `alert` in such a tree is one notification; with none, the window is.
    fn notifications(&self) -> Result<Vec<Window>> {
        Err(Error::unsupported("This desktop does not show its notifications to other programs."))
    }

    /// Waits until what apps have asked for by now has been done, where a window manager does that
    /// in its own time, and for a window that is about to be shown.
    fn catch_up(&self) -> Result<()> {
        Ok(())
    }

    /// The top-level window that a click at `point` would reach, whether listed or not.
    fn at(&self, point: Point) -> Result<Option<WindowId>>;

    /// The top-level window that a key would reach. Called between keys, so it must be quick.
    fn keyboard_focus(&self) -> Result<Option<WindowId>>;

    /// Asks for `window` to be restored, raised and given the keyboard.
    fn activate(&self, window: &Window) -> Result<()>;

    /// Asks for the [`Window::bounds`] of `window` to become `bounds`.
    fn set_bounds(&self, window: &Window, bounds: Rect) -> Result<()>;

    /// Asks for `window` to be shown as `state`. Where full screen is not supported, the caller
    /// presses F11.
    fn set_state(&self, window: &Window, state: WindowState) -> Result<()>;

    /// Asks the app to close `window`, as its close button does.
    fn close(&self, window: &Window) -> Result<()>;

    /// Raises `signal` when a window opens, closes, moves, is renamed or becomes active.
    fn watch(&self, signal: &Signal) -> Result<Subscription>;
}
