//! The clipboard in all its formats. Reading one may wait for its owner, so all runs on errands.

use std::cell::RefCell;
use std::io::Cursor;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc;
use std::time::Duration;

use deskrein_core::backend::{Clip, ClipKind, Clipboard, RawFormat};
use deskrein_core::{Cancel, Code, Error, Result, Signal, comes_true};
use image::codecs::bmp::BmpDecoder;
use image::{DynamicImage, ImageFormat};
use windows::Win32::Foundation::{GlobalFree, HANDLE, HGLOBAL, HWND, LPARAM, LRESULT, WPARAM};
use windows::Win32::Graphics::Gdi::{GetEnhMetaFileBits, HENHMETAFILE, SetEnhMetaFileBits};
use windows::Win32::System::DataExchange::*;
use windows::Win32::System::Memory::{
    GMEM_MOVEABLE, GlobalAlloc, GlobalLock, GlobalSize, GlobalUnlock,
};
use windows::Win32::UI::WindowsAndMessaging::*;
use windows::core::{HSTRING, w};

use crate::rules::clipboard::*;
use crate::rules::text::with_crlf;
use crate::system::deadline::Errands;
use crate::system::hwnd::Hwnd;
use crate::system::refused;

const DIB: u32 = 8;
const UNICODE_TEXT: u32 = 13;
const METAFILE: u32 = 14;
const FILES: u32 = 15;
const HTML: &str = "HTML Format";
const PNG: &str = "PNG";
const DROPEFFECT_COPY: u32 = 1;
/// These name an object in the process that copied, which ends with its ownership.
const OF_THE_OWNER: [&str; 2] = ["DataObject", "Ole Private Data"];

const PATIENCE: Duration = Duration::from_secs(10);
/// How long another app may keep the clipboard open.
const OPEN_PATIENCE: Duration = Duration::from_secs(3);
static ERRANDS: Errands = Errands::new(8);

type Format = (u32, Vec<u8>);

thread_local! {
    /// What the window of this thread has promised, and what it raises on giving any of that.
    static PROMISED: RefCell<(Vec<Format>, Signal)> = RefCell::default();
}

/// The clipboard of this session.
#[derive(Default)]
pub struct Board {
    /// The window that made our last offer, and the clipboard's count of changes after that.
    owner: AtomicU32,
    sequence: AtomicU32,
}

fn slow() -> Error {
    Error::new(
        Code::Timeout,
        "The app that holds the clipboard does not answer. Copy something else.",
    )
}

fn registered(name: &str) -> u32 {
    // SAFETY: the name outlives the call.
    unsafe { RegisterClipboardFormatW(&HSTRING::from(name)) }
}

/// Keeps the clipboard open.
struct Open;

impl Open {
    fn by(window: Option<HWND>) -> Result<Self> {
        // SAFETY: takes only a handle.
        let opened = comes_true(OPEN_PATIENCE, || unsafe { OpenClipboard(window) }.is_ok());
        if opened {
            Ok(Self)
        } else {
            Err(Error::new(Code::Timeout, "Another app keeps the clipboard open. Try again."))
        }
    }

    /// The content in `format`, which is memory or a metafile.
    fn read(&self, format: u32, most: usize) -> Result<Option<Vec<u8>>> {
        // SAFETY: the handle is the clipboard's while that is open, and the length is its own.
        unsafe {
            let Ok(HANDLE(handle)) = GetClipboardData(format) else { return Ok(None) };
            let (memory, metafile) = (HGLOBAL(handle), HENHMETAFILE(handle));
            let size = if format == METAFILE {
                GetEnhMetaFileBits(metafile, None) as usize
            } else {
                GlobalSize(memory)
            };
            if size > most {
                let message =
                    format!("The clipboard holds over {} MB.", RawFormat::MOST_BYTES >> 20);
                return Err(Error::new(Code::TooLarge, message));
            } else if format == METAFILE {
                let mut bytes = vec![0; size];
                return Ok((GetEnhMetaFileBits(metafile, Some(&mut bytes)) > 0).then_some(bytes));
            }
            let start = GlobalLock(memory).cast::<u8>();
            let bytes =
                (!start.is_null()).then(|| std::slice::from_raw_parts(start, size).to_vec());
            let _ = GlobalUnlock(memory);
            Ok(bytes)
        }
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        // SAFETY: takes nothing.
        let _ = unsafe { CloseClipboard() };
    }
}

