//! The prompt and the window of rows.

use deskrein_core::backend::{PanelEvent, Prompt};
use deskrein_core::{Button, Press, Window};
use deskrein_lab::wait_for;

use crate::indicator::settled;
use crate::input::told;
use crate::stage::*;

fn ask(s: &Stage, id: u64, detail: &str) {
    let prompt = Prompt {
        id,
        title: "Allow “R&D agent” to use this computer?".into(),
        detail: detail.into(),
    };
    s.host.panel.prompt(Some(&prompt)).unwrap();
}

fn own_window(s: &Stage) -> Option<Window> {
    s.agent.windows.list().unwrap().into_iter().find(|window| window.pid == std::process::id())
}

/// Opens a prompt, waits until its buttons light up, and switches to it.
fn ask_and_switch(s: &Stage, id: u64) {
    ask(s, id, "Program: /usr/bin/claude\nIt could see the screen, click, type and run commands.");
    let allow = wait_for("its buttons", || s.person.prompt_buttons())[1];
    // No event says that it takes answers now.
    let opened = std::time::Instant::now();
    wait_until("its delay to pass", || opened.elapsed() > 2 * deskrein_panel::PROMPT_DELAY);
    wait_until("the focus", || {
        s.person.click([allow[0], allow[1] - 50]);
        own_window(s).is_some_and(|window| window.active)
    });
}

#[test]
fn a_prompt_leaves_the_keyboard_alone_and_takes_the_persons_click() {
    let mut s = Stage::new();
    ask(&s, 1, "Replaced at once");
    ask(
        &s,
        2,
        &format!("rm \u{202e}fdp.exe {}\n{}", "x".repeat(300), "more & more\n".repeat(5000)),
    );
    let window =
        wait_for("the prompt", || own_window(&s).filter(|_| s.person.prompt_buttons().is_some()));
    assert!(window.title.contains("R&D agent"), "{window:?}");
    assert_eq!(window.bounds.intersect(s.whole()), Some(window.bounds));
    s.person.press("a");
    assert_eq!(s.app.expect("key", "canvas")["key"], "a");
    s.picture("prompt-long");
    s.person.answer(false);
    assert_eq!(s.host.choice(), PanelEvent::Answered(2, Some(false)));

    ask(&s, 3, "Withdrawn");
    s.host.panel.prompt(None).unwrap();
    wait_until("the prompt to go", || own_window(&s).is_none());
    ask(&s, 4, "");
    s.person.answer(true);
    assert_eq!(s.host.choice(), PanelEvent::Answered(4, Some(true)));
}

#[test]
fn neither_typing_nor_an_agent_answers_a_prompt() {
    let s = Stage::new();
    ask_and_switch(&s, 1);
    s.picture("prompt");
    s.person.type_text("a A y\n");
    ["tab", "space", "tab", "space", "enter", "a"].iter().for_each(|key| s.person.press(key));
    s.agent.input.move_to(point(s.person.prompt_buttons().unwrap()[1])).unwrap();
    [Press::Down, Press::Up]
        .into_iter()
        .for_each(|press| s.agent.input.button(Button::Left, press, 1).unwrap());
    s.person.press("alt+d");
    assert_eq!(s.host.choice(), PanelEvent::Answered(1, Some(false)));

    ask_and_switch(&s, 2);
    s.person.press("alt+a");
    assert_eq!(s.host.choice(), PanelEvent::Answered(2, Some(true)));

    ask(&s, 3, "Closed");
    s.agent.windows.close(&wait_for("the prompt", || own_window(&s))).unwrap();
    assert_eq!(s.host.choice(), PanelEvent::Answered(3, None));
}

#[test]
fn rows_scroll_and_close() {
    let s = Stage::new();
    let rows: Vec<_> =
        (0..500).map(|n| format!("12:00:{:02}  Claude  Click  “Größe {n}”  ok", n % 60)).collect();
    s.host.panel.show_rows("Old", &[]).unwrap();
    s.host.panel.show_rows("All Activity", &rows).unwrap();
    let window =
        wait_for("the rows", || own_window(&s).filter(|window| window.title == "All Activity"));
    let middle = window.bounds.center();
    s.person.click([middle.x.into(), middle.y.into()]);
    wait_until("the focus", || own_window(&s).is_some_and(|window| window.active));
    let (before, text) =
        (settled(&s), deskrein_core::Rect::sized(window.bounds.left, middle.y + 40, 400, 60));
    s.picture("rows");
    wait_until("the rows to scroll", || {
        s.person.wheel();
        differ(&s.person.screen(), &before, text)
    });
    s.person.press("esc");
    wait_until("the window to close", || own_window(&s).is_none());
    assert!(told(&s, &s.host).iter().all(|event| matches!(event, PanelEvent::Person(_))));
}
