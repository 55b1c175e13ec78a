//! `deskrein install` and `uninstall`.

use super::*;

#[test]
fn an_installation_that_could_not_serve_safely_is_refused() {
    let home = Home::new();
    for (line, words) in [
        // A key in this shell's variables would not reach the installed server.
        ("install --public-url https://pc.example", "Run `deskrein auth`"),
        ("install --transport stdio", "stdio"),
        ("install --port 0", "cannot be 0"),
    ] {
        // With no systemctl on PATH, a mistake here installs nothing on Linux.
        let mut command = home.command(line);
        let refusal = output(command.env("DESKREIN_AUTH_KEY", KEY).env("PATH", home.path("")), 2);
        assert!(refusal.contains(words), "{refusal}");
    }
}

/// A port, and the flags of `install` for a server there whose key is in a file with an odd name.
#[cfg(any(target_os = "linux", windows))]
fn installation(home: &Home) -> (std::net::SocketAddr, Command) {
    let (port, file) = (free_port(), home.path("R&D settings.toml"));
    fs::write(&file, format!("[server]\nauth_key = '{KEY}'\n")).unwrap();
    let mut install = home.command(&format!("install --host 127.0.0.1 --port {port} --config"));
    install.arg(file);
    (([127, 0, 0, 1], port).into(), install)
}

#[cfg(any(target_os = "linux", windows))]
fn wait_until_closed(address: std::net::SocketAddr) {
    wait_until("the server to end", || std::net::TcpStream::connect(address).is_err());
}

/// A container has no user manager, so this stands in for systemctl and runs the unit's own lines.
#[cfg(target_os = "linux")]
#[test]
fn the_systemd_unit_runs_a_server_until_it_is_uninstalled() {
    const SYSTEMCTL: &str = r#"#!/bin/sh
unit="$HOME/.config/systemd/user/$4"
case "$*" in
"--user enable --now "*)
    start="env $(sed -n 's/^Environment=//p; s/^ExecStart=//p' "$unit" | tr '\n' ' ')"
    env -u DESKREIN_HOME sh -c "exec $start" >/dev/null 2>&1 &
    echo $! >"$HOME/pid" ;;
"--user disable --now "*) kill "$(cat "$HOME/pid")" ;;
esac
"#;
    let home = Home::new();
    fs::write(home.path("script"), SYSTEMCTL).unwrap();
    // Copied by another process: a file that a thread of ours has open for writing cannot be run.
    output(Command::new("install").args([home.path("script"), home.path("systemctl")]), 0);
    let path = format!("{}:/usr/bin:/bin", home.0.path().display());
    let units = || fs::read_dir(home.path(".config/systemd/user")).unwrap().count();

    let (address, mut install) = installation(&home);
    let said = output(install.env("PATH", &path), 0);
    assert!(said.contains(&format!("http://{address}/mcp")), "{said}");
    Connection::open(address).send(&hello()).is(401);
    assert!(output(&mut install, 2).contains("--force"));
    output(install.arg("--force"), 0);
    Connection::open(address).send(&hello_with(KEY)).is(200);
    assert_eq!(units(), 1);

    assert!(output(home.command("uninstall").env("PATH", &path), 0).contains("removed"));
    wait_until_closed(address);
    assert_eq!(units(), 0);
    assert!(output(home.command("uninstall").env("PATH", &path), 0).contains("not installed"));
}

/// Wine's scheduler keeps tasks but runs none, so there the test starts and ends the action itself.
#[cfg(windows)]
#[test]
fn the_logon_task_runs_a_server_with_no_console_until_it_is_uninstalled() {
    use std::os::windows::process::CommandExt;

    let (home, wine) = (Home::new(), deskrein_check::wine_version().is_some());
    let (address, mut install) = installation(&home);
    let installing = std::thread::spawn(move || output(&mut install, 0));
    let definition = wait_for("the task", || fs::read(home.path("state/task.xml")).ok());
    let units = definition.as_chunks().0.iter().map(|pair| u16::from_le_bytes(*pair));
    let definition = String::from_utf16(&Vec::from_iter(units)).unwrap().replace("&amp;", "&");
    let element = |name: &str| {
        definition.split(&format!("<{name}>")).nth(1).unwrap().split('<').next().unwrap()
    };
    let launcher = element("Command").trim_matches('"');
    let by_hand =
        wine.then(|| Command::new(launcher).raw_arg(element("Arguments")).spawn().unwrap());
    let said = installing.join().unwrap();
    let name = said.split(['.', ' ']).nth(1).unwrap();
    let registered = || PathBuf::from(r"C:\Windows\System32\Tasks").join(name).exists();
    assert!(registered(), "{said}");
    Connection::open(address).send(&hello()).is(401);
    Connection::open(address).send(&hello_with(KEY)).is(200);
    wait_until("the log", || home.read("state/server.log").contains("listening on"));
    let image = fs::read(launcher).unwrap();
    let header = u32::from_le_bytes(image[0x3c..0x40].try_into().unwrap()) as usize;
    assert_eq!(image[header + 92], 2, "IMAGE_SUBSYSTEM_WINDOWS_GUI");

    if let Some(mut launcher) = by_hand {
        launcher.kill().and_then(|()| launcher.wait()).unwrap();
    }
    output(&mut home.command("uninstall"), 0);
    wait_until_closed(address);
    assert!(!registered() && !home.path("state/deskreinw.exe").exists());
}
