//! OCR by the `tesseract` program, where it is installed.

use std::io::{ErrorKind, Read, Write};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use deskrein_core::backend::{Frame, Ocr, Word};
use deskrein_core::text::quote_start;
use deskrein_core::{Cancel, Code, Error, Rect, Result, Signal};

const PATIENCE: Duration = Duration::from_secs(45);
/// Letters on a screen are too small for it, so a frame of up to this many pixels is doubled.
const MOST_TO_DOUBLE: usize = 4_200_000;
/// Out of 100. Icons and borders come as words too, with less.
const LEAST_CONFIDENCE: f32 = 45.0;
/// How far around a pixel its background is looked for, in the frame's pixels.
const TILE: usize = 12;

const INSTALL: &str = "Install it with `sudo apt install tesseract-ocr`, `sudo dnf install \
                       tesseract` or `sudo pacman -S tesseract tesseract-data-eng`.";

#[derive(Default)]
pub(crate) struct Tesseract {
    languages: OnceLock<String>,
}

/// What the program prints when it is given `input`.
fn run(arguments: &[&str], input: &[u8], cancel: &Cancel) -> Result<String> {
    let mut command = Command::new("tesseract");
    // Its threads spin, which on a picture of this size only makes it slower.
    command.args(arguments).env("OMP_THREAD_LIMIT", "1");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().map_err(|cause| match cause.kind() {
        ErrorKind::NotFound => {
            Error::unsupported(format!("OCR needs Tesseract, which is not on PATH. {INSTALL}"))
        }
        _ => Error::io("start tesseract", &cause),
    })?;
    let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let done = Signal::default();
    let read = |pipe: Option<&mut dyn Read>| {
        let mut bytes = Vec::new();
        let _ = pipe.map(|pipe| pipe.read_to_end(&mut bytes));
        String::from_utf8_lossy(&bytes).into_owned()
    };
    std::thread::scope(|scope| {
        scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input)));
        let complaint = scope.spawn(|| read({ stderr }.as_mut().map(|pipe| pipe as _)));
        let output = scope.spawn(|| {
            let text = read({ stdout }.as_mut().map(|pipe| pipe as _));
            done.raise();
            text
        });
        let ended = done.wait(0, Instant::now() + PATIENCE, cancel);
        if ended != Ok(true) {
            let _ = child.kill();
        }
        let status = child.wait().map_err(|cause| Error::io("wait for tesseract", &cause))?;
        if !ended? {
            let message = "Tesseract took over 45 s. Give a smaller window or region.";
            return Err(Error::new(Code::Timeout, message));
        } else if !status.success() {
            let complaint = quote_start(complaint.join().unwrap_or_default().trim(), 300);
            return Err(Error::new(Code::IoError, format!("Tesseract failed: {complaint}")));
        }
        Ok(output.join().unwrap_or_default())
    })
}

/// English and at most two more of the installed languages, since each costs time.
fn choose_languages(listing: &str) -> Option<String> {
    let is_language =
        |name: &&str| !name.contains([' ', '/']) && !matches!(*name, "" | "osd" | "equ");
    let mut names: Vec<&str> = listing.lines().map(str::trim).filter(is_language).collect();
    names.sort_by_key(|name| *name != "eng");
    names.truncate(if names.len() > 3 { 1 } else { 3 });
    (!names.is_empty()).then(|| names.join("+"))
}

/// Each pixel as dark as it differs from the most common shade around it. A screen has light text
/// beside dark, and Tesseract, which takes one threshold for a page, would lose either.
fn ink(frame: &Frame) -> Vec<u8> {
    let (width, height) = (frame.width as usize, frame.height as usize);
    let shade =
        |&[b, g, r, _]: &[u8; 4]| ((29 * b as u32 + 150 * g as u32 + 77 * r as u32) >> 8) as u8;
    let grey: Vec<u8> = frame.bgrx.as_chunks().0.iter().map(shade).collect();
    let mut ink = vec![u8::MAX; grey.len()];
    for (top, left) in (0..height)
        .step_by(TILE)
        .flat_map(|top| (0..width).step_by(TILE).map(move |left| (top, left)))
    {
        let rows = |margin: usize| {
            let columns = left.saturating_sub(margin)..width.min(left + TILE + margin);
            (top.saturating_sub(margin)..height.min(top + TILE + margin))
                .map(move |row| row * width + columns.start..row * width + columns.end)
        };
        let first = grey[top * width + left];
        if rows(0).all(|row| grey[row].iter().all(|shade| *shade == first)) {
            continue;
        }
        let mut counts = [0u32; 64];
        rows(TILE / 3).flatten().for_each(|at| counts[usize::from(grey[at] / 4)] += 1);
        let ground = (0..64u8).max_by_key(|step| counts[usize::from(*step)]).unwrap_or(0) * 4 + 2;
        let most = rows(TILE / 3).flatten().map(|at| grey[at].abs_diff(ground)).max().unwrap_or(0);
        let full = u32::from(most.max(96));
        for at in rows(0).flatten() {
            ink[at] = (255 - u32::from(grey[at].abs_diff(ground)) * 255 / full) as u8;
        }
    }
    ink
}

