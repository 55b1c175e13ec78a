//! COM apartments and values.

use std::marker::PhantomData;

use windows::Win32::Foundation::SysAllocString;
use windows::Win32::System::Com::{
    COINIT, COINIT_APARTMENTTHREADED, COINIT_DISABLE_OLE1DDE, COINIT_MULTITHREADED, CoInitializeEx,
    CoTaskMemFree, CoUninitialize, IDispatch,
};
use windows::Win32::System::Variant::{
    VARENUM, VARIANT, VT_ARRAY, VT_BOOL, VT_BSTR, VT_DISPATCH, VT_I4, VT_R8, VT_UI4,
};
use windows::core::{BSTR, Interface, PWSTR, w};

use crate::rules::text::from_wide;

/// Keeps this thread in an apartment. Declare it before the objects that it must outlive.
pub struct Apartment {
    entered: bool,
    same_thread: PhantomData<*const ()>,
}

impl Apartment {
    pub fn multithreaded() -> Self {
        Self::enter(COINIT_MULTITHREADED)
    }

    /// The kind that the shell's objects need.
    pub fn for_shell() -> Self {
        Self::enter(COINIT_APARTMENTTHREADED | COINIT_DISABLE_OLE1DDE)
    }

    fn enter(model: COINIT) -> Self {
        // SAFETY: takes no pointer. A failure shows in the COM calls that follow.
        Self { entered: unsafe { CoInitializeEx(None, model) }.is_ok(), same_thread: PhantomData }
    }
}

impl Drop for Apartment {
    fn drop(&mut self) {
        if self.entered {
            // SAFETY: balances the call in `enter`, on the same thread.
            unsafe { CoUninitialize() };
        }
    }
}

/// An object of the multithreaded apartment on its way to another thread of that apartment.
pub struct Shared<T: Interface>(T);

// SAFETY: all threads of the multithreaded apartment may call its objects, and a worker has no
// thread in another.
unsafe impl<T: Interface> Send for Shared<T> {}

impl<T: Interface> Shared<T> {
    pub fn new(object: T) -> Self {
        Self(object)
    }

    pub fn get(&self) -> &T {
        &self.0
    }
}

/// `text` as a `BSTR` that is not null when it is empty, which providers would reject.
pub fn string(text: &str) -> BSTR {
    // SAFETY: the literal ends with NUL, and the copy is ours.
    if text.is_empty() { unsafe { SysAllocString(w!("")) } } else { text.into() }
}

/// Reads and frees a string.
///
/// # Safety
/// `text` is null, or a C string from COM's allocator that nothing else frees.
pub unsafe fn take_string(text: PWSTR) -> String {
    if text.is_null() {
        return String::new();
    }
    // SAFETY: the caller's promise.
    unsafe {
        let copy = from_wide(text.as_wide());
        CoTaskMemFree(Some(text.0.cast()));
        copy
    }
}

/// A `VARIANT` read by its tag. Nothing is converted, so "not supported" never passes for a value.
pub struct Value(pub VARIANT);

impl Value {
    pub fn int(&self) -> Option<i32> {
        // SAFETY: the tag says which member of the union is set.
        matches!(self.0.vt(), VT_I4 | VT_UI4)
            .then(|| unsafe { self.0.Anonymous.Anonymous.Anonymous.lVal })
    }

    pub fn float(&self) -> Option<f64> {
        // SAFETY: as in `int`.
        (self.0.vt() == VT_R8).then(|| unsafe { self.0.Anonymous.Anonymous.Anonymous.dblVal })
    }

    pub fn flag(&self) -> Option<bool> {
        // SAFETY: as in `int`.
        (self.0.vt() == VT_BOOL)
            .then(|| unsafe { self.0.Anonymous.Anonymous.Anonymous.boolVal.0 != 0 })
    }

    pub fn text(&self) -> Option<String> {
        // SAFETY: as in `int`.
        (self.0.vt() == VT_BSTR)
            .then(|| from_wide(unsafe { &self.0.Anonymous.Anonymous.Anonymous.bstrVal }))
    }

    pub fn object<T: Interface>(&self) -> Option<T> {
        if self.0.vt() != VT_DISPATCH {
            return None;
        }
        // SAFETY: as in `int`.
        let object: &Option<IDispatch> = unsafe { &self.0.Anonymous.Anonymous.Anonymous.pdispVal };
        object.as_ref()?.cast().ok()
    }

    pub fn ints(&self) -> Vec<i32> {
        self.array(VT_I4)
    }

    pub fn floats(&self) -> Vec<f64> {
        self.array(VT_R8)
    }

    fn array<T: Copy>(&self, of: VARENUM) -> Vec<T> {
        if self.0.vt() != VARENUM(VT_ARRAY.0 | of.0) {
            return Vec::new();
        }
        // SAFETY: the tag says that this is an array of `T`, which only we own.
        unsafe {
            match self.0.Anonymous.Anonymous.Anonymous.parray.as_ref() {
                Some(array) if array.cDims == 1 && !array.pvData.is_null() => {
                    let length = array.rgsabound[0].cElements as usize;
                    std::slice::from_raw_parts(array.pvData.cast(), length).to_vec()
                }
                _ => Vec::new(),
            }
        }
    }
}
