//! WaitFor, and the `expect` of actions, which takes the same conditions.

use std::time::{Duration, Instant};

use deskrein_core::text::{self, quote_start};
use deskrein_core::{Cancel, Code, Error, Result};
use deskrein_desktop::{Condition, Expectation, Subject};
use deskrein_system::probe;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::shared::{filled, ten};
use crate::tool::{Declaration, Effect, Given, Prepared, Reply, Tool, Toolset};

/// How long `expect` waits unless it says otherwise.
const EXPECT_SECONDS: f64 = 5.0;

#[derive(Clone, Copy)]
enum Kind {
    Desktop(Subject),
    Port,
    Process,
}

/// Each condition's name, then its other spellings.
const CONDITIONS: [(Kind, &[&str]); 8] = [
    (Kind::Desktop(Subject::Text), &["text_exists", "text"]),
    (Kind::Desktop(Subject::Element), &["element_exists", "element"]),
    (Kind::Desktop(Subject::EnabledElement), &["element_enabled", "enabled"]),
    (Kind::Desktop(Subject::FocusedElement), &["focused_element", "focused"]),
    (Kind::Desktop(Subject::ActiveWindow), &["active_window", "window"]),
    (Kind::Desktop(Subject::WindowTitle), &["window_title", "title", "window_exists"]),
    (Kind::Port, &["tcp_port_open", "port", "tcp"]),
    (Kind::Process, &["process_running", "process"]),
];

fn kind_named(given: &str) -> Result<(Kind, &'static str)> {
    let found = CONDITIONS
        .iter()
        .find(|(_, names)| names.iter().any(|name| text::squash(name) == text::squash(given)));
    let unknown = || {
        Error::invalid(text::unknown(
            "condition",
            given,
            CONDITIONS.iter().map(|(_, names)| names[0]),
        ))
    };
    found.map(|(kind, names)| (*kind, names[0])).ok_or_else(unknown)
}

/// Wait until something is true; returns as soon as it is, and fails at the timeout.
#[derive(Deserialize, JsonSchema)]
pub struct WaitFor {
    /// text_exists, element_exists, element_enabled, focused_element, active_window, window_title,
    /// tcp_port_open or process_running.
    condition: String,
    /// Part of the text, name or title, in any case.
    text: Option<String>,
    /// Where to look; * for all. Default: the active app.
    window_name: Option<String>,
    /// Wait until it is false.
    #[serde(default)]
    absent: bool,
    /// Seconds.
    #[serde(default = "ten")]
    #[schemars(range(min = 0, max = 120))]
    timeout: f64,
    /// Seconds between looks when no event comes.
    #[serde(default = "quarter")]
    #[schemars(range(min = 0, max = 5))]
    interval: f64,
    /// Only in a browser's page.
    #[serde(default)]
    use_dom: bool,
    /// In the pixels.
    #[serde(default)]
    use_ocr: bool,
    #[schemars(range(min = 1, max = 65535))]
    port: Option<u16>,
    #[serde(default = "loopback")]
    host: String,
    process_name: Option<String>,
}

fn quarter() -> f64 {
    0.25
}

fn loopback() -> String {
    "127.0.0.1".into()
}

impl WaitFor {
    fn times(&self) -> (Duration, Duration) {
        (Duration::from_secs_f64(self.timeout), Duration::from_secs_f64(self.interval.max(0.01)))
    }

    fn on_desktop(self, subject: Subject, name: &str, given: &Given) -> Result<Expectation> {
        let when = format!("with condition={name}");
        given.refuse(&["port", "host", "process_name"], &when)?;
        if self.use_dom || !matches!(subject, Subject::Text | Subject::Element) {
            given.refuse(&["use_ocr"], if self.use_dom { "with use_dom" } else { &when })?;
        }
        let (timeout, interval) = self.times();
        let (mut text, mut window) = (filled(self.text), filled(self.window_name));
        if matches!(subject, Subject::ActiveWindow | Subject::WindowTitle) {
            given.refuse(&["use_dom"], &when)?;
            text = window.take().or(text);
        }
        // In the servers that we replace, a window alone asks for any element in it.
        let any = (subject != Subject::Text && window.is_some()).then(String::new);
        let text =
            text.or(any).ok_or_else(|| Error::invalid(format!("text is required {when}.")))?;
        let condition = Condition {
            subject,
            text,
            window,
            page_only: self.use_dom,
            by_ocr: self.use_ocr,
            absent: self.absent,
        };
        Ok(Expectation { condition, timeout, interval })
    }

