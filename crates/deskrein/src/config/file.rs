//! Reading `config.toml`.

use std::io::Read;
use std::ops::Range;
use std::path::Path;

use deskrein_core::text::{nearest, quote, quote_start, squash};
use deskrein_core::{Code, Error, Result};
use toml_edit::{Document, Item, TableLike};

use super::Config;
use super::table::{SETTINGS, Setting};
use super::value::Given;

/// The newest version of the format.
pub const VERSION: i64 = 1;

const LARGEST: u64 = 1 << 20;

pub const BACKSLASH_HINT: &str = r"Put a Windows path in single quotes: 'C:\Users\Ada'.";

pub fn read(path: &Path) -> Result<String> {
    let (name, mut bytes) = (quote(&path.to_string_lossy()), Vec::new());
    let read = std::fs::File::open(path).and_then(|f| f.take(LARGEST + 1).read_to_end(&mut bytes));
    if read.map_err(|cause| Error::io(format_args!("read {name}"), &cause))? as u64 > LARGEST {
        return Err(Error::new(Code::TooLarge, format!("{name} is over 1 MB: no settings file.")));
    }
    Ok(decode(&bytes))
}

/// UTF-8 or UTF-16, with or without a BOM, and with any line ends, as UTF-8 with LF. Other
/// encodings do no harm in a comment; in a value their characters are refused.
fn decode(bytes: &[u8]) -> String {
    let wide = |unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = bytes.as_chunks().0.iter().map(|pair| unit(*pair)).collect();
        String::from_utf16_lossy(&units)
    };
    let text = match bytes {
        [0xff, 0xfe, ..] | [_, 0, ..] => wide(u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, ..] => wide(u16::from_be_bytes),
        _ => String::from_utf8_lossy(bytes).into_owned(),
    };
    let text = text.trim_start_matches('\u{feff}').trim_end_matches('\u{1a}');
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// Sets what `text` says. In an older server's file, which ignored them, unknown keys are warnings.
pub fn apply(config: &mut Config, text: &str, path: &Path, is_old: bool) -> Result<()> {
    let line = |span: Option<Range<usize>>| {
        text.bytes().take(span.map_or(0, |span| span.start)).filter(|&b| b == b'\n').count()
    };
    let at = |span, what: &str| format!("{}, line {}: {what}", path.display(), line(span) + 1);
    let document = Document::parse(text).map_err(|cause| {
        let source = text.lines().nth(line(cause.span())).unwrap_or_default();
        Error::invalid(at(cause.span(), &syntax_problem(source, cause.message())))
    })?;
    if let Some(item) = document.get("version") {
        let problem = match item.as_integer() {
            Some(1..=VERSION) => None,
            Some(newer @ 2..) => Some(format!("version {newer} needs a newer deskrein.")),
            _ => Some(format!("version must be {VERSION}.")),
        };
        problem.map_or(Ok(()), |problem| Err(Error::invalid(at(item.span(), &problem))))?;
    }

    let mut seen = Vec::new();
    for (section, name, span, item) in entries(document.as_table()) {
        let fail = |what: String| Error::invalid(at(span.clone(), &what));
        let Some(setting) = find(section, name) else {
            let what = unknown(section, name, item.is_table_like());
            if !is_old {
                return Err(fail(what));
            }
            config.warnings.push(at(span, &format!("{what} It is ignored.")));
            continue;
        };
        let key = setting.key;
        if seen.contains(&key) {
            return Err(fail(format!("{key} is set twice.")));
        }
        seen.push(key);
        let value = item.as_value().ok_or_else(|| fail(format!("{key} cannot be a table.")))?;
        let given = Given::Toml(value, path.parent().unwrap_or(path));
        (setting.apply)(config, &given).map_err(|why| fail(format!("{key} {why}")))?;
    }
    Ok(())
}

type Entry<'a> = (&'a str, &'a str, Option<Range<usize>>, &'a Item);

/// Each key of a known section, and whatever else is at the top with an empty section.
fn entries(top: &dyn TableLike) -> Vec<Entry<'_>> {
    let span = |table: &dyn TableLike, name| table.key(name).and_then(|key| key.span());
    let mut all = Vec::new();
    for (outer, item) in top.iter().filter(|(name, _)| *name != "version") {
        match item.as_table_like().filter(|_| sections().any(|known| known == squash(outer))) {
            Some(table) => all.extend(table.iter().map(|(n, i)| (outer, n, span(table, n), i))),
            None => all.push(("", outer, span(top, outer), item)),
        }
    }
    all
}

fn sections() -> impl Iterator<Item = &'static str> {
    SETTINGS.iter().map(|setting| setting.place().0)
}

/// The setting that a key means, whatever its letter case and hyphens.
pub fn find(section: &str, name: &str) -> Option<&'static Setting> {
    let wanted = squash(&format!("{section}.{name}"));
    SETTINGS.iter().find(|setting| squash(setting.key) == wanted)
}

