//! How each part of the indicator looks.

use deskrein_core::backend::TrayState;
use deskrein_core::{Point, Rect};

use crate::sprite::{Colour, Paint, inside, to_box};
use crate::text::{fit, plain};
use crate::{Font, Look, Sprite, Typeface, scaled};

const WHITE: Colour = Colour::hex(0xffffff);
const NIGHT: Colour = Colour::hex(0x15171f);
const AMBER: Colour = Colour::hex(0xf2a93b);
/// The colours of an agent at work, from the upper left to the lower right.
const SWEEP: [Colour; 4] =
    [Colour::hex(0xc257f5), Colour::hex(0x7563ff), Colour::hex(0x2f8dff), Colour::hex(0x1fcbe8)];

fn sweep(share: f32) -> Colour {
    let place = share.clamp(0.0, 0.999) * 3.0;
    let stop = place as usize;
    SWEEP[stop].towards(SWEEP[stop + 1], place - stop as f32)
}

/// The sweep's colour at `x`, `y` of `rect`.
fn sweep_over(rect: Rect, x: f32, y: f32) -> Colour {
    let across = (x - rect.left as f32) / rect.width() as f32;
    sweep(0.62 * across + 0.38 * (y - rect.top as f32) / rect.height() as f32)
}

/// Light that is whole at its source and gone at `reach`.
fn glow(distance: f32, reach: f32) -> f32 {
    let left = (1.0 - distance / reach).clamp(0.0, 1.0);
    left * left * (0.35 + 0.65 * left)
}

fn grown(rect: Rect, by: i32) -> Rect {
    Rect::new(rect.left - by, rect.top - by, rect.right + by, rect.bottom + by)
}

/// Something that runs round a rectangle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Frame {
    Outline,
    Border,
    Flash,
}

impl Frame {
    /// The top, bottom, left and right strip that it needs round `rect`.
    pub fn strips(self, rect: Rect, dpi: u32, look: Look) -> [Rect; 4] {
        let (outwards, inwards) = match (self, look) {
            (Self::Border, Look::Blended) => (0, 34),
            (Self::Border, Look::Solid) => (0, 9),
            (Self::Outline, Look::Blended) => (14, 4),
            (Self::Outline, Look::Solid) => (3, 3),
            (Self::Flash, Look::Blended) => (0, 44),
            (Self::Flash, Look::Solid) => (0, 12),
        };
        let outer = grown(rect, scaled(outwards, dpi));
        let most = rect.width().min(rect.height()) / 2;
        let inner = grown(rect, -scaled(inwards, dpi).min(most));
        [
            Rect { bottom: inner.top, ..outer },
            Rect { top: inner.bottom, ..outer },
            Rect { left: outer.left, right: inner.left, ..inner },
            Rect { left: inner.right, right: outer.right, ..inner },
        ]
    }

    fn draw(self, rect: Rect, part: Rect, dpi: u32, look: Look) -> Sprite {
        let (unit, blended) = (scaled(96, dpi) as f32 / 96.0, look == Look::Blended);
        // The glows of two sides add up in a corner, which rounds it.
        let from_sides = |x: f32, y: f32, reach: f32| {
            let across = (x - rect.left as f32).min(rect.right as f32 - x);
            let down = (y - rect.top as f32).min(rect.bottom as f32 - y);
            1.0 - (1.0 - glow(across, reach * unit)) * (1.0 - glow(down, reach * unit))
        };
        let rim = |width: i32, x, y| 1.0 - inside(to_box(grown(rect, -width), 10.0 * unit, x, y));
        let (thin, thick, wide) = (scaled(2, dpi), scaled(4, dpi), scaled(8, dpi));
        match self {
            Self::Border if blended => Sprite::painted(part, |x, y| {
                let colour = sweep_over(rect, x, y);
                let light = Paint::default().coat(colour, 0.78 * from_sides(x, y, 34.0));
                light.coat(colour.towards(WHITE, 0.22), rim(thin, x, y))
            }),
            Self::Border => Sprite::painted(part, |x, y| {
                let colour = sweep_over(rect, x, y);
                let edge = Paint::default().coat(colour.towards(WHITE, 0.55), rim(thick + 1, x, y));
                edge.coat(colour, rim(thick, x, y))
            }),
            Self::Outline => Sprite::painted(part, |x, y| {
                let (colour, away) = (sweep_over(rect, x, y), to_box(rect, 5.0 * unit, x, y));
                let shine = if blended { glow(away, 14.0 * unit) * inside(-away) } else { 0.0 };
                let line = inside((away - unit).abs() - 1.5 * unit);
                Paint::default().coat(colour, 0.55 * shine).coat(colour, line)
            }),
            Self::Flash => Sprite::painted(part, |x, y| {
                let (pale, width) = (Colour::hex(0xe3f1fd), if blended { thin } else { wide });
                let shine = if blended { 0.8 * from_sides(x, y, 44.0) } else { 0.0 };
                Paint::default().coat(pale, shine).coat(pale, rim(width, x, y))
            }),
        }
    }
}

