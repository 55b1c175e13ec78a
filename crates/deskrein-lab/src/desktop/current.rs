//! The desktop that this process runs on, taken in turn.

use std::process::Command;

use anyhow::{Result, ensure};
use parking_lot::{Condvar, Mutex};

use super::{Compositor, DesktopOptions};
use crate::Scratch;

static TAKEN: Mutex<bool> = Mutex::new(false);
static RELEASED: Condvar = Condvar::new();

pub(super) struct Session;

impl Session {
    pub(super) fn start(
        _: &Scratch,
        compositor: Option<Compositor>,
        _: DesktopOptions,
    ) -> Result<Self> {
        ensure!(compositor.is_none(), "a Wayland compositor needs Linux");
        let mut taken = TAKEN.lock();
        RELEASED.wait_while(&mut taken, |taken| *taken);
        *taken = true;
        Ok(Self)
    }

    pub(super) fn enter(&self, _: &mut Command) {}
}

impl Drop for Session {
    fn drop(&mut self) {
        *TAKEN.lock() = false;
        RELEASED.notify_one();
    }
}
