//! Getting a path into a file dialog, and accepting it.

use std::path::Path;

use deskrein_core::backend::Action;
use deskrein_core::text::quote_start;
use deskrein_core::{Code, Error, Key, Result, States, Window};

use super::kind::{MAC_NAME, Parts, Purpose, field_with, is_field};
use crate::act::focus::{Focus, not_actionable};
use crate::act::{Act, TypeRequest};
use crate::outline::{Outline, Reach};
use crate::target::Element;

/// One step of entering a path.
#[derive(Debug, PartialEq, Eq)]
enum Step {
    /// Finds the dialog's own field for the name.
    NameField,
    /// Opens the Go to Folder sheet of macOS, which has a field of its own.
    GoTo,
    Fill(String),
    /// The same by keys, as that sheet goes by the completions that typing brings up.
    Type(String),
    /// Enter, which closes that sheet.
    Go,
    /// Enter, once the dialog can be accepted.
    Accept,
}

/// A Save panel of macOS would take a path's slashes for part of the name.
fn recipe(is_panel: bool, saves: bool, path: &Path) -> Vec<Step> {
    use Step::*;
    let fill = |part: &std::ffi::OsStr| Fill(part.to_string_lossy().into_owned());
    let typed = |whole: &Path| Type(whole.to_string_lossy().into_owned());
    match (path.parent(), path.file_name()) {
        _ if !is_panel => vec![NameField, fill(path.as_os_str()), Accept],
        (Some(folder), Some(name)) if saves => {
            vec![GoTo, typed(folder), Go, NameField, fill(name), Accept]
        }
        _ => vec![GoTo, typed(path), Go, Accept],
    }
}

