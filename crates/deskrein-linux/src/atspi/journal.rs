//! Which elements of an app have changed, from its events.
//!
//! Only GTK 3 tells enough: whatever changes a widget's looks has it laid out again, and it
//! announces that. GTK 4 and Qt add, move and reorder widgets without an event.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use deskrein_core::backend::{Announced, Change, Journal, Revisited};
use deskrein_core::{Cancel, ElementId, Result, Role, Signal};
use parking_lot::Mutex;

use super::call::{ACCESSIBLE, Answer, Call, ask, changed_state, element, method, parts, property};
use super::dbus::{Link, Message, Patience};
use super::look::Look;
use super::roles::{Raw, role};
use super::{EVENTS, MATCH_RULE, daemon_call, runtime, service};

/// How long the app gets to answer by way of the bus. Its own socket may work while that is stuck
/// in a handler that another client called.
const SILENCE: Duration = Duration::from_millis(500);
/// With more changed elements than this, reading all is cheaper.
const MOST_CHANGES: usize = 5000;

/// The changes that one journal has yet to hand over; `None` if there were too many.
struct Page {
    changes: Mutex<Option<HashMap<ElementId, Change>>>,
    signal: Signal,
}

/// The events of one app. The registry forgets a listener whose connection ends.
pub(super) struct Feed {
    link: Link,
    root: ElementId,
    pages: Arc<Mutex<Vec<Weak<Page>>>>,
}

/// What an event says has changed.
fn change_in(event: &Message) -> Change {
    let is_inherited =
        |(state, _): (String, bool)| matches!(&*state, "sensitive" | "showing" | "visible");
    match event.member() {
        "ChildrenChanged" | "SelectionChanged" => Change::Beneath,
        "StateChanged" if changed_state(event).is_none_or(is_inherited) => Change::Beneath,
        _ => Change::Own,
    }
}

impl Page {
    fn note(&self, id: &ElementId, change: Change) {
        let mut changes = self.changes.lock();
        if let Some(changes) = changes.as_mut() {
            let noted = changes.entry(id.clone()).or_insert(change);
            *noted = change.max(*noted);
        }
        changes.take_if(|changes| changes.len() > MOST_CHANGES);
        self.signal.raise();
    }
}

impl Feed {
    pub fn is_open(&self) -> bool {
        self.link.is_open()
    }

    /// Whether all of `calls` succeeded.
    fn ask(&self, calls: Vec<Call>, cancel: &Cancel) -> Result<bool> {
        let answers =
            ask(&self.link, &calls, Patience { silence: SILENCE, cancel, hopeless: &|| false });
        cancel.check()?;
        Ok(answers.is_ok_and(|answers| answers.iter().all(Answer::is_ok)))
    }

    /// The bus keeps an app's messages in order, so all its earlier events precede this answer.
    fn catch_up(&self, cancel: &Cancel) -> Result<bool> {
        self.ask(vec![method(&self.root, ACCESSIBLE, "GetRole", &())], cancel)
    }
}

struct Reader {
    feed: Arc<Feed>,
    page: Arc<Page>,
}

impl Journal for Reader {
    fn take(&mut self, cancel: &Cancel) -> Result<Option<Vec<(ElementId, Change)>>> {
        if !self.feed.catch_up(cancel)? {
            return Ok(None);
        }
        Ok(self.page.changes.lock().as_mut().map(|changes| changes.drain().collect()))
    }
}

