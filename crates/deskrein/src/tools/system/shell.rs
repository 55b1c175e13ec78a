use std::path::{Path, PathBuf};
use std::time::Duration;

use deskrein_core::{Delivery, Error, Result};
use deskrein_system::shell::{Interpreter, Request};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::filled;
use crate::pipeline::Call;
use crate::tool::{Class, Effect, Given, Prepared, Reply, Tool, Toolset};

/// Run a script in the user's POSIX shell; returns stdout, exit code and stderr. Each call is a new
/// shell with no terminal. Use background for servers and anything over a minute.
#[derive(Deserialize, JsonSchema)]
pub struct Shell {
    #[serde(flatten)]
    script: Script,
}

/// Run a PowerShell script; returns stdout, exit code and stderr. Each call is a new shell with no
/// profile. Use background for servers and anything over a minute.
#[derive(Deserialize, JsonSchema)]
pub struct PowerShell {
    #[serde(flatten)]
    script: Script,
}

#[derive(Deserialize, JsonSchema)]
struct Script {
    command: String,
    /// Seconds until it and all it started are ended.
    #[serde(default = "default_timeout")]
    #[schemars(range(min = 1, max = 86400))]
    timeout: u64,
    /// Start a job and return its id.
    #[serde(default)]
    background: bool,
    /// Default: home.
    cwd: Option<String>,
    /// Variables to add, {"NAME": "value"}.
    env: Option<String>,
    stdin: Option<String>,
}

fn default_timeout() -> u64 {
    30
}

impl Tool for Shell {
    const NAME: &'static str = "Shell";
    const SET: Toolset = Toolset::System;
    const EFFECT: Effect = Effect::Change;

    fn available() -> bool {
        cfg!(unix)
    }

    fn classes(&self) -> &'static [Class] {
        &[Class::Shell]
    }

    fn prepare(self, given: &Given) -> Result<Prepared> {
        self.script.prepare(Interpreter::Posix, given)
    }
}

impl Tool for PowerShell {
    const NAME: &'static str = "PowerShell";
    const SET: Toolset = Toolset::System;
    const EFFECT: Effect = Effect::Change;

    fn available() -> bool {
        cfg!(windows) || Interpreter::PowerShell.is_installed()
    }

    fn classes(&self) -> &'static [Class] {
        &[Class::Shell]
    }

    fn prepare(self, given: &Given) -> Result<Prepared> {
        self.script.prepare(Interpreter::PowerShell, given)
    }
}

impl Script {
    fn prepare(self, interpreter: Interpreter, given: &Given) -> Result<Prepared> {
        if self.background {
            given.refuse(&["timeout"], "with background=true: a job runs until it is stopped")?;
        }
        let mut request = Request {
            interpreter,
            command: self.command,
            cwd: filled(self.cwd).map(|cwd| deskrein_storage::path::expand(&cwd)).transpose()?,
            env: filled(self.env).map_or(Ok(Vec::new()), |env| variables(&env))?,
            stdin: self.stdin.filter(|stdin| !stdin.is_empty()),
            background: self.background,
        };
        request.check()?;
        let timeout = Duration::from_secs(self.timeout);
        Prepared::change(move |call, _| {
            if let Some(folder) = call.caller.working_folder() {
                request.cwd = Some(request.cwd.map_or(folder.to_owned(), |cwd| folder.join(cwd)));
            }
            if call.server.settings.limits.folders.is_some() {
                request.cwd = Some(allowed_start(call, request.cwd.take())?);
            }
            let text = call.client.shell().run(&request, timeout, &call.cancel)?;
            Ok(Reply::text(text).delivered(Delivery::Unverified))
        })
    }
}

/// The folder that a command starts in, if `[limits] folders` allows it.
fn allowed_start(call: &Call, cwd: Option<PathBuf>) -> Result<PathBuf> {
    let start = Path::new("~").join(cwd.unwrap_or_default());
    let start: PathBuf = call.absolute(&start)?.components().collect();
    match call.fence().check_visit(&start) {
        Ok(()) => Ok(start),
        Err(error) => Err(Error { message: format!("{error} Give an allowed cwd."), ..error }),
    }
}

/// `env` is declared as text, because some clients refuse an object without listed properties.
fn variables(json: &str) -> Result<Vec<(String, String)>> {
    let wrong = || Error::invalid(r#"env must be like {"NAME": "value"}."#);
    let object: Option<Map<String, Value>> = serde_json::from_str(json).map_err(|_| wrong())?;
    let variable = |(name, value)| match value {
        Value::String(text) => Ok((name, text)),
        Value::Number(_) | Value::Bool(_) => Ok((name, value.to_string())),
        _ => Err(wrong()),
    };
    object.into_iter().flatten().map(variable).collect()
}
