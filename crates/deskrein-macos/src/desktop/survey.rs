//! Asks the window server and the apps about windows, for `rules::windows` to join.

use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant};

use deskrein_core::{Result, WindowId};
use parking_lot::Mutex;

use crate::rules::apps::is_embedded;
use crate::rules::faults::{Fault, unless_gone};
use crate::rules::nodes::is_top;
use crate::rules::windows::{App, Drawn, Survey, Told, has_strays, pair};
use crate::system::ax::{self, Element, Outcome};
use crate::system::{at_once, process, session, window_server};

/// How long an app may hold up a list of windows.
const PATIENCE: Duration = Duration::from_millis(250);
/// The same for one that has just let that time pass, and for how long it counts as such.
const SHORT_PATIENCE: Duration = Duration::from_millis(30);
const DISTRUST: Duration = Duration::from_secs(3);
/// Sheets are among the last children of their window.
const LAST_CHILDREN: usize = 12;
/// How far beneath its window a popover may hang.
const DEEPEST_POPOVER: usize = 40;

#[derive(Default)]
struct Memory {
    /// What each app told last.
    told: HashMap<u32, Vec<Told>>,
    silent_since: HashMap<u32, Instant>,
    /// An element stays good when its window goes to another Space, where no app lists it.
    elements: HashMap<u32, Element>,
}

#[derive(Default)]
pub struct Surveyor(Mutex<Memory>);

/// `None` for what is no window, such as Finder's desktop.
fn describe(window: &Element) -> Outcome<Option<Told>> {
    let [role, subrole, title, position, size, minimized, full_screen, modal] =
        window.get_all([
            "AXRole",
            "AXSubrole",
            "AXTitle",
            "AXPosition",
            "AXSize",
            "AXMinimized",
            "AXFullScreen",
            "AXModal",
        ])?;
    Ok(is_top(&role.string()).then(|| Told {
        id: window.window_number(),
        subrole: subrole.string(),
        title: title.string(),
        bounds: ax::bounds(&position, &size),
        minimized: minimized.is_true(),
        full_screen: full_screen.is_true(),
        modal: modal.is_true(),
        ..Told::default()
    }))
}

fn sheets(window: &Element, patience: Duration) -> Outcome<Vec<Element>> {
    let mut sheets = Vec::new();
    for child in window.within(patience, Element::children)?.into_iter().rev().take(LAST_CHILDREN) {
        if child.within(patience, Element::role)? == "AXSheet" {
            sheets.push(child);
        }
    }
    Ok(sheets)
}

/// The window or sheet whose tree has `focused`. A popover takes keys as a window does, and is none.
fn holder(focused: Element, windows: &[Element], patience: Duration) -> Outcome<Option<Element>> {
    let mut own = focused;
    for _ in 0..DEEPEST_POPOVER {
        if windows.contains(&own) {
            return Ok(Some(own));
        }
        let [role, parent] = own.within(patience, |it| it.get_all(["AXRole", "AXParent"]))?;
        match Element::of(&parent) {
            _ if is_top(&role.string()) => return Ok(Some(own)),
            Some(parent) => own = parent,
            None => break,
        }
    }
    Ok(None)
}

/// The windows and sheets of process `pid`.
fn interview(pid: u32, drawn: &[Drawn], patience: Duration) -> Outcome<(Vec<Told>, Vec<Element>)> {
    let [windows, focused, main] = Element::app(pid)
        .within(patience, |app| app.get_all(["AXWindows", "AXFocusedWindow", "AXMainWindow"]))?;
    let windows = ax::elements(&windows);
    // An editor that floats over a window, as for a file's name, may leave none of them focused.
    let focused = match Element::of(&focused).or_else(|| Element::of(&main)) {
        Some(focused) => unless_gone(holder(focused, &windows, patience))?.flatten(),
        None => None,
    };
    let mut found: (Vec<Told>, Vec<Element>) = Default::default();
    let add = |(told, elements): &mut (Vec<Told>, Vec<Element>),
               window: Element,
               sheet_of: Option<usize>| {
        if !elements.contains(&window)
            && let Some(own) = unless_gone(window.within(patience, describe))?.flatten()
        {
            told.push(Told { focused: focused.as_ref() == Some(&window), sheet_of, ..own });
            elements.push(window);
            pair(told, drawn, pid);
        }
        Ok::<_, Fault>(())
    };
    for window in windows {
        add(&mut found, window, None)?;
    }
    let mut next = 0;
    while next < found.1.len() && has_strays(&found.0, drawn, pid) {
        for sheet in unless_gone(sheets(&found.1[next], patience))?.unwrap_or_default() {
            add(&mut found, sheet, Some(next))?;
        }
        next += 1;
    }
    // Some panels are in no list.
    if let Some(window) = focused.clone() {
        add(&mut found, window, None)?;
    }
    Ok(found)
}

