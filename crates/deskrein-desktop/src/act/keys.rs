//! Typing and shortcuts: keys go to the target, and stop when the focus leaves it.

use std::time::{Duration, Instant};

use deskrein_core::text::quote_start;
use deskrein_core::{Chord, Code, Delivery, Error, Key, Permit, Result, States};

use super::aim::has_open_menu;
use super::focus::{Focus, not_actionable};
use super::hands::Hands;
use super::pointer::stopped_at;
use super::ready::Need;
use super::receipt::{Means, Receipt};
use super::{Act, Manner, Outcome, all_sent};
use crate::Desktop;
use crate::query::LONGEST_TEXT;
use crate::target::{ElementTarget, Target};

/// A check of the element's focus that takes longer than this is not made before every key.
const SLOW_CHECK: Duration = Duration::from_millis(25);

/// Where in a field to type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caret {
    /// Before its text.
    Start,
    /// Where the caret is.
    Idle,
    /// After its text.
    End,
}

/// Text to type. It may be a password, so this has no `Debug`.
#[derive(Clone)]
pub struct TypeRequest {
    /// Where; `None` for what has the focus.
    pub target: Option<Target>,
    /// With no target, the window to bring forward first.
    pub window: Option<String>,
    /// The text; a line break is Enter and a tab is Tab.
    pub text: String,
    /// Whether to delete what is there first.
    pub clear: bool,
    /// Where in the field.
    pub caret: Caret,
    /// Whether to press Enter afterwards.
    pub press_enter: bool,
    /// Whether to fail unless reading back shows the text.
    pub verify: bool,
}

impl TypeRequest {
    pub(super) fn replacing(text: &str) -> Self {
        let (target, window, text) = (None, None, text.to_owned());
        Self {
            target,
            window,
            text,
            clear: true,
            caret: Caret::Idle,
            press_enter: false,
            verify: false,
        }
    }

    /// The characters to send, with each kind of line break as one `\n`.
    pub fn characters(text: &str) -> Result<Vec<char>> {
        let characters: Vec<char> =
            text.replace("\r\n", "\n").replace('\r', "\n").chars().collect();
        match characters.iter().position(|c| c.is_control() && !matches!(c, '\n' | '\t')) {
            Some(at) => Err(Error::invalid(format!(
                "Character {} of the text is a control character, which no key types. Use Shortcut for keys.",
                at + 1
            ))),
            None if characters.len() > 100_000 => {
                Err(Error::invalid("The text is over 100,000 characters. Use SetValue."))
            }
            None => Ok(characters),
        }
    }
}

/// What reading back showed.
pub(super) enum Typed {
    Exact,
    Unread,
    Differs(String),
}

/// Whether `after` is `before` with `text` put in at one place, perhaps over a selection.
fn was_inserted(before: &str, after: &str, text: &str) -> bool {
    let common = before.bytes().zip(after.bytes()).take_while(|(a, b)| a == b).count();
    let kept = after.len().saturating_sub(text.len());
    let fits = |at: usize| {
        after
            .get(at..)
            .and_then(|rest| rest.strip_prefix(text))
            .is_some_and(|tail| before.ends_with(tail))
    };
    before != after && kept <= before.len() && (0..=common.min(kept)).rev().any(fits)
}