impl Act<'_> {
    /// Presses `keys` if the keyboard is still where `focus` says.
    fn press_at(&self, focus: &mut Focus, keys: &[Key]) -> Result<()> {
        let check = || match self.strayed(focus, true)? {
            Some(why) => Err(not_actionable(format!("The dialog was not answered: {why}."))),
            None => Ok(()),
        };
        self.hands()?.press_after(keys, check)
    }

    /// The focused field in `dialog` or a sheet of it, once there is one that is not `other_than`.
    fn await_field(
        &self,
        dialog: &Window,
        other_than: Option<&Element>,
    ) -> Result<Option<Element>> {
        self.read_back(|| {
            let family = self.desktop.stack()?.family(dialog);
            let scene = self.desktop.read_scene(&family, Reach::VISIBLE)?;
            let fields = scene.outlines.iter().rev().filter_map(|it| Some((it, it.focused()?)));
            let mut fields = fields.filter(|&(outline, index)| {
                let id = &outline.entries[index].node.id;
                is_field(outline, index) && other_than.is_none_or(|other| other.node.id != *id)
            });
            fields.next().map(|(outline, index)| self.element_at(outline, index)).transpose()
        })
    }

    /// The field that takes a path. GTK shows it only after ctrl+l.
    fn name_field(&mut self, outline: &Outline, parts: &Parts) -> Result<Element> {
        let dialog = &outline.window;
        let focused = outline.focused().filter(|&index| is_field(outline, index));
        let by_id = if parts.is_panel { field_with(outline, &[MAC_NAME]) } else { parts.field };
        if let Some(index) = by_id.or(focused) {
            return self.element_at(outline, index);
        }
        let mut focus = self.focus(None, Some(&dialog.id.to_string()))?;
        self.press_at(&mut focus, &[Key::Control, Key::Char('l')])?;
        if let Some(field) = self.await_field(dialog, None)? {
            return Ok(field);
        }
        match outline.beneath(0).into_iter().rfind(|&index| is_field(outline, index)) {
            Some(index) => self.element_at(outline, index),
            None => Err(Error::unsupported(format!("{dialog} has no field for a path."))),
        }
    }

    /// Puts `text` in the focused field, and sees that the dialog has left it so.
    fn fill(&mut self, focus: &mut Focus, text: &str) -> Result<()> {
        let lost = || not_actionable("The dialog's field lost the keyboard.".into());
        let field = focus.field.as_mut().ok_or_else(lost)?;
        if self.perform(field, &[Action::SetText(text.to_owned())])?.is_none() {
            self.type_into(focus, &TypeRequest::replacing(text))?;
        }
        self.settle()?;
        let (field, mut now) = (focus.field.as_mut().ok_or_else(lost)?, None);
        let same = self.read_back(|| {
            now = field.tree.text(&field.node.id, text.len() + 100)?;
            Ok((now.as_deref() == Some(text)).then_some(()))
        })?;
        same.ok_or_else(|| {
            let now = quote_start(&now.unwrap_or_default(), 200);
            let message = format!("The dialog was not answered: its field holds {now} instead.");
            Error::new(Code::ActionFailed, message)
        })
    }

    /// The first Enter may only take a completion.
    fn leave_sheet(&self, focus: &mut Focus) -> Result<()> {
        for _ in 0..2 {
            self.press_at(focus, &[Key::Enter])?;
            let gone = |field: &mut Element| !field.tree.has_focus(&field.node.id).unwrap_or(false);
            if self.read_back(|| Ok(focus.field.as_mut().is_none_or(gone).then_some(())))?.is_some()
            {
                return self.settle().map(drop);
            }
        }
        Err(Error::new(Code::ActionFailed, "Go to Folder did not accept the path."))
    }

    pub(super) fn enter_path(
        &mut self,
        outline: &Outline,
        parts: &Parts,
        path: &Path,
    ) -> Result<()> {
        let (dialog, mut focus) = (&outline.window, None::<Focus>);
        let name = dialog.id.to_string();
        for step in recipe(parts.is_panel, parts.purpose == Purpose::Save, path) {
            let mut at = match (&step, focus.take()) {
                (Step::NameField, _) => {
                    let field = self.name_field(outline, parts)?;
                    self.focus_gently(field)?
                }
                (_, Some(focus)) => focus,
                (_, None) => self.focus(None, Some(&name))?,
            };
            match step {
                Step::NameField => {}
                Step::GoTo => {
                    self.press_at(&mut at, &[Key::Meta, Key::Shift, Key::Char('g')])?;
                    let field = self.await_field(dialog, at.field.as_ref())?;
                    let closed = || Error::new(Code::ActionFailed, "Go to Folder did not open.");
                    at = self.focus_gently(field.ok_or_else(closed)?)?;
                }
                Step::Fill(text) => self.fill(&mut at, &text)?,
                Step::Type(text) => {
                    // Any other text could lead to another folder, and a file of that name there.
                    let exact = TypeRequest { verify: true, ..TypeRequest::replacing(&text) };
                    self.type_into(&mut at, &exact)?;
                }
                Step::Go => {
                    self.leave_sheet(&mut at)?;
                    continue;
                }
                Step::Accept => {
                    // GTK enables its button, and so Enter, only a moment after the text has changed.
                    if let Some(index) = parts.button {
                        let mut button = self.element_at(outline, index)?;
                        self.read_back(|| {
                            Ok((!button.refresh()? || !button.node.is(States::DISABLED))
                                .then_some(()))
                        })?;
                    }
                    self.press_at(&mut at, &[Key::Enter])?;
                }
            }
            focus = Some(at);
        }
        self.permit.rest();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::Step::*;
    use super::*;

    #[test]
    fn a_save_panel_gets_the_folder_and_the_name_apart() {
        let (path, fill) = (Path::new("/a b/c.txt"), |text: &str| Fill(text.into()));
        assert_eq!(
            recipe(true, true, path),
            [GoTo, Type("/a b".into()), Go, NameField, fill("c.txt"), Accept]
        );
        assert_eq!(recipe(true, false, path), [GoTo, Type("/a b/c.txt".into()), Go, Accept]);
        assert_eq!(recipe(false, true, path), [NameField, fill("/a b/c.txt"), Accept]);
    }
}