/// Hands one format to the clipboard, which is open or has asked for it.
fn put((format, bytes): &Format) -> windows::core::Result<()> {
    // SAFETY: the memory is as long as the bytes, and is the clipboard's once that has taken it.
    unsafe {
        if *format == METAFILE {
            return SetClipboardData(METAFILE, Some(HANDLE(SetEnhMetaFileBits(bytes).0))).map(drop);
        }
        let memory = GlobalAlloc(GMEM_MOVEABLE, bytes.len().max(1))?;
        let start = GlobalLock(memory).cast::<u8>();
        if !start.is_null() {
            start.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            let _ = GlobalUnlock(memory);
        }
        SetClipboardData(*format, Some(HANDLE(memory.0)))
            .map(drop)
            .inspect_err(|_| drop(GlobalFree(Some(memory))))
    }
}

extern "system" fn procedure(window: HWND, message: u32, w: WPARAM, l: LPARAM) -> LRESULT {
    match message {
        WM_RENDERFORMAT => PROMISED.with_borrow(|(formats, fetched)| {
            let _ = formats.iter().find(|format| format.0 as usize == w.0).map(put);
            fetched.raise();
        }),
        // SAFETY: takes a number.
        WM_DESTROYCLIPBOARD => unsafe { PostQuitMessage(0) },
        // SAFETY: passes on what the system gave.
        _ => return unsafe { DefWindowProcW(window, message, w, l) },
    }
    LRESULT(0)
}

/// Replaces the content. Of `promised` it gives only the names, and the bytes once an app asks.
fn take_over(window: HWND, given: &[Format], promised: &[Format]) -> Result<()> {
    let _open = Open::by(Some(window))?;
    let fill = || {
        // SAFETY: takes nothing.
        unsafe { EmptyClipboard() }?;
        for (format, _) in promised {
            // SAFETY: takes no pointer. A promise gives null, which looks like a failure.
            let _ = unsafe { SetClipboardData(*format, None) };
        }
        // One format that Windows refuses must not cost the others.
        given.iter().map(put).fold(Ok(()), windows::core::Result::and)
    };
    fill().map_err(|cause| refused("set the clipboard", &cause))
}

impl Board {
    /// Offers formats from a window of their own, which lives for as long as it has promises to keep.
    fn offer(&self, given: Vec<Format>, promised: Vec<Format>, fetched: Signal) -> Result<()> {
        let (sender, outcome) = mpsc::channel();
        // SAFETY: the class is the system's, the procedure has its signature, and the rest are locals.
        let own = move || unsafe {
            let (plain, parent) = (WINDOW_STYLE(0), Some(HWND_MESSAGE));
            let window = CreateWindowExW(
                WS_EX_LEFT,
                w!("Static"),
                None,
                plain,
                0,
                0,
                0,
                0,
                parent,
                None,
                None,
                None,
            );
            let window = match window {
                Ok(window) => window,
                Err(cause) => return drop(sender.send(Err(refused("make a window", &cause)))),
            };
            SetWindowLongPtrW(window, GWLP_WNDPROC, procedure as *const () as _);
            PROMISED.set((promised.clone(), fetched));
            let taken = take_over(window, &given, &promised);
            let stays = taken.is_ok() && !promised.is_empty();
            let mut message = MSG::default();
            if !stays {
                let _ = DestroyWindow(window);
            }
            let _ = sender.send(taken.map(|()| if stays { window.0 as u32 } else { 0 }));
            while stays && GetMessageW(&mut message, None, 0, 0).0 > 0 {
                DispatchMessageW(&message);
            }
        };
        std::thread::Builder::new()
            .spawn(own)
            .map_err(|cause| Error::io("start a thread", &cause))?;
        self.owner.store(outcome.recv_timeout(PATIENCE).map_err(|_| slow())??, Ordering::Relaxed);
        // SAFETY: takes nothing.
        self.sequence.store(unsafe { GetClipboardSequenceNumber() }, Ordering::Relaxed);
        Ok(())
    }
}

fn formats_of(clip: &Clip, for_pasting: bool) -> Vec<Format> {
    match clip {
        Clip::Text(text) if for_pasting => vec![(UNICODE_TEXT, wide_bytes(&with_crlf(text)))],
        Clip::Text(text) => vec![(UNICODE_TEXT, wide_bytes(text))],
        Clip::Html(html) => vec![(registered(HTML), html_bytes(html))],
        Clip::Png(png) => {
            let picture = image::load_from_memory(png).ok().map(DynamicImage::into_rgba8);
            let bitmap = picture.map(|it| (DIB, bitmap_bytes(it.width(), it.height(), &it)));
            [(registered(PNG), png.clone())].into_iter().chain(bitmap).collect()
        }
        Clip::Files(files) => {
            let paths: Vec<String> =
                files.iter().map(|file| file.to_string_lossy().into()).collect();
            let copy = (registered("Preferred DropEffect"), DROPEFFECT_COPY.to_le_bytes().into());
            vec![(FILES, files_bytes(&paths)), copy]
        }
    }
}

