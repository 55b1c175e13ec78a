//! Telling from its bytes whether a file is text, and in which encoding.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};

use super::{Charset, Form};

/// How much of a file's start is looked at.
pub const SAMPLE: usize = 1 << 20;

/// What a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Text(Form),
    /// With the name of its format, if that is known.
    Binary(Option<&'static str>),
}

const UNICODE: [Charset; 5] = [
    Charset::Utf32 { big_endian: false },
    Charset::Utf32 { big_endian: true },
    Charset::Utf16 { big_endian: false },
    Charset::Utf16 { big_endian: true },
    Charset::Utf8,
];

const FORMATS: [(usize, &[u8], &str); 17] = [
    (0, b"PK\x03\x04", "ZIP archive or Office document"),
    (0, b"\xd0\xcf\x11\xe0", "old Office document or installer"),
    (0, b"\x7fELF", "ELF program"),
    (0, b"MZ", "Windows program"),
    (0, b"\xcf\xfa\xed\xfe", "macOS program"),
    (0, b"\x1f\x8b", "gzip archive"),
    (0, b"7z\xbc\xaf", "7z archive"),
    (257, b"ustar", "tar archive"),
    (0, b"SQLite format 3", "SQLite database"),
    (0, b"\x89PNG", "PNG image"),
    (0, b"\xff\xd8\xff", "JPEG image"),
    (0, b"GIF8", "GIF image"),
    (0, b"II*\0", "TIFF image"),
    (0, b"MM\0*", "TIFF image"),
    (4, b"ftyp", "MP4, HEIC or AVIF media"),
    (0, b"RIFF", "WAV, AVI or WebP media"),
    (0, b"L\0\0\0\x01\x14\x02", "Windows shortcut"),
];

/// What a file that starts with `start` holds. A byte order mark outranks the form that was `named`,
/// and that outranks every guess, but for plain UTF-8, which clients send without meaning it.
pub fn classify(start: &[u8], named: Option<Form>) -> Content {
    let mut marked = UNICODE.iter().map(|&charset| Form::of(charset, true));
    if let Some(form) = marked.find(|form| start.starts_with(&form.mark())) {
        return Content::Text(form);
    }
    if let Some(named) = named.filter(|form| form.charset != Charset::Utf8) {
        return Content::Text(Form::of(named.charset, false));
    }
    let head = &start[..start.len().min(8192)];
    if head.starts_with(b"%PDF-") {
        return Content::Binary(Some("PDF document"));
    }
    let zeros = head.iter().filter(|&&byte| byte == 0).count();
    let odd = head.iter().filter(|&&byte| is_odd(byte.into())).count();
    if zeros > 0 || odd > 2 + head.len() / 16 {
        if let Some(charset) = unmarked_unicode(head) {
            return Content::Text(Form::of(charset, false));
        }
        let format = FORMATS
            .iter()
            .find(|(at, magic, _)| head.get(*at..).is_some_and(|h| h.starts_with(magic)));
        // Fixed-width exports, and logs after a crash, have a few NULs in what is otherwise text.
        let padded_text = odd == zeros && zeros * 4 <= head.len() && head.contains(&b'\n');
        if format.is_some() || !padded_text {
            return Content::Binary(format.map(|format| format.2));
        }
    }
    Content::Text(eight_bit(head, start))
}

/// The form of a file whose start looked like plain UTF-8, once `more` of it has been seen.
pub fn refine(form: Form, start: &[u8], more: &[u8]) -> Form {
    if form == Form::PLAIN && start.is_ascii() { eight_bit(start, more) } else { form }
}

/// Whether text hardly ever holds this character.
fn is_odd(c: char) -> bool {
    c < ' ' && !matches!(c, '\u{7}'..='\r' | '\u{1a}'..='\u{1f}')
}

/// UTF-16 or UTF-32 without a mark: of those that give clean text, the one with the most ASCII.
fn unmarked_unicode(head: &[u8]) -> Option<Charset> {
    let scored = UNICODE[..4].iter().filter_map(|&charset| {
        let text = charset.decode(head);
        // The sample may end within a character.
        let text = text.strip_suffix('\u{fffd}').filter(|_| head.len() == 8192).unwrap_or(&text);
        let ascii = text.chars().filter(char::is_ascii).count();
        let clean = !text.contains(|c| is_odd(c) || c == '\u{fffd}');
        let likely =
            ascii * 2 > text.chars().count() || (text.contains('\n') && ascii * 40 > text.len());
        (clean && likely).then_some((ascii, charset))
    });
    scored.max_by_key(|(ascii, _)| *ascii).map(|(_, charset)| charset)
}

fn eight_bit(start: &[u8], bytes: &[u8]) -> Form {
    let declared = declared(&start[..start.len().min(1024)]);
    let faultless = match std::str::from_utf8(bytes) {
        Ok(_) => true,
        Err(fault) => fault.error_len().is_none() && bytes.len() >= SAMPLE,
    };
    if faultless {
        return declared.filter(|_| bytes.is_ascii()).unwrap_or(Form::PLAIN);
    }
    // A log in UTF-8 often has a few broken characters. Text in a legacy encoding that looks like
    // UTF-8 by chance has far more.
    let (mut good, mut bad) = (0, 0);
    for chunk in bytes.utf8_chunks() {
        good += chunk.valid().bytes().filter(|&byte| byte >= 0xc0).count();
        bad += usize::from(!chunk.invalid().is_empty());
    }
    if good >= 3 * bad {
        return Form::PLAIN;
    }
    let guessed = || local_by_default(bytes).unwrap_or_else(|| guess(bytes));
    declared.unwrap_or_else(|| Form { charset: guessed(), bom: false, guessed: true })
}

