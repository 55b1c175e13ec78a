//! Active Accessibility's roles and states as a [`Node`].

use deskrein_core::{Node, Range, Role, States, Visibility};

use super::unnamed_node;

const UNAVAILABLE: u32 = 0x1;
const SELECTED: u32 = 0x2;
const FOCUSED: u32 = 0x4;
const PRESSED: u32 = 0x8;
const CHECKED: u32 = 0x10;
const MIXED: u32 = 0x20;
const READ_ONLY: u32 = 0x40;
const EXPANDED: u32 = 0x200;
const COLLAPSED: u32 = 0x400;
pub const BUSY: u32 = 0x800;
const INVISIBLE: u32 = 0x8000;
const OFFSCREEN: u32 = 0x1_0000;
const FOCUSABLE: u32 = 0x10_0000;
const SELECTABLE: u32 = 0x20_0000;
const PROTECTED: u32 = 0x2000_0000;

/// `ROLE_SYSTEM_WINDOW`: the frame around a child window, which is read as a window instead.
pub const ROLE_WINDOW: i32 = 0x09;

fn role(number: i32) -> Role {
    use Role::*;
    match number {
        0x01 => TitleBar,
        0x02 => MenuBar,
        0x03 => ScrollBar,
        0x08 => Alert,
        0x0b => Menu,
        0x0c => MenuItem,
        0x0d => Tooltip,
        0x0f => Document,
        0x10 => ScrollArea,
        0x11 | 0x28 | 0x35 | 0x36 => Image,
        0x12 => Dialog,
        0x14 | 0x26 => Group,
        0x15 => Separator,
        0x16 => Toolbar,
        0x17 => Status,
        0x18 => Table,
        0x19 => ColumnHeader,
        0x1a => RowHeader,
        0x1c => Row,
        0x1d => Cell,
        0x1e => Link,
        0x21 => List,
        0x22 => ListItem,
        0x23 => Tree,
        0x24 => TreeItem,
        0x25 => Tab,
        0x29 => Text,
        0x2a | 0x32 | 0x3f => TextBox,
        0x2b | 0x38..=0x3a | 0x3e | 0x40 => Button,
        0x2c => CheckBox,
        0x2d => Radio,
        0x2e | 0x2f => ComboBox,
        0x30 => ProgressBar,
        0x31 | 0x33 => Slider,
        0x34 => SpinButton,
        0x3c => TabList,
        _ => Generic,
    }
}

/// The node for a `ROLE_SYSTEM_` number and `STATE_SYSTEM_` bits, without value and bounds.
pub fn node(role_number: i32, state: u32, name: &str) -> Node {
    let has = |bits: u32| state & bits != 0;
    let role = match role(role_number) {
        // Browsers give their plain text the role of an edit.
        Role::TextBox if has(READ_ONLY) && !has(FOCUSABLE | PROTECTED | UNAVAILABLE) => Role::Text,
        role => role,
    };
    let mut node = unnamed_node(role, name);
    let checked = has(CHECKED) || role == Role::Button && has(PRESSED);
    for (flag, on) in [
        (States::DISABLED, has(UNAVAILABLE)),
        (States::FOCUSED, has(FOCUSED)),
        (States::FOCUSABLE, has(FOCUSABLE)),
        (States::SELECTABLE, has(SELECTABLE | SELECTED)),
        (States::SELECTED, has(SELECTED)),
        (States::CHECKABLE, checked || matches!(role, Role::CheckBox | Role::Radio)),
        (States::CHECKED, checked),
        (States::MIXED, has(MIXED) && role == Role::CheckBox),
        (States::EXPANDABLE, has(EXPANDED | COLLAPSED)),
        (States::EXPANDED, has(EXPANDED)),
        (States::PASSWORD, has(PROTECTED)),
        (States::EDITABLE, matches!(role, Role::TextBox | Role::SpinButton) && !has(READ_ONLY)),
        (States::INVOKABLE, matches!(role, Role::Button | Role::Link | Role::MenuItem)),
        (
            States::SCROLLABLE,
            role.is_collection() || matches!(role, Role::Document | Role::ScrollArea),
        ),
    ] {
        node.states.set(flag, on);
    }
    // A list marks the items that it has scrolled away as both.
    if has(OFFSCREEN) {
        node.visibility = Visibility::Offscreen;
    } else if has(INVISIBLE) {
        node.visibility = if role.is_item() { Visibility::Offscreen } else { Visibility::Hidden };
    }
    node
}

/// Whether to ask for the value of `node`.
pub fn has_value(node: &Node) -> bool {
    let role = node.role;
    !node.is(States::PASSWORD) && (role.has_text() || role.has_range() || role == Role::Cell)
}

/// The value of a slider or progress bar, which Active Accessibility gives from 0 to 100.
pub fn percentage(node: &Node) -> Option<Range> {
    let now: f64 = node.value.as_ref()?.trim_end_matches(['%', ' ']).parse().ok()?;
    let in_percent = node.role.has_range() && node.role != Role::SpinButton;
    (in_percent && (0.0..=100.0).contains(&now)).then_some(Range { min: 0.0, max: 100.0, now })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_value_of_a_protected_element_is_never_asked_for() {
        assert!(has_value(&node(0x2a, FOCUSABLE, "")));
        assert!((0..=0x40).all(|role| !has_value(&node(role, PROTECTED, ""))));
    }

    #[test]
    fn an_item_scrolled_away_is_not_hidden() {
        assert_eq!(node(0x22, INVISIBLE | OFFSCREEN, "").visibility, Visibility::Offscreen);
        assert_eq!(node(0x2b, INVISIBLE, "").visibility, Visibility::Hidden);
    }

    #[test]
    fn read_only_text_that_takes_no_focus_is_a_label() {
        assert_eq!(node(0x2a, READ_ONLY, "").role, Role::Text);
        let field = node(0x2a, READ_ONLY | FOCUSABLE, "");
        assert_eq!((field.role, field.states), (Role::TextBox, States::FOCUSABLE));
    }
}
