//! Tables, text and pasting in apps that were not written for these tests.

use std::fs;

use deskrein_lab::{Program, Site, wait_until};

use crate::stage::*;

#[test]
fn calc_opens_a_csv_has_a_cell_set_and_saves_as_xlsx() {
    const NO_TIPS: &str = r#"<oor:items xmlns:oor="http://openoffice.org/2001/registry">
<item oor:path="/org.openoffice.Office.Common/Misc">
<prop oor:name="ShowTipOfTheDay" oor:op="fuse"><value>false</value></prop></item></oor:items>"#;
    const CELLS: &str = "import re, sys, zipfile
sheet = zipfile.ZipFile(sys.argv[1]).read('xl/worksheets/sheet1.xml').decode()
print(*re.findall(r'<c r=\"(B[23])\"[^>]*><v>(.*?)<', sheet))";
    let desktop = Desktop::start(SMALL).unwrap();
    let profile = desktop.home().join(".config/libreoffice/4/user");
    fs::create_dir_all(&profile).unwrap();
    fs::write(profile.join("registrymodifications.xcu"), NO_TIPS).unwrap();
    let [csv, xlsx] = ["stock.csv", "stock.xlsx"].map(|name| desktop.home().join(name));
    fs::write(&csv, "Fruit,Amount\nPears,3\nApples,5\n").unwrap();
    let server = serve(&desktop);
    let ok = |tool, arguments| server.call(tool, arguments).ok();
    let once =
        |text| json!({"condition": "element", "text": text, "window_name": "*", "timeout": 90});

    // The pointer has not been in its window yet, which is when it misplaces its toolbars.
    let launch = json!({"name": "LibreOffice Calc", "expect": once("Sheet Sheet1")});
    let launched = ok("App", launch);
    // That is not its splash screen, but may still have had another title.
    let named = format!("\"Untitled 1 - LibreOffice Calc\" id={} ", launched.after(" id="));
    let fresh = ok("Snapshot", json!({})).has(&named);
    assert_eq!(fresh.refs_of("menuitem \"File\"").len(), 1, "{fresh}");
    ok("Click", json!({"loc": fresh.point_of("button \"Bold\"")}));
    let bold = json!({"name": "Bold", "role": "button", "predicate": "checked"});
    wait_until("bold to be on", || ok("Is", bold.clone()).text.contains("true"));

    ok(
        "App",
        json!({"mode": "open", "path": csv, "name": "LibreOffice Calc", "expect": once("Separator Options")}),
    );
    ok("Click", json!({"name": "OK", "expect": once("Sheet stock")}));
    ok("Table", json!({})).has("\n#|A|B\n1|Fruit|Amount\n2|Pears|3\n3|Apples|5\n");
    let set = json!({"mode": "set", "row": "Pears", "column": "Amount", "value": 12});
    ok("Table", set).delivery("delivered_verified");
    ok("Menu", json!({"path": "File > Save As"}));
    ok("Dialog", json!({"path": xlsx, "wait_timeout": 30}));
    ok("Click", json!({"name": "Use Excel", "wait_timeout": 30}));

    let cells = || desktop.run("/usr/bin/python3", &["-c", CELLS, xlsx.to_str().unwrap()]).ok();
    assert_eq!(deskrein_lab::wait_for("the workbook", cells), "('B2', '12') ('B3', '5')\n");
}

#[test]
fn thunar_takes_two_pasted_files() {
    let desktop = Desktop::start(SMALL).unwrap();
    let (folder, names) = (desktop.home().join("Inbox"), ["a b#1.txt", "Größe.txt"]);
    let files = names.map(|name| desktop.home().join(name));
    fs::create_dir(&folder).unwrap();
    files.iter().zip(names).for_each(|(file, name)| fs::write(file, name).unwrap());
    let server = serve(&desktop);

    server.call("App", json!({"mode": "open", "path": folder, "name": "Thunar File Manager"})).ok();
    server.call("Text", json!({"mode": "paste", "window": "Inbox", "files": files})).ok();
    for (file, name) in files.iter().zip(names) {
        wait_until("the copy", || fs::read_to_string(folder.join(name)).is_ok_and(|it| it == name));
        assert!(file.exists(), "{name} was moved");
    }
}

