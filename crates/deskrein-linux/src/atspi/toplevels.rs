//! The windows that apps describe, for compositors that list none themselves.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use deskrein_core::backend::Subscription;
use deskrein_core::{
    Cancel, ElementId, Error, Result, Signal, Window, WindowId, WindowKind, WindowState,
};

use super::app::{self, App};
use super::call::{
    ACCESSIBLE, ACTION, APPLICATION, Call, Reference, ask, method, property, referenced,
};
use super::dbus::{Failure, Link, Message, Patience};
use super::roles::{state, state_bits};
use super::{Atspi, Bus, daemon_call, for_services, no_bus, runtime, service};

/// How long a list waits for an app, and for one that was silent the last time too.
const PATIENCE: Duration = Duration::from_secs(1);
const SHORT_PATIENCE: Duration = Duration::from_millis(100);
/// A lower id is a compositor's own.
pub(super) const FIRST_ID: u64 = 100_000_000;
const MOST_WINDOWS: usize = 200;
const ICONIFIED: u64 = 1 << 15;
const MODAL: u64 = 1 << 16;
const SHELLS: [&str; 2] = ["gnome-shell", "plasmashell"];

/// A window as its app describes it.
#[derive(Clone, Debug)]
pub(crate) struct Toplevel {
    /// It is [`Window::UNPLACED`].
    pub window: Window,
    frame: ElementId,
}

/// What each app last told, by its name on the bus.
pub(super) type Known = HashMap<String, Told>;

#[derive(Clone, Default)]
pub(super) struct Told {
    windows: Vec<Toplevel>,
    silent: bool,
}

/// The id of the window whose top-level object is `frame`. It is the same in every process.
pub(super) fn id_of(frame: &ElementId) -> WindowId {
    let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    WindowId(FIRST_ID + frame.0.bytes().fold(0xcbf2_9ce4_8422_2325, mix) % 900_000_000)
}

/// What a top-level object with AT-SPI's `role` and `states` is; `None` if no window to list.
fn kind_of(role: u32, states: u64, app: &str, title: &str) -> Option<WindowKind> {
    let has = |state| states & state != 0;
    match role {
        _ if !has(state::SHOWING | state::VISIBLE) => None,
        64 | 101 => None,
        // GNOME's title bars for X11 apps, each of which is active along with its window.
        _ if app == "mutter-x11-frames" => None,
        _ if SHELLS.contains(&app) => Some(WindowKind::Shell),
        2 | 9 | 16 | 19 | 22 => Some(WindowKind::Dialog),
        _ if has(MODAL) && !title.is_empty() => Some(WindowKind::Dialog),
        // GTK 3's open menu is a window without a title, which may call itself active.
        33 | 41 | 69 if role != 69 || title.is_empty() => {
            has(state::SHOWING).then_some(WindowKind::Popup)
        }
        _ if role == 23 || has(state::ACTIVE) || !title.is_empty() => Some(WindowKind::Normal),
        _ => has(state::SHOWING).then_some(WindowKind::Popup),
    }
}

fn read(bus: &Bus, app: &App, silence: Duration) -> Result<Vec<Toplevel>, Failure> {
    let (never, root) = (Cancel::default(), app.root());
    let patience = Patience { silence, cancel: &never, hopeless: &|| false };
    let ask = |calls: Vec<Call>| ask(&bus.link, &calls, patience);
    let children = method(&root, ACCESSIBLE, "GetChildren", &());
    let toolkit = property(&root, APPLICATION, "ToolkitName");
    let own = ask(vec![children, property(&root, ACCESSIBLE, "Name"), toolkit])?;
    // Qt does not tell which dialogs are modal, so the one in front counts as such.
    let is_qt = own[2].property::<String>().is_some_and(|name| name == "Qt");
    let modal = if is_qt { MODAL | state::ACTIVE } else { MODAL };
    let frames = own[0].value::<Vec<Reference>>().unwrap_or_default();
    let frames: Vec<_> = frames.iter().filter_map(referenced).take(MOST_WINDOWS).collect();
    let name = own[1].property::<String>().unwrap_or_default();
    let questions = |id| {
        [
            method(id, ACCESSIBLE, "GetRole", &()),
            method(id, ACCESSIBLE, "GetState", &()),
            property(id, ACCESSIBLE, "Name"),
        ]
    };
    let answers = ask(frames.iter().flat_map(questions).collect())?;
    let described = frames.iter().zip(answers.chunks(3)).filter_map(|(frame, answers)| {
        let states = state_bits(&answers[1].value::<Vec<u32>>()?);
        let title = answers[2].property::<String>().unwrap_or_default();
        let kind = kind_of(answers[0].value()?, states, &name, &title)?;
        let minimized = states & ICONIFIED != 0;
        let window = Window {
            id: id_of(frame),
            title,
            app: name.clone(),
            pid: app.pid,
            bounds: Window::UNPLACED,
            kind,
            state: if minimized { WindowState::Minimized } else { WindowState::Normal },
            owner: None,
            modal: kind == WindowKind::Dialog && states & modal != 0,
            active: kind != WindowKind::Popup && states & state::ACTIVE != 0,
            elsewhere: None,
            barred: None,
        };
        Some(Toplevel { window, frame: frame.clone() })
    });
    Ok(described.rev().collect())
}

