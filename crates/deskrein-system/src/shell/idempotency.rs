//! Running a command once, however often its caller repeats it.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};

use deskrein_core::{Code, Delivery, Error, Result, text};
use parking_lot::Mutex;

/// How many outcomes are remembered.
const REMEMBERED: usize = 64;

struct Entry {
    key: String,
    request: u64,
    /// `None` while it runs.
    outcome: Option<Result<String>>,
}

/// The outcomes of the last calls that had a key.
#[derive(Default)]
pub(super) struct Outcomes(Mutex<VecDeque<Entry>>);

impl Outcomes {
    /// The outcome of the first call with `key`, which is `run`'s if this is the first.
    pub fn once(
        &self,
        key: &str,
        request: &impl Hash,
        run: impl FnOnce() -> Result<String>,
    ) -> Result<String> {
        let mut hasher = DefaultHasher::new();
        request.hash(&mut hasher);
        let (request, name) = (hasher.finish(), text::quote_start(key, 60));

        let mut entries = self.0.lock();
        if let Some(entry) = entries.iter().find(|entry| entry.key == key) {
            if entry.request != request {
                return Err(Error::invalid(format!(
                    "idempotency_key {name} was used for another command. Choose a new key."
                )));
            }
            return entry.outcome.clone().unwrap_or_else(|| {
                let message = format!("The command with idempotency_key {name} is still running.");
                Err(Error::new(Code::InProgress, message))
            });
        }
        if entries.len() >= REMEMBERED
            && let Some(oldest) = entries.iter().position(|entry| entry.outcome.is_some())
        {
            entries.remove(oldest);
        }
        entries.push_back(Entry { key: key.to_owned(), request, outcome: None });
        drop(entries);

        let outcome = run();
        let mut entries = self.0.lock();
        if outcome.as_ref().is_err_and(|error| error.delivery == Delivery::NotDelivered) {
            // Nothing ran, so the key is free for the call that mends the cause.
            entries.retain(|entry| entry.key != key);
        } else if let Some(entry) = entries.iter_mut().find(|entry| entry.key == key) {
            entry.outcome = Some(outcome.clone());
        }
        outcome
    }
}
