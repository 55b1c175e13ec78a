//! deskrein alone, on a window of 2,000 controls and on one of ten times as many.

use std::io;
use std::time::Duration;

use anyhow::{Result, ensure};
use deskrein_lab::fixture::scenes;
use deskrein_lab::{Desktop, Fixture, Value, json};

use super::servers::{App, Deskrein, Server};
use super::session::Session;
use super::trials::{FIXTURE, named_in};
use crate::bench::strain::wait_for_quiet;
use crate::bench::table::{Table, bytes, mb, ms};
use crate::bench::{Bench, process};

const COUNTS: [usize; 2] = [2000, 20_000];

pub fn run(bench: &Bench) -> Result<Table> {
    let mut windows = [Window::open(COUNTS[0])?, Window::open(COUNTS[1])?];
    // In turns, so that both meet the machine's slow spells.
    for _ in 0..bench.rounds {
        windows.iter_mut().try_for_each(|window| window.measure(bench))?;
    }
    let [small, large] = windows.map(|window| window.means());
    let heads = ["", "2,000 controls", "20,000 controls", "Growth", "Goal: at most 10×"];
    let mut table = Table::new("Ten times the controls", &heads);
    let time = |microseconds| ms(Duration::from_micros(microseconds as u64));
    type Unit = fn(usize) -> String;
    let rows: [(&str, Unit); 4] = [
        ("First snapshot, all pages", time),
        ("Again, after one changed", time),
        ("Memory that the server gained, at its peak", mb),
        ("Text of all pages", bytes),
    ];
    for (index, (label, unit)) in rows.into_iter().enumerate() {
        let growth = large[index] as f64 / small[index] as f64;
        // The text grows a little faster than the tree, as names and refs get a digit more.
        let verdict = match label.starts_with("Text") {
            true => "",
            false if growth <= 10.0 => "met",
            false => "**missed**",
        };
        let growth = format!("{growth:.2}×");
        table.row(label, [unit(small[index]), unit(large[index]), growth, verdict.into()]);
    }
    Ok(table)
}

/// [`scenes::crowd`] with a container for each row. In a single one, GTK's own time grows with the
/// square of the count.
fn in_rows(count: usize) -> Vec<Value> {
    let mut scene = scenes::crowd(count as i64);
    let controls = scene[0]["controls"].take();
    let rows = controls.as_array().into_iter().flat_map(|all| all.chunks(40));
    let group = |(index, row): (i64, &[Value])| {
        let mut row = row.to_vec();
        row.iter_mut().for_each(|control| control["rect"][1] = 0.into());
        let rect = [0, 14 * index, 1200, 14];
        scenes::control("group", &format!("row{index}"), "", rect, json!({"controls": row}))
    };
    scene[0]["controls"] = (0..).zip(rows).map(group).collect();
    scene
}

/// A window on a desktop of its own.
struct Window {
    count: usize,
    /// The figures of the table's rows, for each round.
    rounds: Vec<[usize; 4]>,
    fixture: Fixture,
    desktop: Desktop,
}

impl Window {
    fn open(count: usize) -> Result<Self> {
        let desktop = Desktop::start(Default::default())?;
        let mut fixture = Fixture::start(&desktop, &FIXTURE);
        fixture.show(&in_rows(count));
        wait_for_quiet(&fixture);
        Ok(Self { count, rounds: Vec::new(), fixture, desktop })
    }

    /// One round, with a new server.
    fn measure(&mut self, bench: &Bench) -> Result<()> {
        let (fixture, count) = (&mut self.fixture, self.count);
        let app = App { name: "lab-gtk3", pid: fixture.pid(), window: 0 };
        let server = Deskrein { binary: bench.binary.clone() };
        let mut log = io::sink();
        let mut session = Session::new(bench.serve(&self.desktop), &mut log);
        let before = process::peak_resident(session.client.pid())?;
        let (seen, first) = session.count(|session| server.look(session, &app))?;
        let named = named_in(&seen, count);
        ensure!(named == count, "the snapshot names {named} of {count} controls");

        fixture.send(json!({"do": "set", "id": "b1001", "name": "z1001"}));
        wait_for_quiet(fixture);
        let (changes, again) = session.count(|session| server.look_again(session, &app, &seen))?;
        ensure!(changes.contains("\"z1001\""), "the new name is not in {changes:.500}");
        let gained = process::peak_resident(session.client.pid())? - before;
        let [first_time, again] = [first, again].map(|cost| cost.time.as_micros() as usize);
        self.rounds.push([first_time, again, gained, first.text]);

        drop(session);
        fixture.send(json!({"do": "set", "id": "b1001", "name": "b1001"}));
        wait_for_quiet(fixture);
        Ok(())
    }

    /// A median would leave out of the short looks the slow spells that most long ones meet.
    fn means(&self) -> [usize; 4] {
        let sum = |row: usize| self.rounds.iter().map(|round| round[row]).sum::<usize>();
        std::array::from_fn(|row| sum(row) / self.rounds.len())
    }
}
