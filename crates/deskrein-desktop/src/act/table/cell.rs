//! Setting a cell: by accessibility, by a spreadsheet's cursor, or in an editor that opens over it.

use std::time::Duration;

use deskrein_core::backend::{Action, Span};
use deskrein_core::text::quote_start;
use deskrein_core::{Code, Delivery, ElementId, Error, Key, Node, Permit, Result, Role, States};

use super::RowChoice;
use crate::Desktop;
use crate::act::focus::{Focus, not_actionable};
use crate::act::{Act, Manner, Outcome, QUIET, TypeRequest};
use crate::table::{Rows, Whereabouts, column_name};
use crate::target::Element;

/// How long a cell's editor may take to open.
const EDITOR_TIME: Duration = Duration::from_millis(700);

impl Act<'_> {
    /// Moves a spreadsheet's cursor to `cell`, and gives the sheet the keyboard.
    pub(super) fn focus_cell(&mut self, rows: &mut Rows, mut cell: Element) -> Result<Focus> {
        let window = cell.window.clone();
        self.bring_to_keys(&window)?;
        if self.editor_beside(rows)? {
            let message = format!(
                "A cell of {} is being edited. End that with Shortcut enter or esc.",
                rows.element
            );
            return Err(not_actionable(message));
        }
        let asked = self.perform(&mut cell, &[Action::Focus])?;
        let arrived = || Ok(cell.tree.has_focus(&cell.node.id)?.then_some(()));
        if asked.is_none() || self.read_back(arrived)?.is_none() {
            return Err(not_actionable(format!("{cell} did not take the focus. No key was sent.")));
        }
        self.keys_reach(Some(&window), None, None)
    }

    /// Whether the spreadsheet has a cell open, which LibreOffice puts beside the table.
    fn editor_beside(&self, rows: &mut Rows) -> Result<bool> {
        let Some(holder) = rows.element.ancestors.first().map(|it| it.id.clone()) else {
            return Ok(false);
        };
        let tree = &mut rows.element.tree;
        tree.node(&holder)?;
        let beside = tree
            .children(&[Span { parent: holder, start: 0, count: 64 }])?
            .pop()
            .unwrap_or_default();
        Ok(beside.nodes.iter().any(|it| it.role == Role::Group && it.is(States::MULTILINE)))
    }

    /// The first element that is `wanted`, of `cell` and those in it.
    fn part_of(
        &self,
        cell: &mut Element,
        wanted: impl Fn(&Node) -> bool,
    ) -> Result<Option<ElementId>> {
        let mut level = vec![cell.node.clone()];
        for _ in 0..4 {
            if let Some(field) = level.iter().find(|node| wanted(node)) {
                return Ok(Some(field.id.clone()));
            }
            let spans: Vec<Span> = level
                .into_iter()
                .map(|node| Span { parent: node.id, start: 0, count: 8 })
                .collect();
            if spans.is_empty() {
                break;
            }
            level = cell
                .tree
                .children(&spans)?
                .into_iter()
                .flat_map(|children| children.nodes)
                .collect();
        }
        Ok(None)
    }

    /// The editor that has opened over `cell`, if one does soon.
    fn editor_over(&self, cell: &mut Element) -> Result<Option<Element>> {
        self.drain()?;
        self.desktop.until(&self.signal, EDITOR_TIME + self.event_delay, QUIET, || {
            // A cell may make way for its editor.
            cell.refresh()?;
            let announced =
                cell.tree.announced_focus()?.and_then(|id| self.desktop.relative(cell, &id).ok());
            let is_editor = |it: &Element| {
                let over = it.node.bounds.zip(cell.node.bounds).is_some_and(|(own, cell)| {
                    own.intersect(cell).is_some_and(|both| {
                        2 * both.height() > own.height().min(cell.height())
                            && 2 * both.width() > own.width().min(cell.width())
                    })
                });
                over && it.node.is(States::EDITABLE | States::FOCUSED)
            };
            match announced.filter(is_editor) {
                None => Ok(self.focused_in(&cell.window)?.filter(is_editor)),
                found => Ok(found),
            }
        })
    }

    /// Opens the editor of `cell` by an action, else by a click, else by F2. Never by Enter or a
    /// double click, which open the row's file or record where the cell has no editor.
    fn open_editor(&mut self, cell: &mut Element) -> Result<Element> {
        let window = cell.window.clone();
        self.bring_to_keys(&window)?;
        if self.perform(cell, &[Action::Edit])?.is_none() {
            let acts = |it: &Node| {
                it.is(States::CHECKABLE) || (it.role.is_control() && !it.role.is_item())
            };
            if self.part_of(cell, acts)?.is_some() {
                return Err(Error::unsupported(format!(
                    "NOT_EDITABLE: {cell} holds a control and no text. Use Toggle, SetValue or Click on that."
                )));
            }
            self.perform(cell, &[Action::Focus])?;
            self.settle()?;
            self.click_once(cell)?;
        }
        let mut editor = self.editor_over(cell)?;
        if editor.is_none() && cell.node.is(States::FOCUSED) {
            let mut focus = self.keys_reach(Some(&window), None, None)?;
            self.press_focused(&mut focus, &[Key::Function(2)])?;
            editor = self.editor_over(cell)?;
        }
        editor.ok_or_else(|| {
            let message =
                format!("NOT_EDITABLE: {cell} opened no editor in its place. Nothing was typed.");
            Error::new(Code::ActionFailed, message)
        })
    }

    fn fill_cell(&mut self, rows: &mut Rows, mut cell: Element, value: &str) -> Result<String> {
        let set = [Action::SetText(value.into())];
        if let Some(route) = self.perform(&mut cell, &set)? {
            return Ok(route);
        }
        let field = self
            .part_of(&mut cell, |it| it.is(States::EDITABLE))?
            .map(|id| self.desktop.relative(&cell, &id));
        let mut field = field.transpose()?;
        if let Some(field) = &mut field
            && let Some(route) = self.perform(field, &set)?
        {
            return Ok(route);
        } else if value.contains(['\t', '\n', '\r']) {
            let message =
                format!("{cell} can only be typed into, where a tab or line break is a key.");
            return Err(Error::unsupported(message));
        }
        let typing = TypeRequest::replacing(value);
        if rows.grid.sheet {
            let mut focus = self.focus_cell(rows, cell)?;
            self.type_into(&mut focus, &TypeRequest { clear: false, ..typing })?;
            // It drops what the app offers to complete the text with; with no text it empties the cell.
            self.press_focused(&mut focus, &[Key::Delete])?;
            // LibreOffice gives the old text of a cell for as long as its cursor stays there.
            self.press_focused(
                &mut focus,
                &[if value.is_empty() { Key::Down } else { Key::Enter }],
            )?;
        } else if let Some(field) = field {
            // No Enter, which would send the form that it may be in.
            let mut focus = self.focus_gently(field)?;
            self.type_into(&mut focus, &typing)?;
        } else {
            let mut editor = self.open_editor(&mut cell)?;
            let set = self.perform(&mut editor, &set)?;
            let mut focus = self.keys_reach(Some(&cell.window), Some(editor), None)?;
            if set.is_none() {
                self.type_into(&mut focus, &typing)?;
            }
            self.press_focused(&mut focus, &[Key::Enter])?;
            return Ok("the cell's editor".into());
        }
        Ok("keys".into())
    }
}

