//! Which files a caller may reach: those in the allowed folders, and never the server's own.
//!
//! A path is judged by where it leads, not by how it is spelt. Where two spellings may be one place
//! (letter case, a share of this machine, a bind mount), the file system's identities decide.

use std::fs;
use std::path::{Component, Path, PathBuf, Prefix};
use std::sync::OnceLock;

use deskrein_core::{Cancel, Code, Error, Result};

use crate::os::{self, Identity};
use crate::wording::show;
use crate::{disk, path};

/// The parts of the state folder that results point to, which may be read.
const SHOWN: [&str; 3] = ["traces", "sessions", "downloads"];
/// The journal, which results point to as well, but which holds copies of files from anywhere.
const JOURNAL: &str = "undo";

/// What a tool will do with a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Read it, or hand it to a program that will. Of a folder, all that is in it.
    Read,
    /// Make or replace it.
    Write,
}

/// A path that the settings name.
#[derive(Clone, Debug)]
struct Site {
    given: PathBuf,
    real: PathBuf,
    /// The links on the way to it. Replacing one would make the setting mean another place.
    links: Vec<PathBuf>,
    identity: Option<Identity>,
}

impl Site {
    fn new(given: &Path) -> Self {
        let (real, links) = path::trace(given).unwrap_or_else(|_| (given.into(), Vec::new()));
        Self { given: given.into(), identity: os::identity(&real), real, links }
    }

    /// Whether `real` is certainly this place or within it.
    fn surely_holds(&self, real: &Path) -> bool {
        let depth = self.real.components().count();
        let same = || match self.identity {
            Some(_) => {
                os::identity(&real.components().take(depth).collect::<PathBuf>()) == self.identity
            }
            None => cfg!(windows),
        };
        real.starts_with(&self.real) || (starts_caseless(real, &self.real) && same())
    }

    /// Whether `real` may be this place or within it.
    fn may_hold(&self, real: &Path) -> bool {
        if starts_caseless(real, &self.real) {
            return true;
        }
        // What does not exist yet is known by the nearest folder that does.
        let known = self.real.ancestors().find_map(|above| Some((above, os::identity(above)?)));
        let Some((base, identity)) = known else { return false };
        let rest = self.real.strip_prefix(base).unwrap_or(&self.real);
        real.ancestors().any(|above| {
            real.strip_prefix(above).is_ok_and(|own| starts_caseless(own, rest))
                && os::identity(above) == Some(identity)
        })
    }

    /// Whether `entry` is this place, a folder above it, or a link on the way to it.
    fn depends_on(&self, entry: &Path) -> bool {
        let mut ways = self.links.iter().chain([&self.real]);
        if ways.clone().any(|way| starts_caseless(way, entry)) {
            return true;
        }
        let folder = os::identity(entry).filter(|_| !entry.is_symlink() && entry.is_dir());
        folder.is_some()
            && ways.any(|way| way.ancestors().skip(1).any(|above| os::identity(above) == folder))
    }
}

fn starts_caseless(path: &Path, start: &Path) -> bool {
    let folded = |part: Component| part.as_os_str().to_string_lossy().to_uppercase();
    let mut parts = path.components();
    start.components().all(|own| parts.next().is_some_and(|part| folded(part) == folded(own)))
}

/// The machine that a UNC path names.
fn host(path: &Path) -> Option<String> {
    match path.components().next()? {
        Component::Prefix(start) => match start.kind() {
            Prefix::UNC(host, _) | Prefix::VerbatimUNC(host, _) => {
                Some(host.to_string_lossy().to_uppercase())
            }
            _ => None,
        },
        _ => None,
    }
}

fn denied(message: String) -> Error {
    Error::new(Code::PolicyDenied, message)
}

/// The limits on paths as they stand at one moment. The default has none.
#[derive(Clone, Debug, Default)]
pub struct Fence {
    folders: Option<Vec<Site>>,
    state: Option<Site>,
    configs: Vec<Site>,
    traces: Option<Site>,
    /// Our own files that have further names.
    aliased: OnceLock<Vec<Identity>>,
}

