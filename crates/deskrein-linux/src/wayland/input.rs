//! A virtual pointer and keyboard. They are made for the first action, and stay.

use std::sync::Arc;
use std::time::{Duration, Instant};

use deskrein_core::backend::{Input, Keyboard, Layout};
use deskrein_core::{
    Button, Cancel, Direction, Error, Point, Press, Rect, Result, Window, WindowState,
};
use parking_lot::Mutex;
use wayland_client::protocol::wl_pointer::{Axis, AxisSource, ButtonState};
use wayland_client::protocol::wl_seat::Capability;
use wayland_protocols_misc::zwp_virtual_keyboard_v1::client::zwp_virtual_keyboard_manager_v1::ZwpVirtualKeyboardManagerV1;
use wayland_protocols_misc::zwp_virtual_keyboard_v1::client::zwp_virtual_keyboard_v1::ZwpVirtualKeyboardV1;
use wayland_protocols_wlr::virtual_pointer::v1::client::zwlr_virtual_pointer_manager_v1::ZwlrVirtualPointerManagerV1;
use wayland_protocols_wlr::virtual_pointer::v1::client::zwlr_virtual_pointer_v1::ZwlrVirtualPointerV1;

use super::Manager;
use super::client::{Client, ignore, now};
use super::hotline::Pressed;
use super::keyboard::{Typist, is_chromium, load};
use super::keymap::Keymap;
use super::lock::Lock;
use super::probe::Probe;
use crate::portal::question::check_none_open;

/// The kernel's numbers for the buttons.
pub(super) const BUTTON_LEFT: u32 = 0x110;
const BUTTON_RIGHT: u32 = 0x111;
const BUTTON_MIDDLE: u32 = 0x112;
/// How far a real wheel turns by a notch.
const NOTCH: f64 = 15.0;
/// How the pointer comes to rest, in eighths into its pixel. That is the same pixel whether an app
/// rounds or cuts off. A step that enters a window is told as no motion, and without a second one
/// XWayland would click where the pointer was before.
const STEPS: [u32; 2] = [1, 2];
/// How long apps get to notice a new device or to read the keys of an old layout.
const READ_PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone)]
struct Devices {
    pointer: ZwlrVirtualPointerV1,
    keyboard: ZwpVirtualKeyboardV1,
    /// `None` without the layer shell.
    probe: Option<Arc<Probe>>,
}

pub(super) struct Virtual<M> {
    client: Client,
    manager: M,
    devices: Mutex<Option<Devices>>,
    /// Where we last put the pointer. No compositor tells where it is.
    place: Mutex<Option<Point>>,
    held: Mutex<Vec<Pressed>>,
    lock: Lock,
}

/// Releases a button that another process has left down.
pub(super) fn release(button: u32) -> Result<()> {
    let client = Client::connect()?;
    let pointers: ZwlrVirtualPointerManagerV1 = client.bind(1, ignore())?;
    let pointer = pointers.create_virtual_pointer(None, client.queue(), ignore());
    pointer.button(now(), button, ButtonState::Released);
    pointer.frame();
    client.sync()
}

impl<M: Manager> Virtual<M> {
    pub fn new(client: Client, manager: M) -> Self {
        let (devices, place, held, lock) = Default::default();
        Self { client, manager, devices, place, held, lock }
    }

    fn devices(&self) -> Result<Devices> {
        let mut devices = self.devices.lock();
        if let Some(devices) = &*devices {
            return Ok(devices.clone());
        }
        let (client, (seat, had)) = (&self.client, self.client.seat()?);
        let pointers: ZwlrVirtualPointerManagerV1 = client.bind(1, ignore())?;
        let keyboards: ZwpVirtualKeyboardManagerV1 = client.bind(1, ignore())?;
        let pointer = pointers.create_virtual_pointer(Some(&seat), client.queue(), ignore());
        let keyboard = keyboards.create_virtual_keyboard(&seat, client.queue(), ignore());
        load(&keyboard, &Keymap::default())?;
        client.sync()?;
        // An app gets no input from a kind of device until it has heard that there is one.
        if !had.contains(Capability::Pointer | Capability::Keyboard) {
            let until = Instant::now() + READ_PATIENCE;
            for window in self.manager.list()?.iter().filter(|window| window.is_showing()) {
                self.drain(window, until, &Cancel::default())?;
            }
        }
        let probe = Probe::new(client, seat).ok().map(Arc::new);
        Ok(devices.insert(Devices { pointer, keyboard, probe }).clone())
    }

    fn send_motion(
        &self,
        pointer: &ZwlrVirtualPointerV1,
        point: Point,
        steps: &[u32],
    ) -> Result<()> {
        let whole = self.client.outputs()?.into_iter().map(|output| output.bounds);
        let whole = whole.reduce(Rect::union).unwrap_or_default();
        let eighths = |at: i32, length: i32| at.clamp(0, length - 1) as u32 * 8;
        let x = eighths(point.x.saturating_sub(whole.left), whole.width());
        let y = eighths(point.y.saturating_sub(whole.top), whole.height());
        let (width, height) = (whole.width() as u32 * 8, whole.height() as u32 * 8);
        for into in steps {
            pointer.motion_absolute(now(), x + into, y + into, width, height);
            pointer.frame();
        }
        Ok(())
    }

