//! The watch on the pointer and keyboard, by low-level hooks. Their thread only queues.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use deskrein_core::backend::{KnownKey, PanelEvent, PanelEvents, Stroke, Switch};
use deskrein_core::{Point, Press, Result};
use windows::Win32::Foundation::{LPARAM, LRESULT, POINT, WPARAM};
use windows::Win32::System::LibraryLoader::GetModuleHandleW;
use windows::Win32::System::Threading::{
    GetCurrentThread, SetThreadPriority, THREAD_PRIORITY_TIME_CRITICAL,
};
use windows::Win32::UI::Input::KeyboardAndMouse::*;
use windows::Win32::UI::WindowsAndMessaging::*;
use windows::core::Owned;

use super::indicator::WM_POINTER_MOVED;
use super::pump::{Message, Resident, WM_OWN, with_resident};
use crate::desktop::input::{self, TAG};
use crate::rules::moves::Moves;
use crate::system::hwnd::Hwnd;
use crate::system::refused;

pub const CLASS: &str = "deskrein-watch-1";
/// An agent is about to put the pointer at this x and y, with no tag.
const WM_OUR_MOVE: u32 = WM_OWN;
/// Windows removes a hook that answers late, and says nothing. So while an agent works, the hooks
/// are set anew this often, in milliseconds.
const RENEWAL: u32 = 2000;
/// In the scan code of a key that Windows makes up, such as the Ctrl that comes with AltGr.
const MADE_UP: u32 = 0x200;

/// Tells all control hosts of a move that cannot carry our tag.
pub fn announce_move(to: Point) {
    for watch in Hwnd::of_class(CLASS) {
        // SAFETY: the message carries no pointer.
        let _ = unsafe {
            watch.send(WM_OUR_MOVE, to.x as usize, to.y as isize, Duration::from_millis(200))
        };
    }
}

pub struct Watch {
    events: PanelEvents,
    window: Hwnd,
    indicator: Hwnd,
    hooks: RefCell<Vec<Owned<HHOOK>>>,
    moves: RefCell<Moves>,
    /// Where the last move that was told went.
    told: Cell<Option<Point>>,
    working: Cell<bool>,
}

fn key(code: u32, press: Press) -> Stroke {
    let known = match VIRTUAL_KEY(code as u16) {
        VK_CONTROL | VK_LCONTROL | VK_RCONTROL => Some(KnownKey::Ctrl),
        VK_MENU | VK_LMENU | VK_RMENU => Some(KnownKey::Alt),
        VK_SHIFT | VK_LSHIFT | VK_RSHIFT => Some(KnownKey::Shift),
        VK_LWIN | VK_RWIN => Some(KnownKey::Meta),
        VK_SPACE => Some(KnownKey::Space),
        VK_BACK => Some(KnownKey::Backspace),
        _ => None,
    };
    Stroke::Switch(Switch::Key(code), known, press)
}

fn button(which: VIRTUAL_KEY, press: Press) -> Stroke {
    Stroke::Switch(Switch::Button(which.0.into()), None, press)
}

unsafe extern "system" fn on_key(code: i32, wparam: WPARAM, lparam: LPARAM) -> LRESULT {
    if code == HC_ACTION as i32 {
        // SAFETY: with this code, Windows passes such a struct.
        let event = unsafe { &*(lparam.0 as *const KBDLLHOOKSTRUCT) };
        // A typed character has its code unit in place of a scan code.
        if event.vkCode == u32::from(VK_PACKET.0) || event.scanCode & MADE_UP == 0 {
            let press = if event.flags.contains(LLKHF_UP) { Press::Up } else { Press::Down };
            with_resident(|watch: &Watch| watch.tell(key(event.vkCode, press), event.dwExtraInfo));
        }
    }
    // SAFETY: passes on what Windows gave.
    unsafe { CallNextHookEx(None, code, wparam, lparam) }
}

unsafe extern "system" fn on_mouse(code: i32, wparam: WPARAM, lparam: LPARAM) -> LRESULT {
    if code == HC_ACTION as i32 {
        // SAFETY: with this code, Windows passes such a struct.
        let event = unsafe { &*(lparam.0 as *const MSLLHOOKSTRUCT) };
        with_resident(|watch: &Watch| watch.mouse(wparam.0 as u32, event));
    }
    // SAFETY: passes on what Windows gave.
    unsafe { CallNextHookEx(None, code, wparam, lparam) }
}

