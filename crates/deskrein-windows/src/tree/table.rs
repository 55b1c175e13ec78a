//! Tables: a list view by messages, which also reach the rows of a virtual one, and any other by
//! UI Automation.

use std::ops::Range;
use std::time::Instant;

use deskrein_core::backend::{Action, Cell, Grid};
use deskrein_core::{ElementId, Result};
use windows::Win32::UI::Controls::*;

use super::items::{self, Item, Place};
use super::messages::{Remote, send};
use super::operate::{self, Route};
use super::{Element, Reader, controls};
use crate::catalog::{Catalog, Found};
use crate::rules::controls::Control;
use crate::system::hwnd::Hwnd;

fn window_of(element: &Element) -> Option<Hwnd> {
    match element {
        Element::Window(window) => Some(*window),
        Element::Uia(element) => element.window,
        _ => None,
    }
}

/// The list view that `element` is, if its memory is open to us.
fn list_view(element: &Element) -> Option<(Hwnd, Remote)> {
    let window =
        window_of(element).filter(|window| controls::kind(*window) == Control::ListView)?;
    Some((window, Remote::new(window)?))
}

pub fn grid(element: &Element) -> Result<Option<Grid>> {
    let Some((control, remote)) = list_view(element) else {
        return if let Element::Uia(element) = element { element.grid() } else { Ok(None) };
    };
    let mut headers = Vec::new();
    for index in 0..(Item { control, place: Place::Index(0) }).columns()? {
        let (place, length) = (remote.text_place(), Remote::TEXT_LENGTH);
        let column =
            LVCOLUMNW { mask: LVCF_TEXT, pszText: place, cchTextMax: length, ..Default::default() };
        let (given, column) = remote.send(LVM_GETCOLUMNW, index, column)?;
        headers.push(if given == 0 { String::new() } else { remote.text(column.pszText) });
    }
    let rows = items::extent(control)?.unwrap_or_default().0;
    Ok(Some(Grid { rows, columns: headers.len().max(1), headers, ..Grid::default() }))
}

fn list_view_cell((control, remote): &(Hwnd, Remote), row: usize, column: usize) -> Result<Cell> {
    let (place, length) = (remote.text_place(), Remote::TEXT_LENGTH);
    let item = LVITEMW {
        iSubItem: column as i32,
        pszText: place,
        cchTextMax: length,
        ..Default::default()
    };
    let (length, item) = remote.send(LVM_GETITEMTEXTW, row, item)?;
    let selected = send(*control, LVM_GETITEMSTATE, row, LVIS_SELECTED.0 as isize)? != 0;
    let text = if length > 0 { remote.text(item.pszText) } else { String::new() };
    Ok(Cell { text, selected, id: None })
}

/// Only a cell that is asked for alone gets an id, which costs a call for each of its ancestors.
pub fn cells(
    catalog: &mut Catalog<Reader>,
    table: &ElementId,
    rows: &[usize],
    columns: Range<usize>,
    until: Instant,
) -> Result<Vec<Vec<Cell>>> {
    let Some(element) = catalog.element(table)? else { return Ok(Vec::new()) };
    let (view, alone) = (list_view(&element), rows.len() == 1 && columns.len() == 1);
    let by_pattern = match &element {
        Element::Uia(table) if view.is_none() || alone => {
            table.cells(rows.iter().max().map_or(0, |last| last + 1))?
        }
        _ => None,
    };
    let mut read = |row, column| -> Result<Cell> {
        let (mut cell, path) = match by_pattern.as_ref().zip(catalog.source.uia.as_ref()) {
            Some((cells, uia)) => uia.cell(cells, (row, column), alone)?,
            None => Default::default(),
        };
        if let Some(view) = &view {
            cell = list_view_cell(view, row, column)?;
        }
        if !path.is_empty() {
            cell.id = catalog.enter_path(path)?;
        } else if let (true, Element::Window(window)) = (alone, &element) {
            let item = catalog.child(table, controls::inner_windows(*window).len() + row)?;
            cell.id = match item {
                Some(item) if column > 0 => {
                    catalog.child(&item.id, column - 1)?.map(|part| part.id)
                }
                item => item.map(|item| item.id),
            };
        }
        Ok(cell)
    };
    let mut all = Vec::new();
    for &row in rows {
        all.push(columns.clone().map(|column| read(row, column)).collect::<Result<_>>()?);
        if Instant::now() >= until {
            break;
        }
    }
    Ok(all)
}

pub fn select_row(table: &Found<Element>, row: usize) -> Route {
    let is_list = |window: &Hwnd| matches!(controls::kind(*window), Control::ListBox { .. });
    let control = list_view(&table.element).map(|(control, _)| control);
    let Some(control) = control.or(window_of(&table.element).filter(is_list)) else {
        return Ok(None);
    };
    let item = Item { control, place: Place::Index(row) };
    let route = operate::item(item, &table.node, &Action::Select)?;
    if route.is_some() {
        operate::item(item, &table.node, &Action::ScrollIntoView)?;
    }
    Ok(route)
}
