//! Virtual desktops. No documented interface lists them, so they are read where Explorer keeps them.

use std::collections::HashMap;
use std::time::Duration;

use deskrein_core::Workspace;
use windows::Win32::System::Com::{CLSCTX_ALL, CoCreateInstance};
use windows::Win32::System::Registry::HKEY_CURRENT_USER;
use windows::Win32::UI::Shell::{IVirtualDesktopManager, VirtualDesktopManager};
use windows::core::GUID;

use crate::rules::windows::{desktop_ids, workspaces};
use crate::system::com::Apartment;
use crate::system::deadline::Errands;
use crate::system::hwnd::Hwnd;
use crate::system::{process, registry};

const EXPLORER: &str = r"Software\Microsoft\Windows\CurrentVersion\Explorer";

pub fn all() -> Vec<(u128, Workspace)> {
    let ids = |path: &str, name| {
        desktop_ids(&registry::bytes(HKEY_CURRENT_USER, path, name).unwrap_or_default())
    };
    let path = format!(r"{EXPLORER}\VirtualDesktops");
    // Windows 10 keeps the current one for each session, Windows 11 for the user.
    let session = process::session(std::process::id()).unwrap_or(1);
    let places = [path.clone(), format!(r"{EXPLORER}\SessionInfo\{session}\VirtualDesktops")];
    let current = places.iter().find_map(|path| ids(path, "CurrentVirtualDesktop").pop());
    workspaces(&ids(&path, "VirtualDesktopIDs"), current, |id| {
        registry::text(
            HKEY_CURRENT_USER,
            &format!(r"{path}\Desktops\{{{:?}}}", GUID::from_u128(id)),
            "Name",
        )
    })
}

/// For those of `cloaked` that are on another desktop, its name.
pub fn elsewhere(cloaked: Vec<Hwnd>) -> HashMap<Hwnd, String> {
    // The answers come from Explorer, which may be frozen.
    static ERRANDS: Errands = Errands::new(4);
    let known = if cloaked.is_empty() { Vec::new() } else { all() };
    if known.len() < 2 {
        return HashMap::new();
    }
    let ask = move || {
        let _apartment = Apartment::multithreaded();
        // SAFETY: the thread is in an apartment.
        let desktops: IVirtualDesktopManager =
            unsafe { CoCreateInstance(&VirtualDesktopManager, None, CLSCTX_ALL) }.ok()?;
        let place = |window: Hwnd| {
            // SAFETY: takes no pointer. It fails for the windows of suspended Store apps.
            let id = unsafe { desktops.GetWindowDesktopId(window.raw()) }.ok()?.to_u128();
            let (_, desktop) =
                known.iter().find(|(other, desktop)| *other == id && !desktop.current)?;
            Some((window, desktop.name.clone()))
        };
        Some(cloaked.into_iter().filter_map(place).collect())
    };
    ERRANDS.run(Duration::from_millis(300), ask).flatten().unwrap_or_default()
}
