//! What changes after the server's last check, while its press is on the way.
//!
//! The window manager sees each press before the app does. Stopped, it holds the press back for as
//! long as a test needs.

use std::io::Read;
use std::process::Stdio;

use deskrein_check::Venue;
use deskrein_lab::{Person, wait_until};

use crate::stage::*;

on_each_flavour!(a_press_that_meets_another_button_is_called_off: gtk3 gtk4 qt5);
on_each_flavour!(a_click_on_a_replaced_or_disabled_control_is_not_called_done: gtk3 gtk4 qt5);
on_each_flavour!(a_window_that_moves_under_a_press_gets_no_wrong_click: gtk3 gtk4 qt5);
on_each_flavour!(a_window_that_moves_over_a_press_does_not_get_it: gtk3 gtk4 qt5);
on_each_flavour!(a_window_that_closes_before_the_click_is_told_from_one_that_it_closes: gtk3 gtk4 qt5);
on_each_flavour!(an_animated_press_that_never_reaches_its_handler_is_not_called_done: gtk4 qt5);
on_each_flavour!(a_press_whose_window_is_made_anew_is_not_called_done: gtk3 gtk4 qt5);
on_each_flavour!(a_drag_whose_window_closes_ends_on_no_other: gtk3 gtk4 qt5);
on_each_flavour!(a_control_that_inherits_an_id_is_not_taken_for_the_old_one: qt5);
on_each_flavour!(a_button_that_replaces_itself_needs_expect_to_be_sure: gtk3 gtk4 qt5);
on_each_flavour!(a_button_stays_down_until_gtk4_has_looked_for_the_pointer: gtk4);

/// It looks up to two frames after the press, and cancels the click if no button is down then.
fn a_button_stays_down_until_gtk4_has_looked_for_the_pointer(s: &mut Stage) {
    s.show(scenes::canvas());
    let loc = s.within("pad", 50, 50);
    for (click, presses) in [(json!({"name": "Pad"}), 1), (json!({"loc": loc, "clicks": 2}), 2)] {
        s.ok("Click", click);
        for _ in 0..presses {
            let [down, up] =
                ["down", "up"].map(|it| s.app.expect(it, "pad")["ms"].as_u64().unwrap());
            assert!(up > down + 34, "down at {down} ms, up at {up} ms");
        }
    }
}

fn signal_manager(s: &Stage, signal: &str) {
    let pid = s.desktop.run("xprop", &["-root", "_OPENBOX_PID"]).unwrap();
    let pid = pid.split_whitespace().last().unwrap();
    s.desktop.run("sh", &["-c", "kill -s \"$0\" \"$1\"", signal, pid]).unwrap();
}

/// Clicks `name`. `before` comes once the window manager has stopped, and `meanwhile` once the
/// server has pressed.
fn click_while(
    s: &mut Stage,
    name: &str,
    before: impl FnOnce(&mut Stage),
    meanwhile: impl FnOnce(&mut Stage),
) -> Reply {
    let (person, target) = (Person::new(&s.desktop), s.snapshot().ref_of(&format!("\"{name}\"")));
    signal_manager(s, "STOP");
    before(s);
    let call = s.server.begin("Click", json!({"ref": target}));
    wait_until("the press", || !person.held().is_empty());
    meanwhile(s);
    signal_manager(s, "CONT");
    let reply = s.server.finish(call);
    assert_eq!(person.held(), [""; 0]);
    reply
}

fn replace(s: &mut Stage, old: &str, new: Value) {
    s.app.send(json!({"do": "remove", "id": old}));
    s.app.add("main", new);
}

fn a_press_that_meets_another_button_is_called_off(s: &mut Stage) {
    s.show(scenes::target());
    let swap = |s: &mut Stage| replace(s, "target", scenes::button("delete", "Delete", [60, 60]));
    let reply = click_while(s, "Target", |_| (), swap).fails("ACTION_FAILED");
    reply.has("called off").has("button \"Delete\" is there now").delivery("delivery_uncertain");
    s.ok("Click", json!({"name": "Other"}));
    s.clicked_once("other");
}

