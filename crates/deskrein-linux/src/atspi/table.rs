//! Cells by row and column, through the Table interface.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use deskrein_core::backend::{Cell, Grid};
use deskrein_core::{ElementId, Result, Role};

use super::app::Toolkit;
use super::call::{ACCESSIBLE, Answer, COMPONENT, TEXT, method, property};
use super::document::EMBEDDED;
use super::look::Look;
use super::roles::{state, state_bits};

const TABLE: &str = "org.a11y.atspi.Table";
const MOST_HEADERS: usize = 1024;
const MOST_HEADER_ROWS: usize = 4;
/// No page that makes its rows on demand keeps more than this.
const MOST_PRESENT: usize = 2000;
/// The smallest spreadsheet has this many rows and columns.
const LEAST_SHEET: (usize, usize) = (65_536, 256);

struct Layout {
    grid: Grid,
    /// How many of the app's rows are headers.
    head: usize,
    /// The app's row for each of the table's, if it has only some.
    present: Option<BTreeMap<usize, usize>>,
}

impl Layout {
    fn own_row(&self, row: usize) -> Option<usize> {
        match &self.present {
            Some(present) => present.get(&row).copied(),
            None => (row < self.grid.rows).then_some(row + self.head),
        }
    }
}

fn attribute(answer: &Answer, name: &str) -> Option<usize> {
    answer.value::<HashMap<String, String>>()?.get(name)?.parse().ok()
}

fn has_state(answer: &Answer, wanted: u64) -> bool {
    answer.value::<Vec<u32>>().is_some_and(|words| state_bits(&words) & wanted != 0)
}

/// The longest run without a gap in `rows`, which ascend. A page may keep the focused row apart.
fn longest_run(rows: &[usize]) -> Range<usize> {
    let longest = rows.chunk_by(|a, b| a + 1 == *b).max_by_key(|run| run.len());
    longest.map_or(0..0, |run| run[0]..run[0] + run.len())
}

impl Look {
    fn cells_at(
        &self,
        table: &ElementId,
        places: impl Iterator<Item = (usize, usize)>,
    ) -> Result<Vec<Option<ElementId>>> {
        let call =
            |(row, column)| method(table, TABLE, "GetAccessibleAt", &(row as i32, column as i32));
        Ok(self.peer.ask(places.map(call).collect())?.iter().map(Answer::element).collect())
    }

    fn layout(&mut self, table: &ElementId) -> Result<Option<Layout>> {
        let about = self.peer.ask(vec![
            property(table, TABLE, "NRows"),
            property(table, TABLE, "NColumns"),
            method(table, ACCESSIBLE, "GetAttributes", &()),
        ])?;
        let (Some(rows), Some(columns @ 1..)) = (about[0].count(), about[1].count()) else {
            return Ok(None);
        };
        let sheet = rows >= LEAST_SHEET.0 && columns >= LEAST_SHEET.1;
        let grid = Grid { rows, columns, sheet, ..Grid::default() };
        let mut layout = Layout { grid, head: 0, present: None };
        if sheet || matches!(self.toolkit, Toolkit::Gtk3 | Toolkit::Qt) {
            return Ok(Some(layout));
        }
        // Browsers count the rows of headers too.
        let top = (0..rows.min(MOST_HEADER_ROWS)).map(|row| (row, columns - 1));
        let top: Vec<_> = self.cells_at(table, top)?.into_iter().map_while(|id| id).collect();
        self.fetch(&top)?;
        let is_header =
            |id: &&ElementId| self.plain_node(id).is_some_and(|it| it.role == Role::ColumnHeader);
        let head = top.iter().take_while(is_header).count();
        (layout.head, layout.grid.rows) = (head, rows - head);
        if let Some(all) =
            attribute(&about[2], "rowcount").filter(|all| *all > rows && rows <= MOST_PRESENT)
        {
            let firsts = self.cells_at(table, (head..rows).map(|row| (row, 0)))?;
            let calls =
                firsts.iter().map(|id| method(id.as_ref()?, ACCESSIBLE, "GetAttributes", &()));
            let numbered = |(answer, own): (&Answer, usize)| {
                // Chromium leaves out an index that is the row's own.
                let index = attribute(answer, "rowindex").unwrap_or(own + 1);
                Some((index.checked_sub(1 + head)?, own))
            };
            let present: BTreeMap<_, _> =
                self.peer.ask(calls.collect())?.iter().zip(head..).filter_map(numbered).collect();
            layout.grid.rows = all - head;
            layout.grid.present = Some(longest_run(&present.keys().copied().collect::<Vec<_>>()));
            layout.present = Some(present);
        }
        Ok(Some(layout))
    }

