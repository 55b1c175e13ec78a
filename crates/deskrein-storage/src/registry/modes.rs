//! What the `Registry` tool does.

use deskrein_core::text::{nearest, quote};
use deskrein_core::{Cancel, Code, Error, Result};

use super::change::{Change, Tree, as_stored, exists, failure, put, value_at};
use super::native::{self, KEY_READ, Key, Links};
use super::{Hive, KeyPath, Kind, Value};
use crate::journal::{self, Made, Turn};
use crate::wording::{Attempt, one_line};
use crate::{Done, Journal, Keep, RESULT_BYTES, os};

/// A deleted key is held in memory, so less of it is kept than of files.
const TREE_BYTES: u64 = 32 << 20;

fn open(path: &KeyPath) -> Result<Key> {
    Key::at(path, KEY_READ, Links::Follow)
        .map_err(failure("read", path))?
        .ok_or_else(|| no_key(path))
}

/// How many of the names in `path` lead to a key.
fn existing_depth(path: &KeyPath) -> usize {
    (1..=path.names.len()).rev().find(|&depth| exists(&path.up_to(depth)) == Ok(true)).unwrap_or(0)
}

fn suggestion(given: &str, names: std::io::Result<Vec<native::Name>>) -> String {
    let names: Vec<String> =
        names.unwrap_or_default().iter().take(2000).map(|n| String::from_utf16_lossy(n)).collect();
    let near = nearest(given, names.iter().map(String::as_str));
    near.map(|name| format!(" The nearest name there is {}.", quote(name))).unwrap_or_default()
}

fn no_key(path: &KeyPath) -> Error {
    let depth = existing_depth(path);
    let above = path.up_to(depth);
    let near = match (Key::at(&above, KEY_READ, Links::Follow), path.names.get(depth)) {
        (Ok(Some(key)), Some(missing)) => suggestion(missing, key.key_names()),
        _ => String::new(),
    };
    Error::new(
        Code::NotFound,
        format!("There is no key {path}; it exists as far as {above}.{near}"),
    )
}

/// The name to use for `given`. The Registry Editor shows the unnamed value as `(Default)`.
fn value_name<'a>(path: &KeyPath, given: &'a str) -> Result<&'a str> {
    if given.contains('\0') || given.encode_utf16().count() > 16_383 {
        return Err(Error::invalid("A value's name has up to 16,383 characters and no NUL."));
    }
    let unnamed = given.eq_ignore_ascii_case("(default)") && value_at(path, given)?.is_none();
    Ok(if unnamed { "" } else { given })
}

fn existing_value(path: &KeyPath, name: &str) -> Result<Value> {
    let key = open(path)?;
    key.get(&native::name(name)).map_err(failure("read", path))?.ok_or_else(|| {
        let near = suggestion(name, key.value_names());
        Error::new(Code::NotFound, format!("{path} has no value {}.{near}", label(name)))
    })
}

fn label(name: &str) -> String {
    quote(if name.is_empty() { "(default)" } else { name })
}

/// The start of a value, with the size of all of it if it is longer than `limit`.
fn shown(value: &Value, limit: usize) -> String {
    let text = value.show();
    match text.floor_char_boundary(limit) {
        end if end < text.len() => {
            format!("{}… [cut; {} bytes in all]", &text[..end], value.data.len())
        }
        _ => text,
    }
}

/// One value.
pub fn get(path: &KeyPath, name: &str) -> Result<String> {
    let name = value_name(path, name)?;
    let value = existing_value(path, name)?;
    let kind = (value.known_kind() != Some(Kind::String))
        .then(|| format!("\nType: {}", value.kind_name()));
    let text = shown(&value, RESULT_BYTES);
    Ok(format!("Registry value [{path}] {} = {text}{}", label(name), kind.unwrap_or_default()))
}

