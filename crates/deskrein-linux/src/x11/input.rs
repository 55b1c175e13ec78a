//! The pointer by XTEST, and ways to learn that input has been taken.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use deskrein_core::backend::{self, Input, Keyboard, Mark, Subscription, Windows};
use deskrein_core::{
    Button, Cancel, Code, Direction, Error, Point, Press, Rect, Result, Signal, Window, WindowKind,
};
use parking_lot::Mutex;
use x11rb::CURRENT_TIME;
use x11rb::connection::Connection;
use x11rb::protocol::xinput::ConnectionExt as _;
use x11rb::protocol::xproto::{
    BUTTON_PRESS_EVENT, BUTTON_RELEASE_EVENT, ConnectionExt, MOTION_NOTIFY_EVENT,
};
use x11rb::protocol::xtest::ConnectionExt as _;

use super::keyboard::Layout;
use super::{OrBroken, Server, X11, unless_gone};
use crate::libraries::Libraries;

/// The device that XTEST clicks come from. The X server makes it right after its core devices.
const XTEST_POINTER: u8 = 4;

/// How long the window manager gets to catch up. A changed layout keeps it busy for a while.
const MANAGER_PATIENCE: Duration = Duration::from_secs(2);

impl Server {
    /// Has the X server take one event as if from a device, and waits until it has.
    pub(super) fn fake(&self, kind: u8, detail: u8, at: Point) -> Result<()> {
        self.fake_all([(kind, detail)], at)
    }

    /// The same for several, which go out together.
    ///
    /// The announcements round each are its tag, by which control hosts tell it from a person's.
    pub(super) fn fake_all(
        &self,
        events: impl IntoIterator<Item = (u8, u8)>,
        at: Point,
    ) -> Result<()> {
        static SENDER: Mutex<()> = Mutex::new(());
        let (topic, sender, _alone) =
            (self.atoms._DESKREIN_INPUT, self.events.own_window, SENDER.lock());
        let send = |(kind, detail): (u8, u8)| {
            // It also takes back the one before.
            self.announce(topic, [sender, kind.into(), detail.into(), at.x as u32, at.y as u32])?;
            let (x, y) = (at.x as i16, at.y as i16);
            self.conn.xtest_fake_input(kind, detail, CURRENT_TIME, self.root, x, y, 0).or_broken()
        };
        if let Some((window, number)) = self.next_mark.lock().take() {
            let ping = [self.atoms._NET_WM_PING, number, window, 0, 0];
            self.post_to_app(window, ping)?.ignore_error();
        }
        let sent: Vec<_> = events.into_iter().map(send).collect();
        self.announce(topic, [sender, 0, 0, 0, 0])?;
        sent.into_iter().try_for_each(|sent| sent?.check().or_broken())
    }

    /// Waits until the window manager has dealt with all that came before.
    ///
    /// It holds a press back until it has decided about the focus. Meanwhile later events overtake
    /// the press: a modifier's release, or the ping that should prove that the app has the click.
    /// And of two clicks that pile up behind it, the X server makes one.
    pub(super) fn await_manager(&self) -> Result<()> {
        let request = self.atoms._NET_REQUEST_FRAME_EXTENTS;
        let manager = self.property(self.root, self.atoms._NET_SUPPORTING_WM_CHECK)?;
        let supported = self.manager_supports(request)?;
        self.events.manager.store(manager.number()?.unwrap_or(0), Ordering::Relaxed);
        if supported {
            let send = |probe| self.ask_manager(probe, request, [0; 5]);
            self.events.probes.ask(send, Instant::now() + MANAGER_PATIENCE)?;
        }
        Ok(())
    }

    /// A left-handed setting swaps buttons, on our device or on the core pointer behind it.
    fn read_buttons(&self) -> Result<[u8; 7]> {
        let core = self.conn.get_pointer_mapping().or_broken()?;
        let own = self
            .conn
            .xinput_get_device_button_mapping(XTEST_POINTER)
            .ok()
            .and_then(|asked| asked.reply().ok());
        let maps = [own.map(|own| own.map).unwrap_or_default(), core.reply().or_broken()?.map];
        let through = |number: u8, map: &Vec<u8>| {
            *map.get(usize::from(number).wrapping_sub(1)).unwrap_or(&number)
        };
        let number_for = |meaning: u8| {
            (1..=7).find(|&number| maps.iter().fold(number, through) == meaning).unwrap_or(meaning)
        };
        Ok(*self.buttons.lock().insert([1, 2, 3, 4, 5, 6, 7].map(number_for)))
    }

