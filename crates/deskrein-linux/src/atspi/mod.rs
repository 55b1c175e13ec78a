//! Accessibility trees over AT-SPI: joining the bus, finding an app on it, and its events.
//!
//! The calls are plain messages rather than generated proxies, so that thousands can be in flight.

mod actions;
mod app;
mod cache;
mod call;
mod dbus;
mod details;
mod document;
mod heirs;
mod journal;
mod look;
mod nodes;
mod office;
mod popups;
mod quirks;
mod recycled;
mod relative;
mod roles;
mod table;
mod toplevels;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use app::App;
use call::{ACCESSIBLE, Answer, Call, ROOT, Reference, ask, method};
use dbus::{Failure, Link, Message, Patience};
use deskrein_core::backend::{Listeners, Subscription, Tree, WindowTree};
use deskrein_core::{Cancel, Code, ElementId, Error, Rect, Result, Signal, Window};
use parking_lot::Mutex;
use tokio::runtime::{Builder, Handle, Runtime};

/// How long a peer may stay silent. With the time to notice, a stuck call fails within 5 s.
const SILENCE: Duration = Duration::from_millis(3600);

/// How long an app that has just started gets to join the bus.
const JOIN_PATIENCE: Duration = Duration::from_secs(1);

/// Moves and repaints are left out: a scrolled list would send thousands.
const EVENTS: [&str; 5] = [
    "object:children-changed",
    "object:property-change",
    "object:selection-changed",
    "object:state-changed",
    "object:text-changed",
];
const MATCH_RULE: &str = "type='signal',interface='org.a11y.atspi.Event.Object'";

/// Where an app draws a window, in the desktop's pixels.
pub(crate) struct Surface {
    /// With any shadow that the app draws itself.
    pub whole: Rect,
    pub content: Rect,
    /// Whether the app counts from its window, not knowing where that is.
    pub relative: bool,
}

/// What has become of a window since it was listed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fate {
    Stays,
    /// It showed then, and does not now.
    Hidden,
    Closed,
}

/// What AT-SPI needs from the display server.
pub(crate) trait Host: Send + Sync {
    /// The address of the accessibility bus, if the display server knows it.
    fn bus_address(&self) -> Option<String>;

    fn surface(&self, window: &Window) -> Result<Surface>;

    /// Needed where a window's tree is found by its size and place.
    fn fate(&self, _window: &Window) -> Result<Fate> {
        Ok(Fate::Stays)
    }

    /// Where the open menus and other popups of a process are, topmost first.
    fn popups(&self, pid: u32) -> Result<Vec<Rect>>;
}

#[derive(Clone)]
pub(crate) struct Atspi {
    host: Arc<dyn Host>,
    bus: Arc<Mutex<Option<Arc<Bus>>>>,
    known: Arc<Mutex<toplevels::Known>>,
}

struct Bus {
    link: Link,
    address: String,
    ears: Arc<Ears>,
    listening: Mutex<usize>,
    apps: Mutex<HashMap<String, Arc<App>>>,
}

/// Takes the events of apps, from the bus's own connection and from those of journals.
#[derive(Default)]
struct Ears {
    /// Each listener's apps by name on the bus; `None` for all.
    listeners: Listeners<Option<Vec<String>>>,
    /// The element that last told of taking the focus.
    focus: Mutex<Option<ElementId>>,
    announced: popups::Announced,
}

/// One thread reads all connections. It sleeps while nothing arrives.
pub(crate) fn runtime() -> Result<&'static Handle> {
    static RUNTIME: OnceLock<std::io::Result<Runtime>> = OnceLock::new();
    let runtime =
        RUNTIME.get_or_init(|| Builder::new_multi_thread().worker_threads(1).enable_all().build());
    runtime.as_ref().map(Runtime::handle).map_err(|cause| Error::io("start a thread", cause))
}

fn for_services(cancel: &Cancel) -> Patience<'_> {
    Patience { silence: SILENCE, cancel, hopeless: &|| false }
}

fn service(name_and_path: &str) -> ElementId {
    ElementId(name_and_path.into())
}

fn daemon_call(member: &str, argument: &str) -> Call {
    method(
        &service("org.freedesktop.DBus/org/freedesktop/DBus"),
        "org.freedesktop.DBus",
        member,
        &argument,
    )
}

fn no_bus(failure: Failure) -> Error {
    let why = match failure {
        Failure::Cancelled => return Error::new(Code::Cancelled, "The call was cancelled."),
        Failure::Silent => "it does not answer".into(),
        Failure::Closed(why) => why,
    };
    let message = format!(
        "The accessibility bus cannot be reached: {why}. Install at-spi2-core and start deskrein inside \
         the desktop session. Screenshot and Click with loc work without it."
    );
    Error::new(Code::TreeUnreadable, message)
}

