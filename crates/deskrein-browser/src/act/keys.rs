//! Keys as the protocol wants them, by their places on a US keyboard.

use std::str::FromStr;

use deskrein_core::{Chord, Error, Key, Result};
use serde_json::{Value, json};

const ALT: u8 = 1;
const CONTROL: u8 = 2;
const META: u8 = 4;
const SHIFT: u8 = 8;

/// The two characters of a key, its `code` and its Windows key code.
const PUNCTUATION: [(&str, &str, u32); 12] = [
    ("  ", "Space", 32),
    (";:", "Semicolon", 186),
    ("=+", "Equal", 187),
    (",<", "Comma", 188),
    ("-_", "Minus", 189),
    (".>", "Period", 190),
    ("/?", "Slash", 191),
    ("`~", "Backquote", 192),
    ("[{", "BracketLeft", 219),
    ("\\|", "Backslash", 220),
    ("]}", "BracketRight", 221),
    ("'\"", "Quote", 222),
];
const ABOVE_DIGITS: &str = ")!@#$%^&*(";

/// A key or a shortcut: `Enter`, `a`, `Control+Shift+KeyK`.
#[derive(Clone, Debug)]
pub struct Keys {
    keys: Vec<Key>,
    given: String,
}

impl FromStr for Keys {
    type Err = Error;

    fn from_str(given: &str) -> Result<Self> {
        let mut characters = given.chars();
        let keys = match (characters.next(), characters.next()) {
            (Some('\n'), None) => vec![Key::Enter],
            // Alone, a capital is that letter.
            (Some(only), None) if !only.is_control() => vec![Key::Char(only)],
            _ => {
                let plain =
                    |name: &'_ str| match name.strip_prefix("Key").or(name.strip_prefix("Digit")) {
                        Some(character) if character.len() == 1 => character.to_owned(),
                        _ if name == "ControlOrMeta" => {
                            if cfg!(target_os = "macos") { "meta" } else { "ctrl" }.to_owned()
                        }
                        _ => name.to_owned(),
                    };
                given
                    .split('+')
                    .map(plain)
                    .collect::<Vec<_>>()
                    .join("+")
                    .parse::<Chord>()?
                    .keys()
                    .to_vec()
            }
        };
        Ok(Self { keys, given: given.to_owned() })
    }
}

fn modifier(key: Key) -> u8 {
    match key {
        Key::Alt | Key::RightAlt => ALT,
        Key::Control | Key::RightControl => CONTROL,
        Key::Meta | Key::RightMeta => META,
        Key::Shift | Key::RightShift => SHIFT,
        _ => 0,
    }
}

fn character(character: char, shift: bool) -> (String, String, u32) {
    let upper = character.to_ascii_uppercase();
    let digit = character.to_digit(10).or(ABOVE_DIGITS.find(character).map(|at| at as u32));
    let (shifted, code, number) =
        match (digit, PUNCTUATION.iter().find(|(both, ..)| both.contains(character))) {
            (Some(digit), _) => {
                (ABOVE_DIGITS.chars().nth(digit as usize), format!("Digit{digit}"), 48 + digit)
            }
            (_, Some((both, code, number))) => (both.chars().nth(1), (*code).to_owned(), *number),
            _ if upper.is_ascii_uppercase() => (Some(upper), format!("Key{upper}"), upper.into()),
            _ => (None, String::new(), 0),
        };
    (shifted.filter(|_| shift).unwrap_or(character).to_string(), code, number)
}

