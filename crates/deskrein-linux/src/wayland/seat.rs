//! The seat, and the keyboard layout that apps are told.

use std::fs::File;
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use deskrein_core::Result;
use parking_lot::Mutex;
use wayland_client::protocol::wl_keyboard::{self, WlKeyboard};
use wayland_client::protocol::wl_seat::{self, Capability, WlSeat};
use wayland_client::{Proxy, WEnum};

use super::client::{Client, on};

/// Real keymaps have under 100 kB.
const LARGEST_KEYMAP: u32 = 4 << 20;

/// The text of the keymap in a `wl_keyboard.keymap` event.
pub(super) fn keymap_text(fd: OwnedFd, size: u32) -> Option<String> {
    let mut bytes = vec![0; size.min(LARGEST_KEYMAP) as usize];
    File::from(fd).read_exact_at(&mut bytes, 0).ok()?;
    Some(String::from_utf8_lossy(&bytes).trim_end_matches('\0').to_owned())
}

fn release(seat: &WlSeat) {
    if seat.version() >= 5 {
        seat.release();
    }
}

impl Client {
    /// The seat, and the kinds of device that it has now.
    pub(super) fn seat(&self) -> Result<(WlSeat, Capability)> {
        let able = Arc::new(Mutex::new(Capability::empty()));
        let told = able.clone();
        let note = on(move |_: &WlSeat, event, _| {
            if let wl_seat::Event::Capabilities { capabilities: WEnum::Value(now) } = event {
                *told.lock() = now;
            }
        });
        let seat = self.bind(5, note)?;
        self.sync().map(|()| (seat, *able.lock()))
    }

    /// Whether the seat has a pointer now.
    pub fn has_pointer(&self) -> Result<bool> {
        let (seat, able) = self.seat()?;
        release(&seat);
        Ok(able.contains(Capability::Pointer))
    }

    /// The seat's keymap as XKB text, or `None` while the seat has no keyboard.
    pub fn keymap(&self) -> Result<Option<String>> {
        let ((seat, able), text) = (self.seat()?, Arc::new(Mutex::new(None)));
        if able.contains(Capability::Keyboard) {
            let read = text.clone();
            let note = on(move |_: &WlKeyboard, event, _| {
                if let wl_keyboard::Event::Keymap { fd, size, .. } = event {
                    *read.lock() = keymap_text(fd, size);
                }
            });
            let keyboard = seat.get_keyboard(self.queue(), note);
            self.sync()?;
            if keyboard.version() >= 3 {
                keyboard.release();
            }
        }
        release(&seat);
        Ok(text.lock().take())
    }
}
