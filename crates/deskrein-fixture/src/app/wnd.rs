//! A window handle with safe methods. A stale handle makes these calls fail, and no more.

use anyhow::Result;
use windows::Win32::Foundation::{HWND, LPARAM, POINT, RECT, WPARAM};
use windows::Win32::Graphics::Gdi::{ClientToScreen, InvalidateRect};
use windows::Win32::UI::Accessibility::NotifyWinEvent;
use windows::Win32::UI::Input::KeyboardAndMouse::{EnableWindow, GetFocus, SetFocus};
use windows::Win32::UI::WindowsAndMessaging::*;
use windows::core::HSTRING;

use super::model::{Point, Rect};

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Wnd(pub isize);

impl From<HWND> for Wnd {
    fn from(hwnd: HWND) -> Self {
        Self(hwnd.0 as isize)
    }
}

/// What a window is made from.
#[derive(Default)]
pub struct Blueprint<'a> {
    pub class: &'a str,
    pub text: &'a str,
    pub style: WINDOW_STYLE,
    pub ex_style: WINDOW_EX_STYLE,
    pub rect: Rect,
    /// Of a top-level window, its owner.
    pub parent: Wnd,
    pub command_id: u32,
}

impl Blueprint<'_> {
    pub fn create(self) -> Result<Wnd> {
        let Self { style, ex_style, rect: [x, y, width, height], .. } = self;
        let (class, text) = (HSTRING::from(self.class), HSTRING::from(self.text));
        let (parent, id) = (Some(self.parent.raw()), Some(HMENU(self.command_id as usize as _)));
        // SAFETY: the strings outlive the call.
        let hwnd = unsafe {
            CreateWindowExW(
                ex_style, &class, &text, style, x, y, width, height, parent, id, None, None,
            )
        };
        Ok(hwnd?.into())
    }
}

impl Wnd {
    pub fn raw(self) -> HWND {
        HWND(self.0 as _)
    }

    /// The window of this thread that has the keyboard.
    pub fn focused() -> Self {
        // SAFETY: takes nothing.
        unsafe { GetFocus() }.into()
    }

    pub fn exists(self) -> bool {
        // SAFETY: takes a handle only.
        unsafe { IsWindow(Some(self.raw())) }.as_bool()
    }

    pub fn is_foreground(self) -> bool {
        // SAFETY: takes nothing.
        self == unsafe { GetForegroundWindow() }.into()
    }

    pub fn owner(self) -> Self {
        // SAFETY: takes a handle only.
        unsafe { GetWindow(self.raw(), GW_OWNER) }.unwrap_or_default().into()
    }

    /// Sends a message whose parameters are plain numbers.
    pub fn send(self, message: u32, w: usize, l: isize) -> isize {
        // SAFETY: no caller passes a message that would take its numbers for pointers.
        unsafe { SendMessageW(self.raw(), message, Some(WPARAM(w)), Some(LPARAM(l))) }.0
    }

    /// Sends a message that reads a string.
    pub fn send_text(self, message: u32, text: &str) {
        let text = HSTRING::from(text);
        // SAFETY: the string is terminated, and outlives the call.
        unsafe { SendMessageW(self.raw(), message, None, Some(LPARAM(text.as_ptr() as isize))) };
    }

    pub fn text(self) -> String {
        let mut buffer = vec![0; self.send(WM_GETTEXTLENGTH, 0, 0) as usize + 1];
        // SAFETY: the call is given the buffer's length.
        let length = unsafe { GetWindowTextW(self.raw(), &mut buffer) };
        String::from_utf16_lossy(&buffer[..length as usize])
    }

    pub fn on_screen(self) -> Rect {
        let mut r = RECT::default();
        // SAFETY: writes to a local.
        let _ = unsafe { GetWindowRect(self.raw(), &mut r) };
        [r.left, r.top, r.right - r.left, r.bottom - r.top]
    }

    pub fn client_on_screen(self) -> Rect {
        let (mut client, mut origin) = (RECT::default(), POINT::default());
        // SAFETY: writes to locals.
        unsafe {
            let _ = GetClientRect(self.raw(), &mut client);
            let _ = ClientToScreen(self.raw(), &mut origin);
        }
        [origin.x, origin.y, client.right, client.bottom]
    }

    pub fn move_to(self, [x, y]: Point) {
        let flags = SWP_NOSIZE | SWP_NOZORDER | SWP_NOACTIVATE;
        // SAFETY: takes a handle and numbers.
        let _ = unsafe { SetWindowPos(self.raw(), None, x, y, 0, 0, flags) };
    }

    /// Puts it above its siblings.
    pub fn raise(self) {
        let flags = SWP_NOSIZE | SWP_NOMOVE | SWP_NOACTIVATE;
        // SAFETY: takes a handle and numbers.
        let _ = unsafe { SetWindowPos(self.raw(), Some(HWND_TOP), 0, 0, 0, 0, flags) };
    }

    pub fn show(self, shown: bool) {
        // SAFETY: takes a handle only.
        let _ = unsafe { ShowWindow(self.raw(), if shown { SW_SHOW } else { SW_HIDE }) };
    }

    pub fn enable(self, enabled: bool) {
        // SAFETY: takes a handle only.
        let _ = unsafe { EnableWindow(self.raw(), enabled) };
    }

    pub fn focus(self) {
        // SAFETY: takes a handle only.
        let _ = unsafe { SetFocus(Some(self.raw())) };
    }

    pub fn repaint(self) {
        // SAFETY: takes a handle only.
        let _ = unsafe { InvalidateRect(Some(self.raw()), None, false) };
    }

    /// Raises a WinEvent for an element of the client area.
    pub fn announce(self, event: u32, child: i32) {
        // SAFETY: takes a handle and numbers.
        unsafe { NotifyWinEvent(event, self.raw(), OBJID_CLIENT.0, child) };
    }

    pub fn destroy(self) {
        // SAFETY: takes a handle only.
        let _ = unsafe { DestroyWindow(self.raw()) };
    }
}
