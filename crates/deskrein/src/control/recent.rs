//! How a client's last calls that act have ended, for when it has lost an answer.

use std::collections::VecDeque;

use deskrein_core::text::quote_start;
use deskrein_core::{Code, Delivery, Error, Result};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::tool::Reply;

const KEPT: usize = 64;
const LISTED: usize = 10;

/// The calls by their numbers, oldest first.
#[derive(Default)]
pub struct RecentCalls(Mutex<VecDeque<(u64, Value)>>);

impl RecentCalls {
    /// Notes a call that begins, and gives its number.
    pub fn begin(&self, tool: &str) -> u64 {
        let mut calls = self.0.lock();
        let number = calls.back().map_or(1, |(last, _)| last + 1);
        if calls.len() == KEPT {
            calls.pop_front();
        }
        calls.push_back((
            number,
            json!({"call_id": format!("call-{number}"), "tool": tool, "state": "running"}),
        ));
        number
    }

    pub fn end(&self, number: u64, reply: &Reply, ms: u64) {
        if let Some((_, call)) = self.0.lock().iter_mut().find(|(other, _)| *other == number) {
            call["state"] = if reply.is_failure() { "failed" } else { "succeeded" }.into();
            if let Some(code) = reply.error_code() {
                call["error"] = code.token().into();
            }
            call["delivery"] = reply.delivery().unwrap_or(Delivery::Unverified).token().into();
            call["duration_ms"] = ms.into();
        }
    }

    pub fn latest(&self) -> Vec<Value> {
        let calls = self.0.lock();
        calls
            .iter()
            .skip(calls.len().saturating_sub(LISTED))
            .map(|(_, call)| call.clone())
            .collect()
    }

    pub fn find(&self, id: &str) -> Result<Value> {
        let (calls, wanted) =
            (self.0.lock(), id.to_lowercase().trim_start_matches("call-").parse());
        let found = calls.iter().find(|(number, _)| Ok(*number) == wanted);
        found.map(|(_, call)| call.clone()).ok_or_else(|| {
            let id = quote_start(id, 40);
            Error::new(
                Code::NotFound,
                format!(
                    "{id} is none of your last {KEPT} actions. Leave call_id out to list them."
                ),
            )
        })
    }
}
