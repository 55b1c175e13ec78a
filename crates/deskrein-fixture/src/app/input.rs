//! Mouse and keyboard messages, and how a canvas reports them.

use std::cell::Cell;

use serde_json::json;
use windows::Win32::UI::Input::KeyboardAndMouse::*;
use windows::Win32::UI::WindowsAndMessaging::*;

use super::model::{Key, Point};
use super::script::emit;
use super::wnd::Wnd;

thread_local! {
    /// The `MK_` flags of the last input, if that came from the mouse.
    static MOUSE_KEYS: Cell<Option<usize>> = const { Cell::new(None) };
}

/// Points are in the client area of the window that got the message.
#[derive(Clone, Copy)]
pub enum Input {
    Down(&'static str, Point),
    Up(&'static str, Point),
    Motion {
        at: Point,
        held: bool,
    },
    /// Notches to the right and down.
    Wheel {
        at: Point,
        notches: Point,
    },
    Key(VIRTUAL_KEY),
    Char(char),
}

impl Input {
    /// The input in a message. While a button is down, `wnd` keeps the mouse.
    pub fn read(wnd: Wnd, message: u32, w: usize, l: isize) -> Option<Self> {
        const ANY_BUTTON: usize = 0x13;
        let at = [l as i16, (l >> 16) as i16].map(i32::from);
        let button = match message {
            WM_LBUTTONDOWN | WM_LBUTTONUP => "left",
            WM_RBUTTONDOWN | WM_RBUTTONUP => "right",
            _ => "middle",
        };
        MOUSE_KEYS.set((WM_MOUSEFIRST..=WM_MOUSELAST).contains(&message).then_some(w));
        Some(match message {
            WM_LBUTTONDOWN | WM_RBUTTONDOWN | WM_MBUTTONDOWN => {
                // SAFETY: takes a handle only.
                unsafe { SetCapture(wnd.raw()) };
                Self::Down(button, at)
            }
            WM_LBUTTONUP | WM_RBUTTONUP | WM_MBUTTONUP => {
                // SAFETY: takes nothing.
                let _ = unsafe { ReleaseCapture() };
                Self::Up(button, at)
            }
            WM_MOUSEMOVE => Self::Motion { at, held: w & ANY_BUTTON != 0 },
            WM_MOUSEWHEEL | WM_MOUSEHWHEEL => {
                let turn = i32::from((w >> 16) as i16) / WHEEL_DELTA as i32;
                let notches = if message == WM_MOUSEWHEEL { [0, -turn] } else { [turn, 0] };
                let [left, top, ..] = wnd.client_on_screen();
                Self::Wheel { at: [at[0] - left, at[1] - top], notches }
            }
            WM_KEYDOWN | WM_SYSKEYDOWN => Self::Key(VIRTUAL_KEY(w as u16)),
            WM_CHAR => Self::Char(character(w as u16)?),
            _ => return None,
        })
    }

    /// Prints it as an event of the canvas whose corner is at `origin`.
    pub fn report(self, canvas: Key, origin: Point) {
        let within = |[x, y]: Point| [x - origin[0], y - origin[1]];
        let (event, mut fields, count) = match self {
            Self::Down(button, at) => ("down", json!({"button": button, "at": within(at)}), 1),
            Self::Up(button, at) => ("up", json!({"button": button, "at": within(at)}), 1),
            Self::Motion { at, held } => ("motion", json!({"at": within(at), "held": held}), 1),
            Self::Wheel { notches: [right, down], .. } => {
                let direction = match (right.signum(), down.signum()) {
                    (1, _) => "right",
                    (-1, _) => "left",
                    (_, 1) => "down",
                    _ => "up",
                };
                ("wheel", json!({"direction": direction}), (right + down).abs())
            }
            Self::Key(key) => match key_name(key) {
                Some(name) => ("key", json!({"key": name}), 1),
                None => return,
            },
            Self::Char(_) => return,
        };
        let modifiers = [
            ("ctrl", is_down(VK_CONTROL)),
            ("shift", is_down(VK_SHIFT)),
            ("alt", is_down(VK_MENU)),
            ("win", is_down(VK_LWIN) || is_down(VK_RWIN)),
        ];
        fields["modifiers"] = modifiers.iter().filter(|m| m.1).map(|m| m.0).collect();
        (0..count).for_each(|_| emit(event, canvas, fields.clone()));
    }
}

/// Whether a key was down when the current message was made.
pub fn is_down(key: VIRTUAL_KEY) -> bool {
    match (MOUSE_KEYS.get(), key) {
        (Some(flags), VK_SHIFT) => flags & 0x4 != 0,
        (Some(flags), VK_CONTROL) => flags & 0x8 != 0,
        // SAFETY: takes a number.
        _ => unsafe { GetKeyState(key.0.into()) < 0 },
    }
}

/// Joins the halves of a surrogate pair, which arrive in two messages.
fn character(unit: u16) -> Option<char> {
    thread_local!(static FIRST_HALF: Cell<Option<u16>> = const { Cell::new(None) });
    if (0xd800..0xdc00).contains(&unit) {
        FIRST_HALF.set(Some(unit));
        return None;
    }
    let decoded = char::decode_utf16(FIRST_HALF.take().into_iter().chain([unit])).next()?;
    Some(decoded.unwrap_or(char::REPLACEMENT_CHARACTER))
}

fn key_name(key: VIRTUAL_KEY) -> Option<String> {
    let name = match key {
        VK_SHIFT | VK_CONTROL | VK_MENU | VK_LWIN | VK_RWIN => return None,
        VK_RETURN => "enter",
        VK_TAB => "tab",
        VK_ESCAPE => "esc",
        VK_SPACE => "space",
        VK_BACK => "backspace",
        VK_DELETE => "delete",
        VK_INSERT => "insert",
        VK_HOME => "home",
        VK_END => "end",
        VK_PRIOR => "pageup",
        VK_NEXT => "pagedown",
        VK_LEFT => "left",
        VK_RIGHT => "right",
        VK_UP => "up",
        VK_DOWN => "down",
        VIRTUAL_KEY(code) if (VK_F1.0..=VK_F24.0).contains(&code) => {
            return Some(format!("f{}", code - VK_F1.0 + 1));
        }
        VIRTUAL_KEY(code) => {
            // SAFETY: takes numbers.
            let unshifted = unsafe { MapVirtualKeyW(code.into(), MAPVK_VK_TO_CHAR) };
            let printed = char::from_u32(unshifted).filter(|c| !c.is_control());
            return Some(printed.map_or(format!("vk{code}"), |c| c.to_lowercase().collect()));
        }
    };
    Some(name.into())
}
