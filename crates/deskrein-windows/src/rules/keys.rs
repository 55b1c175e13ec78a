//! Keys as virtual-key codes.

use deskrein_core::{Error, Key, Result};

pub const SHIFT: Stroke = Stroke::plain(0xa0);
pub const CONTROL: Stroke = Stroke::plain(0xa2);
pub const ALT: Stroke = Stroke::plain(0xa4);

/// One physical key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stroke {
    pub code: u16,
    /// Its scan code has the E0 prefix. Without it an arrow key is the number pad's, which makes
    /// Windows lift Shift while Num Lock is on.
    pub extended: bool,
}

impl Stroke {
    const fn plain(code: u16) -> Self {
        Self { code, extended: false }
    }

    const fn extended(code: u16) -> Self {
        Self { code, extended: true }
    }
}

/// How to press a [`Key`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Plan {
    /// These go down in order and come up in reverse.
    Strokes(Vec<Stroke>),
    /// The layout has no key for it, so it is sent as text.
    Text(char),
}

/// How to press `key` while `held` are down. `scan` is `VkKeyScanEx` in the target's layout.
pub fn plan(key: Key, held: &[Key], scan: impl Fn(u16) -> i16) -> Result<Plan> {
    let stroke = match key {
        Key::Char(c) => return character(c, held, scan),
        Key::Control => CONTROL,
        Key::Shift => SHIFT,
        Key::Alt => ALT,
        Key::Meta => Stroke::extended(0x5b),
        Key::RightControl => Stroke::extended(0xa3),
        Key::RightShift => Stroke::plain(0xa1),
        Key::RightAlt => Stroke::extended(0xa5),
        Key::RightMeta => Stroke::extended(0x5c),
        Key::Enter => Stroke::plain(0x0d),
        Key::Tab => Stroke::plain(0x09),
        Key::Escape => Stroke::plain(0x1b),
        Key::Backspace => Stroke::plain(0x08),
        Key::Delete => Stroke::extended(0x2e),
        Key::Insert => Stroke::extended(0x2d),
        Key::Home => Stroke::extended(0x24),
        Key::End => Stroke::extended(0x23),
        Key::PageUp => Stroke::extended(0x21),
        Key::PageDown => Stroke::extended(0x22),
        Key::Up => Stroke::extended(0x26),
        Key::Down => Stroke::extended(0x28),
        Key::Left => Stroke::extended(0x25),
        Key::Right => Stroke::extended(0x27),
        Key::ContextMenu => Stroke::extended(0x5d),
        Key::CapsLock => Stroke::plain(0x14),
        Key::NumLock => Stroke::extended(0x90),
        Key::ScrollLock => Stroke::plain(0x91),
        Key::PrintScreen => Stroke::extended(0x2c),
        Key::Pause => Stroke::plain(0x13),
        Key::NumpadAdd => Stroke::plain(0x6b),
        Key::NumpadSubtract => Stroke::plain(0x6d),
        Key::NumpadMultiply => Stroke::plain(0x6a),
        Key::NumpadDivide => Stroke::extended(0x6f),
        Key::NumpadDecimal => Stroke::plain(0x6e),
        Key::VolumeMute => Stroke::extended(0xad),
        Key::VolumeDown => Stroke::extended(0xae),
        Key::VolumeUp => Stroke::extended(0xaf),
        Key::MediaNext => Stroke::extended(0xb0),
        Key::MediaPrevious => Stroke::extended(0xb1),
        Key::MediaStop => Stroke::extended(0xb2),
        Key::MediaPlayPause => Stroke::extended(0xb3),
        Key::BrightnessUp | Key::BrightnessDown => {
            return Err(Error::unsupported(
                "Windows has no code for the brightness keys. Use the slider that win+a shows.",
            ));
        }
        Key::Function(number) => Stroke::plain(0x6f + u16::from(number)),
        Key::Numpad(digit) => Stroke::plain(0x60 + u16::from(digit)),
    };
    Ok(Plan::Strokes(vec![stroke]))
}

