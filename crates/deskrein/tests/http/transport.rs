//! Sessions, stateless requests and the old SSE transport.

use deskrein_lab::PROTOCOL_VERSIONS;

use super::*;
use crate::site::{Site, html};

fn status(client: &mut HttpClient) -> String {
    client.call("Session", json!({"mode": "status"})).ok().text
}

#[test]
fn every_protocol_version_works_with_sessions_and_without() {
    let home = Home::new();
    for flags in ["", "--stateless-http"] {
        let server = home.serve(flags);
        assert!(server.log().contains("warning: there is no key"), "{}", server.log());
        for version in PROTOCOL_VERSIONS {
            let mut client = HttpClient::connect(server.address, version, "");
            assert!(client.greeting.to_string().contains(version), "{}", client.greeting);
            assert_eq!(client.session.is_empty(), version == STATELESS || !flags.is_empty());
            client.call("FileSystem", append(&home)).ok();
            client.path = "/mcp/".into();
            let listed = client.ask("tools/list", json!({})).ok().message;
            assert_eq!(listed["result"].get("resultType").is_some(), version == STATELESS);
        }
        server.send(Request::new("GET", "/health")).is(200).has("ok");
    }
    assert_eq!(home.read("log").len(), 2 * PROTOCOL_VERSIONS.len());
}

#[test]
fn an_sse_client_gets_its_answers_on_its_stream_until_it_leaves() {
    let home = Home::new();
    let server = home.serve("--transport sse");
    let mut stream = Connection::open(server.address);
    stream.write(&Request::new("GET", "/sse"));
    stream.read_head().is(200);
    let path = stream.event().unwrap();
    let post = |id: u32, method: &str, params: Value| {
        let message = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        server.send(Request::json(&path, &message))
    };
    let me = json!({"name": "t", "version": "1"});
    post(
        1,
        "initialize",
        json!({"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": me}),
    )
    .is(202);
    assert!(stream.event().unwrap().contains("\"protocolVersion\":\"2024-11-05\""));
    post(2, "tools/call", json!({"name": "FileSystem", "arguments": append(&home)})).is(202);
    assert!(stream.event().unwrap().contains("\"id\":2"));
    assert_eq!(home.read("log"), "x");
    drop(stream);
    wait_until("the session to end", || post(3, "ping", json!({})).status == 404);
}

#[test]
fn stateless_clients_keep_their_state_and_a_name_sets_them_apart() {
    let home = Home::new();
    let server = home.serve_with_key("--stateless-http");
    for version in [SESSIONS, STATELESS] {
        let connect = || HttpClient::connect(server.address, version, KEY);
        let id = format!("mine-{version}");
        connect().call("Session", json!({"mode": "start", "session_id": id})).ok();
        assert!(status(&mut connect()).contains(&id));
        let (mut by_url, mut by_header) = (connect(), connect());
        (by_url.path, by_header.session) = ("/mcp?client=phone".into(), "tablet".into());
        assert!(!status(&mut by_url).contains(&id) && !status(&mut by_header).contains(&id));
    }
}

#[test]
fn a_job_is_its_clients_alone_and_ends_with_its_session() {
    let (home, door) = (Home::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let server = home.serve_with_key("");
    let [mut owner, mut other] =
        [(); 2].map(|()| HttpClient::connect(server.address, SESSIONS, KEY));
    let port = door.local_addr().unwrap().port();
    let (tool, command) = match cfg!(windows) {
        true => (
            "PowerShell",
            format!("$c = [Net.Sockets.TcpClient]::new('127.0.0.1', {port}); sleep 600"),
        ),
        false => ("Shell", format!("bash -c 'exec 3<>/dev/tcp/127.0.0.1/{port}; sleep 600'")),
    };
    owner.call(tool, json!({"command": command, "background": true})).ok().has("job-1");
    door.set_nonblocking(true).unwrap();
    let (mut job, _) = wait_for("the job to run", || door.accept().ok());
    other.call("JobStatus", json!({})).ok().has("Jobs (0)");
    other.call("JobOutput", json!({"job_id": "job-1"})).refused("NOT_FOUND");
    other.call("JobStop", json!({"job_id": "job-1"})).refused("NOT_FOUND");
    owner.call("JobStatus", json!({"job_id": "job-1"})).ok().has("running");

    server.send(owner.signed(Request::new("DELETE", "/mcp"))).is(200);
    server.send(owner.request("ping", json!({}))).is(404);
    job.set_nonblocking(true).unwrap();
    wait_until("the job to end", || {
        let read = std::io::Read::read(&mut job, &mut [0]);
        !read.is_err_and(|cause| cause.kind() == std::io::ErrorKind::WouldBlock)
    });
}

#[test]
fn a_call_is_cancelled_by_a_notice_and_without_a_session_also_by_leaving() {
    for (flags, version) in [("", SESSIONS), ("--stateless-http", SESSIONS), ("", STATELESS)] {
        let home = Home::new();
        let server = home.serve(flags);
        let (mut client, mut write) =
            (HttpClient::connect(server.address, version, ""), append(&home));
        write["tool"] = "FileSystem".into();
        let batch =
            json!({"steps": [write, {"tool": "Wait", "duration": 100}], "idempotency_key": "k"});
        let mut call = Connection::open(server.address);
        call.write(&client.call_request("Batch", batch.clone()));
        wait_until("the first step", || home.read("log") == "x");
        client.call("Batch", batch.clone()).fails("IDEMPOTENT_IN_PROGRESS");
        if version == STATELESS {
            drop(call);
        } else {
            let notice = json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 2}});
            server.send(client.post(&notice)).is(202);
            assert!(!call.read().text.contains("data:"));
        }
        wait_until("the call to be cancelled", || {
            client.call("Batch", batch.clone()).trailer("code") == Some("CANCELLED")
        });
        assert_eq!(home.read("log"), "x");
    }
}

