//! Reading a page of a file.

use std::fs::{File, Metadata};
use std::io::{Cursor, Read, Seek, SeekFrom};
use std::path::Path;

use deskrein_core::backend::Frame;
use deskrein_core::{Cancel, Error, Result};

use super::image;
use crate::RESULT_BYTES;
use crate::path::Place;
use crate::text::{Content, Form, LineEnd, Lines, SAMPLE, classify, refine};
use crate::wording::{Attempt, show, size};

/// Lines are counted in files up to this size. In a larger one, only what is needed is read.
const COUNTED: u64 = 64 << 20;

/// Which part of a text file to read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Page<'a> {
    /// The first line: from 1, or from the end if negative.
    pub offset: Option<i64>,
    /// How many lines at most.
    pub limit: Option<u64>,
    /// How many bytes of the first line to pass over.
    pub skip_bytes: u64,
    /// The encoding, where detection is not to decide.
    pub encoding: Option<&'a str>,
}

/// What a file holds.
pub struct Contents {
    /// The text with its heading, or what the file is if it is not text.
    pub text: String,
    /// The pixels of an image.
    pub picture: Option<Frame>,
}

/// The details of an ordinary file. Opening anything else could block for ever.
pub(super) fn ordinary(path: &Path) -> Result<Metadata> {
    let meta = path.metadata().to("read", path)?;
    let what = if meta.is_dir() { "a folder. Use mode=list" } else { "a device, pipe or socket" };
    if meta.is_file() {
        Ok(meta)
    } else {
        Err(Error::invalid(format!("{} is {what}.", show(path))))
    }
}

/// Opens a file and reads the part that tells what it holds.
pub(super) fn open(path: &Path) -> Result<(File, Vec<u8>)> {
    let (file, mut start) = (File::open(path).to("read", path)?, Vec::new());
    (&file).take(SAMPLE as u64).read_to_end(&mut start).to("read", path)?;
    Ok((file, start))
}

/// [`classify`] for all of a file that [`open`] gave, whose first accent may come long after `start`.
pub(super) fn survey(mut file: &File, start: &[u8], named: Option<Form>) -> Content {
    let content = classify(start, named);
    if content != Content::Text(Form::PLAIN) || start.len() < SAMPLE || !start.is_ascii() {
        return content;
    }
    let (mut rest, mut more) = (file.take(COUNTED), Vec::new());
    while more.is_ascii() {
        more.clear();
        if (&mut rest).take(SAMPLE as u64).read_to_end(&mut more).unwrap_or(0) == 0 {
            break;
        }
    }
    let _ = file.seek(SeekFrom::Start(start.len() as u64));
    Content::Text(refine(Form::PLAIN, start, &more))
}

/// What ends the lines in the `start` of a file.
pub(super) fn line_end(form: Form, start: &[u8]) -> Option<LineEnd> {
    match form.charset.width() {
        1 => LineEnd::of(start),
        _ => LineEnd::of(form.charset.decode(start).as_bytes()),
    }
}

/// Reads text a page at a time, decodes an image, and names anything else.
pub fn read(place: &Place, page: Page, cancel: &Cancel) -> Result<Contents> {
    let path = &place.path;
    place.fence.check_visit(path)?;
    let named = page.encoding.map(Form::named).transpose()?;
    let length = ordinary(path)?.len();
    let (mut file, start) = open(path)?;
    let (body, picture) = match classify(&start, named) {
        // Files in /proc have no length and cannot be read twice.
        Content::Text(form) if start.len() < SAMPLE => {
            (text(Cursor::new(&start), &start, form, page, path, cancel)?, None)
        }
        Content::Text(form) => (text(file, &start, form, page, path, cancel)?, None),
        Content::Binary(format) => {
            file.rewind().to("read", path)?;
            match image::decode(&start, file) {
                Some((name, Ok(frame))) => {
                    let (width, height) = (frame.width, frame.height);
                    (format!("{name} image, {width}x{height}, {}", size(length)), Some(frame))
                }
                Some((name, Err(cause))) => {
                    (format!("{name} image, {}, that cannot be shown: {cause}", size(length)), None)
                }
                None => {
                    let format = format.map(|name| format!(" ({name})")).unwrap_or_default();
                    (format!("Binary data{format}, {}; not shown.", size(length)), None)
                }
            }
        }
    };
    Ok(Contents { text: format!("File: {}\n{body}", show(path)), picture })
}

