//! Files as people save them: every encoding, byte order mark and line end.

use super::*;

/// A form's name, a line of text, and how text is stored in that form.
type Form = (&'static str, &'static str, fn(&str) -> Vec<u8>);

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

/// Stores the characters that the samples use, by a table that owes nothing to the product.
fn by_table(text: &str, table: impl Fn(char) -> Vec<u8>) -> Vec<u8> {
    text.chars().flat_map(|c| if c.is_ascii() { vec![c as u8] } else { table(c) }).collect()
}

const WORLD: &str = "Größe 日本 😀 ਊ";
const FORMS: [Form; 11] = [
    ("utf-8", WORLD, |text| text.into()),
    ("utf-8 with mark", WORLD, |text| format!("\u{feff}{text}").into()),
    ("utf-16le with mark", WORLD, |text| utf16(&format!("\u{feff}{text}"), u16::to_le_bytes)),
    ("utf-16be with mark", WORLD, |text| utf16(&format!("\u{feff}{text}"), u16::to_be_bytes)),
    ("utf-16le", WORLD, |text| utf16(text, u16::to_le_bytes)),
    ("utf-16be", WORLD, |text| utf16(text, u16::to_be_bytes)),
    ("utf-32le with mark", WORLD, |text| {
        format!("\u{feff}{text}").chars().flat_map(|c| u32::from(c).to_le_bytes()).collect()
    }),
    ("windows-1252", "Le café de la Größe coûte 5 €", |text| {
        by_table(text, |c| vec![if c == '€' { 0x80 } else { c as u8 }])
    }),
    ("windows-1251", "Привет, это обычный текст на русском", |text| {
        by_table(text, |c| vec![(c as u32 - 0x350) as u8])
    }),
    (
        "windows-1253",
        "Καλημέρα, αυτό είναι ένα απλό κείμενο",
        |text| by_table(text, |c| vec![(c as u32 - 0x2d0) as u8]),
    ),
    ("shift_jis", "これはひらがなだけのぶんしょうです", |text| {
        by_table(text, |c| vec![0x82, (c as u32 - 0x3041 + 0x9f) as u8])
    }),
];

#[test]
fn every_form_is_read_searched_edited_written_and_restored() {
    let desk = Desk::new();
    for (form, line, store) in FORMS {
        for (ends, end) in [("lf", "\n"), ("crlf", "\r\n"), ("cr", "\r")] {
            let name = &format!("Résumé 日本/{form} {ends}.txt");
            let stored = |text: &str| store(&text.replace('\n', end));
            let text = format!("first\n{line}\nlast\n");
            desk.put(name, stored(&text));

            let read = desk.fs("read", name, json!({})).ok();
            assert!(read.text.ends_with(&format!("\n{text}")), "{read}");
            desk.fs("read", name, json!({"offset": -2, "limit": 1}))
                .has(&format!("Lines 2-2 of 3:\n{line}\n"));
            desk.fs("search", name, json!({"content": format!("^{line}$")}))
                .has(&format!(":2: {line}"));

            let edit = json!({"old_text": format!("{line}\nlast"), "new_text": format!("{line}\nnew\n{line}")});
            desk.fs("edit", name, edit).ok().delivery("delivered_verified");
            let edited = format!("first\n{line}\nnew\n{line}\n");
            assert_eq!(desk.bytes(name), stored(&edited), "{name}");
            desk.fs("write", name, json!({"content": format!("{line}\n"), "append": true})).ok();
            assert_eq!(desk.bytes(name), stored(&format!("{edited}{line}\n")), "{name}");
            desk.fs("write", name, json!({"content": format!("{line}\nonly\n")})).ok();
            assert_eq!(desk.bytes(name), stored(&format!("{line}\nonly\n")), "{name}");

            (0..3).for_each(|_| drop(desk.undo().ok()));
            assert_eq!(desk.bytes(name), stored(&text), "{name}");
        }
    }
}

