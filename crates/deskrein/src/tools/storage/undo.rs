use deskrein_core::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{journal, journalled};
use crate::tool::{Class, Effect, Given, Prepared, Reply, Tool, Toolset};

const LISTED: usize = 30;

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Mode {
    #[default]
    Revert,
    List,
}

/// Revert a FileSystem or Registry change, unless its target has changed since. Shell and GUI
/// actions are not covered.
#[derive(Deserialize, JsonSchema)]
pub struct Undo {
    #[serde(default)]
    mode: Mode,
    /// Default: the last change.
    id: Option<u64>,
    /// How many to list.
    limit: Option<usize>,
}

impl Tool for Undo {
    const NAME: &'static str = "Undo";
    const SET: Toolset = Toolset::System;
    const EFFECT: Effect = Effect::Change;
    const OPEN_WORLD: bool = false;

    fn classes(&self) -> &'static [Class] {
        &[Class::Write, Class::Delete, Class::Registry]
    }

    fn prepare(self, given: &Given) -> Result<Prepared> {
        match self.mode {
            Mode::Revert => {
                given.only(&["id"], "with mode=revert")?;
                journalled(move |call, journal| {
                    journal.clone().within(call.fence()).undo(self.id, &call.cancel)
                })
            }
            Mode::List => {
                given.refuse(&["id"], "with mode=list")?;
                let limit = self.limit.unwrap_or(LISTED);
                Prepared::observe(move |call| {
                    Ok(Reply::text(journal(call)?.within(call.fence()).list(limit, &call.cancel)?))
                })
            }
        }
    }
}
