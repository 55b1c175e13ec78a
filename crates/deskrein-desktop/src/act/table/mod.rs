//! Scrolling a table to rows that its app makes on demand, and selecting a row.

mod cell;

use std::time::{Duration, Instant};

use deskrein_core::backend::{Action, Cell};
use deskrein_core::text::quote_start;
use deskrein_core::{Button, Code, Delivery, Direction, Error, Key, Permit, Result, Role, States};

use super::ready::Need;
use super::reveal::scroll_bars;
use super::{Act, Manner, Outcome};
use crate::Desktop;
use crate::table::{Rows, TablePage, Whereabouts, row_line};
use crate::target::{Element, ElementTarget, Target};

const MOST_STEPS: usize = 30;
const MOST_NOTCHES: usize = 400;
/// How long a search for a row by its text may take.
const SEARCH_TIME: Duration = Duration::from_secs(20);

/// A row of a table.
#[derive(Clone, Debug)]
pub enum RowChoice {
    /// Its number, from 1.
    Number(usize),
    /// The whole text of one of its cells, which no other row has.
    Holding(String),
}

fn by_ref(element: &Element) -> Target {
    Target::Element(ElementTarget::Ref(element.number, None))
}

impl Act<'_> {
    fn ready_table(&mut self, place: &Whereabouts) -> Result<Rows> {
        let (element, _) = self.ready(&self.desktop.table_target(place)?, Need::Direct)?;
        self.desktop.rows_of(element)
    }

    /// Scrolls until the app has made `row`: by its scroll bar, else by the wheel. An app that makes
    /// the cells that it is asked for scrolls by itself.
    fn summon(&mut self, rows: &mut Rows, row: usize) -> Result<()> {
        if rows.grid.makes_cells && !rows.is_present(row) {
            self.permit.check()?;
            self.permit.mark_sent();
            return Ok(());
        }
        let area = rows.scrolled_area().cloned();
        let (mut rows_a_notch, mut stuck) = (None, 0);
        for _ in 0..MOST_STEPS {
            let Some(present) = rows.grid.present.clone().filter(|it| !it.contains(&row)) else {
                return Ok(());
            };
            let bars = area
                .as_ref()
                .map_or(Ok(Vec::new()), |area| scroll_bars(&mut rows.element, area))?;
            let bar = bars
                .into_iter()
                .find(|bar| bar.is(States::VERTICAL) && rows.element.tree.event_delay().is_zero());
            let mut notches = 0;
            if let Some((bar, range)) = bar.and_then(|bar| bar.range.map(|range| (bar, range))) {
                let unit = (range.max - range.min) / rows.grid.rows as f64;
                // Another part of a row each time, by which a view that has not followed is known.
                let part = ((range.now - range.min) / unit + 0.37).fract().max(0.1);
                self.permit.check()?;
                let place = (range.min + (row as f64 + part) * unit).floor().min(range.max);
                // GTK 4 may leave its view blank after a long jump, until the next move.
                for place in [(place - unit).max(range.min), place] {
                    rows.element.tree.perform(&bar, &Action::SetNumber(place))?;
                    self.permit.mark_sent();
                    self.settle()?;
                }
            } else {
                let away = row.abs_diff(present.start.midpoint(present.end));
                notches = rows_a_notch
                    .map_or(3, |each: f64| (away as f64 / each) as usize)
                    .clamp(1, MOST_NOTCHES);
                self.turn_wheel(
                    rows,
                    if row < present.start { Direction::Up } else { Direction::Down },
                    notches,
                )?;
            }
            let moved = self.read_back(|| {
                rows.refresh()?;
                Ok(rows.grid.present.clone().filter(|now| *now != present && !now.is_empty()))
            })?;
            if notches > 0 && moved.is_some() {
                self.settle()?;
                rows.refresh()?;
                let now = rows.grid.present.clone().unwrap_or_default();
                let by = now.start.abs_diff(present.start).max(now.end.abs_diff(present.end));
                rows_a_notch = Some(by.max(1) as f64 / notches as f64);
            }
            stuck = if moved.is_some() { 0 } else { stuck + 1 };
            if stuck == 3 {
                break;
            }
        }
        let message =
            format!("Scrolling {} did not bring row {} into view.", rows.element, row + 1);
        Err(Error::new(Code::ActionFailed, message))
    }

    fn turn_wheel(&mut self, rows: &Rows, direction: Direction, notches: usize) -> Result<()> {
        let mut aim = self.aim(&by_ref(&rows.element), Need::Wheel)?;
        let mut hands = self.hands()?;
        hands.move_to(aim.point)?;
        self.confirm(&mut aim)?;
        (0..notches).try_for_each(|_| hands.wheel(direction))?;
        hands.let_go()
    }

    /// The index of the row that `choice` means, which the app then has.
    fn find_row(&mut self, rows: &mut Rows, choice: &RowChoice) -> Result<usize> {
        let row = match choice {
            RowChoice::Number(number) if *number <= rows.grid.rows || rows.uncounted => number - 1,
            RowChoice::Number(number) => {
                let message =
                    format!("{} has {} rows, and no row {number}.", rows.element, rows.grid.rows);
                return Err(Error::new(Code::ElementNotFound, message));
            }
            RowChoice::Holding(text) => self.row_holding(rows, text)?,
        };
        self.summon(rows, row).map(|()| row)
    }

    fn row_holding(&mut self, rows: &mut Rows, text: &str) -> Result<usize> {
        let (end, asked) = (Instant::now() + SEARCH_TIME, quote_start(text, 60));
        let (mut found, mut next) = (Vec::new(), 0);
        while found.len() < 5 && (next < rows.grid.rows || rows.uncounted) {
            if Instant::now() >= end {
                let message = format!(
                    "Only {next} rows could be searched for {asked} in time. Give the row's number."
                );
                return Err(Error::new(Code::Timeout, message));
            }
            self.summon(rows, next)?;
            let block = self.desktop.block(rows, next, usize::MAX, 0)?;
            if block.is_empty() {
                break;
            }
            for cells in block {
                if cells.iter().any(|cell| cell.text.trim() == text.trim()) {
                    found.push((next, row_line(next, &cells)));
                }
                next += 1;
            }
        }
        match &found[..] {
            [(only, _)] => Ok(*only),
            [] => Err(Error::new(
                Code::ElementNotFound,
                format!("No cell of {} is exactly {asked}.", rows.element),
            )),
            _ => {
                let lines: Vec<&str> =
                    found.iter().take(5).map(|(_, line)| line.as_str()).collect();
                let message =
                    format!("Several rows hold {asked}. Give one's number:\n{}", lines.join("\n"));
                Err(Error::new(Code::AmbiguousTarget, message))
            }
        }
    }

    /// The cell as it is now; `None` if the table has no such cell, or no more.
    fn cell(&self, rows: &mut Rows, row: usize, column: usize) -> Result<Option<Cell>> {
        let found = rows.fetch(row..row + 1, column..column + 1, self.desktop.cancel)?;
        Ok(found.into_iter().flatten().next())
    }

    fn cell_element(&self, rows: &mut Rows, row: usize, column: usize) -> Result<Element> {
        let missing =
            format!("{} has no element for row {}, column {}.", rows.element, row + 1, column + 1);
        let id = self.cell(rows, row, column)?.and_then(|cell| cell.id);
        self.desktop.relative(&rows.element, &id.ok_or(Error::new(Code::ElementNotFound, missing))?)
    }

    fn click_once(&mut self, element: &Element) -> Result<()> {
        let mut aim = self.aim(&by_ref(element), Need::Press)?;
        self.click_at(&mut aim, Button::Left, 1, &[])
    }

    fn choose_row(&mut self, rows: &mut Rows, row: usize) -> Result<String> {
        // Some toolkits raise the window for it.
        self.permit.take_turn()?;
        if let Some(route) = self.perform(&mut rows.element, &[Action::SelectRow(row)])? {
            return Ok(route);
        }
        let cell = self.cell_element(rows, row, 0)?;
        if rows.grid.sheet {
            let mut focus = self.focus_cell(rows, cell)?;
            self.press_focused(&mut focus, &[Key::Shift, Key::Char(' ')])?;
            return Ok("keys".into());
        }
        let inside = cell.ancestors.iter().take_while(|above| above.id != rows.element.node.id);
        let whole =
            inside.into_iter().find(|above| above.role.is_item() && cell.node.role == Role::Cell);
        let mut whole = self.desktop.relative(&cell, &whole.unwrap_or(&cell.node).id)?;
        if !whole.window.is_placed()
            && let Some(route) = self.perform(&mut whole, &[Action::Select])?
        {
            return Ok(route);
        }
        // Unlike an action, a click also ends the selection of the other rows.
        self.click_once(&whole).map(|()| "the pointer".into())
    }
}

