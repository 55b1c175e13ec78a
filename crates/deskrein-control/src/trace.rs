//! The opt-in record of calls: one JSON object a line, never with arguments or results.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use deskrein_core::Result;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::home::{failed, private_folder};
use crate::{Home, TraceSettings};

/// The version of the format, in each file's first line.
pub(crate) const SCHEMA: u32 = 1;

/// One process's trace file.
pub struct Trace {
    file: File,
    path: PathBuf,
}

impl Trace {
    /// Starts `trace-<pid>-<time>.jsonl` where `settings` say, or in the state folder's `traces`.
    pub fn start(home: &Home, settings: &TraceSettings, server_version: &str) -> Result<Self> {
        let (now, pid) = (Timestamp::now(), std::process::id());
        let name = format!("trace-{pid}-{}.jsonl", now.strftime("%Y%m%d%H%M%S"));
        let path = match &settings.directory {
            Some(folder) => private_folder(folder).map(|()| folder.join(name))?,
            None => home.folder("traces")?.join(name),
        };
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let file = options.create(true).append(true).open(&path);
        let trace = Self { file: file.map_err(|cause| failed("write", &path, &cause))?, path };
        trace.record(json!({
            "type": "meta",
            "schema": SCHEMA,
            "server_version": server_version,
            "pid": pid,
            "started_at": now.to_string(),
        }))?;
        Ok(trace)
    }

    /// Where the file is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Appends `event` with the time, in one write so that lines from two threads never mix.
    pub fn record(&self, mut event: Value) -> Result<()> {
        event["ts"] = Timestamp::now().to_string().into();
        let line = format!("{event}\n");
        (&self.file).write_all(line.as_bytes()).map_err(|cause| failed("write", &self.path, &cause))
    }
}
