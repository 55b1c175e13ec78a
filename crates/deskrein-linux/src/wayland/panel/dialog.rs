//! The prompt and the list of rows. Each has a connection and a thread, and ends with them.
//!
//! They take the keyboard only while the pointer is on them, so no key typed elsewhere reaches one.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Instant;

use deskrein_core::backend::{PanelEvent, PanelEvents, Prompt};
use deskrein_core::{Point, Result};
use deskrein_panel::{PROMPT_DELAY, PromptSheet, RowsSheet, Sprite};
use parking_lot::Mutex;
use wayland_client::WEnum;
use wayland_client::protocol::wl_keyboard::{self, KeyState, WlKeyboard};
use wayland_client::protocol::wl_pointer::{self, Axis, ButtonState, WlPointer};
use wayland_client::protocol::wl_seat::{self, Capability, WlSeat};

use super::pane::{Pane, Shell, whole};
use super::spawn;
use crate::fonts::Fonts;
use crate::wayland::client::{Client, on};
use crate::wayland::input::BUTTON_LEFT;
use crate::wayland::seat::keymap_text;

/// The kernel's numbers for keys, by their place on a US keyboard.
mod key {
    pub const ESCAPE: u32 = 1;
    pub const A: u32 = 30;
    pub const D: u32 = 32;
    pub const HOME: u32 = 102;
    pub const UP: u32 = 103;
    pub const PAGE_UP: u32 = 104;
    pub const END: u32 = 107;
    pub const DOWN: u32 = 108;
    pub const PAGE_DOWN: u32 = 109;
}
const ALT: u32 = 8;

enum Heard {
    /// Where the pointer is on it, in pixels.
    Pointer(Option<Point>),
    /// Whether the primary button went down.
    Button(bool),
    Wheel(f64),
    Keymap(String),
    Modifiers(u32),
    Key(u32),
    Closed,
    Withdrawn,
}

/// An open sheet. Dropping it closes the sheet, and nothing is told.
pub(super) struct Dialog(Sender<Heard>);

impl Drop for Dialog {
    fn drop(&mut self) {
        let _ = self.0.send(Heard::Withdrawn);
    }
}

struct Sheet {
    client: Client,
    pane: Pane,
    inbox: Receiver<Heard>,
    dpi: u32,
    /// The pixels that every monitor has, across and down.
    room: (i32, i32),
}

/// Has the seat's pointer and keyboard tell `to` what they do, also those that come later.
fn listen(client: &Client, scale: i32, to: Sender<Heard>) -> Result<WlSeat> {
    let had = Mutex::new(Capability::empty());
    let follow = on(move |seat: &WlSeat, event, queue| {
        let wl_seat::Event::Capabilities { capabilities: WEnum::Value(now) } = event else {
            return;
        };
        let new = now.difference(std::mem::replace(&mut *had.lock(), now));
        let (pointed, typed) = (to.clone(), to.clone());
        let pointer = on(move |_: &WlPointer, event, _| {
            use wl_pointer::Event::*;
            let _ = pointed.send(match event {
                Enter { surface_x, surface_y, .. } | Motion { surface_x, surface_y, .. } => {
                    let [x, y] = [surface_x, surface_y].map(|at| (at * f64::from(scale)) as i32);
                    Heard::Pointer(Some(Point::new(x, y)))
                }
                Leave { .. } => Heard::Pointer(None),
                Button { button: BUTTON_LEFT, state, .. } => {
                    Heard::Button(state == WEnum::Value(ButtonState::Pressed))
                }
                wl_pointer::Event::Axis {
                    axis: WEnum::Value(self::Axis::VerticalScroll),
                    value,
                    ..
                } => Heard::Wheel(value),
                _ => return,
            });
        });
        let keyboard = on(move |_: &WlKeyboard, event, _| {
            use wl_keyboard::Event::*;
            let _ = typed.send(match event {
                Keymap { fd, size, .. } => Heard::Keymap(keymap_text(fd, size).unwrap_or_default()),
                Modifiers { mods_depressed, .. } => Heard::Modifiers(mods_depressed),
                Key { key, state: WEnum::Value(KeyState::Pressed), .. } => Heard::Key(key),
                _ => return,
            });
        });
        if new.contains(Capability::Pointer) {
            seat.get_pointer(queue, pointer);
        }
        if new.contains(Capability::Keyboard) {
            seat.get_keyboard(queue, keyboard);
        }
    });
    client.bind(1, follow)
}

impl Sheet {
    fn open(name: &str) -> Result<(Self, Dialog)> {
        let (client, (sender, inbox)) = (Client::connect()?, mpsc::channel());
        let outputs = client.outputs()?;
        let scale = outputs.iter().map(|output| whole(output.scale)).max().unwrap_or(1);
        let sizes =
            outputs.iter().map(|it| (it.bounds.width() * scale, it.bounds.height() * scale));
        let room = sizes.reduce(|a, b| (a.0.min(b.0), a.1.min(b.1))).unwrap_or_default();
        listen(&client, scale, sender.clone())?;
        let closed = sender.clone();
        let closed = move || drop(closed.send(Heard::Closed));
        client.when_lost(closed.clone());
        let pane = Shell::new(client.clone())?.pane(name, None, scale, closed);
        Ok((Self { client, pane, inbox, dpi: 96 * scale as u32, room }, Dialog(sender)))
    }

    fn draw(&mut self, sprite: &Sprite, hovered: bool) -> Result<()> {
        self.pane.take_keys(hovered);
        self.pane.paint(sprite)?;
        self.pane.show(true)?;
        self.client.sync()
    }
}

