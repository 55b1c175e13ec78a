//! How often each tool has been called. The counts never leave this machine.

use std::collections::BTreeMap;

use deskrein_core::Result;
use serde::{Deserialize, Serialize};

use crate::Home;

const FILE: &str = "usage-stats.json";

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Count {
    calls: u64,
    errors: u64,
    total_ms: u64,
}

/// Counts of calls.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Usage {
    since: Option<String>,
    tools: BTreeMap<String, Count>,
}

impl Usage {
    /// Clears the stored counts.
    pub fn reset(home: &Home) -> Result<()> {
        super::remove(home, FILE)
    }

    pub(crate) fn count(&mut self, tool: &str, ok: bool, total_ms: u64) {
        self.add(tool, Count { calls: 1, errors: u64::from(!ok), total_ms });
    }

    fn add(&mut self, tool: &str, more: Count) {
        let count = self.tools.entry(tool.to_owned()).or_default();
        count.calls = count.calls.saturating_add(more.calls);
        count.errors = count.errors.saturating_add(more.errors);
        count.total_ms = count.total_ms.saturating_add(more.total_ms);
    }

    pub(crate) fn calls(&self) -> u64 {
        self.tools.values().map(|count| count.calls).sum()
    }

    /// Adds these counts to the stored ones, and gives the sum.
    pub(crate) fn store(self, home: &Home) -> Result<Self> {
        if self.tools.is_empty() {
            return super::load(home, FILE);
        }
        super::update(home, FILE, |all: &mut Self| {
            all.since.get_or_insert_with(super::now);
            self.tools.iter().for_each(|(tool, count)| all.add(tool, *count));
            all.clone()
        })
    }
}
