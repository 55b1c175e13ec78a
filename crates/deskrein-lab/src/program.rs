//! A real app on a private X11 desktop.

use std::process::{Child, Stdio};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::desktop::missing;
use crate::wait::poll;
use crate::{Desktop, Reply};

/// A running app with a window. Dropping it ends the app.
pub struct Program {
    child: Child,
    /// The X11 id of its first window.
    pub window: u64,
}

impl Program {
    /// Starts a program and waits for its window.
    pub fn start(desktop: &Desktop, program: &str, args: &[&str]) -> Result<Self> {
        let mut command = desktop.command(program);
        command.args(args).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut app = Self { child: command.spawn().with_context(|| missing(program))?, window: 0 };
        let window = poll(|| desktop.windows().into_iter().find(|window| window.pid == app.pid()));
        app.window = window.with_context(|| format!("{program} opened no window"))?.id;
        Ok(app)
    }

    /// Its process id.
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Its visible controls, each with `role`, `name` and `rect`, read without the server.
    pub fn controls(&self, desktop: &Desktop) -> Result<Vec<Value>> {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/controls.py");
        Ok(serde_json::from_str(
            &desktop.run("/usr/bin/python3", &[script, &self.pid().to_string()])?,
        )?)
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Those of `controls` for which a snapshot has no line with a ref and a point inside them.
pub fn left_out<'a>(controls: &'a [Value], snapshot: &Reply) -> Vec<&'a Value> {
    let points: Vec<_> = snapshot.text.lines().filter_map(deskrein_check::point_in).collect();
    let is_listed = |control: &Value| {
        let [x, y, width, height] = [0, 1, 2, 3].map(|i| control["rect"][i].as_i64().unwrap_or(0));
        let inside =
            |at: &[i64; 2]| (x..x + width).contains(&at[0]) && (y..y + height).contains(&at[1]);
        width <= 0 || height <= 0 || points.iter().any(inside)
    };
    controls.iter().filter(|control| !is_listed(control)).collect()
}

/// A window as the window manager lists it.
#[derive(Debug)]
pub struct ManagedWindow {
    /// Its X11 id.
    pub id: u64,
    /// Its process.
    pub pid: u32,
    /// Its title.
    pub title: String,
}

impl Desktop {
    /// The windows of a private desktop, from `wmctrl`.
    pub fn windows(&self) -> Vec<ManagedWindow> {
        // It fails while there has never been a window, and when one closes under it.
        let listed = self.run("wmctrl", &["-lp"]).unwrap_or_default();
        let window = |line: &str| {
            let mut words = line.split_whitespace();
            let id = u64::from_str_radix(words.next()?.strip_prefix("0x")?, 16).ok()?;
            let pid = words.nth(1)?.parse().ok()?;
            Some(ManagedWindow { id, pid, title: words.skip(1).collect::<Vec<_>>().join(" ") })
        };
        listed.lines().filter_map(window).collect()
    }
}
