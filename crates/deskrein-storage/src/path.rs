//! From a path as a caller spells it to the place that it names.

use std::path::{Component, Path, PathBuf, is_separator};

use deskrein_core::text::quote_start;
use deskrein_core::{Error, Result};

use crate::wording::{Attempt, not_found, show};
use crate::{Fence, os};

/// `given` with `~` and variables filled in and without surrounding quotes. It may stay relative.
pub fn expand(given: &str) -> Result<PathBuf> {
    let given = given.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(given);
    if given.trim().is_empty() || given.contains('\0') || given.len() > 100_000 {
        return Err(Error::invalid("The path is empty, too long or holds a NUL character."));
    }
    let variable = |name: &str| {
        let value = std::env::var(name).ok().filter(|value| !value.is_empty());
        let home = || std::env::home_dir()?.into_os_string().into_string().ok();
        value.or_else(|| matches!(name, "~" | "HOME" | "USERPROFILE").then(home).flatten())
    };
    substitute(given, variable).map(PathBuf::from)
}

/// An absolute path that a caller named.
#[derive(Clone, Debug)]
pub struct Place {
    pub(crate) path: PathBuf,
    /// Whether it was written with a separator at its end.
    pub(crate) names_folder: bool,
    /// What may be reached from it.
    pub(crate) fence: Fence,
}

impl Place {
    /// The place that `given` names. A relative path starts at `base`, or else at the Desktop folder.
    pub fn new(given: &str, base: Option<&Path>) -> Result<Self> {
        let anchor = |path: PathBuf| match base {
            _ if path.is_absolute() => path,
            Some(base) => base.join(path),
            None => desktop().join(path),
        };
        // `$id` and `100%x%` are also names, and a file that has such a name is the one meant.
        let literal = given.contains(['$', '%']).then(|| anchor(given.into()));
        let path = match literal.filter(|path| path.symlink_metadata().is_ok()) {
            Some(path) => path,
            None => anchor(expand(given)?),
        };
        let path = std::path::absolute(&path).to("resolve", &path)?;
        if let Some(reason) = os::unusable(&path) {
            return Err(Error::invalid(format!("Cannot use {}: {reason}.", show(&path))));
        }
        let names_folder = given.trim_end_matches('"').ends_with(is_separator);
        // Collecting drops a last separator, which would make a link mean its target.
        Ok(Self { path: path.components().collect(), names_folder, fence: Fence::default() })
    }

    /// The same place, for work that must stay within `fence`.
    #[must_use]
    pub fn within(self, fence: Fence) -> Self {
        Self { fence, ..self }
    }

    /// Its absolute path.
    pub fn into_path(self) -> PathBuf {
        self.path
    }
}

fn desktop() -> PathBuf {
    let home = std::env::home_dir().unwrap_or_default();
    os::desktop(&home).filter(|folder| folder.is_dir()).unwrap_or(home)
}

/// The variable that `text` starts with, and the length of its spelling.
fn variable_at(text: &str, starts_name: bool, starts_path: bool) -> Option<(&str, usize)> {
    let in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let enclosed = |open: &str, close: char| {
        let name = text.strip_prefix(open)?.split_once(close)?.0;
        let bare = strip_caseless(name, "env:").unwrap_or(name);
        let valid = bare.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && bare.chars().all(|c| in_name(c) || matches!(c, '(' | ')'));
        valid.then_some((bare, open.len() + name.len() + 1))
    };
    let whole = |open: &str| {
        let rest = strip_caseless(text, open)?;
        let name = rest.split(is_separator).next()?;
        (!name.is_empty() && name.chars().all(in_name)).then_some((name, open.len() + name.len()))
    };
    // Names of variables have no letter case on Windows, so there a folder `$username` or `$path`
    // would be taken for one.
    let bare = starts_path || (starts_name && cfg!(unix));
    enclosed("%", '%')
        .or_else(|| enclosed("${", '}'))
        .or_else(|| whole("$env:"))
        .or_else(|| whole("$").filter(|_| bare))
}

pub(crate) fn strip_caseless<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}

fn substitute(given: &str, value_of: impl Fn(&str) -> Option<String>) -> Result<String> {
    let mut out = String::new();
    let mut rest = given;
    while let Some(next) = rest.chars().next() {
        let starts_path = rest.len() == given.len();
        let home = starts_path && rest.split(is_separator).next() == Some("~");
        let found = match next {
            '~' if home => Some(("~", 1)),
            '$' | '%' => variable_at(rest, out.ends_with(is_separator), starts_path),
            _ => None,
        };
        match found.map(|(name, length)| (name, length, value_of(name))) {
            Some((_, length, Some(value))) => {
                out += &value;
                rest = &rest[length..];
            }
            Some((name, _, None)) if starts_path => {
                let name = quote_start(name, 60);
                return Err(Error::invalid(format!(
                    "The path starts with the variable {name}, which is not set. Give the full path."
                )));
            }
            _ => {
                out.push(next);
                rest = &rest[next.len_utf8()..];
            }
        }
    }
    Ok(out)
}

