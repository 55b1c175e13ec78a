//! `apps_deny`, `apps_allow` and `exclude_processes`. The other app, "vault", is the same fixture
//! under another program name.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use deskrein_lab::{Image, Pixels, Scratch, Venue};

use crate::session::files_in;
use crate::stage::*;

const RED: [u8; 3] = [200, 40, 40];
const GREY: [u8; 3] = [0x60; 3];

/// A server on `desktop` with this `config.toml`, and its state folder.
pub fn serve_with(desktop: &Desktop, config: &str) -> (Client, Scratch) {
    let state = Scratch::new().unwrap();
    fs::write(state.path().join("config.toml"), config).unwrap();
    (
        Client::start(desktop.command(DESKREIN).arg("serve").env("DESKREIN_HOME", state.path())),
        state,
    )
}

fn vault_program(desktop: &dyn Venue) -> PathBuf {
    desktop.folder().join(format!("vault{}", std::env::consts::EXE_SUFFIX))
}

fn vault_command(desktop: &dyn Venue) -> Command {
    let (usual, program) = ((Flavour::all()[0].command)(desktop), vault_program(desktop));
    if !program.exists() {
        #[cfg(unix)]
        std::os::unix::fs::symlink(usual.get_program(), &program).unwrap();
        #[cfg(windows)]
        fs::copy(usual.get_program(), &program).unwrap();
    }
    let mut command = desktop.command(program.as_ref());
    command.args(usual.get_args());
    command
}

/// Shows the green canvas, and then the vault over its lower right corner.
fn vault(s: &mut Stage) -> Fixture {
    s.show(scenes::canvas());
    let mut vault = Fixture::start(&s.desktop, &Flavour { name: "vault", command: vault_command });
    let controls = vec![
        scenes::control("canvas", "safe", "Safe", [0, 0, 380, 180], json!({"colour": RED})),
        scenes::control("textbox", "code", "Code", [10, 190, 150, 30], json!({"value": "s3cret"})),
        scenes::button("open", "Open", [200, 190]),
    ];
    vault.show(&[scenes::window("main", "Savings", [400, 250, 380, 240], controls)]);
    vault
}

fn screen(server: &Client) -> Pixels {
    server.call("Screenshot", json!({"max_width": 7680})).ok().image().pixels()
}

fn colour(pixels: &Pixels, [x, y]: [i64; 2]) -> [u8; 3] {
    pixels.at(x as u32, y as u32)
}

fn inside(fixture: &mut Fixture, id: &str, from_far_corner: bool) -> [i64; 2] {
    let [x, y, width, height] = fixture.rect(id);
    if from_far_corner { [x + width - 10, y + height - 10] } else { [x + 10, y + 10] }
}

#[test]
fn a_denied_window_is_neither_read_nor_operated() {
    let s = &mut *Stage::any();
    let mut vault = vault(s);
    let (server, _state) = serve_with(&s.desktop, "[limits]\napps_deny = ['Vault.EXE']");
    let hidden = |reply: Reply| reply.lacks("Savings").lacks("s3cret").lacks("\"Open\"");

    let list = hidden(server.call("Snapshot", json!({})).ok()).has("Lab canvas").has("apps_deny");
    let id = list.line("(off limits)").split("id=").nth(1).unwrap().split(' ').next().unwrap();
    hidden(server.call("Snapshot", json!({"window": "*"})).ok()).has("\"Pad\"");
    hidden(server.call("Find", json!({"window": "*", "role": "button"})));
    hidden(server.call("Scrape", json!({"url": "", "use_dom": true})));
    hidden(server.call("Snapshot", json!({"window": "Savin"})).refused("ELEMENT_NOT_FOUND"));
    for text in ["Savin", "s3cr"] {
        let wait =
            json!({"condition": "text_exists", "text": text, "window_name": "*", "timeout": 0.1});
        hidden(server.call("WaitFor", wait).fails("TIMEOUT"));
    }

    let (open, pad) = (vault.centre("open"), inside(&mut s.app, "pad", false));
    let program = vault_program(&s.desktop);
    let calls = [
        ("Snapshot", json!({"window": id})),
        ("Screenshot", json!({"window": id})),
        ("Find", json!({"role": "button"})),
        ("Get", json!({"name": "Code", "property": "value"})),
        ("Is", json!({"name": "Code", "predicate": "enabled"})),
        ("WaitFor", json!({"condition": "text_exists", "text": "s3", "window_name": id})),
        ("Click", json!({"name": "Open"})),
        ("Click", json!({"loc": open})),
        ("Invoke", json!({"name": "Open", "window": id})),
        ("SetValue", json!({"name": "Code", "value": "x"})),
        ("Type", json!({"text": "x"})),
        ("Type", json!({"text": "x", "loc": vault.centre("code")})),
        ("Shortcut", json!({"shortcut": "alt+f4"})),
        ("Scroll", json!({"loc": vault.centre("safe")})),
        ("Move", json!({"from_loc": pad, "loc": vault.centre("safe"), "drag": true})),
        ("App", json!({"mode": "switch", "name": id})),
        ("App", json!({"mode": "close", "name": id})),
        ("App", json!({"mode": "resize", "window_loc": [0, 0]})),
        ("App", json!({"mode": "launch_executable", "executable": program})),
        ("Batch", json!({"steps": [{"tool": "Click", "loc": open}]})),
    ];
    for (tool, arguments) in calls {
        hidden(server.call(tool, arguments).refused("POLICY_DENIED").has("apps_deny"));
    }
    vault.expect_nothing();
    s.app.expect_nothing();
    assert_eq!(vault.state("code")["value"], "s3cret");

    // The app beside it still works, and a change report says no more of the vault than a list.
    vault.send(json!({"do": "after", "ms": 300, "then": [{"do": "close", "id": "main"}]}));
    hidden(server.call("Click", json!({"loc": pad, "expect": "Lab canvas"})).ok());
    s.app.expect("down", "pad");
}

