//! The text of results about commands and jobs. Programs parse the labels.

use std::fmt::Write;

use deskrein_core::text;

use super::job::{Job, State};
use super::output::Output;
use super::{JobId, Streams};
use crate::paging::BUDGET;

const NAMES: [&str; 2] = ["stdout", "stderr"];

/// Output as it is shown. Offsets count what was written, not this.
fn shown(text: &str) -> String {
    // Every line ends so on Windows, and the extra character would cost a token each time.
    let mut text = if cfg!(windows) { text.replace("\r\n", "\n") } else { text.to_owned() };
    if text.ends_with('\n') {
        text.pop();
    }
    text
}

/// Shares `budget` between the streams: each gets half, and what the other does not need.
fn shares(streams: &[Output; 2], budget: usize) -> [usize; 2] {
    [1, 0].map(|other| budget - streams[other].size().min(budget / 2))
}

/// Whether [`response`] can show all of the output.
pub(super) fn fits(state: &State) -> bool {
    state.streams.iter().map(Output::size).sum::<usize>() <= BUDGET
}

/// All of a stream, or its head and tail around a line that says how to read the rest.
fn excerpt(stream: &Output, name: &str, budget: usize, id: Option<JobId>) -> String {
    let Some(id) = id.filter(|_| stream.size() > budget) else {
        return shown(&stream.read(0, budget).text);
    };
    // The end of a long output holds its errors and its summary.
    let (head, tail) = (stream.read(0, budget / 3), stream.tail(budget - budget / 3));
    let lost = match stream.unbroken_from() {
        0 => String::new(),
        from => format!("; most of the text before offset {from} was dropped"),
    };
    format!(
        "{}\n[truncated: {} characters. Read them with JobOutput job_id={id} stream={name} \
         offset={}{lost}]\n{}",
        shown(&head.text),
        tail.start - head.end,
        head.end,
        shown(&tail.text),
    )
}

/// The outcome of a command. `id` is the job that keeps its output, if that does not fit.
pub(super) fn response(state: &State, code: i32, id: Option<JobId>) -> String {
    let shares = shares(&state.streams, BUDGET);
    let [stdout, stderr] = [0, 1].map(|n| excerpt(&state.streams[n], NAMES[n], shares[n], id));
    let label = if stderr.is_empty() { "" } else { "\nStderr: " };
    format!("Response: {stdout}\nStatus Code: {code}{label}{stderr}")
}

fn phase(state: &State) -> &'static str {
    if state.exit.is_some() { "exited" } else { "running" }
}

fn elapsed(job: &Job, state: &State) -> String {
    let elapsed = state.exit.map_or_else(|| job.started.elapsed(), |exit| exit.elapsed);
    format!("{:.1}s", elapsed.as_secs_f64())
}

pub(super) fn status(id: JobId, job: &Job) -> String {
    let state = job.state();
    let mut out = format!("Job: {id}\nState: {}\n", phase(&state));
    if let Some(exit) = state.exit {
        let _ = writeln!(out, "Exit Code: {}", exit.code);
    }
    let _ = write!(
        out,
        "PID: {}\nElapsed: {}\nStarted: {:.0}\nCommand: {}\n\
         Output buffered: stdout {} chars, stderr {} chars",
        job.pid,
        elapsed(job, &state),
        job.started_at,
        text::quote_start(&job.command, 200),
        state.streams[0].kept(),
        state.streams[1].kept(),
    );
    if state.stopped {
        out.push_str("\nStopped: yes");
    }
    out
}

/// The last lines of each stream, which spare most callers a `JobOutput`.
pub(super) fn latest(job: &Job) -> String {
    let state = job.state();
    let mut out = String::new();
    let named = state.streams.iter().zip(NAMES).zip(shares(&state.streams, 3000));
    for ((stream, name), share) in named.filter(|((stream, _), _)| stream.len() > 0) {
        let tail = stream.tail(share);
        let (from, next) = (tail.start, tail.end);
        let _ = write!(out, "\n{name} (offset {from}, next offset {next}):\n{}", shown(&tail.text));
    }
    out
}

/// A job's line in the list of all.
pub(super) fn row(id: JobId, job: &Job) -> String {
    let state = job.state();
    let code = state.exit.map(|exit| format!(" code={}", exit.code)).unwrap_or_default();
    format!(
        "{id} {}{code}{} pid={} elapsed={} {}",
        phase(&state),
        if state.stopped { " stopped" } else { "" },
        job.pid,
        elapsed(job, &state),
        text::quote_start(&job.command, 80),
    )
}

/// A page of the chosen streams. A negative offset counts from the end.
pub(super) fn output(id: JobId, job: &Job, streams: Streams, offsets: [i64; 2]) -> String {
    let state = job.state();
    let mut out = format!("Job: {id} ({})", phase(&state));
    let (chosen, shares) = match streams {
        Streams::Stdout => (0..1, [BUDGET; 2]),
        Streams::Stderr => (1..2, [BUDGET; 2]),
        Streams::Both => (0..2, shares(&state.streams, BUDGET)),
    };
    for n in chosen {
        let (stream, name) = (&state.streams[n], NAMES[n]);
        let offset = u64::try_from(offsets[n])
            .unwrap_or_else(|_| stream.len().saturating_add_signed(offsets[n]));
        let span = stream.read(offset, shares[n]);
        let _ = write!(out, "\n{name} (next offset {}):", span.end);
        if span.start > offset {
            let _ = write!(out, "\n[{} characters were dropped here]", span.start - offset);
        }
        if !span.text.is_empty() {
            let _ = write!(out, "\n{}", shown(&span.text));
        }
        if span.end < stream.len() {
            let (more, next) = (stream.len() - span.end, span.end);
            let _ = write!(out, "\n[truncated: {more} more characters from offset {next}]");
        }
    }
    if streams == Streams::Stdout && state.streams[1].len() > 0 {
        let _ = write!(out, "\n[stream=stderr has {} characters]", state.streams[1].len());
    }
    out
}
