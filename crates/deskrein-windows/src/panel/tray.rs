//! The icon in the notification area, and its menu.

use std::cell::{Cell, RefCell};

use deskrein_core::backend::{Tray, TrayItem, TrayState};
use deskrein_panel::icon;
use deskrein_panel::text::plain;
use windows::Win32::UI::HiDpi::{GetDpiForWindow, GetSystemMetricsForDpi};
use windows::Win32::UI::Shell::*;
use windows::Win32::UI::WindowsAndMessaging::*;
use windows::core::{HSTRING, Owned, w};

use super::pump::{Message, WM_OWN};
use crate::system::hwnd::Hwnd;

pub const CLASS: &str = "deskrein-tray";
const WM_ICON: u32 = WM_OWN;
const NIN_KEYSELECT: u32 = NIN_SELECT | NINF_KEY;

pub struct TrayIcon {
    window: Hwnd,
    tray: RefCell<Option<Tray>>,
    /// What Explorer broadcasts when it has started, and has forgotten all icons.
    taskbar_created: u32,
    menu_open: Cell<bool>,
}

fn make_icon(state: TrayState, side: i32) -> Option<Owned<HICON>> {
    let pixels = icon(state, side);
    let bytes: Vec<u8> = pixels.straight().flat_map(|[a, r, g, b]| [b, g, r, a]).collect();
    // The alpha channel decides, so the mask is empty. Its rows are padded to 16 bits.
    let mask = vec![0; (side as usize).div_ceil(16) * 2 * side as usize];
    // SAFETY: both buffers have the size that these numbers state, and the icon is ours.
    unsafe {
        CreateIcon(None, side, side, 1, 32, mask.as_ptr(), bytes.as_ptr())
            .ok()
            .map(|it| Owned::new(it))
    }
}

/// A menu of `items`. The number of a command is one more than its place in `ids`.
fn make_menu(items: &[TrayItem], ids: &mut Vec<String>) -> Option<HMENU> {
    // SAFETY: takes no pointer.
    let menu = unsafe { CreatePopupMenu() }.ok()?;
    for item in items {
        let (flags, number, label) = match item {
            TrayItem::Separator => (MF_SEPARATOR, 0, ""),
            TrayItem::Label(label) => (MF_GRAYED, 0, label.as_str()),
            TrayItem::Menu(label, items) if items.is_empty() => (MF_GRAYED, 0, label.as_str()),
            TrayItem::Menu(label, items) => match make_menu(items, ids) {
                Some(inner) => (MF_POPUP, inner.0 as usize, label.as_str()),
                None => continue,
            },
            TrayItem::Command { id, label, checked } => {
                ids.push(id.clone());
                (
                    if *checked == Some(true) { MF_CHECKED } else { MF_STRING },
                    ids.len(),
                    label.as_str(),
                )
            }
        };
        // One ampersand would mark an access key.
        let label = HSTRING::from(plain(label, 100).replace('&', "&&"));
        // SAFETY: the string outlives the call. A submenu now belongs to `menu`.
        let _ = unsafe { AppendMenuW(menu, flags, number, &label) };
    }
    Some(menu)
}

impl TrayIcon {
    pub fn new(window: Hwnd) -> Self {
        // SAFETY: the name is static. Without the filter, an elevated host would not hear Explorer.
        let taskbar_created = unsafe {
            let message = RegisterWindowMessageW(w!("TaskbarCreated"));
            let _ = ChangeWindowMessageFilterEx(window.raw(), message, MSGFLT_ALLOW, None);
            message
        };
        Self { window, tray: RefCell::default(), taskbar_created, menu_open: Cell::new(false) }
    }

    pub fn set(&self, tray: Tray) {
        let face = |tray: &Tray| (tray.state, tray.tooltip.clone());
        let wanted = face(&tray);
        if self.tray.replace(Some(tray)).as_ref().map(face) != Some(wanted) {
            self.show();
        }
    }

    fn data(&self) -> NOTIFYICONDATAW {
        let size = size_of::<NOTIFYICONDATAW>() as u32;
        NOTIFYICONDATAW { cbSize: size, hWnd: self.window.raw(), uID: 1, ..Default::default() }
    }

    fn show(&self) {
        let Some(Tray { state, tooltip, .. }) = self.tray.borrow().clone() else { return };
        // SAFETY: takes no pointer.
        let side =
            unsafe { GetSystemMetricsForDpi(SM_CXSMICON, GetDpiForWindow(self.window.raw())) };
        let (icon, mut data) = (make_icon(state, side.clamp(16, 128)), self.data());
        data.uFlags = NIF_MESSAGE | NIF_ICON | NIF_TIP | NIF_SHOWTIP;
        data.uCallbackMessage = WM_ICON;
        data.hIcon = icon.as_deref().copied().unwrap_or_default();
        data.Anonymous.uVersion = NOTIFYICON_VERSION_4;
        let tooltip = plain(&tooltip, 120);
        data.szTip[..127]
            .iter_mut()
            .zip(tooltip.encode_utf16())
            .for_each(|(slot, unit)| *slot = unit);
        // SAFETY: reads a local that states its size, and copies the icon. With no taskbar it fails.
        unsafe {
            if !Shell_NotifyIconW(NIM_MODIFY, &data).as_bool()
                && Shell_NotifyIconW(NIM_ADD, &data).as_bool()
            {
                let _ = Shell_NotifyIconW(NIM_SETVERSION, &data);
            }
        }
    }

    /// Handles a message to its window, and gives the id of the command that was chosen.
    pub fn handle(&self, message: Message) -> Option<String> {
        if message.id == self.taskbar_created {
            self.show();
        }
        let opens =
            [WM_CONTEXTMENU, NIN_SELECT, NIN_KEYSELECT].contains(&(message.lparam as u32 & 0xffff));
        if message.id != WM_ICON || !opens || self.menu_open.replace(true) {
            return None;
        }
        let chosen =
            self.open_menu((message.wparam as i16).into(), ((message.wparam >> 16) as i16).into());
        self.menu_open.set(false);
        chosen
    }

    fn open_menu(&self, x: i32, y: i32) -> Option<String> {
        let mut ids = Vec::new();
        let menu = make_menu(&self.tray.borrow().as_ref()?.menu, &mut ids)?;
        let (flags, window) =
            (TPM_RETURNCMD | TPM_NONOTIFY | TPM_RIGHTBUTTON | TPM_BOTTOMALIGN, self.window.raw());
        // SAFETY: takes no pointer, and the menu is ours. Only the foreground window's menu closes
        // at a click beside it.
        let number = unsafe {
            let menu = Owned::new(menu);
            let _ = SetForegroundWindow(window);
            TrackPopupMenuEx(*menu, flags.0, x, y, window, None).0
        };
        let _ = self.window.post(WM_NULL, 0, 0);
        ids.into_iter().nth(usize::try_from(number).ok()?.checked_sub(1)?)
    }
}

impl Drop for TrayIcon {
    fn drop(&mut self) {
        if self.tray.get_mut().is_some() {
            // SAFETY: reads a local that states its size.
            let _ = unsafe { Shell_NotifyIconW(NIM_DELETE, &self.data()) };
        }
    }
}
