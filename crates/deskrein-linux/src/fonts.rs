//! Letters from the system's font files, in any script that it has a font for.

use std::collections::HashMap;
use std::fs::File;
use std::process::{Command, Stdio};
use std::sync::{LazyLock, mpsc};
use std::time::{Duration, Instant};

use ab_glyph_rasterizer::{Point, Rasterizer, point};
use deskrein_panel::{Font, Mask, Typeface};
use font8x8::legacy::BASIC_LEGACY;
use parking_lot::Mutex;
use rustix::mm::{MapFlags, ProtFlags, mmap};
use rustybuzz::ttf_parser::{GlyphId, OutlineBuilder};
use rustybuzz::{Direction, Face, UnicodeBuffer};
use unicode_bidi::{Level, ParagraphBidiInfo};

/// Regular and bold files that spare us starting `fc-match`, and the folders that may hold them.
const USUAL: [[&str; 2]; 3] = [
    ["NotoSans-Regular.ttf", "NotoSans-Bold.ttf"],
    ["DejaVuSans.ttf", "DejaVuSans-Bold.ttf"],
    ["LiberationSans-Regular.ttf", "LiberationSans-Bold.ttf"],
];
const FOLDERS: [&str; 9] = [
    "truetype/noto",
    "truetype/dejavu",
    "truetype/liberation",
    "noto",
    "TTF",
    "dejavu",
    "dejavu-sans-fonts",
    "liberation",
    "liberation-sans",
];
/// How long the search for the fonts of one text may take.
const SEARCH_PATIENCE: Duration = Duration::from_millis(400);

type Loaded = &'static Face<'static>;

/// The font in a file. A file is mapped once and for good, and only the pages used take memory.
fn load(path: &str, index: u32) -> Option<Loaded> {
    type Files = HashMap<(String, u32), Option<Loaded>>;
    static LOADED: LazyLock<Mutex<Files>> = LazyLock::new(Mutex::default);
    *LOADED.lock().entry((path.into(), index)).or_insert_with(|| {
        let file = File::open(path).ok()?;
        let length = usize::try_from(file.metadata().ok()?.len()).ok()?;
        // SAFETY: the mapping has this length and is never undone. Package managers replace a font
        // file and do not write into it, which every program that shows text relies on.
        let bytes = unsafe {
            let start =
                mmap(std::ptr::null_mut(), length, ProtFlags::READ, MapFlags::PRIVATE, &file, 0);
            std::slice::from_raw_parts(start.ok()?.cast::<u8>(), length)
        };
        let face = Face::from_slice(bytes, index)?;
        let tables = face.tables();
        let outlined = tables.glyf.is_some() || tables.cff.is_some() || tables.cff2.is_some();
        outlined.then(|| &*Box::leak(Box::new(face)))
    })
}

/// The font that fontconfig picks for `pattern`, if it is installed and answers before `until`.
fn matching(pattern: &str, until: Instant) -> Option<Loaded> {
    let patience = until.checked_duration_since(Instant::now())?;
    let mut command = Command::new("fc-match");
    command.args(["-f", "%{index}:%{file}", pattern]).stdin(Stdio::null());
    let (done, outcome) = mpsc::channel();
    std::thread::Builder::new().spawn(move || drop(done.send(command.output()))).ok()?;
    let answer = String::from_utf8(outcome.recv_timeout(patience).ok()?.ok()?.stdout).ok()?;
    let (index, path) = answer.split_once(':')?;
    // The upper half names an instance of a variable font.
    load(path, index.parse::<u32>().ok()? & 0xffff)
}

/// A glyph, and where its origin is from the start of the baseline.
struct Placed {
    face: Loaded,
    glyph: GlyphId,
    at: Point,
}

#[derive(Default)]
pub(crate) struct Fonts {
    /// The regular and the bold one, once they have been looked for.
    main: [Option<Option<Loaded>>; 2],
    /// Those for other scripts.
    further: Vec<Loaded>,
    /// The blocks of 128 characters that a font has been looked for.
    searched: Vec<u32>,
}

