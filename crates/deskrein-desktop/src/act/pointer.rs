//! Clicks, drags and the wheel.

use std::fmt::Write;
use std::time::{Duration, Instant};

use deskrein_core::{Button, Code, Delivery, Direction, Error, Key, Permit, Point, Result, Role};

use super::aim::Aim;
use super::focus::not_actionable;
use super::hands::Hands;
use super::ready::Need;
use super::receipt::{Means, Receipt};
use super::reveal::scrolled_share;
use super::unplaced::{Way, no_point};
use super::{Act, Manner, Outcome};
use crate::Desktop;
use crate::target::{Element, ElementTarget, Loc, Target};

/// Two clicks within this time and distance are a double click on most systems.
const DOUBLE_CLICK_TIME: Duration = Duration::from_millis(500);
const DOUBLE_CLICK_PIXELS: i32 = 6;

/// How often a click aims at an element that evades the pointer.
const MOST_AIMS: u32 = 2;

/// Apps start a drag only after several moves, and choose the drop target on a later one.
const LEAST_DRAG_STEPS: u32 = 8;
const DRAG_STEP: Duration = Duration::from_millis(12);

/// A click.
#[derive(Clone, Debug)]
pub struct ClickRequest {
    /// Where.
    pub target: Target,
    /// Which button.
    pub button: Button,
    /// 0 only moves the pointer.
    pub clicks: u8,
    /// Keys to hold meanwhile.
    pub modifiers: Vec<Key>,
}

/// A drag.
#[derive(Clone, Debug)]
pub struct DragRequest {
    /// Where it starts; `None` for where the pointer is.
    pub from: Option<Target>,
    /// Points on the way.
    pub waypoints: Vec<Loc>,
    /// Where it ends.
    pub to: Target,
    /// Which button.
    pub button: Button,
    /// How long the movement takes.
    pub duration: Duration,
    /// How long to rest after pressing, and before releasing.
    pub holds: (Duration, Duration),
    /// Keys to hold meanwhile.
    pub modifiers: Vec<Key>,
}

/// Turns of the wheel.
#[derive(Clone, Debug)]
pub struct ScrollRequest {
    /// Where; `None` for where the pointer is.
    pub target: Option<Target>,
    /// With no target, the window to bring forward and scroll in the middle of.
    pub window: Option<String>,
    /// Which way.
    pub direction: Direction,
    /// How many notches.
    pub notches: u32,
    /// Keys to hold meanwhile.
    pub modifiers: Vec<Key>,
}

impl Act<'_> {
    pub(super) fn click_at(
        &mut self,
        aim: &mut Aim,
        button: Button,
        clicks: u8,
        modifiers: &[Key],
    ) -> Result<()> {
        let mut hands = self.hands()?;
        hands.prepare(modifiers)?;
        let is_held = self.needs_holding();
        self.arrive(&mut hands, aim)?;
        hands.hold_keys(modifiers)?;
        self.press_on(&mut hands, aim, button)?;
        let hold = || if is_held { self.hold_for_frames() } else { Ok(()) };
        hold()?;
        // A longer wait would break up a double click, and other buttons act on the press.
        let mut receipt = match (button, clicks) {
            (Button::Left, 1) => self.check_press(&mut hands, aim)?,
            _ => Receipt::of(aim.means()),
        };
        receipt.window = aim.element.as_ref().map(|element| element.window.clone());
        receipt.mark = hands.mark()?;
        hands.release_last()?;
        (2..=clicks).try_for_each(|count| hands.click_again(button, count, hold))?;
        self.receipt = Some(receipt);
        *self.desktop.screen.last_click.lock() = Some((Instant::now(), aim.point));
        hands.let_go()
    }

    /// Brings the pointer to `aim`, and aims again if hovering has moved or covered its element.
    fn arrive(&mut self, hands: &mut Hands, aim: &mut Aim) -> Result<()> {
        let mut tries = 1;
        loop {
            self.avoid_double_click(aim)?;
            let element = aim.element.as_ref();
            let aside = element.and_then(|element| self.desktop.clear_of(&element.node));
            let again = element.filter(|_| tries < MOST_AIMS && aside.is_none());
            let again = again.map(|element| (element.number, element.node.name.clone()));
            hands.approach(aside.unwrap_or(aim.point))?;
            match (self.confirm(aim), again) {
                (Ok(()), _) if aside.is_some() => return hands.approach(aim.point),
                (Err(error), Some((number, name))) if error.code == Code::ElementNotActionable => {
                    let owner = self.window.clone();
                    self.permit.rest();
                    *aim =
                        self.aim(&Target::Element(ElementTarget::Ref(number, None)), Need::Press)?;
                    if aim.element.as_ref().is_some_and(|element| element.node.name != name) {
                        return Err(error);
                    }
                    (self.window, tries) = (owner, tries + 1);
                }
                (outcome, _) => return outcome,
            }
        }
    }

    /// Two calls come faster than a person's two clicks. On a row or in text they would open or
    /// select something; a button just counts both.
    fn avoid_double_click(&self, aim: &Aim) -> Result<()> {
        let role = aim.element.as_ref().map(|element| element.node.role);
        let counts_each =
            matches!(role, Some(Role::Button | Role::CheckBox | Role::Radio | Role::Switch));
        let last = *self.desktop.screen.last_click.lock();
        match last {
            Some((when, at))
                if !counts_each
                    && (at.x - aim.point.x).abs().max((at.y - aim.point.y).abs())
                        <= DOUBLE_CLICK_PIXELS =>
            {
                self.desktop.cancel.pause(DOUBLE_CLICK_TIME.saturating_sub(when.elapsed()))
            }
            _ => Ok(()),
        }
    }

    fn middle_of(&mut self, name: &str) -> Result<Target> {
        let window = self.desktop.stack()?.choose(Some(name))?.clone();
        if !window.is_placed() {
            return Err(no_point(&window));
        }
        self.bring_to_keys(&window)?;
        let middle = self.desktop.stack()?.get(window.id).unwrap_or(&window).bounds.center();
        if self.desktop.backend.windows.at(middle)? != Some(window.id) {
            return Err(not_actionable(format!(
                "The middle of {window} is covered. Give an element in it."
            )));
        }
        Ok(Target::Loc(Loc::Desktop(middle)))
    }

    fn here(&self) -> Result<Target> {
        Ok(Target::Loc(Loc::Desktop(self.desktop.backend.input.pointer()?)))
    }
}

