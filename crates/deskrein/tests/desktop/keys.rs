//! Shortcut.

use deskrein_check::scenarios::keys::*;

use crate::stage::*;

on_each_flavour!(keys_arrive_with_their_modifiers);

#[test]
fn named_signs_and_editing_keys_reach_a_field() {
    let s = &mut *Stage::any();
    s.show(scenes::form());
    s.ok("Shortcut", json!({"name": "Name", "shortcut": "a"}));
    let names = "comma period minus equal plus semicolon slash backslash grave lbracket bracketright \
        apostrophe space shift+b x backspace home delete";
    for name in names.split(' ') {
        s.ok("Shortcut", json!({"shortcut": name, "observe": false}));
    }
    s.app.expect_value("name", ",.-==;/\\`[]' B");
    s.ok("Shortcut", json!({"shortcut": "delete", "repeat": 12}));
    s.app.expect_value("name", " B");
    s.ok("Shortcut", json!({"shortcut": "tab"})).has("PIN");
    s.app.expect_state("pin", "focused", true);
}

#[test]
fn a_shortcut_goes_to_the_window_that_is_named() {
    let s = &mut *Stage::any();
    s.show(scenes::canvas());
    s.app.send(json!({"do": "focus", "id": "pad"}));
    let mut front = s.show_another(scenes::cover(false));
    front.send(json!({"do": "focus", "id": "cover"}));
    s.ok("Shortcut", json!({"shortcut": "ctrl+k", "window": "Lab canvas"}));
    assert_eq!(s.app.expect("key", "pad")["key"], "k");

    let bad = ["", "ctrl+", "ctrl+ctrl", "f99", "ctrl+nosuchkey"];
    s.invalid("Shortcut", bad.map(|shortcut| json!({"shortcut": shortcut})));
    s.call("Shortcut", json!({"shortcut": "ctlr+c"})).refused("INVALID_ARGS").has("ctrl");
    s.app.expect_nothing();
    front.expect_nothing();
}
