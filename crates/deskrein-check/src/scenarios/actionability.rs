//! Never a wrong click: an action waits for its target, and reaches nothing else.

use super::prelude::*;

pub fn a_moved_window_is_clicked_in_its_new_place(s: &mut Stage) {
    s.show(scenes::target());
    let target = s.snapshot().ref_of("\"Target\"");
    s.app.send(json!({"do": "move", "id": "main", "at": [420, 200]}));
    s.ok("Click", json!({"ref": target}));
    s.clicked_once("target");
    s.app.send(json!({"do": "move", "id": "main", "at": [60, 60]}));
    s.ok("Click", json!({"label": label(&target)}));
    s.clicked_once("target");
}

pub fn a_window_behind_another_is_raised(s: &mut Stage) {
    s.show(scenes::target());
    let target = s.snapshot().ref_of("\"Target\"");
    let mut cover = s.show_another(scenes::cover(false));
    assert!(holds(cover.rect("cover"), s.app.centre("target")));
    s.ok("Click", json!({"ref": target}));
    s.clicked_once("target");
    cover.expect_nothing();
}

pub fn a_cover_on_top_gets_no_click(s: &mut Stage) {
    s.show(scenes::target());
    let target = s.snapshot().ref_of("\"Target\"");
    let mut cover = s.show_another(scenes::cover(true));
    let click = s.call("Click", json!({"ref": target, "wait_timeout": 0.3}));
    click.refused("ELEMENT_NOT_ACTIONABLE").has("Lab cover");
    s.app.expect_nothing();

    // Accessibility needs no clear view.
    s.ok("Invoke", json!({"ref": target}));
    s.clicked_once("target");
    cover.expect_nothing();
}

pub fn a_cover_inside_the_window_gets_no_click(s: &mut Stage) {
    s.show(scenes::target());
    let target = s.snapshot().ref_of("\"Target\"");
    let veil =
        scenes::control("canvas", "veil", "Veil", [20, 20, 300, 200], json!({"colour": [9, 9, 9]}));
    s.app.send(json!({"do": "add", "window": "main", "control": veil}));
    s.ok("WaitFor", json!({"condition": "text_exists", "text": "Veil"}));
    s.call("Click", json!({"ref": target, "wait_timeout": 0.3})).refused("ELEMENT_NOT_ACTIONABLE");
    s.app.expect_nothing();

    s.after(200, json!({"do": "remove", "id": "veil"}));
    s.ok("Click", json!({"ref": target}));
    s.app.expect("click", "target");
    s.app.expect_nothing();
}

pub fn a_target_is_awaited(s: &mut Stage) {
    s.show(scenes::target());
    let target = s.snapshot().ref_of("\"Target\"");
    let enable = |enabled| json!({"do": "set", "id": "target", "enabled": enabled});
    for (tool, ms) in [("Click", 1000), ("Invoke", 300)] {
        s.app.send(enable(false));
        let state = || s.ok("Is", json!({"ref": target, "predicate": "enabled"}));
        wait_until("the button to be disabled", || state().text.ends_with("false"));
        s.after(ms, enable(true));
        s.ok(tool, json!({"ref": target}));
        s.clicked_once("target");
    }

    let late = scenes::button("late", "Late", [200, 200]);
    s.after(300, json!({"do": "add", "window": "main", "control": late}));
    s.ok("Click", json!({"name": "Late"}));
    s.clicked_once("late");
}

pub fn a_target_that_never_becomes_ready_gets_nothing(s: &mut Stage) {
    s.show(scenes::form());
    s.snapshot();
    for tool in ["Click", "Invoke"] {
        let disabled = s.call(tool, json!({"name": "Archive", "wait_timeout": 0.1}));
        disabled.refused("TIMEOUT").has("ACTIONABILITY_TIMEOUT:").has("disabled");
        s.call(tool, json!({"name": "Sned", "wait_timeout": 0})).refused("ELEMENT_NOT_FOUND");
    }
    s.app.expect_nothing();
}

pub fn a_target_is_scrolled_into_view(s: &mut Stage) {
    s.show(scenes::scrolled());
    s.ok("Click", json!({"name": "Far"}));
    s.clicked_once("far");
    s.ok("Type", json!({"name": "Remote", "text": "here"}));
    s.app.expect_value("remote", "here");
    s.ok("Click", json!({"name": "Near"}));
    s.clicked_once("near");
}

pub fn a_modal_dialog_is_reported_at_once(s: &mut Stage) {
    s.show(scenes::modal());
    let other = s.snapshot().ref_of("\"Other\"");
    for (tool, answer, id) in
        [("Invoke", "button \"Yes\"", "yes"), ("Click", "button \"No\"", "no")]
    {
        // Nothing closes the dialog meanwhile, so a call that waited for that would never return.
        let opened = s.ok(tool, json!({"name": "Ask"})).has("Lab question").has("Really proceed?");
        s.clicked_once("ask");

        let blocked = s.call(tool, json!({"ref": other, "wait_timeout": 0.1}));
        assert!(blocked.is_error && blocked.trailer("retry") == Some("safe"), "{blocked}");

        s.ok(tool, json!({"ref": opened.ref_of(answer)})).has("Lab question");
        s.clicked_once(id);
        s.app.expect_state("main", "active", true);
    }
}
