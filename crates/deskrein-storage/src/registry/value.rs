//! Registry values as text. What `get` shows, `set` takes back.

use deskrein_core::text::{quote, quote_start};
use deskrein_core::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::path::strip_caseless;

/// The types that can be set, with the numbers that Windows gives them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `REG_SZ`
    String = 1,
    /// `REG_EXPAND_SZ`: text with `%VARIABLES%`, which stay as they are here.
    ExpandString = 2,
    /// `REG_BINARY`
    Binary = 3,
    /// `REG_DWORD`
    DWord = 4,
    /// `REG_MULTI_SZ`
    MultiString = 7,
    /// `REG_QWORD`
    QWord = 11,
}

/// A value as it is stored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Value {
    /// The number of its type.
    pub kind: u32,
    /// Its bytes, which need not suit the type.
    pub data: Vec<u8>,
}

impl Value {
    /// Its type, if that is one of the six.
    pub fn known_kind(&self) -> Option<Kind> {
        use Kind::*;
        [String, ExpandString, Binary, DWord, MultiString, QWord]
            .into_iter()
            .find(|&kind| kind as u32 == self.kind)
    }

    /// The name of its type.
    pub fn kind_name(&self) -> String {
        self.known_kind().map_or(format!("type {}", self.kind), |kind| format!("{kind:?}"))
    }

    /// The value of this type that `text` spells.
    pub fn parse(kind: Kind, text: &str) -> Result<Self> {
        let wide = |text: &str| text.encode_utf16().chain([0]).flat_map(u16::to_le_bytes).collect();
        let (data, expected) = match kind {
            Kind::String | Kind::ExpandString => {
                ((!text.contains('\0')).then(|| wide(text)), "text without NUL")
            }
            Kind::MultiString => (
                items(text).map(|items| {
                    wide(&items.iter().flat_map(|item| [item, "\0"]).collect::<String>())
                }),
                "a JSON array of strings or one item a line, with none empty",
            ),
            Kind::Binary => (bytes(text), "bytes like hex:01,a0,ff or 1,160,255"),
            Kind::DWord => (number(text, 4), "a number up to 4294967295 or 0xffffffff"),
            Kind::QWord => (number(text, 8), "a number of up to 64 bits, in decimal or with 0x"),
        };
        data.map(|data| Self { kind: kind as u32, data }).ok_or_else(|| {
            Error::invalid(format!(
                "{} is no {kind:?}. Give {expected}, or another type.",
                quote_start(text, 60)
            ))
        })
    }

    /// The value on one line.
    pub fn show(&self) -> String {
        let text = || {
            encoding_rs::UTF_16LE.decode_without_bom_handling(&self.data[..self.data.len() & !1]).0
        };
        match (self.known_kind(), self.data.len()) {
            (Some(Kind::String | Kind::ExpandString), _) => {
                crate::wording::one_line(text().split('\0').next().unwrap_or_default())
            }
            (Some(Kind::MultiString), _) => {
                let text = text();
                let items = text.trim_end_matches('\0').split_terminator('\0').map(quote);
                format!("[{}]", items.collect::<Vec<_>>().join(", "))
            }
            (Some(Kind::DWord), 4) | (Some(Kind::QWord), 8) => {
                self.data.iter().rfold(0_u64, |sum, &byte| sum << 8 | u64::from(byte)).to_string()
            }
            _ => format!(
                "hex:{}",
                self.data.iter().map(|b| format!("{b:02x}")).collect::<Vec<_>>().join(",")
            ),
        }
    }
}

/// An empty item would end the list for every program that reads it.
fn items(text: &str) -> Option<Vec<String>> {
    let items: Vec<String> =
        serde_json::from_str(text).unwrap_or_else(|_| text.lines().map(Into::into).collect());
    items.iter().all(|item| !item.is_empty() && !item.contains('\0')).then_some(items)
}