/// The one spelling of the entry that `path` names, whether or not it exists. Links among its
/// folders are resolved; if it is a link itself, it stays one.
pub(crate) fn entry(path: &Path) -> Result<PathBuf> {
    let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
        return path.canonicalize().to("find", path);
    };
    let existing =
        parent.ancestors().find(|folder| folder.exists()).ok_or_else(|| not_found(path))?;
    let missing = parent.strip_prefix(existing).unwrap_or(Path::new(""));
    if missing.components().any(|part| part == Component::ParentDir) {
        return Err(not_found(path));
    }
    if !existing.is_dir() {
        let (path, file) = (show(path), show(existing));
        return Err(Error::invalid(format!("Cannot use {path}: {file} is not a folder.")));
    }
    // Some Windows drivers, such as those of RAM disks, cannot give a canonical name.
    let mut real = existing.canonicalize().unwrap_or_else(|_| existing.to_owned());
    real.extend(missing.components());
    let stored = os::stored_name(&real.join(name));
    Ok(real.join(stored.as_deref().unwrap_or(name)))
}

/// [`entry`] for the file that writing to `path` reaches, at the end of any links.
pub(crate) fn target(path: &Path) -> Result<PathBuf> {
    let mut at = entry(path)?;
    for _ in 0..40 {
        match at.read_link() {
            Ok(next) => at = entry(&at.parent().unwrap_or(&at).join(next))?,
            Err(_) => return Ok(at),
        }
    }
    Err(Error::invalid(format!("{} is a link that leads in a circle.", show(path))))
}

/// Where the absolute `path` leads, or would once its folders are made, and the links on the way.
pub(crate) fn trace(path: &Path) -> Result<(PathBuf, Vec<PathBuf>)> {
    const MOST_LINKS: usize = 64;
    const MOST_PARTS: usize = 1024;
    let parts = |path: &Path| -> Vec<PathBuf> {
        let names = path
            .components()
            .filter(|part| matches!(part, Component::Normal(_) | Component::ParentDir));
        names.rev().map(|part| part.as_os_str().into()).collect()
    };
    let root = |path: &Path| path.ancestors().last().map(Path::to_owned).unwrap_or_default();
    let (mut at, mut ahead, mut links) = (root(path), parts(path), Vec::new());
    while let Some(name) = ahead.pop() {
        if links.len() > MOST_LINKS || ahead.len() > MOST_PARTS {
            let path = quote_start(&path.to_string_lossy(), 200);
            return Err(Error::invalid(format!("{path} is too deep, or leads in a circle.")));
        } else if name == Path::new("..") {
            at.pop();
        } else if let Ok(target) = at.join(&name).read_link() {
            links.push(spelt(&at).join(name));
            at = at.join(root(&target));
            ahead.extend(parts(&target));
        } else {
            at.push(name);
        }
    }
    Ok((spelt(&at), links))
}

/// `path`, which holds no link, as the system spells the part of it that exists.
fn spelt(path: &Path) -> PathBuf {
    let found = path.ancestors().find_map(|above| {
        let mut real = above.canonicalize().ok()?;
        real.extend(path.strip_prefix(above).ok()?.components());
        Some(real)
    });
    found.unwrap_or_else(|| path.to_owned())
}

/// Whether a change to `asked`, which turned out to be `real`, may have gone to a package's private
/// copy of `AppData`.
pub(crate) fn may_be_private(asked: &Path, real: Option<&Path>, packaged: bool) -> bool {
    let within =
        |path: &Path, folder: &str| path.iter().any(|name| name.eq_ignore_ascii_case(folder));
    let cached = |path: &Path| within(path, "Packages") && within(path, "LocalCache");
    let redirected = real.is_some_and(cached) || (packaged && !within(asked, "Temp"));
    within(asked, "AppData") && !cached(asked) && redirected
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn filled(given: &str) -> Result<String> {
        substitute(given, |name| match name {
            "~" => Some("/home/a".into()),
            "DIR" | "ProgramFiles(x86)" => Some("/d$DIR".into()),
            _ => None,
        })
    }

    #[test]
    fn every_shell_spelling_of_a_variable_is_filled_in_once() {
        for given in ["$DIR/f", "${DIR}/f", "%DIR%/f", "$Env:DIR/f", "${env:ProgramFiles(x86)}/f"] {
            assert_eq!(filled(given).unwrap(), "/d$DIR/f", "{given}");
        }
        assert_eq!(filled("~/f~").unwrap(), "/home/a/f~");
    }

    #[test]
    fn names_that_only_look_like_variables_stay() {
        for given in ["~$a.docx", "/$RECYCLE.BIN", "/A$DIR", "/$DIR.tsx", "%20a%20", "/%NOPE%/5%"] {
            assert_eq!(filled(given).unwrap(), given);
        }
    }

    #[test]
    fn an_unset_variable_never_leaves_a_path_from_the_root() {
        assert!(filled("$NOPE/etc").unwrap_err().message.contains("not set"));
    }

    #[test]
    fn only_appdata_may_be_private_to_a_package() {
        let (asked, cache) = (
            Path::new("/u/appdata/Roaming/a"),
            Path::new("/u/AppData/Local/Packages/p/LocalCache/a"),
        );
        assert!(may_be_private(asked, None, true) && may_be_private(asked, Some(cache), false));
        assert!(
            !may_be_private(asked, Some(asked), false) && !may_be_private(cache, Some(cache), true)
        );
        assert!(!may_be_private(Path::new("/u/Documents/a"), None, true));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn without_variables_a_path_is_unchanged(given in "/([$%{}~/é:a]|env){0,12}") {
            prop_assert_eq!(substitute(&given, |_| None).unwrap(), given);
        }
    }
}
