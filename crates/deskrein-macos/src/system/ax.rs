//! `AXUIElement`. Every request is a message to another app, with a time limit.

use std::ffi::c_void;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::ptr::{NonNull, null};
use std::time::{Duration, Instant};

use deskrein_core::{Point, Rect};
use objc2_application_services::{
    AXCopyMultipleAttributeOptions, AXError, AXUIElement, AXValue, AXValueType,
};
use objc2_core_foundation::{
    CFArray, CFBoolean, CFIndex, CFRange, CFRetained, CFString, CFType, CGPoint, CGSize, Type,
};

use super::undocumented;
use super::value::Value;
use crate::rules::faults::{Fault, classify, optional, retried};
use crate::rules::geometry;

/// How long an app gets for one request.
pub const PATIENCE: Duration = Duration::from_secs(2);
/// The same for an action, whose handler may run a dialog before it answers.
const ACTION_PATIENCE: Duration = Duration::from_millis(400);

pub type Outcome<T> = Result<T, Fault>;

#[derive(Clone)]
pub struct Element {
    raw: CFRetained<AXUIElement>,
    patience: Duration,
}

// SAFETY: an element is a process id and a token that never change, and a timeout. Requests to other
// processes may be made from any thread, and reference counts are atomic.
unsafe impl Send for Element {}
// SAFETY: as above.
unsafe impl Sync for Element {}

impl PartialEq for Element {
    fn eq(&self, other: &Self) -> bool {
        self.raw == other.raw
    }
}

impl Eq for Element {}

impl Hash for Element {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.raw.hash(state);
    }
}

/// Sets [`PATIENCE`] for the whole process, which only the system-wide element can.
pub fn set_patience() {
    // SAFETY: takes no pointer.
    unsafe { Element::system().raw.set_messaging_timeout(PATIENCE.as_secs_f32()) };
}

/// A struct that an `AXValue` can hold.
///
/// # Safety
/// `KIND` names exactly this struct.
pub unsafe trait Boxed: Copy {
    const KIND: AXValueType;
    const ZERO: Self;

    fn boxed(mut self) -> Value {
        // SAFETY: the pointer is to a struct of this kind, which is copied.
        let boxed = unsafe { AXValue::new(Self::KIND, NonNull::from(&mut self).cast()) };
        Value::of(boxed.as_deref().map(|it| &**it))
    }

    fn unboxed(value: &Value) -> Option<Self> {
        let (boxed, mut own) = (value.get::<AXValue>()?, Self::ZERO);
        // SAFETY: the pointer is to a struct of this kind. For a value of another, nothing is written.
        unsafe { boxed.value(Self::KIND, NonNull::from(&mut own).cast()) }.then_some(own)
    }
}

// SAFETY: `AXValue.h` pairs each of these kinds with the struct of its name.
unsafe impl Boxed for CGPoint {
    const KIND: AXValueType = AXValueType::CGPoint;
    const ZERO: Self = Self::new(0.0, 0.0);
}

// SAFETY: as above.
unsafe impl Boxed for CGSize {
    const KIND: AXValueType = AXValueType::CGSize;
    const ZERO: Self = Self::new(0.0, 0.0);
}

// SAFETY: as above.
unsafe impl Boxed for CFRange {
    const KIND: AXValueType = AXValueType::CFRange;
    const ZERO: Self = Self { location: 0, length: 0 };
}

/// From `AXPosition` and `AXSize`, which count points from the main display's top left.
pub fn bounds(position: &Value, size: &Value) -> Option<Rect> {
    let (at, size) = (CGPoint::unboxed(position)?, CGSize::unboxed(size)?);
    Some(geometry::rect([at.x, at.y, size.width, size.height]))
}

pub fn boxed_range(range: &Range<usize>) -> Value {
    CFRange { location: range.start as CFIndex, length: range.len() as CFIndex }.boxed()
}

pub fn range(value: &Value) -> Option<Range<usize>> {
    let CFRange { location, length } = CFRange::unboxed(value)?;
    Some(location.try_into().ok()?..location.checked_add(length)?.try_into().ok()?)
}

