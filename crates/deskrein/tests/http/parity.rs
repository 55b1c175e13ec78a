//! What a user of the older Python servers relies on: their tools, and their tuning variables.

use deskrein_lab::fixture::scenes;
use deskrein_lab::{Client, Desktop, DesktopOptions, Fixture, Flavour};

use super::*;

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
