//! Keys, mouse buttons and the spelling of shortcuts.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Result, text};

/// Which way a key or button moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Press {
    /// It goes down.
    Down,
    /// It comes up.
    Up,
}

/// A mouse button by its meaning: `Left` is the primary one on a left-handed mouse too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Button {
    /// The primary button.
    Left,
    /// The context-menu button.
    Right,
    /// The wheel button.
    Middle,
}

/// Which way the view moves over the content when the wheel turns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Direction {
    /// Towards the top.
    Up,
    /// Towards the bottom.
    Down,
    /// Towards the left edge.
    Left,
    /// Towards the right edge.
    Right,
}

macro_rules! keys {
    ($($variant:ident $name:literal $($alias:literal)*,)*) => {
        /// A key by its meaning. The back end finds it in the layout.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub enum Key {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
            /// `f1` to `f24`.
            Function(u8),
            /// `numpad0` to `numpad9`.
            Numpad(u8),
            /// The key that gives this character, with Shift or AltGr if the layout needs it.
            Char(char),
        }

        const NAMED: &[(Key, &[&str])] = &[$((Key::$variant, &[$name $(, $alias)*])),*];
    };
}

keys! {
    Control "ctrl" "control" "lctrl" "ctrlleft" "lcontrol",
    Shift "shift" "lshift" "shiftleft",
    Alt "alt" "option" "opt" "lalt" "altleft",
    Meta "win" "windows" "command" "cmd" "super" "meta" "lwin" "winleft",
    RightControl "rctrl" "ctrlright" "rcontrol",
    RightShift "rshift" "shiftright",
    RightAlt "ralt" "altright" "altgr",
    RightMeta "rwin" "winright",
    Enter "enter" "return",
    Tab "tab",
    Escape "esc" "escape",
    Backspace "backspace" "back",
    Delete "delete" "del",
    Insert "insert" "ins",
    Home "home",
    End "end",
    PageUp "pageup" "pgup" "prior",
    PageDown "pagedown" "pgdn" "next",
    Up "up" "arrowup" "uparrow",
    Down "down" "arrowdown" "downarrow",
    Left "left" "arrowleft" "leftarrow",
    Right "right" "arrowright" "rightarrow",
    ContextMenu "menu" "apps" "contextmenu",
    CapsLock "capslock" "capital",
    NumLock "numlock",
    ScrollLock "scrolllock" "scroll",
    PrintScreen "printscreen" "prtsc" "prtscr" "print" "snapshot",
    Pause "pause" "break",
    NumpadAdd "add",
    NumpadSubtract "subtract",
    NumpadMultiply "multiply",
    NumpadDivide "divide",
    NumpadDecimal "decimal",
    VolumeUp "volumeup" "audiovolumeup" "volup",
    VolumeDown "volumedown" "audiovolumedown" "voldown",
    VolumeMute "mute" "volumemute" "audiovolumemute",
    MediaPlayPause "playpause" "mediaplaypause" "play",
    MediaStop "mediastop" "stop",
    MediaNext "nexttrack" "medianext" "medianexttrack" "mediatracknext",
    MediaPrevious "prevtrack" "previoustrack" "mediaprevious" "mediaprevtrack" "mediatrackprevious",
    BrightnessUp "brightnessup",
    BrightnessDown "brightnessdown",
}

/// Names for keys that give a character. `plus` is the `=` key, as in the servers that we replace;
/// `ctrl++` presses the plus sign itself.
const PUNCTUATION: &[(char, &[&str])] = &[
    (' ', &["space", "spacebar"]),
    (',', &["comma"]),
    ('.', &["period", "dot"]),
    ('-', &["minus", "dash", "hyphen"]),
    ('=', &["equal", "equals", "plus"]),
    (';', &["semicolon"]),
    ('/', &["slash"]),
    ('\\', &["backslash"]),
    ('`', &["grave", "backtick"]),
    ('[', &["bracketleft", "lbracket"]),
    (']', &["bracketright", "rbracket"]),
    ('\'', &["apostrophe", "quote"]),
];

impl Key {
    /// Whether it changes the meaning of other keys and of clicks.
    pub fn is_modifier(self) -> bool {
        use Key::*;
        matches!(self, Control | Shift | Alt | Meta)
            || matches!(self, RightControl | RightShift | RightAlt | RightMeta)
    }

    /// Whether the system takes it, whichever window has the keyboard.
    pub fn is_media(self) -> bool {
        use Key::*;
        matches!(self, VolumeUp | VolumeDown | VolumeMute | BrightnessUp | BrightnessDown)
            || matches!(self, MediaPlayPause | MediaStop | MediaNext | MediaPrevious)
    }
}

