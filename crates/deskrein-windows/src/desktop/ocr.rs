//! Recognition of text by Windows.Media.Ocr, in the languages of the person's profile.

use std::sync::Once;
use std::time::Duration;

use deskrein_core::backend::{Frame, Ocr, Word};
use deskrein_core::{Cancel, Code, Error, Rect, Result};
use windows::Graphics::Imaging::{BitmapPixelFormat, SoftwareBitmap};
use windows::Media::Ocr::OcrEngine;
use windows::Storage::Streams::DataWriter;
use windows::Win32::System::Com::CoIncrementMTAUsage;

use crate::system::deadline::Errands;
use crate::system::refused;

const PATIENCE: Duration = Duration::from_secs(30);
/// Letters on a screen are too small for it, so a frame of up to this many pixels is doubled.
const MOST_TO_DOUBLE: u32 = 4_200_000;
/// It finds nothing in a picture with a shorter side.
const LEAST_SIDE: u32 = 64;
static ERRANDS: Errands = Errands::new(8);

pub struct MediaOcr;

/// `frame` at `scale` times its size and opaque, with its edges drawn out to the least size.
fn bitmap(frame: &Frame, scale: u32) -> windows::core::Result<SoftwareBitmap> {
    let [width, height] = [frame.width, frame.height].map(|side| (side * scale).max(LEAST_SIDE));
    let pixels = frame.bgrx.as_chunks::<4>().0;
    let pixel = |x: u32, y: u32| {
        let (x, y) = ((x / scale).min(frame.width - 1), (y / scale).min(frame.height - 1));
        let [blue, green, red, _] = pixels[(y * frame.width + x) as usize];
        [blue, green, red, u8::MAX]
    };
    let bytes: Vec<u8> =
        (0..height).flat_map(|y| (0..width).flat_map(move |x| pixel(x, y))).collect();
    let writer = DataWriter::new()?;
    writer.WriteBytes(&bytes)?;
    SoftwareBitmap::CreateCopyFromBuffer(
        &writer.DetachBuffer()?,
        BitmapPixelFormat::Bgra8,
        width as i32,
        height as i32,
    )
}

fn read(engine: &OcrEngine, frame: &Frame, scale: u32) -> windows::core::Result<Vec<Word>> {
    let mut words = Vec::new();
    for line in engine.RecognizeAsync(&bitmap(frame, scale)?)?.join()?.Lines()? {
        for word in line.Words()? {
            let own = word.BoundingRect()?;
            let [left, top, width, height] =
                [own.X, own.Y, own.Width, own.Height].map(|it| (it / scale as f32).round() as i32);
            words.push(Word {
                text: word.Text()?.to_string_lossy(),
                bounds: Rect::sized(left, top, width, height),
            });
        }
    }
    Ok(words)
}

fn recognise(frame: &Frame) -> Result<Vec<Word>> {
    // The apartment must never end: that would unload the classes whose factories are cached.
    static APARTMENT: Once = Once::new();
    // SAFETY: takes nothing. A failure shows in the calls that follow.
    APARTMENT.call_once(|| drop(unsafe { CoIncrementMTAUsage() }));
    let engine = OcrEngine::TryCreateFromUserProfileLanguages().map_err(|_| {
        Error::unsupported(
            "Windows has no OCR for the person's languages. Add one with optical character recognition \
             under Settings > Time & language, or use Screenshot.",
        )
    })?;
    let (longest, most) =
        (frame.width.max(frame.height), OcrEngine::MaxImageDimension().unwrap_or(u32::MAX));
    if longest > most {
        let message = format!(
            "Windows recognises text in up to {most} pixels a side. Make the window smaller."
        );
        return Err(Error::new(Code::TooLarge, message));
    }
    let scale =
        if frame.width * frame.height <= MOST_TO_DOUBLE && 2 * longest <= most { 2 } else { 1 };
    read(&engine, frame, scale).map_err(|cause| refused("recognise text", &cause))
}

impl Ocr for MediaOcr {
    fn words(&self, frame: &Frame, cancel: &Cancel) -> Result<Vec<Word>> {
        cancel.check()?;
        let frame = frame.clone();
        let slow =
            || Error::new(Code::Timeout, "Recognising text took over 30 s. Give a smaller window.");
        ERRANDS.run(PATIENCE, move || recognise(&frame)).ok_or_else(slow)?
    }
}
