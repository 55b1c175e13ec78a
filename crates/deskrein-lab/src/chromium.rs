//! A headless Chromium on a throw-away profile, for servers to attach to.

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::json;

use crate::{Scratch, wait_for};

/// It can resolve no name but `localhost`, so nothing leaves the machine.
const FLAGS: [&str; 13] = [
    "--headless",
    "--window-size=1280,900",
    "--no-first-run",
    "--no-default-browser-check",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-gpu",
    "--disable-extensions",
    "--password-store=basic",
    "--ignore-certificate-errors",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1",
];

/// A running browser. Dropping it ends it.
pub struct Chromium {
    process: Child,
    /// Its debugging port, which it chose itself.
    pub port: u16,
    /// The path of its WebSocket.
    pub path: String,
    scratch: Scratch,
}

fn program() -> PathBuf {
    let installed = if cfg!(windows) {
        r"C:\Program Files\Google\Chrome\Application\chrome.exe"
    } else if cfg!(target_os = "macos") {
        "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"
    } else {
        "chromium"
    };
    std::env::var_os("DESKREIN_BROWSER").map_or(installed.into(), PathBuf::from)
}

impl Chromium {
    /// Starts one on a new profile.
    pub fn start() -> Self {
        Self::start_on(0)
    }

    /// The same on the debugging port that an earlier one chose, as after a restart.
    pub fn start_on(port: u16) -> Self {
        let scratch = Scratch::new().expect("a scratch folder");
        let profile = scratch.path().join("profile");
        let downloads =
            json!({"download": {"default_directory": scratch.path().join("downloads")}});
        fs::create_dir_all(profile.join("Default")).expect("a profile");
        fs::write(profile.join("Default/Preferences"), downloads.to_string()).expect("preferences");
        let log = scratch.path().join("log");
        let mut command = Command::new(program());
        command.args(FLAGS).arg(format!("--user-data-dir={}", profile.display()));
        command.arg(format!("--remote-debugging-port={port}"));
        #[cfg(unix)]
        command
            .env("HOME", scratch.path())
            .args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        command.arg("about:blank").stdin(Stdio::null()).stdout(Stdio::null());
        scratch.adopt(command.stderr(fs::File::create(&log).expect("a log")));
        let process = command.spawn().expect("Chromium is installed; `cargo xtask lab` does that");
        let (port, path) = wait_for("Chromium's debugging port", || {
            let said = String::from_utf8_lossy(&fs::read(&log).ok()?).into_owned();
            let address = said
                .split_once("DevTools listening on ws://127.0.0.1:")?
                .1
                .split_once('\n')?
                .0
                .trim();
            let (port, path) = address.split_at(address.find('/')?);
            Some((port.parse().ok()?, path.to_owned()))
        });
        Self { process, port, path, scratch }
    }

    /// The address to attach to.
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// Where its downloads go.
    pub fn downloads(&self) -> PathBuf {
        self.scratch.path().join("downloads")
    }

    /// The id of its first process.
    pub fn pid(&self) -> u32 {
        self.process.id()
    }
}

impl Drop for Chromium {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
