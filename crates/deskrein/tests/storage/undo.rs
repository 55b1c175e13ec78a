//! `Undo` and `deskrein undo`.

use super::*;

#[test]
fn changes_are_listed_and_one_is_picked_by_its_id() {
    let desk = Desk::new();
    desk.client.call("Undo", json!({"mode": "list"})).has("No changes");
    let id = desk.fs("write", "a", json!({"content": "a"})).after("Undo id: ").to_owned();
    desk.fs("write", "b", json!({"content": "b"})).ok();
    let listed = rows(desk.client.call("Undo", json!({"mode": "list"})));
    assert!(
        listed[1].starts_with(&format!("  id={id} ")) && listed[1].ends_with("/a"),
        "{listed:?}"
    );
    desk.client
        .call("Undo", json!({"id": id}))
        .has("Undid change 1 (create ")
        .delivery("delivered_verified");
    desk.client.call("Undo", json!({"id": id})).refused("NOT_FOUND");
    assert_eq!(desk.names(""), ["b"]);
}

#[test]
fn what_has_changed_since_is_left_alone() {
    for (mode, rest, touched) in [
        ("write", json!({"content": "new"}), "d/a"),
        ("write", json!({"content": "", "overwrite": true}), "d/a"),
        ("write", json!({"content": "+", "append": true}), "d/a"),
        ("delete", json!({}), "d/a"),
        ("copy", json!({"destination": "b"}), "b"),
        ("move", json!({"destination": "b"}), "b"),
        ("move", json!({"destination": "b"}), "d/a"),
    ] {
        let desk = Desk::new();
        desk.put("d/a", "old");
        desk.fs(mode, "d/a", rest).ok();
        desk.put(touched, "own");
        desk.undo().refused("CHANGED_SINCE");
        assert_eq!(desk.text(touched), "own");
    }
}

#[test]
fn a_new_file_in_a_copied_folder_or_a_made_one_survives() {
    let desk = Desk::new();
    desk.put("d/a", "a");
    desk.fs("copy", "d", json!({"destination": "made/e"})).ok();
    desk.put("made/e/own", "own");
    desk.undo().refused("CHANGED_SINCE");
    fs::rename(desk.at("made/e/own"), desk.at("made/own")).unwrap();
    desk.undo().ok();
    assert_eq!(desk.names("made"), ["own"]);
}

#[test]
fn a_refusal_names_the_later_change_and_the_kept_copy() {
    let desk = Desk::new();
    desk.put("a", "one");
    desk.fs("write", "a", json!({"content": "two"})).ok();
    desk.fs("write", "a", json!({"content": "three"})).ok();
    let refusal = desk
        .client
        .call("Undo", json!({"id": 1}))
        .refused("CHANGED_SINCE")
        .has("Undo change 2 first");
    let kept = refusal.text.split_once("kept as ").unwrap().1.split_once(". Undo").unwrap().0;
    assert_eq!(fs::read_to_string(kept).unwrap(), "one");
}

#[test]
fn a_change_too_big_to_keep_needs_permanent() {
    let desk = Desk::new();
    desk.fs("write", "small", json!({"content": "x"})).ok();
    desk.put("d/big", "");
    fs::File::options().write(true).open(desk.at("d/big")).unwrap().set_len(501 << 20).unwrap();
    for (mode, name, rest) in [
        ("delete", "d", json!({"recursive": true})),
        ("write", "d/big", json!({"content": "x"})),
        ("copy", "small", json!({"destination": "d/big", "overwrite": true})),
    ] {
        desk.fs(mode, name, rest).refused("TOO_LARGE").has("500.0 MB").has("permanent=true");
    }
    assert_eq!(
        (desk.names("d").len(), fs::metadata(desk.at("d/big")).unwrap().len()),
        (1, 501 << 20)
    );
    desk.fs("move", "d", json!({"destination": "e"})).has("Undo id");
    desk.fs("delete", "e", json!({"recursive": true, "permanent": true})).has("Permanent: no undo");
    desk.undo().refused("ACTION_NOT_SUPPORTED").has("permanent=true");
    assert_eq!(desk.names(""), ["small"]);
}

#[test]
fn the_person_undoes_after_the_server_is_gone() {
    let mut desk = Desk::new();
    desk.put("a", "old");
    desk.fs("write", "a", json!({"content": "new"})).ok();
    desk.fs("write", "b", json!({"content": "b"})).ok();
    desk.client.kill();
    let undo = |arguments: &[&str]| {
        let output = deskrein()
            .env("DESKREIN_HOME", desk.client.home())
            .arg("undo")
            .args(arguments)
            .output()
            .unwrap();
        (
            output.status.success(),
            String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        )
    };
    assert!(undo(&["--list"]).1.starts_with("2 changes"));
    assert!(undo(&["1"]).0 && undo(&[]).0);
    assert_eq!((desk.names(""), desk.text("a")), (vec!["a".into()], "old".into()));
    assert_eq!(undo(&[]), (false, "deskrein: No changes to undo.\n".into()));
}

#[test]
fn a_restored_file_looks_new_to_a_build_tool() {
    let desk = Desk::new();
    desk.put("a.c", "old");
    let long_ago = std::time::UNIX_EPOCH + std::time::Duration::from_secs(1_000_000_000);
    fs::File::options().write(true).open(desk.at("a.c")).unwrap().set_modified(long_ago).unwrap();
    desk.fs("write", "a.c", json!({"content": "new"})).ok();
    let modified = || fs::metadata(desk.at("a.c")).unwrap().modified().unwrap();
    let built = modified();
    desk.undo().ok();
    assert!(modified() >= built);
}

#[cfg(unix)]
#[test]
fn only_its_owner_can_open_the_journal() {
    use std::os::unix::fs::MetadataExt;
    let desk = Desk::new();
    desk.fs("write", "a", json!({"content": "a"})).ok();
    assert_eq!(fs::metadata(desk.client.home().join("undo")).unwrap().mode() & 0o077, 0);
}

#[test]
fn the_registry_is_listed_on_windows_only() {
    assert_eq!(Desk::new().client.tool_names().contains(&"Registry".into()), cfg!(windows));
}
