//! One look at one window's tree.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use deskrein_core::backend::{
    Action, Announced, Cell, Children, Details, Document, Grid, Hit, Journal, Performed, Revisited,
    Span, WindowTree,
};
use deskrein_core::{
    Cancel, Code, ElementId, Error, Node, Point, Rect, Result, Role, Signal, States, Visibility,
    Window, WindowKind,
};

use super::app::{App, Peer, Toolkit};
use super::call::{ACCESSIBLE, COMPONENT, Reference, method, property, referenced};
use super::details::{Placement, extents};
use super::heirs::Lineage;
use super::relative::Relative;
use super::roles::{Raw, role, state, state_bits};
use super::{Bus, Surface};

/// A cache with more elements than this is read only once a walk turns out to need much of it.
const LARGE_CACHE: usize = 6000;
/// How long Chromium gets to build a page's tree after it has been asked to.
const WAKE_PATIENCE: Duration = Duration::from_secs(3);
/// How long Chromium gathers changes before it updates its tree.
const CHROMIUM_DELAY: Duration = Duration::from_millis(170);
/// How long Chromium's renderer gets to correct the guess that a hit test first gives.
const CHROMIUM_HIT_TEST: Duration = Duration::from_millis(40);
const DEEPEST: usize = 200;
/// On two opposite sides of a window together.
const WIDEST_SHADOWS: i32 = 128;

pub(super) struct Look {
    pub peer: Peer,
    pub toolkit: Toolkit,
    pub placement: Placement,
    pub frame: ElementId,
    /// How far from their reported place the elements of open popovers are.
    pub shifts: HashMap<ElementId, Point>,
    /// Only for an app that counts from its window.
    pub relative: Option<Relative>,
    /// What this look has fetched.
    pub raw: HashMap<ElementId, Raw>,
    pub families: HashMap<ElementId, Vec<ElementId>>,
    /// Only in Qt: what each element that was read by its id was at first.
    pub lineages: HashMap<ElementId, Lineage>,
    /// The elements that were found to have a label.
    pub labelled: HashSet<ElementId>,
    /// How many more elements to fetch one by one before the whole cache is the cheaper way.
    pub until_cache: Option<usize>,
    /// The selection that this look last asked for, in an object's own offsets.
    pub selected: Option<(ElementId, Range<usize>)>,
}

impl Look {
    /// Finds `window` among the top-level objects of `app`.
    pub fn open(
        bus: &Arc<Bus>,
        app: &Arc<App>,
        window: &Window,
        surface: &Surface,
        cancel: &Cancel,
    ) -> Result<Option<Self>> {
        let peer = Peer {
            bus: bus.clone(),
            app: app.clone(),
            window: window.clone(),
            cancel: cancel.clone(),
        };
        let toolkit = peer.introduce()?;
        let frames = peer.ask_one(method(&app.root(), ACCESSIBLE, "GetChildren", &()))?;
        let mut frames: Vec<ElementId> =
            frames.value::<Vec<Reference>>().iter().flatten().filter_map(referenced).collect();
        let (raw, families) = (HashMap::new(), HashMap::new());
        let mut look = Self {
            peer,
            toolkit,
            placement: Placement::PLAIN,
            frame: app.root(),
            shifts: HashMap::new(),
            relative: None,
            raw,
            families,
            lineages: HashMap::new(),
            labelled: HashSet::new(),
            until_cache: None,
            selected: None,
        };
        if window.kind == WindowKind::Popup && matches!(toolkit, Toolkit::Gtk3 | Toolkit::Qt) {
            frames.extend(look.announced_menus(&frames)?);
        }
        look.fetch(&frames)?;
        let boxes = look.peer.ask(frames.iter().map(|id| look.ask_extents(id)).collect())?;

        let scored = frames.iter().zip(&boxes).filter_map(|(id, answer)| {
            if !window.is_placed() && window.id.0 >= super::toplevels::FIRST_ID {
                return (super::toplevels::id_of(id) == window.id).then_some((0, id, None));
            }
            let score = likeness(look.raw.get(id)?, extents(answer), window, surface, toolkit)?;
            Some((score, id, extents(answer)))
        });
        let mut scored: Vec<_> = scored.collect();
        scored.sort_by_key(|(score, ..)| std::cmp::Reverse(*score));
        let (_, frame, own_box) = match scored[..] {
            [] => return Ok(None),
            [(best, ..), (next, ..), ..] if best == next => {
                let message = format!(
                    "{window} cannot be told from a twin of the same title and size. App mode=switch mends that."
                );
                return Err(Error::new(Code::TreeUnreadable, message));
            }
            [best, ..] => best,
        };
        (look.frame, look.placement) = (frame.clone(), Placement::of(toolkit, own_box, surface));
        if surface.relative {
            look.anchor(own_box, surface)?;
        }
        if toolkit == Toolkit::Chromium
            && window.kind == WindowKind::Normal
            && !app.woken.load(Ordering::Relaxed)
        {
            look.wake()?;
            app.woken.store(true, Ordering::Relaxed);
        }
        Ok(Some(look))
    }

