//! Elements with no known place: those of any window on GNOME and KDE, and those of GTK 4's menus on
//! all of Wayland. No point is ever guessed: what accessibility can do in place of a plain click is
//! done that way, and the rest is refused.

use std::fmt::Display;

use deskrein_core::backend::Action;
use deskrein_core::{Delivery, Error, Key, Node, Result, Role, States};

use super::aim::Aim;
use super::focus::Focus;
use super::ready::Need;
use super::{Act, Outcome};
use crate::outline::Place;
use crate::target::{Element, ElementTarget};
use crate::windows::NO_PLACES;

/// The refusal to put the pointer on `what`.
pub(super) fn no_point(what: &dyn Display) -> Error {
    Error::unsupported(format!(
        "NO_POSITION: The pointer cannot be put on {what}: {NO_PLACES}. Take a Screenshot and give \
         loc with its image."
    ))
}

/// The refusal to type in a `field` that only a click would give the keyboard, as in GTK 4.
pub(super) fn no_focus(field: &Element) -> Error {
    Error::unsupported(format!(
        "NO_POSITION: Only a click gives {field} the keyboard, and {NO_PLACES}. Use SetValue, or \
         Shortcut tab until it has the focus, or loc from a Screenshot."
    ))
}

/// The actions that do what one click on such an element does, the likest first.
fn like_a_click(role: Role, states: States) -> Vec<Action> {
    if role == Role::MenuItem || role == Role::Link {
        vec![Action::Invoke]
    } else if states.contains(States::CHECKABLE) {
        vec![Action::Toggle, Action::Invoke, Action::Select]
    } else if role.is_item() || role == Role::Tab {
        // A row's own action is that of a double click.
        vec![Action::Select]
    } else if role == Role::ComboBox {
        vec![Action::Expand(!states.contains(States::EXPANDED))]
    } else if role.has_range() {
        Vec::new()
    } else {
        vec![Action::Invoke]
    }
}

/// How a target that is ready can be reached.
pub(super) enum Way {
    Pointer(Aim),
    Unplaced(Element),
}

impl Element {
    /// Whether no point on the screen is known for it.
    pub(super) fn is_unplaced(&self) -> bool {
        !self.window.is_placed() || self.is_in_unplaced_menu()
    }

    /// Whether it shows in a menu or drop-down list whose place is unknown.
    pub(super) fn is_in_unplaced_menu(&self) -> bool {
        let has_no_place = |node: &Node| node.bounds.is_none() || !self.window.is_placed();
        self.spot.place == Place::OnScreen
            && has_no_place(&self.node)
            && self.ancestors.iter().any(|node| node.role == Role::Menu && has_no_place(node))
    }
}

impl Act<'_> {
    /// Waits until `target` is ready for `need`, or for what stands in for that if it has no place.
    pub(super) fn approach(
        &mut self,
        target: &ElementTarget,
        need: Need,
        suits: impl Fn(&Element) -> Result<()>,
    ) -> Result<Way> {
        let (mut element, point) = self.ready_if(target, need, suits)?;
        if let Some(point) = point {
            return self.aim_at(point, Some(element)).map(Way::Pointer);
        } else if element.spot.place == Place::ScrolledOut && element.window.is_showing() {
            self.reveal(&mut element)?;
        }
        Ok(Way::Unplaced(element))
    }

    /// Does through accessibility what a click on `element` does.
    pub(super) fn click_unplaced(mut self, mut element: Element) -> Result<Outcome> {
        let told = element.to_string();
        let (role, states) = (element.node.role, element.node.states);
        // A field's own action is that of Enter.
        let (route, pressed) = if role == Role::TextBox || states.contains(States::EDITABLE) {
            self.focus_unplaced(element)?;
            self.permit.mark_sent();
            ("keyboard focus".into(), None)
        } else {
            let route = self.perform(&mut element, &like_a_click(role, states))?;
            (route.ok_or_else(|| no_point(&told))?, Some(element))
        };
        self.finish_on(
            pressed,
            format!("Single left clicked without the pointer. Target: {told}. Route: {route}."),
            Delivery::Unverified,
        )
    }

    /// Gives `element` the keyboard as a click behind its text would.
    pub(super) fn focus_unplaced(&mut self, element: Element) -> Result<Focus> {
        let had_focus = element.node.is(States::FOCUSED);
        let selects_all = element.node.is(States::EDITABLE) && !element.node.is(States::MULTILINE);
        let mut focus = self.focus_gently(element)?;
        // A field that is given the focus selects its text, which typing would then replace.
        if selects_all && !had_focus && !self.put_caret_last(&mut focus)? {
            self.press_in(&mut self.hands()?, &mut focus, &[Key::End], true)?;
            self.drain()?;
        }
        Ok(focus)
    }

    /// Does that without a key, which needs no consent. False if the field does not allow it.
    fn put_caret_last(&mut self, focus: &mut Focus) -> Result<bool> {
        let Some(field) = &mut focus.field else { return Ok(false) };
        let Some(document) = field.tree.document(&field.node.id)? else { return Ok(false) };
        let end = document.text.chars().count();
        Ok(end == 0
            || (self.perform(field, &[Action::SelectText(end..end)])?.is_some()
                && field.tree.document(&field.node.id)?.and_then(|now| now.selection)
                    == Some(end..end)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_click_never_opens_a_row_or_moves_a_slider() {
        for role in [Role::ListItem, Role::Row, Role::Cell, Role::Option, Role::Tab] {
            assert_eq!(like_a_click(role, States::INVOKABLE), [Action::Select], "{role}");
        }
        assert_eq!(like_a_click(Role::Slider, States::INVOKABLE), []);
    }
}
