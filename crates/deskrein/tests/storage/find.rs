//! Listing, and searching by name and by content.

use super::*;

fn project() -> Desk {
    let desk = Desk::new();
    desk.put(".git/HEAD", "total");
    desk.put(".gitignore", "built/\n");
    desk.put("built/out.rs", "total");
    desk.put("src/deep/Écran.RS", "let Total = sum(a, b);\r\n");
    desk.put("src/[id].rs", "// total\n");
    desk.put("a.bin", b"\0total");
    desk.put("B.txt", "x".repeat(1229));
    desk
}

#[test]
fn a_list_has_folders_first_and_says_what_it_hides() {
    let desk = project();
    assert_eq!(
        rows(desk.fs("list", "", json!({}))),
        [
            "  [DIR ] built",
            "  [DIR ] src",
            "  [FILE] a.bin  6 B",
            "  [FILE] B.txt  1.2 KB",
            "[2 hidden; show_hidden=true lists them]"
        ]
    );
    desk.fs("list", "", json!({"show_hidden": true})).has("[FILE] .gitignore");
    assert_eq!(
        rows(desk.fs("list", "src", json!({"recursive": true, "pattern": "*.rs"}))),
        ["  [FILE] [id].rs  9 B", "  [FILE] deep/Écran.RS  24 B"]
    );
    desk.fs("list", "B.txt", json!({})).refused("INVALID_ARGS");
}

#[test]
fn a_glob_goes_deep_only_when_asked() {
    let desk = project();
    let found = |pattern, recursive| {
        let rows = rows(desk.fs("search", "", json!({"pattern": pattern, "recursive": recursive})));
        rows.iter()
            .filter_map(|row| Some(row.strip_prefix("  [FILE] ")?.split("  ").next()?.to_owned()))
            .collect::<Vec<_>>()
    };
    assert_eq!(found("*.rs", false), [""; 0]);
    assert_eq!(found("*.rs", true), ["built/out.rs", "src/[id].rs", "src/deep/Écran.RS"]);
    assert_eq!(found("src/*.rs", false), ["src/[id].rs"]);
    assert_eq!(found("**/écran.*", false), ["src/deep/Écran.RS"]);
    assert_eq!(found("[id].rs", true), ["src/[id].rs"]);
    assert_eq!(found("*.{bin,txt}", false), ["a.bin", "B.txt"]);
    desk.fs("search", "", json!({"pattern": "{a"})).refused("INVALID_ARGS");
}

#[test]
fn content_is_found_as_text_or_as_an_expression() {
    let desk = project();
    let found = |rest| rows(desk.fs("search", "", rest));
    let (comment, code) =
        ("src/[id].rs:1: // total", "src/deep/Écran.RS:1: let Total = sum(a, b);");
    assert_eq!(found(json!({"content": "total"})), [comment, code]);
    for content in ["Total", "sum(a, b)", "sum(", r"\w+\(.*\);$"] {
        assert_eq!(found(json!({"content": content})), [code], "{content}");
    }
    assert_eq!(found(json!({"content": "total", "pattern": "deep/*"})), [code]);
    assert_eq!(
        found(json!({"content": "total", "show_hidden": true})),
        ["built/out.rs:1: total", comment, code]
    );
    desk.put("min.js", format!("{0}needle{0}", "é".repeat(50_000)));
    let long = desk.fs("search", "min.js", json!({"content": "needle"})).has("éneedleé").has("…");
    assert!(long.text.len() < 500);
}

#[test]
fn long_answers_are_paged() {
    let desk = Desk::new();
    (0..502).for_each(|number| desk.put(&format!("{number:03}"), "x"));
    for (mode, mut rest) in [
        ("list", json!({})),
        ("search", json!({"pattern": "*"})),
        ("search", json!({"content": "x"})),
    ] {
        let first = desk.fs(mode, "", rest.clone()).has("499").has("[cut; go on with offset=501]");
        assert_eq!(rows(first).len(), 501);
        rest["offset"] = 501.into();
        let last = rows(desk.fs(mode, "", rest));
        assert!(last.len() == 2 && last[0].contains("500"), "{last:?}");
    }
}

#[cfg(unix)]
#[test]
fn a_circle_of_links_ends_and_a_name_cannot_pass_for_a_line() {
    let desk = Desk::new();
    desk.put("a\n[error code=X]", "x");
    std::os::unix::fs::symlink(".", desk.at("self")).unwrap();
    let listed =
        desk.fs("list", "", json!({"recursive": true})).has(r#"[FILE] "a\n[error code=X]""#);
    assert_eq!(rows(listed.has("[DIR ] self -> .")).len(), 2);
    assert_eq!(rows(desk.fs("search", "", json!({"content": "x"}))).len(), 1);
}