#[test]
fn the_clipboard_comes_back_in_every_format_also_after_a_failure() {
    const OWNER: &str = "from PyQt5 import QtCore, QtWidgets
app, data = QtWidgets.QApplication([]), QtCore.QMimeData()
data.setText('Größe')
data.setHtml('<b>Mine</b>')
data.setData('application/x-own', bytes(range(256)) * 4000)
app.clipboard().setMimeData(data)
app.clipboard().dataChanged.connect(app.quit)
app.exec_()";
    let s = &mut Stage::own(Flavour::named("gtk3"), SMALL);
    s.show(scenes::form());
    let read = |s: &Stage, target: &str| {
        let arguments = ["-o", "-selection", "clipboard", "-t", target];
        s.desktop.command("xclip").args(arguments).output().unwrap().stdout
    };
    let all = |s: &Stage| ["UTF8_STRING", "text/html", "application/x-own"].map(|it| read(s, it));
    let mut owner = s.desktop.command("/usr/bin/python3").args(["-c", OWNER]).spawn().unwrap();
    wait_until("the copy", || read(s, "text/html") == b"<b>Mine</b>");
    let before = all(s);
    assert_eq!(before[2].len(), 1_024_000);

    s.ok("Text", json!({"mode": "paste", "name": "Name", "text": "Ada"})).has("put back");
    s.app.expect_value("name", "Ada");
    owner.wait().unwrap();
    assert!(all(s) == before);

    s.ok("Shortcut", json!({"name": "Send", "shortcut": "shift"}));
    s.call("Text", json!({"mode": "paste", "text": "Lost"})).fails("ACTION_FAILED").has("put back");
    assert!(all(s) == before);

    let keep = json!({"mode": "paste", "name": "Name", "find": "da", "text": "nn", "restore_clipboard": false});
    s.ok("Text", keep);
    s.app.expect_value("name", "Ann");
    assert_eq!(read(s, "UTF8_STRING"), b"nn");
}

#[test]
fn a_web_page_has_its_editor_and_tables_read_and_changed() {
    let desktop = Desktop::start(SMALL).unwrap();
    let site = Site::start(|_| Site::file("text/html", include_str!("content.html")));
    let profile = format!("--user-data-dir={}", desktop.folder().join("profile").display());
    let page = format!("--app={}", site.url("/"));
    let flags = "--no-sandbox --test-type --no-first-run --disable-gpu --disable-sync \
        --disable-background-networking --disable-component-update --password-store=basic \
        --disable-smooth-scrolling";
    let mut args: Vec<_> = flags.split(' ').collect();
    args.extend(["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", &profile, &page]);
    let _browser = Program::start(&desktop, "chromium", &args).unwrap();
    let server = serve(&desktop);
    let ok = |tool, arguments| server.call(tool, arguments).ok();
    let heard = |part: &str| wait_until(part, || site.reports().iter().any(|it| it.contains(part)));
    ok("WaitFor", json!({"condition": "text", "text": "Entry 15", "timeout": 60}));

    ok("Text", json!({})).has("\"Dear Ada,\\nsee this 😀 soon.\"");
    ok("Text", json!({"mode": "replace", "find": "soon", "text": "now"}));
    heard("<p>Dear <b>Ada</b>,</p><p>see <a href=\"#\">this</a> 😀 now.</p>");
    ok("Text", json!({"mode": "paste", "find": "Dear", "html": "<i>Grüße</i>"}));
    heard("<i>Grüße</i>");
    let picture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/storage/images/flag.jpg");
    ok("Text", json!({"mode": "paste", "image_path": picture}));
    heard("<img src=\"data:image/png");

    server.call("Table", json!({})).refused("AMBIGUOUS_TARGET").has("\"Order\"").has("\"Log\"");
    ok("Table", json!({"name": "Order"})).has("#|Fruit|Amount\n1|Pears|3");
    ok(
        "Table",
        json!({"name": "Order", "mode": "set", "row": "Pears", "column": "Amount", "value": 12}),
    );
    heard("amount 12");
    ok("Table", json!({"name": "Log", "limit": 1})).has("\n1|Entry 1\n").lacks("scrolled");
    let rows: String = (2000..2010).map(|row| format!("\n{row}|Entry {row}")).collect();
    ok("Table", json!({"name": "Log", "offset": 1999, "limit": 10})).has("of 3000").has(&rows);
}
