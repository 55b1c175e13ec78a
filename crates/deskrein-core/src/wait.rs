//! Waiting that ends on an event, at a deadline, or when the call is cancelled.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use crate::{Code, ElementId, Error, Result};

type Hook = Box<dyn FnOnce() + Send>;

#[derive(Default)]
struct CancelState {
    /// Why, once it is cancelled.
    cancelled: Option<String>,
    next_hook: u64,
    hooks: Vec<(u64, Hook)>,
}

/// Tells the work of one call that its caller no longer wants it. Clones share one state.
#[derive(Clone, Default)]
pub struct Cancel(Arc<Mutex<CancelState>>);

impl Cancel {
    /// Cancels the call and wakes whatever waits in it.
    pub fn cancel(&self) {
        self.cancel_because("The call was cancelled.");
    }

    /// The same, with the message for the call's failure. The first reason stands.
    pub fn cancel_because(&self, reason: &str) {
        let hooks = {
            let mut state = self.0.lock();
            state.cancelled.get_or_insert_with(|| reason.to_owned());
            std::mem::take(&mut state.hooks)
        };
        for (_, hook) in hooks {
            hook();
        }
    }

    /// Fails with `CANCELLED` once the call is cancelled.
    pub fn check(&self) -> Result<()> {
        self.0.lock().cancelled.as_ref().map_or(Ok(()), |why| Err(Error::new(Code::Cancelled, why)))
    }

    /// Runs `hook` on cancellation, or now if that has happened, unless the result is dropped first.
    pub fn on_cancel(&self, hook: impl FnOnce() + Send + 'static) -> CancelHook {
        let mut state = self.0.lock();
        let id = state.next_hook;
        state.next_hook += 1;
        if state.cancelled.is_some() {
            drop(state);
            hook();
        } else {
            state.hooks.push((id, Box::new(hook)));
        }
        CancelHook { cancel: self.clone(), id }
    }

    /// Lets `duration` pass, for pauses that the caller asked for and the pace of a gesture.
    pub fn pause(&self, duration: Duration) -> Result<()> {
        Signal::default().wait(0, Instant::now() + duration, self).map(drop)
    }
}

/// Keeps a hook of [`Cancel::on_cancel`] in place.
#[must_use]
pub struct CancelHook {
    cancel: Cancel,
    id: u64,
}

impl Drop for CancelHook {
    fn drop(&mut self) {
        self.cancel.0.lock().hooks.retain(|(id, _)| *id != self.id);
    }
}

/// A count of events that a thread can wait on. Clones share one count.
///
/// Read [`Signal::count`], look at the world, then [`Signal::wait`] with that count: an event in
/// between is not lost.
#[derive(Clone, Default)]
pub struct Signal(Arc<Counter>);

#[derive(Default)]
struct Counter {
    count: Mutex<u64>,
    raised: Condvar,
    animations: Mutex<Animations>,
    /// The signal that this one is a tributary of.
    downstream: Option<Signal>,
}

/// An element that changes without pause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Animation {
    /// Which.
    pub element: ElementId,
    /// Whether its events do not count, by [`Signal::overlook_animations`].
    pub overlooked: bool,
    /// When the signal first heard of it.
    pub first: Instant,
    /// When it last did.
    pub last: Instant,
}

#[derive(Default)]
struct Animations {
    /// Those that began before this time are overlooked, and these.
    overlooking: Option<(Instant, Vec<ElementId>)>,
    heard: HashMap<ElementId, Animation>,
}

impl Signal {
    /// A signal with a count of its own, whose events count for this one too.
    pub fn tributary(&self) -> Self {
        Self(Arc::new(Counter { downstream: Some(self.clone()), ..Counter::default() }))
    }

    /// From now on, counts no event of an element that has been animated from before `time`, or is
    /// `known` to be. Only the first call has an effect.
    pub fn overlook_animations(&self, time: Instant, known: Vec<ElementId>) {
        self.0.animations.lock().overlooking.get_or_insert((time, known));
    }

    /// Once some are overlooked, the animations that have changed their elements since `time`.
    pub fn animations_since(&self, time: Instant) -> Vec<Animation> {
        self.0.animations.lock().heard.values().filter(|it| it.last >= time).cloned().collect()
    }