#[test]
fn a_guess_is_called_one_and_a_named_encoding_settles_it() {
    let desk = Desk::new();
    desk.put("dos.txt", b"Gr\x94\xe1e\r\n");
    desk.fs("read", "dos.txt", json!({})).has("(guessed)");
    desk.fs("read", "dos.txt", json!({"encoding": "cp850"})).has("\nGröße\n").lacks("guessed");
    desk.fs("edit", "dos.txt", json!({"old_text": "ö", "new_text": "ü", "encoding": "cp850"})).ok();
    assert_eq!(desk.bytes("dos.txt"), b"Gr\x81\xe1e\r\n");
    desk.fs("read", "dos.txt", json!({"encoding": "klingon"})).refused("INVALID_ARGS");
}

#[test]
fn a_mark_outranks_the_default_that_clients_send() {
    let desk = Desk::new();
    desk.put("log", b"\xff\xfea\0\r\0\n\0");
    desk.fs("read", "log", json!({"encoding": "utf-8"})).has("\na\n");
    desk.fs("write", "log", json!({"content": "b\n", "append": true, "encoding": "utf-8"})).ok();
    assert_eq!(desk.bytes("log"), b"\xff\xfea\0\r\0\n\0b\0\r\0\n\0");
}

#[test]
fn a_write_with_an_encoding_converts_the_file() {
    let desk = Desk::new();
    desk.put("a", b"caf\xe9\r\n");
    desk.fs("write", "a", json!({"content": "café →\n"})).refused("INVALID_ARGS").has("\"→\"");
    desk.fs("edit", "a", json!({"old_text": "caf", "new_text": "→"})).refused("INVALID_ARGS");
    assert_eq!(desk.bytes("a"), b"caf\xe9\r\n");
    desk.fs("write", "a", json!({"content": "café →\n", "encoding": "utf-8"})).ok();
    assert_eq!(desk.text("a"), "café →\n");
}

#[test]
fn an_edit_keeps_stray_bytes_or_is_refused() {
    let desk = Desk::new();
    let with = |word: &str| ["é à ü ñ ".as_bytes(), b"\xff ", word.as_bytes()].concat();
    desk.put("log", with("old"));
    desk.fs("edit", "log", json!({"old_text": "old", "new_text": "née"})).ok();
    assert_eq!(desk.bytes("log"), with("née"));
    desk.put("half a pair", b"\xff\xfe\0\xd8a\0");
    desk.fs("edit", "half a pair", json!({"old_text": "a", "new_text": "b"}))
        .refused("INVALID_ARGS");
    assert_eq!(desk.bytes("half a pair"), b"\xff\xfe\0\xd8a\0");
}

#[test]
fn text_with_a_nul_in_it_is_still_text() {
    let desk = Desk::new();
    desk.put("export.csv", "name,city\nZoë\0,Oslo\n");
    desk.fs("read", "export.csv", json!({})).has("\nZoë\0,Oslo\n");
    desk.fs("edit", "export.csv", json!({"old_text": "Oslo", "new_text": "Tromsø"})).ok();
    assert_eq!(desk.text("export.csv"), "name,city\nZoë\0,Tromsø\n");
}

#[test]
fn accents_far_into_a_file_decide_its_encoding_there() {
    let desk = Desk::new();
    let filler = format!("{}\n", "x".repeat(999)).repeat(1100);
    desk.put("late", [filler.as_bytes(), b"un caf\xe9 cr\xe8me\n"].concat());
    desk.fs("read", "late", json!({"offset": -1})).has("un café crème");
    desk.fs("search", "late", json!({"content": "café"})).has("late:1101: un café crème");
    desk.fs("edit", "late", json!({"old_text": "crème", "new_text": "glacé"})).ok();
    desk.fs("write", "late", json!({"content": "thé\n", "append": true})).ok();
    assert!(desk.bytes("late").ends_with(b"x\nun caf\xe9 glac\xe9\nth\xe9\n"));
}
