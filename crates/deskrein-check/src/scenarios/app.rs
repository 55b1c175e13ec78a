//! App, on windows that exist.

use super::prelude::*;

pub fn a_window_is_moved_and_resized(s: &mut Stage) {
    s.show(scenes::twins());
    // The frame is the window manager's, so the client area is known to within its thickness.
    let frame = 60 * s.app.rect("main")[2] / 560;
    let mut expect_about = |arguments: Value, wanted: [i64; 4]| {
        s.ok("App", arguments);
        let near = |rect: [i64; 4]| rect.iter().zip(wanted).all(|(a, b)| (a - b).abs() < frame);
        wait_until("the window's new place", || near(s.app.rect("main")));
        let rect = s.app.rect("main");
        note(format_args!("the app's window is at {rect:?}"));
        rect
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

pub fn a_window_is_minimised_maximised_and_closed(s: &mut Stage) {
    s.show(scenes::target());
    let target = s.snapshot().ref_of("\"Target\"");
    let app = |mode: &str| json!({"mode": mode, "name": "Lab target"});
    s.ok("App", app("minimize"));
    s.app.expect_state("main", "active", false);
    s.ok("App", json!({"mode": "list"})).has("minimized");
    s.ok("App", app("switch"));
    // Chromium does not tell its page that a restored window has the keyboard again.
    if s.flavour.name != "chromium" {
        s.app.expect_state("main", "active", true);
    }

    // A click brings its target back.
    s.ok("App", app("minimize"));
    let mut click = s.call("Click", json!({"ref": target}));
    // While the window's return is animated, the pointer may meet a person's window in its place.
    if s.desktop.is_shared() && click.text.contains("Nothing was clicked") {
        click = s.call("Click", json!({"ref": target}));
    }
    click.ok();
    s.clicked_once("target");

    let least = s.app.rect("main")[2].max(1000);
    s.ok("App", app("maximize"));
    wait_until("the window to grow", || s.app.rect("main")[2] > least);
    s.ok("App", app("close"));
    s.app.expect("closed", "main");
    s.call("App", app("close")).refused("ELEMENT_NOT_FOUND");
}