    pub(super) fn read_grid(&mut self, table: &ElementId) -> Result<Option<Grid>> {
        self.forget();
        if self.toolkit == Toolkit::Gtk4 {
            return self.recycled_grid(table);
        }
        let Some(Layout { mut grid, .. }) = self.layout(table)? else { return Ok(None) };
        let columns = 0..if grid.sheet { 0 } else { grid.columns.min(MOST_HEADERS) as i32 };
        let calls = columns.map(|column| method(table, TABLE, "GetColumnDescription", &column));
        let headers = self.peer.ask(calls.collect())?;
        grid.headers = headers.iter().map(|header| header.value().unwrap_or_default()).collect();
        Ok(Some(grid))
    }

    pub(super) fn read_cells(
        &mut self,
        table: &ElementId,
        rows: &[usize],
        columns: Range<usize>,
    ) -> Result<Vec<Vec<Cell>>> {
        self.forget();
        if self.toolkit == Toolkit::Gtk4 {
            return self.recycled_cells(table, rows, columns);
        }
        let Some(layout) = self.layout(table)?.filter(|_| !columns.is_empty()) else {
            return Ok(Vec::new());
        };
        let rows = rows.iter().map_while(|&row| layout.own_row(row));
        let ids =
            self.cells_at(table, rows.flat_map(|row| columns.clone().map(move |it| (row, it))))?;
        // LibreOffice names a cell after its address.
        let (sheet, toolkit) = (layout.grid.sheet, self.toolkit);
        let (by_name, by_text) = (
            !sheet && toolkit != Toolkit::Other,
            sheet || !matches!(toolkit, Toolkit::Gtk3 | Toolkit::Qt),
        );
        let calls = ids.iter().flat_map(|id| {
            let id_if = |wanted: bool| id.as_ref().filter(|_| wanted);
            [
                id_if(true).and_then(|id| method(id, ACCESSIBLE, "GetState", &())),
                id_if(by_text).and_then(|id| method(id, TEXT, "GetText", &(0, -1))),
                id_if(by_name).and_then(|id| property(id, ACCESSIBLE, "Name")),
            ]
        });
        let answers = self.peer.ask(calls.collect())?;
        let cell = |(id, [states, text, name]): (Option<ElementId>, &[Answer; 3])| {
            let text = text.value::<String>().filter(|it| !it.is_empty() && !it.contains(EMBEDDED));
            let text = text.or_else(|| name.property()).filter(|text| !text.is_empty());
            let ticked = || has_state(states, state::CHECKED).then(|| "[x]".to_owned());
            let text = text.or_else(ticked).unwrap_or_default();
            Cell { text, selected: has_state(states, state::SELECTED), id }
        };
        let cells: Vec<Cell> = ids.into_iter().zip(answers.as_chunks().0).map(cell).collect();
        let mut rows: Vec<Vec<Cell>> = cells.chunks(columns.len()).map(<[Cell]>::to_vec).collect();
        // The page may have swapped its rows meanwhile, which would give these the wrong numbers.
        if layout.present.is_some()
            && self.layout(table)?.is_none_or(|now| now.present != layout.present)
        {
            return Ok(Vec::new());
        } else if by_text && !sheet {
            self.mark_selected_rows(&mut rows)?;
        }
        Ok(rows)
    }

    /// In a browser a row is an object of its own, and its cells do not share its state.
    fn mark_selected_rows(&self, rows: &mut [Vec<Cell>]) -> Result<()> {
        let parents = rows.iter().map(|row| property(row[0].id.as_ref()?, ACCESSIBLE, "Parent"));
        let parents = self.peer.ask(parents.collect())?;
        let states = parents.iter().map(|row| method(&row.element()?, ACCESSIBLE, "GetState", &()));
        for (row, states) in rows.iter_mut().zip(self.peer.ask(states.collect())?) {
            row.iter_mut().for_each(|cell| cell.selected |= has_state(&states, state::SELECTED));
        }
        Ok(())
    }

    pub(super) fn select_row(&mut self, table: &ElementId, row: usize) -> Result<bool> {
        match self.toolkit {
            // This moves the cursor too, so that Enter opens the same row.
            Toolkit::Gtk3 => {
                if self.layout(table)?.is_none_or(|it| it.grid.sheet) {
                    return Ok(false);
                }
                let cell = self.cells_at(table, [(row, 0)].into_iter())?.remove(0);
                cell.map_or(Ok(false), |cell| {
                    self.peer.act(method(&cell, COMPONENT, "GrabFocus", &()))
                })
            }
            Toolkit::Qt => {
                let selected = self.peer.ask_one(method(table, TABLE, "GetSelectedRows", &()))?;
                let selected = selected.value::<Vec<i32>>().unwrap_or_default();
                if !self.peer.act(method(table, TABLE, "AddRowSelection", &(row as i32)))? {
                    return Ok(false);
                }
                let others = selected.into_iter().filter(|other| *other != row as i32);
                let calls = others.map(|other| method(table, TABLE, "RemoveRowSelection", &other));
                self.peer.ask(calls.collect()).map(|_| true)
            }
            Toolkit::Gtk4 => self.select_recycled(table, row),
            _ => Ok(false),
        }
    }
}
