//! The clipboard: text, HTML, a picture or a list of files.

use std::path::{Path, PathBuf};
use std::time::Duration;

use arboard::{Clipboard, ImageData};
use deskrein_core::{Cancel, Code, Delivery, Error, Result, text};
use parking_lot::Mutex;

use crate::{deadline, paging};

/// Reading waits for the app that owns the clipboard, which may be frozen.
const PATIENCE: Duration = Duration::from_secs(10);
const SLOW: &str = "The app that holds the clipboard does not answer. Copy something else.";

/// On X11 the content lives in the process that set it, for as long as this is open.
static OPEN: Mutex<Option<Clipboard>> = Mutex::new(None);

/// A kind of content.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Plain text.
    Text,
    /// Formatted text.
    Html,
    /// A picture.
    Image,
    /// Files, as a file manager copies them.
    Files,
}

/// A picture, as rows of red, green, blue and alpha bytes.
#[derive(Clone, PartialEq, Eq)]
pub struct Picture {
    /// In pixels.
    pub width: u32,
    /// In pixels.
    pub height: u32,
    /// Four bytes to a pixel.
    pub rgba: Vec<u8>,
}

/// What the clipboard holds.
#[derive(Clone, PartialEq, Eq)]
pub enum Content {
    /// Plain text.
    Text(String),
    /// Markup, and the text for apps that take none. That is made from the markup if absent.
    Html(String, Option<String>),
    /// A picture.
    Image(Picture),
    /// Absolute paths.
    Files(Vec<PathBuf>),
}

impl Content {
    /// The picture in a PNG or JPEG file.
    pub fn image_file(path: &Path) -> Result<Self> {
        let name = text::quote(&path.to_string_lossy());
        let reader = image::ImageReader::open(path).and_then(|file| file.with_guessed_format());
        let reader = reader.map_err(|cause| Error::io(format_args!("read {name}"), &cause))?;
        let image = reader.decode().map_err(|cause| {
            Error::invalid(format!("{name} is not a PNG or JPEG that can be read: {cause}."))
        })?;
        let (width, height) = (image.width(), image.height());
        Ok(Self::Image(Picture { width, height, rgba: image.into_rgba8().into_raw() }))
    }

    fn format(&self) -> Format {
        match self {
            Self::Text(_) => Format::Text,
            Self::Html(..) => Format::Html,
            Self::Image(_) => Format::Image,
            Self::Files(_) => Format::Files,
        }
    }

    fn summary(&self) -> String {
        match self {
            Self::Text(text) => format!("text of {} characters", text.chars().count()),
            Self::Html(html, _) => format!("HTML of {} characters", html.chars().count()),
            Self::Image(picture) => format!("an image of {}x{}", picture.width, picture.height),
            Self::Files(files) => format!("{} file(s)", files.len()),
        }
    }

    /// The text of a result, from character `offset` of the content.
    pub fn describe(&self, offset: usize) -> Result<String> {
        let (kind, page) = match self {
            Self::Text(text) => ("", paging::page(text, offset)?),
            Self::Html(html, _) => (" (html)", paging::page(html, offset)?),
            Self::Image(_) => (" (image)", self.summary()),
            Self::Files(files) => {
                let lines: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
                (" (files)", paging::page(&lines.join("\n"), offset)?)
            }
        };
        Ok(format!("Clipboard content{kind}:\n{page}"))
    }
}

fn failure(cause: arboard::Error) -> Error {
    match cause {
        arboard::Error::ClipboardOccupied => {
            Error::new(Code::Timeout, "Another app keeps the clipboard open. Try again.")
        }
        other => Error::new(Code::IoError, format!("The clipboard failed: {other}")),
    }
}

