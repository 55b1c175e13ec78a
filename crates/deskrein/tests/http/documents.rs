//! Clients whose id is the URL of their own description, served here on loopback.

use std::sync::{Arc, OnceLock};

use deskrein_remote::{Settings, tls};

use super::*;
use crate::sign_in::{App, REDIRECT, page};
use crate::site::{Site, answer, redirect};

#[test]
fn a_description_is_fetched_through_the_address_guard_and_must_name_itself() {
    let (home, made) = (Home::new(), tls::self_signed(vec!["localhost".into()]).unwrap());
    let (certificate, key) = (home.path("c.pem"), home.path("k.pem"));
    fs::write(&certificate, &made.certificate).and(fs::write(&key, made.key.reveal())).unwrap();
    let settings = Settings {
        certificate: Some(certificate.clone()),
        private_key: Some(key),
        ..Settings::default()
    };
    let base = Arc::new(OnceLock::<String>::new());
    let site = Site::start_on("127.0.0.1", tls::configuration(&settings).unwrap(), {
        let base = base.clone();
        move |path| {
            let id = format!("{}{}", base.wait(), path.replace("/borrowed", "/app"));
            let mut document =
                json!({"client_id": id, "client_name": "Helper", "redirect_uris": [REDIRECT]});
            match path {
                "/moved" => return redirect("/app"),
                "/huge" => document["logo"] = "x".repeat(100_000).into(),
                "/signed" => document["token_endpoint_auth_method"] = "private_key_jwt".into(),
                _ => {}
            }
            answer("200 OK", "Content-Type: application/json\r\n", document.to_string())
        }
    });
    let base = base.get_or_init(|| format!("https://localhost:{}", site.address.port()));
    let app = |path: &str| App::named(&format!("{base}{path}"));
    let mut command = home.http(&format!("--auth-key {KEY}"));

    let guarded = HttpServer::start(command.env("SSL_CERT_FILE", certificate));
    let refusal = page(&guarded, &app("/app").query()).is(400).has("cannot be fetched");
    assert!(!refusal.text.contains("loopback") && site.visits().is_empty());
    wait_until("the log to say why", || guarded.log().contains("loopback"));

    let server = HttpServer::start(command.env("DESKREIN_SCRAPE_ALLOW", "localhost"));
    page(&server, &app("/app").query()).is(200).has("Helper").has("comes from <b>localhost</b>");
    server.send(hello_with(&app("/app").sign_in(&server).access)).is(200);
    for (path, words) in [
        ("/borrowed", "this client_id"),
        ("/moved", "cannot be fetched"),
        ("/huge", "cannot be fetched"),
        ("/signed", "method none"),
    ] {
        page(&server, &app(path).query()).is(400).has(words);
    }
    page(&server, &App { redirect: "https://other.example/".into(), ..app("/app") }.query())
        .is(400);
    page(&server, &App::named(&site.url("/app")).query()).is(400).has("not registered");
}
