//! One app on the accessibility bus, and calls to it by the quickest route that it offers.

use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use deskrein_core::backend::Uptake;
use deskrein_core::{Cancel, Code, ElementId, Error, Result, Window, WindowKind};
use parking_lot::Mutex;

use super::call::{APPLICATION, Answer, Call, ROOT, ask, method, property};
use super::dbus::{Failure, Line, Patience, Route};
use super::journal::Feed;
use super::{Bus, SILENCE, no_bus};
use crate::libraries::Libraries;

/// How long an action's answer is awaited. A handler that runs a dialog answers when that closes.
const ACTION_SILENCE: Duration = Duration::from_millis(300);

/// How many connections are kept open for such handlers.
const MOST_KEPT: usize = 64;

/// Toolkits read the same specification differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Toolkit {
    Gtk3,
    Gtk4,
    Qt,
    Chromium,
    Other,
}

struct Traits {
    toolkit: Toolkit,
    /// Its own socket, which halves the cost of a call.
    address: Option<String>,
    /// Whether GTK 3 itself describes its widgets.
    plain_gtk3: bool,
}

pub(super) struct App {
    /// Its unique name on the bus.
    pub name: String,
    pub pid: u32,
    traits: OnceLock<Traits>,
    /// The connection to that socket, while no caller is using it.
    direct: Mutex<Option<Line>>,
    /// The connections of actions whose handlers may still run a dialog. If one closes meanwhile,
    /// or is sent anything, GTK 3 deadlocks on the next key.
    acting: Mutex<Vec<Line>>,
    /// Whether a browser has been told to build its pages' trees.
    pub woken: AtomicBool,
    /// How many elements its cache last held.
    pub cached: AtomicUsize,
    pub feed: Mutex<Weak<Feed>>,
}

impl App {
    pub fn new(name: String, pid: u32) -> Self {
        let (traits, direct) = (OnceLock::new(), Mutex::default());
        let (acting, feed) = (Mutex::default(), Mutex::default());
        Self { name, pid, traits, direct, acting, woken: false.into(), cached: 0.into(), feed }
    }

    pub fn is_plain_gtk3(&self) -> bool {
        self.traits.get().is_some_and(|traits| traits.plain_gtk3)
    }

    /// Its events, while a journal follows them.
    pub fn feed(&self) -> Option<Arc<Feed>> {
        self.feed.lock().upgrade().filter(|feed| feed.is_open())
    }

    pub fn root(&self) -> ElementId {
        ElementId(format!("{}{ROOT}", self.name).into())
    }
}

/// Field `number` of `/proc/PID/stat`, counted from the state, after the name.
fn stat(pid: u32, number: usize) -> Option<String> {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    stat.rsplit_once(')')?.1.split_whitespace().nth(number).map(str::to_owned)
}

/// Whether `pid` is under ten seconds old. The kernel counts its start in hundredths of a second.
pub(super) fn has_just_started(pid: u32) -> bool {
    let uptime = std::fs::read_to_string("/proc/uptime").unwrap_or_default();
    let now = uptime.split(' ').next().and_then(|seconds| seconds.parse::<f64>().ok());
    let started = stat(pid, 19).and_then(|ticks| ticks.parse::<f64>().ok());
    now.zip(started).is_some_and(|(now, started)| now - started / 100.0 < 10.0)
}

/// GTK 2 goes by the same name on the bus, and so can LibreOffice, SWT, Gecko and Java, which draw
/// and describe widgets of their own. The libraries of the process tell them apart.
fn is_plain_gtk3(pid: u32) -> bool {
    let libraries = Libraries::of(pid);
    let foreign = ["libvclplug", "libswt-", "libxul.", "libjvm."];
    libraries.has("libgtk-3.") && !foreign.iter().any(|library| libraries.has(library))
}

/// The apps that may hold the windows of `pid`: its own, else those behind a Flatpak's bus proxy,
/// which shares the sandbox's control group.
pub(super) fn of_process(apps: Vec<Arc<App>>, pid: u32) -> Vec<Arc<App>> {
    let file = |pid: u32, name: &str| std::fs::read_to_string(format!("/proc/{pid}/{name}")).ok();
    let (own, others): (Vec<_>, Vec<_>) = apps.into_iter().partition(|app| app.pid == pid);
    let is_its_proxy = |app: &Arc<App>| {
        file(app.pid, "comm").is_some_and(|name| name.trim() == "xdg-dbus-proxy")
            && file(app.pid, "cgroup") == file(pid, "cgroup")
    };
    if own.is_empty() { others.into_iter().filter(is_its_proxy).collect() } else { own }
}

/// An app as one call talks to it.
pub(super) struct Peer {
    pub bus: Arc<Bus>,
    pub app: Arc<App>,
    pub window: Window,
    pub cancel: Cancel,
}

impl Peer {
    fn is_stopped(&self) -> bool {
        stat(self.window.pid, 0).is_some_and(|state| state.eq_ignore_ascii_case("t"))
    }

    fn patiently<T>(&self, silence: Duration, work: impl FnOnce(Patience) -> T) -> T {
        work(Patience { silence, cancel: &self.cancel, hopeless: &|| self.is_stopped() })
    }

    fn failed(&self, failure: Failure) -> Error {
        let (window, pid) = (&self.window, self.window.pid);
        match failure {
            Failure::Silent => {
                let why = if self.is_stopped() { "is stopped" } else { "is frozen or busy" };
                Error::new(
                    Code::Timeout,
                    format!(
                        "{window} does not answer: its process {pid} {why}. Other apps still work."
                    ),
                )
            }
            other => no_bus(other),
        }
    }

