//! Running a call once, however often its caller repeats it.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};

use deskrein_core::{Code, Delivery, Error, Result, text};
use parking_lot::Mutex;
use serde_json::{Map, Value};

use crate::server::Client;
use crate::tool::Reply;

/// The parameter that every tool has if it can change anything.
pub const PARAMETER: &str = "idempotency_key";

/// How many outcomes are remembered for one credential.
const REMEMBERED: usize = 256;
const LONGEST_KEY: usize = 200;

/// A key, and the call that it was given with.
#[derive(Clone)]
pub struct Key {
    text: String,
    call: u64,
}

impl Key {
    /// Takes the key out of coerced `arguments`, if there is one.
    pub fn take(tool: &str, arguments: &mut Map<String, Value>) -> Result<Option<Self>> {
        let Some(Value::String(text)) = arguments.shift_remove(PARAMETER) else { return Ok(None) };
        if text.len() > LONGEST_KEY {
            return Err(Error::invalid(format!("{PARAMETER} is over {LONGEST_KEY} bytes.")));
        }
        // A map's hash does not depend on its order.
        let mut hasher = DefaultHasher::new();
        (tool, &*arguments).hash(&mut hasher);
        Ok((!text.trim().is_empty()).then(|| Self { text, call: hasher.finish() }))
    }
}

struct Entry {
    key: Key,
    /// The client that made it.
    asker: u64,
    /// `None` while it runs.
    reply: Option<Reply>,
}

/// They are the credential's and not the session's, since a retry may come by a new connection.
#[derive(Default)]
struct Outcomes(Mutex<VecDeque<Entry>>);

/// The reply to the first call with `key`, which is `run`'s if this is the first.
pub fn once(client: &Client, key: Option<Key>, run: impl FnOnce() -> Reply) -> Reply {
    let Some(key) = key else { return run() };
    let (outcomes, asker) = (client.shared::<Outcomes>(), client.serial());
    let mut entries = outcomes.0.lock();
    if let Some(entry) = entries.iter().find(|entry| entry.key.text == key.text) {
        return entry.repeat(&key, asker).unwrap_or_else(Reply::failure);
    }
    if entries.len() >= REMEMBERED
        && let Some(oldest) = entries.iter().position(|entry| entry.reply.is_some())
    {
        entries.remove(oldest);
    }
    entries.push_back(Entry { key: key.clone(), asker, reply: None });
    drop(entries);

    let reply = run();
    let mut entries = outcomes.0.lock();
    if reply.delivery() == Some(Delivery::NotDelivered) {
        // Nothing ran, so the key is free for the call that mends the cause.
        entries.retain(|entry| entry.key.text != key.text);
    } else if let Some(entry) = entries.iter_mut().find(|entry| entry.key.text == key.text) {
        let kept = entry.reply.insert(reply.clone());
        if !std::mem::take(&mut kept.images).is_empty() {
            kept.text.push_str("\n[repeat of an earlier call: its pictures were not kept]");
        }
    }
    reply
}

impl Entry {
    fn repeat(&self, key: &Key, asker: u64) -> Result<Reply> {
        let name = format!("{PARAMETER} {}", text::quote_start(&key.text, 60));
        if self.key.call != key.call {
            let message = format!("{name} was used for another call. Choose a new key.");
            return Err(Error::invalid(message));
        }
        let running = || Error::new(Code::InProgress, format!("The call with {name} still runs."));
        let mut reply = self.reply.clone().ok_or_else(running)?;
        if self.asker != asker {
            reply.text = without_refs(&reply.text);
            reply.text.push_str(
                "\n[repeat of a call in an earlier session: nothing ran again; refs are left out]",
            );
        }
        Ok(reply)
    }
}

/// In another session, the same numbers stand for other elements.
fn without_refs(text: &str) -> String {
    let mut parts = text.split(" @e");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |all, part| match part.trim_start_matches(|c: char| c.is_ascii_digit()) {
        rest if rest.len() < part.len() => all + rest,
        rest => all + " @e" + rest,
    })
}
