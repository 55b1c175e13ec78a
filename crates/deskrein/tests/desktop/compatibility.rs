//! The names, parameters and defaults that users of the servers we replace rely on.

use crate::stage::*;

/// Each parameter is `name`, `name!` if it was required or `name=default`, then any `:choice|choice`.
const TOOLS: &[(&str, &str)] = &[
    (
        "App",
        "mode=launch:launch|launch_executable|resize|switch name window_loc window_size \
         executable args cwd",
    ),
    ("DisplayInventory", ""),
    ("Click", "loc label button=left:left|right|middle clicks=1"),
    (
        "Type",
        "text! loc label clear=false caret_position=idle:start|idle|end press_enter=false \
         clear_first verify=false",
    ),
    (
        "Scroll",
        "loc label type=vertical:horizontal|vertical direction=down:up|down|left|right \
         wheel_times=1",
    ),
    ("Move", "loc label drag=false from_loc duration"),
    ("Shortcut", "shortcut!"),
    ("Wait", "duration!"),
    (
        "WaitFor",
        "condition! text window_name timeout=10.0 interval=0.25 use_dom=false port \
         host=127.0.0.1 process_name absent=false",
    ),
    ("MultiSelect", "locs labels press_ctrl=true"),
    ("MultiEdit", "locs labels"),
    (
        "Snapshot",
        "use_vision=false use_dom=false use_annotation=true use_ui_tree=true \
         width_reference_line height_reference_line display region offset=0 limit window \
         root_ref crop_to_window=true",
    ),
    (
        "Screenshot",
        "use_annotation=false width_reference_line height_reference_line display region \
         wait_for_change=false wait_timeout=10.0 max_width max_height image_format=png \
         quality=85 save_path",
    ),
    ("Invoke", "ref! snapshot wait_timeout=3.0"),
    ("SetValue", "ref! value! snapshot wait_timeout=3.0"),
    ("Toggle", "ref! snapshot wait_timeout=3.0"),
    ("Find", "text exact=false role automation_id window snapshot"),
    ("Get", "ref! property! snapshot"),
    ("Is", "ref! predicate! snapshot"),
    ("Batch", "steps! continue_on_error=false"),
    ("Guide", "topic=core"),
    ("Session", "mode=status session_id trace=false artifacts=false"),
];

#[test]
fn every_parameter_is_declared_with_its_default_and_choices() {
    let listed = Client::start(&mut headless()).tools();
    let mut faults = Vec::new();
    for (name, parameters) in TOOLS {
        let schema = &listed.iter().find(|tool| tool["name"] == *name).expect(name)["inputSchema"];
        let mut was_required = Vec::new();
        for parameter in parameters.split_whitespace() {
            let (head, choices) = parameter.split_once(':').unwrap_or((parameter, ""));
            let (key, default) = head.split_once('=').unwrap_or((head, ""));
            was_required.extend(key.strip_suffix('!'));
            let declared = &schema["properties"][key.trim_end_matches('!')];
            let offers =
                |choice| declared["enum"].as_array().is_none_or(|all| all.contains(&json!(choice)));
            if declared.is_null()
                || !is_default(declared, default)
                || !choices.split_terminator('|').all(offers)
            {
                faults.push(format!("{name}: {parameter} is declared as {declared}"));
            }
        }
        for key in schema["required"].as_array().into_iter().flatten() {
            if !was_required.iter().any(|old| key == old) {
                faults.push(format!("{name}: {key} has become required"));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// A schema may leave a default unsaid; the tests of each tool then show it.
fn is_default(declared: &Value, default: &str) -> bool {
    match &declared["default"] {
        Value::Null => true,
        Value::String(text) => text == default,
        Value::Number(number) => number.as_f64() == default.parse().ok(),
        other => serde_json::from_str::<Value>(default).is_ok_and(|value| value == *other),
    }
}