impl Atspi {
    pub fn new(host: Box<dyn Host>) -> Self {
        Self { host: host.into(), bus: Arc::default(), known: Arc::default() }
    }

    fn address(&self, cancel: &Cancel) -> Result<String> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        // The display's own bus comes before the session's, which may belong to another display.
        if let Some(address) = variable("AT_SPI_BUS_ADDRESS").or_else(|| self.host.bus_address()) {
            return Ok(address);
        }
        let session = variable("DBUS_SESSION_BUS_ADDRESS").unwrap_or_else(|| {
            let folder = variable("XDG_RUNTIME_DIR")
                .unwrap_or(format!("/run/user/{}", rustix::process::getuid().as_raw()));
            format!("unix:path={folder}/bus")
        });
        let session =
            Link::open(runtime()?, &session, for_services(cancel), |_| ()).map_err(no_bus)?;
        let call = method(&service("org.a11y.Bus/org/a11y/bus"), "org.a11y.Bus", "GetAddress", &());
        let answer = ask(&session, &[call], for_services(cancel)).map_err(no_bus)?;
        answer[0].value().ok_or_else(|| no_bus(Failure::Closed("the session has none".into())))
    }

    /// The bus, joined again if it has been restarted.
    fn bus(&self, cancel: &Cancel) -> Result<Arc<Bus>> {
        let mut current = self.bus.lock();
        if let Some(bus) = current.as_ref().filter(|bus| bus.link.is_open()) {
            return Ok(bus.clone());
        }
        let (address, ears) = (self.address(cancel)?, Arc::<Ears>::default());
        let own = ears.clone();
        let on_signal = move |signal: &Message| own.hear(signal);
        let link =
            Link::open(runtime()?, &address, for_services(cancel), on_signal).map_err(no_bus)?;
        let bus = Bus { link, address, ears, listening: Mutex::new(0), apps: Mutex::default() };
        Ok(current.insert(Arc::new(bus)).clone())
    }
}

impl Ears {
    fn hear(&self, signal: &Message) {
        // Only journals ask for these, and an animation sends them without end.
        if signal.member() == "BoundsChanged" {
            return;
        }
        let (sender, path) = signal.source();
        let source = call::element(sender, path);
        if let Some((state, true)) = call::changed_state(signal) {
            source.iter().for_each(|source| self.announced.note(source, &state));
            if state == "focused" {
                self.focus.lock().clone_from(&source);
            }
        }
        let wants = |apps: &Option<Vec<String>>| {
            apps.as_ref().is_none_or(|apps| apps.iter().any(|app| app == sender))
        };
        match source {
            Some(source) => self.listeners.raise_for(&source, wants),
            None => self.listeners.raise(wants),
        }
    }
}

impl Bus {
    fn ask(&self, calls: Vec<Call>, cancel: &Cancel) -> Result<Vec<Answer>> {
        ask(&self.link, &calls, for_services(cancel)).map_err(no_bus)
    }

    /// The apps on the bus. Only the registry and the bus itself are asked, so no frozen app matters.
    fn apps(&self, cancel: &Cancel) -> Result<Vec<Arc<App>>> {
        let registry = service(&format!("org.a11y.atspi.Registry{ROOT}"));
        let listed = self.ask(vec![method(&registry, ACCESSIBLE, "GetChildren", &())], cancel)?;
        let names: Vec<String> = listed[0]
            .value::<Vec<Reference>>()
            .into_iter()
            .flatten()
            .map(|(name, _)| name)
            .collect();
        let new: Vec<&String> =
            names.iter().filter(|name| !self.apps.lock().contains_key(*name)).collect();
        let pids = self.ask(
            new.iter().map(|name| daemon_call("GetConnectionUnixProcessID", name)).collect(),
            cancel,
        )?;

        let mut apps = self.apps.lock();
        apps.retain(|name, _| names.contains(name));
        for (name, pid) in new.into_iter().zip(pids) {
            if let Some(pid) = pid.value() {
                apps.entry(name.clone()).or_insert_with(|| Arc::new(App::new(name.clone(), pid)));
            }
        }
        Ok(names.iter().filter_map(|name| apps.get(name).cloned()).collect())
    }

    /// The apps of process `pid` that have been seen on the bus. They may have left it.
    fn met(&self, pid: u32) -> Vec<Arc<App>> {
        self.apps.lock().values().filter(|app| app.pid == pid).cloned().collect()
    }

