//! The limits on paths, as tools meet them.

use std::path::{Path, PathBuf};

use deskrein_core::Result;
use deskrein_storage::{Access, Fence};

use crate::pipeline::Call;

impl Call<'_> {
    /// What file tools may reach now. Links can change between calls, so it is not kept.
    pub fn fence(&self) -> Fence {
        let (settings, state) = (&self.server.settings, self.server.home.path().ok());
        Fence::new(settings.limits.folders.as_deref(), state, &settings.config_files)
            .with_traces(settings.trace.directory.as_deref())
    }

    /// `path` made absolute, if `[limits] folders` allows it and it is none of the server's own.
    pub fn allowed_path(&self, path: &Path, access: Access) -> Result<PathBuf> {
        let path: PathBuf = self.absolute(path)?.components().collect();
        match access {
            Access::Read => self.fence().check_tree(&path, &self.cancel)?,
            Access::Write => self.fence().check(&path, access)?,
        }
        Ok(path)
    }

    /// The same for a file or folder that an app is to show. What a folder holds is not read.
    pub fn allowed_item(&self, path: &Path) -> Result<PathBuf> {
        let path: PathBuf = self.absolute(path)?.components().collect();
        match path.is_dir() {
            true => self.fence().check_visit(&path)?,
            false => self.fence().check(&path, Access::Read)?,
        }
        Ok(path)
    }
}
