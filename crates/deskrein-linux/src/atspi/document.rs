//! The whole text of an element, which a browser spreads over many objects, and offsets into it.

use std::collections::HashMap;
use std::ops::Range;

use deskrein_core::backend::Document;
use deskrein_core::{Code, ElementId, Error, Result, Role};

use super::app::Toolkit;
use super::call::{
    ACCESSIBLE, Answer, EDITABLE_TEXT, Reference, TEXT, method, property, referenced,
};
use super::look::Look;
use super::roles::role;

/// Stands in a text for a child object.
pub(super) const EMBEDDED: char = '\u{fffc}';
const MOST_OBJECTS: usize = 30_000;
const DEEPEST: usize = 100;

/// One object's own text.
struct Part {
    id: ElementId,
    text: String,
    /// Whether it stands on lines of its own.
    block: bool,
    /// The part for each [`EMBEDDED`] in its text.
    inner: Vec<Option<usize>>,
}

/// A run of one part in which units and characters correspond, or one character where they do not.
struct Piece {
    part: usize,
    units: Range<usize>,
    characters: Range<usize>,
}

/// The place in `to` that stands for `offset` in `from`.
fn across(offset: usize, from: &Range<usize>, to: &Range<usize>) -> usize {
    if offset >= from.end {
        to.end
    } else {
        to.end.min(to.start + offset.saturating_sub(from.start))
    }
}

#[derive(Default)]
struct Flat {
    text: String,
    length: usize,
    pieces: Vec<Piece>,
}

impl Flat {
    fn of(parts: &[Part], utf16: bool) -> Self {
        let mut flat = Self::default();
        flat.add(parts, 0, utf16);
        flat
    }

    fn push(&mut self, character: char) {
        self.text.push(character);
        self.length += 1;
    }

    fn open_piece(&mut self, part: usize, unit: usize) {
        self.pieces.push(Piece { part, units: unit..unit, characters: self.length..self.length });
    }

    fn end_line(&mut self) {
        if self.length > 0 && !self.text.ends_with('\n') {
            self.push('\n');
        }
    }

    fn add(&mut self, parts: &[Part], part: usize, utf16: bool) {
        let (mut characters, mut inner) =
            (parts[part].text.chars().peekable(), parts[part].inner.iter());
        let (mut unit, mut in_run, mut after_block) = (0, false, false);
        if parts[part].text.is_empty() {
            self.open_piece(part, 0);
        }
        while let Some(character) = characters.next() {
            let child = (character == EMBEDDED).then(|| *inner.next()?).flatten();
            if std::mem::take(&mut after_block) || child.is_some_and(|child| parts[child].block) {
                self.end_line();
            }
            if let Some(child) = child {
                self.add(parts, child, utf16);
                (unit, in_run, after_block) = (unit + 1, false, parts[child].block);
                continue;
            }
            let pair = character == '\r' && characters.next_if_eq(&'\n').is_some();
            let width = if utf16 { character.len_utf16() } else { 1 } + usize::from(pair);
            if !in_run || width > 1 {
                self.open_piece(part, unit);
            }
            self.push(if matches!(character, '\r' | '\u{2029}') { '\n' } else { character });
            (unit, in_run) = (unit + width, width == 1);
            if let Some(piece) = self.pieces.last_mut() {
                (piece.units.end, piece.characters.end) = (unit, self.length);
            }
        }
    }

    /// The part that holds both ends of `range`, and its units there.
    fn locate(&self, range: &Range<usize>) -> Option<(usize, Range<usize>)> {
        let touching = |offset: usize| {
            let holds =
                move |it: &&Piece| (it.characters.start..=it.characters.end).contains(&offset);
            let place = move |it: &Piece| (it.part, across(offset, &it.characters, &it.units));
            self.pieces.iter().filter(holds).map(place)
        };
        if range.is_empty() {
            return touching(range.start).next().map(|(part, unit)| (part, unit..unit));
        }
        touching(range.start).rev().find_map(|(part, start)| {
            touching(range.end).find(|(other, _)| *other == part).map(|(_, end)| (part, start..end))
        })
    }

