//! What the clipboard holds, as a caller gives and reads it: text, HTML, a picture or a list of files.

use std::io::Cursor;
use std::path::{Path, PathBuf};

use deskrein_core::backend::{Clip, ClipKind, Clipboard};
use deskrein_core::{Cancel, Code, Delivery, Error, Result, text};
use image::{DynamicImage, ExtendedColorType, ImageFormat};

use crate::paging;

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
        Ok(Self::of_image(image))
    }

    fn of_image(image: DynamicImage) -> Self {
        let (width, height) = (image.width(), image.height());
        Self::Image(Picture { width, height, rgba: image.into_rgba8().into_raw() })
    }

    /// `files`, each of which must exist.
    pub fn files(files: Vec<PathBuf>) -> Result<Self> {
        match files.iter().find(|file| !file.exists()) {
            Some(missing) => {
                let name = text::quote(&missing.to_string_lossy());
                Err(Error::new(Code::NotFound, format!("There is no file {name}.")))
            }
            None => Ok(Self::Files(files)),
        }
    }

    /// Its forms for a clipboard, the richest first.
    pub fn clips(&self) -> Result<Vec<Clip>> {
        Ok(match self {
            Self::Text(text) => vec![Clip::Text(text.clone())],
            Self::Html(html, plain) => {
                let plain = plain.clone().map_or_else(|| crate::scrape::plain_text(html), Ok)?;
                vec![Clip::Html(html.clone()), Clip::Text(plain)]
            }
            Self::Files(files) => vec![Clip::Files(files.clone())],
            Self::Image(Picture { width, height, rgba }) => {
                let (mut png, colour) = (Cursor::new(Vec::new()), ExtendedColorType::Rgba8);
                image::write_buffer_with_format(
                    &mut png,
                    rgba,
                    *width,
                    *height,
                    colour,
                    ImageFormat::Png,
                )
                .map_err(|cause| {
                    Error::invalid(format!("The picture cannot be copied: {cause}."))
                })?;
                vec![Clip::Png(png.into_inner())]
            }
        })
    }

    /// What a result calls it, without any of it.
    pub fn summary(&self) -> String {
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

fn read(clipboard: &dyn Clipboard, kind: ClipKind, cancel: &Cancel) -> Result<Option<Content>> {
    Ok(clipboard.get(kind, cancel)?.and_then(|clip| match clip {
        Clip::Text(text) => Some(Content::Text(text)),
        Clip::Html(html) => Some(Content::Html(html, None)),
        Clip::Files(files) => Some(Content::Files(files)),
        Clip::Png(png) => image::load_from_memory(&png).ok().map(Content::of_image),
    }))
}

/// The content as `kind`, or else in the plainest form that there is. `None` if it is empty.
pub fn get(
    clipboard: &dyn Clipboard,
    kind: Option<ClipKind>,
    cancel: &Cancel,
) -> Result<Option<Content>> {
    let plainest_first = [ClipKind::Text, ClipKind::Files, ClipKind::Png, ClipKind::Html];
    for tried in kind.into_iter().chain(plainest_first) {
        match read(clipboard, tried, cancel)? {
            Some(other) if kind.is_some_and(|kind| kind != tried) => {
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
}

/// Replaces the content, and says whether reading it back gave the same.
pub fn set(
    clipboard: &dyn Clipboard,
    content: &Content,
    cancel: &Cancel,
) -> Result<(String, Delivery)> {
    clipboard.set(&content.clips()?, false)?;
    let kind = match content {
        Content::Text(_) => ClipKind::Text,
        Content::Html(..) => ClipKind::Html,
        Content::Image(_) => ClipKind::Png,
        Content::Files(_) => ClipKind::Files,
    };
    let same = match (read(clipboard, kind, cancel), content) {
        (Ok(Some(Content::Html(back, _))), Content::Html(html, _)) => back.contains(html),
        (back, _) => back.is_ok_and(|back| back.as_ref() == Some(content)),
    };
    let delivery = if same { Delivery::Verified } else { Delivery::Unverified };
    Ok((format!("Clipboard set to {}.", content.summary()), delivery))
}