/// Leaves at most one window active, and puts popups and then that one first. An app that answers
/// is believed before one that does not, and either before the shell. Of two equal claims, neither is.
fn rank(apps: Vec<Told>) -> Vec<Toplevel> {
    let claim = |told: &Told| {
        let window = &told.windows.iter().find(|it| it.window.active)?.window;
        Some(((window.kind == WindowKind::Shell, told.silent), window.id))
    };
    let mut claims: Vec<_> = apps.iter().filter_map(claim).collect();
    claims.sort();
    let active = match claims[..] {
        [(best, _), (next, _), ..] if best == next => None,
        _ => claims.first().map(|(_, id)| *id),
    };
    let mut all: Vec<_> = apps.into_iter().rev().flat_map(|told| told.windows).collect();
    all.iter_mut().for_each(|it| it.window.active = Some(it.window.id) == active);
    all.sort_by_key(|Toplevel { window, .. }| {
        (window.kind != WindowKind::Popup, !window.active, window.kind == WindowKind::Shell)
    });
    all
}

impl Atspi {
    /// The windows of all apps or of one process. An app that is silent keeps those that it last had.
    pub fn toplevels(&self, pid: Option<u32>) -> Result<Vec<Toplevel>> {
        let never = Cancel::default();
        let bus = self.bus(&never)?;
        let apps = bus.apps(&never)?;
        self.known.lock().retain(|name, _| apps.iter().any(|app| app.name == *name));
        let apps = match pid {
            Some(pid) => app::of_process(apps, pid),
            None => apps,
        };
        let ask = |app: &Arc<App>| {
            let last = self.known.lock().get(&app.name).cloned().unwrap_or_default();
            let told = match read(&bus, app, if last.silent { SHORT_PATIENCE } else { PATIENCE }) {
                Ok(windows) => Told { windows, silent: false },
                Err(_) => Told { silent: true, ..last },
            };
            self.known.lock().insert(app.name.clone(), told.clone());
            told
        };
        Ok(rank(std::thread::scope(|scope| {
            let asked: Vec<_> = apps.iter().map(|app| scope.spawn(|| ask(app))).collect();
            asked.into_iter().filter_map(|thread| thread.join().ok()).collect()
        })))
    }

    /// The window that has the keyboard. Only its app is asked while that stays the same.
    pub fn active_toplevel(&self) -> Result<Option<Window>> {
        let active = |all: Vec<Toplevel>| all.into_iter().map(|it| it.window).find(|w| w.active);
        let last = active(rank(self.known.lock().values().cloned().collect()));
        if let Some(last) = last.filter(|last| last.kind != WindowKind::Shell) {
            self.toplevels(Some(last.pid))?;
            let known = self.known.lock();
            let answered = known.values().filter(|told| !told.silent).cloned().collect();
            if let Some(now) = active(rank(answered)).filter(|now| now.pid == last.pid) {
                return Ok(Some(now));
            }
        }
        self.toplevels(None).map(active)
    }

