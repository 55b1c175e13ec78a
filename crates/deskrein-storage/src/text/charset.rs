//! Turning bytes into text and back, with nothing ever replaced silently on the way back.

use std::borrow::Cow;
use std::fmt;

use deskrein_core::text::{quote, quote_start, squash};
use deskrein_core::{Error, Result};
use encoding_rs::Encoding;
use oem_cp::code_table::{DECODING_TABLE_CP_MAP, ENCODING_TABLE_CP_MAP};

/// A way to store characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Charset {
    Utf8,
    Utf16 {
        big_endian: bool,
    },
    Utf32 {
        big_endian: bool,
    },
    /// A legacy encoding that the web knows.
    Legacy(&'static Encoding),
    /// A code page of DOS and the Windows console.
    Oem(u16),
}

/// How one file is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Form {
    pub charset: Charset,
    pub bom: bool,
    /// Whether the charset is only the likeliest of several that would fit.
    pub guessed: bool,
}

impl Form {
    pub const PLAIN: Self = Self::of(Charset::Utf8, false);

    pub const fn of(charset: Charset, bom: bool) -> Self {
        Self { charset, bom, guessed: false }
    }

    /// The form with this name, as Python, PowerShell or the web spell it.
    pub fn named(name: &str) -> Result<Self> {
        let squashed = squash(name);
        let marked = ["withbom", "bom", "sig"].iter().find_map(|mark| squashed.strip_suffix(mark));
        let (bare, bom) = match squashed.strip_suffix("nobom") {
            Some(bare) => (bare, false),
            None => (marked.unwrap_or(&squashed), marked.is_some()),
        };
        let (charset, bom) = match bare {
            "utf8" | "ascii" | "usascii" | "cp65001" => (Charset::Utf8, bom),
            "utf16" | "unicode" => (Charset::Utf16 { big_endian: false }, true),
            "utf16le" => (Charset::Utf16 { big_endian: false }, bom),
            "utf16be" => (Charset::Utf16 { big_endian: true }, bom),
            "bigendianunicode" => (Charset::Utf16 { big_endian: true }, true),
            "utf32" => (Charset::Utf32 { big_endian: false }, true),
            "utf32le" => (Charset::Utf32 { big_endian: false }, bom),
            "utf32be" => (Charset::Utf32 { big_endian: true }, bom),
            _ => match Charset::legacy(name, bare).filter(|_| !bom) {
                Some(charset) => (charset, false),
                None => {
                    return Err(Error::invalid(format!(
                        "Unknown encoding {}. Examples: utf-8, utf-8-bom, utf-16, windows-1252, cp850, shift_jis.",
                        quote_start(name, 40)
                    )));
                }
            },
        };
        Ok(Self::of(charset, bom))
    }

    /// The bytes that the file starts with.
    pub fn mark(self) -> Vec<u8> {
        if self.bom { self.charset.encode("\u{feff}").unwrap_or_default() } else { Vec::new() }
    }

    /// A whole file with this text.
    pub fn encode(self, text: &str) -> Result<Vec<u8>> {
        let text = if self.bom { text.trim_start_matches('\u{feff}') } else { text };
        Ok([self.mark(), self.charset.encode(text)?].concat())
    }
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bom = if self.bom { "-bom" } else { "" };
        write!(f, "{}{bom}{}", self.charset, if self.guessed { " (guessed)" } else { "" })
    }
}

impl fmt::Display for Charset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let order = |big_endian: bool| if big_endian { "be" } else { "le" };
        match *self {
            Self::Utf8 => f.write_str("utf-8"),
            Self::Utf16 { big_endian } => write!(f, "utf-16{}", order(big_endian)),
            Self::Utf32 { big_endian } => write!(f, "utf-32{}", order(big_endian)),
            Self::Legacy(encoding) => f.write_str(&encoding.name().to_lowercase()),
            Self::Oem(page) => write!(f, "cp{page}"),
        }
    }
}

impl Charset {
    fn legacy(name: &str, squashed: &str) -> Option<Self> {
        let number = ["cp", "ibm", "windows", ""]
            .iter()
            .find_map(|p| squashed.strip_prefix(p)?.parse().ok());
        let page = match squashed {
            "ansi" | "mbcs" => Some(crate::os::code_page().unwrap_or(1252)),
            "macroman" => Some(10_000),
            _ => number,
        };
        if let Some(page) = page {
            return Self::of_code_page(page);
        }
        let spellings = [name, &name.replace('_', "-"), squashed];
        let encoding =
            spellings.iter().find_map(|s| Encoding::for_label_no_replacement(s.as_bytes()))?;
        encoding.is_ascii_compatible().then_some(Self::Legacy(encoding))
    }

