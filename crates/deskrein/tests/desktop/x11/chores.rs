//! Jobs in real apps: opening, menus and file dialogs.

use std::fs;

use deskrein_lab::wait_until;

use crate::stage::*;

#[test]
fn a_file_folder_and_url_open_in_the_apps_that_the_person_chose() {
    let desktop = Desktop::start(SMALL).unwrap();
    let (home, server) = (desktop.home(), serve(&desktop));
    let [entries, settings] = [".local/share/applications", ".config"].map(|it| home.join(it));
    [&entries, &settings].into_iter().for_each(|folder| fs::create_dir_all(folder).unwrap());
    // It shows its argument as its title.
    let viewer = home.join("viewer.py");
    let script = "import sys, gi\ngi.require_version('Gtk', '3.0')\nfrom gi.repository import Gtk\n\
                  Gtk.Window(title=sys.argv[1]).show()\nGtk.main()\n";
    fs::write(&viewer, script).unwrap();
    let entry = format!(
        "[Desktop Entry]\nName=Viewer\nNoDisplay=true\nExec=/usr/bin/python3 {} %u\n",
        viewer.display()
    );
    fs::write(entries.join("viewer.desktop"), entry).unwrap();
    let kinds = ["text/plain", "inode/directory", "x-scheme-handler/lab"];
    let chosen = kinds.map(|kind| format!("{kind}=gone.desktop;viewer.desktop;\r\n")).concat();
    fs::write(settings.join("mimeapps.list"), format!("[Default Applications]\r\n{chosen}"))
        .unwrap();

    let file = home.join("-a $(b) 'é' %f.TXT");
    fs::write(&file, "text").unwrap();
    let (file, folder) = (file.to_str().unwrap(), home.to_str().unwrap());
    let as_url = format!("file://{folder}/.config");
    for (given, title) in [(file, file), (&as_url, &as_url[7..]), ("LAB:a b", "lab:a%20b")] {
        let opened = server.call("App", json!({"mode": "open", "path": given})).ok();
        let shown = desktop.windows().into_iter().find(|window| window.title == title);
        assert!(shown.is_some(), "no {title} after {opened}");
        opened.has("\"Viewer\"").has(&format!("window \"{title}\""));
    }
    fs::write(home.join("run.desktop"), "").unwrap();
    server.call("App", json!({"path": home.join("run.desktop")})).refused("INVALID_ARGS");
    server.call("App", json!({"mode": "open", "path": "nolab:x"})).refused("NOT_FOUND");
}

#[test]
fn mousepad_replaces_a_word_and_saves_under_a_new_name_through_its_menu() {
    let desktop = Desktop::start(SMALL).unwrap();
    let [old, new] = ["letter.txt", "Brief 2.txt"].map(|name| desktop.home().join(name));
    fs::write(&old, "Dear Ada,\nthe café opens at nine.\n").unwrap();
    let server = serve(&desktop);

    let open = json!({"mode": "open", "path": old, "name": "Mousepad"});
    server.call("App", open).ok().delivery("delivered_verified");
    server.call("Text", json!({"mode": "replace", "find": "nine", "text": "ten"})).ok();
    server.call("Menu", json!({"path": "File > Save As"})).ok();
    server.call("Dialog", json!({"path": new, "wait_timeout": 30})).ok();

    let saved = || fs::read_to_string(&new).unwrap_or_default();
    wait_until("the new file", || saved() == "Dear Ada,\nthe café opens at ten.\n");
    assert_eq!(fs::read_to_string(old).unwrap(), "Dear Ada,\nthe café opens at nine.\n");
    let misplaced = server.call("Menu", json!({"path": "Word Wrap"}));
    misplaced.refused("ELEMENT_NOT_FOUND").has("There is \"Document > Word Wrap\".");
}