    /// Chromium builds no page's tree until it sees the calls that a screen reader makes.
    fn wake(&mut self) -> Result<()> {
        let signal = Signal::default();
        let _events = self.peer.bus.watch(Some(vec![self.peer.app.name.clone()]), &signal)?;
        let objects = [self.peer.app.root(), self.frame.clone()];
        let pokes = objects.iter().flat_map(|id| {
            ["GetAttributes", "GetRelationSet"].map(|name| method(id, ACCESSIBLE, name, &()))
        });
        self.peer.ask(pokes.collect())?;
        let began = Instant::now();
        let end = began + WAKE_PATIENCE;
        while Instant::now() < end {
            let seen = signal.count();
            self.forget();
            // A page with no name in it may be filled by changes that Chromium is still gathering.
            let is_content =
                |node: &Node| !node.name.is_empty() || began.elapsed() > 2 * CHROMIUM_DELAY;
            let mut level = vec![(self.frame.clone(), false)];
            while !level.is_empty() {
                let (parents, in_page): (Vec<_>, Vec<_>) = level.drain(..).unzip();
                let spans: Vec<_> = parents
                    .into_iter()
                    .map(|parent| Span { parent, start: 0, count: 64 })
                    .collect();
                for (children, in_page) in self.read_children(&spans)?.into_iter().zip(in_page) {
                    if in_page && children.nodes.iter().any(is_content) {
                        return Ok(());
                    }
                    let is_page = |id: &ElementId| {
                        let raw = self.raw.get(id);
                        raw.is_some_and(|raw| {
                            raw.role == role::DOCUMENT_WEB && raw.is(state::SHOWING)
                        })
                    };
                    let ids = children.nodes.into_iter().map(|node| node.id);
                    level.extend(ids.map(|id| (id.clone(), in_page || is_page(&id))));
                }
            }
            signal.wait(seen, end.min(Instant::now() + CHROMIUM_DELAY), &self.peer.cancel)?;
        }
        Ok(())
    }

    /// Drops all that this look has fetched.
    pub fn forget(&mut self) {
        self.raw.clear();
        self.families.clear();
        self.until_cache = None;
    }

    /// The elements as they are now, without their details.
    pub fn reread(&mut self, ids: &[ElementId]) -> Result<Vec<Node>> {
        for id in ids {
            self.raw.remove(id);
            self.families.remove(id);
        }
        self.until_cache = None;
        self.fetch(ids)?;
        Ok(ids.iter().filter_map(|id| self.plain_node(id)).collect())
    }

    pub fn parent(&self, id: &ElementId) -> Result<Option<ElementId>> {
        Ok(self.peer.ask_one(property(id, ACCESSIBLE, "Parent"))?.element())
    }

    fn states_of(&self, id: &ElementId) -> Result<Option<u64>> {
        let answer = self.peer.ask_one(method(id, ACCESSIBLE, "GetState", &()))?;
        Ok(answer.value::<Vec<u32>>().map(|states| state_bits(&states)))
    }

    fn child_at(&self, parent: &ElementId, point: Point) -> Result<Option<ElementId>> {
        let answer = self.peer.ask_one(method(
            parent,
            COMPONENT,
            "GetAccessibleAtPoint",
            &self.placement.at(point),
        ))?;
        Ok(answer.element().filter(|child| child != parent))
    }

    fn innermost_at(&self, point: Point) -> Result<ElementId> {
        let mut found = self.frame.clone();
        for _ in 0..DEEPEST {
            match self.child_at(&found, point)? {
                Some(child) => found = child,
                None => break,
            }
        }
        Ok(found)
    }
}

