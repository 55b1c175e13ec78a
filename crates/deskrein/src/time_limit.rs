//! The person's limit on how long one call may run.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use deskrein_core::{Cancel, Code, Delivery, Error};
use serde_json::json;

use crate::tool::Reply;

/// Cancels `run` after `limit`. It still ends in its own way, so its reply says how far it got.
pub fn within(
    limit: Option<Duration>,
    tool: &str,
    cancel: &Cancel,
    run: impl FnOnce() -> Reply,
) -> Reply {
    let Some(limit) = limit else { return run() };
    let (reply, overran) = std::thread::scope(|scope| {
        let (running, ended) = mpsc::channel::<()>();
        let timer = scope.spawn(move || {
            let overran = ended.recv_timeout(limit) == Err(RecvTimeoutError::Timeout);
            overran.then(|| cancel.cancel()).is_some()
        });
        let reply = run();
        drop(running);
        (reply, timer.join().unwrap_or(false))
    });
    if !overran || reply.error_code() != Some(Code::Cancelled) {
        return reply;
    }
    let head =
        json!({"code": "TOOL_TIMEOUT", "tool": tool, "timeout_seconds": limit.as_secs_f64()});
    let error = Error::new(Code::Timeout, format!("{head}\n{}", reply.text));
    Reply::failure(error.with_delivery(reply.delivery().unwrap_or(Delivery::Unknown)))
}
