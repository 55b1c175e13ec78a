//! C libraries that are loaded on first use, so that the binary starts without them.

/// Declares a struct of the functions of one library, with `get`, which is `None` without it.
macro_rules! library {
    ($name:ident $file:literal { $(fn $function:ident($($argument:ty),*) $(-> $result:ty)?;)+ }) => {
        struct $name {
            $($function: unsafe extern "C" fn($($argument),*) $(-> $result)?,)+
        }

        impl $name {
            fn get() -> Option<&'static Self> {
                static LOADED: std::sync::OnceLock<Option<$name>> = std::sync::OnceLock::new();
                // SAFETY: the names end in NUL. The library is never unloaded, and each function is
                // declared as its header has it under this file name, which changes with its ABI.
                let load = || unsafe {
                    let library = libc::dlopen($file.as_ptr(), libc::RTLD_NOW);
                    (!library.is_null()).then_some(())?;
                    Some(Self {$(
                        $function: std::mem::transmute::<
                            *mut std::ffi::c_void,
                            Option<unsafe extern "C" fn($($argument),*) $(-> $result)?>,
                        >(libc::dlsym(library, concat!(stringify!($function), "\0").as_ptr().cast()))?,
                    )+})
                };
                LOADED.get_or_init(load).as_ref()
            }
        }
    };
}

pub(super) use library;
