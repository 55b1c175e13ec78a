//! One value from a flag, a variable or the file, as the type that its setting wants.
//!
//! Every error completes a sentence that starts with the setting's name. None repeats free text,
//! which may be a key.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use deskrein_core::text::{nearest, quote_start, squash};
use toml_edit::Value;

pub type Checked<T> = Result<T, String>;

pub enum Given<'a> {
    /// From a flag or a variable. Paths start at the working folder.
    Text(&'a str),
    /// From a file in this folder, at which paths start.
    Toml(&'a Value, &'a Path),
}

impl Given<'_> {
    pub fn text(&self) -> Checked<&str> {
        match self {
            Self::Text(text) => Ok(text.trim()),
            Self::Toml(value, _) => string(value).ok_or("must be text in quotes.")?,
        }
    }

    /// What `parse` makes of the text, unless that is empty.
    pub fn filled<T>(&self, parse: impl FnOnce(&str) -> Checked<T>) -> Checked<Option<T>> {
        Some(self.text()?).filter(|text| !text.is_empty()).map(parse).transpose()
    }

    pub fn switch(&self) -> Checked<bool> {
        if let Self::Toml(Value::Boolean(on), _) = self {
            return Ok(*on.value());
        }
        match self.text().unwrap_or_default().to_lowercase().as_str() {
            "true" | "t" | "yes" | "y" | "on" | "1" => Ok(true),
            "false" | "f" | "no" | "n" | "off" | "0" => Ok(false),
            _ => Err("must be true or false.".into()),
        }
    }

    pub fn number(&self, range: RangeInclusive<f64>) -> Checked<f64> {
        let number = match self {
            Self::Toml(Value::Integer(whole), _) => Some(*whole.value() as f64),
            Self::Toml(Value::Float(number), _) => Some(*number.value()),
            _ => self.text().ok().and_then(|text| text.parse().ok()),
        };
        let wrong = || format!("must be a number from {} to {}.", range.start(), range.end());
        number.filter(|number| range.contains(number)).ok_or_else(wrong)
    }

    pub fn whole(&self, range: RangeInclusive<u32>) -> Checked<usize> {
        let (least, most) = range.into_inner();
        match self.number(least.into()..=most.into()) {
            Ok(number) if number.fract() == 0.0 => Ok(number as usize),
            _ => Err(format!("must be a whole number from {least} to {most}.")),
        }
    }

    /// A time of `least` seconds up to a year.
    pub fn seconds(&self, least: f64) -> Checked<Duration> {
        self.number(least..=31_536_000.0).map(Duration::from_secs_f64)
    }

    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Checked<T> {
        choose(self.text()?, choices)
    }

    /// An array of texts, or one text with commas.
    pub fn list<T>(&self, parse: impl Fn(&str) -> Checked<T>) -> Checked<Vec<T>> {
        self.items(|text| text.split(',').collect())?.into_iter().map(parse).collect()
    }

    pub fn names(&self) -> Checked<Vec<String>> {
        self.list(|name| Ok(name.to_owned()))
    }

    pub fn path(&self) -> Checked<Option<PathBuf>> {
        self.filled(|text| path(text, self.folder()))
    }

    /// An array of paths. In a variable they are joined as in `PATH`, since one may hold a comma.
    pub fn paths(&self) -> Checked<Vec<PathBuf>> {
        let separator = if cfg!(windows) { ';' } else { ':' };
        let joined = matches!(self, Self::Text(_));
        let items = self.items(|text| text.split(|c| joined && c == separator).collect())?;
        items.into_iter().map(|text| path(text, self.folder())).collect()
    }

    fn items(&self, split: impl Fn(&str) -> Vec<&str>) -> Checked<Vec<&str>> {
        let wrong = || r#"must be a list like ["a", "b"]."#.to_owned();
        let items = match self {
            Self::Text(text) => split(text),
            Self::Toml(Value::Array(items), _) => {
                items.iter().map(|item| string(item).ok_or_else(wrong)?).collect::<Checked<_>>()?
            }
            Self::Toml(value, _) => split(string(value).ok_or_else(wrong)??),
        };
        Ok(items.into_iter().map(str::trim).filter(|item| !item.is_empty()).collect())
    }

    fn folder(&self) -> &Path {
        match self {
            Self::Text(_) => Path::new(""),
            Self::Toml(_, folder) => folder,
        }
    }
}

/// `None` if `value` is no string; an error if it is not the string that its author meant.
fn string(value: &Value) -> Option<Checked<&str>> {
    let text = value.as_str()?;
    Some(if text.contains('\u{fffd}') {
        Err("holds a character that is not UTF-8. Save the file as UTF-8.".into())
    } else if text.contains(char::is_control) {
        Err(format!("holds a control character. {}", super::file::BACKSLASH_HINT))
    } else {
        Ok(text.trim())
    })
}

pub fn choose<T: Copy>(text: &str, choices: &[(&str, T)]) -> Checked<T> {
    let found = choices.iter().find(|(name, _)| squash(name) == squash(text));
    found.map(|(_, choice)| *choice).ok_or_else(|| {
        let (names, given) = (choices.iter().map(|(name, _)| *name), quote_start(text, 40));
        match nearest(text, names.clone()) {
            Some(name) => format!("cannot be {given}. Did you mean {name}?"),
            None => {
                format!("cannot be {given}. Choose from: {}.", Vec::from_iter(names).join(", "))
            }
        }
    })
}

/// `text` as an absolute path, with `~` and variables expanded.
pub fn path(text: &str, folder: &Path) -> Checked<PathBuf> {
    let expanded = deskrein_storage::path::expand(text).map_err(|e| format!("is no path. {e}"))?;
    std::path::absolute(folder.join(expanded)).map_err(|cause| format!("is no path: {cause}."))
}
