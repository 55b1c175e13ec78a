//! Temporary names beside a user's files, which not even a killed server leaves behind for long.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use crate::disk;

const PREFIX: &str = ".deskrein-";

/// A free name in some folder. Whatever has that name is removed when this is dropped.
///
/// A note in the journal holds the path, and is locked for as long as its process needs it.
pub struct Scratch {
    path: PathBuf,
    note: Option<(PathBuf, File)>,
}

impl Scratch {
    pub(super) fn beside(neighbour: &Path, notes: &Path) -> Self {
        let unique = format!("{:016x}", RandomState::new().hash_one(std::process::id()));
        let path = neighbour.with_file_name(format!("{PREFIX}{unique}.tmp"));
        // The work goes on without a note, as it must when the journal's disk is full.
        let note = notes.join(unique);
        let file = File::create_new(&note).ok().inspect(|mut file| {
            let _ = file.lock().and_then(|()| file.write_all(path.to_string_lossy().as_bytes()));
        });
        Self { path, note: file.map(|file| (note, file)) }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let removed = disk::discard(&self.path);
        if let Some((note, file)) = self.note.take() {
            drop(file);
            if removed {
                let _ = fs::remove_file(note);
            }
        }
    }
}

/// Removes what the notes of dead processes name.
pub(super) fn sweep(notes: &Path) {
    for note in notes.read_dir().into_iter().flatten().flatten() {
        let Ok(mut file) = File::options().read(true).write(true).open(note.path()) else {
            continue;
        };
        let mut text = String::new();
        // An empty note may be one that its process is about to lock.
        if file.try_lock().is_err() || file.read_to_string(&mut text).is_err() || text.is_empty() {
            continue;
        }
        let path = PathBuf::from(text);
        let ours = format!("{PREFIX}{}.tmp", note.file_name().to_string_lossy());
        if path.ends_with(ours) {
            drop(Scratch { path, note: Some((note.path(), file)) });
        }
    }
}
