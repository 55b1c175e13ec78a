//! The checks of macOS, whose fixtures are the system's own apps. Their witnesses are the disk and a
//! web server. Those apps may hold the person's work too, so every call names our window.

use std::ffi::OsStr;
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use super::Check;
use crate::{Client, Reply, Site, Trial, note, skip, wait_for, wait_until};

const TEXT: &str = "Größe $x Привет 日本 😀";
const GREEN: [u8; 3] = [0, 255, 0];
const PAGE: &str = "<label>Name <input id=who></label><label>Secret <input type=password value=hunter2></label>\
    <button onclick='report(`${event.isTrusted} ${event.shiftKey} ${who.value}`)'>Send</button>\
    <div style='width:300px;height:200px;background:#0f0' onclick='report(`green`)'></div>";

/// A table, words that are only painted, and room to scroll.
const CONTENT: &str = "<canvas id=pad width=300 height=60 onclick='report(`painted`)'></canvas>\
    <p>Plain words</p><table border><caption>Stock</caption><tr><th>Item<th>Double</tr><tbody id=rows></table>\
    <script>for (let n = 1; n <= 200; n++) rows.insertRow().innerHTML = `<td>Row ${n}<td>${2 * n}`;\
    const pen = pad.getContext('2d'); pen.font = '32px Helvetica'; pen.fillText('Launch rocket', 20, 40);\
    onscroll = () => scrollY > 0 && report('down')</script>";

pub(super) const CHECKS: &[Check] = &[
    Check::new("textedit", "A document is read, typed into, set and saved in TextEdit.", textedit),
    Check::new(
        "passages",
        "A passage is replaced, and a paste leaves the clipboard as it was.",
        passages,
    ),
    Check::new(
        "panels",
        "A menu brings up a Save panel and keys an Open panel; both are answered.",
        panels,
    ),
    Check::new(
        "finder",
        "A file is renamed in a Finder window, which is moved and resized.",
        finder,
    ),
    Check::new("chrome", "A page is read, filled in and clicked by picture in Chrome.", |t| {
        in_chrome(t, PAGE, use_page);
    }),
    Check::new(
        "content",
        "A page's text and table are read, painted text is clicked, and it scrolls.",
        |t| {
            in_chrome(t, CONTENT, use_content);
        },
    ),
    Check::new("safari", "The same in Safari, if that has no window open.", safari),
];

/// A window or tab of the check's, which is closed however the check ends.
struct Own<'a> {
    server: &'a Client,
    title: &'a str,
}

impl<'a> Own<'a> {
    fn await_in(server: &'a Client, title: &'a str) -> Self {
        wait_until("the window to open", || windows(server).contains(title));
        Self { server, title }
    }

    fn call(&self, tool: &str, mut arguments: Value) -> Reply {
        arguments["window"] = self.title.into();
        self.server.call(tool, arguments)
    }

    /// A snapshot that has `part`, once the app shows that.
    fn showing(&self, part: &str) -> Reply {
        wait_for(part, || {
            let reply = self.call("Snapshot", json!({}));
            let again = reply.trailer("code") == Some("UIA_CAPTURE_FAILED");
            (!again).then(|| reply.ok()).filter(|reply| reply.text.contains(part))
        })
    }
}

impl Drop for Own<'_> {
    /// The close button would take the person's other tabs with it.
    fn drop(&mut self) {
        let close = || self.call("Shortcut", json!({"shortcut": "cmd+w", "observe": false}));
        let _ = catch_unwind(AssertUnwindSafe(close));
    }
}

/// A program that ends with the check.
struct Started(Child);

