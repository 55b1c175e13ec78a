//! Finding a browser, and starting one.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use deskrein_lab::{Scratch, wait_until};

use super::*;
use crate::searching;

fn listens(port: u16) -> bool {
    TcpStream::connect(("127.0.0.1", port)).is_ok()
}

/// Writes `DevToolsActivePort` where Chrome does on this system.
fn announce(home: &Scratch, port: u16, path: &str) {
    for profile in
        ["google-chrome", "Google/Chrome/User Data", "Library/Application Support/Google/Chrome"]
    {
        let folder = home.path().join(profile);
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join("DevToolsActivePort"), format!("{port}\n{path}")).unwrap();
    }
}

#[test]
fn a_browser_is_found_each_way_and_never_closed() {
    let (home, tab) = (Scratch::new().unwrap(), Tab::showing("<title>Theirs</title>"));
    let sees_it = |command: &mut Command, arguments: Value| {
        let mut server = Client::start(command);
        assert_eq!(server.call("Browser_Connect", arguments).ok().json()["mode"], "attached");
        server.call("Browser_ManageTabs", json!({})).ok().has(&tab.site.url("/"));
        assert!(server.close().success());
    };
    sees_it(&mut searching(home.path()), json!({"cdp_url": SHARED.url()}));
    // The id in the path is that of a browser that has since restarted.
    sees_it(
        &mut searching(home.path()),
        json!({"cdp_url": format!("ws://localhost:{}/devtools/browser/old", SHARED.port)}),
    );
    announce(&home, *crate::DEAD_END, "/devtools/browser/left-over");
    sees_it(searching(home.path()).env("DESKREIN_CDP_PORT", SHARED.port.to_string()), json!({}));
    announce(&home, SHARED.port, &SHARED.path);
    sees_it(&mut searching(home.path()), json!({}));
    tab.tree().has("Theirs");
}

/// Chrome's own opt-in holds the handshake until the person answers. A relay does the same here.
#[test]
fn a_question_to_the_person_is_waited_for_and_asked_once() {
    let (home, relay) = (Scratch::new().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
    announce(&home, relay.local_addr().unwrap().port(), &SHARED.path);
    let server = Client::start(&mut searching(home.path()));
    server.call("Browser_ManageTabs", json!({})).refused("BROWSER_CONSENT_PENDING").has("Allow");
    let (asking, browser) =
        (relay.accept().unwrap().0, TcpStream::connect(("127.0.0.1", SHARED.port)).unwrap());
    for (mut from, mut to) in
        [(asking.try_clone().unwrap(), browser.try_clone().unwrap()), (browser, asking)]
    {
        std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(length @ 1..) = from.read(&mut bytes) {
                let _ = to.write_all(&bytes[..length]);
            }
        });
    }
    server.call("Browser_ManageTabs", json!({})).ok().has("about:blank");
}

#[test]
fn a_launched_browser_ends_with_its_server() {
    let home = Scratch::new().unwrap();
    let site = site_of(&[(
        "/",
        "<script>report(`had ${document.cookie}`); document.cookie = 'seen=1; max-age=999'</script>",
    )]);
    let launch = |profile: &str| {
        let server =
            Client::start(searching(home.path()).env("DESKREIN_HOME", home.path().join("state")));
        let told = server
            .call("Browser_Connect", json!({"launch": true, "headless": true, "profile": profile}))
            .ok()
            .json();
        let port =
            told["endpoint"].as_str().unwrap().split([':', '/']).nth(4).unwrap().parse().unwrap();
        server.call("Browser_Navigate", json!({"url": site.url("/")})).ok();
        (server, port)
    };
    let profiles = || std::fs::read_dir(home.path().join("state/browser")).unwrap().count();

    let (mut server, port) = launch("kept");
    site.heard("had ");
    assert!(server.close().success() && !listens(port));
    let (mut server, port) = launch("kept");
    site.heard("had seen=1");
    // A second server shares the kept profile's browser.
    assert_eq!(launch("kept").1, port);
    assert!(listens(port));
    server.kill();
    wait_until("the browser to follow its killed server", || !listens(port));

    let (mut server, port) = launch("temporary");
    wait_until("a report with no cookie", || {
        site.reports().iter().filter(|report| *report == "had ").count() == 2
    });
    assert_eq!(profiles(), 2);
    assert!(server.close().success() && !listens(port));
    assert_eq!(profiles(), 1);
}
