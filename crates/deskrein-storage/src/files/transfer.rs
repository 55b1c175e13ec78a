//! Copying, moving and deleting.

use std::path::{Path, PathBuf};

use deskrein_core::{Cancel, Code, Error, Result};

use crate::journal::Source;
use crate::os::Access;
use crate::path::{self, Place};
use crate::wording::{Attempt, not_found, show};
use crate::{Done, Journal, Keep, disk};

/// Both ends of a copy or move, as they were asked for.
fn ends(from: &Place, to: &Place) -> Result<(PathBuf, PathBuf)> {
    let (source, mut destination) = (from.path.clone(), to.path.clone());
    disk::look(&source)?.ok_or_else(|| not_found(&source))?;
    // A file cannot be given the name of a folder, so this can only mean "into it".
    if to.names_folder && !source.is_dir() {
        destination.extend(source.file_name());
    }
    to.fence.check_swap(&destination)?;
    Ok((source, destination))
}

/// Refuses what would destroy the source, or more than the caller can have meant.
fn check(journal: &Journal, source: &Path, destination: &Path, overwrite: bool) -> Result<()> {
    let (from, to) = (show(source), show(destination));
    if source == destination {
        return Err(Error::invalid(format!("{from} and the destination are the same.")));
    } else if destination.starts_with(source) {
        return Err(Error::invalid(format!("The destination {to} is inside {from}.")));
    }
    if let Some(occupant) = disk::look(destination)? {
        let inside = show(&destination.join(source.file_name().unwrap_or_default()));
        let into = format!("destination is the full new path; to put it inside, give {inside}.");
        let way_out =
            if destination.is_dir() && (!source.is_dir() || source.starts_with(destination)) {
                Some(format!("It is a folder, and {into}"))
            } else if !overwrite && occupant.is_dir() {
                Some(format!("overwrite=true replaces that whole folder. {into}"))
            } else {
                (!overwrite).then(|| "Pass overwrite=true to replace it.".into())
            };
        if let Some(way_out) = way_out {
            return Err(Error::new(Code::AlreadyExists, format!("{to} already exists. {way_out}")));
        }
    }
    journal.guard(destination)
}

/// Copies a file or folder. A link that is named is followed; links within a folder stay links.
pub fn copy(
    journal: &Journal,
    from: &Place,
    to: &Place,
    overwrite: bool,
    keep: Keep,
    cancel: &Cancel,
) -> Result<Done> {
    from.fence.check_tree(&from.path, cancel)?;
    let (from, to) = ends(from, to)?;
    let (source, destination) = (path::target(&from)?, path::entry(&to)?);
    check(journal, &source, &destination, overwrite)?;
    let kind = if source.is_dir() { "directory" } else { "file" };
    // The slow part is done before the turn is taken, so other changes do not wait for it.
    let staged = journal.scratch(&destination);
    disk::copy(&source, staged.path(), Access::Copy, cancel)?;
    let summary = format!("copy {} -> {}", show(&source), show(&destination));
    let made = journal.turn(keep, cancel)?.swap(
        summary,
        &destination,
        Source::Staged(staged.path()),
        overwrite,
    )?;
    Ok(made.tell_of(&to, format!("Copied {kind}: {} -> {}", show(&from), show(&to))))
}

/// Moves or renames a file, link or folder.
pub fn rename(
    journal: &Journal,
    from: &Place,
    to: &Place,
    overwrite: bool,
    keep: Keep,
    cancel: &Cancel,
) -> Result<Done> {
    let turn = journal.turn(keep, cancel)?;
    from.fence.check_swap(&from.path)?;
    let (from, to) = ends(from, to)?;
    let (source, destination) = (path::entry(&from)?, path::entry(&to)?);
    journal.guard(&source)?;
    let summary = |to: &Path| format!("move {} -> {}", show(&source), show(to));
    let respelt =
        to.file_name().filter(|&name| source == destination && Some(name) != source.file_name());
    let made = if let Some(name) = respelt {
        let destination = source.with_file_name(name);
        turn.recase(summary(&destination), &source, &destination)?
    } else {
        check(journal, &source, &destination, overwrite)?;
        if source.is_symlink() && path::target(&source).is_ok_and(|target| target == destination) {
            return Err(Error::invalid(
                "The source is a link to the destination, which would be lost.",
            ));
        }
        turn.swap(summary(&destination), &destination, Source::Moved(&source), overwrite)?
    };
    Ok(made.tell_of(&to, format!("Moved: {} -> {}", show(&from), show(&to))))
}

/// Deletes a file or folder, or a link and never what it leads to.
pub fn delete(
    journal: &Journal,
    place: &Place,
    recursive: bool,
    keep: Keep,
    cancel: &Cancel,
) -> Result<Done> {
    let asked = &place.path;
    let turn = journal.turn(keep, cancel)?;
    place.fence.check_swap(asked)?;
    let path = path::entry(asked)?;
    let meta = disk::look(&path)?.ok_or_else(|| not_found(asked))?;
    journal.guard(&path)?;
    if meta.is_dir() && !recursive && path.read_dir().to("list", &path)?.next().is_some() {
        let message =
            format!("{} is not empty. Pass recursive=true to delete all in it.", show(asked));
        return Err(Error::invalid(message));
    }
    let kind = if meta.is_symlink() {
        "link"
    } else if meta.is_dir() {
        "directory"
    } else {
        "file"
    };
    let made = turn.swap(format!("delete {}", show(&path)), &path, Source::Nothing, true)?;
    Ok(made.tell_of(asked, format!("Deleted {kind}: {}", show(asked))))
}
