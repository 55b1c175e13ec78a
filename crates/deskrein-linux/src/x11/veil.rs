//! Keeping the indicator out of captures. It belongs to another process, whose help is not needed.
//!
//! Each of its windows carries a [`Marker`]. Without a compositor, its host has the X server keep
//! every window's pixels, and a capture takes the indicator off the screen for the length of one
//! request. A compositor cannot be asked for that, so there the capture wipes the indicator's
//! windows and waits until the compositor has drawn a frame without them.

use std::time::{Duration, Instant};

use deskrein_core::{Cancel, Point, Result};
use deskrein_panel::{Look, Probe};
use x11rb::connection::Connection;
use x11rb::protocol::composite::{ConnectionExt as _, Redirect};
use x11rb::protocol::xproto::{ConnectionExt, CreateGCAux, ImageFormat, Rectangle};

use super::{OrBroken, Server, unless_gone};

/// How long a compositor gets to draw a frame, and how often the screen is looked at meanwhile.
const FRAME_PATIENCE: Duration = Duration::from_millis(500);
const BETWEEN_LOOKS: Duration = Duration::from_millis(1);
const BETWEEN_WIPES: Duration = Duration::from_millis(60);
const MOST_TRIES: u32 = 8;
const MARKER_VERSION: u32 = 1;

/// The property `_DESKREIN_OVERLAY` of one of the indicator's windows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Marker {
    pub look: Look,
    pub shown: bool,
    /// Grows whenever the window is painted or shown.
    pub serial: u32,
    pub probe: Option<Probe>,
}

impl Marker {
    pub fn numbers(self) -> Vec<u32> {
        let head =
            [MARKER_VERSION, (self.look == Look::Blended).into(), self.shown.into(), self.serial];
        let probe = self.probe.map(|it| [it.at.x as u32, it.at.y as u32, it.colour]);
        head.into_iter().chain(probe.into_iter().flatten()).collect()
    }

    fn read(numbers: &[u32]) -> Option<Self> {
        let &[MARKER_VERSION, blended, shown, serial, ref rest @ ..] = numbers else { return None };
        let probe = rest
            .first_chunk()
            .map(|&[x, y, colour]| Probe { at: Point::new(x as i32, y as i32), colour });
        let look = if blended == 1 { Look::Blended } else { Look::Solid };
        Some(Self { look, shown: shown == 1, serial, probe })
    }
}

/// Something that has been asked for. Calling it waits for the answer.
pub(super) type Asked<'a, T> = Box<dyn FnOnce() -> Result<T> + 'a>;

impl Server {
    pub(super) fn has_compositor(&self) -> Result<bool> {
        let owner = self.conn.get_selection_owner(self.compositor).or_broken()?.reply();
        Ok(owner.or_broken()?.owner != x11rb::NONE)
    }

    /// The children of the root, each with its marker if it is part of an indicator.
    pub(super) fn tops(&self) -> Result<Vec<(u32, Option<Marker>)>> {
        let tops = self.conn.query_tree(self.root).or_broken()?.reply().or_broken()?.children;
        let asked = tops.iter().map(|&top| self.property(top, self.atoms._DESKREIN_OVERLAY));
        let asked = asked.collect::<Result<Vec<_>>>()?;
        let read =
            |(top, marker): (u32, super::Property)| Ok((top, Marker::read(&marker.numbers()?)));
        tops.into_iter().zip(asked).map(read).collect()
    }

    fn layers(&self) -> Result<Vec<(u32, Marker)>> {
        let marked = self.tops()?.into_iter().filter_map(|(top, marker)| Some((top, marker?)));
        let mut layers: Vec<_> = marked.collect();
        layers.sort_by_key(|(window, _)| *window);
        Ok(layers)
    }

