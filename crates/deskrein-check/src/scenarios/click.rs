//! Click and MultiSelect.

use super::prelude::*;

pub fn a_point_is_hit_exactly(s: &mut Stage) {
    s.show(scenes::canvas());
    for (button, at) in [("left", [0, 0]), ("right", [137, 211]), ("middle", [519, 379])] {
        let loc @ [x, y] = s.within("pad", at[0], at[1]);
        let reply = s.ok("Click", json!({"loc": loc, "button": button}));
        let reply = reply.has(&format!("Single {button} clicked at ({x},{y})."));
        assert!(reply.text.ends_with("\n[disposition delivery=delivered_unverified retry=unsafe]"));
        for event in ["down", "up"] {
            let seen = s.app.expect(event, "pad");
            assert_eq!((&seen["button"], &seen["at"]), (&json!(button), &json!(at)));
        }
        s.app.expect_nothing();
    }
}

pub fn a_menu_is_opened_and_its_item_clicked(s: &mut Stage) {
    s.show(scenes::menus());
    let opened = s.ok("Click", json!({"name": "File"}));
    s.ok("Click", json!({"ref": opened.ref_of("menuitem \"Export\"")}));
    s.clicked_once("export");
    s.ok("Invoke", json!({"name": "Edit"}));
    s.ok("Invoke", json!({"name": "Undo"}));
    s.clicked_once("undo");
}

pub fn rows_are_selected_together(s: &mut Stage) {
    s.show(scenes::list("list", 8));
    let list = s.snapshot();
    let row = |n: u32| format!("\"Row {n}\"");
    let (labels, locs) = ([2, 5].map(|n| label(&list.ref_of(&row(n)))), [list.point_of(&row(7))]);
    s.ok("MultiSelect", json!({"labels": labels, "locs": locs}));
    s.app.expect_value("items", [2, 5, 7]);
    s.ok("Is", json!({"label": labels[0], "predicate": "selected"})).has("selected: true");

    s.ok("MultiSelect", json!({"labels": json!(labels).to_string(), "press_ctrl": "false"}));
    s.app.expect_value("items", [5]);
    s.ok("Get", json!({"label": labels[0], "property": "selected"})).has("selected: false");
    s.ok("Click", json!({"name": "Row 8", "modifiers": "shift"}));
    s.app.expect_value("items", [5, 6, 7, 8]);
}