    /// Learns the app's toolkit and socket, once.
    pub fn introduce(&self) -> Result<Toolkit> {
        if let Some(traits) = self.app.traits.get() {
            return Ok(traits.toolkit);
        }
        let root = self.app.root();
        let answers = self.ask_on(
            &self.bus.link,
            &[
                property(&root, APPLICATION, "ToolkitName"),
                property(&root, APPLICATION, "Version"),
                method(&root, APPLICATION, "GetApplicationBusAddress", &()),
            ],
        );
        let answers = answers.map_err(|failure| self.failed(failure))?;
        let text =
            |index: usize| answers[index].property::<String>().unwrap_or_default().to_lowercase();
        let toolkit = match text(0).as_str() {
            "gtk" if text(1).starts_with(['2', '3']) => Toolkit::Gtk3,
            "gtk" => Toolkit::Gtk4,
            "qt" => Toolkit::Qt,
            "chromium" => Toolkit::Chromium,
            _ => Toolkit::Other,
        };
        let address = answers[2].value::<String>().filter(|address| !address.is_empty());
        let plain_gtk3 = toolkit == Toolkit::Gtk3 && is_plain_gtk3(self.window.pid);
        Ok(self.app.traits.get_or_init(|| Traits { toolkit, address, plain_gtk3 }).toolkit)
    }

    fn ask_on(
        &self,
        route: &dyn Route,
        calls: &[Call],
    ) -> std::result::Result<Vec<Answer>, Failure> {
        self.patiently(SILENCE, |patience| ask(route, calls, patience))
    }

    /// A new connection to the app's own socket, if it has one that we can reach.
    fn connect(&self) -> Result<Option<Line>> {
        let Some(address) = self.app.traits.get().and_then(|traits| traits.address.as_ref()) else {
            return Ok(None);
        };
        match self.patiently(SILENCE, |patience| Line::open(address, patience)) {
            Ok(line) => Ok(Some(line)),
            Err(Failure::Closed(_)) => Ok(None),
            Err(failure) => Err(self.failed(failure)),
        }
    }

    /// Whether `calls` are all for this app. Embedded content, as in WebKit, is another's.
    fn are_own(&self, calls: &[Call]) -> bool {
        calls.iter().flatten().all(|call| call.is_for(&self.app.name))
    }

    /// The answers to `calls`, all in flight together.
    pub fn ask(&self, calls: Vec<Call>) -> Result<Vec<Answer>> {
        if calls.is_empty() {
            return Ok(Vec::new());
        }
        if self.are_own(&calls) {
            let idle = self.app.direct.lock().take();
            if let Some(line) = idle.map_or_else(|| self.connect(), |line| Ok(Some(line)))? {
                // After a failure it may hold half a message, or be stuck inside a handler.
                match self.ask_on(&line, &calls) {
                    Ok(answers) => {
                        *self.app.direct.lock() = Some(line);
                        return Ok(answers);
                    }
                    // The bus will say that the app has gone.
                    Err(Failure::Closed(_)) => {}
                    Err(failure) => return Err(self.failed(failure)),
                }
            }
        }
        self.ask_on(&self.bus.link, &calls).map_err(|failure| self.failed(failure))
    }

    pub fn ask_one(&self, call: Call) -> Result<Answer> {
        Ok(self.ask(vec![call])?.pop().unwrap_or_default())
    }

    /// Sends a call that makes the app act. False only if the app said that it did nothing.
    ///
    /// GTK 3 runs the handler inside the call, and reads nothing more from that connection until a
    /// dialog that the handler opened has closed. So each action gets a connection of its own.
    pub fn act(&self, call: Call) -> Result<bool> {
        Ok(self.request(call)?.is_some())
    }

    /// The same, with `None` for false.
    pub fn request(&self, call: Call) -> Result<Option<Uptake>> {
        let calls = [call];
        let own = if self.are_own(&calls) { self.connect()? } else { None };
        let route = own.as_ref().map_or::<&dyn Route, _>(&self.bus.link, |line| line);
        let outcome = self.patiently(ACTION_SILENCE, |patience| ask(route, &calls, patience));
        let is_direct = own.is_some();
        self.keep_open(own);
        match outcome {
            Ok(answers) => {
                // This is what the bus says for an app that the action made quit.
                if answers[0].0.as_ref().is_some_and(|it| it.error_name().ends_with(".NoReply")) {
                    return Ok(Some(Uptake::Unanswered));
                }
                let heard = answers[0].is_ok() && answers[0].value() != Some(false);
                Ok(heard.then_some(Uptake::Heard))
            }
            Err(Failure::Silent) => Ok(Some(Uptake::Heard)),
            // The app's own socket closes when it quits. If the bus does, the call may not have left.
            Err(Failure::Closed(_)) if is_direct => Ok(Some(Uptake::Unanswered)),
            Err(failure) => Err(self.failed(failure).after_sending()),
        }
    }

    fn keep_open(&self, line: Option<Line>) {
        let mut kept = self.app.acting.lock();
        // A main window is acted on only while no dialog blocks it. The oldest one opened the dialog.
        kept.truncate(if self.window.kind == WindowKind::Normal { 0 } else { MOST_KEPT });
        kept.extend(line);
    }
}
