//! `[limits] folders`, and the server's own files.

use super::*;

const KEY: &str = "k3y-of-the-server-0123456789abcdef";

/// A server whose state folder is `home/state`, beside the folders `work` and `other`.
fn desk(folders: Option<&[&str]>) -> Desk {
    let desk = Desk::with(|command, root| {
        let state = root.join("home").join("state");
        let mut config = format!("[server]\nauth_key = \"{KEY}\"\n");
        if let Some(folders) = folders {
            let folders: Vec<PathBuf> = folders.iter().map(|name| root.join(name)).collect();
            config += &format!("[limits]\nfolders = {}\n", json!(folders));
        }
        fs::create_dir_all(&state).unwrap();
        fs::write(state.join("config.toml"), config).unwrap();
        command.env("DESKREIN_HOME", state);
    });
    desk.put("work/a.txt", "inside");
    desk.put("other/secret.txt", "secret");
    desk
}

/// Every call of `FileSystem` that would read, change or replace `name`.
fn touches(desk: &Desk, name: &str) -> Vec<Value> {
    let onto = json!({"destination": name, "overwrite": true});
    let calls = [
        ("read", name, json!({})),
        ("info", name, json!({})),
        ("list", name, json!({})),
        ("search", name, json!({"content": "e"})),
        ("write", name, json!({"content": "x"})),
        ("write", name, json!({"content": "x", "append": true})),
        ("edit", name, json!({"old_text": "secret", "new_text": "x"})),
        ("copy", name, json!({"destination": "work/got.txt"})),
        ("move", name, json!({"destination": "work/got.txt"})),
        ("copy", "work/a.txt", onto.clone()),
        ("move", "work/a.txt", onto),
        ("delete", name, json!({"permanent": true})),
    ];
    calls.into_iter().map(|(mode, name, rest)| desk.arguments(mode, name, rest)).collect()
}

#[track_caller]
fn all_refused(desk: &Desk, name: &str, reason: &str) {
    for arguments in touches(desk, name) {
        desk.client.call("FileSystem", arguments).refused("POLICY_DENIED").has(reason).lacks(KEY);
    }
}

#[test]
fn nothing_outside_the_folders_is_reached() {
    let desk = desk(Some(&["work", "later"]));
    desk.put("work-2/secret.txt", "secret");
    for name in [
        "other/secret.txt",
        "other/missing.txt",
        "work-2/secret.txt",
        "work/../other/secret.txt",
        "work/new/../../other/secret.txt",
    ] {
        all_refused(&desk, name, "[limits] folders");
    }
    let step = |mut step: Value| {
        step["tool"] = "FileSystem".into();
        step
    };
    let steps: Vec<Value> = touches(&desk, "other/secret.txt").into_iter().map(step).collect();
    let batch = desk.client.call("Batch", json!({"steps": steps, "continue_on_error": true}));
    batch.refused("POLICY_DENIED").has("0/12 steps");
    desk.fs("delete", "work", json!({"recursive": true})).refused("POLICY_DENIED");
    assert_eq!(
        (desk.names("work"), desk.names("other")),
        (vec!["a.txt".into()], vec!["secret.txt".into()])
    );
    assert_eq!(desk.text("other/secret.txt"), "secret");

    desk.fs("read", "other/../work/a.txt", json!({})).ok().has("inside");
    desk.fs("copy", "work/a.txt", json!({"destination": "later/deep/b.txt"})).ok();
    assert_eq!(desk.text("later/deep/b.txt"), "inside");
    desk.undo().ok();
    assert!(!desk.at("later").exists());
}

#[test]
fn an_empty_list_allows_nothing() {
    all_refused(&desk(Some(&[])), "work/a.txt", "allows: none");
}

