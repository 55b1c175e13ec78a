//! From events to the rows of a page: each call with its two pictures, and the sessions' edges.

use std::collections::{HashMap, VecDeque};
use std::io;

use deskrein_control::Merged;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

/// A browser stays quick with this many rows. The newest are kept.
const MOST_ROWS: usize = 10_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Succeeded,
    Failed,
    /// It began, and the trace holds no end: the server was killed, or is still at it.
    Unfinished,
    /// No call: a server or session began or ended.
    Note,
}

pub struct Row {
    /// When it began.
    pub time: Timestamp,
    pub kind: Kind,
    pub event: Value,
    /// The path of the picture from before the call.
    pub before: Option<String>,
}

#[derive(Default)]
pub struct Timeline {
    pub rows: VecDeque<Row>,
    /// How many earlier rows are left out.
    pub dropped: usize,
    pub calls: u64,
    pub failures: u64,
    pub busy_ms: u64,
    pub span: Option<(Timestamp, Timestamp)>,
    pub bad_lines: u64,
}

impl Timeline {
    pub fn of(merged: &Merged) -> io::Result<Self> {
        let mut timeline = Self { bad_lines: merged.bad_lines, ..Self::default() };
        let mut begun: HashMap<String, Row> = HashMap::new();
        merged.each(|time, line| {
            let event: Value = serde_json::from_slice(line)?;
            timeline.span = Some((timeline.span.map_or(time, |(first, _)| first), time));
            let key = format!("{} {} {}", event["pid"], event["call"], event["tool"]);
            match event["event"].as_str() {
                Some("tool_call_pre") => {
                    let before = event["screenshot"].as_str().map(str::to_owned);
                    let row = Row { time, kind: Kind::Unfinished, event, before };
                    begun.insert(key, row).into_iter().for_each(|row| timeline.push(row));
                }
                Some("tool_call") => {
                    let ms = event["duration_ms"].as_f64().unwrap_or(0.0) as u32;
                    timeline.busy_ms += u64::from(ms);
                    let kind = if event["ok"] == true { Kind::Succeeded } else { Kind::Failed };
                    let start = time.checked_sub(SignedDuration::from_millis(ms.into()));
                    let (time, before) = match begun.remove(&key) {
                        Some(row) => (row.time, row.before),
                        None => (start.unwrap_or(time), None),
                    };
                    timeline.push(Row { time, kind, event, before });
                }
                _ => timeline.push(Row { time, kind: Kind::Note, event, before: None }),
            }
            Ok(())
        })?;
        begun.into_values().for_each(|row| timeline.push(row));
        timeline.rows.make_contiguous().sort_by_key(|row| row.time);
        Ok(timeline)
    }

    fn push(&mut self, row: Row) {
        self.calls += u64::from(row.kind != Kind::Note);
        self.failures += u64::from(matches!(row.kind, Kind::Failed | Kind::Unfinished));
        if self.rows.len() == MOST_ROWS {
            self.rows.pop_front();
            self.dropped += 1;
        }
        self.rows.push_back(row);
    }
}
