//! Wait and WaitFor.

use std::net::TcpListener;

use deskrein_check::scenarios::waiting::*;

use crate::stage::*;

on_each_flavour!(a_wait_ends_when_the_app_changes);

#[test]
fn windows_are_awaited() {
    let s = &mut *Stage::any();
    s.show(scenes::form());
    let open = scenes::window("extra", "Lab extra", [700, 100, 200, 100], vec![]);
    comes_true(s, json!({"condition": "window_title", "text": "lab EXTRA"}), open);
    s.app.expect_state("extra", "active", true);
    let active = json!({"condition": "active_window", "window_name": "Lab form"});
    comes_true(s, active, json!({"do": "focus", "id": "name"}));
    let gone = json!({"condition": "title", "text": "Lab extra", "absent": "true"});
    comes_true(s, gone, json!({"do": "close", "id": "extra"}));
}

#[test]
fn every_spelling_of_a_condition_is_understood() {
    let s = &mut *Stage::any();
    s.show(scenes::form());
    s.app.send(json!({"do": "focus", "id": "notes"}));
    for (condition, text) in [
        ("text", "gift"),
        ("Text-Exists", "Lab form"),
        ("window", "Lab form"),
        ("window_exists", "Lab form"),
        ("element", "Send"),
        ("enabled", "Send"),
        ("focused", "Notes"),
    ] {
        s.ok("WaitFor", json!({"condition": condition, "text": text, "interval": 0.05}));
    }
    let _front = s.show_another(scenes::twins());
    s.ok("WaitFor", json!({"condition": "element", "text": "Send", "window_name": "form"}));
    let elsewhere =
        json!({"condition": "element", "text": "Send", "window_name": "twins", "timeout": 0.05});
    s.call("WaitFor", elsewhere).fails("TIMEOUT");
    s.invalid(
        "WaitFor",
        [
            json!({}),
            json!({"condition": "sunshine", "text": "a"}),
            json!({"condition": "text_exists"}),
            json!({"condition": "text_exists", "text": "a", "timeout": 121}),
            json!({"condition": "text_exists", "text": "a", "interval": 6}),
            json!({"condition": "text_exists", "text": "a", "port": 80}),
            json!({"condition": "tcp_port_open"}),
            json!({"condition": "tcp_port_open", "port": 65536}),
            json!({"condition": "process_running"}),
        ],
    );
}

#[test]
fn a_result_claims_no_more_than_was_seen() {
    let s = &mut *Stage::any();
    s.show(scenes::form());
    let expect = json!({"condition": "text", "text": "Button", "timeout": 0.05}).to_string();
    s.call("Invoke", json!({"name": "Send", "expect": expect})).fails("TIMEOUT");
    s.clicked_once("send");
    s.ok("WaitFor", json!({"condition": "text", "text": "Button"}));

    let misspelt =
        json!({"condition": "text", "text": "Send", "window_name": "Lab from", "absent": true});
    s.ok("WaitFor", misspelt).has("no such window").lacks("gone");
}

#[test]
fn ports_and_processes_need_no_desktop() {
    let server = Client::start(&mut headless());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    for condition in ["tcp_port_open", "port", "tcp"] {
        server
            .call("WaitFor", json!({"condition": condition, "port": port, "host": "127.0.0.1"}))
            .ok();
    }
    let closed =
        |timeout| json!({"condition": "port", "port": port, "absent": true, "timeout": timeout});
    server.call("WaitFor", closed(0.05)).fails("TIMEOUT");
    let waiting = server.begin("WaitFor", closed(30.0));
    drop(listener);
    server.finish(waiting).ok();

    let this_test = std::env::current_exe().unwrap();
    let name = this_test.file_name().unwrap().to_str().unwrap();
    server.call("WaitFor", json!({"condition": "process_running", "process_name": name})).ok();
    server.call("WaitFor", json!({"condition": "process", "text": name.to_uppercase()})).ok();
    let none = json!({"condition": "process", "process_name": "no-such-program", "timeout": 0.05});
    server.call("WaitFor", none).fails("TIMEOUT");
}

#[test]
fn wait_takes_at_least_its_time() {
    let server = Client::start(&mut headless());
    assert!(server.call("Wait", json!({"duration": "0.2"})).ok().elapsed.as_millis() >= 200);
    for duration in [json!(-1), json!("soon"), json!(1e12), json!(null)] {
        server.call("Wait", json!({"duration": duration})).refused("INVALID_ARGS");
    }
}
