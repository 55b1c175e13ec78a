//! Which keys give which symbol. The compositor takes only the keys of the person's own layout, and
//! drops any other symbol without a word.

use std::collections::HashMap;
use std::ffi::{CString, c_char, c_int, c_void};

use deskrein_core::{Error, Result};
use xkeysym::{Keysym, key};

use super::library::library;
use crate::x11::symbol_of;

type Object = *mut c_void;

library!(Xkb c"libxkbcommon.so.0" {
    fn xkb_context_new(c_int) -> Object;
    fn xkb_context_unref(Object);
    fn xkb_keymap_new_from_string(Object, *const c_char, c_int, c_int) -> Object;
    fn xkb_keymap_num_layouts(Object) -> u32;
    fn xkb_keymap_unref(Object);
    fn xkb_state_new(Object) -> Object;
    fn xkb_state_update_mask(Object, u32, u32, u32, u32, u32, u32) -> c_int;
    fn xkb_state_update_key(Object, u32, c_int) -> c_int;
    fn xkb_state_key_get_one_sym(Object, u32) -> u32;
    fn xkb_state_unref(Object);
});

const TEXT_FORMAT: c_int = 1;
const KEY_DOWN: c_int = 1;
const CAPS_LOCK: u32 = 1 << 1;
const NUM_LOCK: u32 = 1 << 4;
/// XKB's number for a key is the kernel's plus this.
const OFFSET: u32 = 8;
/// Above this lie media keys and the like. Some layouts put `(` or `$` there, but not all apps agree.
const LAST_PRINTING_KEY: u32 = 126;

/// The locked modifiers, and which of the person's layouts is in use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Locks {
    pub modifiers: u32,
    pub group: Option<u32>,
}

impl Locks {
    /// What the keyboard's lamps show, for a compositor that tells nothing.
    pub fn of_lamps() -> Self {
        let mut modifiers = 0;
        for lamp in std::fs::read_dir("/sys/class/leds").into_iter().flatten().flatten() {
            let mask = match lamp.file_name().to_string_lossy().rsplit("::").next() {
                Some("capslock") => CAPS_LOCK,
                Some("numlock") => NUM_LOCK,
                _ => continue,
            };
            if std::fs::read(lamp.path().join("brightness")).is_ok_and(|it| !it.starts_with(b"0")) {
                modifiers |= mask;
            }
        }
        Self { modifiers, group: None }
    }
}

/// How to get a symbol.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Stroke {
    /// By these keys of the kernel's, the modifiers first.
    Keys(Vec<u32>),
    /// By its name: each layout has it, but at a place of its own.
    Symbol(u32),
}

type Table = HashMap<u32, Vec<u32>>;

/// The layouts that may be in use now.
pub(super) struct Layout {
    /// For each, with the locks as they are.
    text: Vec<Table>,
    /// For each without Caps Lock, and then for those that are not in use.
    shortcuts: Vec<Table>,
    caps: bool,
}

/// `symbols` gives what each key gives while some are held.
fn table(symbols: impl Fn(&[u32]) -> Vec<u32>) -> Table {
    let plain = symbols(&[]);
    // The right Alt key comes before the key that exists only in XKB.
    let holder = |wanted| plain.iter().rposition(|it| *it == wanted).map(|code| code as u32);
    let (shift, third) = (holder(key::Shift_L), holder(key::ISO_Level3_Shift));
    let mut table = Table::new();
    for held in [vec![], vec![shift], vec![third], vec![shift, third]] {
        let Some(held) = held.into_iter().collect::<Option<Vec<_>>>() else { continue };
        for (symbol, code) in symbols(&held).into_iter().map(Keysym::new).zip(0..) {
            let printing = symbol.key_char().filter(|c| !c.is_control() && !symbol.is_keypad_key());
            let usable = match printing {
                Some(_) => code <= LAST_PRINTING_KEY,
                None => symbol.raw() != 0 && (held.is_empty() || symbol.is_keypad_key()),
            };
            if usable {
                let keys = || held.iter().copied().chain([code]).collect();
                table.entry(printing.map_or(symbol.raw(), symbol_of)).or_insert_with(keys);
            }
        }
    }
    if let Some(third) = third {
        table.entry(key::Alt_R).or_insert(vec![third]);
    }
    table
}

