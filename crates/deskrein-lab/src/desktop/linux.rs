//! The kinds of private desktop.

use std::process::Command;

use anyhow::Result;

use super::{Compositor, DesktopOptions, mutter, sway, x11};
use crate::Scratch;

pub(super) enum Session {
    X11(x11::Session),
    Sway(sway::Session),
    Mutter(mutter::Session),
}

impl Session {
    pub(super) fn start(
        scratch: &Scratch,
        compositor: Option<Compositor>,
        options: DesktopOptions,
    ) -> Result<Self> {
        match compositor {
            None => x11::Session::start(scratch, options).map(Self::X11),
            Some(Compositor::Sway) => sway::Session::start(scratch, options).map(Self::Sway),
            Some(Compositor::Mutter) => mutter::Session::start(scratch, options).map(Self::Mutter),
        }
    }

    pub(super) fn enter(&self, command: &mut Command) {
        match self {
            Self::X11(session) => session.enter(command),
            Self::Sway(session) => session.enter(command),
            Self::Mutter(session) => session.enter(command),
        }
    }
}
