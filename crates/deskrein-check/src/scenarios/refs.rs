//! Refs and selectors are strict: one match acts, none or several is an error.

use super::prelude::*;

pub fn a_ref_lasts_as_long_as_its_element(s: &mut Stage) {
    s.show(scenes::target());
    let before = s.snapshot();
    let (target, other) = (before.ref_of("\"Target\""), before.ref_of("\"Other\""));
    let add = |control| json!({"do": "add", "window": "main", "control": control});

    s.app.send(add(scenes::button("new", "New", [200, 10])));
    s.ok("WaitFor", json!({"condition": "element_exists", "text": "New"}));
    let after = s.snapshot();
    assert_eq!([after.ref_of("\"Target\""), after.ref_of("\"Other\"")], [&*target, &*other]);

    // Another button in the very same place must not inherit the ref.
    s.app.send(json!({"do": "remove", "id": "target"}));
    s.app.send(add(scenes::button("wipe", "Wipe disk", [60, 60])));
    s.ok("WaitFor", json!({"condition": "element_exists", "text": "Wipe disk"}));
    for tool in ["Click", "Invoke", "Move"] {
        let stale = s.call(tool, json!({"ref": target})).refused("STALE_REF");
        stale.has("recovery=refresh_snapshot_then_retry_original");
    }
    s.call("Get", json!({"ref": target, "property": "name"})).fails("STALE_REF");
    assert_ne!(s.snapshot().ref_of("Wipe disk"), target);
    s.app.expect_nothing();

    s.app.send(json!({"do": "close", "id": "main"}));
    s.ok("WaitFor", json!({"condition": "window_title", "text": "Lab target", "absent": true}));
    s.call("Click", json!({"ref": other})).refused("STALE_REF");
}

pub fn twins_are_ambiguous(s: &mut Stage) {
    s.show(scenes::twins());
    s.snapshot();
    let twins = s.call("Click", json!({"name": "Delete"})).refused("AMBIGUOUS_TARGET");
    let candidates = twins.lacks("Delete all").refs_of("button \"Delete\"");
    assert_eq!(candidates.len(), 2);
    s.call("Invoke", json!({"name": "dele"})).refused("AMBIGUOUS_TARGET").has("Delete all");
    s.app.expect_nothing();

    s.ok("Click", json!({"ref": candidates[1]}));
    s.clicked_once("second");
    s.ok("Click", json!({"name": "ALL", "role": "button"}));
    s.clicked_once("all");

    // With one twin gone, its ref must not fall to the other.
    s.app.send(json!({"do": "remove", "id": "first"}));
    wait_until("the twin to go", || s.snapshot().refs_of("\"Delete\"").len() == 1);
    s.call("Click", json!({"ref": candidates[0]})).refused("STALE_REF");
    s.ok("Click", json!({"name": "Delete"}));
    s.clicked_once("second");
}
