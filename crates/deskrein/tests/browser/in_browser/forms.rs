//! Fields, keys and files.

use std::fs;
use std::path::{Path, PathBuf};

use deskrein_lab::Scratch;

use super::*;

/// `shop.js` with React's own modules, which `cargo xtask test` installs from npm.
fn react_app() -> String {
    let lab = std::env::var_os("DESKREIN_LAB").filter(|lab| !lab.is_empty());
    let lab =
        lab.map_or_else(|| Path::new(env!("CARGO_TARGET_TMPDIR")).join("../lab"), PathBuf::from);
    let modules = [
        ("react", "react/cjs/react"),
        ("scheduler", "scheduler/cjs/scheduler"),
        ("react-dom", "react-dom/cjs/react-dom"),
        ("react-dom/client", "react-dom/cjs/react-dom-client"),
    ];
    let module = |(name, file): (&str, &str)| {
        let path = lab.join(format!("react/node_modules/{file}.production.js"));
        let code = fs::read_to_string(&path)
            .unwrap_or_else(|_| panic!("no {path:?}: run `cargo xtask lab`"));
        format!("((exports) => {{{code}\n}})(modules['{name}'] = {{}});\n")
    };
    let start = "const modules = {}, require = (name) => modules[name];\n".to_owned();
    start + &modules.map(module).concat() + include_str!("shop.js")
}

#[test]
fn a_react_app_is_filled_in_and_submitted() {
    let app = react_app();
    let tab = Tab::on(site_with(
        &[("/", "<div id=root></div><script src=/app.js></script>")],
        move |visit| {
            Some(if visit.path == "/order" {
                Site::file("text/plain", "Order 17 is in")
            } else {
                Site::file("text/javascript", &app)
            })
        },
    ));
    tab.wait_for("form");
    let tree = tab.tree();
    assert!(tree.line("button \"Order\"").ends_with("disabled"));
    let step = |action: &str, line: &str, value: &str| json!({"tool": "Browser_Interact", "action": action, "selector": tree.ref_of(line), "value": value});
    let steps = [
        step("fill", "\"Name\"", "first try"),
        step("fill", "\"Name\"", "Zoë \"Z\" 😀"),
        step("fill", "\"Day\"", "2030-02-28"),
        step("select_option", "\"Size\"", "large"),
        step("fill", "\"Note\"", "two\r\nlines"),
        step("check", "\"Gift wrap\"", "true"),
    ];
    tab.server.call("Batch", json!({"steps": steps})).ok().delivery("delivered_verified");
    tab.click("text=Order").ok().has("+ status \"Order 17 is in\"");
    let order = tab.site.visits().into_iter().find(|visit| visit.path == "/order").unwrap();
    let expected = json!({"name": "Zoë \"Z\" 😀", "day": "2030-02-28", "size": "l", "note": "two\nlines", "gift": true});
    assert_eq!(serde_json::from_str::<Value>(&order.body).unwrap(), expected);
}

