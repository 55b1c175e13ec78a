//! Selecting and changing passages of a document: through accessibility, else by keys or a paste.

use std::ops::Range;

use deskrein_core::backend::{Action, Clip, Document};
use deskrein_core::{Code, Delivery, Error, Key, Permit, Result, States};

use super::focus::Focus;
use super::ready::Need;
use super::{Act, Manner, Outcome, TypeRequest};
use crate::Desktop;
use crate::document::{Passage, in_context, selection_words, spliced};
use crate::table::Whereabouts;
use crate::target::Element;

/// A longer text is pasted where it would have to be typed.
const MOST_TYPED: usize = 100;

/// A change to a document. Its text may be private, so this has no `Debug`.
#[derive(Clone)]
pub struct TextEdit {
    /// Where.
    pub passage: Passage,
    /// Whether the passage stays, with the new text after it.
    pub keeps: bool,
    /// The new text, with `\n` for each line break.
    pub text: String,
}

/// Editors on the web end in a line break of their own, and keep spaces by making them unbreakable.
fn reads_as(now: &str, wanted: &str) -> bool {
    let plain = |text: &str| text.trim_end_matches('\n').replace('\u{a0}', " ");
    now == wanted || plain(now) == plain(wanted)
}

impl Act<'_> {
    /// Waits for the text that `place` means, and for the person to stop changing it.
    pub(super) fn ready_text(&mut self, place: &Whereabouts) -> Result<(Element, Document)> {
        let (mut element, _) = self.ready(&self.desktop.text_target(place)?, Need::Direct)?;
        if element.window.active {
            self.permit.await_stillness()?;
        }
        let document = element.document()?;
        Ok((element, document))
    }

    /// Gives the keyboard to `element`, which the caller goes on using.
    pub(super) fn focus_kept(&mut self, element: &Element) -> Result<Focus> {
        self.focus_gently(self.desktop.element_of(element.number, None, &self.desktop.stack()?)?)
    }

    /// Selects `range` of `element`, which holds `text`, and fails unless the app then says so.
    pub(super) fn select_range(
        &mut self,
        element: &mut Element,
        text: &str,
        range: &Range<usize>,
    ) -> Result<String> {
        let Some(route) = self.perform(element, &[Action::SelectText(range.clone())])? else {
            return Err(Error::unsupported(format!(
                "UNSUPPORTED_PATTERN: {element} lets no program select that. In a web page, stay \
                 within one paragraph; elsewhere use Click and Shortcut."
            )));
        };
        let mut now = Document::default();
        let selected = self.read_back(|| {
            now = element.document()?;
            Ok((now.selection.as_ref() == Some(range) && now.text == text).then_some(()))
        })?;
        selected.map(|()| route).ok_or_else(|| {
            let has = match &now.selection {
                _ if now.text != text => "other text by now".into(),
                Some(other) => selection_words(&now.text, other),
                None => "no selection".into(),
            };
            let wanted = selection_words(text, range);
            Error::new(
                Code::ActionFailed,
                format!("The app was asked for the {wanted}, but {element} has {has}."),
            )
        })
    }

    /// Puts `new` in place of the selection of what has the `focus`, as a person would.
    fn enter_text(&mut self, focus: &mut Focus, new: &str) -> Result<String> {
        // As keys, a tab would leave the field and a line break might send it.
        if new.contains(['\t', '\n']) || new.chars().count() > MOST_TYPED {
            let fate = self.paste_clips(focus, &[Clip::Text(new.into())], true)?;
            return Ok(format!("a paste. {}", fate.trim_end_matches('.')));
        } else if new.is_empty() {
            self.press_focused(focus, &[Key::Backspace])?;
        } else {
            self.type_into(focus, &TypeRequest { clear: false, ..TypeRequest::replacing(new) })?;
        }
        Ok("keys".into())
    }

    /// Presses `keys` if the `focus` is still where it was.
    pub(super) fn press_focused(&mut self, focus: &mut Focus, keys: &[Key]) -> Result<()> {
        let mut hands = self.hands()?;
        self.press_in(&mut hands, focus, keys, true)?;
        hands.let_go()
    }

    /// Replaces `range` of `element`, which holds `text`. Gives the route.
    fn replace_range(
        &mut self,
        element: &mut Element,
        text: &str,
        range: &Range<usize>,
        new: &str,
    ) -> Result<String> {
        if let Some(route) =
            self.perform(element, &[Action::ReplaceText(range.clone(), new.into())])?
        {
            return Ok(route);
        }
        let mut focus = self.focus_kept(element)?;
        self.select_range(element, text, range)?;
        self.enter_text(&mut focus, new)
    }
}

