//! The list of calls that the person can look through. It never holds arguments or results.

use std::fmt;
use std::fs::{File, OpenOptions};
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;

use deskrein_core::Result;
use deskrein_core::text::word;
use serde::{Deserialize, Serialize};

use crate::Home;
use crate::home::failed;

const FILE: &str = "activity.jsonl";
const OLDER: &str = "activity.1.jsonl";

/// At this size the file takes the place of the older one. That is about 7,000 rows.
const FILE_LIMIT: u64 = 1 << 20;
/// More than a row takes.
const ROW_BYTES: u64 = 1024;

/// One call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ActivityRow {
    version: u32,
    /// When it ended, in UTC.
    pub ts: String,
    /// The caller's name.
    pub agent: String,
    /// The tool.
    pub tool: String,
    /// The app that it operated.
    pub app: Option<String>,
    /// `ok`, or the code of its failure or refusal.
    pub outcome: String,
    /// How long it took.
    pub duration_ms: u64,
}

impl ActivityRow {
    /// A call that has just ended.
    pub fn new(agent: &str, tool: &str, app: Option<&str>, outcome: &str, ms: u64) -> Self {
        let short = |name: &str| name.chars().take(60).collect();
        Self {
            version: super::VERSION,
            ts: super::now(),
            agent: short(agent),
            tool: tool.to_owned(),
            app: app.map(short),
            outcome: outcome.to_owned(),
            duration_ms: ms,
        }
    }
}

/// In local time: `2030-01-31 14:05:09  claude  Click in notepad  ok`.
impl fmt::Display for ActivityRow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.ts.parse::<jiff::Timestamp>() {
            Ok(ts) => write!(
                f,
                "{}",
                ts.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%F %T")
            )?,
            Err(_) => f.write_str(&word(&self.ts))?,
        }
        write!(f, "  {}  {}", word(&self.agent), word(&self.tool))?;
        self.app.iter().try_for_each(|app| write!(f, " in {}", word(app)))?;
        write!(f, "  {}", word(&self.outcome))
    }
}

/// The list of one state folder.
pub struct Activity<'a>(pub &'a Home);

impl Activity<'_> {
    /// Adds `row`, in one write so that rows of two servers never mix.
    pub(crate) fn add(&self, row: &ActivityRow) -> Result<()> {
        let path = self.0.path()?.join(FILE);
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        options.create(true).append(true);
        let append = || {
            let mut file = options.open(&path)?;
            file.write_all(format!("{}\n", serde_json::to_string(row)?).as_bytes())?;
            if file.stream_position()? > FILE_LIMIT && path.metadata()?.len() > FILE_LIMIT {
                drop(file);
                std::fs::rename(&path, path.with_file_name(OLDER))?;
            }
            Ok::<_, std::io::Error>(())
        };
        append().or_else(|_| {
            self.0.folder("")?;
            append().map_err(|cause| failed("write", &path, &cause))
        })
    }

    /// The last `count` rows, oldest first. Torn lines are passed over.
    pub fn last(&self, count: usize) -> Result<Vec<ActivityRow>> {
        let mut rows = Vec::new();
        for name in [FILE, OLDER] {
            let (path, wanted) = (self.0.path()?.join(name), count - rows.len());
            let bytes = match tail(&path, ROW_BYTES.saturating_mul(wanted as u64)) {
                Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => continue,
                other => other.map_err(|cause| failed("read", &path, &cause))?,
            };
            let lines = bytes.rsplit(|&byte| byte == b'\n');
            rows.extend(lines.filter_map(|line| serde_json::from_slice(line).ok()).take(wanted));
        }
        rows.reverse();
        Ok(rows)
    }
}

fn tail(path: &Path, length: u64) -> std::io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    let start = file.metadata()?.len().saturating_sub(length.min(2 * FILE_LIMIT));
    file.seek(SeekFrom::Start(start))?;
    file.read_to_end(&mut bytes).map(|_| bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_list_is_bounded_and_reads_on_across_its_two_files_and_a_torn_line() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path().join("new"));
        let (activity, name) = (Activity(&home), "😀".repeat(100));
        let add = |ms| activity.add(&ActivityRow::new(&name, "Click", Some(&name), "ok", ms));
        (0..4000).try_for_each(add).unwrap();
        let file = OpenOptions::new().append(true).open(home.path().unwrap().join(FILE));
        file.unwrap().write_all(b"{\"version\":1,\"ts").unwrap();

        let all: Vec<_> =
            activity.last(usize::MAX).unwrap().iter().map(|r| r.duration_ms).collect();
        assert!((1700..3600).contains(&all.len()), "{}", all.len());
        assert_eq!(all, (4000 - all.len() as u64..4000).collect::<Vec<_>>());
        assert_eq!(activity.last(2).unwrap()[0].duration_ms, 3998);
    }
}
