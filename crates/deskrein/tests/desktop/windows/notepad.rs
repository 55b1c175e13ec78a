//! An app that was not written for these tests.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use deskrein_lab::wait_until;

use crate::stage::*;

const LINE: &str = "Größe 日本 😀";
/// Without it, older Notepads would save the file in the system's code page.
const BOM: &str = "\u{feff}";

/// A Notepad that the server launched on an empty file. Dropping it ends the process.
struct Notepad {
    pid: String,
    file: PathBuf,
}

impl Notepad {
    fn launch(desktop: &Desktop, server: &Client) -> Self {
        let file = desktop.home().join("Größe 1.txt");
        fs::write(&file, BOM).unwrap();
        let program = format!(r"{}\System32\notepad.exe", std::env::var("SystemRoot").unwrap());
        let launch = json!({"mode": "launch_executable", "executable": program, "args": [file]});
        let notepad = Self { pid: server.call("App", launch).ok().json()["pid"].to_string(), file };
        let active = json!({"condition": "active_window", "text": "Größe 1", "timeout": 30});
        server.call("WaitFor", active).ok();
        notepad
    }

    /// Saves through `server`, checks the file, and closes the window.
    fn expect_saved(&self, server: &Client) {
        server.call("Shortcut", json!({"shortcut": "ctrl+s"})).ok();
        let saved = || fs::read(&self.file).ok().filter(|bytes| bytes.len() > BOM.len());
        let bytes = deskrein_lab::wait_for("Notepad to save", saved);
        assert_eq!(String::from_utf8_lossy(&bytes), format!("{BOM}{LINE}"));
        server.call("App", json!({"mode": "close", "name": "Größe 1"})).ok();
        wait_until("Notepad to close", || {
            !server.call("App", json!({"mode": "list"})).ok().text.contains("Größe 1")
        });
    }
}

impl Drop for Notepad {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let _ = Command::new("taskkill").args(["/f", "/pid", &self.pid]).output();
        }
    }
}

#[test]
fn a_line_typed_into_its_editor_is_saved_exactly() {
    let desktop = Desktop::start(SMALL).unwrap();
    let server = serve(&desktop);
    let notepad = Notepad::launch(&desktop, &server);

    let snapshot = server.call("Snapshot", json!({})).ok();
    // Its editor is an edit control up to Windows 10, and a document from 11 on.
    let editor = ["textbox ", "document "].iter().flat_map(|role| snapshot.refs_of(role)).next();
    let editor = editor.unwrap_or_else(|| panic!("no editor in {snapshot}"));
    server.call("Type", json!({"ref": editor, "text": LINE})).ok();
    server.call("Get", json!({"ref": editor, "property": "value"})).ok().has(LINE);
    notepad.expect_saved(&server);
}

#[test]
fn it_outlives_the_server_that_launched_it() {
    let desktop = Desktop::start(SMALL).unwrap();
    let mut first = serve(&desktop);
    let notepad = Notepad::launch(&desktop, &first);
    first.call("Type", json!({"text": LINE})).ok();
    first.kill();
    notepad.expect_saved(&serve(&desktop));
}

#[test]
fn it_opens_a_text_file_and_saves_it_through_its_dialog() {
    let desktop = Desktop::start(SMALL).unwrap();
    let server = serve(&desktop);
    let [old, new, script] =
        ["Brief 1.ini", "Größe 1.txt", "run.BAT"].map(|it| desktop.home().join(it));
    [&old, &script].into_iter().for_each(|file| fs::write(file, "rem letter").unwrap());
    server.call("App", json!({"mode": "open", "path": script})).refused("INVALID_ARGS");
    for app in [json!(null), json!("notepad")] {
        let opened = server.call("App", json!({"mode": "open", "path": old, "name": app})).ok();
        opened.has("Brief 1").delivery("delivered_verified");
        if app.is_null() {
            server.call("App", json!({"mode": "close", "name": "Brief 1"})).ok();
        }
    }
    server.call("App", json!({"mode": "layout"})).ok().has(" current");
    server.call("App", json!({"mode": "workspace"})).ok().has(" current");

    // Wine shows no menus, and its Notepad has no shortcut for Save As.
    for shortcut in ["alt+f", "a"] {
        server.call("Shortcut", json!({"shortcut": shortcut})).ok();
    }
    server.call("Dialog", json!({"path": new, "wait_timeout": 30})).ok();
    wait_until("the new file", || fs::read_to_string(&new).is_ok_and(|it| it == "rem letter"));
    server.call("App", json!({"mode": "close", "name": "Größe 1"})).ok();
}
