//! The main job: read a form, fill it in, send it, and be told what changed.

use super::prelude::*;
use crate::trial::NO_POSITIONS;

pub fn a_snapshot_describes_every_control(s: &mut Stage) {
    s.show(scenes::form());
    s.app.send(json!({"do": "set", "id": "name", "value": "Ada"}));
    s.app.send(json!({"do": "focus", "id": "name"}));
    s.app.expect_state("name", "focused", true);
    let form = s.snapshot().has("window \"Lab form\"").has("text \"Ready\"");
    for (id, element, marks) in [
        ("name", "textbox \"Name\"", &["value=\"Ada\"", "focused"][..]),
        ("pin", "textbox \"PIN\"", &["password"]),
        ("notes", "textbox \"Notes\"", &[]),
        ("code", "textbox \"Code\"", &["value=\"A-17\""]),
        ("gift", "checkbox \"Gift wrap\"", &[]),
        ("standard", "radio \"Standard\"", &[" checked"]),
        ("express", "radio \"Express\"", &[]),
        ("size", "combobox", &["\"Small\""]),
        ("volume", "slider \"Volume\"", &["20"]),
        ("send", "button \"Send\"", &[]),
        ("archive", "button \"Archive\"", &["disabled"]),
    ] {
        assert_eq!(form.refs_of(element).len(), 1, "{element} in {form}");
        let line = form.line(element);
        assert!(marks.iter().all(|mark| line.contains(mark)), "{marks:?} for {element} in {form}");
        for state in [" checked", "disabled", "focused", "password"] {
            assert_eq!(
                line.contains(state),
                marks.contains(&state),
                "{state} of {element} in {form}"
            );
        }
        if form.text.contains(NO_POSITIONS) {
            note(format_args!("{element} is listed as the app has it"));
            continue;
        }
        // A page's toggle is the small box at the left of its label.
        let (place, point) = (s.app.rect(id), form.point_of(element));
        assert!(holds(place, point), "{element} is at {place:?}, unlike in {form}");
        note(format_args!("{element} at {point:?} lies in the app's {place:?}"));
    }
    assert!(form.text.len() < 1500 || s.desktop.is_shared(), "{form}");
}

pub fn filled_in_by_ref(s: &mut Stage) {
    s.show(scenes::form());
    let form = s.snapshot();
    let of = |element| form.ref_of(element);
    s.ok("Type", json!({"ref": of("\"Name\""), "text": "Ada Lovelace"}));
    s.ok("Type", json!({"ref": of("\"PIN\""), "text": "s3cret"}));
    s.ok("Type", json!({"ref": of("\"Notes\""), "text": "Ring twice.\nLeave it at the door."}));
    s.ok("Click", json!({"ref": of("\"Gift wrap\"")}));
    s.ok("Click", json!({"ref": of("\"Express\"")}));
    s.ok("SetValue", json!({"ref": of("combobox"), "value": "Large"}));
    s.ok("SetValue", json!({"ref": of("\"Volume\""), "value": "65"}));
    s.ok("Click", json!({"ref": of("\"Send\"")})).has("Order sent");
    expect_the_order(s);
}

pub fn filled_in_by_selector_in_one_batch(s: &mut Stage) {
    s.show(scenes::form());
    let steps = json!([
        {"tool": "SetValue", "name": "Name", "value": "Ada Lovelace"},
        {"tool": "SetValue", "name": "PIN", "value": "s3cret"},
        {"tool": "SetValue", "name": "Notes", "value": "Ring twice.\nLeave it at the door."},
        {"tool": "Toggle", "name": "Gift wrap"},
        {"tool": "Invoke", "name": "Express"},
        {"tool": "SetValue", "role": "combobox", "value": "Large"},
        {"tool": "SetValue", "role": "slider", "value": 65},
        {"tool": "Invoke", "name": "Send", "expect": "Order sent"},
    ]);
    s.ok("Batch", json!({"steps": steps})).has("Batch: 8/8 steps succeeded").lacks("s3cret");
    expect_the_order(s);
}

#[track_caller]
fn expect_the_order(s: &mut Stage) {
    s.clicked_once("send");
    for (id, value) in [
        ("name", json!("Ada Lovelace")),
        ("pin", json!("s3cret")),
        ("notes", json!("Ring twice.\nLeave it at the door.")),
        ("gift", json!(true)),
        ("standard", json!(false)),
        ("express", json!(true)),
        ("size", json!("Large")),
        ("volume", json!(65)),
    ] {
        assert_eq!(s.app.state(id)["value"], value, "{id}");
        note(format_args!("the app's {id} has value={value}"));
    }
}
