//! What guards a click once the button is down. A button acts only when the pointer's button comes up
//! on it, so a click that has met another one can still be called off.

use std::time::{Duration, Instant};

use deskrein_core::backend::Details;
use deskrein_core::{Button, Code, Error, Node, Point, Rect, Result, Role};

use super::Act;
use super::aim::Aim;
use super::hands::Hands;
use super::receipt::{Receipt, has_left, outlasts_input};
use crate::outline::{Reach, describe};
use crate::target::Element;

/// How long the app gets to take a press. Held for longer, it would repeat or count as a long press.
const LONGEST_HOLD: Duration = Duration::from_millis(200);

const FRAME: Duration = Duration::from_millis(17);
/// One frame to lay out what the press changed, one to look for the pointer, and one to spare.
const FRAMES_HELD: u32 = 3;

fn acts_on_release(node: &Node) -> bool {
    matches!(node.role, Role::Button | Role::CheckBox | Role::Link | Role::Radio | Role::Switch)
}

/// The nearest point to `point` that is clear of `control`, and within `window` if there is one.
fn way_out(point: Point, control: Rect, window: Rect) -> Point {
    const CLEAR: i32 = 3;
    let ways = [
        Point::new(point.x, control.top - CLEAR),
        Point::new(point.x, control.bottom + CLEAR),
        Point::new(control.left - CLEAR, point.y),
        Point::new(control.right + CLEAR, point.y),
    ];
    let cost = |way: &Point| (!window.contains(*way), (way.x - point.x + way.y - point.y).abs());
    ways.into_iter().min_by_key(cost).unwrap_or(point)
}

impl Act<'_> {
    /// Puts `button` down on `aim`, and keeps it from all else where the system has a way to.
    pub(super) fn press_on(&self, hands: &mut Hands, aim: &mut Aim, button: Button) -> Result<()> {
        let element = aim.element.as_ref().filter(|it| outlasts_input(it));
        if let Some(area) = element.and_then(|it| it.spot.visible(&it.node)) {
            hands.fence = self.desktop.backend.input.fence(aim.point, area)?;
        }
        let is_fenced = hands.fence.is_some();
        hands.hold_button(button, || self.check_last(aim, is_fenced))
    }

    /// Whether each click needs [`Act::hold_for_frames`]. Ask before the last check, as it takes time.
    pub(super) fn needs_holding(&self) -> bool {
        self.window.as_ref().is_some_and(|it| self.desktop.backend.input.loses_quick_clicks(it))
    }

    /// Comes while a button is down, and gives the app a few frames. It must answer before each, so
    /// the time in which it gets no core does not count.
    pub(super) fn hold_for_frames(&self) -> Result<()> {
        let (Some(window), cancel) = (&self.window, self.desktop.cancel) else { return Ok(()) };
        let until = Instant::now() + LONGEST_HOLD;
        for _ in 0..FRAMES_HELD {
            if !self.desktop.backend.input.drain(window, until, cancel)? {
                break;
            }
            cancel.pause(FRAME)?;
        }
        Ok(())
    }

    /// Comes before a drag from `from` ends at `point`. The window that took the press gets the
    /// release too, but once it has closed, any window there would.
    pub(super) fn fence_off_orphan(
        &self,
        hands: &mut Hands,
        from: &Aim,
        point: Point,
    ) -> Result<()> {
        let has_stirred = |_: &&Element| from.rearranged != self.rearranged.count();
        if let Some(element) = from.element.as_ref().filter(has_stirred)
            && outlasts_input(element)
            && self.desktop.stack()?.get(element.window.id).is_none()
        {
            hands.fence = self.desktop.backend.input.fence(point, Rect::default())?;
        }
        Ok(())
    }

    /// Comes while the left button is down. Tells what became of the press, and fails with the click
    /// called off if a control other than the one aimed at may have it.
    pub(super) fn check_press(&self, hands: &mut Hands, aim: &mut Aim) -> Result<Receipt> {
        let (means, point, input) = (aim.means(), aim.point, &self.desktop.backend.input);
        let unknown = Receipt::of(means);
        // Anything else has acted by now, and a wait would only give the release time to go astray.
        let can_wait = |it: &&mut Element| {
            input.answers_while_pressed() && outlasts_input(it) && acts_on_release(&it.node)
        };
        let Some(element) = aim.element.as_mut().filter(can_wait) else { return Ok(unknown) };
        if !input.drain(&element.window, Instant::now() + LONGEST_HOLD, self.desktop.cancel)? {
            return Ok(unknown);
        }
        let why = match self.still_there(element) {
            Ok(Some(now)) if !has_left(&now, means) => self.disturbance(element, means)?,
            Ok(Some(_)) => Some("it moved as the button went down".into()),
            Ok(None) => Some("it went away as the button went down".into()),
            Err(error) if error.code == Code::Timeout => return Ok(unknown),
            Err(error) => return Err(error),
        };
        let Some(why) = why else { return Ok(Receipt { was_pressed: true, ..unknown }) };
        let Some((taker, exit)) = self.other_button_at(element, point)? else {
            return Ok(Receipt { doubt: Some(why), ..unknown });
        };
        hands.move_to(exit)?;
        hands.release_last()?;
        let message = format!(
            "The click on {element} was called off: {why}, and {taker} is there now. The pointer \
             left that before the button came up."
        );
        Err(Error::new(Code::ActionFailed, message))
    }

    /// The control at `point` that a release would set off instead of `element`, and the way out of it.
    /// Off anything else the move would be a drag.
    fn other_button_at(&self, element: &Element, point: Point) -> Result<Option<(String, Point)>> {
        let stack = self.desktop.stack()?;
        let top = self.desktop.backend.windows.at(point)?;
        let Some(window) = top.and_then(|id| stack.get(id)) else { return Ok(None) };
        // A kept tree learns of new places a frame late.
        self.desktop.screen.kept.forget(window);
        let mut scene = self.desktop.read_scene(std::slice::from_ref(window), Reach::VISIBLE)?;
        let mut buttons = scene.elements();
        buttons.retain(|&at| acts_on_release(&scene.entry(at).node));
        scene.complete(&buttons, Details::BOUNDS)?;
        Ok(buttons.into_iter().map(|at| scene.entry(at)).find_map(|entry| {
            let area = entry.spot.shown(&entry.node).filter(|area| area.contains(point))?;
            let told = describe(entry.node.role, entry.name());
            (entry.node.id != element.node.id).then(|| (told, way_out(point, area, window.bounds)))
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_way_out_is_the_shortest_that_stays_in_the_window() {
        let (control, point) = (Rect::sized(0, 0, 100, 40), Point::new(50, 10));
        assert_eq!(way_out(point, control, Rect::sized(-50, -50, 300, 300)), Point::new(50, -3));
        assert_eq!(way_out(point, control, Rect::sized(0, 0, 300, 300)), Point::new(50, 43));
        assert_eq!(way_out(point, control, control), Point::new(50, -3));
    }
}
