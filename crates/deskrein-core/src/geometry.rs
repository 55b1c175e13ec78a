//! Points and rectangles in pixels of the whole virtual desktop, which may be negative.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A point on the virtual desktop.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Point {
    /// Grows to the right.
    pub x: i32,
    /// Grows downwards.
    pub y: i32,
}

impl Point {
    /// The point at `x`, `y`.
    pub const fn new(x: i32, y: i32) -> Self {
        Self { x, y }
    }
}

impl fmt::Display for Point {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({},{})", self.x, self.y)
    }
}

/// A rectangle on the virtual desktop. Apps report any numbers, so the arithmetic saturates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rect {
    /// The first column inside.
    pub left: i32,
    /// The first row inside.
    pub top: i32,
    /// The first column outside.
    pub right: i32,
    /// The first row outside.
    pub bottom: i32,
}

impl Rect {
    /// The rectangle with these edges.
    pub const fn new(left: i32, top: i32, right: i32, bottom: i32) -> Self {
        Self { left, top, right, bottom }
    }

    /// The rectangle with this top-left corner and size.
    pub const fn sized(left: i32, top: i32, width: i32, height: i32) -> Self {
        Self::new(left, top, left.saturating_add(width), top.saturating_add(height))
    }

    /// Its width.
    pub const fn width(self) -> i32 {
        self.right.saturating_sub(self.left)
    }

    /// Its height.
    pub const fn height(self) -> i32 {
        self.bottom.saturating_sub(self.top)
    }

    /// Whether it holds no pixel.
    pub const fn is_empty(self) -> bool {
        self.width() <= 0 || self.height() <= 0
    }

    /// Its top-left corner.
    pub const fn origin(self) -> Point {
        Point::new(self.left, self.top)
    }

    /// Its middle pixel.
    pub const fn center(self) -> Point {
        Point::new(self.left + self.width() / 2, self.top + self.height() / 2)
    }

    /// Whether `point` is inside.
    pub const fn contains(self, point: Point) -> bool {
        self.left <= point.x && point.x < self.right && self.top <= point.y && point.y < self.bottom
    }

    /// The pixels in both, if any.
    pub fn intersect(self, other: Self) -> Option<Self> {
        let both = Self::new(
            self.left.max(other.left),
            self.top.max(other.top),
            self.right.min(other.right),
            self.bottom.min(other.bottom),
        );
        (!both.is_empty()).then_some(both)
    }

    /// The smallest rectangle around both.
    #[must_use]
    pub fn union(self, other: Self) -> Self {
        Self::new(
            self.left.min(other.left),
            self.top.min(other.top),
            self.right.max(other.right),
            self.bottom.max(other.bottom),
        )
    }

    /// The same size, moved by `dx`, `dy`.
    #[must_use]
    pub const fn shifted(self, dx: i32, dy: i32) -> Self {
        let (left, top) = (self.left.saturating_add(dx), self.top.saturating_add(dy));
        Self::sized(left, top, self.width(), self.height())
    }
}

impl fmt::Display for Rect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "({},{},{},{})", self.left, self.top, self.right, self.bottom)
    }
}
