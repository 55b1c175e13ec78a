//! A site with planted faults, and the tools that are meant to find each.

use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use deskrein_lab::{wait_for, wait_until};
use rustls::pki_types::PrivateKeyDer;

use super::*;

const SHOP_JS: &str = "function total(cart) {\n  return cart.items.length;\n}\n\
    function checkOut() {\n  console.warn('%d items', 2, {tax: true});\n  fetch('/api/slow');\n  \
    fetch('/api/order', {method: 'POST', body: 'sku=7'}).then(r => r.text());\n  total(null);\n}\n";
const THEME_CSS: &str = "body { color: gray; margin: 0 }\n.buy { color: green; margin-top: 4px; colr: red }\n\
    @layer low { .buy { width: 90px !important } }\n\
    .buy::after { content: '!'; animation: pulse 9s infinite }\n@keyframes pulse { to { opacity: 0 } }";
const LEGACY_CSS: &str = "\n\n#shop button { color: red; margin: 9px; width: 70px !important }";

fn shop() -> Tab {
    let page = "<link rel=stylesheet href=/legacy.css><link rel=stylesheet href=/theme.css><script src=/shop.js></script>\
        <div id=shop><button class=buy onclick=checkOut()>Buy</button></div>";
    Tab::on(site_with(&[("/", page)], |visit| {
        Some(match visit.path.as_str() {
            "/shop.js" => Site::file("text/javascript", SHOP_JS),
            "/theme.css" => Site::file("text/css", THEME_CSS),
            "/legacy.css" => Site::file("text/css", LEGACY_CSS),
            "/api/order" => Site::answer(
                "500 Internal Server Error",
                "X-Trace: t9\r\n",
                "stock table is locked",
            ),
            "/api/slow" => {
                std::thread::sleep(Duration::from_millis(600));
                Site::file("text/plain", "late")
            }
            "/old" => Site::answer("301 Moved Permanently", "Location: /theme.css\r\n", ""),
            _ => return None,
        })
    }))
}

/// The details of a request that has ended.
fn ended(tab: &Tab, sought: &str) -> Value {
    let details = || tab.call("GetNetworkDetails", json!({"request_id_or_url": sought})).json();
    wait_for("the request to end", || {
        Some(details()).filter(|details| details["duration_ms"].is_number())
    })
}

#[test]
fn a_slow_request_a_500_and_a_thrown_error_are_found() {
    let tab = shop();
    tab.click("text=Buy").ok().has("Page error: \"Uncaught TypeError").has("/api/order\" HTTP 500");

    let slow = ended(&tab, "api/slow");
    assert!(
        slow["timing"]["waiting_ms"].as_f64() >= Some(590.0) && slow["response_body"] == "late"
    );
    let fetches = tab.json("ListNetworkRequests", json!({"resource_type": "Fetch"}));
    assert!(only(&fetches, "url", "slow")["duration_ms"].as_f64() >= Some(590.0));

    let broken = tab.json("ListNetworkRequests", json!({"status_code": 500}));
    let order = ended(&tab, only(&broken, "url", "")["id"].as_str().unwrap());
    let told = ["method", "post_data", "response_body", "body_bytes"].map(|key| &order[key]);
    assert_eq!(json!(told), json!(["POST", "sku=7", "stock table is locked", 21]));
    assert_eq!(
        (&order["response_headers"]["x-trace"], &order["initiator"]["functionName"]),
        (&json!("t9"), &json!("checkOut"))
    );

    let errors = tab.json("ListConsoleMessages", json!({"level": "error"}));
    let place = &only(&errors, "text", "at total")["location"];
    assert_eq!(
        (&place["url"], &place["lineNumber"]),
        (&json!(tab.site.url("/shop.js")), &json!(1))
    );
    let warnings = tab.json("ListConsoleMessages", json!({"level": "warn", "clear": true}));
    assert_eq!(only(&warnings, "type", "warning")["text"], "2 items {tax: true}");
    assert_eq!(tab.json("ListConsoleMessages", json!({})), json!([]));

    let sources = tab.json("ListPageSources", json!({}));
    let script = &only(&sources["scripts"], "url", "shop.js")["script_id"];
    assert_eq!(tab.json("GetSourceText", json!({"source_id": script}))["source"], SHOP_JS);
    let sheet = &only(&sources["stylesheets"], "source_url", "legacy")["stylesheet_id"];
    let part = tab.json(
        "GetSourceText",
        json!({"source_id": sheet, "kind": "stylesheet", "offset": 2, "max_chars": 5}),
    );
    assert_eq!((&part["source"], &part["next_offset"]), (&json!("#shop"), &json!(7)));
    tab.call("GetSourceText", json!({"source_id": sheet})).refused("NOT_FOUND");
    assert_eq!(tab.script("debugger; 1"), 1, "listing the sources has left no debugger on");
}

