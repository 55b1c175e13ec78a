//! Text and shortcuts arrive whatever state the keyboard is in, and leave it as it was.

use std::process::Stdio;

use deskrein_check::scenarios::typing::HARD_TEXT;

use crate::stage::*;

on_each_flavour!(text_and_shortcuts_arrive_in_every_layout);

/// The US layout is that of every other test.
fn text_and_shortcuts_arrive_in_every_layout(s: &mut Stage) {
    s.show(scenes::form());
    s.app.send(json!({"do": "set", "id": "notes", "value": "left over"}));
    for layout in ["de", "fr", "ru"] {
        s.desktop.run("setxkbmap", &[layout]).unwrap();
        // `clear` presses Ctrl+A, which is elsewhere in French and absent in Russian.
        let text = format!("{layout} Azqy 1@{{^~\nßé€ Ёж 日😀");
        s.ok("Type", json!({"name": "Notes", "text": text, "clear": true, "observe": false}));
        s.app.expect_value("notes", text);
    }
    // The desktop is lent again.
    s.desktop.run("setxkbmap", &["us"]).unwrap();
}

/// Switches to a layout as its hotkey would. xdotool undoes such a switch after each key.
const LOCK_GROUP: &str = "import ctypes as c, sys
x = c.CDLL('libX11.so.6'); x.XOpenDisplay.restype = c.c_void_p
display = c.c_void_p(x.XOpenDisplay(None))
x.XkbLockGroup(display, 0x100, int(sys.argv[1])); x.XSync(display, 0)";

fn own_stage() -> Stage {
    let mut s = Stage::own(Flavour::named("gtk3"), SMALL);
    s.show(scenes::form());
    // The first key from XTest makes the X server switch keyboards, which resets their state.
    s.desktop.run("xdotool", &["key", "shift"]).unwrap();
    s
}

#[test]
fn caps_lock_and_a_second_layout_change_nothing_and_stay_on() {
    let s = &mut own_stage();
    s.desktop.run("setxkbmap", &["us,ru"]).unwrap();
    s.ok("Shortcut", json!({"name": "Name", "shortcut": "capslock"}));
    let lights = |s: &Stage| {
        let state = s.desktop.run("xset", &["q"]).unwrap();
        state.split("LED mask:").nth(1).unwrap().split_whitespace().next().unwrap().to_owned()
    };
    for (group, on) in [("0", "00000001"), ("1", "00001001")] {
        s.desktop.run("/usr/bin/python3", &["-c", LOCK_GROUP, group]).unwrap();
        assert_eq!(lights(s), on);
        s.ok("Type", json!({"name": "Notes", "text": HARD_TEXT, "clear": true}));
        s.app.expect_value("notes", HARD_TEXT);
        assert_eq!(lights(s), on);
    }
}

#[test]
fn typing_leaves_the_clipboard_and_the_key_map_alone() {
    let s = &mut own_stage();
    let clip = s.desktop.home().join("clip");
    std::fs::write(&clip, "the person's own").unwrap();
    let mut xclip = s.desktop.command("xclip");
    // `-quiet` keeps it running as the clipboard's owner, and it ends if anything takes over.
    xclip.args(["-selection", "clipboard", "-quiet"]).arg(&clip);
    let mut owner = xclip.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let paste = |s: &Stage| s.desktop.run("xclip", &["-selection", "clipboard", "-o"]).ok();
    deskrein_lab::wait_for("the clipboard to be filled", || paste(s));
    let key_map = |s: &Stage| s.desktop.run("xmodmap", &["-pke"]).unwrap();
    let before = key_map(s);

    s.ok("Type", json!({"name": "Notes", "text": HARD_TEXT}));
    s.app.expect_value("notes", HARD_TEXT);
    s.server.close();
    assert!(owner.try_wait().unwrap().is_none(), "the clipboard changed hands");
    assert_eq!(paste(s).unwrap(), "the person's own");
    assert!(key_map(s) == before, "the key map was left altered");
    owner.kill().unwrap();
    owner.wait().unwrap();
}

#[test]
fn cancelled_typing_stops_and_holds_no_key() {
    let s = &mut own_stage();
    let typing = s.server.begin("Type", json!({"name": "Notes", "text": "AÉ".repeat(4000)}));
    s.app.expect("change", "notes");
    s.server.cancel(&typing);
    s.ok("Type", json!({"name": "Name", "text": "after"}));
    s.app.expect_value("name", "after");
    assert!(s.app.state("notes")["value"].as_str().unwrap().chars().count() < 8000);
    let keys = s.desktop.run("xinput", &["query-state", "Virtual core XTEST keyboard"]).unwrap();
    assert!(keys.contains("=up") && !keys.contains("=down"), "{keys}");
}

#[test]
fn a_left_click_is_the_primary_one_on_a_left_handed_mouse() {
    let s = &mut own_stage();
    s.desktop.run("xmodmap", &["-e", "pointer = 3 2 1"]).unwrap();
    s.ok("Click", json!({"name": "Send"}));
    s.clicked_once("send");
}
