//! Changes to the registry as the journal holds them, and how each is reverted.

use std::fs;
use std::io;
use std::path::Path;

use deskrein_core::{Cancel, Code, Error, Result};
use serde::{Deserialize, Serialize};

use super::native::{self, DELETE, KEY_READ, KEY_SET_VALUE, Key, Links, Name, REG_LINK};
use super::{KeyPath, Value};
use crate::wording::Attempt;

#[derive(Serialize, Deserialize)]
pub enum Change {
    /// A value was set or deleted, or with no `name` a key was made. The first `existed` names of
    /// the path were there before.
    Value {
        key: KeyPath,
        existed: usize,
        name: Option<String>,
        before: Option<Value>,
        after: Option<Value>,
    },
    /// A key was deleted. Kept: its [`Tree`].
    Key(KeyPath),
}

/// A key and all below it, each key before its subkeys. The list is flat, as keys nest deeper than
/// a JSON parser goes.
#[derive(Serialize, Deserialize)]
pub struct Tree(Vec<Saved>);

#[derive(Serialize, Deserialize)]
struct Saved {
    /// The way to it from the hive.
    path: Name,
    security: Vec<u32>,
    values: Vec<(Name, Value)>,
}

pub(super) fn failure(verb: &str, key: &KeyPath) -> impl Fn(io::Error) -> Error {
    move |cause| {
        let mut error = Error::io(format_args!("{verb} {key}"), &cause);
        if error.code == Code::PermDenied {
            error.message += " It may take a server that runs as administrator.";
        }
        error
    }
}

impl Tree {
    /// Reads all that deleting `path` takes away, and fails if any of it may not be deleted. `None`
    /// if that is more than `limit` bytes. Links are not followed.
    pub(super) fn read(path: &KeyPath, limit: u64, cancel: &Cancel) -> Result<Option<Self>> {
        let (root, top) = Key::root(path);
        let top = stored_spelling(path).unwrap_or(top);
        let (mut saved, mut waiting, mut bytes) = (Vec::new(), vec![top], 0);
        while let Some(way) = waiting.pop() {
            cancel.check()?;
            let mut read = || {
                let Some(key) = root.open(&way, KEY_READ | DELETE, Links::Stay)? else {
                    return Ok(());
                };
                let mut values = Vec::new();
                for name in key.value_names()? {
                    values.extend(key.get(&name)?.map(|value| (name, value)));
                }
                waiting.extend(
                    key.key_names()?.iter().map(|name| [&way[..], &[b'\\'.into()], name].concat()),
                );
                let security = key.security()?;
                bytes += 2 * way.len() + 4 * security.len();
                bytes += values
                    .iter()
                    .map(|(name, value)| 2 * name.len() + value.data.len())
                    .sum::<usize>();
                saved.push(Saved { path: way.clone(), security, values });
                Ok(())
            };
            read().map_err(failure("delete", path))?;
            if bytes as u64 > limit {
                return Ok(None);
            }
        }
        Ok(Some(Self(saved)))
    }

    /// Deletes the keys that were read, the deepest first.
    pub(super) fn delete(&self, path: &KeyPath) -> Result<()> {
        let (root, _) = Key::root(path);
        let delete = |saved: &Saved| {
            root.open(&saved.path, DELETE, Links::Stay)?.map_or(Ok(()), Key::delete)
        };
        self.0.iter().rev().try_for_each(delete).map_err(failure("delete", path))
    }

    /// Puts back whatever is missing.
    fn restore(&self, path: &KeyPath) -> io::Result<()> {
        let (root, _) = Key::root(path);
        for saved in &self.0 {
            let is_link = saved.values.iter().any(|(name, value)| {
                value.kind == REG_LINK && *name == native::name("SymbolicLinkValue")
            });
            let key = match root.open(&saved.path, KEY_READ | KEY_SET_VALUE, Links::Stay)? {
                Some(key) => key,
                None => root.create(&saved.path, is_link, &saved.security)?,
            };
            for (name, value) in &saved.values {
                if key.get(name)?.is_none() {
                    key.put(name, Some(value))?;
                }
            }
        }
        Ok(())
    }

    fn load(kept: &Path) -> Result<Self> {
        fs::read(kept).and_then(|text| Ok(serde_json::from_slice(&text)?)).to("read", kept)
    }
}

