//! The folders, variables and services that make up a desktop.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process};

use crate::variables::{FOLDERS, SHARED, is_foreign};
use crate::{Error, Result, cannot, family, packages, x11};

/// How long a service gets to come up, on a machine that may be starting many.
pub(crate) const PATIENCE: Duration = Duration::from_secs(40);

/// A desktop, or as much of one as has been started. Dropping it ends its services.
pub struct Session {
    folder: PathBuf,
    /// How its variables differ from this process's. `None` removes one.
    variables: BTreeMap<OsString, Option<OsString>>,
    services: Vec<(String, Child)>,
    /// Whether the services end with the thread that started them.
    pub(crate) tied: bool,
    /// Dropped after the services have ended.
    pub(crate) socket: Option<x11::Socket>,
}

pub(crate) fn make_folder(path: &Path) -> Result<()> {
    let made = fs::DirBuilder::new().recursive(true).mode(0o700).create(path);
    made.map_err(cannot(format_args!("make {}", path.display())))
}

impl Session {
    /// One with nothing running yet. `folder` is this user's alone, and its path is short enough for
    /// sockets. Apps keep their settings in its `home`, though `HOME` stays as it is.
    pub fn new(folder: &Path) -> Result<Self> {
        let names = std::env::vars_os().map(|(name, _)| name);
        let foreign = names.filter(|name| name.to_str().is_some_and(is_foreign));
        let variables = foreign.map(|name| (name, None)).collect();
        let mut session = Self {
            folder: folder.into(),
            variables,
            services: Vec::new(),
            tied: false,
            socket: None,
        };
        for (name, within) in FOLDERS {
            make_folder(&folder.join(within))?;
            session.set(name, folder.join(within));
        }
        // Otherwise each app would start daemons that mount file systems in the folder.
        session.set("GTK_USE_PORTAL", "0");
        session.set("GIO_USE_VFS", "local");
        Ok(session)
    }

    /// Lends it the person's apps, fonts, trash and the settings of their command-line tools.
    pub(crate) fn share_from(&mut self, home: &Path) {
        for (variable, usual, entries) in SHARED {
            let named = std::env::var_os(variable).map(PathBuf::from).filter(|it| it.is_absolute());
            let theirs = named.unwrap_or_else(|| home.join(usual));
            if variable == "XDG_DATA_HOME" {
                // What is put in a trash of the session's own would be lost with it.
                let _ = make_folder(&theirs.join("Trash"));
                let all = [theirs.clone()].into_iter().chain(packages::data_folders());
                std::env::join_paths(all)
                    .into_iter()
                    .for_each(|all| self.set("XDG_DATA_DIRS", all));
            }
            for entry in entries.split(' ').filter(|entry| theirs.join(entry).exists()) {
                let _ =
                    symlink(theirs.join(entry), self.folder.join("home").join(usual).join(entry));
            }
        }
    }

    /// Its folder. Each service's output is there, in `PROGRAM.log`.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Sets a variable for all that is started from now on.
    pub fn set(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        self.variables.insert(name.into(), Some(value.into()));
    }

    /// Removes a variable from all that is started from now on.
    pub fn unset(&mut self, name: impl Into<OsString>) {
        self.variables.insert(name.into(), None);
    }

    /// A variable that the session has set.
    pub fn variable(&self, name: &str) -> Option<&OsStr> {
        self.variables.get(OsStr::new(name))?.as_deref()
    }

    /// Makes `command` run on this desktop.
    pub fn enter(&self, command: &mut Command) {
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
    }

    /// A command that runs on this desktop.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        self.enter(&mut command);
        if self.tied {
            family::tie(&mut command);
        }
        command
    }

    /// Starts `command` as a service, and gives its process id.
    pub fn start(&mut self, command: Command) -> Result<u32> {
        self.spawn(command, false)
    }

    /// Starts a service. One that `announces` prints a line when it is ready.
    pub(crate) fn spawn(&mut self, mut command: Command, announces: bool) -> Result<u32> {
        let program = Path::new(command.get_program()).file_name().unwrap_or_default();
        let program = program.to_string_lossy().into_owned();
        let mut spawn = || {
            let log = File::create(self.log(&program))?;
            let output = if announces { Stdio::piped() } else { log.try_clone()?.into() };
            // In its own group it outlives a killed parent for long enough to remove its sockets.
            command.stdin(Stdio::null()).stdout(output).stderr(log).process_group(0).spawn()
        };
        let child = spawn().map_err(cannot(format_args!("start {program}")))?;
        Ok(self.services.push_mut((program, child)).1.id())
    }

    /// Waits for the line of the service `pid`. One that gives none is ended.
    pub(crate) fn announcement(&mut self, pid: u32) -> Result<String> {
        let at = self.services.iter().position(|(_, child)| child.id() == pid);
        let at = at.ok_or_else(|| Error(format!("{pid} is no service.")))?;
        // The pipe stays open, or the service's next line would end it.
        if let Some(line) = self.services[at].1.stdout.as_mut().and_then(first_line) {
            return Ok(line);
        }
        let (program, mut child) = self.services.remove(at);
        let _ = child.kill();
        let _ = child.wait();
        Err(Error(format!(
            "{program} did not come up. Its last words: {}",
            self.last_words(&program)
        )))
    }

    /// The program of the service `pid`.
    pub(crate) fn service(&self, pid: u32) -> Option<&str> {
        self.services.iter().find(|(_, child)| child.id() == pid).map(|(name, _)| name.as_str())
    }

    /// The end of a service's output, on one line.
    pub fn last_words(&self, program: &str) -> String {
        let log = fs::read(self.log(program)).unwrap_or_default();
        let end = String::from_utf8_lossy(&log[log.len().saturating_sub(600)..]);
        format!("{:?}", Vec::from_iter(end.split_whitespace()).join(" "))
    }

    fn log(&self, program: &str) -> PathBuf {
        self.folder.join(format!("{program}.log"))
    }
}

fn first_line(pipe: &mut std::process::ChildStdout) -> Option<String> {
    let (until, mut line, mut part) = (Instant::now() + PATIENCE, Vec::new(), [0; 256]);
    while !line.contains(&b'\n') {
        let left = Timespec::try_from(until.checked_duration_since(Instant::now())?).ok()?;
        let wait = || poll(&mut [PollFd::new(pipe, PollFlags::IN)], Some(&left));
        rustix::io::retry_on_intr(wait).ok().filter(|ready| *ready > 0)?;
        let length = pipe.read(&mut part).ok().filter(|length| *length > 0)?;
        line.extend(&part[..length]);
    }
    Some(String::from_utf8_lossy(&line).lines().next()?.to_owned())
}

impl Drop for Session {
    fn drop(&mut self) {
        for (_, service) in self.services.iter_mut().rev() {
            // The id of one that has been collected may be a stranger's by now.
            if matches!(service.try_wait(), Ok(None)) {
                let _ = kill_process(Pid::from_child(service), Signal::TERM);
                let _ = kill_process(Pid::from_child(service), Signal::CONT);
                let _ = service.wait();
            }
        }
    }
}
