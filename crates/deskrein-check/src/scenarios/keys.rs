//! Shortcut.

use super::prelude::*;

pub fn keys_arrive_with_their_modifiers(s: &mut Stage) {
    s.show(scenes::canvas());
    if s.snapshot().text.contains(crate::trial::NO_POSITIONS) {
        s.app.send(json!({"do": "focus", "id": "pad"}));
        s.app.expect_state("pad", "focused", true);
    } else {
        s.ok("Click", json!({"name": "Pad"}));
        s.app.expect("up", "pad");
    }
    s.app.events();
    for (shortcut, key, modifiers) in [
        ("ctrl+s", "s", &["ctrl"][..]),
        ("Control + Shift + Z", "z", &["ctrl", "shift"]),
        ("option+left", "left", &["alt"]),
        ("F5", "f5", &[]),
        ("Return", "enter", &[]),
        ("esc", "esc", &[]),
        ("7", "7", &[]),
    ] {
        s.ok("Shortcut", json!({"shortcut": shortcut}))
            .has("Pressed ")
            .delivery("delivered_unverified");
        let seen = s.app.expect("key", "pad");
        // A person's layout may have its digits on Shift, as the French one does.
        let shifted = key == "7" && s.desktop.is_shared() && seen["modifiers"] == json!(["shift"]);
        let modifiers = if shifted { &["shift"] } else { modifiers };
        assert_eq!((&seen["key"], &seen["modifiers"]), (&json!(key), &json!(modifiers)));
        s.app.expect_nothing();
    }
}
