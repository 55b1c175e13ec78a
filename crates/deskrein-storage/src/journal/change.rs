//! The kinds of change that the journal holds, and how each is reverted.
//!
//! A record is written before its change and holds both states, so [`Change::settle`] can tell how
//! far a change or an undo got, wherever it was stopped.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use deskrein_core::{Cancel, Code, Error, Result};
use serde::{Deserialize, Serialize};

use super::Journal;
use super::print::{Print, digest, holds};
use crate::disk;
use crate::wording::{Attempt, show};

#[derive(Serialize, Deserialize)]
pub enum Change {
    /// A file got new content. Kept: a copy of the old.
    Rewrite { path: PathBuf, before: Print, after: Print },
    /// A file grew. `ending` is the digest of how it ended before. Kept: the bytes that were added.
    Append { path: PathBuf, length: u64, ending: String },
    /// Something was created, deleted, copied or moved.
    Swap(Swap),
    /// Only the letter case of a name changed, on a file system that ignores it.
    Recase { from: PathBuf, to: PathBuf },
    /// A value or key of the registry changed.
    #[cfg(windows)]
    Registry(crate::registry::Change),
    /// Nothing was kept. It is listed so that undoing "the last change" never takes an earlier one.
    Permanent,
}

/// What was at a path gave way to something else, or to nothing. Kept: what was there.
#[derive(Serialize, Deserialize)]
pub struct Swap {
    pub path: PathBuf,
    pub before: Option<Print>,
    pub after: Option<Print>,
    /// Where the new thing was moved from.
    pub from: Option<PathBuf>,
    /// Folders that were made to hold it, the innermost first.
    pub folders: Vec<PathBuf>,
}

fn changed(path: &Path, kept: Option<&Path>) -> Error {
    let mut message = format!("{} has changed since, so nothing was undone.", show(path));
    if let Some(kept) = kept.filter(|kept| kept.symlink_metadata().is_ok()) {
        message += &format!(" What was there before is kept as {}.", show(kept));
    }
    Error::new(Code::ChangedSince, message)
}

impl Change {
    /// The places that it touched.
    pub fn paths(&self) -> Vec<&Path> {
        match self {
            Self::Rewrite { path, .. } | Self::Append { path, .. } => vec![path],
            Self::Swap(swap) => {
                swap.from.iter().chain([&swap.path]).map(PathBuf::as_path).collect()
            }
            Self::Recase { from, to } => vec![from, to],
            _ => Vec::new(),
        }
    }

    /// Fails unless all is still as the change left it.
    pub fn check(&self, kept: &Path, cancel: &Cancel) -> Result<()> {
        match self {
            Self::Rewrite { path, after, .. } if !holds(path, Some(after), cancel)? => {
                Err(changed(path, Some(kept)))
            }
            Self::Append { path, length, ending } => match appended(path, *length, ending, kept) {
                Ok(Some(Appended::All)) => Ok(()),
                _ => Err(changed(path, None)),
            },
            Self::Swap(swap) => {
                if !holds(&swap.path, swap.after.as_ref(), cancel)? {
                    return Err(changed(&swap.path, Some(kept)));
                }
                if swap.before.is_some() && disk::look(kept)?.is_none() {
                    let message = "The journal's copy is gone, so nothing was undone.";
                    return Err(Error::new(Code::IoError, message));
                }
                match &swap.from {
                    Some(from) if disk::look(from)?.is_some() => Err(changed(from, None)),
                    _ => Ok(()),
                }
            }
            Self::Recase { to, .. } if !is_spelt(to) => Err(changed(to, None)),
            Self::Rewrite { .. } | Self::Recase { .. } => Ok(()),
            #[cfg(windows)]
            Self::Registry(change) => change.check(),
            Self::Permanent => Err(Error::unsupported(
                "It was made with permanent=true, so nothing was kept. Give an id to undo another.",
            )),
        }
    }

    /// Reverts a change that passed [`Self::check`].
    pub fn revert(&self, kept: &Path, journal: &Journal, cancel: &Cancel) -> Result<()> {
        match self {
            // The file gets the present time, or a build tool would take it for unchanged.
            Self::Rewrite { path, .. } => {
                let content = File::open(kept).to("read", kept)?;
                let staged = journal.stage(path, content)?;
                disk::patiently(|| fs::rename(staged.path(), path)).to("replace", path)
            }
            Self::Append { path, length, .. } => shorten(path, *length),
            Self::Swap(swap) => {
                let set_aside = journal.scratch(&swap.path);
                if let Some(from) = &swap.from {
                    journal.bring_back(&swap.path, from, cancel)?;
                } else if swap.after.is_some() {
                    disk::rename_new(&swap.path, set_aside.path()).to("remove", &swap.path)?;
                }
                drop(set_aside);
                swap.restore(kept, journal)
            }
            Self::Recase { from, to } => respell(to, from),
            #[cfg(windows)]
            Self::Registry(change) => change.revert(kept),
            Self::Permanent => Ok(()),
        }
    }

