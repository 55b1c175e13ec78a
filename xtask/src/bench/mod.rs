//! The benchmark: the release binary beside other MCP servers for the desktop.
//!
//! A section is a function that measures, checks that the work was done, and returns a table. To add
//! one, list it in [`SECTIONS`].

mod browser;
mod content;
#[cfg(target_os = "linux")]
mod fleet;
mod http;
mod peers;
mod process;
mod shell;
mod side_by_side;
mod storage;
mod strain;
mod table;
#[cfg(any(target_os = "linux", windows))]
mod take_back;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use deskrein_lab::{Client, Desktop};

use self::table::Table;
use crate::command::Run;
use crate::lab::Lab;

type Section = fn(&Bench) -> Result<Table>;

const SECTIONS: &[(&str, Section)] = &[
    ("peers", side_by_side::run),
    ("actions", strain::actions),
    ("large", strain::large_windows),
    ("table", content::far_rows),
    ("stopped", strain::stopped_app),
    #[cfg(any(target_os = "linux", windows))]
    ("take-back", take_back::run),
    ("browser", browser::run),
    ("shell", shell::run),
    ("files", storage::files),
    ("registry", storage::registry),
    ("http", http::run),
    #[cfg(target_os = "linux")]
    ("fleet", fleet::run),
];

/// What to measure.
#[derive(clap::Args)]
pub struct Args {
    /// How many times to take each figure; the table gives the median
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
    /// Measure this binary, and build none
    #[arg(long)]
    binary: Option<PathBuf>,
    /// Only these sections
    #[arg(value_parser = PossibleValuesParser::new(SECTIONS.iter().map(|(name, _)| name)))]
    sections: Vec<String>,
}

/// What a section needs.
struct Bench<'a> {
    lab: &'a Lab,
    /// The deskrein to measure.
    binary: PathBuf,
    rounds: u8,
}

impl Bench<'_> {
    /// Starts deskrein on a desktop.
    fn serve(&self, desktop: &Desktop) -> Client {
        Client::start(desktop.command(&self.binary).arg("serve"))
    }

    /// The median of one `measure` a round.
    fn median(&self, mut measure: impl FnMut() -> Result<Duration>) -> Result<Duration> {
        Ok(median((0..self.rounds).map(|_| measure()).collect::<Result<_>>()?))
    }
}

/// Prints the tables of docs/benchmark.md.
pub fn run(lab: &Lab, args: Args) -> Result<()> {
    ensure!(cfg!(target_os = "linux"), "the benchmark runs on Linux");
    lab.linux_desktop()?;
    let binary = match args.binary {
        Some(binary) => std::path::absolute(binary)?,
        None => {
            lab.cargo().args(["build", "--release", "--package", "deskrein"]).run()?;
            lab.target.join("release/deskrein")
        }
    };
    let bench = Bench { lab, binary, rounds: args.rounds };
    println!("{} Medians of {}.", process::machine()?, bench.rounds);
    for (name, section) in SECTIONS {
        if args.sections.is_empty() || args.sections.iter().any(|chosen| chosen == name) {
            eprintln!("Measuring {name}…");
            print!("\n{}", section(&bench)?);
        }
    }
    Ok(())
}

fn median<T: Ord>(mut samples: Vec<T>) -> T {
    samples.sort();
    samples.swap_remove(samples.len() / 2)
}
