//! Which top-level windows a person would count, and as what.

use deskrein_core::{WindowKind, Workspace};

const CAPTION: u32 = 0x00c0_0000;
const SIZING_FRAME: u32 = 0x0004_0000;
const POPUP: u32 = 0x8000_0000;
const EX_DIALOG_FRAME: u32 = 0x1;
const EX_TOOL: u32 = 0x80;
const EX_APP: u32 = 0x4_0000;
/// `WS_EX_LAYERED` with `WS_EX_TRANSPARENT`.
const EX_CLICK_THROUGH: u32 = 0x8_0020;
const EX_NO_ACTIVATE: u32 = 0x0800_0000;

/// The frame that `ApplicationFrameHost` draws around a Store app.
pub const STORE_FRAME: &str = "ApplicationFrameWindow";
/// The window of the Store app itself, and of Start, search and the notification centre.
pub const STORE_CONTENT: &str = "Windows.UI.Core.CoreWindow";
/// The pale copy that Windows lays over a frozen window.
pub const GHOST: &str = "Ghost";
/// An open classic menu.
pub const MENU: &str = "#32768";
pub const TASKBAR: &str = "Shell_TrayWnd";

/// What is known of a visible top-level window without asking its app.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traits<'a> {
    pub class: &'a str,
    pub titled: bool,
    pub style: u32,
    pub ex_style: u32,
    pub foreground: bool,
    /// It has an owner that shows, or its thread has the active window.
    pub attached: bool,
    pub owner_disabled: bool,
    /// It holds the desktop's icons.
    pub has_icons: bool,
}

/// What to list the window as, if at all.
pub fn kind(window: Traits) -> Option<WindowKind> {
    let Traits { class, style, ex_style, attached, .. } = window;
    match class {
        TASKBAR | "Shell_SecondaryTrayWnd" => return Some(WindowKind::Shell),
        "Progman" | "WorkerW" => return window.has_icons.then_some(WindowKind::Shell),
        MENU | "ComboLBox" => return Some(WindowKind::Popup),

        // The desktop window, which is the foreground one while no other is.
        "#32769" => return None,
        "tooltips_class32" | "SysShadow" | GHOST | "IME" | "MSCTFIME UI" => return None,
        "MSO_BORDEREFFECT_WINDOW_CLASS" | "VisualStudioGlowWindow" => return None,
        STORE_CONTENT => return window.titled.then_some(WindowKind::Normal),
        _ => {}
    }
    if ex_style & EX_CLICK_THROUGH == EX_CLICK_THROUGH && !window.foreground {
        return None;
    }
    let framed = style & CAPTION == CAPTION || style & SIZING_FRAME != 0 || ex_style & EX_APP != 0;
    let auxiliary = ex_style & (EX_TOOL | EX_NO_ACTIVATE) != 0;
    if !framed && !window.foreground && !window.owner_disabled {
        if attached && (auxiliary || style & POPUP != 0) {
            return Some(WindowKind::Popup);
        }
        if !window.titled {
            return None;
        }
    }
    let dialog =
        class == "#32770" || window.owner_disabled || ex_style & EX_DIALOG_FRAME != 0 && attached;
    Some(if dialog { WindowKind::Dialog } else { WindowKind::Normal })
}

/// A name for the parts of the shell that have no title.
pub fn shell_title(class: &str) -> &'static str {
    if class.starts_with("Shell_") { "Taskbar" } else { "Desktop" }
}

/// The ids in Explorer's `VirtualDesktopIDs` or `CurrentVirtualDesktop`, as `GUID::to_u128` has them.
pub fn desktop_ids(stored: &[u8]) -> Vec<u128> {
    let id = |bytes: &[u8; 16]| {
        let mut bytes = *bytes;
        [0..4, 4..6, 6..8].into_iter().for_each(|field| bytes[field].reverse());
        u128::from_be_bytes(bytes)
    };
    stored.as_chunks().0.iter().map(id).collect()
}

/// The virtual desktops in order. Explorer stores nothing until a second one is made or used.
pub fn workspaces(
    ids: &[u128],
    current: Option<u128>,
    name: impl Fn(u128) -> Option<String>,
) -> Vec<(u128, Workspace)> {
    let ids = if ids.is_empty() { &[0] } else { ids };
    let current = current.filter(|id| ids.contains(id)).unwrap_or(ids[0]);
    let describe = |(index, &id): (usize, &u128)| {
        let name = name(id).filter(|name| !name.is_empty());
        let name = name.unwrap_or_else(|| format!("Desktop {}", index + 1));
        (id, Workspace { name, current: id == current })
    };
    ids.iter().enumerate().map(describe).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_are_counted_as_a_person_would() {
        use WindowKind::*;
        let main = Traits { titled: true, style: 0x14cf_0000, ..Traits::default() };
        let bare = Traits { style: POPUP, ex_style: EX_TOOL, ..Traits::default() };
        for (window, expected) in [
            (main, Some(Normal)),
            (Traits { attached: true, ..main }, Some(Normal)),
            (Traits { attached: true, owner_disabled: true, ..main }, Some(Dialog)),
            (Traits { attached: true, owner_disabled: true, ..bare }, Some(Dialog)),
            (Traits { class: "#32770", ..main }, Some(Dialog)),
            (Traits { ex_style: EX_CLICK_THROUGH, ..main }, None),
            (Traits { attached: true, ..bare }, Some(Popup)),
            (Traits { foreground: true, ..bare }, Some(Normal)),
            (bare, None),
            (Traits { class: "WorkerW", ..bare }, None),
            (Traits { class: TASKBAR, ..bare }, Some(Shell)),
        ] {
            assert_eq!(kind(window), expected, "{window:?}");
        }
    }

    #[test]
    fn virtual_desktops_get_explorers_names_and_order() {
        let stored: Vec<u8> = (0..35).collect();
        let ids = desktop_ids(&stored);
        assert_eq!(ids[0], 0x03020100_0504_0706_0809_0a0b0c0d0e0f);
        let named = workspaces(&ids, Some(ids[1]), |id| (id == ids[0]).then(|| "Mail".into()));
        let seen: Vec<_> = named.iter().map(|(_, w)| (w.name.as_str(), w.current)).collect();
        assert_eq!(seen, [("Mail", false), ("Desktop 2", true)]);
        assert!(workspaces(&[], None, |_| None)[0].1.current);
    }
}
