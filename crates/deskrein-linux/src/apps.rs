//! Installed apps, from freedesktop.org desktop entries, and starting programs for the person.

use std::collections::HashSet;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use deskrein_core::backend::{Apps, Icon, InstalledApp, Menu, Openable, Program, Shelf};
use deskrein_core::text::quote;
use deskrein_core::{Cancel, Code, Error, Result};
use freedesktop_desktop_entry::{
    DesktopEntry, Iter, current_desktop, default_paths, get_languages_from_env,
};

use crate::{associations, status_items};

/// Programs that only start another, so that their name is not the app's.
const WRAPPERS: [&str; 8] = ["bash", "env", "flatpak", "java", "python", "python3", "sh", "snap"];

/// The keys that are read.
const KEYS: [&str; 12] = [
    "Type",
    "Name",
    "GenericName",
    "Exec",
    "Path",
    "Terminal",
    "Hidden",
    "NoDisplay",
    "OnlyShowIn",
    "NotShowIn",
    "StartupWMClass",
    "X-Ubuntu-Gettext-Domain",
];

pub(crate) struct DesktopEntries;

/// The entry in `path`, however an editor saved it.
fn read_entry(path: &Path) -> Option<DesktopEntry> {
    let text = associations::read_text(path)?;
    DesktopEntry::from_str(path, &tidy(&text), None::<&[&str]>).ok()
}

/// The keys of the main group that matter here, in their strict form. The parser drops a whole entry
/// for one stray line, unknown escape or lone translation, which hand-written entries often have.
fn tidy(text: &str) -> String {
    let lines = text.split(['\r', '\n']).map(str::trim);
    let group = lines.skip_while(|line| !line.eq_ignore_ascii_case("[Desktop Entry]")).skip(1);
    let pairs = group.take_while(|line| !line.starts_with('[')).filter_map(|it| it.split_once('='));
    let pairs: Vec<_> = pairs.map(|(key, value)| (key.trim(), value.trim())).collect();
    let mut tidied = String::from("[Desktop Entry]\n");
    for known in KEYS {
        let own = pairs.iter().filter_map(|&(key, value)| {
            let (name, locale) = key.split_at(key.find('[').unwrap_or(key.len()));
            name.eq_ignore_ascii_case(known).then_some((locale, value))
        });
        let plain = own.clone().rfind(|(locale, _)| locale.is_empty()).or(own.clone().next());
        let translations = own.filter(|(locale, _)| locale.ends_with(']'));
        for (locale, value) in plain.map(|(_, value)| ("", value)).into_iter().chain(translations) {
            let value = match (known, value.to_lowercase().as_str()) {
                ("Hidden" | "NoDisplay" | "Terminal", "true" | "1") => "true".into(),
                ("Type", "application") => "Application".into(),
                _ => with_known_escapes(value),
            };
            tidied += &format!("{known}{locale}={value}\n");
        }
    }
    tidied
}

