//! Type.

use super::prelude::*;

/// Every ASCII sign, letters of four layouts, a combining accent, CJK, and emoji with a joiner.
pub const HARD_TEXT: &str = "Az yZ qW 09 !\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~ {ENTER}\n\
    Größe Ü é ç œ € e\u{301} Привет Ёж\n\n日本語 한글 😀👩\u{200d}💻.";

pub fn text_arrives_exactly(s: &mut Stage) {
    s.show(scenes::form());
    s.ok("Type", json!({"name": "Notes", "text": HARD_TEXT}));
    s.app.expect_value("notes", HARD_TEXT);
    s.ok("Type", json!({"text": "a\r\nb", "clear": true}));
    s.app.expect_value("notes", "a\nb");

    // More distinct characters than a keyboard has spare keys.
    let many: String = ('一'..).take(120).collect();
    s.ok("Type", json!({"name": "Name", "text": many, "verify": true}))
        .delivery("delivered_verified");
    assert_eq!(s.app.state("name")["value"], many);
    let count = HARD_TEXT.chars().count() + many.chars().count();
    note(format_args!("the app got {count} characters exactly, such as ß, Ж, 語 and 😀"));
}

pub fn clear_and_the_caret(s: &mut Stage) {
    s.show(scenes::form());
    s.app.send(json!({"do": "set", "id": "name", "value": "middle"}));
    for (mut arguments, value) in [
        (json!({"text": "<", "caret_position": "start"}), "<middle"),
        (json!({"text": ">", "caret_position": "END"}), "<middle>"),
        (json!({"text": "new", "clear": "true"}), "new"),
        (json!({"text": "newer", "clear_first": true, "caret_position": "start"}), "newer"),
        (json!({"text": "", "clear": true}), ""),
        (json!({"text": "go", "press_enter": true}), "go"),
    ] {
        arguments["name"] = "Name".into();
        s.ok("Type", arguments);
        s.app.expect_value("name", value);
    }
    s.app.expect("activate", "name");
    assert_eq!(s.events("activate"), [] as [Value; 0]);
}
