//! Tables and outlines by row and column. AppKit makes a row that is out of view when it is asked for.

use std::ops::Range;

use deskrein_core::backend::{Cell, Grid};

use super::{Registry, read};
use crate::rules::faults::Fault;
use crate::system::ax::{self, Element, Outcome};

pub struct Table {
    element: Element,
    headers: Vec<Element>,
    /// The index of the first row that is no header. A web page counts its headers among the rows.
    first: usize,
}

impl Table {
    pub fn new(element: Element) -> Outcome<Self> {
        let [bar, cells] = element.get_all(["AXHeader", "AXColumnHeaderUIElements"])?;
        let mut headers = ax::elements(&cells);
        if let Some(bar) = Element::of(&bar).filter(|_| headers.is_empty()) {
            headers = bar.children()?;
        }
        let top = element.part("AXRows", 0, 1)?.pop().map(|row| row.children()).transpose()?;
        let first = top.unwrap_or_default().iter().any(|cell| headers.contains(cell)).into();
        Ok(Self { element, headers, first })
    }

    pub fn row(&self, index: usize) -> Outcome<Element> {
        self.element.part("AXRows", self.first + index, 1)?.pop().ok_or(Fault::Gone)
    }

    pub fn cells(
        &self,
        row: usize,
        columns: Range<usize>,
        registry: &Registry,
    ) -> Outcome<Vec<Cell>> {
        let [children, selected] = self.row(row)?.get_all(["AXChildren", "AXSelected"])?;
        let children = ax::elements(&children);
        let cell = |column: usize| {
            let selected = selected.is_true();
            // A row that heads a group has one cell.
            let Some(child) = children.get(column) else {
                return Ok(Cell { selected, ..Cell::default() });
            };
            let facts = read::facts(child)?;
            let node = read::node(child, &facts, registry)?;
            let text =
                if facts.is_secret() { String::new() } else { node.value.unwrap_or(node.name) };
            Ok(Cell { text, selected: selected || facts.selected == Some(true), id: Some(node.id) })
        };
        columns.map(cell).collect()
    }
}

fn heading(header: &Element) -> Outcome<String> {
    let facts = read::facts(header)?;
    if let Some(own) = [facts.title, facts.description].into_iter().find(|it| !it.is_empty()) {
        return Ok(own);
    }
    header
        .child("AXStaticText")?
        .map_or(Ok(String::new()), |text| Ok(text.get("AXValue")?.string()))
}

pub fn grid(element: &Element) -> Outcome<Option<Grid>> {
    let (Some(rows), Some(columns @ 1..)) = (element.count("AXRows")?, element.count("AXColumns")?)
    else {
        return Ok(None);
    };
    let table = Table::new(element.clone())?;
    let headers = table.headers.iter().take(columns).map(heading).collect::<Outcome<_>>()?;
    Ok(Some(Grid { rows: rows.saturating_sub(table.first), columns, headers, ..Grid::default() }))
}
