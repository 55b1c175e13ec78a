//! What the desktop's shell provides: workspaces, layouts, media keys, the tray and notifications.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};

use deskrein_lab::{PATIENCE, TrayHost, wait_until};

use crate::stage::*;

/// `shell.py` in one of its parts. It ends with its desktop.
struct Witness(Child, Receiver<String>);

impl Witness {
    fn start(desktop: &Desktop, part: &str) -> Self {
        let mut command = desktop.command("/usr/bin/python3");
        command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/desktop/x11/shell.py")).arg(part);
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let (lines, (sender, said)) =
            (BufReader::new(child.stdout.take().unwrap()).lines(), mpsc::channel());
        std::thread::spawn(move || lines.map_while(Result::ok).try_for_each(|it| sender.send(it)));
        let witness = Self(child, said);
        witness.says("ready");
        witness
    }

    #[track_caller]
    fn says(&self, line: &str) {
        assert_eq!(self.1.recv_timeout(PATIENCE).as_deref(), Ok(line));
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn workspaces_are_switched_and_a_target_on_another_is_said_to_be_there() {
    let s = &mut Stage::own(&Flavour::all()[0], SMALL);
    s.show(scenes::target());
    let target = s.snapshot().ref_of("\"Target\"");
    let current = |s: &Stage| s.desktop.run("xdotool", &["get_desktop"]).unwrap().trim().to_owned();
    s.ok("App", json!({"mode": "workspace"})).has("windows=1 current");
    s.ok("App", json!({"mode": "workspace", "name": "2"})).delivery("delivered_verified");
    assert_eq!(current(s), "1");
    s.ok("App", json!({"mode": "workspace", "name": 2})).delivery("not_delivered");
    s.call("App", json!({"mode": "workspace", "name": "99"})).refused("ELEMENT_NOT_FOUND");

    let anywhere = json!({"name": "Target", "window": "*", "wait_timeout": 0});
    s.call("Screenshot", json!({"window": "Lab target"}))
        .fails("ELEMENT_NOT_ACTIONABLE")
        .has("workspace=");
    let other = s.show_another(scenes::canvas());
    s.call("Click", anywhere)
        .refused("ELEMENT_NOT_FOUND")
        .has("Not searched: window \"Lab target\"");
    drop(other);
    s.ok("Invoke", json!({"ref": target})).has("is on workspace");
    s.clicked_once("target");
    assert_eq!(current(s), "1");
    s.ok("Click", json!({"ref": target})).has("was on workspace");
    s.clicked_once("target");
    assert_eq!(current(s), "0");

    s.ok("App", json!({"mode": "fullscreen"})).has("fullscreen");
    wait_until("the window to fill the screen", || s.app.rect("main") == [0, 0, 1280, 800]);
    s.ok("App", json!({"mode": "restore"}));
    wait_until("the window to shrink", || s.app.rect("main")[2] < 1280);
}

#[test]
fn a_layout_is_selected_and_media_keys_arrive() {
    let s = &mut Stage::own(&Flavour::all()[0], SMALL);
    s.desktop.run("setxkbmap", &["-layout", "us,de"]).unwrap();
    s.show(scenes::canvas());
    s.ok("Click", json!({"name": "Pad"}));
    s.ok("App", json!({"mode": "layout"})).has("- us \"English (US)\" current\n- de \"German\"");
    for (name, lamp) in [("german", "on"), ("us", "off")] {
        s.ok("App", json!({"mode": "layout", "name": name})).delivery("delivered_verified");
        // Keys of ours must neither undo the choice nor be changed by it.
        s.ok("Shortcut", json!({"shortcut": "z"}));
        assert_eq!(s.app.expect("key", "pad")["key"], "z");
        let lamps = s.desktop.run("xset", &["q"]).unwrap();
        let second = lamps.split("Group 2:").nth(1).and_then(|it| it.split_whitespace().next());
        assert_eq!(second, Some(lamp), "{lamps}");
    }
    s.call("App", json!({"mode": "layout", "name": "fr"}))
        .refused("ELEMENT_NOT_FOUND")
        .has("German");

    for (name, symbol) in [
        ("volumeup", "audioraisevolume"),
        ("mute", "audiomute"),
        ("playpause", "audioplay"),
        ("nexttrack", "audionext"),
        ("brightnessdown", "monbrightnessdown"),
    ] {
        s.ok("Shortcut", json!({"shortcut": name}));
        assert_eq!(s.app.expect("key", "pad")["key"], symbol);
    }
}

#[test]
fn a_tray_menu_is_chosen_from_unless_it_is_deskreins_own() {
    let desktop = Desktop::start(SMALL).unwrap();
    let server = serve(&desktop);
    let tray = |path: &str| server.call("Menu", json!({"source": "tray", "path": path}));
    tray("").refused("ACTION_NOT_SUPPORTED");
    let _host = TrayHost::start(&desktop);
    let app = Witness::start(&desktop, "tray");
    wait_until("both icons", || ["Syncer", "deskrein"].iter().all(|it| tray("").text.contains(it)));

    let items = "\"Pause…\", \"Speed\" >, \"Metered\" checked, \"Log in\" disabled.";
    tray("syncer").ok().has(items).delivery("not_delivered");
    tray("Syncer > Log in").refused("ELEMENT_NOT_ACTIONABLE");
    tray("Mailer > Quit").refused("ELEMENT_NOT_FOUND").has("\"Syncer\"");
    tray("deskrein").refused("SELF_TARGET_REFUSED");
    tray("Syncer > speed > fast").ok().has("dbusmenu");
    app.says("Fast");
}

/// As on Windows, where no interface lists the icons.
#[test]
fn a_tray_icon_that_is_only_a_button_of_the_shell_is_right_clicked() {
    let s = &mut Stage::own(&Flavour::all()[0], SMALL);
    let menu = json!({"menu": [{"id": "pause", "name": "Pause"}]});
    let icon = scenes::control("button", "icon", "Syncer: up to date", [20, 20, 200, 36], menu);
    s.show(vec![scenes::window("main", "Lab panel", [60, 60, 400, 80], vec![icon])]);
    let kind = [
        "-f",
        "_NET_WM_WINDOW_TYPE",
        "32a",
        "-set",
        "_NET_WM_WINDOW_TYPE",
        "_NET_WM_WINDOW_TYPE_DOCK",
    ];
    s.desktop.run("xprop", &[&["-name", "Lab panel"], &kind[..]].concat()).unwrap();
    s.ok("Menu", json!({"source": "tray"})).has("\"Syncer: up to date\"");
    s.ok("Menu", json!({"source": "tray", "path": "syncer > pause"}));
    s.clicked_once("pause");
}

#[test]
fn the_notifications_of_xfce_are_listed_opened_and_dismissed() {
    let desktop = Desktop::start(SMALL).unwrap();
    let daemon =
        format!("/usr/lib/{}-linux-gnu/xfce4/notifyd/xfce4-notifyd", std::env::consts::ARCH);
    let mut daemon = desktop.command(daemon).stderr(Stdio::null()).spawn().expect("xfce4-notifyd");
    let (server, sender) = (serve(&desktop), Witness::start(&desktop, "notify"));
    let call = |arguments| server.call("Notification", arguments);
    let list = || call(json!({"mode": "list"})).ok();
    wait_until("both notifications", || ["Ada", "Disk"].iter().all(|it| list().text.contains(it)));
    list().has("- \"New mail\" \"From \\\"Ada\\\"\" buttons: \"Read\" \"Later\"");

    call(json!({"mode": "dismiss", "title": "New"})).refused("AMBIGUOUS_TARGET");
    call(json!({"mode": "dismiss", "title": "Printer"})).refused("ELEMENT_NOT_FOUND").has("Disk");
    call(json!({"mode": "open", "title": "ada"}))
        .refused("ACTION_NOT_SUPPORTED")
        .has("Give button");
    call(json!({"mode": "dismiss", "title": "disk"})).ok().delivery("delivered_verified");
    sender.says("NotificationClosed New backup 2");
    call(json!({"mode": "open", "title": "ada", "button": "read"})).ok();
    sender.says("ActionInvoked New mail default");

    for (name, value) in [("DESKREIN_TOOLSETS", "system"), ("DESKREIN_APPS_DENY", "mailer")] {
        let limited = Client::start(desktop.command(DESKREIN).env(name, value));
        limited.call("Notification", json!({"mode": "list"})).refused("POLICY_DENIED");
    }
    daemon.kill().unwrap();
    daemon.wait().unwrap();
}
