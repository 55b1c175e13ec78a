//! Click and MultiSelect.

use deskrein_check::scenarios::click::*;

use crate::stage::*;

on_each_flavour!(
    a_point_is_hit_exactly,
    a_menu_is_opened_and_its_item_clicked,
    rows_are_selected_together
);

#[test]
fn clicks_counts_the_presses_and_none_hovers() {
    let s = &mut *Stage::any();
    s.show(scenes::canvas());
    for (clicks, word) in [(2, "Double"), (3, "Triple"), (1, "Single")] {
        let loc = s.within("pad", 50 * clicks, 50);
        s.ok("Click", json!({"loc": loc, "clicks": clicks})).has(word);
        for _ in 0..clicks {
            s.app.expect("down", "pad");
            s.app.expect("up", "pad");
        }
        s.app.expect_nothing();
    }
    let loc = s.within("pad", 300, 300);
    moved_to(&mut s.app, [300, 300], || s.server.call("Click", json!({"loc": loc, "clicks": 0})));
    s.app.expect_nothing();
}

#[test]
fn modifiers_are_held_for_the_click_alone() {
    let s = &mut *Stage::any();
    s.show(scenes::canvas());
    for (given, held) in [
        (json!("ctrl"), json!(["ctrl"])),
        (json!("Shift+Control"), json!(["ctrl", "shift"])),
        (json!(["shift", "ctrl"]), json!(["ctrl", "shift"])),
        (json!(null), json!([])),
    ] {
        s.ok("Click", json!({"name": "Pad", "modifiers": given}));
        assert_eq!(s.app.expect("down", "pad")["modifiers"], held);
        assert_eq!(s.app.expect("up", "pad")["modifiers"], held);
    }
}

#[test]
fn each_of_many_quick_clicks_arrives_once() {
    let s = &mut *Stage::any();
    s.show(scenes::target());
    let click = |name| s.server.begin("Click", json!({"name": name, "observe": false}));
    let pending: Vec<_> = ["Target", "Other"].repeat(5).into_iter().map(click).collect();
    for call in pending {
        s.server.finish(call).ok();
    }
    for id in ["target", "other"].repeat(5) {
        s.app.expect("click", id);
    }
    s.app.expect_nothing();
}

#[test]
fn arguments_as_clients_send_them_are_accepted() {
    let s = &mut *Stage::any();
    s.show(scenes::target());
    let [x, y] = s.app.centre("target");
    let as_text =
        json!({"loc": format!("[{x}, {y}]"), "clicks": "1", "button": "LEFT", "label": null});
    s.ok("Click", as_text);
    s.clicked_once("target");

    // As in the servers that we replace, a label wins over a point.
    s.ok("Click", json!({"loc": [x, y], "label": label(&s.snapshot().ref_of("\"Other\""))}));
    s.clicked_once("other");
}

#[test]
fn bad_arguments_send_nothing() {
    let s = &mut *Stage::any();
    s.show(scenes::canvas());
    let loc = s.app.centre("pad");
    s.invalid(
        "Click",
        [
            json!({}),
            json!({"loc": [1]}),
            json!({"loc": [1, 2, 3]}),
            json!({"loc": "here"}),
            json!({"loc": [-30000, 10]}),
            json!({"loc": [10, 99999]}),
            json!({"loc": [4_294_967_396_i64, 100]}),
            json!({"loc": loc, "clicks": -1}),
            json!({"loc": loc, "clicks": 1000}),
            json!({"loc": loc, "button": "fourth"}),
            json!({"loc": loc, "modifiers": "ctrl+q"}),
            json!({"loc": loc, "expect": "window_title:"}),
            json!({"name": "Pad", "wait_timeout": -1}),
        ],
    );
    s.call("Click", json!({"loc": loc, "buton": "left"})).refused("INVALID_ARGS").has("button");
    s.invalid(
        "MultiSelect",
        [json!({}), json!({"locs": [loc, [1]]}), json!({"locs": [loc, [99999, 1]]})],
    );
    s.call("MultiSelect", json!({"locs": [loc], "labels": [99999]})).refused("STALE_REF");
    s.app.expect_nothing();
}
