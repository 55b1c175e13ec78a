//! Ends a run of the tests whose Wine has locked up, so that it can be repeated.
//!
//! Wine 10's server loops for ever if it lists a window's children while the first of them is being
//! destroyed. Every program of its prefix then waits without end.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

/// A server that runs for this long without once waiting for a request has locked up.
const PERIOD: Duration = Duration::from_secs(15);

/// Watches one prefix until it is dropped.
pub struct Watch {
    struck: Arc<AtomicBool>,
    _end: Sender<()>,
}

impl Watch {
    /// Watches the server of `prefix`, which must be in use by this run alone.
    pub fn start(prefix: PathBuf) -> Self {
        let ((end, ended), struck) = (mpsc::channel(), Arc::new(AtomicBool::new(false)));
        let flag = struck.clone();
        std::thread::spawn(move || {
            let mut before = None;
            while ended.recv_timeout(PERIOD) == Err(RecvTimeoutError::Timeout) {
                let members = members(&prefix);
                let now = members.iter().find_map(|&pid| running_server(pid));
                if now.is_some() && now == before {
                    flag.store(true, Ordering::SeqCst);
                    members.into_iter().for_each(kill);
                }
                before = now;
            }
        });
        Self { struck, _end: end }
    }

    /// Whether Wine locked up, and its programs were ended.
    pub fn has_struck(&self) -> bool {
        self.struck.load(Ordering::SeqCst)
    }
}

/// The processes that were started for `prefix`.
fn members(prefix: &Path) -> Vec<i32> {
    let mark = [b"WINEPREFIX=", prefix.as_os_str().as_encoded_bytes()].concat();
    let is_member = |pid: &i32| {
        let variables = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        variables.split(|&byte| byte == 0).any(|variable| variable == mark)
    };
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let all = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    all.filter(|&pid| pid != std::process::id().cast_signed()).filter(is_member).collect()
}

/// If `pid` is a Wine server and is not waiting now, how often it has waited.
fn running_server(pid: i32) -> Option<String> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let field = |name| status.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
    let runs = field("Name:")?.starts_with("wineserver") && field("State:")?.starts_with('R');
    field("voluntary_ctxt_switches:").filter(|_| runs).map(str::to_owned)
}

fn kill(_pid: i32) {
    #[cfg(unix)]
    if let Some(pid) = rustix::process::Pid::from_raw(_pid) {
        let _ = rustix::process::kill_process(pid, rustix::process::Signal::KILL);
    }
}
