//! The undo journal.
//!
//! All servers of a user share it and make their changes one at a time, under its lock. A change is
//! written down and marked as under way, then made, then unmarked. Whoever finds a mark on taking
//! the lock knows that its maker was killed, and settles that change first.

mod apply;
mod change;
mod print;
mod scratch;
mod store;
mod undo;

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use deskrein_core::{Cancel, Code, Delivery, Error, Result};

pub(crate) use apply::Source;
pub(crate) use change::Change;
use scratch::Scratch;
use store::{Entry, Store};

use crate::os::{self, Access};
use crate::wording::{Attempt, show, size};
use crate::{Fence, disk, path};

/// How much the journal keeps. The oldest changes go first.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The most that one change may need kept.
    pub change_bytes: u64,
    /// The most for all changes together.
    pub total_bytes: u64,
    /// How many changes.
    pub changes: usize,
    /// For how long.
    pub age: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        let age = Duration::from_secs(7 * 24 * 3600);
        Self { change_bytes: 500 << 20, total_bytes: 2 << 30, changes: 1000, age }
    }
}

/// Whether what a change replaces or deletes is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keep {
    /// It is, and a change too big for that is refused.
    ForUndo,
    /// It is gone for good.
    Nothing,
}

/// A change that was made.
#[derive(Debug)]
pub struct Done {
    /// What to tell the caller.
    pub text: String,
    /// Whether reading back showed the effect.
    pub delivery: Delivery,
}

impl Done {
    pub(crate) fn new(text: String, verified: bool) -> Self {
        Self { text, delivery: if verified { Delivery::Verified } else { Delivery::Unverified } }
    }

    /// Reading back proves nothing where Windows gives a packaged app, such as an MCP client from
    /// the Store, a private copy of what it writes.
    pub(crate) fn unless_private(self, may_be_private: bool) -> Self {
        const NOTE: &str =
            "This server runs inside a packaged app, so other programs may not see this change.";
        if may_be_private { Self::new(format!("{}\n{NOTE}", self.text), false) } else { self }
    }
}

/// What became of a change in the journal.
pub(crate) struct Made {
    /// What `Undo` knows it by, unless it was permanent.
    pub id: Option<u64>,
    pub verified: bool,
}

impl Made {
    /// [`Self::tell`] for a change to the file `path`.
    pub fn tell_of(self, path: &Path, text: String) -> Done {
        let real = if cfg!(windows) { path.canonicalize().ok() } else { None };
        self.tell(text).unless_private(path::may_be_private(
            path,
            real.as_deref(),
            os::is_packaged(),
        ))
    }

    pub fn tell(self, text: String) -> Done {
        let undo = self.id.map_or("Permanent: no undo".into(), |id| format!("Undo id: {id}"));
        Done::new(format!("{text}\n{undo}"), self.verified)
    }
}

/// The journal in one state folder. Making one touches no file.
#[derive(Clone)]
pub struct Journal {
    root: PathBuf,
    limits: Limits,
    fence: Fence,
}

/// The right to make a change, which one call of all servers has at a time.
pub(crate) struct Turn<'a> {
    journal: &'a Journal,
    /// Only a permanent change goes on without it, which is how a full disk gets emptied.
    store: Result<Store>,
    keep: Keep,
    cancel: &'a Cancel,
}

impl Journal {
    /// The journal within the state folder `home`.
    pub fn new(home: &Path) -> Self {
        Self::with_limits(home, Limits::default())
    }

    /// The same with other limits.
    pub fn with_limits(home: &Path, limits: Limits) -> Self {
        let home = std::path::absolute(home).unwrap_or_else(|_| home.to_owned());
        Self { root: home.join("undo").join("v1"), limits, fence: Fence::default() }
    }

    /// The same journal, of which only the changes within `fence` can be seen and reverted.
    #[must_use]
    pub fn within(self, fence: Fence) -> Self {
        Self { fence, ..self }
    }

    fn notes(&self) -> PathBuf {
        self.root.join("scratch")
    }

    fn create(&self) -> Result<()> {
        os::create_private_folder(&self.notes()).to("create the undo journal", &self.root)
    }

    /// Takes the lock, and clears up after a server that was killed.
    fn open(&self, cancel: &Cancel) -> Result<Store> {
        self.create()?;
        let mut store = Store::lock(&self.root, cancel)?;
        if store.interrupted != 0 {
            if let Some(entry) = store.entries()?.iter().find(|e| e.id == store.interrupted) {
                self.settle(entry);
            }
            store.mark(0)?;
        }
        scratch::sweep(&self.notes());
        Ok(store)
    }

    /// Whether the change is undone altogether. If it is not, its entry stays, with all that it kept.
    fn settle(&self, entry: &Entry) -> bool {
        let kept = entry.kept();
        let of_use = match entry.record() {
            Ok(record) => record.change.settle(&kept, self),
            Err(_) => Ok(kept.symlink_metadata().is_ok()),
        };
        if of_use == Ok(false) {
            entry.discard();
        }
        of_use == Ok(false)
    }

    /// Waits for the turn to change something.
    pub(crate) fn turn<'a>(&'a self, keep: Keep, cancel: &'a Cancel) -> Result<Turn<'a>> {
        match self.open(cancel) {
            Err(e)
                if keep == Keep::ForUndo || matches!(e.code, Code::Timeout | Code::Cancelled) =>
            {
                Err(e)
            }
            store => Ok(Turn { journal: self, store, keep, cancel }),
        }
    }

