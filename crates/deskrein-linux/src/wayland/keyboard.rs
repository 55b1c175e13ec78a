//! Keys by a virtual keyboard. It has its own layout and lock keys, so the person's play no part.

use std::os::fd::AsFd;
use std::path::Path;

use deskrein_core::backend::Keyboard;
use deskrein_core::{Error, Key, Press, Result};
use wayland_client::protocol::wl_keyboard::KeymapFormat;
use wayland_protocols_misc::zwp_virtual_keyboard_v1::client::zwp_virtual_keyboard_v1::ZwpVirtualKeyboardV1;

use super::client::{Client, memory_file, now};
use super::keymap::{CONTROL, Keymap, SHIFT, Stroke, modifiers};
use crate::portal::question::check_none_open;

/// The keyboard during one action. Dropping it releases what is down.
pub(super) struct Typist<'a> {
    client: &'a Client,
    device: ZwpVirtualKeyboardV1,
    /// Waits for the app to take the keys so far. An X11 app looks one up only when it gets to it.
    let_app_read: Box<dyn Fn() + 'a>,
    /// Sent anew in each action: a compositor that reloads its settings puts its own in its place.
    keymap: Option<Keymap>,
    /// Each key as often as it is held.
    down: Vec<u32>,
    held: Vec<(Key, Stroke)>,
    /// Whether the app takes a character beyond U+FFFF only by its number.
    pub spells: bool,
}

/// Whether process `pid` is Chromium or built on it, as Electron apps are. On Wayland those drop the
/// key of a character beyond U+FFFF.
pub(super) fn is_chromium(pid: u32) -> bool {
    let program = std::fs::read_link(format!("/proc/{pid}/exe")).unwrap_or_default();
    // By way of its own root, which in a sandbox is not ours.
    let beside = |name| format!("/proc/{pid}/root{}", program.with_file_name(name).display());
    ["resources.pak", "v8_context_snapshot.bin"].iter().any(|it| Path::new(&beside(it)).is_file())
}

/// Gives `device` a layout, without which it may send nothing.
pub(super) fn load(device: &ZwpVirtualKeyboardV1, keymap: &Keymap) -> Result<()> {
    let text = keymap.text();
    let file = memory_file(text.as_bytes())?;
    device.keymap(KeymapFormat::XkbV1.into(), file.as_fd(), text.len() as u32);
    Ok(())
}

impl<'a> Typist<'a> {
    pub fn new(
        client: &'a Client,
        device: ZwpVirtualKeyboardV1,
        let_app_read: impl Fn() + 'a,
    ) -> Self {
        let (let_app_read, down, held) = (Box::new(let_app_read), Vec::new(), Vec::new());
        Self { client, device, let_app_read, keymap: None, down, held, spells: false }
    }

    /// The stroke for `key`, if one may be sent. If that takes a new layout, it has room for `text` too.
    fn stroke(&mut self, key: Key, text: &[char]) -> Result<Stroke> {
        check_none_open()?;
        if let Some(stroke) = self.keymap.as_ref().and_then(|keymap| keymap.stroke(key)) {
            return Ok(stroke);
        }
        let keymap = Keymap::for_text(text);
        let stroke = keymap.stroke(key).ok_or_else(|| {
            Error::unsupported(
                "On Wayland each keyboard has its own lock keys, so the person's cannot be \
                 switched. Type gives exact text whatever they are.",
            )
        })?;
        if self.keymap.is_some() {
            (self.let_app_read)();
        }
        load(&self.device, &keymap)?;
        self.device.modifiers(modifiers(&self.down), 0, 0, 0);
        self.keymap = Some(keymap);
        Ok(stroke)
    }

    fn set(&mut self, code: u32, press: Press) {
        let (was_down, before) = (self.down.contains(&code), modifiers(&self.down));
        match (press, self.down.iter().position(|own| *own == code)) {
            (Press::Down, _) => self.down.push(code),
            (Press::Up, Some(at)) => drop(self.down.remove(at)),
            (Press::Up, None) => {}
        }
        if self.down.contains(&code) != was_down {
            self.device.key(now(), code, (!was_down).into());
        }
        // The compositor does not work them out from a virtual keyboard's keys.
        if modifiers(&self.down) != before {
            self.device.modifiers(modifiers(&self.down), 0, 0, 0);
        }
    }

    /// Press and release go out together: an app repeats a key by itself while it seems held.
    fn tap(&mut self, stroke: Stroke) {
        self.send(stroke, Press::Down);
        self.send(stroke, Press::Up);
    }

    fn send(&mut self, stroke: Stroke, press: Press) {
        let codes = stroke.with.iter().copied().chain([stroke.code]);
        match press {
            Press::Down => codes.for_each(|code| self.set(code, press)),
            Press::Up => codes.rev().for_each(|code| self.set(code, press)),
        }
    }
}

impl Keyboard for Typist<'_> {
    fn key(&mut self, key: Key, press: Press) -> Result<()> {
        if press == Press::Down {
            let text = if let Key::Char(c) = key { vec![c] } else { Vec::new() };
            let stroke = self.stroke(key, &text)?;
            self.held.push((key, stroke));
            self.send(stroke, press);
        } else if let Some(at) = self.held.iter().rposition(|(own, _)| *own == key) {
            let (_, stroke) = self.held.remove(at);
            self.send(stroke, press);
        }
        self.client.sync()
    }

    fn type_first(&mut self, text: &[char]) -> Result<()> {
        if self.spells && text[0].len_utf16() > 1 {
            let u = self.stroke(Key::Char('u'), text)?;
            self.tap(Stroke { with: &[CONTROL, SHIFT], ..u });
            for digit in format!("{:x} ", u32::from(text[0])).chars() {
                self.stroke(Key::Char(digit), text).map(|stroke| self.tap(stroke))?;
            }
        } else {
            self.stroke(Key::Char(text[0]), text).map(|stroke| self.tap(stroke))?;
        }
        self.client.sync()
    }
}

impl Drop for Typist<'_> {
    fn drop(&mut self) {
        if !self.held.is_empty() {
            while let Some((_, stroke)) = self.held.pop() {
                self.send(stroke, Press::Up);
            }
            let _ = self.client.sync();
        }
    }
}
