//! Grants, tokens and scopes.

use base64::Engine;
use deskrein_lab::fixture::scenes;
use deskrein_lab::{Desktop, DesktopOptions, Fixture, Flavour};

use super::*;
use crate::sign_in::{App, REDIRECT, Tokens, VERIFIER, page, returned};

const PUBLIC: &str = "--public-url https://pc.example";

#[test]
fn a_client_finds_its_way_from_the_challenge_to_a_call() {
    let home = Home::new();
    let server = home.serve_with_key(PUBLIC);
    let follow = |url: &str| {
        server.send(Request::new("GET", url.strip_prefix("https://pc.example").unwrap())).is(200)
    };
    let challenge = server.send(hello()).is(401).header("www-authenticate").to_owned();
    let resource = follow(challenge.split('"').nth_back(1).unwrap()).json();
    assert_eq!(resource["resource"], "https://pc.example/mcp");
    let issuer = resource["authorization_servers"][0].as_str().unwrap();
    let metadata = follow(&format!("{issuer}/.well-known/oauth-authorization-server")).json();
    assert_eq!(metadata["code_challenge_methods_supported"], json!(["S256"]));

    let app = App::register(&server);
    let url = format!("{}?{}", metadata["authorization_endpoint"].as_str().unwrap(), app.query());
    let consent = follow(&url).has("Helper").has("<b>app.example</b>");
    assert!(consent.header("content-security-policy").contains("frame-ancestors 'none'"));
    let back = server.send(app.form("allow", KEY)).is(303);
    assert!(back.header("location").starts_with(&format!("{REDIRECT}?")));
    assert_eq!([returned(&back, "state"), returned(&back, "iss")], ["a%26b", &encode(issuer)]);
    let fields = [("code", &*returned(&back, "code")), ("resource", "https://pc.example/mcp")];
    let tokens = Tokens::of(server.send(app.exchange(&fields)));
    HttpClient::connect(server.address, SESSIONS, &tokens.access)
        .call("FileSystem", append(&home))
        .ok();
    assert_eq!(home.read("log"), "x");
}

#[test]
fn without_the_owner_there_is_no_code() {
    let home = Home::new();
    let server = home.serve_with_key("");
    let app = App::register(&server);
    server.send(hello_with(&app.id)).is(401);
    server.send(app.exchange(&[("grant_type", "client_credentials")])).is(400);
    server.send(app.exchange(&[("code", "guess")])).is(400).has("invalid_grant");
    for key in ["", "wrong"] {
        server.send(app.form("allow", key)).is(403).has("not the key");
    }
    server.send(app.form("allow", KEY).with("origin", "https://page.example")).is(403);
    for decision in ["deny", "yes"] {
        assert_eq!(returned(&server.send(app.form(decision, KEY)), "error"), "access_denied");
    }
    if cfg!(target_os = "linux") {
        (0..3).for_each(|_| drop(server.send(app.form("ask", "")).is(503).has("cannot show")));
        server.send(app.form("ask", "")).is(429).has("too often");
    }
    assert!(output(&mut home.command("auth --list"), 0).contains("Grants: 0"));
}