/// The legacy encoding that an XML, HTML, Python or Ruby file says that it has.
fn declared(head: &[u8]) -> Option<Form> {
    let head = String::from_utf8_lossy(head).to_lowercase();
    let value = |text: &str, key: &str| {
        let rest = text.split_once(key)?.1.trim_start().strip_prefix(['=', ':'])?;
        let rest = rest.trim_start_matches([' ', '"', '\'']);
        let end = rest.find(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '-' | '_'));
        Form::named(&rest[..end.unwrap_or(rest.len())]).ok()
    };
    let form = if head.starts_with("<?xml") {
        value(head.split("?>").next()?, "encoding")
    } else if head.trim_start().starts_with('<') {
        head.split("<meta").skip(1).find_map(|tag| value(tag.split('>').next()?, "charset"))
    } else {
        head.lines()
            .take(2)
            .filter(|line| line.starts_with('#'))
            .find_map(|line| value(line, "coding"))
    };
    form.filter(|form| matches!(form.charset, Charset::Legacy(_) | Charset::Oem(_)))
}

/// This machine's code page, or the Western one, for text that says too little to argue against it.
/// Going by letter frequencies, a price list in `£` would be Polish.
fn local_by_default(bytes: &[u8]) -> Option<Charset> {
    let local =
        crate::os::code_page().and_then(Charset::of_code_page).or(Charset::of_code_page(1252))?;
    let mut kinds = Vec::new();
    for run in bytes.split(u8::is_ascii).filter(|run| !run.is_empty()) {
        if !kinds.contains(&run[0]) {
            kinds.push(run[0]);
        }
        if kinds.len() > 3 || run.iter().any(|&byte| byte != run[0]) {
            return None;
        }
    }
    let fits = !local.decode(&kinds).contains(char::is_control);
    (fits && matches!(local, Charset::Legacy(encoding) if encoding.is_single_byte()))
        .then_some(local)
}

fn guess(bytes: &[u8]) -> Charset {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    let mut room = 64 << 10;
    for line in bytes.split_inclusive(|&b| b == b'\n' || b == b'\r').filter(|line| !line.is_ascii())
    {
        let first = line.iter().position(|byte| !byte.is_ascii()).unwrap_or(0).saturating_sub(40);
        let part = &line[first..line.len().min(first + room)];
        detector.feed(part, false);
        room -= part.len();
        if room == 0 {
            break;
        }
    }
    if room > 0 && bytes.len() < SAMPLE {
        detector.feed(b"\n", true);
    }
    Charset::Legacy(detector.guess(region(), Utf8Detection::Deny))
}

/// A country whose legacy encoding is this machine's, which decides close cases.
fn region() -> Option<&'static [u8]> {
    Some(match crate::os::code_page()? {
        874 => b"th",
        932 => b"jp",
        936 => b"cn",
        949 => b"kr",
        950 => b"tw",
        1250 => b"cz",
        1251 => b"ru",
        1253 => b"gr",
        1254 => b"tr",
        1255 => b"il",
        1256 => b"sa",
        1257 => b"lt",
        1258 => b"vn",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seen(bytes: &[u8]) -> String {
        match classify(bytes, None) {
            Content::Text(form) => form.to_string(),
            Content::Binary(format) => format!("binary {}", format.unwrap_or("?")),
        }
    }

    #[test]
    fn unicode_is_known_with_and_without_its_mark() {
        for name in ["utf-8", "utf-16le", "utf-16be", "utf-32le", "utf-32be"] {
            for name in [name.to_owned(), format!("{name}-bom")] {
                for text in ["Größe 😀\r\n", "Привет, мир\nкак дела\n"] {
                    assert_eq!(seen(&Form::named(&name).unwrap().encode(text).unwrap()), name);
                }
            }
        }
    }

    #[test]
    fn a_declaration_outranks_a_guess_but_not_real_utf8() {
        assert_eq!(seen(b"<?xml version='1.0' encoding='ISO-8859-15'?><a>\xa4</a>"), "iso-8859-15");
        assert_eq!(seen(b"#!/bin/python\n# -*- coding: cp1251 -*-\n"), "windows-1251");
        assert_eq!(seen(b"<html><meta charset=koi8-r><p>\xc4"), "koi8-r");
        assert_eq!(seen("<html><meta charset=koi8-r><p>é".as_bytes()), "utf-8");
    }

    #[test]
    fn a_stray_byte_leaves_utf8_utf8_and_a_last_accent_is_no_cut_character() {
        assert_eq!(seen(&["é ü ñ ø ".as_bytes(), b"\xff"].concat()), "utf-8");
        assert_eq!(seen(b"un caf\xe9"), "windows-1252 (guessed)");
    }

    #[test]
    fn a_few_signs_are_western_and_real_polish_is_polish() {
        for western in [&b"price \xa35\n"[..], b"5 \xb5m \xbd\n", b"na\xefve\n"] {
            assert_eq!(seen(western), "windows-1252 (guessed)");
        }
        assert_eq!(
            seen(b"Za\xbf\xf3\xb3\xe6 g\xea\x9cl\xb9 ja\x9f\xf1\n"),
            "windows-1250 (guessed)"
        );
    }

    #[test]
    fn binary_data_is_named_and_text_that_starts_alike_is_text() {
        assert_eq!(seen(b"MZ\x90\0\x03\0\0\0"), "binary Windows program");
        assert_eq!(seen(&[0; 64]), "binary ?");
        assert_eq!(seen(b"MZ is a country code\n\x1b[0m"), "utf-8");
    }
}
