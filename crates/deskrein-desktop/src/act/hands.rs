//! The pointer and keyboard during one action. Whatever is down is released on every way out.

use std::time::{Duration, Instant};

use deskrein_core::backend::{Input, Keyboard, Mark, Subscription};
use deskrein_core::{Button, Code, Direction, Error, Key, Permit, Point, Press, Result, Window};

use super::Act;

/// How old the leave for a character may be. A stop reaches the call by itself, but a key that the
/// person holds beside an agent with priority is learnt only by asking.
const FRESH_LEAVE: Duration = Duration::from_millis(2);
/// The same for a button. Asking again parts the press from its last check, so that must be rare.
const FRESH_BUTTON_LEAVE: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
enum Held {
    Key(Key),
    Button(Button, u8),
}

pub(super) struct Hands<'a> {
    input: &'a dyn Input,
    permit: &'a dyn Permit,
    window: Option<Window>,
    keyboard: Option<Box<dyn Keyboard + 'a>>,
    held: Vec<Held>,
    /// From [`Input::fence`]. It outlasts what is held, or a release would reach what the press did not.
    pub fence: Option<Subscription>,
}

impl<'a> Act<'a> {
    /// Has the system ask the person now if it must, as its dialog takes the keyboard and covers things.
    pub(super) fn await_consent(&self) -> Result<()> {
        self.desktop.backend.input.prepare(self.desktop.cancel)
    }

    /// This may wait for the person, so check what matters once more before the first press.
    pub(super) fn hands(&self) -> Result<Hands<'a>> {
        self.await_consent()?;
        self.permit.before_event()?;
        let (input, window) = (&*self.desktop.backend.input, self.window.clone());
        Ok(Hands {
            input,
            permit: self.permit,
            window,
            keyboard: None,
            held: Vec::new(),
            fence: None,
        })
    }
}

impl<'a> Hands<'a> {
    fn sending(&self) -> Result<()> {
        self.permit.before_event()?;
        self.permit.mark_sent();
        Ok(())
    }

    /// The same once `check` has passed, with leave that is no older than `fresh`.
    fn sending_after(&self, mut check: impl FnMut() -> Result<()>, fresh: Duration) -> Result<()> {
        // Leave first: the app takes the last event meanwhile, and any wait outdates the check.
        self.permit.before_event()?;
        loop {
            let given = Instant::now();
            check()?;
            if given.elapsed() <= fresh || !self.permit.take_turn()? {
                break;
            }
        }
        self.permit.check()?;
        self.permit.mark_sent();
        Ok(())
    }

