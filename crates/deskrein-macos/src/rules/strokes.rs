//! Quartz events: which kind we send, and what one that the tap sees means and whose it is.

use deskrein_core::backend::{KnownKey, PanelEvent, Stroke, Switch};
use deskrein_core::{Button, Direction, Point, Press};

use super::keys::{self, CONTROL, OPTION, SHIFT};

/// In the user data of every event that we post.
pub const TAG: i64 = 0x6465_736b_7265_696e;

const MOVED: u32 = 5;
const KEY_DOWN: u32 = 10;
const KEY_UP: u32 = 11;
pub const FLAGS_CHANGED: u32 = 12;
const WHEEL: u32 = 22;
/// Down, up and dragged, for the left, the right and any other button.
const BUTTONS: [[u32; 3]; 3] = [[1, 2, 6], [3, 4, 7], [25, 26, 27]];
/// How many lines one notch of the wheel scrolls.
const NOTCH: i32 = 3;

/// The kinds of event that the tap asks for.
pub fn watched() -> u64 {
    let kinds =
        BUTTONS.into_iter().flatten().chain([MOVED, KEY_DOWN, KEY_UP, FLAGS_CHANGED, WHEEL]);
    kinds.fold(0, |mask, kind| mask | 1 << kind)
}

/// Whether a tap that was left with the kinds `granted` is told of keys. macOS takes them out of
/// the mask of a process that may not listen, and reports no error.
pub fn hears_keys(granted: u64) -> bool {
    [KEY_DOWN, KEY_UP].iter().all(|kind| granted & 1 << kind != 0)
}

/// Posted events come after the swap for left-handed mice, so 0 is always the primary button.
pub fn button_number(button: Button) -> u32 {
    match button {
        Button::Left => 0,
        Button::Right => 1,
        Button::Middle => 2,
    }
}

pub fn button_kind(number: u32, press: Press) -> u32 {
    BUTTONS[number.min(2) as usize][usize::from(press == Press::Up)]
}

/// An app sees a drag only in events that say so.
pub fn move_kind(held: Option<u32>) -> u32 {
    held.map_or(MOVED, |number| BUTTONS[number.min(2) as usize][2])
}

/// The lines for the vertical and the horizontal wheel.
pub fn wheel_lines(direction: Direction) -> (i32, i32) {
    match direction {
        Direction::Up => (NOTCH, 0),
        Direction::Down => (-NOTCH, 0),
        Direction::Left => (0, NOTCH),
        Direction::Right => (0, -NOTCH),
    }
}

/// An event at the tap.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tapped {
    pub kind: u32,
    pub user_data: i64,
    pub at: Point,
    pub flags: u64,
    pub code: u16,
    pub button: u32,
    /// Whether a wheel event is the glide after the fingers have lifted.
    pub gliding: bool,
    pub secure_input: bool,
}

pub fn key(code: u16, press: Press) -> Stroke {
    let known = match (keys::modifier(code).map(|(kind, _)| kind), code) {
        (Some(CONTROL), _) => Some(KnownKey::Ctrl),
        (Some(OPTION), _) => Some(KnownKey::Alt),
        (Some(SHIFT), _) => Some(KnownKey::Shift),
        (Some(keys::COMMAND), _) => Some(KnownKey::Meta),
        (_, keys::SPACE) => Some(KnownKey::Space),
        (_, keys::BACKSPACE) => Some(KnownKey::Backspace),
        _ => None,
    };
    Stroke::Switch(Switch::Key(code.into()), known, press)
}

/// A modifier's event says only which flags hold now. Some keyboards do not tell the sides apart.
fn modifier_strokes(event: Tapped) -> Vec<Stroke> {
    let tap = |code| vec![key(code, Press::Down), key(code, Press::Up)];
    let Some((kind, side)) = keys::modifier(event.code) else {
        // With any other code it only restates the flags, and nobody has pressed anything.
        return if event.code == keys::CAPS_LOCK { tap(keys::CAPS_LOCK) } else { Vec::new() };
    };
    let stays = keys::flags_after(event.flags, event.code, Press::Up) & kind != 0;
    let down = event.flags & kind != 0 && (event.flags & side != 0 || !stays);
    let mut strokes = vec![key(event.code, if down { Press::Down } else { Press::Up })];
    // Secure input hides the last key of the take-back chord, so its modifiers stand for it.
    let chord = CONTROL | OPTION | SHIFT;
    if down && event.secure_input && event.user_data != TAG && event.flags & chord == chord {
        strokes.extend(tap(keys::SPACE));
    }
    strokes
}

