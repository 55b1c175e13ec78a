//! Top-level windows, and the procedure of every window of our class.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};
use windows::Win32::Foundation::{HWND, LPARAM, LRESULT, RECT, WPARAM};
use windows::Win32::UI::HiDpi::AdjustWindowRectExForDpi;
use windows::Win32::UI::Input::KeyboardAndMouse::{INPUT, INPUT_MOUSE, SendInput};
use windows::Win32::UI::WindowsAndMessaging::*;

use super::drawn::{self, Change};
use super::model::{Key, Kind, Node, Point, items, model};
use super::wnd::{Blueprint, Wnd};
use super::{controls, native, script, ui};

/// Shows a window. If it is a dialog, this returns when it has closed.
pub fn open(command: &Value) -> Result<()> {
    let id = command["id"].as_str().context("a window needs an id")?;
    let title = command["title"].as_str().unwrap_or_default();
    let [x, y] = Point::deserialize(&command["at"])?.map(ui::scaled);
    let [width, height] = Point::deserialize(&command["size"])?.map(ui::scaled);
    let owner = command["owner"].as_str().map(|id| model().find(id)).transpose()?;
    let owner = owner.map(|owner| model()[owner].wnd);

    let (mut style, mut ex_style) = match owner {
        Some(_) => (WS_POPUP | WS_CAPTION | WS_SYSMENU, WS_EX_DLGMODALFRAME),
        None => (WS_OVERLAPPEDWINDOW, WS_EX_APPWINDOW),
    };
    style |= WS_CLIPCHILDREN;
    if command["on_top"] == true {
        ex_style |= WS_EX_TOPMOST;
    }
    let mut frame = RECT { left: x, top: y, right: x + width, bottom: y + height };
    // SAFETY: writes to a local.
    unsafe { AdjustWindowRectExForDpi(&mut frame, style, false, ex_style, ui::dpi()) }?;
    let rect = [frame.left, frame.top, frame.right - frame.left, frame.bottom - frame.top];
    let parent = owner.unwrap_or_default();
    let blueprint =
        Blueprint { class: ui::CLASS, text: title, style, ex_style, rect, parent, command_id: 0 };
    let wnd = blueprint.create()?;

    let key = model().insert(Node { id: id.into(), name: title.into(), wnd, ..Node::default() });
    for description in items(&command["controls"]) {
        let control = model().add(key, description)?;
        if native() {
            controls::create(control)?;
        }
    }
    let first = model().tab_stops(key).first().copied();
    model()[key].focus = first;
    owner.into_iter().for_each(|owner| owner.enable(false));
    wnd.show(true);
    activate(key);
    if owner.is_some() {
        ui::pump_while(|| wnd.exists());
    }
    Ok(())
}

pub fn close(key: Key) {
    let wnd = model()[key].wnd;
    // While it is disabled, the owner would not get the foreground back.
    wnd.owner().enable(true);
    wnd.destroy();
}

/// Moves a window so that its client area starts at a point.
pub fn place(key: Key, [x, y]: Point) {
    let wnd = model()[key].wnd;
    let (frame, client) = (wnd.on_screen(), wnd.client_on_screen());
    wnd.move_to([x + frame[0] - client[0], y + frame[1] - client[1]]);
}

pub fn activate(key: Key) {
    let hwnd = model()[key].wnd.raw();
    let nothing = INPUT { r#type: INPUT_MOUSE, ..Default::default() };
    // SAFETY: takes a handle and a local.
    unsafe {
        if !SetForegroundWindow(hwnd).as_bool() {
            // Windows grants the foreground to the process that the last input came from.
            SendInput(&[nothing], size_of::<INPUT>() as i32);
            let _ = SetForegroundWindow(hwnd);
        }
    }
}

/// Gives a control the keyboard within its window.
pub fn focus(key: Key) {
    let window = model().window_of(key);
    model()[window].focus = Some(key);
    if native() {
        let wnd = model()[key].wnd;
        wnd.focus();
    } else {
        drawn::reveal(key);
        drawn::show(key, Change::Focus);
    }
}

pub extern "system" fn procedure(hwnd: HWND, message: u32, w: WPARAM, l: LPARAM) -> LRESULT {
    let key = model().key_of(hwnd.into());
    match key.and_then(|key| handle(key, hwnd.into(), message, w.0, l.0)) {
        Some(result) => LRESULT(result),
        // SAFETY: passes on what the system gave.
        None => unsafe { DefWindowProcW(hwnd, message, w, l) },
    }
}

fn handle(key: Key, wnd: Wnd, message: u32, w: usize, l: isize) -> Option<isize> {
    let top_level = model()[key].kind == Kind::Window;
    match message {
        WM_CLOSE if top_level => {
            script::emit("closed", key, json!({}));
            if wnd.exists() {
                close(key);
            }
        }
        WM_NCDESTROY if top_level => {
            model().remove(key);
            return None;
        }
        WM_SETFOCUS if top_level => {
            let last = model()[key].focus;
            match last {
                Some(last) if native() => focus(last),
                last => drawn::show(last.unwrap_or(key), Change::Focus),
            }
        }
        // A lone Alt would take the keyboard into the system menu.
        WM_SYSCOMMAND if w as u32 & 0xfff0 == SC_KEYMENU && l == 0 => {}
        _ if native() => return controls::handle(key, wnd, message, w, l),
        _ => return drawn::handle(key, wnd, message, w, l),
    }
    Some(0)
}