    /// Ports and processes send no events, so `look` is asked each interval.
    fn poll(
        &self,
        cancel: &Cancel,
        awaited: &str,
        look: impl Fn() -> Result<Option<String>>,
    ) -> Result<String> {
        let (timeout, interval) = self.times();
        let end = Instant::now() + timeout;
        loop {
            match (look()?, self.absent) {
                (Some(found), false) => return Ok(found),
                (None, true) => return Ok("it is gone".into()),
                _ if Instant::now() >= end => {
                    let absent = if self.absent { "the end of " } else { "" };
                    return Err(Error::new(
                        Code::Timeout,
                        format!(
                            "Timed out after {} s waiting for {absent}{awaited}.",
                            self.timeout
                        ),
                    ));
                }
                _ => cancel.pause(interval.min(end.saturating_duration_since(Instant::now())))?,
            }
        }
    }
}

impl Tool for WaitFor {
    const NAME: &'static str = "WaitFor";
    const SET: Toolset = Toolset::Desktop;
    const EFFECT: Effect = Effect::Observe;
    const ALIASES: &'static [(&'static str, &'static str)] =
        &[("window", "window_name"), ("name", "text")];

    fn prepare(self, given: &Given) -> Result<Prepared> {
        let (kind, name) = kind_named(&self.condition)?;
        let when = format!("with condition={name}");
        let satisfied = move |started: Instant, what: String| {
            let seconds = started.elapsed().as_secs_f64();
            Reply::text(format!("WaitFor condition '{name}' satisfied after {seconds:.2}s: {what}"))
        };
        match kind {
            Kind::Desktop(subject) => {
                let expectation = self.on_desktop(subject, name, given)?;
                Prepared::observe(move |call| {
                    let started = Instant::now();
                    Ok(satisfied(
                        started,
                        call.with_desktop(|desktop| desktop.wait_for(&expectation))?,
                    ))
                })
            }
            Kind::Port => {
                given.refuse(
                    &["text", "window_name", "use_dom", "use_ocr", "process_name"],
                    &when,
                )?;
                let port =
                    self.port.ok_or_else(|| Error::invalid(format!("port is required {when}.")))?;
                Prepared::observe(move |call| {
                    let (started, what) = (
                        Instant::now(),
                        format!("port {port} open on {}", quote_start(&self.host, 80)),
                    );
                    let look = || {
                        Ok(probe::port_is_open(&self.host, port, Duration::from_secs(1))?
                            .then(|| what.clone()))
                    };
                    Ok(satisfied(started, self.poll(&call.cancel, &what, look)?))
                })
            }
            Kind::Process => {
                given.refuse(&["window_name", "use_dom", "use_ocr", "port", "host"], &when)?;
                let wanted = filled(self.process_name.clone()).or(filled(self.text.clone()));
                let wanted = wanted
                    .ok_or_else(|| Error::invalid(format!("process_name is required {when}.")))?;
                Prepared::observe(move |call| {
                    let (started, what) =
                        (Instant::now(), format!("a process {}", quote_start(&wanted, 80)));
                    let look = || {
                        Ok(probe::running_process(&wanted)
                            .map(|(name, pid)| format!("{} (PID {pid})", text::word(&name))))
                    };
                    Ok(satisfied(started, self.poll(&call.cancel, &what, look)?))
                })
            }
        }
    }
}

/// The meaning of an action's `expect`: WaitFor's parameters as JSON, `condition:text`, or text.
pub fn expectation(expect: &str, given: &Given) -> Result<Expectation> {
    let mut arguments = match expect.split_once(':') {
        _ if expect.trim_start().starts_with('{') => serde_json::from_str::<Value>(expect)
            .map_err(|_| Error::invalid("expect starts with { but is no JSON object. For such a text write text_exists:{…"))?,
        // Only the full names: `Title: x` or `Port: 80` is more likely a text on the screen.
        Some((name, text)) if CONDITIONS.iter().any(|(_, names)| names[0] == name) => json!({"condition": name, "text": text.trim()}),
        _ => json!({"text": expect}),
    };
    for (name, default) in [("condition", json!("text_exists")), ("timeout", json!(EXPECT_SECONDS))]
    {
        if arguments[name].is_null() {
            arguments[name] = default;
        }
    }
    let Value::Object(arguments) = arguments else {
        return Err(Error::invalid("expect is no JSON object."));
    };
    let parsed = Declaration::parse::<WaitFor>(arguments, given.tools).and_then(|(wait, given)| {
        match kind_named(&wait.condition)? {
            (Kind::Desktop(subject), name) => wait.on_desktop(subject, name, &given),
            (_, name) => Err(Error::invalid(format!(
                "{name} is not about the screen. Follow the action with WaitFor in a Batch."
            ))),
        }
    });
    parsed.map_err(|error| Error { message: format!("In expect: {error}"), ..error })
}