/// The Latin letter that `keymap` has first on the key `code`.
fn letter_on(keymap: &str, code: u32) -> Option<char> {
    let (before, _) = keymap.split_once(&format!("= {};", code + 8))?;
    let name = before.split_whitespace().next_back()?;
    let entry = keymap.split_once(&format!("key {name}"))?.1.split_once('}')?.0;
    let lists = entry.split('[').skip(1).filter_map(|list| list.split([',', ']']).next());
    let mut letters = lists.map(str::trim).filter_map(|symbol| match symbol.strip_prefix("0x") {
        Some(number) => char::from_u32(u32::from_str_radix(number, 16).ok()?),
        None => symbol.parse().ok(),
    });
    letters.find(char::is_ascii_lowercase)
}

pub(super) fn prompt(prompt: &Prompt, events: PanelEvents) -> Result<Dialog> {
    let (mut sheet, dialog) = Sheet::open("deskrein-prompt")?;
    let page = PromptSheet::new(prompt, sheet.dpi, sheet.room.1, &mut Fonts::default());
    sheet.draw(&page.draw(false, None), false)?;
    let id = prompt.id;
    spawn("prompt", move || {
        if let Some(answer) = await_answer(sheet, &page) {
            events(PanelEvent::Answered(id, answer));
        }
    })?;
    Ok(dialog)
}

/// `None` if it was withdrawn. No agent sends input while it is open.
fn await_answer(mut sheet: Sheet, page: &PromptSheet) -> Option<Option<bool>> {
    let (armed_at, mut armed) = (Instant::now() + PROMPT_DELAY, false);
    let (mut pointer, mut pressed, mut keymap, mut modifiers) = (None, None, String::new(), 0);
    let under = |pointer: Option<Point>| pointer.and_then(|at| page.answer_at(at));
    loop {
        let drawn = (armed, under(pointer), pointer.is_some());
        let heard = match armed {
            true => sheet.inbox.recv().map_err(RecvTimeoutError::from),
            false => sheet.inbox.recv_timeout(armed_at.saturating_duration_since(Instant::now())),
        };
        match heard {
            Err(RecvTimeoutError::Timeout) => armed = true,
            Ok(Heard::Withdrawn) | Err(_) => return None,
            Ok(Heard::Closed) => return Some(None),
            Ok(Heard::Pointer(at)) => pointer = at,
            Ok(Heard::Keymap(text)) => keymap = text,
            Ok(Heard::Modifiers(held)) => modifiers = held,
            Ok(Heard::Button(true)) => pressed = under(pointer).filter(|_| armed),
            Ok(Heard::Button(false)) if pressed.is_some() && pressed == under(pointer) => {
                return Some(pressed);
            }
            Ok(Heard::Key(key::ESCAPE)) if armed => return Some(None),
            // In a layout without Latin letters, the keys at their US places stand in.
            Ok(Heard::Key(code)) if armed && modifiers == ALT => {
                match (letter_on(&keymap, code), code) {
                    (Some('a'), _) | (None, key::A) => return Some(Some(true)),
                    (Some('d'), _) | (None, key::D) => return Some(Some(false)),
                    _ => {}
                }
            }
            Ok(_) => {}
        }
        if drawn != (armed, under(pointer), pointer.is_some())
            && sheet.draw(&page.draw(armed, under(pointer)), pointer.is_some()).is_err()
        {
            return Some(None);
        }
    }
}

pub(super) fn rows(title: &str, rows: &[String]) -> Result<Dialog> {
    let ((mut sheet, dialog), mut fonts) = (Sheet::open("deskrein-rows")?, Fonts::default());
    let head = format!("{title}. Click to close.");
    let mut page = RowsSheet::new(&[&[head], rows].concat(), sheet.dpi);
    page.size = (page.size.0.min(sheet.room.0 * 9 / 10), page.size.1.min(sheet.room.1 * 9 / 10));
    sheet.draw(&page.draw(&mut fonts), false)?;
    spawn("rows", move || {
        let mut hovered = false;
        while let Ok(heard) = sheet.inbox.recv() {
            let rows = match heard {
                Heard::Closed
                | Heard::Withdrawn
                | Heard::Button(false)
                | Heard::Key(key::ESCAPE) => return,
                Heard::Pointer(at) if at.is_some() != hovered => {
                    hovered = at.is_some();
                    0
                }
                Heard::Wheel(by) => (by / 5.0).round() as isize,
                Heard::Key(key::UP) => -1,
                Heard::Key(key::DOWN) => 1,
                Heard::Key(key::PAGE_UP) => -page.page(),
                Heard::Key(key::PAGE_DOWN) => page.page(),
                Heard::Key(key::HOME) => isize::MIN,
                Heard::Key(key::END) => isize::MAX,
                _ => continue,
            };
            page.scroll(rows);
            if sheet.draw(&page.draw(&mut fonts), hovered).is_err() {
                return;
            }
        }
    })?;
    Ok(dialog)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_keys_letter_is_read_from_the_keymap() {
        let keymap = "<AD01> = 24;\n<AC01>   = 38;\n<AC03> = 40;\nkey <AD01> { [ a, A ] };\n\
            key <AC01> {\n type= \"X\",\n symbols[1]= [ 0x71, 0x51 ] };\n\
            key <AC03> { symbols[Group1]= [ Cyrillic_ve, Cyrillic_VE ] };";
        let letters = [16, key::A, key::D, 99].map(|code| letter_on(keymap, code));
        assert_eq!(letters, [Some('a'), Some('q'), None, None]);
    }
}