    /// Whether reading back shows what there was before the change.
    pub fn is_reverted(&self) -> bool {
        let holds = |path, print| holds(path, print, &Cancel::default()) == Ok(true);
        match self {
            Self::Rewrite { path, before, .. } => holds(path, Some(before)),
            Self::Append { path, length, .. } => {
                path.metadata().is_ok_and(|now| now.len() == *length)
            }
            Self::Swap(swap) => holds(&swap.path, swap.before.as_ref()),
            Self::Recase { from, .. } => is_spelt(from),
            #[cfg(windows)]
            Self::Registry(change) => change.is_reverted(),
            Self::Permanent => false,
        }
    }

    /// Leaves a change or undo that was stopped either made or not made, and says whether its entry
    /// is still of use.
    pub fn settle(&self, kept: &Path, journal: &Journal) -> Result<bool> {
        let cancel = &Cancel::default();
        let is_kept = disk::look(kept)?.is_some();
        match self {
            Self::Rewrite { path, before, .. } => {
                Ok(is_kept && !holds(path, Some(before), cancel)?)
            }
            Self::Append { path, length, ending } => match appended(path, *length, ending, kept) {
                Ok(Some(Appended::Part)) => shorten(path, *length).map(|()| false),
                other => Ok(matches!(other, Ok(Some(Appended::All)))),
            },
            Self::Swap(swap) => {
                if self.check(kept, cancel).is_ok() {
                    Ok(true)
                } else if disk::look(&swap.path)?.is_none() {
                    swap.restore(kept, journal).map(|()| false)
                } else {
                    Ok(is_kept && !holds(&swap.path, swap.before.as_ref(), cancel)?)
                }
            }
            Self::Recase { from, to } => {
                if disk::look(from)?.is_none() {
                    disk::rename_new(&halfway(from), from).to("restore", from)?;
                }
                Ok(is_spelt(to))
            }
            #[cfg(windows)]
            Self::Registry(change) => change.settle(kept),
            Self::Permanent => Ok(true),
        }
    }
}

impl Swap {
    /// Puts back what was at the path, which is free.
    fn restore(&self, kept: &Path, journal: &Journal) -> Result<()> {
        if disk::look(kept)?.is_some() {
            journal.bring_back(kept, &self.path, &Cancel::default())?;
        }
        remove_if_empty(&self.folders);
        Ok(())
    }
}

/// Removes folders that were made for a change, unless something else has been put there.
pub fn remove_if_empty(folders: &[PathBuf]) {
    for folder in folders {
        let _ = fs::remove_dir(folder);
    }
}

pub fn is_spelt(path: &Path) -> bool {
    crate::os::stored_name(path).as_deref() == path.file_name()
}

fn halfway(path: &Path) -> PathBuf {
    path.with_added_extension("deskrein")
}

/// Changes the letter case of a name. Some file systems take that for no change, so it takes two steps.
pub fn respell(from: &Path, to: &Path) -> Result<()> {
    let halfway = halfway(from);
    disk::rename_new(from, &halfway)
        .and_then(|()| disk::rename_new(&halfway, to))
        .to("rename", from)
}

fn shorten(path: &Path, length: u64) -> Result<()> {
    File::options().write(true).open(path).and_then(|file| file.set_len(length)).to("shorten", path)
}

/// The digest of the last megabyte before `length`, which leaves `file` at `length`.
pub fn ending(file: &mut File, length: u64) -> io::Result<String> {
    let start = file.seek(SeekFrom::Start(length.saturating_sub(1 << 20)))?;
    digest(file.take(length - start))
}

enum Appended {
    All,
    Part,
}

/// How much of an addition follows the old content, if nothing else does.
fn appended(path: &Path, length: u64, before: &str, kept: &Path) -> io::Result<Option<Appended>> {
    if !path.symlink_metadata()?.is_file() {
        return Ok(None);
    }
    let (mut file, added) = (File::open(path)?, fs::read(kept)?);
    let intact = ending(&mut file, length)? == before;
    let mut rest = Vec::new();
    file.take(added.len() as u64 + 1).read_to_end(&mut rest)?;
    let kind = if rest.len() == added.len() { Appended::All } else { Appended::Part };
    Ok((intact && !rest.is_empty() && added.starts_with(&rest)).then_some(kind))
}
