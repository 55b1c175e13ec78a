//! `[trace]` and `deskrein trace-export`.

use std::fs;
use std::path::Path;
use std::process::Output;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use deskrein_lab::{Image, Scratch};

use crate::limits::serve_with;
use crate::session::files_in;
use crate::stage::*;

fn export(state: &Path, args: &[&str]) -> (String, String, bool) {
    let mut command = headless();
    command.arg("trace-export").args(args).env("DESKREIN_HOME", state).current_dir(state);
    let Output { status, stdout, stderr } = command.output().unwrap();
    (String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap(), status.success())
}

fn events(lines: &str) -> Vec<Value> {
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn pictures(page: &str) -> Vec<Image> {
    let data = page.split(";base64,").skip(1).map(|rest| rest.split('"').next().unwrap());
    data.map(|data| Image::from_bytes(STANDARD.decode(data).unwrap())).collect()
}

#[test]
fn the_setting_traces_every_call_without_arguments_or_pictures() {
    let s = &mut *Stage::any();
    s.show(scenes::form());
    let folder = Scratch::new().unwrap();
    let traces = folder.path().join("my traces");
    let config = format!("[trace]\nenabled = true\ndirectory = {}", json!(traces));
    let (server, _state) = serve_with(&s.desktop, &config);
    server.call("Session", json!({"mode": "start", "session_id": "job"})).ok();
    server.call("Session", json!({"mode": "end"})).ok();
    server.call("Session", json!({})).ok().has("default trace=true artifacts=false");
    let steps = json!([{"tool": "Type", "name": "PIN", "text": "hunter2"}, {"tool": "Click", "ref": "@e999"}]);
    server.call("Batch", json!({"steps": steps})).fails("STALE_REF");
    let file = &files_in(&traces)[0];
    for path in [file, &traces] {
        let delete = json!({"mode": "delete", "path": path, "recursive": true});
        server.call("FileSystem", delete).refused("POLICY_DENIED");
    }

    let (lines, summary, _) = export(server.home(), &[]);
    assert!(!lines.contains("hunter") && !lines.contains("PIN"), "{lines}");
    assert!(summary.contains("from 1 file(s); 0 bad"), "{summary}");
    let told = |e: &Value| {
        [&e["tool"], &e["event"], &e["type"]].iter().find_map(|v| v.as_str()).unwrap().to_owned()
    };
    let events = events(&lines);
    let told: Vec<String> = events.iter().map(told).collect();
    let expected = "meta session_started Session session_ended Session Session Type Click Batch";
    assert_eq!(told[..9].join(" "), expected);
    assert!(events[7]["error"] == "STALE_REF" && events[7]["pid"] == server.pid(), "{lines}");
    assert!(
        files_in(server.home()).iter().all(|path| path.extension().is_none_or(|it| it != "png"))
    );
}

#[test]
fn the_page_shows_the_screen_before_and_after_an_action() {
    let s = &mut *Stage::any();
    s.show(scenes::target());
    let spot = scenes::control(
        "canvas",
        "spot",
        "Spot",
        [200, 150, 100, 100],
        json!({"colour": scenes::GREEN}),
    );
    s.app.send(scenes::on_click(
        "target",
        json!([{"do": "add", "window": "main", "control": spot}]),
    ));
    let (server, _state) = serve_with(&s.desktop, "[trace]\ncapture_screenshots = true");
    server.call("Click", json!({"name": "Other"})).ok();
    let (_, message, exported) = export(server.home(), &[]);
    assert!(!exported && message.contains("[trace] enabled"), "{message}");

    server.call("Session", json!({"mode": "start", "session_id": "run", "trace": true})).ok();
    server.call("Click", json!({"name": "Target", "expect": "Spot"})).ok();
    assert!(export(server.home(), &["--html", "-o", "run.html"]).2);
    let page = fs::read_to_string(server.home().join("run.html")).unwrap();
    let green = pictures(&page).into_iter().map(|it| it.pixels().find(scenes::GREEN).is_some());
    assert_eq!(green.collect::<Vec<_>>(), [false, true]);
}

#[test]
fn files_are_merged_by_time_however_they_were_saved_or_torn() {
    let state = Scratch::new().unwrap();
    let folder = state.path().join("kept");
    fs::create_dir(&folder).unwrap();
    let line = |time: &str, tool: &str| {
        json!({"ts": time, "event": "tool_call", "tool": tool}).to_string()
    };
    let first =
        [line("2026-01-01T10:00:00Z", "a"), "[1]".into(), line("2026-01-01T10:00:00.5Z", "c")];
    fs::write(folder.join("trace-2.jsonl"), format!("{}\n{{\"ts\":\"20", first.join("\n")))
        .unwrap();
    let second = format!(
        "\u{feff}{}\r\n\r\n{}\r\n",
        line("2026-01-01T12:00:00.25+02:00", "bé"),
        line("2026-01-01T10:00:01Z", "d")
    );
    let wide: Vec<u8> = second.encode_utf16().flat_map(u16::to_le_bytes).collect();
    fs::write(folder.join("TRACE-1.JSONL"), wide).unwrap();
    let long = format!("{}\n{}", "x".repeat(1_200_000), line("2026-01-02T00:00:00Z", "e"));
    fs::write(folder.join("trace-3.jsonl"), long).unwrap();

    let (lines, summary, exported) = export(state.path(), &["--dir", "kept"]);
    let tools: Vec<Value> = events(&lines).iter().map(|event| event["tool"].clone()).collect();
    assert_eq!(tools, ["a", "bé", "c", "d", "e"]);
    assert!(exported && summary.contains("5 event(s) from 3 file(s); 3 bad line(s)"), "{summary}");
}

#[test]
fn a_forged_trace_puts_neither_markup_nor_other_files_on_the_page() {
    let state = Scratch::new().unwrap();
    let (flag, at) =
        (include_bytes!("../storage/images/flag.png"), |name: &str| state.path().join(name));
    fs::create_dir_all(at("sessions/run")).unwrap();
    fs::create_dir(at("traces")).unwrap();
    fs::write(at("private.png"), flag).unwrap();
    fs::write(at("sessions/run/text.png"), "hunter2").unwrap();
    fs::write(at("sessions/run/real.png"), [&flag[..], b"hunter2"].concat()).unwrap();
    #[cfg(unix)]
    std::os::unix::fs::symlink(at("private.png"), at("sessions/run/link.png")).unwrap();

    let markup = "\"><script>alert(1)</script>";
    let names = [
        "private.png",
        "sessions/../private.png",
        "sessions/run/text.png",
        "sessions/run/link.png",
    ];
    let moved = r"D:\elsewhere\sessions\run\real.png";
    let event = |path: Value| {
        let mut event =
            json!({"ts": "2026-01-01T00:00:00Z", "event": "tool_call", "screenshot": path});
        ["tool", "error", "session_id", "pid", "duration_ms"]
            .iter()
            .for_each(|key| event[key] = markup.into());
        format!("{event}\n")
    };
    let mut trace: String =
        names.map(|name| json!(at(name))).into_iter().chain([json!(moved)]).map(event).collect();
    trace += &json!({"ts": "2026-01-01T00:00:00Z", "type": "meta", "server_version": markup})
        .to_string();
    fs::write(at("traces/trace-1.jsonl"), trace).unwrap();

    let (page, ..) = export(state.path(), &["--html"]);
    assert!(!page.contains("<script") && page.contains("&#60;script&#62;"), "{page}");
    let [picture] = &pictures(&page)[..] else { panic!("{page}") };
    assert!(!String::from_utf8_lossy(&picture.bytes).contains("hunter"));
}
