//! The indicator, the prompt, the key that pauses, and the lock screen.

use deskrein_lab::{wait_for, wait_until};

use super::*;

/// The colour of a prompt's Allow button once it takes an answer.
const ALLOW: [u8; 3] = [0x4f, 0x5f, 0xf0];

#[test]
fn the_indicator_is_in_no_picture_and_the_bound_key_stops_a_drag() {
    let s = &mut on_sway(Flavour::named("gtk3"));
    let pause = format!("DESKREIN_HOME={} {DESKREIN} pause", s.server.home().display());
    // sway may run as another user, so the test runs what the binding would.
    let pressed = s.desktop.folder().join("sway/pressed");
    sway(s, &format!("bindsym Ctrl+Alt+Shift+space exec touch {}", pressed.display()));
    s.show(scenes::canvas());
    let edge = screen(s).at(0, 700);

    let (from, to) = (s.within("pad", 20, 20), s.within("pad", 480, 340));
    let drag =
        json!({"drag": true, "from_loc": from, "loc": to, "duration": 10, "modifiers": ["ctrl"]});
    let call = s.server.begin("Move", drag.clone());
    s.app.expect("down", "pad");
    assert_ne!(screen(s).at(0, 700), edge);
    let picture = s.ok("Screenshot", json!({"region": [0, 700, 8, 708]}));
    assert_eq!(picture.image().pixels().at(0, 0), edge);
    wait_until("the indicator to be back", || screen(s).at(0, 700) != edge);

    let chord = ["-M", "ctrl", "-M", "alt", "-M", "shift", "-k", "space"];
    s.desktop.run("wtype", &chord).unwrap();
    wait_until("the binding to run", || pressed.exists());
    s.desktop.run("sh", &["-c", &pause]).unwrap();
    s.server.finish(call).fails("POLICY_DENIED");
    s.app.expect("up", "pad");
    wait_until("the indicator to go", || screen(s).at(0, 700) == edge);

    s.desktop.run("sh", &["-c", &pause.replace(" pause", " resume")]).unwrap();
    s.ok("Click", json!({"loc": from}));
    assert_eq!(s.app.expect("down", "pad")["modifiers"], json!([]));
    s.app.expect("up", "pad");

    let _call = s.server.begin("Move", drag);
    s.app.expect("down", "pad");
    s.server.kill();
    s.app.expect("up", "pad");
}

#[test]
fn a_prompt_takes_the_persons_click_and_no_agents() {
    let s = &mut on_sway(Flavour::named("gtk3"));
    let (home, path) = (s.desktop.folder().join("state"), s.desktop.home().join("a.txt"));
    std::fs::create_dir(&home).unwrap();
    std::fs::write(home.join("config.toml"), "[limits]\nconfirm = ['delete']\n").unwrap();
    std::fs::write(&path, "keep").unwrap();
    s.server = Client::start(s.desktop.command(DESKREIN).arg("serve").env("DESKREIN_HOME", home));
    let unwatched = Client::start(s.desktop.command(DESKREIN).args(["serve", "--no-control"]));
    let button = |s: &Stage| {
        // The icon above has a like colour.
        let pixels = screen(s);
        let mut places =
            (700..950).step_by(4).flat_map(|x| (400..600).step_by(4).map(move |y| (x, y)));
        places.find(|&(x, y)| pixels.at(x, y) == ALLOW).map(|(x, y)| (x + 8, y + 4))
    };
    for (shift, stays) in [(124, true), (0, false)] {
        let call = s.server.begin("FileSystem", json!({"mode": "delete", "path": path}));
        let (x, y) = wait_for("the prompt", || button(s));
        s.call("Click", json!({"loc": [x, y]})).refused("POLICY_DENIED").has("PROMPT_OPEN");
        unwatched.call("Click", json!({"loc": [x, y]})).refused("DESKTOP_UNAVAILABLE");
        for step in [&format!("set {} {y}", x - shift), "press button1", "release button1"] {
            sway(s, &format!("seat seat0 cursor {step}"));
        }
        let reply = s.server.finish(call);
        assert_eq!((reply.is_error, path.exists()), (stays, stays), "{reply}");
        wait_until("the prompt to close", || button(s).is_none());
    }
}

#[test]
fn no_key_goes_to_the_lock_screen() {
    let s = &mut on_sway(Flavour::named("gtk3"));
    s.show(scenes::form());
    let mut locker = s.desktop.command("swaylock");
    let mut locker = locker.args(["--color", "0000ff"]).spawn().expect("the package swaylock");
    wait_until("the lock", || screen(s).at(300, 300) == [0, 0, 255]);
    s.call("Type", json!({"text": "a"})).refused("DESKTOP_UNAVAILABLE").has("locked");
    s.call("Click", json!({"loc": [300, 300]})).refused("DESKTOP_UNAVAILABLE");
    let check = s.desktop.command(DESKREIN).args(["check", "--only", "keys"]).output().unwrap();
    let said = String::from_utf8([check.stdout, check.stderr].concat()).unwrap();
    assert!(check.status.code() == Some(2) && said.contains("The screen is locked."), "{said}");
    locker.kill().unwrap();
    locker.wait().unwrap();
}

#[test]
fn a_denied_app_is_blank_and_gets_no_click() {
    let s = &mut on_sway(Flavour::named("gtk3"));
    s.show(scenes::canvas());
    let at @ [x, y] = s.app.centre("pad");
    wait_until("the canvas", || screen(s).at(x as u32, y as u32) == scenes::GREEN);
    let mut serve = s.desktop.command(DESKREIN);
    s.server = Client::start(serve.arg("serve").env("DESKREIN_APPS_DENY", "lab-gtk3"));
    let picture = s.ok("Screenshot", json!({})).has("flat grey");
    assert_eq!(picture.image().pixels().find(scenes::GREEN), None);
    s.call("Click", json!({"loc": at})).refused("POLICY_DENIED");
    s.app.expect_nothing();
}

#[test]
fn check_passes() {
    let desktop = Desktop::start_on(Some(Compositor::Sway), SMALL).unwrap();
    let mut check = desktop.command(DESKREIN);
    check.args(["check", "--patience", "40"]).env("DESKREIN_HOME", desktop.folder().join("state"));
    let output = check.output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    println!("{text}");
    assert!(output.status.success() && text.contains("PASS  windows") && !text.contains("SKIP "));
}
