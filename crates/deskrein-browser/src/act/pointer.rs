//! Clicks, hovering, dragging and scrolling.

use std::cell::Cell;
use std::str::FromStr;
use std::time::Duration;

use deskrein_core::text::quote_start;
use deskrein_core::{Code, Delivery, Error, Result};
use serde_json::{Value, json};

use super::guard::Verdict;
use super::{AFTER_PATIENCE, Act, Before, Clicks, Scroll, Sent, Spot};
use crate::Selector;
use crate::page::{Element, Found, Page};

const MOUSE: &str = "Input.dispatchMouseEvent";
const INTERCEPT_CHOOSER: &str = "Page.setInterceptFileChooserDialog";

type Point = (f64, f64);

/// A point that the pointer can go to now.
pub(super) struct Aim {
    point: Point,
    /// The same point in the element's own frame.
    local: Point,
    element: Option<Element>,
    /// Whether a click there starts a download.
    download: bool,
}

fn point_of(json: &Value) -> Point {
    (json["x"].as_f64().unwrap_or_default(), json["y"].as_f64().unwrap_or_default())
}

fn moved((x, y): Point, held: bool) -> (&'static str, Value) {
    let button = if held { "left" } else { "none" };
    (
        MOUSE,
        json!({"type": "mouseMoved", "x": x, "y": y, "button": button, "buttons": u8::from(held)}),
    )
}

fn button((x, y): Point, down: bool, right: bool, count: u8) -> (&'static str, Value) {
    let (kind, held) =
        if down { ("mousePressed", 1 + u8::from(right)) } else { ("mouseReleased", 0) };
    let name = if right { "right" } else { "left" };
    (
        MOUSE,
        json!({"type": kind, "x": x, "y": y, "button": name, "buttons": held, "clickCount": count}),
    )
}

/// The left button while it is down. Whatever ends the call, it comes up.
struct Held<'a> {
    page: &'a Page<'a>,
    at: Cell<Option<Point>>,
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        if let Some(point) = self.at.get() {
            // A drag that was cut short drops nothing.
            self.page.link.post(&self.page.session, "Input.cancelDragging", json!({}));
            self.page.link.post(&self.page.session, MOUSE, button(point, false, false, 1).1);
        }
    }
}

/// While this lives, a click opens no file chooser, which only the person could answer.
pub(super) struct NoChooser<'a>(&'a Page<'a>, String);

impl Drop for NoChooser<'_> {
    fn drop(&mut self) {
        self.0.link.post(&self.1, INTERCEPT_CHOOSER, json!({"enabled": false}));
    }
}

impl FromStr for Scroll {
    type Err = Error;

    fn from_str(given: &str) -> Result<Self> {
        let lower = given.to_lowercase();
        let known = |word: &str| {
            ["up", "down", "left", "right", "top", "bottom"].into_iter().find(|name| *name == word)
        };
        let length = |word: &str| {
            word.trim_end_matches("px").parse::<f64>().ok().filter(|pixels| pixels.is_finite())
        };
        let scroll = match lower.split_whitespace().collect::<Vec<_>>()[..] {
            [word] => known(word).map(|direction| Self { direction, pixels: None }).or_else(|| {
                length(word).map(|pixels| Self {
                    direction: if pixels < 0.0 { "up" } else { "down" },
                    pixels: Some(pixels.abs()),
                })
            }),
            [word, pixels] => known(word)
                .zip(length(pixels))
                .map(|(direction, pixels)| Self { direction, pixels: Some(pixels) }),
            _ => None,
        };
        scroll.ok_or_else(|| {
            Error::invalid(format!(
                "Cannot scroll {}. value is up, down, left or right, with pixels if need be (down 300), or top or bottom.",
                quote_start(given, 40)
            ))
        })
    }
}

