//! The person stays in control: black-box tests with a fake person, and the apps as witnesses.
#![cfg(any(target_os = "linux", windows))]

#[allow(dead_code, unused_macros, unused_imports)]
#[path = "../desktop/stage.rs"]
mod stage;

mod approvals;
mod every_tool;
mod host;
mod records;
mod take_back;
#[cfg(target_os = "linux")]
mod tray;

use std::path::Path;
use std::process::Command;

use deskrein_lab::{Pending, Person, wait_for};
use stage::*;

const CHORD: &str = "ctrl+alt+shift+space";
const SHELL: &str = if cfg!(windows) { "PowerShell" } else { "Shell" };

/// A stage whose server has this `config.toml`, and a person at it.
fn with_config(config: &str) -> (Lent, Person) {
    let mut s = Stage::any();
    let home = s.desktop.folder().join(format!("state-{}", s.server.pid()));
    std::fs::create_dir(&home).unwrap();
    std::fs::write(home.join("config.toml"), config).unwrap();
    s.server = serve_in(&s.desktop, &home);
    let person = Person::new(&s.desktop);
    (s, person)
}

fn serve_in(desktop: &Desktop, home: &Path) -> Client {
    Client::start(desktop.command(DESKREIN).arg("serve").env("DESKREIN_HOME", home))
}

/// Runs a command as the person, which must succeed, and gives what it printed.
#[track_caller]
fn run(mut command: Command, home: &Path, args: &[&str]) -> String {
    let output = command.env("DESKREIN_HOME", home).args(args).output().unwrap();
    assert!(output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn command(s: &Stage, args: &[&str]) -> String {
    run(s.desktop.command(DESKREIN), s.server.home(), args)
}

fn status(server: &Client) -> Value {
    server.call("ControlStatus", json!({})).ok().json()
}

/// The JSON line of a refusal, whose code must be `code`.
#[track_caller]
fn refusal(reply: &Reply, code: &str) -> Value {
    let line: Value = serde_json::from_str(reply.text.lines().next().unwrap()).expect(&reply.text);
    assert!(reply.is_error && line["code"] == code, "not {code}: {reply}");
    line
}

/// Waits for the notice of `event`.
#[track_caller]
fn notice(server: &Client, event: &str) -> Value {
    server.take_message(event, |it| it["params"]["data"]["event"] == event)["params"].take()
}

fn value_of(app: &mut Fixture, id: &str) -> String {
    app.state(id)["value"].as_str().unwrap().to_owned()
}

/// Begins to type a text that would take minutes, and returns once the app has some of it.
fn begin_typing(s: &mut Stage) -> Pending {
    s.show(scenes::form());
    let call = s.server.begin("Type", json!({"name": "Notes", "text": "a".repeat(90_000)}));
    wait_for("the first characters", || (value_of(&mut s.app, "notes").len() >= 3).then_some(()));
    call
}

/// Begins a slow drag with Ctrl and Shift, and returns once the app has seen the button go down.
fn begin_dragging(s: &mut Stage) -> Pending {
    s.show(scenes::canvas());
    let (from, to) = (s.within("pad", 20, 20), s.within("pad", 480, 340));
    let drag = json!({"drag": true, "from_loc": from, "loc": to, "duration": 10, "modifiers": ["ctrl", "shift"]});
    let call = s.server.begin("Move", drag);
    s.app.expect("down", "pad");
    call
}