/// How well a top-level object fits `window`; `None` if not at all. X11 and AT-SPI share no id.
fn likeness(
    raw: &Raw,
    own: Option<Rect>,
    window: &Window,
    surface: &Surface,
    toolkit: Toolkit,
) -> Option<u8> {
    let scale = Placement::of(toolkit, own, surface).scale();
    let near = |a: i32, b: i32| (a.saturating_mul(scale).saturating_sub(b)).saturating_abs() <= 12;
    let fits = |test: &dyn Fn(Rect, Rect) -> bool| {
        own.is_some_and(|own| {
            [window.bounds, surface.whole, surface.content].into_iter().any(|real| test(own, real))
        })
    };
    let size =
        fits(&|own, real| near(own.width(), real.width()) && near(own.height(), real.height()));
    // The compositor does not count a shadow that the app draws.
    let within_shadow = |own: Rect, real: Rect| {
        let extra =
            [own.width().saturating_sub(real.width()), own.height().saturating_sub(real.height())];
        extra.iter().all(|extra| (0..=WIDEST_SHADOWS).contains(extra))
    };
    let size =
        size || (surface.relative && window.kind != WindowKind::Popup && fits(&within_shadow));
    let place = size
        && toolkit != Toolkit::Gtk4
        && fits(&|own, real| near(own.left, real.left) && near(own.top, real.top));
    let shown = raw.is(state::SHOWING | state::VISIBLE);
    if window.kind == WindowKind::Popup {
        return ((place || (size && surface.relative)) && shown).then_some(1);
    }
    let title = !raw.name.is_empty() && raw.name == window.title;
    let points = [
        (8, place),
        (8, title),
        (2, size),
        (4, shown),
        (1, raw.is(state::ACTIVE) == window.active),
    ];
    (title || (size && shown))
        .then(|| points.into_iter().filter_map(|(points, on)| on.then_some(points)).sum())
}

impl WindowTree for Look {
    fn root(&mut self) -> Result<Node> {
        let frame = self.frame.clone();
        self.fetch(std::slice::from_ref(&frame))?;
        let closed =
            || Error::new(Code::TreeUnreadable, format!("{} is closing.", self.peer.window));
        self.plain_node(&frame).ok_or_else(closed)
    }

    fn prefetch(&mut self) -> Result<()> {
        match self.peer.app.cached.load(Ordering::Relaxed) {
            _ if self.toolkit == Toolkit::Qt => Ok(()),
            size if size > LARGE_CACHE => {
                self.defer_cache();
                Ok(())
            }
            _ => self.read_cache(),
        }
    }

    fn has_journal(&self) -> bool {
        // A compositor stops the layout of a window that is covered.
        self.peer.app.is_plain_gtk3() && self.relative.is_none()
    }

    fn journal(&mut self, signal: &Signal) -> Result<Option<Box<dyn Journal>>> {
        self.start_journal(signal)
    }

    fn announced(&self, id: &ElementId) -> Announced {
        self.announced_of(id)
    }

    fn revisit(&mut self, ids: &[ElementId]) -> Result<Vec<Option<Revisited>>> {
        self.read_again(ids)
    }

    fn child_counts(&mut self, ids: &[ElementId]) -> Result<Vec<Option<usize>>> {
        self.count_children(ids)
    }

    fn children(&mut self, spans: &[Span]) -> Result<Vec<Children>> {
        self.read_children(spans)
    }

    fn complete(&mut self, nodes: &mut [&mut Node], details: Details) -> Result<()> {
        self.read_details(nodes, details)
    }

    fn node(&mut self, id: &ElementId) -> Result<Option<Node>> {
        let Some(mut node) = self.reread(std::slice::from_ref(id))?.pop() else { return Ok(None) };
        // An app may keep the object of a widget that it has taken out of its window.
        if *id != self.frame && self.parent(id)?.is_none_or(|parent| self.is_heir(id, parent)) {
            return Ok(None);
        }
        self.identify(&mut [&mut node])?;
        self.read_details(&mut [&mut node], Details::all())?;
        Ok(Some(node))
    }

    fn is_shown(&mut self, id: &ElementId) -> Result<bool> {
        let Some(states) = self.states_of(id)? else { return Ok(false) };
        match self.raw.get_mut(id) {
            Some(raw) => raw.states = states,
            None => self.fetch(std::slice::from_ref(id))?,
        }
        Ok(self.plain_node(id).is_some_and(|node| node.visibility != Visibility::Hidden))
    }