#[test]
fn other_tools_keep_their_paths_inside_too() {
    let desk = desk(Some(&["work"]));
    let shell = if cfg!(windows) { "PowerShell" } else { "Shell" };
    let (other, secret) = (desk.at("other"), desk.at("other/secret.txt"));
    let program = env!("CARGO_BIN_EXE_deskrein");
    for (tool, arguments) in [
        ("Screenshot", json!({"save_path": desk.at("other/shot.png")})),
        ("Clipboard", json!({"mode": "set", "files": [desk.at("work/a.txt"), secret]})),
        ("Clipboard", json!({"mode": "set", "image_path": secret})),
        (shell, json!({"command": "echo 1 > ran", "cwd": other})),
        (shell, json!({"command": "echo 1", "background": true})),
        (
            "App",
            json!({"mode": "launch_executable", "executable": program, "args": ["-V"], "cwd": other}),
        ),
    ] {
        desk.client.call(tool, arguments).refused("POLICY_DENIED").has("[limits] folders");
    }
    assert_eq!(desk.names("other"), ["secret.txt"]);
    desk.client.call(shell, json!({"command": "echo 1 > ran", "cwd": desk.at("work")})).ok();
    assert!(desk.at("work/ran").exists());
}

#[test]
fn undo_neither_shows_nor_reverts_what_another_server_did_outside() {
    let desk = desk(Some(&["work"]));
    desk.put("free.toml", "");
    let mut command = deskrein();
    command.args(["serve", "--config"]).arg(desk.at("free.toml"));
    let free = Client::start(command.env("DESKREIN_HOME", desk.client.home()));
    free.call("FileSystem", desk.arguments("delete", "other/secret.txt", json!({}))).ok();

    desk.client.call("Undo", json!({"mode": "list"})).ok().has("off limits").lacks("secret");
    desk.undo().refused("POLICY_DENIED").lacks("secret");
    assert!(desk.names("other").is_empty());

    // A config file outside the state folder is as private as one in it.
    for arguments in touches(&desk, "free.toml") {
        free.call("FileSystem", arguments).refused("POLICY_DENIED");
    }
    free.call("Undo", json!({})).ok();
    assert_eq!(desk.text("other/secret.txt"), "secret");
}

#[test]
fn the_servers_own_files_are_private_with_no_limit_set() {
    let desk = desk(None);
    let config = desk.text("home/state/config.toml");
    desk.put("home/state/traces/trace-1.jsonl", "a line");
    desk.put("home/notes.txt", "auth_key is a word");
    for name in
        ["home/state/config.toml", "home/STATE/Config.TOML", "home/state/new.json", "home/state"]
    {
        all_refused(&desk, name, "deskrein's own");
    }
    for (mode, name, rest) in [
        ("delete", "home", json!({"recursive": true})),
        ("move", "home", json!({"destination": "moved"})),
        ("copy", "home", json!({"destination": "copied"})),
        ("copy", "work", json!({"destination": "home", "overwrite": true})),
        ("delete", "home/state/traces/trace-1.jsonl", json!({})),
        ("write", "home/state/traces/trace-1.jsonl", json!({"content": ""})),
    ] {
        desk.fs(mode, name, rest).refused("POLICY_DENIED").has("deskrein's own");
    }
    let save = json!({"save_path": desk.at("home/state/sessions/a/b.png")});
    desk.client.call("Screenshot", save).refused("POLICY_DENIED");
    let files = json!({"mode": "set", "files": [desk.at("home")]});
    desk.client.call("Clipboard", files).refused("POLICY_DENIED");

    let search = json!({"content": "auth_key", "show_hidden": true});
    desk.fs("search", "home", search).ok().has("notes.txt").lacks(KEY);
    desk.fs("list", "home", json!({"recursive": true})).ok().has("state").lacks("config.toml");
    desk.fs("read", "home/state/traces/trace-1.jsonl", json!({})).ok().has("a line");
    assert_eq!(desk.text("home/state/config.toml"), config);
}

#[test]
fn a_hard_link_to_the_config_is_the_config() {
    let desk = desk(Some(&["work"]));
    fs::hard_link(desk.at("home/state/config.toml"), desk.at("work/twin.txt")).unwrap();
    fs::hard_link(desk.at("work/a.txt"), desk.at("work/b.txt")).unwrap();
    all_refused(&desk, "work/twin.txt", "deskrein's own");
    desk.fs("search", "work", json!({"content": "e"})).ok().has("b.txt").lacks(KEY);
    desk.fs("copy", "work", json!({"destination": "work/copy"})).refused("POLICY_DENIED");
    desk.fs("read", "work/b.txt", json!({})).ok().has("inside");
}

