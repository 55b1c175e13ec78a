//! The general pasteboard. An app may hand over what it has copied only when asked, so each use has
//! a deadline.

use std::time::Duration;

use deskrein_core::backend::{Clip, ClipKind, Clipboard, RawFormat};
use deskrein_core::{Cancel, Code, Error, Result, Signal};
use objc2::rc::Retained;
use objc2::runtime::ProtocolObject;
use objc2_app_kit::{
    NSBitmapImageFileType, NSBitmapImageRep, NSPasteboard, NSPasteboardContentsOptions,
    NSPasteboardItem,
};
use objc2_foundation::{NSArray, NSData, NSDictionary, NSString, NSURL};
use parking_lot::Mutex;

use crate::rules::pasteboard::{self, FILE, HTML, PNG, TEXT, TIFF};
use crate::system::{aside, refused};

const PATIENCE: Duration = Duration::from_secs(10);
const OWNER: &str = "The app that holds the clipboard";

/// Holds the change count that our last content got.
#[derive(Default)]
pub struct Pasteboard(Mutex<Option<isize>>);

fn with_board<T: Send + 'static>(
    cancel: &Cancel,
    work: impl FnOnce(&NSPasteboard) -> Result<T> + Send + 'static,
) -> Result<T> {
    /// The object is shared, and not made for two threads at once.
    static TURN: Mutex<()> = Mutex::new(());
    aside(OWNER, PATIENCE, cancel, || {
        // Work that waited out its caller must not change the pasteboard later.
        let busy = || Error::new(Code::Timeout, format!("{OWNER} does not answer."));
        let _turn = TURN.try_lock_for(PATIENCE / 2).ok_or_else(busy)?;
        work(&NSPasteboard::generalPasteboard())
    })
}

fn png_of(tiff: &NSData) -> Option<Retained<NSData>> {
    let picture = NSBitmapImageRep::imageRepWithData(tiff)?;
    // SAFETY: there are no properties whose types could be wrong.
    unsafe {
        picture.representationUsingType_properties(NSBitmapImageFileType::PNG, &NSDictionary::new())
    }
}

fn read(board: &NSPasteboard, kind: ClipKind) -> Option<Clip> {
    let data = |name| board.dataForType(&NSString::from_str(name));
    let text = |name| Some(String::from_utf8_lossy(&data(name)?.to_vec()).into_owned());
    match kind {
        ClipKind::Text => text(TEXT).map(Clip::Text),
        ClipKind::Html => Some(Clip::Html(pasteboard::bare_html(&text(HTML)?).into())),
        ClipKind::Png => Some(Clip::Png(data(PNG).or_else(|| png_of(&*data(TIFF)?))?.to_vec())),
        ClipKind::Files => {
            // Finder names files by their numbers.
            let path = |item: Retained<NSPasteboardItem>| {
                let url = item.stringForType(&NSString::from_str(FILE))?;
                NSURL::URLWithString(&url)?.filePathURL()?.to_file_path()
            };
            let paths: Vec<_> = board.pasteboardItems()?.iter().filter_map(path).collect();
            (!paths.is_empty()).then_some(Clip::Files(paths))
        }
    }
}

fn read_all(board: &NSPasteboard) -> Result<Vec<RawFormat>> {
    let items = board.pasteboardItems().ok_or_else(|| refused("show what is on the clipboard"))?;
    let (mut formats, mut total) = (Vec::new(), 0);
    for (item, detail) in items.iter().zip(0..) {
        for name in item.types().iter().filter(|name| pasteboard::is_kept(&name.to_string())) {
            let Some(data) = item.dataForType(&name) else { continue };
            total += data.len();
            if total > RawFormat::MOST_BYTES {
                let most = RawFormat::MOST_BYTES >> 20;
                let message = format!("The clipboard holds over {most} MB, too much to put back.");
                return Err(Error::new(Code::TooLarge, message));
            }
            formats.push(RawFormat { name: name.to_string(), detail, bytes: data.to_vec() });
        }
    }
    Ok(formats)
}

/// Gives the new change count.
fn write(formats: Vec<RawFormat>) -> Result<isize> {
    with_board(&Cancel::default(), |board| {
        let item = |formats: Vec<RawFormat>| {
            let item = NSPasteboardItem::new();
            // It refuses the names from before type identifiers, which the system derives anew.
            for RawFormat { name, bytes, .. } in formats {
                item.setData_forType(&NSData::with_bytes(&bytes), &NSString::from_str(&name));
            }
            ProtocolObject::from_retained(item)
        };
        let mut reach = NSPasteboardContentsOptions::empty();
        reach.set(NSPasteboardContentsOptions::CurrentHostOnly, pasteboard::stays_here(&formats));
        let items: Vec<_> = pasteboard::items(formats).into_iter().map(item).collect();
        let count = board.prepareForNewContentsWithOptions(reach);
        let written = items.is_empty() || board.writeObjects(&NSArray::from_retained_slice(&items));
        written.then_some(count).ok_or_else(|| refused("write to the clipboard").after_sending())
    })
}

impl Clipboard for Pasteboard {
    fn get(&self, kind: ClipKind, cancel: &Cancel) -> Result<Option<Clip>> {
        with_board(cancel, move |board| Ok(read(board, kind)))
    }

    fn set(&self, clips: &[Clip], passing: bool) -> Result<Option<Signal>> {
        *self.0.lock() = Some(write(pasteboard::formats(clips, passing))?);
        Ok(None)
    }

    fn is_unchanged(&self) -> Result<bool> {
        let now = with_board(&Cancel::default(), |board| Ok(board.changeCount()))?;
        Ok(*self.0.lock() == Some(now))
    }

    fn save(&self, cancel: &Cancel) -> Result<Vec<RawFormat>> {
        with_board(cancel, read_all)
    }

    fn restore(&self, formats: Vec<RawFormat>) -> Result<()> {
        write(formats).map(drop)
    }
}
