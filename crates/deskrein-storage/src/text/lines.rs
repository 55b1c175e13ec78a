//! Line ends, and finding lines in a file of any size with one small buffer.

use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use deskrein_core::{Cancel, Result};

use super::Form;
use crate::wording::Attempt;

/// What ends the lines of a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineEnd {
    Lf,
    CrLf,
    /// As old Macs and Excel's "CSV (Macintosh)" write it.
    Cr,
}

impl LineEnd {
    /// What ends most lines of this UTF-8 text, if it has any line end.
    pub fn of(text: &[u8]) -> Option<Self> {
        let feeds = memchr::memchr_iter(b'\n', text).count();
        let pairs = memchr::memmem::find_iter(text, b"\r\n").count();
        match feeds {
            0 => text.contains(&b'\r').then_some(Self::Cr),
            _ => Some(if pairs * 2 > feeds { Self::CrLf } else { Self::Lf }),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Lf => "LF",
            Self::CrLf => "CRLF",
            Self::Cr => "CR",
        }
    }

    /// `text` with this at the end of each line.
    pub fn apply(self, text: &str) -> String {
        let text = text.replace("\r\n", "\n");
        match self {
            Self::Lf => text,
            Self::CrLf => text.replace('\n', "\r\n"),
            Self::Cr => text.replace('\n', "\r"),
        }
    }

    /// The text of a file with this line end, as it is shown: with LF.
    pub fn to_lf(self, text: &str) -> String {
        let text = Self::Lf.apply(text);
        if self == Self::Cr { text.replace('\r', "\n") } else { text }
    }
}

/// A multiple of every code unit's size.
const CHUNK: u64 = 256 << 10;

/// The lines of a file. Positions are bytes from the file's start.
pub struct Lines<'a, R> {
    reader: R,
    path: &'a Path,
    cancel: &'a Cancel,
    /// The code unit that ends a line.
    unit: Vec<u8>,
    /// Where the text starts, after any byte order mark.
    pub start: u64,
    pub end: u64,
}

impl<'a, R: Read + Seek> Lines<'a, R> {
    pub fn new(
        mut reader: R,
        form: Form,
        ends: LineEnd,
        path: &'a Path,
        cancel: &'a Cancel,
    ) -> Result<Self> {
        let unit = form.charset.encode(if ends == LineEnd::Cr { "\r" } else { "\n" })?;
        let end = reader.seek(SeekFrom::End(0)).to("read", path)?;
        Ok(Self { reader, path, cancel, unit, start: end.min(form.mark().len() as u64), end })
    }

    /// The bytes in `from..to`; fewer if the file has shrunk.
    pub fn bytes(&mut self, from: u64, to: u64) -> Result<Vec<u8>> {
        self.cancel.check()?;
        let mut bytes = Vec::with_capacity((to - from) as usize);
        self.reader.seek(SeekFrom::Start(from)).to("read", self.path)?;
        (&mut self.reader).take(to - from).read_to_end(&mut bytes).to("read", self.path)?;
        Ok(bytes)
    }

    /// The places in `bytes`, which start on a code unit, that follow a line end.
    pub fn breaks<'b>(&'b self, bytes: &'b [u8]) -> impl DoubleEndedIterator<Item = usize> + 'b {
        let width = self.unit.len();
        let lead = self.unit.iter().position(|&byte| byte != 0).unwrap_or(0);
        memchr::memchr_iter(self.unit[lead], bytes).filter_map(move |at| {
            let whole = || at % width == lead && bytes[at - lead..].starts_with(&self.unit);
            (width == 1 || whole()).then(|| at - lead + width)
        })
    }

    /// Passes up to `wanted` lines from `from` on. Gives where the next starts, and how many it were.
    pub fn forward(&mut self, from: u64, wanted: u64) -> Result<(u64, u64)> {
        let (mut at, mut line_start, mut passed) = (from, from, 0);
        while passed < wanted && at < self.end {
            let chunk = self.bytes(at, self.end.min(at + CHUNK))?;
            for next in
                self.breaks(&chunk).take(usize::try_from(wanted - passed).unwrap_or(usize::MAX))
            {
                (line_start, passed) = (at + next as u64, passed + 1);
            }
            at += CHUNK;
        }
        let unended = passed < wanted && line_start < self.end;
        Ok(if unended { (self.end, passed + 1) } else { (line_start, passed) })
    }

    /// Where the last `wanted` lines start, and how many it are. Reads only those.
    pub fn backward(&mut self, wanted: u64) -> Result<(u64, u64)> {
        let (mut to, mut passed) = (self.end, 0);
        while to > self.start {
            let from = self.start + (to - self.start - 1) / CHUNK * CHUNK;
            let chunk = self.bytes(from, to)?;
            for line_start in self.breaks(&chunk).rev().map(|next| from + next as u64) {
                passed += u64::from(line_start < self.end);
                if passed == wanted {
                    return Ok((line_start, passed));
                }
            }
            to = from;
        }
        Ok((self.start, passed + u64::from(self.start < self.end)))
    }
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        // In UTF-16, the last three characters hold the bytes of a line end, alone or side by side.
        #[test]
        fn lines_are_found_from_either_end(
            text in "[a\n\u{a0a}\u{a00}\u{100}]{0,12}",
            name in "utf-(8|16le|16be|32le|32be)(-bom)?",
            wanted in 1_usize..6,
        ) {
            let (form, cancel) = (Form::named(&name).unwrap(), Cancel::default());
            let file = Cursor::new(form.encode(&text).unwrap());
            let mut lines = Lines::new(file, form, LineEnd::Lf, Path::new(""), &cancel).unwrap();
            let all: Vec<&str> = text.split_inclusive('\n').collect();
            let count = wanted.min(all.len());
            let place = |line: usize| form.encode(&all[..line].concat()).unwrap().len() as u64;
            prop_assert_eq!(lines.forward(lines.start, wanted as u64).unwrap(), (place(count), count as u64));
            prop_assert_eq!(lines.backward(wanted as u64).unwrap(), (place(all.len() - count), count as u64));
        }
    }
}
