//! Files and the registry.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::process::Command;

use anyhow::{Result, ensure};
use deskrein_lab::{Client, Scratch, Value, json};

use super::Bench;
use super::process::peak_resident;
use super::table::{Table, mb, ms};
use crate::command::Run;
use crate::lab::WINDOWS;
use crate::wine;

const LOG_LINES: usize = 20_000_000;
/// With its line end, which makes the log 2 GB.
const LINE_BYTES: usize = 100;

pub fn files(bench: &Bench) -> Result<Table> {
    let scratch = Scratch::new()?;
    let (log, source) = (scratch.path().join("big.log"), scratch.path().join("source.rs"));
    let mut writer = BufWriter::with_capacity(1 << 20, File::create(&log)?);
    let thousand = format!("{}\n", "x".repeat(LINE_BYTES - 1)).repeat(1000);
    (1..LOG_LINES / 1000).try_for_each(|_| writer.write_all(thousand.as_bytes()))?;
    (0..1000).try_for_each(|number| {
        writeln!(writer, "{:>1$}", format!("end {number}"), LINE_BYTES - 1)
    })?;
    writer.into_inner()?.sync_all()?;
    let code: String =
        (0..1000).map(|number| format!("let value_{number} = {number};\n")).collect();
    fs::write(&source, &code)?;

    let mut table = Table::new("Files", &["Call", "Time", "Peak memory of the server"]);
    let mut row = |label: &str, arguments: Value, expected: &str| {
        let server = Client::start(Command::new(&bench.binary).arg("serve"));
        let time = bench.median(|| {
            let reply = server.call("FileSystem", arguments.clone()).ok().has(expected);
            if arguments["mode"] == "edit" {
                ensure!(
                    fs::read_to_string(&source)?.contains("value_500 = 0;"),
                    "no edit was made"
                );
                server.call("Undo", json!({})).ok();
                ensure!(fs::read_to_string(&source)? == code, "the edit was not undone");
            }
            Ok(reply.elapsed)
        })?;
        table.row(label, [ms(time), mb(peak_resident(server.pid())?)]);
        anyhow::Ok(())
    };
    row("Read 1,000 lines", json!({"mode": "read", "path": source}), "value_999 = 999;")?;
    let edit = json!({"mode": "edit", "path": source, "old_text": "= 500;", "new_text": "= 0;"});
    row("Edit one of them, journalled and synced", edit, "at line 501")?;
    row(
        "Read the last 20 lines of 2 GB",
        json!({"mode": "read", "path": log, "offset": -20}),
        "end 980\n",
    )?;
    let far = json!({"mode": "read", "path": log, "offset": LOG_LINES});
    row("Read line 20,000,000 of it", far, "end 999\n")?;
    row(
        "Search it",
        json!({"mode": "search", "path": log, "content": "end 999"}),
        ":20000000: end 999",
    )?;
    Ok(table)
}

/// The Windows build is the one that the tests use, as an optimised one would double the wait.
pub fn registry(bench: &Bench) -> Result<Table> {
    const KEY: &str = r"HKCU\Software\deskrein benchmark";
    let lab = bench.lab;
    lab.cargo_for(WINDOWS)?.args(["build", "--target", WINDOWS]).run_aside()?;
    let (desktop, loader) = (wine::Desktop::start(lab, 96)?, lab.wine()?.loader);
    let wine = || {
        let mut command = Command::new(&loader);
        desktop.host(&mut command);
        command
    };
    wine().args(["reg", "add", KEY, "/v", "Colour", "/d", "green", "/f"]).run_aside()?;
    let server = Client::start(wine().arg(lab.target.join(WINDOWS).join("debug/deskrein.exe")));
    let time = |arguments: Value, expected: &str| {
        bench.median(|| Ok(server.call("Registry", arguments.clone()).ok().has(expected).elapsed))
    };
    let get = time(json!({"mode": "get", "path": KEY, "name": "Colour"}), "= green")?;
    let set =
        time(json!({"mode": "set", "path": KEY, "name": "Colour", "value": "blue"}), "set to")?;
    ensure!(wine().args(["reg", "query", KEY]).read()?.contains("blue"), "the value was not set");
    wine().args(["reg", "delete", KEY, "/f"]).run_aside()?;

    let mut table = Table::new("Registry, under Wine, unoptimised build", &["Call", "Time"]);
    table.row("Read a value", [ms(get)]);
    table.row("Set it, journalled", [ms(set)]);
    Ok(table)
}
