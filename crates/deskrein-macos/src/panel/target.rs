//! The object that buttons and menu items send their actions to.

use std::cell::OnceCell;

use deskrein_core::backend::{PanelEvent, PanelEvents};
use objc2::rc::Retained;
use objc2::runtime::AnyObject;
use objc2::{DefinedClass, MainThreadMarker, MainThreadOnly, define_class, msg_send};
use objc2_app_kit::{NSApplication, NSButton, NSMenuItem};
use objc2_core_graphics::{CGEvent, CGEventField};
use objc2_foundation::{NSObject, NSProcessInfo, NSString};

use crate::rules::geometry;
use crate::rules::strokes::{Cause, is_persons_answer};
use crate::system::frame;

thread_local! {
    /// Controls do not retain their target, so this does, for as long as the main thread lives.
    static TARGET: OnceCell<Retained<Target>> = const { OnceCell::new() };
}

define_class!(
    // SAFETY: `NSObject` asks nothing of a subclass, and this one has no `Drop`.
    #[unsafe(super(NSObject))]
    #[thread_kind = MainThreadOnly]
    #[name = "DeskreinTarget"]
    #[ivars = PanelEvents]
    struct Target;

    // An action takes its sender and returns nothing. A button's tag is the id of its prompt.
    impl Target {
        #[unsafe(method(choose:))]
        fn choose(&self, item: &NSMenuItem) {
            if let Some(id) = item.representedObject().and_then(|it| it.downcast::<NSString>().ok()) {
                self.ivars()(PanelEvent::Chosen(id.to_string()));
            }
        }

        #[unsafe(method(allow:))]
        fn allow(&self, button: &NSButton) {
            if is_by_person(button) {
                self.ivars()(PanelEvent::Answered(button.tag() as u64, Some(true)));
            }
        }

        #[unsafe(method(deny:))]
        fn deny(&self, button: &NSButton) {
            self.ivars()(PanelEvent::Answered(button.tag() as u64, Some(false)));
        }
    }
);

fn is_by_person(button: &NSButton) -> bool {
    let event = NSApplication::sharedApplication(button.mtm()).currentEvent();
    let Some((quartz, event)) = event.and_then(|it| Some((it.CGEvent()?, it))) else {
        return false;
    };
    let at = button.convertPoint_fromView(event.locationInWindow(), None);
    is_persons_answer(Cause {
        kind: event.r#type().0 as u32,
        user_data: CGEvent::integer_value_field(Some(&quartz), CGEventField::EventSourceUserData),
        age: NSProcessInfo::processInfo().systemUptime() - event.timestamp(),
        on_button: button.window().is_some_and(|own| own.windowNumber() == event.windowNumber())
            && geometry::rect(frame(button.bounds())).contains(geometry::point(at.x, at.y)),
    })
}

pub fn install(events: PanelEvents, main: MainThreadMarker) {
    let blank = Target::alloc(main).set_ivars(events);
    // SAFETY: this is `NSObject`'s designated initialiser.
    let target: Retained<Target> = unsafe { msg_send![super(blank), init] };
    TARGET.with(|own| drop(own.set(target)));
}

/// The object that answers `choose:` from a menu item, and `allow:` and `deny:` from a button.
pub fn get(_: MainThreadMarker) -> Option<Retained<AnyObject>> {
    TARGET.with(|own| own.get().map(|target| target.clone().into_super().into_super()))
}