pub fn flag(on: bool) -> Value {
    Value::of(Some(CFBoolean::new(on)))
}

pub fn text(text: &str) -> Value {
    Value::of(Some(&CFString::from_str(text)))
}

pub fn elements(array: &Value) -> Vec<Element> {
    array.items().iter().filter_map(Element::of).collect()
}

impl Element {
    fn new(raw: CFRetained<AXUIElement>) -> Self {
        Self { raw, patience: PATIENCE }
    }

    pub fn of(value: &Value) -> Option<Self> {
        value.get::<AXUIElement>().map(|raw| Self::new(raw.retain()))
    }

    pub fn app(pid: u32) -> Self {
        // SAFETY: takes no pointer, and gives an element for any number.
        Self::new(unsafe { AXUIElement::new_application(pid as i32) })
    }

    pub fn system() -> Self {
        // SAFETY: takes nothing.
        Self::new(unsafe { AXUIElement::new_system_wide() })
    }

    pub fn raw(&self) -> &AXUIElement {
        &self.raw
    }

    /// An array with this element alone.
    pub fn alone(&self) -> Value {
        Value::of(Some(&CFArray::from_objects(&[self.raw()])))
    }

    /// Gives the requests of `work` another time limit. Not for the system-wide element.
    pub fn within<T>(&self, patience: Duration, work: impl FnOnce(&Self) -> T) -> T {
        // SAFETY: takes no pointer. The limit is this object's alone, and 0 is the process's again.
        let limit = |seconds| unsafe { self.raw.set_messaging_timeout(seconds) };
        limit(patience.as_secs_f32());
        let result = work(&Self { raw: self.raw.clone(), patience });
        limit(0.0);
        result
    }

    pub fn request(&self, send: impl FnOnce(&AXUIElement) -> AXError) -> Outcome<()> {
        let start = Instant::now();
        classify(send(&self.raw).0, start.elapsed(), self.patience)
    }

    /// What a Copy function gives; no value if the element has no such thing.
    fn copy<T>(&self, send: impl Fn(&AXUIElement, NonNull<*const T>) -> AXError) -> Outcome<Value> {
        let read = || {
            let mut copied = null();
            self.request(|raw| send(raw, NonNull::from(&mut copied)))?;
            // SAFETY: a Copy function that succeeds leaves null or a reference that is ours.
            Ok(unsafe { Value::adopt(copied) })
        };
        Ok(optional(retried(read))?.unwrap_or_default())
    }

    pub fn get(&self, attribute: &str) -> Outcome<Value> {
        let name = CFString::from_str(attribute);
        // SAFETY: `out` points to a local.
        self.copy(|raw, out| unsafe { raw.copy_attribute_value(&name, out) })
    }

    pub fn element(&self, attribute: &str) -> Outcome<Option<Self>> {
        Ok(Self::of(&self.get(attribute)?))
    }

