//! A private X11 session with an empty home, started by the code behind `--desktop private`.

use std::process::Command;

use anyhow::Result;
use deskrein_private::X11;

use super::DesktopOptions;
use crate::Scratch;

pub(super) struct Session(deskrein_private::Session);

impl Session {
    pub(super) fn start(scratch: &Scratch, options: DesktopOptions) -> Result<Self> {
        let mut session = bare(scratch)?;
        let (size, accessibility) = (options.size, options.accessibility);
        session.start_x11(X11 { size, accessibility, nested: false })?;
        Ok(Self(session))
    }

    pub(super) fn enter(&self, command: &mut Command) {
        self.0.enter(command);
    }
}

/// A session in `scratch` with nothing running yet. All that it starts ends with `scratch`.
pub(super) fn bare(scratch: &Scratch) -> Result<deskrein_private::Session> {
    let mut session = deskrein_private::Session::new(scratch.path())?;
    session.set("HOME", scratch.path().join("home"));
    session.set("LANG", "C.UTF-8");
    session.set("GSK_RENDERER", "cairo");
    // The last is set where the tests themselves run on an agent's desktop.
    for name in ["LANGUAGE", "LC_ALL", "LC_MESSAGES", "DESKREIN_PRIVATE_DESKTOP"] {
        session.unset(name);
    }
    let mut marked = Command::new("");
    scratch.adopt(&mut marked);
    for (name, value) in marked.get_envs() {
        session.set(name, value.unwrap_or_default());
    }
    Ok(session)
}
