//! The browser tools, as a client sees them. Pages report what happens to them to their own server.

mod in_browser;
mod no_browser;

use std::net::TcpListener;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

/// A port of ours that hangs up on everyone. It stands in for 9222, where a person's browser may be.
static DEAD_END: LazyLock<u16> = LazyLock::new(|| {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || listener.incoming().for_each(drop));
    port
});

/// A server that looks for browsers' profiles below `home` only.
fn searching(home: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_deskrein"));
    command.arg("serve").env("DESKREIN_CDP_PORT", DEAD_END.to_string());
    command.envs(["HOME", "XDG_CONFIG_HOME", "LOCALAPPDATA"].map(|name| (name, home)));
    command.env_remove("DESKREIN_CDP_URL").env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY");
    command
}

/// A server that looks for no browser but the one at `url`.
fn attaching(url: &str) -> Command {
    let mut command = searching(&Path::new(env!("CARGO_TARGET_TMPDIR")).join("no-home"));
    command.env("DESKREIN_CDP_URL", url);
    command
}
