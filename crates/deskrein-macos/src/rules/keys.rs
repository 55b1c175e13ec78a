//! Keys as macOS numbers them: virtual key codes, event flags and the layout's characters.

use deskrein_core::{Error, Key, Press, Result};

pub const SHIFT: u64 = 1 << 17;
pub const CONTROL: u64 = 1 << 18;
pub const OPTION: u64 = 1 << 19;
pub const COMMAND: u64 = 1 << 20;
const KEYPAD: u64 = 1 << 21;
const FUNCTION: u64 = 1 << 23;

pub const SPACE: u16 = 0x31;
pub const BACKSPACE: u16 = 0x33;
pub const CAPS_LOCK: u16 = 0x39;
pub const FN: u16 = 0x3f;

/// Each modifier key, its code, its flag, and the flag that tells left from right.
const MODIFIERS: [(Key, u16, u64, u64); 8] = [
    (Key::Control, 0x3b, CONTROL, 0x1),
    (Key::Shift, 0x38, SHIFT, 0x2),
    (Key::RightShift, 0x3c, SHIFT, 0x4),
    (Key::Meta, 0x37, COMMAND, 0x8),
    (Key::RightMeta, 0x36, COMMAND, 0x10),
    (Key::Alt, 0x3a, OPTION, 0x20),
    (Key::RightAlt, 0x3d, OPTION, 0x40),
    (Key::RightControl, 0x3e, CONTROL, 0x2000),
];
const F_KEYS: [u16; 20] = [
    0x7a, 0x78, 0x63, 0x76, 0x60, 0x61, 0x62, 0x64, 0x65, 0x6d, 0x67, 0x6f, 0x69, 0x6b, 0x71, 0x6a,
    0x40, 0x4f, 0x50, 0x5a,
];
const KEYPAD_DIGITS: [u16; 10] = [0x52, 0x53, 0x54, 0x55, 0x56, 0x57, 0x58, 0x59, 0x5b, 0x5c];

/// What pressing a key sends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    /// A key code, and the flags that it needs or that a real keyboard adds. System shortcuts such
    /// as Control and an arrow match only with those.
    Code(u16, u64),
    /// An `NX_KEYTYPE`, which travels in a system-defined event.
    Media(u8),
}

/// The flag of the modifier with this code, and that of its side.
pub fn modifier(code: u16) -> Option<(u64, u64)> {
    let found = MODIFIERS.iter().find(|row| row.1 == code).map(|row| (row.2, row.3));
    found.or((code == FN).then_some((FUNCTION, FUNCTION)))
}

/// The flags that hold once the key `code` has moved.
pub fn flags_after(flags: u64, code: u16, press: Press) -> u64 {
    let Some((kind, side)) = modifier(code) else { return flags };
    let other_side = MODIFIERS.iter().any(|row| row.2 == kind && flags & row.3 & !side != 0);
    match press {
        Press::Down => flags | kind | side,
        Press::Up if other_side => flags & !side,
        Press::Up => flags & !side & !kind,
    }
}

/// `data1` and the flags of the event for a media key.
pub fn media_event(kind: u8, press: Press) -> (isize, usize) {
    let state = if press == Press::Down { 0xa00 } else { 0xb00 };
    (isize::from(kind) << 16 | state, state as usize)
}

/// One way to a character.
#[derive(Clone, Copy, Debug)]
struct Place {
    character: char,
    code: u16,
    flags: u64,
    /// Whether a press types it at once: the key is of the current layout, and no dead key.
    types: bool,
}

/// The characters of the current layout and of those beneath it, best first.
#[derive(Clone, Debug, Default)]
pub struct Keymap(Vec<Place>);

impl Keymap {
    /// Adds a layout beneath those that are there. `translate` takes a code, the modifier state of
    /// `UCKeyTranslate`, and whether a dead key is to give nothing.
    pub fn add(&mut self, translate: impl Fn(u16, u32, bool) -> Option<char>) {
        let current = self.0.is_empty();
        for flags in [0, SHIFT, OPTION, SHIFT | OPTION, COMMAND] {
            let bits = [(COMMAND, 1), (SHIFT, 2), (OPTION, 8)];
            let state = bits.iter().filter(|(flag, _)| flags & flag != 0).map(|(_, bit)| bit).sum();
            // The main block, and the two extra keys of a Japanese keyboard.
            for code in (0..=0x32).chain([0x5d, 0x5e]) {
                if let Some(character) = translate(code, state, false).filter(|c| !c.is_control()) {
                    let types = current && translate(code, state, true) == Some(character);
                    self.0.push(Place { character, code, flags, types });
                }
            }
        }
    }

