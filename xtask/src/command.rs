//! Running other programs, with errors that name the command.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;
use std::{env, io};

use anyhow::{Context, Result, ensure};

/// Runs a command to its end.
pub trait Run {
    /// Runs it with its output in view, and fails unless it succeeds.
    fn run(&mut self) -> Result<()>;

    /// Runs it with its output on stderr, since stdout may belong to an MCP client.
    fn run_aside(&mut self) -> Result<()>;

    /// Runs it and returns its stdout.
    fn read(&mut self) -> Result<String>;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        let status = self.status().with_context(|| format!("cannot start `{}`", line(self)))?;
        ensure!(status.success(), "`{}` failed ({status})", line(self));
        Ok(())
    }

    fn run_aside(&mut self) -> Result<()> {
        self.stdin(Stdio::null()).stdout(io::stderr()).run()
    }

    fn read(&mut self) -> Result<String> {
        let output = self.stdin(Stdio::null()).stderr(Stdio::inherit()).output();
        let output = output.with_context(|| format!("cannot start `{}`", line(self)))?;
        ensure!(output.status.success(), "`{}` failed ({})", line(self), output.status);
        String::from_utf8(output.stdout).with_context(|| format!("output of `{}`", line(self)))
    }
}

/// The program and its arguments, for messages.
fn line(command: &Command) -> String {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ")
}

/// Where `PATH` has this program.
pub fn find(program: &str) -> Option<PathBuf> {
    let name = format!("{program}{}", env::consts::EXE_SUFFIX);
    env::split_paths(&env::var_os("PATH")?).map(|dir| dir.join(&name)).find(|path| path.is_file())
}

/// Steps that all run even when one fails, so that one run shows every fault.
#[derive(Default)]
pub struct Steps {
    failed: Vec<String>,
}

impl Steps {
    /// Announces and runs one step, and says whether it passed.
    pub fn run(&mut self, name: &str, step: impl FnOnce() -> Result<()>) -> bool {
        eprintln!("==> {name}");
        let (start, outcome) = (Instant::now(), step());
        eprintln!("<== {name}: {} s", start.elapsed().as_secs());
        if let Err(error) = &outcome {
            eprintln!("{error:#}");
            self.failed.push(name.to_owned());
        }
        outcome.is_ok()
    }

    /// Fails if any step did.
    pub fn finish(self) -> Result<()> {
        ensure!(self.failed.is_empty(), "these steps failed: {}", self.failed.join("; "));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_step_neither_stops_the_rest_nor_is_forgotten() {
        let (mut steps, mut ran) = (Steps::default(), false);
        steps.run("first", || Command::new("deskrein-no-such-program").run());
        steps.run("second", || {
            ran = true;
            Ok(())
        });
        assert!(ran);
        assert_eq!(steps.finish().unwrap_err().to_string(), "these steps failed: first");
    }
}
