use std::time::Duration;

use deskrein_core::{Code, Delivery, Error, Result};
use deskrein_system::shell::Streams;
use schemars::JsonSchema;
use serde::Deserialize;

use super::filled;
use crate::tool::{Class, Effect, Given, Prepared, Reply, Tool, Toolset};

const JOB_ALIASES: &[(&str, &str)] = &[("id", "job_id")];
/// How long `wait_for` waits unless `wait` says.
const WAIT_FOR_SECONDS: f64 = 30.0;

/// A job's state, or without job_id a list of all. With wait or wait_for, also its last output.
#[derive(Deserialize, JsonSchema)]
pub struct JobStatus {
    job_id: Option<String>,
    /// Seconds to wait for it to exit, or for wait_for (then 30 by default).
    #[schemars(range(min = 0, max = 3600))]
    wait: Option<f64>,
    /// Wait for this text, in any case, in output since the last JobInput or the last such match.
    wait_for: Option<String>,
}

impl Tool for JobStatus {
    const NAME: &'static str = "JobStatus";
    const SET: Toolset = Toolset::System;
    const EFFECT: Effect = Effect::Observe;
    const OPEN_WORLD: bool = false;
    const ALIASES: &'static [(&'static str, &'static str)] =
        &[("id", "job_id"), ("timeout", "wait")];

    fn prepare(self, given: &Given) -> Result<Prepared> {
        let Some(id) = filled(self.job_id) else {
            given.only(&["job_id"], "without job_id")?;
            return Prepared::observe(|call| Ok(Reply::text(call.client.shell().list())));
        };
        let needle = filled(self.wait_for);
        let wait = self.wait.unwrap_or(if needle.is_some() { WAIT_FOR_SECONDS } else { 0.0 });
        Prepared::observe(move |call| {
            let wait = Duration::from_secs_f64(wait);
            call.client.shell().status(&id, wait, needle.as_deref(), &call.cancel).map(Reply::text)
        })
    }
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema, serde::Serialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Stream {
    #[default]
    Stdout,
    Stderr,
    Both,
}

/// Read a page of a job's output.
#[derive(Deserialize, JsonSchema)]
pub struct JobOutput {
    job_id: String,
    /// Characters from the start; negative: from the end.
    #[serde(default)]
    offset: i64,
    #[serde(default)]
    stream: Stream,
    /// With stream=both. Default: offset.
    stderr_offset: Option<i64>,
}

impl Tool for JobOutput {
    const NAME: &'static str = "JobOutput";
    const SET: Toolset = Toolset::System;
    const EFFECT: Effect = Effect::Observe;
    const OPEN_WORLD: bool = false;
    const ALIASES: &'static [(&'static str, &'static str)] = JOB_ALIASES;

    fn prepare(self, given: &Given) -> Result<Prepared> {
        if self.stream != Stream::Both {
            given.refuse(&["stderr_offset"], "without stream=both")?;
        }
        let streams = match self.stream {
            Stream::Stdout => Streams::Stdout,
            Stream::Stderr => Streams::Stderr,
            Stream::Both => Streams::Both,
        };
        let offsets = [self.offset, self.stderr_offset.unwrap_or(self.offset)];
        Prepared::observe(move |call| {
            call.client.shell().output(&self.job_id, streams, offsets).map(Reply::text)
        })
    }
}

/// Write to a job's stdin. End a line with \n.
#[derive(Deserialize, JsonSchema)]
pub struct JobInput {
    job_id: String,
    #[serde(default)]
    text: String,
    /// Then close stdin.
    #[serde(default)]
    close: bool,
}

impl Tool for JobInput {
    const NAME: &'static str = "JobInput";
    const SET: Toolset = Toolset::System;
    const EFFECT: Effect = Effect::Change;
    const ALIASES: &'static [(&'static str, &'static str)] = JOB_ALIASES;

    fn classes(&self) -> &'static [Class] {
        &[Class::Shell]
    }

    fn prepare(self, given: &Given) -> Result<Prepared> {
        if given.tools.shell_excluded() {
            let message = "JobInput is switched off with the shell in this server's settings.";
            return Err(Error::new(Code::PolicyDenied, message));
        }
        if self.text.is_empty() && !self.close {
            return Err(Error::invalid("Give text to write, or close=true."));
        }
        Prepared::change(move |call, _| {
            let text =
                call.client.shell().input(&self.job_id, &self.text, self.close, &call.cancel)?;
            Ok(Reply::text(text).delivered(Delivery::Unverified))
        })
    }
}

/// End a job and every process it started.
#[derive(Deserialize, JsonSchema)]
pub struct JobStop {
    job_id: String,
}

impl Tool for JobStop {
    const NAME: &'static str = "JobStop";
    const SET: Toolset = Toolset::System;
    const EFFECT: Effect = Effect::Change;
    const IDEMPOTENT: bool = true;
    const OPEN_WORLD: bool = false;
    const ALIASES: &'static [(&'static str, &'static str)] = JOB_ALIASES;

    fn classes(&self) -> &'static [Class] {
        &[Class::Kill]
    }

    fn prepare(self, _: &Given) -> Result<Prepared> {
        Prepared::change(move |call, _| {
            Ok(Reply::text(call.client.shell().stop(&self.job_id)?).delivered(Delivery::Verified))
        })
    }
}
