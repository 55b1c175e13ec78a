//! The process that remembers what a check borrows, and puts it back when its stdin closes.

use std::process::ExitCode;
use std::time::Duration;

use deskrein_check::LOAN_DONE;
use deskrein_core::backend::Backend;
use deskrein_core::{Cancel, Code, Error, Result, comes_true};

use crate::cli::print;
use crate::config::Config;

/// How often the holder of a Linux clipboard looks whether it is still needed.
const HOLDER_PULSE: Duration = Duration::from_secs(1);
const LAYOUT_PATIENCE: Duration = Duration::from_secs(5);

/// What a check can borrow.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Thing {
    Clipboard,
    Layout,
}

pub fn run(thing: Thing) -> ExitCode {
    let desktop = Config::current().and_then(|config| crate::platform::connect(&config.tuning));
    let outcome = desktop.and_then(|desktop| match thing {
        Thing::Clipboard => clipboard(&desktop),
        Thing::Layout => layout(&desktop),
    });
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    print(&error.message.replace('\n', " "));
    ExitCode::FAILURE
}

/// Tells the check to go on, and returns when it has ended.
fn lend() {
    print(LOAN_DONE);
    let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
}

fn clipboard(Backend { clipboard, .. }: &Backend) -> Result<()> {
    let cancel = Cancel::default();
    let theirs = clipboard.save(&cancel)?;
    lend();
    let changed = !clipboard.save(&cancel).is_ok_and(|now| now == theirs);
    // On Linux what was copied lives in a process, which from now on is this one.
    let holds = cfg!(target_os = "linux") && changed && !theirs.is_empty();
    if changed {
        clipboard.restore(theirs)?;
    }
    print(LOAN_DONE);
    while holds && clipboard.is_unchanged()? {
        cancel.pause(HOLDER_PULSE)?;
    }
    Ok(())
}

fn layout(Backend { input, windows, .. }: &Backend) -> Result<()> {
    let active = || windows.list().ok()?.into_iter().find(|window| window.active);
    let current = || {
        let all = input.layouts(active().as_ref());
        all.map(|all| all.into_iter().find(|layout| layout.current))
    };
    let theirs = current()?;
    lend();
    let is_back = || current().is_ok_and(|now| now == theirs);
    if let Some(theirs) = theirs.as_ref().filter(|_| !is_back()) {
        input.select_layout(theirs, active().as_ref())?;
        if !comes_true(LAYOUT_PATIENCE, is_back) {
            return Err(Error::new(Code::Timeout, format!("It was {}.", theirs.name)));
        }
    }
    print(LOAN_DONE);
    Ok(())
}
