//! Unseen windows that swallow a click whose target has moved away, or has had another moved over it.
//!
//! A window manager may hold a press back, move a window, and only then pass the press on to what
//! has come under the pointer. No check before the press can rule that out.

use std::sync::atomic::Ordering;

use deskrein_core::backend::Subscription;
use deskrein_core::{Point, Rect, Result};
use x11rb::NONE;
use x11rb::connection::Connection;
use x11rb::protocol::shape::{ConnectionExt as _, SK, SO};
use x11rb::protocol::xproto::{
    ClipOrdering, ConfigureWindowAux, ConnectionExt, CreateWindowAux, EventMask, MapState,
    Rectangle, StackMode, WindowClass,
};

use super::{OrBroken, X11, unless_gone};

/// Larger than any window.
const VAST: u16 = i16::MAX as u16;

impl X11 {
    /// The managed top-level windows that show and are stacked above `top`.
    fn managed_above(&self, top: u32) -> Result<Vec<u32>> {
        let tops = self.conn.query_tree(self.root).or_broken()?.reply().or_broken()?.children;
        let above = tops.into_iter().skip_while(|other| *other != top).skip(1);
        let ask = |window| Ok((window, self.conn.get_window_attributes(window).or_broken()?));
        let mut managed = Vec::new();
        for (window, asked) in above.map(ask).collect::<Result<Vec<_>>>()? {
            let counts = unless_gone(asked.reply())?
                .is_some_and(|it| it.map_state == MapState::VIEWABLE && !it.override_redirect);
            managed.extend(counts.then_some(window));
        }
        Ok(managed)
    }

    /// Lets buttons reach the top-level window at `point` within `gap` only, and none of the others
    /// that show now.
    pub(super) fn put_up_fence(&self, point: Point, gap: Rect) -> Result<Option<Subscription>> {
        let (conn, x, y) = (&self.conn, point.x as i16, point.y as i16);
        let locate = |window| {
            unless_gone(conn.translate_coordinates(self.root, window, x, y).or_broken()?.reply())
        };
        let Some(top) = locate(self.root)?.map(|it| it.child).filter(|top| *top != NONE) else {
            return Ok(None);
        };
        let Some(inner) = locate(top)? else { return Ok(None) };
        let above = self.managed_above(top)?;
        let windows = (0..above.len() + 2).map(|_| conn.generate_id().or_broken());
        let windows = windows.collect::<Result<Vec<_>>>()?;
        let (within, beneath, all, own) = (windows[0], windows[1], windows.clone(), self.clone());
        self.events.fence.store(beneath, Ordering::Relaxed);
        let fence = Subscription::new(move || {
            for window in all {
                let _ = own.conn.destroy_window(window).map(|sent| sent.ignore_error());
            }
            let _ = own.conn.flush();
        });

        // Each request fails if `top` has closed meanwhile, which the caller is about to check.
        let buttons = EventMask::BUTTON_PRESS | EventMask::BUTTON_RELEASE;
        let deaf = CreateWindowAux::new().override_redirect(1).do_not_propogate_mask(buttons);
        let create = |window, parent, (x, y), side| {
            let class = WindowClass::INPUT_ONLY;
            let sent = conn.create_window(0, window, parent, x, y, side, side, 0, class, 0, &deaf);
            sent.or_broken().map(|sent| sent.ignore_error())
        };
        // As a child of `top` this one moves with it, and takes its gap along.
        create(within, top, (0, 0), VAST)?;
        let gap = [Rectangle {
            x: inner.dst_x.saturating_sub((point.x - gap.left) as i16),
            y: inner.dst_y.saturating_sub((point.y - gap.top) as i16),
            width: gap.width() as u16,
            height: gap.height() as u16,
        }];
        let order = ClipOrdering::UNSORTED;
        match conn.shape_rectangles(SO::SUBTRACT, SK::INPUT, order, within, 0, 0, &gap) {
            Ok(sent) => sent.ignore_error(),
            Err(_) => return Ok(None),
        }
        for (&lid, other) in windows[2..].iter().zip(above) {
            create(lid, other, (0, 0), VAST)?;
        }
        create(beneath, self.root, (x, y), 1)?;
        let below = ConfigureWindowAux::new().sibling(top).stack_mode(StackMode::BELOW);
        conn.configure_window(beneath, &below).or_broken()?.ignore_error();
        for window in windows {
            conn.map_window(window).or_broken()?.ignore_error();
        }
        Ok(Some(fence))
    }
}
