//! Embeds the Windows manifest, so that coordinates are real pixels from the first call on.

use embed_manifest::manifest::{ActiveCodePage, DpiAwareness};
use embed_manifest::{embed_manifest, new_manifest};

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var_os("CARGO_CFG_WINDOWS").is_some() {
        let manifest = new_manifest("deskrein")
            .dpi_awareness(DpiAwareness::PerMonitorV2)
            // Other programs' output and old files are in the system's code page, so we must see it.
            .active_code_page(ActiveCodePage::System)
            .remove_dependency("Microsoft.Windows.Common-Controls");
        embed_manifest(manifest).expect("cannot embed the Windows manifest");
    }
}
