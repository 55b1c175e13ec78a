//! The person at the desktop, as remote clients meet them.

use deskrein_lab::fixture::scenes;
use deskrein_lab::{Desktop, DesktopOptions, Fixture, Flavour, Person};

use super::*;
use crate::sign_in::{App, Tokens, page, returned};

#[test]
fn the_owner_answers_at_the_desktop_where_there_is_no_key() {
    let (home, desktop) = (Home::new(), Desktop::start(DesktopOptions::default()).unwrap());
    let line = "--transport streamable-http --port 0 --oauth";
    let server = HttpServer::start(&mut home.adopt(desktop.command(DESKREIN), line));
    let (person, app) = (Person::new(&desktop), App::register(&server));
    assert!(!page(&server, &app.query()).is(200).text.contains("type=\"password\""));
    server.send(app.form("allow", "")).is(403);
    let ask = |allow| {
        let mut browser = Connection::open(server.address);
        browser.write(&app.form("ask", ""));
        wait_for("the prompt", || person.prompt_buttons());
        server.send(app.form("ask", "")).is(429).has("Another request");
        person.answer(allow);
        browser.read().is(303)
    };
    assert_eq!(returned(&ask(false), "error"), "access_denied");
    let tokens = Tokens::of(server.send(app.exchange(&[("code", &returned(&ask(true), "code"))])));
    let mut client = HttpClient::connect(server.address, SESSIONS, &tokens.access);
    client.call("FileSystem", append(&home)).ok();
    assert_eq!(home.read("log"), "x");
    output(home.command("agents revoke").arg("Helper (app.example)"), 0);
    client.call("FileSystem", append(&home)).refused("CALLER_NOT_APPROVED");
}

#[test]
fn a_session_hears_on_its_stream_that_the_person_took_control() {
    let (home, desktop) = (Home::new(), Desktop::start(DesktopOptions::default()).unwrap());
    let (mut app, person) = (Fixture::start(&desktop, &Flavour::all()[0]), Person::new(&desktop));
    app.show(&scenes::form());
    let line = "--transport streamable-http --port 0 --control-idle-timeout 100";
    let server = HttpServer::start(&mut home.adopt(desktop.command(DESKREIN), line));
    let mut client = HttpClient::connect(server.address, SESSIONS, "");
    let mut stream = Connection::open(server.address);
    stream.write(&client.signed(Request::new("GET", "/mcp")));
    stream.read_head().is(200);
    client.call("Click", json!({"name": "Send"})).ok();
    person.press("ctrl+alt+shift+space");
    assert!(stream.event().unwrap().contains("USER_CONTROL"));
    client.call("Click", json!({"name": "Send"})).refused("POLICY_DENIED").has("USER_CONTROL");
}
