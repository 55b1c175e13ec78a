//! Putting other people's text into results, and matching what a caller spelt.

use std::fmt::Write;

/// `text` in double quotes on one line, so that it can never pass for a line or trailer of ours.
///
/// The result is a JSON string. Characters that end a line or reorder one are escaped too.
pub fn quote(text: &str) -> String {
    let mut out = String::with_capacity(text.len() + 2);
    out.push('"');
    for c in text.chars() {
        match c {
            '"' => out.push_str("\\\""),
            '\\' => out.push_str("\\\\"),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            '\0'..='\u{1f}'
            | '\u{7f}'..='\u{9f}'
            | '\u{2028}'..='\u{202e}'
            | '\u{2066}'..='\u{2069}' => {
                let _ = write!(out, "\\u{:04x}", u32::from(c));
            }
            _ => out.push(c),
        }
    }
    out.push('"');
    out
}

/// [`quote`] for the first `limit` characters, with `…` after the quotes if there are more.
pub fn quote_start(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => quote(&text[..end]) + "…",
        None => quote(text),
    }
}

/// `text` bare if it is one plain word, else quoted.
pub fn word(text: &str) -> String {
    let plain = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_' | '.');
    if !text.is_empty() && text.chars().all(plain) { text.to_owned() } else { quote(text) }
}

/// `text` in lower case without spaces, hyphens and underscores, for comparing names.
pub fn squash(text: &str) -> String {
    text.chars().filter(|c| !matches!(c, ' ' | '-' | '_')).flat_map(char::to_lowercase).collect()
}

/// Whether `needle` occurs in `haystack`, in any letter case.
pub fn contains_caseless(haystack: &str, needle: &str) -> bool {
    haystack.to_lowercase().contains(&needle.to_lowercase())
}

/// How alike two names are, from 0 to 1, whatever their case and word separators.
pub fn similarity(a: &str, b: &str) -> f64 {
    // The distance is quadratic, and no name that a person misspells is longer than this.
    let start = |text: &str| squash(&text.chars().take(100).collect::<String>());
    strsim::normalized_damerau_levenshtein(&start(a), &start(b))
}

/// The one of `known` that `given` is most likely a misspelling of.
pub fn nearest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let squashed = squash(given);
    let score = |name: &str| {
        let other = squash(name);
        let part = squashed.len().min(other.len()) >= 3
            && (other.contains(&squashed) || squashed.contains(&other));
        similarity(given, name).max(if part { 0.6 } else { 0.0 })
    };
    let scored = known.into_iter().map(|name| (score(name), name)).filter(|(s, _)| *s >= 0.5);
    scored.reduce(|best, next| if next.0 > best.0 { next } else { best }).map(|(_, name)| name)
}

/// The message for a name that is none of `known`: the nearest one, or else all of them.
pub fn unknown<'a>(what: &str, given: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    let given_quoted = quote_start(given, 60);
    match nearest(given, known.iter().copied()) {
        Some(name) => format!("Unknown {what} {given_quoted}. Did you mean {name}?"),
        None if known.is_empty() => format!("Unknown {what} {given_quoted}. There are none."),
        None => format!("Unknown {what} {given_quoted}. Choose from: {}.", known.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn quoted_text_is_one_line_and_reads_back(text in "(?s)(.|[\"\\\\\n\r\u{85}\u{2028}]){0,40}") {
            let quoted = quote(&text);
            let breaks = ['\n', '\r', '\u{b}', '\u{c}', '\u{85}', '\u{2028}', '\u{2029}'];
            prop_assert!(!quoted.contains(breaks));
            prop_assert_eq!(serde_json::from_str::<String>(&quoted).unwrap(), text);
        }
    }

    #[test]
    fn long_text_is_cut_between_characters() {
        assert_eq!(quote_start("é😀x", 2), "\"é😀\"…");
        assert_eq!(quote_start("é😀", 2), "\"é😀\"");
    }

    #[test]
    fn the_nearest_name_is_suggested_only_when_it_is_near() {
        let known = ["Snapshot", "Screenshot", "wheel_times"];
        assert_eq!(nearest("snapshto", known), Some("Snapshot"));
        assert_eq!(nearest("wheel", known), Some("wheel_times"));
        assert_eq!(nearest("zebra", known), None);
    }
}
