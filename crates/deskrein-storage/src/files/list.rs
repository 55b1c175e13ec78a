//! Listing a folder, and finding files by name.

use std::collections::VecDeque;
use std::fs::DirEntry;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use deskrein_core::text::{quote, quote_start};
use deskrein_core::{Cancel, Code, Error, Result};
use globset::{GlobBuilder, GlobMatcher};

use crate::path::Place;
use crate::wording::{Attempt, count, one_line, show, size};
use crate::{Fence, RESULT_BYTES};

const ROWS: u64 = 500;
/// A search answers with what it has before a client gives up on it.
const PATIENCE: Duration = Duration::from_secs(25);

/// What to look for, and which rows of the answer to give.
#[derive(Clone, Copy, Debug, Default)]
pub struct Query<'a> {
    /// A glob, for the name or, if it has a separator, for the path within the folder.
    pub pattern: Option<&'a str>,
    /// Whether to look within subfolders.
    pub recursive: bool,
    /// Whether to include names that start with a dot.
    pub show_hidden: bool,
    /// The first row, from 1.
    pub offset: Option<u64>,
    /// How many rows at most.
    pub limit: Option<u64>,
}

/// A glob that ignores letter case.
pub(super) struct Pattern {
    text: String,
    glob: GlobMatcher,
}

impl Pattern {
    pub fn new(given: &str) -> Result<Self> {
        let text = if cfg!(windows) { given.replace('\\', "/") } else { given.to_owned() };
        // The glob's own caselessness knows only ASCII.
        let text = text.trim_start_matches("./").trim_end_matches('/').to_lowercase();
        let mut builder = GlobBuilder::new(&text);
        builder.literal_separator(true).allow_unclosed_class(true).empty_alternates(true);
        let refusal = |cause: &dyn std::fmt::Display| {
            Error::invalid(format!("pattern {} is no glob: {cause}.", quote_start(given, 80)))
        };
        if text.len() > 2000 || text.starts_with('/') {
            return Err(refusal(&"it must be short and start within path"));
        }
        let glob = builder.build().map_err(|cause| refusal(cause.kind()))?.compile_matcher();
        Ok(Self { text, glob })
    }

    /// How many levels of folders it can reach by itself.
    fn depth(&self) -> usize {
        if self.text.contains("**") { usize::MAX } else { self.text.split('/').count() }
    }

    /// Whether a path within the folder matches; with `anywhere`, from any of its folders on.
    pub fn matches(&self, relative: &Path, anywhere: bool) -> bool {
        let path =
            relative.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/").to_lowercase();
        let inner = path.match_indices('/').filter(|_| anywhere).map(|(at, _)| &path[at + 1..]);
        // `[id].tsx` is a name as well as a glob.
        inner.chain([path.as_str()]).any(|path| path == self.text || self.glob.is_match(path))
    }
}

/// One page of the rows of an answer.
pub(super) struct Rows {
    pub text: String,
    pub shown: usize,
    /// How many folders or files could not be read.
    pub unreadable: usize,
    seen: u64,
    first: u64,
    limit: u64,
    deadline: Instant,
    stopped: Option<String>,
}

impl Rows {
    pub fn new(query: &Query) -> Self {
        Self {
            text: String::new(),
            shown: 0,
            unreadable: 0,
            seen: 0,
            first: query.offset.unwrap_or(1),
            limit: query.limit.filter(|&limit| limit > 0).unwrap_or(ROWS),
            deadline: Instant::now() + PATIENCE,
            stopped: None,
        }
    }

    pub fn push(&mut self, row: impl FnOnce() -> String) {
        self.seen += 1;
        if self.shown as u64 >= self.limit || self.text.len() > RESULT_BYTES {
            let next = self.seen;
            self.stopped.get_or_insert_with(|| format!("cut; go on with offset={next}"));
        } else if self.seen >= self.first {
            self.text += "\n";
            self.text += &row();
            self.shown += 1;
        }
    }

    /// Whether there is room and time for more.
    pub fn open(&mut self) -> bool {
        if self.stopped.is_none() && Instant::now() > self.deadline {
            let seconds = PATIENCE.as_secs();
            self.stopped =
                Some(format!("stopped after {seconds} s; search a smaller folder for the rest"));
        }
        self.stopped.is_none()
    }

    /// The rows under `heading`, or `nothing` if there are none, and what is missing from them.
    pub fn finish(self, heading: String, nothing: String) -> String {
        let mut text = match (self.shown, self.seen) {
            (0, 0) => nothing,
            (0, seen) => format!("No rows from {} on: there are {seen}.", self.first),
            _ => heading + &self.text,
        };
        if self.unreadable > 0 {
            text += &format!("\n[{} could not be read]", count(self.unreadable, "item"));
        }
        text + &self.stopped.map(|reason| format!("\n[{reason}]")).unwrap_or_default()
    }
}

