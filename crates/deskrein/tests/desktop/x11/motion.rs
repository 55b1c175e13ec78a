//! Windows that move, elements that never stop changing, and reactions that take time.

use deskrein_lab::{wait_for, wait_until};

use crate::stage::*;

on_each_flavour!(a_moving_window_is_not_clicked_until_it_rests: gtk3 gtk4);

/// Has the app run `frame(0)`, `frame(1)` and so on, one every 10 ms.
fn frames(count: u32, frame: impl Fn(u32) -> Value) -> Value {
    (0..count).map(|n| json!({"do": "after", "ms": 10 * (n + 1), "then": [frame(n)]})).collect()
}

fn a_moving_window_is_not_clicked_until_it_rests(s: &mut Stage) {
    s.show(scenes::target());
    let target = s.snapshot().ref_of("\"Target\"");
    let mut start = 60;
    // On a busy machine the window may pause for long enough to count as still.
    wait_until("a click to be refused", || {
        start = 300 - start;
        let slide = frames(40, |n| json!({"do": "move", "id": "main", "at": [start + 4 * n, 60]}));
        s.app.send(json!({"do": "after", "ms": 0, "then": slide}));
        wait_until("the slide to begin", || {
            s.app.rect("main")[0].abs_diff(start as i64 + 80) < 120
        });
        let reply = s.call("Click", json!({"ref": target, "wait_timeout": 0, "observe": false}));
        let clicks = s.events("click");
        wait_until("the slide to end", || s.app.rect("main")[0].abs_diff(start as i64 + 156) < 4);
        reply.is_error && reply.text.contains("still moving") && clicks.is_empty()
    });
    s.app.events();
    s.ok("Click", json!({"ref": target}));
    s.clicked_once("target");
}

#[test]
fn an_animation_is_set_apart_from_a_reaction_that_takes_several_frames() {
    let s = &mut *Stage::any();
    let text = |id, top| scenes::control("text", id, id, [200, top, 200, 30], json!({}));
    let controls =
        vec![scenes::button("go", "Go", [20, 20]), text("clock", 20), text("status", 80)];
    s.show(vec![scenes::window("main", "Lab clock", [60, 60, 420, 200], controls)]);
    let set = |id, name: String| json!({"do": "set", "id": id, "name": name});
    s.app.send(scenes::on_click("go", frames(8, |n| set("status", format!("Step {n}")))));
    let ticks = frames(3000, |n| set("clock", format!("Tick {n}")));
    s.app.send(json!({"do": "after", "ms": 0, "then": ticks}));

    // The first click may come before the clock is known, and a busy machine drops frames.
    let reply = wait_for("the clock to be set apart", || {
        s.app.send(set("status", "Idle".into()));
        let reply = s.ok("Click", json!({"name": "Go"}));
        s.clicked_once("go");
        (reply.text.contains("animated") && reply.text.contains("\"Step 7\"")).then_some(reply)
    });
    let clock = s.ok("Find", json!({"name": "Tick"})).ref_of("\"Tick");
    assert!(reply.lacks("Tick").line("animated").contains(&clock));
}

#[test]
fn enter_in_a_dialog_waits_for_its_default_button() {
    let s = &mut *Stage::any();
    s.show(scenes::target());
    let field = scenes::control("textbox", "field", "Folder", [10, 10, 200, 30], json!({}));
    let mut dialog = scenes::window("new", "Lab folder", [300, 200, 240, 60], vec![field]);
    dialog["owner"] = "main".into();
    s.app.send(scenes::on_click("target", json!([dialog])));
    let close = json!({"do": "after", "ms": 120, "then": [{"do": "close", "id": "new"}]});
    s.app.send(json!({"do": "when", "event": "activate", "id": "field", "then": [close]}));
    s.ok("Click", json!({"name": "Target"}));
    let typed = s.ok("Type", json!({"name": "Folder", "text": "a", "press_enter": true}));
    assert!(typed.line("Lab folder").ends_with(" closed") && s.app.state("new").is_null());
}

#[test]
fn an_element_that_evades_the_pointer_once_is_clicked_in_its_new_place() {
    let s = &mut *Stage::any();
    s.show(scenes::canvas());
    s.ok("Move", json!({"loc": [1200, 700]}));
    let away = json!([{"do": "move", "id": "main", "at": [640, 60]}, {"do": "freeze", "ms": 100}]);
    s.app.send(json!({"do": "when", "event": "enter", "id": "pad", "nth": 1, "then": away}));
    s.ok("Click", json!({"name": "Pad"}));
    assert_eq!(s.app.expect("down", "pad")["at"], json!([260, 190]));
    assert!(s.app.rect("main")[0] > 600);
}

#[test]
fn an_element_that_is_disabled_as_the_pointer_reaches_it_is_not_clicked() {
    let s = &mut *Stage::any();
    s.show(scenes::canvas());
    s.ok("Move", json!({"loc": [1200, 700]}));
    let disable = json!([{"do": "set", "id": "pad", "enabled": false}]);
    s.app.send(json!({"do": "when", "event": "enter", "id": "pad", "then": disable}));
    s.call("Click", json!({"name": "Pad", "wait_timeout": 0.1})).refused("TIMEOUT").has("disabled");
    assert_eq!(s.events("down"), [] as [Value; 0]);
}

#[test]
fn a_field_that_is_typed_in_call_after_call_is_no_animation() {
    let s = &mut *Stage::any();
    s.show(scenes::form());
    s.ok("Click", json!({"name": "Name"}));
    let step = |text: String, observe| json!({"tool": "Type", "text": text, "observe": observe});
    let steps = [step("a".repeat(60), false), step("b".repeat(9), false), step("c".into(), true)];
    s.ok("Batch", json!({"steps": steps})).lacks("animated").has("~ textbox \"Name\"");
}
