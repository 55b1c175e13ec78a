//! Which app opens what, by the freedesktop.org files: `globs2` for a file's type, `mimeapps.list`
//! for the person's choice, and `mimeinfo.cache` for what apps offer.

use std::io::Read;
use std::path::{Path, PathBuf};

use deskrein_core::backend::Openable;

/// How many types are tried, from a file's own up through those that it is a kind of.
const MOST_TYPES: usize = 8;

/// The types whose default app runs or installs them.
pub(crate) const PROGRAMS: [&str; 9] = [
    "application/vnd.appimage",
    "application/vnd.microsoft.portable-executable",
    "application/java-archive",
    "application/x-desktop",
    "application/x-java-archive",
    "application/x-java-jnlp-file",
    "application/x-ms-dos-executable",
    "application/x-msdownload",
    "application/x-msi",
];

/// The text of a file, however an editor saved it.
pub(crate) fn read_text(path: &Path) -> Option<String> {
    let bytes = std::fs::read(path).ok()?;
    let text = match encoding_rs::Encoding::for_bom(&bytes) {
        None if str::from_utf8(&bytes).is_err() => encoding_rs::WINDOWS_1252.decode(&bytes).0,
        _ => encoding_rs::UTF_8.decode(&bytes).0,
    };
    Some(text.into_owned())
}

/// The person's folder, then the system's.
fn folders([own, own_default]: [&str; 2], [shared, shared_default]: [&str; 2]) -> Vec<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
    let own =
        variable(own).map(PathBuf::from).or(std::env::home_dir().map(|it| it.join(own_default)));
    let shared = variable(shared).unwrap_or(shared_default.into());
    own.into_iter().chain(std::env::split_paths(&shared)).collect()
}

fn data_folders() -> Vec<PathBuf> {
    folders(["XDG_DATA_HOME", ".local/share"], ["XDG_DATA_DIRS", "/usr/local/share:/usr/share"])
}

fn database(name: &str) -> String {
    let texts = data_folders().into_iter().filter_map(|it| read_text(&it.join("mime").join(name)));
    texts.collect::<Vec<_>>().join("\n")
}

/// The type of a file called `name`: by the heaviest pattern, then the longest, then the first.
fn type_by_name<'a>(globs: &'a str, name: &str) -> Option<&'a str> {
    let lower = name.to_lowercase();
    let fitting = globs.lines().rev().filter_map(|line| {
        let mut fields = line.split(':');
        let (weight, kind, pattern) =
            (fields.next()?.parse::<u8>().ok()?, fields.next()?, fields.next()?);
        let (name, pattern) = match fields.next().is_some_and(|flags| flags.contains("cs")) {
            true => (name, pattern.to_owned()),
            false => (&*lower, pattern.to_lowercase()),
        };
        let fits = pattern.strip_prefix('*').map_or(name == pattern, |end| name.ends_with(end));
        fits.then_some(((weight, pattern.len()), kind))
    });
    fitting.max_by_key(|(rank, _)| *rank).map(|(_, kind)| kind)
}

fn looks_like_text(path: &Path) -> bool {
    let mut start = Vec::new();
    // Opening a pipe would wait for its other end.
    let read = path.is_file()
        && std::fs::File::open(path).and_then(|it| it.take(512).read_to_end(&mut start)).is_ok();
    read && (encoding_rs::Encoding::for_bom(&start).is_some() || !start.contains(&0))
}

/// The item's type, then the other names of it and the types that it is a kind of.
pub(crate) fn types_of(item: &Openable) -> Vec<String> {
    let path = match item {
        Openable::Url(url) => {
            return vec![format!("x-scheme-handler/{}", url.split(':').next().unwrap_or_default())];
        }
        Openable::Path(path) if path.is_dir() => return vec!["inode/directory".into()],
        Openable::Path(path) => path,
    };
    let (globs, name) =
        (database("globs2"), path.file_name().unwrap_or_default().to_string_lossy());
    let by_content =
        || if looks_like_text(path) { "text/plain" } else { "application/octet-stream" };
    let mut types = vec![type_by_name(&globs, &name).unwrap_or_else(by_content).to_owned()];
    let (aliases, parents) = (database("aliases"), database("subclasses"));
    for next in 0..MOST_TYPES {
        let Some(own) = types.get(next).cloned() else { break };
        let aliases =
            aliases.lines().filter_map(|it| it.split_once(' ')).map(|(old, new)| (new, old));
        let pairs = aliases.chain(parents.lines().filter_map(|line| line.split_once(' ')));
        types.extend(pairs.filter(|(kind, _)| *kind == own).map(|(_, other)| other.to_owned()));
    }
    if types[0].starts_with("text/") {
        types.push("text/plain".into());
    }
    types
}

