//! Child windows as elements, read by messages.

use deskrein_core::{Node, Range, Result, Role, States, Visibility};
use windows::Win32::UI::Controls::{
    EM_GETPASSWORDCHAR, PBM_GETPOS, PBM_GETRANGE, TBM_GETRANGEMAX, TBM_GETRANGEMIN,
};
use windows::Win32::UI::WindowsAndMessaging::*;

use super::messages::{self, number, send};
use super::{Element, items};
use crate::catalog::Found;
use crate::rules::controls::{Control, may_be_field, names_a_field};
use crate::rules::coordinates::placed;
use crate::rules::text::{start, without_link_tags, without_mnemonic};
use crate::rules::unnamed_node;
use crate::system::hwnd::Hwnd;

const TBM_GETPOS: u32 = WM_USER;

pub fn kind(window: Hwnd) -> Control {
    let kind = match Control::of(&window.class(), window.style()) {
        Control::Other => Control::of(&window.base_class(), window.style()),
        known => known,
    };
    match kind {
        // A ComboBoxEx32 puts an edit of its own into a combo box whose style has none.
        Control::ComboBox { strings, .. } => {
            Control::ComboBox { editable: edit_of(window).is_some(), strings }
        }
        kind => kind,
    }
}

/// The edit inside a combo box.
pub fn edit_of(combo: Hwnd) -> Option<Hwnd> {
    combo.children().into_iter().find(|child| matches!(kind(*child), Control::Edit { .. }))
}

/// Windows Forms makes its check boxes and radio buttons so too.
pub fn is_owner_drawn_button(window: Hwnd) -> bool {
    kind(window) == Control::PushButton && window.style() & 0xf == BS_OWNERDRAW as u32
}

pub fn scrolls(window: Hwnd) -> bool {
    window.style() & (WS_HSCROLL | WS_VSCROLL).0 != 0
}

/// The child windows that are elements of their own, and not parts of a control.
pub fn inner_windows(window: Hwnd) -> Vec<Hwnd> {
    let mut inner = match kind(window) {
        Control::ComboBox { .. } => Vec::new(),
        _ => window.children(),
    };
    inner.retain(|child| !child.outer().is_empty() && child.class() != "SysHeader32");
    inner
}

/// Whether `window` is an edit that hides its text. The style alone misses some that do.
pub fn is_password(window: Hwnd) -> Result<bool> {
    match kind(window) {
        Control::Edit { password, .. } => {
            Ok(password || send(window, EM_GETPASSWORDCHAR, 0, 0)? != 0)
        }
        _ => Ok(false),
    }
}

/// The text of the label just before it in the tab order, which is how Windows names a field.
pub fn label(window: Hwnd) -> Result<String> {
    let earlier = std::iter::successors(window.related(GW_HWNDPREV), |it| it.related(GW_HWNDPREV));
    // A label may be hidden, to name a field for screen readers alone.
    let counts =
        |it: &Hwnd| it.style() & WS_VISIBLE.0 != 0 || matches!(kind(*it), Control::Label { .. });
    match earlier.take(8).find(counts) {
        Some(sibling) if matches!(kind(sibling), Control::Label { .. } | Control::GroupBox) => {
            Ok(Some(caption(sibling, kind(sibling))?)
                .filter(|text| names_a_field(text))
                .unwrap_or_default())
        }
        // The combo box inside a ComboBoxEx32 has its parent's label.
        None => window
            .parent()
            .filter(|it| it.class() == "ComboBoxEx32")
            .map_or(Ok(String::new()), label),
        Some(_) => Ok(String::new()),
    }
}

fn caption(window: Hwnd, kind: Control) -> Result<String> {
    let text = || messages::text(window, Node::VALUE_LIMIT);
    Ok(match kind {
        _ if window.top() == window => window.title(),
        kind if kind.is_labelled() => label(window)?,
        Control::Other if !may_be_field(&window.class(), window.style()) => window.title(),
        Control::Other | Control::Picture | Control::Rule | Control::StatusBar => String::new(),
        Control::Label { mnemonic: false } => text()?,
        Control::Link => without_link_tags(&text()?),
        _ => without_mnemonic(&text()?),
    })
}

