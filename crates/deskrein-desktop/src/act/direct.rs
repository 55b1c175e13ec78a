//! Invoke, SetValue and Toggle: through accessibility, and by real input only when that certainly
//! did nothing.

use std::time::Instant;

use deskrein_core::backend::Action;
use deskrein_core::text::{contains_caseless, quote, quote_start};
use deskrein_core::{Button, Code, Delivery, Error, Node, Permit, Result, Role, States};

use super::keys::{TypeRequest, Typed};
use super::ready::Need;
use super::receipt::{Means, Receipt};
use super::{Act, Manner, Outcome};
use crate::Desktop;
use crate::outline::{Outline, Place, Reach};
use crate::query::{LONGEST_TEXT, toggle_state};
use crate::seen::Ref;
use crate::target::{Element, ElementTarget, Target};

/// The route that an action took.
type Route = String;

fn unsupported(element: &Element, what: &str) -> Error {
    Error::unsupported(format!("UNSUPPORTED_PATTERN: {element} {what}"))
}

fn failed(element: &Element, state: &str) -> Error {
    Error::new(Code::ActionFailed, format!("The app was asked, but {element} is {state}."))
}

impl Act<'_> {
    /// Tries each of `actions` until the app takes one. `None` if certainly nothing happened.
    pub(super) fn perform(
        &mut self,
        element: &mut Element,
        actions: &[Action],
    ) -> Result<Option<Route>> {
        // In any other window, the person can work on meanwhile.
        if element.window.active && self.permit.await_stillness()? {
            self.check_after_wait(element, actions)?;
        }
        for action in actions {
            self.permit.check()?;
            let asked = Instant::now();
            match element.tree.perform(&element.node, action) {
                Ok(performed) => {
                    self.receipt = Some(Receipt::of(Means::request(asked, &performed)));
                    self.permit.mark_sent();
                    self.reacts_by = Instant::now() + performed.lag;
                    return Ok(Some(performed.route));
                }
                Err(error) if error.code == Code::ActionNotSupported => {}
                // The request may be in the app's queue, so no other route is tried.
                Err(error) if error.code == Code::Timeout => return Err(error.after_sending()),
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }

    pub(super) fn perform_or_click(
        &mut self,
        element: &mut Element,
        actions: &[Action],
    ) -> Result<Route> {
        match self.perform(element, actions)? {
            Some(route) => Ok(route),
            None => self.click_ref(element.number),
        }
    }

    fn click_ref(&mut self, number: Ref) -> Result<Route> {
        let mut aim = self.aim(&Target::Element(ElementTarget::Ref(number, None)), Need::Press)?;
        self.click_at(&mut aim, Button::Left, 1, &[])?;
        Ok("the pointer".into())
    }

    /// Reads `element` back until `done` holds. `None` if it went away, as its dialog may.
    fn confirmed(
        &self,
        element: &mut Element,
        done: impl Fn(&Node) -> bool,
    ) -> Result<Option<bool>> {
        let mut alive = true;
        let met = self.read_back(|| {
            alive = element.refresh()?;
            Ok((!alive || done(&element.node)).then_some(()))
        })?;
        Ok(alive.then_some(met.is_some()))
    }

    /// Ends a call whose value could not be read back. GTK 3 says yes even for a control that has gone.
    fn finish_unread(mut self, mut element: Element, headline: String) -> Result<Outcome> {
        if self.still_there(&mut element)?.is_none() {
            self.doubt(&element, "it went away at that moment");
        }
        self.finish(headline, Delivery::Unverified)
    }

    fn set_text(&mut self, element: &mut Element, value: &str) -> Result<(Route, Delivery)> {
        let Some(route) = self.perform(element, &[Action::SetText(value.to_owned())])? else {
            if value.contains('\t')
                || (value.contains(['\n', '\r']) && !element.node.is(States::MULTILINE))
            {
                return Err(unsupported(
                    element,
                    "can only be typed into, where a tab or line break is a key. Use Type.",
                ));
            }
            let own = self.desktop.element_of(element.number, None, &self.desktop.stack()?)?;
            let mut focus = self.focus_gently(own)?;
            return match self.type_into(&mut focus, &TypeRequest::replacing(value))? {
                Typed::Exact => Ok(("keys".into(), Delivery::Verified)),
                Typed::Unread => Ok(("keys".into(), Delivery::Unverified)),
                Typed::Differs(now) => {
                    Err(failed(element, &format!("now {}", quote_start(&now, 200))))
                }
            };
        };
        let mut now = None;
        let same = self.read_back(|| {
            now = element.tree.text(&element.node.id, LONGEST_TEXT)?;
            Ok(now
                .as_ref()
                .is_none_or(|now| now.replace("\r\n", "\n") == value.replace("\r\n", "\n"))
                .then_some(()))
        })?;
        match (now, same) {
            (Some(now), None) => Err(failed(element, &format!("now {}", quote_start(&now, 200)))),
            (Some(_), Some(())) => Ok((route, Delivery::Verified)),
            (None, _) => Ok((route, Delivery::Unverified)),
        }
    }

    fn set_number(&mut self, element: &mut Element, value: &str) -> Result<(Route, Delivery)> {
        let (min, max) = element.node.range.map_or((0.0, 0.0), |range| (range.min, range.max));
        // A field with no limits reports equal ones.
        let number = value
            .trim()
            .parse()
            .ok()
            .filter(|n: &f64| n.is_finite() && (min >= max || (min..=max).contains(n)));
        let number = number.ok_or_else(|| {
            Error::invalid(format!("{element} takes a number from {min} to {max}."))
        })?;
        let Some(route) = self.perform(element, &[Action::SetNumber(number)])? else {
            if element.node.is(States::EDITABLE) {
                return self.set_text(element, value);
            }
            return Err(unsupported(
                element,
                "cannot be set. Drag it with Move, or use Shortcut with arrow keys.",
            ));
        };
        // Browsers keep such values in single precision.
        let near = |node: &Node| {
            node.range
                .is_some_and(|range| (range.now - number).abs() <= 1e-6 * number.abs().max(1.0))
        };
        match self.confirmed(element, near)? {
            Some(true) => Ok((route, Delivery::Verified)),
            Some(false) => Err(failed(
                element,
                &format!("now {}", element.node.range.map_or(0.0, |r| r.now as f32)),
            )),
            None => Ok((route, Delivery::Unverified)),
        }
    }

    /// Everything in a list or combo box, hidden options too.
    pub(super) fn contents(&self, element: &Element) -> Result<Outline> {
        let tree = self.desktop.backend.tree.open(&element.window, self.desktop.cancel)?;
        let root = (element.node.clone(), element.spot);
        Outline::read_beneath(
            &element.window,
            tree,
            root,
            None,
            Reach::EVERYTHING,
            self.desktop.cancel,
        )
    }

    pub(super) fn choose(
        &mut self,
        element: &mut Element,
        value: &str,
    ) -> Result<(Route, Delivery, String)> {
        let mut contents = self.contents(element)?;
        let field = contents
            .entries
            .iter()
            .position(|entry| entry.node.is(States::EDITABLE) && entry.node.role.has_text());
        if let Some(field) = field.filter(|_| element.node.role == Role::ComboBox) {
            let mut field = self.desktop.element_of(
                contents.show(field, self.desktop.seen),
                None,
                &self.desktop.stack()?,
            )?;
            return self
                .set_text(&mut field, value)
                .map(|(route, delivery)| (route, delivery, value.to_owned()));
        }
        // Some toolkits make the options only when the list opens.
        let mut opened = options(&contents).is_empty() && element.node.role == Role::ComboBox;
        if opened {
            self.perform_or_click(element, &[Action::Expand(true)])?;
            self.settle()?;
            contents = self.contents(element)?;
        }
        let index = match pick(&contents, element, value) {
            Err(error) if opened => {
                self.perform(element, &[Action::Expand(false)])?;
                self.settle()?;
                return Err(error);
            }
            picked => picked?,
        };
        let (option, name) = (
            contents.entries[index].node.id.clone(),
            contents.entries[index].name().trim().to_owned(),
        );
        let route = match self.perform(element, &[Action::Choose(option.clone())])? {
            Some(route) => route,
            None => {
                if element.node.role == Role::ComboBox && !opened {
                    self.click_ref(element.number)?;
                    self.settle()?;
                }
                opened = false;
                let number = contents.show(index, self.desktop.seen);
                if self
                    .desktop
                    .element_of(number, None, &self.desktop.stack()?)?
                    .is_in_unplaced_menu()
                {
                    let before =
                        options(&contents).iter().take_while(|&&other| other != index).count();
                    self.choose_by_keys(element, &option, before)?
                } else {
                    self.click_ref(number)?
                }
            }
        };
        let mut shown = None;
        let chosen = self.read_back(|| {
            shown = element
                .refresh()?
                .then(|| element.node.value.clone())
                .flatten()
                .filter(|value| !value.is_empty());
            Ok(match &shown {
                Some(shown) => shown.trim() == name,
                None => {
                    element.tree.node(&option)?.is_none_or(|option| option.is(States::SELECTED))
                }
            }
            .then_some(()))
        })?;
        if opened && element.node.is(States::EXPANDED) {
            self.perform(element, &[Action::Expand(false)])?;
        }
        let read = shown.is_some() || element.tree.node(&option)?.is_some();
        match chosen {
            Some(()) => {
                Ok((route, if read { Delivery::Verified } else { Delivery::Unverified }, name))
            }
            None => Err(failed(
                element,
                &shown.map_or("unchanged".into(), |now| format!("still {}", quote_start(&now, 80))),
            )),
        }
    }

    /// Flips `element`, or brings it to `wanted`.
    fn toggle(
        &mut self,
        element: &mut Element,
        wanted: Option<bool>,
    ) -> Result<(String, Delivery)> {
        let expands = toggle_state(&element.node).is_none();
        let state = |node: &Node| match expands {
            true => {
                if node.is(States::EXPANDED) {
                    "Expanded"
                } else {
                    "Collapsed"
                }
            }
            false => toggle_state(node).unwrap_or("Off"),
        };
        let is = |state: &str, on: bool| {
            if on {
                matches!(state, "On" | "Expanded")
            } else {
                matches!(state, "Off" | "Collapsed")
            }
        };
        let told = format!("{}: {}", element.number, element.described());
        let radio_on = element.node.role == Role::Radio && element.node.is(States::CHECKED);
        if wanted.is_some_and(|on| is(state(&element.node), on)) {
            return Ok((
                format!("Left {told} — already {}.", state(&element.node)),
                Delivery::NotDelivered,
            ));
        } else if radio_on {
            return Err(unsupported(
                element,
                "is on, and goes off only when another of its group is chosen.",
            ));
        }
        let mut route = String::new();
        // A box with three states may need two steps.
        for _ in 0..2 {
            let before = state(&element.node);
            let actions = if expands {
                vec![Action::Expand(before == "Collapsed")]
            } else {
                vec![Action::Toggle, Action::Invoke, Action::Select]
            };
            route = self.perform_or_click(element, &actions)?;
            match self.confirmed(element, |node| state(node) != before)? {
                None => {
                    return Ok((
                        format!("Toggled {told}, which then went away. Route: {route}."),
                        Delivery::Unverified,
                    ));
                }
                Some(false) => return Err(failed(element, &format!("still {before}"))),
                Some(true) if wanted.is_none_or(|on| is(state(&element.node), on)) => {
                    self.reacts_by = Instant::now();
                    return Ok((
                        format!("Toggled {told} — now {}. Route: {route}.", state(&element.node)),
                        Delivery::Verified,
                    ));
                }
                Some(true) => {}
            }
        }
        Err(failed(element, &format!("{} after two steps by {route}", state(&element.node))))
    }
}

pub(super) fn options(contents: &Outline) -> Vec<usize> {
    let mut lines = contents.lines();
    lines.retain(|&index| {
        let entry = &contents.entries[index];
        (entry.node.role.is_item() || matches!(entry.node.role, Role::MenuItem | Role::Tab))
            && !entry.name().trim().is_empty()
    });
    lines
}

/// The one option that `value` names: exactly, else in any letter case, else as a part.
fn pick(contents: &Outline, element: &Element, value: &str) -> Result<usize> {
    let all = options(contents);
    let name = |index: &usize| contents.entries[*index].name().trim();
    let value = value.trim();
    let tests: [&dyn Fn(&str) -> bool; 3] =
        [&|n| n == value, &|n| n.to_lowercase() == value.to_lowercase(), &|n| {
            contains_caseless(n, value)
        }];
    let matching = |test: &dyn Fn(&str) -> bool| {
        all.iter().copied().filter(|index| test(name(index))).collect::<Vec<_>>()
    };
    let found = tests.into_iter().map(matching).find(|found| !found.is_empty()).unwrap_or_default();
    let list = |some: &[usize]| {
        let more = if some.len() > 30 { ", …" } else { "" };
        some.iter()
            .take(30)
            .map(|index| quote_start(name(index), 60))
            .collect::<Vec<_>>()
            .join(", ")
            + more
    };
    let asked = quote_start(value, 60);
    match found[..] {
        [only]
            if contents.entries[only].node.is(States::DISABLED)
                && contents.entries[only].spot.place != Place::Hidden =>
        {
            Err(Error::new(
                Code::ElementNotActionable,
                format!("The option {asked} of {element} is disabled."),
            ))
        }
        [only] => Ok(only),
        [] => Err(Error::new(
            Code::ElementNotFound,
            format!("{element} has no option {asked}. It has: {}.", list(&all)),
        )),
        _ => Err(Error::new(
            Code::AmbiguousTarget,
            format!("Several options of {element} match {asked}: {}.", list(&found)),
        )),
    }
}

impl Desktop<'_> {
    /// Runs the target's default action.
    pub fn invoke(
        &self,
        permit: &dyn Permit,
        target: &ElementTarget,
        manner: &Manner,
    ) -> Result<Outcome> {
        let mut act = Act::new(*self, permit, manner)?;
        let (mut element, _) = act.ready(target, Need::Direct)?;
        let mut actions = vec![Action::Invoke];
        actions.extend(element.node.is(States::CHECKABLE).then_some(Action::Toggle));
        actions.extend(
            (element.node.is(States::SELECTABLE) || element.node.role == Role::Tab)
                .then_some(Action::Select),
        );
        actions.extend(
            element
                .node
                .is(States::EXPANDABLE)
                .then_some(Action::Expand(!element.node.is(States::EXPANDED))),
        );
        let role = element.node.role;
        let route = match act.perform(&mut element, &actions)? {
            Some(route) => route,
            None if role.is_control() && !role.has_range() && role != Role::TextBox => {
                act.click_ref(element.number)?
            }
            None => return Err(unsupported(&element, "has no action. Use Click.")),
        };
        let headline =
            format!("Invoked {}: {}. Route: {route}.", element.number, element.described());
        act.finish_on(Some(element), headline, Delivery::Unverified)
    }

    /// Sets a field's text, a slider's number or a list's choice, and reads it back.
    pub fn set_value(
        &self,
        permit: &dyn Permit,
        target: &ElementTarget,
        value: &str,
        manner: &Manner,
    ) -> Result<Outcome> {
        let mut act = Act::new(*self, permit, manner)?;
        let (mut element, _) = act.ready(target, Need::Direct)?;
        let (node, told) =
            (element.node.clone(), format!("{} ({})", element.number, element.described()));
        let mut value = value.to_owned();
        let (route, delivery) = if node.range.is_some() && node.role != Role::ProgressBar {
            act.set_number(&mut element, &value)?
        } else if node.is(States::EDITABLE) {
            act.set_text(&mut element, &value)?
        } else if matches!(node.role, Role::ComboBox | Role::TabList) || node.role.is_collection() {
            let (route, delivery, name) = act.choose(&mut element, &value)?;
            value = name;
            (route, delivery)
        } else {
            let instead = match node.is(States::CHECKABLE) {
                true => " Use Toggle with state.".into(),
                false => self.fields_near(&element)?,
            };
            return Err(Error::unsupported(format!(
                "NOT_EDITABLE: {element} has no value that can be set.{instead}"
            )));
        };
        let to = match quote(&value) {
            _ if node.is(States::PASSWORD) => String::new(),
            // A field that cannot be read back may be read-only, or a password's, without saying so.
            _ if node.is(States::EDITABLE) && delivery != Delivery::Verified => {
                let text = format!(
                    "Sent the value to {told}, which cannot be read back and may not have taken it. \
                     Route: {route}."
                );
                return act.finish_unread(element, text);
            }
            _ if node.range.is_some() && delivery != Delivery::Verified => {
                let text =
                    format!("Sent the value to {told}, which then went away. Route: {route}.");
                return act.finish_unread(element, text);
            }
            quoted if value.len() <= 200 => format!(" to '{}'", &quoted[1..quoted.len() - 1]),
            _ => format!(" to {} characters", value.chars().count()),
        };
        act.finish(format!("Set {told}{to}. Route: {route}."), delivery)
    }

    /// Flips a check box, switch or expander, or with `wanted` brings it to that state.
    pub fn toggle(
        &self,
        permit: &dyn Permit,
        target: &ElementTarget,
        wanted: Option<bool>,
        manner: &Manner,
    ) -> Result<Outcome> {
        let mut act = Act::new(*self, permit, manner)?;
        let flips = |element: &Element| match element
            .node
            .states
            .intersects(States::CHECKABLE | States::CHECKED | States::EXPANDABLE)
        {
            true => Ok(()),
            false => Err(unsupported(element, "has no on and off. Use Invoke or Click.")),
        };
        let (mut element, _) = act.ready_if(target, Need::Direct, flips)?;
        let (text, delivery) = act.toggle(&mut element, wanted)?;
        act.finish_on(Some(element), text, delivery)
    }
}
