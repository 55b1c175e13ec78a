//! The clipboard, with the fixture as the other app.

use super::prelude::*;

pub fn text_goes_through_the_clipboard_both_ways(s: &mut Stage) {
    let (given, taken) = ("Grüße 日本 😀", "Привет, café");
    s.show(scenes::form());
    // Read back first, or a failure would paste what the person has copied, and report it.
    s.ok("Clipboard", json!({"mode": "set", "text": given})).delivery("delivered_verified");
    s.ok("Shortcut", json!({"name": "Name", "shortcut": "ctrl+v"}));
    s.app.expect_value("name", given);

    s.app.send(json!({"do": "set", "id": "name", "value": taken}));
    s.ok("Shortcut", json!({"shortcut": "ctrl+a"}));
    s.ok("Shortcut", json!({"shortcut": "ctrl+c"}));
    wait_until("the app's text on the clipboard", || {
        s.ok("Clipboard", json!({"mode": "get"})).text.ends_with(taken)
    });
    note(format!("the clipboard then held the app's {taken:?}"));
}