    /// The picture that `ask` gets while no indicator is on the screen.
    pub(super) fn without_indicator<'a, T>(
        &self,
        ask: impl Fn() -> Result<Asked<'a, T>>,
    ) -> Result<T> {
        let mut layers = self.layers()?;
        let mut wiped = Vec::new();
        let mut tries = 0;
        let picture = (|| loop {
            let blended = layers.iter().any(|(_, marker)| marker.look == Look::Blended);
            let solid = layers.iter().any(|(_, it)| it.shown && it.look == Look::Solid);
            let picture = match (blended, solid) {
                (_, true) => self.lifted(&layers, &ask)?,
                (true, _) => self.wiped(&layers, &mut wiped, &ask)?,
                _ => ask()?()?,
            };
            // A host may have drawn meanwhile. That does no harm to a window that was lifted.
            let before = std::mem::replace(&mut layers, self.layers()?);
            tries += 1;
            if layers == before || solid && layers.len() == before.len() || tries == MOST_TRIES {
                return Ok(picture);
            }
        })();
        for window in wiped {
            self.conn.clear_area(false, window, 0, 0, 0, 0).or_broken()?.ignore_error();
        }
        self.conn.flush().or_broken()?;
        picture
    }

    /// Sends what `requests` does with no other client's in between. They leave in one piece, so
    /// the X server never waits for us.
    fn at_once<T>(&self, requests: impl FnOnce() -> Result<T>) -> Result<T> {
        self.conn.grab_server().or_broken()?.ignore_error();
        let outcome = requests();
        self.conn.ungrab_server().or_broken()?.ignore_error();
        self.conn.flush().or_broken()?;
        outcome
    }

    /// A window that is redirected by hand is not drawn, and hides nothing. No app learns of it, and
    /// the X server undoes it if we die.
    fn lifted<'a, T>(
        &self,
        layers: &[(u32, Marker)],
        ask: impl Fn() -> Result<Asked<'a, T>>,
    ) -> Result<T> {
        let conn = &self.conn;
        if !self.has_composite() {
            return ask()?();
        }
        self.at_once(|| {
            self.announce(self.atoms._DESKREIN_CAPTURE, [1, 0, 0, 0, 0])?;
            for (window, _) in layers {
                conn.composite_redirect_window(*window, Redirect::MANUAL)
                    .or_broken()?
                    .ignore_error();
            }
            let asked = ask();
            for (window, _) in layers {
                conn.composite_unredirect_window(*window, Redirect::MANUAL)
                    .or_broken()?
                    .ignore_error();
            }
            // Reading a pixel makes the X server paint the indicator again now, not later.
            conn.get_image(ImageFormat::Z_PIXMAP, self.root, 0, 0, 1, 1, 0)
                .or_broken()?
                .discard_reply_and_errors();
            self.announce(self.atoms._DESKREIN_CAPTURE, [0; 5])?;
            asked
        })?()
    }

    pub(super) fn has_composite(&self) -> bool {
        *self.composite.get_or_init(|| {
            self.conn.composite_query_version(0, 4).is_ok_and(|version| version.reply().is_ok())
        })
    }

    /// Wipes the layers, and adds them to `wiped` for the caller to bring back.
    fn wiped<'a, T>(
        &self,
        layers: &[(u32, Marker)],
        wiped: &mut Vec<u32>,
        ask: impl Fn() -> Result<Asked<'a, T>>,
    ) -> Result<T> {
        let shown = || layers.iter().filter(|(_, marker)| marker.shown).map(|(window, _)| *window);
        wiped.extend(shown());
        // One that was hidden a moment ago may still be in the compositor's last frame.
        let (probes, until) = (self.probes(layers)?, Instant::now() + FRAME_PATIENCE);
        loop {
            // Each time round, because another capture may have brought them back.
            self.at_once(|| shown().try_for_each(|window| self.wipe(window)))?;
            let again = until.min(Instant::now() + BETWEEN_WIPES);
            while self.shows_any(&probes)?()? && Instant::now() < again {
                Cancel::default().pause(BETWEEN_LOOKS)?;
            }
            let (picture, spoilt) = self.at_once(|| Ok((ask()?, self.shows_any(&probes)?)))?;
            let picture = picture()?;
            if !spoilt()? || Instant::now() >= until {
                return Ok(picture);
            }
        }
    }

    /// Makes a window clear. Its picture is its background, so `ClearArea` brings that back.
    pub(super) fn wipe(&self, window: u32) -> Result<()> {
        // A larger one would overflow in the report of the damage, and no compositor would redraw.
        let (conn, all) = (&self.conn, Rectangle { x: 0, y: 0, width: 0x3fff, height: 0x3fff });
        let brush = conn.generate_id().or_broken()?;
        conn.create_gc(brush, window, &CreateGCAux::new().foreground(0))
            .or_broken()?
            .ignore_error();
        conn.poly_fill_rectangle(window, brush, &[all]).or_broken()?.ignore_error();
        conn.free_gc(brush).or_broken().map(|sent| sent.ignore_error())
    }

    /// The layers' probes, at their places on the screen.
    fn probes(&self, layers: &[(u32, Marker)]) -> Result<Vec<Probe>> {
        let mut asked = Vec::new();
        for (window, probe) in layers.iter().filter_map(|(window, it)| Some((*window, it.probe?))) {
            let (x, y) = (probe.at.x as i16, probe.at.y as i16);
            asked.push((
                self.conn.translate_coordinates(window, self.root, x, y).or_broken()?,
                probe,
            ));
        }
        let mut probes = Vec::new();
        for (place, probe) in asked {
            let at =
                unless_gone(place.reply())?.map(|it| Point::new(it.dst_x.into(), it.dst_y.into()));
            probes.extend(at.map(|at| Probe { at, ..probe }));
        }
        Ok(probes)
    }

    fn shows_any<'a>(&'a self, probes: &'a [Probe]) -> Result<Asked<'a, bool>> {
        let ask = |Probe { at, .. }: &Probe| {
            let (x, y) = (at.x as i16, at.y as i16);
            self.conn.get_image(ImageFormat::Z_PIXMAP, self.root, x, y, 1, 1, !0).or_broken()
        };
        let asked = probes.iter().map(ask).collect::<Result<Vec<_>>>()?;
        Ok(Box::new(move || {
            probes.iter().zip(asked).try_fold(false, |any, (probe, asked)| {
                let colour = &probe.colour.to_le_bytes()[..3];
                Ok(unless_gone(asked.reply())?.is_some_and(|it| it.data.starts_with(colour)) || any)
            })
        }))
    }
}
