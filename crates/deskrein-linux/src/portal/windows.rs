//! Windows as their apps describe them. The compositor tells no client of them, and lets none move them.

use deskrein_core::backend::{Subscription, Windows};
use deskrein_core::{
    Code, Display, Error, Point, Rect, Result, Signal, Window, WindowId, WindowState, Workspace,
};

use crate::atspi::{Atspi, Host, Surface};
use crate::wayland::Client;

/// What has the keyboard while no app says that it has: one without accessibility, or nothing.
const UNKNOWN: WindowId = WindowId(1);

/// The display server's part in AT-SPI, where it has nothing to tell.
pub(super) struct Untold;

impl Host for Untold {
    fn bus_address(&self) -> Option<String> {
        None
    }

    fn surface(&self, _: &Window) -> Result<Surface> {
        Ok(Surface { whole: Rect::default(), content: Rect::default(), relative: false })
    }

    fn popups(&self, _: u32) -> Result<Vec<Rect>> {
        Ok(Vec::new())
    }
}

pub(crate) struct AtspiWindows {
    client: Client,
    atspi: Atspi,
}

/// With no accessibility bus there are no windows to tell of, but pictures and points still work.
fn or_none<T: Default>(found: Result<T>) -> Result<T> {
    match found {
        Err(error) if error.code == Code::TreeUnreadable => Ok(T::default()),
        found => found,
    }
}

fn refusal(verb: &str, way_out: &str) -> Error {
    Error::unsupported(format!("This desktop lets no program {verb} this window. {way_out}"))
}

impl AtspiWindows {
    pub fn new(client: Client, atspi: Atspi) -> Self {
        Self { client, atspi }
    }
}

impl Windows for AtspiWindows {
    fn list(&self) -> Result<Vec<Window>> {
        Ok(or_none(self.atspi.toplevels(None))?.into_iter().map(|it| it.window).collect())
    }

    fn knows_places(&self) -> bool {
        false
    }

    fn programs(&self, pid: u32) -> Vec<String> {
        crate::x11::programs(pid)
    }

    fn displays(&self) -> Result<Vec<Display>> {
        self.client.displays()
    }

    fn workspaces(&self) -> Result<Vec<Workspace>> {
        Ok(Vec::new())
    }

    fn at(&self, _: Point) -> Result<Option<WindowId>> {
        Ok(None)
    }

    fn keyboard_focus(&self) -> Result<Option<WindowId>> {
        Ok(Some(or_none(self.atspi.active_toplevel())?.map_or(UNKNOWN, |window| window.id)))
    }

    fn activate(&self, window: &Window) -> Result<()> {
        let way_out = "Click it in a Screenshot, or use Shortcut alt+tab. Invoke and SetValue \
                       work without that.";
        window.active.then_some(()).ok_or_else(|| refusal("bring forward", way_out))
    }

    fn set_bounds(&self, _: &Window, _: Rect) -> Result<()> {
        Err(refusal("move or resize", "Drag its title bar or edge in a Screenshot."))
    }

    fn set_state(&self, _: &Window, _: WindowState) -> Result<()> {
        Err(refusal("minimise, maximise or restore", "Use its title bar's buttons."))
    }

    fn close(&self, window: &Window) -> Result<()> {
        let way_out = "Use its Close button, or Shortcut alt+f4 with window while it is active.";
        let asked = self.atspi.act_on_toplevel(window, "window.close")?;
        asked.then_some(()).ok_or_else(|| refusal("close", way_out))
    }

    fn watch(&self, signal: &Signal) -> Result<Subscription> {
        let events = or_none(self.atspi.watch_toplevels(signal).map(Some))?;
        Ok(events.unwrap_or_else(|| Subscription::new(|| ())))
    }
}
