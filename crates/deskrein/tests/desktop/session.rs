//! Session and Guide.

use std::fs;
use std::path::{Path, PathBuf};

use crate::stage::*;

/// Every file below a folder.
pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

#[test]
fn each_session_has_its_own_refs() {
    let s = &mut *Stage::any();
    s.show(scenes::target());
    let outer = s.snapshot().ref_of("\"Target\"");
    let start = json!({"mode": "start", "session_id": "job-1.a_b"});
    s.ok("Session", start.clone());
    let inner = s.snapshot().ref_of("\"Other\"");
    s.call("Click", json!({"ref": outer})).refused("STALE_REF");
    s.ok("Session", json!({})).has("job-1.a_b").has("default");

    s.ok("Session", json!({"mode": "end"}));
    s.call("Click", json!({"ref": inner})).refused("STALE_REF");
    s.ok("Click", json!({"ref": outer}));
    s.clicked_once("target");
    let manifest = fs::read(s.server.home().join("sessions/job-1.a_b/manifest.json")).unwrap();
    let manifest: Value = serde_json::from_slice(&manifest).unwrap();
    assert!(
        manifest["session_id"] == "job-1.a_b" && manifest["ended_at"].is_string(),
        "{manifest}"
    );

    s.ok("Session", start);
    s.ok("Click", json!({"ref": inner}));
    s.clicked_once("other");
    let ids = ["", "../up", ".hidden", "a b", &"a".repeat(65)];
    s.invalid("Session", ids.map(|id| json!({"mode": "start", "session_id": id})));
    s.invalid("Session", [json!({"trace": true}), json!({"mode": "end", "session_id": "unknown"})]);
}

#[test]
fn a_trace_lists_calls_and_artifacts_are_pictures() {
    let s = &mut *Stage::any();
    s.show(scenes::target());
    s.ok("Click", json!({"name": "Other"}));
    assert_eq!(files_in(&s.server.home().join("traces")), [] as [PathBuf; 0]);

    s.ok(
        "Session",
        json!({"mode": "start", "session_id": "run", "trace": true, "artifacts": true}),
    );
    s.ok("Click", json!({"name": "Target"}));
    s.call("Get", json!({"ref": 99999, "property": "name"})).fails("STALE_REF");
    s.ok("Session", json!({"mode": "end"}));

    let trace = fs::read_to_string(&files_in(&s.server.home().join("traces"))[0]).unwrap();
    let lines: Vec<Value> = trace.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(
        lines[0]["type"] == "meta" && lines[0]["schema"] == 1 && !trace.contains("Target"),
        "{trace}"
    );
    let call =
        |tool| lines.iter().find(|l| l["event"] == "tool_call" && l["tool"] == tool).unwrap();
    assert!(call("Click")["ok"] == true && call("Get")["ok"] == false, "{trace}");

    let mut pictures = files_in(&s.server.home().join("sessions/run"));
    pictures.retain(|path| path.extension().is_some_and(|extension| extension == "png"));
    assert_eq!(pictures.len(), 2, "one before the click and one after");
    for path in pictures {
        assert!(deskrein_lab::Image::from_bytes(fs::read(path).unwrap()).pixels().width >= 800);
    }
}

#[test]
fn the_guide_has_a_page_for_each_topic() {
    let server = Client::start(&mut headless());
    server
        .call("Guide", json!({}))
        .ok()
        .has("topic: core")
        .has(env!("CARGO_PKG_VERSION"))
        .has("Snapshot");
    for topic in ["windows", "operations", "system", "browser"] {
        server
            .call("Guide", json!({"topic": topic}))
            .ok()
            .has(&format!("topic: {topic}"))
            .has("\n# ");
    }
    server.call("Guide", json!({"topic": "cor"})).refused("INVALID_ARGS").has("core");
}
