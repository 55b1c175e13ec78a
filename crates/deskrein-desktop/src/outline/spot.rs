//! Whether an element is on screen, scrolled out of view or hidden, judged from its ancestors.

use deskrein_core::{Node, Rect, Role, States, Visibility, Window};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Place {
    OnScreen,
    /// Scrolling, or restoring its window, would show it.
    ScrolledOut,
    /// In a closed menu, on another tab, or switched off.
    Hidden,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Spot {
    pub place: Place,
    /// What its scrolling ancestors leave visible; `None` if it has none.
    pub clip: Option<Rect>,
    /// Whether its window is minimised or on another workspace.
    away: bool,
    /// Whether bounds in its window are places on the desktop.
    placed: bool,
}

impl Spot {
    pub fn of_window(window: &Window) -> Self {
        let away = !window.is_showing();
        let place = if away { Place::ScrolledOut } else { Place::OnScreen };
        Self { place, clip: None, away, placed: window.is_placed() }
    }

    /// The spot of `node` from its `ancestors`, nearest first.
    pub fn along(window: &Window, ancestors: &[Node], node: &Node) -> Self {
        let chain: Vec<&Node> = ancestors.iter().rev().chain([node]).collect();
        chain.windows(2).fold(Self::of_window(window), |spot, pair| spot.of_child(pair[0], pair[1]))
    }

    /// What clips the children of `node`, which is at this spot.
    pub fn inner_clip(self, node: &Node) -> Option<Rect> {
        // Menus and drop-down lists open in a window of their own.
        if matches!(node.role, Role::Menu | Role::MenuItem | Role::ComboBox) {
            return None;
        }
        match (self.clip, node.bounds.filter(|_| node.is(States::SCROLLABLE))) {
            (Some(outer), Some(own)) => Some(outer.intersect(own).unwrap_or_default()),
            (outer, own) => outer.or(own),
        }
    }

    /// The spot of `child`, whose `parent` is at this one.
    pub fn of_child(self, parent: &Node, child: &Node) -> Self {
        let clip = self.inner_clip(parent);
        let closed = match parent.role {
            Role::Tab => !parent.is(States::SELECTED),
            role => matches!(role, Role::Menu | Role::MenuItem | Role::ComboBox),
        };
        let outside =
            clip.zip(child.bounds).is_some_and(|(clip, own)| clip.intersect(own).is_none());
        let place = match child.visibility {
            _ if self.place == Place::Hidden => Place::Hidden,
            Visibility::Hidden => Place::Hidden,
            Visibility::Offscreen if closed || child.role == Role::Menu => Place::Hidden,
            Visibility::Offscreen if clip.is_none() && !self.away => Place::Hidden,
            Visibility::Offscreen => Place::ScrolledOut,
            Visibility::Shown if outside || self.away => Place::ScrolledOut,
            Visibility::Shown if child.bounds.is_none() => self.place,
            Visibility::Shown => Place::OnScreen,
        };
        Self { place, clip, ..self }
    }

    /// The part of the desktop where `node` shows, if that is known.
    pub fn visible(self, node: &Node) -> Option<Rect> {
        self.shown(node).filter(|_| self.placed)
    }

    /// The part of `node` that shows, in the terms of its own tree.
    pub fn shown(self, node: &Node) -> Option<Rect> {
        let bounds = node.bounds.filter(|b| self.place == Place::OnScreen && !b.is_empty())?;
        self.clip.map_or(Some(bounds), |clip| clip.intersect(bounds))
    }
}