    /// Some layouts are another while Command is down, as Dvorak-QWERTY and Russian are.
    fn find(&self, c: char, held: u64) -> Option<(u16, u64)> {
        let keys = || self.0.iter().filter(move |key| key.character == c);
        let commanded = keys().find(|key| key.flags == COMMAND && held & COMMAND != 0);
        let found = commanded.or(keys().find(|key| key.flags != COMMAND));
        found.map(|key| (key.code, key.flags & !COMMAND))
    }

    /// The code and flags for an event that carries `c` as text. Most apps read only the text; for
    /// remote desktops and games the code is the right one where Shift alone gives the character.
    /// A dead key's code could begin an accent whatever the text says.
    pub fn carrier(&self, c: char) -> (u16, u64) {
        let found =
            self.0.iter().find(|key| key.character == c && key.types && key.flags & !SHIFT == 0);
        found.map_or((0, 0), |key| (key.code, key.flags))
    }

    /// What `key` sends while the flags `held` are on.
    pub fn signal(&self, key: Key, held: u64) -> Result<Signal> {
        use Signal::{Code, Media};
        let listed = |codes: &[u16], index: usize, flags| Some(Code(*codes.get(index)?, flags));
        let found = match key {
            Key::Enter => Some(Code(0x24, 0)),
            Key::Tab => Some(Code(0x30, 0)),
            Key::Char(' ') => Some(Code(SPACE, 0)),
            Key::Backspace => Some(Code(BACKSPACE, 0)),
            Key::Escape => Some(Code(0x35, 0)),
            Key::ContextMenu => Some(Code(0x6e, 0)),
            // A PC keyboard's Insert arrives as Help, and its Num Lock as Clear.
            Key::Insert => Some(Code(0x72, FUNCTION)),
            Key::NumLock => Some(Code(0x47, FUNCTION)),
            Key::Home => Some(Code(0x73, FUNCTION)),
            Key::PageUp => Some(Code(0x74, FUNCTION)),
            Key::Delete => Some(Code(0x75, FUNCTION)),
            Key::End => Some(Code(0x77, FUNCTION)),
            Key::PageDown => Some(Code(0x79, FUNCTION)),
            Key::Left => Some(Code(0x7b, FUNCTION | KEYPAD)),
            Key::Right => Some(Code(0x7c, FUNCTION | KEYPAD)),
            Key::Down => Some(Code(0x7d, FUNCTION | KEYPAD)),
            Key::Up => Some(Code(0x7e, FUNCTION | KEYPAD)),
            Key::NumpadDecimal => Some(Code(0x41, KEYPAD)),
            Key::NumpadMultiply => Some(Code(0x43, KEYPAD)),
            Key::NumpadAdd => Some(Code(0x45, KEYPAD)),
            Key::NumpadDivide => Some(Code(0x4b, KEYPAD)),
            Key::NumpadSubtract => Some(Code(0x4e, KEYPAD)),
            Key::Numpad(n) => listed(&KEYPAD_DIGITS, n.into(), KEYPAD),
            Key::Function(n) => listed(&F_KEYS, usize::from(n).wrapping_sub(1), FUNCTION),
            Key::VolumeUp => Some(Media(0)),
            Key::VolumeDown => Some(Media(1)),
            Key::BrightnessUp => Some(Media(2)),
            Key::BrightnessDown => Some(Media(3)),
            Key::VolumeMute => Some(Media(7)),
            Key::MediaPlayPause => Some(Media(16)),
            Key::MediaNext => Some(Media(17)),
            Key::MediaPrevious => Some(Media(18)),
            Key::Char(c) => {
                let missing = || format!("No key of the layout gives {c:?}. Use Type for text.");
                let (code, flags) = self.find(c, held).ok_or_else(|| Error::invalid(missing()))?;
                Some(Code(code, flags))
            }
            other => MODIFIERS.iter().find(|row| row.0 == other).map(|row| Code(row.1, 0)),
        };
        found.ok_or_else(|| Error::unsupported(format!("macOS has no {key} key to send.")))
    }
}

