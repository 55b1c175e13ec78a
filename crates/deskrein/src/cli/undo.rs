//! `deskrein undo`: the person's own way to the journal. It needs no server and passes no gate.

use std::process::ExitCode;

use deskrein_control::Home;
use deskrein_core::{Cancel, Result};
use deskrein_storage::Journal;

#[derive(clap::Args)]
pub struct Options {
    /// The change to revert [default: the last one]
    id: Option<u64>,
    /// Show the changes that are kept, and revert none
    #[arg(long, short, conflicts_with = "id")]
    list: bool,
}

pub fn run(options: &Options) -> ExitCode {
    match answer(options) {
        Ok(text) => {
            super::print(&text);
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("deskrein: {error}");
            ExitCode::FAILURE
        }
    }
}

fn answer(options: &Options) -> Result<String> {
    let (journal, cancel) = (Journal::new(Home::from_env().path()?), Cancel::default());
    if options.list {
        return journal.list(usize::MAX, &cancel);
    }
    Ok(journal.undo(options.id, &cancel)?.text)
}
