//! Apps that stop answering, or answer slowly. A call into one cannot be cancelled on Windows.

use std::time::Instant;

use deskrein_lab::{Footprint, PATIENCE};

use crate::stage::*;

on_each_flavour!(it_fails_its_own_calls_and_no_others, a_slow_one_gives_what_there_is_so_far);

/// A button in a process of its own, to the right of the scenes. Its window is "Ice `number`.".
fn ice(desktop: &Desktop, flavour: &Flavour, number: usize) -> Fixture {
    let place = [700, 60 + 40 * number as i64, 300, 100];
    let controls = vec![scenes::button("melt", "Melt", [20, 20])];
    let mut app = Fixture::start(desktop, flavour);
    app.show(&[scenes::window("main", &format!("Ice {number}."), place, controls)]);
    app
}

fn freeze(app: &mut Fixture) {
    app.send(json!({"do": "freeze", "ms": 3_600_000}));
}

fn it_fails_its_own_calls_and_no_others(s: &mut Stage) {
    let mut frozen = ice(&s.desktop, s.flavour, 0);
    let melt = s.snapshot().ref_of("button \"Melt\"");
    s.show(scenes::target());
    // This starts the other app's reader, which on a busy machine can outlast the 5 s below.
    s.snapshot();
    freeze(&mut frozen);

    let stuck = [
        s.server.begin("Snapshot", json!({"window": "Ice 0."})),
        s.server.begin("Get", json!({"ref": melt, "property": "name"})),
    ];
    s.snapshot().has("button \"Target\"").has("Ice 0.");
    s.ok("Screenshot", json!({})).image();
    assert!(!s.server.is_answered(&stuck[0]), "the other calls waited for the frozen app");
    for call in stuck {
        s.server.finish(call).refused("TIMEOUT").has("Ice 0.");
    }
    s.ok("Click", json!({"name": "Target"}));
    s.clicked_once("target");
}

/// Through UIA, Wine needs minutes for this window. Elsewhere the element budget cuts it short.
fn a_slow_one_gives_what_there_is_so_far(s: &mut Stage) {
    s.show(scenes::crowd(2000));
    let partial = s.snapshot().lacks("\"b1999\"");
    assert!(["truncated", "offset="].iter().any(|cut| partial.text.contains(cut)), "{partial}");
    s.ok("Click", json!({"ref": partial.ref_of("button \"b1\""), "observe": false}));
    s.clicked_once("b1");
}

#[test]
fn fifty_hangs_leave_no_thread_handle_or_process_behind() {
    // Each hang takes 5 s, so ten apps hang side by side.
    const APPS: usize = 10;
    let s = &mut *Stage::any();
    s.show(scenes::target());
    s.snapshot().has("button \"Target\"");
    let before = Footprint::of(s.server.pid());
    assert!(before.processes > 1 && before.handles > before.threads, "implausible: {before:?}");

    let flavours = Flavour::all().iter().cycle().take(APPS).enumerate();
    let mut apps: Vec<_> = flavours.map(|(i, flavour)| ice(&s.desktop, flavour, i)).collect();
    apps.iter_mut().for_each(freeze);
    for _ in 0..50 / APPS {
        let look = |i| s.server.begin("Snapshot", json!({"window": format!("Ice {i}.")}));
        for call in (0..APPS).map(look).collect::<Vec<_>>() {
            s.server.finish(call).refused("TIMEOUT");
        }
        let most = before.processes + APPS as u32;
        expect_footprint(&s.server, "one process an app", |now| now.processes <= most);
    }
    s.ok("Snapshot", json!({"window": "Lab target"})).has("button \"Target\"");

    drop(apps);
    expect_footprint(&s.server, &format!("{before:?}"), |now| now.is_within(before));
}

#[track_caller]
fn expect_footprint(server: &Client, limit: &str, holds: impl Fn(Footprint) -> bool) {
    // Give up just before the lab would, to say what was counted.
    let give_up = Instant::now() + PATIENCE * 9 / 10;
    deskrein_lab::wait_until(limit, || {
        let now = Footprint::of(server.pid());
        assert!(holds(now) || Instant::now() < give_up, "{now:?} is more than {limit}");
        holds(now)
    });
}
