//! `--desktop private` and `nested`: a desktop that the server starts, and takes with it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use deskrein_lab::{Person, Program, Scratch, wait_for, wait_until};

use crate::stage::*;

/// A user with no display and no bus, who has nothing but a home.
struct Bare(Scratch);

impl Bare {
    fn new() -> Self {
        Self(Scratch::new().unwrap())
    }

    fn command(&self) -> Command {
        let mut command = Command::new(DESKREIN);
        command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.env("HOME", self.0.path()).env("TMPDIR", self.0.path()).process_group(0);
        self.0.adopt(&mut command);
        command
    }

    fn serve(&self) -> Client {
        Client::start(self.command().args(["serve", "--desktop", "private"]))
    }

    /// The id of each of their processes, and the first word of its command line.
    fn processes(&self) -> Vec<(String, String)> {
        let home = format!("HOME={}", self.0.path().display());
        let own = |entry: fs::DirEntry| {
            let read = |name| fs::read_to_string(entry.path().join(name)).ok();
            read("environ")?.split('\0').find(|variable| *variable == home)?;
            let program = read("cmdline")?.split('\0').next()?.to_owned();
            Some((entry.file_name().into_string().ok()?, program))
        };
        fs::read_dir("/proc").unwrap().flatten().filter_map(own).collect()
    }

    fn process(&self, program: &str) -> String {
        let find = || self.processes().into_iter().find(|(_, own)| own == program);
        wait_for(program, find).0
    }

    fn await_all(&self, programs: &[&str]) {
        programs.iter().for_each(|program| drop(self.process(program)));
    }

    /// Their processes, and the folders of their desktops.
    fn traces(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap().flatten();
        let folders = entries.map(|entry| entry.file_name().display().to_string());
        let programs = self.processes().into_iter().map(|(_, program)| program);
        folders.filter(|name| name.starts_with("deskrein-")).chain(programs).collect()
    }
}

#[track_caller]
fn shell(server: &Client, command: &str) -> Reply {
    server.call("Shell", json!({"command": command})).ok()
}

#[track_caller]
fn variable(server: &Client, name: &str) -> String {
    let reply = shell(server, &format!("echo \"<${name}>\""));
    reply.text.split(['<', '>']).nth(1).expect(&reply.text).to_owned()
}

/// Leaves a `sleep` that has no parent, session or variable to tell where it came from.
fn detach_a_sleeper(server: &Client, first: &str) {
    let script = format!("{first}; env -i HOME=\"$HOME\" setsid -f sleep 600");
    let launch =
        json!({"mode": "launch_executable", "executable": "/bin/sh", "args": ["-c", script]});
    server.call("App", launch).ok();
}

#[test]
fn with_no_display_a_file_is_edited_in_mousepad_and_nothing_is_left() {
    let user = Bare::new();
    let (file, line) = (user.0.path().join("Größe 1.txt"), "Größe 日本 😀, saved.");
    fs::write(&file, "old").unwrap();
    let mut server = user.serve();
    assert!(server.greeting()["instructions"].as_str().unwrap().contains("starts empty"));

    let open =
        json!({"mode": "launch_executable", "executable": "/usr/bin/mousepad", "args": [file]});
    server.call("App", open).ok();
    server
        .call("WaitFor", json!({"condition": "active_window", "text": "1.txt", "timeout": 35}))
        .ok();
    let editor = server.call("Snapshot", json!({})).ok().has("\"old\"").ref_of("textbox");
    server.call("Type", json!({"ref": editor, "text": line, "clear": true})).ok();
    server.call("Shortcut", json!({"shortcut": "ctrl+s"})).ok();
    wait_until("the file", || fs::read_to_string(&file).is_ok_and(|saved| saved == line));
    assert_eq!(server.call("Screenshot", json!({})).ok().image().size(), (1280, 800));

    detach_a_sleeper(&server, "trap '' TERM");
    user.await_all(&["Xvfb", "openbox", "/usr/bin/mousepad", "sleep"]);
    assert!(server.close().success(), "{}", server.stderr());
    assert_eq!(user.traces(), [""; 0]);
    assert!(!user.0.path().join(".config/Mousepad").exists(), "the user's settings were used");
}

