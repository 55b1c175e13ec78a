//! Reading traces back: the files of all processes as one sequence in time.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};

use deskrein_core::{Error, Result};
use encoding_rs_io::DecodeReaderBytesBuilder;
use jiff::Timestamp;
use serde_json::Value;

use crate::home::failed;
use crate::trace::SCHEMA;

/// No event is nearly this long, and a file without line ends must not fill the memory.
const LONGEST_LINE: usize = 1 << 20;

/// Whether `name` is that of a trace file.
fn is_trace(name: &str) -> bool {
    let name = name.to_lowercase();
    name.starts_with("trace-") && name.ends_with(".jsonl")
}

/// The events of a folder's traces. They wait in a temporary file; only their times are in memory.
pub struct Merged {
    spool: File,
    /// Each event's time, and its place and length in the spool.
    index: Vec<(Timestamp, u64, u32)>,
    /// How many files were read.
    pub files: usize,
    /// How many lines were no event with a time, such as one that a crash tore.
    pub bad_lines: u64,
    /// What else the reader should know: files that could not be read, or are of a later format.
    pub warnings: Vec<String>,
}

impl Merged {
    /// Reads every `trace-*.jsonl` in `folder`.
    pub fn read(folder: &Path) -> Result<Self> {
        let entries = folder.read_dir().map_err(|cause| failed("read", folder, &cause))?;
        let traces =
            entries.flatten().filter(|entry| is_trace(&entry.file_name().to_string_lossy()));
        let mut paths: Vec<PathBuf> = traces.map(|entry| entry.path()).collect();
        paths.retain(|path| path.is_file());
        paths.sort();

        let mut spool = BufWriter::new(tempfile::tempfile().map_err(no_room)?);
        let (mut index, mut end) = (Vec::new(), 0);
        let (mut files, mut bad_lines, mut warnings) = (0, 0, Vec::new());
        for path in &paths {
            let (mut lines, mut pid) = (Lines::open(path), Value::Null);
            files += usize::from(lines.is_ok());
            loop {
                let line =
                    lines.as_mut().map_err(|cause| failed("read", path, cause)).and_then(|lines| {
                        lines.next_filled().map_err(|cause| failed("read", path, &cause))
                    });
                let Some(line) = line.map_err(|error| warnings.push(error.message)).ok().flatten()
                else {
                    break;
                };
                let Some((time, mut event)) = parse(line) else {
                    bad_lines += 1;
                    continue;
                };
                if event["type"] == "meta" {
                    pid = event["pid"].clone();
                    if event["schema"].as_u64().is_some_and(|schema| schema > SCHEMA.into()) {
                        let name = deskrein_core::text::quote(&path.to_string_lossy());
                        warnings.push(format!("{name} is from a later version of deskrein."));
                    }
                } else if event["pid"].is_null() && !pid.is_null() {
                    event["pid"] = pid.clone();
                }
                let line = event.to_string();
                spool.write_all(line.as_bytes()).map_err(no_room)?;
                index.push((time, end, line.len() as u32));
                end += line.len() as u64;
            }
        }
        index.sort_unstable();
        let spool = spool.into_inner().map_err(|failure| no_room(failure.into_error()))?;
        Ok(Self { spool, index, files, bad_lines, warnings })
    }

    /// How many events there are.
    pub fn count(&self) -> usize {
        self.index.len()
    }

    /// Gives `visit` each event in the order of time, as one line of JSON without its end.
    pub fn each(
        &self,
        mut visit: impl FnMut(Timestamp, &[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        let (mut spool, mut at, mut line) =
            (BufReader::with_capacity(4096, &self.spool), 0, Vec::new());
        spool.rewind()?;
        for &(time, start, length) in &self.index {
            spool.seek_relative(start as i64 - at as i64)?;
            line.resize(length as usize, 0);
            spool.read_exact(&mut line)?;
            at = start + u64::from(length);
            visit(time, &line)?;
        }
        Ok(())
    }
}

fn no_room(cause: io::Error) -> Error {
    Error::io("write a temporary file", &cause)
}

fn parse(line: &[u8]) -> Option<(Timestamp, Value)> {
    // Files that were joined keep their marks in the middle, and a power cut can leave zeros.
    let text = String::from_utf8_lossy(line);
    let event: Value = serde_json::from_str(text.trim_start_matches(['\u{feff}', '\0'])).ok()?;
    Some((event.get("ts")?.as_str()?.parse().ok()?, event))
}

/// The lines of a file in UTF-8, however an editor or a shell saved it.
struct Lines {
    reader: Box<dyn BufRead>,
    line: Vec<u8>,
}

impl Lines {
    fn open(path: &Path) -> io::Result<Self> {
        let mut file = BufReader::new(File::open(path)?);
        let wide = match file.fill_buf()? {
            [0xff, 0xfe, ..] | [1..=255, 0, 1..=255, 0, ..] => Some(encoding_rs::UTF_16LE),
            [0xfe, 0xff, ..] | [0, 1..=255, 0, 1..=255, ..] => Some(encoding_rs::UTF_16BE),
            _ => None,
        };
        let decoded = DecodeReaderBytesBuilder::new().encoding(wide).build(file);
        Ok(Self { reader: Box::new(BufReader::new(decoded)), line: Vec::new() })
    }

    /// The next line that is not blank, or its start if it is too long.
    fn next_filled(&mut self) -> io::Result<Option<&[u8]>> {
        self.line.clear();
        loop {
            let ahead = self.reader.fill_buf()?;
            let end = ahead.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
            let (part, finished) = (&ahead[..end.unwrap_or(ahead.len())], ahead.is_empty());
            self.line.extend(&part[..part.len().min(LONGEST_LINE - self.line.len())]);
            let used = part.len() + usize::from(end.is_some());
            self.reader.consume(used);
            if end.is_some() || finished {
                if !self.line.trim_ascii().is_empty() {
                    return Ok(Some(&self.line));
                } else if finished {
                    return Ok(None);
                }
                self.line.clear();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..Default::default() })]

        #[test]
        fn every_whole_line_comes_back_in_order_and_every_torn_one_is_counted(
            files in prop::collection::vec(
                (prop::collection::vec((0..60u8, prop::option::weighted(0.2, 1..30usize)), 0..8), "\n|\r\n|\r", 0..4u8),
                1..4,
            ),
        ) {
            let folder = tempfile::tempdir().unwrap();
            let (mut seconds, mut torn) = (Vec::new(), 0);
            for (number, (lines, end, form)) in files.iter().enumerate() {
                let mut text = String::from(if form % 2 == 1 { "\u{feff}" } else { "" });
                for (second, cut) in lines {
                    let line = format!(r#"{{"ts":"2026-01-01T00:00:{second:02}Z","tool":"é"}}"#);
                    text += &format!("{}{end}", &line[..cut.unwrap_or(line.len())]);
                    seconds.extend(cut.is_none().then_some(i64::from(*second)));
                    torn += u64::from(cut.is_some());
                }
                let wide = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
                let bytes = if *form < 2 { text.into_bytes() } else { wide };
                std::fs::write(folder.path().join(format!("trace-{number}.jsonl")), bytes).unwrap();
            }
            let (merged, mut found) = (Merged::read(folder.path()).unwrap(), Vec::new());
            merged.each(|time, line| {
                assert_eq!(serde_json::from_slice::<Value>(line)?["tool"], "é");
                found.push(time.as_second() % 60);
                Ok(())
            }).unwrap();
            seconds.sort();
            prop_assert_eq!((found, merged.bad_lines), (seconds, torn));
        }
    }
}
