//! How paths, sizes and failures read in a result.

use std::io::{self, ErrorKind};
use std::path::Path;

use deskrein_core::text::{nearest, quote};
use deskrein_core::{Code, Error, Result};

use crate::os;

/// `text` as it is, or quoted if it could break or reorder the line that it stands in.
pub fn one_line(text: &str) -> String {
    let odd =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if text.contains(odd) { quote(text) } else { text.to_owned() }
}

/// A path as people write it.
pub fn show(path: &Path) -> String {
    let text = path.to_string_lossy();
    if let Some(share) = text.strip_prefix(r"\\?\UNC\") {
        return one_line(&format!(r"\\{share}"));
    }
    let drive = text.strip_prefix(r"\\?\").filter(|rest| rest.get(1..2) == Some(":"));
    one_line(drive.unwrap_or(&text))
}

/// A number with commas between its thousands.
pub fn thousands(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", thousands(number / 1000), number % 1000),
    }
}

/// A size in the largest unit that it fills.
pub fn size(bytes: u64) -> String {
    match bytes.checked_ilog(1024).unwrap_or(0).min(4) {
        0 => format!("{bytes} B"),
        power => {
            let unit = ["KB", "MB", "GB", "TB"][power as usize - 1];
            format!("{:.1} {unit}", bytes as f64 / 1024_f64.powf(power.into()))
        }
    }
}

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with("ch") => "es",
        _ => "s",
    };
    format!("{number} {noun}{ending}")
}

/// The failure for a path that is not there, with the neighbour that may have been meant.
pub fn not_found(path: &Path) -> Error {
    let mut message = format!("Not found: {}.", show(path));
    let missing = path.ancestors().take_while(|p| p.symlink_metadata().is_err()).last();
    if let Some((missing, folder)) = missing.and_then(|p| Some((p, p.parent()?))) {
        let entries = folder.read_dir().into_iter().flatten().flatten().take(2000);
        let names: Vec<String> = entries.filter_map(|e| e.file_name().into_string().ok()).collect();
        let given = missing.file_name().unwrap_or_default().to_string_lossy();
        if missing != path {
            message += &format!(" There is no folder {}.", show(missing));
        }
        if let Some(name) = nearest(&given, names.iter().map(String::as_str)) {
            message += &format!(" The nearest name there is {}.", quote(name));
        }
    } else if let Ok(target) = path.read_link() {
        message += &format!(" It is a link to {}, which is missing.", show(&target));
    }
    Error::new(Code::NotFound, message)
}

/// Names the attempt and the path in a failure of the system.
pub trait Attempt<T> {
    /// `verb` reads like `write`.
    fn to(self, verb: &str, path: &Path) -> Result<T>;
}

impl<T> Attempt<T> for io::Result<T> {
    fn to(self, verb: &str, path: &Path) -> Result<T> {
        self.map_err(|cause| {
            let mut error = Error::io(format_args!("{verb} {}", show(path)), &cause);
            match cause.kind() {
                ErrorKind::NotFound if !path.exists() => return not_found(path),
                ErrorKind::AlreadyExists => error.code = Code::AlreadyExists,
                _ if os::may_be_in_use(&cause) => {
                    error.message += " Another program may have it open, or it needs more rights.";
                }
                _ => {}
            }
            error
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_as_people_write_them() {
        assert_eq!([0, 999, 1_002_030].map(thousands), ["0", "999", "1,002,030"]);
        assert_eq!([0, 1023, 1229, 5 << 30].map(size), ["0 B", "1023 B", "1.2 KB", "5.0 GB"]);
    }

    #[test]
    fn a_path_loses_its_verbatim_prefix_and_stays_on_one_line() {
        assert_eq!(show(Path::new(r"\\?\C:\a b")), r"C:\a b");
        assert_eq!(show(Path::new(r"\\?\UNC\host\share\a")), r"\\host\share\a");
        assert_eq!(show(Path::new("a\n[error]")), r#""a\n[error]""#);
    }
}