impl Watch {
    pub fn start(window: Hwnd, events: PanelEvents, indicator: Hwnd) -> Result<Self> {
        // SAFETY: takes no pointer. All input on the desktop waits for this thread.
        let _ = unsafe { SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_TIME_CRITICAL) };
        let (hooks, moves, told, working) = Default::default();
        let watch = Self { events, window, indicator, hooks, moves, told, working };
        watch.renew()?;
        let buttons = [VK_LBUTTON, VK_RBUTTON, VK_MBUTTON, VK_XBUTTON1, VK_XBUTTON2];
        // 0x10 to 0x12 repeat the modifiers of both sides.
        let keys = (8..0x10).chain(0x13..0xff).map(|code| key(code, Press::Down));
        for stroke in keys.chain(buttons.map(|which| button(which, Press::Down))) {
            if matches!(stroke, Stroke::Switch(switch, ..) if input::is_down(switch)) {
                watch.tell(stroke, 0);
            }
        }
        Ok(watch)
    }

    /// Sets new hooks before the old ones go, so that no event passes unseen.
    fn renew(&self) -> Result<()> {
        let wanted: [(_, HOOKPROC); 2] =
            [(WH_KEYBOARD_LL, Some(on_key)), (WH_MOUSE_LL, Some(on_mouse))];
        // SAFETY: the procedures are of the kinds named, and the hooks are removed on this thread.
        let set = |(kind, procedure)| unsafe {
            let module = GetModuleHandleW(None)?;
            SetWindowsHookExW(kind, procedure, Some(module.into()), 0).map(|hook| Owned::new(hook))
        };
        let hooks: windows::core::Result<_> = wanted.into_iter().map(set).collect();
        self.hooks.replace(hooks.map_err(|cause| refused("watch the keyboard and mouse", &cause))?);
        Ok(())
    }

    pub fn set_working(&self, working: bool) -> Result<()> {
        let window = Some(self.window.raw());
        if working && !self.working.get() {
            self.renew()?;
            // SAFETY: takes no pointer.
            unsafe { SetTimer(window, 1, RENEWAL, None) };
        } else if !working {
            // SAFETY: takes no pointer.
            let _ = unsafe { KillTimer(window, 1) };
        }
        self.working.set(working);
        Ok(())
    }

    fn tell(&self, stroke: Stroke, extra: usize) {
        (self.events)(if extra == TAG {
            PanelEvent::Agent(stroke)
        } else {
            PanelEvent::Person(stroke)
        });
    }

    fn mouse(&self, kind: u32, event: &MSLLHOOKSTRUCT) {
        let extra =
            if event.mouseData >> 16 == u32::from(XBUTTON1) { VK_XBUTTON1 } else { VK_XBUTTON2 };
        let stroke = match kind {
            WM_LBUTTONDOWN => button(VK_LBUTTON, Press::Down),
            WM_LBUTTONUP => button(VK_LBUTTON, Press::Up),
            WM_RBUTTONDOWN => button(VK_RBUTTON, Press::Down),
            WM_RBUTTONUP => button(VK_RBUTTON, Press::Up),
            WM_MBUTTONDOWN => button(VK_MBUTTON, Press::Down),
            WM_MBUTTONUP => button(VK_MBUTTON, Press::Up),
            WM_XBUTTONDOWN => button(extra, Press::Down),
            WM_XBUTTONUP => button(extra, Press::Up),
            WM_MOUSEWHEEL | WM_MOUSEHWHEEL => Stroke::Wheel,
            WM_MOUSEMOVE => {
                return self.moved(
                    Point::new(event.pt.x, event.pt.y),
                    event.dwExtraInfo,
                    event.flags & LLMHF_INJECTED != 0,
                );
            }
            _ => return,
        };
        self.tell(stroke, event.dwExtraInfo);
    }

    fn moved(&self, to: Point, extra: usize, injected: bool) {
        let mut from = POINT::default();
        // SAFETY: writes to a local. The pointer moves only once the hooks have returned.
        let _ = unsafe { GetCursorPos(&mut from) };
        let (from, now) = (Point::new(from.x, from.y), Instant::now());
        if extra == TAG {
            self.moves.borrow_mut().note_ours(from, to, now);
        } else if !self.moves.borrow().is_persons(from, to, injected, now) {
            return;
        }
        if self.told.replace(Some(to)) != Some(to) {
            self.tell(Stroke::Move(to), extra);
        }
        if self.working.get() {
            let _ = self.indicator.post(WM_POINTER_MOVED, to.x as usize, to.y as isize);
        }
    }
}

impl Resident for Watch {
    fn handle(&self, message: Message) -> Option<isize> {
        match message.id {
            WM_OUR_MOVE => {
                self.moved(Point::new(message.wparam as i32, message.lparam as i32), TAG, true)
            }
            // Waking from sleep is when a hook is most often late.
            WM_TIMER | WM_POWERBROADCAST => {
                if self.renew().is_err() {
                    (self.events)(PanelEvent::Lost);
                }
                return None;
            }
            WM_ENDSESSION if message.wparam != 0 => (self.events)(PanelEvent::Lost),
            _ => return None,
        }
        Some(0)
    }
}
