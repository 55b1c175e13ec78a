//! Pixels by MIT-SHM, or over the connection where the X server is on another machine.

use std::fs::File;
use std::os::unix::fs::FileExt;

use deskrein_core::backend::{Capture, Frame, Subscription};
use deskrein_core::{Error, Rect, Result, Signal, Window};
use parking_lot::Mutex;
use rustix::fs::{MemfdFlags, memfd_create};
use x11rb::connection::Connection;
use x11rb::protocol::shm::ConnectionExt as _;
use x11rb::protocol::xproto::{ConnectionExt, ImageFormat, ImageOrder};

use super::{OrBroken, X11};

/// Memory that the X server writes pictures into. Reading it as a file keeps it out of our own.
struct Segment {
    id: u32,
    file: File,
    length: usize,
}

enum Sharing {
    Untried,
    Works(Segment),
    Fails,
}

pub(crate) struct Screen {
    x: X11,
    sharing: Mutex<Sharing>,
}

impl Screen {
    pub fn new(x: X11) -> Self {
        Self { x, sharing: Mutex::new(Sharing::Untried) }
    }

    fn attach(&self, length: usize) -> Option<Segment> {
        // Passing a descriptor over TCP would end the connection.
        let local = std::env::var("DISPLAY")
            .is_ok_and(|name| name.starts_with([':', '/']) || name.starts_with("unix:"));
        let version = self.x.conn.shm_query_version().ok().filter(|_| local)?.reply().ok()?;
        ((version.major_version, version.minor_version) >= (1, 2)).then_some(())?;
        let file = File::from(memfd_create("deskrein-capture", MemfdFlags::CLOEXEC).ok()?);
        file.set_len(length as u64).ok()?;
        let id = self.x.conn.generate_id().ok()?;
        self.x.conn.shm_attach_fd(id, file.try_clone().ok()?, false).ok()?.check().ok()?;
        Some(Segment { id, file, length })
    }

    /// The rows of `area` in the X server's own format.
    fn rows(&self, area: Rect) -> Result<Vec<u8>> {
        let (conn, root) = (&self.x.conn, self.x.root);
        let (x, y, width, height) =
            (area.left as i16, area.top as i16, area.width() as u16, area.height() as u16);
        let length = usize::from(width) * usize::from(height) * 4;
        let mut sharing = self.sharing.lock();
        if let Sharing::Works(segment) = &*sharing
            && segment.length < length
        {
            conn.shm_detach(segment.id).or_broken()?.ignore_error();
            *sharing = Sharing::Untried;
        }
        if matches!(*sharing, Sharing::Untried) {
            *sharing = self.attach(length).map_or(Sharing::Fails, Sharing::Works);
        }
        let format = ImageFormat::Z_PIXMAP;
        let Sharing::Works(segment) = &*sharing else {
            return self.x.without_indicator(|| {
                let asked = conn.get_image(format, root, x, y, width, height, !0).or_broken()?;
                Ok(Box::new(|| Ok(asked.reply().or_broken()?.data)))
            });
        };
        let size = self.x.without_indicator(|| {
            let asked =
                conn.shm_get_image(root, x, y, width, height, !0, format.into(), segment.id, 0);
            let asked = asked.or_broken()?;
            Ok(Box::new(|| Ok(asked.reply().or_broken()?.size)))
        })?;
        let mut rows = vec![0; size as usize];
        segment
            .file
            .read_exact_at(&mut rows, 0)
            .map_err(|cause| Error::io("read the captured picture", &cause))?;
        Ok(rows)
    }
}

impl Capture for Screen {
    fn method(&self) -> &'static str {
        if matches!(*self.sharing.lock(), Sharing::Works(_)) { "xshm" } else { "x11" }
    }

    fn grab(&self, area: Rect) -> Result<Frame> {
        let setup = self.x.conn.setup();
        let screen = &setup.roots[self.x.screen];
        let mut visuals = screen.allowed_depths.iter().flat_map(|depth| &depth.visuals);
        let masks = visuals
            .find(|v| v.visual_id == screen.root_visual)
            .map(|v| [v.blue_mask, v.green_mask, v.red_mask]);
        let format = setup.pixmap_formats.iter().find(|format| format.depth == screen.root_depth);
        let bytes = format.map_or(0, |format| usize::from(format.bits_per_pixel / 8));
        let usable = |masks: &[u32; 3]| {
            bytes >= 2 && !masks.contains(&0) && setup.image_byte_order == ImageOrder::LSB_FIRST
        };
        let Some(masks) = masks.filter(usable) else {
            return Err(Error::unsupported(
                "The X server's colour format cannot be captured. Run it at depth 24.",
            ));
        };

        let (width, height) = (area.width() as u32, area.height() as u32);
        let mut bgrx = self.rows(area)?;
        if (bytes, masks) != (4, [0xff, 0xff00, 0xff_0000]) {
            let rows = bgrx.chunks_exact(bgrx.len() / height as usize);
            let pixels = rows.flat_map(|row| row.chunks_exact(bytes).take(width as usize));
            let widen = |pixel: &[u8]| {
                let value = pixel.iter().rev().fold(0, |value, byte| value << 8 | u64::from(*byte));
                let [blue, green, red] =
                    masks.map(|mask| ((value & u64::from(mask)) * 255 / u64::from(mask)) as u8);
                [blue, green, red, 0]
            };
            bgrx = pixels.flat_map(widen).collect();
        }
        Ok(Frame { area, width, height, bgrx })
    }

    fn grab_window(&self, _: &Window) -> Result<Option<Frame>> {
        // X keeps no pixels for the covered part of a window.
        Ok(None)
    }

    fn watch(&self, signal: &Signal) -> Result<Option<Subscription>> {
        // A compositor redraws the screen for each capture that wipes the indicator.
        let sources = match self.x.has_compositor()? {
            true => self.x.tops()?.into_iter().filter(|it| it.1.is_none()).map(|it| it.0).collect(),
            false => vec![self.x.root],
        };
        self.x.events.watch_pixels(&sources, signal)
    }
}
