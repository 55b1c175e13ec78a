//! The background server that keeps refs from one `deskrein call` to the next, and leaves when idle.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use deskrein_core::{Cancel, Error, Result};
use interprocess::local_socket::Stream;
use interprocess::local_socket::prelude::*;
use tokio::sync::mpsc;

use super::socket::{Address, Request, Response};
use crate::config::Config;
use crate::pipeline::{Call, Caller};
use crate::server::{Client, Server};

pub const COMMAND: &str = "call-keeper";

const IDLE_SECONDS: u64 = 600;

/// Starts a keeper and returns once it listens.
pub fn start() -> io::Result<()> {
    let mut command = Command::new(std::env::current_exe()?);
    command.arg(COMMAND).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    if let Ok(home) = deskrein_control::Home::from_env().path() {
        command.env("DESKREIN_HOME", home);
    }
    // It must not get the terminal's Ctrl-C.
    #[cfg(unix)]
    let keeper = std::os::unix::process::CommandExt::process_group(&mut command, 0).spawn()?;
    // The caller's job may end with its command, and forbid leaving it.
    #[cfg(windows)]
    if deskrein_windows::spawn_outside_jobs(&command, || {
        Address::for_this_desktop().and_then(|address| address.connect()).is_ok()
    }) {
        return Ok(());
    }
    #[cfg(windows)]
    let keeper = deskrein_windows::spawn_detached(&mut command)?;
    let ready = keeper.stdout.ok_or(io::ErrorKind::BrokenPipe)?;
    let mut problem = String::new();
    BufReader::new(ready).read_line(&mut problem)?;
    if problem.trim().is_empty() { Ok(()) } else { Err(io::Error::other(problem.trim())) }
}

/// Runs as the keeper. Its first line of output is empty once it listens, or else says why not.
pub fn run() -> Result<ExitCode> {
    keep().inspect_err(|error| super::print(&error.message))
}

enum Event {
    Came,
    Left,
    Stop,
}

fn keep() -> Result<ExitCode> {
    let config = Config::current()?;
    let idle = std::env::var("DESKREIN_CALL_IDLE_SECONDS").ok().and_then(|text| text.parse().ok());
    let idle = Duration::from_secs(idle.unwrap_or(IDLE_SECONDS).max(1));
    let failed = |cause| Error::io("listen for calls", &cause);
    let address = Arc::new(Address::for_this_desktop().map_err(failed)?);
    let listener = address.listen().map_err(failed)?;
    // Relative paths in variables started at the first caller's folder, which must not stay in use.
    let home = std::env::home_dir().filter(|home| home.is_dir());
    let _ = std::env::set_current_dir(home.unwrap_or("/".into()));

    super::run_server(&config, |server| async move {
        let (events, mut inbox) = mpsc::unbounded_channel();
        let (client, listening) = (Arc::new(Client::default()), address.clone());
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
        super::print("");
        let mut callers = 0;
        loop {
            match tokio::time::timeout(idle, inbox.recv()).await {
                Ok(Some(Event::Came)) => callers += 1,
                Ok(Some(Event::Left)) => callers -= 1,
                Ok(Some(Event::Stop)) => return,
                Err(_) if callers > 0 || crate::tools::SHELL.has_running_jobs() => {}
                Err(_) | Ok(None) => return address.withdraw(),
            }
        }
    })
}

struct Shell(Option<PathBuf>);

impl Caller for Shell {
    fn progress(&self, _: &str) {}

    fn working_folder(&self) -> Option<&Path> {
        self.0.as_deref()
    }
}

fn attend(server: &Server, client: &Client, stream: &Arc<Stream>) -> io::Result<Event> {
    let mut line = String::new();
    BufReader::new(&**stream).read_line(&mut line)?;
    let Request::Call { tool, arguments, folder } = serde_json::from_str(&line)? else {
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
    let reply = Call::new(server, client, &Shell(folder), cancel).answer(&tool, arguments);
    let images =
        reply.images.iter().map(|i| (i.mime.to_owned(), BASE64.encode(&i.bytes))).collect();
    let response = Response { text: reply.render(), failed: reply.is_failure(), images };
    (&**stream).write_all(format!("{}\n", serde_json::to_string(&response)?).as_bytes())?;
    Ok(Event::Left)
}
