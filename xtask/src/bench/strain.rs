//! deskrein alone: everyday actions, very large windows, and an app that has stopped.

use std::time::Duration;

use anyhow::{Result, ensure};
use deskrein_lab::fixture::scenes;
use deskrein_lab::{Desktop, Fixture, Flavour, json};

use super::table::{Table, kb, ms};
use super::{Bench, process};

pub fn actions(bench: &Bench) -> Result<Table> {
    let heads = [
        "Toolkit",
        "Snapshot",
        "Click",
        "Click, `observe=false`",
        "Type 100 characters",
        "SetValue",
    ];
    let mut table = Table::new("Actions on a form", &heads);
    let text = &"The quick brown fox jumps over the lazy dog 0123456789 ".repeat(2)[..100];
    for flavour in Flavour::all() {
        let desktop = Desktop::start(Default::default())?;
        let mut app = Fixture::start(&desktop, flavour);
        app.show(&scenes::form());
        let server = bench.serve(&desktop);
        let form = server.call("Snapshot", json!({})).ok();
        let (send, name) = (form.ref_of("\"Send\""), form.ref_of("\"Name\""));
        wait_for_quiet(&app);

        let snapshot =
            bench.median(|| Ok(server.call("Snapshot", json!({})).has(&send).elapsed))?;
        let mut click = |observe: bool| {
            bench.median(|| {
                let reply = server.call("Click", json!({"ref": send, "observe": observe})).ok();
                app.expect("click", "send");
                Ok(reply.elapsed)
            })
        };
        let (observed, unobserved) = (click(true)?, click(false)?);
        let mut fill = |tool, parameter: &str| {
            bench.median(|| {
                app.send(json!({"do": "set", "id": "name", "value": ""}));
                let reply = server.call(tool, json!({"ref": name, parameter: text})).ok();
                app.expect_value("name", text);
                Ok(reply.elapsed)
            })
        };
        let (typed, set) = (fill("Type", "text")?, fill("SetValue", "value")?);
        table.row(flavour.name, [snapshot, observed, unobserved, typed, set].map(ms));
    }
    Ok(table)
}

pub fn large_windows(bench: &Bench) -> Result<Table> {
    let mut table =
        Table::new("Large windows", &["Window", "First snapshot", "Later ones", "Text"]);
    let rows = |kind| (scenes::list(kind, 10_000), "button \"Below\"");
    for (label, flavour, (scene, landmark)) in [
        ("10,000 rows, GtkTreeView", "gtk3", rows("list")),
        ("10,000 rows, GtkListBox", "gtk3", rows("rows")),
        ("10,000 rows, GTK 4 ListView", "gtk4", rows("list")),
        ("10,000 rows, QListWidget", "qt5", rows("list")),
        ("10,000 rows, `<select>` in Chromium", "chromium", rows("list")),
        ("2,000 controls, GTK 3", "gtk3", (scenes::crowd(2000), "button \"b1\"")),
    ] {
        let desktop = Desktop::start(Default::default())?;
        let mut app = Fixture::start(&desktop, Flavour::named(flavour));
        app.show(&scene);
        wait_for_quiet(&app);
        let server = bench.serve(&desktop);
        let first = server.call("Snapshot", json!({}));
        if first.is_error || !first.text.contains(landmark) {
            let failure = format!("no {landmark} after {}", ms(first.elapsed));
            table.row(label, [failure, String::new(), String::new()]);
            continue;
        }
        let later =
            bench.median(|| Ok(server.call("Snapshot", json!({})).has(landmark).elapsed))?;
        table.row(label, [ms(first.elapsed), ms(later), kb(first.text.len())]);
    }
    Ok(table)
}

pub fn stopped_app(bench: &Bench) -> Result<Table> {
    let desktop = Desktop::start(Default::default())?;
    let gtk3 = Flavour::named("gtk3");
    let [mut stuck, mut healthy] = [(); 2].map(|()| Fixture::start(&desktop, gtk3));
    stuck.show(&scenes::twins());
    healthy.show(&scenes::form());
    let server = bench.serve(&desktop);
    let on_stuck = json!({"window": "Lab twins"});
    server.call("Snapshot", on_stuck.clone()).has("Delete all");

    let mut others = || -> Result<[Duration; 3]> {
        Ok([
            bench.median(|| Ok(server.call("Snapshot", json!({})).has("Gift wrap").elapsed))?,
            bench.median(|| Ok(server.call("Screenshot", json!({})).ok().elapsed))?,
            bench.median(|| {
                let reply = server.call("Click", json!({"name": "Send"})).ok();
                healthy.expect("click", "send");
                Ok(reply.elapsed)
            })?,
        ])
    };
    let usual = others()?;
    #[cfg(unix)]
    stuck.set_stopped(true);
    let waiting = server.begin("Snapshot", on_stuck);
    let meanwhile = others()?;
    let failure = server.finish(waiting);
    ensure!(failure.is_error && failure.text.contains("Lab twins"), "{failure}");

    let heads = ["Call", "Usually", "While a call waits for a stopped app"];
    let mut table = Table::new("One app stopped by SIGSTOP", &heads);
    for (index, label) in
        ["Snapshot of another app", "Screenshot", "Click in another app"].iter().enumerate()
    {
        table.row(label, [ms(usual[index]), ms(meanwhile[index])]);
    }
    table.row(
        "Snapshot of the stopped app",
        [String::new(), format!("fails after {}", ms(failure.elapsed))],
    );
    Ok(table)
}

/// A window that is shown may still be laying itself out.
pub fn wait_for_quiet(app: &Fixture) {
    let period = Duration::from_millis(300);
    deskrein_lab::wait_until("the app to rest", || {
        process::busy_during(app.pid(), period) < period / 20
    });
}
