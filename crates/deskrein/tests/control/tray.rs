//! The tray's menu, read and chosen as a desktop's panel does it.

use deskrein_lab::{TrayHost, wait_until};

use crate::*;

#[test]
fn the_person_pauses_looks_back_and_revokes_from_the_tray() {
    let (mut s, _) = with_config("[control]\napprove_callers = true\n");
    let mut tray = TrayHost::start(&s.desktop);
    let home = s.server.home().to_owned();
    let shows = |text: &'static str| move |icon: &Value| icon.to_string().contains(text);
    s.show(scenes::target());
    let click = json!({"name": "Target", "window": "Lab target"});
    s.call("Click", click.clone()).refused("CALLER_NOT_APPROVED");
    tray.choose(&["Approved Agents", "control-", "Allow"]);
    tray.expect("the approval", shows("(allowed)"));
    s.ok("Click", click.clone());
    s.clicked_once("target");
    tray.expect("the click", shows("Click in "));

    tray.choose(&["Pause"]);
    notice(&s.server, "USER_CONTROL");
    refusal(&s.call("Click", click.clone()), "CONTROL_PAUSED");
    tray.expect("the pause", shows("are paused"));
    tray.choose(&["Pause"]);
    notice(&s.server, "AI_CONTROL_AVAILABLE");
    assert!(!home.join("pause.json").exists());

    tray.choose(&["Outline"]);
    wait_until("the switch to be stored", || home.join("tray.json").exists());
    tray.choose(&["All Activity"]);
    s.ok("WaitFor", json!({"condition": "active_window", "window_name": "All Activity"}));
    s.call("Type", json!({"text": "x"})).refused("SELF_TARGET_REFUSED");

    // What is chosen while an agent operates apps may be the agent's choice.
    let steps = json!([{"tool": "Move", "loc": [1200, 700]}, {"tool": "Wait", "duration": 100}]);
    let call = s.server.begin("Batch", json!({"steps": steps}));
    s.server.progress(&call, 2);
    tray.choose(&["Approved Agents", "control-", "Forget"]);
    tray.choose(&["Pause"]);
    s.server.finish(call).has("CONTROL_PREEMPTED");
    assert!(command(&s, &["agents"]).contains("  allowed"));

    tray.choose(&["Approved Agents", "control-", "Revoke"]);
    tray.expect("the revocation", shows("(not allowed)"));
    s.call("Snapshot", json!({})).refused("CALLER_NOT_APPROVED");
}
