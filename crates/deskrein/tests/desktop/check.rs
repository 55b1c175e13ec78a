//! `deskrein check`, run as a person runs it, beside an app of theirs.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use deskrein_lab::ClientOptions;

use crate::stage::*;

/// The checks that cannot run under the lab's Wine, each with a part of its reason.
const WINE_LACKS: &[(&str, &str)] = &[
    ("menus", "menus to another process"),
    ("uia", "no control patterns"),
    ("browser", "Chrome"),
    ("ocr", "Ocr"),
];

/// A desktop on which a person has a state folder and a folder for temporary files.
struct Machine {
    desktop: Desktop,
    temporary: PathBuf,
}

impl Machine {
    fn new() -> Self {
        let desktop = Desktop::start(SMALL).unwrap();
        let temporary = desktop.folder().join("t é");
        fs::create_dir(&temporary).unwrap();
        fs::create_dir(desktop.folder().join("state")).unwrap();
        Self { desktop, temporary }
    }

    fn deskrein(&self, args: &str) -> Command {
        let mut command = self.desktop.command(DESKREIN);
        command.args(args.split(' ')).current_dir(self.desktop.folder());
        command.env("DESKREIN_HOME", self.desktop.folder().join("state"));
        command.env("TMPDIR", &self.temporary).env("TMP", &self.temporary);
        command
    }

    fn configure(&self, settings: &str) {
        fs::write(self.desktop.folder().join("state/config.toml"), settings).unwrap();
    }

    /// Runs a check that must end with `status`, and gives its text and its JSON.
    #[track_caller]
    fn check(&self, args: &str, status: i32) -> (String, Value) {
        let args = format!("check --json report.json {args}");
        let text = ended_with(self.deskrein(args.trim()).output().unwrap(), status);
        (text, self.report())
    }

    fn report(&self) -> Value {
        let stored = fs::read(self.desktop.folder().join("report.json")).unwrap();
        serde_json::from_slice(&stored).unwrap()
    }

    /// Asserts that a check does not start, for a reason that says `part`.
    #[track_caller]
    fn refuses(&self, part: &str) {
        let (text, report) = self.check("", 2);
        assert!(text.starts_with("Nothing was checked.") && text.contains(part), "{text}");
        assert_eq!((&report["ending"], &report["checks"]), (&json!("refused"), &json!([])));
    }

    /// The person's own app, with controls named as the fixture's are.
    fn open_app(&self, scene: Vec<Value>) -> Fixture {
        let mut app = Fixture::start(&self.desktop, &Flavour::all()[0]);
        app.show(&scene);
        app
    }

    fn folders_left(&self) -> Vec<PathBuf> {
        let all = fs::read_dir(&self.temporary).unwrap().map(|entry| entry.unwrap().path());
        all.filter(|path| path.is_dir()).collect()
    }
}

#[track_caller]
fn ended_with(output: Output, status: i32) -> String {
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    println!("{text}");
    assert_eq!(output.status.code(), Some(status));
    text
}

/// The names of the checks that have this status.
fn named<'a>(report: &'a Value, status: &str) -> Vec<&'a str> {
    let checks = report["checks"].as_array().unwrap().iter();
    checks.filter(|it| it["status"] == status).map(|it| it["name"].as_str().unwrap()).collect()
}

#[test]
fn it_passes_and_leaves_all_else_as_it_was() {
    let machine = Machine::new();
    let mut theirs = machine.open_app(scenes::form());
    let copier = serve(&machine.desktop);
    let copied = json!({"mode": "set", "html": "<b>Recipe</b>", "text": "Recipe alone"});
    copier.call("Clipboard", copied).ok();
    let (text, report) = machine.check("--patience 40", 0);
    copier.call("Clipboard", json!({"mode": "get"})).has("Recipe alone");
    copier.call("Clipboard", json!({"mode": "get", "format": "html"})).has("<b>Recipe</b>");
    assert!(!text.contains("Recipe") && !report.to_string().contains("Recipe"));

    let under_wine = !report["system"]["wine"].is_null();
    let lacking: &[(&str, &str)] = if under_wine { WINE_LACKS } else { &[] };
    assert_eq!(named(&report, "SKIP").len(), lacking.len());
    for (name, reason) in lacking {
        let skipped = text.lines().find(|line| line.starts_with(&format!("SKIP  {name} ")));
        assert!(skipped.is_some_and(|line| line.contains(reason)), "{name}: {skipped:?}");
    }
    assert_eq!((&report["version"], &report["ending"]), (&json!(1), &json!("finished")));
    let listed = ended_with(machine.deskrein("check --list").output().unwrap(), 0);
    assert_eq!(named(&report, "PASS").len() + lacking.len(), listed.lines().count());
    for check in report["checks"].as_array().unwrap().iter().filter(|it| it["status"] == "PASS") {
        assert!(check["evidence"][0].is_string() && check["reply_bytes"] != 0, "{check}");
        assert!(text.contains(&format!("\nPASS  {} ", check["name"].as_str().unwrap())));
    }
    theirs.expect_nothing();
    assert_eq!(machine.folders_left(), [] as [PathBuf; 0]);
}

