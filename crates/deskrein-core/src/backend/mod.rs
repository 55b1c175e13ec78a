//! What a back end gives the portable code: several small traits that translate to one system.
//!
//! A back end decides nothing. What to show, what matches, when to wait and what to try next is
//! decided once, in `deskrein-desktop`. Every method returns within a bounded time whatever another
//! process does, and answers `ACTION_NOT_SUPPORTED` where the system has no such thing.

mod apps;
mod capture;
mod clipboard;
mod content;
mod input;
mod menu;
mod ocr;
mod panel;
mod tree;
mod windows;

use std::sync::Arc;
use std::time::Instant;

pub use apps::{Apps, InstalledApp, Openable, Program};
pub use capture::{Bgrx, Capture, Frame};
pub use clipboard::{Clip, ClipKind, Clipboard, RawFormat};
pub use content::{Cell, Document, Grid};
pub use input::{Input, Keyboard, Layout, Mark};
pub use menu::{Icon, Menu, Shelf};
pub use ocr::{Ocr, Word};
pub use panel::{
    Indication, KnownKey, Panel, PanelEvent, PanelEvents, Prompt, Stroke, Switch, Tray, TrayItem,
    TrayState,
};
use parking_lot::Mutex;
pub use tree::{
    Action, Announced, Change, Children, Details, Hit, Journal, Performed, Revisited, Span, Tree,
    Uptake, WindowTree,
};
pub use windows::{Surface, Windows};

use crate::streak::Streaks;
use crate::{ElementId, Signal};

/// One desktop, as its back end presents it.
pub struct Backend {
    /// Windows and displays.
    pub windows: Box<dyn Windows>,
    /// Accessibility trees.
    pub tree: Box<dyn Tree>,
    /// Pointer and keyboard.
    pub input: Box<dyn Input>,
    /// Pixels.
    pub capture: Box<dyn Capture>,
    /// Installed apps.
    pub apps: Box<dyn Apps>,
    /// The clipboard.
    pub clipboard: Box<dyn Clipboard>,
    /// Recognition of text.
    pub ocr: Box<dyn Ocr>,
}

/// Stands for a part that a back end lacks.
pub struct Lacking;

impl Clipboard for Lacking {}
impl Ocr for Lacking {}

/// Keeps events coming until it is dropped.
#[must_use]
pub struct Subscription(Option<Box<dyn FnOnce() + Send>>);

impl Subscription {
    /// A subscription that runs `end` when dropped.
    pub fn new(end: impl FnOnce() + Send + 'static) -> Self {
        Self(Some(Box::new(end)))
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        if let Some(end) = self.0.take() {
            end();
        }
    }
}

/// The signals that a source of events raises, each with a `Filter` for the events that it wants.
pub struct Listeners<Filter>(Arc<Mutex<Vec<Listener<Filter>>>>, Arc<Mutex<Streaks>>);

type Listener<Filter> = Arc<(Filter, Signal)>;

impl<Filter: Send + Sync + 'static> Listeners<Filter> {
    /// Adds `signal` until the result is dropped.
    pub fn add(&self, filter: Filter, signal: &Signal) -> Subscription {
        let entry = Arc::new((filter, signal.clone()));
        self.0.lock().push(entry.clone());
        let list = self.0.clone();
        Subscription::new(move || list.lock().retain(|other| !Arc::ptr_eq(other, &entry)))
    }

    /// Raises every signal whose filter `wants` this event.
    pub fn raise(&self, wants: impl Fn(&Filter) -> bool) {
        self.0.lock().iter().filter(|entry| wants(&entry.0)).for_each(|entry| entry.1.raise());
    }

    /// The same for an event of `element`. Give every one, also while nobody listens: their history
    /// tells an animation from a reaction.
    pub fn raise_for(&self, element: &ElementId, wants: impl Fn(&Filter) -> bool) {
        let began = self.1.lock().note(element, Instant::now());
        let listeners = self.0.lock();
        listeners.iter().filter(|it| wants(&it.0)).for_each(|it| it.1.raise_for(element, began));
    }
}

impl<Filter> Default for Listeners<Filter> {
    fn default() -> Self {
        Self(Arc::default(), Arc::default())
    }
}

impl<Filter> Clone for Listeners<Filter> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), self.1.clone())
    }
}
