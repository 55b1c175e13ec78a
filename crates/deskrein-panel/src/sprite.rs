//! Pictures with transparency, painted from distances to a shape.

use deskrein_core::{Point, Rect};

use crate::Mask;

/// What the desktop can show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Look {
    /// Any degree of transparency.
    Blended,
    /// A pixel is there or it is not, as on X11 without a compositor.
    Solid,
}

/// Red, green and blue, from 0 to 255.
#[derive(Clone, Copy)]
pub(crate) struct Colour([f32; 3]);

impl Colour {
    pub const fn hex(rgb: u32) -> Self {
        Self([(rgb >> 16 & 0xff) as f32, (rgb >> 8 & 0xff) as f32, (rgb & 0xff) as f32])
    }

    pub fn towards(self, other: Self, share: f32) -> Self {
        Self([0, 1, 2].map(|i| self.0[i] + (other.0[i] - self.0[i]) * share))
    }
}

/// One pixel being painted, in coats. Its colour is premultiplied.
#[derive(Clone, Copy, Default)]
pub(crate) struct Paint {
    colour: [f32; 3],
    alpha: f32,
}

impl Paint {
    #[must_use]
    pub fn coat(self, colour: Colour, alpha: f32) -> Self {
        Self {
            colour: [0, 1, 2].map(|i| colour.0[i] * alpha + self.colour[i] * (1.0 - alpha)),
            alpha: alpha + self.alpha * (1.0 - alpha),
        }
    }

    fn unpack(pixel: u32) -> Self {
        Self { colour: Colour::hex(pixel).0, alpha: (pixel >> 24) as f32 / 255.0 }
    }

    fn pack(self) -> u32 {
        let [red, green, blue] = self.colour.map(|part| (part + 0.5) as u8);
        u32::from_be_bytes([(self.alpha * 255.0 + 0.5) as u8, red, green, blue])
    }
}

/// How much of a pixel lies in a shape whose edge is `distance` away; inside is negative.
pub(crate) fn inside(distance: f32) -> f32 {
    (0.5 - distance).clamp(0.0, 1.0)
}

/// The distance from `x`, `y` to the edge of `rect` with round corners; inside is negative.
pub(crate) fn to_box(rect: Rect, radius: f32, x: f32, y: f32) -> f32 {
    let beyond = |at: f32, low: i32, high: i32| (low as f32 - at).max(at - high as f32) + radius;
    let (across, down) = (beyond(x, rect.left, rect.right), beyond(y, rect.top, rect.bottom));
    let corner = across > 0.0 && down > 0.0;
    (if corner { (across * across + down * down).sqrt() } else { across.max(down) }) - radius
}

/// A pixel by which a capture can tell whether a sprite is still on the screen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Probe {
    /// Where it is in the sprite.
    pub at: Point,
    /// Its colour, as `0xRRGGBB`.
    pub colour: u32,
}

/// A picture.
pub struct Sprite {
    /// Pixels in a row.
    pub width: i32,
    /// Rows.
    pub height: i32,
    /// `0xAARRGGBB` with premultiplied colours, rows from the top.
    pub pixels: Vec<u32>,
}

impl Sprite {
    pub(crate) fn filled(width: i32, height: i32, rgb: u32) -> Self {
        Self { width, height, pixels: vec![0xff00_0000 | rgb; (width * height) as usize] }
    }

    /// The picture of `area`, with what `paint` gives for the middle of each pixel.
    pub(crate) fn painted(area: Rect, paint: impl Fn(f32, f32) -> Paint) -> Self {
        let mut pixels = Vec::with_capacity((area.width() * area.height()) as usize);
        for y in area.top..area.bottom {
            let row = (area.left..area.right).map(|x| paint(x as f32 + 0.5, y as f32 + 0.5).pack());
            pixels.extend(row);
        }
        Self { width: area.width(), height: area.height(), pixels }
    }

    /// Coats the pixels of `area` with `colour`, each as thickly as `alpha` says.
    fn coat(&mut self, area: Rect, colour: Colour, alpha: impl Fn(i32, i32) -> f32) {
        let Some(area) = area.intersect(Rect::new(0, 0, self.width, self.height)) else { return };
        for y in area.top..area.bottom {
            for x in area.left..area.right {
                let (alpha, pixel) = (alpha(x, y), &mut self.pixels[(y * self.width + x) as usize]);
                if alpha > 0.0 {
                    *pixel = Paint::unpack(*pixel).coat(colour, alpha).pack();
                }
            }
        }
    }

