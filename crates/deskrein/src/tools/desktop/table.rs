//! Table.

use std::time::Duration;

use deskrein_core::{Error, Result};
use deskrein_desktop::{RowChoice, TablePage, TableReading, TypeRequest};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, json};

use super::shared::{ElementArgs, ReportArgs, filled, prepare_action};
use crate::tool::{Effect, Given, Prepared, Reply, Tool, Toolset};

/// How long an action waits for its table or text.
pub const WAIT: Duration = Duration::from_secs(3);

const TARGET: [&str; 8] =
    ["mode", "ref", "label", "name", "role", "automation_id", "window", "snapshot"];

/// Refuses all parameters but those of the target and `own`.
pub fn only(given: &Given, own: &[&str], mode: &str) -> Result<()> {
    given.only(&[&TARGET[..], own].concat(), &format!("with mode={mode}"))
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Mode {
    #[default]
    Read,
    // Reads, and may scroll for that. `read` goes on to this by itself, as a call of its own.
    Scroll,
    Select,
    Set,
}

/// Read a table, list or spreadsheet as rows, off-screen ones too; select a row; set a cell. With no
/// target, the window's only one.
#[derive(Deserialize, JsonSchema)]
pub struct Table {
    #[serde(default)]
    mode: Mode,
    #[serde(flatten)]
    target: ElementArgs,
    /// Rows to skip.
    #[serde(default)]
    offset: usize,
    #[serde(default = "hundred")]
    #[schemars(range(min = 1, max = 2000))]
    limit: usize,
    /// Number from 1, or a cell's text.
    row: Option<String>,
    /// Header, letter or number.
    column: Option<String>,
    value: Option<String>,
    #[serde(flatten)]
    report: ReportArgs,
}

fn hundred() -> usize {
    100
}

fn row_choice(row: Option<String>) -> Result<RowChoice> {
    let row =
        filled(row).ok_or_else(|| Error::invalid("Give row: its number, or a cell's text."))?;
    match row.trim().parse::<i64>() {
        Ok(..=0) => Err(Error::invalid("Rows are numbered from 1.")),
        Ok(number) => Ok(RowChoice::Number(number as usize)),
        Err(_) => Ok(RowChoice::Holding(row)),
    }
}

impl Tool for Table {
    const NAME: &'static str = "Table";
    const SET: Toolset = Toolset::Desktop;
    const EFFECT: Effect = Effect::Input;
    const IDEMPOTENT: bool = true;

    fn prepare(self, given: &Given) -> Result<Prepared> {
        let (place, column) = (self.target.whereabouts()?, filled(self.column));
        let page = TablePage { offset: self.offset, limit: self.limit, column: column.clone() };
        match self.mode {
            Mode::Read => {
                only(given, &["offset", "limit", "column"], "read")?;
                Prepared::observe(move |call| {
                    match call.with_desktop(|it| it.read_table(&place, &page))? {
                        TableReading::Page(text) => Ok(Reply::text(text)),
                        // Scrolling is input, so it must pass the gate.
                        TableReading::NeedsScrolling(table) => {
                            let arguments = [
                                ("mode", json!("scroll")),
                                ("ref", json!(table.to_string())),
                                ("offset", json!(page.offset)),
                                ("limit", json!(page.limit)),
                                ("column", json!(page.column)),
                            ];
                            Ok(call.answer(
                                Self::NAME,
                                Map::from_iter(arguments.map(|(k, v)| (k.to_owned(), v))),
                            ))
                        }
                    }
                })
            }
            Mode::Scroll => {
                only(given, &["offset", "limit", "column"], "scroll")?;
                prepare_action(self.report.manner(WAIT, given)?, move |desktop, permit, _| {
                    desktop.scroll_table(permit, &place, &page, WAIT)
                })
            }
            Mode::Select => {
                only(given, &["row", "observe", "expect"], "select")?;
                let row = row_choice(self.row)?;
                prepare_action(self.report.manner(WAIT, given)?, move |desktop, permit, manner| {
                    desktop.select_row(permit, &place, &row, manner)
                })
            }
            Mode::Set => {
                only(given, &["row", "column", "value", "observe", "expect"], "set")?;
                let row = row_choice(self.row)?;
                let (column, value) = column
                    .zip(self.value)
                    .ok_or_else(|| Error::invalid("mode=set needs column and value."))?;
                TypeRequest::characters(&value)?;
                prepare_action(self.report.manner(WAIT, given)?, move |desktop, permit, manner| {
                    desktop.set_cell(permit, &place, (&row, &column), &value, manner)
                })
            }
        }
    }
}