    /// Apps send events only while someone has registered for them.
    fn set_listening(&self, on: bool) -> Result<()> {
        let registry = service("org.a11y.atspi.Registry/org/a11y/atspi/registry");
        let register = |event: &&str| match on {
            true => method(
                &registry,
                "org.a11y.atspi.Registry",
                "RegisterEvent",
                &(*event, Vec::<&str>::new(), ""),
            ),
            false => method(&registry, "org.a11y.atspi.Registry", "DeregisterEvent", event),
        };
        let rule = daemon_call(if on { "AddMatch" } else { "RemoveMatch" }, MATCH_RULE);
        self.ask(
            [rule].into_iter().chain(EVENTS.iter().map(register)).collect(),
            &Cancel::default(),
        )
        .map(drop)
    }

    fn watch(self: &Arc<Self>, apps: Option<Vec<String>>, signal: &Signal) -> Result<Subscription> {
        let (listener, own) = (self.ears.listeners.add(apps, signal), self.clone());
        let mut listening = self.listening.lock();
        if *listening == 0 {
            self.set_listening(true)?;
        }
        *listening += 1;
        Ok(Subscription::new(move || {
            drop(listener);
            let mut listening = own.listening.lock();
            *listening -= 1;
            if *listening == 0 {
                let _ = own.set_listening(false);
            }
        }))
    }
}

impl Tree for Atspi {
    fn open(&self, window: &Window, cancel: &Cancel) -> Result<Box<dyn WindowTree>> {
        let bus = self.bus(cancel)?;
        let surface = self.host.surface(window)?;
        let (signal, end) = (Signal::default(), Instant::now() + JOIN_PATIENCE);
        let open = |app: Arc<App>| {
            let mut look = look::Look::open(&bus, &app, window, &surface, cancel)?;
            // Asked after the app has answered: once a window has gone, its likeliest tree is another's.
            let has_title = |look: &look::Look| {
                look.raw.get(&look.frame).is_some_and(|frame| frame.name == window.title)
            };
            match self.host.fate(window)? {
                Fate::Stays => {}
                Fate::Hidden if look.as_ref().is_some_and(has_title) => {}
                Fate::Hidden | Fate::Closed => {
                    return Err(Error::new(Code::TreeUnreadable, format!("{window} has closed.")));
                }
            }
            if let Some(look) = look.as_mut().filter(|look| look.toolkit == app::Toolkit::Gtk4) {
                look.locate_popovers(look.frame.clone(), &self.host.popups(window.pid)?)?;
            }
            Ok::<_, Error>(look)
        };
        if let [only] = &bus.met(window.pid)[..]
            && let Some(look) = open(only.clone())?
        {
            return Ok(Box::new(look));
        }
        let mut events = None;
        let apps = loop {
            let seen = signal.count();
            let apps = app::of_process(bus.apps(cancel)?, window.pid);
            for app in &apps {
                if let Some(look) = open(app.clone())? {
                    return Ok(Box::new(look));
                }
            }
            // An app shows its first window before it has joined the bus.
            if !apps.is_empty() || !app::has_just_started(window.pid) || Instant::now() >= end {
                break apps;
            }
            match events {
                None => events = Some(bus.watch(None, &signal)?),
                Some(_) => drop(signal.wait(seen, end, cancel)?),
            }
        };
        let why = match apps.iter().any(|app| app.pid == window.pid) {
            true => {
                "its app is on the accessibility bus but does not describe this window, or not yet."
            }
            false => {
                "its app is not on the accessibility bus. Chromium, Electron and some Qt apps join only if \
                 accessibility is on when they start: launch it with App, or with ACCESSIBILITY_ENABLED=1, or run \
                 `gsettings set org.gnome.desktop.interface toolkit-accessibility true` and restart it."
            }
        };
        let message = format!(
            "{window} has no accessibility tree: {why} Screenshot and Click with loc work without one."
        );
        Err(Error::new(Code::TreeUnreadable, message))
    }

    fn watch(&self, pid: Option<u32>, signal: &Signal) -> Result<Subscription> {
        let never = Cancel::default();
        let bus = self.bus(&never)?;
        // An app that a journal follows sends its events already.
        if let Some([app]) = pid.map(|pid| bus.met(pid)).as_deref()
            && let Some(feed) = app.feed()
        {
            let listener = bus.ears.listeners.add(Some(vec![app.name.clone()]), signal);
            return Ok(Subscription::new(move || drop((listener, feed))));
        }
        let names = |pid| {
            Ok::<_, Error>(
                app::of_process(bus.apps(&never)?, pid)
                    .iter()
                    .map(|app| app.name.clone())
                    .collect(),
            )
        };
        bus.watch(pid.map(names).transpose()?, signal)
    }
}
