//! What is drawn over a picture: numbered boxes, a grid, the pointer. Drawn after scaling, so that
//! the numbers stay legible.

use deskrein_core::backend::Frame;
use deskrein_core::{Point, Rect};
use font8x8::legacy::BASIC_LEGACY;

use crate::scale::Mapping;

/// Blue, green, red.
type Colour = [u8; 3];

const WHITE: Colour = [255; 3];
const GRID: Colour = [150; 3];
/// Dark enough for white digits, and told apart from each other.
const PALETTE: [Colour; 6] =
    [[40, 30, 200], [180, 80, 10], [40, 120, 10], [160, 20, 130], [0, 90, 170], [120, 110, 0]];

const GLYPH_WIDTH: i32 = 8;
const GLYPH_HEIGHT: i32 = 11;

/// Draws a box around `bounds` with `number` at its corner.
pub fn mark_element(frame: &mut Frame, bounds: Rect, number: u64) {
    let mapping = Mapping::of(frame);
    let from = mapping.to_image(bounds.origin());
    let to = mapping.to_image(Point::new(bounds.right - 1, bounds.bottom - 1));
    let colour = PALETTE[(number % PALETTE.len() as u64) as usize];
    for y in [from.y, to.y] {
        fill(frame, Rect::new(from.x, y, to.x + 1, y + 1), colour);
    }
    for x in [from.x, to.x] {
        fill(frame, Rect::new(x, from.y, x + 1, to.y + 1), colour);
    }
    // At the right end, where it hides the least of a label.
    let digits = number.to_string();
    let width = digits.len() as i32 * GLYPH_WIDTH + 2;
    let left = (to.x + 1 - width).min(frame.width as i32 - width).max(0);
    let top = (from.y - GLYPH_HEIGHT / 2).max(0);
    fill(frame, Rect::sized(left, top, width, GLYPH_HEIGHT + 2), colour);
    for (place, digit) in digits.bytes().enumerate() {
        for y in 0..GLYPH_HEIGHT {
            let row = BASIC_LEGACY[usize::from(digit)][(y * 7 / GLYPH_HEIGHT) as usize];
            for x in (0..GLYPH_WIDTH).filter(|x| row >> x & 1 == 1) {
                fill(
                    frame,
                    Rect::sized(left + 1 + place as i32 * GLYPH_WIDTH + x, top + 1 + y, 1, 1),
                    WHITE,
                );
            }
        }
    }
}

/// Draws lines that divide the picture into `columns` by `rows` cells.
pub fn mark_grid(frame: &mut Frame, columns: u32, rows: u32) {
    let (width, height) = (frame.width, frame.height);
    for x in (1..columns).map(|column| width * column / columns) {
        fill(frame, Rect::sized(x as i32, 0, 1, height as i32), GRID);
    }
    for y in (1..rows).map(|row| height * row / rows) {
        fill(frame, Rect::sized(0, y as i32, width as i32, 1), GRID);
    }
}

/// Draws a cross where the pointer is.
pub fn mark_pointer(frame: &mut Frame, pointer: Point) {
    let at = Mapping::of(frame).to_image(pointer);
    for (reach, thickness, colour) in [(11, 2, WHITE), (10, 1, [0, 0, 255])] {
        for (dx, dy) in [(reach, thickness), (thickness, reach)] {
            fill(frame, Rect::new(at.x - dx, at.y - dy, at.x + dx + 1, at.y + dy + 1), colour);
        }
    }
}

/// Fills `pixels`, given in the picture's own coordinates, as far as they lie in it.
fn fill(frame: &mut Frame, pixels: Rect, colour: Colour) {
    let whole = Rect::sized(0, 0, frame.width as i32, frame.height as i32);
    let Some(pixels) = pixels.intersect(whole) else { return };
    for y in pixels.top..pixels.bottom {
        let start = (y as usize * frame.width as usize + pixels.left as usize) * 4;
        for pixel in frame.bgrx[start..][..pixels.width() as usize * 4].chunks_exact_mut(4) {
            pixel[..3].copy_from_slice(&colour);
        }
    }
}
