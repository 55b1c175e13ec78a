//! `FileSystem`, `Registry` and `Undo` over MCP. Effects are checked on the disk and with `reg`.

mod find;
mod forms;
mod limits;
mod paths;
mod read;
#[cfg(windows)]
mod registry;
mod transfer;
mod undo;
mod write;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use deskrein_lab::{Client, Reply, Value, json};
use tempfile::TempDir;

/// A server, and a folder to work in whose name has a space and an accent.
struct Desk {
    client: Client,
    root: TempDir,
}

fn deskrein() -> Command {
    Command::new(env!("CARGO_BIN_EXE_deskrein"))
}

impl Desk {
    fn new() -> Self {
        Self::with(|_, _| {})
    }

    /// `prepare` gets the server's command and the working folder.
    fn with(prepare: impl FnOnce(&mut Command, &Path)) -> Self {
        let root = tempfile::Builder::new().prefix("Café ").tempdir().unwrap();
        let mut command = deskrein();
        prepare(command.arg("serve"), root.path());
        Self { client: Client::start(&mut command), root }
    }

    /// A further server with the same journal.
    fn neighbour(&self) -> Client {
        Client::start(deskrein().arg("serve").env("DESKREIN_HOME", self.client.home()))
    }

    fn at(&self, name: &str) -> PathBuf {
        name.split('/').fold(self.root.path().to_owned(), |path, part| path.join(part))
    }

    fn put(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.at(name).parent().unwrap()).unwrap();
        fs::write(self.at(name), content).unwrap();
    }

    #[track_caller]
    fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.at(name)).unwrap()
    }

    #[track_caller]
    fn text(&self, name: &str) -> String {
        String::from_utf8(self.bytes(name)).unwrap()
    }

    /// The names in a folder, sorted.
    fn names(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.at(folder)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The arguments of a `FileSystem` call, with both paths put within the working folder.
    fn arguments(&self, mode: &str, name: &str, mut rest: Value) -> Value {
        rest["mode"] = mode.into();
        rest["path"] = json!(self.at(name));
        if let Some(destination) = rest["destination"].as_str() {
            rest["destination"] = json!(self.at(destination));
        }
        rest
    }

    #[track_caller]
    fn fs(&self, mode: &str, name: &str, rest: Value) -> Reply {
        self.client.call("FileSystem", self.arguments(mode, name, rest))
    }

    #[track_caller]
    fn undo(&self) -> Reply {
        self.client.call("Undo", json!({}))
    }
}

/// What follows a result's first line, with the separator of this system as `/`.
fn rows(reply: Reply) -> Vec<String> {
    reply.ok().text.lines().skip(1).map(|line| line.replace('\\', "/")).collect()
}
