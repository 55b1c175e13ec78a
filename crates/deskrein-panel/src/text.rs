//! Other people's text, made safe to show and made to fit.

use std::collections::HashMap;

/// No screen has room for more characters in a line.
const LONGEST_LINE: usize = 400;

/// A size and weight of the system's sans-serif.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Font {
    /// The em in pixels.
    pub size: i32,
    /// Whether it is bold.
    pub bold: bool,
}

impl Font {
    /// The height of a line.
    pub fn height(self) -> i32 {
        self.size * 3 / 2
    }
}

/// A line of text as ink.
#[derive(Clone)]
pub struct Mask {
    /// Pixels in a row.
    pub width: i32,
    /// Rows.
    pub height: i32,
    /// How much ink each pixel has.
    pub coverage: Vec<u8>,
}

/// The system's letters. A character that no font has still leaves a mark.
pub trait Typeface {
    /// The width that [`Typeface::line`] would have.
    fn width(&mut self, text: &str, font: Font) -> i32;

    /// `text` on one line, [`Font::height`] high.
    fn line(&mut self, text: &str, font: Font) -> Mask;
}

/// A typeface that remembers its last lines. A notice says the same few things again and again.
pub struct Remembering<Face> {
    face: Face,
    widths: HashMap<(String, Font), i32>,
    lines: HashMap<(String, Font), Mask>,
}

impl<Face> Remembering<Face> {
    /// One that has drawn nothing yet.
    pub fn new(face: Face) -> Self {
        Self { face, widths: HashMap::new(), lines: HashMap::new() }
    }
}

fn recall<T: Clone>(
    known: &mut HashMap<(String, Font), T>,
    key: (String, Font),
    make: impl FnOnce() -> T,
) -> T {
    if known.len() >= 48 {
        known.clear();
    }
    known.entry(key).or_insert_with(make).clone()
}

impl<Face: Typeface> Typeface for Remembering<Face> {
    fn width(&mut self, text: &str, font: Font) -> i32 {
        recall(&mut self.widths, (text.into(), font), || self.face.width(text, font))
    }

    fn line(&mut self, text: &str, font: Font) -> Mask {
        recall(&mut self.lines, (text.into(), font), || self.face.line(text, font))
    }
}

/// `text` as one line of at most `limit` characters and an ellipsis. A character that would hide or
/// reorder others shows as U+FFFD, and blanks are joined so that none can push text out of sight.
pub fn plain(text: &str, limit: usize) -> String {
    let visible = |c| match c {
        '\0'..='\u{1f}'
        | '\u{7f}'..='\u{9f}'
        | '\u{ad}'
        | '\u{61c}'
        | '\u{115f}'..='\u{1160}'
        | '\u{200b}'
        | '\u{200e}'..='\u{200f}'
        | '\u{202a}'..='\u{202e}'
        | '\u{2060}'..='\u{206f}'
        | '\u{2800}'
        | '\u{3164}'
        | '\u{feff}'
        | '\u{ffa0}'
        | '\u{e0000}'..='\u{e007f}' => char::REPLACEMENT_CHARACTER,
        _ => c,
    };
    let words = text.split_whitespace().flat_map(|word| [' '].into_iter().chain(word.chars()));
    let mut all = words.skip(1).map(visible);
    let mut line: String = all.by_ref().take(limit).collect();
    line.extend(all.next().map(|_| '…'));
    line
}

/// [`plain`] for a row of a table, which keeps the spaces between its columns.
pub fn plain_row(text: &str, limit: usize) -> String {
    let end = text.char_indices().nth(limit).map_or(text.len(), |(at, _)| at);
    let cells: Vec<_> = text[..end].split(' ').map(|cell| plain(cell, limit)).collect();
    cells.join(" ") + if end < text.len() { "…" } else { "" }
}

/// The [`plain`] lines of `text` that are not blank, and how many characters `limit` left out.
pub fn paragraphs(text: &str, limit: usize) -> (Vec<String>, usize) {
    let end = text.char_indices().nth(limit).map_or(text.len(), |(at, _)| at);
    let lines = text[..end].split(['\n', '\r']).map(|line| plain(line, limit));
    (lines.filter(|line| !line.is_empty()).collect(), text[end..].chars().count())
}

