//! Find, Get and Is.

use crate::stage::*;

on_each_flavour!(get_and_is_read_the_live_element);

fn get_and_is_read_the_live_element(s: &mut Stage) {
    s.show(scenes::form());
    let form = s.snapshot();
    s.ok("Click", json!({"name": "Gift wrap"}));
    s.ok("Type", json!({"name": "Name", "text": "say \"hi\""}));
    for (element, property, value) in [
        ("\"Name\"", "name", "\"Name\""),
        ("\"Name\"", "value", r#""say \"hi\"""#),
        ("\"Name\"", "focused", "true"),
        ("\"Send\"", "focused", "false"),
        ("\"Send\"", "role", "button"),
        ("\"Volume\"", "value", "20"),
        ("\"Send\"", "enabled", "true"),
        ("\"Archive\"", "enabled", "false"),
        ("\"Send\"", "offscreen", "false"),
        ("\"Gift wrap\"", "toggle_state", "On"),
    ] {
        let element = form.ref_of(element);
        let reply = s.ok("Get", json!({"ref": element, "property": property}));
        assert_eq!(reply.text, format!("Get {element} {property}: {value}"));
    }
    for (element, predicate, value) in [
        ("\"Send\"", "enabled", true),
        ("\"Archive\"", "enabled", false),
        ("\"Send\"", "visible", true),
        ("\"Name\"", "focused", true),
        ("\"Notes\"", "focused", false),
        ("\"Gift wrap\"", "checked", true),
        ("\"Express\"", "checked", false),
        ("\"Name\"", "editable", true),
        ("\"Code\"", "editable", false),
        ("\"PIN\"", "password", true),
        ("\"Name\"", "password", false),
    ] {
        let element = form.ref_of(element);
        let reply = s.ok("Is", json!({"ref": element, "predicate": predicate}));
        assert_eq!(reply.text, format!("Is {element} {predicate}: {value}"));
    }
}

#[test]
fn bounds_and_visibility_follow_the_element() {
    let s = &mut *Stage::any();
    s.show(scenes::scrolled());
    s.app.send(json!({"do": "move", "id": "main", "at": [300, 150]}));
    let [x, y, ..] = s.app.rect("near");
    s.ok("Get", json!({"name": "Near", "property": "bounds"}))
        .has(&x.to_string())
        .has(&y.to_string());
    s.ok("Get", json!({"name": "Far", "property": "offscreen"})).has("offscreen: true");
    s.ok("Is", json!({"name": "Far", "predicate": "visible"})).has("visible: false");

    // A button is neither checked nor unchecked, and must not be called either.
    for predicate in ["checked", "expanded"] {
        s.ok("Is", json!({"name": "Near", "predicate": predicate})).has(": unknown");
    }
    s.ok("Get", json!({"name": "Near", "property": "toggle_state"})).has(": unknown");
    s.invalid(
        "Get",
        [
            json!({"name": "Near"}),
            json!({"name": "Near", "property": "colour"}),
            json!({"property": "name"}),
        ],
    );
    s.invalid("Is", [json!({"name": "Near"}), json!({"name": "Near", "predicate": "happy"})]);
    assert_eq!(s.app.state("sheet")["value"], json!([0, 0]));
}

#[test]
fn find_filters_by_text_role_and_window() {
    let s = &mut *Stage::any();
    s.show(scenes::form());
    let form = s.snapshot();
    let _front = s.show_another(scenes::twins());
    let count = |arguments| s.ok("Find", arguments).text.split(' ').next().unwrap().to_owned();
    assert_eq!(count(json!({"text": "dele"})), "3");
    assert_eq!(count(json!({"text": "Delete", "exact": true})), "2");
    assert_eq!(count(json!({"text": "delete", "exact": "true"})), "0");
    assert_eq!(count(json!({"text": "all", "role": "Button"})), "1");
    assert_eq!(count(json!({"text": "Delete", "role": "checkbox"})), "0");
    assert_eq!(count(json!({"role": "radio", "window": "lab form"})), "2");
    assert_eq!(count(json!({"text": "A-17", "window": "Lab form"})), "1");

    let id = form.after("Snapshot ID: ");
    let found = s.ok("Find", json!({"text": "Send", "window": "Lab form", "snapshot": id}));
    found
        .has("1 match(es) in snapshot")
        .has(&format!("{} [button] \"Send\"", form.ref_of("\"Send\"")));
    s.invalid("Find", [json!({}), json!({"exact": true}), json!({"role": "buton"})]);
    s.call("Find", json!({"text": "a", "snapshot": 9999})).refused("STALE_REF");
}

#[test]
fn find_reads_the_window_as_it_is_now() {
    let s = &mut *Stage::any();
    s.show(scenes::target());
    s.snapshot();
    s.app.add("main", scenes::button("new", "New", [200, 10]));
    s.ok("Click", json!({"ref": s.ok("Find", json!({"text": "New"})).ref_of("\"New\"")}));
    s.clicked_once("new");
}

#[test]
fn long_answers_come_in_pages() {
    let s = &mut *Stage::any();
    s.show(scenes::form());
    let text = format!("{}needle", "é ".repeat(40_000));
    s.app.send(json!({"do": "set", "id": "notes", "value": text}));
    assert!(s.snapshot().text.len() < 3000);
    s.ok("Find", json!({"text": "needle"})).has("\"Notes\"");
    let (mut read, mut offset) = (String::new(), Some("0".to_owned()));
    while let Some(from) = offset {
        let page = s.ok("Get", json!({"name": "Notes", "property": "value", "offset": from}));
        assert!(page.text.len() < 45_000);
        read.push_str(page.text.split('"').nth(1).unwrap());
        offset = page.text.contains("offset=").then(|| page.after("offset=").to_owned());
    }
    assert!(read == text, "{} of {} bytes", read.len(), text.len());

    let first = s.ok("Find", json!({"role": "textbox", "limit": 3})).has("4 match").has("offset=3");
    let rest = s.ok("Find", json!({"role": "textbox", "offset": 3}));
    assert_eq!([first.refs_of(""), rest.refs_of("")].concat(), s.snapshot().refs_of("textbox"));
}
