//! The format of a video stream, in the binary form that PipeWire calls POD.
//!
//! A value is its body's length, its type, and the body padded to eight bytes. An object's body is
//! its kind, its purpose, and for each property a key, flags and a value.

/// The parameter that tells the format agreed on, and the one that lists those wanted.
pub(super) const FORMAT: u32 = 4;
const FORMATS: u32 = 3;

const ID: u32 = 3;
const OBJECT: u32 = 15;
const CHOICE: u32 = 19;
const ONE_OF: u32 = 3;
const FORMAT_OBJECT: u32 = 0x4_0003;

const MEDIA_TYPE: u32 = 1;
const MEDIA_SUBTYPE: u32 = 2;
const PIXELS: u32 = 0x2_0001;
const SIZE: u32 = 0x2_0003;
const VIDEO: u32 = 2;
const RAW: u32 = 1;
const RGBX: u32 = 7;
const BGRX: u32 = 8;
const RGBA: u32 = 11;
const BGRA: u32 = 12;

const LONGEST_SIDE: u32 = 1 << 15;

/// Raw video of any size in memory, with four bytes a pixel.
pub(super) fn wanted_formats() -> Vec<u64> {
    let id = |key, id| [key, 0, 4, ID, id, 0];
    // The first of a choice is the one preferred.
    let pixels = [PIXELS, 0, 36, CHOICE, ONE_OF, 0, 4, ID, BGRX, BGRX, BGRA, RGBX, RGBA, 0];
    let body =
        [&[FORMAT_OBJECT, FORMATS][..], &id(MEDIA_TYPE, VIDEO), &id(MEDIA_SUBTYPE, RAW), &pixels]
            .concat();
    let words = [&[4 * body.len() as u32, OBJECT][..], &body].concat();
    let bytes: Vec<u8> = words.into_iter().flat_map(u32::to_ne_bytes).collect();
    bytes.as_chunks().0.iter().map(|eight| u64::from_ne_bytes(*eight)).collect()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Format {
    pub width: u32,
    pub height: u32,
    red_first: bool,
}

/// The body of the property `key` of `object`, or of the first of its choices.
fn property(object: &[u32], key: u32) -> Option<&[u32]> {
    let mut rest = object.get(4..)?;
    loop {
        let ([own, _, length, kind], after) = rest.split_first_chunk()?;
        let body = after.get(..*length as usize / 4)?;
        if *own == key {
            return if *kind == CHOICE { body.get(4..) } else { Some(body) };
        }
        rest = after.get((*length as usize).div_ceil(8) * 2..)?;
    }
}

impl Format {
    pub fn read(object: &[u32]) -> Option<Self> {
        let red_first = match *property(object, PIXELS)?.first()? {
            BGRX | BGRA => false,
            RGBX | RGBA => true,
            _ => return None,
        };
        let &[width, height] = property(object, SIZE)?.first_chunk()?;
        let sane = [width, height].iter().all(|side| (1..=LONGEST_SIDE).contains(side));
        sane.then_some(Self { width, height, red_first })
    }

    /// The picture in `bytes` as a frame holds it; `None` if they are too few.
    pub fn pixels(self, bytes: &[u8], stride: i32) -> Option<Vec<u8>> {
        let (row, height) = (self.width as usize * 4, self.height as usize);
        let stride = usize::try_from(stride).ok()?.max(row);
        let bytes = bytes.get(..stride.checked_mul(height - 1)?.checked_add(row)?)?;
        let mut pixels = Vec::with_capacity(row * height);
        bytes.chunks(stride).for_each(|line| pixels.extend_from_slice(&line[..row]));
        if self.red_first {
            pixels.chunks_exact_mut(4).for_each(|pixel| pixel.swap(0, 2));
        }
        Some(pixels)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[rustfmt::skip]
    const AGREED: [u32; 26] = [
        96, OBJECT, FORMAT_OBJECT, FORMAT,
        MEDIA_TYPE, 0, 4, ID, VIDEO, 0,
        PIXELS, 0, 20, CHOICE, 0, 0, 4, ID, RGBA, 0,
        SIZE, 0, 8, 10, 1, 2,
    ];

    #[test]
    fn padded_rows_with_red_first_become_a_frames_pixels() {
        let (format, bytes) = (Format::read(&AGREED).unwrap(), [1, 2, 3, 4, 0, 0, 5, 6, 7, 8]);
        assert_eq!(format.pixels(&bytes, 6), Some(vec![3, 2, 1, 4, 7, 6, 5, 8]));
        assert_eq!(format.pixels(&bytes[..9], 6), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_damaged_format_gives_a_whole_picture_or_none(
            at in 0..26usize, word in prop_oneof![0..40u32, any::<u32>()], stride in -4..40i32,
        ) {
            let mut words = AGREED;
            words[at] = word;
            if let Some(format) = Format::read(&words)
                && let Some(pixels) = format.pixels(&[0; 64], stride)
            {
                prop_assert_eq!(pixels.len() as u32, 4 * format.width * format.height);
            }
        }
    }
}