#[test]
fn an_app_of_the_persons_that_lies_in_the_way_gets_nothing() {
    let machine = Machine::new();
    let sheet =
        scenes::control("canvas", "sheet", "Pad", [0, 0, 900, 700], json!({"colour": [9, 9, 200]}));
    let mut window = scenes::window("main", "Diary", [10, 40, 900, 700], vec![sheet]);
    window["on_top"] = true.into();
    let mut theirs = machine.open_app(vec![window]);
    let (text, report) = machine.check("--only click --keep-fixtures", 1);
    assert!(text.contains("off limits") && !report.to_string().contains("Diary"), "{report}");
    theirs.expect_nothing();

    let [kept] = &machine.folders_left()[..] else { panic!("no folder was kept") };
    assert!(fs::read_to_string(kept.join("click/calls.txt")).unwrap().contains("POLICY_DENIED"));
    let picture = deskrein_lab::Image::from_bytes(fs::read(kept.join("click/screen.png")).unwrap());
    assert_eq!(picture.pixels().find([9, 9, 200]), None, "their app shows in the picture");
}

#[test]
fn the_persons_settings_hold_for_it() {
    let machine = Machine::new();
    ended_with(machine.deskrein("pause").output().unwrap(), 0);
    machine.refuses("paused");
    ended_with(machine.deskrein("resume").output().unwrap(), 0);
    machine.configure("[limits]\nread_only = true");
    machine.refuses("read_only");

    // It is known as the program that started it, which is this test.
    let caller = std::env::current_exe().unwrap().file_stem().unwrap().display().to_string();
    machine.configure("[control]\napprove_callers = true");
    machine.refuses(&format!("not approved \"{caller}\""));
    ended_with(machine.deskrein(&format!("agents allow {caller}")).output().unwrap(), 0);
    assert_eq!(named(&machine.check("--only FILES", 0).1, "PASS"), ["files"]);

    machine.configure("[tools]\nexclude = ['Shell']\n[limits]\nfolders = ['~/elsewhere']");
    let (text, report) = machine.check("--only files,shell", 2);
    assert_eq!(named(&report, "SKIP"), ["shell", "files"]);
    assert!(text.contains("is switched off") && text.contains("[limits] folders"));
}

#[test]
fn it_gives_way_to_an_agent_at_work_but_not_to_one_that_has_gone() {
    let machine = Machine::new();
    let settings = "[control]\npolicy = 'balanced'";
    machine.configure(settings);
    let start = || {
        let options = ClientOptions { isolated: false, ..Default::default() };
        Client::start_with(&mut machine.deskrein("serve"), options)
    };
    let copy = json!({"tool": "Clipboard", "mode": "set", "text": "theirs"});
    // The first stays, and so does the control host.
    let (idle, agent) = (start(), start());
    let _busy = agent.begin("Batch", json!({"steps": [copy, {"tool": "Wait", "duration": 300}]}));
    let state = || idle.call("ControlStatus", json!({})).ok().json()["state"].clone();
    deskrein_lab::wait_until("the agent to be at work", || state() == "ai");
    machine.refuses("An agent is at work");
    // Waiting would not help against this, so it is told first.
    machine.configure("[limits]\nread_only = true");
    machine.refuses("read_only");
    machine.configure(settings);
    drop(agent);
    for _ in 0..2 {
        assert_eq!(named(&machine.check("--only files", 0).1, "PASS"), ["files"]);
    }
}

#[test]
fn bad_arguments_are_named_before_anything_runs() {
    let folder = tempfile::tempdir().unwrap();
    for (args, said) in [
        (["--only", "click,typnig"], "Did you mean typing?"),
        (["--toolkit", "motif"], "Unknown toolkit"),
        (["--patience", "0"], "--patience"),
        (["--json", "no/such/folder.json"], "folder.json"),
    ] {
        let mut command = headless();
        command.arg("check").args(args).current_dir(&folder).env("DESKREIN_HOME", folder.path());
        let text = ended_with(command.output().unwrap(), 2);
        assert!(text.contains(said) && !text.contains("checked"));
    }
}