impl Act<'_> {
    fn send_text(&self, hands: &mut Hands, focus: &mut Focus, text: &[char]) -> Result<()> {
        let multiline = focus.is_multiline();
        let (mut in_field, mut next_check) = (true, Instant::now());
        for sent in 0..text.len() {
            let (check_field, mut took) =
                (in_field && Instant::now() >= next_check, Duration::ZERO);
            let step = hands.type_first(&text[sent..], || {
                let asked = Instant::now();
                let strayed = self.strayed(focus, check_field)?;
                took = asked.elapsed();
                strayed.map_or(Ok(()), |why| Err(not_actionable(format!("{why}."))))
            });
            step.map_err(|error| {
                let code = if sent > 0 && error.code == Code::ElementNotActionable {
                    Code::ActionFailed
                } else {
                    error.code
                };
                Error {
                    code,
                    message: format!("Stopped after {sent} of {} characters: {error}", text.len()),
                    ..error
                }
            })?;
            if check_field && took > SLOW_CHECK && self.event_delay.is_zero() {
                next_check = Instant::now() + took.min(10 * SLOW_CHECK);
            }
            // The caller's own Tab or Enter may move on to the next field.
            in_field &= text[sent] != '\t' && (multiline || text[sent] != '\n');
        }
        Ok(())
    }

    /// Types into what has the focus, and reads the field back if it can be read.
    pub(super) fn type_into(&mut self, focus: &mut Focus, request: &TypeRequest) -> Result<Typed> {
        let text = TypeRequest::characters(&request.text)?;
        let states = focus.field.as_ref().map_or(States::empty(), |field| field.node.states);
        let multiline = states.contains(States::MULTILINE);
        let leaves = !multiline && text.iter().any(|c| matches!(c, '\t' | '\n'));
        let secret = states.contains(States::PASSWORD);
        let readable = states.contains(States::EDITABLE) && !secret && (request.verify || !leaves);
        let read = |focus: &mut Focus| match focus.field.as_mut().filter(|_| readable) {
            Some(field) => Ok(field
                .tree
                .text(&field.node.id, LONGEST_TEXT)?
                .map(|text| text.replace("\r\n", "\n"))),
            None => Ok::<_, Error>(None),
        };
        let before = read(focus)?;
        if request.verify && before.is_none() && !secret {
            let message = "verify needs a field that can be read back, and the focus is in none. No key was sent.";
            return Err(Error::unsupported(message));
        }

        if let Some(keyless) = self.first_keyless(&text)? {
            let typed = self.insert(focus, request, (&text, keyless))?;
            if request.press_enter {
                self.press_in(&mut self.hands()?, focus, &[Key::Enter], true)?;
            }
            return Ok(typed);
        }

        let mut hands = self.hands()?;
        // On a Mac, Home and End only scroll.
        let mac = cfg!(target_os = "macos");
        let command = if mac { Key::Meta } else { Key::Control };
        let (start, end) = if mac { (Key::Up, Key::Down) } else { (Key::Home, Key::End) };
        let edge = |key| if multiline || mac { vec![command, key] } else { vec![key] };
        let preparation = match request.caret {
            _ if request.clear => vec![vec![command, Key::Char('a')], vec![Key::Backspace]],
            Caret::Start => vec![edge(start)],
            Caret::End => vec![edge(end)],
            Caret::Idle => Vec::new(),
        };
        for keys in preparation {
            self.press_in(&mut hands, focus, &keys, true)?;
        }
        self.send_text(&mut hands, focus, &text)?;
        let stopped = |error: Error| match error.code {
            Code::Cancelled => all_sent(&format!("Sent all {} characters.", text.len()), error),
            _ => error,
        };
        // Reading back sends nothing, so the person may go on.
        if !request.press_enter {
            self.permit.rest();
        }
        self.drain().map_err(stopped)?;

        let wanted: String = text.iter().collect();
        let mut typed = Typed::Unread;
        if let Some(before) = before.filter(|_| request.clear || !wanted.is_empty()) {
            self.read_back(|| {
                typed = match read(focus)? {
                    // Rich-text fields end in a line break of their own.
                    Some(after)
                        if request.clear
                            && after.strip_suffix('\n').is_some_and(|rest| rest == wanted) =>
                    {
                        Typed::Exact
                    }
                    Some(after) if request.clear && after == wanted => Typed::Exact,
                    Some(after) if !request.clear && was_inserted(&before, &after, &wanted) => {
                        Typed::Exact
                    }
                    Some(after) => Typed::Differs(after),
                    None => Typed::Unread,
                };
                Ok((!matches!(typed, Typed::Differs(_))).then_some(()))
            })
            .map_err(stopped)?;
            if !matches!(typed, Typed::Exact) && !leaves {
                let strayed = self.strayed(focus, true).map_err(stopped)?;
                if let Some((why, field)) = strayed.zip(focus.field.as_ref()) {
                    self.doubt(field, &format!("{why} as the last keys were sent"));
                }
            }
            // Apps may reformat what is typed. Ignoring it altogether is never success.
            if let (Typed::Differs(after), Some(field)) = (&typed, &focus.field)
                && (request.verify
                    || (*after == before && !before.contains(&wanted) && !wanted.contains('\t')))
            {
                let message =
                    format!("The keys were sent, but {field} holds {}.", quote_start(after, 200));
                return Err(Error::new(Code::ActionFailed, message));
            }
        }
        if request.press_enter {
            self.press_in(&mut hands, focus, &[Key::Enter], !leaves && !text.contains(&'\t'))?;
        }
        hands.let_go()?;
        Ok(typed)
    }

    pub(super) fn press_in(
        &self,
        hands: &mut Hands,
        focus: &mut Focus,
        keys: &[Key],
        check_field: bool,
    ) -> Result<()> {
        hands.press_after(keys, || self.check_before(focus, keys, check_field))
    }

    /// The same for the first press on an element that the caller named, with a receipt.
    fn press_on_target(
        &mut self,
        hands: &mut Hands,
        focus: &mut Focus,
        keys: &[Key],
    ) -> Result<()> {
        let check = || {
            self.check_before(focus, keys, true)?;
            // That check lets the focus wander from what is no text field, as keys may move it.
            if let Some(field) = focus.field.as_mut().filter(|it| !it.node.role.has_text())
                && field.node.is(States::FOCUSED)
                && !field.tree.has_focus(&field.node.id)?
            {
                return Err(not_actionable(format!(
                    "The focus has left {field}. No key was sent."
                )));
            }
            Ok(())
        };
        let mark = hands.press_with(keys, check, Hands::mark)?;
        self.receipt = Some(Receipt { mark, ..Receipt::of(Means::Keys) });
        Ok(())
    }

    fn check_before(&self, focus: &mut Focus, keys: &[Key], check_field: bool) -> Result<()> {
        let stop = |why| not_actionable(format!("Stopped before {}: {why}.", keys[keys.len() - 1]));
        self.strayed(focus, check_field)?.map(stop).map_or(Ok(()), Err)
    }
}

