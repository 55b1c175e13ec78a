//! The pointer and the keyboard of a remote-desktop session.

use std::time::{Duration, Instant};

use deskrein_core::backend::{Input, Keyboard};
use deskrein_core::{
    Button, Cancel, Code, Direction, Error, Key, Point, Press, Result, Window, comes_true,
};

use super::Desktop;
use super::bus::{Options, run};
use super::layout::{Layout, Locks, Stroke};
use super::question::{check_none_open, check_not_asking};
use super::session::{Session, Stream};
use crate::x11::symbol_of_key;

/// How long the compositor, and then the apps, get to learn of a new kind of device.
const NEWS_PATIENCE: Duration = Duration::from_secs(1);

/// Keys and buttons have the kernel's numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Event {
    Move(Point),
    Button(u32, Press),
    Wheel(Direction),
    /// A hundredth of a notch.
    Nudge(Direction),
    Key(u32, Press),
    Symbol(u32, Press),
}

impl Event {
    /// The release that goes with it.
    fn release(self) -> Option<Self> {
        match self {
            Self::Button(code, _) => Some(Self::Button(code, Press::Up)),
            Self::Key(code, _) => Some(Self::Key(code, Press::Up)),
            Self::Symbol(symbol, _) => Some(Self::Symbol(symbol, Press::Up)),
            Self::Move(_) | Self::Wheel(_) | Self::Nudge(_) => None,
        }
    }
}

/// The length of an [`Event::Nudge`].
pub(super) const NUDGE: f32 = 0.1;

/// One step that way, across and down.
pub(super) fn steps(direction: Direction) -> [i32; 2] {
    match direction {
        Direction::Up => [0, -1],
        Direction::Down => [0, 1],
        Direction::Left => [-1, 0],
        Direction::Right => [1, 0],
    }
}

/// What has been sent.
#[derive(Default)]
pub(super) struct Sent {
    pointer: Option<Point>,
    /// Whether the pointer has moved since the wheel last turned.
    moved: bool,
    /// The releases that are due.
    due: Vec<Event>,
    /// Whether some of it may be on its way still.
    under_way: bool,
}

pub(super) fn stopped() -> Error {
    let message = "The sharing of the screen and input has ended. The next call asks for it again.";
    Error::new(Code::DesktopUnavailable, message)
}

fn stream_at(session: &Session, point: Point) -> Result<&Stream> {
    session.streams.iter().find(|stream| stream.bounds.contains(point)).ok_or_else(|| {
        Error::new(
            Code::PermDenied,
            format!("{point} is on no monitor that the person has shared."),
        )
    })
}

/// Sends `event` by the portal's own calls. Each is awaited, or the next could overtake it.
async fn notify(session: &Session, event: Event) -> Result<()> {
    let (portal, handle, none) = (&session.portal, &session.handle, Options::new());
    let (member, code, press) = match event {
        Event::Move(point) => {
            let Stream { node, bounds } = *stream_at(session, point)?;
            let (x, y) = (f64::from(point.x - bounds.left), f64::from(point.y - bounds.top));
            let motion = (handle, none, node, x, y);
            return portal
                .call("RemoteDesktop", "NotifyPointerMotionAbsolute", &motion)
                .await
                .map(drop);
        }
        Event::Wheel(direction) => {
            let [x, y] = steps(direction);
            let turn = (handle, none, u32::from(x != 0), x + y);
            return portal
                .call("RemoteDesktop", "NotifyPointerAxisDiscrete", &turn)
                .await
                .map(drop);
        }
        Event::Nudge(direction) => {
            let [x, y] = steps(direction).map(|step| f64::from(step) * f64::from(NUDGE));
            let turn = (handle, Options::from([("finish", true.into())]), x, y);
            return portal.call("RemoteDesktop", "NotifyPointerAxis", &turn).await.map(drop);
        }
        Event::Button(code, press) => ("NotifyPointerButton", code, press),
        Event::Key(code, press) => ("NotifyKeyboardKeycode", code, press),
        Event::Symbol(symbol, press) => ("NotifyKeyboardKeysym", symbol, press),
    };
    let switch = (handle, none, code as i32, u32::from(press == Press::Down));
    portal.call("RemoteDesktop", member, &switch).await.map(drop)
}

