//! Invoke, SetValue and Toggle.

use super::prelude::*;

pub fn text_is_set_exactly(s: &mut Stage) {
    s.show(scenes::form());
    let name = s.snapshot().ref_of("\"Name\"");
    let reply = s.ok("SetValue", json!({"ref": name, "value": "Ada"}));
    reply.has(&format!("Set {name} (textbox \"Name\") to 'Ada'.")).delivery("delivered_verified");
    for value in ["é😀 日本 end", "é😀 日本 end", "007", " ", ""] {
        s.ok("SetValue", json!({"ref": name, "value": value}));
        assert_eq!(s.app.state("name")["value"], value);
    }
}

pub fn sliders_and_combo_boxes_are_set(s: &mut Stage) {
    s.show(scenes::form());
    for value in [100, 0, 37] {
        s.ok("SetValue", json!({"name": "Volume", "value": value})).delivery("delivered_verified");
        assert_eq!(s.app.state("volume")["value"], value);
    }
    for (given, chosen) in [("Large", "Large"), ("Large", "Large"), ("medium", "Medium")] {
        s.ok("SetValue", json!({"role": "combobox", "value": given}));
        s.app.expect_value("size", chosen);
    }
    s.app.events();
    s.invalid(
        "SetValue",
        ["101", "-1", "loud"].map(|value| json!({"name": "Volume", "value": value})),
    );
    s.call("SetValue", json!({"role": "combobox", "value": "Huge"}))
        .fails("ELEMENT_NOT_FOUND")
        .has("Small");
    s.app.expect_nothing();
    // No list was left open to swallow the next click.
    s.ok("Click", json!({"name": "Send"}));
    s.clicked_once("send");
}

pub fn toggles_report_their_state(s: &mut Stage) {
    s.show(scenes::form());
    let gift = s.snapshot().ref_of("\"Gift wrap\"");
    for (word, value) in [("On", true), ("Off", false), ("On", true)] {
        let said = format!("Toggled {gift}: checkbox \"Gift wrap\" — now {word}.");
        s.ok("Toggle", json!({"ref": gift})).has(&said).delivery("delivered_verified");
        assert_eq!(s.app.expect("change", "gift")["value"], value);
        s.app.expect_nothing();
    }
}
