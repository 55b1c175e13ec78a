//! The servers that are compared, and how each is asked for the same work.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use deskrein_lab::{Desktop, Program, Value, json};

use super::Bench;
use crate::command::Run;

const XA11Y: &str = "0.15.4";
const CUA_DRIVER: &str = "0.37.0";

/// A tool and its arguments.
pub type Request = (&'static str, Value);

/// One MCP server.
pub struct Contender {
    pub name: String,
    program: PathBuf,
    subcommand: &'static str,
    /// The whole tree of an app's window, with no picture.
    pub snapshot: fn(&Program) -> Request,
    /// The whole screen as a PNG, pixel for pixel.
    pub screenshot: Request,
}

impl Contender {
    /// The command that starts it, with every peer's telemetry and update check off.
    pub fn command(&self, desktop: &Desktop) -> Command {
        let mut command = desktop.command(&self.program);
        command.arg(self.subcommand).envs([
            ("DO_NOT_TRACK", "1"),
            ("CUA_DRIVER_RS_TELEMETRY_ENABLED", "false"),
            ("CUA_DRIVER_RS_UPDATE_CHECK", "false"),
        ]);
        command
    }
}

/// deskrein first, then its peers, which are installed on first use.
pub fn contenders(bench: &Bench) -> Result<[Contender; 3]> {
    let pinned = [format!("xa11y=={XA11Y}"), format!("cua-driver=={CUA_DRIVER}")];
    let venv = bench.lab.once("peers", &pinned.join(", "), |venv| {
        Command::new("python3").args(["-m", "venv"]).arg(venv).run_aside()?;
        Command::new(venv.join("bin/pip")).args(["install", "-q"]).args(&pinned).run_aside()
    })?;
    // cua-driver's own binary, so that its start does not include Python's.
    let site = "import sysconfig; print(sysconfig.get_path('platlib'))";
    let site = Command::new(venv.join("bin/python")).args(["-c", site]).read()?;

    let full_size = json!({"max_width": 1920, "max_height": 1080, "image_format": "png"});
    Ok([
        Contender {
            name: "deskrein".into(),
            program: bench.binary.clone(),
            subcommand: "serve",
            snapshot: |_| ("Snapshot", json!({})),
            screenshot: ("Screenshot", full_size),
        },
        Contender {
            name: format!("xa11y {XA11Y}"),
            program: venv.join("bin/xa11y"),
            subcommand: "mcp",
            snapshot: |app| ("tree", json!({"pid": app.pid()})),
            screenshot: ("screenshot", json!({})),
        },
        Contender {
            name: format!("cua-driver {CUA_DRIVER}"),
            program: PathBuf::from(site.trim()).join("cua_driver/bin/cua-driver"),
            subcommand: "mcp",
            // Its default time limit can cut this tree short.
            snapshot: |app| {
                let arguments = json!({
                    "pid": app.pid(), "window_id": app.window, "include_screenshot": false,
                    "max_elements": 5000, "timeout_ms": 60000,
                });
                ("get_window_state", arguments)
            },
            screenshot: ("get_desktop_state", json!({})),
        },
    ])
}
