//! The background server that keeps refs from one `deskrein call` to the next, and leaves when idle.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use deskrein_control::Agent;
use deskrein_core::{Cancel, Error, Result};
use interprocess::local_socket::Stream;
use interprocess::local_socket::prelude::*;
use tokio::sync::mpsc;

use super::socket::{Request, Response, address};
use crate::config::Config;
use crate::pipeline::{Call, Caller};
use crate::server::{Client, Server};
use crate::socket::report;

pub const COMMAND: &str = "call-keeper";

const IDLE_SECONDS: u64 = 600;

/// Runs as the keeper.
pub fn run() -> Result<ExitCode> {
    keep().inspect_err(|error| report(Err(error)))
}

enum Event {
    Came,
    Left,
    Stop,
}

fn keep() -> Result<ExitCode> {
    let config = Config::current()?;
    if let Some(code) = crate::private::relaunch(config.desktop, false)? {
        return Ok(code);
    }
    let idle = std::env::var("DESKREIN_CALL_IDLE_SECONDS").ok().and_then(|text| text.parse().ok());
    let idle = Duration::from_secs(idle.unwrap_or(IDLE_SECONDS).max(1));
    let failed = |cause| Error::io("listen for calls", &cause);
    let address = Arc::new(address().map_err(failed)?);
    let listener = address.listen().map_err(failed)?;

    super::run_server(&config, |server| async move {
        let (events, mut inbox) = mpsc::unbounded_channel();
        let (client, listening) = (Arc::new(Client::default()), address.clone());
        let keeps = client.clone();
        thread::spawn(move || {
            for stream in listener.incoming().map_while(io::Result::ok) {
                let _ = events.send(Event::Came);
                let (server, client) = (server.clone(), client.clone());
                let (events, address) = (events.clone(), listening.clone());
                thread::spawn(move || {
                    let stream = Arc::new(stream);
                    if let Ok(Event::Stop) = attend(&server, &client, &stream) {
                        address.withdraw();
                        let _ = events.send(Event::Stop);
                        // The caller waits for the stream to close, which it does when we are gone.
                        std::mem::forget(stream);
                    }
                    let _ = events.send(Event::Left);
                });
            }
        });
        report(Ok(()));
        let mut callers = 0;
        loop {
            match tokio::time::timeout(idle, inbox.recv()).await {
                Ok(Some(Event::Came)) => callers += 1,
                Ok(Some(Event::Left)) => callers -= 1,
                Ok(Some(Event::Stop)) => return,
                Err(_) if callers > 0 || keeps.would_lose_jobs() => {}
                Err(_) | Ok(None) => return address.withdraw(),
            }
        }
    })
}

struct Shell(Option<PathBuf>, Agent);

impl Caller for Shell {
    fn progress(&self, _: &str) {}

    fn working_folder(&self) -> Option<&Path> {
        self.0.as_deref()
    }

    fn agent(&self) -> Option<&Agent> {
        Some(&self.1)
    }
}

fn attend(server: &Server, client: &Client, stream: &Arc<Stream>) -> io::Result<Event> {
    let mut line = String::new();
    BufReader::new(&**stream).read_line(&mut line)?;
    let Request::Call { tool, arguments, folder, agent } = serde_json::from_str(&line)? else {
        return Ok(Event::Stop);
    };
    let cancel = Cancel::default();
    thread::spawn({
        let (stream, cancel) = (stream.clone(), cancel.clone());
        move || {
            let _ = (&*stream).read(&mut [0]);
            cancel.cancel();
        }
    });
    let reply = Call::new(server, client, &Shell(folder, agent), cancel).answer(&tool, arguments);
    let images =
        reply.images.iter().map(|i| (i.mime.to_owned(), BASE64.encode(&i.bytes))).collect();
    let response = Response { text: reply.render(), failed: reply.is_failure(), images };
    (&**stream).write_all(format!("{}\n", serde_json::to_string(&response)?).as_bytes())?;
    Ok(Event::Left)
}
