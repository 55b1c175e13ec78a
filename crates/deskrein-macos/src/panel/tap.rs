//! The watch on the pointer and keyboard: a tap that only listens, and so can delay nothing.

use std::cell::{Cell, OnceCell};
use std::ffi::c_void;
use std::ptr::{NonNull, null_mut};
use std::sync::mpsc;
use std::time::Duration;

use deskrein_core::backend::{PanelEvent, PanelEvents, Stroke, Switch};
use deskrein_core::{Point, Press, Result};
use objc2_core_foundation::{CFMachPort, CFRetained, CFRunLoop, kCFRunLoopCommonModes};
use objc2_core_graphics::{
    CGError, CGEvent, CGEventField, CGEventTapInformation, CGEventTapLocation, CGEventTapOptions,
    CGEventTapPlacement, CGEventTapProxy, CGEventType, CGGetEventTapList,
};

use crate::rules::strokes::{self, FLAGS_CHANGED, Tapped};
use crate::rules::{geometry, keys};
use crate::system::{answer, events, session};

struct Tap {
    events: PanelEvents,
    pointer: Cell<Option<Point>>,
    port: OnceCell<CFRetained<CFMachPort>>,
}

unsafe extern "C-unwind" fn on_event(
    _: CGEventTapProxy,
    kind: CGEventType,
    event: NonNull<CGEvent>,
    tap: *mut c_void,
) -> *mut CGEvent {
    // SAFETY: the context is the leaked `Tap`, and this is the one thread that uses it.
    let tap = unsafe { &*tap.cast::<Tap>() };
    if [CGEventType::TapDisabledByTimeout, CGEventType::TapDisabledByUserInput].contains(&kind) {
        tap.revive();
    } else {
        // SAFETY: the event lives for the length of the call.
        tap.tell(kind.0, unsafe { event.as_ref() });
    }
    event.as_ptr()
}

/// The kinds of event that the window server has left to the taps of this process, if it tells.
fn granted() -> Option<u64> {
    let mut count = 0;
    // SAFETY: with no list, only the count is written, to a local.
    unsafe { CGGetEventTapList(0, null_mut(), &mut count) };
    let mut taps = Vec::<CGEventTapInformation>::with_capacity(count as usize);
    // SAFETY: the list has the room that is given, and the count says how much of it was filled.
    unsafe {
        let room = count;
        if room == 0 || CGGetEventTapList(room, taps.as_mut_ptr(), &mut count) != CGError::Success {
            return None;
        }
        taps.set_len(count.min(room) as usize);
    }
    let own = taps.iter().filter(|tap| tap.tappingProcess == std::process::id() as i32);
    own.map(|tap| tap.eventsOfInterest).reduce(|all, kinds| all | kinds)
}

impl Tap {
    fn open(&'static self) -> Option<()> {
        // SAFETY: the callback has the declared type, and its context is never freed.
        let port = unsafe {
            CGEvent::tap_create(
                CGEventTapLocation::SessionEventTap,
                CGEventTapPlacement::HeadInsertEventTap,
                CGEventTapOptions::ListenOnly,
                strokes::watched(),
                Some(on_event),
                std::ptr::from_ref(self).cast_mut().cast(),
            )
        }?;
        if !granted().is_none_or(strokes::hears_keys) {
            port.invalidate();
            return None;
        }
        let source = CFMachPort::new_run_loop_source(None, Some(&port), 0)?;
        // SAFETY: the mode is a constant of the framework.
        CFRunLoop::current()?.add_source(Some(&source), unsafe { kCFRunLoopCommonModes });
        self.port.set(port).ok()
    }

    fn tell_what_is_down(&self) {
        // Caps Lock counts as down for as long as it is on.
        let keys = (0..0x80)
            .filter(|code| *code != keys::CAPS_LOCK)
            .map(|code| strokes::key(code, Press::Down));
        let buttons =
            (0..5).map(|number| Stroke::Switch(Switch::Button(number), None, Press::Down));
        for stroke in keys.chain(buttons) {
            if matches!(stroke, Stroke::Switch(switch, ..) if events::is_held(switch)) {
                (self.events)(PanelEvent::Person(stroke));
            }
        }
    }

    fn revive(&self) {
        let Some(port) = self.port.get() else { return };
        CGEvent::tap_enable(port, true);
        if !CGEvent::tap_is_enabled(port) {
            (self.events)(PanelEvent::Lost);
        }
    }

    fn tell(&self, kind: u32, event: &CGEvent) {
        let (field, at) = (
            |field| CGEvent::integer_value_field(Some(event), field),
            CGEvent::location(Some(event)),
        );
        let tapped = Tapped {
            kind,
            user_data: field(CGEventField::EventSourceUserData),
            at: geometry::point(at.x, at.y),
            flags: CGEvent::flags(Some(event)).bits(),
            code: field(CGEventField::KeyboardEventKeycode) as u16,
            button: field(CGEventField::MouseEventButtonNumber) as u32,
            gliding: field(CGEventField::ScrollWheelEventMomentumPhase) != 0,
            secure_input: kind == FLAGS_CHANGED && session::secure_input().is_some(),
        };
        let mut pointer = self.pointer.get();
        strokes::interpret(tapped, &mut pointer).into_iter().for_each(&*self.events);
        self.pointer.set(pointer);
    }
}

/// Watches until the process ends.
pub fn start(events: PanelEvents) -> Result<()> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let pointer = Cell::new(events::pointer().ok());
        let tap: &Tap = Box::leak(Box::new(Tap { events, pointer, port: OnceCell::new() }));
        let opened = tap.open().map(|()| tap.tell_what_is_down());
        if sender.send(opened).is_ok() && opened.is_some() {
            CFRunLoop::run();
            (tap.events)(PanelEvent::Lost);
        }
    });
    answer(&receiver, Duration::from_secs(2), "The window server")?.ok_or_else(session::unhearing)
}
