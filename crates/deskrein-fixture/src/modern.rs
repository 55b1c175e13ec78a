//! Version 6 of the common controls, in a program whose own manifest does not ask for it.

use anyhow::Result;
use windows::Win32::System::ApplicationInstallationAndServicing::{
    ACTCTXW, ActivateActCtx, CreateActCtxW,
};
use windows::core::{HSTRING, PCWSTR};

const MANIFEST: &str = r#"<?xml version="1.0" encoding="UTF-8" standalone="yes"?>
<assembly xmlns="urn:schemas-microsoft-com:asm.v1" manifestVersion="1.0">
  <dependency>
    <dependentAssembly>
      <assemblyIdentity type="win32" name="Microsoft.Windows.Common-Controls" version="6.0.0.0"
        processorArchitecture="*" publicKeyToken="6595b64144ccf1df" language="*"/>
    </dependentAssembly>
  </dependency>
</assembly>
"#;

/// Gives the windows that this thread makes from now on the controls of today's apps, whose edit
/// knows Ctrl+A. Windows reads a manifest only from a file, so one is written beside the program.
pub fn use_modern_controls() -> Result<()> {
    let path = std::env::current_exe()?.with_file_name(format!("{}.manifest", std::process::id()));
    std::fs::write(&path, MANIFEST)?;
    let path = HSTRING::from(path.as_path());
    let context = ACTCTXW {
        cbSize: size_of::<ACTCTXW>() as u32,
        lpSource: PCWSTR(path.as_ptr()),
        ..Default::default()
    };
    // SAFETY: the path outlives the calls. The context stays active until the process ends.
    unsafe { Ok(ActivateActCtx(Some(CreateActCtxW(&context)?), &mut 0)?) }
}
