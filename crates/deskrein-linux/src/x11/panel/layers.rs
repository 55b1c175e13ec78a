//! The indicator's windows. Each has its picture as its background, so the X server repaints it.

use deskrein_core::{Code, Error, Point, Result};
use deskrein_panel::{Look, Sprite, Surfaces};
use x11rb::connection::Connection;
use x11rb::protocol::Event;
use x11rb::protocol::composite::{ConnectionExt as _, Redirect};
use x11rb::protocol::shape::{ConnectionExt as _, SK, SO};
use x11rb::protocol::xproto::{
    AtomEnum, ChangeWindowAttributesAux, ClipOrdering, ColormapAlloc, ConfigureWindowAux,
    ConnectionExt, CreateGCAux, CreateWindowAux, ImageFormat, ImageOrder, PropMode, Rectangle,
    StackMode, VisualClass, WindowClass,
};
use x11rb::wrapper::ConnectionExt as _;

use crate::x11::veil::Marker;
use crate::x11::{OrBroken, X11, XConnection};

const ARGB_DEPTH: u8 = 32;
/// Bytes of a picture in one request; every X server takes this many.
const BAND: usize = 250_000;

/// Makes `sprite` the background of `window`, whose depth is `depth`. It shows once it is cleared.
pub(super) fn set_background(
    conn: &XConnection,
    window: u32,
    depth: u8,
    sprite: &Sprite,
) -> Result<()> {
    let setup = conn.setup();
    let format = setup.pixmap_formats.iter().find(|format| format.depth == depth);
    let bits = format
        .filter(|_| setup.image_byte_order == ImageOrder::LSB_FIRST)
        .map(|it| it.bits_per_pixel);
    let converted: Vec<u8>;
    let bytes = match (depth, bits) {
        (24 | 32, Some(32)) if cfg!(target_endian = "little") => {
            // SAFETY: the bytes of a `u32` are all initialised, and a byte needs no alignment.
            unsafe { sprite.pixels.align_to().1 }
        }
        (16, Some(16)) => {
            let short =
                |p: &u32| ((p >> 8 & 0xf800 | p >> 5 & 0x7e0 | p >> 3 & 0x1f) as u16).to_le_bytes();
            let padding = &[0][..sprite.width as usize % 2];
            let rows = sprite.pixels.chunks(sprite.width as usize);
            converted = rows.flat_map(|row| row.iter().chain(padding).flat_map(short)).collect();
            &converted
        }
        _ => {
            let message =
                "Nothing can be shown in the X server's colour format. Run it at depth 24.";
            return Err(Error::unsupported(message));
        }
    };
    let (pixmap, brush) = (conn.generate_id().or_broken()?, conn.generate_id().or_broken()?);
    let (width, pitch) = (sprite.width as u16, bytes.len() / sprite.height as usize);
    conn.create_pixmap(depth, pixmap, window, width, sprite.height as u16).or_broken()?;
    conn.create_gc(brush, pixmap, &CreateGCAux::new()).or_broken()?;
    let rows = (BAND / pitch).max(1);
    for (band, top) in bytes.chunks(rows * pitch).zip((0..).step_by(rows)) {
        let height = (band.len() / pitch) as u16;
        conn.put_image(
            ImageFormat::Z_PIXMAP,
            pixmap,
            brush,
            width,
            height,
            0,
            top as i16,
            0,
            depth,
            band,
        )
        .or_broken()?;
    }
    let background = ChangeWindowAttributesAux::new().background_pixmap(pixmap);
    conn.change_window_attributes(window, &background).or_broken()?;
    conn.free_gc(brush).or_broken()?;
    conn.free_pixmap(pixmap).or_broken().map(drop)
}

pub(super) struct Layer {
    pub window: u32,
    depth: u8,
    marker: Marker,
}

pub(super) struct Layers {
    x: X11,
    look: Look,
    colormap: Option<u32>,
    redirected: bool,
}