/// The ids of desktop entries that `group` of `text` lists for `kind`.
fn listed(text: &str, group: &str, kind: &str) -> Vec<String> {
    let lines = text.split(['\r', '\n']).map(str::trim);
    let lines = lines.skip_while(|line| !line.eq_ignore_ascii_case(group)).skip(1);
    let pairs = lines.take_while(|line| !line.starts_with('[')).filter_map(|it| it.split_once('='));
    let values = pairs.filter(|(key, _)| key.trim().eq_ignore_ascii_case(kind));
    let ids = values.flat_map(|(_, ids)| ids.split(';')).map(str::trim).filter(|id| !id.is_empty());
    ids.map(|id| id.trim_end_matches(".desktop").to_owned()).collect()
}

/// The ids of the entries that open any of `types`, the preferred first.
pub(crate) fn openers(types: &[String], desktops: &[String]) -> Vec<String> {
    let of_apps: Vec<PathBuf> = data_folders().iter().map(|it| it.join("applications")).collect();
    let settings = folders(["XDG_CONFIG_HOME", ".config"], ["XDG_CONFIG_DIRS", "/etc/xdg"]);
    let names = desktops.iter().map(|desktop| format!("{}-mimeapps.list", desktop.to_lowercase()));
    let names: Vec<String> =
        names.chain(["mimeapps.list".into(), "defaults.list".into()]).collect();
    let lists =
        settings.iter().chain(&of_apps).flat_map(|it| names.iter().map(|name| it.join(name)));
    let lists: Vec<String> = lists.filter_map(|path| read_text(&path)).collect();
    let caches: Vec<String> =
        of_apps.iter().filter_map(|folder| read_text(&folder.join("mimeinfo.cache"))).collect();
    let for_type = |kind: &String| {
        let all = |texts: &[String], group| -> Vec<String> {
            texts.iter().flat_map(|text| listed(text, group, kind)).collect()
        };
        let removed = all(&lists, "[Removed Associations]");
        let mut offered = all(&caches, "[MIME Cache]");
        offered.retain(|id| !removed.contains(id));
        [all(&lists, "[Default Applications]"), all(&lists, "[Added Associations]"), offered]
            .concat()
    };
    types.iter().flat_map(for_type).collect()
}

/// The words of an `Exec` line with `item` in the place for a file or URL, or else at the end.
pub(crate) fn with_item(words: Vec<String>, item: &str) -> Vec<String> {
    let mut placed = false;
    let expand = |word: String| {
        // A word with spaces in it is a script for a shell.
        let in_script = word.contains(char::is_whitespace);
        let (mut out, mut chars) = (String::new(), word.chars());
        while let Some(c) = chars.next() {
            match if c == '%' { chars.next().map(Err) } else { Some(Ok(c)) } {
                Some(Ok(c) | Err(c @ '%')) => out.push(c),
                Some(Err('f' | 'F' | 'u' | 'U')) if !in_script => {
                    out.push_str(item);
                    placed = true;
                }
                Some(Err('f' | 'F' | 'u' | 'U')) => return Err(()),
                _ => {}
            }
        }
        Ok((word.is_empty() || !out.is_empty()).then_some(out))
    };
    let Ok(words) = words.into_iter().map(expand).collect::<Result<Vec<_>, ()>>() else {
        return Vec::new();
    };
    words.into_iter().flatten().chain((!placed).then(|| item.to_owned())).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn the_heaviest_and_longest_pattern_names_the_type() {
        let globs = "# note\n50:a/gz:*.gz\n50:a/tgz:*.tar.gz\n50:a/cpp:*.C:cs\n50:a/c:*.c\n\
                     50:a/make:makefile\n80:a/html:*.html\n50:a/xhtml:*.html";
        let types = ["x.tar.gz", "X.GZ", "x.C", "x.c", "Makefile", "x.html", "gz"];
        let expected = ["a/tgz", "a/gz", "a/cpp", "a/c", "a/make", "a/html", ""];
        assert_eq!(types.map(|name| type_by_name(globs, name).unwrap_or_default()), expected);
    }

    #[test]
    fn a_list_reads_the_same_however_it_was_saved() {
        let text = "[Added Associations]\r\na/b=x.desktop\r\n[default applications] \r\n\
                    A/B = é.desktop; y.desktop;\r\n[Other]\r\na/b=z";
        let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let latin1 = text.chars().map(|c| c as u8).collect();
        let file = tempfile::NamedTempFile::new().unwrap();
        for bytes in [format!("\u{feff}{text}").into_bytes(), utf16, latin1] {
            std::fs::write(&file, bytes).unwrap();
            let text = read_text(file.path()).unwrap();
            assert_eq!(listed(&text, "[Default Applications]", "a/b"), ["é", "y"]);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn an_item_is_one_argument_and_never_part_of_a_script(item in "/[a %fU$;'\"é]{0,8}") {
            let line = |exec| with_item(shlex::split(exec).unwrap(), &item);
            prop_assert_eq!(line("run %i 5%% %U -x"), ["run", "5%", &item, "-x"]);
            prop_assert_eq!(line("run"), ["run", &item]);
            prop_assert_eq!(line("run --file=%f"), ["run".into(), format!("--file={item}")]);
            prop_assert!(line("sh -c 'run %f'").is_empty());
        }
    }
}