/// What to tell the host of `event`. `pointer` is where the last one left the pointer.
pub fn interpret(event: Tapped, pointer: &mut Option<Point>) -> Vec<PanelEvent> {
    let phase = BUTTONS.iter().find_map(|kinds| kinds.iter().position(|kind| *kind == event.kind));
    let button = |press| vec![Stroke::Switch(Switch::Button(event.button), None, press)];
    let strokes = match (event.kind, phase) {
        (_, Some(0)) => button(Press::Down),
        (_, Some(1)) => button(Press::Up),
        (MOVED, _) | (_, Some(_)) if pointer.replace(event.at) != Some(event.at) => {
            vec![Stroke::Move(event.at)]
        }
        (KEY_DOWN, _) => vec![key(event.code, Press::Down)],
        (KEY_UP, _) => vec![key(event.code, Press::Up)],
        (FLAGS_CHANGED, _) => modifier_strokes(event),
        (WHEEL, _) if !event.gliding => vec![Stroke::Wheel],
        _ => Vec::new(),
    };
    let whose = if event.user_data == TAG { PanelEvent::Agent } else { PanelEvent::Person };
    strokes.into_iter().map(whose).collect()
}

/// The event that AppKit took last, when a button's action runs.
#[derive(Clone, Copy, Debug)]
pub struct Cause {
    pub kind: u32,
    pub user_data: i64,
    /// In seconds.
    pub age: f64,
    pub on_button: bool,
}

/// Whether `cause` is the person's click on the button. A press through accessibility has no event
/// of its own, so it finds an earlier one, which may be a click that the person made elsewhere.
pub fn is_persons_answer(cause: Cause) -> bool {
    let clicked = BUTTONS[0][..2].contains(&cause.kind) && cause.on_button;
    clicked && cause.user_data != TAG && cause.age < 1.0
}

#[cfg(test)]
mod tests {
    use PanelEvent::{Agent, Person};

    use super::*;

    fn told(event: Tapped) -> Vec<PanelEvent> {
        interpret(event, &mut Some(Point::default()))
    }

    #[test]
    fn what_we_send_comes_back_as_the_agents() {
        for (button, press) in [(Button::Left, Press::Down), (Button::Middle, Press::Up)] {
            let number = button_number(button);
            let kind = button_kind(number, press);
            let event = Tapped { kind, button: number, user_data: TAG, ..Tapped::default() };
            let stroke = Stroke::Switch(Switch::Button(number), None, press);
            assert_eq!(told(event), [Agent(stroke)]);
            assert_eq!(told(Tapped { user_data: 0, ..event }), [Person(stroke)]);
            assert_ne!(watched() & 1 << kind, 0);
        }
        assert_eq!([None, Some(0), Some(1), Some(2)].map(move_kind), [5, 6, 7, 27]);
        assert_eq!(wheel_lines(Direction::Down), (-3, 0));
    }

    #[test]
    fn only_the_persons_fresh_click_on_the_button_allows() {
        let click = Cause { kind: 2, user_data: 0, age: 0.01, on_button: true };
        assert!(is_persons_answer(click));
        for other in [
            Cause { user_data: TAG, ..click },
            Cause { age: 5.0, ..click },
            Cause { on_button: false, ..click },
            Cause { kind: MOVED, ..click },
            Cause { kind: KEY_DOWN, ..click },
        ] {
            assert!(!is_persons_answer(other), "{other:?}");
        }
    }

    #[test]
    fn a_tap_that_lost_its_keys_is_noticed() {
        assert!(hears_keys(watched()) && !hears_keys(watched() & !0xc00));
    }

    #[test]
    fn neither_a_move_of_no_distance_nor_a_glide_is_input() {
        let (moved, at) = (Tapped { kind: 6, ..Tapped::default() }, Point::new(-4, 1));
        assert_eq!(told(moved), []);
        assert_eq!(told(Tapped { at, ..moved }), [Person(Stroke::Move(at))]);
        assert_eq!(told(Tapped { kind: WHEEL, gliding: true, ..moved }), []);
        assert_eq!(told(Tapped { kind: WHEEL, ..moved }), [Person(Stroke::Wheel)]);
    }

    #[test]
    fn a_modifier_is_down_while_its_own_side_is() {
        let shift =
            |flags| told(Tapped { kind: FLAGS_CHANGED, code: 0x38, flags, ..Tapped::default() });
        let went =
            |press| [Person(Stroke::Switch(Switch::Key(0x38), Some(KnownKey::Shift), press))];
        assert_eq!(shift(SHIFT | 0x2), went(Press::Down));
        assert_eq!(shift(SHIFT), went(Press::Down));
        assert_eq!(shift(SHIFT | 0x4), went(Press::Up));
        assert_eq!(shift(0), went(Press::Up));
        let other = |code| told(Tapped { kind: FLAGS_CHANGED, code, ..Tapped::default() }).len();
        assert_eq!([keys::CAPS_LOCK, 0, 0xff].map(other), [2, 0, 0]);
    }

    #[test]
    fn under_secure_input_the_persons_three_modifiers_take_control_back() {
        let flags = CONTROL | OPTION | SHIFT;
        let event = Tapped { kind: FLAGS_CHANGED, code: 0x38, flags, ..Tapped::default() };
        let secure = Tapped { secure_input: true, ..event };
        assert!(told(secure).contains(&Person(key(keys::SPACE, Press::Down))));
        assert_eq!([event, Tapped { user_data: TAG, ..secure }].map(|it| told(it).len()), [1, 1]);
    }
}
