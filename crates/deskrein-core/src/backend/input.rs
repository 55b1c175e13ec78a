use std::time::Instant;

use super::Subscription;
use crate::{Button, Cancel, Direction, Error, Key, Point, Press, Rect, Result, Window};

/// A keyboard layout or input source that the person has set up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The system's short name for it, which no other in the list has: `de`, `00000407`.
    pub id: String,
    /// Its name for people.
    pub name: String,
    /// Whether keys go through it now.
    pub current: bool,
}

/// Tells whether an app has come to a place in its input queue with its window still open.
pub type Mark = Box<dyn FnOnce() -> Result<bool>>;

/// The real pointer and keyboard.
pub trait Input: Send + Sync {
    /// Fails if input cannot reach `window`, or the desktop at all: a locked screen, a window of
    /// higher integrity. Asked before anything is sent, accessibility actions included.
    fn check_reachable(&self, window: Option<&Window>) -> Result<()>;

    /// Gets the system's leave to send events, where it asks the person for that. Called before the
    /// first event of an action, so a failure here means that nothing was sent.
    fn prepare(&self, _cancel: &Cancel) -> Result<()> {
        Ok(())
    }

    /// Where the pointer is; `ACTION_NOT_SUPPORTED` where the system does not tell.
    fn pointer(&self) -> Result<Point>;

    /// Moves the pointer to `point`.
    fn move_to(&self, point: Point) -> Result<()>;

    /// Whether something that [`super::Windows::at`] does not know of would take a press at `point`,
    /// where the pointer has just been put. Finding out may move the pointer and bring it back.
    fn is_intercepted(&self, _point: Point) -> Result<bool> {
        Ok(false)
    }

    /// Presses or releases `button` where the pointer is. `count` is 2 in the second click of a
    /// double click, for systems that do not work that out from the timing.
    fn button(&self, button: Button, press: Press, count: u8) -> Result<()>;

    /// Whether apps answer [`Input::drain`] and questions about their trees while a button is down.
    /// Some systems' controls follow a press in a loop that hears nothing else.
    fn answers_while_pressed(&self) -> bool {
        false
    }

    /// Whether the app of `window` may drop a click whose button comes up within a few frames.
    fn loses_quick_clicks(&self, _window: &Window) -> bool {
        false
    }

    /// Until the result is dropped, a button at `point` reaches only `area` of the window that is there
    /// now, and nothing at all should that window move away. `None` where that cannot be had.
    fn fence(&self, _point: Point, _area: Rect) -> Result<Option<Subscription>> {
        Ok(None)
    }

    /// Puts a mark into the queue of the app of `window`, just ahead of the next event. `None` where
    /// that cannot be done.
    fn mark_next(&self, _window: &Window) -> Result<Option<Mark>> {
        Ok(None)
    }

    /// Says that a stopped call leaves what it holds to the control host. A back end whose input the
    /// host can neither see nor undo releases it here.
    fn abandon(&self) {}

    /// Turns the wheel by one notch.
    fn wheel(&self, direction: Direction) -> Result<()>;

    /// The keyboard, with the layout that `window` has now.
    fn keyboard(&self, window: Option<&Window>) -> Result<Box<dyn Keyboard + '_>>;

    /// Waits until the app of `window` has taken all input sent so far from its queue. False if
    /// `until` came first; true at once if the window is gone or there is no way to ask.
    fn drain(&self, window: &Window, until: Instant, cancel: &Cancel) -> Result<bool>;

    /// The layouts to choose from. Where each window has its own, that of `window` is current.
    fn layouts(&self, _window: Option<&Window>) -> Result<Vec<Layout>> {
        Err(Error::unsupported("This desktop does not tell its keyboard layouts."))
    }

    /// Asks for one of [`Input::layouts`] to become current; the caller watches for that.
    fn select_layout(&self, _layout: &Layout, _window: Option<&Window>) -> Result<()> {
        Err(Error::unsupported("This desktop lets no program choose the keyboard layout."))
    }
}

/// The keyboard during one action. Dropping it undoes whatever it changed in the layout.
pub trait Keyboard {
    /// Presses or releases `key`.
    fn key(&mut self, key: Key, press: Press) -> Result<()>;

    /// Whether [`Keyboard::type_first`] can type `character`. Some systems take only what the
    /// layout has.
    fn has(&self, _character: char) -> bool {
        true
    }

    /// Types `text[0]` exactly, whatever the layout and lock keys, without the clipboard. It is no
    /// control character. The rest of `text` is what will follow, for a back end that must prepare.
    fn type_first(&mut self, text: &[char]) -> Result<()>;
}
