//! The pasteboard is a list of items, each with data in several types.

use std::fmt::Write;
use std::path::Path;

use deskrein_core::backend::{Clip, RawFormat};

pub const TEXT: &str = "public.utf8-plain-text";
pub const HTML: &str = "public.html";
pub const PNG: &str = "public.png";
pub const TIFF: &str = "public.tiff";
pub const FILE: &str = "public.file-url";
/// Clipboard histories leave out an item that has this type.
const TRANSIENT: &str = "org.nspasteboard.TransientType";
/// Password managers mark what they copy with this type.
const CONCEALED: &str = "org.nspasteboard.ConcealedType";
/// Without it, AppKit reads HTML as Latin-1.
const CHARSET: &str = "<meta charset=\"utf-8\">";

fn file_url(path: &Path) -> String {
    let mut url = String::from("file://");
    for &byte in path.as_os_str().as_encoded_bytes() {
        if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
            url.push(byte.into());
        } else {
            let _ = write!(url, "%{byte:02X}");
        }
    }
    url
}

/// The types for `clips`, with the index of their item as the detail. Each file is an item.
pub fn formats(clips: &[Clip], passing: bool) -> Vec<RawFormat> {
    let format = |name: &str, detail, bytes| RawFormat { name: name.into(), detail, bytes };
    let of_clip = |clip: &Clip| match clip {
        Clip::Text(text) => vec![format(TEXT, 0, text.clone().into())],
        Clip::Html(html) => vec![format(HTML, 0, [CHARSET, html].concat().into())],
        Clip::Png(png) => vec![format(PNG, 0, png.clone())],
        Clip::Files(paths) => paths
            .iter()
            .zip(0..)
            .map(|(path, item)| format(FILE, item, file_url(path).into()))
            .collect(),
    };
    let mark = passing.then(|| format(TRANSIENT, 0, Vec::new()));
    clips.iter().flat_map(of_clip).chain(mark).collect()
}

/// `formats` item by item, each in its order.
pub fn items(mut formats: Vec<RawFormat>) -> Vec<Vec<RawFormat>> {
    formats.sort_by_key(|format| format.detail);
    let mut items: Vec<Vec<RawFormat>> = Vec::new();
    for format in formats {
        match items.last_mut().filter(|item| item[0].detail == format.detail) {
            Some(item) => item.push(format),
            None => items.push(vec![format]),
        }
    }
    items
}

/// Whether `formats` are to be kept from the person's other devices, to which macOS sends what is
/// copied. Nothing tells whether their first owner did so, but for these marks.
pub fn stays_here(formats: &[RawFormat]) -> bool {
    formats.iter().any(|format| [TRANSIENT, CONCEALED].contains(&format.name.as_str()))
}

/// HTML as it was before [`formats`].
pub fn bare_html(html: &str) -> &str {
    html.strip_prefix(CHARSET).unwrap_or(html)
}

/// Whether a type can be put back. A promised file is written only when asked for, by its app.
pub fn is_kept(name: &str) -> bool {
    !name.contains("promised-file") && !name.contains("NSFilePromise")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_file_is_an_item_and_the_other_forms_join_the_first() {
        let files = Clip::Files(vec!["/a b/é#1%".into(), "/c".into()]);
        let items = items(formats(&[files, Clip::Text("x".into())], true));
        let names = |item: &Vec<RawFormat>| Vec::from_iter(item.iter().map(|it| it.name.clone()));
        assert_eq!(
            Vec::from_iter(items.iter().map(names)),
            [vec![FILE, TEXT, TRANSIENT], vec![FILE]]
        );
        assert_eq!(items[0][0].bytes, b"file:///a%20b/%C3%A9%231%25");
    }

    #[test]
    fn a_paste_and_a_password_that_is_put_back_go_to_no_other_device() {
        let text = |passing| formats(&[Clip::Text("x".into())], passing);
        let secret = RawFormat { name: CONCEALED.into(), detail: 0, bytes: Vec::new() };
        assert!(stays_here(&text(true)) && stays_here(&[secret]) && !stays_here(&text(false)));
    }

    #[test]
    fn html_names_its_charset_and_reads_back_without_it() {
        let written = formats(&[Clip::Html("<b>é</b>".into())], false).remove(0).bytes;
        let written = String::from_utf8(written).unwrap();
        assert!(written.starts_with("<meta charset"));
        assert_eq!(bare_html(&written), "<b>é</b>");
        assert!(is_kept(TIFF) && !is_kept("com.apple.pasteboard.promised-file-url"));
    }
}