fn a_click_on_a_replaced_or_disabled_control_is_not_called_done(s: &mut Stage) {
    let pad = |id, left| scenes::control("canvas", id, "Pad", [left, 120, 100, 100], json!({}));
    s.show(scenes::target());
    s.app.add("main", pad("pad", 20));
    let reply = click_while(s, "Pad", |_| (), |s| replace(s, "pad", pad("new", 200)));
    // Qt gives the new canvas the id of the old one.
    let why = if s.flavour.name == "qt5" { "it moved" } else { "replaced it" };
    reply.ok().has("may have missed").has(why).delivery("delivery_uncertain");

    let disable = |s: &mut Stage| {
        s.app.send(json!({"do": "set", "id": "target", "enabled": false}));
    };
    let reply = click_while(s, "Target", |_| (), disable);
    reply.ok().has("disabled it").delivery("delivery_uncertain");
    s.app.expect_nothing();
}

fn a_window_that_moves_under_a_press_gets_no_wrong_click(s: &mut Stage) {
    let mut behind = s.show_another(scenes::canvas());
    let pad = scenes::control("canvas", "pad", "Pad", [20, 20, 120, 36], json!({}));
    let row = vec![pad, scenes::button("save", "Save", [170, 20])];
    s.show(vec![scenes::window("main", "Lab row", [100, 200, 320, 80], row)]);
    // First its own canvas comes under the pointer, then that of the other app.
    for (at, name) in [([250, 200], "Moved right"), ([250, 500], "Moved down")] {
        // The window manager has the request first, and so moves the window before it passes the press on.
        let ask_to_move = |s: &mut Stage| {
            let then = json!([
                {"do": "move", "id": "main", "at": at},
                {"do": "set", "id": "pad", "name": name},
            ]);
            s.app.send(json!({"do": "after", "ms": 0, "then": then}));
            s.ok("WaitFor", json!({"condition": "text_exists", "text": name}));
        };
        let reply = click_while(s, "Save", ask_to_move, |_| ());
        reply.ok().has("may have missed").has("moved").delivery("delivery_uncertain");
    }
    s.ok("Click", json!({"name": "Save"}));
    let got = |app: &mut Fixture| {
        let events = app.events().into_iter().filter(|event| event["event"] != "motion");
        Vec::from_iter(events.map(|event| event["id"].clone()))
    };
    assert_eq!((got(&mut s.app), got(&mut behind)), (vec![json!("save")], vec![]));
}

fn a_window_that_moves_over_a_press_does_not_get_it(s: &mut Stage) {
    s.show(scenes::target());
    let mut cover = scenes::cover(true);
    cover[0]["at"] = json!([700, 50]);
    let mut other = s.show_another(cover);
    s.ok("Click", json!({"name": "Other", "window": "Lab target"}));
    s.clicked_once("other");
    let ask_to_move = |s: &mut Stage| {
        let then = json!([
            {"do": "move", "id": "main", "at": [50, 50]},
            {"do": "set", "id": "cover", "name": "Moved"},
        ]);
        other.send(json!({"do": "after", "ms": 0, "then": then}));
        let moved =
            json!({"condition": "text_exists", "text": "Moved", "window_name": "Lab cover"});
        s.ok("WaitFor", moved);
    };
    click_while(s, "Target", ask_to_move, |_| ())
        .has("came in front")
        .delivery("delivery_uncertain");
    // A click of its own shows that the other app has read all that came before.
    s.ok("Click", json!({"name": "Moved", "window": "Lab cover", "button": "right"}));
    assert_eq!(other.expect("down", "cover")["button"], "right");
}

fn a_window_that_closes_before_the_click_is_told_from_one_that_it_closes(s: &mut Stage) {
    let close = || json!({"do": "close", "id": "main"});
    s.show(scenes::target());
    s.app.send(scenes::on_click("target", json!([close()])));
    s.ok("Click", json!({"name": "Target"})).lacks("missed").delivery("delivered_unverified");
    s.clicked_once("target");

    s.show(scenes::canvas());
    let reply = click_while(s, "Pad", |_| (), |s| drop(s.app.send(close())));
    reply.ok().has("went away before").delivery("delivery_uncertain");
    assert_eq!(s.events("down"), Vec::<Value>::new());
}

