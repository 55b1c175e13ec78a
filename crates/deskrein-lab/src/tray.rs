//! A tray for a private desktop.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::{Desktop, wait_for, wait_until};

/// The place where a desktop shows tray icons. It may start before or after the app.
pub struct TrayHost {
    child: Child,
    lines: BufReader<ChildStdout>,
}

impl TrayHost {
    /// Starts one on the desktop's session bus.
    #[track_caller]
    pub fn start(desktop: &Desktop) -> Self {
        let mut command = desktop.command("/usr/bin/python3");
        command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/tray.py"));
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("python3");
        let mut host = Self { lines: BufReader::new(child.stdout.take().expect("piped")), child };
        assert_eq!(host.read(), "ready");
        host
    }

    fn read(&mut self) -> Value {
        let mut line = String::new();
        self.lines.read_line(&mut line).expect("the tray's output");
        serde_json::from_str(&line).expect("an answer from the tray")
    }

    fn ask(&mut self, question: &Value) -> Value {
        writeln!(self.child.stdin.as_mut().expect("piped"), "{question}").expect("a running tray");
        self.read()
    }

    /// Waits until the newest icon `holds`, and returns it: `tooltip`, `icon` and `items`, each of
    /// which has `label`, `separator`, `enabled`, `checked` and `items`.
    #[track_caller]
    pub fn expect(&mut self, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
        wait_for(what, || Some(self.ask(&Value::Null)).filter(|it| !it.is_null() && holds(it)))
    }

    /// Waits for the entry that the beginnings of these labels lead to, and chooses it.
    #[track_caller]
    pub fn choose(&mut self, labels: &[&str]) {
        wait_until(&format!("{labels:?} in the tray"), || self.ask(&json!(labels)) == true);
    }
}

impl Drop for TrayHost {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