#[test]
fn an_overridden_rule_is_found_with_the_one_that_wins() {
    let tab = shop();
    let matched = tab.json("GetMatchedStyles", json!({"selector": ".buy"}));
    let winning =
        |name: &str| matched["winning"][name].as_str().unwrap().replace(&tab.site.url(""), "");
    assert_eq!(winning("color"), "red (#shop button, /legacy.css:3)");
    assert_eq!(winning("width"), "90px !important (.buy, /theme.css:3)");
    let lost = only(&matched["matched_rules"], "source", "theme.css:2");
    assert_eq!(
        lost["overridden_by"],
        json!({"color": "#shop button", "margin-top": "#shop button"})
    );
    assert_eq!(lost["invalid"], json!(["colr"]));
    assert_eq!(
        only(&matched["inherited"], "selector_text", "body")["style"],
        json!({"color": "gray"})
    );
    assert_eq!(matched["pseudo_elements"][0]["pseudo_type"], "after");

    // The browser's own verdict agrees.
    let asked = json!({"selector": ".buy", "properties": ["color", "width", "marginTop"]});
    assert_eq!(
        tab.json("GetCssStyles", asked)["computedStyles"],
        json!({"color": "rgb(255, 0, 0)", "width": "90px", "marginTop": "9px"})
    );
    let computed = tab.json("GetComputedStyle", json!({"selector": ".buy"}));
    assert_eq!(computed["pseudoElements"]["::after"]["content"], "\"!\"");
    assert_eq!(only(&computed["animations"], "name", "pulse")["timing"]["duration"], 9000);
    tab.call("Navigate", json!({"url": tab.site.other_url("/")})).ok();
    tab.call("GetMatchedStyles", json!({"selector": ".buy"}))
        .ok()
        .has(&tab.site.other_url("/legacy.css:3"));
}

#[test]
fn redirects_failures_sockets_and_tls_are_told() {
    let sockets = TcpListener::bind("127.0.0.1:0").unwrap();
    let socket_url = format!("ws://{}/live", sockets.local_addr().unwrap());
    std::thread::spawn(move || {
        let mut socket = tungstenite::accept(sockets.accept().unwrap().0).unwrap();
        let message = socket.read().unwrap();
        socket.send(format!("got {message}").into()).unwrap();
        let _ = socket.read();
    });
    let made = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    #[expect(deprecated, reason = "as in the server")]
    let tls = rustls::ServerConfig::builder().with_no_client_auth();
    let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
    let tls = Arc::new(tls.with_single_cert(vec![made.cert.der().clone()], key).unwrap());
    let sealed = TcpListener::bind("127.0.0.1:0").unwrap();
    let sealed_url = format!("https://localhost:{}/sealed", sealed.local_addr().unwrap().port());
    std::thread::spawn(move || {
        for stream in sealed.incoming().map_while(Result::ok) {
            let stream = rustls::StreamOwned::new(
                rustls::ServerConnection::new(tls.clone()).unwrap(),
                stream,
            );
            std::thread::spawn(|| Visit::serve(stream, |_| Site::page("sealed")));
        }
    });

    let tab = shop();
    tab.script("fetch('/old').then(r => r.text())");
    let moved = ended(&tab, "theme.css");
    assert_eq!(
        moved["redirect_chain"],
        json!([{"url": tab.site.url("/old"), "method": "GET", "status": 301}])
    );
    assert!(
        moved["response_headers"]["location"].is_null()
            && moved["transferred_bytes"].as_u64() > Some(100)
    );
    tab.json("EvaluateScript", json!({"script": "url => fetch(url).catch(() => 0)", "arg": tab.site.other_url("/shop.js?far")}));
    assert!(
        ended(&tab, "?far")["error_text"].as_str().unwrap().contains("MissingAllowOriginHeader")
    );
    let chat = "url => new Promise(done => { const s = new WebSocket(url); s.onopen = () => s.send('hi'); s.onmessage = () => done(0) })";
    tab.json("EvaluateScript", json!({"script": chat, "arg": socket_url}));
    let frames =
        &tab.json("GetNetworkDetails", json!({"request_id_or_url": "/live"}))["websocket_frames"];
    assert_eq!(
        (
            &only(frames, "direction", "sent")["payload"],
            &only(frames, "direction", "received")["payload"]
        ),
        (&json!("hi"), &json!("got hi"))
    );
    tab.call("Navigate", json!({"url": sealed_url})).ok();
    let security = &ended(&tab, "/sealed")["security_details"];
    assert_eq!(
        (&security["protocol"], &security["sanList"]),
        (&json!("TLS 1.3"), &json!(["localhost"]))
    );
    assert!(
        tab.call("GetNetworkDetails", json!({"request_id_or_url": "absent"}))
            .refused("NOT_FOUND")
            .json()["error"]
            .is_string()
    );
}

