//! Events from apps and from the workspace. They arrive on the main thread, which only raises signals.

use std::collections::HashMap;
use std::ffi::c_void;
use std::ptr::{NonNull, null_mut, without_provenance_mut};
use std::sync::{Arc, LazyLock, Once, Weak};
use std::time::Duration;

use block2::RcBlock;
use deskrein_core::Signal;
use deskrein_core::backend::{Listeners, Subscription};
use objc2_app_kit::NSWorkspace;
use objc2_application_services::{AXError, AXObserver, AXUIElement};
use objc2_core_foundation::{CFRetained, CFRunLoop, CFString, kCFRunLoopCommonModes};
use objc2_foundation::{NSNotification, NSNotificationCenter, NSNotificationName};
use parking_lot::Mutex;

use super::ax::Element;
use super::value::text_of;
use super::{at_once, main_thread};
use crate::rules::changes::{Interest, observed};
use crate::rules::faults::optional;

/// How long an app gets to take a registration. Waits look again by themselves, so one that is
/// missed costs only time.
const PATIENCE: Duration = Duration::from_millis(100);

static LISTENERS: LazyLock<Listeners<Interest>> = LazyLock::new(Listeners::default);
static OBSERVERS: LazyLock<Mutex<HashMap<u32, Weak<Observer>>>> = LazyLock::new(Mutex::default);

struct Raw(CFRetained<AXObserver>);

// SAFETY: one thread sets the observer up. After that it is only kept, and released on the main thread.
unsafe impl Send for Raw {}
// SAFETY: nothing is done through a shared reference.
unsafe impl Sync for Raw {}

/// Listens to one app for as long as any subscription holds it.
struct Observer(Option<Raw>);

unsafe extern "C-unwind" fn on_change(
    _: NonNull<AXObserver>,
    _: NonNull<AXUIElement>,
    name: NonNull<CFString>,
    pid: *mut c_void,
) {
    // SAFETY: the name lives for the length of the call.
    let name = text_of(unsafe { name.as_ref() });
    LISTENERS.raise(|interest| interest.wants(pid.addr() as u32, &name));
}

impl Observer {
    fn new(pid: u32) -> Option<Self> {
        let mut made = null_mut();
        // SAFETY: the callback has the declared type, and the pointer is to a local.
        let code =
            unsafe { AXObserver::create(pid as i32, Some(on_change), NonNull::from(&mut made)) };
        let made = NonNull::new(made).filter(|_| code == AXError::Success)?;
        // SAFETY: a Create function gave it.
        let raw = unsafe { CFRetained::from_raw(made) };
        let register = |app: &Element, name| {
            let (name, pid) =
                (CFString::from_static_str(name), without_provenance_mut(pid as usize));
            // SAFETY: the context is a number, never followed as a pointer.
            optional(app.request(|app| unsafe { raw.add_notification(app, &name, pid) })).map(drop)
        };
        Element::app(pid)
            .within(PATIENCE, |app| observed().try_for_each(|name| register(app, name)))
            .ok()?;
        // SAFETY: the mode is a constant, and a run loop takes sources from any thread.
        unsafe {
            CFRunLoop::main()?.add_source(Some(&raw.run_loop_source()), kCFRunLoopCommonModes)
        };
        Some(Self(Some(Raw(raw))))
    }

    fn shared(pid: u32) -> Option<Arc<Self>> {
        let known = OBSERVERS.lock().get(&pid).and_then(Weak::upgrade);
        known.or_else(|| {
            let observer = Arc::new(Self::new(pid)?);
            let mut all = OBSERVERS.lock();
            all.retain(|_, other| other.strong_count() > 0);
            all.insert(pid, Arc::downgrade(&observer));
            Some(observer)
        })
    }
}

impl Drop for Observer {
    /// Releasing an observer takes its source off the run loop. On that loop's own thread, no
    /// callback can be under way.
    fn drop(&mut self) {
        let raw = self.0.take();
        main_thread::post(move |_| drop(raw.map(|raw| raw.0)));
    }
}

/// Calls `then` for each notification called `name`, or for every one, until the process ends.
pub fn on_notification(
    center: &NSNotificationCenter,
    name: Option<&NSNotificationName>,
    then: fn(),
) {
    let block = RcBlock::new(move |_: NonNull<NSNotification>| then());
    // SAFETY: the block holds only a function, so any thread may call it. The centre keeps the
    // block and the token.
    unsafe { center.addObserverForName_object_queue_usingBlock(name, None, None, &block) };
}

/// Raises `signal` for what `interest` wants of the apps `pids`, and for windows also when any app
/// starts, ends, hides or comes forward, or the Space changes.
pub fn watch(interest: Interest, pids: &[u32], signal: &Signal) -> Subscription {
    static WORKSPACE: Once = Once::new();
    WORKSPACE.call_once(|| {
        main_thread::post(|_| {
            let raise = || LISTENERS.raise(|interest| matches!(interest, Interest::Windows));
            on_notification(&NSWorkspace::sharedWorkspace().notificationCenter(), None, raise);
        });
    });
    let held = (LISTENERS.add(interest, signal), at_once(pids, |pid| Observer::shared(*pid)));
    Subscription::new(move || drop(held))
}
