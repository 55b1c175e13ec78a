//! A document's text in pages, and the passages in it. What changes one is in `act/text.rs`.

use std::fmt::Write;
use std::ops::Range;

use deskrein_core::backend::Document;
use deskrein_core::text::{contains_caseless, quote, quote_start};
use deskrein_core::{Code, Error, Result, Role, States};

use crate::table::Whereabouts;
use crate::target::{Element, ElementTarget};
use crate::{Desktop, TEXT_LIMIT};

/// How many places one call changes at most.
const MOST_PLACES: usize = 1000;
const MOST_LISTED: usize = 10;
/// The characters shown on each side of a passage.
const CONTEXT: usize = 25;

/// A part of a document.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Passage {
    /// What is selected, or the caret.
    Selection,
    /// These characters.
    Range(Range<usize>),
    /// Where this text stands, which must be one place.
    Only(String),
    /// That one of its places, counted from 1.
    Nth(String, usize),
    /// Each of its places.
    Every(String),
}

/// The characters `range` of `text`.
pub(crate) fn slice<'t>(text: &'t str, range: &Range<usize>) -> &'t str {
    let byte =
        |text: &str, offset| text.char_indices().nth(offset).map_or(text.len(), |(at, _)| at);
    let rest = &text[byte(text, range.start)..];
    &rest[..byte(rest, range.len())]
}

/// `text` with `new` in place of each of `ranges`, which ascend.
pub(crate) fn spliced(text: &str, ranges: &[Range<usize>], new: &str) -> String {
    let (mut out, mut rest, mut at) = (String::new(), text.chars(), 0);
    for range in ranges {
        out.extend(rest.by_ref().take(range.start - at));
        rest.by_ref().take(range.len()).for_each(drop);
        out.push_str(new);
        at = range.end;
    }
    out + rest.as_str()
}

/// `range` of `text` with a little on each side, quoted.
pub(crate) fn in_context(text: &str, range: &Range<usize>) -> String {
    quote_start(slice(text, &(range.start.saturating_sub(CONTEXT)..range.end + CONTEXT)), 200)
}

fn places(text: &str, wanted: &str) -> Vec<Range<usize>> {
    let (length, mut byte, mut offset) = (wanted.chars().count(), 0, 0);
    let place = |(at, _)| {
        offset += text[byte..at].chars().count();
        byte = at;
        offset..offset + length
    };
    text.match_indices(wanted).map(place).collect()
}

impl Passage {
    /// Its places in `document`, which ascend. There is at least one.
    pub(crate) fn within(&self, document: &Document) -> Result<Vec<Range<usize>>> {
        let text = &document.text;
        let wanted = match self {
            Self::Selection => {
                let none = || {
                    Error::unsupported(
                        "The app tells of no caret or selection there. Give find or range.",
                    )
                };
                return Ok(vec![document.selection.clone().ok_or_else(none)?]);
            }
            Self::Range(range) => {
                let length = text.chars().count();
                let past = || {
                    Error::invalid(format!("range is past the end: there are {length} characters."))
                };
                return (range.end <= length).then(|| vec![range.clone()]).ok_or_else(past);
            }
            Self::Only(wanted) | Self::Nth(wanted, _) | Self::Every(wanted) => wanted,
        };
        let (found, asked) = (places(text, wanted), quote_start(wanted, 80));
        let count = found.len();
        match self {
            _ if count == 0 => {
                let case = if contains_caseless(text, wanted) {
                    " It does in another letter case."
                } else {
                    ""
                };
                Err(Error::new(Code::NotFound, format!("The text does not hold {asked}.{case}")))
            }
            Self::Nth(_, nth) => {
                found.get(nth - 1).map(|place| vec![place.clone()]).ok_or_else(|| {
                    Error::new(
                        Code::NotFound,
                        format!("The text holds {asked} only {count} time(s)."),
                    )
                })
            }
            Self::Only(_) if count > 1 => {
                let mut message =
                    format!("The text holds {asked} {count} times. Give occurrence, or more text:");
                for (nth, place) in (1..).zip(&found).take(MOST_LISTED) {
                    let _ = write!(
                        message,
                        "\n  {nth}: at {} in {}",
                        place.start,
                        in_context(text, place)
                    );
                }
                Err(Error::new(Code::AmbiguousTarget, message))
            }
            _ if count > MOST_PLACES => {
                let message = format!(
                    "The text holds {asked} {count} times; one call changes {MOST_PLACES} at most."
                );
                Err(Error::new(Code::TooLarge, message))
            }
            _ => Ok(found),
        }
    }
}

