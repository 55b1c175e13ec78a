//! App, on windows that exist. Launching is particular to each system.

use crate::stage::*;

#[test]
fn windows_are_listed_and_switched_to() {
    let s = &mut *Stage::any();
    s.show(scenes::target());
    let mut front = s.show_another(scenes::twins());
    s.ok("App", json!({"mode": "list"})).has("Lab target").has("Lab twins");
    for _ in 0..2 {
        s.ok("App", json!({"mode": "switch", "name": "lab TARGET"})).has("Lab target");
        s.app.expect_state("main", "active", true);
    }
    s.ok("App", json!({"mode": "switch", "name": "Lab twinz"}));
    front.expect_state("main", "active", true);
    s.call("App", json!({"mode": "switch", "name": "Qqqqq"})).refused("ELEMENT_NOT_FOUND");
    s.call("App", json!({"mode": "close", "name": "Lab t"})).refused("AMBIGUOUS_TARGET");
    // A near miss may be switched to, but is never closed.
    s.call("App", json!({"mode": "close", "name": "Lab twinz"})).refused("ELEMENT_NOT_FOUND");
    front.expect_nothing();
    s.app.expect_nothing();
}

#[test]
fn a_window_is_moved_and_resized() {
    let s = &mut *Stage::any();
    s.show(scenes::twins());
    // The frame is the window manager's, so the client area is known to within its thickness.
    let mut expect_about = |arguments: Value, wanted: [i64; 4]| {
        s.ok("App", arguments);
        let near = |rect: [i64; 4]| rect.iter().zip(wanted).all(|(a, b)| (a - b).abs() < 60);
        deskrein_lab::wait_until("the window's new place", || near(s.app.rect("main")));
        s.app.rect("main")
    };
    let both = json!({"mode": "resize", "name": "Lab twins", "window_loc": [200, 150], "window_size": [700, 500]});
    let first = expect_about(both.clone(), [200, 150, 700, 500]);
    let moved =
        expect_about(json!({"mode": "resize", "window_loc": "[400, 50]"}), [400, 50, 700, 500]);
    assert_eq!(moved, [first[0] + 200, first[1] - 100, first[2], first[3]]);
    let sized =
        expect_about(json!({"mode": "resize", "window_size": [400, 300]}), [400, 50, 400, 300]);
    assert_eq!(sized, [moved[0], moved[1], first[2] - 300, first[3] - 200]);
    assert_eq!(expect_about(both, [200, 150, 700, 500]), first);

    s.invalid(
        "App",
        [
            json!({"mode": "resize"}),
            json!({"mode": "resize", "window_size": [0, 100]}),
            json!({"mode": "resize", "window_loc": [1]}),
            json!({"mode": "switch", "name": "Lab twins", "window_loc": [1, 1]}),
            json!({"mode": "launch"}),
            json!({"mode": "launch", "name": "a", "cwd": "."}),
            json!({"mode": "launch_executable"}),
            json!({"mode": "explode"}),
        ],
    );
    assert_eq!(s.app.rect("main"), first);
}

#[test]
fn a_window_is_minimised_maximised_and_closed() {
    let s = &mut *Stage::any();
    s.show(scenes::target());
    let target = s.snapshot().ref_of("\"Target\"");
    let app = |mode: &str| json!({"mode": mode, "name": "Lab target"});
    s.ok("App", app("minimize"));
    s.app.expect_state("main", "active", false);
    s.ok("App", json!({"mode": "list"})).has("minimized");
    s.ok("App", app("switch"));
    s.app.expect_state("main", "active", true);

    // A click brings its target back.
    s.ok("App", app("minimize"));
    s.ok("Click", json!({"ref": target}));
    s.clicked_once("target");

    s.ok("App", app("maximize"));
    deskrein_lab::wait_until("the window to grow", || s.app.rect("main")[2] > 1000);
    s.ok("App", app("close"));
    s.app.expect("closed", "main");
    s.call("App", app("close")).refused("ELEMENT_NOT_FOUND");
}

#[test]
fn a_maximised_window_is_restored() {
    let s = &mut *Stage::any();
    s.show(scenes::target());
    s.ok("App", json!({"mode": "maximize"}));
    deskrein_lab::wait_until("the window to grow", || s.app.rect("main")[2] > 1000);
    s.ok("App", json!({"mode": "restore"}));
    deskrein_lab::wait_until("the window to shrink", || s.app.rect("main")[2] < 1000);
}

#[test]
fn what_cannot_be_launched_is_an_error() {
    let s = &mut *Stage::any();
    s.call("App", json!({"name": "Qqqqq Zzzzz"})).refused("ELEMENT_NOT_FOUND");
    let absent = s.desktop.home().join("absent.exe");
    for arguments in [
        json!({"mode": "launch_executable", "executable": absent}),
        json!({"mode": "launch_executable", "executable": s.desktop.home()}),
        json!({"mode": "launch_executable", "executable": DESKREIN, "cwd": absent}),
    ] {
        let reply = s.call("App", arguments).has("retry=safe");
        assert!(reply.is_error, "{reply}");
    }
}
