//! Listing changes and reverting them.

use std::path::Path;

use deskrein_core::{Cancel, Code, Error, Result};

use super::store::{Entry, now};
use super::{Change, Done, Journal};
use crate::wording::count;
use crate::{Access, RESULT_BYTES};

impl Journal {
    /// The newest `limit` changes, one a line.
    pub fn list(&self, limit: usize, cancel: &Cancel) -> Result<String> {
        let store = self.open(cancel)?;
        store.prune(&self.limits);
        let entries = store.entries()?;
        if entries.is_empty() {
            return Ok("No changes to undo.".into());
        }
        let mut text = format!("{}, newest first:", count(entries.len(), "change"));
        for (shown, entry) in entries.iter().enumerate() {
            if shown == limit || text.len() > RESULT_BYTES {
                text += &format!("\n[{} older not shown]", entries.len() - shown);
                break;
            }
            let summary = match entry.record() {
                Ok(record) if self.is_hidden(&record.change) => "(off limits)".into(),
                Ok(record) if matches!(record.change, Change::Permanent) => {
                    record.summary + " (permanent)"
                }
                Ok(record) => record.summary,
                Err(_) => "(unreadable)".into(),
            };
            text += &format!("\n  id={}  {} ago  {summary}", entry.id, age(entry));
        }
        Ok(text)
    }

    /// Reverts the change `id`, or else the last one, and takes it off the list.
    pub fn undo(&self, id: Option<u64>, cancel: &Cancel) -> Result<Done> {
        let mut store = self.open(cancel)?;
        store.prune(&self.limits);
        let entries = store.entries()?;
        let Some(place) = entries.iter().position(|entry| id.is_none_or(|id| id == entry.id))
        else {
            let message = id.map_or("No changes to undo.".into(), |id| {
                format!(
                    "There is no change {id}: it was undone, has expired or never was. List them."
                )
            });
            return Err(Error::new(Code::NotFound, message));
        };
        let entry = &entries[place];
        let (record, kept) = (entry.record()?, entry.kept());
        if self.is_hidden(&record.change) {
            let message = format!(
                "Change {} cannot be undone here: it is permanent, outside [limits] folders or \
                 to deskrein's own files. The person can try `deskrein undo {0}`.",
                entry.id
            );
            return Err(Error::new(Code::PolicyDenied, message));
        }
        let named = format!("change {} ({})", entry.id, record.summary);
        let refusal = |mut error: Error| {
            error.message = format!("Cannot undo {named}. {error}");
            error
        };
        record.change.check(&kept, cancel).map_err(|mut error| {
            let later = entries[..place].iter().find(|later| overlaps(later, &record.change));
            if let Some(later) = later.filter(|_| error.code == Code::ChangedSince) {
                error.message += &format!(" Undo change {} first.", later.id);
            }
            refusal(error)
        })?;

        store.mark(entry.id)?;
        let outcome = record.change.revert(&kept, self, cancel);
        match outcome {
            Ok(()) => entry.discard(),
            Err(_) => drop(self.settle(entry)),
        }
        let _ = store.mark(0);
        outcome.map_err(|error| {
            let as_it_was = record.change.check(&kept, &Cancel::default()).is_ok();
            refusal(if as_it_was { error } else { error.after_sending() })
        })?;
        Ok(Done::new(format!("Undid {named}."), record.change.is_reverted()))
    }

    /// All servers share the journal, so it may hold changes that this one's limits would refuse.
    fn is_hidden(&self, change: &Change) -> bool {
        let refused = |path: &&Path| {
            match change {
                Change::Rewrite { .. } | Change::Append { .. } => {
                    self.fence.check(path, Access::Write)
                }
                _ => self.fence.check_swap(path),
            }
            .is_err()
        };
        // A permanent change has only a summary, which cannot be judged.
        change.paths().iter().any(refused)
            || (matches!(change, Change::Permanent) && self.fence.has_folders())
    }
}

fn overlaps(entry: &Entry, change: &Change) -> bool {
    entry.record().is_ok_and(|record| {
        let theirs = record.change.paths();
        change.paths().iter().any(|a| theirs.iter().any(|b| a.starts_with(b) || b.starts_with(a)))
    })
}

fn age(entry: &Entry) -> String {
    match now().saturating_sub(entry.seconds) {
        seconds @ 0..120 => format!("{seconds} s"),
        seconds @ 120..7200 => format!("{} min", seconds / 60),
        seconds @ 7200..172_800 => format!("{} h", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    }
}
