//! Desktop coordinates are Quartz's: points from the top left of the main display, y downwards.
//! AppKit, bitmap contexts and Vision count upwards from the bottom left.

use deskrein_core::{Display, Point, Rect};

/// `x`, `y`, `width` and `height`, as Apple's rectangles have them.
pub type Frame = [f64; 4];

/// The whole points nearest to the edges of `frame`.
pub fn rect([x, y, width, height]: Frame) -> Rect {
    let [left, top, right, bottom] = [x, y, x + width, y + height].map(|edge| edge.round() as i32);
    Rect::new(left, top, right, bottom)
}

pub fn frame(rect: Rect) -> Frame {
    [rect.left, rect.top, rect.width(), rect.height()].map(f64::from)
}

/// The point that a position lies in.
pub fn point(x: f64, y: f64) -> Point {
    Point::new(x.floor() as i32, y.floor() as i32)
}

/// `frame` with y running the other way, in a space that is `height` high. It is its own inverse.
pub fn flipped([x, y, width, own]: Frame, height: f64) -> Frame {
    [x, height - y - own, width, own]
}

pub fn dpi(points: usize, pixels: usize) -> u32 {
    (96 * pixels).checked_div(points).map_or(96, |dpi| dpi.max(96) as u32)
}

/// The work area of the display at `bounds`, from AppKit's whole and visible frame of each screen.
pub fn work_area(bounds: Rect, screens: &[(Frame, Frame)], main_height: f64) -> Rect {
    let quartz = |frame| rect(flipped(frame, main_height));
    let own = screens.iter().find(|(whole, _)| quartz(*whole) == bounds);
    own.and_then(|(_, visible)| quartz(*visible).intersect(bounds)).unwrap_or(bounds)
}

/// The display that has most of `area`.
pub fn display_of(area: Rect, displays: &[Display]) -> Option<&Display> {
    let shared = |display: &&Display| {
        display
            .bounds
            .intersect(area)
            .map_or(0, |it| i64::from(it.width()) * i64::from(it.height()))
    };
    displays.iter().rev().max_by_key(shared)
}

/// Where a window goes that fills `work_area` and was never seen at another size.
pub fn unzoomed(work_area: Rect) -> Rect {
    let (dx, dy) = (work_area.width() / 8, work_area.height() / 8);
    Rect::sized(work_area.left + dx, work_area.top + dy, 6 * dx, 6 * dy)
}

/// What one display gives to a picture.
#[derive(Debug, PartialEq)]
pub struct Piece {
    /// Its index among the displays.
    pub display: usize,
    /// The part to take, in points from that display's top left.
    pub source: Rect,
    /// Where it goes, in pixels from the picture's top left.
    pub target: Rect,
}

/// The size in pixels of a picture of `area`, at the finest scale that it touches, and its pieces.
pub fn plan(area: Rect, displays: &[Display]) -> ((u32, u32), Vec<Piece>) {
    let touched = || {
        let all = displays.iter().enumerate();
        all.filter_map(|(index, display)| Some((index, display, display.bounds.intersect(area)?)))
    };
    let scale = touched().map(|(_, display, _)| display.dpi.div_ceil(96)).max().unwrap_or(1) as i32;
    let piece = |(index, display, part): (usize, &Display, Rect)| Piece {
        display: index,
        source: part.shifted(-display.bounds.left, -display.bounds.top),
        target: magnified(part.shifted(-area.left, -area.top), scale),
    };
    let whole = magnified(area, scale);
    ((whole.width().max(1) as u32, whole.height().max(1) as u32), touched().map(piece).collect())
}

/// `rect` in units that are `factor` times as fine.
pub fn magnified(rect: Rect, factor: i32) -> Rect {
    let [left, top, right, bottom] =
        [rect.left, rect.top, rect.right, rect.bottom].map(|edge| edge.saturating_mul(factor));
    Rect::new(left, top, right, bottom)
}

/// The indicator is drawn at this many pixels a point on every display, and AppKit scales it.
pub const FINE: i32 = 2;

/// `display` as the indicator is laid out on it.
pub fn fine(display: Display) -> Display {
    let [bounds, work_area] = [display.bounds, display.work_area].map(|it| magnified(it, FINE));
    Display { bounds, work_area, dpi: 96 * FINE as u32, ..display }
}

/// AppKit's frame, in whole points, for a picture of `size` with its corner at the fine pixel `at`.
pub fn layer_frame(at: Point, (width, height): (i32, i32), main_height: f64) -> Frame {
    let [x, y, width, height] = [at.x, at.y, width + FINE - 1, height + FINE - 1];
    flipped([x, y, width, height].map(|length| length.div_euclid(FINE).into()), main_height)
}

