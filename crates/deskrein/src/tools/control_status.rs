use deskrein_core::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::control::RecentCalls;
use crate::tool::{Effect, Given, Prepared, Reply, STATUS_TOOL, Tool, Toolset};

/// Whether you may act: state (ready, ai, user, paused, unavailable, disabled), wait_seconds,
/// health, usage, and how your last actions ended. Never refused.
#[derive(Deserialize, JsonSchema)]
pub struct ControlStatus {
    /// One of calls, such as call-3.
    call_id: Option<String>,
}

impl Tool for ControlStatus {
    const NAME: &'static str = STATUS_TOOL;
    const SET: Toolset = Toolset::Common;
    const EFFECT: Effect = Effect::Observe;
    const OPEN_WORLD: bool = false;

    fn prepare(self, _: &Given) -> Result<Prepared> {
        Prepared::observe(move |call| {
            let (mut status, calls) = (call.server.gate.status(), RecentCalls::of(call.client));
            match self.call_id.filter(|id| !id.is_empty()) {
                Some(id) => status["call"] = calls.find(&id)?,
                None => status["calls"] = calls.latest().into(),
            }
            Ok(Reply::text(status.to_string()))
        })
    }
}