    /// All of `attributes` in one request. A missing one is an error object, which reads as nothing.
    pub fn get_all<const N: usize>(&self, attributes: [&'static str; N]) -> Outcome<[Value; N]> {
        let names = CFArray::from_retained_objects(&attributes.map(CFString::from_static_str));
        let go_on = AXCopyMultipleAttributeOptions::empty();
        // SAFETY: the array holds strings, and `out` points to a local.
        let all = self.copy(|raw, out| unsafe {
            raw.copy_multiple_attribute_values(names.as_opaque(), go_on, out)
        })?;
        all.items().try_into().or_else(|_| {
            // Some toolkits fail the whole request for one attribute.
            let mut each = std::array::from_fn(|_| Value::default());
            for (value, attribute) in each.iter_mut().zip(attributes) {
                *value = self.get(attribute)?;
            }
            Ok(each)
        })
    }

    pub fn get_for(&self, attribute: &str, parameter: &Value) -> Outcome<Value> {
        let (name, parameter) =
            (CFString::from_str(attribute), parameter.object().ok_or(Fault::Absent)?);
        // SAFETY: the parameter is copied to the app, which checks its type. `out` points to a local.
        self.copy(|raw, out| unsafe {
            raw.copy_parameterized_attribute_value(&name, parameter, out)
        })
    }

    /// Up to `count` elements of an array, from `start`.
    pub fn part(&self, attribute: &str, start: usize, count: usize) -> Outcome<Vec<Self>> {
        let name = CFString::from_str(attribute);
        let [start, count] = [start, count].map(|it| it.min(i32::MAX as usize) as CFIndex);
        // SAFETY: `out` points to a local. An index past the end is an error, not a fault.
        let part =
            self.copy(|raw, out| unsafe { raw.copy_attribute_values(&name, start, count, out) })?;
        Ok(elements(&part))
    }

    pub fn children(&self) -> Outcome<Vec<Self>> {
        Ok(elements(&self.get("AXChildren")?))
    }

    /// The first of its first few children that has `role`.
    pub fn child(&self, role: &str) -> Outcome<Option<Self>> {
        for child in self.part("AXChildren", 0, 8)? {
            if child.role()? == role {
                return Ok(Some(child));
            }
        }
        Ok(None)
    }

    pub fn role(&self) -> Outcome<String> {
        Ok(self.get("AXRole")?.string())
    }

    /// The length of an array, if the element has it.
    pub fn count(&self, attribute: &str) -> Outcome<Option<usize>> {
        let (name, mut count) = (CFString::from_str(attribute), 0);
        let read = || {
            // SAFETY: the pointer is to a local.
            self.request(|raw| unsafe {
                raw.attribute_value_count(&name, NonNull::from(&mut count))
            })
        };
        Ok(optional(retried(read))?.and_then(|()| count.try_into().ok()))
    }

    pub fn is_settable(&self, attribute: &str) -> Outcome<bool> {
        let (name, mut settable) = (CFString::from_str(attribute), 0);
        let read = || {
            // SAFETY: the pointer is to a local.
            self.request(|raw| unsafe {
                raw.is_attribute_settable(&name, NonNull::from(&mut settable))
            })
        };
        Ok(optional(retried(read))?.is_some() && settable != 0)
    }

    pub fn actions(&self) -> Outcome<Vec<String>> {
        // SAFETY: `out` points to a local.
        let names = self.copy(|raw, out| unsafe { raw.copy_action_names(out) })?;
        Ok(names.items().iter().filter_map(Value::text).collect())
    }

    /// The innermost element of this app at `point`.
    pub fn at(&self, point: Point) -> Outcome<Option<Self>> {
        let (x, y) = (point.x as f32, point.y as f32);
        // SAFETY: `out` points to a local.
        Ok(Self::of(&self.copy(|raw, out| unsafe { raw.copy_element_at_position(x, y, out) })?))
    }

    pub fn set(&self, attribute: &str, value: &Value) -> Outcome<()> {
        let name = CFString::from_str(attribute);
        let value: &CFType = value.object().ok_or(Fault::Absent)?;
        // SAFETY: the value is copied to the app, which checks its type.
        self.request(|raw| unsafe { raw.set_attribute_value(&name, value) })
    }

    pub fn perform(&self, action: &str) -> Outcome<()> {
        let name = CFString::from_str(action);
        // SAFETY: takes only a string.
        self.within(ACTION_PATIENCE, |own| own.request(|raw| unsafe { raw.perform_action(&name) }))
    }

    pub fn pid(&self) -> Option<u32> {
        let mut pid = 0;
        // SAFETY: the pointer is to a local.
        self.request(|raw| unsafe { raw.pid(NonNull::from(&mut pid)) }).ok()?;
        pid.try_into().ok()
    }

    /// The window server's number for a window.
    pub fn window_number(&self) -> Option<u32> {
        type Get = unsafe extern "C" fn(*const c_void, *mut u32) -> i32;
        let (get, mut number) = (undocumented!(c"_AXUIElementGetWindow" as Get)?, 0);
        // SAFETY: it takes an element and writes a `CGWindowID`, here to a local.
        let code = unsafe { get(CFRetained::as_ptr(&self.raw).as_ptr().cast(), &mut number) };
        (code == 0 && number != 0).then_some(number)
    }
}
