//! `deskrein auth`.

use std::sync::Arc;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use super::*;

/// The client settings that `auth` printed.
fn printed(text: &str) -> Value {
    let json = &text[text.find('{').unwrap()..=text.rfind('}').unwrap()];
    serde_json::from_str::<Value>(json).unwrap()["mcpServers"]["deskrein"].take()
}

fn key(text: &str) -> String {
    printed(text)["headers"]["Authorization"].as_str().unwrap().replace("Bearer ", "")
}

#[test]
fn it_saves_a_key_keeps_it_and_replaces_it_only_when_forced() {
    let home = Home::new();
    let first = output(&mut home.command("auth --port 8123"), 0);
    assert_eq!(printed(&first)["url"], "http://localhost:8123/mcp");
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(
            home.path("state/config.toml").metadata().unwrap().permissions().mode() & 0o77,
            0
        );
    }
    // A stdio client's server is still a stdio server.
    assert!(!deskrein_lab::Client::start(&mut home.command("serve")).tools().is_empty());

    let edited =
        format!("# mine\n{}\n[Limits]\nread_only = true # keep\n", home.read("state/config.toml"));
    let wide = format!("\u{feff}{}", edited.replace('\n', "\r\n"));
    fs::write(
        home.path("state/config.toml"),
        Vec::from_iter(wide.encode_utf16().flat_map(u16::to_le_bytes)),
    )
    .unwrap();
    assert_eq!(key(&output(&mut home.command("auth"), 0)), key(&first));
    let second = output(&mut home.command("auth --force --public-url https://pc.example/"), 0);
    assert_eq!(printed(&second)["url"], "https://pc.example/mcp");
    let saved = home.read("state/config.toml");
    assert!(
        saved.starts_with("# mine\r\n") && saved.contains("read_only = true # keep"),
        "{saved}"
    );

    let server = home.serve("");
    server.send(hello_with(&key(&first))).is(401);
    server.send(hello_with(&key(&second))).is(200);
    output(&mut home.command("auth --force --port many"), 2);
    output(home.command("auth --force").env(deskrein_core::STARTED_BY_TOOL, "1"), 2);
    assert_eq!(home.read("state/config.toml"), saved);
}

#[test]
fn an_older_servers_settings_are_carried_over_and_its_file_is_left_alone() {
    let home = Home::new();
    let old = "[server]\nauth_key = \"old\"\nretired = 1\n[tools]\nexclude = [\"Wait\"]\n\
               [trace]\ndirectory = \"runs\"\n";
    fs::create_dir(home.path(".windows-mcp")).unwrap();
    fs::write(home.path(".windows-mcp/config.toml"), old).unwrap();
    home.serve("").send(hello_with("old")).is(200);

    let new = key(&output(&mut home.command("auth --force"), 0));
    let server = home.serve("");
    HttpClient::connect(server.address, SESSIONS, &new)
        .call("Wait", json!({"duration": 0}))
        .refused("POLICY_DENIED");
    assert!(
        home.read("state/config.toml").contains(".windows-mcp"),
        "the trace stays where it was"
    );
    assert_eq!(home.read(".windows-mcp/config.toml"), old);
}

#[test]
fn with_tls_a_client_that_trusts_the_certificate_is_served_and_plain_http_is_not() {
    let home = Home::new();
    let said = output(&mut home.command("auth --with-tls"), 0);
    assert_eq!(printed(&said)["url"], "https://localhost:8000/mcp");
    let (file, mut roots) = (home.path("state/tls/cert.pem"), rustls::RootCertStore::empty());
    roots.add(CertificateDer::from_pem_file(&file).unwrap()).unwrap();
    // As PowerShell 5.1 would copy it.
    let wide = format!("\u{feff}{}", home.read("state/tls/cert.pem").replace('\n', "\r\n"));
    fs::write(&file, Vec::from_iter(wide.encode_utf16().flat_map(u16::to_le_bytes))).unwrap();

    let server = home.serve("");
    #[expect(deprecated, reason = "as in the server")]
    let tls = rustls::ClientConfig::builder().with_root_certificates(roots).with_no_client_auth();
    let tls =
        rustls::ClientConnection::new(Arc::new(tls), "127.0.0.1".try_into().unwrap()).unwrap();
    let secure =
        Connection::wrapped(server.address, |socket| rustls::StreamOwned::new(tls, socket));
    let mut client = HttpClient::over(secure, SESSIONS, &key(&said), json!({}));
    let mut plain = Connection::open(server.address);
    plain.write(&client.call_request("FileSystem", append(&home)));
    plain.is_closed_next();
    client.call("FileSystem", append(&home)).ok();
    assert_eq!(home.read("log"), "x");

    fs::copy(&file, home.path("state/tls/key.pem")).unwrap();
    assert!(output(&mut home.http(""), 2).contains("no private key"));
}
