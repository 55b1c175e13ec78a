//! What an action says about its effect.

use super::prelude::*;

pub fn the_result_lists_what_changed(s: &mut Stage) {
    s.show(scenes::twins());
    let effects = json!([
        {"do": "add", "window": "main", "control": scenes::button("undo", "Undo", [200, 20])},
        {"do": "remove", "id": "first"},
        {"do": "set", "id": "second", "enabled": false},
    ]);
    s.app.send(json!({"do": "when", "event": "click", "id": "all", "nth": 1, "then": effects}));
    let twins = s.snapshot().refs_of("\"Delete\"");
    let reply = s.ok("Click", json!({"name": "Delete all"}));
    s.clicked_once("all");
    let line = |part: &str| reply.line(part).trim_start();
    assert!(line("\"Undo\"").starts_with('+'), "{reply}");
    assert!(line(&format!("{} ", twins[1])).starts_with('~'), "{reply}");
    assert!(line("disabled").contains(&twins[1]), "{reply}");
    assert!(
        reply.text.lines().any(|line| line.trim_start().starts_with("- button \"Delete\"")),
        "{reply}"
    );

    s.ok("Invoke", json!({"ref": reply.ref_of("\"Undo\"")})).lacks("+ ").lacks("- button");
    s.clicked_once("undo");
}