#[test]
fn a_denied_window_is_blank_where_it_shows() {
    let s = &mut *Stage::any();
    let mut vault = vault(s);
    let config =
        "[limits]\napps_deny = ['vault']\n[trace]\nenabled = true\ncapture_screenshots = true";
    let (server, _state) = serve_with(&s.desktop, config);
    let (overlap, beyond) = (inside(&mut vault, "safe", false), inside(&mut vault, "safe", true));
    deskrein_lab::wait_until("the vault to be drawn", || {
        colour(&screen(&s.server), overlap) == RED
    });

    let pixels = screen(&server);
    assert_eq!([overlap, beyond].map(|point| colour(&pixels, point)), [GREY; 2]);
    assert_eq!(colour(&pixels, inside(&mut s.app, "pad", false)), scenes::GREEN);
    let region = [overlap[0] - 50, overlap[1] - 50, beyond[0], beyond[1]];
    for (tool, arguments) in [
        ("Screenshot", json!({"region": region})),
        ("Screenshot", json!({"display": [0], "image_format": "jpeg"})),
        ("Screenshot", json!({"window": "Lab canvas"})),
        ("Snapshot", json!({"use_vision": true})),
    ] {
        assert_eq!(server.call(tool, arguments).ok().image().pixels().find(RED), None, "{tool}");
    }

    server.call("App", json!({"mode": "switch", "name": "Lab canvas"})).ok();
    deskrein_lab::wait_until("the canvas to be drawn", || {
        colour(&screen(&server), overlap) == scenes::GREEN
    });
    assert_eq!(colour(&screen(&server), beyond), GREY);
    let mut replay = files_in(&server.home().join("sessions"));
    replay.retain(|path| path.to_string_lossy().ends_with("before.png"));
    let before = Image::from_bytes(fs::read(&replay[0]).unwrap()).pixels();
    assert_eq!((colour(&before, overlap), before.find(RED)), (GREY, None));
}

#[test]
fn a_drag_does_not_drop_on_a_denied_window_that_comes_in_its_way() {
    let s = &mut *Stage::any();
    let mut vault = vault(s);
    let (server, _state) = serve_with(&s.desktop, "[limits]\napps_deny = ['vault']");
    let (from, to) = (inside(&mut s.app, "pad", false), inside(&mut vault, "safe", true));
    vault.send(json!({"do": "close", "id": "main"}));

    let drag =
        server.begin("Move", json!({"from_loc": from, "loc": to, "drag": true, "duration": 2}));
    let down = s.app.expect("down", "pad");
    vault.send(scenes::window("main", "Savings", [400, 250, 380, 240], Vec::new()));
    server.finish(drag).fails("POLICY_DENIED").has("ended where it began");
    assert_eq!(s.app.expect("up", "pad")["at"], down["at"]);
}

#[test]
fn only_allowed_apps_and_their_dialogs_are_reached() {
    let s = &mut *Stage::any();
    let mut vault = vault(s);
    let (server, _state) = serve_with(&s.desktop, "[limits]\napps_allow = ['vault']");
    let pad = inside(&mut s.app, "pad", false);
    server.call("Snapshot", json!({})).ok().has("s3cret").lacks("Lab canvas");
    server.call("Click", json!({"loc": pad})).refused("POLICY_DENIED").has("apps_allow");
    s.app.expect_nothing();
    let safe = inside(&mut vault, "safe", false);
    deskrein_lab::wait_until("the vault to be drawn", || colour(&screen(&server), safe) == RED);
    assert_eq!(colour(&screen(&server), pad), GREY);

    let mut dialog = scenes::window(
        "ask",
        "Sure?",
        [420, 300, 200, 90],
        vec![scenes::button("yes", "Yes", [9, 9])],
    );
    dialog["owner"] = "main".into();
    vault.send(scenes::on_click("open", json!([dialog])));
    server.call("Click", json!({"name": "Open", "expect": "Yes"})).ok();
    let (denying, _state) = serve_with(&s.desktop, "[limits]\napps_deny = ['vault']");
    denying.call("App", json!({"mode": "list"})).ok().has("dialog (off limits)").lacks("Sure?");
    server.call("Click", json!({"name": "Yes"})).ok();
    vault.expect("click", "yes");
}

