//! Just enough drawing for a screenshot to show each control and its value.

use windows::Win32::Foundation::{COLORREF, RECT};
use windows::Win32::Graphics::Gdi::*;

use crate::app::model::{Key, Kind, Model, Node, Rect, model};
use crate::app::ui::{font, scaled};
use crate::app::wnd::Wnd;

type Colour = [u8; 3];

const BACKGROUND: Colour = [240; 3];
const PAPER: Colour = [255; 3];
const FACE: Colour = [220; 3];
const GREY: Colour = [130; 3];
const SELECTED: Colour = [170, 205, 245];

pub fn paint_window(wnd: Wnd, window: Key) {
    let (painter, model) = (Painter::begin(wnd), model());
    let (popups, rest): (Vec<_>, Vec<_>) =
        model.subtree(window).into_iter().partition(|&key| model[key].kind.pops_up());
    for key in rest.into_iter().chain(popups) {
        if let Some(visible) = model.visible_rect(key) {
            painter.clip(visible);
            painter.node(&model, key);
        }
    }
}

/// Paints a canvas that is a window of its own.
pub fn paint_canvas(wnd: Wnd, canvas: Key) {
    let [.., width, height] = wnd.client_on_screen();
    let painter = Painter::begin(wnd);
    painter.canvas([0, 0, width, height], &model()[canvas]);
}

/// The device context of one `WM_PAINT`.
struct Painter {
    wnd: Wnd,
    paint: PAINTSTRUCT,
}

impl Painter {
    fn begin(wnd: Wnd) -> Self {
        let mut paint = PAINTSTRUCT::default();
        // SAFETY: writes to a local; the font lives as long as the process.
        unsafe {
            let dc = BeginPaint(wnd.raw(), &mut paint);
            SelectObject(dc, font().into());
            SetBkMode(dc, TRANSPARENT);
        }
        Self { wnd, paint }
    }

    fn node(&self, model: &Model, key: Key) {
        let (node, rect @ [x, y, width, height]) = (&model[key], model.client_rect(key));
        let mark = |marks: [&str; 2]| format!("{} {}", marks[usize::from(node.on)], node.name);
        let (face, text) = match node.kind {
            Kind::Canvas => return self.canvas(rect, node),
            Kind::Window => return self.fill(rect, BACKGROUND),
            Kind::Slider => {
                self.fill([x, y + height / 2, width, scaled(2)], GREY);
                let thumb = x + (width - scaled(10)) * node.number / 100;
                return self.fill([thumb, y, scaled(10), height], GREY);
            }
            Kind::Text | Kind::Menu => (None, node.name.clone()),
            Kind::Button | Kind::MenuItem => (Some(FACE), node.name.clone()),
            Kind::Checkbox => (None, mark(["[  ]", "[x]"])),
            Kind::Radio => (None, mark(["(  )", "(o)"])),
            Kind::Password => (Some(PAPER), "*".repeat(node.text.chars().count())),
            Kind::Combobox => (Some(FACE), model.value(key).as_str().unwrap_or_default().into()),
            Kind::Row | Kind::Option => {
                (Some(if node.on { SELECTED } else { PAPER }), node.name.clone())
            }
            _ => (Some(PAPER), node.text.clone()),
        };
        if let Some(face) = face {
            self.fill(rect, GREY);
            self.fill([x + 1, y + 1, width - 2, height - 2], face);
        }
        let format =
            if node.kind == Kind::Textarea { DT_WORDBREAK } else { DT_SINGLELINE | DT_VCENTER };
        let ink = if model.is_enabled(key) { [0; 3] } else { GREY };
        let mut text: Vec<_> = format!("{text} ").encode_utf16().collect();
        let mut area = corners([x + scaled(4), y, width - scaled(4), height]);
        // SAFETY: the context is live, and the rest are locals.
        unsafe {
            SetTextColor(self.paint.hdc, colorref(ink));
            DrawTextW(self.paint.hdc, &mut text, &mut area, format | DT_NOPREFIX);
        }
    }

    fn canvas(&self, rect @ [x, y, width, height]: Rect, node: &Node) {
        if let Some(colour) = node.colour {
            self.fill(rect, colour);
            let text: Vec<_> = node.text.encode_utf16().collect();
            // SAFETY: the context is live, and the text is a local.
            let _ = unsafe { TextOutW(self.paint.hdc, x + scaled(200), y + scaled(160), &text) };
            return;
        }
        let mut state = 0x9e37_79b9_u32;
        let xorshift = |_| {
            state ^= state << 13;
            state ^= state >> 17;
            state ^= state << 5;
            state
        };
        let pixels: Vec<u32> = (0..width * height).map(xorshift).collect();
        let header = BITMAPINFOHEADER {
            biSize: size_of::<BITMAPINFOHEADER>() as u32,
            biWidth: width,
            biHeight: height,
            biPlanes: 1,
            biBitCount: 32,
            ..Default::default()
        };
        let info = BITMAPINFO { bmiHeader: header, ..Default::default() };
        let (dc, bits, w, h) =
            (self.paint.hdc, pixels.as_ptr().cast(), width as u32, height as u32);
        // SAFETY: `pixels` has the size that `info` states.
        unsafe { SetDIBitsToDevice(dc, x, y, w, h, 0, 0, 0, h, bits, &info, DIB_RGB_COLORS) };
    }

    fn fill(&self, rect: Rect, colour: Colour) {
        // SAFETY: the context is live, and the brush is a stock object.
        unsafe {
            SetDCBrushColor(self.paint.hdc, colorref(colour));
            FillRect(self.paint.hdc, &corners(rect), HBRUSH(GetStockObject(DC_BRUSH).0));
        }
    }

    fn clip(&self, [x, y, width, height]: Rect) {
        // SAFETY: the context is live.
        unsafe {
            SelectClipRgn(self.paint.hdc, None);
            IntersectClipRect(self.paint.hdc, x, y, x + width, y + height);
        }
    }
}

impl Drop for Painter {
    fn drop(&mut self) {
        // SAFETY: ends the painting that `begin` started.
        let _ = unsafe { EndPaint(self.wnd.raw(), &self.paint) };
    }
}

fn corners([x, y, width, height]: Rect) -> RECT {
    RECT { left: x, top: y, right: x + width, bottom: y + height }
}

fn colorref([red, green, blue]: Colour) -> COLORREF {
    COLORREF(u32::from_le_bytes([red, green, blue, 0]))
}
