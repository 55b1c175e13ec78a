//! The lab's desktops as places for the shared scenarios.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use crate::{Desktop, Venue};

impl Venue for Desktop {
    fn command(&self, program: &OsStr) -> Command {
        Desktop::command(self, program)
    }

    fn folder(&self) -> &Path {
        Desktop::folder(self)
    }

    #[cfg(windows)]
    fn fixture_program(&self) -> Command {
        // Cargo puts it beside xtask, and one folder above the tests.
        let this = std::env::current_exe().expect("the path of this program");
        let mut places =
            this.ancestors().skip(1).take(2).map(|dir| dir.join("deskrein-fixture.exe"));
        let program = places.find(|program| program.exists());
        Desktop::command(self, program.expect("run `cargo build -p deskrein-fixture` first"))
    }
}
