//! The state folder, which only its owner can read.

use std::fs::DirBuilder;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use deskrein_core::text::quote;
use deskrein_core::{Code, Error, Result, comes_true};

/// How long a write waits for readers of the file that it replaces.
const READER_PATIENCE: Duration = Duration::from_secs(1);

/// Where state is kept: `DESKREIN_HOME`, else `~/.deskrein`. Nothing is made until it is needed.
#[derive(Clone, Debug)]
pub struct Home(Option<PathBuf>);

impl Home {
    /// The folder that the environment names.
    pub fn from_env() -> Self {
        let named = std::env::var_os("DESKREIN_HOME").filter(|path| !path.is_empty());
        let path =
            named.map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".deskrein")));
        Self(path.and_then(|path| std::path::absolute(path).ok()))
    }

    /// The folder at `path`, which is absolute.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self(Some(path.into()))
    }

    /// Its path, whether it exists or not.
    pub fn path(&self) -> Result<&Path> {
        let message = "There is no home folder to keep state in. Set DESKREIN_HOME.";
        self.0.as_deref().ok_or_else(|| Error::new(Code::IoError, message))
    }

    /// The folder `relative` inside it, made if need be.
    pub fn folder(&self, relative: impl AsRef<Path>) -> Result<PathBuf> {
        let path = self.path()?.join(relative);
        private_folder(&path).map(|()| path)
    }

    /// Writes `name` in the folder `relative` so that a reader sees the old file or the new one.
    pub fn write(&self, relative: impl AsRef<Path>, name: &str, bytes: &[u8]) -> Result<PathBuf> {
        let folder = self.folder(relative)?;
        let path = folder.join(name);
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(&folder)?;
            file.write_all(bytes)?;
            replace(file, &path)
        };
        write().map_err(|cause| failed("write", &path, &cause))?;
        Ok(path)
    }
}

/// Makes `path`, and any folder above it, for this user alone.
pub(crate) fn private_folder(path: &Path) -> Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).map_err(|cause| failed("make", path, &cause))
}

/// Windows replaces no file while someone reads it, and no event tells when they are done.
fn replace(file: tempfile::NamedTempFile, path: &Path) -> std::io::Result<()> {
    let (mut unplaced, mut outcome) = (Some(file), Ok(()));
    comes_true(READER_PATIENCE, || {
        outcome = unplaced.take().map_or(Ok(()), |file| {
            file.persist(path).map(drop).map_err(|failure| {
                let in_use = cfg!(windows) && matches!(failure.error.raw_os_error(), Some(5 | 32));
                unplaced = in_use.then_some(failure.file);
                failure.error
            })
        });
        unplaced.is_none()
    });
    outcome
}

pub(crate) fn failed(verb: &str, path: &Path, cause: &std::io::Error) -> Error {
    Error::io(format_args!("{verb} {}", quote(&path.to_string_lossy())), cause)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering};

    use super::*;

    #[test]
    fn a_file_is_replaced_while_another_reads_it_again_and_again() {
        let folder = tempfile::tempdir().unwrap();
        let (home, done) = (Home::at(folder.path()), AtomicBool::new(false));
        let path = home.write("", "a", b"old").unwrap();
        let written = std::thread::scope(|scope| {
            scope.spawn(|| {
                while !done.load(Ordering::Relaxed) {
                    let _ = (
                        std::fs::read(&path),
                        std::fs::read_dir(folder.path()).map(Iterator::count),
                    );
                }
            });
            let written = (0..20).try_for_each(|_| home.write("", "a", b"new").map(drop));
            done.store(true, Ordering::Relaxed);
            written
        });
        assert_eq!((written, std::fs::read(&path).unwrap()), (Ok(()), b"new".to_vec()));
    }
}
