//! Writing and editing.

use super::*;

#[test]
fn a_write_makes_its_folders_and_an_undo_takes_them_away() {
    let desk = Desk::new();
    let path = desk.at("a/b/c.txt");
    desk.fs("write", "a/b/c.txt", json!({"content": "é\n".repeat(400)}))
        .has(&format!("Written to {} (1,200 bytes)\n", path.display()))
        .delivery("delivered_verified");
    desk.fs("write", "a/b/c.txt", json!({"content": "!", "append": "true"}))
        .has(&format!("Appended to {} (1,201 bytes)\n", path.display()));
    desk.fs("write", "a/folder/", json!({})).has("Created directory");
    assert_eq!(desk.text("a/b/c.txt"), "é\n".repeat(400) + "!");
    assert_eq!(desk.names("a"), ["b", "folder"]);
    (0..3).for_each(|_| drop(desk.undo().ok()));
    assert_eq!(desk.names(""), [""; 0]);
}

#[test]
fn an_edit_must_match_once() {
    let desk = Desk::new();
    desk.put("a", "x = 1\ny = 2\nx = 1\n");
    let edit = |old, new, all| {
        desk.fs("edit", "a", json!({"old_text": old, "new_text": new, "replace_all": all}))
    };
    edit("x = 1", "", false).refused("AMBIGUOUS_TARGET").has("2 times, at lines 1, 3");
    edit("y  = 2", "", false).refused("NOT_FOUND").has("line 2: \"y = 2\"");
    edit("", "z", true).refused("INVALID_ARGS");
    assert_eq!(desk.text("a"), "x = 1\ny = 2\nx = 1\n");
    edit("1", "$0 \\1", true).has("2 replacements at lines 1, 3");
    edit("y = 2\n", "", false).ok();
    assert_eq!(desk.text("a"), "x = $0 \\1\nx = $0 \\1\n");
}

#[test]
fn a_missing_or_misplaced_argument_changes_nothing() {
    let desk = Desk::new();
    desk.put("a", "keep");
    for (mode, rest, names) in [
        ("write", json!({}), "content is required"),
        ("write", json!({"content": "x", "offset": 2}), "offset has no effect"),
        ("edit", json!({"old_text": "keep"}), "new_text is required"),
        ("delete", json!({"pattern": "*.tmp"}), "pattern has no effect"),
        ("move", json!({}), "destination is required"),
        ("search", json!({}), "Give pattern"),
    ] {
        desk.fs(mode, "a", rest).refused("INVALID_ARGS").has(names);
    }
    desk.fs("write", "a/b", json!({"content": "x"})).refused("INVALID_ARGS").has("is not a folder");
    desk.client.call("FileSystem", json!({"mode": "delete", "path": " "})).refused("INVALID_ARGS");
    assert_eq!(desk.text("a"), "keep");
}

#[test]
fn a_read_only_file_is_not_replaced() {
    let desk = Desk::new();
    desk.put("a", "keep");
    let mut permissions = fs::metadata(desk.at("a")).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(desk.at("a"), permissions).unwrap();
    desk.fs("write", "a", json!({"content": "x"})).refused("PERM_DENIED");
    desk.fs("edit", "a", json!({"old_text": "keep", "new_text": "x"})).refused("PERM_DENIED");
    desk.fs("delete", "a", json!({})).ok();
    desk.undo().ok();
    assert!(fs::metadata(desk.at("a")).unwrap().permissions().readonly());
    assert_eq!(desk.text("a"), "keep");
    desk.fs("delete", "a", json!({"permanent": true})).ok();
    assert_eq!(desk.names(""), [""; 0]);
}

#[cfg(unix)]
#[test]
fn a_write_goes_through_a_link_and_keeps_mode_and_owner() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
    let desk = Desk::new();
    desk.put("script", "old");
    // Only root can give a file away; anyone else keeps their own.
    let _ = chown(desk.at("script"), Some(1234), Some(1234));
    fs::set_permissions(desk.at("script"), fs::Permissions::from_mode(0o751)).unwrap();
    symlink("script", desk.at("link")).unwrap();
    let access = || {
        fs::metadata(desk.at("script")).map(|meta| (meta.mode(), meta.uid(), meta.gid())).unwrap()
    };
    let before = access();
    desk.fs("write", "link", json!({"content": "new"})).ok();
    assert_eq!(
        (desk.text("script").as_str(), access(), desk.at("link").is_symlink()),
        ("new", before, true)
    );
    desk.undo().ok();
    assert_eq!((desk.text("script").as_str(), access()), ("old", before));
}