    /// The characters that each part's own selection covers, or else the innermost caret.
    fn selection(&self, own: &[(Option<Range<usize>>, Option<usize>)]) -> Option<Range<usize>> {
        let covered = self.pieces.iter().filter_map(|Piece { part, units, characters }| {
            let range =
                own[*part].0.as_ref().filter(|it| it.start < units.end && units.start < it.end)?;
            Some(across(range.start, units, characters)..across(range.end, units, characters))
        });
        let carets = self.pieces.iter().filter_map(|Piece { part, units, characters }| {
            let caret = own[*part].1.filter(|caret| (units.start..=units.end).contains(caret))?;
            Some((*part, across(caret, units, characters)))
        });
        let caret = || carets.max().map(|(_, caret)| caret..caret);
        covered.reduce(|first, last| first.start..last.end).or_else(caret)
    }
}

/// The selection in `text` for which Chromium gives `told`. It takes the ends for UTF-16 units and
/// converts them once more, so each emoji before them shifts them back. Its caret is right.
fn unshifted(
    text: &str,
    told: Range<usize>,
    caret: Option<usize>,
    asked: Option<&Range<usize>>,
) -> Range<usize> {
    let units = |end: usize| text.chars().take(end).map(char::len_utf16).sum::<usize>();
    // An end that it takes for the middle of a character is lost, and only the request tells it.
    let in_a_pair = |end| text.encode_utf16().nth(end).is_some_and(|unit| unit >> 10 == 0x37);
    let fits = |told, end| in_a_pair(end) || units(told) == end;
    match asked {
        Some(it)
            if caret == Some(it.end) && fits(told.start, it.start) && fits(told.end, it.end) =>
        {
            it.clone()
        }
        _ if told.is_empty() || caret == Some(told.end) => told,
        _ => units(told.start)..units(told.end),
    }
}

fn too_large() -> Error {
    let message = format!(
        "The text has over {} characters or {MOST_OBJECTS} parts. Give an element within it.",
        Document::MOST_CHARACTERS
    );
    Error::new(Code::TooLarge, message)
}

impl Look {
    /// The part for `root`, which is a document if it has no text itself, and all that it embeds.
    fn parts(&mut self, root: &ElementId) -> Result<Option<Vec<Part>>> {
        let ids = std::slice::from_ref(root);
        self.raw.remove(root);
        self.fetch(ids)?;
        let Some(node) =
            self.plain_node(root).filter(|_| self.raw[root].role != role::PASSWORD_TEXT)
        else {
            return Ok(None);
        };
        let mut own = self.read_texts(ids, Document::MOST_CHARACTERS + 1)?;
        if self.withhold_masked(ids, &mut own)?[0] {
            return Ok(None);
        }
        let part = |id, text, block| Part { id, text, block, inner: Vec::new() };
        let mut parts = Vec::new();
        let mut level = match own.remove(0) {
            Some(text) => {
                parts.push(part(root.clone(), text, false));
                self.embedded_in(&parts, 0)?
            }
            // A word processor's document has a child for each paragraph.
            None if node.role == Role::Document && node.child_count <= Some(MOST_OBJECTS) => {
                let children = self.peer.ask_one(method(root, ACCESSIBLE, "GetChildren", &()))?;
                let children = children.value::<Vec<Reference>>().unwrap_or_default();
                parts.push(part(root.clone(), EMBEDDED.to_string().repeat(children.len()), false));
                children.iter().map(|child| (0, referenced(child))).collect()
            }
            None => return Ok(None),
        };
        for _ in 0..DEEPEST {
            if parts.len() + level.len() > MOST_OBJECTS {
                return Err(too_large());
            }
            let ids: Vec<ElementId> = level.iter().filter_map(|(_, id)| id.clone()).collect();
            let about = |id| ["GetRole", "GetAttributes"].map(|it| method(id, ACCESSIBLE, it, &()));
            let about = self.peer.ask(ids.iter().flat_map(about).collect())?;
            let texts = self.read_texts(&ids, Document::MOST_CHARACTERS + 1)?;
            let (mut read, first) = (texts.into_iter().zip(about.as_chunks::<2>().0), parts.len());
            for (parent, id) in level {
                let found = id.and_then(|id| Some((id, read.next()?)));
                let index = found.is_some().then_some(parts.len());
                parts[parent].inner.push(index);
                if let Some((id, (text, [kind, attributes]))) = found {
                    let attributes =
                        attributes.value::<HashMap<String, String>>().unwrap_or_default();
                    let inline =
                        attributes.get("display").is_some_and(|it| it.starts_with("inline"));
                    let text = text.filter(|_| kind.value() != Some(role::PASSWORD_TEXT));
                    parts.push(part(id, text.unwrap_or_default(), !inline));
                }
            }
            level = self.embedded_in(&parts, first)?;
            if level.is_empty() {
                break;
            }
        }
        Ok(Some(parts))
    }