impl Surveyor {
    fn ask(&self, pid: u32, drawn: &[Drawn], patience: Duration) -> Outcome<Vec<Told>> {
        let (told, elements) = interview(pid, drawn, patience)?;
        let mut memory = self.0.lock();
        memory.silent_since.remove(&pid);
        memory.told.insert(pid, told.clone());
        memory
            .elements
            .extend(told.iter().zip(elements).filter_map(|(told, it)| Some((told.id?, it))));
        Ok(told)
    }

    fn app(&self, pid: u32, drawn: &[Drawn]) -> App {
        let running = process::running(pid);
        let mut app = App {
            embedded: running.bundle.as_deref().is_some_and(is_embedded),
            name: running.name,
            bundle_id: running.bundle_id,
            regular: running.regular,
            ..App::default()
        };
        if session::is_trusted() && drawn.iter().any(|it| it.pid == pid && it.is_worth_asking(&app))
        {
            let distrusted =
                self.0.lock().silent_since.get(&pid).is_some_and(|it| it.elapsed() < DISTRUST);
            match self.ask(pid, drawn, if distrusted { SHORT_PATIENCE } else { PATIENCE }) {
                Ok(told) => app.told = Some(told),
                Err(fault) => {
                    let mut memory = self.0.lock();
                    if fault == Fault::Busy && !distrusted {
                        memory.silent_since.insert(pid, Instant::now());
                    }
                    (app.told, app.silent) = (memory.told.get(&pid).cloned(), true);
                }
            }
        }
        app
    }

    /// A survey of `drawn` that knows the apps of the `wanted` windows.
    pub fn of(&self, drawn: Vec<Drawn>, wanted: impl Fn(&Drawn) -> bool) -> Survey {
        let pids = Vec::from_iter(BTreeSet::from_iter(
            drawn.iter().filter(|it| wanted(it)).map(|it| it.pid),
        ));
        let apps = at_once(&pids, |&pid| (pid, self.app(pid, &drawn)));
        Survey { drawn, apps: apps.into_iter().collect(), ..Survey::default() }
    }

    /// Adds who has the keyboard.
    pub fn find_front(&self, survey: &mut Survey) {
        let learn = |survey: &mut Survey, pid: Option<u32>| {
            pid.is_some_and(|pid| {
                !survey.apps.entry(pid).or_insert_with(|| self.app(pid, &survey.drawn)).silent
            })
        };
        let in_front = process::in_front();
        // This request goes to the app with the keyboard, and its time limit cannot be shortened.
        let ask = || Element::system().element("AXFocusedApplication").ok()??.pid();
        let focused = learn(survey, in_front).then(ask).flatten();
        learn(survey, focused);
        survey.front = survey.keyboard_holder(in_front, focused);
    }

    /// Everything, on every Space.
    pub fn whole(&self) -> Result<Survey> {
        let mut survey = self.of(window_server::all()?, |it| it.on_screen || it.level == 0);
        self.find_front(&mut survey);
        survey.displays = window_server::displays()?;
        if let Some((spaces, _)) = window_server::spaces() {
            let away =
                |it: &&Drawn| survey.apps.get(&it.pid).is_some_and(|app| it.may_be_elsewhere(app));
            let place =
                |it: &Drawn| Some((it.id, spaces.elsewhere(&window_server::spaces_of(it.id)?)?));
            survey.elsewhere = survey.drawn.iter().filter(away).filter_map(place).collect();
        }
        let Memory { told, silent_since, elements } = &mut *self.0.lock();
        told.retain(|pid, _| survey.apps.contains_key(pid));
        silent_since.retain(|pid, _| survey.apps.contains_key(pid));
        elements.retain(|id, _| survey.drawn.iter().any(|it| it.id == *id));
        Ok(survey)
    }

    /// Whether `element` has been found as a window of its own.
    pub fn has_window(&self, element: &Element) -> bool {
        self.0.lock().elements.values().any(|known| known == element)
    }

    /// The element of a window of process `pid`, if its app has ever told of it.
    pub fn element(&self, id: WindowId, pid: u32) -> Outcome<Option<Element>> {
        let known = || self.0.lock().elements.get(&id.0.try_into().ok()?).cloned();
        if let Some(element) = known()
            && unless_gone(element.role())?.is_some()
        {
            return Ok(Some(element));
        }
        let told = self.ask(pid, &window_server::all().unwrap_or_default(), ax::PATIENCE)?;
        Ok(known().filter(|_| told.iter().any(|it| it.id.map(u64::from) == Some(id.0))))
    }
}
