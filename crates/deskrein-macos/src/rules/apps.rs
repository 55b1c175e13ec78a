//! App bundles: where they are, what they are called, and which keep their web content to themselves.

use std::path::{Path, PathBuf};

use deskrein_core::backend::InstalledApp;

const FOLDERS: [&str; 4] = [
    "/Applications",
    "/System/Applications",
    "/System/Cryptexes/App/System/Applications",
    "/System/Library/CoreServices/Applications",
];
const FINDER: &str = "/System/Library/CoreServices/Finder.app";
/// Makers put their apps in a folder, and a few in a folder within that.
const DEEPEST: usize = 2;

/// The name of the bundle at `path`, which is the same in every language.
pub fn short_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.strip_suffix(".app").unwrap_or(&name).to_owned()
}

fn gather(folder: &Path, depth: usize, found: &mut Vec<PathBuf>) {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    for entry in entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")) {
        let path = entry.path();
        if path.extension().is_some_and(|ending| ending == "app") {
            // Safari is in two of the folders, once as a link.
            found.extend(path.canonicalize().ok().filter(|real| real.is_dir()));
        } else if depth < DEEPEST && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            gather(&path, depth + 1, found);
        }
    }
}

fn bundles_in(folders: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    let mut found = Vec::new();
    folders.for_each(|folder| gather(&folder, 0, &mut found));
    found.sort();
    found.dedup();
    found
}

/// The bundles of the installed apps.
pub fn bundles(home: Option<PathBuf>) -> Vec<PathBuf> {
    let own = home.map(|home| home.join("Applications"));
    let mut found = bundles_in(FOLDERS.iter().map(PathBuf::from).chain(own));
    found.push(FINDER.into());
    found
}

/// The app at `path`, which Finder shows as `shown`.
pub fn installed(path: &Path, shown: &str, bundle_id: Option<String>) -> InstalledApp {
    let short = short_name(path);
    InstalledApp {
        id: path.to_string_lossy().into_owned(),
        name: shown.strip_suffix(".app").unwrap_or(shown).to_owned(),
        other_names: [short.clone()].into_iter().chain(bundle_id).collect(),
        kinds: Vec::new(),
        window_apps: vec![short],
    }
}

/// Whether the bundle at `path` is that of an extension or a service.
pub fn is_embedded(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "appex" || ending == "xpc")
}

/// Whether the app is Safari, or a web app made with it. It needs no switch.
pub fn is_safari(bundle_id: &str) -> bool {
    bundle_id.starts_with("com.apple.Safari")
}

/// Whether the app is a terminal, whose text takes keys though it cannot be set.
pub fn is_terminal(bundle_id: &str) -> bool {
    const KNOWN: &str = "com.apple.Terminal com.googlecode.iterm2 com.mitchellh.ghostty \
        dev.warp.Warp-Stable net.kovidgoyal.kitty";
    KNOWN.split_whitespace().any(|known| known == bundle_id)
}

/// What a screen reader sets on an app. While it is on, AppKit animates and drops moves of windows.
pub const ENHANCED: &str = "AXEnhancedUserInterface";

/// The attribute that has the app in `bundle` build the tree of its web content, if it needs one.
pub fn web_switch(bundle: &Path) -> Option<&'static str> {
    let frameworks = bundle.join("Contents/Frameworks");
    let is_chromium = |entry: std::fs::DirEntry| {
        entry.file_name().to_string_lossy().ends_with(" Framework.framework")
    };
    if frameworks.join("Electron Framework.framework").exists() {
        Some("AXManualAccessibility")
    } else {
        let chromium =
            std::fs::read_dir(frameworks).into_iter().flatten().flatten().any(is_chromium);
        (chromium || bundle.join("Contents/MacOS/XUL").exists()).then_some(ENHANCED)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bundles_are_found_in_folders_but_not_in_each_other() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path().canonicalize().unwrap();
        for path in [
            "Code.app/Contents/Frameworks/Electron Framework.framework",
            "Code.app/Contents/Helper.app",
            "Maker/Google Chrome.app/Contents/Frameworks/Google Chrome Framework.framework",
            "Utilities/Notes 2.1.app/Contents/Frameworks/Sparkle.framework",
            ".Trash/Old.app",
        ] {
            std::fs::create_dir_all(root.join(path)).unwrap();
        }
        let found =
            bundles_in([root.clone(), root.join("Utilities"), root.join("none")].into_iter());
        let told: Vec<_> = found.iter().map(|path| (short_name(path), web_switch(path))).collect();
        let wanted = [
            ("Code", Some("AXManualAccessibility")),
            ("Google Chrome", Some(ENHANCED)),
            ("Notes 2.1", None),
        ];
        assert_eq!(told, wanted.map(|(name, switch)| (name.to_owned(), switch)));
    }

    #[test]
    fn extensions_browsers_and_terminals_are_told_by_their_bundles() {
        let embedded = ["/S/Wi-Fi.appex/", "/S/Panel.xpc", "/A/Mail.app"];
        assert_eq!(embedded.map(|path| is_embedded(path.as_ref())), [true, true, false]);
        assert!(is_safari("com.apple.Safari.WebApp") && !is_safari("com.apple.Terminal"));
        assert!(is_terminal("com.apple.Terminal") && !is_terminal(""));
    }

    #[test]
    fn a_translated_app_keeps_its_bundles_name_for_its_windows() {
        let app =
            installed("/A/Preview.app".as_ref(), "Vorschau.app", Some("com.apple.Preview".into()));
        assert_eq!(app.name, "Vorschau");
        assert_eq!(app.other_names, ["Preview", "com.apple.Preview"]);
        assert_eq!(app.window_apps, ["Preview"]);
    }
}
