use std::path::PathBuf;

use crate::{Cancel, Error, Result, Signal};

/// One form of what is copied. A back end offers it in each format that its system has for that.
#[derive(Clone, PartialEq, Eq)]
pub enum Clip {
    /// Plain text.
    Text(String),
    /// A fragment of HTML.
    Html(String),
    /// A picture, as a PNG file.
    Png(Vec<u8>),
    /// Absolute paths, as a file manager copies them.
    Files(Vec<PathBuf>),
}

/// Which [`Clip`] to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClipKind {
    /// [`Clip::Text`].
    Text,
    /// [`Clip::Html`].
    Html,
    /// [`Clip::Png`].
    Png,
    /// [`Clip::Files`].
    Files,
}

/// One format of the clipboard, exactly as its owner gave it. Only the back end looks inside.
///
/// It may be a password, so this has no `Debug`.
#[derive(Clone, PartialEq, Eq)]
pub struct RawFormat {
    /// The system's name for the format: a MIME type, a target, a type identifier.
    pub name: String,
    /// What else the back end needs to put it back, such as the index of a pasteboard item.
    pub detail: u64,
    /// The content.
    pub bytes: Vec<u8>,
}

impl RawFormat {
    /// How many bytes all formats together may have. More is `TOO_LARGE`.
    pub const MOST_BYTES: usize = 256 << 20;
}

fn no_clipboard<T>() -> Result<T> {
    Err(Error::unsupported("deskrein cannot reach the clipboard of this desktop."))
}

/// The clipboard, in all its formats. An owner that does not answer is `TIMEOUT`.
pub trait Clipboard: Send + Sync {
    /// The content in one form, or `None` if it has no such form.
    fn get(&self, _kind: ClipKind, _cancel: &Cancel) -> Result<Option<Clip>> {
        no_clipboard()
    }

    /// Replaces the content with `clips`, which are forms of one thing, the richest first.
    ///
    /// With `passing`, it is marked for clipboard histories to leave out. Where the system tells
    /// when an app fetches it, the result is a signal that each finished fetch raises.
    fn set(&self, _clips: &[Clip], _passing: bool) -> Result<Option<Signal>> {
        no_clipboard()
    }

    /// Whether the content is still that of the last [`Clipboard::set`].
    fn is_unchanged(&self) -> Result<bool> {
        no_clipboard()
    }

    /// Every format of the content; none if it is empty.
    fn save(&self, _cancel: &Cancel) -> Result<Vec<RawFormat>> {
        no_clipboard()
    }

    /// Replaces the content with what [`Clipboard::save`] gave.
    fn restore(&self, _formats: Vec<RawFormat>) -> Result<()> {
        no_clipboard()
    }
}
