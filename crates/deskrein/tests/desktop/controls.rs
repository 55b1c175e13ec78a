//! Invoke, SetValue and Toggle.

use deskrein_check::scenarios::controls::*;

use crate::stage::*;

on_each_flavour!(
    text_is_set_exactly,
    sliders_and_combo_boxes_are_set,
    a_click_that_an_open_list_would_take_is_not_reported_as_done,
    toggles_report_their_state,
    the_wrong_control_is_left_alone
);

/// A click outside an open list only closes it, in most toolkits.
fn a_click_that_an_open_list_would_take_is_not_reported_as_done(s: &mut Stage) {
    s.show(scenes::form());
    s.ok("Click", json!({"role": "combobox"}));
    let click = s.call("Click", json!({"name": "Send", "window": "Lab form", "wait_timeout": 0.2}));
    if click.is_error {
        click.refused("ELEMENT_NOT_ACTIONABLE");
        s.ok("Shortcut", json!({"shortcut": "esc"}));
        s.ok("Click", json!({"name": "Send"}));
    }
    s.clicked_once("send");
}

#[test]
fn toggling_to_a_state_can_be_repeated() {
    let s = &mut *Stage::any();
    s.show(scenes::form());
    let on = json!({"name": "Gift wrap", "state": "on"});
    s.ok("Toggle", on.clone()).has("now On");
    s.app.expect("change", "gift");
    s.ok("Toggle", on).has("already On").delivery("not_delivered");
    s.app.expect_nothing();
    s.ok("Toggle", json!({"name": "Gift wrap", "state": "off"}));
    s.app.expect_value("gift", false);
}

#[test]
fn a_value_that_the_app_rejects_is_no_success() {
    let s = &mut *Stage::any();
    s.show(scenes::form());
    let revert =
        json!([{"do": "after", "ms": 0, "then": [{"do": "set", "id": "name", "value": "fixed"}]}]);
    s.app.send(json!({"do": "when", "event": "change", "id": "name", "nth": 1, "then": revert}));
    // The app may revert it before or after the read-back. Either way the result must say so.
    s.call("SetValue", json!({"name": "Name", "value": "mine"})).has("\"fixed\"");
}

fn the_wrong_control_is_left_alone(s: &mut Stage) {
    s.show(scenes::form());
    let read_only = s.call("SetValue", json!({"name": "Code", "value": "B"}));
    read_only.refused("ACTION_NOT_SUPPORTED").has("NOT_EDITABLE:");
    s.call("SetValue", json!({"name": "Send", "value": "B"})).refused("ACTION_NOT_SUPPORTED");
    s.call("Toggle", json!({"name": "Send"}))
        .refused("ACTION_NOT_SUPPORTED")
        .has("UNSUPPORTED_PATTERN:");
    s.invalid("SetValue", [json!({"name": "Name"}), json!({"value": "B"})]);
    s.invalid("Invoke", [json!({}), json!({"loc": [100, 100]})]);
    s.invalid("Toggle", [json!({})]);
    s.app.expect_nothing();
}

#[cfg(windows)]
on_each_flavour!(a_read_only_field_is_never_said_to_be_set: uia);

/// Wine's UIA tells neither that the field is read-only nor what it holds.
#[cfg(windows)]
fn a_read_only_field_is_never_said_to_be_set(s: &mut Stage) {
    s.show(scenes::form());
    let reply = s.call("SetValue", json!({"name": "Code", "value": "B"}));
    if reply.is_error {
        reply.has("NOT_EDITABLE:");
    } else {
        reply.has("may not have taken it").lacks("Set @").delivery("delivered_unverified");
    }
    assert_eq!(s.app.state("code")["value"], "A-17");
}

#[test]
fn accessibility_moves_neither_pointer_nor_focus() {
    let s = &mut *Stage::any();
    s.show(scenes::form());
    let form = s.snapshot();
    let mut front = s.show_another(scenes::canvas());
    let loc @ [x, y] = front.centre("pad");
    s.ok("Move", json!({"loc": loc}));

    let send = form.ref_of("\"Send\"");
    s.ok("Invoke", json!({"ref": send})).has(&format!("Invoked {send}: button \"Send\"."));
    s.clicked_once("send");
    s.ok("Toggle", json!({"ref": form.ref_of("\"Gift wrap\"")}));
    s.ok("SetValue", json!({"ref": form.ref_of("\"Name\""), "value": "Ada"}));
    s.app.expect_value("gift", true);
    s.app.expect_value("name", "Ada");

    assert_eq!(front.state("main")["active"], true);
    s.ok("Screenshot", json!({})).has(&format!("Cursor Position: ({x}, {y})"));
    front.expect_nothing();
}