impl Element {
    /// Its text as it is now.
    pub(crate) fn document(&mut self) -> Result<Document> {
        let read = self.tree.document(&self.node.id)?.filter(|_| !self.node.is(States::PASSWORD));
        read.ok_or_else(|| match self.node.is(States::PASSWORD) {
            true => Error::unsupported(format!(
                "{self} holds a password, which is never read. Use Type or SetValue."
            )),
            false => Error::unsupported(format!(
                "{self} has no text of its own. Use Snapshot with root_ref."
            )),
        })
    }
}

/// `selection 3-8 "Hello"`, or `caret at 3`.
pub(crate) fn selection_words(text: &str, range: &Range<usize>) -> String {
    match range.is_empty() {
        true => format!("caret at {}", range.start),
        false => format!(
            "selection {}-{} {}",
            range.start,
            range.end,
            quote_start(slice(text, range), 80)
        ),
    }
}

impl Desktop<'_> {
    /// The ref of the text that `place` means: in a window, its editor, else its page, else its field.
    pub(crate) fn text_target(&self, place: &Whereabouts) -> Result<ElementTarget> {
        if let Some(target) = &place.element {
            return Ok(target.clone());
        }
        self.only_of_kind(place.window.as_deref(), "text", |outline| {
            let rank = |index: usize| {
                let node = &outline.entries[index].node;
                let is_field = matches!(node.role, Role::TextBox | Role::Terminal)
                    && !node.is(States::PASSWORD);
                let is_long = node.is(States::MULTILINE) || node.role == Role::Terminal;
                let unfocused = u8::from(!node.is(States::FOCUSED));
                let nested = || {
                    outline.above(index).any(|it| outline.entries[it].node.role == Role::Document)
                };
                match node.role {
                    _ if is_field && is_long => Some((unfocused, index)),
                    Role::Document if !nested() => Some((2, index)),
                    _ => is_field.then_some((3 + unfocused, index)),
                }
            };
            outline.lines().into_iter().filter_map(rank).collect()
        })
    }

    /// A page of a document from character `offset` on, with its selection.
    pub fn read_text(&self, place: &Whereabouts, offset: usize) -> Result<String> {
        let mut element = self.element(&self.text_target(place)?, &self.stack()?)?;
        let Document { text, selection } = element.document()?;
        let length = text.chars().count();
        if offset > length {
            return Err(Error::invalid(format!(
                "offset {offset} is past the end: there are {length} characters."
            )));
        }
        let mut page = slice(&text, &(offset..offset + TEXT_LIMIT));
        while quote(page).len() > TEXT_LIMIT {
            page = &page[..page.floor_char_boundary(page.len() * 9 / 10)];
        }
        let next = offset + page.chars().count();
        let mut out = format!("{element}: characters {offset}-{next} of {length}");
        if let Some(selection) = selection {
            let _ = write!(out, "; {}", selection_words(&text, &selection));
        }
        let _ = write!(out, "\n{}", quote(page));
        if next < length {
            let _ = write!(out, "\n[truncated: next offset={next}]");
        }
        Ok(out)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn replacing_every_place_is_what_the_standard_library_does(
            text in "[aé😀]{0,12}", wanted in "[aé😀]{1,2}", new in "[b😀]{0,2}",
        ) {
            let found = places(&text, &wanted);
            prop_assert!(found.iter().all(|place| slice(&text, place) == wanted));
            prop_assert_eq!(spliced(&text, &found, &new), text.replace(&wanted, &new));
        }
    }
}