/// All that a sprite depends on, so that one which is still right is not drawn again.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Art {
    /// The `part` of a frame round a rectangle of `size` at the origin.
    Strip {
        frame: Frame,
        size: Point,
        part: Rect,
    },
    Aura,
    Notice {
        headline: String,
        hint: String,
        working: bool,
        room: i32,
    },
}

impl Art {
    pub fn draw(&self, dpi: u32, look: Look, face: &mut dyn Typeface) -> Sprite {
        let sprite = match self {
            Self::Strip { frame, size, part } => {
                frame.draw(Rect::new(0, 0, size.x, size.y), *part, dpi, look)
            }
            Self::Aura => aura(dpi, look),
            Self::Notice { headline, hint, working, room } => {
                notice([headline, hint], *working, *room, dpi, look, face)
            }
        };
        sprite.seen_as(look)
    }
}

fn aura(dpi: u32, look: Look) -> Sprite {
    let (half, unit) = (scaled(36, dpi), scaled(96, dpi) as f32 / 96.0);
    let (area, ring) = (Rect::new(-half, -half, half, half), 19.0 * unit);
    Sprite::painted(area, |x, y| {
        let (colour, away) = (sweep(0.5 + (x + y) / (3.0 * ring)), (x * x + y * y).sqrt() - ring);
        let under = match look {
            Look::Blended if away < 0.0 => (colour, 0.1 + 0.35 * glow(-away, ring)),
            Look::Blended => (colour, 0.45 * glow(away, 17.0 * unit)),
            Look::Solid => (colour.towards(WHITE, 0.7), inside(away.abs() - 2.4 * unit)),
        };
        Paint::default().coat(under.0, under.1).coat(colour, inside(away.abs() - 1.4 * unit))
    })
}

