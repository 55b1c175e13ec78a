//! Typing into a drawn text box.

use serde_json::json;
use windows::Win32::UI::Input::KeyboardAndMouse::*;

use crate::app::input::is_down;
use crate::app::model::{Key, Kind, Node, model};
use crate::app::script::{emit, update};

pub fn place_caret_at_end(key: Key) {
    if let Some(node) = model().nodes.get_mut(&key) {
        node.selection = [node.text.len(); 2];
    }
}

pub fn type_char(key: Key, typed: char) {
    let lines = model()[key].kind == Kind::Textarea;
    match typed {
        '\r' | '\n' if lines => update(key, |model| replace_selection(&mut model[key], "\n")),
        '\r' => emit("activate", key, json!({})),
        _ if typed.is_control() => {}
        _ => update(key, |model| replace_selection(&mut model[key], &typed.to_string())),
    }
}

pub fn press_key(key: Key, pressed: VIRTUAL_KEY) {
    update(key, |model| {
        let node = &mut model[key];
        let (text, [anchor, caret]) = (&node.text, node.selection);
        let previous = text.floor_char_boundary(caret.saturating_sub(1));
        let next = text.ceil_char_boundary(caret + 1);
        let to = match pressed {
            VK_A if is_down(VK_CONTROL) => return node.selection = [0, text.len()],
            VK_BACK | VK_DELETE => {
                if anchor == caret {
                    node.selection[1] = if pressed == VK_BACK { previous } else { next };
                }
                return replace_selection(node, "");
            }
            VK_LEFT => previous,
            VK_RIGHT => next,
            VK_HOME if is_down(VK_CONTROL) => 0,
            VK_END if is_down(VK_CONTROL) => text.len(),
            VK_HOME => text[..caret].rfind('\n').map_or(0, |at| at + 1),
            VK_END => text[caret..].find('\n').map_or(text.len(), |at| caret + at),
            _ => return,
        };
        node.selection = [if is_down(VK_SHIFT) { anchor } else { to }, to];
    });
}

fn replace_selection(node: &mut Node, with: &str) {
    let [anchor, caret] = node.selection;
    if !node.read_only {
        node.text.replace_range(anchor.min(caret)..anchor.max(caret), with);
        node.selection = [anchor.min(caret) + with.len(); 2];
    }
}