impl Desktop<'_> {
    /// Reads a page of a table whose app makes rows only as they scroll into view.
    pub fn scroll_table(
        &self,
        permit: &dyn Permit,
        place: &Whereabouts,
        page: &TablePage,
        wait: Duration,
    ) -> Result<Outcome> {
        let manner = Manner { wait, observe: false, expect: None };
        let mut act = Act::new(*self, permit, &manner)?;
        let mut rows = act.ready_table(place)?;
        let mut delivery = Delivery::NotDelivered;
        let text = self.table_page(&mut rows, page, &mut |rows, row| {
            delivery = Delivery::Verified;
            act.summon(rows, row).map(|()| true)
        })?;
        permit.rest();
        let note = match delivery {
            Delivery::NotDelivered => "",
            _ if rows.grid.makes_cells => "\nThe app may have scrolled the table to these rows.",
            _ => "\nThe table was scrolled to these rows.",
        };
        Ok(Outcome { text: text.unwrap_or_default() + note, delivery })
    }

    /// Makes one row the selected one.
    pub fn select_row(
        &self,
        permit: &dyn Permit,
        place: &Whereabouts,
        choice: &RowChoice,
        manner: &Manner,
    ) -> Result<Outcome> {
        let mut act = Act::new(*self, permit, manner)?;
        let mut rows = act.ready_table(place)?;
        let row = act.find_row(&mut rows, choice)?;
        let route = act.choose_row(&mut rows, row)?;
        permit.rest();
        let mut cells = Vec::new();
        let selected = act.read_back(|| {
            // Choosing a row may close its dialog or change the list.
            if rows.refresh().is_err() {
                return Ok(Some(false));
            }
            rows.element.tree = self.backend.tree.open(&rows.element.window, self.cancel)?;
            let is_selected = act.cell(&mut rows, row, 0)?.is_some_and(|cell| cell.selected);
            // Read second, so that the line is no older than the verdict.
            cells = self.block(&mut rows, row, 1, 0)?.pop().unwrap_or_default();
            Ok(is_selected.then_some(true))
        })?;
        let (table, line) = (&rows.element, row_line(row, &cells));
        let (text, delivery) = match selected {
            Some(true) => (
                format!("Selected row {} of {table}. Route: {route}.\n{line}", row + 1),
                Delivery::Verified,
            ),
            Some(false) => (
                format!("Chose row {} of {table}, which then went away. Route: {route}.", row + 1),
                Delivery::Unverified,
            ),
            None => {
                let message = format!(
                    "Row {} of {table} was chosen by {route}, but the app does not call it selected:\n{line}",
                    row + 1
                );
                return Err(Error::new(Code::ActionFailed, message));
            }
        };
        act.finish(text, delivery)
    }
}