impl Fonts {
    fn main(&mut self, bold: bool) -> Option<Loaded> {
        *self.main[usize::from(bold)].get_or_insert_with(|| {
            let within = |name| {
                FOLDERS.iter().find_map(|it| load(&format!("/usr/share/fonts/{it}/{name}"), 0))
            };
            let pattern = if bold { "sans-serif:bold" } else { "sans-serif" };
            let usual = USUAL.iter().find_map(|names| within(names[usize::from(bold)]));
            usual.or_else(|| matching(pattern, Instant::now() + SEARCH_PATIENCE))
        })
    }

    /// A font that has `c`; failing that `main`, which shows a box.
    fn with(&mut self, c: char, main: Loaded, until: Instant) -> Loaded {
        let has = |face: &Loaded| face.glyph_index(c).is_some();
        if let Some(known) = [main].into_iter().chain(self.further.iter().copied()).find(has) {
            return known;
        }
        let code = u32::from(c);
        if self.searched.contains(&(code >> 7)) {
            return main;
        }
        self.searched.push(code >> 7);
        let found =
            matching(&format!("sans-serif:charset={code:x}:color=false"), until).filter(has);
        self.further.extend(found);
        found.unwrap_or(main)
    }

    /// The glyphs of `text` from left to right, and its width; `None` if there is no font at all.
    fn lay_out(&mut self, text: &str, font: Font) -> Option<(Vec<Placed>, i32)> {
        let (main, until) = (self.main(font.bold)?, Instant::now() + SEARCH_PATIENCE);
        let (mut glyphs, mut x) = (Vec::new(), 0.0);
        if text.is_empty() {
            return Some((glyphs, 0));
        }
        let (levels, runs) =
            ParagraphBidiInfo::new(text, Some(Level::ltr())).visual_runs(0..text.len());
        for run in runs {
            let backwards = levels[run.start].is_rtl();
            let chars: Vec<_> = text[run].chars().map(|c| (c, self.with(c, main, until))).collect();
            let mut parts: Vec<_> = chars.chunk_by(|a, b| std::ptr::eq(a.1, b.1)).collect();
            if backwards {
                parts.reverse();
            }
            for part in parts {
                let (face, mut buffer) = (part[0].1, UnicodeBuffer::new());
                buffer.push_str(&part.iter().map(|(c, _)| c).collect::<String>());
                buffer.set_direction(if backwards {
                    Direction::RightToLeft
                } else {
                    Direction::LeftToRight
                });
                let (shaped, scale) = (rustybuzz::shape(face, &[], buffer), scale(face, font));
                for (info, place) in shaped.glyph_infos().iter().zip(shaped.glyph_positions()) {
                    let at =
                        point(x + place.x_offset as f32 * scale, -place.y_offset as f32 * scale);
                    glyphs.push(Placed { face, glyph: GlyphId(info.glyph_id as u16), at });
                    x += place.x_advance as f32 * scale;
                }
            }
        }
        Some((glyphs, x.max(0.0).ceil() as i32))
    }
}

fn scale(face: Loaded, font: Font) -> f32 {
    font.size as f32 / face.units_per_em() as f32
}

/// How many pixels a dot of the built-in letters has each way.
fn dot(font: Font) -> i32 {
    ((font.size + 2) / 9).max(1)
}

/// `text` in built-in letters, for a system with no font. They are ASCII only.
fn dotted(text: &str, font: Font) -> Mask {
    let letter = |c: char| BASIC_LEGACY.get(c as usize).unwrap_or(&BASIC_LEGACY[usize::from(b'?')]);
    let (letters, dot): (Vec<_>, _) = (text.chars().map(letter).collect(), dot(font));
    let (width, height) = (letters.len() as i32 * 8 * dot, font.height());
    let ink = |at: i32| {
        let (x, y) = (at % width / dot, (at / width - height / 2 + 4 * dot).div_euclid(dot));
        let row = letters[x as usize / 8].get(y as usize);
        row.map_or(0, |row| (row >> (x % 8) & 1) * 255)
    };
    Mask { width, height, coverage: (0..width * height).map(ink).collect() }
}

