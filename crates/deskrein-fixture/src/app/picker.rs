//! The system's Open and Save dialogs.

use serde_json::json;
use windows::Win32::System::Com::{CLSCTX_INPROC_SERVER, CoCreateInstance, CoTaskMemFree};
use windows::Win32::UI::Shell::{FileOpenDialog, FileSaveDialog, IFileDialog, SIGDN_FILESYSPATH};

use super::model::{Key, model};
use super::script::emit;

/// Runs one for the window `owner`, and reports its answer.
pub fn pick(owner: Key, save: bool) {
    let (window, class) = (model()[owner].wnd, if save { FileSaveDialog } else { FileOpenDialog });
    // SAFETY: this is the UI thread, which is in an apartment. The string is copied before it is freed.
    let ask = || unsafe {
        let dialog: IFileDialog = CoCreateInstance(&class, None, CLSCTX_INPROC_SERVER).ok()?;
        dialog.Show(Some(window.raw())).ok()?;
        let name = dialog.GetResult().ok()?.GetDisplayName(SIGDN_FILESYSPATH).ok()?;
        let path = name.to_string().ok();
        CoTaskMemFree(Some(name.0.cast()));
        path
    };
    let path = ask().filter(|path| !save || std::fs::write(path, "saved").is_ok());
    emit("picked", owner, json!({"value": path}));
}
