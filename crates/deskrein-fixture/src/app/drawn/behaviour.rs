//! What drawn controls do, whether a person asks or an accessibility client.

use std::cell::Cell;

use serde_json::json;
use windows::Win32::UI::Input::KeyboardAndMouse::*;

use super::{Change, editing, show};
use crate::app::input::{Input, is_down};
use crate::app::model::{Key, Kind, LINE, Point, model};
use crate::app::script::{emit, update};
use crate::app::ui::scaled;
use crate::app::window::focus;

thread_local! {
    /// The node on which the mouse button went down.
    static PRESSED: Cell<Option<Key>> = const { Cell::new(None) };
}

/// Routes input to the control of `window` that it is meant for.
pub fn receive(window: Key, input: Input) {
    let (target, under, kind, [x, y, width, _]) = {
        let model = model();
        let pressed = PRESSED.get().filter(|&key| model.has(key));
        let (target, under) = match input {
            Input::Key(_) | Input::Char(_) => (model[window].focus, window),
            Input::Down(_, at) | Input::Wheel { at, .. } => (None, model.hit(window, at)),
            Input::Up(_, at) | Input::Motion { at, .. } => (pressed, model.hit(window, at)),
        };
        let target = target.unwrap_or(under);
        if !model.is_enabled(target) {
            return;
        }
        (target, under, model[target].kind, model.client_rect(target))
    };
    let slide = |at: Point| set_number(target, ((at[0] - x) * 100 + width / 2) / width);
    match input {
        Input::Down(..) => press(window, target),
        Input::Up(..) => PRESSED.set(None),
        _ => {}
    }
    match (input, kind) {
        (_, Kind::Canvas) => input.report(target, [x, y]),
        (Input::Down("left", at) | Input::Motion { at, held: true }, Kind::Slider) => slide(at),
        (Input::Down("left", _), Kind::Row) => click_row(target),
        (Input::Up("left", _), _) if under == target && kind != Kind::Row => activate(target),
        (Input::Wheel { notches, .. }, _) => scroll(target, notches.map(|n| n * 3 * scaled(LINE))),
        (Input::Key(key), _) => press_key(window, target, kind, key),
        (Input::Char(c), _) if kind.is_edit() => editing::type_char(target, c),
        _ => {}
    }
}

fn press(window: Key, target: Key) {
    PRESSED.set(Some(target));
    let (control, popup) = {
        let model = model();
        (model.lineage(target).find(|&key| model[key].kind.takes_focus()), model[window].popup)
    };
    if !model().lineage(target).any(|key| Some(key) == popup) {
        open_popup(window, None);
    }
    control.into_iter().for_each(focus);
    editing::place_caret_at_end(target);
}

/// Does what a click on the node does.
pub fn activate(key: Key) {
    let (window, kind, open) = {
        let model = model();
        if !model.has(key) {
            return;
        }
        (model.window_of(key), model[key].kind, model.is_open(key))
    };
    if kind.pops_up() {
        open_popup(window, None);
    }
    match kind {
        Kind::Button | Kind::MenuItem => emit("click", key, json!({})),
        Kind::Checkbox => update(key, |model| model[key].on ^= true),
        Kind::Radio | Kind::Option | Kind::Row => update(key, |model| model.choose(key)),
        Kind::Combobox | Kind::Menu => open_popup(window, (!open).then_some(key)),
        _ => {}
    }
}

/// Opens a combo box or menu, or none, closing the one that was open.
pub fn open_popup(window: Key, popup: Option<Key>) {
    let before = std::mem::replace(&mut model()[window].popup, popup);
    if before != popup {
        before.into_iter().chain(popup).for_each(|key| show(key, Change::Children));
    }
}

pub fn set_number(slider: Key, number: i32) {
    update(slider, |model| model[slider].number = number.clamp(0, 100));
}

pub fn select(row: Key, selected: bool) {
    update(row, |model| model[row].on = selected);
}

fn click_row(row: Key) {
    update(row, |model| {
        let rows = &model[model.control_of(row)].children;
        let anchor = rows.iter().copied().find(|&other| model[other].on).unwrap_or(row);
        if is_down(VK_CONTROL) {
            model[row].on ^= true;
        } else if is_down(VK_SHIFT) {
            (anchor.min(row)..=anchor.max(row)).for_each(|between| model[between].on = true);
        } else {
            model.choose(row);
        }
    });
}

/// Scrolls the nearest area around `key`, or `key` itself.
pub fn scroll(key: Key, by: Point) {
    let mut model = model();
    let Some(area) = model.lineage(key).find(|&key| model[key].kind.scrolls()) else { return };
    model.scroll_by(area, by);
    drop(model);
    show(area, Change::Children);
}

/// Scrolls a node into view.
pub fn reveal(key: Key) {
    let model = model();
    let Some(area) = model[key].parent.filter(|&area| model[area].kind.scrolls()) else { return };
    let (inner, outer) = (model.client_rect(key), model.client_rect(area));
    drop(model);
    let by = [0, 1].map(|i| {
        let (before, beyond) =
            (inner[i] - outer[i], inner[i] + inner[i + 2] - outer[i] - outer[i + 2]);
        before.min(beyond.max(0))
    });
    if by != [0, 0] {
        scroll(area, by);
    }
}

fn press_key(window: Key, target: Key, kind: Kind, key: VIRTUAL_KEY) {
    let step = match key {
        VK_UP | VK_LEFT => -1,
        VK_DOWN | VK_RIGHT => 1,
        VK_PRIOR => -10,
        VK_NEXT => 10,
        VK_HOME => i32::from(i16::MIN),
        VK_END => i32::from(i16::MAX),
        _ => 0,
    };
    match key {
        VK_TAB => {
            let stops = model().tab_stops(window);
            let by = if is_down(VK_SHIFT) { stops.len().saturating_sub(1) } else { 1 };
            let next =
                stops.iter().position(|&stop| stop == target).map_or(0, |i| (i + by) % stops.len());
            open_popup(window, None);
            stops.get(next).copied().into_iter().for_each(focus);
        }
        VK_ESCAPE => open_popup(window, None),
        _ if kind.is_edit() => editing::press_key(target, key),
        VK_RETURN if kind == Kind::Combobox => open_popup(window, None),
        VK_RETURN if kind == Kind::Button => activate(target),
        VK_SPACE => activate(target),
        _ if step == 0 => {}
        _ if kind == Kind::Slider => {
            let number = model()[target].number;
            set_number(target, number + step);
        }
        _ if kind.is_list() || kind == Kind::Combobox => step_selection(target, step),
        _ => {}
    }
}

fn step_selection(control: Key, step: i32) {
    let next = {
        let model = model();
        let items = &model[control].children;
        let now = items.iter().position(|&item| model[item].on).map_or(-1, |i| i as i32);
        items.get((now + step).max(0) as usize).or(items.last()).copied()
    };
    if let Some(next) = next {
        reveal(next);
        update(next, |model| model.choose(next));
    }
}
