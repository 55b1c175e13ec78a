//! Apps that were not written for these tests.

use std::path::PathBuf;

use deskrein_lab::{Program, left_out};

use crate::stage::*;

#[test]
fn the_official_python_sdk_saves_a_line_in_mousepad() {
    let in_lab = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/lab/venv/bin/python");
    let python = std::env::var_os("DESKREIN_LAB_PYTHON").map_or(in_lab.into(), PathBuf::from);
    assert!(python.exists(), "no Python with the MCP SDK: `cargo xtask test` installs it");

    let desktop = Desktop::start(SMALL).unwrap();
    let (file, line) = (desktop.home().join("Größe 1.txt"), "Größe 日本 😀, saved.");
    let mut client = desktop.command(python);
    client.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/desktop/x11/sdk_client.py"));
    client.arg(DESKREIN).arg(&file).arg(line).env("DESKREIN_HOME", desktop.folder().join("state"));
    let output = client.output().unwrap();
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{stdout}\n{stderr}");
    assert_eq!(std::fs::read_to_string(file).expect(&stdout), line);
}

#[test]
fn the_widget_factory_fits_6_kb_with_every_control() {
    let desktop = Desktop::start(Default::default()).unwrap();
    let app = Program::start(&desktop, "gtk3-widget-factory", &[]).unwrap();
    let controls = deskrein_lab::wait_for("its controls", || {
        app.controls(&desktop).ok().filter(|controls| controls.len() > 60)
    });
    let server = serve(&desktop);
    let snapshot = server.call("Snapshot", json!({})).ok();
    assert!(snapshot.text.len() <= 6000, "{} bytes from {snapshot}", snapshot.text.len());
    let absent = left_out(&controls, &snapshot);
    assert!(absent.is_empty(), "no {absent:?} in {snapshot}");

    // The app draws its own frame and shadow, which must not shift a click.
    server.call("Click", json!({"name": "Page 2"})).ok();
    deskrein_lab::wait_until("the second page", || {
        app.controls(&desktop).is_ok_and(|now| now.iter().all(|c| c["name"] != "togglebutton"))
    });
}

#[test]
fn use_dom_reads_the_page_and_not_the_browser_around_it() {
    let desktop = Desktop::start(SMALL).unwrap();
    let page = desktop.home().join("page.html");
    let html = "<title>Tide table</title><h1>High water</h1><p>At <b>noon</b> today.</p>\
        <a href=#x onclick='document.title=`Followed`'>Tomorrow</a>";
    std::fs::write(&page, html).unwrap();
    let profile = format!("--user-data-dir={}", desktop.folder().join("profile").display());
    let flags = "--no-sandbox --test-type --no-first-run --disable-gpu --disable-sync \
        --disable-background-networking --disable-component-update --password-store=basic";
    let mut args: Vec<_> = flags.split(' ').collect();
    args.extend(["--host-resolver-rules=MAP * ~NOTFOUND", &profile, page.to_str().unwrap()]);
    let _browser = Program::start(&desktop, "chromium", &args).unwrap();

    let server = serve(&desktop);
    let in_page = |text, timeout| json!({"condition": "text", "text": text, "use_dom": true, "timeout": timeout});
    server.call("WaitFor", in_page("High water", 30.0)).ok();
    server.call("WaitFor", in_page("Reload", 0.05)).fails("TIMEOUT");
    server.call("Snapshot", json!({})).ok().has("button \"Reload\"").has("heading \"High water\"");
    let page = server.call("Snapshot", json!({"use_dom": true})).ok().has("noon").lacks("Reload");
    server.call("Click", json!({"ref": page.ref_of("link \"Tomorrow\"")})).ok();
    let followed = || desktop.windows().iter().any(|window| window.title.starts_with("Followed"));
    deskrein_lab::wait_until("the link to be followed", followed);
}
