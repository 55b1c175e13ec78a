//! Pictures that arrive as PNG files.

use deskrein_core::backend::Frame;
use deskrein_core::{Code, Error, Rect, Result};

use crate::encode::MOST_BYTES;
use crate::{Format, Limits, encode, fit};

const QUALITY: u8 = 85;

/// A picture's file, which shows no part of the desktop.
pub struct Picture {
    /// The file.
    pub bytes: Vec<u8>,
    /// `image/png` or `image/jpeg`.
    pub mime: &'static str,
    /// Its columns.
    pub width: u32,
    /// Its rows.
    pub height: u32,
}

/// `png` in `format`; with `capped`, within the default limits of size and bytes. A file that needs
/// no change is not decoded.
pub fn from_png(png: Vec<u8>, format: Format, capped: bool) -> Result<Picture> {
    let failed = |cause: png::DecodingError| {
        Error::new(Code::Internal, format!("Cannot decode the picture: {cause}."))
    };
    let mut decoder = png::Decoder::new(std::io::Cursor::new(&png));
    decoder.set_transformations(png::Transformations::normalize_to_color8());
    let mut reader = decoder.read_info().map_err(failed)?;
    let (width, height) = reader.info().size();
    let fits = Limits::default().size(width, height) == (width, height) && png.len() <= MOST_BYTES;
    if format != Format::Jpeg && (fits || !capped) {
        return Ok(Picture { bytes: png, mime: "image/png", width, height });
    }
    let mut pixels = vec![0; reader.output_buffer_size().unwrap_or_default()];
    let samples = reader.next_frame(&mut pixels).map_err(failed)?.color_type.samples();
    let bgrx = pixels.chunks_exact(samples).flat_map(|pixel| match *pixel {
        [red, green, blue, ..] => [blue, green, red, 0],
        _ => [pixel[0], pixel[0], pixel[0], 0],
    });
    let area = Rect::sized(0, 0, width as i32, height as i32);
    let frame = Frame { area, width, height, bgrx: bgrx.collect() };
    let shrunk = if capped { fit(&frame, Limits::default())? } else { None };
    let done = encode(shrunk.as_ref().unwrap_or(&frame), format, QUALITY, capped)?;
    let (width, height) = (done.mapping.width, done.mapping.height);
    Ok(Picture { bytes: done.bytes, mime: done.mime, width, height })
}