/// Draws outlines, cut off at the edges of the line.
struct Pen {
    canvas: Rasterizer,
    origin: Point,
    scale: f32,
    last: Point,
}

impl Pen {
    fn place(&self, x: f32, y: f32) -> Point {
        let (width, height) = self.canvas.dimensions();
        let (x, y) = (self.origin.x + x * self.scale, self.origin.y - y * self.scale);
        point(x.clamp(0.0, width as f32 - 1.01), y.clamp(0.0, height as f32 - 0.01))
    }

    /// Goes to a point, and returns where it was.
    fn go(&mut self, x: f32, y: f32) -> Point {
        let to = self.place(x, y);
        std::mem::replace(&mut self.last, to)
    }
}

impl OutlineBuilder for Pen {
    fn move_to(&mut self, x: f32, y: f32) {
        self.go(x, y);
    }

    fn line_to(&mut self, x: f32, y: f32) {
        let from = self.go(x, y);
        self.canvas.draw_line(from, self.last);
    }

    fn quad_to(&mut self, x1: f32, y1: f32, x: f32, y: f32) {
        let (from, over) = (self.go(x, y), self.place(x1, y1));
        self.canvas.draw_quad(from, over, self.last);
    }

    fn curve_to(&mut self, x1: f32, y1: f32, x2: f32, y2: f32, x: f32, y: f32) {
        let (from, first, second) = (self.go(x, y), self.place(x1, y1), self.place(x2, y2));
        self.canvas.draw_cubic(from, first, second, self.last);
    }

    fn close(&mut self) {}
}

impl Typeface for Fonts {
    fn width(&mut self, text: &str, font: Font) -> i32 {
        let dotted = || text.chars().count() as i32 * 8 * dot(font);
        self.lay_out(text, font).map_or_else(dotted, |(_, width)| width)
    }

    fn line(&mut self, text: &str, font: Font) -> Mask {
        let Some((glyphs, width)) = self.lay_out(text, font) else { return dotted(text, font) };
        let height = font.height();
        let baseline = (height / 2 + (font.size * 36 + 50) / 100) as f32;
        let canvas = Rasterizer::new(width as usize + 2, height as usize);
        let mut pen = Pen { canvas, origin: Point::default(), scale: 0.0, last: Point::default() };
        for Placed { face, glyph, at } in glyphs {
            (pen.origin, pen.scale) = (point(at.x, baseline + at.y), scale(face, font));
            face.outline_glyph(glyph, &mut pen);
        }
        let mut coverage = vec![0; (width * height) as usize];
        pen.canvas.for_each_pixel_2d(|x, y, ink| {
            if x < width as u32 {
                coverage[(y * width as u32 + x) as usize] = (ink * 255.0) as u8;
            }
        });
        Mask { width, height, coverage }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FONT: Font = Font { size: 14, bold: false };

    #[test]
    fn every_script_leaves_a_mark_even_with_no_font() {
        for mut fonts in [Fonts::default(), Fonts { main: [Some(None); 2], ..Default::default() }] {
            for text in ["Ag", "Ж", "日本", "مرحبا", "\u{10fffd}", "a\u{301}\u{301}\u{301}\u{301}"]
            {
                let line = fonts.line(text, FONT);
                assert_eq!(line.width, fonts.width(text, FONT));
                assert!(line.coverage.iter().any(|ink| *ink > 100), "{text}");
            }
        }
    }

    #[test]
    fn arabic_is_joined_and_runs_from_the_right() {
        let mut fonts = Fonts::default();
        let mut glyphs = |text| {
            fonts.lay_out(text, FONT).unwrap().0.iter().map(|it| it.glyph).collect::<Vec<_>>()
        };
        // The letters beh and noon, and their initial and final forms.
        assert_eq!(glyphs("\u{628}\u{646}"), [glyphs("\u{fee6}"), glyphs("\u{fe91}")].concat());
    }
}
