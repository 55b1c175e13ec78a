//! UI Automation's events, for the frameworks that raise few WinEvents: WPF, XAML and Qt.
//!
//! Adding and removing a handler is slow and must stay on one thread. So a thread listens from the
//! first look at a window until some time after the last, and no call waits for it.

use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use windows::Win32::System::Com::SAFEARRAY;
use windows::Win32::System::Variant::VARIANT;
use windows::Win32::UI::Accessibility::*;
use windows::core::{Interface, Ref, Result, implement};

use super::{report, uia};
use crate::system::com::Apartment;
use crate::system::hwnd::Hwnd;
use crate::worker::protocol::Report;

const LINGER: Duration = Duration::from_secs(30);

const PROPERTIES: [UIA_PROPERTY_ID; 8] = [
    UIA_NamePropertyId,
    UIA_IsEnabledPropertyId,
    UIA_IsOffscreenPropertyId,
    UIA_ValueValuePropertyId,
    UIA_RangeValueValuePropertyId,
    UIA_ToggleToggleStatePropertyId,
    UIA_ExpandCollapseExpandCollapseStatePropertyId,
    UIA_SelectionItemIsSelectedPropertyId,
];

#[derive(Default)]
pub struct Listener(Option<Sender<()>>);

impl Listener {
    pub fn keep_listening(&mut self, window: Hwnd) {
        if self.0.as_ref().is_some_and(|thread| thread.send(()).is_ok()) {
            return;
        }
        let (sender, looks) = mpsc::channel();
        self.0 = Some(sender);
        let _ = std::thread::Builder::new().spawn(move || {
            let _apartment = Apartment::multithreaded();
            let Some(automation) = uia::automation() else { return };
            // Without these events there are still WinEvents, and waits look again by themselves.
            let _ = subscribe(&automation, window);
            while looks.recv_timeout(LINGER).is_ok() {}
            drop(looks);
            // SAFETY: removes only the handlers of this object, on the thread that added them.
            let _ = unsafe { automation.RemoveAllEventHandlers() };
        });
    }
}

fn subscribe(automation: &IUIAutomation, window: Hwnd) -> Result<()> {
    let structure: IUIAutomationStructureChangedEventHandler = Handler.into();
    let property: IUIAutomationPropertyChangedEventHandler = structure.cast()?;
    // SAFETY: UI Automation copies the list and keeps its own references to the handler.
    unsafe {
        let root = automation.ElementFromHandle(window.raw())?;
        automation.AddStructureChangedEventHandler(&root, TreeScope_Subtree, None, &structure)?;
        automation.AddPropertyChangedEventHandlerNativeArray(
            &root,
            TreeScope_Subtree,
            None,
            &property,
            &PROPERTIES,
        )
    }
}

#[implement(IUIAutomationStructureChangedEventHandler, IUIAutomationPropertyChangedEventHandler)]
struct Handler;

impl IUIAutomationStructureChangedEventHandler_Impl for Handler_Impl {
    fn HandleStructureChangedEvent(
        &self,
        _: Ref<IUIAutomationElement>,
        _: StructureChangeType,
        _: *const SAFEARRAY,
    ) -> Result<()> {
        report::send(&Report::Changed);
        Ok(())
    }
}

impl IUIAutomationPropertyChangedEventHandler_Impl for Handler_Impl {
    fn HandlePropertyChangedEvent(
        &self,
        _: Ref<IUIAutomationElement>,
        _: UIA_PROPERTY_ID,
        _: &VARIANT,
    ) -> Result<()> {
        report::send(&Report::Changed);
        Ok(())
    }
}