fn with_clipboard<T: Send + 'static>(
    cancel: &Cancel,
    work: impl FnOnce(&mut Clipboard) -> Result<T> + Send + 'static,
) -> Result<T> {
    deadline::within(PATIENCE, SLOW, cancel, || {
        // Work that waited out its caller must not change the clipboard later.
        let mut open = OPEN.try_lock_for(PATIENCE / 2).ok_or(Error::new(Code::Timeout, SLOW))?;
        let clipboard = match &mut *open {
            Some(clipboard) => clipboard,
            None => open.insert(Clipboard::new().map_err(|_| {
                let message = "There is no desktop to have a clipboard. On Linux, DISPLAY must \
                               name one in the server's environment.";
                Error::new(Code::DesktopUnavailable, message)
            })?),
        };
        let outcome = work(clipboard);
        if outcome.as_ref().is_err_and(|error| error.code == Code::IoError) {
            // The display may have gone; the next call connects again.
            *open = None;
        }
        outcome
    })
}

fn read(clipboard: &mut Clipboard, format: Format) -> Result<Option<Content>> {
    let content = match format {
        Format::Text => clipboard.get().text().map(Content::Text),
        Format::Html => clipboard.get().html().map(|html| Content::Html(html, None)),
        Format::Files => clipboard.get().file_list().map(Content::Files),
        Format::Image => clipboard.get().image().map(|image| {
            let (width, height) = (image.width as u32, image.height as u32);
            Content::Image(Picture { width, height, rgba: image.bytes.into_owned() })
        }),
    };
    match content {
        Ok(Content::Files(files)) if files.is_empty() => Ok(None),
        Ok(content) => Ok(Some(content)),
        Err(arboard::Error::ContentNotAvailable | arboard::Error::ConversionFailure) => Ok(None),
        // Some X11 programs answer a request for any format with the one that they have.
        Err(arboard::Error::Unknown { description }) if description.contains("incorrect type") => {
            Ok(None)
        }
        Err(cause) => Err(failure(cause)),
    }
}

/// The content in `format`, or else in the plainest that there is. `None` if it is empty.
pub fn get(format: Option<Format>, cancel: &Cancel) -> Result<Option<Content>> {
    with_clipboard(cancel, move |clipboard| {
        let plainest_first = [Format::Text, Format::Files, Format::Image, Format::Html];
        for tried in format.into_iter().chain(plainest_first) {
            match read(clipboard, tried)? {
                Some(other) if format.is_some_and(|format| format != tried) => {
                    let message = format!(
                        "The clipboard has nothing in that format. It holds {}; leave format out.",
                        other.summary()
                    );
                    return Err(Error::new(Code::NotFound, message));
                }
                Some(content) => return Ok(Some(content)),
                None => {}
            }
        }
        Ok(None)
    })
}

/// Replaces the content, and says whether reading it back gave the same.
pub fn set(content: Content, cancel: &Cancel) -> Result<(String, Delivery)> {
    if let Content::Files(files) = &content
        && let Some(missing) = files.iter().find(|file| !file.exists())
    {
        let name = text::quote(&missing.to_string_lossy());
        return Err(Error::new(Code::NotFound, format!("There is no file {name}.")));
    }
    with_clipboard(cancel, move |clipboard| {
        match &content {
            Content::Text(text) => clipboard.set().text(text),
            Content::Html(html, plain) => {
                let plain = plain.clone().map_or_else(|| crate::scrape::plain_text(html), Ok)?;
                clipboard.set().html(html, Some(&plain))
            }
            // There alone, setting files would leave the other formats as they were.
            Content::Files(files) if cfg!(windows) => {
                clipboard.clear().and_then(|()| clipboard.set().file_list(files))
            }
            Content::Files(files) => clipboard.set().file_list(files),
            Content::Image(Picture { width, height, rgba }) => {
                let (width, height) = (*width as usize, *height as usize);
                clipboard.set().image(ImageData { width, height, bytes: rgba.into() })
            }
        }
        .map_err(failure)?;
        let same = match (read(clipboard, content.format()), &content) {
            (Ok(Some(Content::Html(back, _))), Content::Html(html, _)) => back.contains(html),
            (back, _) => back.is_ok_and(|back| back.as_ref() == Some(&content)),
        };
        let delivery = if same { Delivery::Verified } else { Delivery::Unverified };
        Ok((format!("Clipboard set to {}.", content.summary()), delivery))
    })
}
