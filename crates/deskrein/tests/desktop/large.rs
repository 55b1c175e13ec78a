//! Windows beyond the budget, and apps that do not answer. The benchmark times them.

use crate::stage::*;

on_each_flavour!(a_long_list_does_not_crowd_out_the_button_below);

fn a_long_list_does_not_crowd_out_the_button_below(s: &mut Stage) {
    s.show(scenes::list("list", 10_000));
    // A browser describes so long a page a moment after it shows it, and in parts.
    for name in ["Items", "Below"] {
        s.ok("WaitFor", json!({"condition": "element_exists", "text": name, "timeout": 60}));
    }
    expect_the_list_cut_short(s);
}

#[test]
#[cfg(target_os = "linux")]
fn nor_does_one_with_a_widget_for_each_row() {
    let s = &mut Stage::own(Flavour::named("gtk3"), SMALL);
    s.show(scenes::list("rows", 10_000));
    expect_the_list_cut_short(s);
}

#[track_caller]
fn expect_the_list_cut_short(s: &mut Stage) {
    let list = s.snapshot().has("\"Row 1\"").has("truncated").lacks("\"Row 9000\"");
    assert!(list.text.len() < 30_000, "{list}");
    s.ok("Click", json!({"ref": list.ref_of("button \"Below\"")}));
    s.clicked_once("below");
}

#[test]
fn a_row_far_down_a_list_is_found_and_clicked() {
    let s = &mut *Stage::any();
    s.show(scenes::list("list", 1500));
    let row = s.ok("Find", json!({"text": "Row 1400", "exact": true})).ref_of("\"Row 1400\"");
    s.ok("Click", json!({"ref": row}));
    s.app.expect_value("items", [1400]);

    let items = s.snapshot().has("\"Row 1400\"").ref_of("\"Items\"");
    let page = s.ok("Snapshot", json!({"root_ref": items, "offset": 700, "limit": 10}));
    page.has("\"Row 705\"").lacks("\"Row 690\"").has("offset=710");
}

#[test]
fn what_the_budget_leaves_out_is_said_and_can_be_reached() {
    let s = &mut *Stage::any();
    s.show(scenes::crowd(2000));
    let cut = s.snapshot().has("\"b1\"").has("offset=").lacks("\"b1999\"");
    assert!((400..=500).contains(&cut.refs_of("").len()), "{cut}");
    s.ok("Snapshot", json!({"offset": 1900})).has("\"b1999\"").lacks("\"b1\"");
    s.ok(
        "Invoke",
        json!({"ref": s.ok("Find", json!({"text": "b1999"})).ref_of("b1999"), "observe": false}),
    );
    s.clicked_once("b1999");
    assert!(s.ok("Find", json!({"role": "button"})).text.len() < 45_000);
}

#[test]
fn a_frozen_app_fails_its_own_calls_and_delays_no_other() {
    let s = &mut *Stage::any();
    let mut frozen = s.show_another(scenes::twins());
    let twin = s.snapshot().ref_of("\"Delete all\"");
    s.show(scenes::form());
    s.snapshot();
    frozen.send(json!({"do": "freeze", "ms": 30_000}));
    let stuck = [
        s.server.begin("Snapshot", json!({"window": "Lab twins"})),
        s.server.begin("Get", json!({"ref": twin, "property": "name"})),
    ];
    s.snapshot().has("Gift wrap").has("Lab twins");
    assert!(!s.server.is_answered(&stuck[0]), "the other call waited for the frozen app");
    expect_the_rest_to_work(s);
    for call in stuck {
        s.server.finish(call).refused("TIMEOUT").has("Lab twins");
    }
}

#[test]
#[cfg(unix)]
fn so_does_a_stopped_one_and_it_gets_no_input_for_later() {
    let s = &mut *Stage::any();
    let mut stopped = s.show_another(scenes::twins());
    let twin = s.snapshot().ref_of("\"Delete all\"");
    s.show(scenes::form());
    stopped.set_stopped(true);
    s.call("Snapshot", json!({"window": "Lab twins"})).refused("TIMEOUT").has("Lab twins");
    for tool in ["Invoke", "Click"] {
        s.call(tool, json!({"ref": twin})).refused("TIMEOUT").has("Lab twins");
    }
    s.ok("Snapshot", json!({"window": "*"})).has("Gift wrap").has("PARTIAL");
    expect_the_rest_to_work(s);

    stopped.set_stopped(false);
    stopped.expect_nothing();
    s.ok("Invoke", json!({"ref": twin}));
    stopped.expect("click", "all");
}

#[track_caller]
fn expect_the_rest_to_work(s: &mut Stage) {
    s.ok("Screenshot", json!({})).image();
    s.ok("Click", json!({"name": "Send"})).has("Order sent");
    s.clicked_once("send");
}