impl Act<'_> {
    /// The point at which the pointer reaches `element` through all its frames.
    pub(super) fn aim_at(&self, element: &Element, must_be_enabled: bool) -> Result<Aim> {
        let attempt = |scroll_first: bool| {
            let aimed = self.page.ask(element, "aim", json!([must_be_enabled, scroll_first]))?;
            let mut point = point_of(&aimed);
            for owner in element.owners() {
                point = point_of(&self.page.ask(owner, "through", json!([point.0, point.1]))?);
            }
            Ok(Aim {
                point,
                local: point_of(&aimed),
                element: Some(element.clone()),
                download: aimed["download"] == true,
            })
        };
        // In view within its frame, it may still be out of the page's.
        attempt(false).or_else(|error: Error| match error.code {
            Code::ElementNotActionable if element.world.owner.is_some() => attempt(true),
            _ => Err(error),
        })
    }

    fn aim(&self, spot: &Spot, verb: &str) -> Result<(Aim, Before)> {
        match spot {
            Spot::Element(selector) => {
                let attempt = |found: &Found| self.aim_with_pointer(&found.row.element);
                Ok(self.ready(selector, verb, attempt)?.1)
            }
            Spot::Point(x, y) => Ok((
                Aim {
                    point: self.in_view((*x, *y))?,
                    local: (*x, *y),
                    element: None,
                    download: false,
                },
                self.look()?,
            )),
        }
    }

    pub(super) fn aim_with_pointer(&self, element: &Element) -> Result<(Aim, Before)> {
        let aim = self.aim_at(element, true)?;
        let before = self.look()?;
        // Moving the pointer can move the page: a menu closes, a toolbar appears.
        self.page.visit.commit()?;
        self.page.call_all(&self.page.session, vec![moved(aim.point, false)])?;
        let is_remote = element.world.session != self.page.session;
        self.page.ask(element, "checkArrived", json!([aim.local.0, aim.local.1, is_remote]))?;
        Ok((aim, before))
    }

    fn in_view(&self, (x, y): Point) -> Result<Point> {
        let view = self.page.ask_top("view", json!([]))?;
        let [width, height] =
            ["width", "height"].map(|side| view[side].as_f64().unwrap_or_default());
        if !(0.0..=width).contains(&x) || !(0.0..=height).contains(&y) {
            return Err(Error::invalid(format!(
                "({x},{y}) is outside the viewport, which is {width}x{height} CSS pixels."
            )));
        }
        Ok((x, y))
    }

    /// Sends `events`, which the page stops if they would reach anything but the aim.
    fn guarded(&self, aim: &Aim, before: Before, events: Vec<(&str, Value)>) -> Result<()> {
        let guarded =
            Vec::from_iter(aim.element.iter().flat_map(|it| [it].into_iter().chain(it.owners())));
        guarded.iter().try_for_each(|it| self.page.ask(it, "arm", json!([])).map(drop))?;
        let verdicts = self.send_guarded(&guarded, before, &self.page.session, events)?;
        if verdicts.contains(&Verdict::Changed) {
            self.doubt.set(Some(
                "the page replaced, moved or disabled the target while the button was down",
            ));
        }
        if verdicts.contains(&Verdict::Missed) {
            let message = "The target was covered or disabled at the last moment, so the press was \
                           stopped. Look at the page again.";
            return Err(Error::new(Code::ActionFailed, message));
        }
        Ok(())
    }

    /// Clicks. File choosers are held back until the result is dropped.
    pub(super) fn press_button(
        &self,
        aim: &Aim,
        before: Before,
        clicks: Clicks,
    ) -> Result<NoChooser<'_>> {
        let session =
            aim.element.as_ref().map_or(&self.page.session, |element| &element.world.session);
        self.page.link.post(session, INTERCEPT_CHOOSER, json!({"enabled": true}));
        let no_chooser = NoChooser(self.page, session.clone());
        self.page.tab(|tab| tab.promised += i32::from(aim.download && clicks != Clicks::Right))?;
        let mut events = Vec::from_iter(aim.element.is_none().then(|| moved(aim.point, false)));
        for count in 1..=1 + u8::from(clicks == Clicks::Double) {
            events.extend(
                [true, false].map(|down| button(aim.point, down, clicks == Clicks::Right, count)),
            );
        }
        self.guarded(aim, before, events)?;
        Ok(no_chooser)
    }

    pub(super) fn click(&self, spot: &Spot, clicks: Clicks) -> Result<Sent<'_>> {
        let (aim, before) = self.aim(spot, "click")?;
        let no_chooser = self.press_button(&aim, before, clicks)?;
        Ok(Sent::ToVerify(Box::new(move || {
            drop(no_chooser);
            if self.page.tab(|tab| tab.chooser.take())?.is_some() {
                self.lines.borrow_mut().push(
                    "It asks for a file. Use action=upload on it, with the path as value.".into(),
                );
            }
            Ok(Delivery::Unverified)
        })))
    }

    pub(super) fn hover(&self, spot: &Spot, stay: Duration) -> Result<Sent<'_>> {
        let (aim, before) = match spot {
            // Whatever the pointer brings up over it is what hovering is for.
            Spot::Element(selector) => {
                let attempt =
                    |found: &Found| Ok((self.aim_at(&found.row.element, false)?, self.look()?));
                self.ready(selector, "hover over", attempt)?.1
            }
            Spot::Point(..) => self.aim(spot, "hover over")?,
        };
        self.commit(Some(before))?;
        self.page.call_all(&self.page.session, vec![moved(aim.point, false)])?;
        self.page.visit.cancel.pause(stay)?;
        Ok(Sent::Unverified)
    }

    pub(super) fn drag(
        &self,
        from: &Spot,
        through: &[Spot],
        steps: u32,
        pace: Duration,
        hold: Duration,
    ) -> Result<Sent<'_>> {
        let page = self.page;
        // Each place must exist before the button goes down.
        let check = |spot: &Spot| match spot {
            Spot::Point(x, y) => self.in_view((*x, *y)).map(|_| None),
            Spot::Element(selector) => {
                Ok(Some(self.ready(selector, "drag to", |_| Ok(()))?.0.row.element))
            }
        };
        let targets = through.iter().map(check).collect::<Result<Vec<_>>>()?;
        let (aim, before) = self.aim(from, if through.is_empty() { "hold" } else { "drag" })?;
        let (held, mut at) = (Held { page, at: Cell::new(None) }, aim.point);
        let pressed =
            self.guarded(&aim, before, vec![moved(at, false), button(at, true, false, 1)]);
        held.at.set(self.before.borrow().as_ref().map(|_| at));
        pressed?;
        page.visit.cancel.pause(hold)?;
        for (spot, target) in through.iter().zip(targets) {
            page.allow(AFTER_PATIENCE);
            let (start, end) = match (spot, target) {
                (Spot::Point(x, y), _) => (at, (*x, *y)),
                (_, target) => {
                    // The drag must have begun before the page scrolls to its end.
                    page.call_all(
                        &page.session,
                        vec![moved((at.0 + 8.0, at.1), true), moved(at, true)],
                    )?;
                    let aim = target.map(|target| self.aim_at(&target, false)).transpose();
                    let aim = aim.map_err(|error| Error {
                        message: format!("Cannot drop there: {error}."),
                        ..error
                    })?;
                    (at, aim.map_or(at, |aim| aim.point))
                }
            };
            // The last move comes twice: a drop target is asked whether it accepts only on the second.
            for step in (1..=steps).chain([steps]) {
                let part = f64::from(step) / f64::from(steps);
                at = (start.0 + (end.0 - start.0) * part, start.1 + (end.1 - start.1) * part);
                self.commit(None)?;
                held.at.set(Some(at));
                page.call_all(&page.session, vec![moved(at, true)])?;
                page.visit.cancel.pause(pace)?;
            }
        }
        self.commit(None)?;
        held.at.set(None);
        page.call_all(&page.session, vec![button(at, false, false, 1)])?;
        Ok(Sent::Unverified)
    }

    pub(super) fn reveal(&self, selector: &Selector) -> Result<Sent<'_>> {
        self.ready(selector, "scroll to", |found| {
            if !found.visible {
                return Err(Error::new(Code::ElementNotActionable, "it is not visible"));
            }
            self.commit(Some(self.look()?))?;
            self.page.ask(&found.row.element, "bringIntoView", json!([]))
        })?;
        Ok(Sent::Unverified)
    }

    pub(super) fn scroll(
        &self,
        selector: Option<&Selector>,
        Scroll { direction, pixels }: Scroll,
    ) -> Result<Sent<'_>> {
        let page = self.page;
        let element = selector
            .map(|selector| self.ready(selector, "scroll", |_| Ok(())))
            .transpose()?
            .map(|(found, ())| found.row);
        let (world, number) = match &element {
            Some(row) if row.node.role == deskrein_core::Role::Document => {
                (page.inside(&row.element)?, None)
            }
            Some(row) => (row.element.world.clone(), Some(row.element.number)),
            None => (page.top()?, None),
        };
        self.commit(Some(self.look()?))?;
        let outcome: Value = page.invoke(&world, "scroll", json!([number, direction, pixels]))?;
        if outcome.is_object() {
            ["position", "end", "moved"]
                .into_iter()
                .for_each(|key| self.echo(key, outcome[key].clone()));
            // Scripts hear of it with the next frame.
            page.invoke::<Value>(&world, "nextFrame", json!([]))?;
            return Ok(Sent::ToVerify(Box::new(|| Ok(Delivery::Verified))));
        }
        // Maps and drawings have no scroll bars, and listen to the wheel.
        let (x, y) = match element {
            Some(row) => self.aim_at(&row.element, false)?.point,
            None => {
                let view = page.ask_top("view", json!([]))?;
                ["width", "height"].map(|side| view[side].as_f64().unwrap_or_default() / 2.0).into()
            }
        };
        let length = pixels.unwrap_or(400.0)
            * if matches!(direction, "up" | "top" | "left") { -1.0 } else { 1.0 };
        let (across, down) =
            if matches!(direction, "left" | "right") { (length, 0.0) } else { (0.0, length) };
        self.commit(None)?;
        page.call(
            MOUSE,
            json!({"type": "mouseWheel", "x": x, "y": y, "deltaX": across, "deltaY": down}),
        )?;
        self.lines
            .borrow_mut()
            .push("Nothing there has scroll bars, so the wheel was turned.".into());
        Ok(Sent::Unverified)
    }
}
