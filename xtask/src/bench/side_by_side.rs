//! deskrein and its peers doing the same work on gtk3-widget-factory.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use deskrein_lab::{Client, Desktop, Program, Reply, left_out};

use super::peers::{Contender, Request, contenders};
use super::table::{Table, kb, mb, ms};
use super::{Bench, median, process};

/// The app animates, so nothing shows when its start is over.
const APP_START: Duration = Duration::from_millis(1500);
const IDLE: Duration = Duration::from_secs(2);

/// Controls from all over the first page. Without them a snapshot does not count.
const LANDMARKS: [&str; 5] =
    ["Page 1", "togglebutton", "checkbutton", "radiobutton", "Sans Regular"];

/// One server's figures from one round.
struct Round {
    start: Duration,
    first_snapshot: Duration,
    second_snapshot: Duration,
    screenshot: Duration,
    snapshot_bytes: usize,
    screenshot_bytes: usize,
    list_bytes: usize,
    memory_at_start: usize,
    memory_after: usize,
    busy_when_idle: Duration,
}

pub fn run(bench: &Bench) -> Result<Table> {
    let contenders = contenders(bench)?;
    let mut rounds: [Vec<Round>; 3] = Default::default();
    // In turn, so that a busy moment on the machine falls on all alike.
    for _ in 0..bench.rounds {
        for (index, contender) in contenders.iter().enumerate() {
            rounds[index].push(measure(contender, index == 0).context(contender.name.clone())?);
        }
    }

    let [ours, first, second] = contenders.each_ref().map(|contender| contender.name.as_str());
    let heads = ["", ours, first, second, "Better peer ÷ deskrein"];
    let mut table = Table::new("Beside other servers", &heads);
    let mut times = |label, figure: fn(&Round) -> Duration| {
        let all = rounds.each_ref().map(|rounds| median(rounds.iter().map(figure).collect()));
        let ratio = all[1].min(all[2]).div_duration_f64(all[0]);
        table.row(label, all.map(ms).into_iter().chain([format!("{ratio:.1}")]));
    };
    times("Start to `tools/list`", |round| round.start);
    times("First snapshot", |round| round.first_snapshot);
    times("Second snapshot", |round| round.second_snapshot);
    times("Screenshot, 1920x1080 PNG", |round| round.screenshot);
    let mut sizes = |label, unit: fn(usize) -> String, figure: fn(&Round) -> usize| {
        let all = rounds.each_ref().map(|rounds| median(rounds.iter().map(figure).collect()));
        let ratio = all[1].min(all[2]) as f64 / all[0] as f64;
        table.row(label, all.map(unit).into_iter().chain([format!("{ratio:.1}")]));
    };
    sizes("Snapshot text", kb, |round| round.snapshot_bytes);
    sizes("Screenshot file", kb, |round| round.screenshot_bytes);
    sizes("`tools/list` reply", kb, |round| round.list_bytes);
    sizes("Memory, idle after the start", mb, |round| round.memory_at_start);
    sizes("Memory, idle after the work", mb, |round| round.memory_after);
    let busy = rounds.iter().map(|all| ms(median(all.iter().map(|r| r.busy_when_idle).collect())));
    table.row(
        &format!("Processor time in {IDLE:?} idle after the work"),
        busy.chain([String::new()]),
    );
    Ok(table)
}

fn measure(contender: &Contender, is_ours: bool) -> Result<Round> {
    let desktop = Desktop::start(Default::default())?;
    let app = Program::start(&desktop, "gtk3-widget-factory", &[])?;
    sleep(APP_START);

    let server = Client::start(&mut contender.command(&desktop));
    let greeted = Instant::now() - server.spawned();
    let list = server.request("tools/list", deskrein_lab::json!({}));
    let start = greeted + list.elapsed;
    ensure!(list.message["result"]["tools"][0].is_object(), "{list}");
    let memory_at_start = process::resident(server.pid());

    let snapshots = [(); 2].map(|()| call(&server, &(contender.snapshot)(&app)));
    for snapshot in &snapshots {
        let absent = LANDMARKS.iter().find(|name| !snapshot.text.contains(**name));
        ensure!(absent.is_none(), "no {absent:?} in {snapshot}");
    }
    let screenshots = [(); 3].map(|()| call(&server, &contender.screenshot));
    for screenshot in &screenshots {
        let pixels = screenshot.image().pixels();
        ensure!((pixels.width, pixels.height) == (1920, 1080), "another size from {screenshot}");
        let blank = (0..1080).all(|y| pixels.at(960, y) == pixels.at(0, 0));
        ensure!(!blank, "no window in the picture from {screenshot}");
    }

    // Time to finish what follows a call, such as freeing buffers or dropping subscriptions.
    sleep(IDLE);
    let busy_when_idle = process::busy_during(server.pid(), IDLE);
    if is_ours {
        let controls = app.controls(&desktop)?;
        let absent = left_out(&controls, &snapshots[0]);
        ensure!(!controls.is_empty() && absent.is_empty(), "the snapshot lacks {absent:?}");
    }
    Ok(Round {
        start,
        first_snapshot: snapshots[0].elapsed,
        second_snapshot: snapshots[1].elapsed,
        screenshot: median(screenshots.iter().map(|reply| reply.elapsed).collect()),
        snapshot_bytes: snapshots[0].text.len(),
        screenshot_bytes: screenshots[0].image().bytes.len(),
        list_bytes: list.wire_bytes,
        memory_at_start,
        memory_after: process::resident(server.pid()),
        busy_when_idle,
    })
}

fn call(server: &Client, (tool, arguments): &Request) -> Reply {
    server.call(tool, arguments.clone()).ok()
}