impl Desktop {
    fn send(&self, event: Event) -> Result<()> {
        let releases = event.release() == Some(event);
        if !releases {
            check_none_open()?;
        }
        let mut sent = self.sent.lock();
        if releases && sent.due.extract_if(.., |due| *due == event).count() == 0 {
            return Ok(());
        }
        let Some(session) = self.access.current() else {
            // The compositor has released what the session held.
            return if releases { Ok(()) } else { Err(stopped()) };
        };
        if let Event::Move(point) = event {
            self.check_exact(&session, point)?;
            (sent.pointer, sent.moved) = (Some(point), true);
        }
        sent.due.extend(event.release().filter(|_| !releases));
        sent.under_way = true;
        match &session.ei {
            Some(ei) => ei.send(event, sent.pointer),
            None => run(notify(&session, event)).inspect_err(|_| session.end()),
        }
    }

    /// The portal's own call counts a scaled monitor's pixels on GNOME and its points on KDE.
    fn check_exact(&self, session: &Session, point: Point) -> Result<()> {
        stream_at(session, point)?;
        let outputs = if session.ei.is_none() { self.client.outputs()? } else { Vec::new() };
        if outputs.iter().any(|it| it.bounds.contains(point) && (it.scale - 1.0).abs() > 0.001) {
            return Err(Error::unsupported(
                "Without libei, which GNOME 45 and Plasma 6.1 have, the pointer cannot be placed \
                 exactly on a scaled monitor. Act by ref or name, or with keys.",
            ));
        }
        Ok(())
    }

    /// Waits until the compositor has passed on what was sent.
    pub(super) fn catch_up(&self) -> Result<()> {
        if !std::mem::take(&mut self.sent.lock().under_way) {
            return Ok(());
        }
        let Some(session) = self.access.current() else { return Ok(()) };
        match &session.ei {
            Some(ei) => ei.catch_up()?,
            None => crate::atspi::runtime()?.block_on(session.portal.catch_up()),
        }
        // Input passes through a thread of its own there.
        self.client.sync().and_then(|()| self.client.sync())
    }

    /// A seat with no mouse gains a pointer by our first move, and an app gets no press until it has
    /// heard of that and asked for one. XWayland asks for all of its own.
    fn await_listeners(&self) -> Result<()> {
        comes_true(NEWS_PATIENCE, || self.client.has_pointer().unwrap_or(true));
        crate::x11::await_server();
        let until = Instant::now() + NEWS_PATIENCE;
        for window in self.atspi.toplevels(None).unwrap_or_default() {
            self.drain(&window.window, until, &Cancel::default())?;
        }
        self.client.sync()
    }
}

impl Input for Desktop {
    fn check_reachable(&self, window: Option<&Window>) -> Result<()> {
        crate::check_awake(false)?;
        window.map_or(Ok(()), check_not_asking)
    }

    fn prepare(&self, cancel: &Cancel) -> Result<()> {
        let session = self.session(cancel)?;
        if !session.interactive {
            session.revoke();
            let message = "CONSENT_REFUSED: The person shared the screen but did not allow remote \
                           interaction. The next call that needs either asks again.";
            return Err(Error::new(Code::PermDenied, message));
        }
        check_none_open()
    }

    fn pointer(&self) -> Result<Point> {
        let message = "This desktop does not tell where the pointer is. Give loc.";
        self.sent.lock().pointer.ok_or_else(|| Error::unsupported(message))
    }

