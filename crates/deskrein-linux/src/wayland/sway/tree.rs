//! sway's tree of outputs, workspaces and containers, as a stack of windows.

use deskrein_core::{Rect, Window, WindowId, WindowKind, WindowState};
use serde::Deserialize;

/// The workspace that holds the windows that are put away.
const SCRATCHPAD: &str = "__i3_scratch";
/// sway does not show a mark that starts with an underscore.
const MARK: &str = "_deskrein";

#[derive(Clone, Copy, Default, Deserialize)]
struct Area {
    x: i32,
    y: i32,
    width: i32,
    height: i32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct X11Properties {
    class: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Node {
    id: u64,
    pub name: Option<String>,
    rect: Area,
    window_rect: Area,
    deco_rect: Area,
    focused: bool,
    /// The ids of its children, the last to have had the focus first.
    focus: Vec<u64>,
    fullscreen_mode: u8,
    marks: Vec<String>,
    current_workspace: Option<String>,
    /// Only a window has one.
    pid: Option<i64>,
    visible: bool,
    app_id: Option<String>,
    window: Option<u32>,
    window_properties: X11Properties,
    nodes: Vec<Node>,
    floating_nodes: Vec<Node>,
}

/// How a window was before we minimised or maximised it. sway has neither, so a mark remembers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Before {
    Tiled,
    Floating(Rect),
}

/// A window, with what it takes to change it.
pub(super) struct View {
    pub window: Window,
    /// Its container's id, which commands go by.
    pub con: u64,
    /// What the app draws, without its shadow.
    pub content: Rect,
    /// Whether it is an XWayland window, whose id is X11's.
    pub is_x11: bool,
    pub floats: bool,
    /// Whether it is drawn, if only beneath others.
    pub visible: bool,
    /// What its workspace has of the monitor.
    pub room: Rect,
    marks: Vec<String>,
}

impl View {
    pub fn now(&self) -> Before {
        if self.floats { Before::Floating(self.window.bounds) } else { Before::Tiled }
    }

    /// The mark which says that it was as `before` when it went into `state`.
    pub fn mark(&self, state: WindowState, before: Before) -> String {
        let start = format!("{MARK}:{}:{state:?}", self.con);
        match before {
            Before::Tiled => start,
            Before::Floating(Rect { left, top, right, bottom }) => {
                format!("{start}:{left}:{top}:{right}:{bottom}")
            }
        }
    }

    pub fn before(&self, state: WindowState) -> Option<Before> {
        let start = self.mark(state, Before::Tiled);
        let rest = self.marks.iter().find_map(|mark| mark.strip_prefix(&start))?;
        let edges: Vec<i32> = rest.split(':').filter_map(|edge| edge.parse().ok()).collect();
        Some(match edges[..] {
            [left, top, right, bottom] => Before::Floating(Rect::new(left, top, right, bottom)),
            _ => Before::Tiled,
        })
    }
}

/// A workspace, and whether its monitor shows it.
pub(super) struct Space<'a> {
    pub node: &'a Node,
    pub shown: bool,
}

impl Node {
    pub fn bounds(&self) -> Rect {
        Rect::sized(self.rect.x, self.rect.y, self.rect.width, self.rect.height)
    }

    fn is_scratchpad(&self) -> bool {
        self.name.as_deref() == Some(SCRATCHPAD)
    }

    fn spaces(&self) -> impl Iterator<Item = Space<'_>> {
        self.nodes.iter().flat_map(|output| {
            output
                .nodes
                .iter()
                .map(|node| Space { node, shown: node.name == output.current_workspace })
        })
    }

    /// The workspaces beneath the root.
    pub fn workspaces(&self) -> impl Iterator<Item = Space<'_>> {
        self.spaces().filter(|space| !space.node.is_scratchpad())
    }

    /// The workspace that the person is on, also while a launcher or locker has the keyboard.
    pub fn current_workspace(&self) -> Option<&str> {
        let output = self.nodes.iter().find(|output| self.focus.first() == Some(&output.id))?;
        output.current_workspace.as_deref()
    }

    /// Whether it or anything in it has the keyboard. For the root: whether no launcher or locker has.
    pub fn holds_focus(&self) -> bool {
        self.focused || self.nodes.iter().chain(&self.floating_nodes).any(Self::holds_focus)
    }

    /// The windows in it, each with whether it fills the screen, last used first.
    fn leaves<'a>(&'a self, full: bool, found: &mut Vec<(&'a Node, bool)>) {
        let full = full || self.fullscreen_mode != 0;
        if self.pid.is_some() {
            found.push((self, full));
        }
        self.tiles().into_iter().for_each(|child| child.leaves(full, found));
    }

    fn tiles(&self) -> Vec<&Node> {
        let mut tiles: Vec<_> = self.nodes.iter().collect();
        tiles.sort_by_key(|child| self.focus.iter().position(|id| *id == child.id));
        tiles
    }

    /// The windows beneath the root, topmost first.
    pub fn views(&self) -> Vec<View> {
        let mut all = Vec::new();
        for space in self.spaces() {
            let floating = space.node.floating_nodes.iter().rev().map(|node| (node, true));
            for (top, floats) in
                floating.chain(space.node.tiles().into_iter().map(|it| (it, false)))
            {
                let mut leaves = Vec::new();
                top.leaves(false, &mut leaves);
                all.extend(leaves.into_iter().map(|(node, full)| {
                    // What does not show lies behind a tab or a full screen, or is not there at all.
                    let depth = (!space.shown, !node.visible, !full, !floats);
                    (depth, node.view(&space, floats, full))
                }));
            }
        }
        all.sort_by_key(|(depth, _)| *depth);
        all.into_iter().map(|(_, view)| view).collect()
    }

    fn view(&self, space: &Space, floats: bool, full: bool) -> View {
        let (outer, inner) = (self.bounds(), self.window_rect);
        let away = space.node.is_scratchpad();
        let app = self.app_id.as_ref().or(self.window_properties.class.as_ref());
        let window = Window {
            id: WindowId(self.window.map_or(self.id, u64::from)),
            title: self.name.clone().unwrap_or_default(),
            app: app.map(|app| app.to_lowercase()).unwrap_or_default(),
            pid: self.pid.and_then(|pid| pid.try_into().ok()).unwrap_or(0),
            // A tab's title lies in a row with the others'.
            bounds: match self.deco_rect.width == self.rect.width {
                true => Rect { top: outer.top.saturating_sub(self.deco_rect.height), ..outer },
                false => outer,
            },
            kind: WindowKind::Normal,
            state: WindowState::Normal,
            owner: None,
            modal: false,
            active: self.focused,
            elsewhere: space.node.name.clone().filter(|_| !space.shown && !away),
            barred: None,
        };
        let content = Rect::sized(outer.left, outer.top, inner.width, inner.height);
        let mut view = View {
            window,
            con: self.id,
            content: content.shifted(inner.x, inner.y),
            is_x11: self.window.is_some(),
            floats,
            visible: self.visible,
            room: space.node.bounds(),
            marks: self.marks.clone(),
        };
        let fills = floats && view.window.bounds == view.room;
        view.window.state = match () {
            () if away => WindowState::Minimized,
            () if full => WindowState::Fullscreen,
            () if fills && view.before(WindowState::Maximized).is_some() => WindowState::Maximized,
            () => WindowState::Normal,
        };
        view
    }
}