fn an_animated_press_that_never_reaches_its_handler_is_not_called_done(s: &mut Stage) {
    // No event tells when the animation runs, so the removal comes ever later until it falls into it.
    let mut delay = 0;
    wait_until("a button to go during its animation", || {
        s.app.send(json!({"do": "reset"}));
        s.show(scenes::target());
        let target = s.snapshot().ref_of("\"Target\"");
        delay = delay % 600 + 40;
        s.after(delay, json!({"do": "remove", "id": "target"}));
        let reply = s.call("Invoke", json!({"ref": target, "observe": false, "wait_timeout": 0}));
        wait_until("the removal", || s.app.state("target").is_null());
        let lost = !reply.is_error && s.events("click").is_empty();
        lost && reply.text.contains("went away before") && reply.text.contains("delivery_uncertain")
    });
}

fn a_press_whose_window_is_made_anew_is_not_called_done(s: &mut Stage) {
    let page = |id, width| {
        let next = scenes::button(&format!("{id}-next"), "Next", [20, 20]);
        scenes::window(id, &format!("Lab {id}"), [60, 60, width, 140], vec![next])
    };
    s.show(vec![page("main", 340)]);
    let turns = [
        ("Invoke", "main", "twin", 340),
        ("Click", "twin", "third", 340),
        ("Click", "third", "wider", 400),
    ];
    for (tool, old, new, width) in turns {
        let turn = json!([page(new, width), {"do": "close", "id": old}]);
        s.app.send(scenes::on_click(&format!("{old}-next"), turn));
        let reply = s.ok(tool, json!({"name": "Next", "window": format!("Lab {old}")}));
        reply.delivery(if width == 340 { "delivery_uncertain" } else { "delivered_unverified" });
        s.clicked_once(&format!("{old}-next"));
        s.app.expect_state(new, "active", true);
    }
}

#[test]
fn an_app_that_has_closed_its_window_is_awaited_while_it_builds_the_next() {
    let s = &mut *Stage::lend(Flavour::named("gtk3"));
    let page = |id| {
        let next = scenes::button(&format!("{id}-next"), "Next", [20, 20]);
        scenes::window(id, &format!("Lab {id}"), [60, 60, 340, 140], vec![next])
    };
    s.show(vec![page("main")]);
    let build = json!([{"do": "freeze", "ms": 400}, page("twin")]);
    let turn = json!([{"do": "close", "id": "main"}, {"do": "after", "ms": 20, "then": build}]);
    s.app.send(scenes::on_click("main-next", turn));
    s.ok("Click", json!({"name": "Next"})).has("Lab twin").delivery("delivery_uncertain");
    s.clicked_once("main-next");
}

fn a_drag_whose_window_closes_ends_on_no_other(s: &mut Stage) {
    let mut behind = s.show_another(scenes::canvas());
    let pad = scenes::control("canvas", "pad", "Pad", [20, 20, 120, 36], json!({}));
    s.show(vec![scenes::window("main", "Lab row", [100, 200, 320, 80], vec![pad])]);
    let close = json!([{"do": "close", "id": "main"}]);
    let close = json!([{"do": "after", "ms": 0, "then": close}]);
    s.app.send(json!({"do": "when", "event": "motion", "id": "pad", "nth": 3, "then": close}));
    let drag = json!({"drag": true, "from_name": "Pad", "loc": [300, 240], "duration": 1});
    s.ok("Move", drag).has("may have missed").delivery("delivery_uncertain");
    // A click of its own shows that the other app has read all that came before.
    s.ok("Click", json!({"name": "Pad", "button": "right"}));
    assert_eq!(behind.expect("up", "pad")["button"], "right");
}

