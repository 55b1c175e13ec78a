//! Refs and selectors are strict: one match acts, none or several is an error.

use deskrein_check::scenarios::refs::*;

use crate::stage::*;

on_each_flavour!(a_ref_lasts_as_long_as_its_element, twins_are_ambiguous);
#[cfg(target_os = "linux")]
on_each_flavour!(found_by_automation_id:
    gtk3
    #[ignore = "GTK 4.8 gives AT-SPI no ids"] gtk4
    #[ignore = "Qt 5 gives AT-SPI no ids"] qt5
    chromium
);
#[cfg(windows)]
on_each_flavour!(found_by_automation_id:
    #[ignore = "the ids of standard controls are numbers"] controls
    uia
    #[ignore = "MSAA has no ids"] msaa
);

fn found_by_automation_id(s: &mut Stage) {
    s.show(scenes::twins());
    s.ok("Click", json!({"automation_id": "second"}));
    s.clicked_once("second");
    let first = s.ok("Find", json!({"automation_id": "first"})).has("1 match").ref_of("Delete");
    s.ok("Get", json!({"ref": first, "property": "automation_id"})).has("automation_id: \"first\"");
}

#[test]
fn a_rebuilt_control_is_found_again_or_is_stale_but_never_mistaken() {
    let s = &mut *Stage::any();
    s.show(scenes::target());
    let target = s.snapshot().ref_of("\"Target\"");
    s.app.send(json!({"do": "remove", "id": "target"}));
    for (id, name, at) in [("decoy", "Decoy", [60, 60]), ("target", "Target", [300, 200])] {
        s.app.add("main", scenes::button(id, name, at));
    }
    let click = s.call("Click", json!({"ref": target}));
    if click.is_error {
        click.refused("STALE_REF");
        s.app.expect_nothing();
    } else {
        s.clicked_once("target");
    }
}

#[test]
fn every_spelling_of_a_ref_means_the_same() {
    let s = &mut *Stage::any();
    s.show(scenes::target());
    let n = label(&s.snapshot().ref_of("\"Target\""));
    let spellings = [format!("@e{n}"), format!("@S{n}"), format!("e{n}"), format!("{n}")];
    let refs = spellings.map(|text| json!({"ref": text}));
    for mut target in refs.into_iter().chain([
        json!({"ref": n}),
        json!({"label": n}),
        json!({"label": n.to_string()}),
    ]) {
        target["observe"] = false.into();
        s.ok("Invoke", target);
        s.clicked_once("target");
    }
    s.call("Click", json!({"ref": "@e99999"})).refused("STALE_REF");
    s.invalid(
        "Click",
        [json!({"ref": "@x1"}), json!({"ref": "@e-1"}), json!({"ref": n, "name": "Other"})],
    );
    s.app.expect_nothing();
}

#[test]
fn a_ref_must_have_been_in_the_snapshot_that_is_named() {
    let s = &mut *Stage::any();
    s.show(scenes::target());
    let first = s.snapshot();
    let id = first.after("Snapshot ID: ");
    s.app.add("main", scenes::button("new", "New", [200, 10]));
    let new = s.snapshot().ref_of("\"New\"");
    for (tool, mut more) in [
        ("Invoke", json!({})),
        ("Toggle", json!({})),
        ("SetValue", json!({"value": "x"})),
        ("Get", json!({"property": "name"})),
        ("Is", json!({"predicate": "enabled"})),
    ] {
        (more["ref"], more["snapshot"]) = (json!(new), json!(id));
        s.call(tool, more).refused("STALE_REF");
    }
    let target = first.ref_of("\"Target\"");
    s.call("Invoke", json!({"ref": target, "snapshot": 9999})).refused("STALE_REF");
    s.ok("Invoke", json!({"ref": target, "snapshot": id}));
    s.clicked_once("target");
}

#[test]
fn refs_belong_to_one_client() {
    let s = &mut *Stage::any();
    s.show(scenes::target());
    let target = s.snapshot().ref_of("\"Target\"");
    serve(&s.desktop).call("Click", json!({"ref": target})).refused("STALE_REF");
    s.app.expect_nothing();
}

#[test]
fn a_selector_searches_the_active_window_unless_told_another() {
    let s = &mut *Stage::any();
    s.show(scenes::target());
    let id = s.snapshot().line("window \"Lab target\"").split("id=").nth(1).unwrap().to_owned();
    let id = id.split(' ').next().unwrap();
    let mut front = s.show_another(scenes::twins());
    s.call("Invoke", json!({"name": "Target", "wait_timeout": 0})).refused("ELEMENT_NOT_FOUND");
    s.call("Invoke", json!({"name": "Target", "window": "Lab t"})).refused("AMBIGUOUS_TARGET");
    let nowhere = json!({"name": "Target", "window": "Nowhere", "wait_timeout": 0});
    s.call("Invoke", nowhere).refused("ELEMENT_NOT_FOUND");
    for window in ["Lab target", "B TARG", id] {
        s.ok("Invoke", json!({"name": "Target", "window": window}));
        s.clicked_once("target");
    }
    s.call("Invoke", json!({"role": "buton"})).refused("INVALID_ARGS").has("button");
    front.expect_nothing();
}

#[test]
fn a_control_that_now_says_something_else_is_not_clicked() {
    let s = &mut *Stage::any();
    s.show(scenes::target());
    let target = s.snapshot().ref_of("\"Target\"");
    s.app.send(json!({"do": "set", "id": "target", "name": "Wipe disk"}));
    s.call("Click", json!({"ref": target})).refused("STALE_REF").has("Wipe disk");
    s.app.expect_nothing();
}
