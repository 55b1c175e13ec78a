//! What the system says about its processes.

use std::fmt;
use std::path::{Path, PathBuf};

use deskrein_core::{Cancel, Code, Error, Result, text};
use sysinfo::{
    MINIMUM_CPU_UPDATE_INTERVAL, Pid, Process, ProcessRefreshKind, ProcessStatus,
    ProcessesToUpdate, System, UpdateKind,
};

/// Linux cuts a process's name at this many bytes.
const CUT: usize = 15;

/// A live process.
pub(crate) struct Row {
    pub pid: u32,
    pub name: String,
    pub program: Option<PathBuf>,
    pub command: String,
    /// Percent of one core.
    pub cpu: f32,
    /// Resident bytes.
    pub memory: u64,
}

impl Row {
    /// Whether `name` is its whole name, in any letter case and with or without `.exe`.
    pub fn is_called(&self, name: &str) -> bool {
        stem(&self.name) == stem(name)
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (PID {})", text::word(&self.name), self.pid)
    }
}

/// `name` in lower case without `.exe`.
pub(super) fn stem(name: &str) -> String {
    let name = name.trim().to_lowercase();
    name.strip_suffix(".exe").unwrap_or(&name).to_owned()
}

pub(crate) struct Table(System);

fn names() -> ProcessRefreshKind {
    let nothing = ProcessRefreshKind::nothing().without_tasks();
    nothing.with_exe(UpdateKind::OnlyIfNotSet).with_cmd(UpdateKind::OnlyIfNotSet)
}

impl Table {
    fn read(which: ProcessesToUpdate, details: ProcessRefreshKind) -> Result<Self> {
        let mut system = System::new().map_err(|cause| {
            Error::new(Code::IoError, format!("Cannot list processes: {cause}."))
        })?;
        system.refresh_processes_specifics(which, true, details);
        Ok(Self(system))
    }

    pub fn all() -> Result<Self> {
        Self::read(ProcessesToUpdate::All, names())
    }

    pub fn of(pid: u32) -> Result<Self> {
        Self::read(ProcessesToUpdate::Some(&[Pid::from_u32(pid)]), names())
    }

    /// All, with their memory and their share of the processor over the shortest span that tells.
    pub fn with_usage(cancel: &Cancel) -> Result<Self> {
        let details = names().with_memory().with_cpu();
        let mut table = Self::read(ProcessesToUpdate::All, details)?;
        cancel.pause(MINIMUM_CPU_UPDATE_INTERVAL)?;
        table.0.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
        Ok(table)
    }

    /// The parent of `pid`, and when `pid` began in seconds.
    pub fn birth(&self, pid: u32) -> Option<(Option<u32>, u64)> {
        let process = self.0.process(Pid::from_u32(pid))?;
        Some((process.parent().map(Pid::as_u32), process.start_time()))
    }

    pub fn arguments(&self, pid: u32) -> Vec<String> {
        let all = self.0.process(Pid::from_u32(pid)).map(Process::cmd).unwrap_or_default();
        all.iter().skip(1).map(|argument| argument.to_string_lossy().into_owned()).collect()
    }

    pub fn rows(&self) -> Vec<Row> {
        let live = self.0.processes().values().filter(|p| p.status() != ProcessStatus::Zombie);
        let row = |process: &Process| Row {
            pid: process.pid().as_u32(),
            name: whole_name(process),
            program: process.exe().map(Path::to_owned),
            command: process.cmd().join(" ".as_ref()).to_string_lossy().into_owned(),
            cpu: process.cpu_usage(),
            memory: process.memory(),
        };
        live.map(row).collect()
    }
}

/// A name that was cut is completed from the program's file, or the script's.
fn whole_name(process: &Process) -> String {
    let short = process.name();
    let paths = process.cmd().iter().take(2).map(Path::new).chain(process.exe());
    let whole = paths
        .filter_map(Path::file_name)
        .find(|file| file.as_encoded_bytes().starts_with(short.as_encoded_bytes()))
        .filter(|_| cfg!(target_os = "linux") && short.len() == CUT);
    whole.unwrap_or(short).to_string_lossy().into_owned()
}