impl Desktop<'_> {
    /// Selects a passage, or for an empty one places the caret.
    pub fn select_text(
        &self,
        permit: &dyn Permit,
        place: &Whereabouts,
        passage: &Passage,
        manner: &Manner,
    ) -> Result<Outcome> {
        let mut act = Act::new(*self, permit, manner)?;
        let (mut element, document) = act.ready_text(place)?;
        let range = passage.within(&document)?.remove(0);
        // Keys that follow are meant for the selection.
        if element.node.is(States::EDITABLE) {
            act.focus_kept(&element)?;
        }
        let route = act.select_range(&mut element, &document.text, &range)?;
        let (now, around) =
            (selection_words(&document.text, &range), in_context(&document.text, &range));
        act.finish(
            format!("{element} now has the {now}, in {around}. Route: {route}."),
            Delivery::Verified,
        )
    }

    /// Inserts or replaces text, and reads the whole document back.
    pub fn edit_text(
        &self,
        permit: &dyn Permit,
        place: &Whereabouts,
        edit: &TextEdit,
        manner: &Manner,
    ) -> Result<Outcome> {
        let mut act = Act::new(*self, permit, manner)?;
        let (mut element, before) = act.ready_text(place)?;
        let new = edit.text.as_str();
        if !element.node.is(States::EDITABLE) {
            return Err(Error::unsupported(format!("NOT_EDITABLE: {element} takes no text.")));
        } else if new.contains('\n') && !element.node.is(States::MULTILINE) {
            return Err(Error::invalid(format!(
                "{element} holds one line, and text has a line break."
            )));
        }
        let mut ranges = edit.passage.within(&before)?;
        if edit.keeps {
            ranges.iter_mut().for_each(|range| range.start = range.end);
        } else if edit.passage == Passage::Selection && ranges[0].is_empty() {
            return Err(Error::invalid(format!(
                "Nothing is selected in {element}. Give find or range."
            )));
        }
        if spliced(&before.text, &ranges, new) == before.text {
            return act
                .finish(format!("Left {element} — it already reads so."), Delivery::NotDelivered);
        }

        // From the last, so that the offsets of the others hold.
        let (mut now, mut route) = (before.text.clone(), String::new());
        for (done, range) in ranges.iter().rev().enumerate() {
            let (then, wanted) = (now.clone(), spliced(&now, std::slice::from_ref(range), new));
            let step = act.replace_range(&mut element, &then, range, new).and_then(|taken| {
                route = taken;
                let same = act.read_back(|| {
                    now = element.document()?.text;
                    Ok((now != then && reads_as(&now, &wanted)).then_some(()))
                })?;
                same.ok_or_else(|| {
                    let has = match now == then {
                        true => "is unchanged".into(),
                        false => format!(
                            "now reads {} there",
                            in_context(&now, &(range.start..range.start + new.chars().count()))
                        ),
                    };
                    Error::new(
                        Code::ActionFailed,
                        format!("The text was sent, but {element} {has}."),
                    )
                })
            });
            step.map_err(|error| match ranges.len() {
                1 => error,
                all => super::pointer::stopped_at(done, all, error),
            })?;
        }
        let (start, count) = (ranges[0].start, new.chars().count());
        let what = match (edit.keeps, ranges.len()) {
            (true, 1) => format!("Inserted {count} characters at {start}"),
            (true, places) => format!("Inserted {count} characters at {places} places"),
            (false, 1) => format!("Replaced characters {start}-{}", ranges[0].end),
            (false, places) => format!("Replaced {places} places"),
        };
        let around = in_context(&now, &(start..start + count));
        act.finish(
            format!("{what} in {element}, which now reads {around} there. Route: {route}."),
            Delivery::Verified,
        )
    }
}
