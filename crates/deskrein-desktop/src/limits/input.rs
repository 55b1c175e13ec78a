//! The last check before each press: whose window is under the pointer, or has the keyboard.

use std::time::Instant;

use deskrein_core::backend::{Input, Keyboard, Layout, Mark, Subscription, Windows};
use deskrein_core::{
    Button, Cancel, Direction, Error, Key, Point, Press, Rect, Result, Window, WindowId,
};

use super::{Guard, check};

impl Guard {
    fn check_pointer(&self) -> Result<Point> {
        let point = self.real().input.pointer()?;
        self.check_id(Windows::at(self, point)?).map(|()| point)
    }

    /// A button must come up whatever is under it, so a drop that is refused goes back first.
    fn release(&self, button: Button, count: u8) -> Result<()> {
        let input = &self.real().input;
        // A release by itself can open a menu, so a press that was refused gets none.
        let Ok(start) = self.0.pressed_at.lock().take().transpose() else { return Ok(()) };
        let moved_from = start.filter(|start| input.pointer() != Ok(*start));
        let refusal = moved_from.and_then(|start| {
            let error = self.check_pointer().err()?;
            let _ = input.move_to(start);
            Some(Error { message: format!("The drag ended where it began. {error}"), ..error })
        });
        input.button(button, Press::Up, count)?;
        refusal.map_or(Ok(()), Err)
    }
}

impl Input for Guard {
    fn check_reachable(&self, window: Option<&Window>) -> Result<()> {
        window.map_or(Ok(()), check)?;
        self.real().input.check_reachable(window)
    }

    fn prepare(&self, cancel: &Cancel) -> Result<()> {
        self.real().input.prepare(cancel)
    }

    fn pointer(&self) -> Result<Point> {
        self.real().input.pointer()
    }

    fn move_to(&self, point: Point) -> Result<()> {
        self.real().input.move_to(point)
    }

    fn is_intercepted(&self, point: Point) -> Result<bool> {
        self.real().input.is_intercepted(point)
    }

    fn button(&self, button: Button, press: Press, count: u8) -> Result<()> {
        if press == Press::Up {
            return self.release(button, count);
        }
        let point = self.check_pointer();
        self.0.pressed_at.lock().insert(point).clone()?;
        self.real().input.button(button, press, count)
    }

    fn answers_while_pressed(&self) -> bool {
        self.real().input.answers_while_pressed()
    }

    fn loses_quick_clicks(&self, window: &Window) -> bool {
        self.real().input.loses_quick_clicks(window)
    }

    fn fence(&self, point: Point, area: Rect) -> Result<Option<Subscription>> {
        self.real().input.fence(point, area)
    }

    fn mark_next(&self, window: &Window) -> Result<Option<Mark>> {
        self.real().input.mark_next(window)
    }

    fn abandon(&self) {
        self.real().input.abandon();
    }

    fn wheel(&self, direction: Direction) -> Result<()> {
        self.check_pointer()?;
        self.real().input.wheel(direction)
    }

    fn keyboard(&self, window: Option<&Window>) -> Result<Box<dyn Keyboard + '_>> {
        Ok(Box::new(Keys {
            guard: self,
            real: self.real().input.keyboard(window)?,
            cleared: None,
            refused: None,
        }))
    }

    fn drain(&self, window: &Window, until: Instant, cancel: &Cancel) -> Result<bool> {
        self.real().input.drain(window, until, cancel)
    }

    fn layouts(&self, window: Option<&Window>) -> Result<Vec<Layout>> {
        self.real().input.layouts(window)
    }

    fn select_layout(&self, layout: &Layout, window: Option<&Window>) -> Result<()> {
        window.map_or(Ok(()), check)?;
        self.real().input.select_layout(layout, window)
    }
}

struct Keys<'a> {
    guard: &'a Guard,
    real: Box<dyn Keyboard + 'a>,
    /// The window that had the keyboard at the last check, which it passed.
    cleared: Option<WindowId>,
    /// A key whose press was refused, and that therefore gets no release.
    refused: Option<Key>,
}

impl Keys<'_> {
    fn check_focus(&mut self) -> Result<()> {
        let focus = self.guard.real().windows.keyboard_focus()?;
        if focus != self.cleared {
            self.guard.check_id(focus)?;
            self.cleared = focus;
        }
        Ok(())
    }
}

impl Keyboard for Keys<'_> {
    fn key(&mut self, key: Key, press: Press) -> Result<()> {
        if press == Press::Down {
            self.check_focus().inspect_err(|_| self.refused = Some(key))?;
        } else if self.refused.take_if(|refused| *refused == key).is_some() {
            return Ok(());
        }
        self.real.key(key, press)
    }

    fn has(&self, character: char) -> bool {
        self.real.has(character)
    }

    fn type_first(&mut self, text: &[char]) -> Result<()> {
        self.check_focus()?;
        self.real.type_first(text)
    }
}
