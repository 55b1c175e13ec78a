//! Accessibility trees, by way of worker processes.

use std::io;
use std::os::windows::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use deskrein_core::backend::{Subscription, Tree, WindowTree};
use deskrein_core::{Cancel, Result, Signal, Window};
use parking_lot::Mutex;
use windows::Win32::System::Threading::DETACHED_PROCESS;

use super::{access, events};
use crate::system::hwnd::Hwnd;
use crate::worker::pool::{Pool, Started};
use crate::worker::{Look, connection_time, patience};

/// The first argument of a worker. The id of its app's process and both timeouts follow.
pub const COMMAND: &str = "--windows-tree-worker";

/// Browsers gather changes to a page before they pass them on.
const BROWSER_DELAY: Duration = Duration::from_millis(150);

pub struct Trees(Arc<Pool>);

impl Trees {
    pub fn new() -> Self {
        Self(Arc::new(Pool::new(Box::new(start), patience())))
    }
}

fn start(app: u32) -> io::Result<Started> {
    let mut child = Command::new(std::env::current_exe()?)
        .args([COMMAND, &app.to_string()])
        .args([connection_time(), patience()].map(|time| time.as_millis().to_string()))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .creation_flags(DETACHED_PROCESS.0)
        .spawn()?;
    let (input, output) =
        child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
    let child = Mutex::new(child);
    let kill = Box::new(move || drop(child.lock().kill()));
    Ok(Started { input: Box::new(input), output: Box::new(output), kill })
}

impl Tree for Trees {
    fn open(&self, window: &Window, cancel: &Cancel) -> Result<Box<dyn WindowTree>> {
        // Such a window would look empty, with no word of why.
        access::check_window(window)?;
        let mut look = Look::new(self.0.clone(), window, cancel);
        look.is_alive = |window| Hwnd::from(window).answers(Duration::from_millis(100));
        if Hwnd::from(window.id).holds_browser() {
            look.event_delay = BROWSER_DELAY;
        }
        Ok(Box::new(look))
    }

    fn watch(&self, pid: Option<u32>, signal: &Signal) -> Result<Subscription> {
        let both = (
            events::watch(events::Interest::Elements(pid), signal)?,
            self.0.listeners.add(pid, signal),
        );
        Ok(Subscription::new(move || drop(both)))
    }
}