/// `shades` at twice the width and height, interpolated.
fn doubled(shades: &[u8], width: usize) -> Vec<u8> {
    let mix = |near: u8, far: u8| ((3 * u16::from(near) + u16::from(far) + 2) / 4) as u8;
    let mut wide = Vec::with_capacity(shades.len() * 2);
    for row in shades.chunks(width) {
        for (x, &own) in row.iter().enumerate() {
            wide.push(mix(own, row[x.saturating_sub(1)]));
            wide.push(mix(own, row[(x + 1).min(width - 1)]));
        }
    }
    let rows: Vec<&[u8]> = wide.chunks(width * 2).collect();
    let mut both = Vec::with_capacity(shades.len() * 4);
    for (y, own) in rows.iter().enumerate() {
        for other in [y.saturating_sub(1), (y + 1).min(rows.len() - 1)] {
            both.extend(own.iter().zip(rows[other]).map(|(&near, &far)| mix(near, far)));
        }
    }
    both
}

/// The words in Tesseract's table, for a picture that was `scale` times the frame.
fn parse(table: &str, scale: i32) -> Vec<Word> {
    let word = |line: &str| {
        let fields: Vec<&str> = line.splitn(12, '\t').collect();
        let ["5", .., left, top, width, height, confidence, text] = fields[..] else { return None };
        let [left, top, width, height] = [left, top, width, height].map(|n| n.parse::<u16>().ok());
        let [left, top, width, height] =
            [left?, top?, width?, height?].map(|n| i32::from(n) / scale);
        let sure = confidence.parse::<f32>().ok()? >= LEAST_CONFIDENCE && !text.trim().is_empty();
        sure.then(|| Word {
            text: text.trim().into(),
            bounds: Rect::sized(left, top, width, height),
        })
    };
    table.lines().filter_map(word).collect()
}

impl Ocr for Tesseract {
    fn words(&self, frame: &Frame, cancel: &Cancel) -> Result<Vec<Word>> {
        let languages = match self.languages.get() {
            Some(known) => known,
            None => {
                let chosen = choose_languages(&run(&["--list-langs"], &[], cancel)?);
                let none = || Error::unsupported(format!("Tesseract has no language. {INSTALL}"));
                let chosen = chosen.ok_or_else(none)?;
                self.languages.get_or_init(|| chosen)
            }
        };
        let (mut shades, mut scale) = (ink(frame), 1);
        if shades.iter().all(|shade| *shade == u8::MAX) {
            return Ok(Vec::new());
        } else if shades.len() <= MOST_TO_DOUBLE {
            (shades, scale) = (doubled(&shades, frame.width as usize), 2);
        }
        let head = format!("P5 {} {} 255\n", frame.width * scale, frame.height * scale);
        // Mode 11 looks for text anywhere, in no order.
        let arguments = ["stdin", "stdout", "-l", languages, "--psm", "11", "--dpi", "192"];
        let options = ["-c", "tessedit_create_tsv=1", "-c", "tessedit_do_invert=0"];
        let picture = [head.as_bytes(), &shades].concat();
        Ok(parse(&run(&[&arguments[..], &options].concat(), &picture, cancel)?, scale as i32))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_sure_words_are_taken_from_the_table() {
        let table = "level\tpage_num\tblock_num\tpar_num\tline_num\tword_num\tleft\ttop\twidth\theight\tconf\ttext\n\
                     4\t1\t1\t1\t1\t0\t20\t40\t60\t24\t-1\t\n\
                     5\t1\t1\t1\t1\t1\t20\t40\t60\t24\t96.5\tLaunch\n\
                     5\t1\t1\t1\t1\t2\t90\t40\t8\t24\t12.0\t|\n5\t1\n";
        assert_eq!(
            parse(table, 2),
            [Word { text: "Launch".into(), bounds: Rect::sized(10, 20, 30, 12) }]
        );
    }

    #[test]
    fn a_few_languages_are_all_used_and_of_many_only_english() {
        let listing =
            |names: &str| choose_languages(&format!("List of available languages (3):\n{names}"));
        assert_eq!(listing("deu\neng\nosd\n").as_deref(), Some("eng+deu"));
        assert_eq!(listing("afr\ndeu\neng\nfra\n").as_deref(), Some("eng"));
        assert_eq!(listing("osd\n"), None);
    }
}
