use std::fmt::Write;

use deskrein_core::{Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::pipeline::Call;
use crate::session::{DEFAULT, Recording, Sessions};
use crate::tool::{Effect, Given, Prepared, Reply, Tool, Toolset};

const MOST_SESSIONS: usize = 64;

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Mode {
    Start,
    #[default]
    Status,
    End,
}

/// Start, list or end named sessions. Each has its own refs and can record its calls.
#[derive(Deserialize, JsonSchema)]
pub struct Session {
    #[serde(default)]
    mode: Mode,
    /// Up to 64 letters, digits and ._-
    #[serde(default)]
    session_id: String,
    /// Log each call, without its arguments.
    #[serde(default)]
    trace: bool,
    /// Also save the screen, unredacted, before and after each action.
    #[serde(default)]
    artifacts: bool,
}

impl Tool for Session {
    const NAME: &'static str = "Session";
    const SET: Toolset = Toolset::Common;
    const EFFECT: Effect = Effect::Change;
    const DESTRUCTIVE: bool = false;
    const IDEMPOTENT: bool = true;
    const OPEN_WORLD: bool = false;

    fn prepare(self, given: &Given) -> Result<Prepared> {
        let id = self.session_id;
        match self.mode {
            Mode::Status => {
                given.only(&[], "with mode=status")?;
                Prepared::observe(|call| Ok(status(call)))
            }
            Mode::Start => {
                check_id(&id)?;
                let recording =
                    Recording { trace: self.trace || self.artifacts, artifacts: self.artifacts };
                Prepared::change(move |call, _| start(call, &id, recording))
            }
            Mode::End => {
                given.refuse(&["trace", "artifacts"], "with mode=end")?;
                Prepared::change(move |call, _| end(call, &id))
            }
        }
    }
}

/// The id becomes a folder's name, so it can hold nothing that leads elsewhere.
fn check_id(id: &str) -> Result<()> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-');
    if id.len() <= 64
        && id.starts_with(|c: char| c.is_ascii_alphanumeric())
        && id.chars().all(allowed)
    {
        return Ok(());
    }
    Err(Error::invalid(
        "session_id must be 1 to 64 letters, digits and ._- and start with a letter or digit.",
    ))
}

fn start(call: &Call, id: &str, recording: Recording) -> Result<Reply> {
    let sessions = call.client.state::<Sessions>();
    let all = sessions.all();
    if all.len() >= MOST_SESSIONS && all.iter().all(|session| session.id != id) {
        let message =
            format!("A client can have {MOST_SESSIONS} sessions. Start one of them again.");
        return Err(Error::invalid(message));
    }
    let mut text = format!("Session '{id}' started. Refs of other sessions are stale in it.");
    if recording.trace {
        let _ = write!(text, "\nTrace: {}", call.server.trace()?.path().display());
    }
    let session = sessions.named(id);
    session.write_manifest(&call.server.home, recording, false)?;
    if recording.artifacts {
        let _ =
            write!(text, "\nArtifacts: {}", call.server.home.folder(session.folder())?.display());
    }
    *session.recording.lock() = recording;
    call.record(&session, json!({"event": "session_started"}));
    sessions.activate(session);
    Ok(Reply::text(text))
}

fn end(call: &Call, id: &str) -> Result<Reply> {
    let sessions = call.client.state::<Sessions>();
    let active = sessions.active();
    let id = if id.is_empty() { &active.id } else { id };
    let Some(session) = sessions.all().into_iter().find(|session| session.id == id) else {
        let all = sessions.all();
        let known = all.iter().map(|session| session.id.as_str());
        return Err(Error::invalid(deskrein_core::text::unknown("session", id, known)));
    };
    let recording = *session.recording.lock();
    if id == DEFAULT && !recording.trace {
        return Ok(Reply::text(format!("No session to end. Active session: {}", active.id)));
    }
    session.write_manifest(&call.server.home, recording, true)?;
    call.record(&session, json!({"event": "session_ended"}));
    *session.recording.lock() = Recording::default();
    if id == active.id {
        sessions.activate(sessions.named(DEFAULT));
    }
    let now = sessions.active();
    Ok(Reply::text(format!("Session '{id}' ended; its refs are kept. Active session: {}", now.id)))
}

fn status(call: &Call) -> Reply {
    let sessions = call.client.state::<Sessions>();
    let mut text = format!("Active session: {}\nSessions:", sessions.active().id);
    for session in sessions.all() {
        let Recording { trace, artifacts } = call.recording(&session);
        let _ = write!(text, "\n- {} trace={trace} artifacts={artifacts}", session.id);
    }
    Reply::text(text)
}
