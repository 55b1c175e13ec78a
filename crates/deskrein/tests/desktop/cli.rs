//! `deskrein call` and `deskrein tools`.

use std::process::Command;

use deskrein_lab::{Image, Scratch};

use crate::stage::*;

/// The exit status and stdout.
fn run(command: &mut Command) -> (i32, String) {
    let output = command.output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
}

#[test]
fn calls_from_a_shell_share_their_refs() {
    let s = &mut *Stage::any();
    s.show(scenes::form());
    let home = Scratch::new().unwrap();
    let call = |args: &[&str]| {
        let mut command = s.desktop.command(DESKREIN);
        home.adopt(&mut command);
        command.env("DESKREIN_HOME", home.path().join("state"));
        command.env("DESKREIN_CALL_IDLE_SECONDS", "60");
        run(command.current_dir(home.path()).arg("call").args(args))
    };
    let (status, form) = call(&["Snapshot"]);
    assert_eq!(status, 0, "{form}");
    let line = form.lines().find(|line| line.contains("\"Name\"")).expect(&form);
    let name = format!("ref={}", line.split(' ').find(|word| word.starts_with("@e")).unwrap());
    assert_eq!(call(&["Type", &name, "text=a=b, \"é\"", "clear=true"]).0, 0);
    s.app.expect_value("name", "a=b, \"é\"");

    let [x, y] = s.app.centre("send");
    let (status, clicked) = call(&["click", &format!("loc={x},{y}")]);
    assert!(status == 0 && clicked.trim_end().ends_with("retry=unsafe]"), "{clicked}");

    let (_, shot) = call(&["Screenshot", "max_width=200"]);
    let path = shot.lines().find_map(|line| line.strip_prefix("Saved image: ")).expect(&shot);
    assert_eq!(Image::from_bytes(std::fs::read(path).unwrap()).size().0, 200);
    assert_eq!(call(&["Screenshot", "save_path=here.png"]).0, 0);
    assert!(home.path().join("here.png").exists(), "a relative path starts at the caller's folder");

    for (args, code) in [
        (&["Click", "ref=@e99999"][..], "STALE_REF"),
        (&["Click", "nmae=Send"], "INVALID_ARGS"),
        (&["Click", "Send"], "INVALID_ARGS"),
        (&["Clik"], "INVALID_ARGS"),
    ] {
        let (status, text) = call(args);
        assert!(status == 1 && text.contains(&format!("[error code={code} ")), "{args:?}: {text}");
    }

    assert_eq!(call(&["--stop"]).0, 0);
    assert!(call(&["Click", &name]).1.contains("STALE_REF"));
    call(&["--stop"]);
    s.clicked_once("send");
}

#[test]
fn tools_lists_what_the_server_lists() {
    let (status, listing) = run(headless().arg("tools"));
    assert_eq!(status, 0);
    for name in Client::start(&mut headless()).tool_names() {
        assert!(
            listing.lines().any(|line| line.split_whitespace().next() == Some(&name)),
            "{name}"
        );
    }
    let (status, click) = run(headless().args(["tools", "click"]));
    assert!(
        status == 0 && click.contains("modifiers") && !click.contains("wheel_times"),
        "{click}"
    );
    assert_ne!(run(headless().args(["tools", "Clik"])).0, 0);
}