    pub(crate) fn fill(&mut self, rect: Rect, radius: i32, colour: Colour) {
        let cover = |x, y| inside(to_box(rect, radius as f32, x as f32 + 0.5, y as f32 + 0.5));
        self.coat(rect, colour, cover);
    }

    /// Writes a line of text from `left` on, with its middle at the height `middle`.
    pub(crate) fn write(&mut self, line: &Mask, left: i32, middle: i32, colour: Colour) {
        let area = Rect::sized(left, middle - line.height / 2, line.width, line.height);
        self.coat(area, colour, |x, y| {
            f32::from(line.coverage[((y - area.top) * line.width + x - area.left) as usize]) / 255.0
        });
    }

    /// Lays `other` over it.
    pub(crate) fn lay(&mut self, other: &Self, at: Point) {
        for (pixel, index) in other.pixels.iter().zip(0..) {
            let (x, y) = (at.x + index % other.width, at.y + index / other.width);
            let [alpha, rest @ ..] = straight(*pixel);
            let colour = Colour(rest.map(f32::from));
            self.coat(Rect::sized(x, y, 1, 1), colour, |_, _| f32::from(alpha) / 255.0);
        }
    }

    /// As `look` can show it.
    pub(crate) fn seen_as(mut self, look: Look) -> Self {
        if look == Look::Solid {
            for pixel in self.pixels.iter_mut().filter(|pixel| **pixel >> 24 != 0xff) {
                let whole = || u32::from_be_bytes(straight(*pixel)) | 0xff00_0000;
                *pixel = if *pixel >> 24 < 0x80 { 0 } else { whole() };
            }
        }
        self
    }

    /// Alpha, red, green and blue of each pixel, not premultiplied, as icons have them.
    pub fn straight(&self) -> impl Iterator<Item = [u8; 4]> {
        self.pixels.iter().copied().map(straight)
    }

    /// The runs of pixels that are not clear, row by row. Rows that are alike are joined.
    pub fn shape(&self) -> Vec<Rect> {
        let (mut shape, mut band) = (Vec::<Rect>::new(), 0);
        for (row, y) in self.pixels.chunks(self.width as usize).zip(0..) {
            let (start, mut x) = (shape.len(), 0);
            for run in row.chunk_by(|a, b| (*a == 0) == (*b == 0)) {
                if run[0] != 0 {
                    shape.push(Rect::sized(x, y, run.len() as i32, 1));
                }
                x += run.len() as i32;
            }
            let sides = |run: &Rect| (run.left, run.right);
            if shape[band..start].iter().map(sides).eq(shape[start..].iter().map(sides)) {
                shape.truncate(start);
                shape[band..].iter_mut().for_each(|run| run.bottom += 1);
            } else {
                band = start;
            }
        }
        shape
    }

    /// An opaque pixel near its middle. Ours have colours that a desktop is unlikely to have there.
    pub fn probe(&self) -> Option<Probe> {
        let (count, width) = (self.pixels.len(), self.width as usize);
        let middle = self.height as usize / 2 * width;
        let index = (middle..count).chain(0..middle).find(|&at| self.pixels[at] >> 24 == 0xff)?;
        let at = Point::new((index % width) as i32, (index / width) as i32);
        Some(Probe { at, colour: self.pixels[index] & 0xff_ffff })
    }
}

fn straight(pixel: u32) -> [u8; 4] {
    let [alpha, red, green, blue] = pixel.to_be_bytes();
    let whole = |part: u8| (u32::from(part) * 255 / u32::from(alpha.max(1))).min(255) as u8;
    [alpha, whole(red), whole(green), whole(blue)]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_shape_holds_each_painted_pixel_once(pixels in prop::collection::vec(0..2u32, 24)) {
            let sprite = Sprite { width: 3, height: 8, pixels };
            let shape = sprite.shape();
            for (pixel, at) in sprite.pixels.iter().zip(0..) {
                let runs = shape.iter().filter(|run| run.contains(Point::new(at % 3, at / 3)));
                prop_assert_eq!(runs.count() as u32, *pixel);
            }
        }
    }
}
