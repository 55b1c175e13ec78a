//! Dialogs, frozen pages and crashes.

use super::*;

#[test]
fn a_dialog_is_reported_at_once_and_answered() {
    let tab = Tab::showing(
        "<button id=ask onclick='report(out.textContent = `${confirm(`Delete all?`)} ${prompt(`Name?`, `Bob`)}`)'>Ask</button><p id=out>\
         <script>onbeforeunload = event => event.preventDefault()</script>",
    );
    let answer =
        |action: &str, value: &str| tab.call("Interact", json!({"action": action, "value": value}));
    answer("accept_dialog", "").refused("NOT_FOUND");
    tab.click("#ask").ok().has("confirm \"Delete all?\"");
    tab.call("GetPageSnapshot", json!({})).refused("ELEMENT_NOT_ACTIONABLE").has("Delete all?");
    tab.click("#ask").refused("ELEMENT_NOT_ACTIONABLE").has("accept_dialog");
    answer("dismiss_dialog", "").ok().has("prompt \"Name?\"");
    answer("accept_dialog", "Ada").ok().has("+ text \"false Ada\"");
    tab.site.heard("false Ada");

    let leave = json!({"url": tab.site.url("/?next")});
    tab.call("Navigate", leave.clone()).fails("ELEMENT_NOT_ACTIONABLE").has("beforeunload");
    answer("dismiss_dialog", "").ok();
    tab.tree().has("false Ada");
    tab.call("Navigate", leave).has("beforeunload");
    answer("accept_dialog", "").ok().has("A new page has loaded").has("/?next");
    tab.call("EvaluateScript", json!({"script": "alert('Hello')"})).has("alert \"Hello\"");
}

/// In a browser of its own, so that no other test's page shares the process that suffers.
#[test]
fn a_frozen_or_crashed_tab_fails_alone_and_a_new_browser_is_found() {
    let browser = Chromium::start();
    let page = "<button id=spin onclick='report(`spinning`); for (;;);'>Spin</button><button id=b onclick='report(`fine`)'>B</button>";
    let tab = Tab::with(&mut attaching(&browser.url()), site_of(&[("/", page)]));

    let endless = tab
        .server
        .begin("Browser_EvaluateScript", json!({"script": "report('looping'); for (;;);"}));
    tab.site.heard("looping");
    tab.server.cancel(&endless);
    assert_eq!(tab.script("1"), 1, "a cancelled script is stopped");

    let stuck =
        tab.server.begin("Browser_Interact", json!({"action": "click", "selector": "#spin"}));
    tab.site.heard("spinning");
    let waiting = tab.server.begin(
        "Browser_Interact",
        json!({"action": "wait_for", "selector": "#b", "page_id": tab.id, "timeout_ms": 300_000}),
    );
    tab.call("ManageTabs", json!({"action": "new", "url": tab.site.other_url("/")})).ok();
    tab.click("#b").ok();
    tab.site.heard("fine");
    assert!(!tab.server.is_answered(&waiting));
    tab.call("ManageTabs", json!({"action": "close", "page_id": tab.id})).ok();
    tab.server.finish(waiting).refused("NOT_FOUND");
    assert_eq!(tab.server.finish(stuck).trailer("retry"), Some("unsafe"));

    let button = tab.tree().ref_of("\"B\"");
    tab.call("Navigate", json!({"url": "chrome://kill"}));
    deskrein_lab::wait_until("the crash", || {
        tab.call("ManageTabs", json!({})).text.contains("\"crashed\":true")
    });
    tab.click(&button).refused("TAB_CRASHED").has("url=reload");
    tab.call("Navigate", json!({"url": "reload"})).ok();
    tab.click(&button).refused("STALE_REF");
    let button = tab.tree().ref_of("\"B\"");

    let (port, waiting) = (
        browser.port,
        tab.server.begin("Browser_Interact", json!({"action": "wait_for", "selector": "video"})),
    );
    drop(browser);
    tab.server.finish(waiting).fails("DRIVER_DEAD");
    tab.call("ManageTabs", json!({})).fails("BROWSER_NOT_DEBUGGABLE");
    let _again = Chromium::start_on(port);
    let back = tab.json("Navigate", json!({"url": tab.site.url("/")}));
    assert!(back["page_id"].as_u64() > Some(tab.id + 1), "an old id never means a new tab");
    tab.click(&button).refused("STALE_REF");
    tab.click("#b").ok();
}
