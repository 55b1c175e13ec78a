//! What the trace is told about each call: never its arguments or its result.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use deskrein_core::{Code, Delivery};
use serde_json::{Value, json};

use crate::pipeline::Call;
use crate::session::{Recording, Session};
use crate::tool::Reply;

/// Numbers the traced calls of all clients, which pairs a call's two events and names its pictures.
static CALLS: AtomicU64 = AtomicU64::new(1);

impl Call<'_> {
    /// What is recorded of `session`: what it asked for, and what the settings ask for.
    pub fn recording(&self, session: &Session) -> Recording {
        let (asked, settings) = (*session.recording.lock(), &self.server.settings.trace);
        let trace = asked.trace || settings.enabled;
        Recording { trace, artifacts: asked.artifacts || (trace && settings.capture_screenshots) }
    }

    /// Runs one call of `tool` and adds it to the trace, if its session is traced. Only one that
    /// `operates` apps is pictured.
    pub fn traced(&self, tool: &str, operates: bool, run: impl FnOnce() -> Reply) -> Reply {
        let session = self.session();
        let Recording { trace, artifacts } = self.recording(&session);
        if !trace {
            return run();
        }
        // So that the file's first line is older than its first call. `record` reports a failure.
        let _ = self.server.trace();
        let number = CALLS.fetch_add(1, Ordering::Relaxed);
        let pictured = artifacts && operates;
        if pictured {
            let screenshot = self.keep_picture(&session, number, "before");
            let event = json!({
                "event": "tool_call_pre",
                "call": number,
                "tool": tool,
                "screenshot": screenshot,
            });
            self.record(&session, event);
        }
        let started = Instant::now();
        let reply = run();
        let event = json!({
            "event": "tool_call",
            "call": number,
            "tool": tool,
            "ok": !reply.is_failure(),
            "duration_ms": started.elapsed().as_millis() as u64,
            "error": reply.error_code().map(Code::token),
            "delivery": reply.delivery().map(Delivery::token),
            "screenshot": pictured.then(|| self.keep_picture(&session, number, "after")),
        });
        self.record(&session, event);
        reply
    }

    /// Adds `event` to the trace if `session` is traced. A full disk must not fail the call.
    pub fn record(&self, session: &Session, mut event: Value) {
        if self.recording(session).trace {
            event["session_id"] = session.id.as_str().into();
            if let Err(error) = self.server.trace().and_then(|trace| trace.record(event)) {
                eprintln!("deskrein: {error}");
            }
        }
    }

    fn keep_picture(&self, session: &Session, call: u64, moment: &str) -> Option<String> {
        let picture = self.with_desktop(|desktop| desktop.record_screen()).ok()?;
        let name = session.picture_name(call, moment);
        let path = self.server.home.write(session.folder(), &name, &picture);
        path.ok().map(|path| path.display().to_string())
    }
}
