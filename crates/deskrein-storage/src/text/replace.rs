//! Replacing one piece of text, whatever ends its lines, and leaving every other byte alone.

use deskrein_core::text::{quote_start, similarity};
use deskrein_core::{Code, Error, Result};
use memchr::memmem;

use super::LineEnd;

/// The outcome of [`replace`].
#[derive(Debug)]
pub struct Replaced {
    pub text: Vec<u8>,
    pub count: usize,
    /// Where the matches were, like `line 3`.
    pub places: String,
}

/// Replaces `old` in `text`, which is UTF-8 but may have stray bytes. `limit` bounds the result.
pub fn replace(text: &[u8], old: &str, new: &str, all: bool, limit: usize) -> Result<Replaced> {
    let usual = LineEnd::of(text).unwrap_or(LineEnd::Lf);
    let (old, new) = (usual.to_lf(old), usual.to_lf(new));
    if old.is_empty() {
        return Err(Error::invalid("old_text is empty. To add to a file, write with append=true."));
    }
    if old == new {
        return Err(Error::invalid(
            "old_text and new_text are the same, line ends aside. To change those, write the file with an encoding.",
        ));
    }

    // Matching is done on the text with LF alone. `dropped` has the places that lost a CR.
    let (mut plain, mut dropped) = (Vec::with_capacity(text.len()), Vec::new());
    for (index, &byte) in text.iter().enumerate() {
        match byte {
            b'\r' if text.get(index + 1) == Some(&b'\n') => dropped.push(plain.len()),
            b'\r' if usual == LineEnd::Cr => plain.push(b'\n'),
            _ => plain.push(byte),
        }
    }
    let original = |at: usize| at + dropped.partition_point(|&place| place < at);

    let mut starts: Vec<usize> = memmem::find_iter(&plain, &old).collect();
    let Some(&first) = starts.first() else { return Err(no_match(&plain, &old)) };
    if !all && starts.len() == 1 {
        starts.extend(memmem::find(&plain[first + 1..], old.as_bytes()).map(|at| first + 1 + at));
    }
    let (count, places) = (starts.len(), places(&plain, &starts));
    if !all && count > 1 {
        let message = format!(
            "old_text matches {count} times, at {places}. Add the text around it, or pass replace_all=true."
        );
        return Err(Error::new(Code::AmbiguousTarget, message));
    }

    let (mut out, mut copied, mut line_end) = (Vec::with_capacity(text.len()), 0, None);
    let spellings = [LineEnd::Lf, LineEnd::CrLf, usual].map(|ends| ends.apply(&new));
    for start in starts {
        // In a file with both kinds, new lines end like the one that they go into.
        if line_end.is_none_or(|end| end < start) {
            line_end =
                Some(memchr::memchr(b'\n', &plain[start..]).map_or(plain.len(), |at| start + at));
        }
        let spelling = match line_end.filter(|&end| end < plain.len() && usual != LineEnd::Cr) {
            Some(end) => usize::from(dropped.binary_search(&end).is_ok()),
            None => 2,
        };
        out.extend_from_slice(&text[copied..original(start)]);
        out.extend_from_slice(spellings[spelling].as_bytes());
        copied = original(start + old.len());
        if out.len() > limit {
            let message =
                format!("The file would grow past {}.", crate::wording::size(limit as u64));
            return Err(Error::new(Code::TooLarge, message));
        }
    }
    out.extend_from_slice(&text[copied..]);
    Ok(Replaced { text: out, count, places })
}

fn places(text: &[u8], starts: &[usize]) -> String {
    let line =
        |&start: &usize| (memchr::memchr_iter(b'\n', &text[..start]).count() + 1).to_string();
    let mut lines: Vec<String> = starts.iter().take(10).map(line).collect();
    lines.dedup();
    let (plural, more) =
        (if lines.len() > 1 { "s" } else { "" }, if starts.len() > 10 { ", …" } else { "" });
    format!("line{plural} {}{more}", lines.join(", "))
}

