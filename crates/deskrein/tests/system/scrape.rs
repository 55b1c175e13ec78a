//! Every address that these tests name is that of a loopback server which they started.

use std::io::Write;
use std::sync::Arc;

use base64::Engine;
use deskrein_lab::{Client, ClientOptions, Reply, json};
use rustls::pki_types::PrivateKeyDer;

use crate::site::{Site, answer, html, redirect};
use crate::{headless, number_after, server};

const MANUAL: &str = "<!doctype html><title>Kettle</title><style>p{}</style>\
    <nav><a href=/shop>Shop</a></nav><main><h1>Kettle manual</h1>\
    <p>Fill it <b>before</b> use. See the <a href=../faq>FAQ</a>.<p hidden>unseen\
    <h2>Descaling</h2><ol><li>Add vinegar<li>Boil</ol><pre><code>kettle --clean\n  --twice</code></pre>\
    <h2>Models</h2><table><tr><th>Name<th>Watts<tr><td>K2<td>2200</table>\
    <script>track()</script></main><footer>Imprint</footer>";

fn allowing_loopback() -> std::process::Command {
    let mut command = headless();
    command.env("DESKREIN_SCRAPE_ALLOW", "127.0.0.1");
    command
}

fn scrape(client: &Client, url: &str) -> Reply {
    client.call("Scrape", json!({"url": url}))
}

#[test]
fn the_main_content_comes_as_markdown_from_where_the_redirects_lead() {
    let site = Site::start(|path| if path == "/" { redirect("docs/kettle") } else { html(MANUAL) });
    let client = Client::start(&mut allowing_loopback());
    assert_eq!(
        scrape(&client, &site.url("/")).ok().text,
        format!(
            "URL: {}\nContent:\n# Kettle manual\n\nFill it **before** use. See the [FAQ]({}).\n\n\
             ## Descaling\n\n1. Add vinegar\n2. Boil\n\n```\nkettle --clean\n  --twice\n```\n\n\
             ## Models\n\n| Name | Watts |\n| ---- | ----- |\n| K2 | 2200 |",
            site.url("/docs/kettle"),
            site.url("/faq"),
        )
    );
    let with =
        |name: &str, value| client.call("Scrape", json!({"url": site.url("/"), name: value})).ok();
    with("whole_page", json!(true)).has("[Shop]").has("Imprint").lacks("track");
    with("query", json!("how do I descale it")).has("## Descaling").has("vinegar").lacks("Watts");
    with("query", json!("warranty")).has("[nothing matches query");
}

#[test]
fn charsets_compression_and_other_text_are_read() {
    let site = Site::start(|path| match path {
        "/latin" => {
            answer("200 OK", "Content-Type: text/html; Charset=ISO-8859-1\r\n", b"caf\xe9 \x80")
        }
        "/japanese" => {
            let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
            gzip.write_all(b"<meta charset=shift_jis>\x93\xfa\x96\x7b").unwrap();
            answer(
                "200 OK",
                "Content-Type: text/html\r\nContent-Encoding: gzip\r\n",
                gzip.finish().unwrap(),
            )
        }
        "/json" => answer("200 OK", "Content-Type: application/json\r\n", r#"{"a_b": "<é>"}"#),
        "/pdf" => answer("200 OK", "Content-Type: application/pdf\r\n", "%PDF-1.7"),
        "/app" => html("<div id=root></div><script>draw()</script>"),
        _ => answer("404 Not Found", "", "gone"),
    });
    let client = Client::start(&mut allowing_loopback());
    let get = |path| scrape(&client, &site.url(path));
    get("/latin").ok().has("Content:\ncafé €");
    get("/japanese").ok().has("Content:\n日本");
    get("/json").ok().has("Content:\n{\"a_b\": \"<é>\"}");
    get("/app").ok().has("use_dom=true");
    get("/pdf").refused("ACTION_NOT_SUPPORTED").has("application/pdf");
    get("/missing").refused("NOT_FOUND").has("HTTP 404");
}

#[test]
fn a_long_page_is_paged_from_one_fetch() {
    let site = Site::start(|_| {
        html((1..=4000).map(|n| format!("<p>Zeile {n} ü</p>")).collect::<String>())
    });
    let client = Client::start(&mut allowing_loopback());
    let (mut offset, mut seen) = (0, Vec::new());
    loop {
        let page = client.call("Scrape", json!({"url": site.url("/"), "offset": offset})).ok();
        assert!(page.text.len() < 25_000);
        let number =
            |line: &str| line.strip_prefix("Zeile ")?.strip_suffix(" ü")?.parse::<u32>().ok();
        seen.extend(page.text.lines().filter_map(number));
        if !page.text.contains("[truncated") {
            break;
        }
        offset = number_after(&page, "offset=");
    }
    assert!(offset > 0 && seen.into_iter().eq(1..=4000));
    assert_eq!(site.visits(), ["/"]);
}

#[test]
fn loopback_is_refused_in_any_spelling_before_a_connection() {
    let (site, client) = (Site::start(|_| html("private")), server());
    for host in ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"] {
        let refusal = scrape(&client, &format!("http://{host}:{}/", site.address.port()));
        refusal.refused("POLICY_DENIED").has("a loopback address").has("DESKREIN_SCRAPE_ALLOW");
    }
    assert!(site.visits().is_empty());
}