    fn has_focus(&mut self, id: &ElementId) -> Result<bool> {
        Ok(self.states_of(id)?.is_some_and(|states| states & state::FOCUSED != 0))
    }

    fn ancestors(&mut self, id: &ElementId) -> Result<Vec<Node>> {
        let mut chain = vec![id.clone()];
        while let Some(last) =
            chain.last().filter(|last| **last != self.frame && chain.len() < DEEPEST)
        {
            match self.parent(last)?.filter(|parent| *parent != self.peer.app.root()) {
                Some(parent) => chain.push(parent),
                None => break,
            }
        }
        let mut nodes = self.reread(&chain[1..])?;
        nodes
            .retain(|node| self.raw.get(&node.id).is_some_and(|raw| raw.role != role::APPLICATION));
        let mut borrowed: Vec<_> = nodes.iter_mut().collect();
        self.mark_qt_scrolling(&mut borrowed)?;
        self.read_details(&mut borrowed, Details::BOUNDS)?;
        Ok(nodes)
    }

    fn child_index_at(&mut self, parent: &ElementId, point: Point) -> Result<Option<usize>> {
        // Some toolkits answer with the innermost element.
        let mut found = self.child_at(parent, point)?;
        for _ in 0..DEEPEST {
            let Some(child) = found else { break };
            found = self.parent(&child)?;
            if found.as_ref() == Some(parent) {
                return self.index_in_parent(&child);
            }
        }
        Ok(None)
    }

    fn index_in_parent(&mut self, id: &ElementId) -> Result<Option<usize>> {
        Ok(self.peer.ask_one(method(id, ACCESSIBLE, "GetIndexInParent", &()))?.count())
    }

    fn event_delay(&self) -> Duration {
        if self.toolkit == Toolkit::Chromium { CHROMIUM_DELAY } else { Duration::ZERO }
    }

    fn hit(&mut self, point: Point) -> Result<Hit> {
        if let Some(hit) = self.relative_hit(point)? {
            return Ok(hit);
        }
        // GTK and Qt answer with the first child that holds the point, which is the lowest one.
        if self.toolkit != Toolkit::Chromium {
            return Ok(Hit::Unknown);
        }
        // No event tells when the renderer has answered, nor is there one if the guess was right.
        self.innermost_at(point)?;
        self.peer.cancel.pause(CHROMIUM_HIT_TEST)?;
        let found = self.innermost_at(point)?;
        Ok(if found == self.frame { Hit::Unknown } else { Hit::Element(found) })
    }

    fn text(&mut self, id: &ElementId, limit: usize) -> Result<Option<String>> {
        let ids = std::slice::from_ref(id);
        let Some(mut node) = self.reread(ids)?.pop().filter(|node| !node.is(States::PASSWORD))
        else {
            return Ok(None);
        };
        if node.role == Role::ComboBox && !node.is(States::EDITABLE) {
            self.read_details(&mut [&mut node], Details::VALUE)?;
            return Ok(node.value);
        }
        let mut texts = self.read_texts(ids, limit)?;
        self.withhold_masked(ids, &mut texts)?;
        match texts.pop().flatten() {
            // A rich-text field on the web has its paragraphs as children.
            Some(text)
                if node.role == Role::TextBox && text.contains(super::document::EMBEDDED) =>
            {
                Ok(self.read_document(id)?.map(|whole| whole.text.chars().take(limit).collect()))
            }
            text => Ok(text),
        }
    }

    fn announced_focus(&mut self) -> Result<Option<ElementId>> {
        let last = self.peer.bus.ears.focus.lock().clone();
        Ok(last.filter(|id| super::call::parts(id).0 == self.peer.app.name))
    }

    fn document(&mut self, id: &ElementId) -> Result<Option<Document>> {
        self.read_document(id)
    }

    fn grid(&mut self, id: &ElementId) -> Result<Option<Grid>> {
        self.read_grid(id)
    }

    fn cells(
        &mut self,
        table: &ElementId,
        rows: &[usize],
        columns: Range<usize>,
    ) -> Result<Vec<Vec<Cell>>> {
        self.read_cells(table, rows, columns)
    }

    fn perform(&mut self, node: &Node, action: &Action) -> Result<Performed> {
        self.perform_action(node, action)
    }
}
