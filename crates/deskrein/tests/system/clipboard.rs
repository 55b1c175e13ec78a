//! The other app is `xclip` on Linux and PowerShell on Windows.

#![cfg(any(target_os = "linux", windows))]

use std::path::{Path, PathBuf};

use deskrein_lab::{Client, Desktop, Image, Reply, Value, json};

use self::other_app::{copy_files, copy_text, paste, paste_files};
use crate::{SERVER, number_after};

/// Red, green; blue, and a clear pixel.
const PIXELS: [u8; 16] = [255, 0, 0, 255, 0, 255, 0, 255, 0, 0, 255, 255, 0, 0, 0, 0];

fn start() -> (Desktop, Client) {
    let desktop = Desktop::start(Default::default()).unwrap();
    let client = Client::start(desktop.command(SERVER).arg("serve"));
    (desktop, client)
}

fn set(client: &Client, name: &str, value: Value) -> Reply {
    client.call("Clipboard", json!({"mode": "set", name: value}))
}

fn get(client: &Client, format: Option<&str>) -> Reply {
    client.call("Clipboard", json!({"mode": "get", "format": format}))
}

fn write_picture(path: &Path) {
    let mut encoder = png::Encoder::new(std::fs::File::create(path).unwrap(), 2, 2);
    encoder.set_color(png::ColorType::Rgba);
    encoder.write_header().unwrap().write_image_data(&PIXELS).unwrap();
}

#[test]
fn text_goes_both_ways_and_long_text_is_paged() {
    let (desktop, client) = start();
    let text = "Grüße 日本 😀\r\n\t\"$x\"";
    set(&client, "text", text.into()).ok().delivery("delivered_verified").lacks("Grüße");
    assert_eq!(paste(&desktop, "text"), text.as_bytes());

    let long = "é".repeat(20_000) + "end";
    copy_text(&desktop, &long);
    let first = get(&client, None).ok().has("Clipboard content:\néé").lacks("end");
    let offset = number_after(&first, "offset=") as usize;
    let rest = client.call("Clipboard", json!({"mode": "get", "offset": offset})).ok();
    assert_eq!(first.text.matches('é').count(), offset);
    assert_eq!(rest.text, format!("Clipboard content:\n{}end", "é".repeat(20_000 - offset)));
    get(&client, Some("image")).refused("NOT_FOUND").has("It holds text of 20003 characters");
}

#[test]
fn html_comes_with_plain_text_for_apps_that_take_no_markup() {
    let (desktop, client) = start();
    let html = "<p>Tom &amp; <b>Jérôme</b></p>";
    set(&client, "html", html.into()).ok().delivery("delivered_verified");
    assert!(String::from_utf8_lossy(&paste(&desktop, "html")).contains(html));
    assert_eq!(paste(&desktop, "text"), "Tom & Jérôme".as_bytes());
    get(&client, Some("html")).ok().has("Clipboard content (html):\n").has(html);
}

#[test]
fn a_picture_is_set_from_a_file_and_read_as_an_image() {
    let (desktop, client) = start();
    let file = desktop.folder().join("Bild ü.png");
    write_picture(&file);
    set(&client, "image_path", json!(file)).ok().has("an image of 2x2");
    let pasted = Image::from_bytes(paste(&desktop, "image")).pixels();
    assert_eq!(
        [pasted.at(0, 0), pasted.at(1, 0), pasted.at(0, 1)],
        [[255, 0, 0], [0, 255, 0], [0, 0, 255]]
    );

    let seen = get(&client, None).ok().has("Clipboard content (image):").image().pixels();
    assert_eq!([seen.at(0, 0), seen.at(0, 1), seen.at(1, 1)], [[255, 0, 0], [0, 0, 255], [255; 3]]);

    std::fs::write(&file, "no picture").unwrap();
    set(&client, "image_path", json!(file)).refused("INVALID_ARGS").has("is not a PNG or JPEG");
    get(&client, None).ok().has("an image of 2x2");
}

#[test]
fn files_go_both_ways() {
    let (desktop, client) = start();
    let files = ["a b#1.txt", "é.txt"].map(|name| desktop.folder().join(name));
    set(&client, "files", json!(files)).refused("NOT_FOUND").has("a b#1.txt");
    files.iter().for_each(|file| std::fs::write(file, "").unwrap());

    set(&client, "text", "earlier".into()).ok();
    set(&client, "files", json!(files)).ok().has("2 file(s)").delivery("delivered_verified");
    assert_eq!(paste_files(&desktop), files);
    get(&client, None).ok().has("(files):").lacks("earlier");

    copy_files(&desktop, &files[..1]);
    let expected = format!("Clipboard content (files):\n{}", files[0].display());
    assert_eq!(get(&client, Some("files")).ok().text, expected);
}

