//! Table, Text, pasting and OCR.

use super::prelude::*;

pub fn far_rows_are_read_and_one_is_selected(s: &mut Stage) {
    s.show(scenes::list("table", 600));
    let page = s.ok("Table", json!({"offset": 499, "limit": 2})).has("rows 500-501 of 600");
    let page = page.has("\n#|Item|Double|Note\n500|Row 500|1000\n501|Row 501|1002\n");
    note(page.has("next offset=501").line("Row 500"));
    s.ok("Table", json!({"offset": 598})).has("\n600|Row 600|1200").lacks("truncated");
    s.call("Table", json!({"offset": 600})).refused("INVALID_ARGS").has("600 rows");
    assert_eq!(s.app.state("items")["value"], json!([]));

    for row in [3, 450] {
        let reply = s.ok("Table", json!({"mode": "select", "row": row}));
        reply.has(&format!("\n{row}*|Row {row}|")).delivery("delivered_verified");
        s.app.expect_value("items", [row]);
    }
}

pub fn a_cell_is_set_and_a_fixed_one_is_not(s: &mut Stage) {
    s.show(scenes::list("table", 120));
    let set = |row: &str, column: &str| json!({"mode": "set", "row": row, "column": column, "value": "Größe | 😀"});
    s.call("Table", set("Row 500", "Item")).refused("ELEMENT_NOT_FOUND");
    s.call("Table", set("1", "Itme")).refused("ELEMENT_NOT_FOUND").has("Did you mean Item?");
    s.ok("Table", set("Row 100", "item")).delivery("delivered_verified");
    let edit = s.app.take("the edit", |event| event["value"] == "Größe | 😀");
    assert_eq!(edit["row"], 100);
    s.ok("Table", json!({"offset": 99, "limit": 1})).has("|\"Größe | 😀\"|200");
    s.app.events();
    s.call("Table", set("99", "Double")).fails("ACTION_FAILED");
    assert_eq!(s.events("edit"), [] as [Value; 0]);
}

pub fn a_passage_is_selected_and_replaced(s: &mut Stage) {
    s.show(scenes::form());
    s.app.send(json!({"do": "set", "id": "notes", "value": "😀 one two\none é three"}));
    let text = |s: &Stage, mut arguments: Value| {
        arguments["name"] = "Notes".into();
        s.call("Text", arguments)
    };
    wait_until("the text", || {
        s.ok("Text", json!({})).text.contains("\"😀 one two\\none é three\"")
    });
    text(s, json!({"mode": "replace", "find": "one", "text": "1"}))
        .refused("AMBIGUOUS_TARGET")
        .has("2: at 10");
    text(s, json!({"mode": "replace", "find": "Two", "text": "2"}))
        .refused("NOT_FOUND")
        .has("letter case");

    text(s, json!({"mode": "select", "find": "one", "occurrence": 2}))
        .ok()
        .delivery("delivered_verified");
    text(s, json!({"offset": 14})).ok().has("14-21 of 21; selection 10-13 \"one\"\n\"é three\"");
    s.ok("Type", json!({"text": "uno"}));
    s.app.expect_value("notes", "😀 one two\nuno é three");
    for (edit, result) in [
        (json!({"mode": "replace", "find": "two", "text": "日本😀"}), "😀 one 日本😀\nuno é three"),
        (
            json!({"mode": "insert", "find": "uno", "text": "!\n\t"}),
            "😀 one 日本😀\nuno!\n\t é three",
        ),
        (
            json!({"mode": "replace", "find": "😀", "occurrence": "all", "text": ""}),
            " one 日本\nuno!\n\t é three",
        ),
    ] {
        text(s, edit).ok().delivery("delivered_verified");
        s.app.expect_value("notes", result);
    }
    s.call("Text", json!({"name": "Code", "mode": "insert", "range": [0, 0], "text": "x"}))
        .refused("ACTION_NOT_SUPPORTED");
    s.app.send(json!({"do": "set", "id": "pin", "value": "hunter2"}));
    s.call("Text", json!({"name": "PIN"})).refused("ACTION_NOT_SUPPORTED").lacks("hunter2");
}

pub fn a_paste_leaves_the_clipboard_as_it_was(s: &mut Stage) {
    s.show(scenes::form());
    s.ok("Clipboard", json!({"mode": "set", "html": "<b>Mine</b>"})).delivery("delivered_verified");
    let paste = json!({"mode": "paste", "name": "Notes", "html": "<i>Grüße</i> 😀"});
    s.ok("Text", paste).has("put back").delivery("delivered_verified");
    s.app.expect_value("notes", "Grüße 😀");
    s.ok("Clipboard", json!({"mode": "get", "format": "html"})).has("<b>Mine</b>");
    s.ok("Shortcut", json!({"name": "Name", "shortcut": "ctrl+v"}));
    s.app.expect_value("name", "Mine");
}

pub fn painted_text_is_found_and_clicked(s: &mut Stage) {
    let more = json!({"colour": [225, 232, 240], "value": "Launch rocket"});
    let pad = scenes::control("canvas", "pad", "Pad", [20, 20, 520, 380], more);
    s.show(vec![scenes::window("main", "Lab canvas", [60, 60, 560, 420], vec![pad])]);
    let wait = |text| json!({"condition": "text", "text": text, "use_ocr": true, "timeout": 60});
    let first = s.call("WaitFor", wait("launch rocket"));
    if s.desktop.is_shared() && first.trailer("code") == Some("ACTION_NOT_SUPPORTED") {
        crate::skip(first.line(""));
    }
    first.ok();
    s.ok("Find", json!({"text": "Launch"})).has("0 match");
    let button = s.ok("Find", json!({"text": "Launch", "use_ocr": true})).ref_of("Launch rocket");
    assert_eq!(s.ok("Snapshot", json!({"use_ocr": true})).ref_of("\"Launch rocket\""), button);
    s.ok("Click", json!({"ref": button}));
    let at: [i64; 2] = serde_json::from_value(s.app.expect("down", "pad")["at"].take()).unwrap();
    let scale = |length| length * s.app.rect("pad")[2] / 520;
    assert!(holds([200, 160, 130, 36].map(scale), at), "the click was at {at:?}");

    s.app.send(json!({"do": "set", "id": "pad", "value": "Delete rocket"}));
    s.ok("WaitFor", wait("Delete"));
    s.call("Click", json!({"ref": button})).refused("STALE_REF");
    assert_eq!(s.events("down"), [] as [Value; 0]);
}
