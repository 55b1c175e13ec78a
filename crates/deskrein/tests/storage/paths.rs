//! The ways to spell a path.

use super::*;

#[test]
fn home_variables_and_quotes_are_understood() {
    let desk = Desk::with(|command, root| {
        command.env("HOME", root).env("USERPROFILE", root).env("PLACE", root).env_remove("UNSET");
    });
    let write = |path: &str| {
        desk.client.call("FileSystem", json!({"mode": "write", "path": path, "content": path}))
    };
    for path in ["~/a", "$PLACE/a", "${PLACE}/a", "%PLACE%/a", "$env:PLACE/a", "\"~/a\""] {
        write(path).ok();
        assert_eq!(desk.text("a"), path);
    }
    write("$UNSET/a").refused("INVALID_ARGS").has("not set");
    desk.put("%PLACE%", "");
    for name in ["~/$PLACE.tsx", "~/100%", "~/~$lock"] {
        write(name).ok();
        assert_eq!(desk.text(&name[2..]), name);
    }
    desk.fs("write", "%PLACE%", json!({"content": "meant"})).ok();
    assert_eq!(desk.text("%PLACE%"), "meant");
}

#[cfg(unix)]
#[test]
fn a_relative_path_starts_at_the_desktop_or_else_at_home() {
    let desk = Desk::with(|command, root| {
        command.env("HOME", root).env_remove("XDG_CONFIG_HOME");
    });
    let write = |name| {
        desk.client.call("FileSystem", json!({"mode": "write", "path": name, "content": ""})).ok()
    };
    write("a");
    desk.put("Desktop/.keep", "");
    write("b");
    desk.put("Bureau/.keep", "");
    desk.put(".config/user-dirs.dirs", "XDG_DESKTOP_DIR=\"$HOME/Bureau\"\n");
    write("c");
    assert!(["a", "Desktop/b", "Bureau/c"].iter().all(|name| desk.at(name).exists()));
}

#[test]
fn on_the_command_line_a_relative_path_starts_where_the_command_is_given() {
    let desk = Desk::new();
    desk.put("a b.txt", "here");
    let call = |arguments: &[&str]| {
        let mut command = deskrein();
        command.env("DESKREIN_HOME", desk.client.home()).current_dir(desk.root.path());
        String::from_utf8(command.arg("call").args(arguments).output().unwrap().stdout).unwrap()
    };
    let read = call(&["FileSystem", "mode=read", "path=a b.txt"]);
    call(&["--stop"]);
    assert!(read.ends_with("a b.txt\nhere\n"), "{read}");
}

#[test]
fn a_path_may_be_far_longer_than_260_characters() {
    let desk = Desk::new();
    let folder = format!("top{}", format!("/{}", "long name".repeat(10)).repeat(6));
    let (a, b) = (&format!("{folder}/a"), &format!("{folder}/b"));
    desk.fs("write", a, json!({"content": "old"})).ok();
    desk.fs("edit", a, json!({"old_text": "old", "new_text": "new"})).ok();
    desk.fs("move", a, json!({"destination": b})).ok();
    desk.fs("copy", "top", json!({"destination": "copy"})).ok();
    desk.fs("search", "copy", json!({"content": "new"})).has("b:1: new");
    desk.fs("delete", "top", json!({"recursive": true})).ok();
    desk.undo().ok();
    assert_eq!([desk.text(b), desk.text(&b.replace("top", "copy"))], ["new", "new"]);
}

#[cfg(windows)]
#[test]
fn windows_spellings_work_and_devices_are_refused() {
    let desk = Desk::new();
    let write = |path: String| {
        desk.client.call("FileSystem", json!({"mode": "write", "path": path, "content": "x"}))
    };
    let root = desk.root.path().display().to_string();
    write(format!(r"\\?\{root}\verbatim")).ok();
    write(format!("{}/slashes", root.replace('\\', "/"))).ok();
    for name in ["NUL", "what?", "a:stream"] {
        write(format!(r"{root}\{name}")).refused("INVALID_ARGS");
    }
    write(r"\\?\pipe\deskrein test".into()).refused("INVALID_ARGS");
    assert_eq!(desk.names(""), ["slashes", "verbatim"]);
    let relative = json!({"mode": "read", "path": "no such deskrein file"});
    desk.client.call("FileSystem", relative).refused("NOT_FOUND").has(r"\Desktop\no such");
}
