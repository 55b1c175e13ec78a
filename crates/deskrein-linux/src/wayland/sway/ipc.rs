//! sway's own socket: a JSON answer for each request.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use deskrein_core::backend::Subscription;
use deskrein_core::text::quote;
use deskrein_core::{Code, Error, Result, Signal};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::wayland::client::{Client, dial, peer, socket_path};

const MAGIC: &[u8; 6] = b"i3-ipc";
const LARGEST_ANSWER: u32 = 64 << 20;

#[derive(Clone, Copy)]
pub(super) enum Request {
    Command = 0,
    Subscribe = 2,
    Tree = 4,
    Inputs = 100,
}

pub(crate) struct Ipc(PathBuf);

fn receive(socket: &mut UnixStream) -> std::io::Result<Vec<u8>> {
    let mut header = [0; 14];
    socket.read_exact(&mut header)?;
    let length = u32::from_ne_bytes([header[6], header[7], header[8], header[9]]);
    if !header.starts_with(MAGIC) || length > LARGEST_ANSWER {
        return Err(std::io::ErrorKind::InvalidData.into());
    }
    let mut body = vec![0; length as usize];
    socket.read_exact(&mut body).map(|()| body)
}

fn broken(cause: std::io::Error) -> Error {
    match cause.kind() {
        std::io::ErrorKind::WouldBlock => Error::new(Code::Timeout, "sway does not answer."),
        _ => Error::new(Code::DriverDead, format!("The connection to sway broke: {cause}.")),
    }
}

impl Ipc {
    /// The socket of the compositor behind `client`, if that is sway. `SWAYSOCK` may be missing, or
    /// left from another session.
    pub fn find(client: &Client) -> Option<Self> {
        let display = socket_path()?.canonicalize().ok()?;
        let beside = std::fs::read_dir(display.parent()?).into_iter().flatten().flatten();
        let own = format!(".{}.sock", client.pid().unwrap_or(0));
        let beside = beside.filter(|entry| {
            let name = entry.file_name().to_string_lossy().into_owned();
            name.starts_with("sway-ipc.") && name.ends_with(&own)
        });
        let named = std::env::var_os("SWAYSOCK").map(PathBuf::from);
        let mut all = named.into_iter().chain(beside.map(|entry| entry.path()));
        all.find(|path| dial(path).is_ok_and(|socket| peer(&socket) == client.pid())).map(Self)
    }

    /// Each request has a connection of its own, so one that timed out disturbs no other.
    fn exchange(&self, request: Request, text: &str) -> Result<(UnixStream, Vec<u8>)> {
        let mut socket = dial(&self.0).map_err(broken)?;
        let [length, kind] = [text.len() as u32, request as u32].map(u32::to_ne_bytes);
        socket
            .write_all(&[&MAGIC[..], &length, &kind, text.as_bytes()].concat())
            .map_err(broken)?;
        receive(&mut socket).map(|answer| (socket, answer)).map_err(broken)
    }

    pub(super) fn ask<T: DeserializeOwned>(&self, request: Request, text: &str) -> Result<T> {
        // A title may be any bytes.
        serde_json::from_str(&String::from_utf8_lossy(&self.exchange(request, text)?.1)).map_err(
            |cause| Error::unsupported(format!("sway's answer cannot be understood: {cause}.")),
        )
    }

    /// Runs `commands`, which must hold no text from elsewhere.
    pub(super) fn run(&self, commands: &str) -> Result<()> {
        #[derive(Deserialize)]
        struct Outcome {
            error: Option<String>,
        }
        let outcomes: Vec<Outcome> = self.ask(Request::Command, commands)?;
        match outcomes.into_iter().find_map(|outcome| outcome.error) {
            Some(why) => {
                Err(Error::new(Code::ActionFailed, format!("sway refused: {}.", quote(&why))))
            }
            None => Ok(()),
        }
    }

    /// Raises `signal` for each change of a window or workspace.
    pub(super) fn watch(&self, signal: &Signal) -> Result<Subscription> {
        let (mut socket, _) = self.exchange(Request::Subscribe, r#"["window","workspace"]"#)?;
        let (end, signal) = (socket.try_clone().map_err(broken)?, signal.clone());
        socket.set_read_timeout(None).map_err(broken)?;
        let listen = move || {
            while receive(&mut socket).is_ok() {
                signal.raise();
            }
        };
        let thread = std::thread::Builder::new().name("sway".into()).spawn(listen);
        thread.map_err(|cause| Error::io("start a thread", &cause))?;
        Ok(Subscription::new(move || drop(end.shutdown(std::net::Shutdown::Both))))
    }
}
