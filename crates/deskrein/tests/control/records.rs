//! Activity, recent calls and usage. That no password is in them is tested with the desktop tools.

use crate::*;

#[test]
fn calls_are_listed_for_the_person_and_for_their_own_client() {
    let (mut s, _) = with_config("");
    s.show(scenes::form());
    s.ok("Type", json!({"name": "Name", "text": "Ada"}));
    s.call("Click", json!({"ref": "@e999"})).refused("STALE_REF");
    let app = s.snapshot().after("app=").split(' ').next().unwrap().to_owned();

    let listed = command(&s, &["activity"]);
    let rows: Vec<_> = listed.lines().map(|row| row.splitn(3, "  ").last().unwrap()).collect();
    assert_eq!(rows, [&format!("Type in {app}  ok"), "Click  STALE_REF", "Snapshot  ok"]);
    let last: Value =
        serde_json::from_str(&command(&s, &["activity", "-n", "1", "--json"])).unwrap();
    assert_eq!((&last["version"], &last["tool"]), (&json!(1), &json!("Snapshot")));

    let now = status(&s.server);
    let told = |call: &Value| ["call_id", "state", "delivery"].map(|key| call[key].clone());
    assert_eq!(told(&now["calls"][0]), ["call-1", "succeeded", "delivered_verified"]);
    let second = s.ok("ControlStatus", json!({"call_id": "call-2"})).json();
    assert_eq!(told(&second["call"]), ["call-2", "failed", "not_delivered"]);

    s.ok("Click", json!({"name": "Send"}));
    s.server.close();
    let next = serve_in(&s.desktop, s.server.home());
    next.call("ControlStatus", json!({"call_id": "call-1"})).refused("NOT_FOUND");
    let clicks = status(&next)["usage"]["tools"]["Click"].take();
    assert_eq!((&clicks["calls"], &clicks["errors"]), (&json!(2), &json!(1)));
    command(&s, &["usage-reset"]);
    assert_eq!(status(&next)["usage"]["tools"], json!({}));
}