impl Drop for Started {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

/// A name that none of the person's windows has.
fn unique(what: &str) -> String {
    format!("deskrein-check-{what}-{}", std::process::id())
}

fn windows(server: &Client) -> String {
    server.call("App", json!({"mode": "list"})).ok().text
}

/// Has `app` open `item`, and none of the windows that it had last time.
fn open(t: &Trial, app: &str, item: impl AsRef<OsStr>) {
    let done = t.command("/usr/bin/open").args(["-F", "-a", app]).arg(item).output().expect("open");
    assert!(done.status.success(), "open: {}", String::from_utf8_lossy(&done.stderr));
}

fn document(t: &Trial, title: &str, text: &str) -> PathBuf {
    let path = t.folder().join(title).with_extension("txt");
    // The mark makes TextEdit keep to UTF-8.
    fs::write(&path, format!("\u{feff}{text}")).expect("a document");
    path
}

/// Has TextEdit open a new document that reads `first words`.
fn edit(t: &mut Trial, title: &str) -> PathBuf {
    let path = document(t, title, "first words");
    t.serve_apps(&["TextEdit"]);
    open(t, "TextEdit", &path);
    path
}

fn save(own: &Own, path: &Path, text: &str) {
    own.call("Shortcut", json!({"shortcut": "cmd+s"})).ok();
    let on_disk = || fs::read_to_string(path).unwrap_or_default();
    wait_until("the text in the saved file", || on_disk().trim_start_matches('\u{feff}') == text);
}

fn textedit(t: &mut Trial) {
    let title = unique("text");
    let path = edit(t, &title);
    let own = Own::await_in(t.server(), &title);
    let field = own.showing("first words").ref_of("first words");

    own.server.call("Type", json!({"ref": field, "text": TEXT, "clear": true})).ok();
    save(&own, &path, TEXT);
    own.server.call("SetValue", json!({"ref": field, "value": "set"})).ok();
    own.server.call("Type", json!({"ref": field, "text": "!", "caret_position": "end"})).ok();
    save(&own, &path, "set!");
    note(format!("the file held {TEXT:?}, and then what was set"));
}

fn passages(t: &mut Trial) {
    t.borrow_clipboard();
    let title = unique("passages");
    let (path, mut paste) = (edit(t, &title), t.command("/usr/bin/pbpaste"));
    let own = Own::await_in(t.server(), &title);
    own.showing("first words");
    own.call("Text", json!({"mode": "replace", "find": "first", "text": "😀 日本"})).ok();
    own.server.call("Clipboard", json!({"mode": "set", "text": "Mine"})).ok();
    own.call("Text", json!({"mode": "paste", "find": "words", "text": "Größe"})).ok();
    own.call("Text", json!({})).ok().has("😀 日本 Größe");
    save(&own, &path, "😀 日本 Größe");
    let held = paste.stdout(Stdio::piped()).output().expect("pbpaste").stdout;
    assert_eq!(String::from_utf8_lossy(&held), "Mine", "the clipboard after the paste");
    note("the file held both changes, and the clipboard what it had before");
}

fn panels(t: &mut Trial) {
    let (title, second) = (unique("panels"), unique("second"));
    let (other, pdf) = (document(t, &second, "other words"), t.folder().join("Export 1.pdf"));
    edit(t, &title);
    let own = Own::await_in(t.server(), &title);
    if !own.call("Menu", json!({})).ok().text.contains("\"File\"") {
        skip("TextEdit's menus are not in English.");
    }
    own.call("Menu", json!({"path": "File > Export as PDF"})).ok();
    own.call("Dialog", json!({"path": pdf, "wait_timeout": 20})).ok();
    wait_until("the exported file", || fs::read(&pdf).is_ok_and(|it| it.starts_with(b"%PDF")));

    // This panel belongs to no window.
    own.call("Shortcut", json!({"shortcut": "cmd+o"})).ok();
    own.server.call("Dialog", json!({"path": other, "wait_timeout": 20})).ok();
    Own::await_in(own.server, &second).showing("other words");
    note("the exported file was on the disk, and the second document opened");
}

fn finder(t: &mut Trial) {
    let title = unique("folder");
    let folder = t.folder().join(&title);
    fs::create_dir(&folder).and_then(|()| fs::write(folder.join("before"), "x")).expect("a folder");
    t.serve_apps(&["Finder"]);
    open(t, "Finder", &folder);
    let own = Own::await_in(t.server(), &title);
    let place =
        json!({"mode": "resize", "name": title, "window_loc": [80, 80], "window_size": [800, 500]});
    own.server.call("App", place).ok();
    let file = own.showing("\"before\"").ref_of("\"before\"");
    own.server.call("Click", json!({"ref": file})).ok();
    own.call("Shortcut", json!({"shortcut": "enter"})).ok();
    own.call("Type", json!({"text": "after", "press_enter": true})).ok();
    wait_until("the file's new name on the disk", || folder.join("after").exists());
    note("the file had its new name on the disk");
}

fn site(title: &str, body: &str) -> Site {
    let page = format!("<title>{title}</title>{body}");
    Site::start(move |_| Site::page(&page))
}

fn use_page(own: &Own, site: &Site) {
    let tree = own.showing("button \"Send\"").has("\"Secret\"").lacks("hunter2");
    let (field, button) = (tree.ref_of("textbox \"Name\""), tree.ref_of("button \"Send\""));
    own.server.call("Type", json!({"ref": field, "text": TEXT})).ok();
    own.server.call("Click", json!({"ref": button, "modifiers": ["shift"]})).ok();
    site.heard(&format!("true true {TEXT}"));

    let picture = own.call("Screenshot", json!({"image_format": "png"})).ok();
    let (x, y) = picture.image().pixels().find(GREEN).expect("the page's green in the picture");
    own.server.call("Click", json!({"loc": [x, y], "image": picture.after("image=")})).ok();
    site.heard("green");
    note(format!("the page sent {TEXT:?} on a Shift-click, and its green patch was hit"));
}

fn use_content(own: &Own, site: &Site) {
    let words = own.showing("Plain words").ref_of("Plain words");
    let page = own.call("Find", json!({"role": "document"})).ok().ref_of("document \"");
    own.server.call("Text", json!({"ref": page})).ok().has("Plain words");
    let rows =
        own.call("Table", json!({"name": "Stock", "role": "table", "offset": 149, "limit": 1}));
    rows.ok().has("#|Item|Double").has("|Row 150|300");

    let painted = own.call("Find", json!({"text": "Launch", "use_ocr": true})).ok();
    own.server.call("Click", json!({"ref": painted.ref_of("Launch rocket")})).ok();
    site.heard("painted");
    own.server.call("Scroll", json!({"ref": words, "direction": "down"})).ok();
    site.heard("down");
    note("row 150 was read, the painted words were hit, and the page went down");
}

fn in_chrome(t: &mut Trial, body: &str, work: fn(&Own, &Site)) {
    const PROGRAM: &str = "Applications/Google Chrome.app/Contents/MacOS/Google Chrome";
    let roots = [Some(PathBuf::from("/")), std::env::home_dir()].into_iter().flatten();
    let program = roots.map(|root| root.join(PROGRAM)).find(|path| Path::is_file(path));
    let program = program.unwrap_or_else(|| skip("Google Chrome is not installed."));
    let title = unique("chrome");
    let (site, mut command) = (site(&title, body), t.command(program));
    t.serve_apps(&["Google Chrome"]);
    command.arg(format!("--user-data-dir={}", t.folder().join("profile").display()));
    command.args(["--no-first-run", "--no-default-browser-check", "--use-mock-keychain"]);
    command.arg(site.url("/")).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let _chrome = Started(command.spawn().expect("Chrome to start"));
    work(&Own::await_in(t.server(), &title), &site);
}

fn safari(t: &mut Trial) {
    // Safari has no second profile to start with, so it would share the person's windows.
    if windows(t.serve_apps(&["Safari"])).contains("app=Safari") {
        skip("Safari has a window open.");
    }
    let title = unique("safari");
    let site = site(&title, PAGE);
    open(t, "Safari", site.url("/"));
    use_page(&Own::await_in(t.server(), &title), &site);
}