impl Layers {
    pub fn new(x: X11) -> Self {
        Self { x, look: Look::Solid, colormap: None, redirected: false }
    }

    fn clear_visual(&self) -> Option<u32> {
        let depths = &self.x.conn.setup().roots[self.x.screen].allowed_depths;
        let mut visuals =
            depths.iter().filter(|it| it.depth == ARGB_DEPTH).flat_map(|it| &it.visuals);
        Some(
            visuals
                .find(|it| it.class == VisualClass::TRUE_COLOR && it.red_mask == 0xff_0000)?
                .visual_id,
        )
    }

    /// The look that the desktop can show now. Later layers are made for it.
    pub fn choose_look(&mut self) -> Result<Look> {
        let blends = self.clear_visual().is_some() && self.x.has_compositor()?;
        self.look = if blends { Look::Blended } else { Look::Solid };
        Ok(self.look)
    }

    /// Has the X server keep the pixels of all windows, as a compositor would. No app then has to
    /// repaint what a layer has covered, which a frozen one could not.
    pub fn keep_what_is_covered(&mut self, keep: bool) -> Result<()> {
        let (conn, root) = (&self.x.conn, self.x.root);
        let keep = keep && self.look == Look::Solid && self.x.has_composite();
        match (std::mem::replace(&mut self.redirected, keep), keep) {
            (false, true) => conn.composite_redirect_subwindows(root, Redirect::AUTOMATIC),
            (true, false) => conn.composite_unredirect_subwindows(root, Redirect::AUTOMATIC),
            _ => return Ok(()),
        }
        .or_broken()
        .map(drop)
    }

    /// Whether `window` is part of our indicator or of another host's.
    pub fn is_part_of_any(&self, window: u32) -> bool {
        let (own, atoms) = (self.x.conn.setup(), &self.x.atoms);
        window & !own.resource_id_mask == own.resource_id_base
            || crate::x11::is_overlay(&self.x.conn, atoms, window)
    }

    pub fn destroy(&self, layer: &Layer) -> Result<()> {
        self.x.conn.destroy_window(layer.window).or_broken().map(drop)
    }

    /// Waits until the X server has done all, and fails if it refused any of it.
    pub fn finish(&self) -> Result<()> {
        self.x.conn.sync().or_broken()?;
        let mut outcome = Ok(());
        while let Some(event) = self.x.conn.poll_for_event().or_broken()? {
            if let Event::Error(refusal) = event {
                let message = format!(
                    "The X server refused to show the indicator: {:?}.",
                    refusal.error_kind
                );
                outcome = Err(Error::new(Code::ActionFailed, message));
            }
        }
        outcome
    }

    fn set(&self, window: u32, name: u32, kind: AtomEnum, numbers: &[u32]) -> Result<()> {
        self.x
            .conn
            .change_property32(PropMode::REPLACE, window, name, kind, numbers)
            .or_broken()
            .map(drop)
    }

    /// Comes before each change, so that no capture can miss it.
    fn mark(&self, layer: &mut Layer) -> Result<()> {
        layer.marker.serial = layer.marker.serial.wrapping_add(1);
        self.set(
            layer.window,
            self.x.atoms._DESKREIN_OVERLAY,
            AtomEnum::CARDINAL,
            &layer.marker.numbers(),
        )
    }

    fn shape(&self, window: u32, kind: SK, runs: &[Rectangle]) -> Result<()> {
        let sent = self.x.conn.shape_rectangles(
            SO::SET,
            kind,
            ClipOrdering::YX_BANDED,
            window,
            0,
            0,
            runs,
        );
        sent.or_broken().map(drop)
    }
}

impl Surfaces for Layers {
    type Layer = Layer;

