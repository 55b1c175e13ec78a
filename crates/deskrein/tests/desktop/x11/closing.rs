//! A window that closes under a call leaves its place to no other.

use crate::stage::*;

on_each_flavour!(a_closed_window_is_not_taken_for_its_twin: gtk3 gtk4 qt5);

fn a_closed_window_is_not_taken_for_its_twin(s: &mut Stage) {
    let form = |id: &str, title| {
        let field =
            scenes::control("textbox", &format!("{id}-name"), "Name", [20, 20, 250, 36], json!({}));
        scenes::window(id, title, [60, 60, 400, 200], vec![field])
    };
    s.show(vec![form("kept", "Lab letter"), form("closed", "Lab draft")]);
    s.snapshot().has("\"Name\"");
    // The server lists the windows during the freeze, and gets the app's answer after the closing.
    let then = json!([{"do": "freeze", "ms": 500}, {"do": "close", "id": "closed"}]);
    s.app.send(json!({"do": "after", "ms": 0, "then": then}));
    let set = json!({"window": "Lab draft", "name": "Name", "value": "Ada", "wait_timeout": 0});
    let reply = s.call("SetValue", set);
    s.app.expect_nothing();
    reply.delivery("not_delivered");
}

/// Qt gives the id of the last object that it described to the next, once that has gone.
#[test]
fn a_ref_does_not_pass_to_the_next_window_with_qts_id() {
    let s = &mut *Stage::lend(Flavour::named("qt5"));
    let (place, send) = ([60, 60, 400, 200], |id| scenes::button(id, "Send", [20, 20]));
    s.show(vec![scenes::window("first", "Lab first", place, Vec::new())]);
    s.snapshot();
    s.app.add("first", send("old"));
    let old = s.snapshot().ref_of("\"Send\"");
    s.app.send(json!({"do": "close", "id": "first"}));
    s.app.events();
    s.show(vec![scenes::window("second", "Lab second", place, vec![send("new")])]);
    assert_ne!(s.snapshot().ref_of("\"Send\""), old);
    s.call("Invoke", json!({"ref": old})).refused("STALE_REF");
    s.app.expect_nothing();
}