#[test]
fn whichever_process_is_killed_nothing_is_left() {
    let user = Bare::new();
    for victim in
        ["the client's group", "each deskrein", "desktop-warden", "deskrein-private", "Xvfb"]
    {
        let mut server = user.serve();
        detach_a_sleeper(&server, ":");
        server.call("Shell", json!({"command": "exec tail -f /dev/null", "background": true})).ok();
        let socket = variable(&server, "DISPLAY").replace(':', "/tmp/.X11-unix/X");
        user.await_all(&["sleep", "tail"]);

        let is_deskrein = |pid: &String| {
            fs::read_to_string(format!("/proc/{pid}/comm")).is_ok_and(|name| name == "deskrein\n")
        };
        let pids: Vec<_> = match victim {
            "the client's group" => vec![format!("-{}", server.pid())],
            "each deskrein" => {
                user.processes().into_iter().map(|(pid, _)| pid).filter(is_deskrein).collect()
            }
            program => vec![user.process(program)],
        };
        // It fails if one has followed another before its turn.
        Command::new("kill").args(["-KILL", "--"]).args(pids).status().unwrap();
        assert!(!server.wait_for_exit().success());
        wait_until(&format!("the end of all after {victim}"), || user.traces().is_empty());
        // Another test's desktop may have the number by now.
        let is_free = || !Path::new(&socket).exists() || UnixStream::connect(&socket).is_ok();
        wait_until("the display's socket to go", is_free);
        if victim == "Xvfb" {
            // The window manager may be the first to be missed.
            let told = || server.stderr().contains("has ended, and the private desktop with it");
            wait_until("the reason", told);
        }
    }
}

/// A Chromium that can resolve no name.
fn browser_in(folder: &Path) -> PathBuf {
    let (path, script) = (
        folder.join("browser"),
        "#!/bin/sh\nexec chromium --no-sandbox --test-type --no-first-run --disable-gpu \
         --disable-background-networking --disable-component-update --password-store=basic \
         '--host-resolver-rules=MAP * ~NOTFOUND' \"$@\"\n",
    );
    fs::write(&path, script).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    path
}

#[test]
fn nothing_opens_on_the_persons_screen_but_the_questions_for_them() {
    let desktop = Desktop::start(SMALL).unwrap();
    let (home, person) = (desktop.home(), Person::new(&desktop));
    let (browser, state) = (browser_in(&home), home.join("state"));
    fs::create_dir(&state).unwrap();
    fs::write(state.join("config.toml"), "[limits]\nconfirm = ['delete']\n").unwrap();
    fs::write(home.join("page.html"), "<title>The agent's page</title>").unwrap();
    // One finds its first instance by the bus, the other by a socket in its profile.
    let _editor = Program::start(&desktop, "mousepad", &[]).unwrap();
    let _browser = Program::start(&desktop, browser.to_str().unwrap(), &["about:blank"]).unwrap();
    let titles = || Vec::from_iter(desktop.windows().into_iter().map(|window| window.title));
    wait_until("their page", || titles().iter().any(|title| title.contains("about:blank")));
    let before = (titles(), person.pointer());

    let deskrein = || {
        let mut command = desktop.command(DESKREIN);
        command.env("DESKREIN_HOME", &state).env("DESKREIN_BROWSER", &browser);
        command
    };
    let mut server = Client::start(deskrein().args(["--desktop", "private"]));
    let shows = |title: &str| {
        let wait = json!({"condition": "window_title", "text": title, "timeout": 35});
        server.call("WaitFor", wait).ok();
    };
    server.call("App", json!({"mode": "list"})).ok().lacks("Mousepad");
    server.call("App", json!({"name": "Mousepad"})).ok().has("Mousepad");
    server.call("Move", json!({"loc": [17, 19]})).ok();
    server.call("Shell", json!({"command": "./browser page.html", "background": true})).ok();
    shows("The agent's page");
    server.call("Browser_Connect", json!({"launch": true})).ok();
    shows("about:blank");
    assert!(!state.join("browser").exists(), "the profile that their own agents use");
    assert_eq!((titles(), person.pointer()), before);

    let page = home.join("page.html");
    let delete = server.begin("FileSystem", json!({"mode": "delete", "path": page}));
    person.answer(false);
    server.finish(delete).refused("POLICY_DENIED").has("NOT_CONFIRMED");
    assert!(deskrein().arg("pause").output().unwrap().status.success());
    assert!(server.call("Move", json!({"loc": [40, 40]})).has("paused").is_error);
    assert!(deskrein().arg("resume").output().unwrap().status.success());
    server.call("Move", json!({"loc": [40, 40]})).ok();

    assert!(server.close().success());
    wait_until("their windows alone", || titles() == before.0);
}

