//! A request that is sent again does its work once.

use deskrein_lab::fixture::scenes;
use deskrein_lab::{Desktop, DesktopOptions, Fixture, Flavour};

use super::*;
use crate::sign_in::App;

#[test]
fn a_click_whose_answer_was_lost_is_not_made_again() {
    let (home, desktop) = (Home::new(), Desktop::start(DesktopOptions::default()).unwrap());
    let mut app = Fixture::start(&desktop, &Flavour::all()[0]);
    app.show(&scenes::form());
    let line = "--transport streamable-http --port 0";
    let server = HttpServer::start(&mut home.adopt(desktop.command(DESKREIN), line));
    let mut client = HttpClient::connect(server.address, SESSIONS, "");
    let click = json!({"name": "Send", "idempotency_key": "order-1"});
    let mut lost = Connection::open(server.address);
    lost.write(&client.call_request("Click", click.clone()));
    app.expect("click", "send");
    drop(lost);

    let repeated = wait_for("the first call to end", || {
        Some(client.call("Click", click.clone()))
            .filter(|r| r.trailer("code") != Some("IDEMPOTENT_IN_PROGRESS"))
    });
    repeated.ok().has("Order sent").has(" @e");
    client
        .call("ControlStatus", json!({"call_id": "call-1"}))
        .ok()
        .has("\"Click\"")
        .has("delivered");
    let mut reconnected = HttpClient::connect(server.address, SESSIONS, "");
    reconnected.call("ControlStatus", json!({})).ok().has("succeeded").has("other_session");
    reconnected.call("Click", click).ok().has("nothing ran again").lacks(" @e");
    assert!(app.events().iter().all(|event| event["event"] != "click"));

    let mut stateless = HttpClient::connect(server.address, STATELESS, "");
    let name = stateless.call("Snapshot", json!({})).ok().ref_of("textbox \"Name\"");
    let mut later = HttpClient::connect(server.address, STATELESS, "");
    later.call("Type", json!({"ref": name, "text": "Ada"})).ok();
    app.expect_value("name", "Ada");
}

#[test]
fn a_key_belongs_to_one_credential_and_one_call_in_a_batch_too() {
    let home = Home::new();
    let server = home.serve_with_key("");
    let mut client = HttpClient::connect(server.address, STATELESS, KEY);
    let mut write = append(&home);
    write["idempotency_key"] = "1".into();
    let first = client.call("FileSystem", write.clone()).ok();
    write["append"] = "yes".into();
    assert_eq!(client.call("filesystem", write.clone()).text, first.text);
    let mut step = write.clone();
    step["tool"] = "FileSystem".into();
    client.call("Batch", json!({"steps": [step]})).ok();
    assert_eq!(home.read("log"), "x");

    let token = App::register(&server).sign_in(&server).access;
    HttpClient::connect(server.address, STATELESS, &token).call("FileSystem", write.clone()).ok();
    write["content"] = "y".into();
    client.call("FileSystem", write).refused("INVALID_ARGS").has("another call");
    assert_eq!(home.read("log"), "xx");

    for tool in client.ask("tools/list", json!({})).message["result"]["tools"].as_array().unwrap() {
        let has_key = tool["inputSchema"]["properties"].get("idempotency_key").is_some();
        assert_eq!(has_key, tool["annotations"]["readOnlyHint"] == false, "{}", tool["name"]);
    }
}