fn character(c: char, held: &[Key], scan: impl Fn(u16) -> i16) -> Result<Plan> {
    let holds = |keys: [Key; 2]| keys.iter().any(|key| held.contains(key));
    let shift = holds([Key::Shift, Key::RightShift]);
    let control = holds([Key::Control, Key::RightControl]);
    let alt = holds([Key::Alt, Key::RightAlt]);
    let command = control || alt || holds([Key::Meta, Key::RightMeta]);
    // Apps bind the codes of letters and digits, which every layout has: Ctrl+C is the same code
    // in Russian, and Ctrl+1 needs no Shift in French.
    if command && let Some(code) = us_code(c).filter(|_| c.is_ascii_alphanumeric()) {
        return Ok(Plan::Strokes(vec![Stroke::plain(code)]));
    }
    let found = u16::try_from(u32::from(c)).map_or(-1, scan);
    let [code, needs] = found.to_le_bytes();
    if found != -1 && needs < 8 {
        let modifiers = [(2, control, CONTROL), (4, alt, ALT), (1, shift, SHIFT)];
        let lacking = modifiers.into_iter().filter(|(bit, down, _)| needs & bit != 0 && !down);
        let strokes = lacking.map(|(.., stroke)| stroke).chain([Stroke::plain(code.into())]);
        return Ok(Plan::Strokes(strokes.collect()));
    }
    match us_code(c) {
        _ if !command => Ok(Plan::Text(c)),
        Some(code) => Ok(Plan::Strokes(vec![Stroke::plain(code)])),
        None => Err(Error::invalid(format!(
            "The window's keyboard layout has no key for {c:?}. Name the key by its Latin letter."
        ))),
    }
}

fn us_code(c: char) -> Option<u16> {
    let after = |first: u16, row: &str| row.find(c).map(|at| first + at as u16);
    if c.is_ascii_alphanumeric() {
        return Some(c.to_ascii_uppercase() as u16);
    }
    after(0xba, ";=,-./`").or_else(|| after(0xdb, "[\\]'"))
}

/// The registry key of the layout with the handle `layout`. `by_id` finds that of a variant.
pub fn layout_key(layout: u32, by_id: impl FnOnce(u32) -> Option<String>) -> Option<String> {
    match layout >> 28 {
        0xf => by_id(layout >> 16 & 0xfff),
        // An input method.
        0xe => Some(format!("{layout:08x}")),
        _ => Some(format!("{:08x}", layout >> 16)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn codes(c: char, held: &[Key], scan: i16) -> Vec<u16> {
        match plan(Key::Char(c), held, |_| scan).unwrap() {
            Plan::Strokes(strokes) => strokes.iter().map(|stroke| stroke.code).collect(),
            Plan::Text(_) => Vec::new(),
        }
    }

    #[test]
    fn a_layout_is_named_by_its_keyboard_and_not_by_its_language() {
        let key = |layout| layout_key(layout, |id| Some(format!("variant {id}"))).unwrap();
        assert_eq!(
            [0x0407_0409, 0xf002_0409, 0xe001_0411].map(key),
            ["00000407", "variant 2", "e0010411"]
        );
    }

    #[test]
    fn shortcuts_work_in_russian_french_and_german() {
        assert_eq!(codes('c', &[Key::Control], -1), [0x43]);
        assert_eq!(codes('[', &[Key::Control], -1), [0xdb]);
        assert_eq!(codes('1', &[Key::Control], 0x131), [0x31]);
        assert_eq!(codes('1', &[], 0x131), [SHIFT.code, 0x31]);
        assert_eq!(codes('/', &[Key::Control], 0x137), [SHIFT.code, 0x37]);
        assert_eq!(codes('@', &[], 0x651), [CONTROL.code, ALT.code, 0x51]);
    }

    #[test]
    fn a_modifier_that_is_down_is_not_pressed_and_lifted_again() {
        assert_eq!(codes('+', &[Key::Control, Key::RightShift], 0x1bb), [0xbb]);
    }

    #[test]
    fn a_character_without_a_key_is_text_alone_and_refused_in_a_shortcut() {
        assert_eq!(plan(Key::Char('😀'), &[], |_| 0), Ok(Plan::Text('😀')));
        assert!(plan(Key::Char('ж'), &[Key::Control], |_| -1).is_err());
    }

    #[test]
    fn arrows_are_extended_and_the_number_pad_is_not() {
        let only = |key| plan(key, &[], |_| -1).unwrap();
        assert_eq!(only(Key::Left), Plan::Strokes(vec![Stroke::extended(0x25)]));
        assert_eq!(only(Key::Numpad(4)), Plan::Strokes(vec![Stroke::plain(0x64)]));
        assert_eq!(only(Key::Function(24)), Plan::Strokes(vec![Stroke::plain(0x87)]));
    }
}
