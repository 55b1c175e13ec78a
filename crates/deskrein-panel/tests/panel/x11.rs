//! What only X11 has: compositors, RandR, warps, borrowed keys and a tray on the session bus.

use deskrein_core::backend::{PanelEvent, Prompt, Stroke, Tray, TrayItem, TrayState};
use deskrein_core::{Point, Rect, Signal};
use deskrein_lab::TrayHost;

use crate::indicator::{it_is_seen_but_not_captured, settled};
use crate::stage::*;

/// A compositor that draws shadows, until it is dropped.
struct Compositor(std::process::Child);

impl Compositor {
    fn start(s: &Stage) -> Self {
        let bare = settled(s);
        let running = Self(s.desktop.command("xcompmgr").arg("-c").spawn().expect("xcompmgr"));
        wait_until("the compositor's first frame", || s.person.screen() != bare);
        running
    }
}

impl Drop for Compositor {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Captures do not wake a watch on the pixels, or it would never rest. An app's drawing does.
fn only_apps_wake_a_watch(s: &mut Stage) {
    s.indicate("Claude is waiting");
    let signal = Signal::default();
    let _watch = s.agent.capture.watch(&signal).unwrap();
    wait_until("captures that wake nobody", || {
        let seen = signal.count();
        (0..4).for_each(|_| drop(s.agent.capture.grab(Rect::new(0, 0, 99, 99))));
        signal.count() == seen
    });
    let seen = signal.count();
    let label = json!({"id": "new", "kind": "button", "name": "New", "rect": [50, 50, 90, 40]});
    s.app.send(json!({"do": "add", "window": "main", "control": label}));
    wait_until("the app's drawing to wake it", || signal.count() > seen);
}

#[test]
fn with_a_compositor_it_glows_and_is_still_not_captured() {
    let mut s = Stage::new();
    s.indicate("Shown before the compositor starts");
    s.host.panel.indicate(None).unwrap();
    let _compositor = Compositor::start(&s);
    it_is_seen_but_not_captured(&s, "composited");

    let bare = settled(&s);
    s.indicate("Claude is typing");
    wait_until("the glow", || differ(&s.person.screen(), &bare, Rect::sized(1265, 700, 2, 2)));
    only_apps_wake_a_watch(&mut s);
}

#[test]
fn a_frozen_app_under_two_indicators_is_captured_whole() {
    let (mut s, second) = (Stage::new(), Host::open());
    let bare = settled(&s);
    s.app.set_stopped(true);
    s.indicate("One");
    second.panel.indicate(Some(&working("Another host"))).unwrap();
    let (seen, captured) = (s.person.screen(), s.capture());
    second.panel.indicate(None).unwrap();
    s.host.panel.indicate(None).unwrap();
    let after = s.person.screen();
    s.app.set_stopped(false);
    assert!(seen != bare && captured == bare && after == bare);
    only_apps_wake_a_watch(&mut s);
}

#[test]
fn it_follows_the_monitors_and_stays_on_top() {
    let mut s = Stage::new();
    let has_seam = || {
        let screen = s.person.screen();
        (700..720).any(|y| (638..642).any(|x| screen.at(x, y) != screen.at(500, y)))
    };
    wait_until("a plain background", || !has_seam());
    s.indicate("Claude is typing");
    for (name, place) in [("L", "640/169x800/211+0+0"), ("R", "640/169x800/211+640+0")] {
        s.desktop
            .run(
                "xrandr",
                &["--setmonitor", name, place, if name == "L" { "screen" } else { "none" }],
            )
            .unwrap();
    }
    wait_until("a border between the monitors", has_seam);
    s.picture("monitors");
    ["L", "R"]
        .iter()
        .for_each(|name| drop(s.desktop.run("xrandr", &["--delmonitor", name]).unwrap()));
    wait_until("that border to go", || !has_seam());

    let (before, line) = (s.person.screen(), Rect::sized(400, OUTLINE.top - 2, 20, 1));
    let top = json!({"do": "open", "id": "top", "title": "Top", "at": [300, 100], "size": [300, 300], "on_top": true, "controls": []});
    s.app.show(&[top]);
    wait_until("the outline above the new window", || !differ(&s.person.screen(), &before, line));
}

/// Openbox keeps the frame of a window that vanishes while it takes it on.
#[test]
fn windows_that_are_replaced_at_once_leave_no_frame() {
    let s = Stage::new();
    let managed = || s.desktop.run("xprop", &["-root", "_NET_CLIENT_LIST"]).unwrap();
    let before = managed();
    for id in 0..30 {
        let prompt = Prompt { id, title: "Brief".into(), detail: String::new() };
        s.host.panel.prompt(Some(&prompt)).unwrap();
    }
    s.host.panel.prompt(None).unwrap();
    wait_until("their frames to go", || managed() == before);
}

#[test]
fn a_warp_is_the_persons_while_an_agent_works() {
    let s = Stage::new();
    s.indicate("Claude is dragging");
    s.agent.input.move_to(Point::new(50, 300)).unwrap();
    s.host.until(|event| matches!(event, PanelEvent::Agent(Stroke::Move(_))));
    s.desktop.run("xdotool", &["mousemove", "321", "123"]).unwrap();
    s.host.until(|event| *event == PanelEvent::Person(Stroke::Move(Point::new(321, 123))));
}

#[test]
fn the_tray_shows_its_menu_whenever_the_desktop_gets_one() {
    let s = Stage::new();
    let command = |id: &str, label: &str, checked| TrayItem::Command {
        id: id.into(),
        label: label.into(),
        checked,
    };
    let menu = vec![
        TrayItem::Label("Idle".into()),
        TrayItem::Separator,
        command("pause", "Pause", Some(true)),
        TrayItem::Menu("Agents".into(), vec![command("forget:1", "Forget my_agent\n", None)]),
    ];
    let mut tray = Tray { state: TrayState::Idle, tooltip: "deskrein".into(), menu };
    s.host.panel.set_tray(&tray);
    drop(TrayHost::start(&s.desktop));

    let mut host = TrayHost::start(&s.desktop);
    let idle = host.expect("the icon", |it| it["tooltip"] == "deskrein");
    let items = &idle["items"];
    let seen = json!([
        items[0]["enabled"],
        items[1]["separator"],
        items[2]["checked"],
        items[3]["items"][0]["label"]
    ]);
    assert_eq!(seen, json!([false, true, true, "Forget my_agent"]));
    host.choose(&["Agents", "Forget"]);
    assert_eq!(s.host.choice(), PanelEvent::Chosen("forget:1".into()));

    (tray.state, tray.menu) = (TrayState::Stopped, vec![command("resume", "Resume", None)]);
    s.host.panel.set_tray(&tray);
    host.expect("another icon", |it| it["icon"] != idle["icon"]);
    host.choose(&["Resume"]);
    assert_eq!(s.host.choice(), PanelEvent::Chosen("resume".into()));
}

#[test]
fn keys_that_a_dead_server_had_borrowed_are_given_back() {
    let s = Stage::new();
    let layout = || s.desktop.run("xmodmap", &["-pke"]).unwrap();
    let dying = connect();
    let mut keyboard = dying.input.keyboard(None).unwrap();
    keyboard.type_first(&['日', '本']).unwrap();
    std::mem::forget(keyboard);
    drop(s.agent.input.keyboard(None).unwrap());
    assert!(layout().contains("U65E5"), "the keys of a live server stay");

    drop(dying);
    wait_until("the keys to come back", || {
        drop(s.agent.input.keyboard(None).unwrap());
        !layout().contains("U65E5")
    });
}