    /// Refuses to change the journal itself, or to take away a folder that everything depends on.
    pub(crate) fn guard(&self, entry: &Path) -> Result<()> {
        let real = |path: &Path| path::target(path).unwrap_or_else(|_| path.to_owned());
        let journal = real(self.root.parent().unwrap_or(&self.root));
        let home = std::env::home_dir().filter(|home| home.is_absolute());
        let reason = if entry.parent().is_none() {
            "it is the root of a file system"
        } else if home.is_some_and(|home| real(&home).starts_with(entry)) {
            "it is, or holds, the home folder"
        } else if journal.starts_with(entry) || entry.starts_with(&journal) {
            "the undo journal is kept there"
        } else {
            return Ok(());
        };
        Err(Error::new(Code::PolicyDenied, format!("Cannot change {}: {reason}.", show(entry))))
    }

    /// A free name in the folder of `neighbour`, or in the nearest one above that exists.
    pub(crate) fn scratch(&self, neighbour: &Path) -> Scratch {
        let placed = neighbour.ancestors().find(|path| path.parent().is_some_and(Path::is_dir));
        let _ = self.create();
        Scratch::beside(placed.unwrap_or(neighbour), &self.notes())
    }

    /// A finished file with `content` that can take the place of `path`, with its permissions.
    fn stage(&self, path: &Path, mut content: impl Read) -> Result<Scratch> {
        let (staged, old) = (self.scratch(path), disk::look(path)?);
        let mut write = || {
            let mut file = match &old {
                Some(old) => os::create_like(staged.path(), path, old, Access::Replace)?,
                None => File::create_new(staged.path())?,
            };
            io::copy(&mut content, &mut file)?;
            // Or a power cut soon after the rename could leave an empty file.
            file.sync_data()?;
            drop(file);
            old.as_ref()
                .map_or(Ok(()), |old| os::finish_like(staged.path(), path, old, Access::Replace))
        };
        write().to("write", path)?;
        Ok(staged)
    }

    /// Moves something to a free name, also on another volume. Neither name ever holds half of it.
    fn relocate(&self, from: &Path, to: &Path, cancel: &Cancel) -> Result<()> {
        match disk::rename_new(from, to) {
            Err(cause) if cause.kind() == ErrorKind::CrossesDevices => {}
            other if to.starts_with(&self.root) => return other.to("remove", from),
            other if from.starts_with(&self.root) => return other.to("restore", to),
            Err(cause) if cause.kind() == ErrorKind::NotFound => {
                return Err(cause).to("move", from);
            }
            other => return other.to(&format!("move {} to", show(from)), to),
        }
        let (copy, original) = (self.scratch(to), self.scratch(from));
        // On Windows, what a user moves to another volume is open to the users of its new folder.
        let for_journal = from.starts_with(&self.root) || to.starts_with(&self.root);
        let access = if cfg!(windows) && !for_journal { Access::Copy } else { Access::Same };
        disk::copy(from, copy.path(), access, cancel)?;
        disk::rename_new(copy.path(), to).to("create", to)?;
        disk::rename_new(from, original.path()).to("remove", from).inspect_err(|_| {
            let _ = disk::rename_new(to, copy.path());
        })?;
        disk::remove(original.path(), &Cancel::default())
    }

    /// [`Self::relocate`] to where something once was, whose folder may be gone.
    fn bring_back(&self, from: &Path, to: &Path, cancel: &Cancel) -> Result<()> {
        if let Some(folder) = to.parent() {
            fs::create_dir_all(folder).to("create", folder)?;
        }
        self.relocate(from, to, cancel)
    }
}

impl Turn<'_> {
    pub fn keeps(&self) -> bool {
        self.keep == Keep::ForUndo
    }

    /// The most that this change may need kept.
    pub fn allowance(&self) -> u64 {
        self.journal.limits.change_bytes
    }

    /// The refusal of a change that would need more than `limit` kept of `what`.
    pub fn too_big(what: &str, limit: u64) -> Error {
        let message = format!(
            "{what} is over {}, too big to keep for Undo, so nothing was changed. \
             Pass permanent=true to go on with no way back.",
            size(limit)
        );
        Error::new(Code::TooLarge, message)
    }

    /// Writes `change` down, and has `make` make it, given the path under which to keep `bytes`.
    /// If that fails, all is put back as it was.
    pub fn record(
        self,
        summary: String,
        change: Change,
        bytes: u64,
        make: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<u64> {
        self.cancel.check()?;
        let mut store = self.store?;
        let (entry, record) = store.add(summary, change, bytes)?;
        let outcome = make(&entry.kept()).map_err(|error| {
            // With nothing kept, a failed change has replaced nothing, whatever is there now.
            let untouched =
                matches!(record.change, Change::Swap(_)) && error.code == Code::AlreadyExists;
            if untouched && entry.kept().symlink_metadata().is_err() {
                entry.discard();
            } else if !self.journal.settle(&entry) {
                let mut message =
                    format!("{error} The change stands in whole or in part, as id {}.", entry.id);
                if entry.kept().symlink_metadata().is_ok() {
                    message += &format!(" What was there is kept as {}.", show(&entry.kept()));
                }
                return Error::new(Code::ActionFailed, message);
            }
            error
        });
        // A mark that stays only makes the next call look at this change again.
        let _ = store.mark(0);
        store.prune(&self.journal.limits);
        outcome.map(|()| entry.id)
    }

    /// Lists a permanent change that has been made.
    pub fn note(self, summary: String, verified: bool) -> Made {
        let finished = Cancel::default();
        let turn = Turn { cancel: &finished, ..self };
        let _ = turn.record(summary, Change::Permanent, 0, |_| Ok(()));
        Made { id: None, verified }
    }
}
