//! Turning a page's bytes into text.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};

/// Decodes by the byte order mark, else the header, else the page's own word, else a guess.
///
/// Where the bytes prove a label wrong, they win: servers send a default charset for every file.
pub(super) fn decode(bytes: &[u8], header: Option<&str>) -> String {
    let start = &bytes[..bytes.len().min(64 << 10)];
    let labelled = header.and_then(|label| Encoding::for_label(label.trim_matches('"').as_bytes()));
    let labels = || labelled.into_iter().chain(declared(start));
    let is_utf8 = str::from_utf8(bytes).is_ok();
    // Other text all but never happens to be UTF-8 with more than ASCII in it.
    let proven = is_utf8 && !bytes.is_ascii();
    let disproven = !is_utf8 && !is_mostly_utf8(bytes);
    let encoding = match labels().find(|encoding| *encoding != UTF_8 || !disproven) {
        Some(encoding) if !proven || !encoding.is_ascii_compatible() => encoding,
        _ if !disproven => UTF_8,
        _ => {
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            let first = Encoding::ascii_valid_up_to(bytes).saturating_sub(100);
            let sample = &bytes[first..bytes.len().min(first + (64 << 10))];
            detector.feed(sample, first + sample.len() == bytes.len());
            detector.guess(None, Utf8Detection::Deny)
        }
    };
    encoding.decode(bytes).0.into_owned()
}

/// Whether it is UTF-8 with a few stray bytes.
fn is_mostly_utf8(bytes: &[u8]) -> bool {
    let (mut good, mut bad) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        good += chunk.valid().chars().filter(|c| !c.is_ascii()).count();
        bad += chunk.invalid().len();
    }
    good > 2 * bad
}

/// The encoding in a `<meta>` element or an XML declaration.
fn declared(start: &[u8]) -> Option<&'static Encoding> {
    let start = String::from_utf8_lossy(start).to_ascii_lowercase();
    let tags = start.split('<').filter(|tag| tag.starts_with("meta") || tag.starts_with("?xml"));
    tags.filter_map(|tag| tag.split('>').next()).find_map(|tag| {
        let (_, after) = tag.split_once("charset").or_else(|| tag.split_once("encoding"))?;
        let value = after.trim_start().strip_prefix('=')?.trim_start_matches([' ', '"', '\'']);
        let label = value.split(['"', '\'', ';', ' ', '/']).next()?;
        // A page whose label could be read as ASCII is not UTF-16, whatever the label says.
        Encoding::for_label(label.as_bytes()).map(Encoding::output_encoding)
    })
}

#[cfg(test)]
mod tests {
    use encoding_rs::{GBK, KOI8_R, SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};

    use super::*;

    #[test]
    fn pages_read_right_with_a_true_label_a_false_one_or_none() {
        let russian = "<p>Съешь же ещё этих мягких французских булок, да выпей чаю";
        let cases = [
            (WINDOWS_1252, "<p>café €5", Some("ISO-8859-1")),
            (KOI8_R, "<p>да", Some("\"koi8-r\"")),
            (SHIFT_JIS, "<META CHARSET = 'Shift_JIS'>日本", None),
            (GBK, "<meta http-equiv=Content-Type content=\"text/html; charset=gb2312\">中文", None),
            (KOI8_R, "<?xml version=\"1.0\" encoding=\"KOI8-R\"?><p>да", None),
            (WINDOWS_1251, russian, None),
            (WINDOWS_1251, russian, Some("utf-8")),
            (KOI8_R, "<meta charset=koi8-r>да", Some("utf-8")),
            (UTF_8, "<p>café", Some("iso-8859-1")),
            (UTF_8, "<meta charset=utf-16>café", None),
        ];
        for (encoding, page, header) in cases {
            assert_eq!(decode(&encoding.encode(page).0, header), page, "{}", encoding.name());
        }
    }

    #[test]
    fn a_byte_order_mark_outranks_the_header() {
        let bytes: Vec<u8> = "\u{feff}é".encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(decode(&bytes, Some("windows-1252")), "é");
        assert_eq!(decode("\u{feff}é".as_bytes(), Some("windows-1252")), "é");
    }

    #[test]
    fn one_stray_byte_does_not_spoil_utf8() {
        assert_eq!(decode(&["déjà été ".as_bytes(), b"\xa9"].concat(), None), "déjà été \u{fffd}");
    }
}