    fn create(&mut self) -> Result<Layer> {
        let (conn, root, atoms) = (&self.x.conn, self.x.root, &self.x.atoms);
        let screen = &conn.setup().roots[self.x.screen];
        let mut attributes =
            CreateWindowAux::new().override_redirect(1).border_pixel(0).background_pixel(0);
        let (depth, visual) = match self.clear_visual().filter(|_| self.look == Look::Blended) {
            Some(visual) => {
                if self.colormap.is_none() {
                    let colormap = *self.colormap.insert(conn.generate_id().or_broken()?);
                    conn.create_colormap(ColormapAlloc::NONE, colormap, root, visual)
                        .or_broken()?;
                }
                attributes.colormap = self.colormap;
                (ARGB_DEPTH, visual)
            }
            None => (screen.root_depth, screen.root_visual),
        };
        let (window, class) = (conn.generate_id().or_broken()?, WindowClass::INPUT_OUTPUT);
        conn.create_window(depth, window, root, 0, 0, 1, 1, 0, class, visual, &attributes)
            .or_broken()?;
        let marker = Marker { look: self.look, shown: false, serial: 0, probe: None };
        let mut layer = Layer { window, depth, marker };
        self.mark(&mut layer)?;
        self.shape(window, SK::INPUT, &[])?;
        // Compositors give what is being dragged neither shadow nor animation.
        self.set(
            window,
            atoms._NET_WM_WINDOW_TYPE,
            AtomEnum::ATOM,
            &[atoms._NET_WM_WINDOW_TYPE_DND],
        )?;
        self.set(window, atoms._COMPTON_SHADOW, AtomEnum::CARDINAL, &[0])?;
        let class = b"deskrein-indicator\0Deskrein\0";
        conn.change_property8(
            PropMode::REPLACE,
            window,
            AtomEnum::WM_CLASS,
            AtomEnum::STRING,
            class,
        )
        .or_broken()?;
        if self.look == Look::Blended {
            // xcompmgr gives a shadow to a window that is sized before it has ever been mapped.
            conn.map_window(window).and_then(|_| conn.unmap_window(window)).or_broken()?;
        }
        Ok(layer)
    }

    fn paint(&mut self, layer: &mut Layer, sprite: &Sprite, at: Point) -> Result<()> {
        let (conn, window) = (&self.x.conn, layer.window);
        set_background(conn, window, layer.depth, sprite)?;
        layer.marker.probe = sprite.probe();
        self.mark(layer)?;
        let size =
            ConfigureWindowAux::new().width(sprite.width as u32).height(sprite.height as u32);
        conn.configure_window(window, &size.x(at.x).y(at.y)).or_broken()?;
        if self.look == Look::Solid {
            let runs = sprite.shape().into_iter().map(|run| Rectangle {
                x: run.left as i16,
                y: run.top as i16,
                width: run.width() as u16,
                height: run.height() as u16,
            });
            self.shape(window, SK::BOUNDING, &runs.collect::<Vec<_>>())?;
        }
        conn.clear_area(false, window, 0, 0, 0, 0).or_broken().map(drop)
    }

    fn place(&mut self, layer: &mut Layer, at: Point) -> Result<()> {
        let place = ConfigureWindowAux::new().x(at.x).y(at.y);
        self.x.conn.configure_window(layer.window, &place).or_broken().map(drop)
    }

    fn show(&mut self, layer: &mut Layer, shown: bool) -> Result<()> {
        let (conn, window) = (&self.x.conn, layer.window);
        if shown {
            let on_top = ConfigureWindowAux::new().stack_mode(StackMode::ABOVE);
            conn.configure_window(window, &on_top).or_broken()?;
            if !std::mem::replace(&mut layer.marker.shown, true) {
                self.mark(layer)?;
                conn.map_window(window).or_broken()?;
            }
            return Ok(());
        }
        if self.look == Look::Blended {
            // A compositor that fades windows out would keep it in captures.
            self.x.wipe(window)?;
        }
        conn.unmap_window(window).or_broken()?;
        layer.marker.shown = false;
        self.mark(layer)
    }
}
