//! Pause, `read_only` and exclusion hold for every registered tool, directly and in a batch.

use std::collections::BTreeSet;

use crate::*;

/// A tool, valid arguments, and whether that call changes anything.
type Sample = (&'static str, Value, bool);

/// A call in each mode that changes something, and one that does not where a tool has such. Those
/// that change something would leave a mark in the form or in `folder`.
fn samples(folder: &Path) -> Vec<Sample> {
    let (old, new, picture) = (folder.join("old"), folder.join("new"), folder.join("new.png"));
    let make = json!({"command": "echo x > new", "cwd": folder});
    let key = r"HKCU:\Software\deskrein-never-made";
    let mut all = vec![
        ("Snapshot", json!({}), false),
        ("Screenshot", json!({}), false),
        ("Screenshot", json!({"save_path": picture}), true),
        ("DisplayInventory", json!({}), false),
        ("Find", json!({"text": "Send"}), false),
        ("Get", json!({"name": "Name", "property": "value"}), false),
        ("Is", json!({"name": "Send", "predicate": "enabled"}), false),
        ("WaitFor", json!({"condition": "text_exists", "text": "Send"}), false),
        ("Wait", json!({"duration": 0}), false),
        ("Guide", json!({}), false),
        ("Click", json!({"name": "Send"}), true),
        ("Type", json!({"name": "Name", "text": "x"}), true),
        ("Scroll", json!({"name": "Volume"}), true),
        ("Move", json!({"name": "Send"}), true),
        ("Shortcut", json!({"shortcut": "x"}), true),
        ("MultiSelect", json!({"locs": [[100, 400]]}), true),
        ("MultiEdit", json!({"locs": [[100, 100, "x"]]}), true),
        ("Invoke", json!({"name": "Send"}), true),
        ("SetValue", json!({"name": "Name", "value": "x"}), true),
        ("Toggle", json!({"name": "Gift wrap"}), true),
        ("Table", json!({}), false),
        ("Table", json!({"mode": "scroll"}), true),
        ("Table", json!({"mode": "select", "row": 1}), true),
        ("Table", json!({"mode": "set", "row": 1, "column": 1, "value": "x"}), true),
        ("Text", json!({}), false),
        ("Text", json!({"mode": "select", "range": [0, 0]}), true),
        ("Text", json!({"mode": "insert", "text": "x"}), true),
        ("Text", json!({"mode": "replace", "range": [0, 0], "text": "x"}), true),
        ("Text", json!({"mode": "paste", "text": "x"}), true),
        ("Menu", json!({"name": "Send"}), true),
        ("Dialog", json!({"path": new}), true),
        ("App", json!({"mode": "open", "path": old}), true),
        ("App", json!({"mode": "workspace"}), false),
        ("App", json!({"mode": "workspace", "name": "2"}), true),
        ("App", json!({"mode": "layout", "name": "us"}), true),
        ("App", json!({"mode": "fullscreen"}), true),
        ("Notification", json!({"mode": "dismiss", "title": "x"}), true),
        ("App", json!({"mode": "list"}), false),
        (
            "App",
            json!({"mode": "launch_executable", "executable": DESKREIN, "args": ["--version"]}),
            true,
        ),
        ("App", json!({"mode": "resize", "window_size": [300, 300]}), true),
        ("Shell", make.clone(), true),
        ("PowerShell", make, true),
        ("JobStatus", json!({}), false),
        ("JobOutput", json!({"job_id": "job-1"}), false),
        ("JobInput", json!({"job_id": "job-1", "text": "x"}), true),
        ("JobStop", json!({"job_id": "job-1"}), true),
        ("Process", json!({"mode": "list", "limit": 1}), false),
        ("Process", json!({"mode": "kill", "name": "no-such-process-here"}), true),
        ("Clipboard", json!({"mode": "get"}), false),
        ("Clipboard", json!({"mode": "set", "text": "x"}), true),
        ("Notification", json!({"title": "x", "message": "x"}), true),
        ("Scrape", json!({"url": "http://127.0.0.1:1/", "use_dom": true}), false),
        ("FileSystem", json!({"mode": "read", "path": old}), false),
        ("FileSystem", json!({"mode": "write", "path": new, "content": "x"}), true),
        (
            "FileSystem",
            json!({"mode": "edit", "path": old, "old_text": "a", "new_text": "b"}),
            true,
        ),
        ("FileSystem", json!({"mode": "delete", "path": old}), true),
        ("Registry", json!({"mode": "list", "path": key}), false),
        ("Registry", json!({"mode": "set", "path": key, "name": "x", "value": "x"}), true),
        ("Registry", json!({"mode": "delete", "path": key}), true),
        ("Undo", json!({"mode": "list"}), false),
        ("Undo", json!({}), true),
        ("Session", json!({}), false),
        ("Session", json!({"mode": "start", "session_id": "x"}), true),
        ("Session", json!({"mode": "end"}), true),
    ];
    let body = || json!({"selector": "body"});
    all.extend([
        ("Browser_Connect", json!({}), false),
        ("Browser_Connect", json!({"launch": true, "profile": "temporary"}), true),
        ("Browser_Navigate", json!({"url": "about:blank"}), true),
        ("Browser_ManageTabs", json!({}), false),
        ("Browser_ManageTabs", json!({"action": "new"}), true),
        ("Browser_ManageTabs", json!({"action": "select", "page_id": 999}), true),
        ("Browser_ManageTabs", json!({"action": "close", "page_id": 999}), true),
        ("Browser_GetPageSnapshot", json!({}), false),
        ("Browser_QueryElements", body(), false),
        ("Browser_Interact", json!({"action": "wait_for"}), false),
        ("Browser_Interact", json!({"action": "click", "selector": "@e999"}), true),
        ("Browser_TakeScreenshot", json!({}), false),
        ("Browser_TakeScreenshot", json!({"save_path": picture}), true),
        ("Browser_Highlight", body(), true),
        ("Browser_EvaluateScript", json!({"script": "0"}), true),
        ("Browser_GetCssStyles", body(), false),
        ("Browser_GetComputedStyle", body(), false),
        ("Browser_GetMatchedStyles", body(), false),
        ("Browser_GetAccessibilityTree", json!({}), false),
        ("Browser_ListConsoleMessages", json!({}), false),
        ("Browser_ListNetworkRequests", json!({}), false),
        ("Browser_GetNetworkDetails", json!({"request_id_or_url": "r1"}), false),
        ("Browser_GetStorage", json!({}), false),
        ("Browser_ListPageSources", json!({}), false),
        ("Browser_GetSourceText", json!({"source_id": "1"}), false),
    ]);
    let modes = ["launch", "switch", "minimize", "maximize", "restore", "close"];
    all.extend(modes.map(|mode| ("App", json!({"mode": mode, "name": "Lab form"}), true)));
    let transfer = |mode| json!({"mode": mode, "path": old, "destination": new});
    all.extend(["copy", "move"].map(|mode| ("FileSystem", transfer(mode), true)));
    all
}

fn refused_both_ways(server: &Client, (tool, arguments, _): &Sample, cause: &str) {
    let mut step = arguments.clone();
    step["tool"] = (*tool).into();
    server.call(tool, arguments.clone()).refused("POLICY_DENIED").has(cause);
    server.call("Batch", json!({"steps": [step]})).refused("POLICY_DENIED").has(cause);
}

#[test]
fn pause_read_only_and_exclusion_stop_every_tool() {
    let (mut s, person) = with_config("");
    s.show(scenes::form());
    let folder = s.server.home().with_extension("files");
    std::fs::create_dir(&folder).unwrap();
    std::fs::write(folder.join("old"), "a").unwrap();
    // Wine forgets where the pointer is unless that is over a window.
    person.move_to(s.app.centre("name"));
    let before = (s.app.send(json!({"do": "state"})), person.pointer());

    let (tools, mut samples) = (s.server.tools(), samples(&folder));
    let mut names = BTreeSet::new();
    for tool in &tools {
        let name = tool["name"].as_str().unwrap();
        let own = || samples.iter().filter(|sample| sample.0 == name);
        if !["Batch", "ControlStatus"].contains(&name) {
            assert!(own().count() > 0, "{name} needs a sample here");
            assert_eq!(
                own().all(|sample| !sample.2),
                tool["annotations"]["readOnlyHint"],
                "{name}"
            );
            names.insert(name);
        }
    }
    samples.retain(|sample| names.contains(sample.0));
    let walk = |server: &Client, code: &str| {
        for sample in &samples {
            if sample.2 {
                refused_both_ways(server, sample, code);
            } else if !sample.0.starts_with("Browser_") {
                server.call(sample.0, sample.1.clone()).lacks(code).lacks("INVALID_ARGS");
            }
        }
    };

    command(&s, &["pause"]);
    walk(&s.server, "CONTROL_PAUSED");
    // Another server, started later, with every other safeguard off.
    let mut later = s.desktop.command(DESKREIN);
    let later =
        Client::start(later.args(["serve", "--no-control"]).env("DESKREIN_HOME", s.server.home()));
    walk(&later, "CONTROL_PAUSED");
    assert_eq!(status(&later)["state"], "paused");
    command(&s, &["resume"]);

    std::fs::write(s.server.home().join("config.toml"), "[limits]\nread_only = true\n").unwrap();
    walk(&serve_in(&s.desktop, s.server.home()), "READ_ONLY");

    let excluded = Vec::from_iter(names.iter().copied().chain(["ControlStatus"])).join(",");
    let bare =
        Client::start(s.desktop.command(DESKREIN).args(["serve", "--exclude-tools", &excluded]));
    assert_eq!(bare.tool_names(), ["Batch", "ControlStatus"]);
    for sample in &samples {
        refused_both_ways(&bare, sample, "switched off");
    }

    s.app.expect_nothing();
    assert_eq!((s.app.send(json!({"do": "state"})), person.pointer()), before);
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1);
    assert_eq!(std::fs::read(folder.join("old")).unwrap(), b"a");
    s.ok("Click", json!({"name": "Send"}));
    s.clicked_once("send");
}

#[test]
fn pause_stops_an_action_under_way() {
    for config in ["", "[control]\nenabled = false\n"] {
        let (mut s, person) = with_config(config);
        let call = begin_dragging(&mut s);
        command(&s, &["pause"]);
        let stopped = s.server.finish(call).has("The drag from");
        assert_eq!(refusal(&stopped, "CONTROL_PREEMPTED")["status"]["state"], "paused");
        s.app.expect("up", "pad");
        deskrein_lab::wait_until("every key to be up", || person.held().is_empty());
    }
}