impl FromStr for Key {
    type Err = Error;

    fn from_str(given: &str) -> Result<Self> {
        let mut chars = given.chars();
        if let (Some(c), None) = (chars.next(), chars.next())
            && !c.is_control()
        {
            // People write Ctrl+S for the S key, not for Shift and S.
            let mut lower = c.to_lowercase();
            return Ok(Self::Char(if lower.len() == 1 { lower.next().unwrap_or(c) } else { c }));
        }
        let name = text::squash(given);
        let number = |prefix| name.strip_prefix(prefix).and_then(|n| n.parse::<u8>().ok());
        let known = || {
            let punctuation = PUNCTUATION.iter().map(|&(c, names)| (Self::Char(c), names));
            NAMED.iter().copied().chain(punctuation)
        };
        known()
            .find_map(|(key, names)| names.contains(&name.as_str()).then_some(key))
            .or_else(|| number("f").filter(|n| (1..=24).contains(n)).map(Self::Function))
            .or_else(|| number("numpad").or(number("num")).filter(|n| *n <= 9).map(Self::Numpad))
            .ok_or_else(|| {
                let names = known().map(|(_, names)| names[0]).chain(["f1…f24", "numpad0…numpad9"]);
                Error::invalid(text::unknown("key", given, names))
            })
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Function(n) => write!(f, "f{n}"),
            Self::Numpad(n) => write!(f, "numpad{n}"),
            Self::Char(' ') => f.write_str("space"),
            Self::Char(c) => write!(f, "{c}"),
            key => f.write_str(NAMED.iter().find(|(k, _)| *k == key).map_or("", |(_, n)| n[0])),
        }
    }
}

/// Keys that go down in order and come up in reverse, written `ctrl+shift+s`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chord(Vec<Key>);

impl Chord {
    const MOST_KEYS: usize = 8;

    /// Its keys: at least one, none twice.
    pub fn keys(&self) -> &[Key] {
        &self.0
    }
}

impl FromStr for Chord {
    type Err = Error;

    fn from_str(given: &str) -> Result<Self> {
        let malformed = |why: &str| {
            Error::invalid(format!("The shortcut {why}. Join keys with +, as in ctrl+shift+s."))
        };
        let mut keys = Vec::new();
        let mut rest = given.trim();
        loop {
            // A key is at least one character long, so a `+` in a key's place is the plus sign.
            let first = rest.chars().next().ok_or_else(|| malformed("lacks a key"))?.len_utf8();
            let end = rest[first..].find('+').map_or(rest.len(), |at| first + at);
            let key: Key = rest[..end].trim().parse()?;
            if keys.contains(&key) {
                return Err(malformed("has a key twice"));
            }
            if keys.len() == Self::MOST_KEYS {
                return Err(malformed("has more than 8 keys"));
            }
            keys.push(key);
            match rest.get(end + 1..) {
                Some(more) => rest = more.trim_start(),
                None => return Ok(Self(keys)),
            }
        }
    }
}

impl fmt::Display for Chord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(Key::to_string).collect::<Vec<_>>().join("+"))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn keys(text: &str) -> Vec<Key> {
        text.parse::<Chord>().unwrap().0
    }

    #[test]
    fn shortcuts_as_people_write_them() {
        assert_eq!(keys("Ctrl + S"), [Key::Control, Key::Char('s')]);
        assert_eq!(keys("ctrl++"), [Key::Control, Key::Char('+')]);
        assert_eq!(keys("ctrl+plus"), [Key::Control, Key::Char('=')]);
        assert_eq!(keys("ctrl+-"), [Key::Control, Key::Char('-')]);
        assert_eq!(keys("command+option+Page_Down"), [Key::Meta, Key::Alt, Key::PageDown]);
        assert_eq!(keys("F12"), [Key::Function(12)]);
    }

    #[test]
    fn malformed_shortcuts_are_refused() {
        for bad in ["", "ctrl+", "ctrl+ctrl", "f25", "ctrl c", "a+b+c+d+e+f+g+h+i"] {
            assert!(bad.parse::<Chord>().is_err(), "{bad}");
        }
        assert!("ctlr+c".parse::<Chord>().unwrap_err().message.contains("Did you mean ctrl?"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn whatever_parses_prints_as_the_same_chord(text in "((ctrl|Alt|f7|num3|space|\\PC) ?\\+? ?){0,5}") {
            if let Ok(chord) = text.parse::<Chord>() {
                prop_assert_eq!(chord.to_string().parse::<Chord>(), Ok(chord));
            }
        }
    }
}