    fn keyboard(&mut self) -> Result<&mut Box<dyn Keyboard + 'a>> {
        let keyboard =
            self.keyboard.take().map_or_else(|| self.input.keyboard(self.window.as_ref()), Ok)?;
        Ok(self.keyboard.insert(keyboard))
    }

    pub fn move_to(&mut self, point: Point) -> Result<()> {
        self.sending()?;
        self.input.move_to(point)
    }

    /// Moves the pointer to where it is about to be used. A call that gets no further may be repeated.
    pub fn approach(&mut self, point: Point) -> Result<()> {
        self.permit.before_event()?;
        self.input.move_to(point)
    }

    pub fn wheel(&mut self, direction: Direction) -> Result<()> {
        self.sending()?;
        self.input.wheel(direction)
    }

    pub fn hold_keys(&mut self, keys: &[Key]) -> Result<()> {
        for &key in keys {
            self.keyboard()?;
            self.sending()?;
            self.put_down(key)?;
        }
        Ok(())
    }

    fn put_down(&mut self, key: Key) -> Result<()> {
        // Noted first: a press that failed may still have gone down.
        self.held.push(Held::Key(key));
        self.keyboard()?.key(key, Press::Down)
    }

    /// Puts `button` down, if `check` passes once there is leave for that.
    pub fn hold_button(&mut self, button: Button, check: impl FnMut() -> Result<()>) -> Result<()> {
        self.sending_after(check, FRESH_BUTTON_LEAVE)?;
        self.put_button_down(button, 1)
    }

    fn put_button_down(&mut self, button: Button, count: u8) -> Result<()> {
        self.held.push(Held::Button(button, count));
        self.input.button(button, Press::Down, count)
    }

    /// The second or third click in a row, with `hold` while the button is down.
    pub fn click_again(
        &mut self,
        button: Button,
        count: u8,
        hold: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        self.sending()?;
        self.put_button_down(button, count)?;
        hold()?;
        self.release_last()
    }

    pub fn release_last(&mut self) -> Result<()> {
        self.release(1)
    }

    /// Reads the layout now if `keys` will need it, so that this delays no event that has been checked.
    pub fn prepare(&mut self, keys: &[Key]) -> Result<()> {
        if keys.is_empty() { Ok(()) } else { self.keyboard().map(drop) }
    }

    /// Puts a mark ahead of the next event, where the system has a way to.
    pub fn mark(&self) -> Result<Option<Mark>> {
        self.window.as_ref().map_or(Ok(None), |window| self.input.mark_next(window))
    }

    pub fn press(&mut self, keys: &[Key]) -> Result<()> {
        self.hold_keys(keys)?;
        self.release(keys.len())
    }

    /// Presses `keys` if `check` passes once there is leave for them.
    pub fn press_after(&mut self, keys: &[Key], check: impl FnMut() -> Result<()>) -> Result<()> {
        self.press_with(keys, check, |_| Ok(()))
    }

    /// The same, and gives what `before_last` makes just ahead of the last key.
    pub fn press_with<T>(
        &mut self,
        keys: &[Key],
        check: impl FnMut() -> Result<()>,
        before_last: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        let Some((&last, modifiers)) = keys.split_last() else { return before_last(self) };
        self.keyboard()?;
        self.sending_after(check, FRESH_LEAVE)?;
        for &key in modifiers {
            self.put_down(key)?;
            self.permit.check()?;
            self.permit.mark_sent();
        }
        let made = before_last(self)?;
        self.put_down(last)?;
        self.release(keys.len()).map(|()| made)
    }

    /// Types the first of `text`, if `check` passes.
    pub fn type_first(&mut self, text: &[char], check: impl FnMut() -> Result<()>) -> Result<()> {
        match text[0] {
            '\n' => self.press_after(&[Key::Enter], check),
            '\t' => self.press_after(&[Key::Tab], check),
            _ => {
                self.keyboard()?;
                self.sending_after(check, FRESH_LEAVE)?;
                self.keyboard()?.type_first(text)
            }
        }
    }

    /// Releases the last `count` things held, trying every one even if another fails.
    fn release(&mut self, count: usize) -> Result<()> {
        let mut outcome = Ok(());
        let held = self.held.split_off(self.held.len().saturating_sub(count));
        if !held.is_empty() && !self.permit.may_release() {
            // The call was stopped, so this is no whole click or key stroke.
            self.held.clear();
            self.input.abandon();
            return self.permit.check();
        }
        for held in held.into_iter().rev() {
            outcome = outcome.and(match held {
                Held::Key(key) => self.keyboard().and_then(|keyboard| keyboard.key(key, Press::Up)),
                Held::Button(button, count) => self.input.button(button, Press::Up, count),
            });
        }
        outcome.map_err(|error| {
            // The limits refuse a drop, never the release.
            if error.code == Code::PolicyDenied {
                return error;
            }
            Error::new(
                Code::ReleaseUnconfirmed,
                format!("A key or button may still be down: {error}"),
            )
        })
    }

    /// Releases everything, and says if that failed.
    pub fn let_go(mut self) -> Result<()> {
        self.release(usize::MAX)
    }
}

impl Drop for Hands<'_> {
    fn drop(&mut self) {
        let _ = self.release(usize::MAX);
    }
}
