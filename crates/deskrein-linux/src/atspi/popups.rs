//! Menus that are in no tree: Qt's context menus, and those of GTK 3's buttons. Only an event tells
//! of one, so it is found only if it opened while someone listened.

use std::collections::VecDeque;

use deskrein_core::{ElementId, Result, Role};
use parking_lot::Mutex;

use super::call::parts;
use super::look::Look;

const MOST_KEPT: usize = 48;

/// The elements that last told of showing or of taking the focus.
#[derive(Default)]
pub(super) struct Announced(Mutex<VecDeque<ElementId>>);

impl Announced {
    /// Notes that `state` of `id` has come on.
    pub fn note(&self, id: &ElementId, state: &str) {
        if matches!(state, "showing" | "focused") {
            let mut all = self.0.lock();
            all.retain(|other| other != id);
            all.push_front(id.clone());
            all.truncate(MOST_KEPT);
        }
    }
}

impl Look {
    /// The app's menus among them that none of `frames` holds.
    pub(super) fn announced_menus(&mut self, frames: &[ElementId]) -> Result<Vec<ElementId>> {
        let mut ids = Vec::from(self.peer.bus.ears.announced.0.lock().clone());
        ids.retain(|id| parts(id).0 == self.peer.app.name);
        self.fetch(&ids)?;
        let mut menus = Vec::new();
        for id in ids {
            if self.plain_node(&id).is_some_and(|node| node.role == Role::Menu)
                && !frames.contains(&id)
                && self.parent(&id)?.is_none_or(|parent| !frames.contains(&parent))
            {
                menus.push(id);
            }
        }
        Ok(menus)
    }
}
