//! Text that the keyboard layout has no keys for, where the system takes no others. All of it goes
//! in through accessibility and is read back, or none is sent.

use deskrein_core::backend::Action;
use deskrein_core::text::quote_start;
use deskrein_core::{Code, Error, Result, States};

use super::Act;
use super::focus::Focus;
use super::keys::{Caret, TypeRequest, Typed};

impl Act<'_> {
    /// The index of the first character that no key gives.
    pub(super) fn first_keyless(&self, text: &[char]) -> Result<Option<usize>> {
        // Only the desktops that hide their windows' places are bound to the layout.
        if self.desktop.backend.windows.knows_places() {
            return Ok(None);
        }
        self.await_consent()?;
        let keyboard = self.desktop.backend.input.keyboard(self.window.as_ref())?;
        Ok(text.iter().position(|&c| !c.is_control() && !keyboard.has(c)))
    }

    /// Puts `text` where typing it would. Its character at `keyless` has no key.
    pub(super) fn insert(
        &mut self,
        focus: &mut Focus,
        request: &TypeRequest,
        (text, keyless): (&[char], usize),
    ) -> Result<Typed> {
        let refuse = |why: &str| {
            Error::unsupported(format!(
                "NOT_IN_LAYOUT: No key of the keyboard layout gives character {} of the text, and \
                 {why}. Nothing was typed. Use Text mode=paste.",
                keyless + 1
            ))
        };
        let field = focus.field.as_mut().filter(|field| field.node.is(States::EDITABLE));
        let field =
            field.ok_or_else(|| refuse("the focus is in no field that takes text otherwise"))?;
        let multiline = field.node.is(States::MULTILINE);
        if !multiline && text.iter().any(|c| c.is_control()) {
            return Err(refuse("its Tab or Enter would leave the field"));
        }
        let wanted: String = text.iter().collect();
        let secret = field.node.is(States::PASSWORD);
        let before = if secret { None } else { field.tree.document(&field.node.id)? };
        let Some(before) = before else {
            let done = request.clear && self.perform(field, &[Action::SetText(wanted)])?.is_some();
            return done
                .then_some(Typed::Unread)
                .ok_or_else(|| refuse("a field that cannot be read takes it only with clear"));
        };

        let old: Vec<char> = before.text.chars().collect();
        let range = match request.caret {
            _ if request.clear || old.is_empty() => Some(0..old.len()),
            Caret::Start => Some(0..0),
            Caret::End => Some(old.len()..old.len()),
            Caret::Idle => before.selection.filter(|it| it.start <= it.end && it.end <= old.len()),
        };
        let range = range.ok_or_else(|| refuse("the field does not tell where its caret is"))?;
        let result: String =
            [&old[..range.start], text, &old[range.end..]].concat().iter().collect();
        let mut actions = vec![Action::ReplaceText(range.clone(), wanted)];
        // Setting a whole document anew would lose its formatting.
        actions.extend(
            (!multiline || range.len() == old.len()).then(|| Action::SetText(result.clone())),
        );
        self.perform(field, &actions)?
            .ok_or_else(|| refuse("the field takes text by keys alone"))?;

        let mut now = String::new();
        let arrived = self.read_back(|| {
            now = field.tree.document(&field.node.id)?.unwrap_or_default().text;
            Ok((now == result).then_some(()))
        })?;
        if arrived.is_none() {
            let message =
                format!("The text was sent, but {field} holds {}.", quote_start(&now, 200));
            return Err(Error::new(Code::ActionFailed, message));
        }
        let caret = range.start + text.len();
        self.perform(field, &[Action::SelectText(caret..caret)])?;
        Ok(Typed::Exact)
    }
}
