//! The private desktop comes up, and leaves nothing behind.
#![cfg(target_os = "linux")]

use std::path::Path;

use deskrein_lab::{Desktop, DesktopOptions};

#[test]
fn a_desktop_has_its_size_and_takes_even_detached_programs_with_it() {
    let desktop =
        Desktop::start(DesktopOptions { size: (800, 600), ..Default::default() }).unwrap();
    assert!(desktop.run("xwininfo", &["-root"]).unwrap().contains("800x600"));
    let detach = "setsid sleep 600 >/dev/null 2>&1 & echo $!";
    let pid = desktop.run("sh", &["-c", detach]).unwrap();
    let folder = desktop.folder().to_owned();
    // An ended process that nobody has collected yet has no command line.
    let runs =
        || std::fs::read(format!("/proc/{}/cmdline", pid.trim())).is_ok_and(|c| !c.is_empty());
    deskrein_lab::wait_until("the program to start", runs);

    drop(desktop);
    assert!(!runs());
    assert!(!Path::exists(&folder));
}
