//! Which app opens a file or URL.

use deskrein_core::backend::{InstalledApp, Openable};
use deskrein_core::text::quote;
use deskrein_core::{Code, Error, Result};
use windows::Win32::UI::Shell::*;
use windows::core::{HSTRING, PCWSTR, PWSTR};

use crate::rules::launching::{app, is_program, program_name};
use crate::rules::text::from_wide;

fn query(kind: &HSTRING, flags: ASSOCF, what: ASSOCSTR) -> Option<String> {
    let mut text = [0u16; 1024];
    let (out, mut length) = (PWSTR(text.as_mut_ptr()), text.len() as u32);
    // SAFETY: `length` is the size of the buffer, and `kind` outlives the call.
    let result =
        unsafe { AssocQueryStringW(flags, what, kind, PCWSTR::null(), Some(out), &mut length) };
    Some(from_wide(&text)).filter(|text| result.is_ok() && !text.is_empty())
}

/// Its id is no use for a launch: the shell is given the item itself.
pub fn default_app(item: &Openable) -> Result<InstalledApp> {
    let (kind, flags) = match item {
        Openable::Url(url) => {
            (url.split(':').next().unwrap_or_default().to_owned(), ASSOCF_IS_PROTOCOL)
        }
        Openable::Path(path) if path.is_dir() => {
            return Ok(app("explorer.exe".into(), "File Explorer".into(), "explorer.exe"));
        }
        Openable::Path(path) => {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let extension = name.rfind('.').map_or(".", |at| &name[at..]);
            // SAFETY: the string outlives the call.
            if is_program(&name) || unsafe { AssocIsDangerous(&HSTRING::from(extension)) }.as_bool()
            {
                return Err(Error::invalid(format!(
                    "Windows would run {} as a program. Give name to open it in an app, or use \
                     launch_executable.",
                    quote(&name)
                )));
            }
            (extension.to_owned(), ASSOCF_NONE)
        }
    };
    let ask = |what| query(&HSTRING::from(&kind), flags | ASSOCF_INIT_IGNOREUNKNOWN, what);
    // An app from the Store has an id in place of a program.
    let target = ask(ASSOCSTR_EXECUTABLE).or_else(|| ask(ASSOCSTR_APPID)).ok_or_else(|| {
        let message = format!("No app is set to open {}. Give name.", quote(&kind));
        Error::new(Code::NotFound, message)
    })?;
    let name = ask(ASSOCSTR_FRIENDLYAPPNAME);
    let name = name.unwrap_or_else(|| program_name(&target).unwrap_or(&target).to_owned());
    Ok(app(target.clone(), name, &target))
}
