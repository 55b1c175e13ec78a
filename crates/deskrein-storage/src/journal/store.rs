//! The journal's folder: its lock, and one folder for each change.
//!
//! ```text
//! undo/v1/lock                     the last id given out, and the id of the change under way or 0
//! undo/v1/ID-SECONDS-BYTES/record  what was changed, as JSON
//! undo/v1/ID-SECONDS-BYTES/kept    what was there before
//! undo/v1/scratch/                 notes on temporary files
//! ```
//!
//! An entry's name holds all that pruning needs, so no record is opened for it.

use std::fs::{self, File, TryLockError};
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use deskrein_core::{Cancel, Code, Error, Result};
use serde::{Deserialize, Serialize};

use super::Limits;
use super::change::Change;
use crate::disk;
use crate::wording::{Attempt, show};

const VERSION: u32 = 1;
const LOCK_WAIT: Duration = Duration::from_secs(45);

#[derive(Serialize, Deserialize)]
pub struct Record {
    version: u32,
    /// What was done, like `edit /a/b`.
    pub summary: String,
    pub change: Change,
}

pub struct Entry {
    pub id: u64,
    pub seconds: u64,
    bytes: u64,
    folder: PathBuf,
}

impl Entry {
    fn at(folder: PathBuf) -> Option<Self> {
        let mut parts = folder.file_name()?.to_str()?.split('-').map(|part| part.parse().ok());
        let (id, seconds, bytes) = (parts.next()??, parts.next()??, parts.next()??);
        Some(Self { id, seconds, bytes, folder })
    }

    pub fn kept(&self) -> PathBuf {
        self.folder.join("kept")
    }

    pub fn record(&self) -> Result<Record> {
        let text = fs::read(self.folder.join("record")).ok();
        let record = text.and_then(|text| serde_json::from_slice::<Record>(&text).ok());
        record.filter(|record| record.version == VERSION).ok_or_else(|| {
            let (id, folder) = (self.id, show(&self.folder));
            let message = format!(
                "The record of change {id} is damaged or from another version. Its data is in {folder}."
            );
            Error::new(Code::IoError, message)
        })
    }

    /// Takes the entry off the list in one step, so that no half of one is ever seen.
    pub fn discard(&self) {
        let gone = self.folder.with_extension("gone");
        let renamed = disk::rename_new(&self.folder, &gone).is_ok();
        disk::discard(if renamed { &gone } else { &self.folder });
    }
}

pub fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

/// The journal, held against every other thread and process until this is dropped.
pub struct Store {
    root: PathBuf,
    lock: File,
    last_id: u64,
    /// The change that was under way when the lock was last given up.
    pub interrupted: u64,
}

impl Store {
    pub fn lock(root: &Path, cancel: &Cancel) -> Result<Self> {
        let path = root.join("lock");
        let file = File::options().read(true).write(true).create(true).truncate(false).open(&path);
        let mut lock = wait_for(file.to("open the undo journal", &path)?, &path, cancel)?;
        let mut text = String::new();
        let _ = lock.read_to_string(&mut text);
        let mut numbers = text.split_whitespace().map(|number| number.parse().unwrap_or(0));
        let (last_id, interrupted) = (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0));
        Ok(Self { root: root.to_owned(), lock, last_id, interrupted })
    }

    /// Notes which change is under way, or none with 0.
    pub fn mark(&mut self, id: u64) -> Result<()> {
        // One write of a fixed length, which a kill cannot tear.
        let line = format!("{:20} {id:20}\n", self.last_id);
        let written = self.lock.rewind().and_then(|()| self.lock.write_all(line.as_bytes()));
        written.to("write the undo journal", &self.root)
    }

    /// All entries, the newest first.
    pub fn entries(&self) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for item in self.root.read_dir().to("read the undo journal", &self.root)?.flatten() {
            if item.path().extension().is_some_and(|ending| ending == "gone") {
                disk::discard(&item.path());
            }
            entries.extend(Entry::at(item.path()));
        }
        entries.sort_unstable_by_key(|entry| std::cmp::Reverse(entry.id));
        Ok(entries)
    }

    /// Writes down a change that is about to be made, and marks it as under way.
    pub fn add(&mut self, summary: String, change: Change, bytes: u64) -> Result<(Entry, Record)> {
        let record = Record { version: VERSION, summary, change };
        let text = serde_json::to_vec(&record).map_err(|_| {
            Error::invalid(
                "The undo journal cannot hold a path that is not Unicode. Use the shell.",
            )
        })?;
        if self.last_id == 0 {
            self.last_id = self.entries()?.first().map_or(0, |entry| entry.id);
        }
        self.last_id += 1;
        let (id, seconds, bytes) = (self.last_id, now(), bytes + text.len() as u64);
        self.mark(id)?;
        let folder = self.root.join(format!("{id}-{seconds}-{bytes}"));
        let entry = Entry { id, seconds, bytes, folder };
        fs::create_dir(&entry.folder)
            .and_then(|()| fs::write(entry.folder.join("record"), text))
            .to("write the undo journal", &self.root)
            .inspect_err(|_| entry.discard())?;
        Ok((entry, record))
    }

    /// Drops the oldest entries until the rest are within `limits`.
    pub fn prune(&self, limits: &Limits) {
        let (now, mut total) = (now(), 0);
        for (index, entry) in self.entries().unwrap_or_default().iter().enumerate() {
            total += entry.bytes;
            let too_old = now.saturating_sub(entry.seconds) > limits.age.as_secs();
            if too_old || index >= limits.changes || (index > 0 && total > limits.total_bytes) {
                entry.discard();
            }
        }
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        // Closing would do, but for a child process that is being started and shares the handle.
        let _ = self.lock.unlock();
    }
}

fn wait_for(file: File, path: &Path, cancel: &Cancel) -> Result<File> {
    match file.try_lock() {
        Ok(()) => return Ok(file),
        Err(TryLockError::Error(cause)) => return Err(cause).to("lock the undo journal", path),
        Err(TryLockError::WouldBlock) => {}
    }
    // The wait cannot be interrupted, so a thread does it. If nobody wants the lock by the time it
    // comes, the file is dropped with the message.
    let (sender, receiver) = mpsc::channel();
    let cancelled = sender.clone();
    let _hook = cancel.on_cancel(move || drop(cancelled.send(None)));
    std::thread::spawn(move || sender.send(Some(file.lock().map(|()| file))));
    match receiver.recv_timeout(LOCK_WAIT) {
        Ok(Some(locked)) => locked.to("lock the undo journal", path),
        _ => {
            cancel.check()?;
            let message =
                "Another change to files is still under way. Try again when it has ended.";
            Err(Error::new(Code::Timeout, message))
        }
    }
}
