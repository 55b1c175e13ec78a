//! The server over HTTP, and what a user of the older servers relies on. Every server here listens
//! on loopback and has a home folder of its own.

mod auth;
mod autostart;
mod documents;
mod door;
mod oauth;
#[cfg(target_os = "linux")]
mod official;
#[cfg(any(target_os = "linux", windows))]
mod owner;
mod parity;
mod retry;
mod sign_in;
#[allow(dead_code)]
#[path = "../system/site.rs"]
mod site;
mod transport;

use std::fs;
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Command;

use deskrein_lab::http::{Connection, HttpClient, HttpServer, Request, Response, encode};
use deskrein_lab::{Scratch, Value, json, wait_for, wait_until};

const DESKREIN: &str = env!("CARGO_BIN_EXE_deskrein");
const KEY: &str = "the-key-of-these-tests-which-is-long-enough";
const SESSIONS: &str = "2025-11-25";
const STATELESS: &str = "2026-07-28";

struct Home(Scratch);

impl Home {
    fn new() -> Self {
        Self(Scratch::new().unwrap())
    }

    fn path(&self, relative: &str) -> PathBuf {
        relative.split('/').fold(self.0.path().to_owned(), |path, part| path.join(part))
    }

    fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap_or_default()
    }

    /// `command` with this home, and the words of `line`.
    fn adopt(&self, mut command: Command, line: &str) -> Command {
        let home = self.0.path();
        self.0.adopt(&mut command);
        command.env("HOME", home).env("USERPROFILE", home).env("DESKREIN_HOME", self.path("state"));
        command.env_remove("XDG_CONFIG_HOME").env_remove("DESKREIN_SCRAPE_ALLOW");
        command.env_remove(deskrein_core::STARTED_BY_TOOL).args(line.split_whitespace());
        command
    }

    /// deskrein with no display.
    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(DESKREIN);
        if cfg!(target_os = "linux") {
            command.env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY");
        }
        self.adopt(command, line)
    }

    fn http(&self, flags: &str) -> Command {
        self.command(&format!(
            "serve --transport streamable-http --host 127.0.0.1 --port 0 {flags}"
        ))
    }

    fn serve(&self, flags: &str) -> HttpServer {
        HttpServer::start(&mut self.http(flags))
    }

    fn serve_with_key(&self, flags: &str) -> HttpServer {
        self.serve(&format!("--auth-key {KEY} {flags}"))
    }
}

/// What a command printed, on both streams. It must end with `status`.
#[track_caller]
fn output(command: &mut Command, status: i32) -> String {
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert_eq!(output.status.code(), Some(status), "{text}");
    text
}

/// A request that any client may start with.
fn hello() -> Request {
    let params = json!({
        "protocolVersion": SESSIONS, "capabilities": {}, "clientInfo": {"name": "t", "version": "1"},
    });
    Request::json(
        "/mcp",
        &json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params}),
    )
}

fn hello_with(bearer: &str) -> Request {
    hello().with("authorization", &format!("Bearer {bearer}"))
}

/// A port that was free a moment ago, for a program that cannot be given 0. It is below those that
/// the system hands out by itself.
#[cfg(any(target_os = "linux", windows))]
fn free_port() -> u16 {
    use std::sync::atomic::{AtomicU32, Ordering};
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    wait_for("a free port", || {
        let offset = std::process::id().wrapping_mul(16) + TAKEN.fetch_add(1, Ordering::Relaxed);
        let port = 12_000 + (offset % 18_000) as u16;
        TcpListener::bind(("127.0.0.1", port)).ok().map(|_| port)
    })
}

/// Starts a call with progress on a connection of its own, and returns once it runs.
fn begin(server: &HttpServer, client: &mut HttpClient, tool: &str, arguments: Value) -> Connection {
    let params = json!({"name": tool, "arguments": arguments, "_meta": {"progressToken": "p"}});
    let mut connection = Connection::open(server.address);
    connection.write(&client.request("tools/call", params));
    assert_eq!(connection.read_head().is(200).header("content-type"), "text/event-stream");
    assert!(connection.event().unwrap().contains("notifications/progress"));
    connection
}

/// The arguments of a FileSystem call that adds an `x` to the file `log`.
fn append(home: &Home) -> Value {
    json!({"mode": "write", "path": home.path("log"), "content": "x", "append": true})
}