/// A key's values and subkeys, from row `offset` on.
pub fn list(path: &KeyPath, offset: usize) -> Result<String> {
    let key = open(path)?;
    let values = key.value_names().map_err(failure("read", path))?;
    let keys = key.key_names().map_err(failure("read", path))?;
    let total = values.len() + keys.len();
    let mut text = format!("Registry key [{path}]:");
    let first = offset.max(1) - 1;
    if first >= total {
        text += &if total == 0 {
            "\nNo values or sub-keys.".into()
        } else {
            format!("\nThere are only {total} rows.")
        };
    }
    for (row, name) in values.iter().chain(&keys).enumerate().skip(first) {
        if row - first == 500 || text.len() > RESULT_BYTES {
            return Ok(format!(
                "{text}\n[cut; {total} rows in all; go on with offset={}]",
                row + 1
            ));
        }
        if row == first || row == values.len() {
            text += if row < values.len() { "\nValues:" } else { "\nSub-Keys:" };
        }
        let spelt = String::from_utf16_lossy(name);
        if row >= values.len() {
            text += &format!("\n  {}", one_line(&spelt));
        } else if let Some(value) = key.get(name).map_err(failure("read", path))? {
            text +=
                &format!("\n  {} ({}) = {}", label(&spelt), value.kind_name(), shown(&value, 300));
        }
    }
    Ok(text)
}

/// The key that a change to `path` goes to. Through `HKCR`, an undo would put a user's key back as
/// the machine's. As in Windows, the user's comes first if it has what is looked for.
fn real_key(path: &KeyPath, value: Option<&str>) -> KeyPath {
    let Some([user, machine]) = path.merged_from() else { return path.clone() };
    let found = match value {
        Some(name) => value_name(&user, name)
            .and_then(|name| value_at(&user, name))
            .is_ok_and(|v| v.is_some()),
        None => exists(&user) == Ok(true),
    };
    if found { user } else { machine }
}

fn tell(made: Made, path: &KeyPath, text: String) -> Done {
    made.tell(text).unless_private(path.hive == Hive::CurrentUser && os::is_packaged())
}

/// Has `make` make `change` with the journal's turn, and reads it back.
fn apply(
    turn: Turn,
    summary: String,
    change: impl Fn() -> Change,
    kept: &[u8],
    make: impl FnOnce() -> Result<()>,
) -> Result<Made> {
    let read_back = || change().stands() == Ok(true);
    if !turn.keeps() {
        make()?;
        return Ok(turn.note(summary, read_back()));
    }
    let id =
        turn.record(summary, journal::Change::Registry(change()), kept.len() as u64, |file| {
            if !kept.is_empty() {
                std::fs::write(file, kept).to("write the undo journal", file)?;
            }
            make()
        })?;
    Ok(Made { id: Some(id), verified: read_back() })
}

/// Sets a value, making its key if need be; with no `value`, only makes the key. With no `kind`, a
/// value keeps the type that it has, and a new one is a string.
pub fn set(
    journal: &Journal,
    path: &KeyPath,
    value: Option<(&str, &str)>,
    kind: Option<Kind>,
    keep: Keep,
    cancel: &Cancel,
) -> Result<Done> {
    let turn = journal.turn(keep, cancel)?;
    let path = &real_key(path, None);
    let existed = existing_depth(path);
    let Some((name, text)) = value else {
        if existed == path.names.len() {
            return Ok(Done::new(format!("Registry key [{path}] exists."), true));
        }
        let change =
            || Change::Value { key: path.clone(), existed, name: None, before: None, after: None };
        let made = apply(turn, format!("create {path}"), change, &[], || put(path, None, None))?;
        return Ok(tell(made, path, format!("Registry key [{path}] created.")));
    };
    let name = value_name(path, name)?;
    let before = value_at(path, name)?;
    let after = Value::parse(
        kind.or(before.as_ref().and_then(Value::known_kind)).unwrap_or(Kind::String),
        text,
    )?;
    let change = || Change::Value {
        key: path.clone(),
        existed,
        name: Some(name.into()),
        before: before.clone(),
        after: Some(after.clone()),
    };
    let summary = format!("set {path} {}", label(name));
    let made = apply(turn, summary, change, &[], || put(path, Some(name), Some(&after)))?;
    let (name, text, kind) = (label(name), shown(&after, 300), after.kind_name());
    Ok(tell(
        made,
        path,
        format!("Registry value [{path}] {name} set to \"{text}\" (type: {kind})."),
    ))
}