#[test]
fn a_field_is_read_back_and_what_it_cannot_take_is_refused() {
    let tab = Tab::showing(
        "<body oninput='report(`${event.target.id}=${event.target.value ?? event.target.innerText}`)'>\
         <div id=rich contenteditable><b>old</b> text</div><input id=full value=old><input id=day type=date>\
         <input id=short maxlength=3><input id=fixed readonly><input id=level type=range>\
         <input id=digits oninput='value = value.replace(/\\D/g, ``)'><input id=caps oninput='value = value.toUpperCase()'>\
         <select id=fruit multiple><option>Fig<option>Plum<option>Pear</select>\
         <label><input id=styled type=checkbox hidden> Styled</label><input id=stuck type=checkbox onclick='return false'>",
    );
    tab.act("fill", "#day", "28.02.2030").refused("INVALID_ARGS").has("2030-12-31");
    tab.act("fill", "#short", "four").refused("INVALID_ARGS").has("3 characters");
    tab.act("fill", "#full", "a\nb").refused("INVALID_ARGS").has("one line");
    tab.act("fill", "#stuck", "a").refused("ACTION_NOT_SUPPORTED");
    let read_only = json!({"action": "fill", "selector": "#fixed", "value": "a", "timeout_ms": 0});
    tab.call("Interact", read_only).refused("ELEMENT_NOT_ACTIONABLE").has("read-only");
    let absent =
        json!({"action": "select_option", "selector": "#fruit", "value": "Kiwi", "timeout_ms": 0});
    tab.call("Interact", absent).refused("ELEMENT_NOT_FOUND").has("\"Fig\", \"Plum\"");
    assert_eq!(tab.all_reports(), [""; 0]);

    for (id, text) in [("rich", "<i>new</i> é"), ("full", ""), ("level", "70")] {
        tab.act("fill", &format!("#{id}"), text).ok().delivery("delivered_verified");
        tab.site.heard(&format!("{id}={text}"));
    }
    tab.act("fill", "#caps", "ab")
        .ok()
        .delivery("delivered_unverified")
        .has("reformatted it to \"AB\"");
    tab.act("fill", "#digits", "a1").fails("ACTION_FAILED").has("holds \"1\"");
    tab.act("select_option", "#fruit", "[\"Plum\", \"Pear\"]").ok().has("value=\"Plum, Pear\"");
    tab.site.heard("fruit=Plum");
    let styled = tab.tree().ref_of("checkbox \"Styled\"");
    tab.act("check", &styled, "").ok().delivery("delivered_verified");
    tab.site.heard("styled=on");
    tab.act("check", &styled, "true").ok().delivery("not_delivered");
    tab.act("check", "#stuck", "true").fails("ACTION_FAILED").has("is not checked");
    tab.script("addEventListener('beforeinput', () => caps.focus(), true)");
    tab.act("fill", "#full", "astray").fails("ACTION_FAILED").has("stopped");
    assert!(tab.all_reports().iter().all(|report| !report.to_lowercase().contains("astray")));
}

#[test]
fn input_whose_element_changes_at_the_last_moment_is_not_called_done() {
    let tab = Tab::showing(
        "<body oninput='report(`input ${event.target.id}`)'><input id=other>\
         <input id=gone><input id=shy>\
         <button id=anew onmousedown='this.replaceWith(this.cloneNode(true))' onclick='report(`click`)'>Go</button>",
    );
    // The fields react as the server finishes with them, which is before any input can come.
    tab.script(
        "gone.onfocus = () => Promise.resolve().then(() => gone.remove());\
         shy.onfocus = () => Promise.resolve().then(() => other.focus())",
    );
    tab.act("fill", "#gone", "lost").fails("ACTION_FAILED").has("went away before");
    let key = json!({"action": "press_key", "selector": "#shy", "key": "x"});
    tab.call("Interact", key).fails("ACTION_FAILED").has("stopped");
    tab.click("#anew").ok().has("may have missed").delivery("delivery_uncertain");
    assert_eq!(tab.all_reports(), [""; 0]);
}

#[test]
fn keys_that_leave_for_another_frame_are_not_called_done() {
    let tab = Tab::showing(
        "<input id=shy><input id=plain onkeydown='report(`plain ${event.key}`)'>\
         <iframe id=pane srcdoc='<body onkeydown=\"parent.report(`pane ${event.key}`)\">'></iframe>",
    );
    tab.script("shy.onfocus = () => Promise.resolve().then(() => pane.contentWindow.focus())");
    let press = |selector, key| {
        tab.call("Interact", json!({"action": "press_key", "selector": selector, "key": key})).ok()
    };
    press("#shy", "x").has("may have missed").delivery("delivery_uncertain");
    press("#plain", "y").lacks("missed").delivery("delivered_unverified");
    press("#pane", "z").lacks("missed").delivery("delivered_unverified");
    assert_eq!(tab.all_reports(), ["pane x", "pane z", "plain y"]);
}

#[test]
fn a_box_that_is_read_back_as_checked_leaves_no_doubt() {
    let tab = Tab::showing(
        "<input type=checkbox id=box onmousedown='this.checked = this.disabled = true; report(`on`)'>",
    );
    tab.act("check", "#box", "true").ok().lacks("missed").delivery("delivered_verified");
    assert_eq!(tab.all_reports(), ["on"]);
}

#[test]
fn keys_edit_and_submit() {
    let tab = Tab::on(site_of(&[
        ("/", "<form action=/found><input name=q value=old></form>"),
        ("/found", "Results"),
    ]));
    tab.call(
        "Interact",
        json!({"action": "press_key", "selector": "input", "key": "ControlOrMeta+A"}),
    )
    .ok();
    for key in ["N", "é", "Shift+Digit1", "x", "Backspace"] {
        tab.call("Interact", json!({"action": "press_key", "key": key})).ok();
    }
    tab.call("Interact", json!({"action": "press_key", "key": "Enter"}))
        .ok()
        .has("text \"Results\"");
    assert!(tab.site.visits().iter().any(|visit| visit.path == "/found?q=N%C3%A9%21"));
}