impl Fence {
    /// Allows `folders` only, or everything if `None`, but never the `state` folder or `configs`.
    pub fn new(folders: Option<&[PathBuf]>, state: Option<&Path>, configs: &[PathBuf]) -> Self {
        let sites = |paths: &[PathBuf]| paths.iter().map(|path| Site::new(path)).collect();
        let (folders, state) = (folders.map(sites), state.map(Site::new));
        Self { folders, state, configs: sites(configs), ..Self::default() }
    }

    /// Also keeps the trace files in `folder` from being changed.
    #[must_use]
    pub fn with_traces(self, folder: Option<&Path>) -> Self {
        Self { traces: folder.map(Site::new), ..self }
    }

    /// Whether only some folders are allowed.
    pub fn has_folders(&self) -> bool {
        self.folders.is_some()
    }

    /// Fails unless the absolute `path` may be used so.
    pub fn check(&self, path: &Path, access: Access) -> Result<()> {
        let real = self.lead(path, access)?;
        match access {
            Access::Read => self.spare_own(path, &real),
            // Some writers follow a link, and others replace it.
            Access::Write => self.admit(path, &self.entry(path)?, access),
        }
    }

    /// Fails unless `path` itself may be looked at or worked in. What it holds is judged later.
    pub fn check_visit(&self, path: &Path) -> Result<()> {
        self.lead(path, Access::Read).map(drop)
    }

    /// [`Self::check`] for reading, and for every file beneath `path` too.
    pub fn check_tree(&self, path: &Path, cancel: &Cancel) -> Result<()> {
        self.check(path, Access::Read)?;
        if !path.is_dir() || self.aliased().is_empty() {
            return Ok(());
        }
        disk::walk(&path::trace(path)?.0, cancel, |inner, meta| {
            if meta.is_file() && self.is_alias(inner) { Err(own(inner)) } else { Ok(true) }
        })
    }

    /// Fails unless whatever is at `path` may be taken away or replaced. A link is not followed.
    pub(crate) fn check_swap(&self, path: &Path) -> Result<()> {
        let entry = self.entry(path)?;
        self.admit(path, &entry, Access::Write)?;
        self.spare_own(path, &entry)?;
        let named = |setting| {
            denied(format!("Cannot change {}: {setting} names it or a folder in it.", show(path)))
        };
        if self.folders.iter().flatten().any(|folder| folder.depends_on(&entry)) {
            return Err(named("[limits] folders"));
        } else if self.traces.as_ref().is_some_and(|traces| traces.depends_on(&entry)) {
            return Err(named("[trace] directory"));
        }
        Ok(())
    }

    /// Whether a walk that began at an allowed folder must pass over `path`, which is no link.
    ///
    /// It is asked for every file of a search, so names are compared before the disk is asked.
    pub(crate) fn hides(&self, path: &Path, is_folder: bool) -> bool {
        let name = path.file_name().unwrap_or_default();
        let namesake =
            |site: &Site| site.real.file_name().is_some_and(|own| own.eq_ignore_ascii_case(name));
        if self.own().any(namesake) {
            return self.check_visit(path).is_err();
        }
        !is_folder && !self.aliased().is_empty() && self.is_alias(path)
    }

    fn own(&self) -> impl Iterator<Item = &Site> {
        self.state.iter().chain(&self.configs)
    }

    /// Where `path` leads, if that may be used.
    fn lead(&self, path: &Path, access: Access) -> Result<PathBuf> {
        let real = self.resolve(path, path)?;
        self.admit(path, &real, access).map(|()| real)
    }

    /// The entry that `path` names, with the links among its folders resolved.
    fn entry(&self, path: &Path) -> Result<PathBuf> {
        match (path.parent(), path.file_name()) {
            (Some(parent), Some(name)) => {
                let entry = self.resolve(path, parent)?.join(name);
                // On Windows this gives a short name its long form.
                Ok(os::stored_name(&entry).map(|name| entry.with_file_name(name)).unwrap_or(entry))
            }
            _ => self.resolve(path, path),
        }
    }

    fn resolve(&self, asked: &Path, path: &Path) -> Result<PathBuf> {
        if let Some(reason) = os::unusable(asked) {
            return Err(Error::invalid(format!("Cannot use {}: {reason}.", show(asked))));
        }
        // Even looking at a share logs on to its machine.
        if let (Some(folders), wanted @ Some(_)) = (&self.folders, host(asked))
            && !folders.iter().any(|site| host(&site.real) == wanted || host(&site.given) == wanted)
        {
            return Err(self.outside(asked));
        }
        Ok(path::trace(path)?.0)
    }

