//! Admits calls, shares one pointer and keyboard between them, and stops them when the person or
//! the server's end asks for that.

mod lease;
mod link;
mod pass;
mod status;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use deskrein_core::backend::Subscription;
use deskrein_core::{Cancel, Code, Error, Rect, Result, Signal};
pub use lease::{Intent, Lease};
pub use link::Dial;
use link::{Link, News};
use parking_lot::Mutex;
pub use pass::Pass;
use serde_json::Value;

use crate::refusal::Refusal;
use crate::store::{Activity, ActivityRow, Usage};
use crate::wire::{Request, Standing, State as HostState, Terms};
use crate::{Home, Settings};

/// A burst of screenshots must not make the screen strobe.
const BETWEEN_FLASHES: Duration = Duration::from_secs(1);

/// After how many calls their counts are stored.
const USAGE_BATCH: u64 = 200;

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
    link: Option<Arc<Link>>,
    /// What the host last told.
    standing: Standing,
    /// Why there is no host, or why the last one was replaced.
    last_fault: Option<String>,
    hosts_lost: u64,
    flashed: Option<Instant>,
    usage: Usage,
    listeners: Vec<Arc<Listener>>,
}

type Listener = dyn Fn(Value) + Send + Sync;

struct Running {
    call: u64,
    cancel: Cancel,
    acts: bool,
    /// The host that has admitted it, and whether it operates apps under that host's eyes.
    host: Option<(Arc<Link>, bool)>,
    stopped: Option<Refusal>,
}

struct Shared {
    settings: Settings,
    home: Home,
    dial: Arc<dyn Dial>,
    /// On a private desktop, the gate of the person's. It admits nothing, and only shows and asks.
    outer: Option<Gate>,
    /// Whether this gate, as an outer one, has had its host show the tray.
    has_shown_tray: AtomicBool,
    state: Mutex<State>,
    /// Held while connecting, so that calls do not start a host each.
    dialling: Mutex<()>,
    /// Raised whenever a call ends.
    ended: Signal,
}

/// The one gate of a server. Making one costs nothing; the host is reached on first need.
#[derive(Clone)]
pub struct Gate(Arc<Shared>);

impl Gate {
    /// A gate that enforces `settings` and what the person has stored in `home`.
    pub fn new(settings: Settings, home: Home, dial: Arc<dyn Dial>) -> Self {
        Self::with(settings, home, dial, None)
    }

    /// A gate for a private desktop. Its prompts and its tray are those of the host at `outer`.
    pub fn private(
        settings: Settings,
        home: Home,
        dial: Arc<dyn Dial>,
        outer: Arc<dyn Dial>,
    ) -> Self {
        let outer = Self::new(settings.clone(), home.clone(), outer);
        Self::with(settings, home, dial, Some(outer))
    }

    fn with(settings: Settings, home: Home, dial: Arc<dyn Dial>, outer: Option<Self>) -> Self {
        let (has_shown_tray, state, dialling, ended) = Default::default();
        Self(Arc::new(Shared {
            settings,
            home,
            dial,
            outer,
            has_shown_tray,
            state,
            dialling,
            ended,
        }))
    }

    /// The gate of the desktop that the person sees.
    fn seen(&self) -> &Self {
        self.0.outer.as_ref().unwrap_or(self)
    }

    /// Gives the person a tray from which to pause a private desktop. Where none can be shown, one
    /// try is enough.
    fn show_outer_tray(&self) {
        if let Some(outer) = self.0.outer.as_ref().filter(|_| self.0.settings.control.enabled)
            && !outer.0.has_shown_tray.swap(true, Ordering::Relaxed)
        {
            outer.tell_soon(Request::Refresh);
        }
    }

    /// Starts one call from a client. The steps of a batch share its lease.
    pub fn lease(&self, cancel: Cancel) -> Lease {
        let mut state = self.0.state.lock();
        state.next_call += 1;
        let call = state.next_call;
        let running =
            Running { call, cancel: cancel.clone(), acts: false, host: None, stopped: None };
        state.running.push(running);
        Lease { gate: self.clone(), call, cancel }
    }

    /// Asks the person at the desktop. False unless they allow it in time.
    pub fn ask(&self, title: &str, detail: &str, cancel: &Cancel) -> Result<bool> {
        Ok(self.lease(cancel.clone()).ask(title, detail)?.is_ok())
    }

    /// Shows the person that a picture of `area` was taken. Returns at once.
    pub fn flash(&self, area: Rect) {
        let control = &self.0.settings.control;
        let mut state = self.0.state.lock();
        let is_due = state.flashed.is_none_or(|last| last.elapsed() >= BETWEEN_FLASHES);
        if control.enabled && control.flash && is_due {
            state.flashed = Some(Instant::now());
            drop(state);
            self.tell_soon(Request::Flash(area));
        }
    }

    /// Has this desktop's host, if one runs, read the state folder again. Returns once it has.
    pub fn refresh_host(&self) {
        if let Some(link) = self.existing_host() {
            let _ = link.ask(Request::Refresh, &Cancel::default());
        }
    }

    /// Calls `listener` with `{event, status}` when agents are stopped and when they may go on.
    pub fn on_change(&self, listener: impl Fn(Value) + Send + Sync + 'static) -> Subscription {
        let (gate, listener): (_, Arc<Listener>) = (self.clone(), Arc::new(listener));
        self.0.state.lock().listeners.push(listener.clone());
        Subscription::new(move || {
            gate.0.state.lock().listeners.retain(|other| !Arc::ptr_eq(other, &listener));
        })
    }

