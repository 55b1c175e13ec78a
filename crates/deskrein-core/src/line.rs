//! The words for an element, which are the same on the desktop and in a web page.

use std::fmt::Write;

use crate::text::quote_start;
use crate::{Node, Role, States};

/// How many characters of a name or value a line shows.
const NAME_LIMIT: usize = 120;
const TEXT_LIMIT: usize = 400;
const VALUE_LIMIT: usize = 200;

/// The role and the quoted name, if it has one.
pub fn describe(role: Role, name: &str) -> String {
    match name.trim() {
        "" => role.to_string(),
        name => format!(
            "{role} {}",
            quote_start(name, if role == Role::Text { TEXT_LIMIT } else { NAME_LIMIT })
        ),
    }
}

/// The value and states, each after a space.
pub fn state_words(node: &Node) -> String {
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