#[cfg(target_os = "linux")]
mod x11 {
    use std::io::{BufRead, BufReader};
    use std::os::unix::process::CommandExt;
    use std::process::{Child, Stdio};

    use deskrein_check::{LOAN_COMMAND, LOAN_DONE};
    use deskrein_lab::{wait_for, wait_until};
    use rustix::process::{Pid, Signal, kill_process_group};

    use super::*;

    /// Another X client, which runs `calls` of Xlib and stays until it is dropped.
    struct Bystander(Child);

    impl Bystander {
        fn start(machine: &Machine, calls: &str) -> Self {
            let script = format!(
                "from ctypes import *\nx = CDLL('libX11.so.6')\nx.XOpenDisplay.restype = c_void_p\n\
                 d = c_void_p(x.XOpenDisplay(None))\nroot = c_ulong(x.XDefaultRootWindow(d))\n\
                 none = c_ulong(0)\n{calls}\nx.XSync(d, 0)\nprint('ready', flush=True)\ninput()"
            );
            let mut python = machine.desktop.command("/usr/bin/python3");
            python.args(["-c", &script]).stdin(Stdio::piped()).stdout(Stdio::piped());
            let mut child = python.spawn().unwrap();
            let said = BufReader::new(child.stdout.as_mut().unwrap()).lines().next();
            assert_eq!(said.unwrap().unwrap(), "ready");
            Self(child)
        }
    }

    impl Drop for Bystander {
        fn drop(&mut self) {
            let _ = self.0.kill();
            let _ = self.0.wait();
        }
    }

    #[test]
    fn it_fails_when_input_is_dropped() {
        let machine = Machine::new();
        // This client takes the whole pointer and the Q key, and the server is not told.
        let grabs = "assert x.XGrabPointer(d, root, 0, 0, 1, 1, none, none, none) == 0\n\
            x.XGrabKey(d, x.XKeysymToKeycode(d, c_ulong(ord('q'))), 1 << 15, root, 0, 1, 1)";
        let _thief = Bystander::start(&machine, grabs);
        let (text, report) = machine.check("--only click,typing,files --patience 1", 1);
        assert_eq!(named(&report, "FAIL"), ["click", "typing"]);
        assert_eq!(named(&report, "PASS"), ["files"]);
        assert!(text.contains("did not report down on pad") && text.contains("1 passed, 2 failed"));
    }

    #[test]
    fn it_does_not_start_on_a_screen_that_nobody_sees() {
        let machine = Machine::new();
        let lock = "w = c_ulong(x.XCreateSimpleWindow(d, root, 0, 0, 1280, 800, 0, none, none))\n\
            unmanaged = (c_long * 15)()\nunmanaged[11] = 1\n\
            x.XChangeWindowAttributes(d, w, c_ulong(1 << 9), unmanaged)\nx.XMapRaised(d, w)";
        let locker = Bystander::start(&machine, lock);
        machine.refuses("locked");
        drop(locker);

        let gnome = "from gi.repository import Gio, GLib\nbus = Gio.bus_get_sync(2)\n\
            def hear(bus, it, incoming):\n \
                if it.get_member() != 'GetActive': return it\n \
                yes = it.new_method_reply()\n \
                yes.set_body(GLib.Variant('(b)', [True]))\n \
                bus.send_message(yes, 0)\n\
            bus.add_filter(hear)\nname = GLib.Variant('(su)', ['org.gnome.ScreenSaver', 0])\n\
            at = 'org.freedesktop.DBus'\n\
            bus.call_sync(at, '/', at, 'RequestName', name, None, 0, -1)";
        let shield = Bystander::start(&machine, gnome);
        machine.refuses("locked, or a screensaver");
        drop(shield);

        machine.desktop.run("xset", &["s", "activate"]).unwrap();
        machine.refuses("A screensaver covers");
        machine.desktop.run("xset", &["s", "reset"]).unwrap();

        let no_display = machine.deskrein("check").env_remove("DISPLAY").output().unwrap();
        assert!(ended_with(no_display, 2).contains("DISPLAY"));
    }