    /// Waits for an answer from the main loop of process `pid`. False if `until` came first; true
    /// at once if it is not on the bus.
    pub fn ping(&self, pid: u32, until: Instant, cancel: &Cancel) -> Result<bool> {
        let Ok(bus) = self.bus(cancel) else { return cancel.check().map(|()| true) };
        let apps = app::of_process(bus.apps(cancel)?, pid);
        let calls = apps.iter().map(|app| method(&app.root(), ACCESSIBLE, "GetState", &()));
        let silence = until.saturating_duration_since(Instant::now());
        match ask(
            &bus.link,
            &Vec::from_iter(calls),
            Patience { silence, cancel, hopeless: &|| false },
        ) {
            Ok(_) => Ok(true),
            Err(Failure::Silent) => Ok(false),
            Err(failure) => Err(no_bus(failure)),
        }
    }

    /// Runs the action `name` of `window` itself. False if it has none; only GTK 4's have any.
    pub fn act_on_toplevel(&self, window: &Window, name: &str) -> Result<bool> {
        let (all, never) = (self.toplevels(Some(window.pid))?, Cancel::default());
        let Some(Toplevel { frame, .. }) = all.iter().find(|it| it.window.id == window.id) else {
            return Ok(false);
        };
        let bus = self.bus(&never)?;
        let ask = |call| Ok::<_, Error>(bus.ask(vec![call], &never)?.pop().unwrap_or_default());
        let interfaces = ask(method(frame, ACCESSIBLE, "GetInterfaces", &()))?;
        if !interfaces.value::<Vec<String>>().is_some_and(|all| all.iter().any(|it| it == ACTION)) {
            return Ok(false);
        }
        let actions = ask(method(frame, ACTION, "GetActions", &()))?;
        let actions = actions.value::<Vec<(String, String, String)>>().unwrap_or_default();
        match actions.iter().position(|(own, ..)| own == name) {
            Some(index) => ask(method(frame, ACTION, "DoAction", &(index as i32))).map(|_| true),
            None => Ok(false),
        }
    }

    /// Raises `signal` when an app tells that a window has opened, closed or become active.
    pub fn watch_toplevels(&self, signal: &Signal) -> Result<Subscription> {
        let (never, signal) = (Cancel::default(), signal.clone());
        let (address, patience) = (self.address(&never)?, for_services(&never));
        let raise = move |_: &Message| signal.raise();
        // The registry forgets a listener whose connection ends.
        let link = Link::open(runtime()?, &address, patience, raise).map_err(no_bus)?;
        let registry = service("org.a11y.atspi.Registry/org/a11y/atspi/registry");
        let events = ("window:", Vec::<&str>::new(), "");
        let calls = vec![
            daemon_call("AddMatch", "type='signal',interface='org.a11y.atspi.Event.Window'"),
            method(&registry, "org.a11y.atspi.Registry", "RegisterEvent", &events),
        ];
        ask(&link, &calls, patience).map_err(no_bus)?;
        Ok(Subscription::new(move || drop(link)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claiming(id: u64, kind: WindowKind, silent: bool) -> Told {
        let window = Window {
            id: WindowId(id),
            title: String::new(),
            app: String::new(),
            pid: 1,
            bounds: Window::UNPLACED,
            kind,
            state: WindowState::Normal,
            owner: None,
            modal: false,
            active: true,
            elsewhere: None,
            barred: None,
        };
        Told { windows: vec![Toplevel { window, frame: service("") }], silent }
    }

    #[test]
    fn neither_a_title_bar_nor_a_menu_passes_for_the_active_window() {
        let active = state::SHOWING | state::ACTIVE;
        assert_eq!(kind_of(23, active, "mutter-x11-frames", "Notes"), None);
        assert_eq!(kind_of(69, active, "mousepad", ""), Some(WindowKind::Popup));
        assert_eq!(kind_of(23, active, "mousepad", ""), Some(WindowKind::Normal));
    }

    #[test]
    fn the_active_window_is_never_a_guess() {
        let active = |apps: &[(WindowKind, bool)]| {
            let apps = apps.iter().zip(1..).map(|(&(kind, silent), id)| claiming(id, kind, silent));
            let active = rank(apps.collect()).into_iter().filter(|it| it.window.active);
            active.map(|it| it.window.id.0).collect::<Vec<_>>()
        };
        let (app, frozen) = ((WindowKind::Normal, false), (WindowKind::Normal, true));
        assert_eq!(active(&[frozen, app]), [2]);
        assert_eq!(active(&[frozen, (WindowKind::Shell, false)]), [1]);
        assert_eq!(active(&[app, app, frozen]), [0; 0]);
    }
}
