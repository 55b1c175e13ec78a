//! Whose input is whose, and what is left down.

use deskrein_core::backend::{KnownKey, PanelEvent, Stroke, Switch};
use deskrein_core::{Button, Direction, Key, Point, Press};

use crate::stage::*;

/// Has the person tap Backspace, and gives all that `host` told before that.
pub fn told(s: &Stage, host: &Host) -> Vec<PanelEvent> {
    s.person.press("backspace");
    let is_end = |event: &PanelEvent| {
        matches!(event, PanelEvent::Person(Stroke::Switch(_, Some(KnownKey::Backspace), Press::Up)))
    };
    let mut events = host.until(is_end);
    events.truncate(events.len() - 2);
    events
}

#[test]
fn the_persons_input_is_told_and_reaches_the_app() {
    let mut s = Stage::new();
    s.indicate("Claude is typing");
    for (person, x) in [(Person::new(&s.desktop), 300), (Person::remote(&s.desktop), 400)] {
        person.move_to([x, 300]);
        person.move_to([x, 300]);
        person.press("right");
        assert_eq!(s.app.expect("up", "canvas")["button"], "right");
        person.wheel();
        s.app.expect("wheel", "canvas");
        person.press("ctrl+alt+shift+space");
        let word = |event| match event {
            PanelEvent::Person(Stroke::Switch(Switch::Button(_), _, press)) => {
                format!("Button{press:?}")
            }
            PanelEvent::Person(Stroke::Switch(_, Some(key), press)) => format!("{key:?}{press:?}"),
            PanelEvent::Person(Stroke::Move(to)) => to.to_string(),
            PanelEvent::Person(Stroke::Wheel) => "Wheel".into(),
            other => panic!("{other:?}"),
        };
        let words: Vec<_> = told(&s, &s.host).into_iter().map(word).collect();
        let chord = "CtrlDown AltDown ShiftDown SpaceDown SpaceUp ShiftUp AltUp CtrlUp";
        assert_eq!(words.join(" "), format!("({x},300) ButtonDown ButtonUp Wheel {chord}"));
    }
}

#[test]
fn no_host_takes_the_input_of_any_agent_for_the_persons() {
    let (s, second_host) = (Stage::new(), Host::open());
    s.indicate("Claude is typing");
    let (second_agent, typist) = (connect(), &s.agent.input);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut keyboard = typist.keyboard(None).unwrap();
            for c in "The quick é日 fox".repeat(8).chars() {
                keyboard.type_first(&[c]).unwrap();
            }
            // The second press of a modifier gives no event on X11.
            for press in [Press::Down, Press::Down, Press::Up, Press::Up] {
                keyboard.key(Key::Shift, press).unwrap();
            }
        });
        for step in 0..60 {
            let input = &second_agent.input;
            input.move_to(Point::new(100 + 7 * step, 150 + step)).unwrap();
            input
                .button(Button::Left, if step % 2 == 0 { Press::Down } else { Press::Up }, 1)
                .unwrap();
        }
        second_agent.input.wheel(Direction::Down).unwrap();
    });
    // An announcement that nothing followed does not claim the same key of another.
    Person::remote(&s.desktop).press("shift");
    let first = told(&s, &s.host);
    for events in [first, told(&s, &second_host)] {
        let theirs: Vec<_> =
            events.iter().filter(|it| matches!(it, PanelEvent::Person(_))).collect();
        let is_shift = |it: &&&PanelEvent| {
            matches!(it, PanelEvent::Person(Stroke::Switch(_, Some(KnownKey::Shift), _)))
        };
        assert_eq!((theirs.len(), theirs.iter().filter(is_shift).count()), (2, 2), "{theirs:?}");
        let clicks = events
            .iter()
            .filter(|it| matches!(it, PanelEvent::Agent(Stroke::Switch(Switch::Button(_), ..))));
        assert_eq!(clicks.count(), 60);
        assert!(events.contains(&PanelEvent::Agent(Stroke::Move(Point::new(513, 209)))));
    }
}

#[test]
fn what_an_agent_left_down_is_released_as_the_agents() {
    let s = Stage::new();
    let mut keyboard = s.agent.input.keyboard(None).unwrap();
    keyboard.key(Key::Control, Press::Down).unwrap();
    keyboard.key(Key::End, Press::Down).unwrap();
    s.agent.input.button(Button::Right, Press::Down, 1).unwrap();
    assert_eq!(s.person.held().len(), 3);
    let pressed = |event| match event {
        PanelEvent::Agent(Stroke::Switch(switch, _, Press::Down)) => Some(switch),
        _ => None,
    };
    let down: Vec<_> = told(&s, &s.host).into_iter().filter_map(pressed).collect();
    assert_eq!(down.len(), 3);
    for switch in down {
        assert!(s.host.panel.is_down(switch), "{switch:?}");
        s.host.panel.release(switch).unwrap();
        assert!(!s.host.panel.is_down(switch), "{switch:?}");
    }
    assert_eq!(s.person.held(), [""; 0]);
    let after = told(&s, &s.host);
    assert!(
        matches!(after[..], [PanelEvent::Agent(_), PanelEvent::Agent(_), PanelEvent::Agent(_)]),
        "{after:?}"
    );
}

#[test]
fn what_is_down_at_the_start_is_the_persons() {
    let s = Stage::new();
    ["shift", "left"].iter().for_each(|name| s.person.down(name));
    let events = told(&s, &Host::open());
    ["shift", "left"].iter().for_each(|name| s.person.up(name));
    use {PanelEvent::Person, Press::Down};
    assert!(
        matches!(
            events[..],
            [
                Person(Stroke::Switch(_, Some(KnownKey::Shift), Down)),
                Person(Stroke::Switch(Switch::Button(1), _, Down))
            ]
        ),
        "{events:?}"
    );
}
