//! What an action says about its effect: the settled change, `observe` and `expect`.

use deskrein_check::scenarios::change::*;

use crate::stage::*;

on_each_flavour!(the_result_lists_what_changed);

#[test]
fn windows_that_open_and_close_are_named() {
    let s = &mut *Stage::any();
    s.show(scenes::target());
    let done = vec![scenes::button("done", "Done", [20, 20])];
    let open = scenes::window("extra", "Lab extra", [700, 100, 200, 100], done);
    s.app.send(scenes::on_click("target", json!([open])));
    s.app.send(scenes::on_click("done", json!([{"do": "close", "id": "extra"}])));
    let opened = s.ok("Click", json!({"name": "Target"})).has("Lab extra");
    s.ok("Click", json!({"ref": opened.ref_of("\"Done\"")})).has("Lab extra");
    assert!(s.app.state("extra").is_null());
}

#[test]
fn a_large_change_stays_within_a_small_budget() {
    let s = &mut *Stage::any();
    s.show(scenes::target());
    let add = |n: i64| {
        let button = scenes::button(&format!("n{n}"), &format!("New {n}"), [200 + n % 3 * 120, n]);
        json!({"do": "add", "window": "main", "control": button})
    };
    s.app.send(scenes::on_click("target", (0..200).map(add).collect()));
    let reply = s.ok("Invoke", json!({"name": "Target", "expect": "New 199"})).has("\"New 0\"");
    assert!(reply.text.len() < 5000 && reply.refs_of("\"New ").len() < 200, "{reply}");
}

#[test]
fn observe_false_says_only_what_was_sent() {
    let s = &mut *Stage::any();
    s.show(scenes::form());
    let reply = s.ok("Click", json!({"name": "Send", "observe": false})).lacks("Order sent");
    assert_eq!(reply.text.lines().count(), 2, "{reply}");
    s.clicked_once("send");
}

#[test]
fn expect_waits_for_a_slow_outcome_and_fails_without_it() {
    let s = &mut *Stage::any();
    s.show(scenes::target());
    let rename = json!([{"do": "set", "id": "other", "name": "Saved"}]);
    s.app.send(scenes::on_click("target", json!([{"do": "after", "ms": 700, "then": rename}])));
    s.ok("Click", json!({"name": "Target", "expect": "Saved"})).has("\"Saved\"");
    s.clicked_once("target");

    let never = json!({"condition": "window_title", "text": "Never", "timeout": 0.2});
    let reply = s.call("Click", json!({"name": "Saved", "expect": never}));
    assert!(reply.is_error && reply.trailer("retry") == Some("unsafe"), "{reply}");
    s.clicked_once("other");

    s.invalid("Click", [json!({"name": "Target", "expect": {"condition": "sunshine"}})]);
    s.app.expect_nothing();
}
