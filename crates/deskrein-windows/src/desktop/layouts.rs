//! Keyboard layouts, of which each thread has its own.

use deskrein_core::Result;
use deskrein_core::backend::Layout;
use windows::Win32::System::Registry::HKEY_LOCAL_MACHINE;
use windows::Win32::UI::Input::KeyboardAndMouse::{GetKeyboardLayout, GetKeyboardLayoutList, HKL};
use windows::Win32::UI::WindowsAndMessaging::WM_INPUTLANGCHANGEREQUEST;

use crate::rules::keys::layout_key;
use crate::system::hwnd::Hwnd;
use crate::system::{refused, registry};

const LAYOUTS: &str = r"SYSTEM\CurrentControlSet\Control\Keyboard Layouts";

fn installed() -> Vec<HKL> {
    let mut all = vec![HKL::default(); 64];
    // SAFETY: writes within the slice.
    let count = unsafe { GetKeyboardLayoutList(Some(&mut all)) };
    all.truncate(count.max(0) as usize);
    all
}

fn id(layout: HKL) -> String {
    format!("{:08x}", layout.0 as usize as u32)
}

fn name(layout: HKL) -> Option<String> {
    let value =
        |key: &str, name| registry::text(HKEY_LOCAL_MACHINE, &format!(r"{LAYOUTS}\{key}"), name);
    let key = layout_key(layout.0 as usize as u32, |wanted| {
        let has_id = |key: &String| {
            value(key, "Layout Id").is_some_and(|own| u32::from_str_radix(&own, 16) == Ok(wanted))
        };
        registry::subkeys(HKEY_LOCAL_MACHINE, LAYOUTS).into_iter().find(has_id)
    });
    value(&key?, "Layout Text")
}

/// The layout through which keys reach `target`.
pub fn of(target: Option<Hwnd>) -> HKL {
    // SAFETY: takes no pointer. A console's thread has no layout, and then ours will do.
    unsafe {
        let theirs = GetKeyboardLayout(target.map_or(0, Hwnd::thread));
        if theirs.is_invalid() { GetKeyboardLayout(0) } else { theirs }
    }
}

pub fn all(target: Option<Hwnd>) -> Vec<Layout> {
    let current = id(of(target));
    let describe = |layout| {
        let (id, name) = (id(layout), name(layout));
        Layout { current: id == current, name: name.unwrap_or_else(|| id.clone()), id }
    };
    installed().into_iter().map(describe).collect()
}

/// Asks as the language bar does. The app may decline.
pub fn select(layout: &Layout, target: Option<Hwnd>) -> Result<()> {
    let wanted = installed().into_iter().find(|it| id(*it) == layout.id);
    let Some((wanted, target)) = wanted.zip(target) else { return Ok(()) };
    let asked = target.post(WM_INPUTLANGCHANGEREQUEST, 0, wanted.0 as isize);
    asked.map_err(|cause| refused("ask for the keyboard layout", &cause))
}
