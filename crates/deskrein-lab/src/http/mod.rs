//! A server on loopback, and an HTTP client for it that shares no code with the server.

mod client;
mod wire;

use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

pub use client::HttpClient;
use parking_lot::Mutex;
pub use wire::{Connection, Request, Response, encode};

use crate::wait_for;

/// A running server. Dropping it ends it.
pub struct HttpServer {
    child: Child,
    log: Arc<Mutex<String>>,
    /// Where it listens.
    pub address: SocketAddr,
}

impl HttpServer {
    /// Starts `command`, and waits until it says where it listens.
    #[track_caller]
    pub fn start(command: &mut Command) -> Self {
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
        let (mut child, log) = (command.spawn().expect("the server"), Arc::new(Mutex::default()));
        let (stderr, sink) = (BufReader::new(child.stderr.take().expect("piped")), log.clone());
        let mut server = Self { child, log, address: ([127, 0, 0, 1], 0).into() };
        let reader = std::thread::spawn(move || {
            stderr.lines().map_while(Result::ok).for_each(|line| *sink.lock() += &(line + "\n"));
        });
        server.address = wait_for("the server to listen", || {
            let (ended, log) = (reader.is_finished(), server.log());
            assert!(!ended, "the server ended: {log}");
            log.split_once("listening on ")?.1.split('/').nth(2)?.parse().ok()
        });
        assert!(server.address.ip().is_loopback());
        server
    }

    /// Its process id.
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// What it has written to stderr so far.
    pub fn log(&self) -> String {
        self.log.lock().clone()
    }

    /// Its URL, without a path.
    pub fn base(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Sends `request` on a new connection.
    #[track_caller]
    pub fn send(&self, request: Request) -> Response {
        Connection::open(self.address).send(&request)
    }
}

impl Drop for HttpServer {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("the server's stderr:\n{}", self.log());
        }
    }
}
