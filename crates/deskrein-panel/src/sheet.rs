//! The prompt and the list of rows, for a system that has no controls of its own.

use deskrein_core::backend::{Prompt, TrayState};
use deskrein_core::{Point, Rect};

use crate::sprite::Colour;
use crate::text::{fit, plain_row, wrap};
use crate::{Font, Mask, PROMPT_KEYS, Sprite, Typeface, icon, scaled};

const PAPER: u32 = 0x1b1e28;
const WELL: Colour = Colour::hex(0x12141b);
const INK: Colour = Colour::hex(0xf2f4fa);
const FAINT: Colour = Colour::hex(0x9aa1b5);

/// A prompt, laid out.
pub struct PromptSheet {
    still: Sprite,
    /// Don't Allow, then Allow.
    buttons: [(Rect, Mask); 2],
    radius: i32,
}

impl PromptSheet {
    /// Lays `prompt` out for a screen of `dpi` that is `room` pixels high.
    pub fn new(prompt: &Prompt, dpi: u32, room: i32, face: &mut dyn Typeface) -> Self {
        let px = |length| scaled(length, dpi);
        let (large, normal) =
            (Font { size: px(16), bold: true }, Font { size: px(13), bold: false });
        let (width, margin, pad, side) = (px(560), px(24), px(12), px(36));
        let left = margin + side + px(14);
        let title = wrap(face, &prompt.title.replace('\n', " "), large, width - left - margin, 3);
        let head = side.max(title.len() as i32 * large.height());
        let most = ((room - head - px(190)) / normal.height()).clamp(2, 20) as usize;
        let detail = wrap(face, &prompt.detail, normal, width - 2 * (margin + pad), most);
        let body =
            if detail.is_empty() { 0 } else { detail.len() as i32 * normal.height() + 2 * pad };
        let well = Rect::sized(margin, margin + head + px(16), width - 2 * margin, body);
        let row = Rect::sized(margin, well.bottom + px(20), well.width(), px(34));

        let mut still = Sprite::filled(width, row.bottom + margin, PAPER);
        still.lay(&icon(TrayState::Working, side), Point::new(margin, margin + (head - side) / 2));
        still.fill(well, px(8), WELL);
        let title_top = margin + (head - title.len() as i32 * large.height()) / 2;
        let blocks =
            [(title, large, left, title_top), (detail, normal, margin + pad, well.top + pad)];
        for (lines, font, left, top) in blocks {
            for (line, index) in lines.iter().zip(0..) {
                let middle = top + index * font.height() + font.height() / 2;
                still.write(&face.line(line, font), left, middle, INK);
            }
        }
        let keys = face.line(PROMPT_KEYS, Font { size: px(12), bold: false });
        still.write(&keys, margin, row.center().y, FAINT);

        let allow = Rect { left: row.right - px(116), ..row };
        let buttons = [(allow.shifted(-px(124), 0), "Don't Allow"), (allow, "Allow")]
            .map(|(rect, label)| (rect, face.line(label, Font { size: px(13), bold: true })));
        Self { still, buttons, radius: px(8) }
    }

    /// Its width and height.
    pub fn size(&self) -> (i32, i32) {
        (self.still.width, self.still.height)
    }

    /// The answer of the button at `point`.
    pub fn answer_at(&self, point: Point) -> Option<bool> {
        self.buttons.iter().position(|(rect, _)| rect.contains(point)).map(|index| index == 1)
    }

    /// Its picture. The buttons are dim until it is `armed`, and the one `under` the pointer is lit.
    pub fn draw(&self, armed: bool, under: Option<bool>) -> Sprite {
        let mut sprite = Sprite { pixels: self.still.pixels.clone(), ..self.still };
        let kinds = [(false, Colour::hex(0x363b4d)), (true, Colour::hex(0x4f5ff0))];
        for ((rect, label), (answer, colour)) in self.buttons.iter().zip(kinds) {
            let lit = colour.towards(INK, if under == Some(answer) { 0.14 } else { 0.0 });
            let dim =
                |colour: Colour| colour.towards(Colour::hex(PAPER), if armed { 0.0 } else { 0.55 });
            sprite.fill(*rect, self.radius, dim(lit));
            sprite.write(label, rect.center().x - label.width / 2, rect.center().y, dim(INK));
        }
        sprite
    }
}

/// Rows of text that scroll.
pub struct RowsSheet {
    rows: Vec<String>,
    dpi: u32,
    first: usize,
    /// The window's width and height.
    pub size: (i32, i32),
}

impl RowsSheet {
    /// `rows` for a screen of `dpi`.
    pub fn new(rows: &[String], dpi: u32) -> Self {
        let rows = rows.iter().map(|row| plain_row(row, 300)).collect();
        Self { rows, dpi, first: 0, size: (scaled(860, dpi), scaled(520, dpi)) }
    }

    fn row_height(&self) -> i32 {
        scaled(26, self.dpi)
    }

    /// How many rows show.
    pub fn page(&self) -> isize {
        (self.size.1 / self.row_height()).max(1) as isize
    }

    /// Scrolls down by `rows`, as far as there are any.
    pub fn scroll(&mut self, rows: isize) {
        let last = self.rows.len().saturating_sub(self.page() as usize);
        self.first = self.first.saturating_add_signed(rows).min(last);
    }

    /// Its picture.
    pub fn draw(&self, face: &mut dyn Typeface) -> Sprite {
        let (px, (width, height)) = (|length| scaled(length, self.dpi), self.size);
        let (font, step) = (Font { size: px(13), bold: false }, self.row_height());
        let mut sprite = Sprite::filled(width, height, PAPER);
        let rows = self.rows.iter().enumerate().skip(self.first);
        for ((number, row), top) in rows.zip((0..height).step_by(step as usize)) {
            if number % 2 == 1 {
                sprite.fill(Rect::sized(0, top, width, step), 0, Colour::hex(0x222633));
            }
            let row = fit(face, row, font, width - px(32));
            sprite.write(&face.line(&row, font), px(14), top + step / 2, INK);
        }
        let (all, page) = (self.rows.len() as i64, self.page() as i64);
        if all > page {
            let length = ((i64::from(height) * page / all) as i32).max(px(24));
            let top = (i64::from(height - length) * self.first as i64 / (all - page)) as i32;
            sprite.fill(Rect::sized(width - px(9), top, px(6), length), px(3), FAINT);
        }
        sprite
    }
}
