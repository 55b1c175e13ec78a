//! The chord, the person's hands, and working side by side.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};

use deskrein_lab::wait_until;

use crate::*;

const BRIEF: &str = "[control]\nidle_timeout_seconds = 0.6\n";
const LONG: &str = "[control]\nidle_timeout_seconds = 600\n";
const PRIORITY: &str = "[control]\nagent_priority = true\nidle_timeout_seconds = 600\n";

#[track_caller]
fn preempted(reply: Reply) -> String {
    let line = refusal(&reply, "CONTROL_PREEMPTED");
    assert_eq!(
        (&line["status"]["state"], reply.trailer("retry")),
        (&json!("user"), Some("unsafe"))
    );
    assert!(line["status"]["executed_steps"].as_u64() > Some(0), "{reply}");
    line["message"].as_str().unwrap().to_owned()
}

fn number_after(message: &str, marker: &str) -> usize {
    message.split_once(marker).expect(message).1.split(' ').next().unwrap().parse().unwrap()
}

#[test]
fn the_chord_stops_typing_and_the_result_says_how_much_was_sent() {
    let (mut s, person) = with_config(LONG);
    let call = begin_typing(&mut s);
    person.press(CHORD);
    let sent = number_after(&preempted(s.server.finish(call)), "Stopped after ");
    assert_eq!(person.held(), [] as [String; 0]);
    // The person's Ctrl may have met the last character on its way.
    let arrived = value_of(&mut s.app, "notes").matches('a').count();
    assert!(arrived == sent || arrived + 1 == sent, "{arrived} of {sent}");

    assert_eq!(notice(&s.server, "USER_CONTROL")["logger"], "deskrein.control");
    s.app.events();
    for tool in ["Click", "Invoke"] {
        let refused = s.call(tool, json!({"name": "Send"})).refused("POLICY_DENIED");
        assert!(refusal(&refused, "USER_CONTROL")["status"]["wait_seconds"].as_f64() > Some(500.0));
    }
    let other = serve_in(&s.desktop, s.server.home());
    refusal(&other.call("Click", json!({"name": "Send"})), "USER_CONTROL");
    assert_eq!(s.events("click"), [] as [Value; 0]);
    s.snapshot();
}

#[test]
fn with_priority_only_the_chord_stops_a_drag_and_no_key_is_lifted_for_the_person() {
    let (mut s, person) = with_config(PRIORITY);
    let call = begin_dragging(&mut s);
    person.wheel();
    s.app.expect("wheel", "pad");
    s.app.events();
    // A system may tell of one place twice, and the first may be where the drag began.
    let mut places = HashSet::new();
    while places.len() < 4 {
        places.insert(s.app.expect("motion", "pad")["at"].to_string());
    }

    ["ctrl", "alt", "shift"].iter().for_each(|key| person.down(key));
    person.press("backspace");
    assert!(number_after(&preempted(s.server.finish(call)), ", after ") >= 3);
    assert_eq!(s.app.expect("up", "pad")["modifiers"], json!(["ctrl", "shift", "alt"]));
    assert_eq!(person.held().len(), 3, "{:?}", person.held());
    ["shift", "alt", "ctrl"].iter().for_each(|key| person.up(key));
    wait_until("every key to be up", || person.held().is_empty());
}

#[test]
fn any_untagged_input_stops_an_action_and_the_agent_goes_on_when_the_person_rests() {
    let (mut s, _) = with_config(BRIEF);
    let person = Person::remote(&s.desktop);
    let call = begin_dragging(&mut s);
    person.wheel();
    // It is not swallowed.
    s.app.expect("wheel", "pad");
    preempted(s.server.finish(call));
    s.app.expect("up", "pad");
    wait_until("every key to be up", || person.held().is_empty());

    assert_eq!(notice(&s.server, "AI_CONTROL_AVAILABLE")["data"]["status"]["generation"], 1);
    s.ok("Click", json!({"name": "Pad"}));
    assert_eq!(s.app.expect("down", "pad")["modifiers"], json!([]));

    // The drag's Shift no longer counts as held, so a sign that needs it gets it.
    let mut form = s.show_another(scenes::form());
    s.ok("Shortcut", json!({"name": "Name", "shortcut": "?"}));
    form.expect_value("name", "?");
}

#[test]
fn a_stopped_batch_runs_no_further_step() {
    let (mut s, person) = with_config(BRIEF);
    s.show(scenes::form());
    let click = json!({"tool": "Click", "name": "Send"});
    let steps = json!([click, {"tool": "Wait", "duration": 100}, click]);
    let call = s.server.begin("Batch", json!({"steps": steps, "continue_on_error": true}));
    s.app.expect("click", "send");
    // The app gets the chord too, and on Windows its Space would press the button again.
    person.press("ctrl+alt+shift+backspace");
    let reply = s.server.finish(call).fails("POLICY_DENIED").has("3. Click: FAILED");
    assert_eq!((reply.trailer("retry"), s.events("click").len()), (Some("unsafe"), 0));
}

