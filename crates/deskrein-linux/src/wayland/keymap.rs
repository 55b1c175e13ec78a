//! The layout of our own keyboard: a US one, with whatever else is to be typed on its AltGr levels.
//!
//! Apps go by a key's place as well as its symbol, and Chromium drops keys in places that no real
//! keyboard has. So every symbol sits on a real key.

use std::fmt::Write;

use deskrein_core::Key;

use crate::x11::{symbol_of, symbol_of_key};

/// What the compositor calls this layout.
pub(super) const NAME: &str = "deskrein";

pub(super) const CONTROL: u32 = 29;
pub(super) const SHIFT: u32 = 42;
const LEVEL_3: u32 = 84;
const SPACE: u32 = 57;
/// XKB numbers keys this much higher than the kernel and Wayland do.
const XKB_OFFSET: u32 = 8;

/// The rows of printing keys: the code of the first, and what they give without and with Shift.
const ROWS: [(u32, &str, &str); 4] = [
    (2, "1234567890-=", "!@#$%^&*()_+"),
    (16, "qwertyuiop[]", "QWERTYUIOP{}"),
    (30, "asdfghjkl;'`", "ASDFGHJKL:\"~"),
    (43, "\\zxcvbnm,./", "|ZXCVBNM<>?"),
];

/// The modifier keys, each with the name and bit of its modifier.
const MODIFIERS: [(u32, &str, u32); 9] = [
    (SHIFT, "Shift", 1),
    (54, "Shift", 1),
    (CONTROL, "Control", 4),
    (97, "Control", 4),
    (56, "Mod1", 8),
    (100, "Mod1", 8),
    (125, "Mod4", 64),
    (126, "Mod4", 64),
    (LEVEL_3, "Mod5", 128),
];

#[rustfmt::skip]
const NAMED: [(Key, u32); 40] = [
    (Key::Control, CONTROL), (Key::Shift, SHIFT), (Key::Alt, 56), (Key::Meta, 125),
    (Key::RightControl, 97), (Key::RightShift, 54), (Key::RightAlt, 100), (Key::RightMeta, 126),
    (Key::Enter, 28), (Key::Tab, 15), (Key::Escape, 1), (Key::Backspace, 14), (Key::Delete, 111),
    (Key::Insert, 110), (Key::Home, 102), (Key::End, 107), (Key::PageUp, 104), (Key::PageDown, 109),
    (Key::Up, 103), (Key::Down, 108), (Key::Left, 105), (Key::Right, 106), (Key::ContextMenu, 127),
    (Key::ScrollLock, 70), (Key::PrintScreen, 99), (Key::Pause, 119), (Key::NumpadAdd, 78),
    (Key::NumpadSubtract, 74), (Key::NumpadMultiply, 55), (Key::NumpadDivide, 98),
    (Key::NumpadDecimal, 83), (Key::VolumeUp, 115), (Key::VolumeDown, 114), (Key::VolumeMute, 113),
    (Key::MediaPlayPause, 164), (Key::MediaStop, 166), (Key::MediaNext, 163),
    (Key::MediaPrevious, 165), (Key::BrightnessUp, 225), (Key::BrightnessDown, 224),
];

/// A key, and the modifier keys that make it give the wanted symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Stroke {
    pub code: u32,
    pub with: &'static [u32],
}

/// The modifiers that are on while the keys `down` are.
pub(super) fn modifiers(down: &[u32]) -> u32 {
    MODIFIERS.iter().filter(|(code, ..)| down.contains(code)).fold(0, |all, (.., bit)| all | bit)
}

fn printing() -> impl Iterator<Item = (u32, (char, char))> {
    ROWS.iter()
        .flat_map(|(first, plain, shifted)| (*first..).zip(plain.chars().zip(shifted.chars())))
}

/// The keys that give one symbol whatever is held.
fn plain() -> impl Iterator<Item = (Key, u32)> {
    let functions = (1..).map(Key::Function).zip((59..=68).chain(87..=88).chain(183..=194));
    let digits = (0..).map(Key::Numpad).zip([82, 79, 80, 81, 75, 76, 77, 71, 72, 73]);
    NAMED
        .into_iter()
        .chain(functions.take(24))
        .chain(digits.take(10))
        .chain([(Key::Char(' '), SPACE)])
}

