//! The clipboard as Linux apps understand it, over any display server's selection.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use deskrein_core::backend::{Clip, ClipKind, Clipboard, RawFormat};
use deskrein_core::{Cancel, Code, Error, Result, Signal};

/// The first two are UTF-8 whatever the locale.
const TEXT: [&str; 3] = ["text/plain;charset=utf-8", "UTF8_STRING", "text/plain"];
const LATIN_1: &str = "STRING";
const HTML: &str = "text/html";
const PNG: &str = "image/png";
const URIS: &str = "text/uri-list";
/// What the file managers of GNOME, Xfce and Cinnamon paste.
const COPIED_FILES: &str = "x-special/gnome-copied-files";
/// Clipboard histories leave out content that has this format.
const NO_HISTORY: &str = "x-kde-passwordManagerHint";

/// A display server's clipboard: bytes by the name of their format.
pub(crate) trait Selection: Send + Sync {
    /// The formats of the content; none if it is empty.
    fn formats(&self, cancel: &Cancel) -> Result<Vec<String>>;

    /// The content in `format`, or `None` if its owner refuses. Over `most` bytes is [`too_large`].
    fn read(&self, format: &str, most: usize, cancel: &Cancel) -> Result<Option<RawFormat>>;

    /// Serves `formats` until another app copies, and raises `fetched` after each that was fetched.
    /// With none it empties the clipboard. A `detail` of 0 means plain bytes.
    fn offer(&self, formats: Vec<RawFormat>, fetched: Signal) -> Result<()>;

    /// Whether the last offer still stands.
    fn is_ours(&self) -> Result<bool>;
}

pub(crate) fn too_large() -> Error {
    let message = format!("The clipboard holds over {} MB.", RawFormat::MOST_BYTES >> 20);
    Error::new(Code::TooLarge, message)
}

/// A [`Selection`] as a back end's clipboard.
pub(crate) struct Mime<S>(pub S);

fn uri(path: &Path) -> String {
    let escaped = |&byte: &u8| match byte {
        b'/' | b'-' | b'.' | b'_' | b'~' => char::from(byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    format!("file://{}", path.as_os_str().as_bytes().iter().map(escaped).collect::<String>())
}

fn path(uri: &str) -> Option<PathBuf> {
    let rest = uri.trim().strip_prefix("file://")?;
    let mut pieces = rest[rest.find('/')?..].split('%');
    let mut bytes = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        let (digits, rest) = piece.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(digits, 16).ok()?);
        bytes.extend(rest.as_bytes());
    }
    Some(OsString::from_vec(bytes).into())
}

fn raw(name: &str, bytes: impl Into<Vec<u8>>) -> RawFormat {
    RawFormat { name: name.into(), detail: 0, bytes: bytes.into() }
}

fn formats_of(clip: &Clip) -> Vec<RawFormat> {
    match clip {
        Clip::Text(text) => {
            let latin: Vec<u8> = text.chars().map(|c| u8::try_from(c).unwrap_or(b'?')).collect();
            TEXT.iter().map(|name| raw(name, &**text)).chain([raw(LATIN_1, latin)]).collect()
        }
        // Without a charset, LibreOffice and Firefox take the bytes for Latin-1.
        Clip::Html(html) if !html.is_ascii() => {
            let head = r#"<meta http-equiv="content-type" content="text/html; charset=utf-8">"#;
            vec![raw(HTML, format!("{head}{html}"))]
        }
        Clip::Html(html) => vec![raw(HTML, &**html)],
        Clip::Png(png) => vec![raw(PNG, &**png)],
        Clip::Files(files) => {
            let uris: Vec<String> = files.iter().map(|file| uri(file)).collect();
            vec![
                raw(URIS, uris.join("\r\n") + "\r\n"),
                raw(COPIED_FILES, format!("copy\n{}", uris.join("\n"))),
            ]
        }
    }
}

/// Old Firefox gives HTML as UTF-16 with a byte order mark.
fn decode(format: &RawFormat) -> String {
    match format.name.as_str() {
        LATIN_1 => format.bytes.iter().copied().map(char::from).collect(),
        _ => encoding_rs::UTF_8.decode(&format.bytes).0.into_owned(),
    }
}

impl<S: Selection> Clipboard for Mime<S> {
    fn get(&self, kind: ClipKind, cancel: &Cancel) -> Result<Option<Clip>> {
        let wanted: &[&str] = match kind {
            ClipKind::Text => &[TEXT[0], TEXT[1], TEXT[2], LATIN_1],
            ClipKind::Html => &[HTML],
            ClipKind::Png => &[PNG],
            ClipKind::Files => &[URIS, COPIED_FILES],
        };
        let offered = self.0.formats(cancel)?;
        for name in wanted {
            let Some(name) = offered.iter().find(|it| it.eq_ignore_ascii_case(name)) else {
                continue;
            };
            let Some(found) = self.0.read(name, RawFormat::MOST_BYTES, cancel)? else { continue };
            return Ok(match kind {
                ClipKind::Text => Some(Clip::Text(decode(&found))),
                ClipKind::Html => Some(Clip::Html(decode(&found))),
                ClipKind::Png => Some(Clip::Png(found.bytes)),
                ClipKind::Files => {
                    let files: Vec<_> = decode(&found).lines().filter_map(path).collect();
                    (!files.is_empty()).then_some(Clip::Files(files))
                }
            });
        }
        Ok(None)
    }

    fn set(&self, clips: &[Clip], passing: bool) -> Result<Option<Signal>> {
        let hint = passing.then(|| raw(NO_HISTORY, "secret"));
        let fetched = Signal::default();
        self.0.offer(clips.iter().flat_map(formats_of).chain(hint).collect(), fetched.clone())?;
        Ok(Some(fetched))
    }

    fn is_unchanged(&self) -> Result<bool> {
        self.0.is_ours()
    }

    fn save(&self, cancel: &Cancel) -> Result<Vec<RawFormat>> {
        let (mut saved, mut room) = (Vec::<RawFormat>::new(), RawFormat::MOST_BYTES);
        for name in self.0.formats(cancel)? {
            if saved.iter().all(|format| format.name != name)
                && let Some(format) = self.0.read(&name, room, cancel)?
            {
                room = room.saturating_sub(format.bytes.len());
                saved.push(format);
            }
        }
        Ok(saved)
    }

    fn restore(&self, formats: Vec<RawFormat>) -> Result<()> {
        self.0.offer(formats, Signal::default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_with_any_byte_comes_back_from_its_uri() {
        let odd = PathBuf::from(OsString::from_vec([b'/'].into_iter().chain(1..=255).collect()));
        assert!(uri(&odd).bytes().all(|byte| byte.is_ascii_graphic()));
        assert_eq!(path(&uri(&odd)), Some(odd));
        assert_eq!(path("file://host/a%20é\r"), Some("/a é".into()));
        for other in ["copy", "https://example.com/a", "file:///a%2", "file:///%é"] {
            assert_eq!(path(other), None);
        }
    }
}