    /// The object behind each [`EMBEDDED`] of the parts from `first` on, with the part that it is in.
    fn embedded_in(&self, parts: &[Part], first: usize) -> Result<Vec<(usize, Option<ElementId>)>> {
        let links = |at: usize| (0..parts[at].text.matches(EMBEDDED).count()).map(move |n| (at, n));
        let wanted: Vec<_> = (first..parts.len()).flat_map(links).take(MOST_OBJECTS + 1).collect();
        let link = |&(at, n): &(usize, usize)| {
            method(&parts[at].id, "org.a11y.atspi.Hypertext", "GetLink", &(n as i32))
        };
        let links = self.peer.ask(wanted.iter().map(link).collect())?;
        let object =
            |link: &Answer| method(&link.element()?, "org.a11y.atspi.Hyperlink", "GetObject", &0);
        let objects = self.peer.ask(links.iter().map(object).collect())?;
        Ok(wanted.iter().map(|(at, _)| *at).zip(objects.iter().map(Answer::element)).collect())
    }

    fn flat(&mut self, id: &ElementId) -> Result<Option<(Vec<Part>, Flat)>> {
        let Some(parts) = self.parts(id)? else { return Ok(None) };
        let flat = Flat::of(&parts, self.toolkit == Toolkit::Qt);
        if flat.length > Document::MOST_CHARACTERS {
            Err(too_large())
        } else {
            Ok(Some((parts, flat)))
        }
    }

    pub(super) fn read_document(&mut self, id: &ElementId) -> Result<Option<Document>> {
        let Some((parts, flat)) = self.flat(id)? else { return Ok(None) };
        let calls = parts.iter().flat_map(|Part { id, .. }| {
            [method(id, TEXT, "GetSelection", &0), property(id, TEXT, "CaretOffset")]
        });
        let own = |(part, [selection, caret]): (&Part, &[Answer; 2])| {
            let ends = selection.value::<(i32, i32)>().map(|(a, b)| (a.min(b), a.max(b)));
            let mut range = ends.map_or(0..0, |(a, b)| a.max(0) as usize..b.max(0) as usize);
            if self.toolkit == Toolkit::Chromium {
                let asked = self.selected.as_ref().filter(|(id, _)| *id == part.id);
                range = unshifted(&part.text, range, caret.count(), asked.map(|it| &it.1));
            }
            (Some(range).filter(|range| !range.is_empty()), caret.count())
        };
        let answers = self.peer.ask(calls.collect())?;
        let own: Vec<_> = parts.iter().zip(answers.as_chunks().0).map(own).collect();
        Ok(Some(Document { selection: flat.selection(&own), text: flat.text }))
    }

    /// The object that holds `range` of the document `id`, and its own offsets for that.
    fn locate(
        &mut self,
        id: &ElementId,
        range: &Range<usize>,
    ) -> Result<Option<(ElementId, i32, i32)>> {
        Ok(self.flat(id)?.and_then(|(parts, flat)| {
            let (part, units) = flat.locate(range)?;
            Some((parts[part].id.clone(), units.start as i32, units.end as i32))
        }))
    }

