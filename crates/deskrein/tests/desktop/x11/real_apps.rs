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
