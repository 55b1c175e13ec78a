//! Large screens, several monitors, and desktops that are not ready.

use deskrein_check::scenarios::screenshot::{click_the_green, picture_with_green};

use crate::stage::*;

#[test]
fn on_a_noisy_4k_screen_the_reply_is_small_and_a_point_in_it_is_hit() {
    let s = &mut Stage::own(Flavour::named("gtk3"), DesktopOptions { size: (3840, 2160), ..SMALL });
    s.show(scenes::noise(3840, 2160));
    let spot = s.app.centre("spot");
    let around = json!({"region": [spot[0] - 8, spot[1] - 8, spot[0] + 8, spot[1] + 8]});
    deskrein_lab::wait_until("the window to be painted", || {
        s.ok("Screenshot", around.clone()).image().pixels().at(8, 8) == scenes::GREEN
    });

    for (tool, arguments) in [("Screenshot", json!({})), ("Snapshot", json!({"use_vision": true}))]
    {
        let reply = s.ok(tool, arguments);
        let (width, height) = reply.image().size();
        assert!(reply.wire_bytes < 1_000_000, "{} bytes from {tool}", reply.wire_bytes);
        assert!((1000..=1568).contains(&width) && width * height <= 1_150_000, "{width}x{height}");
    }
    click_the_green(s, &s.ok("Screenshot", json!({}))).ok();
    s.app.expect("down", "spot");
    s.app.expect("up", "spot");
    s.app.expect_nothing();

    let asked = s.ok("Screenshot", json!({"image_format": "png"}));
    assert!(asked.image().mime == "image/png" && asked.wire_bytes < 1_000_000, "{asked}");
}

#[test]
fn each_monitor_is_listed_and_captured_and_a_new_layout_makes_pictures_stale() {
    let s = &mut Stage::own(Flavour::named("gtk3"), SMALL);
    s.show(scenes::canvas());
    s.app.send(json!({"do": "move", "id": "main", "at": [680, 100]}));
    s.ok("Move", json!({"name": "Pad"}));
    let earlier = picture_with_green(s, json!({}));
    for monitor in [["L", "640/169x800/211+0+0", "screen"], ["R", "640/169x800/211+640+0", "none"]]
    {
        s.desktop.run("xrandr", &[&["--setmonitor"], &monitor[..]].concat()).unwrap();
    }
    click_the_green(s, &earlier).refused("STALE_REF");

    let displays = s.ok("DisplayInventory", json!({})).json();
    let right = displays.as_array().unwrap().iter().find(|d| d["bounds"]["left"] == 640).unwrap();
    let picture = s.ok("Screenshot", json!({"display": [right["index"]]}));
    assert_eq!(picture.image().size(), (640, 800));
    s.app.expect_nothing();
    click_the_green(s, &picture).ok();
    s.app.expect("down", "pad");
    assert_eq!(s.ok("Screenshot", json!({"display": [0, 1]})).image().size(), (1280, 800));
}

#[test]
fn with_accessibility_off_gtk_is_read_and_chromium_is_explained() {
    let s = &mut Stage::own(
        Flavour::named("chromium"),
        DesktopOptions { accessibility: false, ..SMALL },
    );
    s.show(scenes::canvas());
    s.ok("WaitFor", json!({"condition": "window_title", "text": "Lab canvas"}));
    let empty = s.call("Snapshot", json!({})).has("accessibility");
    assert!(empty.text.to_lowercase().contains("restart"), "{empty}");

    // Pictures and points need no tree.
    click_the_green(s, &picture_with_green(s, json!({}))).ok();
    s.app.expect("down", "pad");

    let mut gtk = s.show_another(scenes::target());
    // It shows its window before it joins the bus.
    s.ok("WaitFor", json!({"condition": "element_exists", "text": "Target"}));
    s.ok("Click", json!({"name": "Target"}));
    gtk.expect("click", "target");
}