impl Desktop<'_> {
    /// Sets one cell, and reads it back.
    pub fn set_cell(
        &self,
        permit: &dyn Permit,
        place: &Whereabouts,
        (choice, column): (&RowChoice, &str),
        value: &str,
        manner: &Manner,
    ) -> Result<Outcome> {
        let mut act = Act::new(*self, permit, manner)?;
        let mut rows = act.ready_table(place)?;
        let column = self.column_of(&mut rows, column)?;
        let row = act.find_row(&mut rows, choice)?;
        let told = format!(
            "row {}, column {} of {}",
            row + 1,
            column_name(&rows.grid, column),
            rows.element
        );
        let before = act.cell(&mut rows, row, column)?.map(|cell| cell.text);
        // In a sheet, a formula may show the very text that is to replace it.
        if before.as_deref() == Some(value) && !rows.grid.sheet {
            return act
                .finish(format!("Left {told} — it already reads so."), Delivery::NotDelivered);
        }
        let cell = act.cell_element(&mut rows, row, column)?;
        let route = act.fill_cell(&mut rows, cell, value)?;
        permit.rest();
        act.drain()?;
        let mut now = None;
        act.read_back(|| {
            rows.element.tree = self.backend.tree.open(&rows.element.window, self.cancel)?;
            now = act.cell(&mut rows, row, column)?.map(|cell| cell.text);
            let reads_so = now.as_deref().is_some_and(|now| now.trim() == value.trim());
            Ok((reads_so || (rows.grid.sheet && now != before)).then_some(()))
        })?;
        let (text, delivery) = match &now {
            Some(now) if now.trim() == value.trim() => {
                (format!("Set {told} to {}.", quote_start(now, 200)), Delivery::Verified)
            }
            // A number in the cell's format, the result of a formula, or a table that sorted itself.
            _ if now != before => {
                let now = now.as_deref().map_or("nothing".into(), |now| quote_start(now, 200));
                (
                    format!("Entered the value in {told}, which now shows {now}."),
                    Delivery::Unverified,
                )
            }
            _ => {
                let still = quote_start(now.as_deref().unwrap_or_default(), 200);
                let message = format!(
                    "The value was sent by {route}, but {told} still shows {still}. It may be read-only."
                );
                return Err(Error::new(Code::ActionFailed, message));
            }
        };
        act.finish(format!("{text} Route: {route}."), delivery)
    }
}