/// The result's first line. Text is repeated only once it has been seen in a field that is no
/// password's.
fn headline(text: &str, focus: &Focus, typed: &Typed) -> (String, Delivery) {
    let plain = text.len() <= 200 && !text.is_empty() && !quote_start(text, 200).contains('\\');
    let what = match typed {
        Typed::Exact if plain => text.to_owned(),
        _ if focus.field.as_ref().is_some_and(|field| field.node.is(States::PASSWORD)) => {
            "a password".into()
        }
        _ => format!("{} characters", text.chars().count()),
    };
    let placed = focus.field.as_ref().filter(|field| field.window.is_placed());
    let field_point = || Some(placed?.node.bounds?.center());
    let at =
        focus.point.or_else(field_point).map(|point| format!(" at {point}")).unwrap_or_default();
    let target = focus.field.as_ref().map(|field| format!(" Target: {field}.")).unwrap_or_default();
    let line = format!("Typed {what}{at}.{target}");
    match typed {
        Typed::Exact => (line, Delivery::Verified),
        Typed::Unread => (line, Delivery::Unverified),
        Typed::Differs(now) => (
            format!("{line} It now holds other text: {}.", quote_start(now, 200)),
            Delivery::Unverified,
        ),
    }
}

impl Desktop<'_> {
    /// Types text.
    pub fn type_text(
        &self,
        permit: &dyn Permit,
        request: &TypeRequest,
        manner: &Manner,
    ) -> Result<Outcome> {
        let mut act = Act::new(*self, permit, manner)?;
        let mut focus = act.focus(request.target.as_ref(), request.window.as_deref())?;
        if focus.window.is_none() {
            return Err(not_actionable(
                "No window has the keyboard. Give window or a target.".into(),
            ));
        }
        if request.target.is_none()
            && act.before.as_ref().is_some_and(|before| has_open_menu(&before.scene, &before.stack))
            && !focus.field.as_ref().is_some_and(|field| field.node.is(States::EDITABLE))
        {
            return Err(not_actionable("An open menu would take the keys as commands. Choose from it, or close it with Shortcut esc.".into()));
        }
        let typed = act.type_into(&mut focus, request)?;
        act.ended_in_enter =
            (request.press_enter || request.text.ends_with(['\n', '\r'])) && !focus.is_multiline();
        let (text, delivery) = headline(&request.text, &focus, &typed);
        act.finish(text, delivery)
    }

    /// Replaces the text of each field in turn.
    pub fn edit_each(
        &self,
        permit: &dyn Permit,
        edits: &[(Target, String)],
        manner: &Manner,
    ) -> Result<Outcome> {
        self.check_all(edits.iter().map(|(target, _)| target))?;
        let mut act = Act::new(*self, permit, manner)?;
        let (mut exact, mut lines, mut delivery) =
            (String::new(), String::new(), Delivery::Verified);
        for (index, (target, value)) in edits.iter().enumerate() {
            let edit = act.focus(Some(target), None).and_then(|mut focus| {
                let typed = act.type_into(&mut focus, &TypeRequest::replacing(value))?;
                Ok((headline(value, &focus, &typed), focus.field.map(|field| field.number)))
            });
            match (target, edit.map_err(|error| stopped_at(index, edits.len(), error))?) {
                // The caller knows all that its line would say.
                (
                    Target::Element(ElementTarget::Ref(asked, _)),
                    ((_, Delivery::Verified), field),
                ) if field == Some(*asked) => {
                    exact = format!("{exact} {asked}");
                }
                (_, ((line, own), _)) => {
                    lines = format!("{lines}\n  {line}");
                    delivery = if own == Delivery::Verified { delivery } else { own };
                }
            }
        }
        let exact = if exact.is_empty() { exact } else { format!("{exact} read back as given.") };
        let text = format!("Multi-edited {} fields:{exact}{lines}", edits.len());
        act.finish(text, delivery)
    }

    /// Presses `chord` `times` over, in `target` or `window` if one is given.
    pub fn shortcut(
        &self,
        permit: &dyn Permit,
        (chord, times): (&Chord, u32),
        (target, window): (Option<&Target>, Option<&str>),
        manner: &Manner,
    ) -> Result<Outcome> {
        if target.is_none() && window.is_none() && chord.keys().iter().all(|key| key.is_media()) {
            return self.press_media_key(permit, (chord, times), manner);
        }
        let mut act = Act::new(*self, permit, manner)?;
        act.await_consent()?;
        let mut focus = match target {
            Some(Target::Element(target)) => {
                let (element, _) = act.ready(target, Need::Direct)?;
                act.focus_gently(element)?
            }
            other => act.focus(other, window)?,
        };
        let mut hands = act.hands()?;
        hands.prepare(chord.keys())?;
        for done in 0..times {
            let press = match done {
                0 if target.is_some() => act.press_on_target(&mut hands, &mut focus, chord.keys()),
                _ => act.press_in(&mut hands, &mut focus, chord.keys(), false),
            };
            press.map_err(|error| {
                if done > 0 { stopped_at(done as usize, times as usize, error) } else { error }
            })?;
        }
        hands.let_go()?;
        act.ended_in_enter = chord.keys().last() == Some(&Key::Enter) && !focus.is_multiline();
        let in_password = focus.field.as_ref().is_some_and(|field| field.node.is(States::PASSWORD));
        let spells = chord
            .keys()
            .iter()
            .all(|key| matches!(key, Key::Shift | Key::RightAlt | Key::Char(_) | Key::Numpad(_)));
        let keys =
            if in_password && spells { "a key of a password".into() } else { chord.to_string() };
        let again = if times > 1 { format!(" {times} times") } else { String::new() };
        act.finish_on(focus.field, format!("Pressed {keys}{again}."), Delivery::Unverified)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn text_that_was_there_already_or_lost_a_character_is_not_verified() {
        assert!(!was_inserted("abc", "abc", "abc"));
        assert!(!was_inserted("", "helo", "hello"));
        assert!(!was_inserted("x", "xhello!", "hello"));
    }

    #[test]
    fn each_kind_of_line_break_is_one_enter() {
        assert_eq!(
            TypeRequest::characters("a\r\nb\rc\n").unwrap(),
            ['a', '\n', 'b', '\n', 'c', '\n']
        );
        assert!(TypeRequest::characters("a\u{8}").is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn typing_anywhere_over_any_selection_is_recognised(
            [head, selected, tail] in ["[aé😀]{0,4}", "[aé😀]{0,3}", "[aé😀]{0,4}"],
            text in "[aéè😀]{1,4}",
        ) {
            let (before, after) = (format!("{head}{selected}{tail}"), format!("{head}{text}{tail}"));
            prop_assert_eq!(was_inserted(&before, &after, &text), before != after);
        }
    }
}