#[test]
fn a_bad_request_for_a_grant_gets_a_page_and_is_sent_nowhere() {
    let home = Home::new();
    let server = home.serve_with_key("");
    let query = App::register(&server).query();
    for (bad, words) in [
        (query.replace("done", "done%2F"), "redirect_uri"),
        (query.replace("app.example", "app.example.test"), "redirect_uri"),
        (query.replace("client_id=", "client_id=x"), "not registered"),
        (query.replace("S256", "plain"), "S256"),
        (query.replace("code_challenge=", "other="), "S256"),
        (query.replace("=code", "=token"), "response_type"),
        (format!("{query}&resource=https://other.example/mcp"), "another server"),
        (format!("{query}&redirect_uri=https://other.example"), "twice"),
    ] {
        assert_eq!(page(&server, &bad).is(400).has(words).header("location"), "");
        let fields = [("request", &*bad), ("decision", "allow"), ("key", KEY), ("observe", "on")];
        server.send(Request::form("/oauth/consent", &fields)).is(400);
    }
    let register = |metadata| server.send(Request::json("/oauth/register", &metadata));
    register(json!({"redirect_uris": ["http://app.example/"]})).is(400).has("invalid_redirect_uri");
    let client =
        register(json!({"client_name": "<b>\"Bold\"\n", "redirect_uris": [REDIRECT]})).json();
    let query = App::named(client["client_id"].as_str().unwrap()).query()
        + "&x='<i>'".replace('<', "%3C").replace('>', "%3E").as_str();
    assert!(!page(&server, &query).is(200).has("bBold").text.contains("x='"));
}

#[test]
fn a_code_works_once_for_its_own_client_verifier_redirect_and_resource() {
    let home = Home::new();
    let server = home.serve_with_key("");
    let (app, other) = (App::register(&server), App::register(&server));
    for (wrong, code) in [
        (("code_verifier", &*VERIFIER.to_lowercase()), "invalid_grant"),
        (("code_verifier", ""), "invalid_request"),
        (("redirect_uri", "https://app.example/else"), "invalid_grant"),
        (("client_id", &other.id), "invalid_grant"),
        (("resource", "https://other.example/mcp"), "invalid_target"),
    ] {
        server.send(app.exchange(&[("code", &app.code(&server)), wrong])).is(400).has(code);
    }
    let exchange = app.exchange(&[("code", &app.code(&server))]);
    let tokens = Tokens::of(server.send(exchange.clone()));
    server.send(hello_with(&tokens.access)).is(200);
    server.send(exchange).is(400).has("invalid_grant");
    server.send(hello_with(&tokens.access)).is(401);
}

#[test]
fn a_refresh_token_rotates_and_its_replay_ends_the_grant() {
    let home = Home::new();
    let server = home.serve_with_key("");
    let (app, other) = (App::register(&server), App::register(&server));
    let first = app.sign_in(&server);
    server.send(hello_with(&first.refresh)).is(401);
    server.send(app.refresh(&first.access)).is(400);
    server.send(other.refresh(&first.refresh)).is(400);
    let second = Tokens::of(server.send(app.refresh(&first.refresh)));
    server.send(hello_with(&second.access)).is(200);
    server.send(app.refresh(&first.refresh)).is(400).has("invalid_grant");
    server.send(hello_with(&second.access)).is(401);
    server.send(app.refresh(&second.refresh)).is(400);
}

#[test]
fn an_expired_token_is_refused_and_can_be_refreshed() {
    let home = Home::new();
    let mut command = home.http(&format!("--auth-key {KEY}"));
    let server = HttpServer::start(command.env("DESKREIN_OAUTH_TOKEN_SECONDS", "1"));
    let app = App::register(&server);
    let tokens = app.sign_in(&server);
    let probe =
        Request::new("GET", "/mcp").with("authorization", &format!("Bearer {}", tokens.access));
    wait_until("the token to expire", || server.send(probe.clone()).status == 401);
    Tokens::of(server.send(app.refresh(&tokens.refresh)));
}

#[test]
fn the_client_or_the_owner_revokes_a_grant_at_once() {
    let home = Home::new();
    let server = home.serve_with_key("");
    let (app, other) = (App::register(&server), App::register(&server));
    let [first, second, third] = [(); 3].map(|()| app.sign_in(&server));
    let revoke = |by: &App, token| {
        server
            .send(Request::form("/oauth/revoke", &[("client_id", &by.id), ("token", token)]))
            .is(200)
    };
    revoke(&other, &first.access);
    server.send(hello_with(&first.access)).is(200);
    revoke(&app, &first.refresh);
    revoke(&app, &second.access);
    server.send(hello_with(&first.access)).is(401);
    server.send(app.refresh(&second.refresh)).is(400);

    let mut client = HttpClient::connect(server.address, SESSIONS, &third.access);
    let listed = output(&mut home.command("auth --list"), 0);
    assert!(listed.contains("Grants: 1") && listed.contains("Helper (app.example)"), "{listed}");
    output(&mut home.command("auth --revoke nothing"), 2);
    output(
        &mut home.command(&format!("auth --revoke {}", &listed.lines().nth(1).unwrap()[..8])),
        0,
    );
    server.send(client.request("ping", json!({}))).is(401);
}