#[test]
fn a_nested_desktop_is_a_window_and_ends_when_that_is_closed() {
    let desktop = Desktop::start(SMALL).unwrap();
    let person = Person::new(&desktop);
    person.move_to([1270, 790]);
    let flags = ["--desktop", "nested", "--desktop-size", "640x480"];
    let mut server = Client::start(desktop.command(DESKREIN).args(flags));
    shell(&server, "xsetroot -solid '#12c456'");
    wait_for("its background on their screen", || person.screen().find([0x12, 0xc4, 0x56]));
    server.call("App", json!({"name": "Mousepad"})).ok();
    server.call("Type", json!({"role": "textbox", "text": "Größe"})).ok();
    wait_until("the edit", || shell(&server, "wmctrl -l").text.contains("*Untitled"));
    assert_eq!(server.call("Screenshot", json!({})).ok().image().size(), (640, 480));
    assert_eq!(person.pointer(), [1270, 790]);
    person.press("ctrl+alt+shift+space");
    let state = || server.call("ControlStatus", json!({})).ok().json()["state"].take();
    wait_until("the person to have control", || state() == "user");

    let [window] = desktop.windows().try_into().unwrap();
    assert_eq!(window.title.trim(), "deskrein");
    let folder = variable(&server, "DESKREIN_PRIVATE_DESKTOP");
    desktop.run("wmctrl", &["-ic", &window.id.to_string()]).unwrap();
    server.wait_for_exit();
    assert!(!Path::new(&folder).exists());
}

#[test]
fn calls_from_a_shell_share_one_private_desktop() {
    let user = Bare::new();
    let call = |args: &[&str]| {
        let mut command = user.command();
        let output = command.env("DESKREIN_DESKTOP", "private").arg("call").args(args).output();
        let output = output.unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    call(&["Move", "loc=17,19"]);
    assert!(call(&["Shell", "command=xdotool getmouselocation"]).contains("x:17 y:19"));
    call(&["--stop"]);
    wait_until("the end of all", || user.traces().is_empty());
}

#[test]
fn what_is_missing_is_named_and_nothing_is_left() {
    let user = Bare::new();
    let refusal = |command: &mut Command| {
        let output = command.stdin(Stdio::null()).output().unwrap();
        assert_eq!((output.status.code(), user.traces()), (Some(2), vec![]), "{output:?}");
        String::from_utf8(output.stderr).unwrap()
    };
    let said = refusal(user.command().env("PATH", user.0.path()).arg("--desktop=private"));
    assert!(said.contains("needs Xvfb, dbus-daemon, dbus-send, openbox."), "{said}");
    assert!(said.contains("xvfb") && said.trim().trim_end_matches('.').ends_with(" openbox"));
    let said = refusal(user.command().arg("--desktop=nested"));
    assert!(said.contains("DISPLAY is not set"), "{said}");
    let said = refusal(user.command().args(["--desktop=private", "--desktop-size=9x9"]));
    assert!(said.contains("like 1280x800"), "{said}");
}
