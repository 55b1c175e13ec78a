//! Text as Windows controls hold it.

/// The text before the first NUL. Half a surrogate pair becomes U+FFFD.
pub fn from_wide(units: &[u16]) -> String {
    String::from_utf16_lossy(units.split(|&unit| unit == 0).next().unwrap_or_default())
}

/// `text` as a C string of UTF-16.
pub fn to_wide(text: &str) -> Vec<u16> {
    text.encode_utf16().chain([0]).collect()
}

/// The first `limit` characters, with `\n` for the `\r\n` of edits and the `\r` of rich edits.
pub fn start(text: &str, limit: usize) -> String {
    let mut after_return = false;
    let unified = text.chars().filter_map(|c| {
        let second_half = std::mem::replace(&mut after_return, c == '\r') && c == '\n';
        (!second_half).then_some(if c == '\r' { '\n' } else { c })
    });
    unified.take(limit).collect()
}

/// A terminal's rows without the blanks that fill them and the rest of its screen.
pub fn without_padding(screen: &str) -> String {
    screen.trim_end().lines().map(str::trim_end).collect::<Vec<_>>().join("\n")
}

/// `text` with the only line break that an edit control shows as one.
pub fn with_crlf(text: &str) -> String {
    start(text, usize::MAX).replace('\n', "\r\n")
}

/// A caption as it is drawn: `&Save && close` is `Save & close`.
pub fn without_mnemonic(caption: &str) -> String {
    let mut chars = caption.chars();
    std::iter::from_fn(|| chars.next().and_then(|c| if c == '&' { chars.next() } else { Some(c) }))
        .collect()
}

/// The text of a link control as it is drawn, without its `<a>` tags.
pub fn without_link_tags(markup: &str) -> String {
    let mut pieces = markup.split('<');
    let mut shown = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_link = |tag: &str| matches!(tag.split(' ').next(), Some("a" | "A" | "/a" | "/A"));
        match piece.split_once('>') {
            Some((tag, rest)) if is_link(tag) => shown.push_str(rest),
            _ => shown.extend(["<", piece]),
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_line_break_reads_as_one_character() {
        assert_eq!(start("a\r\nb\rc\n\r\nd", 99), "a\nb\nc\n\nd");
        assert_eq!(start("😀\r\nxy", 3), "😀\nx");
        assert_eq!(with_crlf("a\nb\r\nc"), "a\r\nb\r\nc");
    }

    #[test]
    fn a_terminal_keeps_its_indents_and_loses_its_padding() {
        let screen = "C:\\>dir   \r\n         \r\n  a.txt  \r\n         \r\n         \r\n";
        assert_eq!(without_padding(screen), "C:\\>dir\n\n  a.txt");
    }

    #[test]
    fn captions_read_as_they_are_drawn() {
        assert_eq!(without_mnemonic("&Save && close&"), "Save & close");
        assert_eq!(without_link_tags("1 < 2, <A href=\"x\">see</A> <b>"), "1 < 2, see <b>");
    }

    #[test]
    fn half_a_surrogate_pair_is_replaced() {
        assert_eq!(from_wide(&[0x61, 0xd83d, 0, 0x62]), "a\u{fffd}");
    }
}
