//! The MCP project's own conformance suite and clients, the latter over TLS behind nginx.

use deskrein_lab::fixture::scenes;
use deskrein_lab::{Desktop, DesktopOptions, Fixture, Flavour};

use super::*;

const HERE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/http/official");
const NAME: &str = "Größe 日本 😀";

/// A tool of the lab: where `cargo xtask test` says, or else where it installs by default.
fn lab(variable: &str, usual: &str) -> PathBuf {
    let default = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/lab");
    let folder = PathBuf::from(std::env::var_os("DESKREIN_LAB").unwrap_or(default.into()));
    let path = std::env::var_os(variable).map_or(folder.join(usual), PathBuf::from);
    assert!(path.is_relative() || path.exists(), "no {usual}: `cargo xtask test` installs it");
    path
}

fn node() -> (PathBuf, PathBuf) {
    (
        lab("DESKREIN_LAB_NODE", "node/bin/node"),
        lab("DESKREIN_LAB_NODE_MODULES", "npm/node_modules"),
    )
}

/// The suite fails if anything but the listed fails, and if one of those passes.
fn conforms_to(version: &str) {
    let (home, (node, modules)) = (Home::new(), node());
    let (server, mut suite) = (home.serve(""), Command::new(node));
    suite.arg(modules.join("@modelcontextprotocol/conformance/dist/index.js"));
    let line =
        format!("server --url {}/mcp --requirements {version} --expected-failures", server.base());
    let mut suite = home.adopt(suite, &line);
    let said = output(suite.arg(format!("{HERE}/{version}.yml")).current_dir(home.path("")), 0);
    assert!(said.contains("✓ tools-list"), "{said}");
}

#[test]
fn the_conformance_suite_passes_for_2025_11_25() {
    conforms_to(SESSIONS);
}

#[test]
fn the_conformance_suite_passes_for_2026_07_28() {
    conforms_to(STATELESS);
}

/// A form on a desktop, its server, and nginx before that with the `location` of the manual.
struct Proxied {
    app: Fixture,
    url: String,
    _server: HttpServer,
    home: Home,
    desktop: Desktop,
}

impl Proxied {
    fn start() -> Self {
        let (home, desktop) = (Home::new(), Desktop::start(DesktopOptions::default()).unwrap());
        let mut app = Fixture::start(&desktop, &Flavour::all()[0]);
        app.show(&scenes::form());
        let (port, folder) = (free_port(), home.0.path().display().to_string());
        let url = format!("https://localhost:{port}/mcp");
        let line =
            format!("--transport streamable-http --port 0 --auth-key {KEY} --public-url {url}");
        let server = HttpServer::start(&mut home.adopt(desktop.command(DESKREIN), &line));

        let made = deskrein_remote::tls::self_signed(vec!["localhost".into()]).unwrap();
        fs::write(home.path("cert.pem"), made.certificate).unwrap();
        fs::write(home.path("key.pem"), made.key.reveal()).unwrap();
        let manual = include_str!("../../../../../docs/remote.md");
        let location = manual.split("```nginx").nth(1).unwrap().split("```").next().unwrap();
        let location = location.replace("127.0.0.1:8000", &server.address.to_string());
        let kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
        let temporary = kinds.map(|kind| format!("{kind}_temp_path {folder}/{kind};")).concat();
        let settings = format!(
            "daemon off; master_process off; pid {folder}/nginx.pid; events {{}}
             http {{ access_log {folder}/access.log; {temporary} server {{
                 listen 127.0.0.1:{port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
                 {location} }} }}"
        );
        fs::write(home.path("nginx.conf"), settings).unwrap();
        let nginx = Command::new(lab("DESKREIN_LAB_NGINX", "nginx/usr/sbin/nginx"));
        #[expect(clippy::zombie_processes, reason = "it ends with the home folder")]
        home.adopt(nginx, "-e stderr -c").arg(home.path("nginx.conf")).spawn().unwrap();
        wait_until("nginx", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());
        Self { app, url, _server: server, home, desktop }
    }

    /// Runs a client that signs in, types [`NAME`], ticks a box and sends the form.
    fn fill_in(mut self, mut client: Command, script: &str) -> String {
        client.arg(format!("{HERE}/{script}")).args([&self.url, KEY, NAME]);
        let certificate = self.home.path("cert.pem");
        client.env("SSL_CERT_FILE", &certificate).env("NODE_EXTRA_CA_CERTS", &certificate);
        output(client.env("NO_PROXY", "*").env("PYTHONDONTWRITEBYTECODE", "1"), 0);
        self.app.expect_value("name", NAME);
        self.app.expect("click", "send");
        wait_until("nginx's log", || self.home.read("access.log").contains("POST /oauth/token"));
        output(&mut self.home.command("auth --list"), 0)
    }
}

#[test]
fn the_python_sdk_signs_in_and_fills_in_a_form_behind_nginx() {
    let proxied = Proxied::start();
    let python = proxied.desktop.command(lab("DESKREIN_LAB_PYTHON", "venv/bin/python"));
    let grants = proxied.fill_in(python, "python_sdk.py");
    assert!(grants.contains("Python SDK (localhost): observe desktop system browser"), "{grants}");
}

#[test]
fn the_typescript_sdk_does_too_with_its_consent_page_in_chromium() {
    let (proxied, (node, modules)) = (Proxied::start(), node());
    let mut node = proxied.desktop.command(node);
    node.env("NODE_PATH", modules);
    let grants = proxied.fill_in(node, "typescript_sdk.js");
    assert!(grants.contains("TypeScript SDK (localhost): observe desktop\n"), "{grants}");
}
