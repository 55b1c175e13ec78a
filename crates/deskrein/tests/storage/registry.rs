//! The registry, checked with `reg.exe`. Each test has a key of its own, and removes it.

use super::*;

struct Branch {
    desk: Desk,
    /// As `reg.exe` spells it.
    key: String,
}

fn reg(arguments: &[&str]) -> bool {
    Command::new("reg").args(arguments).output().unwrap().status.success()
}

impl Branch {
    fn new() -> Self {
        Self::under(r"HKCU\Software")
    }

    fn under(parent: &str) -> Self {
        let desk = Desk::new();
        let unique = desk.root.path().file_name().unwrap().to_str().unwrap().replace("Café ", "");
        Self { key: format!(r"{parent}\deskrein test {unique}"), desk }
    }

    #[track_caller]
    fn call(&self, mode: &str, below: &str, mut rest: Value) -> Reply {
        rest["mode"] = mode.into();
        rest["path"] = format!("{}{below}", self.key.replacen('\\', ":\\", 1)).into();
        self.desk.client.call("Registry", rest)
    }

    #[track_caller]
    fn add(&self, below: &str, name: &str, kind: &str, data: &str) {
        assert!(reg(&[
            "add",
            &format!("{}{below}", self.key),
            "/v",
            name,
            "/t",
            kind,
            "/d",
            data,
            "/f"
        ]));
    }

    /// The lines of the key's `.reg` file, sorted, or none if there is no such key.
    fn export(&self, view: &str) -> Vec<String> {
        let file = self.desk.at("out.reg");
        if !reg(&["export", &self.key, file.to_str().unwrap(), "/y", view]) {
            return Vec::new();
        }
        let units: Vec<u16> =
            fs::read(file).unwrap().chunks(2).map(|b| u16::from_le_bytes([b[0], b[1]])).collect();
        let text = String::from_utf16(&units).unwrap().replace("\\\r\n  ", "");
        let mut lines: Vec<String> =
            text.lines().skip(1).filter(|line| !line.is_empty()).map(Into::into).collect();
        lines.sort();
        lines
    }

    fn lines(&self) -> Vec<String> {
        self.export("/reg:64")
    }
}

impl Drop for Branch {
    fn drop(&mut self) {
        for view in ["/reg:64", "/reg:32"] {
            reg(&["delete", &self.key, "/f", view]);
        }
    }
}