    pub(super) fn of_code_page(page: u32) -> Option<Self> {
        let label = match page {
            932 => "shift_jis".into(),
            936 => "gbk".into(),
            949 => "euc-kr".into(),
            950 => "big5".into(),
            10_000 => "macintosh".into(),
            _ => format!("windows-{page}"),
        };
        let oem = u16::try_from(page).ok().filter(|page| DECODING_TABLE_CP_MAP.contains_key(page));
        Encoding::for_label(label.as_bytes()).map(Self::Legacy).or(oem.map(Self::Oem))
    }

    /// The size of a code unit in bytes.
    pub fn width(self) -> usize {
        match self {
            Self::Utf16 { .. } => 2,
            Self::Utf32 { .. } => 4,
            _ => 1,
        }
    }

    /// The text, with U+FFFD for bytes that are none.
    pub fn decode(self, bytes: &[u8]) -> Cow<'_, str> {
        match self {
            Self::Utf8 => String::from_utf8_lossy(bytes),
            Self::Utf16 { big_endian: true } => {
                encoding_rs::UTF_16BE.decode_without_bom_handling(bytes).0
            }
            Self::Utf16 { big_endian: false } => {
                encoding_rs::UTF_16LE.decode_without_bom_handling(bytes).0
            }
            Self::Utf32 { big_endian } => {
                let number = if big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
                let character = |unit: &[u8]| char::from_u32(number(unit.try_into().ok()?));
                bytes
                    .chunks(4)
                    .map(|unit| character(unit).unwrap_or(char::REPLACEMENT_CHARACTER))
                    .collect()
            }
            Self::Legacy(encoding) => encoding.decode_without_bom_handling(bytes).0,
            Self::Oem(page) => DECODING_TABLE_CP_MAP[&page].decode_string_lossy(bytes).into(),
        }
    }

    fn try_encode(self, text: &str) -> Option<Vec<u8>> {
        match self {
            Self::Utf8 => Some(text.into()),
            Self::Utf16 { big_endian } => {
                let bytes = if big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
                Some(text.encode_utf16().flat_map(bytes).collect())
            }
            Self::Utf32 { big_endian } => {
                let bytes = if big_endian { u32::to_be_bytes } else { u32::to_le_bytes };
                Some(text.chars().flat_map(|c| bytes(c.into())).collect())
            }
            // Some encoders put a similar character for one that they lack, and report nothing.
            Self::Legacy(encoding) => Some(encoding.encode(text).0.into_owned())
                .filter(|bytes| self.decode(bytes) == text),
            Self::Oem(page) => {
                oem_cp::encode_string_checked(text, ENCODING_TABLE_CP_MAP.get(&page)?)
            }
        }
    }

    /// The bytes, unless a character has none.
    pub fn encode(self, text: &str) -> Result<Vec<u8>> {
        self.try_encode(text).ok_or_else(|| {
            let lacking = text.chars().map(String::from).find(|c| self.try_encode(c).is_none());
            Error::invalid(format!(
                "The encoding {self} cannot hold {}, so nothing was written. Leave it out, or \
                 write the whole file with encoding=utf-8.",
                quote(&lacking.unwrap_or_default())
            ))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_of_python_and_powershell_are_known_and_ours_read_back() {
        for (name, ours) in [
            ("UTF8", "utf-8"),
            ("utf-8-sig", "utf-8-bom"),
            ("utf8NoBOM", "utf-8"),
            ("Unicode", "utf-16le-bom"),
            ("utf_16_be", "utf-16be"),
            ("latin-1", "windows-1252"),
            ("iso_8859_15", "iso-8859-15"),
            ("cp932", "shift_jis"),
            ("euc_kr", "euc-kr"),
            ("mac_roman", "macintosh"),
            ("IBM850", "cp850"),
        ] {
            let form = Form::named(name).unwrap();
            assert_eq!(form.to_string(), ours);
            assert_eq!(Form::named(ours).unwrap(), form);
        }
        assert!(["klingon", "cp1", "latin1-bom", ""].iter().all(|name| Form::named(name).is_err()));
    }

    #[test]
    fn a_character_without_bytes_is_named() {
        for (name, text, lacking) in
            [("cp1252", "é→", "→"), ("cp437", "é€", "€"), ("sjis", "¥", "¥")]
        {
            let error = Form::named(name).unwrap().encode(text).unwrap_err();
            assert!(error.message.contains(&quote(lacking)), "{error}");
        }
    }
}