#[test]
fn every_store_is_read() {
    let page = "<script>localStorage.theme = 'dark'; sessionStorage.step = 'x'.repeat(9000);\
        const opening = indexedDB.open('shop'); opening.onupgradeneeded = () => opening.result.createObjectStore('carts').put({n: 2}, 'ada');\
        Promise.all([new Promise(done => opening.onsuccess = done), fetch('/sign-in'), caches.open('v1').then(c => c.add('/worker.js')),\
        navigator.serviceWorker.register('/worker.js').then(() => navigator.serviceWorker.ready)]).then(() => report('stored'))</script>";
    let tab = Tab::on(site_with(&[("/", page)], |visit| {
        let cookie = Site::answer("200 OK", "Set-Cookie: sid=s3; HttpOnly; Path=/api\r\n", "");
        Some(if visit.path == "/sign-in" { cookie } else { Site::file("text/javascript", "") })
    }));
    tab.site.heard("stored");
    let stored = tab.json("GetStorage", json!({}));
    let cookie = only(&stored["cookies"], "name", "sid");
    assert_eq!((&cookie["value"], &cookie["httpOnly"]), (&json!("s3"), &json!(true)));
    assert_eq!(stored["local_storage"], json!({"theme": "dark"}));
    assert!(stored["session_storage"]["step"].as_str().unwrap().ends_with("… (9000 characters)"));
    assert_eq!(
        stored["indexeddb"][0]["stores"][0]["records"],
        json!([{"key": "ada", "value": {"n": 2}}])
    );
    assert_eq!(stored["cache_storage"][0]["urls"], json!([tab.site.url("/worker.js")]));
    assert_eq!(stored["service_workers"][0]["script_url"], tab.site.url("/worker.js"));
    tab.call("Navigate", json!({"url": tab.site.other_url("/worker.js")})).ok();
    tab.call("GetStorage", json!({"types": "cookies"})).ok().lacks("sid").lacks("local_storage");
}

#[test]
fn a_flood_leaves_the_newest_and_workers_are_heard() {
    let tab = Tab::showing("<script>for (let n = 0; n < 700; n++) console.log(n)</script>");
    let all =
        tab.call("ListConsoleMessages", json!({"limit": 2})).ok().has("498 older ones").json();
    assert_eq!((&all[0]["text"], &all[1]["text"]), (&json!("698"), &json!("699")));
    tab.script("void new Worker(URL.createObjectURL(new Blob(['console.info(`from a worker`)'])))");
    wait_until("the worker's message", || {
        tab.call("ListConsoleMessages", json!({"level": "info"})).text.contains("from a worker")
    });
}
