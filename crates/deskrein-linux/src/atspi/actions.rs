//! Our actions as AT-SPI's calls.

use std::time::Duration;

use deskrein_core::backend::{Action, Performed, Uptake, WindowTree};
use deskrein_core::{ElementId, Error, Node, Result, Role, States};
use zbus::zvariant::Value;

use super::app::Toolkit;
use super::call::{
    ACTION, COMPONENT, EDITABLE_TEXT, PROPERTIES, SELECTION, VALUE, method, property,
};
use super::look::Look;

/// Toolkits name their actions freely. Each list is in order of preference.
const INVOKE: &[&str] =
    &["click", "press", "activate", "jump", "open", "showmenu", "check", "uncheck", "select"];
const TOGGLE: &[&str] = &["toggle", "check", "uncheck"];
const EXPAND: &[&str] = &["expand or contract", "showmenu", "open", "press", "activate", "click"];
const CHOOSE: &[&str] = &["select", "click", "dodefault"];

const SCROLL_ANYWHERE: u32 = 6;

impl Look {
    pub(super) fn action_names(&self, id: &ElementId) -> Result<Vec<String>> {
        let count =
            self.peer.ask_one(property(id, ACTION, "NActions"))?.count().unwrap_or(0).min(32);
        let answers = self
            .peer
            .ask((0..count as i32).map(|index| method(id, ACTION, "GetName", &index)).collect())?;
        Ok(answers
            .iter()
            .map(|name| name.value::<String>().unwrap_or_default().to_lowercase())
            .collect())
    }

    /// Runs the first of the actions `names` that the element has.
    fn do_named(&self, id: &ElementId, names: &[&str]) -> Result<Option<Uptake>> {
        let offered = self.action_names(id)?;
        self.check_not_inherited(id)?;
        match names.iter().find_map(|name| offered.iter().position(|own| own == name)) {
            Some(index) => self.peer.request(method(id, ACTION, "DoAction", &(index as i32))),
            None => Ok(None),
        }
    }

    /// Selects `item` through `container`, which counts its children or those of its menu.
    fn select(&mut self, container: Option<ElementId>, item: &ElementId) -> Result<bool> {
        match container.zip(self.index_in_parent(item)?) {
            Some((container, index)) => {
                self.peer.act(method(&container, SELECTION, "SelectChild", &(index as i32)))
            }
            None => Ok(false),
        }
    }

    /// Chromium's action flips an option, which would leave a combo box with no choice at all.
    fn select_on_the_web(&mut self, option: &ElementId) -> Result<bool> {
        let selected = self.node(option)?.is_some_and(|option| option.is(States::SELECTED));
        Ok(selected || self.do_named(option, CHOOSE)?.is_some())
    }

    pub(super) fn perform_action(&mut self, node: &Node, action: &Action) -> Result<Performed> {
        let (id, toolkit) = (&node.id, self.toolkit);
        let presses = matches!(action, Action::Invoke | Action::Toggle | Action::Expand(_));
        // A press is checked once its actions have been read.
        if !presses {
            self.check_not_inherited(id)?;
        }
        let mut uptake = Uptake::Heard;
        let mut press = |id: &ElementId, names| {
            Ok::<_, Error>(self.do_named(id, names)?.inspect(|own| uptake = *own).is_some())
        };
        let done = match action {
            Action::Toggle => press(id, TOGGLE)?,
            // The action is on the button inside.
            Action::Invoke | Action::Expand(_)
                if toolkit == Toolkit::Gtk4 && node.role == Role::ComboBox =>
            {
                let button = self.first_child(id)?;
                button.map_or(Ok(None), |button| self.do_named(&button, EXPAND))?.is_some()
            }
            Action::Invoke => press(id, INVOKE)?,
            Action::Expand(_) => press(id, EXPAND)?,
            Action::Select if toolkit == Toolkit::Chromium => self.select_on_the_web(id)?,
            Action::Choose(option) if toolkit == Toolkit::Chromium => {
                self.select_on_the_web(option)?
            }
            // A table's selection counts rows in one toolkit and cells in another.
            Action::Select | Action::Choose(_)
                if node.role == Role::Cell || matches!(node.role, Role::Table | Role::Tree) =>
            {
                false
            }
            Action::Select => {
                let list = self.parent(id)?;
                // Without a place this stands for a click, which leaves no other item selected.
                if !self.peer.window.is_placed()
                    && node.role.is_item()
                    && let Some(list) = &list
                {
                    self.peer.act(method(list, SELECTION, "ClearSelection", &()))?;
                }
                self.select(list, id)?
            }
            Action::Choose(option) => self.select(Some(id.clone()), option)?,
            Action::SetText(text) => {
                self.peer.act(method(id, EDITABLE_TEXT, "SetTextContents", text))?
            }
            Action::SetNumber(number) => self.peer.act(method(
                &self.value_holder(node)?,
                PROPERTIES,
                "Set",
                &(VALUE, "CurrentValue", Value::from(number)),
            ))?,
            Action::Focus => self.peer.act(method(id, COMPONENT, "GrabFocus", &()))?,
            Action::ScrollIntoView => {
                self.peer.act(method(id, COMPONENT, "ScrollTo", &SCROLL_ANYWHERE))?
            }
            // GTK 3 has such an action, which reports success and opens nothing.
            Action::Edit => false,
            Action::SelectRow(row) => self.select_row(id, *row)?,
            Action::SelectText(range) => self.select_text(id, range)?,
            Action::ReplaceText(range, text) => self.replace_text(id, range, text)?,
        };
        // These toolkits show a button going down before they run its handler.
        let lag = match toolkit {
            Toolkit::Gtk4 if presses => Duration::from_millis(270),
            Toolkit::Qt if presses => Duration::from_millis(120),
            _ => Duration::ZERO,
        };
        let unsupported = || {
            Error::unsupported(
                "UNSUPPORTED_PATTERN: The app offers no such action on this element.",
            )
        };
        done.then(|| Performed { route: "AT-SPI".into(), lag, uptake }).ok_or_else(unsupported)
    }
}
