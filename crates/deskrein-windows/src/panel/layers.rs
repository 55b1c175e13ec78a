//! The indicator's layered windows.

use std::time::{Duration, Instant};

use deskrein_core::{Point, Rect, Result};
use deskrein_panel::{Sprite, Surfaces};
use windows::Win32::Foundation::{COLORREF, POINT, SIZE};
use windows::Win32::Graphics::Dwm::{DWMWA_TRANSITIONS_FORCEDISABLED, DwmSetWindowAttribute};
use windows::Win32::Graphics::Gdi::{AC_SRC_ALPHA, AC_SRC_OVER, BLENDFUNCTION};
use windows::Win32::System::Registry::HKEY_LOCAL_MACHINE;
use windows::Win32::UI::WindowsAndMessaging::*;

use super::letters::Canvas;
use super::{pump, veil};
use crate::system::hwnd::Hwnd;
use crate::system::{refused, registry};

pub struct Layer {
    window: Hwnd,
    /// Whether Windows has been asked to leave it out of captures.
    excluded: bool,
}

impl Drop for Layer {
    fn drop(&mut self) {
        // SAFETY: takes no pointer.
        let _ = unsafe { DestroyWindow(self.window.raw()) };
    }
}

pub struct Layers {
    host: Hwnd,
    excludes: bool,
    veiled: bool,
    /// When a layer last left the screen.
    left: Option<Instant>,
}

/// How long the screen may go on showing a window that was hidden.
const AFTERGLOW: Duration = Duration::from_millis(200);

const STILL: SET_WINDOW_POS_FLAGS =
    SET_WINDOW_POS_FLAGS(SWP_NOACTIVATE.0 | SWP_NOSIZE.0 | SWP_NOOWNERZORDER.0);

fn set_shown(window: Hwnd, shown: bool) -> Result<()> {
    let flags = STILL | SWP_NOMOVE | if shown { SWP_SHOWWINDOW } else { SWP_HIDEWINDOW };
    // SAFETY: takes no pointer.
    unsafe { SetWindowPos(window.raw(), Some(HWND_TOPMOST), 0, 0, 0, 0, flags) }
        .map_err(|cause| refused("show the indicator", &cause))
}

impl Layers {
    pub fn new(host: Hwnd) -> Result<Self> {
        // A trial, so that captures know from the start whether they must ask us.
        let mut layers = Self { host, excludes: can_exclude(), veiled: false, left: None };
        let (mut trial, dot) = (layers.create()?, Sprite { width: 1, height: 1, pixels: vec![0] });
        layers.paint(&mut trial, &dot, Point::default())?;
        Ok(layers)
    }

    /// Takes the `shown` layers off the screen for a capture, or puts them back.
    pub fn veil<'a>(&mut self, veiled: bool, shown: impl Iterator<Item = &'a mut Layer>) {
        if std::mem::replace(&mut self.veiled, veiled) != veiled {
            shown.for_each(|layer| drop(self.show(layer, true)));
        }
    }

    /// Whether a veiled layer may still be in the screen's last frame.
    pub fn may_show(&self) -> bool {
        self.left.is_some_and(|when| when.elapsed() < AFTERGLOW)
    }

    fn exclude_from_captures(&self, window: Hwnd) {
        // SAFETY: takes no pointer.
        let ask = || unsafe { SetWindowDisplayAffinity(window.raw(), WDA_EXCLUDEFROMCAPTURE) };
        if !self.excludes || ask().is_err() {
            veil::mark_as_captured(self.host);
        }
    }
}

/// Before Windows 10 2004, asking to be left out of captures succeeds and puts a black box in them.
fn can_exclude() -> bool {
    let key = r"SOFTWARE\Microsoft\Windows NT\CurrentVersion";
    let build = registry::text(HKEY_LOCAL_MACHINE, key, "CurrentBuildNumber");
    build.and_then(|build| build.parse::<u32>().ok()).is_some_and(|build| build >= 19041)
}

impl Surfaces for Layers {
    type Layer = Layer;

    fn create(&mut self) -> Result<Layer> {
        let extra =
            WS_EX_LAYERED | WS_EX_TRANSPARENT | WS_EX_TOOLWINDOW | WS_EX_NOACTIVATE | WS_EX_TOPMOST;
        let window =
            pump::create(veil::LAYER, "", WS_POPUP | WS_DISABLED, extra, Rect::sized(0, 0, 1, 1))?;
        let yes = 1i32;
        // SAFETY: reads the four bytes of a local.
        let _ = unsafe {
            DwmSetWindowAttribute(
                window.raw(),
                DWMWA_TRANSITIONS_FORCEDISABLED,
                (&raw const yes).cast(),
                4,
            )
        };
        Ok(Layer { window, excluded: false })
    }

    fn paint(&mut self, layer: &mut Layer, sprite: &Sprite, at: Point) -> Result<()> {
        let mut canvas = Canvas::new(sprite.width, sprite.height)?;
        canvas.pixels().copy_from_slice(&sprite.pixels);
        let (place, size) =
            (POINT { x: at.x, y: at.y }, SIZE { cx: sprite.width, cy: sprite.height });
        let blend = BLENDFUNCTION {
            BlendOp: AC_SRC_OVER as u8,
            BlendFlags: 0,
            SourceConstantAlpha: 255,
            AlphaFormat: AC_SRC_ALPHA as u8,
        };
        let (window, from) = (layer.window.raw(), POINT::default());
        // SAFETY: all pointers are to locals, and Windows copies the pixels.
        let draw = || unsafe {
            let (source, key) = (Some(canvas.context), COLORREF(0));
            UpdateLayeredWindow(
                window,
                None,
                Some(&place),
                Some(&size),
                source,
                Some(&from),
                key,
                Some(&blend),
                ULW_ALPHA,
            )
        };
        // Should the exclusion be what Windows objects to, being seen matters more.
        let unexcluded = |_| {
            // SAFETY: takes no pointer.
            let _ = unsafe { SetWindowDisplayAffinity(window, WDA_NONE) };
            veil::mark_as_captured(self.host);
            draw()
        };
        draw().or_else(unexcluded).map_err(|cause| refused("draw the indicator", &cause))?;
        veil::set_probe(layer.window, sprite.probe());
        if !std::mem::replace(&mut layer.excluded, true) {
            self.exclude_from_captures(layer.window);
        }
        Ok(())
    }

    fn place(&mut self, layer: &mut Layer, at: Point) -> Result<()> {
        // SAFETY: takes no pointer.
        unsafe { SetWindowPos(layer.window.raw(), None, at.x, at.y, 0, 0, STILL | SWP_NOZORDER) }
            .map_err(|cause| refused("move the indicator", &cause))
    }

    fn show(&mut self, layer: &mut Layer, shown: bool) -> Result<()> {
        let shown = shown && !self.veiled;
        if !shown && layer.window.is_visible() {
            self.left = Some(Instant::now());
        }
        set_shown(layer.window, shown)
    }
}
