//! PNG and JPEG, within the bytes that a result may hold.

use std::io::Write;

use deskrein_core::backend::Frame;
use deskrein_core::{Code, Error, Result};

use crate::scale::{self, Limits, Mapping};

/// In base64 this stays under the 1 MB that some clients allow a whole result.
pub(crate) const MOST_BYTES: usize = 700_000;

/// Below this, small text is no longer legible, and shrinking is the lesser loss.
const LOWEST_QUALITY: u8 = 40;

/// The file format that was asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// PNG, unless that is too large.
    Auto,
    /// PNG.
    Png,
    /// JPEG.
    Jpeg,
}

/// A finished picture.
pub struct Encoded {
    /// The file.
    pub bytes: Vec<u8>,
    /// `image/png` or `image/jpeg`.
    pub mime: &'static str,
    /// Its size and place, after any shrinking that the byte limit forced.
    pub mapping: Mapping,
}

/// Encodes `frame`. With `capped` the file is brought under the byte limit: by JPEG if the format is
/// open, by lower quality, and last by shrinking, unless more than the default size was asked for.
pub fn encode(frame: &Frame, mut format: Format, mut quality: u8, capped: bool) -> Result<Encoded> {
    let size = (frame.width, frame.height);
    let may_shrink = Limits::default().size(size.0, size.1) == size;
    let mut shrunk = None;
    loop {
        let current = shrunk.as_ref().unwrap_or(frame);
        let (bytes, mime) = match format {
            Format::Jpeg => (jpeg(current, quality).map_err(|e| failed(&e))?, "image/jpeg"),
            Format::Auto | Format::Png => (png(current).map_err(|e| failed(&e))?, "image/png"),
        };
        let over = capped && bytes.len() > MOST_BYTES;
        if over && format == Format::Auto {
            format = Format::Jpeg;
        } else if over && format == Format::Jpeg && quality > LOWEST_QUALITY {
            quality = quality.saturating_sub(20).max(LOWEST_QUALITY);
        } else if over && may_shrink {
            let factor = (MOST_BYTES as f64 / bytes.len() as f64).sqrt() * 0.95;
            let side = |length: u32| ((f64::from(length) * factor) as u32).max(1);
            shrunk = Some(scale::resize(frame, side(current.width), side(current.height))?);
        } else {
            return Ok(Encoded { bytes, mime, mapping: Mapping::of(current) });
        }
    }
}

fn failed(cause: &dyn std::error::Error) -> Error {
    Error::new(Code::Internal, format!("Cannot encode the picture: {cause}."))
}

fn png(frame: &Frame) -> std::result::Result<Vec<u8>, png::EncodingError> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, frame.width, frame.height);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    // On screens this is as small as trying every filter, and flat colour costs it almost nothing.
    encoder.set_filter(png::Filter::Paeth);
    let mut writer = encoder.write_header()?;
    let mut stream = writer.stream_writer_with_size(1 << 16)?;
    let mut rgb = vec![0; frame.width as usize * 3];
    for row in frame.bgrx.chunks_exact(frame.width as usize * 4) {
        for (to, from) in rgb.as_chunks_mut::<3>().0.iter_mut().zip(row.as_chunks::<4>().0) {
            *to = [from[2], from[1], from[0]];
        }
        stream.write_all(&rgb)?;
    }
    stream.finish()?;
    writer.finish()?;
    Ok(file)
}

fn jpeg(frame: &Frame, quality: u8) -> std::result::Result<Vec<u8>, jpeg_encoder::EncodingError> {
    let mut file = Vec::new();
    let side = |length: u32| u16::try_from(length).unwrap_or(0);
    let (width, height) = (side(frame.width), side(frame.height));
    let encoder = jpeg_encoder::Encoder::new(&mut file, quality);
    encoder.encode(&frame.bgrx, width, height, jpeg_encoder::ColorType::Bgra)?;
    Ok(file)
}

#[cfg(test)]
mod tests {
    use deskrein_core::Rect;

    use super::*;

    fn noise(width: u32, height: u32) -> Frame {
        let mut state = 1u32;
        let next = |_| {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            (state >> 24) as u8
        };
        let area = Rect::sized(0, 0, width as i32, height as i32);
        Frame { area, width, height, bgrx: (0..width * height * 4).map(next).collect() }
    }

    #[test]
    fn a_png_holds_the_exact_colours() {
        let frame = noise(3, 2);
        let file = encode(&frame, Format::Auto, 85, true).unwrap().bytes;
        let mut rgb = [0; 18];
        png::Decoder::new(std::io::Cursor::new(file))
            .read_info()
            .unwrap()
            .next_frame(&mut rgb)
            .unwrap();
        let expected: Vec<u8> = frame.bgrx.chunks(4).flat_map(|p| [p[2], p[1], p[0]]).collect();
        assert_eq!(rgb[..], expected);
    }

    #[test]
    fn too_many_bytes_become_a_jpeg_or_a_smaller_png() {
        let frame = noise(800, 600);
        let open = encode(&frame, Format::Auto, 85, true).unwrap();
        assert_eq!((open.mime, open.mapping.width), ("image/jpeg", 800));
        let asked = encode(&frame, Format::Png, 85, true).unwrap();
        assert_eq!(asked.mime, "image/png");
        assert!(asked.mapping.width < 800);
        assert!(open.bytes.len().max(asked.bytes.len()) <= 700_000);
    }
}