#[test]
fn a_client_with_too_many_calls_is_refused_and_others_are_not() {
    let home = Home::new();
    let server = home.serve("");
    let [mut busy, mut other] = [(); 2].map(|()| HttpClient::connect(server.address, SESSIONS, ""));
    let wait = |id: u32| {
        let params =
            json!({"name": "Wait", "arguments": {"duration": 100}, "_meta": {"progressToken": id}});
        json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params})
    };
    let mut calls = Connection::open(server.address);
    calls.write(&busy.post(&(100..164).map(wait).collect()));
    calls.read_head().is(200);
    server.send(busy.call_request("FileSystem", append(&home))).is(429);
    other.call("FileSystem", append(&home)).ok();
    assert_eq!(home.read("log"), "x");
}

#[test]
fn sampling_goes_out_on_the_calls_stream_and_its_answer_comes_by_a_post() {
    let (home, site) = (Home::new(), Site::start(|_| html("<p>A long story.</p>")));
    let server = HttpServer::start(home.http("").env("DESKREIN_SCRAPE_ALLOW", "localhost"));
    let can = json!({"sampling": {}});
    let mut client = HttpClient::over(Connection::open(server.address), SESSIONS, "", can);
    let mut call = Connection::open(server.address);
    call.write(&client.call_request("Scrape", json!({"url": site.url("/"), "query": "plot"})));
    call.read_head().is(200);
    let asked: Value = serde_json::from_str(&call.event().unwrap()).unwrap();
    assert_eq!(asked["method"], "sampling/createMessage");
    let said =
        json!({"role": "assistant", "model": "m", "content": {"type": "text", "text": "Short."}});
    server.send(client.post(&json!({"jsonrpc": "2.0", "id": asked["id"], "result": said}))).is(202);
    assert!(call.event().unwrap().contains("Short."));
}

#[test]
fn a_batch_of_messages_gets_a_batch_of_answers() {
    let home = Home::new();
    let server = home.serve("");
    let client = HttpClient::connect(server.address, "2025-03-26", "");
    let ping = |id: u32| json!({"jsonrpc": "2.0", "id": id, "method": "ping"});
    let answers = server.send(client.post(&json!([ping(7), ping(8)]))).is(200).json();
    assert_eq!(answers.as_array().unwrap().len(), 2);
    server.send(client.post(&json!([ping(9), ping(9)]))).is(409);
}

#[test]
fn a_malformed_request_is_refused_and_runs_nothing() {
    let home = Home::new();
    let server = home.serve("");
    let mut old = HttpClient::connect(server.address, SESSIONS, "");
    let mut new = HttpClient::connect(server.address, STATELESS, "");
    let call = old.call_request("FileSystem", append(&home));
    let modern = new.call_request("FileSystem", append(&home));
    for (request, status, words) in [
        (call.clone().body("{\"jsonrpc\""), 400, "-32700"),
        (call.clone().body("[]"), 400, "-32600"),
        (call.clone().body(r#"{"jsonrpc":"2.0","id":{},"method":"ping"}"#), 400, "-32600"),
        (call.clone().with("content-type", "text/plain"), 415, "application/json"),
        (call.clone().with("mcp-session-id", "guess"), 404, "initialize"),
        (call.with("mcp-protocol-version", "1999-01-01"), 400, "supported"),
        (modern.clone().with("mcp-name", "Wait"), 400, "-32020"),
        (modern.with("mcp-method", "tools/list"), 400, "-32020"),
        (
            Request::json("/mcp", &json!({"jsonrpc": "2.0", "id": 1, "method": "ping"})),
            400,
            "Session",
        ),
        (Request::new("GET", "/mcp"), 405, "POST"),
        (Request::new("GET", "/"), 404, "/mcp"),
    ] {
        server.send(request).is(status).has(words);
    }
    assert_eq!(home.read("log"), "");
}

#[test]
fn the_stalest_idle_session_makes_way_and_one_at_work_does_not() {
    let home = Home::new();
    let server = HttpServer::start(home.http("").env("DESKREIN_MAX_SESSIONS", "2"));
    let connect = || HttpClient::connect(server.address, SESSIONS, "");
    let (mut working, mut idle) = (connect(), connect());
    let _first = begin(&server, &mut working, "Wait", json!({"duration": 100}));
    status(&mut idle);
    let mut new = connect();
    server.send(idle.request("ping", json!({}))).is(404);
    let _second = begin(&server, &mut new, "Wait", json!({"duration": 100}));
    server.send(hello()).is(503).has("max_sessions");
    status(&mut working);
}

#[test]
fn connections_that_stall_make_way_for_one_that_calls() {
    let home = Home::new();
    let server = HttpServer::start(home.http("").env("DESKREIN_MAX_CONNECTIONS", "4"));
    let mut client = HttpClient::connect(server.address, STATELESS, "");
    let mut running = begin(&server, &mut client, "Wait", json!({"duration": 100}));
    let stall = |_| {
        let mut connection = Connection::open(server.address);
        connection.write(&hello().with("content-length", "9999"));
        connection
    };
    let mut stalled: Vec<_> = (0..8).map(stall).collect();
    server.send(hello()).is(200);
    assert!(stalled[0].is_closed_next());
    assert!(running.event().is_some() && running.event().is_some());
}