fn unknown(section: &str, name: &str, is_table: bool) -> String {
    let shown = quote_start(name, 60);
    if is_table && section.is_empty() {
        let mut all: Vec<_> = sections().collect();
        all.dedup();
        return deskrein_core::text::unknown("section", name, all);
    }
    let places = || SETTINGS.iter().map(Setting::place);
    let here = || places().filter(|(other, _)| *other == squash(section)).map(|(_, key)| key);
    let elsewhere = |key: &str| places().find(|(_, other)| squash(other) == squash(key));
    let by_flag = SETTINGS.iter().find(|setting| squash(setting.variable) == squash(name));
    let meant = elsewhere(name)
        .filter(|_| nearest(name, here()).is_none_or(|near| !near.contains(name)))
        .or(by_flag.map(Setting::place))
        .or_else(|| find(section, nearest(name, here())?).map(Setting::place))
        .or_else(|| elsewhere(nearest(name, places().map(|(_, key)| key))?));
    let within = if section.is_empty() { String::new() } else { format!(" in [{section}]") };
    let hint = match meant {
        Some((other, key)) if other == squash(section) => format!("Did you mean {key}?"),
        Some((other, key)) => format!("Did you mean {key} in [{other}]?"),
        None if section.is_empty() => "Keys stand in sections, such as [server].".to_owned(),
        None => format!("Choose from: {}.", Vec::from_iter(here()).join(", ")),
    };
    format!("Unknown key {shown}{within}. {hint}")
}

/// The line itself is left out, as it may hold a key.
fn syntax_problem(line: &str, message: &str) -> String {
    let key = line.split_once('=').map(|(key, _)| key.trim());
    let key = key.filter(|key| SETTINGS.iter().any(|setting| setting.place().1 == *key));
    let hint = if line.contains('\\') {
        BACKSLASH_HINT
    } else if line.contains(['“', '”', '‘', '’', '„']) {
        "Use straight quotes."
    } else if line.contains('\0') {
        "The file mixes two encodings; save it as UTF-8."
    } else {
        ""
    };
    let subject = key.map_or("This is not TOML".to_owned(), |key| format!("{key} is not valid"));
    format!("{subject}: {}. {hint}", message.trim().replace('\n', "; ")).trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use deskrein_control::{Class, Policy};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const SAMPLE: &str = "version = 1\n# é\n[Control]\npolicy = 'Strict'\n\
        idle-timeout-seconds = 0.3\n[limits]\nfolders = ['wörk']\napps_allow = []\n\
        confirm = ['shell', 'delete']\n[trace]\nenabled = true\n";

    fn load(text: &str) -> Result<Config> {
        let mut config = Config::default();
        apply(&mut config, text, &std::env::temp_dir().join("c.toml"), false).map(|()| config)
    }

    #[test]
    fn a_file_means_the_same_however_it_was_saved() {
        let settings = load(SAMPLE).unwrap().settings;
        assert_eq!(settings.control.policy, Policy::Strict);
        assert_eq!(settings.control.idle_timeout, Duration::from_millis(300));
        assert_eq!(settings.limits.folders, Some(vec![std::env::temp_dir().join("wörk")]));
        assert_eq!(settings.limits.apps_allow, Some(Vec::new()));
        assert_eq!(settings.limits.confirm, [Class::Shell, Class::Delete]);
        assert!(settings.trace.enabled);

        for text in [SAMPLE.to_owned(), format!("\u{feff}{}", SAMPLE.replace('\n', "\r\n"))] {
            let wide = |unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect();
            for bytes in [text.clone().into_bytes(), wide(u16::to_le_bytes), wide(u16::to_be_bytes)]
            {
                assert_eq!(load(&decode(&bytes)).unwrap().settings, settings);
            }
        }
    }

    #[test]
    fn a_mistake_is_named_with_its_line_and_the_way_out() {
        for (text, expected) in [
            (
                "[control]\n\npolcy = 1",
                "3: Unknown key \"polcy\" in [control]. Did you mean policy?",
            ),
            ("[contrl]\npolicy = 1", "1: Unknown section \"contrl\". Did you mean control?"),
            ("read_only = true", "Did you mean read_only in [limits]?"),
            ("[security]\nauth_key = 'k'", "Did you mean auth_key in [server]?"),
            ("[tools]\nexclude_tools = []", "Did you mean exclude?"),
            ("[control]\npolicy = 'strikt'", "2: control.policy cannot be \"strikt\". Did you"),
            ("[control]\nidle_timeout_seconds = nan", "2: control.idle_timeout_seconds must be a"),
            ("[server]\nport = 70000", "2: server.port must be a whole number from 0 to 65535."),
            ("[limits]\nread_only = 2", "2: limits.read_only must be true or false."),
            ("[limits]\nread_only = true\nReadOnly = false", "3: limits.read_only is set twice."),
            ("[limits]\nfolders = [\"C:\\Users\"]", "single quotes"),
            ("[limits]\nfolders = [\"C:\\temp\"]", "single quotes"),
            ("[limits]\nfolders = ['w\u{fffd}rk']", "Save the file as UTF-8."),
            ("[server]\nauth_key = hunter2", "2: auth_key is not valid"),
            ("version = 2\n[future]", "1: version 2 needs a newer deskrein."),
        ] {
            let message = load(text).unwrap_err().message;
            assert!(message.contains(expected) && !message.contains("hunter2"), "{message}");
            assert!(message.contains("c.toml, line "), "{message}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_damaged_file_loads_or_names_a_line(at in 0..SAMPLE.len(), cut in 0..4usize, new: Vec<u8>) {
            let mut bytes = SAMPLE.as_bytes().to_vec();
            bytes.splice(at..(at + cut).min(SAMPLE.len()), new.into_iter().take(3));
            if let Err(error) = load(&decode(&bytes)) {
                prop_assert!(error.message.contains(", line "), "{error}");
            }
        }
    }
}
