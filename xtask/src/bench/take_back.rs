//! How soon an agent's input ends after the person's chord.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use deskrein_lab::fixture::scenes;
use deskrein_lab::{Desktop, Fixture, Flavour, Person, json, wait_until};

use super::table::{Table, ms};
use super::{Bench, median};

pub fn run(bench: &Bench) -> Result<Table> {
    let heads = ["From the chord to the last event", "Median", "Longest"];
    let mut table = Table::new("Take-back", &heads);
    for (label, drag, frozen) in [
        ("Typing", false, false),
        ("Typing, the app stopped by SIGSTOP", false, true),
        ("A drag with Shift", true, false),
        ("A drag with Shift, the app stopped by SIGSTOP", true, true),
    ] {
        let times = (0..bench.rounds).map(|_| once(bench, drag, frozen));
        let times = times.collect::<Result<Vec<_>>>()?;
        let longest = times.iter().max().copied().unwrap_or_default();
        table.row(label, [median(times), longest].map(ms));
    }
    Ok(table)
}

/// From just before the chord's first key until the call has answered and nothing is down. No event
/// of the call can come after that.
fn once(bench: &Bench, drag: bool, frozen: bool) -> Result<Duration> {
    let desktop = Desktop::start(Default::default())?;
    let mut app = Fixture::start(&desktop, Flavour::named("gtk3"));
    let (server, person) = (bench.serve(&desktop), Person::new(&desktop));
    app.show(&if drag { scenes::canvas() } else { scenes::form() });
    let call = if drag {
        let (from, to) = ([120, 120], app.centre("pad"));
        let drag = json!({"drag": true, "from_loc": from, "loc": to, "duration": 10, "modifiers": ["shift"]});
        let call = server.begin("Move", drag);
        app.expect("down", "pad");
        call
    } else {
        let call = server.begin("Type", json!({"name": "Notes", "text": "a".repeat(90_000)}));
        (0..20).for_each(|_| drop(app.expect("change", "notes")));
        call
    };
    #[cfg(unix)]
    app.set_stopped(frozen);
    let started = Instant::now();
    person.press("ctrl+alt+shift+space");
    let reply = server.finish(call);
    wait_until("every key and button to be up", || person.held().is_empty());
    let time = started.elapsed();
    ensure!(reply.text.contains("CONTROL_PREEMPTED"), "frozen: {frozen}, {reply}");
    Ok(time)
}
