//! Posting Quartz events, each with our tag.

use std::time::Duration;

use deskrein_core::backend::Switch;
use deskrein_core::{Point, Press, Result, comes_true};
use objc2::rc::autoreleasepool;
use objc2_app_kit::{NSEvent, NSEventModifierFlags, NSEventType};
use objc2_core_foundation::{CFRetained, CGPoint};
use objc2_core_graphics::{
    CGEvent, CGEventField, CGEventFlags, CGEventSource, CGEventSourceStateID, CGEventTapLocation,
    CGEventType, CGMouseButton, CGScrollEventUnit,
};

use super::refused;
use crate::rules::strokes::{self, FLAGS_CHANGED, TAG};
use crate::rules::{geometry, keys};

const SESSION: CGEventSourceStateID = CGEventSourceStateID::CombinedSessionState;
/// `NX_SUBTYPE_AUX_CONTROL_BUTTONS`.
const MEDIA_KEY: i16 = 8;
/// How long the window server gets to count an event.
const ARRIVAL: Duration = Duration::from_millis(20);

fn made(
    make: impl FnOnce(Option<&CGEventSource>) -> Option<CFRetained<CGEvent>>,
) -> Result<CFRetained<CGEvent>> {
    let source = CGEventSource::new(SESSION);
    let source = source.ok_or_else(|| refused("make a source of events"))?;
    // The person's own input must never be held back after an event of ours.
    CGEventSource::set_local_events_suppression_interval(Some(&source), 0.0);
    CGEventSource::set_user_data(Some(&source), TAG);
    make(Some(&source)).ok_or_else(|| refused("make an event"))
}

/// Posting only queues, so this waits for the window server to have taken the event. The session's
/// table counts each kind of event, from all sources.
fn post(event: &CGEvent, flags: u64) {
    let kind = CGEvent::r#type(Some(event));
    let count = || CGEventSource::counter_for_event_type(SESSION, kind);
    CGEvent::set_flags(Some(event), CGEventFlags::from_bits_retain(flags));
    CGEvent::set_integer_value_field(Some(event), CGEventField::EventSourceUserData, TAG);
    let before = count();
    CGEvent::post(CGEventTapLocation::HIDEventTap, Some(event));
    comes_true(ARRIVAL, || count() != before);
}

pub fn pointer() -> Result<Point> {
    let event = CGEvent::new(None).ok_or_else(|| refused("tell where the pointer is"))?;
    let at = CGEvent::location(Some(&event));
    Ok(geometry::point(at.x, at.y))
}

pub fn mouse(kind: u32, at: Point, button: u32, clicks: u8, flags: u64) -> Result<()> {
    let (from, to) = (pointer()?, CGPoint::new(at.x.into(), at.y.into()));
    let event = made(|source| {
        CGEvent::new_mouse_event(source, CGEventType(kind), to, CGMouseButton(button))
    })?;
    for (field, value) in [
        (CGEventField::MouseEventClickState, clicks.into()),
        (CGEventField::MouseEventDeltaX, i64::from(at.x) - i64::from(from.x)),
        (CGEventField::MouseEventDeltaY, i64::from(at.y) - i64::from(from.y)),
    ] {
        CGEvent::set_integer_value_field(Some(&event), field, value);
    }
    post(&event, flags);
    Ok(())
}

pub fn wheel((vertical, horizontal): (i32, i32), at: Point, flags: u64) -> Result<()> {
    let unit = CGScrollEventUnit::Line;
    let event =
        made(|source| CGEvent::new_scroll_wheel_event2(source, unit, 2, vertical, horizontal, 0))?;
    CGEvent::set_location(Some(&event), CGPoint::new(at.x.into(), at.y.into()));
    post(&event, flags);
    Ok(())
}

/// A key, which types `text` in place of what the layout has there.
pub fn key(code: u16, press: Press, flags: u64, text: Option<char>) -> Result<()> {
    let event = made(|source| CGEvent::new_keyboard_event(source, code, press == Press::Down))?;
    if keys::modifier(code).is_some() {
        CGEvent::set_type(Some(&event), CGEventType(FLAGS_CHANGED));
    }
    if let Some(character) = text {
        let mut units = [0; 2];
        let units = character.encode_utf16(&mut units);
        // SAFETY: the pointer is to as many units as are given, and they are copied.
        unsafe {
            CGEvent::keyboard_set_unicode_string(Some(&event), units.len() as _, units.as_ptr())
        };
    }
    post(&event, flags);
    Ok(())
}

/// Only AppKit can make the event of a media key.
pub fn media(kind: u8, press: Press) -> Result<()> {
    let (data, flags) = keys::media_event(kind, press);
    autoreleasepool(|_| {
        let event = NSEvent::otherEventWithType_location_modifierFlags_timestamp_windowNumber_context_subtype_data1_data2(
            NSEventType::SystemDefined,
            CGPoint::ZERO,
            NSEventModifierFlags::from_bits_retain(flags),
            0.0,
            0,
            None,
            MEDIA_KEY,
            data,
            -1,
        );
        let event = event.and_then(|event| event.CGEvent());
        post(&*event.ok_or_else(|| refused("make the event of a media key"))?, flags as u64);
        Ok(())
    })
}

fn is_down_in(table: CGEventSourceStateID, switch: Switch) -> bool {
    match switch {
        Switch::Key(code) => CGEventSource::key_state(table, code as u16),
        Switch::Button(number) => CGEventSource::button_state(table, CGMouseButton(number)),
    }
}

pub fn is_down(switch: Switch) -> bool {
    is_down_in(SESSION, switch)
}

/// Whether it is down on a device. A key that some program posted and never released is not.
pub fn is_held(switch: Switch) -> bool {
    is_down_in(CGEventSourceStateID::HIDSystemState, switch)
}

/// Releases what another process of ours has pressed.
pub fn release(switch: Switch) -> Result<()> {
    let flags = CGEventSource::flags_state(SESSION).bits();
    match switch {
        Switch::Key(code) => {
            key(code as u16, Press::Up, keys::flags_after(flags, code as u16, Press::Up), None)
        }
        Switch::Button(number) => {
            mouse(strokes::button_kind(number, Press::Up), pointer()?, number, 1, flags)
        }
    }
}
