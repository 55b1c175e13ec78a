//! What the person has told the portal, kept in the state folder so that they are asked once.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, OpenOptions};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    /// By the compositor's program, as a person may use several desktops.
    #[serde(default)]
    desktops: BTreeMap<String, String>,
}

/// One value for one desktop. If it cannot be kept, the person is merely asked again.
#[derive(Clone)]
pub(super) struct Store {
    path: Option<PathBuf>,
    desktop: String,
}

impl Store {
    pub fn new(folder: Option<&Path>, name: &str, desktop: String) -> Self {
        Self { path: folder.map(|folder| folder.join(name)), desktop }
    }

    /// `None` for a file of a later release, which is left alone.
    fn read(&self) -> Option<Stored> {
        let bytes = fs::read(self.path.as_ref()?).unwrap_or_default();
        let stored = serde_json::from_slice::<serde_json::Value>(&bytes).unwrap_or_default();
        let empty = Stored { version: VERSION, desktops: BTreeMap::new() };
        let is_later = stored["version"].as_u64() > Some(VERSION.into());
        (!is_later).then(|| serde_json::from_value(stored).unwrap_or(empty))
    }

    pub fn get(&self) -> Option<String> {
        self.read()?.desktops.remove(&self.desktop)
    }

    pub fn set(&self, value: Option<String>) {
        let (Some(path), Some(mut stored)) = (&self.path, self.read()) else { return };
        if stored.desktops.remove(&self.desktop).is_none() && value.is_none() {
            return;
        }
        stored.desktops.extend(value.map(|value| (self.desktop.clone(), value)));
        let draft = path.with_extension(std::process::id().to_string());
        let write = || {
            DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(path))?;
            let mut how = OpenOptions::new();
            let mut file = how.write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
            file.write_all(&serde_json::to_vec(&stored)?)?;
            fs::rename(&draft, path)
        };
        if write().is_err() {
            let _ = fs::remove_file(&draft);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn each_desktop_keeps_its_own_and_a_later_file_is_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let (state, name) = (folder.path().join("state"), "portal.json");
        let [gnome, kde] = ["gnome", "kde"].map(|it| Store::new(Some(&state), name, it.into()));
        gnome.set(Some("a".into()));
        kde.set(Some("b".into()));
        let path = state.join(name);
        let written = fs::read_to_string(&path).unwrap();
        assert_eq!(written, r#"{"version":1,"desktops":{"gnome":"a","kde":"b"}}"#);
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
        gnome.set(None);
        assert_eq!((gnome.get(), kde.get()), (None, Some("b".into())));

        fs::write(&path, "{\"vers").unwrap();
        kde.set(Some("c".into()));
        assert_eq!(kde.get(), Some("c".into()));

        let later = r#"{"version":2,"desktops":[]}"#;
        fs::write(&path, later).unwrap();
        kde.set(Some("d".into()));
        assert_eq!((kde.get(), fs::read_to_string(&path).unwrap()), (None, later.into()));
    }
}