    /// Counts one event of `element`, unless that is overlooked. `began` is when its animation did.
    pub(crate) fn raise_for(&self, element: &ElementId, began: Option<Instant>) {
        let mut animations = self.0.animations.lock();
        let overlooked = animations.overlooking.as_ref().map(|(since, known)| {
            began.is_some_and(|began| began < *since) || known.contains(element)
        });
        if let Some(overlooked) = overlooked.filter(|&overlooked| overlooked || began.is_some()) {
            let last = Instant::now();
            let first = animations.heard.get(element).map_or(last, |heard| heard.first);
            let heard = Animation { element: element.clone(), overlooked, first, last };
            animations.heard.insert(element.clone(), heard);
        }
        drop(animations);
        if overlooked != Some(true) {
            self.raise();
        }
    }

    /// Counts one event.
    pub fn raise(&self) {
        *self.0.count.lock() += 1;
        self.0.raised.notify_all();
        self.0.downstream.iter().for_each(Self::raise);
    }

    /// How many events there have been.
    pub fn count(&self) -> u64 {
        *self.0.count.lock()
    }

    /// Waits for the count to pass `seen`. False if `until` came first.
    pub fn wait(&self, seen: u64, until: Instant, cancel: &Cancel) -> Result<bool> {
        let signal = self.clone();
        // Taking the lock keeps the wake-up from falling between the check and the wait below.
        let _hook = cancel.on_cancel(move || {
            let _count = signal.0.count.lock();
            signal.0.raised.notify_all();
        });
        let mut count = self.0.count.lock();
        loop {
            cancel.check()?;
            if *count > seen {
                return Ok(true);
            }
            if self.0.raised.wait_until(&mut count, until).timed_out() {
                return Ok(*count > seen);
            }
        }
    }
}

/// Asks `holds` at growing intervals until it is true or `limit` has passed.
///
/// Only for what gives no event: the end of a process that is not our child, another process's
/// socket, a file that someone has open.
pub fn comes_true(limit: Duration, mut holds: impl FnMut() -> bool) -> bool {
    let (until, mut interval) = (Instant::now() + limit, Duration::from_millis(1));
    while !holds() {
        if Instant::now() >= until {
            return false;
        }
        std::thread::sleep(interval);
        interval = (interval * 2).min(Duration::from_millis(20));
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    fn far() -> Instant {
        Instant::now() + Duration::from_secs(3600)
    }

    #[test]
    fn an_event_before_the_wait_is_not_lost() {
        let signal = Signal::default();
        let seen = signal.count();
        signal.raise();
        assert_eq!(signal.wait(seen, far(), &Cancel::default()), Ok(true));
        assert_eq!(signal.wait(signal.count(), Instant::now(), &Cancel::default()), Ok(false));
    }

    #[test]
    fn only_an_animation_that_ran_before_is_overlooked() {
        let (signal, start) = (Signal::default(), Instant::now());
        let [known, new, old, plain] =
            ["known", "new", "old", "plain"].map(|name| ElementId(name.into()));
        let earlier = Some(start - Duration::from_millis(1));
        signal.raise_for(&old, earlier);
        signal.overlook_animations(start, vec![known.clone()]);
        signal.raise_for(&old, earlier);
        signal.raise_for(&known, None);
        assert_eq!(signal.count(), 1);
        signal.raise_for(&new, Some(Instant::now()));
        signal.raise_for(&plain, None);
        assert_eq!(signal.count(), 3);

        let heard = signal.animations_since(start).into_iter();
        let heard: HashMap<_, _> = heard.map(|it| (it.element, it.overlooked)).collect();
        assert_eq!(heard, HashMap::from([(known, true), (new, false), (old, true)]));
        assert_eq!(signal.animations_since(far()), []);
    }

    #[test]
    fn events_flow_from_a_tributary_and_not_into_it() {
        let all = Signal::default();
        let some = all.tributary();
        some.raise();
        all.raise();
        assert_eq!((some.count(), all.count()), (1, 2));
    }

    #[test]
    fn cancelling_ends_a_wait() {
        let cancel = Cancel::default();
        std::thread::scope(|scope| {
            let waiter = scope.spawn(|| Signal::default().wait(0, far(), &cancel));
            cancel.cancel();
            assert_eq!(waiter.join().unwrap().unwrap_err().code, Code::Cancelled);
        });
    }

    #[test]
    fn a_dropped_hook_does_not_run() {
        let (cancel, signal) = (Cancel::default(), Signal::default());
        let raise = || {
            let signal = signal.clone();
            move || signal.raise()
        };
        drop(cancel.on_cancel(raise()));
        let _kept = cancel.on_cancel(raise());
        cancel.cancel();
        assert_eq!(signal.count(), 1);
    }
}
