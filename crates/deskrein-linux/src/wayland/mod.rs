//! Wayland: the connection that every compositor gets, and the back end for those that offer the
//! protocols of wlroots.

mod client;
mod outputs;
mod seat;
mod xwayland;

pub(crate) use client::Client;
pub use client::socket_path;
use deskrein_core::backend::{Backend, Panel, PanelEvents};
use deskrein_core::{Code, Error, Result};
use wayland_protocols_misc::zwp_virtual_keyboard_v1::client::zwp_virtual_keyboard_manager_v1::ZwpVirtualKeyboardManagerV1;
use wayland_protocols_wlr::screencopy::v1::client::zwlr_screencopy_manager_v1::ZwlrScreencopyManagerV1;
use wayland_protocols_wlr::virtual_pointer::v1::client::zwlr_virtual_pointer_manager_v1::ZwlrVirtualPointerManagerV1;

impl Client {
    /// Whether the compositor lets a client capture the screen and send input, with no portal.
    pub fn is_wlroots(&self) -> bool {
        self.offers::<ZwlrScreencopyManagerV1>()
            && self.offers::<ZwlrVirtualPointerManagerV1>()
            && self.offers::<ZwpVirtualKeyboardManagerV1>()
    }
}

pub(crate) fn connect(_: Client) -> Result<Backend> {
    Err(refusal())
}

pub(crate) fn open_panel(_: Client, _: PanelEvents) -> Result<Box<dyn Panel>> {
    Err(refusal())
}

pub(crate) fn refusal() -> Error {
    let message = "deskrein cannot operate this Wayland compositor. Log in to an X11 session, or \
                   unset WAYLAND_DISPLAY if DISPLAY is an X server of its own.";
    Error::new(Code::DesktopUnavailable, message)
}
