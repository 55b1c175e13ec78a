//! The pointer and keyboard. Each event has to say which modifiers and button are down.

use std::time::{Duration, Instant};

use deskrein_core::backend::{Input, Keyboard, Layout};
use deskrein_core::text::quote;
use deskrein_core::{Button, Cancel, Direction, Error, Key, Point, Press, Result, Window};
use parking_lot::Mutex;

use crate::rules::faults::Fault;
use crate::rules::keys::{Keymap, Signal, flags_after};
use crate::rules::{access, strokes};
use crate::system::ax::Element;
use crate::system::{events, layouts, main_thread, process, session};

/// How long an app gets to answer before a wait looks for a cancellation.
const ROUND: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Default)]
struct Held {
    flags: u64,
    button: Option<u32>,
    /// Where this action has sent the pointer, which may not have arrived.
    at: Option<Point>,
}

#[derive(Default)]
pub struct Devices(Mutex<Held>);

struct Keys<'a>(&'a Mutex<Held>, Keymap);

impl Input for Devices {
    fn check_reachable(&self, _: Option<&Window>) -> Result<()> {
        session::check_awake()?;
        // Without the permission, events are dropped and nothing says so.
        session::check_trusted()
    }

    fn prepare(&self, _: &Cancel) -> Result<()> {
        self.0.lock().at = None;
        self.check_reachable(None)
    }

    fn pointer(&self) -> Result<Point> {
        events::pointer()
    }

    fn move_to(&self, point: Point) -> Result<()> {
        let mut held = self.0.lock();
        held.at = Some(point);
        let (number, clicks) = held.button.map_or((0, 0), |number| (number, 1));
        events::mouse(strokes::move_kind(held.button), point, number, clicks, held.flags)
    }

    fn button(&self, button: Button, press: Press, count: u8) -> Result<()> {
        let (mut held, number) = (self.0.lock(), strokes::button_number(button));
        held.button = (press == Press::Down).then_some(number);
        let at = held.at.map_or_else(events::pointer, Ok)?;
        events::mouse(strokes::button_kind(number, press), at, number, count, held.flags)
    }

    fn abandon(&self) {
        *self.0.lock() = Held::default();
    }

    fn wheel(&self, direction: Direction) -> Result<()> {
        let held = *self.0.lock();
        events::wheel(
            strokes::wheel_lines(direction),
            held.at.map_or_else(events::pointer, Ok)?,
            held.flags,
        )
    }

    fn keyboard(&self, window: Option<&Window>) -> Result<Box<dyn Keyboard + '_>> {
        let holder = session::secure_input().map(process::running);
        let target = window.map(|window| window.pid).or_else(process::in_front);
        access::check_secure_input(holder.as_ref().map(|it| (it.pid, &*it.name)), target)?;
        Ok(Box::new(Keys(&self.0, main_thread::ask(layouts::keymap)?)))
    }

    /// An app answers requests on the thread that takes its events. One request may overtake an
    /// event that is waiting, so it takes two.
    fn drain(&self, window: &Window, until: Instant, cancel: &Cancel) -> Result<bool> {
        let (app, mut answers) = (Element::app(window.pid), 0);
        while answers < 2 {
            cancel.check()?;
            match app.within(ROUND, Element::role) {
                Err(Fault::Busy) if Instant::now() >= until => return Ok(false),
                Err(Fault::Busy) => {}
                _ => answers += 1,
            }
        }
        Ok(true)
    }

    fn layouts(&self, _: Option<&Window>) -> Result<Vec<Layout>> {
        main_thread::ask(layouts::list)
    }

    fn select_layout(&self, layout: &Layout, _: Option<&Window>) -> Result<()> {
        let id = layout.id.clone();
        let taken = main_thread::ask(move |main| layouts::select(&id, main))?;
        let refused =
            || Error::unsupported(format!("macOS did not switch to {}.", quote(&layout.name)));
        taken.then_some(()).ok_or_else(refused)
    }
}

impl Keyboard for Keys<'_> {
    fn key(&mut self, key: Key, press: Press) -> Result<()> {
        let mut held = self.0.lock();
        match self.1.signal(key, held.flags)? {
            Signal::Media(kind) => events::media(kind, press),
            Signal::Code(code, own) => {
                held.flags = flags_after(held.flags, code, press);
                // The flags of the last event stay on, so a key's own end with it.
                let own = if press == Press::Down { own } else { 0 };
                events::key(code, press, held.flags | own, None)
            }
        }
    }

    fn type_first(&mut self, text: &[char]) -> Result<()> {
        let (code, flags) = self.1.carrier(text[0]);
        events::key(code, Press::Down, flags, Some(text[0]))?;
        events::key(code, Press::Up, 0, Some(text[0]))
    }
}