#[test]
fn all_six_types_are_stored_and_shown() {
    let branch = Branch::new();
    let cases = [
        ("String", json!("é 日本 $(x)"), r#""é 日本 $(x)""#, "é 日本 $(x)"),
        ("ExpandString", json!("%A%"), "hex(2):25,00,41,00,25,00,00,00", "%A%"),
        ("Binary", json!([1, 16, 255]), "hex:01,10,ff", "hex:01,10,ff"),
        ("DWord", json!("0xFFFFFFFE"), "dword:fffffffe", "4294967294"),
        ("MultiString", json!(["a", "b"]), "hex(7):61,00,00,00,62,00,00,00,00,00", r#"["a", "b"]"#),
        ("QWord", json!(u64::MAX - 1), "hex(b):fe,ff,ff,ff,ff,ff,ff,ff", "18446744073709551614"),
    ];
    for (kind, value, _, _) in &cases {
        branch
            .call("set", "", json!({"name": kind, "value": value, "type": kind}))
            .delivery("delivered_verified");
    }
    let (lines, listed) = (branch.lines(), branch.call("list", "", json!({})).has("\nValues:\n"));
    for (kind, _, stored, shown) in cases {
        assert!(lines.contains(&format!("\"{kind}\"={stored}")), "{kind} in {lines:?}");
        let line = format!(
            "Registry value [{}] \"{kind}\" = {shown}",
            branch.key.replacen('\\', ":\\", 1)
        );
        assert_eq!(
            branch.call("get", "", json!({"name": kind})).text.lines().next(),
            Some(line.as_str())
        );
        assert_eq!(listed.line(&format!("({kind})")), format!("  \"{kind}\" ({kind}) = {shown}"));
    }
    (0..6).for_each(|_| drop(branch.desk.undo().ok()));
    assert_eq!(branch.lines(), [""; 0]);
}

#[test]
fn a_value_keeps_its_type_and_a_wrong_one_changes_nothing() {
    let branch = Branch::new();
    branch.add("", "Count", "REG_DWORD", "7");
    branch.call("set", "", json!({"name": "Count", "value": "many"})).refused("INVALID_ARGS");
    branch.call("set", "", json!({"name": "Count"})).refused("INVALID_ARGS");
    branch.call("set", "", json!({"name": "count", "value": 16})).has("(type: DWord)");
    assert_eq!(branch.lines()[0], "\"Count\"=dword:00000010");
    branch.call("set", "", json!({"name": "Count", "value": "many", "type": "String"})).ok();
    assert_eq!(branch.lines()[0], "\"Count\"=\"many\"");
    branch.call("delete", "", json!({"name": "COUNT"})).ok();
    assert_eq!(branch.lines().len(), 1);
    (0..3).for_each(|_| drop(branch.desk.undo().ok()));
    assert_eq!(branch.lines()[0], "\"Count\"=dword:00000007");
    branch.call("get", "", json!({"name": "Cuont"})).refused("NOT_FOUND").has("\"Count\"");
    branch.call("get", r"\missing", json!({"name": "Count"})).refused("NOT_FOUND");
}

#[test]
fn names_are_literal_and_an_empty_one_is_the_default_value() {
    let branch = Branch::new();
    branch.add(r"\sibling", "a1", "REG_SZ", "keep");
    let before = branch.lines();
    branch.call("delete", r"\*", json!({})).refused("NOT_FOUND");
    branch.call("delete", r"\sibling", json!({"name": "a[1]"})).refused("NOT_FOUND");
    branch.call("delete", r"\sibling", json!({"name": ""})).refused("NOT_FOUND");
    branch.call("set", r"\*\text/html", json!({"name": "(Default)", "value": "x"})).ok();
    assert!(branch.lines().contains(&"@=\"x\"".into()));
    branch.call("list", "", json!({})).has("\nSub-Keys:\n  *\n  sibling");
    branch.call("delete", r"\*", json!({})).ok();
    assert_eq!(branch.lines(), before);
}

#[test]
fn a_deleted_key_comes_back_whole_unless_it_was_made_again() {
    let branch = Branch::new();
    branch.add(r"\App", "Big", "REG_BINARY", &"ab".repeat(2000));
    branch.add(&format!(r"\App{}", r"\Deep".repeat(30)), "List", "REG_MULTI_SZ", r"a\0b");
    branch.add(r"\App\Other", "None", "REG_NONE", "");
    let before = branch.lines();
    branch.call("delete", r"\APP", json!({})).has("deleted").delivery("delivered_verified");
    assert_eq!(branch.lines().len(), 1);
    branch.add(r"\App", "Own", "REG_SZ", "own");
    branch.desk.undo().refused("CHANGED_SINCE");
    assert!(reg(&["delete", &format!(r"{}\App", branch.key), "/f"]));
    let undone =
        deskrein().env("DESKREIN_HOME", branch.desk.client.home()).arg("undo").output().unwrap();
    assert!(undone.status.success(), "{undone:?}");
    assert_eq!(branch.lines(), before);
}

#[test]
fn a_value_that_has_changed_since_is_left_alone() {
    let branch = Branch::new();
    branch.call("set", r"\empty", json!({})).has("created");
    assert_eq!(branch.lines().len(), 2);
    branch.call("set", "", json!({"name": "a", "value": "ours"})).ok();
    branch.add("", "a", "REG_SZ", "own");
    branch.desk.undo().refused("CHANGED_SINCE");
    branch.desk.client.call("Undo", json!({"id": 1})).ok();
    assert_eq!((branch.lines().len(), &branch.lines()[0]), (2, &"\"a\"=\"own\"".to_owned()));
}

/// Needs an administrator, as only the machine's keys have two views.
#[test]
fn the_two_views_are_apart() {
    let branch = Branch::under(r"HKLM\Software");
    branch.call("set", r"\a", json!({"name": "Bits", "value": "32", "view": 32})).ok();
    let query = |key: &str| reg(&["query", &format!(r"{key}\a"), "/v", "Bits"]);
    let redirected = branch.key.replace(r"Software\", r"Software\WOW6432Node\");
    assert_eq!((query(&redirected), query(&branch.key)), (true, false));
    branch.call("get", r"\a", json!({"name": "Bits"})).refused("NOT_FOUND");
    branch.call("delete", "", json!({"view": "32"})).ok();
    assert!(!query(&redirected));
    branch.desk.undo().ok();
    assert_eq!((query(&redirected), query(&branch.key)), (true, false));
}

#[test]
fn a_change_through_hkcr_is_made_and_undone_in_the_hive_that_has_the_key() {
    let branch = Branch::under(r"HKCU\Software\Classes");
    branch.add("", "a", "REG_SZ", "mine");
    let (before, merged) = (branch.lines(), branch.key.replace(r"HKCU\Software\Classes", "HKCR:"));
    let delete = json!({"mode": "delete", "path": merged});
    branch.desk.client.call("Registry", delete).ok().has(r"[HKCU:\Software\Classes\");
    assert_eq!(branch.lines(), [""; 0]);
    branch.desk.undo().ok();
    assert_eq!(branch.lines(), before);
}

#[test]
fn a_variable_is_set_and_taken_back() {
    let (desk, name) = (Desk::new(), format!("DESKREIN_TEST_{}", std::process::id()));
    let is_set = || reg(&["query", r"HKCU\Environment", "/v", &name]);
    desk.client
        .call(
            "Registry",
            json!({"mode": "set", "path": r"HKCU:\Environment", "name": name, "value": "1"}),
        )
        .ok();
    let was_set = is_set();
    desk.undo().ok();
    assert_eq!((was_set, is_set()), (true, false));
}

#[test]
fn the_roots_can_be_listed_and_a_path_needs_one() {
    let desk = Desk::new();
    let list = |path| desk.client.call("Registry", json!({"mode": "list", "path": path}));
    for root in ["HKCU:", r"HKEY_LOCAL_MACHINE\", r"Computer\HKEY_USERS", "HKCR:", "HKCC:"] {
        list(root).ok().has("Sub-Keys:");
    }
    list(r"Software\Microsoft").refused("INVALID_ARGS").has("HKCU");
}

/// The key does not exist, so this is harmless even if the guard fails. Which keys are roots is
/// tested on the paths alone.
#[test]
fn the_root_of_a_hive_is_not_deleted() {
    let arguments =
        json!({"mode": "delete", "path": r"HKU:\deskrein test user", "permanent": true});
    Desk::new().client.call("Registry", arguments).refused("POLICY_DENIED");
}