    /// Adds a finished call to the person's list and to the counts. A full disk fails no call.
    pub fn record(&self, row: &ActivityRow) {
        let _ = Activity(&self.0.home).add(row);
        self.seen().host().inspect(|link| link.tell(Request::Recorded));
        let mut state = self.0.state.lock();
        state.usage.count(&row.tool, row.outcome == "ok", row.duration_ms);
        let is_due = state.usage.calls() >= USAGE_BATCH;
        drop(state);
        if is_due {
            let _ = self.store_usage();
        }
    }

    /// Cancels the calls that act and admits no more of them. Calls that only read may finish.
    pub fn close(&self) {
        self.0.state.lock().closed = true;
        self.stop_where(|running| running.acts, None);
    }

    /// Cancels every call and waits for them to release what they hold, until `until` at most.
    pub fn stop_all(&self, until: Instant) {
        self.close();
        self.stop_where(|_| true, None);
        loop {
            let seen = self.0.ended.count();
            let idle = self.0.state.lock().running.is_empty();
            if idle || self.0.ended.wait(seen, until, &Cancel::default()) != Ok(true) {
                break;
            }
        }
        let _ = self.store_usage();
    }

    fn store_usage(&self) -> Result<Usage> {
        let usage = std::mem::take(&mut self.0.state.lock().usage);
        usage.store(&self.0.home)
    }

    fn stop_where(&self, wanted: impl Fn(&Running) -> bool, refusal: Option<&Refusal>) {
        let mut cancels = Vec::new();
        for running in self.0.state.lock().running.iter_mut().filter(|running| wanted(running)) {
            running.stopped = running.stopped.take().or(refusal.cloned());
            cancels.push(running.cancel.clone());
        }
        for cancel in cancels {
            refusal
                .map_or_else(|| cancel.cancel(), |refusal| cancel.cancel_because(&refusal.message));
        }
    }

    /// The host that this server has joined.
    fn host(&self) -> Option<Arc<Link>> {
        self.0.state.lock().link.clone().filter(|link| !link.is_broken())
    }

    /// The host that runs on this desktop, without starting one.
    fn existing_host(&self) -> Option<Arc<Link>> {
        let none = || Error::new(Code::NotFound, "No control host runs.");
        self.host().or_else(|| self.join(|dial| dial.connect().ok_or_else(none)).ok())
    }

    /// The host, started if need be.
    fn needed_host(&self) -> Result<Arc<Link>> {
        let join = || self.host().map_or_else(|| self.join(|dial| dial.start()), Ok);
        // The one that was found may have been leaving, or wedged.
        let retry = |error: Error| if error.code == Code::DriverDead { join() } else { Err(error) };
        let joined = join().or_else(retry).or_else(retry);
        joined.inspect_err(|error| self.0.state.lock().last_fault = Some(error.message.clone()))
    }

    fn join(&self, dial: impl FnOnce(&dyn Dial) -> Result<crate::Line>) -> Result<Arc<Link>> {
        let _only_one = self.0.dialling.lock();
        if let Some(link) = self.host() {
            return Ok(link);
        }
        let control = &self.0.settings.control;
        let terms =
            Terms { idle_timeout: control.idle_timeout, agent_priority: control.agent_priority };
        let gate = self.clone();
        let news = move |link: &Link, news| gate.hear(link, news);
        let link = Link::join(dial(&*self.0.dial)?, self.0.dial.clone(), terms, news)?;
        Ok(self.0.state.lock().link.insert(link).clone())
    }

    /// Sends `request` without holding up the caller, even if the host has yet to start.
    fn tell_soon(&self, request: Request) {
        if let Some(link) = self.host() {
            link.tell(request);
        } else if !self.0.dialling.is_locked() {
            let gate = self.clone();
            std::thread::spawn(move || gate.needed_host().map(|link| link.tell(request)));
        }
    }

    fn hear(&self, from: &Link, news: News) {
        match news {
            News::Stop(call, refusal) => self.stop_where(|it| it.call == call, Some(&refusal)),
            News::Standing(standing) => self.announce(standing),
            News::Broken(cause) => {
                let mut state = self.0.state.lock();
                (state.last_fault, state.hosts_lost) = (Some(cause.into()), state.hosts_lost + 1);
                let generation = state.standing.generation;
                drop(state);
                let unwatched = |running: &Running| matches!(&running.host, Some((link, true)) if std::ptr::eq(&**link, from));
                self.stop_where(unwatched, Some(&Refusal::unavailable(cause)));
                self.0.state.lock().standing = Standing { generation, ..Standing::default() };
            }
        }
    }

    fn announce(&self, standing: Standing) {
        let held_back = |it: Standing| matches!(it.state, HostState::Person | HostState::Paused);
        let mut state = self.0.state.lock();
        let before = std::mem::replace(&mut state.standing, standing);
        let listeners = state.listeners.clone();
        drop(state);
        if held_back(before) != held_back(standing) && self.0.settings.control.enabled {
            let event = if held_back(standing) { "USER_CONTROL" } else { "AI_CONTROL_AVAILABLE" };
            let notice = serde_json::json!({"event": event, "status": self.brief_status()});
            listeners.iter().for_each(|listener| listener(notice.clone()));
        }
    }
}
