//! Chromium, Electron and Firefox build a page's tree only once an assistive tool shows itself.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use deskrein_core::Result;
use windows::Win32::System::Com::IServiceProvider;
use windows::Win32::System::Variant::VARIANT;
use windows::Win32::UI::Accessibility::{AccessibleObjectFromWindow, IAccessible};
use windows::Win32::UI::WindowsAndMessaging::{OBJID_CLIENT, WM_GETOBJECT};
use windows::core::{GUID, IUnknown, Interface};

use super::{answered, messages};
use crate::rules::controls::is_browser;
use crate::rules::msaa::BUSY;
use crate::system::com::Value;
use crate::system::hwnd::Hwnd;

const IACCESSIBLE2: GUID = GUID::from_u128(0xe89f726e_c4f4_4c19_bb19_b647d7fa8478);
/// The object id by which Chromium lets a screen reader make itself known.
const CHROMIUM_PROBE: isize = 1;
const BUILD_TIME: Duration = Duration::from_millis(1500);
const LOOK_EVERY: Duration = Duration::from_millis(25);

/// Remembers which windows it has woken.
#[derive(Default)]
pub struct Waker(HashSet<Hwnd>);

impl Waker {
    pub fn wake(&mut self, top: Hwnd) -> Result<()> {
        let until = Instant::now() + BUILD_TIME;
        for window in [top].into_iter().chain(top.descendants()) {
            let class = window.class();
            if !is_browser(&class) || !window.is_visible() {
                continue;
            }
            // A browser may go back to sleep, so it is asked in every look; only the first waits.
            let first = self.0.insert(window);
            if first {
                messages::send(window, WM_GETOBJECT, 0, CHROMIUM_PROBE)?;
            }
            // No event says that the tree is whole, so it is asked until it has content.
            while !has_content(window)?
                && first
                && class == "Chrome_RenderWidgetHostHWND"
                && Instant::now() < until
            {
                std::thread::sleep(LOOK_EVERY);
            }
        }
        Ok(())
    }
}

/// Makes the calls that browsers take for a screen reader's.
fn has_content(window: Hwnd) -> Result<bool> {
    let (mut object, itself) = (None::<IAccessible>, VARIANT::from(0));
    // SAFETY: an `Option` of an interface is a pointer, and owns the reference written to it.
    unsafe {
        answered(AccessibleObjectFromWindow(
            window.raw(),
            OBJID_CLIENT.0.cast_unsigned(),
            &IAccessible::IID,
            (&raw mut object).cast(),
        ))?;
        let Some(object) = object else { return Ok(true) };
        answered(object.get_accName(&itself))?;
        if let Ok(services) = object.cast::<IServiceProvider>() {
            let mut extended = None::<IUnknown>;
            let _ = (services.vtable().QueryService)(
                services.as_raw(),
                &IAccessible::IID,
                &IACCESSIBLE2,
                (&raw mut extended).cast(),
            );
        }
        let state = answered(object.get_accState(&itself))?.and_then(|state| Value(state).int());
        let busy = state.is_some_and(|state| state.cast_unsigned() & BUSY != 0);
        Ok(!busy && answered(object.accChildCount())?.is_some_and(|count| count > 0))
    }
}
