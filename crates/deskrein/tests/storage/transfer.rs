//! Copying, moving and deleting.

use super::*;

#[test]
fn nothing_is_replaced_without_overwrite() {
    for mode in ["copy", "move"] {
        let desk = Desk::new();
        desk.put("from/new", "new");
        desk.put("to/old", "old");
        desk.fs(mode, "from", json!({"destination": "to"})).refused("ALREADY_EXISTS");
        desk.fs(mode, "from/new", json!({"destination": "to/old"})).refused("ALREADY_EXISTS");
        assert_eq!(desk.text("to/old"), "old");

        let paths = format!(": {} -> {}\n", desk.at("from").display(), desk.at("to").display());
        desk.fs(mode, "from", json!({"destination": "to", "overwrite": true})).has(&paths);
        assert_eq!(
            (desk.names("to"), desk.at("from").exists()),
            (vec!["new".into()], mode == "copy")
        );
        desk.undo().ok();
        assert_eq!([desk.text("from/new"), desk.text("to/old")], ["new", "old"]);
        assert_eq!(desk.names("to"), ["old"]);

        desk.fs(mode, "from", json!({"destination": "to", "overwrite": true, "permanent": true}))
            .ok();
        assert_eq!(desk.names("to"), ["new"]);
        assert!(desk.names("").iter().all(|name| name == "to" || name == "from"));
    }
}

#[test]
fn overwrite_never_destroys_the_source_or_takes_a_folder_for_a_file() {
    let desk = Desk::new();
    desk.put("d/e/a", "a");
    desk.put("other/b", "b");
    for mode in ["copy", "move"] {
        let to = |from, to| {
            desk.fs(mode, from, json!({"destination": to, "overwrite": true, "permanent": true}))
        };
        to("d/e/a", "d/e/../e/a").refused("INVALID_ARGS").has("the same");
        to("d", "d/e/inner").refused("INVALID_ARGS").has("inside");
        to("d/e", "d").refused("ALREADY_EXISTS");
        to("d/e/a", "other")
            .refused("ALREADY_EXISTS")
            .has(&desk.at("other/a").display().to_string());
        to("missing", "other").refused("NOT_FOUND");
    }
    assert_eq!([desk.text("d/e/a"), desk.text("other/b")], ["a", "b"]);
    desk.fs("move", "d/e/a", json!({"destination": "other/"})).ok();
    assert_eq!(desk.names("other"), ["a", "b"]);
}

#[test]
fn a_name_can_change_its_letter_case_alone() {
    let desk = Desk::new();
    desk.put("readme", "x");
    desk.fs("move", "readme", json!({"destination": "README", "overwrite": true})).ok();
    assert_eq!(desk.names(""), ["README"]);
    desk.undo().ok();
    assert_eq!((desk.names(""), desk.text("readme")), (vec!["readme".into()], "x".into()));
}

#[test]
fn a_full_folder_goes_only_with_recursive() {
    let desk = Desk::new();
    desk.put("d/e/a", "a");
    desk.fs("delete", "d", json!({})).refused("INVALID_ARGS").has("recursive=true");
    desk.fs("delete", "d", json!({"recursive": true})).has("Deleted directory: ");
    assert_eq!(desk.names(""), [""; 0]);
    desk.fs("delete", "d", json!({})).refused("NOT_FOUND");
    desk.undo().ok();
    assert_eq!(desk.text("d/e/a"), "a");
}

#[cfg(unix)]
#[test]
fn a_link_is_deleted_and_never_its_target() {
    use std::os::unix::fs::symlink;
    let desk = Desk::new();
    desk.put("target/a", "a");
    for permanent in [false, true] {
        fs::create_dir(desk.at("holder")).unwrap();
        for link in ["link", "slash", "holder/link"] {
            symlink(desk.at("target"), desk.at(link)).unwrap();
        }
        symlink("nowhere", desk.at("broken")).unwrap();
        for name in ["link", "slash/", "holder", "broken"] {
            desk.fs("delete", name, json!({"recursive": true, "permanent": permanent})).ok();
        }
        assert_eq!((desk.names(""), desk.text("target/a")), (vec!["target".into()], "a".into()));
    }
    symlink("target/a", desk.at("link")).unwrap();
    desk.fs("move", "link", json!({"destination": "target/a", "overwrite": true}))
        .refused("INVALID_ARGS");
    assert_eq!(desk.text("target/a"), "a");
}

#[cfg(unix)]
#[test]
fn a_folder_moves_even_if_part_of_it_may_not_be_listed() {
    use std::os::unix::fs::PermissionsExt;
    let desk = Desk::new();
    desk.put("d/closed/a", "a");
    let allow =
        |mode| fs::set_permissions(desk.at("d/closed"), fs::Permissions::from_mode(mode)).unwrap();
    allow(0o100);
    desk.fs("move", "d", json!({"destination": "e"})).ok();
    assert_eq!(desk.text("e/closed/a"), "a");
    desk.undo().ok();
    allow(0o700);
}

#[test]
fn the_home_folder_and_the_journal_are_not_taken_away() {
    let desk = Desk::with(|command, root| {
        fs::create_dir_all(root.join("users/me")).unwrap();
        let home = root.join("users").join("me");
        command
            .env("HOME", &home)
            .env("USERPROFILE", &home)
            .env("DESKREIN_HOME", root.join("state"));
    });
    desk.fs("write", "users/me/a", json!({"content": "a"})).ok();
    for name in ["users/me", "users", "state", "state/undo/v1/lock"] {
        desk.fs("delete", name, json!({"recursive": true, "permanent": true}))
            .refused("POLICY_DENIED");
        desk.fs("move", name, json!({"destination": "elsewhere"})).refused("POLICY_DENIED");
    }
    desk.fs("write", "state/undo/v1/new", json!({"content": ""})).refused("POLICY_DENIED");
    assert_eq!(desk.text("users/me/a"), "a");
}
