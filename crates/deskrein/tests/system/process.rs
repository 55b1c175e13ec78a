//! Every process that these tests aim at is one that they started.

use std::env::consts::EXE_SUFFIX;

use deskrein_lab::json;

use crate::lodger::Door;
use crate::{script, server};

/// A name that no other process has, and longer than Linux keeps.
fn unique(tag: &str) -> String {
    format!("lodger-of-test-{}-{tag}{EXE_SUFFIX}", std::process::id())
}

#[test]
fn a_process_is_listed_and_ended_by_its_id() {
    let (client, name) = (server(), unique("id"));
    let door = Door::for_name(&name);
    let (mut child, mut lodger) = door.start();
    let pid = lodger.pid;

    for filter in [name[3..].to_uppercase(), name.replace("lodger", "lodgre")] {
        let list = client.call("Process", json!({"mode": "list", "name": filter})).ok();
        list.has(" shown):\nPID  Name  CPU%  Memory  Command\n").has(&format!("\n{pid}  {name}  "));
    }
    let mistaken = json!({"mode": "kill", "pid": pid, "name": unique("other")});
    client.call("Process", mistaken).refused("NOT_FOUND").has(&name);
    assert!(lodger.is_alive());

    let killed = client.call("Process", json!({"mode": "kill", "pid": pid})).ok();
    killed.has(&format!("Terminated: {name} (PID {pid})")).delivery("delivered_verified");
    assert!(!lodger.is_alive());
    // It is not reaped yet, so its id is still its own.
    client.call("Process", json!({"mode": "kill", "pid": pid})).refused("NOT_FOUND");
    assert!(!child.wait().unwrap().success());
}

#[test]
fn a_filtered_list_shows_command_lines() {
    let (client, name) = (server(), unique("line"));
    let door = Door::for_name(&name);
    let (mut child, lodger) = door.start();
    let list = client.call("Process", json!({"mode": "list", "name": name})).ok();
    assert!(list.line(&format!("{}  {name}  ", lodger.pid)).ends_with("--exact lodger::lodge\""));
    drop(lodger);
    child.wait().unwrap();
}

#[test]
fn a_name_ends_all_that_have_exactly_that_name() {
    let (client, name) = (server(), unique("twin"));
    let (twins, similar) = (Door::for_name(&name), Door::for_name(&unique("twin2")));
    let mut started = [twins.start(), twins.start(), similar.start()];

    let part = client.call("Process", json!({"mode": "kill", "name": unique("twi")}));
    part.refused("NOT_FOUND").has(&format!("Did you mean {name}?"));
    let spelt = name.trim_end_matches(".exe").to_uppercase();
    let killed =
        client.call("Process", json!({"mode": "kill", "name": spelt, "force": "true"})).ok();
    assert_eq!(killed.text.matches(&format!("Force killed: {name} (PID ")).count(), 2);
    assert_eq!(started.each_mut().map(|(_, lodger)| lodger.is_alive()), [false, false, true]);
    for (mut child, lodger) in started {
        drop(lodger);
        child.wait().unwrap();
    }
}

#[test]
fn the_desktops_processes_and_the_server_are_protected() {
    let client = server();
    let name = script(if cfg!(target_os = "macos") { "Dock" } else { "gnome-shell" }, "dwm.exe");
    let door = Door::for_name(name);
    let (mut child, mut lodger) = door.start();
    for pid in [lodger.pid, client.pid()] {
        let refusal = client.call("Process", json!({"mode": "kill", "pid": pid, "force": true}));
        assert!(
            refusal.refused("PROTECTED_PROCESS").text.starts_with("Error: PROTECTED_PROCESS: ")
        );
    }
    assert!(lodger.is_alive());
    drop(lodger);
    child.wait().unwrap();
}

#[test]
fn lists_are_sorted_and_limited() {
    let list = server().call("Process", json!({"mode": "list", "limit": 2})).ok();
    let list = list.has("Processes (2 shown):\nPID  Name  CPU%  Memory\n").has("[truncated: ");
    let megabytes = |row: &str| row.strip_suffix(" MB")?.rsplit(' ').next()?.parse().ok();
    let sizes: Vec<f64> = list.text.lines().filter_map(megabytes).collect();
    assert!(sizes.len() == 2 && sizes[0] >= sizes[1] && sizes[1] > 0.0, "{}", list.text);
}

#[cfg(unix)]
#[test]
fn a_process_that_stays_is_not_reported_as_ended() {
    let (client, door) = (server(), Door::new());
    let command = format!("trap '' TERM; {}", crate::lodger::in_the_foreground());
    crate::start_job(&client, json!({"command": command, "env": door.env()}));
    let mut lodger = door.arrival();
    let asked = client.call("Process", json!({"mode": "kill", "pid": lodger.pid}));
    asked.fails("ACTION_FAILED").has("Still running").has("force=true");
    assert!(lodger.is_alive());
    client.call("Process", json!({"mode": "kill", "pid": lodger.pid, "force": true})).ok();
    assert!(!lodger.is_alive());
}

#[cfg(windows)]
#[test]
fn an_app_is_asked_to_close_its_window() {
    let mut app = std::process::Command::new("winver").spawn().unwrap();
    let (client, pid) = (server(), app.id());
    let wait =
        format!("$p = Get-Process -Id {pid}; while ($p.MainWindowHandle -eq 0) {{ $p.Refresh() }}");
    crate::run(&client, &wait).ok().has("Status Code: 0");
    client.call("Process", json!({"mode": "kill", "pid": pid})).ok().has("Terminated: winver.exe");
    assert_ne!(app.wait().unwrap().code(), Some(1), "1 is the code of a forced end");
}
