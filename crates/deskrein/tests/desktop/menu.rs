//! Menu and Dialog.

use deskrein_check::scenarios::menu::*;

use crate::stage::*;

on_each_flavour!(a_menu_bar_is_listed_and_chosen_from);

#[cfg(target_os = "linux")]
on_each_flavour!(a_file_is_saved_replaced_only_when_told_and_opened: gtk3 gtk4 qt5);
#[cfg(windows)]
on_each_flavour!(a_file_is_saved_replaced_only_when_told_and_opened: controls);

#[cfg(target_os = "linux")]
on_each_flavour!(submenus_and_context_menus_are_followed: gtk3 gtk4 qt5);

#[cfg(target_os = "linux")]
fn submenus_and_context_menus_are_followed(s: &mut Stage) {
    let items = |of: &str| {
        let export = json!([{"id": format!("{of}-pdf"), "name": "As PDF…"}]);
        json!([
            {"id": format!("{of}-new"), "name": "New"},
            {"name": "Export", "items": export},
            {"id": format!("{of}-off"), "name": "Print", "enabled": false},
        ])
    };
    let menus = json!({"menus": [{"name": "File", "items": items("bar")}]});
    let controls = vec![
        scenes::control("menubar", "bar", "Menus", [0, 0, 560, 30], menus),
        scenes::control("button", "row", "Row", [40, 100, 120, 36], json!({"menu": items("row")})),
        scenes::control("textbox", "field", "Field", [20, 300, 250, 36], json!({})),
    ];
    s.show(vec![scenes::window("main", "Lab menus", [60, 60, 560, 420], controls)]);
    s.app.send(json!({"do": "focus", "id": "field"}));

    s.call("Menu", json!({"path": "File > Export > As PNG"}))
        .fails("ELEMENT_NOT_FOUND")
        .has("\"As PDF…\"");
    // The keyboard is back where it was. GTK 4 leaves it in the bar, for a person too.
    if s.flavour.name != "gtk4" {
        s.ok("Type", json!({"text": "ok"}));
        s.app.expect_value("field", "ok");
    }
    s.call("Menu", json!({"path": "File > Print"})).fails("ELEMENT_NOT_ACTIONABLE").has("disabled");
    s.call("Menu", json!({"path": "File > New", "list": true})).fails("ELEMENT_NOT_FOUND");
    s.ok("Menu", json!({"path": "File > Export"})).has("has: \"As PDF…\".");
    s.ok("Menu", json!({"name": "Row"})).has("\"New\", \"Export\"").has("\"Print\" disabled");
    assert_eq!(s.events("click"), [] as [Value; 0]);

    s.ok("Menu", json!({"path": "file > export > as pdf"}));
    s.clicked_once("bar-pdf");
    s.ok("Menu", json!({"name": "Row", "path": "Export > As PDF..."}));
    s.clicked_once("row-pdf");
    s.ok("Click", json!({"name": "Row", "button": "right"}));
    s.ok("Menu", json!({"path": "New"}));
    s.clicked_once("row-new");
}

#[test]
fn no_other_dialog_is_given_a_path_and_no_path_passes_the_limits() {
    let s = &mut *Stage::any();
    s.show(scenes::modal());
    let (inside, outside) = (s.desktop.home(), s.desktop.folder().join("outside.txt"));
    let dialog = |path: &str| json!({"path": path, "wait_timeout": 0});
    s.invalid(
        "Dialog",
        [json!({}), dialog(" "), dialog("a\nb"), dialog("\"a\" \"b\""), dialog("ftp://a/b")],
    );
    s.invalid("Menu", [json!({"path": ">"}), json!({"source": "tray", "name": "a"})]);
    s.invalid("App", [json!({"mode": "open"}), json!({"mode": "close", "name": "a", "path": "b"})]);
    s.call("Menu", json!({"path": "File"})).refused("ELEMENT_NOT_FOUND").has("no menu bar");
    let opener = s.snapshot().refs_of("button ").remove(0);
    s.ok("Click", json!({"ref": opener})).has("+ dialog");
    s.call("Dialog", dialog("a.txt")).refused("ELEMENT_NOT_FOUND").has("No Open or Save dialog");

    std::fs::write(&outside, "").unwrap();
    let mut command = s.desktop.command(DESKREIN);
    let limited = Client::start(
        command.env("DESKREIN_FOLDERS", &inside).env("DESKREIN_SITES_DENY", "localhost"),
    );
    for path in [outside, inside.join("..").join("outside.txt")] {
        limited.call("Dialog", json!({"path": path})).refused("POLICY_DENIED");
        limited.call("App", json!({"mode": "open", "path": path})).refused("POLICY_DENIED");
    }
    limited
        .call("App", json!({"mode": "open", "path": "http://localhost:1/"}))
        .refused("POLICY_DENIED");
    limited.call("App", json!({"mode": "open", "path": inside.join("none")})).refused("NOT_FOUND");
}

/// GTK 3 runs the dialog inside the accessibility call, whose connection must outlast it.
#[cfg(target_os = "linux")]
#[test]
fn a_dialog_that_was_invoked_takes_keys() {
    let s = &mut *Stage::any();
    s.show(scenes::modal());
    let opener = s.snapshot().refs_of("button ").remove(0);
    s.ok("Invoke", json!({"ref": opener})).has("+ dialog");
    s.ok("Shortcut", json!({"shortcut": "tab", "repeat": 2})).lacks("busy");
    s.ok("Shortcut", json!({"shortcut": "esc"})).has("closed");
}