/// The characters beyond ASCII that it has, two to a printing key.
#[derive(Default)]
pub(super) struct Keymap(Vec<char>);

impl Keymap {
    /// One that has as much of the start of `text` as fits.
    pub fn for_text(text: &[char]) -> Self {
        let (mut extra, room) = (Vec::new(), 2 * printing().count());
        for &c in text.iter().take(4000).filter(|c| !c.is_ascii()) {
            if extra.len() < room && !extra.contains(&c) {
                extra.push(c);
            }
        }
        Self(extra)
    }

    pub fn stroke(&self, key: Key) -> Option<Stroke> {
        let alone =
            plain().find(|(own, _)| *own == key).map(|(_, code)| Stroke { code, with: &[] });
        let (Key::Char(c), None) = (key, alone) else { return alone };
        let levels: [&[u32]; 4] = [&[], &[SHIFT], &[LEVEL_3], &[LEVEL_3, SHIFT]];
        self.keys().find_map(|(code, symbols)| {
            Some(Stroke { code, with: levels[symbols.iter().position(|own| *own == Some(c))?] })
        })
    }

    /// Each printing key with its four levels. The third fills up before the fourth.
    fn keys(&self) -> impl Iterator<Item = (u32, [Option<char>; 4])> {
        let (count, extra) = (printing().count(), |index: usize| self.0.get(index).copied());
        printing().enumerate().map(move |(index, (code, (plain, shifted)))| {
            (code, [Some(plain), Some(shifted), extra(index), extra(count + index)])
        })
    }

    /// In XKB's text format.
    pub fn text(&self) -> String {
        let (mut codes, mut symbols) = (String::new(), String::new());
        let mut add = |code: u32, kind: &str, levels: &str| {
            let _ = writeln!(codes, "<K{code}> = {};", code + XKB_OFFSET);
            let _ = writeln!(symbols, "key <K{code}> {{ type = \"{kind}\", [ {levels} ] }};");
        };
        for (key, code) in plain() {
            match key {
                Key::Tab => add(code, "TWO_LEVEL", "Tab, ISO_Left_Tab"),
                _ => add(code, "ONE_LEVEL", &format!("{:#x}", symbol_of_key(key))),
            }
        }
        add(LEVEL_3, "ONE_LEVEL", "ISO_Level3_Shift");
        for (code, levels) in self.keys() {
            let name =
                |c: Option<char>| c.map_or("NoSymbol".into(), |c| format!("{:#x}", symbol_of(c)));
            add(code, "FOUR_LEVEL", &levels.map(name).join(", "));
        }
        for (code, modifier, _) in MODIFIERS {
            let _ = writeln!(symbols, "modifier_map {modifier} {{ <K{code}> }};");
        }
        format!(
            "xkb_keymap {{\n\
             xkb_keycodes \"{NAME}\" {{ minimum = 8; maximum = 255;\n{codes}}};\n\
             xkb_types \"{NAME}\" {{ include \"complete\" }};\n\
             xkb_compatibility \"{NAME}\" {{ include \"complete\" }};\n\
             xkb_symbols \"{NAME}\" {{ name[Group1] = \"{NAME}\";\n{symbols}}};\n\
             }};\n\0"
        )
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn no_two_keys_share_a_place() {
        let codes: Vec<_> = plain().map(|it| it.1).chain(printing().map(|it| it.0)).collect();
        assert_eq!(codes.iter().chain([&LEVEL_3]).collect::<HashSet<_>>().len(), codes.len() + 1);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 32, rng_seed: RngSeed::Fixed(1), ..Default::default()
        })]

        #[test]
        fn each_character_has_a_stroke_of_its_own(text in "\\PC{1,94}") {
            let text: Vec<char> = text.chars().collect();
            let keymap = Keymap::for_text(&text);
            let all: HashSet<char> = text.into_iter().chain(' '..='~').collect();
            let strokes = all.iter().map(|&c| keymap.stroke(Key::Char(c)).unwrap());
            let strokes: HashSet<_> = strokes.map(|it| (it.code, it.with)).collect();
            prop_assert_eq!(strokes.len(), all.len());
        }
    }
}
