//! A password's value is in no result, log, activity row or trace.

use crate::session::files_in;
use crate::stage::*;

on_each_flavour!(a_password_is_never_shown);

fn a_password_is_never_shown(s: &mut Stage) {
    s.show(scenes::form());
    s.app.send(json!({"do": "set", "id": "pin", "value": "hunter0"}));
    s.ok("Session", json!({"mode": "start", "session_id": "traced", "trace": true}));
    let form = s.snapshot().lacks("hunter");
    let (pin, loc @ [x, y]) = (form.ref_of("\"PIN\""), s.app.centre("pin"));
    s.ok("Find", json!({"text": "nter0"})).has("0 match");
    let guess = json!({"condition": "text_exists", "text": "nter0", "timeout": 0.05});
    s.call("WaitFor", guess).fails("TIMEOUT");

    let into_the_next_field = json!({"name": "Name", "text": "ada\thunter7", "clear": true});
    for (tool, arguments, value) in [
        ("Type", json!({"ref": pin, "text": "hunter1", "clear": true}), "hunter1"),
        ("Type", json!({"text": "hunter2", "clear": true}), "hunter2"),
        ("Type", json!({"loc": loc, "text": "hunter3", "clear": true}), "hunter3"),
        ("SetValue", json!({"ref": pin, "value": "hunter4"}), "hunter4"),
        ("MultiEdit", json!({"locs": [[x, y, "hunter5"]]}), "hunter5"),
        (
            "Batch",
            json!({"steps": [{"tool": "SetValue", "ref": pin, "value": "hunter6"}]}),
            "hunter6",
        ),
        ("SetValue", json!({"ref": pin, "value": ""}), ""),
        ("Type", into_the_next_field, "hunter7"),
    ] {
        s.ok(tool, arguments).lacks("hunter");
        s.app.expect_value("pin", value);
    }
    for (tool, arguments) in [
        ("Snapshot", json!({})),
        ("Find", json!({"role": "textbox"})),
        ("Get", json!({"ref": pin, "property": "value"})),
        ("Get", json!({"ref": pin, "property": "name"})),
        ("Click", json!({"role": "textbox"})),
        ("Type", json!({"ref": pin, "text": "hunter8", "verify": true})),
        ("Type", json!({"ref": 99999, "text": "hunter8"})),
        ("Type", json!({"ref": pin, "text": "hunter8\u{0}"})),
        ("MultiEdit", json!({"labels": [["hunter8", pin]]})),
        ("MultiEdit", json!({"locs": [[1, "hunter8", 2]]})),
        ("Batch", json!({"steps": [{"tool": "Type", "text": "hunter8", "typo": 1}]})),
    ] {
        // Nor the dots that give away its length.
        s.call(tool, arguments).lacks("hunter").lacks("●").lacks("•");
    }

    s.ok("ControlStatus", json!({})).lacks("hunter");
    s.server.close();
    assert!(!s.server.stderr().contains("hunter"));
    let files = files_in(s.server.home());
    assert!(files.iter().any(|path| path.ends_with("activity.jsonl")));
    for path in files.iter().filter(|path| path.is_file()) {
        let text = String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned();
        assert!(!text.contains("hunter"), "{}", path.display());
    }
}

/// GTK 4 gives such a field the role of any other, and hands out its text.
#[test]
#[cfg(target_os = "linux")]
fn nor_is_the_text_of_a_gtk4_entry_that_draws_dots() {
    let s = &mut *Stage::lend(Flavour::named("gtk4"));
    let field =
        scenes::control("textbox", "pin", "PIN", [20, 20, 250, 36], json!({"masked": true}));
    s.show(vec![scenes::window("main", "Lab masked", [60, 60, 560, 420], vec![field])]);
    for (tool, parameter) in [("SetValue", "value"), ("Type", "text")] {
        s.app.send(json!({"do": "set", "id": "pin", "value": ""}));
        s.ok(tool, json!({"name": "PIN", parameter: "hunter2"})).lacks("hunter");
        s.app.expect_value("pin", "hunter2");
    }
    s.snapshot().has("password").lacks("hunter");
    s.ok("Get", json!({"name": "PIN", "property": "value"})).lacks("hunter");
    s.ok("Find", json!({"text": "hunter"})).has("0 match");
}