/// What stands in place of text that was left out.
pub fn omission(characters: usize) -> String {
    format!("… and {characters} more characters that are not shown")
}

/// The length of the longest start of `text` that fits `width` with `tail` after it.
fn fitting(face: &mut dyn Typeface, text: &str, tail: &str, font: Font, width: i32) -> usize {
    let ends = text.char_indices().map(|(at, c)| at + c.len_utf8());
    let ends: Vec<_> = ends.take(LONGEST_LINE).collect();
    let count =
        ends.partition_point(|&end| face.width(&[&text[..end], tail].concat(), font) <= width);
    count.checked_sub(1).map_or(0, |last| ends[last])
}

/// `text`, with an ellipsis in place of what would make it wider than `width`.
pub(crate) fn fit(face: &mut dyn Typeface, text: &str, font: Font, width: i32) -> String {
    if face.width(text, font) <= width {
        return text.to_owned();
    }
    text[..fitting(face, text, "…", font, width)].trim_end().to_owned() + "…"
}

/// `text` in at most `most` lines of `width`. If that is too few, the last says what is missing.
pub(crate) fn wrap(
    face: &mut dyn Typeface,
    text: &str,
    font: Font,
    width: i32,
    most: usize,
) -> Vec<String> {
    let (paragraphs, cut) = paragraphs(text, most * LONGEST_LINE);
    let (mut lines, mut missing) = (Vec::new(), cut);
    for paragraph in &paragraphs {
        let mut rest = paragraph.as_str();
        while !rest.is_empty() && lines.len() < most {
            let room = fitting(face, rest, "", font, width).max(rest.ceil_char_boundary(1));
            let whole = room == rest.len() || rest[room..].starts_with(' ');
            let end = if whole { room } else { rest[..room].rfind(' ').unwrap_or(room) };
            lines.push(rest[..end].to_owned());
            rest = rest[end..].trim_start();
        }
        missing += rest.chars().count();
    }
    if missing > 0 {
        let displaced = lines.drain((most - 1).min(lines.len())..).map(|it| it.chars().count());
        missing += displaced.sum::<usize>();
        lines.push(omission(missing));
    }
    lines
}

#[cfg(test)]
pub(crate) mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Each character is a block, half an em wide.
    pub struct Blocks;

    impl Typeface for Blocks {
        fn width(&mut self, text: &str, font: Font) -> i32 {
            text.chars().count() as i32 * font.size / 2
        }

        fn line(&mut self, text: &str, font: Font) -> Mask {
            let (width, height) = (self.width(text, font), font.height());
            Mask { width, height, coverage: vec![255; (width * height) as usize] }
        }
    }

    const FONT: Font = Font { size: 2, bold: false };

    #[test]
    fn text_cannot_hide_or_reorder_itself() {
        assert_eq!(plain(" a\u{202e}b\n\n\t c\0 ", 9), "a\u{fffd}b c\u{fffd}");
        assert_eq!(plain("日本語です", 3), "日本語…");
        assert_eq!(plain_row("a   b\u{1b}cd", 7), "a   b\u{fffd}c…");
        assert_eq!(fit(&mut Blocks, "one two three", FONT, 9), "one two…");
        let pushed = format!("ls{}; rm x{}rm y", " ".repeat(300), "\n".repeat(300));
        assert_eq!(wrap(&mut Blocks, &pushed, FONT, 20, 3), ["ls ; rm x", "rm y"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn wrapped_text_is_whole_or_says_that_it_is_not(
            text in "[aé日 \n]{0,60}", width in 1..20, most in 1..8usize,
        ) {
            let mut lines = wrap(&mut Blocks, &text, FONT, width, most);
            prop_assert!(lines.len() <= most);
            let cut = lines.pop_if(|last| last.starts_with('…')).is_some();
            prop_assert!(lines.iter().all(|line| Blocks.width(line, FONT) <= width));
            let ink = |text: &str| text.split_whitespace().collect::<String>();
            let (shown, all) = (ink(&lines.concat()), ink(&text));
            prop_assert!(all.starts_with(&shown));
            prop_assert_eq!(cut, shown != all);
        }
    }
}
