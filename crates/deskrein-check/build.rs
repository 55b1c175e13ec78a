//! Lists the files of `fixtures/`, so that the program carries each of them.

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=fixtures");
    let mut names = Vec::new();
    for entry in fs::read_dir("fixtures")? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        let is_script = [".py", ".js", ".html"].iter().any(|ending| name.ends_with(ending));
        names.extend((is_script && !name.starts_with('.')).then_some(name));
    }
    names.sort();
    let folder = r#"env!("CARGO_MANIFEST_DIR"), "/fixtures/""#;
    let rows = names.iter().map(|it| format!("({it:?}, include_str!(concat!({folder}, {it:?})))"));
    let out = env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR");
    let list = format!("&[{}]", rows.collect::<Vec<_>>().join(",\n"));
    fs::write(Path::new(&out).join("scripts.rs"), list)
}
