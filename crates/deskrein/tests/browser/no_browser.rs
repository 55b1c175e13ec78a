//! What holds with no browser at all.

use std::io::Write;
use std::net::TcpListener;

use deskrein_lab::{Client, Scratch, Site, Value, json};

use crate::{DEAD_END, attaching, searching};

fn server() -> Client {
    Client::start(&mut attaching(&DEAD_END.to_string()))
}

/// The parameters of the servers that we replace: `name`, `name!` if required, or `name=default`.
const TOOLS: [(&str, &str); 19] = [
    ("Connect", "cdp_url"),
    ("Navigate", "url! wait_until=load timeout_ms=30000 page_id"),
    ("ManageTabs", "action=list page_id url"),
    ("GetPageSnapshot", "selector format_type=clean_html max_length=15000 page_id"),
    ("QueryElements", "selector! attributes limit=50 page_id"),
    (
        "Interact",
        "action! selector value key delay_ms=500 timeout_ms=10000 page_id target_x target_y \
         steps=20 step_delay_ms=0 hold_ms=0 waypoints start_x start_y",
    ),
    ("TakeScreenshot", "selector full_page save_path page_id"),
    ("Highlight", "selector! color=#ef4444 duration_ms=5000 scroll_into_view=true page_id"),
    ("EvaluateScript", "script! arg page_id"),
    ("GetCssStyles", "selector! properties page_id"),
    ("GetComputedStyle", "selector! include_pseudo=true include_animations=true page_id"),
    ("GetMatchedStyles", "selector! page_id"),
    ("GetAccessibilityTree", "max_depth=30 page_id root_node_id"),
    ("ListConsoleMessages", "level limit=50 clear"),
    ("ListNetworkRequests", "filter_url resource_type status_code limit=50 clear"),
    ("GetNetworkDetails", "request_id_or_url! include_body=true max_body_chars=20000 page_id"),
    ("GetStorage", "types page_id"),
    ("ListPageSources", "filter_text page_id"),
    ("GetSourceText", "source_id! kind=script max_chars=50000 page_id"),
];

#[test]
fn every_parameter_is_declared_with_its_default() {
    let listed = server().tools();
    for (name, parameters) in TOOLS {
        let name = format!("Browser_{name}");
        let schema = &listed.iter().find(|tool| tool["name"] == name).expect(&name)["inputSchema"];
        for parameter in parameters.split_whitespace() {
            let (key, default) = parameter.split_once('=').unwrap_or((parameter, "null"));
            let declared = &schema["properties"][key.trim_end_matches('!')];
            assert!(declared.is_object(), "{name} lacks {key}");
            assert_eq!(declared["default"].to_string().trim_matches('"'), default, "{name} {key}");
        }
        let required: Vec<_> =
            parameters.split_whitespace().filter_map(|p| p.strip_suffix('!')).collect();
        assert_eq!(schema.get("required").unwrap_or(&json!([])), &json!(required), "{name}");
    }
}

#[test]
fn the_failure_says_what_to_switch_on() {
    let home = Scratch::new().unwrap();
    let reply =
        Client::start(&mut searching(home.path())).call("Browser_GetPageSnapshot", json!({}));
    let reply = reply.fails("BROWSER_NOT_DEBUGGABLE").has("chrome://inspect").has("launch=true");
    assert_eq!(reply.has(&DEAD_END.to_string()).trailer("retry"), Some("manual"));

    let site = Site::start(|_| Site::page("no browser"));
    let reply = server().call("Browser_Connect", json!({"cdp_url": site.url("")}));
    reply.fails("BROWSER_NOT_DEBUGGABLE").has("no debuggable browser");
    let mut command = attaching(&DEAD_END.to_string());
    let server = Client::start(command.env("DESKREIN_BROWSER", home.path().join("absent")));
    server.call("Browser_Connect", json!({"launch": true, "headless": true})).refused("NOT_FOUND");
}

#[test]
fn a_person_who_says_no_is_not_asked_again() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("ws://{}/devtools/browser/a", listener.local_addr().unwrap());
    let server = server();
    let call = server.begin("Browser_Connect", json!({"cdp_url": url}));
    let (mut stream, _) = listener.accept().unwrap();
    deskrein_lab::Visit::serve(&mut stream, |_| Site::answer("403 Forbidden", "", ""));
    stream.flush().unwrap();
    server.finish(call).refused("PERM_DENIED").has("did not allow");
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err());
}

#[test]
fn bad_arguments_are_refused_before_any_browser_is_sought() {
    let server = server();
    let refused = |tool: &str, arguments: Value, why: &str| {
        server.call(&format!("Browser_{tool}"), arguments).refused("INVALID_ARGS").has(why);
    };
    refused("Connect", json!({"headless": true}), "launch=true");
    refused("Connect", json!({"cdp_url": "wss://localhost"}), "TLS");
    refused("Navigate", json!({"url": "javascript:go()"}), "Browser_EvaluateScript");
    refused("ManageTabs", json!({"action": "select"}), "page_id");
    refused("Interact", json!({"action": "click"}), "selector");
    refused("Interact", json!({"action": "fill", "selector": "a"}), "value");
    refused(
        "Interact",
        json!({"action": "click", "selector": "a", "key": "b"}),
        "key has no effect",
    );
    refused("Interact", json!({"action": "press_key", "key": "Entr"}), "enter");
    refused("Interact", json!({"action": "drag", "selector": "a", "target_x": 1}), "target_y");
    refused("Interact", json!({"action": "scroll", "value": "sideways"}), "down 300");
    refused("QueryElements", json!({"selector": "a:has-text("}), "malformed");
    refused("TakeScreenshot", json!({"save_path": "notes.txt"}), ".png");
    refused("ListConsoleMessages", json!({"level": "eror"}), "Did you mean error?");
}

#[test]
fn scrape_keeps_to_the_sites_too() {
    let site = Site::start(|visit| match visit.path.split_once("?to=") {
        Some((_, to)) => Site::answer("302 Found", &format!("Location: {to}\r\n"), ""),
        None => Site::page("<p>open</p>"),
    });
    let mut command = attaching(&DEAD_END.to_string());
    let limits = [("DESKREIN_SCRAPE_ALLOW", "localhost"), ("DESKREIN_SITES_ALLOW", "127.0.0.1")];
    let server = Client::start(command.envs(limits));
    server.call("Scrape", json!({"url": site.url("/")})).ok().has("open");
    for url in [site.other_url("/"), site.url(&format!("/?to={}", site.other_url("/")))] {
        server.call("Scrape", json!({"url": url})).refused("POLICY_DENIED").has("sites_allow");
    }
    server.call("Scrape", json!({"url": site.url("/"), "use_dom": true})).refused("POLICY_DENIED");
    assert!(site.visits().iter().all(|visit| visit.host == "127.0.0.1"));
}