    #[test]
    fn the_clipboard_is_put_back_after_ctrl_c_or_a_kill() {
        let machine = Machine::new();
        let copy = |text: &str| {
            let line = format!("printf {text} | xclip -selection clipboard >/dev/null 2>&1");
            machine.desktop.run("sh", &["-c", &line]).unwrap();
        };
        let holds = |text: &str| {
            // xclip would wait for ever on an owner that ends before it has answered.
            let held = machine.desktop.run("timeout", &["2", "xclip", "-o", "-selection", "c"]);
            held.is_ok_and(|held| held.starts_with(text))
        };
        // The check's Ctrl+V never arrives, so it waits with its own text on the clipboard.
        let grab =
            "x.XGrabKey(d, x.XKeysymToKeycode(d, c_ulong(ord('v'))), 1 << 15, root, 0, 1, 1)";
        let _thief = Bystander::start(&machine, grab);
        copy("mine");
        wait_until("the person's text", || holds("mine"));
        for signal in [Signal::INT, Signal::KILL] {
            let mut command = machine.deskrein("check --only clipboard --patience 40");
            let mut check = command.process_group(0).stdout(Stdio::piped()).spawn().unwrap();
            wait_until("the check's text", || holds("Gr") || check.try_wait().unwrap().is_some());
            if check.try_wait().unwrap().is_some() {
                let said = check.wait_with_output().unwrap().stdout;
                panic!("it ended before {signal:?}: {}", String::from_utf8_lossy(&said));
            }
            kill_process_group(Pid::from_child(&check), signal).unwrap();
            check.wait_with_output().unwrap();
            wait_until("the person's text again", || holds("mine"));
        }
        copy("next");
        wait_until("the holder of the clipboard to end", || processes_of(&machine).is_empty());
    }

    #[test]
    fn a_borrowed_layout_is_put_back_when_its_borrower_is_gone() {
        let machine = Machine::new();
        machine.desktop.run("setxkbmap", &["us,de"]).unwrap();
        let expect_group = |group: u8| {
            let ask = "state = (c_ubyte * 32)()\nx.XkbGetState(d, 0x100, state)";
            Bystander::start(&machine, &format!("{ask}\nassert state[0] == {group}"));
        };
        let mut command = machine.deskrein(&format!("{LOAN_COMMAND} layout"));
        let mut loan = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut said = BufReader::new(loan.stdout.take().unwrap()).lines();
        assert_eq!(said.next().unwrap().unwrap(), LOAN_DONE);
        serve(&machine.desktop).call("App", json!({"mode": "layout", "name": "de"})).ok();
        expect_group(1);
        // This closes its stdin, as any end of the check does.
        assert!(loan.wait().unwrap().success());
        expect_group(0);
    }

    /// The programs that were started with the machine's folder for temporary files.
    fn processes_of(machine: &Machine) -> Vec<String> {
        let mark = format!("TMPDIR={}", machine.temporary.display());
        let processes = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
        let read = |path: PathBuf| {
            String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
        };
        let marked = processes.filter(|process| read(process.join("environ")).contains(&mark));
        marked.map(|process| read(process.join("cmdline"))).collect()
    }

    #[test]
    fn after_ctrl_c_or_a_kill_nothing_is_left() {
        let machine = Machine::new();
        let keymap = || machine.desktop.run("xmodmap", &["-pke"]).unwrap();
        // The first key from XTEST makes its map the one that clients see.
        machine.desktop.run("xdotool", &["key", "shift"]).unwrap();
        let usual = keymap();
        for signal in [Signal::INT, Signal::KILL] {
            let mut command = machine.deskrein("check --only typing,waiting --json report.json");
            let check = command.process_group(0).stdout(Stdio::piped()).spawn().unwrap();
            wait_until("keys that are borrowed for typing", || keymap() != usual);
            assert!(processes_of(&machine).len() > 3 && machine.folders_left().len() == 1);
            // As a terminal does, to the whole group.
            kill_process_group(Pid::from_child(&check), signal).unwrap();
            let output = check.wait_with_output().unwrap();
            if signal == Signal::INT {
                assert!(ended_with(output, 130).contains("Stopped before the end"));
                assert_eq!(machine.report()["ending"], "stopped");
                assert_eq!(machine.folders_left(), [] as [PathBuf; 0]);
            }
            wait_for("its processes to end", || processes_of(&machine).is_empty().then_some(()));
            assert!(machine.desktop.windows().is_empty() && machine.folders_left().is_empty());
            assert!(keymap() == usual, "the keyboard's map has changed");
        }
    }
}
