//! Tools for files and the registry, and undoing their changes.

mod file_system;
#[cfg(windows)]
mod registry;
mod undo;

use deskrein_core::{Error, Result};
use deskrein_storage::{Done, Journal, Keep};

use crate::pipeline::Call;
use crate::tool::{Declaration, Prepared, Reply};

pub fn all() -> Vec<Declaration> {
    vec![
        Declaration::of::<file_system::FileSystem>(),
        #[cfg(windows)]
        Declaration::of::<registry::Registry>(),
        Declaration::of::<undo::Undo>(),
    ]
}

fn journal(call: &Call) -> Result<Journal> {
    Ok(Journal::new(call.server.home.path()?))
}

/// Work that goes through the journal. Its failures say for themselves whether anything changed.
fn journalled(
    run: impl FnOnce(&Call, &Journal) -> Result<Done> + Send + 'static,
) -> Result<Prepared> {
    Prepared::change(|call, permit| {
        permit.check()?;
        let done = run(call, &journal(call)?)?;
        Ok(Reply::text(done.text).delivered(done.delivery))
    })
}

fn keep(permanent: bool) -> Keep {
    if permanent { Keep::Nothing } else { Keep::ForUndo }
}

fn required(value: Option<String>, name: &str, mode: &str) -> Result<String> {
    value.ok_or_else(|| Error::invalid(format!("{name} is required with mode={mode}.")))
}