#[test]
fn tokens_are_kept_as_hashes_and_outlast_a_restart_but_not_a_new_address() {
    let home = Home::new();
    let server = home.serve_with_key(PUBLIC);
    let app = App::register(&server);
    let tokens = app.sign_in(&server);
    drop(server);
    let kept = home.read("state/oauth.json");
    let mut secrets = tokens.refresh.split('.').chain([&*tokens.access, KEY]);
    assert!(
        kept.contains("\"version\": 1") && secrets.all(|it| !kept.contains(&it[4..])),
        "{kept}"
    );

    let elsewhere = home.serve_with_key("--public-url https://other.example");
    elsewhere.send(hello_with(&tokens.access)).is(401);
    elsewhere.send(app.refresh(&tokens.refresh)).is(400);
    let again = home.serve_with_key(PUBLIC);
    again.send(hello_with(&tokens.access)).is(200);
    Tokens::of(again.send(app.refresh(&tokens.refresh)));

    for (text, words) in [("{\"version\": 2}", "newer"), (&kept[..40], "damaged")] {
        fs::write(home.path("state/oauth.json"), text).unwrap();
        again.send(hello_with(&tokens.access)).is(401);
        assert!(output(&mut home.http("--oauth"), 2).contains(words));
    }
}

#[test]
fn a_client_with_a_secret_must_show_it() {
    let home = Home::new();
    let flags = format!(
        "--oauth-client-id desk --oauth-client-secret a+b/c --oauth-redirect-uris {REDIRECT}"
    );
    let server = home.serve_with_key(&flags);
    let metadata = json!({"redirect_uris": [REDIRECT]});
    let made = server.send(Request::json("/oauth/register", &metadata)).is(201).json();
    let [id, secret] = ["client_id", "client_secret"].map(|name| made[name].as_str().unwrap());
    for (app, secret) in [(App::named("desk"), "a+b/c"), (App::named(id), secret)] {
        let code = app.code(&server);
        for wrong in ["", "other"] {
            server.send(app.exchange(&[("code", &code), ("client_secret", wrong)])).is(401);
        }
        let tokens =
            Tokens::of(server.send(app.exchange(&[("code", &code), ("client_secret", secret)])));
        let pair = base64::engine::general_purpose::STANDARD.encode(format!(
            "{}:{}",
            app.id,
            encode(secret)
        ));
        Tokens::of(
            server
                .send(app.refresh(&tokens.refresh).with("authorization", &format!("Basic {pair}"))),
        );
    }

    // As the older servers had it: any address on loopback, and JSON to the token endpoint.
    let local = App { redirect: "http://localhost:4711/cb".into(), ..App::named("desk") };
    let body = json!({
        "grant_type": "authorization_code", "code": local.code(&server), "code_verifier": VERIFIER,
        "client_id": "desk", "client_secret": "a+b/c",
    });
    Tokens::of(server.send(Request::json("/oauth/token", &body)));
    let foreign = App { redirect: "https://other.example/".into(), ..local };
    page(&server, &foreign.query()).is(400).has("oauth_redirect_uris");
}

