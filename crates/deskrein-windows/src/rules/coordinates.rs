//! The sums between desktop pixels and the units that Windows and its apps use.

use deskrein_core::{Point, Rect};

/// `point` in the 0 to 65535 of an absolute mouse move over `desktop`.
///
/// It aims at the middle of the pixel, which Windows' rounding down maps back to that pixel.
pub fn normalised(point: Point, desktop: Rect) -> (i32, i32) {
    let along = |at: i32, start: i32, length: i32| {
        let offset = i64::from(at) - i64::from(start);
        ((offset * 65536 + 32768) / i64::from(length.max(1))).clamp(0, 65535) as i32
    };
    (along(point.x, desktop.left, desktop.width()), along(point.y, desktop.top, desktop.height()))
}

/// `rect` unless it is empty or where Windows parks minimised windows.
pub fn placed(rect: Rect) -> Option<Rect> {
    let parked = rect.left <= -30000 && rect.top <= -30000;
    (!rect.is_empty() && !parked).then_some(rect)
}

/// The window rectangle that shows as `wanted`, given the `outer` and `visible` ones it has now.
pub fn with_invisible_border(wanted: Rect, outer: Rect, visible: Rect) -> Rect {
    Rect::new(
        wanted.left.saturating_add(outer.left - visible.left),
        wanted.top.saturating_add(outer.top - visible.top),
        wanted.right.saturating_add(outer.right - visible.right),
        wanted.bottom.saturating_add(outer.bottom - visible.bottom),
    )
}

/// The `SB_` command that brings the middle of `target` nearer to `view`; `None` once it is inside.
pub fn scroll_step(target: Rect, view: Rect, vertical: bool) -> Option<usize> {
    let middle = target.center();
    let (at, start, end) = if vertical {
        (middle.y, view.top, view.bottom)
    } else {
        (middle.x, view.left, view.right)
    };
    let (forward, distance) = if at < start { (false, start - at) } else { (true, at - end + 1) };
    // A line back, a line on, a page back, a page on.
    (distance > 0).then_some(usize::from(forward) + 2 * usize::from(distance >= end - start))
}

/// From the coordinates that an app believes in to desktop pixels. They differ where Windows
/// stretches an app that does not know the monitor's DPI.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stretch {
    /// A point in the app's coordinates, and the same point on the desktop.
    pub anchor: (Point, Point),
    pub factor: f64,
}

impl Stretch {
    pub const NONE: Self = Self { anchor: (Point::new(0, 0), Point::new(0, 0)), factor: 1.0 };

    /// For an app that says `claimed` of its `client` area. Windows may have corrected that already.
    pub fn measured(claimed: Rect, client: Rect, factor: f64) -> Self {
        let miss = |by: f64| (f64::from(claimed.width()) * by - f64::from(client.width())).abs();
        if miss(factor) < miss(1.0) {
            Self { anchor: (claimed.origin(), client.origin()), factor }
        } else {
            Self::NONE
        }
    }

    pub fn to_desktop(self, rect: Rect) -> Rect {
        let (from, to) = self.anchor;
        let start = scaled(rect.origin(), from, to, self.factor);
        let end = scaled(Point::new(rect.right, rect.bottom), from, to, self.factor);
        Rect::new(start.x, start.y, end.x, end.y)
    }

    pub fn to_app(self, point: Point) -> Point {
        scaled(point, self.anchor.1, self.anchor.0, self.factor.recip())
    }
}

fn scaled(point: Point, from: Point, to: Point, factor: f64) -> Point {
    let along = |at: i32, from: i32, to: i32| {
        (f64::from(to) + (f64::from(at) - f64::from(from)) * factor).round() as i32
    };
    Point::new(along(point.x, from.x, to.x), along(point.y, from.y, to.y))
}

/// Copies the pixels that `source` and `target` share. Rows of `from` are `pitch` bytes apart.
pub fn copy_pixels(from: &[u8], pitch: usize, source: Rect, to: &mut [u8], target: Rect) {
    let Some(shared) = source.intersect(target) else { return };
    let length = shared.width() as usize * 4;
    let offset = |area: Rect, pitch: usize, y: i32| {
        (y - area.top) as usize * pitch + (shared.left - area.left) as usize * 4
    };
    for y in shared.top..shared.bottom {
        let row = &from[offset(source, pitch, y)..][..length];
        to[offset(target, target.width() as usize * 4, y)..][..length].copy_from_slice(row);
    }
}

/// Whether a capture came out all black, which is how its methods fail without saying so.
pub fn is_blank(bgrx: &[u8]) -> bool {
    bgrx.chunks_exact(4).all(|pixel| pixel[..3] == [0; 3])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn every_column_of_any_desktop_is_hit(left in -16000..=0, width in 640..20000) {
            let desktop = Rect::sized(left, -200, width, 1080);
            for x in desktop.left..desktop.right {
                let (sent, _) = normalised(Point::new(x, 0), desktop);
                assert_eq!(left + ((i64::from(sent) * i64::from(width)) >> 16) as i32, x);
            }
        }
    }

    #[test]
    fn a_stretched_app_is_corrected_once_and_only_once() {
        let client = Rect::sized(-1500, 300, 600, 300);
        let stretch = Stretch::measured(Rect::sized(-1640, 200, 400, 200), client, 1.5);
        let button = stretch.to_desktop(Rect::sized(-1630, 220, 80, 20));
        assert_eq!(button, Rect::sized(-1485, 330, 120, 30));
        assert_eq!(stretch.to_app(button.origin()), Point::new(-1630, 220));
        assert_eq!(Stretch::measured(client, client, 1.5), Stretch::NONE);
    }

    #[test]
    fn scrolling_goes_by_pages_and_then_by_lines() {
        let step =
            |top| scroll_step(Rect::sized(0, top, 10, 10), Rect::sized(0, 0, 100, 100), true);
        assert_eq!([-300, -20, 50, 95, 300].map(step), [Some(2), Some(0), None, Some(1), Some(3)]);
    }

    #[test]
    fn a_window_is_placed_by_what_the_eye_sees() {
        let (outer, visible) = (Rect::new(93, 100, 507, 407), Rect::new(100, 100, 500, 400));
        let placed = with_invisible_border(Rect::new(0, 0, 800, 600), outer, visible);
        assert_eq!(placed, Rect::new(-7, 0, 807, 607));
    }

    #[test]
    fn a_region_across_two_monitors_takes_its_part_of_each() {
        let mut region = [0; 8];
        let target = Rect::new(-1, 1, 1, 2);
        let padded = |first: u8| (first..first + 24).collect::<Vec<u8>>();
        copy_pixels(&padded(0), 12, Rect::new(-2, 0, 0, 2), &mut region, target);
        copy_pixels(&padded(100), 12, Rect::new(0, 0, 2, 2), &mut region, target);
        assert_eq!(region, [16, 17, 18, 19, 112, 113, 114, 115]);
    }
}
