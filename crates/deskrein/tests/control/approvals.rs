//! Approved agents, calls that must be confirmed, and what no agent may do for the person.

use deskrein_lab::wait_until;

use crate::*;

const APPROVE: &str = "[control]\napprove_callers = true\n";

/// The name by which the test program, the server's parent, is known.
fn own_name() -> String {
    std::env::current_exe().unwrap().file_stem().unwrap().to_string_lossy().into_owned()
}

#[test]
fn a_new_caller_waits_for_the_prompt_and_the_answer_is_kept() {
    let (mut s, person) = with_config(APPROVE);
    s.show(scenes::target());
    let look = |server: &Client| server.call("Snapshot", json!({"window": "Lab target"}));
    refusal(&look(&s.server).refused("CALLER_NOT_APPROVED"), "CALLER_NOT_APPROVED");
    assert!(command(&s, &["agents"]).starts_with(&format!("{}  waiting", own_name())));
    person.answer(false);
    wait_until("the denial", || look(&s.server).text.contains("has not allowed"));
    assert_eq!(person.prompt_buttons(), None);

    command(&s, &["agents", "forget", &own_name()]);
    look(&s.server).refused("CALLER_NOT_APPROVED");
    person.answer(true);
    wait_until("the approval", || !look(&s.server).is_error);
    s.server = serve_in(&s.desktop, s.server.home());
    look(&s.server).ok();

    command(&s, &["agents", "revoke", &own_name().to_uppercase()]);
    s.call("Click", json!({"name": "Target"})).refused("CALLER_NOT_APPROVED");
    assert_eq!(s.events("click"), [] as [Value; 0]);
    command(&s, &["agents", "allow", &own_name()]);
    look(&s.server).ok();
}

#[test]
fn each_call_of_a_class_is_confirmed_and_no_agent_can_answer() {
    let (mut s, person) = with_config("[limits]\nconfirm = ['delete']\n");
    s.show(scenes::target());
    let path = s.server.home().with_extension("txt");
    s.ok("FileSystem", json!({"mode": "write", "path": path, "content": "keep"}));
    let delete = json!({"steps": [{"tool": "FileSystem", "mode": "delete", "path": path}]});

    let call = s.server.begin("Batch", delete.clone());
    let [_, allow] = wait_for("the prompt", || person.prompt_buttons());
    for (tool, arguments) in
        [("Click", json!({"loc": allow})), ("Shortcut", json!({"shortcut": "enter"}))]
    {
        refusal(&s.call(tool, arguments).refused("POLICY_DENIED"), "PROMPT_OPEN");
    }
    // A server without a host of its own is not told of the prompt, and still keeps off it.
    let unwatched = Client::start(s.desktop.command(DESKREIN).args(["serve", "--no-control"]));
    let id = unwatched.call("App", json!({"mode": "list"})).after("id=").to_owned();
    let id: String = id.chars().take_while(char::is_ascii_digit).collect();
    for (tool, arguments) in [
        ("Click", json!({"loc": allow})),
        ("Shortcut", json!({"shortcut": "enter", "window": id})),
        ("App", json!({"mode": "close", "name": id})),
    ] {
        unwatched.call(tool, arguments).refused("SELF_TARGET_REFUSED");
    }
    person.answer(false);
    s.server.finish(call).refused("POLICY_DENIED").has("NOT_CONFIRMED");
    assert!(path.exists());

    let call = s.server.begin("Batch", delete.clone());
    wait_for("the prompt", || person.prompt_buttons());
    s.server.cancel(&call);
    wait_until("the prompt to go with its call", || person.prompt_buttons().is_none());
    let call = s.server.begin("Batch", delete);
    person.answer(true);
    s.server.finish(call).ok();
    assert!(!path.exists());
}

#[test]
#[cfg(target_os = "linux")]
fn with_nobody_to_ask_the_answer_is_no() {
    let scratch = deskrein_lab::Scratch::new().unwrap();
    let (home, path) = (scratch.path().join("state"), scratch.path().join("made"));
    std::fs::create_dir(&home).unwrap();
    std::fs::write(home.join("config.toml"), format!("{APPROVE}[limits]\nconfirm = ['shell']\n"))
        .unwrap();
    let server = Client::start(headless().env("DESKREIN_HOME", &home));
    let touch = || server.call(SHELL, json!({"command": format!("touch '{}'", path.display())}));
    touch().refused("CALLER_NOT_APPROVED").has("deskrein agents").lacks("prompt");
    run(headless(), &home, &["agents", "allow", &own_name()]);
    refusal(&touch().refused("POLICY_DENIED"), "NOT_CONFIRMED");
    assert!(!path.exists());

    std::fs::write(home.join("agents.json"), "{\"version\": 1, \"agents\": [").unwrap();
    server.call("Guide", json!({})).refused("IO_ERROR").has("agents.json");
}

#[test]
fn a_tool_cannot_run_the_commands_that_loosen_control() {
    let scratch = deskrein_lab::Scratch::new().unwrap();
    let paused = scratch.path().join("paused");
    run(headless(), &paused, &["pause"]);
    let server = Client::start(&mut headless());
    let (start, unmarked) = match cfg!(windows) {
        true => ("&", "$env:DESKREIN_STARTED_BY_TOOL = $null;"),
        false => ("", "unset DESKREIN_STARTED_BY_TOOL;"),
    };
    let own = |args| format!("{start} '{DESKREIN}' {args};");
    let script = [own("resume"), own("agents allow x"), unmarked.into(), own("resume")].concat();
    let reply = server.call(SHELL, json!({"command": script, "env": {"DESKREIN_HOME": paused}}));
    assert_eq!(reply.text.matches("Only the person may").count(), 3, "{reply}");
    assert!(paused.join("pause.json").exists());
}
