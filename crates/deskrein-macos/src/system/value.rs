//! Core Foundation objects of a type that is known only by asking. Apps put anything anywhere.

use std::ptr::NonNull;

use objc2_core_foundation::{
    CFArray, CFBoolean, CFDictionary, CFNumber, CFRange, CFRetained, CFString, CFType, CFURL,
    ConcreteType, Type,
};

/// An object, or none.
#[derive(Clone, Default)]
pub struct Value(Option<CFRetained<CFType>>);

/// `string` with U+FFFD for half a surrogate pair, which a range of text may end in.
pub fn text_of(string: &CFString) -> String {
    let length = string.length();
    let mut units = vec![0; length as usize];
    // SAFETY: the range is the whole string, and the buffer has room for it.
    unsafe { string.characters(CFRange { location: 0, length }, units.as_mut_ptr()) };
    String::from_utf16_lossy(&units)
}

impl Value {
    pub fn of(object: Option<&CFType>) -> Self {
        Self(object.map(Type::retain))
    }

    /// # Safety
    /// `object` is null, or a Core Foundation object that a Create or Copy function returned.
    pub unsafe fn adopt<T>(object: *const T) -> Self {
        // SAFETY: the caller hands over its reference.
        Self(NonNull::new(object.cast_mut()).map(|it| unsafe { CFRetained::from_raw(it.cast()) }))
    }

    pub fn object(&self) -> Option<&CFType> {
        self.0.as_deref()
    }

    pub fn get<T: ConcreteType>(&self) -> Option<&T> {
        self.object()?.downcast_ref()
    }

    pub fn text(&self) -> Option<String> {
        self.get().map(text_of)
    }

    pub fn string(&self) -> String {
        self.text().unwrap_or_default()
    }

    pub fn number(&self) -> Option<f64> {
        let flag = || self.get::<CFBoolean>().map(|flag| flag.as_bool().into());
        self.get().and_then(CFNumber::as_f64).or_else(flag)
    }

    pub fn integer<T: TryFrom<i64>>(&self) -> Option<T> {
        self.get::<CFNumber>()?.as_i64()?.try_into().ok()
    }

    pub fn flag(&self) -> Option<bool> {
        self.number().map(|number| number != 0.0)
    }

    pub fn is_true(&self) -> bool {
        self.flag() == Some(true)
    }

    pub fn path(&self) -> Option<std::path::PathBuf> {
        self.get::<CFURL>()?.to_file_path()
    }

    /// The members of an array; none of anything else.
    pub fn items(&self) -> Vec<Self> {
        let Some(array) = self.get::<CFArray>() else { return Vec::new() };
        // SAFETY: the arrays of accessibility, the window server and Carbon hold only objects.
        let array = unsafe { array.cast_unchecked::<CFType>() };
        array.iter().map(|item| Self(Some(item))).collect()
    }

    /// An entry of a dictionary.
    pub fn field(&self, key: &'static str) -> Self {
        // SAFETY: the window server's dictionaries are property lists, of strings and objects.
        let typed =
            self.get::<CFDictionary>().map(|it| unsafe { it.cast_unchecked::<CFString, CFType>() });
        Self(typed.and_then(|it| it.get(&CFString::from_static_str(key))))
    }
}
