//! The checks that need no window. Their witnesses are the disk and a web server.

use std::fs;

use serde_json::json;

use super::Check;
use crate::run::cause_in;
use crate::{Site, Trial, note, skip};

const TEXT: &str = "Größe \"7\" $x 日本 😀";

pub(super) const CHECKS: &[Check] = &[
    Check::new(
        "shell",
        "A command gets its folder and variables, and its status comes back.",
        shell,
    ),
    Check::new("files", "A file is written, edited and found, and each change is undone.", files),
    Check::new("browser", "A form is filled in and sent in a browser with a new profile.", browser),
];

fn shell(t: &mut Trial) {
    let (tool, command) = if cfg!(windows) {
        ("PowerShell", "[IO.File]::WriteAllText(\"$PWD\\seen.txt\", $env:NOTE); $env:NOTE; exit 7")
    } else {
        ("Shell", r#"printf %s "$NOTE" | tee seen.txt; exit 7"#)
    };
    let arguments = json!({"command": command, "cwd": t.folder(), "env": {"NOTE": TEXT}});
    t.server().call(tool, arguments).ok().has(TEXT).has("Status Code: 7");
    let seen = fs::read_to_string(t.folder().join("seen.txt")).expect("the command's file");
    assert_eq!(seen, TEXT, "the file that the command wrote");
    note(format!("status 7, and its file holds {seen:?}"));
}

fn files(t: &mut Trial) {
    let (folder, path) = (t.folder().to_owned(), t.folder().join("Größe 1.txt"));
    let (server, on_disk) = (t.server(), || fs::read_to_string(&path).ok());
    let (first, second) = (format!("one\r\n{TEXT}\r\n"), format!("two\r\n{TEXT}\r\n"));
    let write = json!({"mode": "write", "path": path, "content": first});
    let written = server.call("FileSystem", write).ok();
    assert_eq!(on_disk().as_ref(), Some(&first), "the file after {written}");

    let edit = json!({"mode": "edit", "path": path, "old_text": "one", "new_text": "two"});
    let edited = server.call("FileSystem", edit).ok();
    assert_eq!(on_disk().as_ref(), Some(&second), "the file after {edited}");
    let search = json!({"mode": "search", "path": folder, "content": "日本"});
    server.call("FileSystem", search).ok().has("Größe 1.txt");

    // By id, as the last change in the journal may be an agent's.
    for (change, before) in [(edited, Some(first)), (written, None)] {
        let undone = server.call("Undo", json!({"id": change.after("Undo id: ")})).ok();
        assert_eq!(on_disk(), before, "the file after {undone}");
    }
    note(format!("the disk held {second:?}, and nothing after two undos"));
}

fn browser(t: &mut Trial) {
    let page = "<title>deskrein check</title><label>Name <input id=who></label>\
        <button onclick=\"report(`${event.isTrusted} ${who.value}`); this.after('Sent')\">Send</button>";
    let (site, server) = (Site::start(move |_| Site::page(page)), t.server());
    let launch = json!({"launch": true, "headless": true, "profile": "temporary"});
    let launched = server.call("Browser_Connect", launch);
    if launched.trailer("code") == Some("NOT_FOUND") {
        skip(cause_in(&launched.text));
    }
    launched.ok();
    server.call("Browser_Navigate", json!({"url": site.url("/")})).ok();
    let tree = server.call("Browser_GetPageSnapshot", json!({"format_type": "tree"})).ok();
    let fill =
        json!({"action": "fill", "selector": tree.ref_of("textbox \"Name\""), "value": TEXT});
    server.call("Browser_Interact", fill).ok();
    let click = json!({"action": "click", "selector": tree.ref_of("button \"Send\"")});
    server.call("Browser_Interact", click).ok().has("Sent");
    site.heard(&format!("true {TEXT}"));
    note(format!("the page sent {TEXT:?} on a trusted click"));
}
