//! Each Linux fixture keeps the contract, checked with xdotool in the server's place.
#![cfg(target_os = "linux")]

use deskrein_lab::fixture::scenes;
use deskrein_lab::{Desktop, Fixture, Flavour, json};

fn keeps_the_contract(flavour: &str) {
    let desktop = Desktop::start(Default::default()).unwrap();
    let mut app = Fixture::start(&desktop, Flavour::named(flavour));
    let xdotool = |[x, y]: [i64; 2], then: &str| {
        let args = format!("mousemove {x} {y} {then}");
        desktop.run("xdotool", &args.split(' ').collect::<Vec<_>>()).unwrap();
    };
    let reset = json!({"do": "reset"});

    app.show(&scenes::form());
    app.send(json!({"do": "move", "id": "main", "at": [300, 200]}));
    xdotool(app.centre("name"), "click 1 key a Return");
    assert_eq!(app.expect("change", "name")["value"], "a");
    app.expect("activate", "name");
    app.expect_state("name", "focused", true);
    for (id, value) in [("size", json!("Small")), ("volume", json!(20)), ("standard", json!(true))]
    {
        assert_eq!(app.state(id)["value"], value);
    }

    app.send(reset.clone());
    app.show(&scenes::modal());
    xdotool(app.centre("ask"), "click 1");
    app.expect_state("dialog", "active", true);
    xdotool(app.centre("yes"), "click 1");
    app.expect("click", "yes");
    app.expect_state("main", "active", true);

    app.send(reset.clone());
    app.show(&scenes::canvas());
    let [x, y, ..] = app.rect("pad");
    xdotool([x + 30, y + 40], "keydown ctrl click 3 key F5 keyup ctrl click 5");
    let down = app.expect("down", "pad");
    assert_eq!(down["button"], "right");
    assert_eq!((&down["at"], &down["modifiers"]), (&json!([30, 40]), &json!(["ctrl"])));
    assert_eq!(app.expect("up", "pad")["button"], "right");
    assert_eq!(app.expect("key", "pad")["key"], "f5");
    assert_eq!(app.expect("wheel", "pad")["direction"], "down");

    for kind in ["list", "rows"] {
        app.send(reset.clone());
        app.show(&scenes::list(kind, 50));
        let [x, y, ..] = app.rect("items");
        xdotool([x + 30, y + 10], "click 1");
        app.expect_value("items", [1]);
    }
    for scene in [scenes::scrolled(), scenes::menus(), scenes::noise(800, 600)] {
        app.send(reset.clone());
        app.show(&scene);
    }
}

#[test]
fn gtk3() {
    keeps_the_contract("gtk3");
}

#[test]
fn gtk4() {
    keeps_the_contract("gtk4");
}

#[test]
fn qt5() {
    keeps_the_contract("qt5");
}

#[test]
fn chromium() {
    keeps_the_contract("chromium");
}
