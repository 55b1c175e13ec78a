//! The tray's menu, opened as Explorer opens it.

use deskrein_core::backend::{PanelEvent, Tray, TrayItem, TrayState};
use windows::Win32::Foundation::{LPARAM, WPARAM};
use windows::Win32::UI::WindowsAndMessaging::{FindWindowW, PostMessageW, WM_APP, WM_CONTEXTMENU};
use windows::core::w;

use crate::input::told;
use crate::stage::*;

#[test]
fn an_open_menu_blocks_nothing_and_its_choice_is_told() {
    let s = Stage::new();
    let menu = vec![
        TrayItem::Command { id: "pause".into(), label: "Pause R&D".into(), checked: Some(true) },
        TrayItem::Separator,
        TrayItem::Menu("Agents".into(), vec![TrayItem::Label("None".into())]),
    ];
    s.host.panel.set_tray(&Tray { state: TrayState::Working, tooltip: "deskrein".into(), menu });
    s.host.panel.prompt(None).unwrap();
    // SAFETY: the name is static, and the message carries no pointer.
    unsafe {
        let tray = FindWindowW(w!("deskrein-tray"), None).unwrap();
        let (at, what) = (WPARAM(400 << 16 | 500), LPARAM(WM_CONTEXTMENU as isize));
        PostMessageW(Some(tray), WM_APP + 2, at, what).unwrap();
    }
    let menu = deskrein_lab::wait_for("the menu", || {
        s.agent.windows.list().unwrap().into_iter().find(|window| window.pid == std::process::id())
    });
    s.indicate("Claude is typing");
    s.host.panel.prompt(None).unwrap();
    s.person.press("shift");
    assert_eq!(told(&s, &s.host).len(), 2);
    s.picture("menu");
    s.person.click([menu.bounds.center().x.into(), i64::from(menu.bounds.top) + 12]);
    assert_eq!(s.host.choice(), PanelEvent::Chosen("pause".into()));
}
