//! The pointer by XTEST, and ways to learn that input has been taken.

use std::time::{Duration, Instant};

use deskrein_core::backend::{Input, Keyboard};
use deskrein_core::{Button, Cancel, Direction, Point, Press, Result, Window};
use x11rb::CURRENT_TIME;
use x11rb::protocol::xproto::{
    BUTTON_PRESS_EVENT, BUTTON_RELEASE_EVENT, ConnectionExt, MOTION_NOTIFY_EVENT,
};
use x11rb::protocol::xtest::ConnectionExt as _;

use super::keyboard::Layout;
use super::{OrBroken, Server, X11};

/// How long the window manager gets to catch up. A changed layout keeps it busy for a while.
const MANAGER_PATIENCE: Duration = Duration::from_secs(2);

impl Server {
    /// Has the X server take one event as if from a device, and waits until it has.
    pub(super) fn fake(&self, kind: u8, detail: u8, at: Point) -> Result<()> {
        let sent = self.conn.xtest_fake_input(
            kind,
            detail,
            CURRENT_TIME,
            self.root,
            at.x as i16,
            at.y as i16,
            0,
        );
        sent.or_broken()?.check().or_broken()
    }

    /// Waits until the window manager has dealt with all that came before.
    ///
    /// It holds a press back until it has decided about the focus. Meanwhile later events overtake
    /// the press: a modifier's release, or the ping that should prove that the app has the click.
    pub(super) fn await_manager(&self) -> Result<()> {
        let request = self.atoms._NET_REQUEST_FRAME_EXTENTS;
        if self.manager_supports(request)? {
            let seen = self.events.probed.count();
            self.ask_manager(self.events.probe, request, [0; 5])?;
            self.events.probed.wait(seen, Instant::now() + MANAGER_PATIENCE, &Cancel::default())?;
        }
        Ok(())
    }

    fn press_button(&self, number: u8, press: Press) -> Result<()> {
        match press {
            Press::Down => self
                .fake(BUTTON_PRESS_EVENT, number, Point::default())
                .and_then(|()| self.await_manager()),
            Press::Up => self.fake(BUTTON_RELEASE_EVENT, number, Point::default()),
        }
    }

    /// Whether the app of `window` has worked through its events; `None` if it cannot be asked.
    pub(super) fn ping(
        &self,
        window: u32,
        until: Instant,
        cancel: &Cancel,
    ) -> Result<Option<bool>> {
        let protocol = self.atoms._NET_WM_PING;
        if !self.property(window, self.atoms.WM_PROTOCOLS)?.numbers()?.contains(&protocol) {
            return Ok(None);
        }
        let send = |number| self.tell_app(window, [protocol, number, window, 0, 0]);
        self.events.ping(send, || Ok(!self.is_viewable(window)?), until, cancel).map(Some)
    }
}

impl Input for X11 {
    fn check_reachable(&self, _: Option<&Window>) -> Result<()> {
        // X11 has no privilege levels. A lock screen is a window on top, which the hit test finds.
        Ok(())
    }

    fn pointer(&self) -> Result<Point> {
        let pointer = self.conn.query_pointer(self.root).or_broken()?.reply().or_broken()?;
        Ok(Point::new(pointer.root_x.into(), pointer.root_y.into()))
    }

    fn move_to(&self, point: Point) -> Result<()> {
        self.fake(MOTION_NOTIFY_EVENT, 0, point)
    }

    fn button(&self, button: Button, press: Press, _count: u8) -> Result<()> {
        let number = match button {
            Button::Left => 1,
            Button::Middle => 2,
            Button::Right => 3,
        };
        self.press_button(number, press)
    }

    fn wheel(&self, direction: Direction) -> Result<()> {
        let number = match direction {
            Direction::Up => 4,
            Direction::Down => 5,
            Direction::Left => 6,
            Direction::Right => 7,
        };
        self.press_button(number, Press::Down).and(self.press_button(number, Press::Up))
    }

    fn keyboard(&self, window: Option<&Window>) -> Result<Box<dyn Keyboard + '_>> {
        Ok(Box::new(Layout::read(self, window.map(|window| window.id.0 as u32))?))
    }

    fn drain(&self, window: &Window, until: Instant, cancel: &Cancel) -> Result<bool> {
        Ok(self.ping(window.id.0 as u32, until, cancel)?.unwrap_or(true))
    }
}
