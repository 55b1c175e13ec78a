//! The one path of every call, from MCP, the command line or a batch: validate, gate, run, record.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use deskrein_control::{ActivityRow, Agent, Effect, Intent, Lease};
use deskrein_core::{Cancel, Code, Delivery, Error, Result};
use deskrein_desktop::Desktop;
use deskrein_remote::Scopes;
use serde_json::{Map, Value};

use crate::control::RecentCalls;
use crate::server::{Client, Server};
use crate::session::{Session, Sessions};
use crate::tool::{Prepared, Ready, Reply, STATUS_TOOL, Work};
use crate::{idempotency, time_limit};

/// The far end of a call, as a tool may talk to it.
pub trait Caller: Sync {
    /// Says what a long call is doing now.
    fn progress(&self, message: &str);

    /// The folder that the caller's relative paths start from, if it has one of its own.
    fn working_folder(&self) -> Option<&Path> {
        None
    }

    /// Who calls, where several share one client.
    fn agent(&self) -> Option<&Agent> {
        None
    }

    /// What the caller's credential allows.
    fn scopes(&self) -> Scopes {
        Scopes::ALL
    }

    /// Has the caller's model answer what `request` gives, its instructions and its message.
    /// `None` if the caller has no model to lend, or does not answer.
    fn sample(&self, _request: &dyn Fn() -> (String, String), _most_tokens: u32) -> Option<String> {
        None
    }
}

/// What a running tool can reach.
pub struct Call<'a> {
    pub server: &'a Server,
    pub client: &'a Client,
    pub caller: &'a dyn Caller,
    pub cancel: Cancel,
    lease: Lease,
}

impl<'a> Call<'a> {
    pub fn new(
        server: &'a Server,
        client: &'a Client,
        caller: &'a dyn Caller,
        cancel: Cancel,
    ) -> Self {
        Self { server, client, caller, lease: server.gate.lease(cancel.clone()), cancel }
    }

    /// Takes one request through the whole path.
    pub fn answer(&self, tool: &str, arguments: Map<String, Value>) -> Reply {
        match guarded(|| self.server.tools.prepare(tool, arguments)) {
            Ok(ready) => {
                let limit = self.server.tuning.tool_timeout;
                time_limit::within(limit, ready.tool, &self.cancel, || self.run(ready))
            }
            Err(error) => Reply::failure(error),
        }
    }

    /// Gates, runs and records a validated request.
    pub fn run(&self, mut ready: Ready) -> Reply {
        if !self.caller.scopes().allow(ready.needs) {
            let message = format!("This call needs a token with the scope: {}.", ready.needs);
            return Reply::failure(Error::new(Code::PolicyDenied, message));
        }
        idempotency::once(self.client, ready.key.take(), || self.run_anew(ready))
    }

    fn run_anew(&self, ready: Ready) -> Reply {
        let Ready { tool, prepared: Prepared { effect, work }, classes, summary, .. } = ready;
        // An agent can always learn why it is refused, and that is no activity.
        let work = match work {
            Work::Observe(run) if tool == STATUS_TOOL => {
                return guarded(|| run(self)).unwrap_or_else(Reply::failure);
            }
            work => work,
        };
        let agent = self.caller.agent().unwrap_or_else(|| self.client.agent());
        let intent = Intent { agent, tool, effect, classes, summary: &summary };
        let calls = RecentCalls::of(self.client);
        let number = (effect != Effect::Observe).then(|| calls.begin(tool));
        let (started, mut app) = (Instant::now(), None);
        let admitted = self.lease.admit(&intent);
        // A refused call must not picture a person who has paused or taken control.
        let reply = self.traced(tool, effect == Effect::Input && admitted.is_ok(), || {
            let outcome = admitted.and_then(|pass| {
                let outcome = guarded(|| match work {
                    Work::Observe(run) => run(self),
                    Work::Act(run) => run(self, &pass),
                });
                app = pass.app();
                outcome.map_err(|error| pass.explain(error))
            });
            match outcome {
                Ok(reply) if effect == Effect::Input => reply.or_delivered(Delivery::Unverified),
                other => other.unwrap_or_else(Reply::failure),
            }
        });
        let ms = started.elapsed().as_millis() as u64;
        number.into_iter().for_each(|number| calls.end(number, &reply, ms));
        let outcome = reply.error_code().map_or("ok", Code::token);
        self.server.gate.record(&ActivityRow::new(&agent.name, tool, app.as_deref(), outcome, ms));
        reply
    }

    /// Runs `work` on the desktop, with the refs of the client's active session.
    pub fn with_desktop<T>(&self, work: impl FnOnce(Desktop) -> Result<T>) -> Result<T> {
        let (screen, session) = (self.server.screen()?, self.session());
        let outcome = work(Desktop::new(&screen, &session.seen, &self.cancel));
        if outcome.as_ref().is_err_and(|error| error.code == Code::DriverDead) {
            self.server.disconnect();
        }
        outcome
    }

    /// `path` from the home folder if it starts with `~`, else from the caller's working folder.
    pub fn absolute(&self, path: &Path) -> Result<PathBuf> {
        let joined = match (path.strip_prefix("~"), std::env::home_dir()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => self.caller.working_folder().unwrap_or(Path::new("")).join(path),
        };
        std::path::absolute(joined).map_err(|cause| Error::io("resolve the path", &cause))
    }

    /// The client's active session.
    pub fn session(&self) -> Arc<Session> {
        self.client.state::<Sessions>().active()
    }
}

/// Turns a panic into a failure of this call alone. The panic's text may quote what was typed, so
/// it stays out of the result.
fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        Err(Error::new(Code::Internal, "deskrein hit a fault of its own; its log says where."))
    })
}
