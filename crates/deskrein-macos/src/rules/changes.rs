//! Changes to windows and elements: which apps tell of, and how a window is brought to a state.

use deskrein_core::WindowState;

const OF_WINDOWS: [&str; 11] = [
    "AXWindowCreated",
    "AXSheetCreated",
    "AXUIElementDestroyed",
    "AXFocusedWindowChanged",
    "AXWindowMoved",
    "AXWindowResized",
    "AXWindowMiniaturized",
    "AXWindowDeminiaturized",
    "AXTitleChanged",
    "AXMenuOpened",
    "AXMenuClosed",
];
const OF_ELEMENTS: [&str; 11] = [
    "AXCreated",
    "AXValueChanged",
    "AXFocusedUIElementChanged",
    "AXLayoutChanged",
    "AXSelectedChildrenChanged",
    "AXSelectedRowsChanged",
    "AXSelectedTextChanged",
    "AXRowCountChanged",
    "AXRowExpanded",
    "AXRowCollapsed",
    "AXLoadComplete",
];

/// The notifications that an observer asks for.
pub fn observed() -> impl Iterator<Item = &'static str> {
    OF_WINDOWS.into_iter().chain(OF_ELEMENTS)
}

/// What a listener wants to hear of.
#[derive(Clone, Copy, Debug)]
pub enum Interest {
    Windows,
    /// The elements of one process, or of any.
    Elements(Option<u32>),
}

impl Interest {
    pub fn wants(self, pid: u32, notification: &str) -> bool {
        match self {
            Self::Windows => OF_WINDOWS.contains(&notification),
            Self::Elements(wanted) => wanted.is_none_or(|wanted| wanted == pid),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Minimize(bool),
    FullScreen(bool),
    /// Fill the work area. The zoom button would not do: each app decides what it means.
    Fill,
    /// Go back to the bounds from before [`Step::Fill`].
    Unfill,
}

/// What takes a window from one state to another.
pub fn steps(from: WindowState, to: WindowState) -> Vec<Step> {
    use WindowState::{Fullscreen, Maximized, Minimized, Normal};
    let leave = match from {
        _ if from == to => return Vec::new(),
        Minimized => Some(Step::Minimize(false)),
        Fullscreen => Some(Step::FullScreen(false)),
        Maximized => (to == Normal).then_some(Step::Unfill),
        Normal => None,
    };
    let enter = match to {
        Minimized => Some(Step::Minimize(true)),
        Fullscreen => Some(Step::FullScreen(true)),
        Maximized => Some(Step::Fill),
        Normal => None,
    };
    leave.into_iter().chain(enter).collect()
}

#[cfg(test)]
mod tests {
    use WindowState::{Fullscreen, Maximized, Minimized, Normal};

    use super::*;

    #[test]
    fn a_state_is_left_before_the_next_is_entered() {
        assert_eq!(steps(Fullscreen, Minimized), [Step::FullScreen(false), Step::Minimize(true)]);
        assert_eq!(steps(Minimized, Maximized), [Step::Minimize(false), Step::Fill]);
        assert_eq!(steps(Maximized, Normal), [Step::Unfill]);
        assert_eq!(steps(Maximized, Minimized), [Step::Minimize(true)]);
        assert_eq!(steps(Fullscreen, Fullscreen), []);
    }

    #[test]
    fn a_listener_hears_only_what_it_asked_for() {
        assert!(Interest::Windows.wants(1, "AXSheetCreated"));
        assert!(!Interest::Windows.wants(1, "AXValueChanged"));
        assert!(observed().all(|name| Interest::Elements(None).wants(1, name)));
        assert!(!observed().any(|name| Interest::Elements(Some(2)).wants(1, name)));
    }
}
