//! Embeds a manifest like that of today's apps: version 6 of the common controls, and real pixels.

use embed_manifest::{embed_manifest, new_manifest};

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var_os("CARGO_CFG_WINDOWS").is_some() {
        embed_manifest(new_manifest("deskrein-fixture")).expect("cannot embed the manifest");
    }
}
