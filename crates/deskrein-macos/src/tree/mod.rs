//! Accessibility trees.

mod look;
pub mod menus;
mod operate;
mod read;
mod tables;

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use deskrein_core::backend::{Menu, Subscription, Tree, WindowTree};
use deskrein_core::{
    Cancel, Code, ElementId, Error, Result, Signal, Window, WindowKind, comes_true,
};
use parking_lot::Mutex;

use crate::desktop::survey::Surveyor;
use crate::rules::apps::{is_safari, web_switch};
use crate::rules::changes::Interest;
use crate::rules::faults::{Fault, handed_over};
use crate::rules::names::Names;
use crate::system::ax::{self, Element, Outcome};
use crate::system::value::Value;
use crate::system::{observer, process, session, window_server};

/// As many as the largest read has.
const MOST_ELEMENTS: usize = 100_000;
/// No tree is deeper, unless its parents run in a circle.
const DEEPEST: usize = 200;
/// How many apps are listened to, from the front, for a wait that names none.
const MOST_WATCHED: usize = 8;
/// Chromium lets two seconds pass before it follows the switch.
const WEB_PATIENCE: Duration = Duration::from_secs(4);
/// How many elements of a browser's frame may come before its page.
const FRAME_ELEMENTS: usize = 400;

/// The ids of elements.
#[derive(Clone)]
pub struct Registry(Arc<Mutex<Names<Element>>>);

impl Default for Registry {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(Names::new(MOST_ELEMENTS))))
    }
}

impl Registry {
    fn id(&self, element: &Element) -> ElementId {
        self.0.lock().id(element)
    }

    fn element(&self, id: &ElementId) -> Outcome<Element> {
        self.0.lock().element(id).ok_or(Fault::Gone)
    }
}

/// The app that is being asked, by the name that errors give it.
pub struct Peer(String);

impl Peer {
    pub fn of(window: &Window) -> Self {
        Self(window.app.clone())
    }

    pub fn read<T>(&self, outcome: Outcome<T>) -> Result<T> {
        outcome.map_err(|fault| fault.of_read(&self.0, session::untrusted))
    }

    /// Sets an attribute. False if it cannot be set, in which case nothing was sent.
    pub fn set(&self, element: &Element, attribute: &str, value: &Value) -> Result<bool> {
        let offered = self.read(element.is_settable(attribute))?;
        if offered {
            handed_over(element.set(attribute, value), &self.0, session::untrusted)?;
        }
        Ok(offered)
    }

    /// Performs an action. False if it is not offered, in which case nothing was sent.
    pub fn perform(&self, element: &Element, action: &str) -> Result<bool> {
        let offered = self.read(element.actions())?.iter().any(|name| name == action);
        if offered {
            handed_over(element.perform(action), &self.0, session::untrusted)?;
        }
        Ok(offered)
    }
}

pub struct Trees {
    surveyor: Arc<Surveyor>,
    registry: Registry,
    /// The launches of apps whose web content has been switched on.
    switched: Mutex<HashSet<(u32, u64)>>,
}

/// The open menu that is drawn in `popup`.
fn menu_in(popup: &Window) -> Outcome<Option<Element>> {
    let mut next = Element::app(popup.pid).at(popup.bounds.center())?;
    for _ in 0..DEEPEST {
        match next {
            Some(element) if element.role()? != "AXMenu" => next = element.element("AXParent")?,
            found => return Ok(found),
        }
    }
    Ok(None)
}

fn has_page(window: &Element) -> Outcome<bool> {
    let mut queue = VecDeque::from([window.clone()]);
    for _ in 0..FRAME_ELEMENTS {
        let Some(element) = queue.pop_front() else { break };
        let [role, children] = element.get_all(["AXRole", "AXChildren"])?;
        if role.string() == "AXWebArea" {
            return Ok(true);
        }
        queue.extend(ax::elements(&children));
    }
    Ok(false)
}

impl Trees {
    pub fn new(surveyor: Arc<Surveyor>, registry: Registry) -> Self {
        Self { surveyor, registry, switched: Mutex::default() }
    }

    /// Has a browser or Electron app build the tree of its pages, once in its life. True for any browser.
    fn switch_on_web(&self, window: &Window, root: &Element, cancel: &Cancel) -> Result<bool> {
        let app = process::running(window.pid);
        let Some(switch) = app.bundle.as_deref().and_then(web_switch) else {
            return Ok(is_safari(&app.bundle_id));
        };
        if window.kind != WindowKind::Normal
            || self.switched.lock().contains(&(app.pid, app.launched))
        {
            return Ok(true);
        }
        // Apps act on it and still answer that they do not know it.
        if let Err(fault @ (Fault::Busy | Fault::Denied)) =
            Element::app(app.pid).set(switch, &ax::flag(true))
        {
            return Peer::of(window).read(Err(fault));
        }
        let built =
            comes_true(WEB_PATIENCE, || cancel.check().is_err() || has_page(root) == Ok(true));
        cancel.check()?;
        self.switched.lock().insert((app.pid, app.launched));
        let message = format!(
            "{window} was asked for its web content and has shown none yet, so its tree may be \
             incomplete. Try again to read what there is, or use Screenshot."
        );
        built.then_some(true).ok_or(Error::new(Code::TreeUnreadable, message))
    }
}

impl Tree for Trees {
    fn open(&self, window: &Window, cancel: &Cancel) -> Result<Box<dyn WindowTree>> {
        session::check_awake()?;
        session::check_trusted()?;
        let peer = Peer::of(window);
        let root = match peer.read(self.surveyor.element(window.id, window.pid))? {
            None if window.kind == WindowKind::Popup => peer.read(menu_in(window))?,
            found => found,
        };
        let root = root.ok_or_else(|| {
            let message = match &window.elsewhere {
                Some(space) => {
                    format!("{window} is on another Space, {space}. Switch to it with App.")
                }
                None => format!("{window} has no accessibility tree. Use Screenshot."),
            };
            Error::new(Code::TreeUnreadable, message)
        })?;
        let is_web = self.switch_on_web(window, &root, cancel)?;
        let (app, registry) = (Element::app(window.pid), self.registry.clone());
        let (surveyor, cancel) = (self.surveyor.clone(), cancel.clone());
        Ok(Box::new(look::Look { peer, app, root, registry, surveyor, is_web, cancel }))
    }

    fn watch(&self, pid: Option<u32>, signal: &Signal) -> Result<Subscription> {
        let mut pids = Vec::from_iter(pid);
        if pid.is_none() {
            for window in window_server::on_screen()? {
                if window.level == 0 && pids.len() < MOST_WATCHED && !pids.contains(&window.pid) {
                    pids.push(window.pid);
                }
            }
        }
        Ok(observer::watch(Interest::Elements(pid), &pids, signal))
    }

    fn menu_bar(&self, window: &Window, _: &Cancel) -> Result<Option<Box<dyn Menu>>> {
        session::check_trusted()?;
        menus::bar(window, &self.registry)
    }
}
