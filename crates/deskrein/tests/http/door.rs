//! Who is let in: the key, addresses, Host, Origin and size.

use super::*;

#[test]
fn an_exposed_server_does_not_start_without_a_key() {
    let home = Home::new();
    // With a certificate that is not there, no mistake in the check could make it listen.
    let never = "--ssl-certfile none.pem --ssl-keyfile none.pem";
    for exposed in ["--host 0.0.0.0", "--host ::", "--public-url https://pc.example"] {
        let refusal = output(&mut home.http(&format!("{exposed} {never}")), 2);
        assert!(refusal.contains("Run `deskrein auth`"), "{refusal}");
        for leave in ["--auth-key k", "--oauth", "--allow-insecure-remote"] {
            let next = output(&mut home.http(&format!("{exposed} {never} {leave}")), 2);
            assert!(next.contains("none.pem"), "{next}");
        }
    }
}

#[test]
fn settings_that_cannot_work_stop_the_start() {
    let (home, taken) = (Home::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    for (flags, words) in [
        ("--ssl-certfile c.pem", "go together"),
        ("--oauth-client-id a", "go together"),
        ("--cors-origins *", "wildcard"),
        ("--ip-allowlist 10.0.0.0/33", "no address or range"),
        (&format!("--port {}", taken.local_addr().unwrap().port()), "another --port"),
    ] {
        let refusal = output(&mut home.http(flags), 2);
        assert!(refusal.contains(words), "{refusal}");
    }
}

#[test]
fn only_the_key_opens_any_path() {
    let home = Home::new();
    let server = home.serve_with_key("--debug");
    let missing = server.send(hello()).is(401);
    let metadata = format!("resource_metadata=\"{}/.well-known/oauth-protected", server.base());
    assert!(missing.header("www-authenticate").contains(&metadata), "{missing:?}");
    assert!(!missing.header("www-authenticate").contains("error="));
    for wrong in [&KEY[1..], &format!("{KEY}x"), &KEY.to_uppercase(), "dra_unknown"] {
        let refused = server.send(hello_with(wrong)).is(401);
        assert!(refused.header("www-authenticate").contains("error=\"invalid_token\""));
    }
    server.send(Request::json(&format!("/mcp?access_token={KEY}"), &json!({}))).is(401);
    server.send(Request::new("GET", "/sse")).is(401);
    server.send(Request::json("/messages/?session_id=1", &json!({}))).is(401);
    server.send(Request::new("GET", "/health")).is(200);
    server.send(hello().with("authorization", &format!("bearer  {KEY}"))).is(200);
    wait_until("the log", || server.log().contains("POST \"/mcp\" 200"));
    assert!(!server.log().contains(KEY));
}

#[test]
fn guessing_locks_out_the_guesser_and_nobody_else_behind_the_proxy() {
    let home = Home::new();
    let mut command = home.http("--auth-key short --public-url https://pc.example");
    let server = HttpServer::start(command.env("DESKREIN_MAX_FAILED_ATTEMPTS", "2"));
    let from = |address, key| server.send(hello_with(key).with("x-forwarded-for", address));
    from("10.0.0.1", "a").is(401);
    from("10.0.0.1", "b").is(401);
    assert!(from("10.0.0.1", "c").is(429).header("retry-after").parse::<u32>().is_ok());
    from("10.0.0.2, 10.0.0.1", "short").is(429);
    from("10.0.0.1", "dra_expired").is(401);
    from("10.0.0.2", "short").is(200);
}

#[test]
fn without_a_key_only_this_machines_own_programs_are_served() {
    let home = Home::new();
    let server = home.serve("");
    for (name, value, code) in [
        ("x-forwarded-for", "127.0.0.1", "key_needed"),
        ("forwarded", "for=10.0.0.1", "key_needed"),
        ("tailscale-user-login", "ada", "key_needed"),
        ("host", "page.example", "host_not_allowed"),
        ("host", "localhost.page.example", "host_not_allowed"),
        ("origin", "https://page.example", "origin_not_allowed"),
        ("origin", "http://127.0.0.1:1", "origin_not_allowed"),
        ("origin", "null", "origin_not_allowed"),
    ] {
        server.send(hello().with(name, value)).is(403).has(code);
    }
    server.send(hello().with("origin", &server.base())).is(200);
    server.send(hello().with("host", "LOCALHOST:1")).is(200);
    server.send(Request::new("GET", "/sse").with("sec-fetch-site", "cross-site")).is(406);
    server.send(Request::json("/oauth/register", &json!({}))).is(404);
}

#[test]
fn behind_a_proxy_the_public_name_and_path_are_ours_and_no_other() {
    let home = Home::new();
    let server = home.serve_with_key("--public-url https://pc.example/desk/mcp");
    let proxied = || hello_with(KEY).with("x-forwarded-for", "10.0.0.1");
    server.send(proxied()).is(200);
    server.send(proxied().with("host", "pc.example").with("origin", "https://pc.example")).is(200);
    server.send(proxied().with("host", "other.example")).is(403);
    server.send(proxied().with("origin", "http://pc.example")).is(403);
    server.send(Request::new("GET", "/desk/health")).is(200);
    let path = "/.well-known/oauth-protected-resource/desk/mcp";
    let metadata = server.send(Request::new("GET", path)).is(200).json();
    assert_eq!(metadata["resource"], "https://pc.example/desk/mcp");
}

#[test]
fn the_allowlist_believes_a_forwarded_address_only_from_a_declared_proxy() {
    let home = Home::new();
    let from = |address| hello_with(KEY).with("x-forwarded-for", address);
    let direct = home.serve_with_key("--ip-allowlist 10.1.0.0/16,fd00::/8");
    direct.send(from("10.1.0.1")).is(403).has("ip_allowlist");
    direct.send(Request::new("GET", "/health")).is(403);
    home.serve_with_key("--ip-allowlist 127.0.0.1").send(hello_with(KEY)).is(200);
    let proxied =
        home.serve_with_key("--ip-allowlist 10.1.0.0/16,fd00::/8 --public-url https://pc.example");
    proxied.send(from("fd00::5")).is(200);
    proxied.send(from("10.1.0.1, 10.2.0.1")).is(403);
}

#[test]
fn a_listed_origin_gets_cors_and_still_needs_the_key() {
    let home = Home::new();
    let server = home.serve_with_key("--cors-origins https://App.example/");
    let preflight =
        Request::new("OPTIONS", "/mcp").with("access-control-request-headers", "authorization");
    let allowed = server.send(preflight.clone().with("origin", "https://app.example")).is(200);
    assert_eq!(allowed.header("access-control-allow-origin"), "https://app.example");
    assert_eq!(allowed.header("access-control-allow-headers"), "authorization");
    let foreign = server.send(preflight.with("origin", "https://app.example:444")).is(403);
    assert_eq!(foreign.header("access-control-allow-origin"), "");
    let challenge = server.send(hello().with("origin", "https://app.example")).is(401);
    assert!(challenge.header("access-control-expose-headers").contains("www-authenticate"));
}

#[test]
fn an_oversized_body_is_refused_whether_or_not_it_says_so() {
    let home = Home::new();
    let server = HttpServer::start(home.http("").env("DESKREIN_MAX_BODY_BYTES", "2000"));
    server.send(hello().with("content-length", "5000000000")).is(413);
    server.send(hello().body(vec![b' '; 300_000])).is(413).has("2000 bytes");
    let chunks = format!("3e8\r\n{}\r\n", " ".repeat(1000)).repeat(3) + "0\r\n\r\n";
    server.send(hello().with("transfer-encoding", "chunked").body(chunks)).is(413);
    server.send(hello()).is(200);
}
