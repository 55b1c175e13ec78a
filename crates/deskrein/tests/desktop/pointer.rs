//! Move, drags and Scroll, and that nothing stays held.

use deskrein_check::scenarios::pointer::*;

use crate::stage::*;

on_each_flavour!(a_drag_is_seen_as_one, the_wheel_scrolls_an_area);

#[test]
fn a_move_presses_nothing() {
    let s = &mut *Stage::any();
    s.show(scenes::canvas());
    let loc @ [x, y] = s.within("pad", 77, 88);
    let motion = moved_to(&mut s.app, [77, 88], || s.server.call("Move", json!({"loc": loc})));
    assert_eq!(motion["held"], false);
    s.ok("Screenshot", json!({})).has(&format!("Cursor Position: ({x}, {y})"));

    let [.., width, height] = s.app.rect("pad");
    let pad = label(&s.ok("Find", json!({"text": "Pad"})).ref_of("Pad"));
    moved_to(&mut s.app, [width / 2, height / 2], || s.server.call("Move", json!({"label": pad})));
    s.app.expect_nothing();
}

#[test]
fn a_drag_starts_at_the_pointer_and_passes_its_waypoints() {
    let s = &mut *Stage::any();
    s.show(scenes::canvas());
    let path = [[20, 20], [400, 30], [50, 300], [450, 350]];
    let [start, first, second, end] = path.map(|[x, y]| s.within("pad", x, y));
    s.ok("Move", json!({"loc": start}));
    let drag = json!({
        "drag": "yes", "loc": end, "waypoints": [first, second],
        "duration": "0.3", "hold_start": 0.1, "hold_end": 0.1, "modifiers": "shift",
    });
    let reply = s.ok("Move", drag);
    assert!(reply.elapsed.as_millis() >= 500, "{reply}");

    let (down, up) = (s.app.expect("down", "pad"), s.app.expect("up", "pad"));
    assert_eq!([&down["at"], &up["at"]], [&json!(path[0]), &json!(path[3])]);
    assert_eq!([&down["modifiers"], &up["modifiers"]], [&json!(["shift"]); 2]);
    let motions = s.events("motion");
    let passed = |at| motions.iter().position(|m| m["at"] == json!(at) && m["held"] == true);
    assert!(passed(path[1]).is_some() && passed(path[1]) < passed(path[2]), "{motions:?}");
}

#[test]
fn a_drag_runs_between_elements_with_any_button() {
    let s = &mut *Stage::any();
    s.show(scenes::canvas());
    let pad = s.ok("Find", json!({"text": "Pad"})).ref_of("Pad");
    let ([.., width, height], corner) = (s.app.rect("pad"), s.within("pad", 9, 9));
    let (middle, near) = (json!([width / 2, height / 2]), json!([9, 9]));
    for (mut arguments, button, from, to) in [
        (json!({"from_ref": pad, "loc": corner}), "left", &middle, &near),
        (json!({"from_name": "Pad", "loc": corner}), "right", &middle, &near),
        (json!({"from_loc": corner, "ref": pad}), "middle", &near, &middle),
    ] {
        (arguments["drag"], arguments["button"]) = (json!(true), json!(button));
        s.ok("Move", arguments);
        let (down, up) = (s.app.expect("down", "pad"), s.app.expect("up", "pad"));
        assert_eq!([&down["at"], &up["at"], &up["button"]], [from, to, &json!(button)]);
    }
    s.invalid("Move", [json!({"drag": true, "from_ref": pad, "from_loc": corner, "loc": corner})]);
    s.call("Move", json!({"drag": true, "from_ref": pad, "ref": 99999})).refused("STALE_REF");
    s.app.expect_nothing();
}

#[test]
fn the_wheel_turns_each_way_by_the_notch() {
    let s = &mut *Stage::any();
    s.show(scenes::canvas());
    let loc = s.app.centre("pad");
    for (arguments, direction, notches, modifiers) in [
        (json!({"loc": loc}), "down", 1, json!([])),
        (json!({"direction": "UP", "wheel_times": "3"}), "up", 3, json!([])),
        (json!({"name": "Pad", "type": "horizontal", "direction": "left"}), "left", 1, json!([])),
        (
            json!({"type": "horizontal", "direction": "right", "wheel_times": 2}),
            "right",
            2,
            json!([]),
        ),
        (json!({"loc": loc, "modifiers": "ctrl"}), "down", 1, json!(["ctrl"])),
    ] {
        s.ok("Scroll", arguments).has(direction).delivery("delivered_unverified");
        for _ in 0..notches {
            let notch = s.app.expect("wheel", "pad");
            assert_eq!((&notch["direction"], &notch["modifiers"]), (&json!(direction), &modifiers));
        }
        s.app.expect_nothing();
    }
}

#[test]
fn bad_arguments_send_nothing() {
    let s = &mut *Stage::any();
    s.show(scenes::canvas());
    let loc = s.app.centre("pad");
    s.invalid(
        "Move",
        [
            json!({}),
            json!({"loc": loc, "from_loc": loc}),
            json!({"loc": loc, "duration": 1}),
            json!({"loc": loc, "waypoints": [loc]}),
            json!({"loc": loc, "drag": true, "duration": 11}),
            json!({"loc": loc, "drag": true, "duration": -1}),
            json!({"loc": loc, "drag": "perhaps"}),
            json!({"loc": [99999, 0], "drag": true, "from_loc": loc}),
            json!({"loc": loc, "drag": true, "from_loc": loc, "waypoints": [[99999, 0]]}),
        ],
    );
    s.invalid(
        "Scroll",
        [
            json!({"loc": loc, "type": "horizontal", "direction": "up"}),
            json!({"loc": loc, "direction": "sideways"}),
            json!({"loc": loc, "wheel_times": -1}),
            json!({"loc": loc, "wheel_times": 1_000_000}),
        ],
    );
    s.app.expect_nothing();
}

/// Interrupts a slow drag with Ctrl held, and checks with a new server that both were let go.
fn interrupt_a_drag(interrupt: fn(&mut Client, deskrein_lab::Pending)) {
    let s = &mut *Stage::any();
    s.show(scenes::canvas());
    let (from, to) = (s.within("pad", 10, 10), s.within("pad", 500, 10));
    let drag =
        json!({"drag": true, "from_loc": from, "loc": to, "duration": 10, "modifiers": "ctrl"});
    let pending = s.server.begin("Move", drag);
    assert_eq!(s.app.expect("down", "pad")["modifiers"], json!(["ctrl"]));
    interrupt(&mut s.server, pending);
    assert_ne!(s.app.expect("up", "pad")["at"], json!([500, 10]), "the drag ran to its end");

    let (server, loc) = (serve(&s.desktop), s.within("pad", 200, 300));
    let motion = moved_to(&mut s.app, [200, 300], || server.call("Move", json!({"loc": loc})));
    assert_eq!((&motion["held"], &motion["modifiers"]), (&json!(false), &json!([])));
}

#[test]
fn nothing_stays_held_after_a_cancel() {
    interrupt_a_drag(|server, drag| {
        server.cancel(&drag);
        server.call("Wait", json!({"duration": 0})).ok();
    });
}

#[test]
fn nothing_stays_held_after_the_client_leaves() {
    interrupt_a_drag(|server, _| assert!(server.close().success()));
}

#[test]
#[cfg(unix)]
fn nothing_stays_held_after_sigterm() {
    interrupt_a_drag(|server, _| assert!(server.terminate().code().is_some()));
}