#[cfg(test)]
mod tests {
    use deskrein_core::Code;
    use proptest::prelude::*;

    use super::*;

    /// Russian on the C key, Latin with Command; beneath it a Latin layout with a digit and a sign.
    fn russian() -> Keymap {
        let mut map = Keymap::default();
        map.add(|code, state, dead_keys| match (code, state) {
            (0x0a, 0) if !dead_keys => Some('^'),
            (8, 0) => Some('с'),
            (8, 2) => Some('С'),
            (8, 1) => Some('c'),
            _ => None,
        });
        map.add(|code, state, _| match (code, state) {
            (0x22, 0) => Some('c'),
            (0x18, 2) => Some('+'),
            (0x25, 8) => Some('@'),
            _ => None,
        });
        map
    }

    #[test]
    fn a_character_is_found_on_the_level_that_the_held_keys_select() {
        let sent = |c, held| russian().signal(Key::Char(c), held);
        assert_eq!(sent('c', COMMAND), Ok(Signal::Code(8, 0)));
        assert_eq!(sent('c', CONTROL), Ok(Signal::Code(0x22, 0)));
        assert_eq!(sent('+', COMMAND), Ok(Signal::Code(0x18, SHIFT)));
        assert_eq!(sent('@', 0), Ok(Signal::Code(0x25, OPTION)));
        assert_eq!(sent('ß', 0).unwrap_err().code, Code::InvalidArgs);
        assert_eq!(sent('^', COMMAND), Ok(Signal::Code(0x0a, 0)));
    }

    #[test]
    fn text_travels_on_no_dead_key_and_on_no_key_of_another_layout() {
        assert_eq!(russian().carrier('С'), (8, SHIFT));
        assert_eq!(['^', '+', '@', '😀'].map(|c| russian().carrier(c)), [(0, 0); 4]);
    }

    #[test]
    fn named_keys_have_codes_of_their_own_or_a_typed_refusal() {
        let sent = |name: &str| Keymap::default().signal(name.parse().unwrap(), 0);
        let named = "ctrl shift alt cmd rctrl rshift ralt rwin enter tab esc backspace delete insert \
            home end pageup pagedown up down left right menu numlock add subtract multiply divide \
            decimal space volumeup volumedown mute playpause nexttrack prevtrack brightnessup \
            brightnessdown";
        let numbered = (1..=20).map(|n| format!("f{n}")).chain((0..10).map(|n| format!("num{n}")));
        let mut seen = Vec::new();
        for name in named.split_whitespace().map(str::to_owned).chain(numbered) {
            let bare = match sent(&name).unwrap() {
                Signal::Code(code, _) => Signal::Code(code, 0),
                media => media,
            };
            assert!(!seen.contains(&bare), "{name}");
            seen.push(bare);
        }
        assert_eq!(sent("left"), Ok(Signal::Code(123, 0xa0_0000)));
        assert_eq!(sent("f12"), Ok(Signal::Code(111, 0x80_0000)));
        for name in ["f21", "capslock", "printscreen", "scrolllock", "pause", "mediastop"] {
            assert_eq!(sent(name).unwrap_err().code, Code::ActionNotSupported, "{name}");
        }
        assert_eq!(media_event(16, Press::Down), (0x10_0a00, 0xa00));
        assert_eq!(media_event(0, Press::Up), (0xb00, 0xb00));
    }

    proptest! {
        #![proptest_config(crate::rules::seeded())]

        #[test]
        fn flags_are_those_of_the_keys_that_are_down(
            moves in prop::collection::vec((0..8usize, any::<bool>()), 0..30),
        ) {
            let (mut flags, mut down) = (0, [false; 8]);
            for (key, pressed) in moves {
                down[key] = pressed;
                flags = flags_after(flags, MODIFIERS[key].1, if pressed { Press::Down } else { Press::Up });
                let rows = MODIFIERS.iter().zip(down).filter(|(_, down)| *down);
                prop_assert_eq!(flags, rows.fold(0, |all, (row, _)| all | row.2 | row.3));
            }
        }
    }
}
