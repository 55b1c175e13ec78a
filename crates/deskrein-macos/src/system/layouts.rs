//! Text Input Sources, which abort the process off the main thread. No objc2 crate declares them.

use std::ffi::c_void;
use std::ptr::null;

use deskrein_core::backend::Layout;
use objc2::MainThreadMarker;
use objc2_core_foundation::{CFArray, CFData, CFString, CFType};

use super::value::Value;
use crate::rules::keys::Keymap;

#[link(name = "Carbon", kind = "framework")]
unsafe extern "C" {
    safe static kTISCategoryKeyboardInputSource: &'static CFString;
    safe static kTISPropertyInputSourceCategory: &'static CFString;
    safe static kTISPropertyInputSourceID: &'static CFString;
    safe static kTISPropertyInputSourceIsSelectCapable: &'static CFString;
    safe static kTISPropertyInputSourceIsSelected: &'static CFString;
    safe static kTISPropertyLocalizedName: &'static CFString;
    safe static kTISPropertyUnicodeKeyLayoutData: &'static CFString;

    fn TISCopyCurrentKeyboardLayoutInputSource() -> *const CFType;
    fn TISCopyCurrentASCIICapableKeyboardLayoutInputSource() -> *const CFType;
    fn TISCreateInputSourceList(filter: *const c_void, all_installed: u8) -> *const CFArray;
    fn TISGetInputSourceProperty(source: &CFType, key: &CFString) -> *const CFType;
    fn TISSelectInputSource(source: &CFType) -> i32;
    fn LMGetKbdType() -> u8;
}

#[link(name = "CoreServices", kind = "framework")]
unsafe extern "C" {
    fn UCKeyTranslate(
        layout: *const u8,
        code: u16,
        action: u16,
        modifiers: u32,
        keyboard_type: u32,
        options: u32,
        dead_key_state: &mut u32,
        room: usize,
        length: &mut usize,
        units: *mut u16,
    ) -> i32;
}

/// An input source. Its marker keeps it on the main thread.
struct Source(Value, MainThreadMarker);

impl Source {
    /// The keyboard layouts and input methods that are in the person's input menu.
    fn chosen(main: MainThreadMarker) -> Vec<Self> {
        // SAFETY: this is the main thread. No filter means all that are enabled, in a new array.
        let all = unsafe { Value::adopt(TISCreateInputSourceList(null(), 0)) };
        let is_choice = |source: &Self| {
            source.get(kTISPropertyInputSourceCategory).get()
                == Some(kTISCategoryKeyboardInputSource)
                && source.get(kTISPropertyInputSourceIsSelectCapable).is_true()
        };
        all.items().into_iter().map(|source| Self(source, main)).filter(is_choice).collect()
    }

    fn get(&self, key: &CFString) -> Value {
        // SAFETY: the object is an input source, and this is the main thread. Each of our keys gives
        // null or an object that the source owns, which is retained here.
        Value::of(
            self.0.object().and_then(|it| unsafe { TISGetInputSourceProperty(it, key).as_ref() }),
        )
    }
}

pub fn list(main: MainThreadMarker) -> Vec<Layout> {
    let layout = |source: &Source| Layout {
        id: source.get(kTISPropertyInputSourceID).string(),
        name: source.get(kTISPropertyLocalizedName).string(),
        current: source.get(kTISPropertyInputSourceIsSelected).is_true(),
    };
    Source::chosen(main).iter().map(layout).collect()
}

/// Whether there is such a source, and the system took it.
pub fn select(id: &str, main: MainThreadMarker) -> bool {
    let all = Source::chosen(main);
    let found = all.iter().find(|source| source.get(kTISPropertyInputSourceID).string() == id);
    // SAFETY: the object is an input source, and this is the main thread.
    found
        .and_then(|source| source.0.object())
        .is_some_and(|it| unsafe { TISSelectInputSource(it) } == 0)
}

/// The current layout, and beneath it the Latin one that shortcuts fall back on.
pub fn keymap(main: MainThreadMarker) -> Keymap {
    const KEY_DOWN: u16 = 0;
    // SAFETY: this is the main thread. They take nothing, and the Copy functions give a reference.
    let (sources, keyboard) = unsafe {
        let own = Value::adopt(TISCopyCurrentKeyboardLayoutInputSource());
        (
            [own, Value::adopt(TISCopyCurrentASCIICapableKeyboardLayoutInputSource())],
            LMGetKbdType().into(),
        )
    };
    let mut keymap = Keymap::default();
    for source in sources {
        let data = Source(source, main).get(kTISPropertyUnicodeKeyLayoutData);
        let Some(layout) = data.get::<CFData>().map(CFData::byte_ptr) else { continue };
        keymap.add(|code, state, dead_keys| {
            // The one option is `kUCKeyTranslateNoDeadKeysMask`.
            let options = u32::from(!dead_keys);
            let (mut dead, mut length, mut units) = (0, 0, [0; 4]);
            // SAFETY: `data` keeps the layout alive, and the buffer has the room that is given.
            let status = unsafe {
                let (room, out) = (units.len(), units.as_mut_ptr());
                UCKeyTranslate(
                    layout,
                    code,
                    KEY_DOWN,
                    state,
                    keyboard,
                    options,
                    &mut dead,
                    room,
                    &mut length,
                    out,
                )
            };
            char::from_u32(units[0].into()).filter(|_| status == 0 && length == 1)
        });
    }
    keymap
}
