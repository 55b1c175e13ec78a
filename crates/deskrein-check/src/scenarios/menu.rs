//! Menu and Dialog.

use std::fs;

use super::prelude::*;

pub fn a_menu_bar_is_listed_and_chosen_from(s: &mut Stage) {
    s.show(scenes::menus());
    s.ok("Menu", json!({})).has("\"File\" >").has("\"Edit\" >").delivery("not_delivered");
    s.ok("Menu", json!({"path": "file"})).has("\"File\" has: \"New\", \"Export\".");
    let wrong = s.call("Menu", json!({"path": "File > Exprot"})).fails("ELEMENT_NOT_FOUND");
    wrong.has("Did you mean \"Export\"?").has("\"New\"").lacks("still be open");
    s.call("Menu", json!({"path": "Tools > New"})).refused("ELEMENT_NOT_FOUND").has("\"Edit\"");
    assert_eq!(s.events("click"), [] as [Value; 0]);

    // No menu was left open to swallow the next click.
    s.ok("Click", json!({"name": "Other"}));
    s.clicked_once("other");
    s.ok("Menu", json!({"path": "&FILE>export…"})).has("Chose \"File > Export\".");
    s.clicked_once("export");
    s.ok("Menu", json!({"path": "Edit > Undo", "window": "Lab menus"}));
    s.clicked_once("undo");
}

pub fn a_file_is_saved_replaced_only_when_told_and_opened(s: &mut Stage) {
    s.show(scenes::form());
    let file = s.desktop.folder().join("Größe 日本 & 1.txt");
    let pick =
        |s: &mut Stage, save: bool| s.app.send(json!({"do": "pick", "id": "main", "save": save}));
    let answer = |overwrite| json!({"path": file, "overwrite": overwrite, "window": "Lab form", "wait_timeout": 30});
    let picked = |s: &mut Stage| assert_eq!(s.app.expect("picked", "main")["value"], json!(file));
    s.call("Dialog", json!({"path": file, "wait_timeout": 0})).refused("ELEMENT_NOT_FOUND");

    pick(s, true);
    s.ok("Dialog", answer(false)).has("It is on disk").delivery("delivered_verified");
    picked(s);
    assert_eq!(fs::read_to_string(&file).unwrap(), "saved");

    fs::write(&file, "precious").unwrap();
    pick(s, true);
    s.call("Dialog", answer(false)).refused("ALREADY_EXISTS");
    let bare = json!({"path": file.with_extension(""), "window": "Lab form"});
    s.call("Dialog", bare).refused("ALREADY_EXISTS").has(".txt");
    s.call("Dialog", json!({"path": file.with_file_name("no").join("x"), "window": "Lab form"}))
        .refused("NOT_FOUND");
    assert_eq!(fs::read_to_string(&file).unwrap(), "precious");
    s.ok("Dialog", answer(true));
    picked(s);
    assert_eq!(fs::read_to_string(&file).unwrap(), "saved");

    pick(s, false);
    let missing =
        json!({"path": file.with_extension("no"), "window": "Lab form", "wait_timeout": 30});
    s.call("Dialog", missing).refused("NOT_FOUND");
    s.ok("Dialog", answer(false));
    picked(s);
    note(format_args!("the app was given {}", file.display()));
    fs::remove_file(file).unwrap();
}
