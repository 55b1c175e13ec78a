//! The gate's state as JSON, for `ControlStatus`, refusals and notices.

use deskrein_core::{Cancel, Error};
use serde_json::{Value, json};

use super::Gate;
use crate::Policy;
use crate::refusal::{Refusal, Why};
use crate::store::Switches;
use crate::wire::{Request, State};

impl Gate {
    /// The state, settings, health and usage. It starts a host only in place of one that failed.
    pub fn status(&self) -> Value {
        let control = &self.0.settings.control;
        let failed = self.0.state.lock().last_fault.is_some();
        let reach = || if failed { self.needed_host().ok() } else { self.existing_host() };
        let host = control.enabled.then(reach).flatten();
        let answer = host.as_ref().map(|link| link.ask(Request::Status, &Cancel::default()));
        let alive = matches!(answer, Some(Ok(Ok(_))));
        let mut status = self.brief_status();
        status["enabled"] = control.enabled.into();
        status["policy"] = match control.policy {
            Policy::Relaxed => "relaxed",
            Policy::Balanced => "balanced",
            Policy::Strict => "strict",
        }
        .into();
        status["idle_timeout_seconds"] = control.idle_timeout.as_secs_f64().into();
        status["read_only"] = self.0.settings.limits.read_only.into();
        let state = self.0.state.lock();
        status["prompt_open"] = state.standing.prompt_open.into();
        status["health"] = json!({
            "wedged": host.is_some() && !alive,
            "watchdog_alive": alive,
            "host_pid": host.filter(|_| alive).and_then(|link| link.pid),
            "last_fault": state.last_fault,
            "recovery_events": state.hosts_lost,
        });
        drop(state);
        status["usage"] =
            self.store_usage().map_or_else(|e| json!({"error": e.message}), |u| json!(u));
        status
    }

    /// What the host last told, without asking it.
    pub(super) fn brief_status(&self) -> Value {
        let (paused, has_host) = (Switches(&self.0.home).paused(), self.host().is_some());
        let state = self.0.state.lock();
        let word = match state.standing.state {
            _ if paused => "paused",
            _ if !self.0.settings.control.enabled => "disabled",
            State::Person => "user",
            State::Agent => "ai",
            _ if !has_host && state.last_fault.is_some() => "unavailable",
            State::Ready | State::Paused => "ready",
        };
        let wait = (state.standing.wait.as_secs_f64() * 10.0).ceil() / 10.0;
        json!({"state": word, "generation": state.standing.generation, "wait_seconds": wait})
    }

    /// The error for a call that was not run.
    pub(super) fn refuse(&self, Refusal { why, message }: Refusal) -> Error {
        self.error_line(why, why.token(), &message, None)
    }

    /// An error whose text is the JSON line that programs parse.
    pub(super) fn error_line(
        &self,
        why: Why,
        code: &str,
        message: &str,
        sent: Option<u64>,
    ) -> Error {
        let mut status = self.brief_status();
        if let Some(sent) = sent {
            status["executed_steps"] = sent.into();
        }
        Error::new(
            why.code(),
            json!({"code": code, "message": message, "status": status}).to_string(),
        )
    }
}