fn row(entry: &DirEntry, relative: &Path, fence: &Fence) -> String {
    let name = one_line(&relative.to_string_lossy());
    let is_link = entry.file_type().is_ok_and(|kind| kind.is_symlink());
    let link = is_link.then(|| entry.path().read_link().ok()).flatten();
    let link = link.map(|target| format!(" -> {}", show(&target))).unwrap_or_default();
    if is_link && fence.check_visit(&entry.path()).is_err_and(|e| e.code == Code::PolicyDenied) {
        return format!("  [LINK] {name}{link} (off limits)");
    }
    match if is_link { entry.path().metadata() } else { entry.metadata() } {
        Ok(meta) if meta.is_dir() => format!("  [DIR ] {name}{link}"),
        Ok(meta) => format!("  [FILE] {name}{link}  {}", size(meta.len())),
        Err(_) if is_link => format!("  [LINK] {name}{link} (missing)"),
        Err(_) => format!("  [FILE] {name}"),
    }
}

/// Gathers rows level by level, so that a cut loses only the deepest. Also counts the hidden names.
fn gather(place: &Place, query: &Query, cancel: &Cancel) -> Result<(Rows, usize)> {
    let Place { path: root, fence, .. } = place;
    fence.check_visit(root)?;
    if !root.metadata().to("list", root)?.is_dir() {
        return Err(Error::invalid(format!(
            "{} is not a folder. Use mode=read or info.",
            show(root)
        )));
    }
    let pattern = query.pattern.map(Pattern::new).transpose()?;
    let depth =
        if query.recursive { usize::MAX } else { pattern.as_ref().map_or(1, Pattern::depth) };
    let (mut rows, mut hidden) = (Rows::new(query), 0);
    let mut folders = VecDeque::from([(root.to_owned(), PathBuf::new(), 1)]);
    while let Some((folder, within, level)) = folders.pop_front().filter(|_| rows.open()) {
        cancel.check()?;
        let listing = folder.read_dir().to("list", &folder);
        if listing.is_err() && level > 1 {
            rows.unreadable += 1;
            continue;
        }
        let is_folder = |entry: &DirEntry| entry.file_type().is_ok_and(|kind| kind.is_dir());
        let mut entries: Vec<DirEntry> = listing?.flatten().collect();
        entries.sort_by_cached_key(|entry| {
            let name = entry.file_name();
            (!is_folder(entry), name.to_string_lossy().to_lowercase(), name)
        });
        for entry in &entries {
            let relative = within.join(entry.file_name());
            let wanted =
                pattern.as_ref().is_none_or(|pattern| pattern.matches(&relative, query.recursive));
            if !query.show_hidden && entry.file_name().as_encoded_bytes().starts_with(b".") {
                hidden += usize::from(wanted);
                continue;
            }
            if wanted {
                rows.push(|| row(entry, &relative, fence));
            }
            if level < depth && is_folder(entry) && !fence.hides(&entry.path(), true) {
                folders.push_back((entry.path(), relative, level + 1));
            }
        }
    }
    Ok((rows, hidden))
}

/// What a folder holds, folders first.
pub fn list(place: &Place, query: Query, cancel: &Cancel) -> Result<String> {
    let root = &place.path;
    let (rows, hidden) = gather(place, &query, cancel)?;
    let filter = query.pattern.map(|pattern| format!(" (filter: {})", one_line(pattern)));
    let heading = format!("Directory: {}{}", show(root), filter.unwrap_or_default());
    let nothing = format!(
        "{heading}\n[{}]",
        if hidden == 0 && query.pattern.is_none() { "empty" } else { "nothing to show" }
    );
    let hidden = (hidden > 0).then(|| format!("\n[{hidden} hidden; show_hidden=true lists them]"));
    Ok(rows.finish(heading, nothing) + &hidden.unwrap_or_default())
}

/// The files and folders whose names match, hidden ones too.
pub fn search(place: &Place, query: Query, cancel: &Cancel) -> Result<String> {
    let root = &place.path;
    let (rows, _) = gather(place, &Query { show_hidden: true, ..query }, cancel)?;
    let pattern = query.pattern.unwrap_or("*");
    let shallow = !query.recursive && !pattern.contains("**");
    let hint = if shallow { "\nrecursive=true searches subfolders too." } else { "" };
    let what = format!("{} in {}", quote(pattern), show(root));
    let heading = format!("Search: {what} ({})", count(rows.shown, "match"));
    Ok(rows.finish(heading, format!("No matches found for {what}{hint}")))
}