/// AppKit's position for the middle of `point`.
pub fn upwards(point: Point, main_height: f64) -> (f64, f64) {
    (f64::from(point.x) + 0.5, main_height - f64::from(point.y) - 0.5)
}

/// The pixels of a picture of `size` that Vision means by a box in its unit square.
pub fn from_unit_square(unit: Frame, (width, height): (u32, u32)) -> Rect {
    let ([x, y, w, h], width, height) = (flipped(unit, 1.0), f64::from(width), f64::from(height));
    rect([x * width, y * height, w * width, h * height])
}

#[cfg(test)]
pub fn display(bounds: Rect, dpi: u32) -> Display {
    let work_area = Rect { top: bounds.top + 25, ..bounds };
    Display { device: String::new(), primary: bounds.left == 0, bounds, work_area, dpi }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn two() -> [Display; 2] {
        [
            display(Rect::sized(0, 0, 1440, 900), 192),
            display(Rect::sized(-1920, -300, 1920, 1080), 96),
        ]
    }

    #[test]
    fn a_screen_left_of_and_above_the_main_one_keeps_its_menu_bar_on_top() {
        let screens = [([-1920.0, 120.0, 1920.0, 1080.0], [-1920.0, 190.0, 1920.0, 985.0])];
        assert_eq!(work_area(two()[1].bounds, &screens, 900.0), Rect::new(-1920, -275, 0, 710));
        assert_eq!(work_area(two()[0].bounds, &screens, 900.0), two()[0].bounds);
        assert_eq!(point(-0.5, 3.9), Point::new(-1, 3));
        assert_eq!([dpi(1440, 2880), dpi(1920, 1920), dpi(0, 0)], [192, 96, 96]);
    }

    #[test]
    fn a_picture_across_two_scales_takes_the_finer() {
        let (size, pieces) = plan(Rect::new(-100, -50, 60, 50), &two());
        assert_eq!(size, (320, 200));
        let piece = |display, source, target| Piece { display, source, target };
        assert_eq!(
            pieces,
            [
                piece(0, Rect::new(0, 0, 60, 50), Rect::new(200, 100, 320, 200)),
                piece(1, Rect::new(1820, 250, 1920, 350), Rect::new(0, 0, 200, 200)),
            ]
        );
        assert_eq!(plan(Rect::sized(-500, 0, 30, 20), &two()).0, (30, 20));
        assert_eq!(display_of(Rect::new(-100, 0, 60, 50), &two()), Some(&two()[1]));
    }

    #[test]
    fn the_indicator_is_laid_out_in_fine_pixels_and_placed_in_points() {
        let [_, left] = two().map(fine);
        assert_eq!((left.bounds, left.dpi), (Rect::sized(-3840, -600, 3840, 2160), 192));
        assert_eq!(
            layer_frame(left.bounds.origin(), (3840, 9), 900.0),
            [-1920.0, 1195.0, 1920.0, 5.0]
        );
        assert_eq!(layer_frame(Point::new(-1, 0), (2, 2), 900.0), [-1.0, 899.0, 1.0, 1.0]);
        assert_eq!(upwards(Point::new(0, 0), 900.0), (0.5, 899.5));
        assert_eq!(unzoomed(Rect::sized(0, 20, 800, 400)), Rect::sized(100, 70, 600, 300));
    }

    #[test]
    fn visions_boxes_count_from_the_bottom() {
        assert_eq!(from_unit_square([0.1, 0.8, 0.5, 0.1], (200, 100)), Rect::new(20, 10, 120, 20));
    }

    proptest! {
        #![proptest_config(crate::rules::seeded())]

        #[test]
        fn pieces_stay_inside_their_picture_and_display(
            x in -2500..2000, y in -500..1200, w in 1..4000, h in 1..2000,
        ) {
            let (area, displays) = (Rect::sized(x, y, w, h), two());
            prop_assert_eq!(rect(flipped(flipped(frame(area), 900.0), 900.0)), area);
            let ((width, height), pieces) = plan(area, &displays);
            for Piece { display, source, target } in pieces {
                let (picture, own) = (Rect::sized(0, 0, width as i32, height as i32), displays[display].bounds);
                prop_assert_eq!(picture.intersect(target), Some(target));
                prop_assert_eq!(own.shifted(-own.left, -own.top).intersect(source), Some(source));
            }
        }
    }
}