#[test]
fn another_clients_session_id_finds_nothing() {
    let home = Home::new();
    let server = home.serve_with_key("");
    let [first, second] = [(); 2].map(|()| App::register(&server).sign_in(&server).access);
    let mut owner = HttpClient::connect(server.address, SESSIONS, &first);
    for bearer in [&*second, KEY] {
        let theirs = |request: Request| request.with("authorization", &format!("Bearer {bearer}"));
        server.send(theirs(owner.call_request("FileSystem", append(&home)))).is(404);
        server.send(theirs(owner.signed(Request::new("GET", "/mcp")))).is(404);
        server.send(theirs(owner.signed(Request::new("DELETE", "/mcp")))).is(404);
    }
    owner.call("FileSystem", append(&home)).ok();
    assert_eq!(home.read("log"), "x");
}

#[test]
fn too_little_scope_is_a_403_that_names_it_and_no_step_runs() {
    let (home, desktop) = (Home::new(), Desktop::start(DesktopOptions::default()).unwrap());
    let mut fixture = Fixture::start(&desktop, &Flavour::all()[0]);
    fixture.show(&scenes::form());
    let line = format!("--transport streamable-http --port 0 --auth-key {KEY}");
    let server = HttpServer::start(&mut home.adopt(desktop.command(DESKREIN), &line));
    let app = App::register(&server);
    let token = |scope| App { scope, ..app.clone() }.sign_in(&server).access;
    let (click, mut write) = (json!({"tool": "Click", "name": "Send"}), append(&home));
    write["tool"] = "FileSystem".into();
    let cases = [
        ("observe", "Click", json!({"name": "Send"}), "observe desktop"),
        ("observe", "Screenshot", json!({"save_path": home.path("a.png")}), "observe system"),
        ("observe", "FileSystem", json!({"mode": "info", "path": home.path("")}), "observe system"),
        ("system", "Snapshot", json!({}), "observe system"),
        (
            "desktop",
            "App",
            json!({"mode": "launch_executable", "executable": DESKREIN}),
            "desktop system",
        ),
        ("desktop", "batch", json!({"steps": json!([click, write]).to_string()}), "desktop system"),
    ];
    for (scope, tool, arguments, needed) in cases {
        let mut client = HttpClient::connect(server.address, STATELESS, &token(scope));
        let refused = server.send(client.call_request(tool, arguments)).is(403);
        let expected = format!("error=\"insufficient_scope\", scope=\"{needed}\"");
        assert!(refused.header("www-authenticate").contains(&expected), "{refused:?}");
    }
    assert_eq!(home.read("log"), "");
    assert!(fixture.events().iter().all(|event| event["event"] != "click"));

    // With more scope it is the same client, in the same session, with the same refs.
    let mut client = HttpClient::connect(server.address, SESSIONS, &token("observe"));
    let send = client.call("Snapshot", json!({})).ok().ref_of("\"Send\"");
    let mut stranger = HttpClient::connect(server.address, SESSIONS, KEY);
    stranger.call("Click", json!({"ref": send})).refused("STALE_REF");
    client.bearer = token("desktop");
    client.call("Click", json!({"ref": send})).ok();
    fixture.expect("click", "send");
}

#[test]
fn a_token_has_no_more_than_was_asked_for_and_ticked() {
    let home = Home::new();
    let server = home.serve_with_key("");
    let app = App { scope: "observe system offline_access", ..App::register(&server) };
    let query = app.query();
    let fields = [
        ("request", &*query),
        ("decision", "allow"),
        ("key", KEY),
        ("observe", "on"),
        ("desktop", "on"),
    ];
    let code = returned(&server.send(Request::form("/oauth/consent", &fields)), "code");
    let granted = server.send(app.exchange(&[("code", &code)])).has("\"scope\":\"observe\"");
    let refresh = Tokens::of(granted).refresh;
    let ask = |scope| {
        app.exchange(&[
            ("grant_type", "refresh_token"),
            ("refresh_token", &refresh),
            ("scope", scope),
        ])
    };
    server.send(ask("system")).is(400).has("invalid_scope");
    server.send(ask("observe system")).is(200).has("\"scope\":\"observe\"");
}
