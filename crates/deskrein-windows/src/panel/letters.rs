//! Letters by GDI, which shapes every script and finds a font for it.

use std::collections::HashMap;

use deskrein_core::Result;
use deskrein_panel::{Font, Mask, Typeface};
use windows::Win32::Foundation::{COLORREF, RECT};
use windows::Win32::Graphics::Gdi::*;
use windows::Win32::UI::HiDpi::SystemParametersInfoForDpi;
use windows::Win32::UI::WindowsAndMessaging::{NONCLIENTMETRICSW, SPI_GETNONCLIENTMETRICS};
use windows::core::Owned;

use crate::system::refused;

/// A bitmap that GDI and we can both draw on. It starts black.
pub struct Canvas {
    pub context: HDC,
    bitmap: Owned<HBITMAP>,
    bits: *mut u32,
    length: usize,
}

impl Canvas {
    pub fn new(width: i32, height: i32) -> Result<Self> {
        let header = BITMAPINFOHEADER {
            biSize: size_of::<BITMAPINFOHEADER>() as u32,
            biWidth: width,
            biHeight: -height,
            biPlanes: 1,
            biBitCount: 32,
            ..Default::default()
        };
        let (info, mut bits) =
            (BITMAPINFO { bmiHeader: header, ..Default::default() }, std::ptr::null_mut());
        // SAFETY: both pointers are to locals. The context is deleted before the bitmap in it.
        unsafe {
            let bitmap = CreateDIBSection(None, &info, DIB_RGB_COLORS, &mut bits, None, 0);
            let bitmap = Owned::new(bitmap.map_err(|cause| refused("make a picture", &cause))?);
            let length = width as usize * height as usize;
            let canvas =
                Self { context: CreateCompatibleDC(None), bitmap, bits: bits.cast(), length };
            SelectObject(canvas.context, (*canvas.bitmap).into());
            Ok(canvas)
        }
    }

    pub fn pixels(&mut self) -> &mut [u32] {
        // SAFETY: `bits` is the bitmap's memory, of this length, and GDI is done with it.
        unsafe {
            let _ = GdiFlush();
            std::slice::from_raw_parts_mut(self.bits, self.length)
        }
    }
}

impl Drop for Canvas {
    fn drop(&mut self) {
        // SAFETY: the context is ours.
        let _ = unsafe { DeleteDC(self.context) };
    }
}

/// The font of the system's message boxes, at `dpi`.
pub fn message_font(dpi: u32) -> LOGFONTW {
    let size = size_of::<NONCLIENTMETRICSW>() as u32;
    let mut metrics = NONCLIENTMETRICSW { cbSize: size, ..Default::default() };
    let into = Some((&raw mut metrics).cast());
    // SAFETY: writes to a local that states its size. On failure the font is GDI's default.
    let _ = unsafe { SystemParametersInfoForDpi(SPI_GETNONCLIENTMETRICS.0, size, into, 0, dpi) };
    metrics.lfMessageFont
}

pub fn create_font(description: LOGFONTW) -> Owned<HFONT> {
    // SAFETY: reads a local, and the font is ours.
    unsafe { Owned::new(CreateFontIndirectW(&description)) }
}

/// Draws `text` into `place`, or with `DT_CALCRECT` gives the room that it needs.
pub fn draw_text(
    canvas: &Canvas,
    font: HFONT,
    text: &str,
    mut place: RECT,
    how: DRAW_TEXT_FORMAT,
) -> RECT {
    let mut units: Vec<u16> = text.encode_utf16().collect();
    if units.is_empty() {
        return RECT::default();
    }
    // SAFETY: the slice and rectangle are locals, and the font is taken out again.
    unsafe {
        let before = SelectObject(canvas.context, font.into());
        SetTextColor(canvas.context, COLORREF(0xff_ffff));
        SetBkMode(canvas.context, TRANSPARENT);
        DrawTextW(canvas.context, &mut units, &mut place, how | DT_NOPREFIX);
        SelectObject(canvas.context, before);
    }
    place
}

pub struct Letters {
    ruler: Canvas,
    fonts: HashMap<Font, Owned<HFONT>>,
}

impl Letters {
    pub fn new() -> Result<Self> {
        Ok(Self { ruler: Canvas::new(1, 1)?, fonts: HashMap::new() })
    }

    fn font(&mut self, font: Font) -> HFONT {
        **self.fonts.entry(font).or_insert_with(|| {
            let weight = if font.bold { FW_BOLD } else { FW_NORMAL }.0 as i32;
            // ClearType's three channels are averaged, which is smoother than GDI's own grey.
            let quality = CLEARTYPE_QUALITY;
            create_font(LOGFONTW {
                lfHeight: -font.size,
                lfWeight: weight,
                lfQuality: quality,
                ..message_font(96)
            })
        })
    }
}

impl Typeface for Letters {
    fn width(&mut self, text: &str, font: Font) -> i32 {
        let font = self.font(font);
        draw_text(&self.ruler, font, text, RECT::default(), DT_SINGLELINE | DT_CALCRECT).right
    }

    fn line(&mut self, text: &str, font: Font) -> Mask {
        let (width, height) = (self.width(text, font), font.height());
        let Ok(mut canvas) = Canvas::new(width, height) else {
            return Mask { width: 0, height, coverage: Vec::new() };
        };
        let whole = RECT { left: 0, top: 0, right: width, bottom: height };
        draw_text(&canvas, self.font(font), text, whole, DT_SINGLELINE | DT_VCENTER);
        let grey =
            |pixel: &u32| (((pixel & 0xff) + (pixel >> 8 & 0xff) + (pixel >> 16 & 0xff)) / 3) as u8;
        Mask { width, height, coverage: canvas.pixels().iter().map(grey).collect() }
    }
}