/// Deletes one value.
pub fn delete_value(
    journal: &Journal,
    path: &KeyPath,
    name: &str,
    keep: Keep,
    cancel: &Cancel,
) -> Result<Done> {
    let turn = journal.turn(keep, cancel)?;
    let path = &real_key(path, Some(name));
    let name = value_name(path, name)?;
    let before = existing_value(path, name)?;
    let name = as_stored(open(path)?.value_names(), name).unwrap_or(name.into());
    let change = || Change::Value {
        key: path.clone(),
        existed: path.names.len(),
        name: Some(name.clone()),
        before: Some(before.clone()),
        after: None,
    };
    let made = apply(turn, format!("delete {path} {}", label(&name)), change, &[], || {
        put(path, Some(&name), None)
    })?;
    Ok(tell(made, path, format!("Registry value [{path}] {} deleted.", label(&name))))
}

/// Deletes a key and all below it. Of a link, only the link.
pub fn delete_key(journal: &Journal, path: &KeyPath, keep: Keep, cancel: &Cancel) -> Result<Done> {
    if path.is_root() {
        let message = format!("{path} is a root of the registry and cannot be deleted.");
        return Err(Error::new(Code::PolicyDenied, message));
    }
    let turn = journal.turn(keep, cancel)?;
    let path = &real_key(path, None);
    if !exists(path)? {
        return Err(no_key(path));
    }
    let keeps = turn.keeps();
    let limit = if keeps { turn.allowance().min(TREE_BYTES) } else { u64::MAX };
    let tree =
        Tree::read(path, limit, cancel)?.ok_or_else(|| Turn::too_big(&path.to_string(), limit))?;
    let kept = if keeps { serde_json::to_vec(&tree) } else { Ok(Vec::new()) };
    let kept = kept.map_err(|cause| Error::new(Code::Internal, cause.to_string()))?;
    let delete =
        || tree.delete(path).map_err(|error| if keeps { error } else { error.after_sending() });
    let made = apply(turn, format!("delete {path}"), || Change::Key(path.clone()), &kept, delete)?;
    Ok(tell(made, path, format!("Registry key [{path}] deleted.")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::registry::View;

    /// No program that comes with Windows makes a link, so this is not among the tests over MCP.
    /// Needs an administrator.
    #[test]
    fn a_link_is_deleted_and_restored_and_its_target_is_left_alone() {
        let (home, cancel) = (tempfile::tempdir().unwrap(), &Cancel::default());
        let journal = &Journal::new(home.path());
        let own = format!(r"Software\deskrein test {}", std::process::id());
        let key = |below| KeyPath::parse(&format!(r"HKLM\{own}\{below}"), View::Bits64).unwrap();
        let (target, link) = (key("target"), key(r"holder\link"));
        for path in [&target, &key("holder")] {
            set(journal, path, Some(("a", "kept")), None, Keep::Nothing, cancel).unwrap();
        }
        let leads_to = native::name(&format!(r"\Registry\Machine\{own}\target"));
        let data = leads_to.into_iter().flat_map(u16::to_le_bytes).collect();
        let (root, way) = Key::root(&link);
        let value = Value { kind: native::REG_LINK, data };
        root.create(&way, true, &[])
            .unwrap()
            .put(&native::name("SymbolicLinkValue"), Some(&value))
            .unwrap();

        for doomed in [&link, &key("holder")] {
            delete_key(journal, doomed, Keep::ForUndo, cancel).unwrap();
            assert_eq!(get(&link, "a").unwrap_err().code, Code::NotFound);
            assert!(get(&target, "a").unwrap().ends_with("= kept"));
            journal.undo(None, cancel).unwrap();
            assert!(get(&link, "a").unwrap().ends_with("= kept"));
        }
        delete_key(journal, &key(""), Keep::Nothing, cancel).unwrap();
        assert_eq!(exists(&key("")), Ok(false));
    }
}
