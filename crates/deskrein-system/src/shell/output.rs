//! One output stream of a command: decoded as it arrives, with its start and its end kept.

use std::collections::VecDeque;

use crate::paging;

/// The size of a piece, and so of the start that is always kept.
const PIECE: usize = 32 << 10;
/// How many bytes of the end are kept.
const KEPT: usize = 1 << 20;

struct Piece {
    /// The offset of its first character in the stream.
    start: u64,
    end: u64,
    text: String,
}

/// Text whose offsets count characters from the start of the stream, whatever has been dropped.
#[derive(Default)]
pub(super) struct Output {
    pieces: VecDeque<Piece>,
    /// The start of a character whose other bytes have not arrived.
    partial: Vec<u8>,
    closed: bool,
}

/// An unbroken run of a stream's text.
pub(super) struct Span {
    pub start: u64,
    pub end: u64,
    pub text: String,
}

impl Span {
    fn new(start: u64, text: &str) -> Self {
        Self { start, end: start + count(text), text: text.to_owned() }
    }
}

fn count(text: &str) -> u64 {
    text.chars().count() as u64
}

/// How many bytes at the end of `bytes` are the valid start of a character.
fn unfinished(bytes: &[u8]) -> usize {
    let starts_one = |n: &usize| {
        str::from_utf8(&bytes[bytes.len() - n..])
            .is_err_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
    };
    (1..=bytes.len().min(3)).find(starts_one).unwrap_or(0)
}

impl Output {
    /// Adds bytes that the command wrote. Those that are not UTF-8 become U+FFFD.
    pub fn push(&mut self, bytes: &[u8]) {
        let mut joined = std::mem::take(&mut self.partial);
        let bytes = if joined.is_empty() {
            bytes
        } else {
            joined.extend_from_slice(bytes);
            &joined
        };
        let (whole, partial) = bytes.split_at(bytes.len() - unfinished(bytes));
        self.partial = partial.to_vec();
        // The strict check is several times faster than the lossy one.
        match str::from_utf8(whole) {
            Ok(text) => self.append(text),
            Err(_) => self.append(&String::from_utf8_lossy(whole)),
        }
    }

    /// Marks the end of the stream.
    pub fn close(&mut self) {
        let partial = std::mem::take(&mut self.partial);
        self.append(&String::from_utf8_lossy(&partial));
        self.closed = true;
    }

    fn append(&mut self, mut text: &str) {
        while !text.is_empty() {
            let room = self.pieces.back().map_or(0, |last| PIECE - last.text.len());
            let (now, later) = text.split_at(text.floor_char_boundary(room));
            match self.pieces.back_mut() {
                Some(last) if !now.is_empty() => {
                    last.text.push_str(now);
                    last.end += count(now);
                }
                _ => {
                    let start = self.len();
                    self.pieces.push_back(Piece { start, end: start, text: String::new() });
                    if self.pieces.len() > KEPT / PIECE + 2 {
                        self.pieces.remove(1);
                    }
                }
            }
            text = later;
        }
    }

    pub fn is_closed(&self) -> bool {
        self.closed
    }

    /// How many characters the command has written.
    pub fn len(&self) -> u64 {
        self.pieces.back().map_or(0, |last| last.end)
    }

    /// How many of them are kept.
    pub fn kept(&self) -> u64 {
        self.pieces.iter().map(|piece| piece.end - piece.start).sum()
    }

    /// How many bytes those take.
    pub fn size(&self) -> usize {
        self.pieces.iter().map(|piece| piece.text.len()).sum()
    }

    /// The offset from which everything up to the end is kept.
    pub fn unbroken_from(&self) -> u64 {
        match (self.pieces.front(), self.pieces.get(1)) {
            (Some(first), Some(second)) if first.end != second.start => second.start,
            _ => 0,
        }
    }

