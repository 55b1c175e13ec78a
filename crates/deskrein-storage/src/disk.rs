//! Copying, measuring and removing whole trees. No link is ever followed.

use std::fs::{self, File, FileTimes, Metadata};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use deskrein_core::{Cancel, Code, Error, Result};

use crate::os::{self, Access};
use crate::wording::{Attempt, show};

/// What is at `path` itself, if anything.
pub fn look(path: &Path) -> Result<Option<Metadata>> {
    match path.symlink_metadata() {
        Err(e) if matches!(e.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some).to("look at", path),
    }
}

/// Visits `root` and all within it in the order of their names, each folder before its content,
/// for as long as `visit` gives true.
pub fn walk(
    root: &Path,
    cancel: &Cancel,
    mut visit: impl FnMut(&Path, &Metadata) -> Result<bool>,
) -> Result<()> {
    let mut waiting = vec![root.to_owned()];
    while let Some(path) = waiting.pop() {
        cancel.check()?;
        let meta = path.symlink_metadata().to("look at", &path)?;
        if !visit(&path, &meta)? {
            break;
        }
        if meta.is_dir() {
            let entries = path.read_dir().and_then(|list| list.map(|e| Ok(e?.path())).collect());
            let mut entries: Vec<PathBuf> = entries.to("list", &path)?;
            entries.sort_unstable_by(|a, b| b.cmp(a));
            waiting.append(&mut entries);
        }
    }
    Ok(())
}

/// The room that a tree takes. Counting stops once it is past `limit`.
pub fn room(root: &Path, limit: u64, cancel: &Cancel) -> Result<u64> {
    const PER_ENTRY: u64 = 2048;
    let mut total = 0;
    walk(root, cancel, |_, meta| {
        total += PER_ENTRY + if meta.is_file() { meta.len() } else { 0 };
        Ok(total <= limit)
    })?;
    Ok(total)
}

/// Copies a file, link or folder to `to`, which must not exist, with modes and times.
pub fn copy(from: &Path, to: &Path, access: Access, cancel: &Cancel) -> Result<()> {
    let finish = |source: &Path, copy: &Path, meta: &Metadata| {
        os::finish_like(copy, source, meta, access).to("copy", source)?;
        // Some network file systems refuse times, and the copy is good without them.
        let _ =
            meta.modified().and_then(|at| os::set_times(copy, FileTimes::new().set_modified(at)));
        Ok(())
    };
    let mut folders = Vec::new();
    walk(from, cancel, |source, meta| {
        let mut copy = to.to_owned();
        copy.extend(source.strip_prefix(from).unwrap_or(source).components());
        if meta.is_symlink() {
            os::copy_link(source, &copy).to("copy the link", source)?;
        } else if meta.is_dir() {
            // Its own mode comes last, as it may forbid writing. Until then it gives nothing away.
            let private = cfg!(unix) && folders.is_empty();
            let made =
                if private { os::create_private_folder(&copy) } else { fs::create_dir(&copy) };
            made.to("copy", source)?;
            folders.push((source.to_owned(), copy, meta.clone()));
        } else if meta.is_file() {
            let reader = File::open(source).to("read", source)?;
            let mut writer = os::create_like(&copy, source, meta, access).to("copy", source)?;
            while io::copy(&mut (&reader).take(32 << 20), &mut writer).to("copy", source)? > 0 {
                cancel.check()?;
            }
            drop(writer);
            finish(source, &copy, meta)?;
        } else {
            let message = format!("Cannot copy {}: it is a device, pipe or socket.", show(source));
            return Err(Error::new(Code::IoError, message));
        }
        Ok(true)
    })?;
    folders.iter().rev().try_for_each(|(source, copy, meta)| finish(source, copy, meta))
}

/// Removes whatever is at `root`, read-only or not.
pub fn remove(root: &Path, cancel: &Cancel) -> Result<()> {
    remove_with(root, cancel, |attempt| patiently(attempt))
}

/// [`remove`] for our own leftovers, which are not worth a wait: a later call tries again.
pub fn discard(root: &Path) -> bool {
    remove_with(root, &Cancel::default(), |attempt| attempt()).is_ok()
}

fn remove_with(
    root: &Path,
    cancel: &Cancel,
    run: impl Fn(&dyn Fn() -> io::Result<()>) -> io::Result<()>,
) -> Result<()> {
    match look(root)? {
        None => return Ok(()),
        Some(meta) if !meta.is_dir() => {
            return run(&|| os::remove_leaf(root, &meta)).to("delete", root);
        }
        Some(_) => {}
    }
    // The standard library is safe against a folder that turns into a link meanwhile, so it does
    // the removing, and the walk only lifts what stopped it.
    if fs::remove_dir_all(root).is_ok() {
        return Ok(());
    }
    walk(root, cancel, |path, meta| {
        if meta.is_dir() || (cfg!(windows) && meta.is_file()) {
            os::allow_removal(path, meta);
        }
        Ok(true)
    })?;
    run(&|| fs::remove_dir_all(root)).to("delete", root)
}

/// Renames, and fails if `to` exists.
pub fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    patiently(|| os::rename_new(from, to))
}

/// Tries again for half a second while the file is in use. On Windows, virus scanners and indexers
/// open every new file briefly, and no event tells when they let go.
pub fn patiently(mut attempt: impl FnMut() -> io::Result<()>) -> io::Result<()> {
    for power in 0..9 {
        match attempt() {
            Err(e) if os::may_be_in_use(&e) => {
                std::thread::sleep(Duration::from_millis(1 << power))
            }
            other => return other,
        }
    }
    attempt()
}
