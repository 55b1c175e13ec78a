//! Making each kind of change to files, so that it can be reverted.

use std::fs::{self, File, Metadata};
use std::io::Write;
use std::path::{Path, PathBuf};

use deskrein_core::{Code, Error, Result};

use super::change::{Swap, ending, is_spelt, remove_if_empty, respell};
use super::print::{Depth, Print, holds};
use super::{Change, Made, Turn};
use crate::disk;
use crate::os::Access;
use crate::wording::{Attempt, not_found, show};

/// What is to be at a path.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    Nothing,
    /// Something made for the purpose, on the same volume.
    Staged(&'a Path),
    /// Something of the user's, to which an undo gives its old name again.
    Moved(&'a Path),
}

impl Turn<'_> {
    fn print(&self, path: &Path, depth: Depth) -> Result<Print> {
        Print::of(path, depth, self.cancel)?.ok_or_else(|| not_found(path))
    }

    fn room_for(&self, path: &Path) -> Result<u64> {
        match disk::room(path, self.allowance(), self.cancel)? {
            bytes if bytes > self.allowance() => Err(Self::too_big(&show(path), self.allowance())),
            bytes => Ok(bytes),
        }
    }

    /// Gives the file `path` this content in one step. `seen` is the file that the content was
    /// derived from, if there was one.
    pub fn write(
        self,
        verb: &str,
        path: &Path,
        content: &[u8],
        seen: Option<&Metadata>,
    ) -> Result<Made> {
        let summary = format!("{verb} {}", show(path));
        let bytes = if seen.is_some() && self.keeps() { self.room_for(path)? } else { 0 };
        let staged = self.journal.stage(path, content)?;
        let Some(seen) = seen else {
            let made = self.swap(summary, path, Source::Staged(staged.path()), false)?;
            return Ok(Made { verified: fs::read(path).is_ok_and(|read| read == content), ..made });
        };
        let replace = || {
            let now = path.metadata().to("look at", path)?;
            if (now.len(), now.modified().ok()) != (seen.len(), seen.modified().ok()) {
                let message =
                    format!("Another program just changed {}. Read it again.", show(path));
                return Err(Error::new(Code::ChangedSince, message));
            }
            disk::patiently(|| fs::rename(staged.path(), path)).to("replace", path)
        };
        let (journal, cancel) = (self.journal, self.cancel);
        let after = self.print(staged.path(), Depth::Thorough)?;
        let read_back = || holds(path, Some(&after), cancel) == Ok(true);
        if !self.keeps() {
            replace()?;
            return Ok(self.note(summary, read_back()));
        }
        let before = self.print(path, Depth::Thorough)?;
        let change = Change::Rewrite { path: path.into(), before, after: after.clone() };
        let id = self.record(summary, change, bytes, |kept| {
            let copy = journal.scratch(kept);
            disk::copy(path, copy.path(), Access::Copy, cancel)?;
            disk::rename_new(copy.path(), kept).to("keep a copy of", path)?;
            replace().inspect_err(|_| drop(disk::remove(kept, cancel)))
        })?;
        Ok(Made { id: Some(id), verified: read_back() })
    }

    /// Adds to the file in place: it may be huge, and a program that logs to it must not lose it.
    pub fn append(self, path: &Path, added: &[u8]) -> Result<Made> {
        let summary = format!("append to {}", show(path));
        let mut file = File::options().read(true).append(true).open(path).to("append to", path)?;
        let length = file.metadata().to("look at", path)?.len();
        let ending = ending(&mut file, length).to("read", path)?;
        let mut add = || {
            file.write_all(added).to("append to", path)?;
            Ok(file.metadata().is_ok_and(|now| now.len() == length + added.len() as u64))
        };
        if !self.keeps() {
            let verified = add().map_err(Error::after_sending)?;
            return Ok(self.note(summary, verified));
        }
        let mut verified = false;
        let change = Change::Append { path: path.into(), length, ending };
        let id = self.record(summary, change, added.len() as u64, |kept| {
            fs::write(kept, added).to("write the undo journal", kept)?;
            add().map(|grew| verified = grew)
        })?;
        Ok(Made { id: Some(id), verified })
    }

    /// Puts `source` at `path`, making the folders above it. What is there goes only with `replace`.
    pub fn swap(self, summary: String, path: &Path, source: Source, replace: bool) -> Result<Made> {
        let (journal, cancel) = (self.journal, self.cancel);
        let occupied = replace && disk::look(path)?.is_some();
        let missing = path.ancestors().skip(1).take_while(|folder| !folder.exists());
        let folders: Vec<PathBuf> = missing.map(Path::to_owned).collect();
        let new = match source {
            Source::Nothing => None,
            Source::Staged(new) | Source::Moved(new) => Some(new),
        };
        let place = || {
            let Some(new) = new else { return Ok(()) };
            journal.bring_back(new, path, cancel).inspect_err(|_| remove_if_empty(&folders))
        };
        let read_back = || {
            let exists = |path: &Path| path.symlink_metadata().is_ok();
            exists(path) == new.is_some() && !new.is_some_and(exists)
        };

        if !self.keeps() {
            if new.is_none() {
                disk::remove(path, cancel)
                    .map_err(|e| if path.is_dir() { e.after_sending() } else { e })?;
            } else if occupied {
                let old = journal.scratch(path);
                disk::rename_new(path, old.path()).to("replace", path)?;
                place().inspect_err(|_| drop(disk::rename_new(old.path(), path)))?;
            } else {
                place()?;
            }
            return Ok(self.note(summary, read_back()));
        }

        let bytes = if occupied { self.room_for(path)? } else { 0 };
        let before = occupied.then(|| self.print(path, Depth::Quick)).transpose()?;
        let (after, from) = match source {
            Source::Nothing => (None, None),
            Source::Staged(new) => (Some(self.print(new, Depth::Thorough)?), None),
            Source::Moved(new) => (Some(self.print(new, Depth::Quick)?), Some(new.to_owned())),
        };
        let swap = Swap { path: path.into(), before, after, from, folders: folders.clone() };
        let id = self.record(summary, Change::Swap(swap), bytes, |kept| {
            if occupied {
                journal.relocate(path, kept, cancel)?;
            }
            place()
        })?;
        Ok(Made { id: Some(id), verified: read_back() })
    }

    /// Changes the letter case of a name, where both spellings mean the same entry.
    pub fn recase(self, summary: String, from: &Path, to: &Path) -> Result<Made> {
        let change = Change::Recase { from: from.into(), to: to.into() };
        let id = self.record(summary, change, 0, |_| respell(from, to))?;
        Ok(Made { id: Some(id), verified: is_spelt(to) })
    }
}
