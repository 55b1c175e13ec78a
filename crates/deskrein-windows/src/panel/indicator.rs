//! The thread that keeps the indicator up to date. It sleeps while nothing changes.

use std::cell::RefCell;
use std::time::Instant;

use deskrein_core::backend::{Indication, Input, Windows};
use deskrein_core::{Point, Rect, Result};
use deskrein_panel::{Look, Overlay, Remembering};
use windows::Win32::Foundation::HWND;
use windows::Win32::UI::Accessibility::{HWINEVENTHOOK, SetWinEventHook};
use windows::Win32::UI::WindowsAndMessaging::*;
use windows::core::Owned;

use super::layers::{Layer, Layers};
use super::letters::Letters;
use super::pump::{Message, Resident, WM_OWN, with_resident};
use super::veil::{WM_UNVEIL, WM_VEIL};
use crate::desktop::input::Devices;
use crate::desktop::top_level::TopLevel;
use crate::system::hwnd::Hwnd;
use crate::system::is_wine;

pub const WM_POINTER_MOVED: u32 = WM_OWN + 2;
const WM_BURIED: u32 = WM_OWN + 3;
const FLASH_TIMER: usize = 1;
const VEIL_TIMER: usize = 2;
/// Milliseconds after which a capture that has not said that it is done counts as dead.
const LONGEST_VEIL: u32 = 2000;

pub struct Indicator {
    window: Hwnd,
    state: RefCell<State>,
}

struct State {
    overlay: Overlay<Layer>,
    layers: Layers,
    letters: Remembering<Letters>,
    /// How many captures need the layers off the screen.
    veils: u32,
    /// While it shows, the hook that says when another window may have come on top.
    foreground: Option<Owned<HWINEVENTHOOK>>,
}

/// Wine shows a layered window's pixels either whole or not at all, unless X has a compositor.
fn look() -> Look {
    if is_wine() { Look::Solid } else { Look::Blended }
}

unsafe extern "system" fn on_foreground(
    _: HWINEVENTHOOK,
    _: u32,
    _: HWND,
    _: i32,
    _: i32,
    _: u32,
    _: u32,
) {
    with_resident(|indicator: &Indicator| drop(indicator.window.post(WM_BURIED, 0, 0)));
}

/// The point of this [`WM_POINTER_MOVED`], or of the last that is queued behind it.
fn last_move(window: Hwnd, x: usize, y: isize) -> Point {
    let (mut last, mut next, id) =
        (Point::new(x as i32, y as i32), MSG::default(), WM_POINTER_MOVED);
    // SAFETY: writes to a local.
    unsafe {
        while PeekMessageW(&mut next, Some(window.raw()), id, id, PM_REMOVE).as_bool() {
            // No filter keeps this one out.
            if next.message == WM_QUIT {
                PostQuitMessage(0);
                break;
            }
            last = Point::new(next.wParam.0 as i32, next.lParam.0 as i32);
        }
    }
    last
}

impl Indicator {
    pub fn new(window: Hwnd) -> Result<Self> {
        let (overlay, layers, letters) =
            (Overlay::new(look()), Layers::new(window)?, Remembering::new(Letters::new()?));
        Ok(Self {
            window,
            state: RefCell::new(State { overlay, layers, letters, veils: 0, foreground: None }),
        })
    }

    pub fn indicate(&self, indication: Option<Indication>) -> Result<()> {
        self.change(|overlay| {
            // A locked desktop has no pointer to ask about.
            overlay.pointer = Devices::default().pointer().unwrap_or(overlay.pointer);
            overlay.indication = indication;
        })
    }

    pub fn flash(&self, area: Rect) {
        let _ = self.change(|overlay| overlay.flash(area));
    }

    fn change(&self, change: impl FnOnce(&mut Overlay<Layer>)) -> Result<()> {
        let State { overlay, layers, letters, foreground, .. } = &mut *self.state.borrow_mut();
        let was_active = overlay.is_active();
        change(overlay);
        if overlay.is_active() && (!was_active || overlay.displays.is_empty()) {
            overlay.displays.clear();
            overlay.displays = TopLevel.displays()?;
        }
        let outcome = overlay.update(layers, letters);
        if !overlay.is_active() {
            *foreground = None;
        }
        let (event, window) = (EVENT_SYSTEM_FOREGROUND, Some(self.window.raw()));
        // SAFETY: takes no pointer, and the hook is removed on this thread.
        unsafe {
            if overlay.is_active() && foreground.is_none() {
                let hook = SetWinEventHook(
                    event,
                    event,
                    None,
                    Some(on_foreground),
                    0,
                    0,
                    WINEVENT_OUTOFCONTEXT,
                );
                *foreground = Some(Owned::new(hook));
            }
            if let Some(due) = overlay.due() {
                let left = due.saturating_duration_since(Instant::now()).as_millis() as u32;
                SetTimer(window, FLASH_TIMER, left + 1, None);
            }
        }
        outcome
    }

    /// Takes the layers off the screen while any capture needs that.
    fn veil(&self, count: impl FnOnce(u32) -> u32) {
        let State { overlay, layers, veils, .. } = &mut *self.state.borrow_mut();
        *veils = count(*veils);
        layers.veil(*veils > 0, overlay.shown());
        if *veils > 0 {
            // SAFETY: takes no pointer.
            unsafe { SetTimer(Some(self.window.raw()), VEIL_TIMER, LONGEST_VEIL, None) };
        }
    }
}

impl Resident for Indicator {
    fn handle(&self, Message { window, id, wparam, lparam }: Message) -> Option<isize> {
        if window != self.window {
            return (id == WM_NCHITTEST).then_some(HTTRANSPARENT as isize);
        }
        // A message that is sent while we are within a call is dealt with afterwards.
        let ours = [WM_VEIL, WM_DISPLAYCHANGE, WM_SETTINGCHANGE, WM_DPICHANGED].contains(&id);
        if self.state.try_borrow_mut().is_err() {
            let again = if id == WM_VEIL { id } else { WM_BURIED };
            return ours.then(|| window.post(again, 1, 0).is_ok().into());
        }
        let outcome = match id {
            WM_POINTER_MOVED => {
                self.change(|overlay| overlay.pointer = last_move(window, wparam, lparam))
            }
            WM_BURIED | WM_DISPLAYCHANGE | WM_SETTINGCHANGE | WM_DPICHANGED => {
                self.change(|overlay| {
                    overlay.buried = true;
                    if id != WM_BURIED || wparam == 1 {
                        overlay.displays.clear();
                    }
                })
            }
            WM_VEIL | WM_UNVEIL => {
                self.veil(|count| if id == WM_VEIL { count + 1 } else { count.saturating_sub(1) });
                Ok(())
            }
            WM_TIMER => {
                // SAFETY: takes no pointer.
                let _ = unsafe { KillTimer(Some(window.raw()), wparam) };
                if wparam == VEIL_TIMER {
                    self.veil(|_| 0);
                }
                self.change(|_| {})
            }
            _ => return None,
        };
        // There is nobody to tell; the next change tries again.
        drop(outcome);
        Some(self.state.borrow().layers.may_show().into())
    }
}