impl Look {
    fn open_feed(&self) -> Result<Option<Feed>> {
        let (app, cancel) = (&self.peer.app, &self.peer.cancel);
        let pages = Arc::<Mutex<Vec<Weak<Page>>>>::default();
        let (heard, ears) = (pages.clone(), self.peer.bus.ears.clone());
        let name = app.name.clone();
        let on_signal = move |event: &Message| {
            let (sender, path) = event.source();
            let Some(id) = element(sender, path).filter(|_| sender == name) else { return };
            let change = change_in(event);
            heard.lock().retain(|page| page.upgrade().map(|it| it.note(&id, change)).is_some());
            ears.hear(event);
        };
        let patience = Patience { silence: SILENCE, cancel, hopeless: &|| false };
        let Ok(link) = Link::open(runtime()?, &self.peer.bus.address, patience, on_signal) else {
            return cancel.check().map(|()| None);
        };
        let feed = Feed { link, root: app.root(), pages };
        let registry = service("org.a11y.atspi.Registry/org/a11y/atspi/registry");
        let register = |event: &&str| {
            let body = (*event, Vec::<&str>::new(), app.name.as_str());
            method(&registry, "org.a11y.atspi.Registry", "RegisterEvent", &body)
        };
        let rule = daemon_call("AddMatch", &format!("{MATCH_RULE},sender='{}'", app.name));
        let events = EVENTS.iter().chain(&["object:bounds-changed"]).map(register);
        // The registry tells the app before it answers us, so the app knows once it has answered too.
        let ready = feed.ask([rule].into_iter().chain(events).collect(), cancel)?;
        Ok((ready && feed.catch_up(cancel)?).then_some(feed))
    }

    pub(super) fn start_journal(&mut self, signal: &Signal) -> Result<Option<Box<dyn Journal>>> {
        let feed = match self.peer.app.feed() {
            Some(feed) => feed,
            None => match self.open_feed()? {
                Some(feed) => Arc::new(feed),
                None => return Ok(None),
            },
        };
        *self.peer.app.feed.lock() = Arc::downgrade(&feed);
        let changes = Mutex::new(Some(HashMap::new()));
        let page = Arc::new(Page { changes, signal: signal.clone() });
        feed.pages.lock().push(Arc::downgrade(&page));
        Ok(Some(Box::new(Reader { feed, page })))
    }

    /// What the journal would tell of an element that this look has fetched.
    pub(super) fn announced_of(&self, id: &ElementId) -> Announced {
        let (Some(raw), Some(node)) = (self.raw.get(id), self.plain_node(id)) else {
            return Announced::empty();
        };
        // Embedded content, as in WebKit, is another app's.
        if parts(id).0 != self.peer.app.name {
            return Announced::empty();
        }
        // A name that is a label's or a placeholder changes with no event of its own.
        let is_borrowed =
            self.labelled.contains(id) || (node.role == Role::TextBox && raw.name.is_empty());
        let mut announced = Announced::empty();
        announced.set(Announced::OWN, !is_borrowed);
        announced.set(Announced::CHILDREN, holds_widgets(raw));
        announced
    }

    pub(super) fn read_again(&mut self, ids: &[ElementId]) -> Result<Vec<Option<Revisited>>> {
        let mut nodes = self.reread(ids)?;
        self.identify(&mut nodes.iter_mut().collect::<Vec<_>>())?;
        let calls = nodes.iter().map(|it| method(&it.id, ACCESSIBLE, "GetIndexInParent", &()));
        let indexes = self.peer.ask(calls.collect())?;
        let mut found = nodes.into_iter().zip(indexes.iter().map(Answer::count)).peekable();
        self.defer_cache();
        Ok(ids.iter().map(|id| found.next_if(|(node, _)| node.id == *id)).collect())
    }

    pub(super) fn count_children(&self, ids: &[ElementId]) -> Result<Vec<Option<usize>>> {
        let calls = ids.iter().map(|id| property(id, ACCESSIBLE, "ChildCount"));
        Ok(self.peer.ask(calls.collect())?.iter().map(Answer::count).collect())
    }
}

/// Whether the children of `raw` are widgets. Cells, icons and what apps draw themselves are not,
/// and are laid out without a word.
fn holds_widgets(raw: &Raw) -> bool {
    role::WIDGET_HOLDERS.contains(&raw.role)
}
