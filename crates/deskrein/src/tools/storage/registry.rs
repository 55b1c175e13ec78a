use deskrein_core::Result;
use deskrein_storage::registry::{self, KeyPath, Kind, View};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{journalled, keep, required};
use crate::tool::{Class, Effect, Given, Prepared, Reply, Tool, Toolset};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Mode {
    Get,
    Set,
    Delete,
    List,
}

#[derive(Deserialize, JsonSchema)]
enum Type {
    String,
    ExpandString,
    Binary,
    DWord,
    MultiString,
    QWord,
}

impl From<Type> for Kind {
    fn from(named: Type) -> Self {
        match named {
            Type::String => Self::String,
            Type::ExpandString => Self::ExpandString,
            Type::Binary => Self::Binary,
            Type::DWord => Self::DWord,
            Type::MultiString => Self::MultiString,
            Type::QWord => Self::QWord,
        }
    }
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
enum Bits {
    #[default]
    #[serde(rename = "64")]
    Native,
    #[serde(rename = "32")]
    Wow64,
}

/// Read or change the Windows registry. set creates the key; delete without name removes the key
/// and all below it. Undo reverts changes.
#[derive(Deserialize, JsonSchema)]
pub struct Registry {
    mode: Mode,
    /// Like HKCU:\Software\Name; no wildcards.
    path: String,
    /// The value's name, or (default).
    name: Option<String>,
    /// Numbers: 255 or 0xff. Binary: hex:01,ff. MultiString: a JSON array.
    value: Option<String>,
    /// Omit to keep an existing value's type.
    #[schemars(extend("default" = "String"))]
    r#type: Option<Type>,
    #[serde(default)]
    view: Bits,
    /// list: first row, from 1.
    offset: Option<usize>,
    /// Keep nothing for Undo.
    #[serde(default)]
    permanent: bool,
}

impl Tool for Registry {
    const NAME: &'static str = "Registry";
    const SET: Toolset = Toolset::System;
    const EFFECT: Effect = Effect::Change;
    const IDEMPOTENT: bool = true;
    const OPEN_WORLD: bool = false;

    fn classes(&self) -> &'static [Class] {
        &[Class::Registry]
    }

    fn prepare(self, given: &Given) -> Result<Prepared> {
        let view = if matches!(self.view, Bits::Wow64) { View::Bits32 } else { View::Bits64 };
        let (path, keep) = (KeyPath::parse(&self.path, view)?, keep(self.permanent));
        match self.mode {
            Mode::Get => {
                given.refuse(&["value", "type", "offset", "permanent"], "with mode=get")?;
                let name = required(self.name, "name", "get")?;
                Prepared::observe(move |_| registry::get(&path, &name).map(Reply::text))
            }
            Mode::List => {
                given.refuse(&["name", "value", "type", "permanent"], "with mode=list")?;
                Prepared::observe(move |_| {
                    registry::list(&path, self.offset.unwrap_or(1)).map(Reply::text)
                })
            }
            Mode::Set => {
                given.refuse(&["offset"], "with mode=set")?;
                let value = match (self.name, self.value) {
                    (None, None) => given.refuse(&["type"], "without a value").map(|()| None)?,
                    (name, value) => {
                        Some((required(name, "name", "set")?, required(value, "value", "set")?))
                    }
                };
                journalled(move |call, journal| {
                    let value = value.as_ref().map(|(name, text)| (name.as_str(), text.as_str()));
                    registry::set(
                        journal,
                        &path,
                        value,
                        self.r#type.map(Kind::from),
                        keep,
                        &call.cancel,
                    )
                })
            }
            Mode::Delete => {
                given.refuse(&["value", "type", "offset"], "with mode=delete")?;
                journalled(move |call, journal| match &self.name {
                    Some(name) => registry::delete_value(journal, &path, name, keep, &call.cancel),
                    None => registry::delete_key(journal, &path, keep, &call.cancel),
                })
            }
        }
    }
}
