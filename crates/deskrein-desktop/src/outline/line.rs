//! How an element reads in a result: `textbox "Name" @e1 (412,96) value="Ada" focused`.

use std::fmt::Write;

use deskrein_core::text::quote_start;
use deskrein_core::{Node, Role, States};

use super::{Outline, Place};
use crate::seen::Ref;

/// How many characters of a name or value a line shows. `Get` gives the rest.
const NAME_LIMIT: usize = 120;
const TEXT_LIMIT: usize = 400;
const VALUE_LIMIT: usize = 200;

/// The role and the quoted name, if it has one.
pub(crate) fn describe(role: Role, name: &str) -> String {
    match name.trim() {
        "" => role.to_string(),
        name => format!(
            "{role} {}",
            quote_start(name, if role == Role::Text { TEXT_LIMIT } else { NAME_LIMIT })
        ),
    }
}

/// The value and states, each after a space.
pub(crate) fn state_words(node: &Node) -> String {
    let mut text = String::new();
    let value = node.value.as_deref().filter(|value| !value.is_empty());
    match (node.range, value) {
        _ if node.is(States::PASSWORD) => text.push_str(" password"),
        (Some(range), _) => {
            let [now, min, max] = [range.now, range.min, range.max].map(|n| n as f32);
            let _ = write!(text, " value={now} range={min}..{max}");
        }
        (None, Some(value)) => {
            let _ = write!(text, " value={}", quote_start(value, VALUE_LIMIT));
        }
        (None, None) => {}
    }
    let off =
        node.is(States::CHECKABLE) && !node.states.intersects(States::CHECKED | States::MIXED);
    let words = [
        (node.is(States::CHECKED) && !node.is(States::MIXED), " checked"),
        (node.is(States::MIXED), " mixed"),
        // For a check box, no word means off. Of a button or cell, the word says that it toggles.
        (off && !matches!(node.role, Role::CheckBox | Role::Radio | Role::Switch), " unchecked"),
        (node.is(States::SELECTED), " selected"),
        (node.is(States::EXPANDED), " expanded"),
        (
            node.is(States::EXPANDABLE)
                && !node.is(States::EXPANDED)
                && node.role != Role::ComboBox,
            " collapsed",
        ),
        (node.is(States::DISABLED), " disabled"),
        (
            node.role == Role::TextBox
                && !node.states.intersects(States::EDITABLE | States::DISABLED),
            " readonly",
        ),
        (node.is(States::INVALID), " invalid"),
        (node.is(States::FOCUSED), " focused"),
    ];
    text.extend(words.into_iter().filter_map(|(on, word)| on.then_some(word)));
    text
}

impl Outline {
    /// The line of an entry whose bounds and value have been fetched.
    pub fn line(&self, index: usize, number: Ref) -> String {
        let entry = &self.entries[index];
        let mut text = format!("{} {number}", describe(entry.node.role, entry.name()));
        if let Some(visible) = entry.spot.visible(&entry.node) {
            let _ = write!(text, " {}", visible.center());
        }
        text.push_str(&state_words(&entry.node));
        match entry.spot.place {
            Place::ScrolledOut if self.window.is_showing() => text.push_str(" offscreen"),
            Place::Hidden => text.push_str(" hidden"),
            _ => {}
        }
        text
    }
}
