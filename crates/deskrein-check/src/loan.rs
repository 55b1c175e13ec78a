//! What a check borrows of the person's.
//!
//! A process of its own remembers it, and puts it back when its stdin closes, which no way of ending
//! the check can prevent. It prints one line after each of the two: [`LOAN_DONE`], or why it could not.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver};

use crate::PATIENCE;
use crate::here::shield;

/// The hidden command with which the binary runs as that process. It takes `clipboard` or `layout`.
pub const LOAN_COMMAND: &str = "check-loan";
/// Its word for success.
pub const LOAN_DONE: &str = "done";

pub(crate) struct Loan {
    pub thing: &'static str,
    stdin: Option<ChildStdin>,
    lines: Receiver<String>,
}

impl Loan {
    /// Has `program` remember `thing`.
    pub fn take(program: &Path, thing: &'static str) -> Result<Self, String> {
        let mut command = Command::new(program);
        command.args([LOAN_COMMAND, thing]).current_dir("/");
        shield(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()));
        let mut child = command.spawn().map_err(|cause| cause.to_string())?;
        let (stdin, (sender, lines)) = (child.stdin.take(), mpsc::channel());
        std::thread::spawn(move || {
            let said = BufReader::new(child.stdout.take().expect("piped")).lines();
            said.map_while(Result::ok).for_each(|line| drop(sender.send(line)));
            child.wait()
        });
        let loan = Self { thing, stdin, lines };
        loan.answer().map(|()| loan)
    }

    /// Has it put back, and waits for that even after Ctrl-C.
    pub fn give_back(mut self) -> Result<(), String> {
        self.stdin.take();
        self.answer().map_err(|why| format!("Your {} was not put back. {why}", self.thing))
    }

    fn answer(&self) -> Result<(), String> {
        match self.lines.recv_timeout(PATIENCE) {
            Ok(line) if line == LOAN_DONE => Ok(()),
            Ok(why) => Err(why),
            Err(_) => Err("The process that remembers it does not answer.".into()),
        }
    }
}