    fn admit(&self, asked: &Path, real: &Path, access: Access) -> Result<()> {
        if self.folders.as_ref().is_some_and(|all| !all.iter().any(|f| f.surely_holds(real))) {
            return Err(self.outside(asked));
        }
        let shown = |state: &Site| {
            let journal = self.folders.is_none().then_some(&JOURNAL);
            SHOWN.iter().chain(journal).any(|part| starts_caseless(real, &state.real.join(part)))
        };
        let private =
            |state: &Site| !(access == Access::Read && shown(state)) && state.may_hold(real);
        let name = real.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_trace =
            access == Access::Write && name.starts_with("trace-") && name.ends_with(".jsonl");
        if self.state.as_ref().is_some_and(private)
            || self.configs.iter().any(|config| config.may_hold(real))
            || (is_trace && self.traces.as_ref().is_some_and(|traces| traces.may_hold(real)))
            || (!real.is_symlink() && self.is_alias(real))
        {
            return Err(own(asked));
        }
        Ok(())
    }

    fn spare_own(&self, asked: &Path, real: &Path) -> Result<()> {
        let Some(site) = self.own().find(|site| site.depends_on(real)) else { return Ok(()) };
        Err(denied(format!(
            "{} holds deskrein's own {}, which no tool may touch. Name the items beside that.",
            show(asked),
            show(&site.given)
        )))
    }

    fn outside(&self, asked: &Path) -> Error {
        let folders: Vec<String> = self.folders.iter().flatten().map(|f| show(&f.given)).collect();
        let allowed = if folders.is_empty() { "none".into() } else { folders.join(", ") };
        denied(format!(
            "{} is or leads outside the folders that [limits] folders allows: {allowed}.",
            show(asked)
        ))
    }

    /// Whether `file` is one of our own files under another name.
    fn is_alias(&self, file: &Path) -> bool {
        os::shared_identity(file).is_some_and(|identity| self.aliased().contains(&identity))
    }

    fn aliased(&self) -> &[Identity] {
        self.aliased.get_or_init(|| {
            let within = |folder: &Path| {
                fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
            };
            let is_private =
                |path: &PathBuf| !SHOWN.iter().chain([&JOURNAL]).any(|part| path.ends_with(part));
            let top: Vec<PathBuf> = self
                .state
                .iter()
                .flat_map(|state| within(&state.real))
                .filter(is_private)
                .collect();
            let below = top.iter().flat_map(|folder| within(folder));
            let configs = self.configs.iter().map(|config| config.real.clone());
            let files = top.iter().cloned().chain(below).chain(configs);
            files.filter_map(|file| os::shared_identity(&file)).collect()
        })
    }
}

fn own(asked: &Path) -> Error {
    denied(format!(
        "{} is part of deskrein's own settings and records. Only the person can open or change it.",
        show(asked)
    ))
}

#[cfg(all(test, unix))]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        /// The system is the judge: what was allowed is made, and must turn out to be inside.
        #[test]
        fn what_may_be_written_lands_inside(
            parts in prop::collection::vec("sub|new|\\.\\.|out|back|up|gone|work|other", 1..6),
        ) {
            let scratch = tempfile::tempdir().unwrap();
            let root = scratch.path().canonicalize().unwrap().join("a/b/c/d/e/f/g/h/i/j");
            let work = root.join("work");
            fs::create_dir_all(work.join("sub")).unwrap();
            fs::create_dir(root.join("other")).unwrap();
            let links = [("out", "../other"), ("gone", "../missing"), ("sub/up", ".."), ("../other/back", "../work")];
            for (link, target) in links {
                std::os::unix::fs::symlink(target, work.join(link)).unwrap();
            }
            let path = work.join(parts.join("/"));
            let fence = Fence::new(Some(std::slice::from_ref(&work)), None, &[]);
            let allowed = fence.check(&path.join("file"), Access::Write).is_ok();
            fs::create_dir(root.join("missing")).unwrap();
            if fs::create_dir_all(&path).is_ok() {
                prop_assert_eq!(allowed, path.canonicalize().unwrap().starts_with(&work));
            }
        }
    }
}
