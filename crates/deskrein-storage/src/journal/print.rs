//! Fingerprints, which tell whether a file or tree is still what a change left.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::time::UNIX_EPOCH;

use deskrein_core::{Cancel, Code, Result};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::wording::Attempt;
use crate::{disk, os};

/// How closely a tree is looked at. Names, kinds, sizes and the targets of links always count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Depth {
    /// For what an undo destroys: the first 512 MB of content, and the times of further files.
    Thorough,
    /// For what an undo only moves, so that moving stays quick: the first 16 MB of content.
    Quick,
}

/// The fingerprint of a file, link or folder, whatever its own name and permissions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Print {
    depth: Depth,
    digest: String,
}

/// What opening a file counts for, so that a tree of many small files is not read whole.
const OPENING: u64 = 8192;

impl Print {
    /// The fingerprint of what is at `root`, if anything.
    pub fn of(root: &Path, depth: Depth, cancel: &Cancel) -> Result<Option<Self>> {
        if disk::look(root)?.is_none() {
            return Ok(None);
        }
        let mut budget: u64 = if depth == Depth::Thorough { 512 << 20 } else { 16 << 20 };
        let mut hash = Sha256::new();
        let walked = disk::walk(root, cancel, |path, meta| {
            hash.update(path.strip_prefix(root).unwrap_or(path).as_os_str().as_encoded_bytes());
            if meta.is_symlink() {
                hash.update(b"\0link");
                hash.update(path.read_link().to("read", path)?.as_os_str().as_encoded_bytes());
            } else if meta.is_file() {
                hash.update(format!("\0file{}:", meta.len()));
                let left = budget.checked_sub(meta.len() + OPENING);
                budget = left.unwrap_or(budget);
                let readable = left.is_some() && !os::is_remote(meta);
                match readable.then(|| File::open(path).and_then(digest)) {
                    Some(Ok(content)) => hash.update(content),
                    _ if depth == Depth::Quick => {}
                    _ => {
                        let since =
                            meta.modified().ok().and_then(|t| t.duration_since(UNIX_EPOCH).ok());
                        hash.update(since.unwrap_or_default().as_nanos().to_le_bytes());
                    }
                }
            } else {
                hash.update(if meta.is_dir() { "\0folder" } else { "\0other" });
            }
            hash.update([0]);
            Ok(true)
        });
        // A folder can be moved with all that is in it, also what this user may not list.
        walked.or_else(|e| {
            if depth == Depth::Quick && e.code == Code::PermDenied { Ok(()) } else { Err(e) }
        })?;
        Ok(Some(Self { depth, digest: hex(hash) }))
    }
}

/// Whether `path` holds what `expected` was taken from, or nothing where there is none.
pub fn holds(path: &Path, expected: Option<&Print>, cancel: &Cancel) -> Result<bool> {
    match expected {
        Some(print) => Ok(Print::of(path, print.depth, cancel)?.as_ref() == expected),
        None => Ok(disk::look(path)?.is_none()),
    }
}

/// The digest of all that `reader` gives.
pub fn digest(mut reader: impl Read) -> io::Result<String> {
    let (mut hash, mut buffer) = (Sha256::new(), [0; 1 << 16]);
    loop {
        match reader.read(&mut buffer)? {
            0 => return Ok(hex(hash)),
            length => hash.update(&buffer[..length]),
        }
    }
}

fn hex(hash: Sha256) -> String {
    hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}
