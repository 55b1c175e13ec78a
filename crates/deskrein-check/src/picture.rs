//! The images in a reply.

use std::io::Cursor;

/// An encoded image.
#[derive(Clone)]
pub struct Image {
    /// Its declared type, such as `image/png`.
    pub mime: String,
    /// The file's bytes.
    pub bytes: Vec<u8>,
}

impl Image {
    /// An image file, typed by its first bytes.
    #[track_caller]
    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        let mime = match bytes[..] {
            [0x89, b'P', b'N', b'G', ..] => "image/png",
            [0xff, 0xd8, ..] => "image/jpeg",
            _ => panic!("{} bytes that are neither PNG nor JPEG", bytes.len()),
        };
        Self { mime: mime.into(), bytes }
    }

    /// Width and height, from the file's header.
    #[track_caller]
    pub fn size(&self) -> (u32, u32) {
        let short = |at: usize| u32::from(self.bytes[at]) << 8 | u32::from(self.bytes[at + 1]);
        if self.mime == "image/png" {
            return (short(16) << 16 | short(18), short(20) << 16 | short(22));
        }
        // JPEG segments, each with its length, up to the start of the frame.
        let mut at = 2;
        while !matches!(self.bytes[at + 1], 0xc0..=0xc2) {
            at += 2 + short(at + 2) as usize;
        }
        (short(at + 7), short(at + 5))
    }

    /// Its pixels.
    #[track_caller]
    pub fn pixels(&self) -> Pixels {
        if self.mime == "image/jpeg" {
            let mut decoder = zune_jpeg::JpegDecoder::new(Cursor::new(&self.bytes));
            let (bytes, (width, height)) = (decoder.decode().expect("JPEG data"), self.size());
            return Pixels { width, height, channels: 3, bytes };
        }
        let mut decoder = png::Decoder::new(Cursor::new(&self.bytes));
        decoder.set_transformations(png::Transformations::normalize_to_color8());
        let mut reader = decoder.read_info().expect("a PNG header");
        let mut bytes = vec![0; reader.output_buffer_size().expect("a PNG of sane size")];
        let frame = reader.next_frame(&mut bytes).expect("PNG data");
        let channels = frame.color_type.samples();
        assert!(channels >= 3, "a grey PNG");
        Pixels { width: frame.width, height: frame.height, channels, bytes }
    }
}

/// A decoded image.
#[derive(PartialEq, Eq)]
pub struct Pixels {
    /// Pixels across.
    pub width: u32,
    /// Pixels down.
    pub height: u32,
    channels: usize,
    bytes: Vec<u8>,
}

impl Pixels {
    /// From rows of blue, green, red and an unused byte.
    pub fn from_bgrx(width: u32, height: u32, bgrx: &[u8]) -> Self {
        let mut bytes = Vec::with_capacity(bgrx.len());
        for &[blue, green, red, _] in bgrx.as_chunks().0 {
            bytes.extend_from_slice(&[red, green, blue]);
        }
        Self { width, height, channels: 3, bytes }
    }

    /// As a PNG file.
    pub fn to_png(&self) -> Vec<u8> {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, self.width, self.height);
        encoder.set_color(if self.channels == 3 {
            png::ColorType::Rgb
        } else {
            png::ColorType::Rgba
        });
        encoder.write_header().and_then(|mut it| it.write_image_data(&self.bytes)).expect("a PNG");
        file
    }

    /// Red, green and blue at a point.
    #[track_caller]
    pub fn at(&self, x: u32, y: u32) -> [u8; 3] {
        assert!(x < self.width && y < self.height, "({x},{y}) is outside the image");
        let at = (y * self.width + x) as usize * self.channels;
        [self.bytes[at], self.bytes[at + 1], self.bytes[at + 2]]
    }

    /// The middle of the first solid 8 by 8 patch of `colour` and the area around it: a model's
    /// way of picking a point. Lossy compression and noise do not mislead it.
    pub fn find(&self, colour: [u8; 3]) -> Option<(u32, u32)> {
        const PATCH: u32 = 8;
        let is = |x, y| {
            x < self.width
                && y < self.height
                && self.at(x, y).iter().zip(colour).all(|(a, b)| a.abs_diff(b) < 40)
        };
        let solid = |x, y| (0..PATCH * PATCH).all(|i| is(x + i % PATCH, y + i / PATCH));
        let across = |y| (0..self.width).step_by(2).map(move |x| (x, y));
        let (x, y) = (0..self.height).step_by(2).flat_map(across).find(|&(x, y)| solid(x, y))?;
        let width = (x..).take_while(|&x| is(x, y + PATCH / 2)).count() as u32;
        let height = (y..).take_while(|&y| is(x + PATCH / 2, y)).count() as u32;
        Some((x + width / 2, y + height / 2))
    }
}
