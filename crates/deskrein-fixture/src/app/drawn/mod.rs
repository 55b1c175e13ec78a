//! The flavours that draw their controls themselves and describe them through UIA or MSAA.

mod behaviour;
mod editing;
mod msaa;
mod paint;
mod uia;

pub use behaviour::reveal;
pub use msaa::serve as serve_msaa;
pub use paint::paint_canvas;
use windows::Win32::UI::WindowsAndMessaging::*;

use super::input::Input;
use super::model::{Key, model};
use super::wnd::Wnd;
use super::{Flavour, flavour};

/// What is new about a node.
#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    Children,
    Enabled,
    Focus,
    Name,
    Value,
}

impl Change {
    fn win_event(self) -> u32 {
        match self {
            Self::Children => EVENT_OBJECT_REORDER,
            Self::Enabled => EVENT_OBJECT_STATECHANGE,
            Self::Focus => EVENT_OBJECT_FOCUS,
            Self::Name => EVENT_OBJECT_NAMECHANGE,
            Self::Value => EVENT_OBJECT_VALUECHANGE,
        }
    }
}

/// Shows a change of the model on the screen, and tells accessibility clients of it.
pub fn show(key: Key, change: Change) {
    let wnd = {
        let model = model();
        if !model.has(key) {
            return;
        }
        model[model.window_of(key)].wnd
    };
    match flavour() {
        Flavour::Controls => return,
        Flavour::Uia => uia::announce(wnd, key, change),
        Flavour::Msaa => wnd.announce(change.win_event(), msaa::unique_id(key)),
    }
    wnd.repaint();
}

/// Handles a message to a top-level window.
pub fn handle(window: Key, wnd: Wnd, message: u32, w: usize, l: isize) -> Option<isize> {
    match message {
        WM_GETOBJECT if flavour() == Flavour::Uia => return uia::serve(window, wnd, w, l),
        WM_GETOBJECT => return msaa::serve(window, w, l),
        WM_PAINT => paint::paint_window(wnd, window),
        WM_ERASEBKGND => return Some(1),
        WM_KILLFOCUS => behaviour::open_popup(window, None),
        _ => behaviour::receive(window, Input::read(wnd, message, w, l)?),
    }
    // Alt+F4 is the default procedure's.
    (message != WM_SYSKEYDOWN).then_some(0)
}