/// Says where the file first departs from `old`, so that one more try is enough.
fn no_match(text: &[u8], old: &str) -> Error {
    let text = String::from_utf8_lossy(text);
    let lines: Vec<&str> = text.lines().take(200_000).collect();
    let wanted: Vec<&str> = old.trim_matches('\n').lines().take(200).collect();
    let alike = |line: &str, wanted: &str| line.split_whitespace().eq(wanted.split_whitespace());
    let run = |at: usize| lines[at..].iter().zip(&wanted).take_while(|(a, b)| alike(a, b)).count();
    let first = wanted.first().map_or("", |line| line.trim());

    let longest = (0..lines.len()).rev().map(|at| (at, run(at))).max_by_key(|&(_, run)| run);
    let start = longest.filter(|&(_, run)| run > 0).map(|(at, _)| at).or_else(|| {
        let close =
            lines.iter().enumerate().filter(|(_, line)| line.trim().len() < first.len() * 2 + 8);
        let scored = close.take(5000).map(|(at, line)| (similarity(line.trim(), first), at));
        let best = scored.filter(|(score, _)| *score >= 0.6).max_by(|a, b| a.0.total_cmp(&b.0));
        lines.iter().position(|line| line.contains(first)).or(best.map(|(_, at)| at))
    });
    let differing = start.and_then(|start| {
        let same = |index: usize, line: &str| match index {
            0 => line.ends_with(wanted[0]),
            _ => line == wanted[index],
        };
        let mut pairs = lines[start..].iter().take(wanted.len()).enumerate();
        pairs
            .find(|&(index, line)| !same(index, line))
            .map(|(index, line)| (start + index + 1, line))
    });
    let hint = match differing {
        Some((number, line)) => {
            format!("The nearest text differs at line {number}: {}", quote_start(line, 300))
        }
        None => "Read the file and copy the text exactly.".into(),
    };
    Error::new(Code::NotFound, format!("old_text is not in the file. {hint}"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn once(text: &str, old: &str, new: &str) -> Result<String> {
        replace(text.as_bytes(), old, new, false, 1000)
            .map(|done| String::from_utf8(done.text).unwrap())
    }

    #[test]
    fn mixed_line_ends_stay_and_new_lines_follow_their_neighbour() {
        assert_eq!(once("a\nb\r\nc\n", "b", "x\ny").unwrap(), "a\nx\r\ny\r\nc\n");
        assert_eq!(once("a\r\nb\nc\r\n", "b", "x\r\ny").unwrap(), "a\r\nx\ny\nc\r\n");
        assert_eq!(once("a\r\nb", "b", "x\ny").unwrap(), "a\r\nx\r\ny");
    }

    #[test]
    fn overlapping_matches_are_ambiguous() {
        assert_eq!(once("}\n}\n}\n", "}\n}", "").unwrap_err().code, Code::AmbiguousTarget);
    }

    #[test]
    fn a_miss_shows_the_line_that_differs() {
        let text = "fn a() {\n\tlet total = 1;\n}\n";
        for old in ["fn a() {\n    let total = 1;", "let totl = 1;"] {
            let message = once(text, old, "").unwrap_err().message;
            assert!(message.ends_with(r#"line 2: "\tlet total = 1;""#), "{message}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_line_end_gives_what_lf_gives(
            text in "[aé\n]{0,12}\n",
            old in "[aé\n]{1,3}",
            new in "[b\n]{0,3}b",
            file in prop::sample::select(&[LineEnd::Lf, LineEnd::CrLf, LineEnd::Cr][..]),
            sent in prop::sample::select(&[LineEnd::Lf, LineEnd::CrLf][..]),
        ) {
            let done = replace(file.apply(&text).as_bytes(), &sent.apply(&old), &sent.apply(&new), true, 1000);
            let expected = text.contains(&old).then(|| file.apply(&text.replace(&old, &new)).into_bytes());
            prop_assert_eq!(done.ok().map(|done| done.text), expected);
        }
    }
}