/// A dark pill with an icon, the headline and the hint, no wider than `room`.
fn notice(
    [headline, hint]: [&str; 2],
    working: bool,
    room: i32,
    dpi: u32,
    look: Look,
    face: &mut dyn Typeface,
) -> Sprite {
    let px = |length| scaled(length, dpi);
    let (strong, soft) = (Font { size: px(14), bold: true }, Font { size: px(13), bold: false });
    let (margin, height, gap, key_pad) = (px(16), px(40), px(13), px(7));
    let (lead, tail) = (px(42), px(18));
    let room = room.min(px(1100)) - 2 * margin - lead - tail;

    // How to stop the agent matters more than the end of a long headline.
    let hint = fit(face, &plain(hint, 200), soft, room * 2 / 3);
    let is_chord = |word: &&str| word.split('+').filter(|key| !key.is_empty()).count() > 1;
    let chord = hint.split(' ').find(is_chord).map(|word| word.trim_end_matches([',', '.']));
    let (before, after) = chord.and_then(|chord| hint.split_once(chord)).unwrap_or((&hint, ""));
    let [before, keys, after] = [before, chord.unwrap_or(""), after].map(|it| face.line(it, soft));
    let cap = if chord.is_some() { keys.width + 2 * key_pad + px(4) } else { 0 };
    let hint_width = if hint.is_empty() { 0 } else { 2 * gap + before.width + cap + after.width };
    let headline = fit(face, &plain(headline, 200), strong, room - hint_width);
    let headline = face.line(&headline, strong);

    let pill = Rect::sized(margin, margin, lead + headline.width + hint_width + tail, height);
    let (rim, reach) = (px(3) as f32 / 2.0, margin as f32);
    let mut sprite = Sprite::painted(grown(pill, margin), |x, y| {
        let away = to_box(pill, height as f32 / 2.0, x, y);
        let colour = if working { sweep_over(pill, x, y) } else { Colour::hex(0x7b8399) };
        let halo = match look {
            Look::Blended if working => Paint::default().coat(colour, 0.5 * glow(away, reach)),
            Look::Blended => Paint::default().coat(NIGHT, 0.35 * glow(away, reach)),
            Look::Solid => Paint::default(),
        };
        halo.coat(colour, inside(away)).coat(NIGHT, inside(away + rim))
    });

    let (middle, side) = (pill.center().y, px(24));
    let state = if working { TrayState::Working } else { TrayState::Stopped };
    sprite.lay(&icon(state, side), Point::new(pill.left + px(9), middle - side / 2));
    sprite.write(&headline, pill.left + lead, middle, Colour::hex(0xf6f7fb));
    if !hint.is_empty() {
        let (grey, mut x) = (Colour::hex(0xb4bacb), pill.left + lead + headline.width + gap);
        sprite.fill(Rect::sized(x, middle - px(8), px(1), px(16)), 0, Colour::hex(0x474c5e));
        sprite.write(&before, x + gap, middle, grey);
        x += gap + before.width;
        if cap > 0 {
            let key = Rect::sized(x + px(2), middle - px(11), cap - px(4), px(22));
            sprite.fill(key, px(6), Colour::hex(0x323747));
            sprite.write(&keys, key.left + key_pad, middle, Colour::hex(0xeef0f7));
        }
        sprite.write(&after, x + cap, middle, grey);
    }
    sprite
}

/// The distance from `x`, `y` to the edge of a polygon; inside is negative.
fn to_polygon(corners: &[[f32; 2]], x: f32, y: f32) -> f32 {
    let (mut nearest, mut sign) = (f32::MAX, 1.0);
    for (&[ax, ay], &[bx, by]) in corners.iter().zip(corners.iter().cycle().skip(1)) {
        let (dx, dy) = (bx - ax, by - ay);
        let along = (((x - ax) * dx + (y - ay) * dy) / (dx * dx + dy * dy)).clamp(0.0, 1.0);
        nearest = nearest.min((x - ax - along * dx).hypot(y - ay - along * dy));
        if (ay > y) != (by > y) && x < ax + dx * (y - ay) / dy {
            sign = -sign;
        }
    }
    nearest * sign
}

/// A disc of `side` pixels with a pointer on it, or a pause sign.
pub fn icon(state: TrayState, side: i32) -> Sprite {
    const POINTER: [[f32; 2]; 4] = [[0.33, 0.31], [0.73, 0.47], [0.55, 0.54], [0.48, 0.72]];
    let (area, whole) = (Rect::new(0, 0, side, side), side as f32);
    Sprite::painted(area, |x, y| {
        let pointer = (to_polygon(&POINTER, x / whole, y / whole) - 0.025) * whole;
        let bars = ((x / whole - 0.5).abs() - 0.115).abs() - 0.06;
        let bars = bars.max((y / whole - 0.5).abs() - 0.21) * whole;
        let (ground, ink, sign) = match state {
            TrayState::Idle => (Colour::hex(0x6d758a), WHITE, pointer),
            TrayState::Working => (sweep_over(area, x, y), WHITE, pointer),
            TrayState::Stopped => (AMBER, NIGHT, bars),
        };
        let disc = inside(to_box(area, whole / 2.0, x, y));
        Paint::default().coat(ground, disc).coat(ink, inside(sign))
    })
}