/// The one of `names` that differs from `given` in letter case at most.
pub(super) fn as_stored(names: io::Result<Vec<Name>>, given: &str) -> Option<String> {
    let mut names = names.ok()?.into_iter().filter_map(|name| String::from_utf16(&name).ok());
    names.find(|name| {
        name.chars().flat_map(char::to_lowercase).eq(given.chars().flat_map(char::to_lowercase))
    })
}

/// The way to a key with its own name as that is stored, so that an undo brings back its letter case.
fn stored_spelling(path: &KeyPath) -> Option<Name> {
    let mut stored = path.up_to(path.names.len().checked_sub(1)?);
    let parent = Key::at(&stored, KEY_READ, Links::Follow).ok()??;
    stored.names.push(as_stored(parent.key_names(), path.names.last()?)?);
    Some(Key::root(&stored).1)
}

pub(super) fn exists(path: &KeyPath) -> Result<bool> {
    match Key::at(path, KEY_READ, Links::Stay) {
        Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => Ok(true),
        other => Ok(other.map_err(failure("read", path))?.is_some()),
    }
}

pub(super) fn value_at(path: &KeyPath, name: &str) -> Result<Option<Value>> {
    let key = Key::at(path, KEY_READ, Links::Follow).map_err(failure("read", path))?;
    key.map_or(Ok(None), |key| key.get(&native::name(name)).map_err(failure("read", path)))
}

/// Gives a value this content, or deletes it. With no name, only makes the key.
pub(super) fn put(path: &KeyPath, name: Option<&str>, value: Option<&Value>) -> Result<()> {
    let write = || {
        let (root, rest) = Key::root(path);
        let key = match root.open(&rest, KEY_SET_VALUE, Links::Follow)? {
            Some(key) => key,
            None => root.create(&rest, false, &[])?,
        };
        name.map_or(Ok(()), |name| key.put(&native::name(name), value))
    };
    write().map_err(failure("write", path))?;
    if path.is_environment() {
        native::announce_environment();
    }
    Ok(())
}

/// Deletes the keys that were made for a value, unless something else has been put there.
fn remove_if_empty(path: &KeyPath, existed: usize) {
    for depth in (existed + 1..=path.names.len()).rev() {
        if let Ok(Some(key)) = Key::at(&path.up_to(depth), KEY_READ | DELETE, Links::Stay)
            && key.is_empty()
        {
            let _ = key.delete();
        }
    }
}

impl Key {
    fn is_empty(&self) -> bool {
        [self.value_names(), self.key_names()]
            .iter()
            .all(|names| names.as_ref().is_ok_and(Vec::is_empty))
    }
}

impl Change {
    /// Whether all is as the change left it.
    pub(super) fn stands(&self) -> Result<bool> {
        match self {
            Self::Value { key, name: Some(name), after, .. } => {
                Ok(exists(key)? && value_at(key, name)? == *after)
            }
            Self::Value { key, .. } => Ok(Key::at(key, KEY_READ, Links::Stay)
                .map_err(failure("read", key))?
                .is_some_and(|k| k.is_empty())),
            Self::Key(key) => Ok(!exists(key)?),
        }
    }

    pub fn check(&self) -> Result<()> {
        let (Self::Value { key, .. } | Self::Key(key)) = self;
        let message = format!("{key} has changed since, so nothing was undone.");
        if self.stands()? { Ok(()) } else { Err(Error::new(Code::ChangedSince, message)) }
    }

    pub fn revert(&self, kept: &Path) -> Result<()> {
        match self {
            Self::Value { key, existed, name, before, .. } => {
                put(key, name.as_deref(), before.as_ref())?;
                remove_if_empty(key, *existed);
                Ok(())
            }
            Self::Key(key) => Tree::load(kept)?.restore(key).map_err(failure("restore", key)),
        }
    }

    pub fn is_reverted(&self) -> bool {
        match self {
            Self::Value { key, name: Some(name), before, .. } => {
                value_at(key, name).as_ref() == Ok(before)
            }
            Self::Value { key, .. } => exists(key) == Ok(false),
            Self::Key(key) => exists(key) == Ok(true),
        }
    }

    /// See [`crate::journal::Change::settle`].
    pub fn settle(&self, kept: &Path) -> Result<bool> {
        match self {
            Self::Value { name: Some(_), before, after, .. } if before == after => {}
            _ if self.stands()? => return Ok(true),
            Self::Value { key, existed, .. } => remove_if_empty(key, *existed),
            // No key is deleted before the tree is written whole.
            Self::Key(_) if Tree::load(kept).is_err() => {}
            Self::Key(_) => self.revert(kept)?,
        }
        Ok(false)
    }
}