    pub(super) fn select_text(&mut self, id: &ElementId, range: &Range<usize>) -> Result<bool> {
        let Some((id, start, end)) = self.locate(id, range)? else { return Ok(false) };
        self.selected = Some((id.clone(), start as usize..end as usize));
        // Placing the caret ends the old selection, and GTK adds none while there is one.
        let placed = self.peer.act(method(&id, TEXT, "SetCaretOffset", &start))?;
        if start == end {
            return Ok(placed);
        }
        Ok(self.peer.act(method(&id, TEXT, "AddSelection", &(start, end)))?
            || self.peer.act(method(&id, TEXT, "SetSelection", &(0, start, end)))?
            || placed)
    }

    pub(super) fn replace_text(
        &mut self,
        id: &ElementId,
        range: &Range<usize>,
        text: &str,
    ) -> Result<bool> {
        let Some((id, start, end)) = self.locate(id, range)? else { return Ok(false) };
        if start < end && !self.peer.act(method(&id, EDITABLE_TEXT, "DeleteText", &(start, end)))? {
            return Ok(false);
        }
        // Qt pads the text to this length with whatever is in memory.
        let length =
            if self.toolkit == Toolkit::Qt { text.encode_utf16().count() } else { text.len() };
        let insert = method(&id, EDITABLE_TEXT, "InsertText", &(start, text, length as i32));
        Ok(text.is_empty() || self.peer.act(insert)? || start < end)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn part(text: &str, block: bool, inner: &[usize]) -> Part {
        let inner = inner.iter().copied().map(Some).collect();
        Part { id: ElementId("".into()), text: text.into(), block, inner }
    }

    #[test]
    fn links_run_on_and_paragraphs_stand_alone() {
        let parts = [
            part("\u{fffc}\u{fffc}tail", false, &[1, 2]),
            part("One \u{fffc} end", true, &[3]),
            part("Two", true, &[]),
            part("link", false, &[]),
        ];
        let flat = Flat::of(&parts, false);
        assert_eq!(flat.text, "One link end\nTwo\ntail");
        assert_eq!(flat.locate(&(4..8)), Some((3, 0..4)));
        assert_eq!(flat.locate(&(2..10)), Some((1, 2..7)));
        assert_eq!(flat.locate(&(5..7)), Some((3, 1..3)));
        assert_eq!(flat.locate(&(13..16)), Some((2, 0..3)));
        assert_eq!(flat.locate(&(0..16)), None);
        let own = [(Some(0..2), Some(1)), (Some(6..9), None), (Some(0..1), Some(1)), (None, None)];
        assert_eq!(flat.selection(&own), Some(9..14));
    }

    #[test]
    fn a_selection_behind_emoji_is_where_chromium_really_has_it() {
        let text = "😀😀abcdefgh";
        assert_eq!(unshifted(text, 2..4, Some(6), None), 4..6);
        assert_eq!(unshifted(text, 2..4, Some(4), Some(&(1..2))), 2..4);
        assert_eq!(unshifted(text, 0..1, Some(2), Some(&(1..2))), 1..2);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn offsets_agree_with_counting_utf16(raw in "[a😀é\r\n]{0,12}", a in 0..13usize, b in 0..13usize) {
            let flat = Flat::of(&[part(&raw, false, &[])], true);
            prop_assert_eq!(&flat.text, &Document::from_utf16(&raw, None).text);
            let range = a.min(b).min(flat.length)..a.max(b).min(flat.length);
            let units = Document::to_utf16(&raw, &range);
            prop_assert_eq!(flat.locate(&range), Some((0, units.clone())));
            let own = ((!units.is_empty()).then(|| units.clone()), Some(units.end));
            prop_assert_eq!(flat.selection(&[own]), Some(range));
        }
    }
}
