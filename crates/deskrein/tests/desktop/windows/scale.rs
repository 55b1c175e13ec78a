//! The display's scale. Every other scenario runs at whatever it is.

use crate::stage::*;

#[test]
fn the_server_and_the_app_agree_on_the_scale_that_was_asked_for() {
    let s = &mut *Stage::any();
    s.show(scenes::target());
    // The button is 120 logical pixels wide.
    let dpi = s.app.rect("target")[2] * 96 / 120;
    if let Ok(asked) = std::env::var("DESKREIN_LAB_DPI") {
        assert_eq!(dpi.to_string(), asked);
    }
    let displays = s.ok("DisplayInventory", json!({})).json();
    let primary = displays.as_array().unwrap().iter().find(|it| it["primary"] == true).unwrap();
    assert_eq!(primary["effective_dpi"], dpi, "{displays}");
    assert_eq!(primary["scale"], dpi as f64 / 96.0, "{displays}");
}
