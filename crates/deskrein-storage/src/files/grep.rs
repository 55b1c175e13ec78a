//! Finding lines by their content, with ripgrep's crates.

use std::io::{self, Cursor, Read};
use std::path::Path;

use deskrein_core::text::quote_start;
use deskrein_core::{Cancel, Error, Result};
use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{Encoding, SearcherBuilder, sinks};

use super::list::{Pattern, Query, Rows};
use super::read::{line_end, open, survey};
use crate::os;
use crate::path::Place;
use crate::text::{Charset, Content, LineEnd, SAMPLE};
use crate::wording::{Attempt, count, show};

/// How much of a long line is shown, in bytes.
const LINE: usize = 240;
/// Files up to this size are decoded as for reading. Larger ones are left to the searcher, which
/// knows neither UTF-32 nor lines that end in CR.
const DECODED: u64 = 8 << 20;

/// Matches `wanted` as plain text and, if it is one, as a regular expression: `f(x)` finds `f(x)`.
/// Letter case counts only if it has a capital.
fn matcher(wanted: &str) -> Result<RegexMatcher> {
    if wanted.is_empty() || wanted.contains(['\n', '\r']) || wanted.len() > 10_000 {
        return Err(Error::invalid(
            "content must be one line of text, or a regular expression for one.",
        ));
    }
    let escape =
        |c: char| if c.is_ascii_punctuation() { format!("\\x{:02x}", c as u8) } else { c.into() };
    let literal: String = wanted.chars().map(escape).collect();
    let mut builder = RegexMatcherBuilder::new();
    builder
        .case_smart(true)
        .multi_line(true)
        .crlf(true)
        .line_terminator(Some(b'\n'))
        .size_limit(8 << 20);
    let either = builder.build(wanted).and_then(|_| builder.build_many(&[&literal, wanted]));
    either
        .or_else(|_| builder.build(&literal))
        .map_err(|cause| Error::invalid(format!("content: {cause}")))
}

/// The line without its indentation, or of a long one the part around the match.
fn excerpt(line: &str, matcher: &RegexMatcher) -> String {
    let found = matcher.find(line.as_bytes()).ok().flatten().map_or(0, |found| found.start());
    let from = if line.len() > LINE {
        line.floor_char_boundary(found.saturating_sub(LINE / 3))
    } else {
        0
    };
    let to = line.floor_char_boundary(from + LINE);
    let dots = |cut: bool| if cut { "…" } else { "" };
    let text = line[from..to].trim().replace(|c: char| c.is_control() && c != '\t', " ");
    format!("{}{text}{}", dots(from > 0), dots(!line[to..].trim().is_empty()))
}

/// Ends the search of one large file when the call is cancelled.
struct Watched<'a, R>(R, &'a Cancel);

impl<R: Read> Read for Watched<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.check().map_err(io::Error::other)?;
        self.0.read(buffer)
    }
}

fn search_file(
    path: &Path,
    name: &str,
    matcher: &RegexMatcher,
    rows: &mut Rows,
    cancel: &Cancel,
) -> Result<()> {
    let (file, mut start) = open(path)?;
    let Content::Text(form) = survey(&file, &start, None) else { return Ok(()) };
    let sink = sinks::Lossy(|number, line| {
        rows.push(|| format!("{name}:{number}: {}", excerpt(line, matcher)));
        Ok(rows.open())
    });
    let mut builder = SearcherBuilder::new();
    builder.heap_limit(Some(32 << 20));
    let is_plain = form.charset == Charset::Utf8 && !form.bom;
    let is_plain = is_plain && memchr::memchr(b'\n', &start).is_some();
    let mut is_whole = start.len() < SAMPLE;
    if !is_whole && !is_plain && file.metadata().is_ok_and(|meta| meta.len() <= DECODED) {
        (&file).take(DECODED).read_to_end(&mut start).to("read", path)?;
        is_whole = true;
    }
    let searched = if !is_whole {
        let encoding = Encoding::new(&form.charset.to_string()).ok().filter(|_| !is_plain);
        let whole = Watched(Cursor::new(&start).chain(file), cancel);
        builder.encoding(encoding).build().search_reader(matcher, whole, sink)
    } else if is_plain {
        builder.build().search_slice(matcher, &start, sink)
    } else {
        let text = form.charset.decode(&start[form.mark().len()..]);
        let text = line_end(form, &start).unwrap_or(LineEnd::Lf).to_lf(&text);
        builder.build().search_slice(matcher, text.as_bytes(), sink)
    };
    searched.to("search", path)
}

/// The lines that hold `wanted`, in one file or anywhere below a folder.
///
/// Binary files are passed over, and unless `show_hidden` so are hidden and git-ignored ones.
pub fn grep(place: &Place, wanted: &str, query: Query, cancel: &Cancel) -> Result<String> {
    let root = &place.path;
    place.fence.check_visit(root)?;
    let is_folder = root.metadata().to("search", root)?.is_dir();
    let (matcher, pattern) = (matcher(wanted)?, query.pattern.map(Pattern::new).transpose()?);
    let base = if is_folder { root } else { root.parent().unwrap_or(root) };
    let mut walk = ignore::WalkBuilder::new(root);
    walk.standard_filters(!query.show_hidden).sort_by_file_name(Ord::cmp);
    let fence = place.fence.clone();
    walk.filter_entry(move |entry| {
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        entry.file_name() != ".git" && !fence.hides(entry.path(), is_folder)
    });

    let mut rows = Rows::new(&query);
    for entry in walk.build() {
        cancel.check()?;
        if !rows.open() {
            break;
        }
        let Ok(entry) = entry else {
            rows.unreadable += 1;
            continue;
        };
        let relative = entry.path().strip_prefix(base).unwrap_or(entry.path());
        let is_file =
            entry.file_type().is_some_and(|kind| kind.is_file()) || (!is_folder && root.is_file());
        if !is_file || pattern.as_ref().is_some_and(|pattern| !pattern.matches(relative, true)) {
            continue;
        }
        // Searching a folder must not download all of it.
        if cfg!(windows) && is_folder && entry.metadata().is_ok_and(|meta| os::is_remote(&meta)) {
            rows.unreadable += 1;
            continue;
        }
        match search_file(entry.path(), &show(relative), &matcher, &mut rows, cancel) {
            Err(error) if !is_folder => return cancel.check().and(Err(error)),
            other => rows.unreadable += usize::from(other.is_err()),
        }
    }
    cancel.check()?;
    let what = format!("{} in {}", quote_start(wanted, 200), show(root));
    let skipped = is_folder && !query.show_hidden;
    let hint =
        if skipped { "\nshow_hidden=true searches hidden and git-ignored files too." } else { "" };
    let heading = format!("Search: {what} ({})", count(rows.shown, "match"));
    Ok(rows.finish(heading, format!("No matches found for {what}{hint}")))
}
