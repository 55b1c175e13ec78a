//! Programs other than commands that must end with the server, even a killed one.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Instant;

use deskrein_core::{Cancel, Signal};

use super::environment::Environment;
use super::os;

static SUPERVISOR: LazyLock<os::Supervisor> = LazyLock::new(os::Supervisor::default);

/// The user's variables, which some clients do not pass on to their servers.
pub struct Surroundings(Environment);

impl Surroundings {
    /// Those of this moment.
    pub fn current() -> Self {
        Self(Environment::current())
    }

    /// The path in the variable `name`, if it is set and not empty.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.0.get(name).filter(|value| !value.is_empty()).map(PathBuf::from)
    }

    /// Where `PATH` has the file `name`.
    pub fn find_program(&self, name: &str) -> Option<PathBuf> {
        self.0.find_program(name)
    }

    /// A command for `program` with these variables.
    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(self.0.iter()).env(deskrein_core::STARTED_BY_TOOL, "1");
        command
    }
}

/// A running program. Dropping it ends it and all that it started.
pub struct Companion {
    tree: Arc<os::Tree>,
    exit: Arc<OnceLock<i32>>,
    ended: Signal,
}

impl Companion {
    /// Starts `command`.
    pub fn start(command: &mut Command) -> io::Result<Self> {
        let (child, tree) = SUPERVISOR.spawn(command)?;
        let this = Self { tree: Arc::new(tree), exit: Arc::default(), ended: Signal::default() };
        let (tree, exit, ended) = (this.tree.clone(), this.exit.clone(), this.ended.clone());
        std::thread::Builder::new().spawn(move || {
            let _ = exit.set(tree.wait(child));
            ended.raise();
        })?;
        Ok(this)
    }

    /// The exit code of its first process, if that ends before `until`.
    pub fn exit_code(&self, until: Instant) -> Option<i32> {
        let _ = self.ended.wait(0, until, &Cancel::default());
        self.exit.get().copied()
    }
}

impl Drop for Companion {
    fn drop(&mut self) {
        self.tree.end();
    }
}