    fn move_to(&self, point: Point) -> Result<()> {
        let is_first = self.sent.lock().pointer.is_none();
        let is_new_kind = is_first && !self.client.has_pointer()?;
        self.send(Event::Move(point))?;
        // A press that overtook the move would go to the window that the pointer has left.
        self.catch_up()?;
        if is_new_kind { self.await_listeners() } else { Ok(()) }
    }

    fn button(&self, button: Button, press: Press, _: u8) -> Result<()> {
        let code = match button {
            Button::Left => 0x110,
            Button::Right => 0x111,
            Button::Middle => 0x112,
        };
        self.send(Event::Button(code, press))
    }

    fn abandon(&self) {
        let due = self.sent.lock().due.clone();
        due.into_iter().rev().for_each(|release| drop(self.send(release)));
    }

    fn wheel(&self, direction: Direction) -> Result<()> {
        // Under XWayland, apps take the first turn after a move for the wheel's starting position.
        if std::mem::take(&mut self.sent.lock().moved) {
            self.send(Event::Nudge(direction))?;
        }
        self.send(Event::Wheel(direction))
    }

    fn keyboard(&self, _: Option<&Window>) -> Result<Box<dyn Keyboard + '_>> {
        let session = self.access.current().ok_or_else(stopped)?;
        let (keymap, locks) = session.ei.as_ref().map_or(Ok((None, None)), |ei| ei.keyboard())?;
        let keymap = keymap.map_or_else(|| self.client.keymap(), |keymap| Ok(Some(keymap)))?;
        let keymap =
            keymap.ok_or_else(|| Error::unsupported("The desktop has no keyboard layout."))?;
        let layout = Layout::read(&keymap, locks.unwrap_or_else(Locks::of_lamps))?;
        Ok(Box::new(Keys { desktop: self, layout, takes_symbols: session.ei.is_none() }))
    }

    fn drain(&self, window: &Window, until: Instant, cancel: &Cancel) -> Result<bool> {
        self.catch_up()?;
        // The first answer can come in the very turn of the app's loop that reads the input.
        Ok(self.atspi.ping(window.pid, until, cancel)?
            && self.atspi.ping(window.pid, until, cancel)?)
    }
}

struct Keys<'a> {
    desktop: &'a Desktop,
    layout: Layout,
    takes_symbols: bool,
}

impl Keys<'_> {
    fn usable(&self, stroke: Option<Stroke>) -> Option<Stroke> {
        stroke.filter(|stroke| self.takes_symbols || matches!(stroke, Stroke::Keys(_)))
    }

    fn send(&self, stroke: &Stroke, press: Press) -> Result<()> {
        let send = |code: &u32| self.desktop.send(Event::Key(*code, press));
        match stroke {
            Stroke::Symbol(symbol) => self.desktop.send(Event::Symbol(*symbol, press)),
            Stroke::Keys(codes) if press == Press::Down => codes.iter().try_for_each(send),
            Stroke::Keys(codes) => codes.iter().rev().map(send).fold(Ok(()), Result::and),
        }
    }
}

fn no_key(what: &dyn std::fmt::Display) -> Error {
    Error::unsupported(format!(
        "NOT_IN_LAYOUT: No key of the keyboard layout is sure to give {what}."
    ))
}

impl Keyboard for Keys<'_> {
    fn key(&mut self, key: Key, press: Press) -> Result<()> {
        match self.usable(self.layout.for_shortcut(symbol_of_key(key))) {
            Some(stroke) => self.send(&stroke, press),
            None if press == Press::Up => Ok(()),
            None => Err(no_key(&key)),
        }
    }

    fn has(&self, character: char) -> bool {
        self.usable(self.layout.for_text(character)).is_some()
    }

    fn type_first(&mut self, text: &[char]) -> Result<()> {
        let stroke = self.usable(self.layout.for_text(text[0]));
        let stroke = stroke.ok_or_else(|| no_key(&"the next character"))?;
        self.send(&stroke, Press::Down).and(self.send(&stroke, Press::Up))
    }
}
