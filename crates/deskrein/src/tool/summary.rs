//! A call's arguments as the person reads them in a prompt.

use deskrein_core::text::quote;
use serde_json::{Map, Value};

use super::{Given, Toolset};

/// The parameters that carry text into an app's or a page's fields, and so may hold a password.
const TYPED: [&str; 6] = ["text", "html", "value", "locs", "labels", "arg"];
/// What a prompt is for, which a long value must not push out of sight.
const FIRST: [&str; 6] = ["mode", "action", "path", "destination", "executable", "command"];
/// The characters of one value.
const LONGEST: usize = 600;

/// A line for each parameter that was given, and for the mode.
pub fn of(set: Toolset, values: &Map<String, Value>, given: &Given) -> String {
    let mut shown: Vec<_> =
        values.iter().filter(|(name, _)| *name == "mode" || given.has(name)).collect();
    shown.sort_by_key(|(name, _)| {
        FIRST.iter().position(|first| first == name).unwrap_or(usize::MAX)
    });
    let line = |(name, value): (&String, &Value)| {
        if set != Toolset::System && TYPED.contains(&name.as_str()) {
            return format!("{name}: (not shown)");
        }
        let text = value.as_str().map_or_else(|| value.to_string().into(), std::borrow::Cow::from);
        let (start, rest) =
            text.split_at(text.char_indices().nth(LONGEST).map_or(text.len(), |(at, _)| at));
        let start = if value.is_string() { quote(start) } else { start.to_owned() };
        match rest.len() {
            0 => format!("{name}: {start}"),
            more => format!("{name}: {start} AND {more} MORE BYTES, NOT SHOWN"),
        }
    };
    shown.into_iter().map(line).collect::<Vec<_>>().join("\n")
}
