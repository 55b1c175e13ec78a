//! App, on windows that exist. Launching is particular to each system.

use deskrein_check::scenarios::app::*;

use crate::stage::*;

on_any_flavour!(a_window_is_moved_and_resized, a_window_is_minimised_maximised_and_closed);

#[test]
fn windows_are_listed_and_switched_to() {
    let s = &mut *Stage::any();
    s.show(scenes::target());
    let mut front = s.show_another(scenes::twins());
    s.ok("App", json!({"mode": "list"})).has("Lab target").has("Lab twins");
    for _ in 0..2 {
        s.ok("App", json!({"mode": "switch", "name": "lab TARGET"})).has("Lab target");
        s.app.expect_state("main", "active", true);
    }
    s.ok("App", json!({"mode": "switch", "name": "Lab twinz"}));
    front.expect_state("main", "active", true);
    s.call("App", json!({"mode": "switch", "name": "Qqqqq"})).refused("ELEMENT_NOT_FOUND");
    s.call("App", json!({"mode": "close", "name": "Lab t"})).refused("AMBIGUOUS_TARGET");
    // A near miss may be switched to, but is never closed.
    s.call("App", json!({"mode": "close", "name": "Lab twinz"})).refused("ELEMENT_NOT_FOUND");
    front.expect_nothing();
    s.app.expect_nothing();
}

#[test]
fn a_maximised_window_is_restored() {
    let s = &mut *Stage::any();
    s.show(scenes::target());
    s.ok("App", json!({"mode": "maximize"}));
    deskrein_lab::wait_until("the window to grow", || s.app.rect("main")[2] > 1000);
    s.ok("App", json!({"mode": "restore"}));
    deskrein_lab::wait_until("the window to shrink", || s.app.rect("main")[2] < 1000);
}

#[test]
fn what_cannot_be_launched_is_an_error() {
    let s = &mut *Stage::any();
    s.call("App", json!({"name": "Qqqqq Zzzzz"})).refused("ELEMENT_NOT_FOUND");
    let absent = s.desktop.home().join("absent.exe");
    for arguments in [
        json!({"mode": "launch_executable", "executable": absent}),
        json!({"mode": "launch_executable", "executable": s.desktop.home()}),
        json!({"mode": "launch_executable", "executable": DESKREIN, "cwd": absent}),
    ] {
        let reply = s.call("App", arguments).has("retry=safe");
        assert!(reply.is_error, "{reply}");
    }
}