/// The text of an edit or combo box. The caller has seen that it is no password.
pub fn value(window: Hwnd, limit: usize) -> Result<Option<String>> {
    let text = match kind(window) {
        Control::ComboBox { editable: false, strings } => match number(window, CB_GETCURSEL, 0, 0)?
        {
            Some(chosen) if strings => {
                items::string(window, CB_GETLBTEXTLEN, CB_GETLBTEXT, chosen)?
            }
            _ => Some(String::new()),
        },
        Control::ComboBox { .. } => match edit_of(window) {
            Some(edit) if !is_password(edit)? => Some(messages::text(edit, limit)?),
            _ => None,
        },
        Control::Edit { .. } => Some(messages::text(window, limit)?),
        _ => None,
    };
    Ok(text.map(|text| start(&text, limit)))
}

pub fn read(window: Hwnd) -> Result<Option<Found<Element>>> {
    let kind = kind(window);
    let mut node = unnamed_node(kind.role(), &caption(window, kind)?);
    node.states = kind.states();
    node.bounds = placed(window.outer());
    if !window.is_visible() {
        node.visibility = Visibility::Hidden;
    }
    let top = window.top();
    // A window that waits for its dialog is disabled, but that is no state of its controls.
    let mut line =
        std::iter::successors(Some(window), |it| it.parent()).take_while(|it| *it != top).take(64);
    node.states.set(States::DISABLED, line.any(|it| !it.is_enabled()));
    let focus = Hwnd::new(window.thread_state().hwndFocus);
    let through_edit = node.role == Role::ComboBox && focus.and_then(Hwnd::parent) == Some(window);
    node.states.set(States::FOCUSED, window != top && focus == Some(window) || through_edit);
    if window != top && (1..0xffff).contains(&window.control_id()) {
        node.automation_id = window.control_id().to_string();
    }
    let ask =
        |message, wparam| send(window, message, wparam, 0).map(|answer| f64::from(answer as i32));
    match kind {
        Control::CheckBox { .. } | Control::Radio { .. } => {
            match send(window, BM_GETCHECK, 0, 0)? {
                1 => node.states |= States::CHECKED,
                2 => node.states |= States::MIXED,
                _ => {}
            }
        }
        Control::Edit { .. } if is_password(window)? => node.states |= States::PASSWORD,
        Control::Edit { .. } => node.value = value(window, Node::VALUE_LIMIT)?,
        Control::ComboBox { .. } => {
            node.value = value(window, Node::VALUE_LIMIT)?;
            node.states.set(States::EXPANDED, send(window, CB_GETDROPPEDSTATE, 0, 0)? != 0);
        }
        Control::Trackbar { .. } => {
            let (min, max) = (ask(TBM_GETRANGEMIN, 0)?, ask(TBM_GETRANGEMAX, 0)?);
            node.range = Some(Range { min, max, now: ask(TBM_GETPOS, 0)? });
        }
        Control::Progress => {
            let (min, max) = (ask(PBM_GETRANGE, 1)?, ask(PBM_GETRANGE, 0)?);
            node.range = Some(Range { min, max, now: ask(PBM_GETPOS, 0)? });
        }
        Control::ListBox { .. } | Control::ListView | Control::TreeView => {
            node.bounds = placed(window.client())
        }
        Control::Other if scrolls(window) => {
            node.states |= States::SCROLLABLE;
            (node.role, node.bounds) =
                (if window == top { node.role } else { Role::ScrollArea }, placed(window.client()));
        }
        _ => {}
    }
    let key = Some(format!("w{}", window.id()));
    Ok(window.exists().then_some(Found { element: Element::Window(window), key, node, index: 0 }))
}
