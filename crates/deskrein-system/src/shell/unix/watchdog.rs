//! The process that ends a server's commands when the server has gone, even by `SIGKILL`.
//!
//! It is started with the first command and reads a pipe whose other end only the server holds.
//! Each line sets what is known of one command: its mark, then its session, `?` if it has none any
//! more, or `-` to forget it. The end of the pipe is the end of the server.

use std::collections::HashMap;
use std::io::{self, BufRead, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use super::family::{self, Family};

/// The one argument with which this program is started to be the watchdog.
const ARGUMENT: &str = "job-watchdog";

/// If this process was started as a watchdog, does that work to its end and returns true.
pub fn intercept() -> bool {
    std::env::args_os().skip(1).eq([ARGUMENT]).then(run).is_some()
}

fn run() {
    for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGTERM] {
        // SAFETY: ignoring a signal installs no handler. Whoever ends the server by its name
        // signals this process too, which still has its work to do.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }
    let mut families = HashMap::new();
    for line in io::stdin().lock().lines().map_while(Result::ok) {
        let Some((mark, session)) = line.split_once(' ') else { continue };
        let family = Family { mark: mark.to_owned(), session: session.parse().ok() };
        match session {
            "-" => families.remove(mark),
            _ => families.insert(mark.to_owned(), family),
        };
    }
    if !families.is_empty() {
        family::end(&families.into_values().collect::<Vec<_>>());
    }
}

/// The server's end.
#[derive(Default)]
pub(super) struct Watchdog {
    process: Option<Child>,
    /// The last line about each command, for a successor if the watchdog itself is killed.
    lines: HashMap<String, String>,
}

impl Watchdog {
    pub fn watch(&mut self, family: &Family) -> io::Result<()> {
        let session = family.session.map_or("?".to_owned(), |session| session.to_string());
        let line = format!("{} {session}\n", family.mark);
        let sent = self.send(&line);
        self.lines.insert(family.mark.clone(), line);
        sent.or_else(|_| self.start())
    }

    pub fn forget(&mut self, family: &Family) {
        self.lines.remove(&family.mark);
        let _ = self.send(&format!("{} -\n", family.mark));
    }

    fn send(&mut self, lines: &str) -> io::Result<()> {
        let pipe = self.process.as_mut().and_then(|process| process.stdin.as_mut());
        pipe.ok_or(io::ErrorKind::BrokenPipe)?.write_all(lines.as_bytes())
    }

    fn start(&mut self) -> io::Result<()> {
        if let Some(mut dead) = self.process.take() {
            let _ = dead.try_wait();
        }
        // On Linux the program can still be started after an upgrade has replaced its file.
        let program = std::env::current_exe().ok().filter(|path| path.exists());
        let mut command = Command::new(program.unwrap_or_else(|| "/proc/self/exe".into()));
        command.arg0("deskrein").arg(ARGUMENT).current_dir("/");
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        self.process = Some(super::in_new_session(&mut command).spawn()?);
        self.send(&self.lines.values().map(String::as_str).collect::<String>())
    }
}