impl Layout {
    pub fn read(keymap: &str, locks: Locks) -> Result<Self> {
        let xkb = Xkb::get()
            .ok_or_else(|| Error::unsupported("Keys need the library libxkbcommon. Install it."))?;
        let unreadable = || Error::unsupported("The desktop's keyboard layout cannot be read.");
        let keymap = CString::new(keymap).map_err(|_| unreadable())?;
        // SAFETY: the text ends in NUL, and the keymap keeps the context alive by itself.
        let keymap = unsafe {
            let context = (xkb.xkb_context_new)(0);
            (!context.is_null()).then_some(()).ok_or_else(unreadable)?;
            let keymap = (xkb.xkb_keymap_new_from_string)(context, keymap.as_ptr(), TEXT_FORMAT, 0);
            (xkb.xkb_context_unref)(context);
            (!keymap.is_null()).then_some(keymap).ok_or_else(unreadable)?
        };
        let table_of = |group, locked| {
            // SAFETY: the keymap lives until below, and the state until its release here. The library
            // takes any number for a key or a group.
            table(|held| unsafe {
                let state = (xkb.xkb_state_new)(keymap);
                if state.is_null() {
                    return Vec::new();
                }
                (xkb.xkb_state_update_mask)(state, 0, 0, locked, 0, 0, group);
                for code in held {
                    (xkb.xkb_state_update_key)(state, code + OFFSET, KEY_DOWN);
                }
                let symbol = |code| (xkb.xkb_state_key_get_one_sym)(state, code);
                let symbols = (OFFSET..256).map(symbol).collect();
                (xkb.xkb_state_unref)(state);
                symbols
            })
        };
        // SAFETY: the keymap is alive.
        let groups = 0..unsafe { (xkb.xkb_keymap_num_layouts)(keymap) };
        let (used, others): (Vec<_>, Vec<_>) =
            groups.partition(|group| locks.group.is_none_or(|own| own == *group));
        let without_caps = |&group: &u32| table_of(group, locks.modifiers & !CAPS_LOCK);
        let layout = Self {
            text: used.iter().map(|&group| table_of(group, locks.modifiers)).collect(),
            shortcuts: used.iter().chain(&others).map(without_caps).collect(),
            caps: locks.modifiers & CAPS_LOCK != 0,
        };
        // SAFETY: this is its last use.
        unsafe { (xkb.xkb_keymap_unref)(keymap) };
        Ok(layout)
    }

    /// The stroke that types `character`, whichever of the layouts is in use.
    pub fn for_text(&self, character: char) -> Option<Stroke> {
        let symbol = symbol_of(character);
        let all: Vec<_> = self.text.iter().map(|it| it.get(&symbol)).collect::<Option<_>>()?;
        match all.split_first()? {
            (first, rest) if rest.iter().all(|it| it == first) => {
                Some(Stroke::Keys(first.to_vec()))
            }
            // The compositor knows the older names of other symbols, and ignores Caps Lock.
            _ => (symbol < 0x100 && !self.caps).then_some(Stroke::Symbol(symbol)),
        }
    }

    /// The stroke for `symbol` in a shortcut. Where a layout lacks it, as Russian lacks C, apps go by
    /// its key in the person's other layouts.
    pub fn for_shortcut(&self, symbol: u32) -> Option<Stroke> {
        let (used, others) = self.shortcuts.split_at(self.text.len());
        let found: Vec<_> = used.iter().filter_map(|it| it.get(&symbol)).collect();
        match found.first().copied().or_else(|| others.iter().find_map(|it| it.get(&symbol)))? {
            keys if found.iter().all(|it| *it == keys) => Some(Stroke::Keys(keys.clone())),
            _ => (found.len() == used.len()).then_some(Stroke::Symbol(symbol)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layout(symbols: &str, modifiers: u32, group: Option<u32>) -> Layout {
        let keymap = format!(
            r#"xkb_keymap {{ xkb_keycodes {{ include "evdev" }}; xkb_types {{ include "complete" }};
            xkb_compat {{ include "complete" }}; xkb_symbols {{ include "pc+{symbols}" }}; }};"#
        );
        Layout::read(&keymap, Locks { modifiers, group }).unwrap()
    }

    fn keys(codes: &[u32]) -> Option<Stroke> {
        Some(Stroke::Keys(codes.to_vec()))
    }

    #[test]
    fn a_character_gets_keys_only_if_they_give_it_whichever_layout_is_in_use() {
        let german = layout("us+de:2", 0, Some(1));
        assert_eq!(
            ['z', 'Ü', '@', 'Ж'].map(|c| german.for_text(c)),
            [keys(&[21]), keys(&[42, 26]), keys(&[100, 16]), None]
        );
        let either = layout("us+de:2", 0, None);
        assert_eq!(
            ['a', 'z', 'ü'].map(|c| either.for_text(c)),
            [keys(&[30]), Some(Stroke::Symbol(0x7a)), None]
        );

        let capitals = layout("us", CAPS_LOCK, None);
        assert_eq!(['a', 'A'].map(|c| capitals.for_text(c)), [keys(&[42, 30]), keys(&[30])]);
        assert_eq!(capitals.for_shortcut(key::a), keys(&[30]));

        for group in [Some(1), None] {
            let russian = layout("us+ru:2", 0, group);
            assert_eq!((russian.for_text('c'), russian.for_shortcut(key::c)), (None, keys(&[46])));
            assert_eq!(russian.for_text('ж'), group.and(keys(&[39])));
        }
    }
}
