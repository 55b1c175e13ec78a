//! Table, Text, pasting and OCR. `x11/content.rs` has them in real apps.

use deskrein_check::scenarios::content::*;

use crate::stage::*;

#[cfg(target_os = "linux")]
on_each_flavour!(far_rows_are_read_and_one_is_selected, a_passage_is_selected_and_replaced);
#[cfg(target_os = "linux")]
on_each_flavour!(a_cell_is_set_and_a_fixed_one_is_not: gtk3 qt5 chromium);
#[cfg(windows)]
on_each_flavour!(far_rows_are_read_and_one_is_selected: controls);
#[cfg(windows)]
on_each_flavour!(a_cell_is_set_and_a_fixed_one_is_not: controls);
#[cfg(windows)]
on_each_flavour!(a_passage_is_selected_and_replaced: controls);
on_any_flavour!(a_paste_leaves_the_clipboard_as_it_was, painted_text_is_found_and_clicked);

#[cfg(target_os = "linux")]
on_each_flavour!(a_list_is_a_table_of_one_column);
#[cfg(windows)]
on_each_flavour!(a_list_is_a_table_of_one_column: controls msaa);

fn a_list_is_a_table_of_one_column(s: &mut Stage) {
    s.show(scenes::list("list", 300));
    s.ok("WaitFor", json!({"condition": "element_exists", "text": "Items"}));
    let page = s.ok("Table", json!({"name": "Items", "offset": 249, "limit": 2}));
    page.has("rows 250-251 of 300").has("\n250|Row 250\n251|Row 251\n");
}

#[test]
fn a_long_text_comes_in_pages_and_bad_arguments_change_nothing() {
    let s = &mut *Stage::any();
    s.show(scenes::form());
    let long = "\"é\"\n".repeat(4000);
    s.app.send(json!({"do": "set", "id": "notes", "value": long}));
    let (mut read, mut offset) = (String::new(), Some(0));
    while let Some(start) = offset {
        let page = s.ok("Text", json!({"offset": start})).has("of 16000");
        read += &serde_json::from_str::<String>(page.text.lines().nth(1).unwrap()).unwrap();
        offset = page.text.contains("truncated").then(|| page.after("offset=").parse().unwrap());
    }
    assert_eq!(read, long);

    s.app.events();
    s.invalid(
        "Text",
        [
            json!({"offset": 16_001}),
            json!({"find": "é"}),
            json!({"mode": "select", "range": [2, 1]}),
            json!({"mode": "select", "range": [0, 16_001]}),
            json!({"mode": "select", "find": "é", "occurrence": "all"}),
            json!({"mode": "replace", "find": "é"}),
            json!({"mode": "replace", "text": "nothing is selected"}),
            json!({"mode": "insert", "name": "Name", "range": [0, 0], "text": "a\nb"}),
            json!({"mode": "paste"}),
        ],
    );
    s.invalid(
        "Table",
        [json!({"row": 1}), json!({"mode": "select", "row": 0}), json!({"mode": "set", "row": 1})],
    );
    let all = json!({"mode": "replace", "find": "é", "occurrence": "all", "text": "e"});
    s.call("Text", all).refused("TOO_LARGE");
    s.call("Table", json!({})).refused("ELEMENT_NOT_FOUND");
    s.call("Table", json!({"name": "Send"})).refused("ACTION_NOT_SUPPORTED");
    s.app.expect_nothing();
}