#[cfg(unix)]
#[test]
fn links_are_judged_by_where_they_lead() {
    let desk = desk(Some(&["work"]));
    let link =
        |name: &str, target: &str| std::os::unix::fs::symlink(target, desk.at(name)).unwrap();
    desk.put("work/box/b.txt", "boxed");
    link("work/box/out", "../../other");
    link("work/file", "../other/secret.txt");
    link("work/dangling", "../other/new.txt");
    link("work/round", "round");
    link("other/in", "../work");

    all_refused(&desk, "work/box/out/secret.txt", "[limits] folders");
    all_refused(&desk, "work/box/out/new/deep.txt", "[limits] folders");
    all_refused(&desk, "work/box/out/../other/secret.txt", "[limits] folders");
    for name in ["work/file", "work/dangling"] {
        desk.fs("read", name, json!({})).refused("POLICY_DENIED");
        desk.fs("write", name, json!({"content": "x"})).refused("POLICY_DENIED");
        desk.fs("copy", name, json!({"destination": "work/got"})).refused("POLICY_DENIED");
    }
    desk.fs("read", "work/round", json!({})).refused("INVALID_ARGS").has("circle");
    desk.fs("read", "other/in/a.txt", json!({})).ok().has("inside");
    desk.fs("delete", "other/in", json!({})).refused("POLICY_DENIED");

    let listing = desk.fs("list", "work", json!({"recursive": true})).ok().lacks("out/secret");
    assert!(listing.line("file ->").ends_with("(off limits)"), "{}", listing.text);
    desk.fs("search", "work", json!({"content": "secret"})).ok().has("No matches");
    desk.fs("copy", "work/box", json!({"destination": "work/copy"})).ok();
    assert!(desk.at("work/copy/out").is_symlink());
    desk.fs("delete", "work/box", json!({"recursive": true, "permanent": true})).ok();
    desk.fs("delete", "work/file", json!({})).ok();
    assert_eq!(desk.names("other"), ["in", "secret.txt"]);
    assert_eq!(desk.text("other/secret.txt"), "secret");
}

#[cfg(unix)]
#[test]
fn a_config_that_is_reached_through_links_keeps_them() {
    let desk = Desk::with(|command, root| {
        fs::create_dir(root.join("dotfiles")).unwrap();
        fs::write(root.join("dotfiles/real.toml"), format!("# {KEY}")).unwrap();
        std::os::unix::fs::symlink("dotfiles", root.join("current")).unwrap();
        command.arg("--config").arg(root.join("current/real.toml"));
    });
    desk.put("work/a.txt", "inside");
    all_refused(&desk, "dotfiles/real.toml", "deskrein's own");
    desk.fs("delete", "current", json!({})).refused("POLICY_DENIED");
    desk.fs("search", "current", json!({"content": "#"})).ok().lacks(KEY);
    desk.fs("write", "dotfiles/beside.txt", json!({"content": "x"})).ok();
}

#[cfg(windows)]
#[test]
fn every_windows_spelling_is_the_same_place() {
    let desk = desk(Some(&["work", "home"]));
    let read = |path: String| desk.client.call("FileSystem", json!({"mode": "read", "path": path}));
    let full = |name: &str| desk.at(name).display().to_string();
    let spellings = |name: &str| {
        let path = full(name);
        [path.to_uppercase(), path.replace('\\', "/"), format!(r"\\?\{path}"), format!("{path}. ")]
    };
    for path in spellings("work/a.txt") {
        read(path).ok().has("inside");
    }
    for path in [spellings("other/secret.txt"), spellings("home/state/config.toml")].concat() {
        read(path).refused("POLICY_DENIED");
    }
    read(format!(r"\\?\{}", full("work/../other/secret.txt"))).refused("POLICY_DENIED");
    read(format!("{}::$DATA", full("home/state/config.toml"))).refused("INVALID_ARGS");
    let stream = json!({"save_path": format!("{}:a.png", full("work/a.txt"))});
    desk.client.call("Screenshot", stream).refused("INVALID_ARGS");

    let mut cmd = Command::new("cmd");
    let state = desk.at("home/state");
    cmd.current_dir(&state).args([
        "/c",
        "for",
        "%I",
        "in",
        "(config.toml)",
        "do",
        "@echo",
        "%~snxI",
    ]);
    let short = String::from_utf8(cmd.output().unwrap().stdout).unwrap();
    assert!(state.join(short.trim()).is_file(), "{short}");
    all_refused(&desk, &format!("home/state/{}", short.trim()), "deskrein's own");
}
