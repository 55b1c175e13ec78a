//! One run of `deskrein check`: whether it may start, then each check in turn.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::checks::Check;
use crate::evidence::{self, Evidence, Skipped};
use crate::here::Here;
use crate::report::{Ending, Finding, Report, Status};
use crate::{Flavour, Reply, Trial, Venue, wait};

/// Parts of the refusals that the person's own settings cause.
const BY_SETTINGS: [&str; 4] = [
    "is switched off in this server's settings",
    "[limits] folders",
    "[limits] sites_",
    "[limits] confirm",
];
const INTERRUPTED: &str = "Interrupted.";
const PAUSED: &str = "Agents are paused. `deskrein resume` lets them act again.";
const TAKEN_BACK: &str = "You have taken control. Try again in a few seconds.";
const AGENT_AT_WORK: &str = "An agent is at work on this desktop. Try again when it has finished.";
/// The codes of the gate's refusals after which no check may go on, in words for the person.
const STOPS: [(&str, &str); 6] = [
    ("USER_CONTROL", TAKEN_BACK),
    ("CONTROL_PREEMPTED", "You have taken control, or paused agents."),
    ("PHYSICAL_INPUT_HELD", "The mouse or keyboard is in use."),
    ("CONTROL_PAUSED", PAUSED),
    ("CONTROL_BUSY", AGENT_AT_WORK),
    ("PROMPT_OPEN", "deskrein is asking you a question. Answer it first."),
];
/// The desktop is asking the person whether to share the screen and input.
const CONSENT_PENDING: &str = "CONSENT_PENDING";
const CONSENT_TRIES: usize = 3;
/// How long a server that is ending, such as that of an earlier check, may still count as at work.
const LEAVING: Duration = Duration::from_secs(1);

/// What to run, and how.
pub struct Options {
    /// The deskrein binary.
    pub program: PathBuf,
    /// The checks, in order.
    pub checks: Vec<&'static Check>,
    /// The fixture to use in place of the first that this machine has.
    pub toolkit: Option<&'static Flavour>,
    /// Whether to keep the folder of fixtures, with a record of each check in it.
    pub keep_fixtures: bool,
    /// How long an app may take to show an effect.
    pub patience: Duration,
    /// The person's `[limits] apps_allow`.
    pub apps_allow: Option<Vec<String>>,
}

/// Runs the checks, and gives each line to `say` as it is known. `obstacle` is a reason not to
/// start that the server cannot be asked for, such as a sleeping screen.
pub fn run(options: &Options, obstacle: Option<String>, say: &dyn Fn(&str)) -> Report {
    let (mut report, started) = (Report::default(), Instant::now());
    wait::CHOSEN_PATIENCE.get_or_init(|| options.patience);
    note_places_of_failures();
    let here = || Here::new(options.program.clone(), options.toolkit, options.keep_fixtures);
    let here = obstacle.map_or_else(|| here().map_err(|error| format!("{error:#}")), Err);
    report.ending = match here {
        Ok(here) => run_on(Trial::new(here, options), options, &mut report, say),
        Err(obstacle) => Ending::Refused(obstacle),
    };
    report.elapsed = started.elapsed();
    report
}

fn run_on(mut trial: Trial, options: &Options, report: &mut Report, say: &dyn Fn(&str)) -> Ending {
    report.kept = options.keep_fixtures.then(|| trial.here.folder().into());
    match attempt(|| admission(&mut trial)).0 {
        _ if wait::is_interrupted() => return Ending::Stopped(INTERRUPTED.into()),
        Ok(Ok(displays)) => report.displays = displays,
        Ok(Err(refusal)) => return Ending::Refused(refusal),
        Err(cause) => return Ending::Refused(message_of(&*cause)),
    }
    say("Leave the mouse and keyboard alone until the summary. Ctrl-C stops.\n");
    for check in &options.checks {
        if wait::is_interrupted() {
            return Ending::Stopped(INTERRUPTED.into());
        }
        let mut outcome = examine(check, &mut trial);
        for _ in 1..CONSENT_TRIES {
            if outcome.as_ref().is_ok_and(|finding| finding.reason.contains(CONSENT_PENDING)) {
                say("Your desktop asks whether deskrein may use the screen. Please answer it.");
                outcome = examine(check, &mut trial);
            }
        }
        report.toolkit = trial.here.flavour_in_use().map(|flavour| flavour.name);
        match outcome {
            Ok(finding) => say(&report.findings.push_mut(finding).to_string()),
            Err(stop) => return Ending::Stopped(stop),
        }
    }
    Ending::Finished
}

/// Asks the gate what it would say to the checks, and touches nothing. Gives the displays.
fn admission(trial: &mut Trial) -> Result<Value, String> {
    let server = trial.server();
    let displays = server.call("DisplayInventory", json!({}));
    if displays.is_error && !is_by_settings(&displays.text) {
        return Err(stop_in(&displays.text).unwrap_or_else(|| cause_in(&displays.text)));
    }
    let status = || server.call("ControlStatus", json!({})).ok().json();
    let is_final = |now: &Value| now["state"] != "ai" || now["read_only"] == true;
    let Some(status) = wait::poll_within(LEAVING, || Some(status()).filter(is_final)) else {
        return Err(AGENT_AT_WORK.into());
    };
    let refusal = match status["state"].as_str() {
        _ if status["read_only"] == true => {
            "Your settings let agents only read: [limits] read_only."
        }
        Some("paused") => PAUSED,
        Some("user") => TAKEN_BACK,
        _ => return Ok(Some(displays).filter(|it| !it.is_error).as_ref().map(Reply::json).into()),
    };
    Err(refusal.into())
}