fn a_control_that_inherits_an_id_is_not_taken_for_the_old_one(s: &mut Stage) {
    let only = scenes::control("checkbox", "box", "Rush", [20, 20, 120, 30], json!({}));
    s.show(scenes::target());
    s.snapshot();
    s.app.send(json!({"do": "add", "window": "main", "control": only}));
    let button = scenes::button("delete", "Delete", [20, 20]);
    // The id is free once the callback has returned.
    let add = json!([{"do": "add", "window": "main", "control": button}]);
    let later = json!({"do": "after", "ms": 0, "then": add});
    let heir = json!([{"do": "remove", "id": "box"}, later, {"do": "freeze", "ms": 20}]);
    s.app.send(json!({"do": "when", "event": "change", "id": "box", "then": heir}));
    s.ok("Toggle", json!({"name": "Rush"})).has("\"Rush\"").has("went away");
    assert_eq!(s.events("click"), [] as [Value; 0]);
}

fn a_button_that_replaces_itself_needs_expect_to_be_sure(s: &mut Stage) {
    let next = |n: u32| scenes::button(&format!("next{n}"), "Next", [20, 20]);
    let status = scenes::control("text", "status", "Page 0", [20, 80, 120, 30], json!({}));
    let rows =
        ["a", "b"].into_iter().zip([20, 80]).map(|(id, y)| scenes::button(id, "Drop", [200, y]));
    let controls = [next(0), status].into_iter().chain(rows).collect();
    s.show(vec![scenes::window("main", "Lab pages", [60, 60, 340, 140], controls)]);
    for n in 0..2 {
        let id = format!("next{n}");
        let turn = json!([
            {"do": "remove", "id": id},
            {"do": "add", "window": "main", "control": next(n + 1)},
            {"do": "set", "id": "status", "name": format!("Page {}", n + 1)},
        ]);
        s.app.send(scenes::on_click(&id, turn));
    }
    s.ok("Click", json!({"name": "Next"})).has("Page 1").delivery("delivery_uncertain");
    s.clicked_once("next0");
    let sure = s.ok("Click", json!({"name": "Next", "expect": "Page 2"}));
    sure.lacks("missed").delivery("delivered_unverified");
    s.clicked_once("next1");

    // The namesake in the other row is no successor.
    s.app.send(scenes::on_click("a", json!([{"do": "remove", "id": "a"}])));
    let found = s.ok("Find", json!({"name": "Drop"}));
    let first = found.text.split_whitespace().find(|word| word.starts_with("@e")).unwrap();
    s.ok("Click", json!({"ref": first})).lacks("missed").delivery("delivered_unverified");
    s.clicked_once("a");
}

#[test]
fn a_control_that_is_disabled_as_it_takes_the_focus_gets_no_shortcut() {
    let s = Stage::any();
    let mut python = s.desktop.fixture_program();
    let mut shy =
        python.args(["-c", include_str!("shy.py")]).stdin(Stdio::piped()).spawn().unwrap();
    let pad = json!({"name": "Pad", "window": "Lab shy"});
    wait_until("the window", || s.call("Find", pad.clone()).text.contains("canvas"));
    let keys = json!({"name": "Pad", "window": "Lab shy", "shortcut": "k"});
    s.call("Shortcut", keys).refused("ELEMENT_NOT_ACTIONABLE").has("is disabled now");
    assert!(shy.wait().unwrap().success());
}

#[test]
fn a_call_ends_while_an_app_has_grabbed_the_x_server_and_the_next_one_works() {
    const GRABBER: &str = "import ctypes as c, sys\n\
        x = c.CDLL('libX11.so.6'); x.XOpenDisplay.restype = c.c_void_p\n\
        d = c.c_void_p(x.XOpenDisplay(None)); x.XGrabServer(d); x.XSync(d, 0)\n\
        print(flush=True); sys.stdin.read()";
    let s = &mut *Stage::any();
    s.show(scenes::target());
    let target = s.snapshot().ref_of("\"Target\"");
    let mut python = s.desktop.fixture_program();
    python.args(["-c", GRABBER]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut grabber = python.spawn().unwrap();
    grabber.stdout.take().unwrap().read_exact(&mut [0]).unwrap();

    s.call("Snapshot", json!({})).fails("TIMEOUT").has("X server does not answer");
    let refused = s.call("Click", json!({"ref": target}));
    assert!(refused.is_error && refused.trailer("retry") == Some("safe"), "{refused}");
    assert!(grabber.wait().unwrap().success());
    s.ok("Click", json!({"ref": target}));
    s.clicked_once("target");
}
