//! What a user of the older Python servers relies on: their tools, and their tuning variables.

use deskrein_lab::fixture::scenes;
use deskrein_lab::{Client, Desktop, DesktopOptions, Fixture, Flavour};

use super::*;

/// A line for each tool: `name!` is required, `name=value` has that default, and `name:a|b` takes
/// those words.
const TOOLS: &str = include_str!("parity.txt");

/// Tools that only some machines list.
const SOMETIMES: [&str; 2] = ["PowerShell", "Registry"];

#[test]
fn each_of_their_52_tools_is_here_with_its_parameters_and_defaults() {
    let listed = Client::start(&mut Home::new().command("serve")).tools();
    let mut faults = Vec::new();
    assert_eq!(TOOLS.lines().count(), 52);
    for line in TOOLS.lines() {
        let mut words = line.split(' ');
        let name = words.next().unwrap();
        let Some(tool) = listed.iter().find(|tool| tool["name"] == name) else {
            let excused = SOMETIMES.contains(&name) && !cfg!(windows);
            faults.extend((!excused).then(|| format!("{name} is missing")));
            continue;
        };
        let schema = &tool["inputSchema"];
        for required in schema["required"].as_array().into_iter().flatten() {
            let was = format!(" {}!", required.as_str().unwrap());
            faults.extend((!line.contains(&was)).then(|| format!("{name} now needs {required}")));
        }
        for word in words {
            let (word, choices) = word.split_once(':').unwrap_or((word, ""));
            let (parameter, default) =
                word.split_once('=').unwrap_or((word.trim_end_matches('!'), ""));
            let Some(property) = schema["properties"].get(parameter) else {
                faults.push(format!("{name} lacks {parameter}"));
                continue;
            };
            // It is PNG too, unless that is too large for a client.
            if !has_default(property, default)
                && (name, parameter) != ("Screenshot", "image_format")
            {
                faults.push(format!("{name}.{parameter} should default to {default}: {property}"));
            }
            let ours = property["enum"].as_array();
            let lacks = |word: &&str| {
                !word.is_empty() && ours.is_some_and(|all| !all.contains(&json!(word)))
            };
            faults.extend(
                choices.split('|').filter(lacks).map(|w| format!("{name}.{parameter} lacks {w}")),
            );
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

/// A schema leaves out a default of false, and says nothing of one that the call works out.
fn has_default(property: &Value, theirs: &str) -> bool {
    match &property["default"] {
        _ if theirs.is_empty() => true,
        Value::Null => theirs == "false",
        Value::String(text) => text == theirs,
        Value::Number(number) => number.as_f64() == theirs.parse().ok(),
        other => *other == theirs.parse::<Value>().unwrap(),
    }
}

#[test]
fn their_variables_shrink_pictures_and_pages() {
    let (home, desktop) = (Home::new(), Desktop::start(DesktopOptions::default()).unwrap());
    let mut app = Fixture::start(&desktop, &Flavour::all()[0]);
    app.show(&scenes::form());
    let mut command = home.adopt(desktop.command(DESKREIN), "serve");
    command.env("WINDOWS_MCP_SCREENSHOT_SCALE", "0.25").env("WINDOWS_MCP_MAX_TREE_ELEMENTS", "3");
    let server =
        Client::start(command.env("AGENTIC_WINDOWS_MCP_UIA_TRANSACTION_TIMEOUT_MS", "20000"));
    let size = |tool, mut arguments: Value| {
        arguments["region"] = json!([0, 0, 800, 400]);
        server.call(tool, arguments).ok().image().size()
    };
    assert_eq!(size("Screenshot", json!({})), (200, 100));
    assert_eq!(size("Snapshot", json!({"use_vision": true})), (200, 100));
    assert_eq!(size("Screenshot", json!({"max_width": 400})), (400, 200));
    let refs = |arguments| server.call("Snapshot", arguments).ok().text.matches(" @e").count();
    assert_eq!((refs(json!({})), refs(json!({"limit": 5}))), (3, 5));
}

#[test]
fn their_time_limit_ends_a_call_and_says_how_far_it_got() {
    let home = Home::new();
    let limit = ("AGENTIC_WINDOWS_MCP_TOOL_TIMEOUT_SECONDS", "0.2");
    let server = Client::start(home.command("serve").envs([limit]));
    let late = server.call("Wait", json!({"duration": 100})).refused("TIMEOUT");
    let head: Value = serde_json::from_str(late.line("TOOL_TIMEOUT")).unwrap();
    assert_eq!(head, json!({"code": "TOOL_TIMEOUT", "tool": "Wait", "timeout_seconds": 0.2}));
}
