//! Reading: pages, very large files, images and other data.

use std::io::{Seek, SeekFrom, Write};

use super::*;

#[test]
fn a_page_has_the_lines_that_programs_parse() {
    let desk = Desk::new();
    desk.put("a.txt", "one\ntwo\nthree");
    let heading = format!("File: {}\n", desk.at("a.txt").display());
    let read = |page| desk.fs("read", "a.txt", page).ok().text;
    assert_eq!(read(json!({})), format!("{heading}one\ntwo\nthree"));
    assert_eq!(
        read(json!({"offset": "2", "limit": 1})),
        format!("{heading}Lines 2-2 of 3:\ntwo\n")
    );
    assert_eq!(read(json!({"offset": -9})), format!("{heading}Lines 1-3 of 3:\none\ntwo\nthree"));
    assert_eq!(read(json!({"offset": 4})), format!("{heading}No lines from 4 on: the file has 3."));
}

#[test]
fn following_the_markers_gives_every_character_once() {
    let desk = Desk::new();
    let lines: String = (0..3000).map(|number| format!("line {number} é\n")).collect();
    let text = format!("{lines}{}\nafter\n", "a😀日".repeat(9000));
    let utf16: Vec<u8> =
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for stored in [text.replace('\n', "\r\n").into_bytes(), utf16] {
        desk.put("long", stored);
        let (mut page, mut whole) = (json!({}), String::new());
        loop {
            let reply = desk.fs("read", "long", page).ok();
            assert!(reply.text.len() < 29_000);
            let body = reply.text.splitn(3, '\n').nth(2).unwrap();
            if let Some((part, _)) = body.split_once("\n[cut within the line;") {
                whole += part;
                page = json!({"offset": reply.after("offset="), "skip_bytes": reply.after("skip_bytes=")});
            } else if let Some((part, _)) = body.split_once("[cut;") {
                whole += part;
                page = json!({"offset": reply.after("offset=")});
            } else {
                whole += body;
                break;
            }
        }
        assert!(whole == text);
    }
}

#[test]
fn both_ends_of_a_huge_file_are_read_without_its_middle() {
    let desk = Desk::new();
    // The hole takes no room, except on NTFS, where it is filled.
    let length: u64 = if cfg!(windows) { 100 << 20 } else { 64 << 30 };
    desk.put("huge.log", "start\n".repeat(2000));
    let mut file = fs::File::options().write(true).open(desk.at("huge.log")).unwrap();
    file.seek(SeekFrom::Start(length)).unwrap();
    file.write_all(b"\nnext to last\nlast\n").unwrap();
    desk.fs("read", "huge.log", json!({"offset": -2}))
        .has("Lines -2 to -1")
        .has(":\nnext to last\nlast\n");
    desk.fs("read", "huge.log", json!({"limit": 2})).has("Lines 1-2 of").has(":\nstart\nstart\n");
    desk.fs("edit", "huge.log", json!({"old_text": "last", "new_text": ""})).refused("TOO_LARGE");
    desk.fs("write", "huge.log", json!({"content": "more\n", "append": true})).ok();
    assert_eq!(file.metadata().unwrap().len(), length + 24);
    desk.undo().ok();
    assert_eq!(file.metadata().unwrap().len(), length + 19);
}

#[test]
fn an_image_comes_back_upright_whatever_its_name() {
    let desk = Desk::new();
    for (format, bytes) in [
        ("PNG", &include_bytes!("images/flag.png")[..]),
        ("JPEG", include_bytes!("images/flag.jpg")),
        ("GIF", include_bytes!("images/flag.gif")),
        ("WebP", include_bytes!("images/flag.webp")),
        ("BMP", include_bytes!("images/flag.bmp")),
    ] {
        desk.put("picture.txt", bytes);
        let reply =
            desk.fs("read", "picture.txt", json!({})).ok().has(&format!("{format} image, 18x8"));
        let pixels = reply.image().pixels();
        let corner = if format == "PNG" { [255; 3] } else { [0, 0, 255] };
        for (x, y, colour) in
            [(1, 1, [255_u8, 0, 0]), (16, 1, [0, 255, 0]), (1, 6, [0, 0, 255]), (17, 7, corner)]
        {
            let near = pixels.at(x, y).iter().zip(colour).all(|(a, b)| a.abs_diff(b) < 12);
            assert!(near, "{format} has {:?} at {x},{y}", pixels.at(x, y));
        }
        for end in [12, 40, bytes.len() / 2] {
            desk.put("cut", &bytes[..end]);
            desk.fs("read", "cut", json!({})).ok();
        }
    }
    desk.put("wide.png", include_bytes!("images/wide.png"));
    let reply = desk.fs("read", "wide.png", json!({})).has("3200x100").has("shown at 1568x49");
    assert_eq!(reply.image().size(), (1568, 49));
}

#[test]
fn what_is_not_text_is_named_and_not_edited() {
    let desk = Desk::new();
    desk.put("a.pdf", "%PDF-1.7\nobj");
    desk.put("a.docx", b"PK\x03\x04\x14\0obj");
    desk.put("cut.png", &include_bytes!("images/flag.png")[..60]);
    desk.put("empty", "");
    desk.fs("read", "a.pdf", json!({})).ok().has("Binary data (PDF document), 12 B").lacks("obj");
    desk.fs("read", "a.docx", json!({})).has("Office document");
    desk.fs("read", "cut.png", json!({})).has("cannot be shown");
    desk.fs("read", "empty", json!({})).has("[empty file]");
    desk.fs("edit", "a.docx", json!({"old_text": "obj", "new_text": ""})).refused("INVALID_ARGS");
    desk.fs("read", "", json!({})).refused("INVALID_ARGS").has("mode=list");
    desk.fs("read", "a.dcox", json!({})).refused("NOT_FOUND").has("\"a.docx\"");
}

#[cfg(target_os = "linux")]
#[test]
fn a_pipe_is_refused_and_a_file_without_a_length_is_read() {
    let desk = Desk::new();
    assert!(Command::new("mkfifo").arg(desk.at("pipe")).status().unwrap().success());
    desk.fs("read", "pipe", json!({})).refused("INVALID_ARGS");
    desk.fs("write", "pipe", json!({"content": "x"})).refused("INVALID_ARGS");
    desk.fs("copy", "pipe", json!({"destination": "copy"})).refused("IO_ERROR");
    desk.fs("search", "", json!({"content": "x"})).has("No matches");
    desk.client
        .call("FileSystem", json!({"mode": "read", "path": "/proc/self/status"}))
        .has("Name:\tdeskrein");
}

#[test]
fn info_has_the_lines_that_programs_parse() {
    let desk = Desk::new();
    desk.put("d/a.ini", "\u{feff}x\r\n".repeat(300));
    let time = std::time::UNIX_EPOCH + std::time::Duration::from_millis(1_000_000_000_900);
    fs::File::options().write(true).open(desk.at("d/a.ini")).unwrap().set_modified(time).unwrap();
    desk.fs("info", "d/a.ini", json!({"encoding": "utf-8", "recursive": "false"}))
        .has("\nType: File\nSize: 1.8 KB (1,800 bytes)\nCreated: ")
        .has("\nModified: 2001-09-09 01:46:40 UTC\n")
        .has("\nRead-only: False\nExtension: .ini\nEncoding: utf-8-bom, CRLF");
    desk.fs("info", "d", json!({})).has("Type: Directory").has("Contents: 1 files, 0 directories");
}
