//! UI Automation's events, for the frameworks that raise few WinEvents: WPF, XAML and Qt.
//!
//! Adding and removing a handler is slow, and a process must do both on one thread. That thread
//! listens to a window from the first look at it until some time after the last look at any, and no
//! call waits for it.

use std::collections::HashSet;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::sync::LazyLock;
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::time::Duration;

use windows::Win32::Foundation::S_OK;
use windows::Win32::System::Com::SAFEARRAY;
use windows::Win32::System::Variant::VARIANT;
use windows::Win32::UI::Accessibility::*;
use windows::core::{
    HRESULT, IUnknown, IUnknown_Vtbl, Interface, Ref, Result, implement, interface,
};

use super::{report, uia};
use crate::system::com::Apartment;
use crate::system::hwnd::Hwnd;
use crate::worker::protocol::Report;

const LINGER: Duration = Duration::from_secs(30);

/// A busy page raises thousands of events; the server hears of them no more often than this.
const PACE: Duration = Duration::from_millis(10);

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

pub fn keep_listening(window: Hwnd) {
    static LOOKS: LazyLock<Sender<Hwnd>> = LazyLock::new(|| {
        let (sender, looks) = mpsc::channel();
        std::thread::spawn(move || listen(&looks));
        sender
    });
    let _ = LOOKS.send(window);
}

fn listen(looks: &Receiver<Hwnd>) {
    let _apartment = Apartment::multithreaded();
    let Some(automation) = uia::automation() else { return };
    let (changed, changes) = mpsc::sync_channel(1);
    std::thread::spawn(move || {
        for () in changes {
            report::send(&Report::Changed);
            std::thread::sleep(PACE);
        }
    });
    for first in looks {
        let mut heard = HashSet::new();
        for window in
            [first].into_iter().chain(std::iter::from_fn(|| looks.recv_timeout(LINGER).ok()))
        {
            if heard.insert(window) {
                // Without these events there are still WinEvents, and waits look again by themselves.
                let _ = subscribe(&automation, window, Handler(changed.clone()));
            }
        }
        // SAFETY: takes nothing, and runs on the thread that added the handlers.
        let _ = unsafe { automation.RemoveAllEventHandlers() };
    }
}

fn subscribe(automation: &IUIAutomation, window: Hwnd, handler: Handler) -> Result<()> {
    let structure: IUIAutomationStructureChangedEventHandler = handler.into();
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

/// `IUIAutomationPropertyChangedEventHandler`, declared anew. The `windows` crate's own drops the
/// new value, which is the caller's, so that each changed name or text would be freed twice.
#[interface("40cd37d4-c756-4b0c-8c6f-bddfeeb13b50")]
unsafe trait PropertyHandler: IUnknown {
    fn changed(&self, sender: *mut c_void, property: i32, value: ManuallyDrop<VARIANT>) -> HRESULT;
}

#[implement(IUIAutomationStructureChangedEventHandler, PropertyHandler)]
struct Handler(SyncSender<()>);

impl IUIAutomationStructureChangedEventHandler_Impl for Handler_Impl {
    fn HandleStructureChangedEvent(
        &self,
        _: Ref<IUIAutomationElement>,
        _: StructureChangeType,
        _: *const SAFEARRAY,
    ) -> Result<()> {
        let _ = self.0.try_send(());
        Ok(())
    }
}

impl PropertyHandler_Impl for Handler_Impl {
    unsafe fn changed(&self, _: *mut c_void, _: i32, _: ManuallyDrop<VARIANT>) -> HRESULT {
        let _ = self.0.try_send(());
        S_OK
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::TryRecvError;

    use super::*;

    #[test]
    fn a_changed_property_is_heard_and_its_value_left_to_the_caller() {
        let [(changed, changes), (held, holder)] = [(); 2].map(|()| mpsc::sync_channel(1));
        let handler: IUIAutomationPropertyChangedEventHandler =
            IUnknown::from(Handler(changed)).cast().unwrap();
        // The value owns the only sender of `holder`.
        let value = VARIANT::from(IUnknown::from(Handler(held)));
        // SAFETY: the value outlives the call.
        unsafe { handler.HandlePropertyChangedEvent(None, UIA_NamePropertyId, &value) }.unwrap();
        assert_eq!(changes.try_recv(), Ok(()));
        assert_eq!(holder.try_recv(), Err(TryRecvError::Empty));
        drop(value);
        assert_eq!(holder.try_recv(), Err(TryRecvError::Disconnected));
    }
}