    /// Up to `budget` bytes from `offset`, or from the next character that is kept.
    pub fn read(&self, offset: u64, budget: usize) -> Span {
        let mut pieces = self.pieces.iter().skip_while(|piece| piece.end <= offset);
        let Some(first) = pieces.next() else { return Span::new(self.len(), "") };
        let start = offset.max(first.start);
        let mut text = paging::skip(&first.text, (start - first.start) as usize).to_owned();
        let mut end = first.end;
        for piece in pieces {
            if piece.start != end || text.len() > budget {
                break;
            }
            text.push_str(&piece.text);
            end = piece.end;
        }
        Span::new(start, paging::head(&text, budget))
    }

    /// Up to `budget` bytes of the end. `budget` is less than a piece.
    pub fn tail(&self, budget: usize) -> Span {
        let last_two = self.pieces.iter().skip(self.pieces.len().saturating_sub(2));
        let text: String = last_two.map(|piece| piece.text.as_str()).collect();
        let text = paging::tail(&text, budget);
        Span::new(self.len() - count(text), text)
    }

    /// The line in which `needle` next occurs from `cursor` on, whatever its ASCII letters' case.
    ///
    /// Moves `cursor` past the match, or else as far as a later match cannot start before it.
    pub fn find(&self, needle: &str, cursor: &mut u64) -> Option<String> {
        let needle = needle.to_ascii_lowercase();
        loop {
            let span = self.read(*cursor, usize::MAX);
            if let Some(at) = span.text.to_ascii_lowercase().find(&needle) {
                let after = at + needle.len();
                *cursor = span.start + count(&span.text[..after]);
                let before = paging::tail(&span.text[..at], 200).rsplit('\n').next();
                let rest = paging::head(&span.text[after..], 200).lines().next();
                let found = &span.text[at..after];
                return Some([before.unwrap_or(""), found, rest.unwrap_or("")].concat());
            }
            if span.end == self.len() {
                // Back to the start of the line, so that a later match shows all of it.
                let line = paging::tail(&span.text, 200).rsplit('\n').next().map_or(0, count);
                *cursor = span.start.max(span.end.saturating_sub(line.max(count(&needle))));
                return None;
            }
            *cursor = span.end;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn how_bytes_are_split_does_not_change_the_text(
            bytes in prop::collection::vec(prop::sample::select(&b"a\n\xc3\xa9\xe6\x97\xa5\xf0\x9f\x98\x80\xff"[..]), 0..60),
            size in 1..6_usize,
        ) {
            let mut output = Output::default();
            bytes.chunks(size).for_each(|chunk| output.push(chunk));
            output.close();
            let expected = String::from_utf8_lossy(&bytes);
            prop_assert_eq!(output.len(), count(&expected));
            prop_assert_eq!(output.read(0, 1000).text, expected);
        }

        #[test]
        fn each_occurrence_is_found_once_however_it_arrives(
            text in "(é|x|\n|Ready|rea){0,30}",
            size in 1..9_usize,
        ) {
            let (mut output, mut cursor, mut found) = (Output::default(), 0, 0);
            for chunk in text.as_bytes().chunks(size) {
                output.push(chunk);
                while output.find("READY", &mut cursor).is_some() {
                    found += 1;
                }
            }
            prop_assert_eq!(found, text.matches("Ready").count());
        }
    }

    #[test]
    fn pages_of_a_flood_have_true_offsets_and_one_gap() {
        let text: String = (0..300_000).map(|n| format!("{n} é😀\n")).collect();
        let characters: Vec<char> = text.chars().collect();
        let mut output = Output::default();
        text.as_bytes().chunks(5001).for_each(|chunk| output.push(chunk));
        assert!((KEPT..KEPT + 3 * PIECE).contains(&output.size()));

        let (mut offset, mut gaps) = (0, Vec::new());
        while offset < output.len() {
            let span = output.read(offset, 20_000);
            let expected = &characters[span.start as usize..span.end as usize];
            assert_eq!(span.text, String::from_iter(expected));
            gaps.extend((span.start != offset).then_some(span.start));
            offset = span.end;
        }
        assert_eq!(gaps, [output.unbroken_from()]);
        assert_eq!(output.tail(20).text, "299999 é😀\n");
    }
}
