//! Someone at the desktop, who has hands and eyes and knows nothing of the product's code.

#[cfg(windows)]
mod windows;
#[cfg(target_os = "linux")]
mod x11;

#[cfg(windows)]
use windows::Body;
#[cfg(target_os = "linux")]
use x11::Body;

use crate::{Desktop, Pixels, wait_for, wait_until};

/// The keys that have names: the name, the X key code on a US keyboard, and Windows' virtual key.
const NAMED: &[(&str, u8, u8)] = &[
    ("ctrl", 37, 0xa2),
    ("shift", 50, 0xa0),
    ("alt", 64, 0xa4),
    ("win", 133, 0x5b),
    ("rctrl", 105, 0xa3),
    ("rshift", 62, 0xa1),
    ("ralt", 108, 0xa5),
    ("space", 65, 0x20),
    ("backspace", 22, 0x08),
    ("enter", 36, 0x0d),
    ("tab", 23, 0x09),
    ("esc", 9, 0x1b),
    ("end", 115, 0x23),
    ("down", 116, 0x28),
    ("-", 20, 0xbd),
    (",", 59, 0xbc),
    (".", 60, 0xbe),
];
/// The rows of a US keyboard, each with the X key code of its first key.
const ROWS: [(u8, &str); 4] =
    [(10, "1234567890"), (24, "qwertyuiop"), (38, "asdfghjkl"), (52, "zxcvbnm")];
const BUTTONS: [&str; 3] = ["left", "middle", "right"];

/// Every key's name, with this system's number for it.
fn keys() -> impl Iterator<Item = (String, u8)> {
    let named = NAMED.iter().map(|&(name, x, windows)| (name.to_owned(), x, windows));
    let rows = ROWS.iter().flat_map(|&(first, row)| row.chars().zip(first..));
    let plain = rows.map(|(c, x)| (c.to_string(), x, c.to_ascii_uppercase() as u8));
    named.chain(plain).map(|(name, x, windows)| (name, if cfg!(windows) { windows } else { x }))
}

/// A fake person. Their input has no tag, and the system has taken it when a method returns.
///
/// Keys are `a` to `z`, `0` to `9`, `ctrl`, `shift`, `alt`, `win`, `space`, `backspace`, `enter`,
/// `tab`, `esc` and a few more. The buttons are `left`, `middle` and `right`.
pub struct Person(Body);

/// On Windows all tests share one desktop, where a key that a failed one left down would stop the rest.
impl Drop for Person {
    fn drop(&mut self) {
        if cfg!(windows) && std::thread::panicking() {
            self.held().iter().filter(|name| !name.starts_with('#')).for_each(|name| self.up(name));
        }
    }
}

impl Person {
    /// One with a keyboard and mouse of their own on X11. On Windows they use `SendInput`.
    pub fn new(desktop: &Desktop) -> Self {
        Self(Body::new(desktop, false))
    }

    /// One who injects input just as the product does, like an on-screen keyboard or VNC.
    pub fn remote(desktop: &Desktop) -> Self {
        Self(Body::new(desktop, true))
    }

    #[track_caller]
    fn set(&self, name: &str, down: bool) {
        if let Some(button) = BUTTONS.iter().position(|button| *button == name) {
            return self.0.button(button, down);
        }
        let Some((_, code)) = keys().find(|(own, _)| own == name) else {
            panic!("the person has no key called {name:?}")
        };
        self.0.key(code, down);
    }

    /// Presses a key or button and holds it.
    #[track_caller]
    pub fn down(&self, name: &str) {
        self.set(name, true);
    }

    /// Lets go of a key or button.
    #[track_caller]
    pub fn up(&self, name: &str) {
        self.set(name, false);
    }

    /// Presses and releases a key, a button or a chord such as `ctrl+alt+shift+space`.
    #[track_caller]
    pub fn press(&self, chord: &str) {
        chord.split('+').for_each(|name| self.down(name));
        chord.rsplit('+').for_each(|name| self.up(name));
    }

    /// Types ASCII letters, digits, spaces, line breaks and `-,.`.
    #[track_caller]
    pub fn type_text(&self, text: &str) {
        for c in text.chars() {
            match c {
                ' ' => self.press("space"),
                '\n' => self.press("enter"),
                'A'..='Z' => self.press(&format!("shift+{}", c.to_ascii_lowercase())),
                _ => self.press(&c.to_string()),
            }
        }
    }

    /// Moves the pointer to a point of the screen.
    pub fn move_to(&self, [x, y]: [i64; 2]) {
        self.0.move_to(x as i32, y as i32);
    }

    /// Moves there and clicks.
    pub fn click(&self, at: [i64; 2]) {
        self.move_to(at);
        self.press("left");
    }

    /// Turns the wheel down by a notch.
    pub fn wheel(&self) {
        self.0.wheel();
    }

    /// Where the pointer is.
    pub fn pointer(&self) -> [i64; 2] {
        self.0.pointer().map(i64::from)
    }

    /// The keys and buttons that are down, whoever pressed them. A key with no name is its number.
    pub fn held(&self) -> Vec<String> {
        let (codes, buttons) = self.0.held();
        let name = |code| keys().find(|key| key.1 == code).map_or(format!("#{code}"), |key| key.0);
        let buttons = BUTTONS.iter().zip(buttons).filter(|(_, down)| *down);
        codes.into_iter().map(name).chain(buttons.map(|(name, _)| (*name).to_owned())).collect()
    }

    /// What they see: the screen with the indicator on it, which real Windows leaves out.
    pub fn screen(&self) -> Pixels {
        let (width, height, bgrx) = self.0.screen();
        Pixels::from_bgrx(width, height, &bgrx)
    }

    /// The middles of Don't Allow and Allow, if a prompt is open.
    pub fn prompt_buttons(&self) -> Option<[[i64; 2]; 2]> {
        self.0.prompt().map(|(_, buttons)| buttons.map(|at| at.map(i64::from)))
    }

    /// Waits for a prompt, and clicks Allow or Don't Allow until that prompt has gone: it takes no
    /// answer in its first moment.
    #[track_caller]
    pub fn answer(&self, allow: bool) {
        let (first, _) = wait_for("a prompt", || self.0.prompt());
        wait_until("the prompt to take the answer", || {
            let Some((_, buttons)) = self.0.prompt().filter(|(window, _)| *window == first) else {
                return true;
            };
            self.click(buttons[usize::from(allow)].map(i64::from));
            // A click too many would land in the window behind.
            let until = std::time::Instant::now() + std::time::Duration::from_millis(600);
            let gone = || self.0.prompt().is_none_or(|(window, _)| window != first);
            wait_until("the click's effect", || gone() || std::time::Instant::now() > until);
            gone()
        });
    }
}