#[test]
fn every_redirect_is_checked() {
    let inner =
        Site::start_on(if cfg!(target_os = "macos") { "::1" } else { "127.0.0.2" }, None, |_| {
            html("private")
        });
    let target = inner.url("/");
    let outer = Site::start(move |path| match path {
        "/out" => redirect("/further"),
        "/further" => redirect(&target),
        "/file" => redirect("file:///nothing-here.txt"),
        _ => redirect("/round"),
    });
    let mut command = allowing_loopback();
    // A proxy would be a way around the checked address.
    let client = Client::start(
        command.env("ALL_PROXY", inner.url("")).env_remove("NO_PROXY").env_remove("no_proxy"),
    );
    scrape(&client, &outer.url("/out"))
        .refused("POLICY_DENIED")
        .has(&inner.address.ip().to_string());
    scrape(&client, &outer.url("/file")).refused("INVALID_ARGS").has("Only http and https");
    scrape(&client, &outer.url("/round")).refused("IO_ERROR").has("More than 5 redirects");
    assert!(inner.visits().is_empty());
}

#[test]
fn size_is_capped_however_the_page_arrives() {
    let site = Site::start(|path| match path {
        "/declared" => answer("200 OK", "Content-Length: 999999999999\r\n", ""),
        "/deep" => html("<div>".repeat(100_000)),
        "/packed" => {
            let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
            gzip.write_all(&vec![b'a'; 11 << 20]).unwrap();
            answer("200 OK", "Content-Encoding: gzip\r\n", gzip.finish().unwrap())
        }
        _ => html(vec![b'a'; 11 << 20]),
    });
    let client = Client::start(&mut allowing_loopback());
    for path in ["/declared", "/deep", "/packed", "/undeclared"] {
        scrape(&client, &site.url(path)).refused("TOO_LARGE");
    }
}

#[test]
fn https_needs_a_certificate_that_the_system_trusts() {
    let made = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
    #[expect(deprecated, reason = "as in the server")]
    let tls = rustls::ServerConfig::builder().with_no_client_auth();
    let tls = tls.with_single_cert(vec![made.cert.der().clone()], key).unwrap();
    let site = Site::start_on("127.0.0.1", Some(Arc::new(tls)), |_| html("sealed"));
    let url = format!("localhost:{}", site.address.port());
    scrape(&Client::start(&mut allowing_loopback()), &url).refused("IO_ERROR").has("certificate");

    let mut roots = tempfile::NamedTempFile::new().unwrap();
    let encoded = base64::engine::general_purpose::STANDARD.encode(made.cert.der());
    writeln!(roots, "-----BEGIN CERTIFICATE-----\n{encoded}\n-----END CERTIFICATE-----").unwrap();
    let client = Client::start(allowing_loopback().env("SSL_CERT_FILE", roots.path()));
    scrape(&client, &url).ok().has(&format!("URL: https://{url}/\nContent:\nsealed"));
    // The certificate is checked against the name, not against the address that it was pinned to.
    scrape(&client, &format!("https://{}", site.address)).refused("IO_ERROR").has("certificate");
}

#[test]
fn a_client_that_offers_sampling_condenses_the_page_or_declines() {
    let site = Site::start(|_| html(MANUAL));
    let options = ClientOptions { capabilities: json!({"sampling": {}}), ..Default::default() };
    let client = Client::start_with(&mut allowing_loopback(), options);
    let answered_with = |key: &str, value| {
        let call = client.begin("Scrape", json!({"url": site.url("/"), "query": "watts"}));
        let request = client.take_message("sampling", |m| m["method"] == "sampling/createMessage");
        let params = &request["params"];
        assert_eq!(params["maxTokens"], 2048);
        assert!(params["systemPrompt"].as_str().unwrap().contains("\"watts\""));
        assert!(
            params["messages"][0]["content"]["text"].as_str().unwrap().contains("| K2 | 2200 |")
        );
        client.write_line(&json!({"jsonrpc": "2.0", "id": request["id"], key: value}));
        client.finish(call).ok()
    };
    let content = json!({"type": "text", "text": "K2 takes 2200 W."});
    let condensed =
        answered_with("result", json!({"role": "assistant", "model": "m", "content": content}));
    condensed.has("Content:\nK2 takes 2200 W.\n[condensed by");
    answered_with("error", json!({"code": -1, "message": "declined"})).has("| K2 | 2200 |");
    client.call("Scrape", json!({"url": site.url("/"), "use_sampling": false})).ok().has("vinegar");
}

#[test]
fn a_client_whose_protocol_has_no_requests_from_the_server_gets_the_page() {
    let site = Site::start(|_| html(MANUAL));
    let capabilities = json!({"sampling": {}});
    let options = ClientOptions { protocol: "2026-07-28", capabilities, ..Default::default() };
    scrape(&Client::start_with(&mut allowing_loopback(), options), &site.url("/"))
        .ok()
        .has("vinegar");
}

#[cfg(target_os = "linux")]
#[test]
fn use_dom_reads_the_open_browser_and_fetches_nothing() {
    use deskrein_lab::fixture::scenes;
    use deskrein_lab::{Desktop, Fixture, Flavour, wait_for};

    let (desktop, site) = (Desktop::start(Default::default()).unwrap(), Site::start(|_| html("")));
    let client = Client::start(desktop.command(crate::SERVER).arg("serve"));
    let read = || client.call("Scrape", json!({"url": site.url("/"), "use_dom": true}));
    read().refused("ELEMENT_NOT_FOUND").has("Open the page in a browser");

    let mut browser = Fixture::start(&desktop, Flavour::named("chromium"));
    browser.show(&scenes::form());
    let page = wait_for("the form", || Some(read()).filter(|page| page.text.contains("Send")));
    page.ok().has("the page open in the browser)\nContent:\n").has("Name");
    assert!(site.visits().is_empty());
}
