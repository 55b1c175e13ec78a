//! Each flavour keeps the contract, checked with the system's own input in the server's place.
#![cfg(windows)]

use deskrein_lab::fixture::scenes;
use deskrein_lab::{Desktop, Fixture, Flavour, json};
use windows::Win32::UI::HiDpi::*;
use windows::Win32::UI::Input::KeyboardAndMouse::*;
use windows::Win32::UI::WindowsAndMessaging::SetCursorPos;

fn mouse([x, y]: [i64; 2], steps: &[MOUSE_EVENT_FLAGS], wheel: i32) {
    // SAFETY: these take numbers only.
    unsafe {
        SetThreadDpiAwarenessContext(DPI_AWARENESS_CONTEXT_PER_MONITOR_AWARE_V2);
        SetCursorPos(x as i32, y as i32).unwrap();
        steps.iter().for_each(|&step| mouse_event(step, 0, 0, wheel, 0));
    }
}

fn click(at: [i64; 2]) {
    mouse(at, &[MOUSEEVENTF_LEFTDOWN, MOUSEEVENTF_LEFTUP], 0);
}

/// Presses keys together.
fn press(keys: &[VIRTUAL_KEY]) {
    // SAFETY: takes numbers only.
    let send = |key: &VIRTUAL_KEY, flags| unsafe { keybd_event(key.0 as u8, 0, flags, 0) };
    keys.iter().for_each(|key| send(key, KEYBD_EVENT_FLAGS(0)));
    keys.iter().rev().for_each(|key| send(key, KEYEVENTF_KEYUP));
}

fn keeps_the_contract(flavour: &str) {
    let desktop = Desktop::start(Default::default()).unwrap();
    let show = |scene: Vec<_>| {
        let mut app = Fixture::start(&desktop, Flavour::named(flavour));
        app.show(&scene);
        app
    };

    let mut app = show(scenes::form());
    app.send(json!({"do": "move", "id": "main", "at": [300, 200]}));
    click(app.centre("name"));
    [&[VK_B][..], &[VK_CONTROL, VK_A], &[VK_A], &[VK_RETURN]].into_iter().for_each(press);
    app.expect("activate", "name");
    app.expect_value("name", "a");
    press(&[VK_TAB]);
    app.expect_state("pin", "focused", true);
    for id in ["gift", "express"] {
        click(app.centre(id));
        assert_eq!(app.expect("change", id)["value"], true);
    }
    app.expect_value("standard", false);
    for (id, value) in [("size", json!("Medium")), ("volume", json!(21))] {
        app.send(json!({"do": "focus", "id": id}));
        press(&[VK_DOWN]);
        assert_eq!(app.expect("change", id)["value"], value);
    }
    drop(app);

    let mut app = show(scenes::modal());
    click(app.centre("ask"));
    app.expect_state("dialog", "active", true);
    click(app.centre("yes"));
    app.expect("click", "yes");
    app.expect_state("main", "active", true);
    drop(app);

    let mut app = show(scenes::canvas());
    let [x, y, ..] = app.rect("pad");
    mouse([x + 30, y + 40], &[MOUSEEVENTF_RIGHTDOWN, MOUSEEVENTF_RIGHTUP], 0);
    let down = app.expect("down", "pad");
    assert_eq!((&down["at"], &down["button"]), (&json!([30, 40]), &json!("right")));
    press(&[VK_CONTROL, VK_F5]);
    let key = app.expect("key", "pad");
    assert_eq!((&key["key"], &key["modifiers"]), (&json!("f5"), &json!(["ctrl"])));
    mouse([x + 30, y + 40], &[MOUSEEVENTF_WHEEL], -120);
    assert_eq!(app.expect("wheel", "pad")["direction"], "down");
    drop(app);

    for kind in ["list", "rows"] {
        let mut app = show(scenes::list(kind, 50));
        let [x, y, ..] = app.rect("items");
        click([x + 30, y + 10]);
        app.expect_value("items", [1]);
    }

    let mut app = show(scenes::scrolled());
    let before = app.rect("near")[1];
    mouse(app.centre("sheet"), &[MOUSEEVENTF_WHEEL], -120);
    let moved = deskrein_lab::wait_for("scrolling", || {
        Some(before - app.rect("near")[1]).filter(|&by| by > 0)
    });
    app.expect_value("sheet", [0, moved]);
}

#[test]
fn controls() {
    keeps_the_contract("controls");
}

#[test]
fn uia() {
    keeps_the_contract("uia");
}

#[test]
fn msaa() {
    keeps_the_contract("msaa");
}
