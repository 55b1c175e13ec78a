//! The details of one file or folder.

use std::io;
use std::time::SystemTime;

use deskrein_core::Result;

use super::read::{line_end, open, survey};
use crate::os;
use crate::path::Place;
use crate::text::Content;
use crate::wording::{Attempt, one_line, show, size, thousands};

/// Kind, size, times and, of text, the encoding. Of a link, those of its target.
pub fn info(place: &Place) -> Result<String> {
    let path = &place.path;
    place.fence.check_visit(path)?;
    let meta = path.metadata().or_else(|_| path.symlink_metadata()).to("look at", path)?;
    let kinds =
        [(meta.is_dir(), "Directory"), (meta.is_file(), "File"), (meta.is_symlink(), "Symlink")];
    let kind = kinds.iter().find(|(is, _)| *is).map_or("Other", |(_, name)| name);
    let mut lines = vec![
        format!("Path: {}", show(path)),
        format!("Type: {kind}"),
        format!("Size: {} ({} bytes)", size(meta.len()), thousands(meta.len())),
        format!("Created: {}", time(meta.created())),
        format!("Modified: {}", time(meta.modified())),
        format!("Accessed: {}", time(meta.accessed())),
        format!("Read-only: {}", if meta.permissions().readonly() { "True" } else { "False" }),
    ];
    if meta.is_dir()
        && let Ok(entries) = path.read_dir()
    {
        let folders: Vec<bool> =
            entries.flatten().map(|e| e.file_type().is_ok_and(|k| k.is_dir())).collect();
        let count = folders.iter().filter(|&&is| is).count();
        lines.push(format!("Contents: {} files, {count} directories", folders.len() - count));
    }
    if meta.is_file() {
        let extension = path.extension().map(|ending| format!(".{}", ending.to_string_lossy()));
        lines.push(format!("Extension: {}", one_line(extension.as_deref().unwrap_or("(none)"))));
        if let Some((file, start)) = (!os::is_remote(&meta)).then(|| open(path).ok()).flatten() {
            lines.push(match survey(&file, &start, None) {
                Content::Binary(format) => {
                    format!("Binary: {}", format.unwrap_or("unknown format"))
                }
                Content::Text(form) => match line_end(form, &start) {
                    Some(ends) => format!("Encoding: {form}, {}", ends.name()),
                    None => format!("Encoding: {form}"),
                },
            });
        }
    }
    lines.extend(path.read_link().ok().map(|target| format!("Link target: {}", show(&target))));
    Ok(lines.join("\n"))
}

fn time(time: io::Result<SystemTime>) -> String {
    let stamp = time.ok().and_then(|time| jiff::Timestamp::try_from(time).ok());
    stamp.map_or("unknown".into(), |stamp| {
        format!("{stamp:.0}").replace('T', " ").replace('Z', " UTC")
    })
}
