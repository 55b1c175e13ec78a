//! What a run has found, as lines for a person and as JSON.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};

use crate::checks::Check;
use crate::here::wine_version;

/// The version of the JSON form.
const VERSION: u32 = 1;
/// How many characters of evidence a line has room for.
const ROOM: usize = 96;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    Pass,
    Fail,
    Skip,
}

impl Status {
    fn word(self) -> &'static str {
        match self {
            Self::Pass => "PASS",
            Self::Fail => "FAIL",
            Self::Skip => "SKIP",
        }
    }
}

/// The outcome of one check.
pub(crate) struct Finding {
    pub check: &'static Check,
    pub status: Status,
    /// Why it has failed or was skipped.
    pub reason: String,
    pub notes: Vec<String>,
    pub calls: u32,
    pub reply_bytes: usize,
    pub elapsed: Duration,
}

#[derive(Default)]
pub(crate) enum Ending {
    #[default]
    Finished,
    /// It has not started, for this reason.
    Refused(String),
    /// The person has ended it early.
    Stopped(String),
}

/// The outcome of a run. Its text is the summary.
#[derive(Default)]
pub struct Report {
    pub(crate) findings: Vec<Finding>,
    pub(crate) ending: Ending,
    pub(crate) displays: Value,
    pub(crate) toolkit: Option<&'static str>,
    pub(crate) kept: Option<PathBuf>,
    pub(crate) elapsed: Duration,
}

impl Report {
    fn count(&self, status: Status) -> usize {
        self.findings.iter().filter(|finding| finding.status == status).count()
    }

    /// 0 if all that could run has passed, 1 if a check has failed, 2 if nothing could run, and 130
    /// if the person has stopped it before any failure.
    pub fn exit_status(&self) -> u8 {
        match self.ending {
            _ if self.count(Status::Fail) > 0 => 1,
            Ending::Stopped(_) => 130,
            _ if self.count(Status::Pass) == 0 => 2,
            _ => 0,
        }
    }

    /// The form that `--json` stores.
    pub fn to_json(&self) -> Value {
        let (ending, reason) = match &self.ending {
            Ending::Finished => ("finished", None),
            Ending::Refused(reason) => ("refused", Some(reason)),
            Ending::Stopped(reason) => ("stopped", Some(reason)),
        };
        let variable = |name| std::env::var(name).ok().filter(|_| cfg!(target_os = "linux"));
        json!({
            "version": VERSION,
            "deskrein": env!("CARGO_PKG_VERSION"),
            "system": {
                "os": std::env::consts::OS,
                "arch": std::env::consts::ARCH,
                "wine": wine_version(),
                "session": variable("XDG_SESSION_TYPE"),
                "desktop": variable("XDG_CURRENT_DESKTOP"),
                "toolkit": self.toolkit,
                "displays": self.displays,
            },
            "ending": ending,
            "reason": reason,
            "exit_status": self.exit_status(),
            "passed": self.count(Status::Pass),
            "failed": self.count(Status::Fail),
            "skipped": self.count(Status::Skip),
            "duration_ms": self.elapsed.as_millis() as u64,
            "checks": self.findings.iter().map(Finding::to_json).collect::<Value>(),
        })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Ending::Refused(reason) = &self.ending {
            return write!(f, "Nothing was checked. {}", printable(reason));
        }
        let [passed, failed, skipped] =
            [Status::Pass, Status::Fail, Status::Skip].map(|status| self.count(status));
        write!(f, "\n{passed} passed, {failed} failed, {skipped} skipped")?;
        write!(f, " in {:.1} s", self.elapsed.as_secs_f64())?;
        self.toolkit.map_or(Ok(()), |toolkit| write!(f, ", on the {toolkit} fixture"))?;
        write!(f, ".")?;
        if let Ending::Stopped(reason) = &self.ending {
            write!(f, "\nStopped before the end. {}", printable(reason))?;
        }
        match &self.kept {
            Some(folder) => write!(f, "\nThe fixtures and records are in {}", folder.display()),
            None => Ok(()),
        }
    }
}

impl Finding {
    fn to_json(&self) -> Value {
        json!({
            "name": self.check.name,
            "shows": self.check.shows,
            "status": self.status.word(),
            "reason": (self.status != Status::Pass).then_some(&self.reason),
            "evidence": self.notes,
            "duration_ms": self.elapsed.as_millis() as u64,
            "calls": self.calls,
            "reply_bytes": self.reply_bytes,
        })
    }

    /// As many of the last notes as fit a line.
    fn evidence(&self) -> String {
        let mut line = String::new();
        let mut notes = self.notes.clone();
        notes.dedup();
        for note in notes.iter().rev() {
            let longer = if line.is_empty() { note.clone() } else { format!("{note}; {line}") };
            if longer.chars().count() > ROOM && !line.is_empty() {
                break;
            }
            line = longer;
        }
        if line.chars().count() > ROOM { format!("{line:.ROOM$}…") } else { line }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { check, status, reason, calls, .. } = self;
        write!(f, "{}  {:<11}", status.word(), check.name)?;
        let (seconds, size) = (self.elapsed.as_secs_f64(), self.reply_bytes as f64 / 1000.0);
        let plural = if *calls == 1 { ' ' } else { 's' };
        write!(f, "{seconds:5.1} s {calls:3} call{plural} {size:6.1} kB  ")?;
        match status {
            Status::Pass => write!(f, "{}", printable(&self.evidence())),
            Status::Skip => write!(f, "{}", printable(reason)),
            Status::Fail => {
                write!(f, "Not shown: {}", check.shows)?;
                reason.lines().try_for_each(|line| write!(f, "\n      {}", printable(line)))
            }
        }
    }
}

/// Text from apps and programs must not steer the terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}
