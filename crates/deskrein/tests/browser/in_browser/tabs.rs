//! Navigation, tabs and popups.

use deskrein_lab::wait_for;

use super::*;

#[test]
fn a_tab_moves_through_its_history() {
    let pages = [
        ("/", "<title>One</title><button onclick='report(`one`)'>B</button>"),
        ("/two", "<title>Two</title><script>report(`two`)</script>"),
    ];
    let tab = Tab::on(site_with(&pages, |visit| {
        (visit.path == "/empty").then(|| Site::answer("500 Oops", "", ""))
    }));
    let go = |url: &str| {
        let told = tab.json("Navigate", json!({"url": url}));
        (told["title"].as_str().unwrap().to_owned(), told["status"].as_u64())
    };
    assert_eq!(go(&tab.site.other_url("/two")), ("Two".into(), Some(200)));
    assert_eq!(go("back").0, "One");
    tab.click("button").ok();
    tab.site.heard("one");
    assert_eq!(go("forward").0, "Two");
    tab.call("Navigate", json!({"url": "forward"})).refused("NOT_FOUND");
    let loads = || tab.site.visits().iter().filter(|visit| visit.path == "/two").count();
    let before = loads();
    tab.call("Navigate", json!({"url": "reload", "wait_until": "networkidle"})).ok();
    assert_eq!(loads(), before + 1);
    assert_eq!(go(&tab.site.other_url("/two#part")).0, "Two");
    assert_eq!(
        (go(&tab.site.url("/absent")).1, go(&tab.site.url("/empty")).1),
        (Some(404), Some(500))
    );
    tab.call("Navigate", json!({"url": format!("127.0.0.1:{}", *crate::DEAD_END)}))
        .fails("IO_ERROR")
        .has("net::ERR_");
    assert_eq!(go(&tab.site.url("/")).0, "One");
}

#[test]
fn a_server_that_never_answers_costs_only_the_timeout() {
    let pages = [("/", "<h1>Home</h1>"), ("/heavy", "<h1>Heavy</h1><img src=/never>")];
    let tab = Tab::on(site_with(&pages, |_| {
        loop {
            std::thread::park();
        }
    }));
    tab.call("Navigate", json!({"url": tab.site.url("/never"), "timeout_ms": 300}))
        .fails("TIMEOUT")
        .has("has not answered");
    tab.tree().has("Home");
    tab.call("Navigate", json!({"url": tab.site.url("/heavy"), "wait_until": "domcontentloaded"}))
        .ok();
    tab.call("Interact", json!({"action": "wait_for", "timeout_ms": 100})).refused("TIMEOUT");
    tab.at_once("wait_for", "text=Light").refused("TIMEOUT");
    tab.wait_for("text=Heavy");
}

#[test]
fn ids_never_shift_and_a_popup_is_reported() {
    let pages = [
        ("/", "<title>Opener</title><a href=/popup target=_blank>Open</a>"),
        ("/popup", "<title>Popup</title><button onclick='window.close()'>Done</button>"),
    ];
    let tab = Tab::on(site_of(&pages));
    let reply = tab.click("a").ok();
    let popup: u64 = reply
        .after("A new tab opened: page_id=")
        .split([' ', '.'])
        .next()
        .unwrap()
        .parse()
        .unwrap();
    let third =
        tab.json("ManageTabs", json!({"action": "new", "url": tab.site.url("/?third")}))["page_id"]
            .clone();
    tab.call("ManageTabs", json!({"action": "select", "page_id": popup})).ok();
    tab.click("text=Done").ok();
    let listed = wait_for("the popup to close", || {
        Some(tab.json("ManageTabs", json!({})))
            .filter(|all| all.as_array().unwrap().iter().all(|tab| tab["page_id"] != popup))
    });
    assert_eq!(only(&listed, "url", &tab.site.url("/?third"))["page_id"], third);
    tab.call("GetPageSnapshot", json!({"page_id": popup})).refused("NOT_FOUND");
    assert_eq!(
        tab.json("ManageTabs", json!({"action": "close", "page_id": third}))["closed_index"],
        third
    );
    assert_eq!(tab.json("GetPageSnapshot", json!({"page_id": tab.id}))["url"], tab.site.url("/"));
}

#[test]
fn clients_and_sessions_share_no_refs_or_records() {
    let tab = Tab::showing(
        "<button onclick='report(`clicked`)'>B</button><script>fetch('/mine')</script>",
    );
    let button = tab.tree().ref_of("button");
    let other = Tab::showing("<p>Another");
    other.click(&button).refused("STALE_REF");
    other.call("ListNetworkRequests", json!({})).ok().lacks("/mine");
    tab.server.call("Session", json!({"mode": "start", "session_id": "second"})).ok();
    tab.click(&button).refused("STALE_REF");
    assert_eq!(tab.all_reports(), [""; 0]);
}
