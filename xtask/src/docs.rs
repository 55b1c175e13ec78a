//! The tool reference, which is generated from the tools' declarations.

use std::process::Command;
use std::{env, fs};

use anyhow::{Result, ensure};

use crate::command::Run;
use crate::lab::{Lab, TESTED};

const PAGE: &str = "docs/tools.md";

/// Writes the page.
pub fn write(lab: &Lab) -> Result<()> {
    fs::write(lab.root.join(PAGE), generate(lab)?)?;
    eprintln!("Wrote {PAGE}");
    Ok(())
}

/// Fails unless the page is what [`write`] would write.
pub fn check(lab: &Lab) -> Result<()> {
    let page = fs::read_to_string(lab.root.join(PAGE)).unwrap_or_default();
    ensure!(page == generate(lab)?, "{PAGE} is out of date: run `cargo xtask docs`");
    Ok(())
}

fn generate(lab: &Lab) -> Result<String> {
    lab.cargo().arg("build").args(TESTED).arg("--all-targets").run()?;
    let program = lab.target.join(format!("debug/deskrein{}", env::consts::EXE_SUFFIX));
    Command::new(program).args(["tools", "--markdown"]).read()
}