#[test]
fn an_excluded_process_has_no_tree_but_takes_clicks() {
    let s = &mut *Stage::any();
    let mut vault = vault(s);
    let (server, _state) = serve_with(&s.desktop, "[limits]\nexclude_processes = ['vault.exe']");
    server.call("Snapshot", json!({})).ok().has("Savings").has("exclude_processes").lacks("s3cret");
    server.call("Click", json!({"loc": vault.centre("open")})).ok();
    vault.expect("click", "open");
}

#[cfg(target_os = "linux")]
#[test]
fn a_denied_app_goes_by_its_class_or_launcher_name_and_its_menu_is_blank() {
    let s = &mut *Stage::any();
    s.show(scenes::menus());
    s.ok("Click", json!({"name": "File"}));
    let item = s.ok("Find", json!({"name": "Export"})).point_of("\"Export\"");
    let config = "[limits]\napps_deny = ['LAB GTK3', 'mousepad']";
    let (server, _state) = serve_with(&s.desktop, config);
    assert_eq!(colour(&screen(&server), item), GREY);
    server.call("App", json!({"mode": "list"})).ok().has("popup (off limits)");
    server.call("Click", json!({"loc": item})).refused("POLICY_DENIED");
    server.call("App", json!({"name": "Mousepad"})).refused("POLICY_DENIED");
    s.ok("Shortcut", json!({"shortcut": "esc"}));
    s.app.expect_nothing();
}

#[cfg(target_os = "linux")]
#[test]
fn nothing_shows_through_a_translucent_cover_or_in_a_window_that_is_not_listed() {
    let s = &mut Stage::own(&Flavour::all()[0], SMALL);
    let mut vault = vault(s);
    let (server, _state) = serve_with(&s.desktop, "[limits]\napps_deny = ['vault']");
    let (overlap, beyond) = (inside(&mut vault, "safe", false), inside(&mut vault, "safe", true));
    let run =
        |program, args: &str| s.desktop.run(program, &Vec::from_iter(args.split(' '))).unwrap();
    let [canvas, savings] =
        ["canvas", "Savings"].map(|title| run("xdotool", &format!("search --name {title}")));

    server.call("App", json!({"mode": "switch", "name": "Lab canvas"})).ok();
    let opacity = "_NET_WM_WINDOW_OPACITY";
    run("xprop", &format!("-id {} -f {opacity} 32c -set {opacity} 2000000000", canvas.trim()));
    assert_eq!(colour(&screen(&server), overlap), GREY);

    // Now it is what a tooltip or a notification is: a window that the manager does not know.
    let id = savings.trim();
    run("xdotool", &format!("windowunmap --sync {id}"));
    deskrein_lab::wait_until("the manager to let go", || !run("wmctrl", "-l").contains("Savings"));
    run(
        "xdotool",
        &format!("set_window --overrideredirect 1 {id} windowmap --sync {id} windowraise {id}"),
    );
    deskrein_lab::wait_until("the vault to be drawn", || screen(&s.server).find(RED).is_some());
    server.call("App", json!({"mode": "list"})).ok().lacks("off limits");
    assert_eq!(screen(&server).find(RED), None);
    let point = [beyond[0] - 40, beyond[1] - 60];
    server.call("Click", json!({"loc": point, "button": "right"})).fails("POLICY_DENIED");
    server.call("Scroll", json!({"loc": point})).fails("POLICY_DENIED");
    vault.expect_nothing();
}

#[cfg(target_os = "linux")]
#[test]
fn a_denied_window_is_blank_while_it_moves() {
    let s = &mut *Stage::any();
    let mut vault = vault(s);
    // Only the bare desktop is drawn at once where a window has left.
    s.app.send(json!({"do": "close", "id": "main"}));
    let (server, _state) = serve_with(&s.desktop, "[limits]\napps_deny = ['vault']");
    screen(&server);
    for step in 1..=70 {
        let to = json!({"do": "move", "id": "main", "at": [400 + step * 7, 250 + step * 4]});
        vault.send(json!({"do": "after", "ms": step * 15, "then": [to]}));
    }
    let shots: Vec<Reply> = (0..6).map(|_| server.call("Screenshot", json!({})).ok()).collect();
    for pixels in shots.iter().map(|shot| shot.image().pixels()) {
        let mut points =
            (0..pixels.height).step_by(5).flat_map(|y| (0..pixels.width).map(move |x| (x, y)));
        assert_eq!(points.find(|&(x, y)| pixels.at(x, y) == RED), None);
    }
}
