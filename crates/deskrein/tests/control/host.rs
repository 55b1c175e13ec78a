//! The one host of a desktop: shared by servers, and replaced when it fails.

use deskrein_lab::wait_until;

use crate::*;

fn host_pid(server: &Client) -> u64 {
    let now = status(server);
    now["health"]["host_pid"].as_u64().unwrap_or_else(|| panic!("no host: {now}"))
}

fn end(s: &Stage, pid: u64) {
    let pid = pid.to_string();
    match cfg!(windows) {
        true => s.desktop.run("taskkill", &["/F", "/PID", &pid]).unwrap(),
        false => s.desktop.run("sh", &["-c", "kill -KILL $0", &pid]).unwrap(),
    };
}

#[test]
fn a_server_killed_in_mid_drag_leaves_nothing_down() {
    let (mut s, person) = with_config("");
    let _never_answered = begin_dragging(&mut s);
    assert_eq!(person.held().len(), 3, "{:?}", person.held());
    s.server.kill();
    s.app.expect("up", "pad");
    wait_until("every key and button to be up", || person.held().is_empty());
}

#[test]
fn two_servers_typing_at_once_take_turns_and_the_host_outlives_the_first() {
    let (mut s, _) = with_config("");
    s.show(scenes::form());
    let second = serve_in(&s.desktop, s.server.home());
    let [a, b] = ["a", "b"].map(|letter| letter.repeat(60));
    let begin = |server: &Client, text| {
        server.begin("Type", json!({"name": "Notes", "text": text, "caret_position": "end"}))
    };
    let calls = (begin(&s.server, &a), begin(&second, &b));
    s.server.finish(calls.0).ok();
    second.finish(calls.1).ok();
    let both = value_of(&mut s.app, "notes");
    assert!(both == format!("{a}{b}") || both == format!("{b}{a}"), "{both}");

    let host = host_pid(&s.server);
    s.server.close();
    second.call("Click", json!({"name": "Send"})).ok();
    assert_eq!(host_pid(&second), host);
}

#[test]
fn input_stops_with_the_host_and_goes_on_under_the_next() {
    let (mut s, person) = with_config("");
    let call = begin_dragging(&mut s);
    let first = host_pid(&s.server);
    end(&s, first);
    let stopped = s.server.finish(call).has("control host has ended");
    refusal(&stopped, "CONTROL_PREEMPTED");
    s.app.expect("up", "pad");
    assert_eq!(person.held(), [] as [String; 0]);

    s.ok("Click", json!({"name": "Pad"}));
    s.app.expect("down", "pad");
    assert_ne!(host_pid(&s.server), first);
    assert_eq!(status(&s.server)["health"]["recovery_events"], 1);
}

#[test]
#[cfg(target_os = "linux")]
fn a_wedged_host_is_replaced_and_the_last_leaves_with_its_server() {
    let is_gone = |pid: u64| {
        let stat = std::fs::read_to_string(format!("/proc/{pid}/stat"));
        stat.map_or(true, |stat| stat.contains(") Z "))
    };
    let (mut s, _) = with_config("");
    s.show(scenes::target());
    s.ok("Move", json!({"name": "Target"}));
    let first = host_pid(&s.server);
    s.desktop.run("sh", &["-c", "kill -STOP $0", &first.to_string()]).unwrap();
    s.ok("Click", json!({"name": "Target"}));
    s.clicked_once("target");
    let second = host_pid(&s.server);
    assert!(is_gone(first) && !is_gone(second));
    s.server.close();
    wait_until("the host to leave", || is_gone(second));
}

#[test]
#[cfg(target_os = "linux")]
fn the_indicator_is_on_the_screen_only_while_an_agent_acts_and_in_no_result() {
    let (mut s, person) = with_config("");
    s.show(scenes::target());
    let edge = || person.screen().at(1, 700);
    let idle = edge();
    let hover = json!({"tool": "Move", "name": "Target"});
    let call =
        s.server.begin("Batch", json!({"steps": [hover, {"tool": "Wait", "duration": 100}]}));
    wait_until("the border", || edge() != idle);
    assert_eq!(status(&s.server)["state"], "ai");
    let picture = s.ok("Screenshot", json!({"max_width": 1280, "max_height": 800}));
    assert_eq!(picture.image().pixels().at(1, 700), idle);
    assert_eq!(s.snapshot().text.matches("\n- ").count(), 1);
    s.server.cancel(&call);
    wait_until("the border to go", || edge() == idle);
    assert_eq!(status(&s.server)["state"], "ready");
}

#[test]
fn without_control_there_is_no_host() {
    let (mut s, _) = with_config("[control]\nenabled = false\n");
    s.show(scenes::target());
    s.ok("Click", json!({"name": "Target"}));
    s.clicked_once("target");
    assert_eq!(status(&s.server)["state"], "disabled");
    let mut watchful = s.desktop.command(DESKREIN);
    let watchful =
        Client::start(watchful.args(["serve", "--control"]).env("DESKREIN_HOME", s.server.home()));
    let now = status(&watchful);
    assert_eq!((&now["state"], &now["health"]["host_pid"]), (&json!("ready"), &Value::Null));
}
