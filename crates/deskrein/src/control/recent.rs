//! How a client's last calls that act have ended, for when it has lost an answer.

use std::collections::VecDeque;
use std::sync::Arc;

use deskrein_core::text::quote_start;
use deskrein_core::{Code, Delivery, Error, Result};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::server::Client;
use crate::tool::Reply;

const KEPT: usize = 64;
const LISTED: usize = 10;

struct Entry {
    number: u64,
    /// The client that made it.
    by: u64,
    call: Value,
}

/// The calls of one credential, oldest first. A client that lost its connection may be a new one.
#[derive(Default)]
struct Calls(Mutex<VecDeque<Entry>>);

/// Those calls, as one client sees them.
pub struct RecentCalls {
    calls: Arc<Calls>,
    viewer: u64,
}

impl RecentCalls {
    pub fn of(client: &Client) -> Self {
        Self { calls: client.shared(), viewer: client.serial() }
    }

    /// Notes a call that begins, and gives its number.
    pub fn begin(&self, tool: &str) -> u64 {
        let mut calls = self.calls.0.lock();
        let number = calls.back().map_or(1, |last| last.number + 1);
        if calls.len() == KEPT {
            calls.pop_front();
        }
        let call = json!({"call_id": format!("call-{number}"), "tool": tool, "state": "running"});
        calls.push_back(Entry { number, by: self.viewer, call });
        number
    }

    pub fn end(&self, number: u64, reply: &Reply, ms: u64) {
        let mut calls = self.calls.0.lock();
        if let Some(Entry { call, .. }) = calls.iter_mut().find(|entry| entry.number == number) {
            call["state"] = if reply.is_failure() { "failed" } else { "succeeded" }.into();
            if let Some(code) = reply.error_code() {
                call["error"] = code.token().into();
            }
            call["delivery"] = reply.delivery().unwrap_or(Delivery::Unverified).token().into();
            call["duration_ms"] = ms.into();
        }
    }

    /// The client's own last calls; if it has made none, those of its credential.
    pub fn latest(&self) -> Vec<Value> {
        let calls = self.calls.0.lock();
        let is_new = calls.iter().all(|entry| entry.by != self.viewer);
        let listed = Vec::from_iter(calls.iter().filter(|entry| is_new || entry.by == self.viewer));
        listed[listed.len().saturating_sub(LISTED)..].iter().map(|entry| self.show(entry)).collect()
    }

    pub fn find(&self, id: &str) -> Result<Value> {
        let wanted = id.to_lowercase().trim_start_matches("call-").parse();
        let calls = self.calls.0.lock();
        let found = calls.iter().find(|entry| Ok(entry.number) == wanted);
        found.map(|entry| self.show(entry)).ok_or_else(|| {
            let id = quote_start(id, 40);
            let message = format!(
                "{id} is none of your last {KEPT} actions. Leave call_id out to list them."
            );
            Error::new(Code::NotFound, message)
        })
    }

    fn show(&self, entry: &Entry) -> Value {
        let mut call = entry.call.clone();
        if entry.by != self.viewer {
            call["other_session"] = true.into();
        }
        call
    }
}