/// Decimal or hexadecimal. A negative number is stored as Windows programs store it.
fn number(text: &str, size: usize) -> Option<Vec<u8>> {
    let text = text.trim();
    let number =
        match ["0x", "dword:", "qword:"].iter().find_map(|prefix| strip_caseless(text, prefix)) {
            Some(digits) => u64::from_str_radix(digits, 16).ok()?.into(),
            None => text.parse::<i128>().ok()?,
        };
    let range = 1_i128 << (8 * size);
    (-range / 2..range).contains(&number).then(|| number.to_le_bytes()[..size].to_vec())
}

/// Bytes are decimal unless something shows them to be hexadecimal: a prefix, a letter, a leading 0.
fn bytes(text: &str) -> Option<Vec<u8>> {
    let marked = strip_caseless(text.trim(), "hex:");
    let list = marked.unwrap_or(text).trim().trim_start_matches('[').trim_end_matches(']');
    let words: Vec<&str> =
        list.split([',', ' ', '\n', '\r', '\t', '\\']).filter(|word| !word.is_empty()).collect();
    let looks_hex = |word: &&str| {
        let padded = word.len() > 1 && word.starts_with('0');
        strip_caseless(word, "0x").is_none() && (padded || word.contains(char::is_alphabetic))
    };
    let all_hex = marked.is_some() || words.iter().any(looks_hex);
    let mut bytes = Vec::new();
    for word in words {
        match strip_caseless(word, "0x").or(all_hex.then_some(word)) {
            Some(digits) if digits.len() == 1 || (digits.len() % 2 == 0 && !digits.is_empty()) => {
                for pair in digits.as_bytes().chunks(2) {
                    bytes.push(pair.iter().try_fold(0, |sum, &digit| {
                        Some(sum * 16 + char::from(digit).to_digit(16)? as u8)
                    })?);
                }
            }
            Some(_) => return None,
            None => bytes.push(word.parse().ok()?),
        }
    }
    Some(bytes)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn shown(kind: Kind, text: &str) -> Option<String> {
        Value::parse(kind, text).ok().map(|value| value.show())
    }

    #[test]
    fn numbers_are_decimal_or_hexadecimal_and_never_wrap() {
        for text in ["4294967295", "0xFFFFFFFF", "-1", " dword:ffffffff "] {
            assert_eq!(shown(Kind::DWord, text).unwrap(), "4294967295");
        }
        for text in ["4294967296", "-2147483649", "ff", "1.5", "", "0x"] {
            assert_eq!(shown(Kind::DWord, text), None, "{text}");
        }
        assert_eq!(shown(Kind::QWord, "0xffffffffffffffff").unwrap(), u64::MAX.to_string());
    }

    #[test]
    fn bytes_are_read_in_every_usual_spelling() {
        for text in
            ["hex:01,10,ff", "1,16,255", "[1, 16, 255]", "0x1 0x10 255", "01 10 FF", "0110ff"]
        {
            assert_eq!(shown(Kind::Binary, text).unwrap(), "hex:01,10,ff", "{text}");
        }
        for text in ["256", "abc", "hex:zz", "é"] {
            assert_eq!(shown(Kind::Binary, text), None, "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn what_is_shown_can_be_set_again(data: Vec<u8>, items in prop::collection::vec("[a\"\\\\\né😀]{1,4}", 0..4)) {
            let binary = Value { kind: Kind::Binary as u32, data };
            prop_assert_eq!(Value::parse(Kind::Binary, &binary.show()).unwrap(), binary);
            let list = Value::parse(Kind::MultiString, &serde_json::to_string(&items).unwrap()).unwrap();
            prop_assert_eq!(serde_json::from_str::<Vec<String>>(&list.show()).unwrap(), items);
        }

        #[test]
        fn any_stored_bytes_show_on_one_line(kind in 0_u32..13, data: Vec<u8>) {
            let shown = Value { kind, data }.show();
            prop_assert!(!shown.contains(['\n', '\r']));
        }
    }
}
