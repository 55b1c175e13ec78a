//! All that is on the screen, tooltips and notifications too, and what may show through it.

use deskrein_core::backend::{Surface, Windows};
use deskrein_core::{Result, WindowKind};
use x11rb::protocol::shape::ConnectionExt as _;
use x11rb::protocol::xproto::{ConnectionExt, MapState, WindowClass};

use super::{OrBroken, X11, unless_gone};

impl X11 {
    pub(super) fn all_surfaces(&self) -> Result<Vec<Surface>> {
        let listed = self.list()?;
        // The indicator is in no picture.
        let tops: Vec<_> =
            self.tops()?.into_iter().filter(|it| it.1.is_none()).map(|it| it.0).collect();
        let attributes = tops.iter().map(|&top| self.conn.get_window_attributes(top).or_broken());
        let attributes = attributes.collect::<Result<Vec<_>>>()?;

        // From the bottom up. What lies between two managed windows counts as above both.
        let (mut below, mut above, mut past_managed) = (Vec::new(), Vec::new(), false);
        for (top, attributes) in tops.into_iter().zip(attributes) {
            let drawn = unless_gone(attributes.reply())?.filter(|it| {
                it.map_state == MapState::VIEWABLE && it.class == WindowClass::INPUT_OUTPUT
            });
            let Some(attributes) = drawn else { continue };
            if !attributes.override_redirect || listed.iter().any(|w| w.id.0 == u64::from(top)) {
                past_managed = true;
            } else if let Some((mut window, _)) = self.ask_window(top, false)?()? {
                window.kind = WindowKind::Popup;
                let side = if past_managed { &mut above } else { &mut below };
                side.push(Surface { window, listed: false, solid: false });
            }
        }

        let asked = listed.into_iter().map(|window| {
            let id = window.id.0 as u32;
            let opacity = self.property(id, self.atoms._NET_WM_WINDOW_OPACITY)?;
            Ok((window, opacity, self.conn.shape_query_extents(id).ok()))
        });
        let mut all: Vec<Surface> = above.into_iter().rev().collect();
        for (window, opacity, shape) in asked.collect::<Result<Vec<_>>>()? {
            let shaped = shape.and_then(|it| it.reply().ok()).is_some_and(|it| it.bounding_shaped);
            let solid = !shaped && opacity.number()?.is_none_or(|opacity| opacity == u32::MAX);
            all.push(Surface { window, listed: true, solid });
        }
        all.extend(below.into_iter().rev());
        Ok(all)
    }
}

/// The file that process `pid` runs, and its command's name, which for a script is the script's.
pub(crate) fn programs(pid: u32) -> Vec<String> {
    let file =
        std::fs::read_link(format!("/proc/{pid}/exe")).map(|path| path.display().to_string());
    // An app that was updated while it runs keeps its old file.
    let file = file.map(|path| path.trim_end_matches(" (deleted)").to_owned());
    [file, std::fs::read_to_string(format!("/proc/{pid}/comm"))].into_iter().flatten().collect()
}
