//! A program whose life a test can watch without asking the server: this test program again, which
//! connects to the test and lives until that connection closes.

use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use deskrein_lab::{PATIENCE, Value, json, wait_for};
use tempfile::TempDir;

use crate::script;

const ADDRESS: &str = "LODGER_ADDRESS";
const ARGUMENTS: [&str; 3] = ["--ignored", "--exact", "lodger::lodge"];

#[test]
#[ignore = "the program that other tests start"]
fn lodge() {
    let Ok(address) = std::env::var(ADDRESS) else { return };
    let mut line = TcpStream::connect(address).unwrap();
    writeln!(line, "{}", std::process::id()).unwrap();
    let mut byte = [0];
    while line.read_exact(&mut byte).is_ok() {
        // Output that nobody reads any more would end it here.
        writeln!(std::io::stdout(), "still here").unwrap();
        line.write_all(&byte).unwrap();
    }
}

/// Where lodgers report.
pub struct Door {
    listener: TcpListener,
    program: PathBuf,
    _folder: Option<TempDir>,
}

impl Door {
    pub fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        Self { listener, program: std::env::current_exe().unwrap(), _folder: None }
    }

    /// A door whose lodgers are called `name`.
    pub fn for_name(name: &str) -> Self {
        let door = Self::new();
        let folder = TempDir::new_in(door.program.parent().unwrap()).unwrap();
        let program = folder.path().join(name);
        // Wine would name a link after its twin. On Unix a new copy cannot be run while another
        // test's child, between fork and exec, still has it open for writing.
        if cfg!(windows) {
            std::fs::copy(&door.program, &program).unwrap();
        } else {
            std::fs::hard_link(&door.program, &program).unwrap();
        }
        Self { program, _folder: Some(folder), ..door }
    }

    /// The `env` with which [`in_the_foreground`] and [`left_behind`] work.
    pub fn env(&self) -> Value {
        json!({ADDRESS: self.listener.local_addr().unwrap().to_string(), "LODGER": self.program})
    }

    /// Starts a lodger as the test's own child.
    pub fn start(&self) -> (Child, Lodger) {
        let mut command = Command::new(&self.program);
        command.args(ARGUMENTS).env(ADDRESS, self.listener.local_addr().unwrap().to_string());
        (command.stdout(Stdio::null()).spawn().unwrap(), self.arrival())
    }

    pub fn arrival(&self) -> Lodger {
        let (line, _) = wait_for("a lodger", || self.listener.accept().ok());
        line.set_nonblocking(false).unwrap();
        line.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut pid = String::new();
        BufReader::new(&line).read_line(&mut pid).unwrap();
        Lodger { pid: pid.trim().parse().unwrap(), line }
    }
}

/// A statement that runs a lodger and waits for it.
pub fn in_the_foreground() -> String {
    format!("{} {}", script("\"$LODGER\"", "& $env:LODGER"), ARGUMENTS.join(" "))
}

/// Statements that leave a lodger running with the shell's pipes, as far away as a daemon gets.
pub fn left_behind() -> String {
    let arguments = ARGUMENTS.join(" ");
    let posix = if cfg!(target_os = "linux") { "setsid " } else { "" };
    script(
        format!("({posix}\"$LODGER\" {arguments} &)"),
        format!("Start-Process -NoNewWindow $env:LODGER '{arguments}'"),
    )
}

pub struct Lodger {
    pub pid: u32,
    line: TcpStream,
}

impl Lodger {
    /// Whether it still answers.
    pub fn is_alive(&mut self) -> bool {
        self.line.write_all(b"?").and_then(|()| self.line.read_exact(&mut [0])).is_ok()
    }

    /// Waits for its connection to close.
    pub fn wait_for_end(&mut self) {
        match self.line.read(&mut [0]) {
            Ok(size) => assert_eq!(size, 0),
            Err(cause) => assert_eq!(cause.kind(), ErrorKind::ConnectionReset, "it lives on"),
        }
    }
}
