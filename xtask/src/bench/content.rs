//! Rows far down a long table.

use anyhow::Result;
use deskrein_lab::fixture::scenes;
use deskrein_lab::{Desktop, Fixture, Flavour, json};

use super::Bench;
use super::strain::wait_for_quiet;
use super::table::{Table, ms};

pub fn far_rows(bench: &Bench) -> Result<Table> {
    let heads = ["Table", "First call", "Later ones", "Reply"];
    let mut table = Table::new("Rows 9,000 to 9,004 of 10,000, in three columns", &heads);
    let wanted: String = (9000..9005).map(|row| format!("\n{row}|Row {row}|{}", 2 * row)).collect();
    for (label, flavour) in [
        ("GtkTreeView", "gtk3"),
        ("GTK 4 ColumnView, scrolled there from the top", "gtk4"),
        ("QTableWidget", "qt5"),
        ("`<table>` in Chromium", "chromium"),
    ] {
        let desktop = Desktop::start(Default::default())?;
        let mut app = Fixture::start(&desktop, Flavour::named(flavour));
        app.show(&scenes::list("table", 10_000));
        let server = bench.serve(&desktop);
        // A browser builds its tree only once it is asked, which is no part of reading rows.
        let shown = json!({"condition": "element_exists", "text": "Items", "timeout": 120});
        server.call("WaitFor", shown).ok();
        wait_for_quiet(&app);
        let read = || server.call("Table", json!({"offset": 8999, "limit": 5})).ok().has(&wanted);
        let first = read();
        let later = bench.median(|| {
            server.call("Table", json!({"limit": 1})).ok().has("\n1|Row 1|2");
            Ok(read().elapsed)
        })?;
        table.row(label, [ms(first.elapsed), ms(later), format!("{} bytes", first.text.len())]);
    }
    Ok(table)
}