/// `value` with each backslash that starts no escape of the format standing for itself.
fn with_known_escapes(value: &str) -> String {
    let double = |part: &str| {
        let mut pieces = part.split('\\');
        let first = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(first, |text, piece| {
            text + if piece.starts_with(['s', 'n', 't', 'r']) { r"\" } else { r"\\" } + piece
        })
    };
    value.split(r"\\").map(double).collect::<Vec<_>>().join(r"\\")
}

/// The program and its arguments, without the placeholders for files.
fn command_line(entry: &DesktopEntry) -> Option<Vec<String>> {
    let placeholder = |word: &String| {
        word.starts_with("@@") || (word.len() == 2 && word.starts_with('%') && word != "%%")
    };
    let words = shlex::split(entry.exec()?)?.into_iter().filter(|word| !placeholder(word));
    let bare = |part: &str| {
        ["%f", "%F", "%u", "%U"].iter().fold(part.to_owned(), |part, code| part.replace(code, ""))
    };
    let words: Vec<String> =
        words.map(|word| word.split("%%").map(bare).collect::<Vec<_>>().join("%")).collect();
    (!words.is_empty()).then_some(words)
}

fn describe(entry: &DesktopEntry, languages: &[String]) -> Option<InstalledApp> {
    let in_any_language = |key: &str| {
        let (plain, translated) = entry.groups.desktop_entry()?.0.get(key)?;
        Some([plain].into_iter().chain(translated.values()).cloned().collect::<Vec<_>>())
    };
    let program =
        Path::new(command_line(entry)?.first()?).file_name()?.to_string_lossy().into_owned();
    let mut ids = vec![entry.id().to_owned()];
    ids.extend(entry.id().rsplit_once('.').map(|(_, last)| last.to_owned()));
    ids.extend(Some(program).filter(|program| !WRAPPERS.contains(&program.as_str())));
    Some(InstalledApp {
        id: entry.path.to_string_lossy().into_owned(),
        name: entry.name(languages)?.into_owned(),
        other_names: [ids.clone(), in_any_language("Name")?].concat(),
        kinds: in_any_language("GenericName").unwrap_or_default(),
        window_apps: ids.into_iter().chain(entry.startup_wm_class().map(str::to_owned)).collect(),
    })
}

fn is_offered(entry: &DesktopEntry, desktops: &[String]) -> bool {
    let is_ours = |names: Vec<&str>| {
        names.iter().any(|name| desktops.iter().any(|own| own.eq_ignore_ascii_case(name)))
    };
    entry.type_().is_none_or(|kind| kind == "Application")
        && !entry.hidden()
        && !entry.no_display()
        && entry.only_show_in().is_none_or(is_ours)
        && !entry.not_show_in().is_some_and(is_ours)
}

/// Every entry. The user's own comes first, and hides the system's of the same id.
fn entries() -> impl Iterator<Item = DesktopEntry> {
    let mut ids = HashSet::new();
    let entries = Iter::new(default_paths()).filter_map(|path| read_entry(&path));
    entries.filter(move |entry| ids.insert(entry.id().to_owned()))
}

impl DesktopEntries {
    /// Runs the command line that `words_of` makes of the app's entry.
    fn start(
        &self,
        app: &InstalledApp,
        words_of: impl Fn(&DesktopEntry) -> Option<Vec<String>>,
    ) -> Result<Option<u32>> {
        let unusable = || {
            Error::new(
                Code::IoError,
                format!("The desktop entry {} has no usable Exec line.", quote(&app.id)),
            )
        };
        let entry = read_entry(Path::new(&app.id)).ok_or_else(unusable)?;
        let mut words = words_of(&entry).ok_or_else(unusable)?;
        if entry.terminal() {
            words.splice(
                ..0,
                [std::env::var("TERMINAL").unwrap_or("x-terminal-emulator".into()), "-e".into()],
            );
        }
        let (home, named) = (std::env::home_dir(), entry.path().unwrap_or_default());
        let within_home = Path::new(named).strip_prefix("~").unwrap_or(Path::new(named));
        let cwd = [home.clone().unwrap_or_default().join(within_home)]
            .into_iter()
            .chain(home)
            .find(|folder| folder.is_dir());
        self.spawn(&Program { executable: words.remove(0).into(), args: words, cwd }).map(Some)
    }
}

impl Apps for DesktopEntries {
    fn installed(&self) -> Result<Vec<InstalledApp>> {
        let (languages, desktops) =
            (get_languages_from_env(), current_desktop().unwrap_or_default());
        let entries = entries().filter(|entry| is_offered(entry, &desktops));
        Ok(entries.filter_map(|entry| describe(&entry, &languages)).collect())
    }

    fn launch(&self, app: &InstalledApp) -> Result<Option<u32>> {
        self.start(app, command_line)
    }

    fn default_app(&self, item: &Openable) -> Result<InstalledApp> {
        let types = associations::types_of(item);
        if associations::PROGRAMS.contains(&&*types[0]) {
            return Err(Error::invalid(
                "This file is a program. Give name to open it in an app, or use launch_executable.",
            ));
        }
        let ids = associations::openers(&types, &current_desktop().unwrap_or_default());
        let entries: Vec<_> = entries().collect();
        let usable = |id: &String| {
            let entry = entries.iter().find(|entry| entry.id() == id).filter(|it| !it.hidden())?;
            describe(entry, &get_languages_from_env())
        };
        ids.iter().find_map(usable).ok_or_else(|| {
            Error::new(
                Code::NotFound,
                format!("No app is set to open {}. Give name.", quote(&types[0])),
            )
        })
    }

    fn open(&self, item: &Openable, app: Option<&InstalledApp>) -> Result<Option<u32>> {
        let app = app.cloned().map_or_else(|| self.default_app(item), Ok)?;
        let item = match item {
            Openable::Path(path) => path.to_string_lossy(),
            Openable::Url(url) => url.into(),
        };
        self.start(&app, |entry| {
            let words = associations::with_item(shlex::split(entry.exec()?)?, &item);
            (words.len() > 1).then_some(words)
        })
    }

    fn icons(&self, shelf: Shelf, _cancel: &Cancel) -> Result<Vec<Icon>> {
        match shelf {
            Shelf::Tray => status_items::icons(),
            Shelf::Dock => {
                Err(Error::unsupported("Only macOS has a Dock. Give the icon as a target."))
            }
        }
    }

    fn icon_menu(&self, icon: &Icon, _cancel: &Cancel) -> Result<Box<dyn Menu>> {
        status_items::menu(icon)
    }

    fn spawn(&self, program: &Program) -> Result<u32> {
        let mut command = Command::new(&program.executable);
        command
            .args(&program.args)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        // Chromium, Electron and Qt decide at their start whether to have a tree.
        command.env("ACCESSIBILITY_ENABLED", "1").env("QT_LINUX_ACCESSIBILITY_ALWAYS_ON", "1");
        command.env("GNOME_ACCESSIBILITY", "1").env_remove("NO_AT_BRIDGE");
        command.env(deskrein_core::STARTED_BY_TOOL, "1");
        if let Some(cwd) = &program.cwd {
            command.current_dir(cwd);
        }
        // SAFETY: between fork and exec the closure makes one system call, `setsid`, which is
        // async-signal-safe, and neither allocates nor locks.
        unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
        let failed = |cause| {
            Error::io(
                format_args!("start {}", quote(&program.executable.to_string_lossy())),
                &cause,
            )
        };
        let mut child = command.spawn().map_err(failed)?;
        let pid = child.id();
        std::thread::spawn(move || child.wait());
        Ok(pid)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ENTRY: &str = "[Desktop Entry]\nType=Application\nName = Café\nName[de]=Kaffee\nExec=\"/opt/my app/run\" --at=100%% %U\n";

    #[test]
    fn the_slips_of_a_hand_written_entry_lose_nothing() {
        let text = r#"oops
            [desktop entry]
            type=application
            a stray line
            =x
            Name[de]=C:\Kaffee\
            Keywords[de]=a;
            Exec=run "say \"hi\"" "a\\\\b" c\sd
            Terminal=True
            [Desktop Action other]
            Exec=other"#;
        let entry = DesktopEntry::from_str("a.desktop", &tidy(text), None::<&[&str]>).unwrap();
        assert_eq!(command_line(&entry).unwrap(), ["run", "say \"hi\"", r"a\b", "c", "d"]);
        assert_eq!(describe(&entry, &[]).unwrap().name, r"C:\Kaffee\");
        assert!(entry.terminal() && is_offered(&entry, &[]));
    }

    #[test]
    fn an_entry_reads_the_same_however_it_was_saved() {
        let folder = tempfile::tempdir().unwrap();
        let utf16 = "\u{feff}"
            .encode_utf16()
            .chain(ENTRY.encode_utf16())
            .flat_map(u16::to_le_bytes)
            .collect();
        let latin1 = ENTRY.chars().map(|c| c as u8).collect();
        let windows = format!("\u{feff}{}", ENTRY.replace('\n', " \r\n")).into_bytes();
        for bytes in [ENTRY.as_bytes().to_vec(), windows, utf16, latin1] {
            let path = folder.path().join("org.example.cafe.desktop");
            std::fs::write(&path, bytes).unwrap();
            let entry = read_entry(&path).unwrap();
            assert_eq!(command_line(&entry).unwrap(), ["/opt/my app/run", "--at=100%"]);
            let app = describe(&entry, &["de".into()]).unwrap();
            assert_eq!(app.name, "Kaffee");
            assert_eq!(app.other_names, ["org.example.cafe", "cafe", "run", "Café", "Kaffee"]);
        }
    }
}