#[test]
fn files_go_up_and_come_down() {
    let page = "<input id=pick type=file hidden multiple onchange='[...files].forEach(f => f.text().then(t => report(`${f.name} ${t}`)))'>\
        <button onclick='pick.click()'>Attach</button><a href=/export>Export</a><a href='data:,made' download=made.txt>Save</a>";
    let tab = Tab::on(site_with(&[("/", page)], |_| {
        Some(Site::answer(
            "200 OK",
            "Content-Disposition: attachment; filename=sales.csv\r\n",
            "a,b",
        ))
    }));
    let folder = Scratch::new().unwrap();
    let [first, second, third] = ["é 1.txt", "2.txt", "3.txt"].map(|name| folder.path().join(name));
    tab.act("upload", "#pick", first.to_str().unwrap()).refused("NOT_FOUND");
    [&first, &second, &third].iter().for_each(|path| fs::write(path, "text").unwrap());
    tab.act("upload", "#pick", &json!([first, second]).to_string())
        .ok()
        .delivery("delivered_verified");
    tab.click("text=Attach").ok().has("action=upload");
    tab.act("upload", "text=Attach", third.to_str().unwrap()).ok();
    ["é 1.txt text", "2.txt text", "3.txt text"].iter().for_each(|report| tab.site.heard(report));

    let saved = |mut reply: Reply| {
        // On a busy machine it may end after the result, and is then told in a later one.
        let path = deskrein_lab::wait_for("the download", || {
            let told = reply.text.split_once("Downloaded ").map(|(_, rest)| rest.to_owned());
            reply = tab.tree();
            serde_json::Deserializer::from_str(&told?).into_iter::<PathBuf>().next()?.ok()
        });
        assert!(path.starts_with(SHARED.downloads()), "{path:?}");
        fs::read_to_string(path).unwrap()
    };
    assert_eq!(saved(tab.click("text=Export").ok()), "a,b");
    assert_eq!(saved(tab.click("text=Save").ok()), "made");
    assert_eq!(saved(tab.call("Navigate", json!({"url": tab.site.url("/export")})).ok()), "a,b");
}

#[test]
fn a_password_is_in_no_result() {
    const SECRET: &str = "tr0ub4dor &3";
    let page = "<input id=pw type=password aria-label=Key oninput='setAttribute(`value`, value); console.log(value); localStorage.k = value'>\
        <input id=own type=password value=typed-by-a-person><button id=show onclick='pw.type = `text`'>Show</button>\
        <button id=send onclick='fetch(`/in`, {method: `POST`, body: new URLSearchParams({k: pw.value, password: own.value})})'>Send</button>";
    let tab = Tab::on(site_with(&[("/", page)], |visit| {
        Some(Site::file("text/plain", visit.body.split('&').next().unwrap()))
    }));
    let mut replies = vec![
        tab.act("fill", "#pw", SECRET).delivery("delivered_verified"),
        tab.click("#show"),
        tab.click("#send"),
    ];
    assert!(
        tab.site
            .visits()
            .iter()
            .any(|visit| visit.body == "k=tr0ub4dor+%263&password=typed-by-a-person")
    );
    assert!(tab.tree().line("textbox \"Key\"").contains(" password"));
    for (tool, arguments) in [
        ("GetPageSnapshot", json!({})),
        ("GetPageSnapshot", json!({"format_type": "tree"})),
        ("GetPageSnapshot", json!({"format_type": "text"})),
        ("QueryElements", json!({"selector": "input"})),
        ("QueryElements", json!({"selector": "input", "attributes": ["VALUE"]})),
        ("GetAccessibilityTree", json!({})),
        ("ListConsoleMessages", json!({})),
        ("GetNetworkDetails", json!({"request_id_or_url": "/in"})),
        ("GetStorage", json!({})),
        ("EvaluateScript", json!({"script": "pw.value"})),
    ] {
        replies.push(tab.call(tool, arguments));
    }
    for reply in replies {
        reply.ok().lacks("tr0ub4dor").lacks("typed-by").lacks("•");
    }
}
