//! A page of rows as text, and the names of columns.

use std::fmt::Write;

use deskrein_core::backend::{Cell, Grid};
use deskrein_core::text::{self, quote_start};
use deskrein_core::{Code, Error, Result};

const LONGEST_CELL: usize = 300;

/// `A` for column 0, `AA` for column 26.
fn letters(column: usize) -> String {
    let before = (column / 26).checked_sub(1).map(letters).unwrap_or_default();
    format!("{before}{}", char::from(b'A' + (column % 26) as u8))
}

/// What a result calls `column`: its letters, its header or its number.
pub(crate) fn column_name(grid: &Grid, column: usize) -> String {
    match grid.headers.get(column).map(|header| header.trim()) {
        _ if grid.sheet => letters(column),
        Some(header) if !header.is_empty() => shown(header),
        _ => (column + 1).to_string(),
    }
}

/// The column that `name` means: a header, else a sheet's letters, else a number from 1.
pub(crate) fn column_named(grid: &Grid, headers: &[String], name: &str) -> Result<usize> {
    let name = name.trim();
    let lettered = || {
        (0..grid.columns).filter(|_| grid.sheet).find(|&it| letters(it).eq_ignore_ascii_case(name))
    };
    let fitting = |fits: &dyn Fn(&str) -> bool| {
        (0..headers.len()).filter(|&at| fits(headers[at].trim())).collect::<Vec<_>>()
    };
    let mut found = fitting(&|header| header == name);
    if found.is_empty() {
        found = fitting(&|header| header.to_lowercase() == name.to_lowercase());
    }
    // `Qty` is letters too, but nobody means column 12,011 by it. `B` or `ID` may mean either.
    found.extend(
        lettered().filter(|it| !found.contains(it) && (found.is_empty() || *it < headers.len())),
    );
    match found[..] {
        [only] => Ok(only),
        [] => name
            .parse::<usize>()
            .ok()
            .filter(|it| (1..=grid.columns).contains(it))
            .map(|it| it - 1)
            .ok_or_else(|| {
                let known: Vec<String> = headers
                    .iter()
                    .filter(|it| !it.is_empty())
                    .take(60)
                    .map(|it| text::word(it))
                    .collect();
                let unknown = text::unknown("column", name, known.iter().map(String::as_str));
                Error::new(
                    Code::ElementNotFound,
                    format!("{unknown} A column's number, from 1, will do too."),
                )
            }),
        _ => {
            let numbers: Vec<String> =
                found.iter().map(|column| (column + 1).to_string()).collect();
            let (name, numbers) = (quote_start(name, 60), numbers.join(" or "));
            Err(Error::new(
                Code::AmbiguousTarget,
                format!("{name} may mean column {numbers}. Give the number."),
            ))
        }
    }
}

/// A cell's text: bare if it cannot be taken for more or less than one cell, else quoted.
fn shown(text: &str) -> String {
    let quoted = quote_start(text, LONGEST_CELL);
    let plain = quoted.len() == text.len() + 2 && quoted.ends_with('"');
    if plain && !text.contains('|') && text.trim() == text { text.to_owned() } else { quoted }
}

/// The line of `row`, counted from 0. It starts with a number, so that it can pass for no other.
pub(crate) fn row_line(row: usize, cells: &[Cell]) -> String {
    let selected = !cells.is_empty() && cells.iter().all(|cell| cell.selected);
    let mut line = format!("{}{}", row + 1, if selected { "*" } else { "" });
    let used = cells.iter().rposition(|cell| !cell.text.is_empty()).map_or(0, |last| last + 1);
    for cell in &cells[..used] {
        let _ = write!(line, "|{}", shown(&cell.text));
    }
    line
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_column_goes_by_header_letters_or_number_and_never_by_guess() {
        let sheet = Grid { columns: 16_384, sheet: true, ..Grid::default() };
        let headers = ["Name", "Qty", "B", "2024", "name"].map(String::from);
        let found = |name| column_named(&sheet, &headers, name).map_err(|error| error.code);
        assert_eq!(
            ["Name", "qty", "a", "AA", "XFD", "2024", "2"].map(found),
            [0, 1, 0, 26, 16_383, 3, 1].map(Ok)
        );
        assert_eq!(["B", "NAME"].map(found), [Err(Code::AmbiguousTarget); 2]);
        assert_eq!(["Price", "0"].map(found), [Err(Code::ElementNotFound); 2]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_bare_cell_is_exactly_its_text_and_holds_no_separator(text in "[a |\"\n\u{2028}é]{0,6}") {
            let shown = shown(&text);
            prop_assert!(!shown.contains(['\n', '\u{2028}']), "a line break");
            prop_assert!(shown == text::quote(&text) || (shown == text && !shown.contains(['|', '"'])));
        }
    }
}