#[cfg(target_os = "linux")]
#[test]
fn an_empty_clipboard_is_a_result_and_a_missing_display_a_failure() {
    let (_desktop, client) = start();
    get(&client, None).ok().has("Clipboard is empty");
    get(&crate::server(), None).refused("DESKTOP_UNAVAILABLE").has("DISPLAY");
    client.call("Clipboard", json!({"mode": "set"})).refused("INVALID_ARGS").has("needs text");
}

#[cfg(target_os = "linux")]
mod other_app {
    use std::process::Stdio;

    use super::*;

    fn read(desktop: &Desktop, target: &str) -> Vec<u8> {
        let mut xclip = desktop.command("xclip");
        xclip.args(["-o", "-selection", "clipboard", "-t", target]).output().unwrap().stdout
    }

    fn copy(desktop: &Desktop, target: &str, data: &str) {
        let file = desktop.folder().join("copied");
        std::fs::write(&file, data).unwrap();
        let mut xclip = desktop.command("xclip");
        xclip.args(["-selection", "clipboard", "-t", target]).arg(file);
        assert!(xclip.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap().success());
        deskrein_lab::wait_until("xclip to own it", || read(desktop, target) == data.as_bytes());
    }

    pub fn paste(desktop: &Desktop, format: &str) -> Vec<u8> {
        let target = match format {
            "html" => "text/html",
            "image" => "image/png",
            _ => "UTF8_STRING",
        };
        read(desktop, target)
    }

    pub fn paste_files(desktop: &Desktop) -> Vec<PathBuf> {
        let list = String::from_utf8(read(desktop, "text/uri-list")).unwrap();
        assert!(!list.contains([' ', '#']), "{list}");
        let list = list.replace("%20", " ").replace("%23", "#").replace("%C3%A9", "é");
        list.lines().map(|uri| uri.strip_prefix("file://").unwrap().into()).collect()
    }

    pub fn copy_text(desktop: &Desktop, text: &str) {
        copy(desktop, "UTF8_STRING", text);
    }

    pub fn copy_files(desktop: &Desktop, files: &[PathBuf]) {
        let uri = |file: &PathBuf| format!("file://{}\r\n", file.display());
        let list: String = files.iter().map(uri).collect();
        copy(desktop, "text/uri-list", &list.replace(' ', "%20").replace('#', "%23"));
    }
}

#[cfg(windows)]
mod other_app {
    use std::os::windows::process::CommandExt;

    use super::*;

    const CREATE_NO_WINDOW: u32 = 0x0800_0000;

    /// Runs `script` with `input` in the file `$f` and the clipboard class in `$c`; gives that file.
    fn exchange(desktop: &Desktop, input: &str, script: &str) -> Vec<u8> {
        let file = desktop.folder().join("exchanged");
        std::fs::write(&file, input).unwrap();
        let script = format!(
            "$ErrorActionPreference = 'Stop'; Add-Type -AssemblyName System.Windows.Forms; \
             $f = $env:FILE; $c = [Windows.Forms.Clipboard]; {script}"
        );
        let mut pwsh = desktop.command("pwsh");
        pwsh.args(["-NoProfile", "-STA", "-Command", &script]).env("FILE", &file);
        let output = pwsh.creation_flags(CREATE_NO_WINDOW).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        std::fs::read(file).unwrap()
    }

    pub fn paste(desktop: &Desktop, format: &str) -> Vec<u8> {
        let script = match format {
            "html" => "[IO.File]::WriteAllText($f, $c::GetText('Html'))",
            "image" => "[IO.File]::WriteAllBytes($f, $c::GetData('PNG').ToArray())",
            _ => "[IO.File]::WriteAllText($f, $c::GetText())",
        };
        exchange(desktop, "", script)
    }

    pub fn paste_files(desktop: &Desktop) -> Vec<PathBuf> {
        let list =
            exchange(desktop, "", "[IO.File]::WriteAllLines($f, [string[]]$c::GetFileDropList())");
        String::from_utf8(list).unwrap().lines().map(PathBuf::from).collect()
    }

    pub fn copy_text(desktop: &Desktop, text: &str) {
        exchange(desktop, text, "$c::SetText([IO.File]::ReadAllText($f))");
    }

    pub fn copy_files(desktop: &Desktop, files: &[PathBuf]) {
        let list: String = files.iter().map(|file| format!("{}\n", file.display())).collect();
        let script = "$l = [Collections.Specialized.StringCollection]::new(); \
                      $l.AddRange([IO.File]::ReadAllLines($f)); $c::SetFileDropList($l)";
        exchange(desktop, &list, script);
    }
}
