//! Finding and ending all the processes of a command.
//!
//! A process group is not enough: `timeout`, test runners and daemons leave theirs.

use std::collections::HashMap;
use std::ffi::OsString;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use deskrein_core::comes_true;
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use crate::process::unix::Handle;

/// The variable that a command's processes inherit, wherever they move.
pub(super) const MARK: &str = "DESKREIN_JOB";
/// How long processes get to remove their lock files and the like.
const GRACE: Duration = Duration::from_secs(1);

/// The processes in one session or with one mark, and their descendants.
#[derive(Clone)]
pub(super) struct Family {
    pub mark: String,
    /// The shell's id, for as long as no other process can have it.
    pub session: Option<u32>,
}

impl Family {
    pub fn new() -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros();
        let count = COUNT.fetch_add(1, Ordering::Relaxed);
        Self { mark: format!("{}-{time:x}-{count}", std::process::id()), session: None }
    }
}

/// Adds the live members of `families` to `members`, and takes out those that have ended.
fn gather(families: &[Family], members: &mut HashMap<Pid, Handle>) {
    members.retain(|_, handle| handle.is_alive());
    let Ok(mut system) = System::new() else { return };
    let details = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);

    let marks: Vec<OsString> =
        families.iter().map(|f| format!("{MARK}={}", f.mark).into()).collect();
    let belongs = |process: &Process| {
        let session = process.session_id().map(Pid::as_u32);
        (session.is_some() && families.iter().any(|family| family.session == session))
            || process.environ().iter().any(|variable| marks.contains(variable))
    };
    let roots = system.processes().values().filter(|process| belongs(process));
    let mut found: Vec<Pid> = roots.map(Process::pid).chain(members.keys().copied()).collect();
    let mut next = 0;
    while let Some(&parent) = found.get(next) {
        for process in system.processes().values() {
            if process.parent() == Some(parent) && !found.contains(&process.pid()) {
                found.push(process.pid());
            }
        }
        next += 1;
    }
    for pid in found {
        if let Ok(handle) = Handle::open(pid.as_u32()) {
            members.entry(pid).or_insert(handle);
        }
    }
}

/// Asks the processes of `families` to end, then kills the rest. False if one outlived that.
pub(super) fn end(families: &[Family]) -> bool {
    let mut members = HashMap::new();
    gather(families, &mut members);
    // The shells first: one that saw its command end would go on to the next.
    let is_shell = |pid: &Pid| families.iter().any(|family| family.session == Some(pid.as_u32()));
    let mut order: Vec<_> = members.iter().collect();
    order.sort_by_key(|(pid, handle)| (!is_shell(pid), handle.birth(), **pid));
    for (_, handle) in order {
        let _ = handle.end(false);
    }
    comes_true(GRACE, || !members.values().any(Handle::is_alive));
    comes_true(2 * GRACE, || {
        gather(families, &mut members);
        for handle in members.values() {
            let _ = handle.end(true);
        }
        members.is_empty()
    })
}
