//! The indicator is there for the person, and for nobody else.

use deskrein_core::backend::Indication;
use deskrein_core::{Button, Point, Press, Rect, Signal};

use crate::stage::*;

/// What the screen shows once two looks in a row agree.
pub fn settled(s: &Stage) -> Pixels {
    let mut last = s.person.screen();
    wait_until("the screen to settle", || std::mem::replace(&mut last, s.person.screen()) == last);
    last
}

/// Whether the person's view, as the lab takes it, has the indicator. Windows leaves it out.
fn is_in_view() -> bool {
    cfg!(target_os = "linux") || std::env::var_os("DESKREIN_LAB_DPI").is_some()
}

pub fn it_is_seen_but_not_captured(s: &Stage, name: &str) {
    let (whole, bare) = (s.whole(), settled(s));
    let sees = |what: &str, area: Rect| {
        wait_until(what, || !is_in_view() || differ(&s.person.screen(), &bare, area));
    };
    s.indicate("Claude is typing in “Noise”");
    sees("the notice", Rect::sized(whole.center().x, 30, 20, 20));
    sees("the outline", Rect::sized(400, OUTLINE.top - 3, 20, 4));
    sees("the left border", Rect::sized(0, 300, 2, 20));
    sees("the lower border", Rect::sized(600, whole.bottom - 2, 20, 2));
    s.agent.input.move_to(Point::new(700, 590)).unwrap();
    sees("the aura", Rect::new(660, 580, 700, 600));
    s.picture(name);
    for round in 0..4 {
        s.indicate(&format!("Агент 日本語 مرحبا {}", "long ".repeat(round * 30)));
        s.host.panel.flash(Rect::new(100, 100, 600, 400));
        assert_same(&s.capture(), &bare);
    }
    sees("the border again", Rect::sized(0, 300, 2, 20));
    s.picture(&format!("{name}-long"));

    let calm =
        Indication { working: false, hint: "Resume from the tray".into(), ..working("Paused") };
    s.host.panel.indicate(Some(&calm)).unwrap();
    wait_until("the border to go", || {
        !differ(&s.person.screen(), &bare, Rect { top: 150, ..whole })
    });
    sees("the calm notice", Rect::sized(whole.center().x, 30, 20, 20));
    s.picture(&format!("{name}-calm"));
    s.host.panel.indicate(None).unwrap();
    assert_same(&s.capture(), &bare);
    wait_until("all to go", || s.person.screen() == bare);
}

#[test]
fn the_person_sees_it_and_a_capture_does_not() {
    it_is_seen_but_not_captured(&Stage::new(), "indicator");
}

#[test]
fn it_takes_neither_clicks_nor_focus_and_is_no_window() {
    let mut s = Stage::new();
    let (windows, signal) = (&s.agent.windows, Signal::default());
    let (before, focus) = (windows.list().unwrap(), windows.keyboard_focus().unwrap());
    let on_outline = Point::new(400, OUTLINE.top - 1);
    let on_notice = Point::new(s.whole().center().x, s.app.rect("canvas")[1] as i32 + 1);

    let surfaces = windows.surfaces().unwrap().len();
    let watch = windows.watch(&signal).unwrap();
    for (step, indication) in
        [Some(working("One")), None, Some(working("Two and more"))].iter().enumerate()
    {
        s.host.panel.indicate(indication.as_ref()).unwrap();
        s.agent.input.move_to(Point::new(300, 300 + 9 * step as i32)).unwrap();
        s.capture();
    }
    assert_eq!(
        (windows.list().unwrap(), windows.keyboard_focus().unwrap()),
        (before.clone(), focus)
    );
    assert_eq!((signal.count(), windows.surfaces().unwrap().len()), (0, surfaces));
    drop(watch);

    s.agent.input.check_reachable(before.iter().find(|window| window.active)).unwrap();
    for at in [on_outline, on_notice] {
        assert_eq!(windows.at(at).unwrap(), focus);
        s.agent.input.move_to(at).unwrap();
        [Press::Down, Press::Up]
            .into_iter()
            .for_each(|press| s.agent.input.button(Button::Left, press, 1).unwrap());
        s.app.expect("up", "canvas");
    }
    s.person.press("k");
    assert_eq!(s.app.expect("key", "canvas")["key"], "k");
}
