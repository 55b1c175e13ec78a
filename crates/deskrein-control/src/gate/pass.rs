//! The permit of one tool run, which asks the host before each event.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use deskrein_core::{Cancel, Code, Error, Permit, Rect, Result, Window};
use parking_lot::Mutex;

use super::Lease;
use super::link::Link;
use crate::refusal::{Refusal, Why};
use crate::store::Switches;
use crate::wire::{Answer, Need, Request};

/// The permit for one tool run.
pub struct Pass<'a> {
    lease: &'a Lease,
    /// The host that watches this run's input. None for other work, and with control switched off.
    host: Option<Arc<Link>>,
    sent: AtomicU64,
    /// The app and the bounds of the window that it works in.
    aim: Mutex<Option<(String, Option<Rect>)>>,
    refused: Mutex<Option<Refusal>>,
}

impl<'a> Pass<'a> {
    pub(super) fn new(lease: &'a Lease, host: Option<Arc<Link>>) -> Self {
        Self {
            lease,
            host,
            sent: AtomicU64::new(0),
            aim: Mutex::default(),
            refused: Mutex::default(),
        }
    }

    /// The app that the run worked in.
    pub fn app(&self) -> Option<String> {
        self.aim.lock().clone().map(|(app, _)| app)
    }

    /// The failure of this run as the caller is told it: in the gate's form if the gate caused it,
    /// and never safe to retry if anything was sent or the run was stopped.
    pub fn explain(&self, error: Error) -> Error {
        let (gate, sent) = (&self.lease.gate, self.sent.load(Ordering::Relaxed));
        let caused =
            |refusal: &Refusal| error.code == Code::Cancelled || error.code == refusal.why.code();
        let stopped = self.lease.stopped().filter(caused);
        let line = |why, token| gate.error_line(why, token, &error.message, Some(sent));
        let told = match (&stopped, self.refused.lock().take().filter(caused)) {
            (Some(Refusal { why, .. }), _) => line(*why, "CONTROL_PREEMPTED"),
            (None, Some(Refusal { why, .. })) => line(why, why.token()),
            (None, None) => error,
        };
        if sent > 0 || stopped.is_some() { told.after_sending() } else { told }
    }

    fn granted(&self, answer: Answer) -> Result<bool> {
        answer.map_err(|refusal| {
            let error = Error::new(refusal.why.code(), &refusal.message);
            *self.refused.lock() = Some(refusal);
            error
        })
    }

    /// Waits for `need`. True if that took any time.
    fn wait(&self, need: Need) -> Result<bool> {
        self.check()?;
        let queued = need != Need::Stillness && self.granted(self.lease.queue()?)?;
        let Some(host) = &self.host else { return Ok(queued) };
        let answer = host.ask(Request::Wait(self.lease.call, need), &self.lease.cancel)?;
        Ok(self.granted(answer)? || queued)
    }
}

impl Permit for Pass<'_> {
    fn aim(&self, window: &Window) -> Result<()> {
        let host_pid = self.lease.gate.host().and_then(|link| link.pid);
        if host_pid == Some(window.pid) || window.app.eq_ignore_ascii_case("deskrein") {
            let message = format!("{window} is deskrein's own, and only the person operates it.");
            return self.granted(Err(Refusal::new(Why::SelfTarget, message))).map(drop);
        }
        let outlined = window.is_showing() && window.is_placed();
        let (app, bounds) = (window.app.clone(), outlined.then_some(window.bounds));
        let aim = Some((app.clone(), bounds));
        let moved = std::mem::replace(&mut *self.aim.lock(), aim.clone()) != aim;
        if let Some(host) = self.host.as_ref().filter(|_| moved) {
            host.tell(Request::Aim(self.lease.call, app, bounds));
        }
        Ok(())
    }

    fn await_stillness(&self) -> Result<bool> {
        self.wait(Need::Stillness)
    }

    fn take_turn(&self) -> Result<bool> {
        self.wait(Need::Turn)
    }

    fn before_event(&self) -> Result<()> {
        self.wait(Need::Event).map(drop)
    }

    fn may_release(&self) -> bool {
        let Some(host) = &self.host else { return true };
        // Not the call's own `Cancel`: a cancelled call is the one that most needs an answer.
        let answer = host.ask(Request::Wait(self.lease.call, Need::Release), &Cancel::default());
        matches!(answer, Ok(Ok(_))) || host.is_broken()
    }

    fn rest(&self) {
        self.host.iter().for_each(|host| host.tell(Request::Rest(self.lease.call)));
    }

    fn check(&self) -> Result<()> {
        if Switches(&self.lease.gate.0.home).paused() {
            self.lease.stop(&Refusal::paused());
        }
        self.lease.cancel.check()
    }

    fn mark_sent(&self) {
        self.sent.fetch_add(1, Ordering::Relaxed);
    }
}

impl Drop for Pass<'_> {
    fn drop(&mut self) {
        self.rest();
    }
}