/// Runs one check. The error is why the whole run must stop.
fn examine(check: &'static Check, trial: &mut Trial) -> Result<Finding, String> {
    let started = Instant::now();
    let (outcome, evidence) = attempt(|| {
        trial.begin(check.name);
        (check.run)(trial);
    });
    let elapsed = started.elapsed();
    let _ = std::fs::write(trial.folder().join("calls.txt"), &evidence.transcript);
    let verdict = match outcome {
        Ok(()) => Ok((Status::Pass, String::new())),
        Err(_) if wait::is_interrupted() => Err(INTERRUPTED.to_owned()),
        Err(cause) => judge(&*cause, &evidence),
    };
    let given_back = trial.end(!matches!(verdict, Ok((Status::Pass | Status::Skip, _))));
    let verdict = match (verdict, given_back) {
        (verdict, Ok(())) => verdict,
        (Ok((_, reason)), Err(loss)) => Ok((Status::Fail, format!("{loss}\n{reason}"))),
        (Err(stop), Err(loss)) => Err(format!("{stop} {loss}")),
    };
    let ((status, reason), Evidence { notes, calls, reply_bytes, .. }) = (verdict?, evidence);
    Ok(Finding { check, status, reason, notes, calls, reply_bytes, elapsed })
}

fn attempt<T>(work: impl FnOnce() -> T) -> (std::thread::Result<T>, Evidence) {
    evidence::collect(|| catch_unwind(AssertUnwindSafe(work)))
}

/// What it means that a check has unwound with `cause`. It is a failure, unless the check has said
/// that it cannot run or the server's last word was that the person does not let it.
fn judge(cause: &(dyn Any + Send), evidence: &Evidence) -> Result<(Status, String), String> {
    if let Some(Skipped(reason)) = cause.downcast_ref() {
        return Ok((Status::Skip, reason.clone()));
    }
    let refusal = evidence.refusal.as_deref().unwrap_or_default();
    if let Some(stop) = stop_in(refusal) {
        Err(stop)
    } else if is_by_settings(refusal) || refusal.contains(CONSENT_PENDING) {
        Ok((Status::Skip, cause_in(refusal)))
    } else {
        let message = message_of(cause).trim_end().to_owned();
        let unnamed = evidence.last_success.iter().filter(|call| !message.contains(*call));
        let before = unnamed.map(|call| format!("after {call:.200}, which succeeded,\n"));
        let place = evidence.failed_at.iter().map(|place| format!("\n(at {place})"));
        Ok((Status::Fail, before.chain([message.clone()]).chain(place).collect()))
    }
}

/// Why no check may go on after this refusal, which may be that of a step in a batch.
fn stop_in(refusal: &str) -> Option<String> {
    let has = |code: &str| refusal.contains(&format!(r#""code":"{code}""#));
    if has("CALLER_NOT_APPROVED") {
        let said = cause_in(refusal);
        let name = said.split('"').nth(1).unwrap_or_default();
        return Some(format!(
            "You have not approved \"{name}\", which started this check. \
             `deskrein agents allow \"{name}\"` does."
        ));
    }
    STOPS.iter().find(|(code, _)| has(code)).map(|(_, words)| (*words).into())
}

fn is_by_settings(refusal: &str) -> bool {
    refusal.contains("code=POLICY_DENIED") && BY_SETTINGS.iter().any(|part| refusal.contains(part))
}

/// The JSON line with which the gate refuses.
fn gate_line(refusal: &str) -> Option<Value> {
    serde_json::from_str(refusal.lines().next()?).ok().filter(Value::is_object)
}

/// The sentences of a refusal, without what is there for programs.
pub(crate) fn cause_in(refusal: &str) -> String {
    let said = gate_line(refusal).and_then(|line| Some(line["message"].as_str()?.to_owned()));
    said.unwrap_or_else(|| refusal.lines().next().unwrap_or_default().to_owned())
}

fn message_of(cause: &(dyn Any + Send)) -> String {
    let text = cause.downcast_ref::<String>().map(String::as_str);
    text.or(cause.downcast_ref::<&str>().copied()).unwrap_or("It failed without a word.").into()
}

/// A check's panic is its verdict, so it goes into the report and not to stderr.
fn note_places_of_failures() {
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let place = panic.location().map(|place| format!("{}:{}", place.file(), place.line()));
        if !evidence::amend(|evidence| evidence.failed_at = evidence.failed_at.take().or(place)) {
            usual(panic);
        }
    }));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(refusal: &str) -> Result<Status, String> {
        let evidence = Evidence { refusal: Some(refusal.into()), ..Evidence::default() };
        judge(&"expected success", &evidence).map(|(status, _)| status)
    }

    #[test]
    fn only_the_persons_own_word_turns_a_failure_into_something_else() {
        let denied = |text: &str| after(&format!("{text}\n[error code=POLICY_DENIED retry=safe]"));
        assert_eq!(denied("Shell is switched off in this server's settings."), Ok(Status::Skip));
        assert_eq!(denied(r#"{"code":"USER_CONTROL","message":"Mine."}"#), Err(TAKEN_BACK.into()));
        assert_eq!(denied(r#"2. Click: {"code":"CONTROL_PAUSED"}"#), Err(PAUSED.into()));
        // That limit is the check's own, and means that a call was aimed at another app.
        assert_eq!(denied("The window is off limits by [limits] apps_allow."), Ok(Status::Fail));
        assert_eq!(after("No \"[limits] folders\".\n[error code=TIMEOUT]"), Ok(Status::Fail));
        assert_eq!(after(""), Ok(Status::Fail));
    }
}
