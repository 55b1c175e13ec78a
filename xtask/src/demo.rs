//! A real editor, driven through real MCP calls, with the exchange printed.

use std::fs;

use anyhow::{Context, Result, ensure};
use deskrein_lab::{Client, Desktop, DesktopOptions, Reply, Value, json};

use crate::command::Run;
use crate::lab::{Lab, TESTED};

const LINE: &str = "Grüße from deskrein, 日本 😀";

/// Writes a line in the system's text editor, saves it, and checks the file.
pub fn run(lab: &Lab) -> Result<()> {
    ensure!(cfg!(any(target_os = "linux", windows)), "the demo runs on Linux and Windows");
    if Desktop::PRIVATE {
        lab.linux_desktop()?;
    } else {
        eprintln!("The demo opens Notepad on this desktop. Leave the mouse and keyboard alone.");
    }
    lab.cargo().arg("build").args(TESTED).args(["--bin", "deskrein"]).run()?;
    let desktop = Desktop::start(DesktopOptions { size: (1280, 800), ..Default::default() })?;
    let server = Client::start(desktop.command(lab.target.join("debug/deskrein")).arg("serve"));
    println!("Connected over MCP; the server lists {} tools.", server.tools().len());

    let file = desktop.home().join("demo.txt");
    let annotated = if cfg!(windows) {
        fs::write(&file, "")?;
        in_notepad(&server, &file.display().to_string())?
    } else {
        in_mousepad(&server, &file.display().to_string())?
    };

    let saved = fs::read_to_string(&file).context("the editor saved no file")?;
    ensure!(saved.trim_start_matches('\u{feff}') == LINE, "the file holds {saved:?}");
    println!("\nThe file on disk holds: {saved}");
    let image = annotated.image();
    let picture = lab.target.join("demo").with_extension(image.mime.trim_start_matches("image/"));
    fs::write(&picture, &image.bytes)?;
    println!("The annotated screenshot is in {}", picture.display());
    Ok(())
}

fn in_mousepad(server: &Client, file: &str) -> Result<Reply> {
    call(server, "App", json!({"name": "Mousepad"}))?;
    let editor = call(server, "Snapshot", json!({}))?.ref_of("textbox");
    call(server, "Type", json!({"ref": editor, "text": LINE}))?;
    call(server, "Shortcut", json!({"shortcut": "ctrl+s", "expect": "window_title:Save As"}))?;
    call(server, "Type", json!({"text": file, "clear": true}))?;
    let annotated = call(server, "Snapshot", json!({"use_vision": true}))?;
    call(
        server,
        "Click",
        json!({"name": "Save", "role": "button", "expect": "window_title:demo.txt"}),
    )?;
    Ok(annotated)
}

fn in_notepad(server: &Client, file: &str) -> Result<Reply> {
    let windows = std::env::var("SystemRoot").context("SystemRoot is not set")?;
    let notepad = format!(r"{windows}\System32\notepad.exe");
    call(
        server,
        "App",
        json!({"mode": "launch_executable", "executable": notepad, "args": [file]}),
    )?;
    call(server, "WaitFor", json!({"condition": "active_window", "text": "demo"}))?;
    call(server, "Type", json!({"text": LINE}))?;
    call(server, "Shortcut", json!({"shortcut": "ctrl+s"}))?;
    // Notepad shows no sign of having saved that is the same in all its versions.
    deskrein_lab::wait_until("Notepad to save", || {
        fs::metadata(file).is_ok_and(|file| file.len() > 0)
    });
    call(server, "Snapshot", json!({"use_vision": true}))
}

fn call(server: &Client, tool: &str, arguments: Value) -> Result<Reply> {
    println!("\n> {tool} {arguments}");
    let reply = server.call(tool, arguments);
    for line in reply.text.lines() {
        println!("  {line}");
    }
    println!("  ({:.0?})", reply.elapsed);
    ensure!(!reply.is_error, "{tool} failed");
    Ok(reply)
}