/// Its `key`, its `code` and its Windows key code.
fn names(key: Key, shift: bool) -> (String, String, u32) {
    use Key::*;
    let (name, code, number) = match key {
        Char(given) => return character(given, shift),
        Function(n) => return (format!("F{n}"), format!("F{n}"), 111 + u32::from(n)),
        Numpad(n) => return (n.to_string(), format!("Numpad{n}"), 96 + u32::from(n)),
        Control => ("Control", "ControlLeft", 17),
        Shift => ("Shift", "ShiftLeft", 16),
        Alt => ("Alt", "AltLeft", 18),
        Meta => ("Meta", "MetaLeft", 91),
        RightControl => ("Control", "ControlRight", 17),
        RightShift => ("Shift", "ShiftRight", 16),
        RightAlt => ("Alt", "AltRight", 18),
        RightMeta => ("Meta", "MetaRight", 92),
        Enter => ("Enter", "", 13),
        Tab => ("Tab", "", 9),
        Escape => ("Escape", "", 27),
        Backspace => ("Backspace", "", 8),
        Delete => ("Delete", "", 46),
        Insert => ("Insert", "", 45),
        Home => ("Home", "", 36),
        End => ("End", "", 35),
        PageUp => ("PageUp", "", 33),
        PageDown => ("PageDown", "", 34),
        Up => ("ArrowUp", "", 38),
        Down => ("ArrowDown", "", 40),
        Left => ("ArrowLeft", "", 37),
        Right => ("ArrowRight", "", 39),
        ContextMenu => ("ContextMenu", "", 93),
        CapsLock => ("CapsLock", "", 20),
        NumLock => ("NumLock", "", 144),
        ScrollLock => ("ScrollLock", "", 145),
        PrintScreen => ("PrintScreen", "", 44),
        Pause => ("Pause", "", 19),
        NumpadAdd => ("+", "NumpadAdd", 107),
        NumpadSubtract => ("-", "NumpadSubtract", 109),
        NumpadMultiply => ("*", "NumpadMultiply", 106),
        NumpadDivide => ("/", "NumpadDivide", 111),
        NumpadDecimal => (".", "NumpadDecimal", 110),
        VolumeMute => ("AudioVolumeMute", "", 173),
        VolumeDown => ("AudioVolumeDown", "", 174),
        VolumeUp => ("AudioVolumeUp", "", 175),
        MediaNext => ("MediaTrackNext", "", 176),
        MediaPrevious => ("MediaTrackPrevious", "", 177),
        MediaStop => ("MediaStop", "", 178),
        MediaPlayPause => ("MediaPlayPause", "", 179),
        BrightnessDown => ("BrightnessDown", "", 216),
        BrightnessUp => ("BrightnessUp", "", 217),
    };
    (name.to_owned(), if code.is_empty() { name } else { code }.to_owned(), number)
}

/// On macOS it is the menu that edits, and the protocol's keys never reach it.
fn editing_command(held: u8, key: Key) -> Option<&'static str> {
    let Key::Char(letter) = key else { return None };
    let commands = [
        (META, 'a', "selectAll"),
        (META, 'c', "copy"),
        (META, 'x', "cut"),
        (META, 'v', "paste"),
        (META, 'z', "undo"),
        (META | SHIFT, 'z', "redo"),
    ];
    commands
        .iter()
        .find(|command| cfg!(target_os = "macos") && (command.0, command.1) == (held, letter))
        .map(|command| command.2)
}

impl Keys {
    /// As it was given, unless it types a character, which may be one of a password.
    pub(super) fn echo(&self) -> Option<&str> {
        let types =
            |key: &Key| matches!(key, Key::Char(_) | Key::Numpad(_)) || modifier(*key) == SHIFT;
        (!self.keys.iter().all(types)).then_some(&self.given)
    }

    /// Every key going down, then coming up in reverse.
    pub(super) fn events(&self) -> Vec<(&'static str, Value)> {
        let (mut held, mut events) = (0, Vec::new());
        let down = self.keys.iter().map(|key| (*key, true));
        for (key, is_down) in down.chain(self.keys.iter().rev().map(|key| (*key, false))) {
            held = if is_down { held | modifier(key) } else { held & !modifier(key) };
            let (name, code, number) = names(key, held & SHIFT != 0);
            let text = match key {
                _ if !is_down || held & !SHIFT != 0 => None,
                Key::Enter => Some("\r"),
                _ => (name.chars().count() == 1).then_some(name.as_str()),
            };
            let kind = if !is_down {
                "keyUp"
            } else if text.is_some() {
                "keyDown"
            } else {
                "rawKeyDown"
            };
            let commands = Vec::from_iter(editing_command(held, key).filter(|_| is_down));
            events.push(("Input.dispatchKeyEvent", json!({
                "type": kind, "modifiers": held, "key": name, "code": code, "windowsVirtualKeyCode": number,
                "text": text.unwrap_or_default(), "commands": commands,
            })));
        }
        events
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn told(given: &str) -> Vec<String> {
        let events = given.parse::<Keys>().unwrap().events();
        let words = |event: &Value| {
            ["type", "modifiers", "key", "code", "text"]
                .map(|key| event[key].to_string().replace('"', ""))
        };
        events.iter().map(|(_, event)| words(event).join(" ").trim_end().to_owned()).collect()
    }

    #[test]
    fn keys_go_down_in_order_and_only_plain_ones_type() {
        assert_eq!(told("A"), ["keyDown 0 A KeyA A", "keyUp 0 A KeyA"]);
        assert_eq!(told("Shift+Digit1")[1], "keyDown 8 ! Digit1 !");
        assert_eq!(
            told("Control+KeyA"),
            [
                "rawKeyDown 2 Control ControlLeft",
                "rawKeyDown 2 a KeyA",
                "keyUp 2 a KeyA",
                "keyUp 0 Control ControlLeft"
            ]
        );
        assert_eq!(told("ctrl++")[1], "rawKeyDown 2 + Equal");
        assert!("Entr".parse::<Keys>().unwrap_err().message.contains("enter"));
    }
}