impl Desktop<'_> {
    /// Clicks, or with no clicks rests the pointer on the target.
    pub fn click(
        &self,
        permit: &dyn Permit,
        request: &ClickRequest,
        manner: &Manner,
    ) -> Result<Outcome> {
        let ClickRequest { target, button, clicks, modifiers } = request;
        let mut act = Act::new(*self, permit, manner)?;
        let mut aim = match (target, button, clicks, &modifiers[..]) {
            (Target::Element(target), Button::Left, 1, []) => {
                match act.approach(target, Need::Press, |_| Ok(()))? {
                    Way::Pointer(aim) => aim,
                    Way::Unplaced(element) => return act.click_unplaced(element),
                }
            }
            _ => act.aim(target, if *clicks == 0 { Need::Hover } else { Need::Press })?,
        };
        if *clicks == 0 {
            let point = aim.point;
            act.hands()?.move_to(point)?;
            return act.finish(
                format!("Moved the pointer to {point}.{}", aim.on()),
                Delivery::Unverified,
            );
        }
        act.click_at(&mut aim, *button, *clicks, modifiers)?;
        let (point, name) = (aim.point, format!("{button:?}").to_lowercase());
        let count = ["Single", "Double", "Triple"][usize::from(*clicks - 1).min(2)];
        let headline = format!("{count} {name} clicked at {point}.{}", aim.on());
        act.finish_on(aim.element, headline, Delivery::Unverified)
    }

    /// Clicks each of `targets` in turn with `modifiers` held.
    pub fn click_each(
        &self,
        permit: &dyn Permit,
        targets: &[Target],
        modifiers: &[Key],
        manner: &Manner,
    ) -> Result<Outcome> {
        self.check_all(targets)?;
        let mut act = Act::new(*self, permit, manner)?;
        let mut points = Vec::new();
        for (index, target) in targets.iter().enumerate() {
            let click = act.aim(target, Need::Press).and_then(|mut aim| {
                act.click_at(&mut aim, Button::Left, 1, modifiers)?;
                act.follow(aim.element.as_mut(), false)?;
                Ok(aim.point.to_string())
            });
            points.push(click.map_err(|error| stopped_at(index, targets.len(), error))?);
        }
        act.finish(
            format!("Multi-selected elements at {}.", points.join(" ")),
            Delivery::Unverified,
        )
    }

    /// Fails if any of `targets` is stale or off the screen, before the first is acted on.
    pub(super) fn check_all<'t>(
        &self,
        targets: impl IntoIterator<Item = &'t Target>,
    ) -> Result<()> {
        let stack = self.stack()?;
        targets.into_iter().try_for_each(|target| match target {
            Target::Loc(loc) => self.point_of(*loc, &stack).map(drop),
            Target::Element(ElementTarget::Ref(number, snapshot)) => {
                self.element_of(*number, *snapshot, &stack).map(drop)
            }
            Target::Element(ElementTarget::Selector(_)) => Ok(()),
        })
    }

    /// Presses, moves along a path and releases.
    pub fn drag(
        &self,
        permit: &dyn Permit,
        request: &DragRequest,
        manner: &Manner,
    ) -> Result<Outcome> {
        let mut act = Act::new(*self, permit, manner)?;
        self.check_all([&request.to])?;
        let stack = self.stack()?;
        let waypoints = request.waypoints.iter().map(|&loc| self.point_of(loc, &stack));
        let waypoints = waypoints.collect::<Result<Vec<_>>>()?;
        let start = request.from.clone().map_or_else(|| act.here(), Ok)?;
        let mut from = act.aim(&start, Need::Press)?;
        let source = act.window.clone();
        let to = act.aim(&request.to, Need::Drop)?;
        act.window = source;

        let path: Vec<Point> =
            [from.point].into_iter().chain(waypoints).chain([to.point]).collect();
        let legs = path.len() as u32 - 1;
        let steps =
            (request.duration.div_duration_f64(DRAG_STEP) as u32 / legs).max(LEAST_DRAG_STEPS);
        let pace = (request.duration / (steps * legs)).max(DRAG_STEP / 2);
        let mut hands = act.hands()?;
        hands.prepare(&request.modifiers)?;
        act.avoid_double_click(&from)?;
        hands.approach(from.point)?;
        act.confirm(&mut from)?;
        hands.hold_keys(&request.modifiers)?;
        act.press_on(&mut hands, &mut from, request.button)?;
        *self.screen.last_click.lock() = Some((Instant::now(), from.point));
        if let Some(element) = &from.element
            && let Some(why) = act.disturbance(element, from.means())?
        {
            let message = format!("The drag from {element} ended where it began: {why}.");
            return Err(Error::new(Code::ActionFailed, message));
        }
        hands.fence = None;
        let mut receipt = Receipt::of(Means::Drag);
        let (mut reached, mut moves) = (from.point, 0);
        let travel = || {
            self.cancel.pause(request.holds.0)?;
            for leg in path.windows(2) {
                for step in 1..=steps as i32 {
                    self.cancel.pause(pace)?;
                    let along = |a: i32, b: i32| a + (b - a) * step / steps as i32;
                    let next = Point::new(along(leg[0].x, leg[1].x), along(leg[0].y, leg[1].y));
                    hands.move_to(next)?;
                    (reached, moves) = (next, moves + 1);
                }
            }
            // The app under the pointer must have accepted the drop before the button comes up.
            self.cancel.pause(request.holds.1.max(DRAG_STEP * 4))?;
            act.fence_off_orphan(&mut hands, &from, reached)?;
            receipt.mark = hands.mark()?;
            hands.let_go()
        };
        travel().map_err(|error| {
            let (start, all) = (from.point, steps * legs);
            let message = format!(
                "The drag from {start} ended at {reached}, after {moves} of {all} moves: {error}"
            );
            Error { message, ..error }
        })?;
        act.receipt = Some(receipt);
        let headline = format!("Dragged from {} to {}.{}", from.point, to.point, to.on());
        // A row or tab that is dragged is often made anew where it lands.
        let is_carried = |it: &Element| it.node.role.is_item() || it.node.role == Role::Tab;
        act.finish_on(from.element.filter(|it| !is_carried(it)), headline, Delivery::Unverified)
    }

    /// Turns the wheel over the target.
    pub fn scroll(
        &self,
        permit: &dyn Permit,
        request: &ScrollRequest,
        manner: &Manner,
    ) -> Result<Outcome> {
        let ScrollRequest { target, window, direction, notches, modifiers } = request;
        let mut act = Act::new(*self, permit, manner)?;
        let target = match (target, window) {
            (Some(target), _) => target.clone(),
            (None, Some(name)) => act.middle_of(name)?,
            (None, None) => act.here()?,
        };
        let mut aim = act.aim(&target, Need::Wheel)?;
        let mut hands = act.hands()?;
        hands.approach(aim.point)?;
        act.confirm(&mut aim)?;
        hands.hold_keys(modifiers)?;
        for done in 0..*notches as usize {
            hands.wheel(*direction).map_err(|error| stopped_at(done, *notches as usize, error))?;
        }
        hands.let_go()?;
        permit.rest();

        let vertical = matches!(direction, Direction::Up | Direction::Down);
        let (axis, way) = (
            if vertical { "vertical" } else { "horizontal" },
            format!("{direction:?}").to_lowercase(),
        );
        let mut text =
            format!("Scrolled {axis} {way} by {notches} wheel times at {}.{}", aim.point, aim.on());
        if let Some(element) = aim.element.as_mut().filter(|_| manner.observe)
            && act.settle()?
            && let Some(share) = scrolled_share(element, vertical)?
        {
            let _ = write!(text, " Now at {:.0}%.", 100.0 * share);
        }
        act.finish(text, Delivery::Unverified)
    }
}

/// `error` in item `index` of a list of `total`, saying how many were done.
pub(super) fn stopped_at(index: usize, total: usize, error: Error) -> Error {
    Error { message: format!("{index} of {total} done; the next failed: {error}"), ..error }
}