    fn press_button(&self, meaning: u8, press: Press) -> Result<()> {
        let known = *self.buttons.lock();
        let number = known.map_or_else(|| self.read_buttons(), Ok)?[usize::from(meaning - 1)];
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
        if !self.answers_pings(window)? {
            return Ok(None);
        }
        let send = |number| self.tell_app(window, [self.atoms._NET_WM_PING, number, window, 0, 0]);
        self.events.ping(send, || Ok(!self.is_viewable(window)?), until, cancel).map(Some)
    }

    fn answers_pings(&self, window: u32) -> Result<bool> {
        let offers = || {
            let offered = self.property(window, self.atoms.WM_PROTOCOLS)?.numbers()?;
            Ok(offered.contains(&self.atoms._NET_WM_PING).then_some(()))
        };
        Ok(self.pingable.or_ask(window, offers)?.is_some())
    }

    /// Waits until the answers to pings that the X server has by now have been heard. One of our own
    /// takes the same way behind them.
    fn hear_answers(&self) -> Result<()> {
        let (atoms, until) = (&self.atoms, Instant::now() + MANAGER_PATIENCE);
        let send = |number| {
            self.announce(atoms.WM_PROTOCOLS, [atoms._NET_WM_PING, number, 0, 0, 0])?;
            self.conn.flush().or_broken().map(|()| true)
        };
        self.events.ping(send, || Ok(false), until, &Cancel::default()).map(drop)
    }
}

impl X11 {
    /// Fails if a locker lies over the point `middle`.
    ///
    /// X11 has no privilege levels and no word for a locked screen. A locker is an unmanaged window
    /// over a whole display, and it takes the keys while the focus still names the app.
    pub(super) fn check_unlocked(&self, middle: Point) -> Result<()> {
        let top =
            self.conn.translate_coordinates(self.root, self.root, middle.x as i16, middle.y as i16);
        let top = top.or_broken()?.reply().or_broken()?.child;
        let (attributes, size) = (
            self.conn.get_window_attributes(top).or_broken()?,
            self.conn.get_geometry(top).or_broken()?,
        );
        let unmanaged = unless_gone(attributes.reply())?.is_some_and(|own| own.override_redirect);
        let Some(size) = unless_gone(size.reply())?.filter(|_| unmanaged) else { return Ok(()) };
        let cover =
            Rect::sized(size.x.into(), size.y.into(), size.width.into(), size.height.into());
        if self
            .displays()?
            .iter()
            .any(|display| cover.intersect(display.bounds) == Some(display.bounds))
        {
            let message =
                "The screen is locked, or a screensaver covers it. Ask the person to unlock it.";
            return Err(Error::new(Code::DesktopUnavailable, message));
        }
        Ok(())
    }
}

impl Input for X11 {
    fn check_reachable(&self, window: Option<&Window>) -> Result<()> {
        let window = window.filter(|window| window.kind != WindowKind::Popup);
        window.map_or(Ok(()), |window| self.check_unlocked(window.bounds.center()))
    }

    /// No question then lies between the last check and a press, or can keep a button from coming up.
    fn prepare(&self, _cancel: &Cancel) -> Result<()> {
        self.read_buttons().map(drop)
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

    fn answers_while_pressed(&self) -> bool {
        true
    }

    /// In the frame after a layout, GTK 4 asks the X server which buttons are down. If the answer
    /// overtakes a release that it has not read yet, it cancels the click.
    fn loses_quick_clicks(&self, window: &Window) -> bool {
        let mut last = self.last_toolkit.lock();
        let known = last.filter(|(id, pid, _)| (*id, *pid) == (window.id, window.pid));
        let is_gtk4 = known.map_or_else(|| Libraries::of(window.pid).has("libgtk-4."), |it| it.2);
        last.insert((window.id, window.pid, is_gtk4)).2
    }

    fn fence(&self, point: Point, area: Rect) -> Result<Option<Subscription>> {
        self.put_up_fence(point, area)
    }

    /// The mark is a ping, which a toolkit answers only for a window that it still has.
    fn mark_next(&self, window: &Window) -> Result<Option<Mark>> {
        let (window, x) = (window.id.0 as u32, self.clone());
        if !self.answers_pings(window)? {
            // A window that has just closed offers nothing either.
            let is_open = self.is_viewable(window)?;
            return Ok(if is_open { None } else { Some(Box::new(|| Ok(false))) });
        }
        let (number, answers) = self.events.expect_answer(&Signal::default())?;
        *self.next_mark.lock() = Some((window, number));
        Ok(Some(Box::new(move || {
            let _answers = answers;
            x.hear_answers().map(|()| x.events.is_answered(number))
        })))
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

    fn layouts(&self, _window: Option<&Window>) -> Result<Vec<backend::Layout>> {
        self.groups()
    }

    fn select_layout(&self, layout: &backend::Layout, _window: Option<&Window>) -> Result<()> {
        self.lock_group(layout)
    }
}
