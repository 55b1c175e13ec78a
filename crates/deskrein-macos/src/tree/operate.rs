//! Actions through accessibility, which need neither the pointer nor the app in front.

use std::ops::Range;
use std::time::Duration;

use deskrein_core::backend::{Action, Document, Performed, Uptake};
use deskrein_core::{Code, Error, Node, Result};
use objc2_core_foundation::CFNumber;

use super::look::Look;
use super::read;
use super::tables::Table;
use crate::rules::actions::{Route, dismissal, routes};
use crate::system::ax::{self, Element, Outcome};
use crate::system::value::Value;

/// How long AppKit shows a button pressed, or blinks a menu item, before it runs the handler.
const PRESS_LAG: Duration = Duration::from_millis(120);
const SELECTION: &str = "AXSelectedTextRange";

pub fn performed(route: &str) -> Performed {
    let lag = if route == "AXPress" { PRESS_LAG } else { Duration::ZERO };
    Performed { route: route.into(), lag, uptake: Uptake::Taken }
}

fn is_in_row(element: &Element) -> Outcome<bool> {
    let role = element.element("AXParent")?.map(|parent| parent.role()).transpose()?;
    Ok(matches!(role.as_deref(), Some("AXCell" | "AXRow")))
}

impl Look {
    /// The name of `route` if it was taken, or `None` if it is not offered.
    fn take<'a>(&self, element: &Element, route: Route<'a>) -> Result<Option<&'a str>> {
        let set = |name, value: Value| Ok(self.peer.set(element, name, &value)?.then_some(name));
        let perform = |target: Option<Element>, name| match target {
            Some(target) => Ok(self.peer.perform(&target, name)?.then_some(name)),
            None => Ok(None),
        };
        match route {
            Route::Perform(name) => perform(Some(element.clone()), name),
            Route::OnMenu(name) => perform(self.peer.read(element.child("AXMenu"))?, name),
            Route::OnButton(name) => perform(self.peer.read(element.child("AXButton"))?, name),
            Route::Flag(name, on) => set(name, ax::flag(on)),
            Route::Text(text) => {
                let in_row = !self.is_web && self.peer.read(is_in_row(element))?;
                let taken = set("AXValue", ax::text(text))?;
                // A field in a row only shows the text until its edit is ended. Any other field
                // might send its form.
                if taken.is_some() && in_row {
                    self.peer.perform(element, "AXConfirm").map_err(Error::after_sending)?;
                }
                Ok(taken)
            }
            Route::Number(number) => set("AXValue", Value::of(Some(&CFNumber::new_f64(number)))),
        }
    }

    fn first_of<'a>(&self, element: &Element, routes: Vec<Route<'a>>) -> Result<Option<&'a str>> {
        routes.into_iter().find_map(|route| self.take(element, route).transpose()).transpose()
    }

    /// Selects characters, and gives their UTF-16 units if the element lets that be done.
    fn select(&self, element: &Element, range: &Range<usize>) -> Result<Option<Range<usize>>> {
        let facts = self.peer.read(read::facts(element))?;
        if facts.role == "AXWebArea" {
            return Ok(None);
        }
        let text = self.peer.read(read::text(element, &facts, Document::MOST_CHARACTERS))?;
        let Some(units) = text.map(|text| Document::to_utf16(&text, range)) else {
            return Ok(None);
        };
        Ok(self.peer.set(element, SELECTION, &ax::boxed_range(&units))?.then_some(units))
    }

    fn replace(&self, element: &Element, range: &Range<usize>, text: &str) -> Result<bool> {
        if !self.peer.read(element.is_settable("AXSelectedText"))? {
            return Ok(false);
        }
        let Some(units) = self.select(element, range)? else { return Ok(false) };
        let selected =
            || element.get(SELECTION).is_ok_and(|now| ax::range(&now).as_ref() == Some(&units));
        // Browsers move the selection a moment later. The text must not replace another.
        if !deskrein_core::comes_true(ax::PATIENCE / 4, selected) {
            let message = "The app did not select the text to replace. The text is unchanged.";
            return Err(Error::new(Code::ActionFailed, message));
        }
        self.peer.set(element, "AXSelectedText", &ax::text(text))
    }

    pub(super) fn operate(&self, node: &Node, action: &Action) -> Result<Performed> {
        let element = self.peer.read(self.registry.element(&node.id))?;
        let route = match action {
            Action::Choose(id) => {
                let option = self.peer.read(self.registry.element(id))?;
                let node = self.peer.read(read::whole(&option, &self.registry))?;
                self.first_of(&option, routes(&node, action))?
            }
            Action::SelectRow(index) => {
                let row =
                    self.peer.read(Table::new(element.clone()).and_then(|it| it.row(*index)))?;
                match self.peer.set(&element, "AXSelectedRows", &row.alone())? {
                    true => Some("AXSelectedRows"),
                    false => self.take(&row, Route::Flag("AXSelected", true))?,
                }
            }
            Action::SelectText(range) => self.select(&element, range)?.map(|_| SELECTION),
            Action::ReplaceText(range, text) => {
                self.replace(&element, range, text)?.then_some("AXSelectedText")
            }
            _ => self.first_of(&element, routes(node, action))?,
        };
        route.map(performed).ok_or_else(|| Error::unsupported("The element offers no such action."))
    }

    pub(super) fn close_notification(&self, node: &Node) -> Result<Performed> {
        let element = self.peer.read(self.registry.element(&node.id))?;
        match dismissal(&self.peer.read(element.actions())?) {
            Some(action) if self.peer.perform(&element, action)? => Ok(performed("AX action")),
            // No other route is worth trying: a right click would only open its menu.
            _ => Err(Error::new(
                Code::ElementNotActionable,
                "The notification has no action that is known to dismiss it. Move the pointer over \
                 it, and Click the cross that a Screenshot then shows.",
            )),
        }
    }
}