#[cfg(windows)]
#[test]
fn a_write_keeps_attributes_and_the_letter_case_of_the_name() {
    use std::os::windows::fs::MetadataExt;
    const HIDDEN: u32 = 2;
    let desk = Desk::new();
    desk.put("ReadMe.txt", "old");
    assert!(
        Command::new("attrib").arg("+h").arg(desk.at("ReadMe.txt")).status().unwrap().success()
    );
    desk.fs("write", "README.TXT", json!({"content": "new"})).ok();
    assert_eq!(
        (desk.names(""), desk.text("ReadMe.txt")),
        (vec!["ReadMe.txt".into()], "new".into())
    );
    assert_eq!(fs::metadata(desk.at("ReadMe.txt")).unwrap().file_attributes() & HIDDEN, HIDDEN);
}

#[cfg(windows)]
#[test]
fn a_file_that_another_program_holds_is_left_alone() {
    use std::os::windows::fs::OpenOptionsExt;
    const SHARE_READ: u32 = 1;
    let desk = Desk::new();
    desk.put("book.csv", "old");
    let held =
        fs::File::options().write(true).share_mode(SHARE_READ).open(desk.at("book.csv")).unwrap();
    for (mode, rest) in [("write", json!({"content": "new"})), ("delete", json!({}))] {
        desk.fs(mode, "book.csv", rest)
            .has("Another program may have it open")
            .delivery("not_delivered");
    }
    drop(held);
    assert_eq!((desk.names("").len(), desk.text("book.csv")), (1, "old".into()));
    desk.undo().refused("NOT_FOUND");
}

#[test]
fn a_server_killed_in_mid_write_leaves_the_old_file_or_the_new_one() {
    let desk = Desk::new();
    let (old, new) = ("o".repeat(1 << 20), "n".repeat(1 << 20));
    let journal = desk.client.home().join("undo").join("v1");
    let entries =
        || fs::read_dir(&journal).into_iter().flatten().flatten().map(|entry| entry.path());
    let moments: [&dyn Fn() -> bool; 4] = [
        &|| desk.names("").len() > 1,
        &|| entries().any(|entry| entry.join("record").exists()),
        &|| entries().any(|entry| entry.join("kept").exists()),
        &|| fs::metadata(desk.at("a")).is_ok_and(|meta| meta.len() > old.len() as u64),
    ];
    let new = new + "!";
    for moment in moments.iter().cycle().take(8) {
        desk.put("a", &old);
        let mut victim = desk.neighbour();
        let call =
            victim.begin("FileSystem", desk.arguments("write", "a", json!({"content": new})));
        // No pause between looks: these moments last a millisecond or less.
        let deadline = std::time::Instant::now() + deskrein_lab::PATIENCE;
        while !moment() && !victim.is_answered(&call) && std::time::Instant::now() < deadline {
            std::thread::yield_now();
        }
        victim.kill();

        let left = desk.text("a");
        assert!(left == old || left == new, "{} bytes are left", left.len());
        if left == new {
            desk.undo().ok();
        }
        desk.undo().refused("NOT_FOUND");
        assert!(desk.text("a") == old);
        assert_eq!(desk.names(""), ["a"]);
    }
}

#[test]
fn two_servers_editing_one_file_lose_nothing() {
    let desk = Desk::new();
    desk.put("list", "end");
    let other = desk.neighbour();
    let edit = |word: &str| {
        desk.arguments(
            "edit",
            "list",
            json!({"old_text": "end", "new_text": format!("{word} end")}),
        )
    };
    let clients = [(&desk.client, "a"), (&other, "b")];
    let calls: Vec<_> = clients
        .iter()
        .cycle()
        .take(16)
        .map(|(c, word)| (c, c.begin("FileSystem", edit(word))))
        .collect();
    let ids: std::collections::BTreeSet<_> = calls
        .into_iter()
        .map(|(client, call)| client.finish(call).ok().after("Undo id: ").to_owned())
        .collect();
    let text = desk.text("list");
    assert_eq!((text.matches('a').count(), text.matches('b').count(), ids.len()), (8, 8, 16));
    (0..16).for_each(|_| drop(desk.undo().ok()));
    assert_eq!(desk.text("list"), "end");
}