fn png_of(bitmap: Vec<u8>) -> Option<Vec<u8>> {
    let picture =
        DynamicImage::from_decoder(BmpDecoder::new_without_file_header(Cursor::new(bitmap)).ok()?);
    let mut png = Cursor::new(Vec::new());
    picture.ok()?.write_to(&mut png, ImageFormat::Png).ok().map(|()| png.into_inner())
}

fn with_open<T: Send + 'static>(
    cancel: &Cancel,
    work: impl FnOnce(&Open) -> Result<T> + Send + 'static,
) -> Result<T> {
    cancel.check()?;
    ERRANDS.run(PATIENCE, || work(&Open::by(None)?)).ok_or_else(slow)?
}

impl Clipboard for Board {
    fn get(&self, kind: ClipKind, cancel: &Cancel) -> Result<Option<Clip>> {
        with_open(cancel, move |open| {
            let read = |format| open.read(format, RawFormat::MOST_BYTES);
            Ok(match kind {
                ClipKind::Text => read(UNICODE_TEXT)?.map(|bytes| Clip::Text(text_in(&bytes))),
                ClipKind::Html => read(registered(HTML))?.map(|bytes| Clip::Html(html_in(&bytes))),
                ClipKind::Png => match read(registered(PNG))? {
                    None => read(DIB)?.and_then(png_of).map(Clip::Png),
                    png => png.map(Clip::Png),
                },
                ClipKind::Files => {
                    let paths =
                        read(FILES)?.and_then(|bytes| files_in(&bytes)).filter(|it| !it.is_empty());
                    paths.map(|paths| Clip::Files(paths.into_iter().map(Into::into).collect()))
                }
            })
        })
    }

    fn set(&self, clips: &[Clip], passing: bool) -> Result<Option<Signal>> {
        let (formats, fetched) =
            (clips.iter().flat_map(|clip| formats_of(clip, passing)).collect(), Signal::default());
        if !passing {
            return self.offer(formats, Vec::new(), fetched).map(|()| None);
        }
        let no_history = (registered("ExcludeClipboardContentFromMonitorProcessing"), vec![0; 4]);
        self.offer(vec![no_history], formats, fetched.clone()).map(|()| Some(fetched))
    }

    fn is_unchanged(&self) -> Result<bool> {
        // SAFETY: neither takes anything.
        let (owner, sequence) =
            unsafe { (GetClipboardOwner().ok().and_then(Hwnd::new), GetClipboardSequenceNumber()) };
        Ok(match Hwnd::numbered(self.owner.load(Ordering::Relaxed).cast_signed()) {
            // Keeping a promise may count as a change.
            Some(ours) => owner == Some(ours),
            None => sequence == self.sequence.load(Ordering::Relaxed),
        })
    }

    fn save(&self, cancel: &Cancel) -> Result<Vec<RawFormat>> {
        with_open(cancel, |open| {
            // SAFETY: takes a number.
            let has = |format| unsafe { IsClipboardFormatAvailable(format) }.is_ok();
            if has(registered("FileGroupDescriptorW")) && !has(FILES) {
                let message = "It holds files that only their app can give, such as attachments.";
                return Err(Error::unsupported(message));
            }
            // SAFETY: takes a number.
            let next =
                |&last: &u32| Some(unsafe { EnumClipboardFormats(last) }).filter(|it| *it != 0);
            let (mut saved, mut room, owners) =
                (Vec::new(), RawFormat::MOST_BYTES, OF_THE_OWNER.map(registered));
            for format in std::iter::successors(next(&0), next) {
                // Handles of drawing objects. Windows makes the usual ones again from DIB and METAFILE.
                let is_handle =
                    matches!(format, 2 | 3 | 9 | 0x80 | 0x82 | 0x83 | 0x8e | 0x200..=0x3ff);
                if !is_handle
                    && !owners.contains(&format)
                    && let Some(bytes) = open.read(format, room)?
                {
                    room -= bytes.len();
                    saved.push(RawFormat {
                        name: format.to_string(),
                        detail: format.into(),
                        bytes,
                    });
                }
            }
            Ok(saved)
        })
    }

    fn restore(&self, formats: Vec<RawFormat>) -> Result<()> {
        let formats = formats.into_iter().map(|format| (format.detail as u32, format.bytes));
        self.offer(formats.collect(), Vec::new(), Signal::default())
    }
}
