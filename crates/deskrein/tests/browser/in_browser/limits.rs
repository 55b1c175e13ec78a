//! The person's limits.

use std::fs;

use deskrein_lab::Scratch;

use super::*;

fn limited(variable: &str, value: impl AsRef<std::ffi::OsStr>, site: Site) -> Tab {
    Tab::with(attaching(&SHARED.url()).env(variable, value), site)
}

#[test]
fn a_site_that_is_ruled_out_is_not_opened_by_any_way() {
    let page = "<h1>Home</h1><iframe src=OTHER/framed></iframe><a id=link href=OTHER/linked>Link</a>\
        <a id=popup href=OTHER/popped target=_blank>Popup</a>";
    for (variable, value) in
        [("DESKREIN_SITES_DENY", "LocalHost"), ("DESKREIN_SITES_ALLOW", "127.0.0.1")]
    {
        let site = site_with(&[("/", page)], |visit| {
            Some(Site::answer(
                "302 Found",
                &format!("Location: {}\r\n", visit.path.split_once("?to=")?.1),
                "",
            ))
        });
        let tab = limited(variable, value, site);
        let other = tab.site.other_url("/");
        for url in [other.clone(), format!("view-source:{other}")] {
            tab.call("Navigate", json!({"url": url})).refused("POLICY_DENIED").has("localhost");
        }
        tab.call("ManageTabs", json!({"action": "new", "url": other})).refused("POLICY_DENIED");
        tab.call("Navigate", json!({"url": tab.site.url(&format!("/hop?to={other}"))}))
            .fails("POLICY_DENIED");
        tab.click("#link").ok().has("A navigation was stopped");
        tab.click("#popup").ok().has("A navigation was stopped");
        if variable.ends_with("DENY") {
            let fetch = json!({"script": "url => fetch(url, {mode: 'no-cors'})", "arg": other});
            tab.call("EvaluateScript", fetch).fails("ACTION_FAILED");
        }
        tab.tree().has("heading \"Home\"");
        let visits = tab.site.visits();
        assert!(visits.iter().all(|visit| visit.host == "127.0.0.1"), "{variable}: {visits:?}");
    }
}

#[test]
fn a_site_that_is_open_already_is_not_read_and_not_disturbed() {
    let pages = [
        ("/", "<iframe src=OTHER/bank></iframe>"),
        ("/bank", "<title>Savings</title>Balance 1234<script>console.log('Balance')</script>"),
    ];
    // Its own, so that no other test's tab is withheld.
    let browser = Chromium::start();
    let theirs = Tab::with(&mut attaching(&browser.url()), site_of(&pages));
    let bank =
        theirs.json("ManageTabs", json!({"action": "new", "url": theirs.site.other_url("/bank")}))
            ["page_id"]
            .clone();
    let mut command = attaching(&browser.url());
    let ours = Tab::with(command.env("DESKREIN_SITES_DENY", "localhost"), site_of(&[("/", "")]));
    let listed = ours.call("ManageTabs", json!({})).ok().lacks("Savings").lacks("localhost").json();
    let withheld = &only(&listed, "url", "withheld")["page_id"];
    for tool in ["GetPageSnapshot", "TakeScreenshot", "GetStorage", "ListConsoleMessages"] {
        ours.call(tool, json!({"page_id": withheld})).refused("POLICY_DENIED");
    }
    let framing = listed
        .as_array()
        .unwrap()
        .iter()
        .find(|tab| tab["url"] == theirs.site.url("/"))
        .unwrap()["page_id"]
        .clone();
    ours.call("GetPageSnapshot", json!({"page_id": framing, "format_type": "tree"}))
        .ok()
        .has("sites_deny")
        .lacks("Balance");
    ours.call("TakeScreenshot", json!({"page_id": framing})).refused("POLICY_DENIED");
    ours.call("ListConsoleMessages", json!({})).ok().lacks("Balance");
    assert_eq!(
        theirs.json("Navigate", json!({"url": "reload", "page_id": bank}))["title"],
        "Savings"
    );
    theirs.call("ManageTabs", json!({"action": "close", "page_id": bank})).ok();
}

#[test]
fn files_outside_the_folders_are_not_opened_uploaded_or_written() {
    let (inside, outside) = (Scratch::new().unwrap(), Scratch::new().unwrap());
    let (allowed, private) = (inside.path().join("a.html"), outside.path().join("private.txt"));
    fs::write(&private, "private words").unwrap();
    fs::write(&allowed, format!("Allowed<iframe src='file:///{}'></iframe>", private.display()))
        .unwrap();
    let tab = limited(
        "DESKREIN_FOLDERS",
        inside.path(),
        site_of(&[("/", "<input type=file onchange='report(`chosen`)'>")]),
    );
    tab.act("upload", "input", private.to_str().unwrap()).refused("POLICY_DENIED");
    assert_eq!(tab.all_reports(), [""; 0]);
    tab.call("TakeScreenshot", json!({"save_path": outside.path().join("a.png")}))
        .refused("POLICY_DENIED");
    tab.call("Navigate", json!({"url": private})).refused("POLICY_DENIED");
    tab.call("Navigate", json!({"url": allowed})).ok();
    tab.tree().has("Allowed").lacks("private words");
    tab.call("TakeScreenshot", json!({})).refused("POLICY_DENIED");
}
