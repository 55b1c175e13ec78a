//! What the trace is told about each call.

use std::time::Instant;

use deskrein_control::Effect;
use deskrein_core::Code;
use serde_json::{Value, json};

use crate::pipeline::Call;
use crate::session::Session;
use crate::tool::Reply;

impl Call<'_> {
    /// Runs one call of `tool` and adds it to the trace, if its session is traced.
    pub fn traced(&self, tool: &str, effect: Effect, run: impl FnOnce() -> Reply) -> Reply {
        let session = self.session();
        let pictured = effect == Effect::Input && session.recording.lock().artifacts;
        if pictured {
            let screenshot = self.keep_picture(&session, "before");
            self.record(
                &session,
                json!({"event": "tool_call_pre", "tool": tool, "screenshot": screenshot}),
            );
        }
        let started = Instant::now();
        let reply = run();
        let event = json!({
            "event": "tool_call",
            "tool": tool,
            "ok": !reply.is_failure(),
            "duration_ms": started.elapsed().as_millis() as u64,
            "error": reply.error_code().map(Code::token),
            "screenshot": pictured.then(|| self.keep_picture(&session, "after")),
        });
        self.record(&session, event);
        reply
    }

    /// Adds `event` to the trace if `session` is traced. A full disk must not fail the call.
    pub fn record(&self, session: &Session, mut event: Value) {
        if session.recording.lock().trace {
            event["session_id"] = session.id.as_str().into();
            if let Err(error) = self.server.trace().and_then(|trace| trace.record(event)) {
                eprintln!("deskrein: {error}");
            }
        }
    }

    fn keep_picture(&self, session: &Session, moment: &str) -> Option<String> {
        let picture = self.with_desktop(|desktop| desktop.record_screen()).ok()?;
        let path =
            self.server.home.write(session.folder(), &session.picture_name(moment), &picture);
        path.ok().map(|path| path.display().to_string())
    }
}
