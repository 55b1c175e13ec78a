//! The variables that a command starts with.
//!
//! MCP clients pass a server anything from their whole environment to none at all.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

/// Set unless the server's own environment has them: no colours, no prompt that nobody sees, and
/// UTF-8 output that arrives as it is written.
const DEFAULTS: [(&str, &str); 5] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    ("NO_COLOR", "1"),
    ("PYTHONIOENCODING", "utf-8"),
    ("PYTHONUNBUFFERED", "1"),
    ("WSL_UTF8", "1"),
];

/// Whether `name` holds a secret of this server, under its own prefix or an older one.
fn is_our_secret(name: &str) -> bool {
    let prefixes = ["DESKREIN_", "WINDOWS_MCP_", "AGENTIC_WINDOWS_MCP_"];
    let setting = prefixes.iter().find_map(|prefix| name.strip_prefix(prefix));
    matches!(setting, Some("AUTH_KEY" | "OAUTH_CLIENT_SECRET"))
}

/// Names and values, with names compared as the system compares them.
#[derive(Default)]
pub(super) struct Environment(BTreeMap<OsString, (OsString, OsString)>);

fn key(name: &OsStr) -> OsString {
    if cfg!(windows) { name.to_ascii_uppercase() } else { name.to_owned() }
}

impl Environment {
    /// The server's variables, completed from what the system would give the user at log-on.
    pub fn current() -> Self {
        Self::merged(env::vars_os(), super::os::logon_variables())
    }

    fn merged(
        inherited: impl IntoIterator<Item = (OsString, OsString)>,
        logon: Vec<(OsString, OsString)>,
    ) -> Self {
        let mut all = Self::default();
        DEFAULTS.iter().for_each(|(name, value)| all.set(name, value));
        logon.iter().for_each(|(name, value)| all.set(name, value));
        let lists = ["PATH", "PATHEXT"].map(|name| (name, all.list(name)));
        for (name, value) in inherited {
            let secret = key(&name).to_str().is_some_and(is_our_secret);
            let blank = value.is_empty() && all.get(&name).is_some();
            // Windows keeps the current folder of each drive under a name like `=C:`.
            if !secret && !blank && !name.as_encoded_bytes().starts_with(b"=") {
                all.set(name, value);
            }
        }
        // The client's terminal is not the command's. PowerShell colours its errors for any other.
        all.set("TERM", "dumb");
        for (name, standard) in lists.into_iter().filter(|(_, standard)| !standard.is_empty()) {
            let mut entries = all.list(name);
            for entry in standard {
                if !entries.iter().any(|known| key(known.as_os_str()) == key(entry.as_os_str())) {
                    entries.push(entry);
                }
            }
            if let Ok(joined) = env::join_paths(entries) {
                all.set(name, joined);
            }
        }
        all
    }

    pub fn set(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) {
        self.0.insert(key(name.as_ref()), (name.as_ref().to_owned(), value.as_ref().to_owned()));
    }

    pub fn get(&self, name: impl AsRef<OsStr>) -> Option<&OsStr> {
        self.0.get(&key(name.as_ref())).map(|(_, value)| value.as_os_str())
    }

    fn list(&self, name: &str) -> Vec<PathBuf> {
        let entries = self.get(name).into_iter().flat_map(env::split_paths);
        entries.filter(|entry| !entry.as_os_str().is_empty()).collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&OsString, &OsString)> {
        self.0.values().map(|(name, value)| (name, value))
    }

    /// The file called `name` in a folder of `PATH`. The current folder never counts.
    pub fn find_program(&self, name: &str) -> Option<PathBuf> {
        let folders = self.list("PATH").into_iter().filter(|folder| folder.is_absolute());
        // A Store app's alias is a link that cannot be followed, only run.
        let present =
            |path: &PathBuf| path.is_file() || (cfg!(windows) && path.symlink_metadata().is_ok());
        folders.map(|folder| folder.join(name)).find(present)
    }

    pub fn home(&self) -> PathBuf {
        let home = self.get(if cfg!(windows) { "USERPROFILE" } else { "HOME" });
        home.map(PathBuf::from).filter(|home| home.is_dir()).unwrap_or_else(env::temp_dir)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pairs(pairs: &[(&str, &str)]) -> Vec<(OsString, OsString)> {
        pairs.iter().map(|(name, value)| (name.into(), value.into())).collect()
    }

    #[test]
    fn what_the_client_passed_wins_and_the_rest_is_filled_in() {
        let path = |folders: &[&str]| env::join_paths(folders).unwrap().into_string().unwrap();
        let all = Environment::merged(
            pairs(&[("PATH", &path(&["own", "b"])), ("A", "own"), ("B", "")]),
            pairs(&[("PATH", &path(&["a", "b"])), ("A", "1"), ("B", "2"), ("C", "3")]),
        );
        assert_eq!(all.get("PATH").unwrap(), path(&["own", "b", "a"]).as_str());
        assert_eq!(["A", "B", "C"].map(|name| all.get(name).unwrap()), ["own", "2", "3"]);
    }
}