#[test]
fn a_held_key_delays_the_agent_and_does_not_change_its_text() {
    let (mut s, person) = with_config(LONG);
    s.show(scenes::form());
    s.ok("Click", json!({"name": "Name"}));
    person.down("shift");
    let call = s.server.begin("Type", json!({"name": "Name", "text": "ada"}));
    s.call("WaitFor", json!({"condition": "text_exists", "text": "ada", "timeout": 1}))
        .fails("TIMEOUT");
    assert_eq!((s.server.is_answered(&call), person.held()), (false, vec!["shift".to_owned()]));
    person.up("shift");
    s.server.finish(call).ok();
    s.app.expect_value("name", "ada");
}

#[test]
fn the_policy_decides_what_else_stops() {
    for (policy, writes, reads) in
        [("relaxed", true, true), ("balanced", false, true), ("strict", false, false)]
    {
        let (mut s, person) = with_config(&format!("{LONG}policy = '{policy}'\n"));
        s.show(scenes::target());
        s.ok("Click", json!({"name": "Target"}));
        person.press(CHORD);
        notice(&s.server, "USER_CONTROL");
        let path = s.desktop.folder().join(policy);
        let write = s.call("FileSystem", json!({"mode": "write", "path": path, "content": "x"}));
        assert_eq!((!write.is_error, path.exists()), (writes, writes), "{write}");
        assert_eq!(!s.call("Snapshot", json!({})).is_error, reads);
        let now = status(&s.server);
        assert_eq!((&now["state"], &now["policy"]), (&json!("user"), &json!(policy)));
    }
}

#[test]
fn what_the_person_changes_while_an_action_waits_is_not_acted_on() {
    let (mut s, person) = with_config(LONG);
    let aside = vec![scenes::button("aside", "Aside", [20, 20])];
    let _other = s.show_another(vec![scenes::window("main", "Letter", [700, 60, 200, 100], aside)]);
    s.show(scenes::target());
    let target = s.snapshot().ref_of("\"Target\"");
    let elsewhere = json!({"name": "Aside", "window": "Letter"});
    s.ok("Invoke", elsewhere.clone());
    person.down("shift");
    let call = s.server.begin("Invoke", json!({"ref": target}));
    // This one need not wait. By its end, the earlier call has long read its button.
    s.ok("Invoke", elsewhere);
    s.app.send(json!({"do": "set", "id": "target", "name": "Delete all"}));
    person.up("shift");
    s.server.finish(call).refused("STALE_REF").has("Delete all");
    assert_eq!(s.events("click"), [] as [Value; 0]);
}

#[test]
fn a_person_types_on_while_an_agent_fills_a_form_in_another_window() {
    let (mut s, person) = with_config(LONG);
    s.show(scenes::form());
    let page = scenes::control("textarea", "page", "Page", [20, 20, 400, 300], json!({}));
    let mut letter =
        s.show_another(vec![scenes::window("main", "Letter", [700, 60, 460, 360], vec![page])]);
    person.click(letter.centre("page"));
    letter.expect_state("page", "focused", true);
    let (pointer, done) = (person.pointer(), AtomicBool::new(false));

    let mut typed = String::new();
    std::thread::scope(|scope| {
        let (server, done) = (&s.server, &done);
        let agent = scope.spawn(move || {
            let steps = [
                ("SetValue", json!({"name": "Name", "value": "Ada Lovelace"})),
                ("Toggle", json!({"name": "Gift wrap"})),
                ("SetValue", json!({"name": "Notes", "value": "Größe 日本"})),
                ("Invoke", json!({"name": "Send"})),
            ];
            let replies = steps.map(|(tool, mut arguments)| {
                arguments["window"] = "Lab form".into();
                server.call(tool, arguments)
            });
            done.store(true, Ordering::Relaxed);
            replies
        });
        while !done.load(Ordering::Relaxed) && !agent.is_finished() {
            person.type_text("Dear Bob, ");
            typed += "Dear Bob, ";
            letter.expect_value("page", typed.as_str());
            assert_eq!(
                (letter.state("main")["active"].take(), person.pointer()),
                (json!(true), pointer)
            );
        }
        agent.join().unwrap().map(Reply::ok)
    });
    letter.expect_value("page", typed);
    s.app.expect_value("name", "Ada Lovelace");
    s.app.expect_value("notes", "Größe 日本");
    s.app.expect_value("gift", true);
    s.clicked_once("send");
    assert_eq!(status(&s.server)["generation"], 0);
}
