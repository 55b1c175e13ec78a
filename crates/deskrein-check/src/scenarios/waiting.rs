//! WaitFor.

use super::prelude::*;

/// Asserts that a condition is false, and that a wait for it ends once the fixture runs `command`.
#[track_caller]
pub fn comes_true(s: &mut Stage, condition: Value, command: Value) {
    let with = |timeout: f64| {
        let mut arguments = condition.clone();
        arguments["timeout"] = timeout.into();
        arguments
    };
    s.call("WaitFor", with(0.05)).fails("TIMEOUT");
    s.after(100, command);
    note(s.ok("WaitFor", with(30.0)).line("' satisfied after"));
}

pub fn a_wait_ends_when_the_app_changes(s: &mut Stage) {
    s.show(scenes::form());
    s.snapshot();
    let late = json!({"do": "add", "window": "main", "control": scenes::button("late", "Late", [420, 370])});
    for (condition, text, command) in [
        (
            "text_exists",
            "UPLOAD done",
            json!({"do": "set", "id": "status", "name": "Upload done."}),
        ),
        ("text_exists", "inside", json!({"do": "set", "id": "name", "value": "text inside"})),
        ("element_exists", "Late", late),
        ("element_enabled", "Archive", json!({"do": "set", "id": "archive", "enabled": true})),
        ("focused_element", "Notes", json!({"do": "focus", "id": "notes"})),
    ] {
        comes_true(s, json!({"condition": condition, "text": text}), command);
    }
    let gone = json!({"condition": "element", "text": "Late", "absent": true});
    comes_true(s, gone, json!({"do": "remove", "id": "late"}));
}
