//! A coarse copy of a picture. Where windows have no places, only pixels tell that one has moved.

use deskrein_core::backend::Frame;
use deskrein_core::{Point, Rect};

/// The side of a cell, in the desktop's units.
const CELL: i32 = 4;
/// How far around a point the screen is compared.
const REACH: i32 = 32;
/// A smaller change of brightness is a highlight under the pointer.
const HIGHLIGHT: u8 = 32;
/// One in this many cells may change, as with a caret.
const TOLERATED: usize = 16;

/// The brightness of each whole cell of a grid that starts at the desktop's origin.
pub(crate) struct Glance {
    cells: Rect,
    brightness: Vec<u8>,
}

impl Glance {
    pub fn of(frame: &Frame) -> Self {
        let (area, floor) = (frame.area, |at: i32| at.div_euclid(CELL));
        let (left, top) = (floor(area.left + CELL - 1), floor(area.top + CELL - 1));
        let cells = Rect::new(left, top, floor(area.right), floor(area.bottom));
        let green = |x: i32, y: i32| {
            let x = (x - area.left) as usize * frame.width as usize / area.width() as usize;
            let y = (y - area.top) as usize * frame.height as usize / area.height() as usize;
            i32::from(frame.bgrx[(y * frame.width as usize + x) * 4 + 1])
        };
        // The diagonal meets every upright and level line.
        let cell = |x, y| (0..CELL).map(|by| green(x * CELL + by, y * CELL + by)).sum::<i32>();
        let row = |y| (cells.left..cells.right).map(move |x| (cell(x, y) / CELL) as u8);
        Self { cells, brightness: (cells.top..cells.bottom).flat_map(row).collect() }
    }

    /// The part of the screen that decides whether `point` still means the same.
    pub fn around(point: Point) -> Rect {
        Rect::sized(point.x - REACH, point.y - REACH, 2 * REACH, 2 * REACH)
    }

    fn at(&self, x: i32, y: i32) -> u8 {
        self.brightness[((y - self.cells.top) * self.cells.width() + x - self.cells.left) as usize]
    }

    /// Whether the two show something else where they overlap.
    pub fn differs(&self, other: &Self) -> bool {
        let Some(both) = self.cells.intersect(other.cells) else { return false };
        let all =
            (both.top..both.bottom).flat_map(|y| (both.left..both.right).map(move |x| (x, y)));
        let changed = all.filter(|&(x, y)| self.at(x, y).abs_diff(other.at(x, y)) > HIGHLIGHT);
        changed.count() * TOLERATED > (both.width() * both.height()) as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn glance(area: Rect, scale: i32, shade: impl Fn(i32, i32) -> u8) -> Glance {
        let (width, height) = (area.width() * scale, area.height() * scale);
        let pixel =
            |at: i32| [shade(area.left + at % width / scale, area.top + at / width / scale); 4];
        let bgrx = (0..width * height).flat_map(pixel).collect();
        Glance::of(&Frame { area, width: width as u32, height: height as u32, bgrx })
    }

    #[test]
    fn a_moved_button_differs_and_a_highlight_or_caret_does_not() {
        let button =
            |x, y| if Rect::sized(0, 10, 60, 24).contains(Point::new(x, y)) { 60 } else { 220 };
        let (before, near) =
            (glance(Rect::new(-101, -50, 200, 99), 2, button), Glance::around(Point::new(31, 22)));
        assert!(before.differs(&glance(near, 1, |x, y| button(x, y - 12))));
        assert!(!before.differs(&glance(near, 1, |x, y| button(x, y) + 20)));
        assert!(!before.differs(&glance(near, 1, |x, y| if x == 30 && y > 10 && y < 34 {
            255
        } else {
            button(x, y)
        })));
    }
}