fn text(
    reader: impl Read + Seek,
    start: &[u8],
    form: Form,
    page: Page,
    path: &Path,
    cancel: &Cancel,
) -> Result<String> {
    let ends = line_end(form, start).unwrap_or(LineEnd::Lf);
    let mut lines = Lines::new(reader, form, ends, path, cancel)?;
    if lines.start == lines.end {
        return Ok("[empty file]".into());
    }
    let mut total = (lines.end <= COUNTED)
        .then(|| lines.forward(lines.start, u64::MAX))
        .transpose()?
        .map(|t| t.1);
    // Where the total is not known, lines that were asked for from the end are numbered from there.
    let (line_start, first) = match page.offset.unwrap_or(1) {
        offset @ ..0 => {
            let (at, count) = lines.backward(offset.unsigned_abs())?;
            (at, total.map_or(0, |total| total as i64 + 1) - count as i64)
        }
        offset => {
            let (at, passed) = lines.forward(lines.start, offset.max(1) as u64 - 1)?;
            if at == lines.end {
                return Ok(format!("No lines from {offset} on: the file has {passed}."));
            }
            (at, passed as i64 + 1)
        }
    };

    let width = form.charset.width();
    let from = line_start.saturating_add(page.skip_bytes / width as u64 * width as u64);
    if from > line_start && from >= lines.forward(line_start, 1)?.0 {
        return Err(Error::invalid(format!(
            "Line {first} ends before skip_bytes={}.",
            page.skip_bytes
        )));
    }
    let window = lines.bytes(from, lines.end.min(from + (RESULT_BYTES * width) as u64))?;
    let at_end = from + window.len() as u64 == lines.end;
    let mut breaks: Vec<usize> = lines.breaks(&window).collect();
    if at_end && breaks.last() != Some(&window.len()) {
        breaks.push(window.len());
    }
    let wanted = page.limit.filter(|&limit| limit > 0).unwrap_or(u64::MAX);
    breaks.truncate(usize::try_from(wanted).unwrap_or(usize::MAX));
    let form = match breaks.last() {
        _ if start.len() < SAMPLE => form,
        Some(&end) => refine(form, start, &window[..end]),
        None => refine(form, start, whole_utf8(&window)),
    };

    // Decoded text can be longer than its bytes, so the limit is applied to it once more.
    let (mut shown, mut used, mut count) = (String::new(), 0, 0);
    for &next in &breaks {
        let line = ends.to_lf(&form.charset.decode(&window[used..next]));
        if shown.len() + line.len() > RESULT_BYTES {
            break;
        }
        shown += &line;
        (used, count) = (next, count + 1);
    }
    let mut rest = None;
    if count == 0 {
        (shown, used) =
            start_of_line(form, &window[..breaks.first().map_or(window.len(), |&end| end)]);
        let skip = from - line_start + used as u64;
        rest =
            Some(format!("\n[cut within the line; go on with offset={first} skip_bytes={skip}]"));
    } else if from + (used as u64) < lines.end {
        rest = ((count as u64) < wanted)
            .then(|| format!("[cut; go on with offset={}]", first + count));
    } else if first > 0 {
        total = Some((first + count - 1) as u64);
    }

    let mut heading = String::new();
    if form.guessed {
        heading += &format!("Encoding: {form}\n");
    }
    if page.offset.is_some() || page.limit.is_some() || rest.is_some() {
        let last = first + count.max(1) - 1;
        heading += &match total {
            Some(total) => format!("Lines {first}-{last} of {total}:\n"),
            None if first < 0 => {
                format!("Lines {first} to {last}, from the end of {}:\n", size(lines.end))
            }
            None => format!("Lines {first}-{last} of {}:\n", size(lines.end)),
        };
    }
    Ok(heading + &shown + &rest.unwrap_or_default())
}

/// `bytes` without a UTF-8 character that their end cuts short.
fn whole_utf8(bytes: &[u8]) -> &[u8] {
    match std::str::from_utf8(bytes) {
        Err(fault) if fault.error_len().is_none() => &bytes[..fault.valid_up_to()],
        _ => bytes,
    }
}

/// As much of one overlong line as fits, ending between characters, and how many bytes that is.
fn start_of_line(form: Form, line: &[u8]) -> (String, usize) {
    let width = form.charset.width();
    let mut end = line.len() / width * width;
    while form.charset.decode(&line[..end]).len() > RESULT_BYTES {
        end = end * 3 / 4 / width * width;
    }
    let ends = (0..4).filter_map(|back| end.checked_sub(back * width)).filter(|&end| end > 0);
    let mut clean =
        ends.filter(|&end| !form.charset.decode(&line[..end]).ends_with(['\u{fffd}', '\r']));
    let end = clean.next().unwrap_or(end);
    (form.charset.decode(&line[..end]).into_owned(), end)
}
