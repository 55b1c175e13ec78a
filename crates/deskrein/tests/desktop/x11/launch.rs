//! Launching apps by their desktop entries and by path.

use std::fs;

use crate::stage::*;

#[test]
fn an_app_is_launched_by_any_of_its_names() {
    let desktop = Desktop::start(SMALL).unwrap();
    let entries = desktop.home().join(".local/share/applications");
    fs::create_dir_all(&entries).unwrap();
    let entry = "[Desktop Entry]\r\nType=Application\r\nName=Ledger Keeper\r\nName[de]=Kassenbücher\r\n\
        GenericName=Bookkeeping\r\nExec=gtk3-demo-application %U\r\n";
    fs::write(entries.join("org.example.Tally.desktop"), entry).unwrap();

    let server = serve(&desktop);
    server.call("App", json!({"mode": "installed"})).ok().has("Ledger Keeper").has("Mousepad");
    server
        .call("App", json!({"mode": "installed", "name": "ledger"}))
        .has("Ledger")
        .lacks("Mousepad");
    for name in
        ["Ledger Keeper", "KASSENBÜCHER", "org.example.Tally", "bookkeeping", "Ledger Keper"]
    {
        let launched = server.call("App", json!({"name": name})).ok();
        let windows = desktop.windows();
        assert_eq!(windows.len(), 1, "{launched}");
        launched.has(&windows[0].title);
        desktop.run("kill", &[&windows[0].pid.to_string()]).unwrap();
        deskrein_lab::wait_until("the app to end", || desktop.windows().is_empty());
    }
}

#[test]
fn an_executable_gets_its_arguments_as_they_are_and_outlives_the_server() {
    let desktop = Desktop::start(SMALL).unwrap();
    let mut server = serve(&desktop);
    let script =
        "echo noise; read -r stolen; printf '%s\\n' \"$@\" > part; mv part args; exec sleep 600";
    let args = ["-c", script, "sh", "two words", "$HOME; *", "é\"'"];
    let launch = |args: Value| json!({"mode": "launch_executable", "executable": "/bin/sh", "args": args, "cwd": desktop.home()});
    let launched = server.call("App", launch(json!(args))).ok().json();
    assert_eq!((&launched["args"], &launched["cwd"]), (&json!(args), &json!(desktop.home())));
    let written =
        deskrein_lab::wait_for("its file", || fs::read_to_string(desktop.home().join("args")).ok());
    assert_eq!(written, "two words\n$HOME; *\né\"'\n");

    server.call("App", launch(json!(r#"["-c", "touch second"]"#))).ok();
    deskrein_lab::wait_until("the second file", || desktop.home().join("second").exists());
    assert!(server.call("App", json!({"mode": "launch_executable", "executable": "sh"})).is_error);

    server.close();
    desktop.run("kill", &["-0", &launched["pid"].to_string()]).expect("the program still runs");
}

#[test]
fn excluding_the_shell_excludes_launching_by_path() {
    let desktop = Desktop::start(SMALL).unwrap();
    let server = Client::start(desktop.command(DESKREIN).args(["--exclude-tools", "Shell"]));
    let launch = json!({"mode": "launch_executable", "executable": "/bin/true"});
    server.call("App", launch).refused("POLICY_DENIED");
}
