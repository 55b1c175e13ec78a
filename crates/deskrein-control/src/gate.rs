//! Admits calls, shares one pointer and keyboard between them, and stops them when the server leaves.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use deskrein_core::{Cancel, Code, Error, Permit, Result, Signal};
use parking_lot::Mutex;

/// How long a call waits for another to finish with the pointer and keyboard.
const TURN_PATIENCE: Duration = Duration::from_secs(60);

/// What a call can do, which decides how the gate treats it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It only reads or waits.
    Observe,
    /// It operates windows and apps: pointer, keys, accessibility actions.
    Input,
    /// It changes the machine in another way: files, programs, settings.
    Change,
}

#[derive(Default)]
struct State {
    next_call: u64,
    running: Vec<Running>,
    /// The calls that want the pointer and keyboard, in order. The first has them.
    queue: Vec<u64>,
    closed: bool,
}

struct Running {
    call: u64,
    cancel: Cancel,
    acts: bool,
}

/// The one gate of a server.
#[derive(Clone, Default)]
pub struct Gate {
    state: Arc<Mutex<State>>,
    /// Raised whenever a call ends.
    ended: Signal,
}

impl Gate {
    /// Starts one call from a client. The steps of a batch share its lease.
    pub fn lease(&self, cancel: Cancel) -> Lease {
        let mut state = self.state.lock();
        state.next_call += 1;
        let call = state.next_call;
        state.running.push(Running { call, cancel: cancel.clone(), acts: false });
        Lease { gate: self.clone(), call, cancel }
    }

    /// Cancels the calls that act and admits no more of them. Calls that only read may finish.
    pub fn close(&self) {
        self.state.lock().closed = true;
        self.cancel_where(|running| running.acts);
    }

    /// Cancels every call and waits for them to release what they hold, until `until` at most.
    pub fn stop_all(&self, until: Instant) {
        self.close();
        self.cancel_where(|_| true);
        loop {
            let seen = self.ended.count();
            let idle = self.state.lock().running.is_empty();
            if idle || self.ended.wait(seen, until, &Cancel::default()) != Ok(true) {
                return;
            }
        }
    }

    fn cancel_where(&self, wanted: impl Fn(&Running) -> bool) {
        let state = self.state.lock();
        let cancels: Vec<_> =
            state.running.iter().filter(|r| wanted(r)).map(|r| r.cancel.clone()).collect();
        drop(state);
        cancels.iter().for_each(Cancel::cancel);
    }
}

/// One call's standing with the gate. Dropping it gives up the pointer and keyboard.
pub struct Lease {
    gate: Gate,
    call: u64,
    cancel: Cancel,
}

impl Lease {
    /// Admits one tool run with this effect, or says why not.
    pub fn admit(&self, effect: Effect) -> Result<Pass<'_>> {
        self.cancel.check()?;
        if effect != Effect::Observe {
            let mut state = self.gate.state.lock();
            if state.closed {
                return Err(Error::new(Code::Cancelled, "The server is shutting down."));
            }
            state.running.iter_mut().filter(|r| r.call == self.call).for_each(|r| r.acts = true);
        }
        Ok(Pass { lease: self, sent: AtomicBool::new(false) })
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut state = self.gate.state.lock();
        state.running.retain(|running| running.call != self.call);
        state.queue.retain(|&call| call != self.call);
        drop(state);
        self.gate.ended.raise();
    }
}

/// The permit for one tool run.
pub struct Pass<'a> {
    lease: &'a Lease,
    sent: AtomicBool,
}

impl Pass<'_> {
    /// Whether the run has sent anything.
    pub fn has_sent(&self) -> bool {
        self.sent.load(Ordering::Relaxed)
    }
}

impl Permit for Pass<'_> {
    fn take_turn(&self) -> Result<()> {
        let Lease { gate, call, cancel } = self.lease;
        let until = Instant::now() + TURN_PATIENCE;
        loop {
            let seen = gate.ended.count();
            let mut state = gate.state.lock();
            if !state.queue.contains(call) {
                state.queue.push(*call);
            }
            if state.queue[0] == *call {
                return Ok(());
            }
            drop(state);
            if !gate.ended.wait(seen, until, cancel)? {
                let message = "Another call has used the pointer and keyboard for a minute. \
                               Let it finish or cancel it.";
                return Err(Error::new(Code::Timeout, message));
            }
        }
    }

    fn check(&self) -> Result<()> {
        self.lease.cancel.check()
    }

    fn mark_sent(&self) {
        self.sent.store(true, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_turn_passes_on_only_when_the_call_ends() {
        let gate = Gate::default();
        let first = gate.lease(Cancel::default());
        first.admit(Effect::Input).unwrap().take_turn().unwrap();

        let cancel = Cancel::default();
        let second = gate.lease(cancel.clone());
        let waiting = second.admit(Effect::Input).unwrap();
        cancel.cancel();
        assert_eq!(waiting.take_turn().unwrap_err().code, Code::Cancelled);
        assert_eq!(first.admit(Effect::Input).unwrap().take_turn(), Ok(()));

        drop((first, second));
        let third = gate.lease(Cancel::default());
        assert_eq!(third.admit(Effect::Input).unwrap().take_turn(), Ok(()));
    }

    #[test]
    fn closing_stops_calls_that_act_and_lets_readers_finish() {
        let gate = Gate::default();
        let (actor, reader) = (gate.lease(Cancel::default()), gate.lease(Cancel::default()));
        let acting = actor.admit(Effect::Input).unwrap();
        let reading = reader.admit(Effect::Observe).unwrap();
        gate.close();
        assert!(acting.check().is_err());
        assert!(reading.check().is_ok());
        assert!(reader.admit(Effect::Change).is_err());
    }
}