    /// The pointer, on its way back to where we put it: the person may have moved it unseen.
    fn pointer_in_place(&self) -> Result<ZwlrVirtualPointerV1> {
        // While a button is down it enters no window, and a click must have no motion in it.
        let steps = if self.held.lock().is_empty() { &STEPS } else { &STEPS[1..] };
        let pointer = self.devices()?.pointer;
        self.send_motion(&pointer, self.pointer()?, steps).map(|()| pointer)
    }
}

impl<M: Manager> Input for Virtual<M> {
    fn check_reachable(&self, _: Option<&Window>) -> Result<()> {
        self.lock.check(&self.manager)
    }

    fn prepare(&self, _: &Cancel) -> Result<()> {
        check_none_open()?;
        self.devices().map(drop)
    }

    fn pointer(&self) -> Result<Point> {
        self.place.lock().ok_or_else(|| {
            Error::unsupported("Wayland does not tell where the pointer is. Give loc or a target.")
        })
    }

    fn move_to(&self, point: Point) -> Result<()> {
        if self.held.lock().is_empty() {
            self.manager.await_layout()?;
        }
        self.send_motion(&self.devices()?.pointer, point, &STEPS)?;
        *self.place.lock() = Some(point);
        self.client.sync()
    }

    fn is_intercepted(&self, point: Point) -> Result<bool> {
        let Devices { pointer, probe: Some(probe), .. } = self.devices()? else { return Ok(false) };
        let fills = |window: &Window| {
            window.state == WindowState::Fullscreen
                && window.is_showing()
                && window.bounds.contains(point)
        };
        probe.finds_cover(point, self.manager.list()?.iter().any(fills), |to| {
            self.send_motion(&pointer, to, &STEPS).and_then(|()| self.client.sync())
        })
    }

    fn button(&self, button: Button, press: Press, _count: u8) -> Result<()> {
        let code = match button {
            Button::Left => BUTTON_LEFT,
            Button::Right => BUTTON_RIGHT,
            Button::Middle => BUTTON_MIDDLE,
        };
        let (pointer, mut held) = (self.pointer_in_place()?, self.held.lock());
        // The compositor counts presses, so it must get no release without one.
        let state = match (press, held.iter().position(|it| it.button == code)) {
            (Press::Down, None) => {
                check_none_open()?;
                held.push(Pressed::announce(code));
                ButtonState::Pressed
            }
            (Press::Up, Some(_)) => ButtonState::Released,
            _ => return Ok(()),
        };
        pointer.button(now(), code, state);
        pointer.frame();
        let sent = self.client.sync();
        held.retain(|it| press == Press::Down || it.button != code);
        sent
    }

    fn abandon(&self) {
        let Some(Devices { pointer, .. }) = self.devices.lock().clone() else { return };
        let held = std::mem::take(&mut *self.held.lock());
        for pressed in &held {
            pointer.button(now(), pressed.button, ButtonState::Released);
            pointer.frame();
        }
        let _ = self.client.sync();
    }

    fn wheel(&self, direction: Direction) -> Result<()> {
        let (axis, notches) = match direction {
            Direction::Up => (Axis::VerticalScroll, -1),
            Direction::Down => (Axis::VerticalScroll, 1),
            Direction::Left => (Axis::HorizontalScroll, -1),
            Direction::Right => (Axis::HorizontalScroll, 1),
        };
        let pointer = self.pointer_in_place()?;
        pointer.axis_discrete(now(), axis, NOTCH * f64::from(notches), notches);
        pointer.axis_source(AxisSource::Wheel);
        pointer.frame();
        self.client.sync()
    }

    fn keyboard(&self, window: Option<&Window>) -> Result<Box<dyn Keyboard + '_>> {
        let spells = window.is_some_and(|it| !self.manager.is_x11(it) && is_chromium(it.pid));
        let window = window.cloned();
        let let_app_read = move || {
            let until = Instant::now() + READ_PATIENCE;
            let _ = window.as_ref().map(|window| self.drain(window, until, &Cancel::default()));
        };
        let mut typist = Typist::new(&self.client, self.devices()?.keyboard, let_app_read);
        typist.spells = spells;
        Ok(Box::new(typist))
    }

    fn answers_while_pressed(&self) -> bool {
        true
    }

    fn drain(&self, window: &Window, until: Instant, cancel: &Cancel) -> Result<bool> {
        // The compositor may answer us before it has written to the app, but not twice.
        self.client.sync()?;
        self.manager.ping(window, until, cancel)
    }

    fn layouts(&self, _: Option<&Window>) -> Result<Vec<Layout>> {
        self.manager.layouts()
    }

    fn select_layout(&self, layout: &Layout, _: Option<&Window>) -> Result<()> {
        self.manager.select_layout(layout)
    }
}
