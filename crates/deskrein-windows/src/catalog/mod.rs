//! Gives the elements of one window ids that last, and finds them again.
//!
//! Windows has no such id. A runtime id or a handle is a key, but lists hand the keys of their rows
//! to other rows as they scroll or sort, so an item's name is part of its id and of all ids inside
//! it. An element with no key is known by its parent, role and name. Ids follow from the tree
//! alone, so they outlive the worker that made them.

use std::collections::{HashMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::time::{Duration, Instant};

use deskrein_core::backend::{Children, Span};
use deskrein_core::{Code, ElementId, Error, Node, Result, Role, text};

/// How long to look for an element whose place is not known.
const SEARCH_TIME: Duration = Duration::from_secs(8);
/// Beyond this many elements, those that the latest looks did not use are forgotten.
const MOST_ENTRIES: usize = 20_000;
const DEEPEST: usize = 200;

/// An element as a [`Source`] read it. The id of its node is not set yet.
#[derive(Clone)]
pub struct Found<E> {
    pub element: E,
    /// The system's name for it, if it has one.
    pub key: Option<String>,
    pub node: Node,
    /// Its place among its parent's children.
    pub index: usize,
}

/// Some of one element's children.
pub struct Page<E> {
    pub found: Vec<Found<E>>,
    pub total: usize,
}

impl<E> Default for Page<E> {
    fn default() -> Self {
        Self { found: Vec::new(), total: 0 }
    }
}

/// A live tree.
pub trait Source {
    type Element: Clone;

    /// For an element with no key, a number that is its alone for as long as it is held.
    fn instance(_element: &Self::Element) -> Option<usize> {
        None
    }

    fn root(&mut self) -> Result<Found<Self::Element>>;

    /// The element as it is now, or `None` if it is gone.
    fn read(&mut self, element: &Self::Element) -> Result<Option<Found<Self::Element>>>;

    /// The children in `range`: after `until`, no more than the first.
    fn children(
        &mut self,
        parent: &Self::Element,
        range: Range<usize>,
        until: Instant,
    ) -> Result<Page<Self::Element>>;
}

#[derive(Clone)]
struct Entry<E> {
    found: Found<E>,
    parent: Option<ElementId>,
    /// Stands for the items that it is or is inside; 0 if there are none.
    scope: u64,
    siblings: usize,
    /// It has no key, and a sibling has its role and name.
    twin: bool,
    look: u64,
}

pub struct Catalog<S: Source> {
    pub source: S,
    entries: HashMap<ElementId, Entry<S::Element>>,
    instances: HashMap<usize, ElementId>,
    look: u64,
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// The id of an element with no key. A twin's has its place among so many siblings too.
fn described<E>(parent: &ElementId, found: &Found<E>, twin_among: Option<usize>) -> ElementId {
    let place = twin_among.map(|siblings| format!("@{}/{siblings}", found.index));
    let description = hash((parent, found.node.role, &found.node.name));
    ElementId(format!("d{description:x}{}", place.unwrap_or_default()).into())
}

fn is_recycled(role: Role) -> bool {
    role.is_item() && role != Role::Cell || matches!(role, Role::MenuItem | Role::Tab)
}

fn alike(a: &Node, b: &Node) -> bool {
    a.role == b.role && a.name == b.name
}

impl<S: Source> Catalog<S> {
    pub fn new(source: S) -> Self {
        Self { source, entries: HashMap::new(), instances: HashMap::new(), look: 0 }
    }

    /// Starts another look at the tree.
    pub fn next_look(&mut self) {
        self.look += 1;
        if self.entries.len() > MOST_ENTRIES {
            self.entries.retain(|_, entry| entry.look + 2 >= self.look);
            self.instances.retain(|_, id| self.entries.contains_key(id));
        }
    }

    pub fn root(&mut self) -> Result<Node> {
        let mut found = self.source.root()?;
        let id = ElementId(found.key.as_deref().unwrap_or("root").into());
        found.node.id = id.clone();
        let node = found.node.clone();
        let entry =
            Entry { found, parent: None, scope: 0, siblings: 1, twin: false, look: self.look };
        self.entries.insert(id, entry);
        Ok(node)
    }

    pub fn children(&mut self, span: &Span, until: Instant) -> Result<Children> {
        let Some(parent) = self.element(&span.parent)? else { return Ok(Children::default()) };
        let range = span.start..span.start.saturating_add(span.count);
        let Page { found, total } = self.source.children(&parent, range, until)?;
        let mut counts = HashMap::<ElementId, usize>::new();
        let description = |child: &Found<_>| described(&span.parent, child, None);
        for child in found.iter().filter(|child| child.key.is_none()) {
            *counts.entry(description(child)).or_default() += 1;
        }
        let read = span.start..found.last().map_or(span.start, |last| last.index + 1);
        let mut nodes = Vec::with_capacity(found.len());
        for child in found {
            let description = description(&child);
            let twin = child.key.is_none()
                && (counts[&description] > 1
                    || self.stands_outside(&description, &parent, &read)?);
            nodes.push(self.enter(&span.parent, child, total, twin));
        }
        Ok(Children { nodes, total })
    }

    /// The child at `index`, with the id that it has among all of its siblings.
    pub fn child(&mut self, parent: &ElementId, index: usize) -> Result<Option<Node>> {
        let Some(element) = self.element(parent)? else { return Ok(None) };
        let page =
            self.source.children(&element, index..index + 1, Instant::now() + SEARCH_TIME)?;
        let Some(child) = page.found.into_iter().next() else { return Ok(None) };
        let twin = self.entries.contains_key(&described(parent, &child, Some(page.total)));
        Ok(Some(self.enter(parent, child, page.total, twin)))
    }

    /// Whether an element of this description from an earlier page is still there.
    fn stands_outside(
        &mut self,
        description: &ElementId,
        parent: &S::Element,
        read: &Range<usize>,
    ) -> Result<bool> {
        let known = self.entries.get(description);
        let Some(known) = known.filter(|known| !read.contains(&known.found.index)) else {
            return Ok(false);
        };
        let index = known.found.index;
        let page = self.source.children(parent, index..index + 1, Instant::now() + SEARCH_TIME)?;
        Ok(page.found.first().is_some_and(|now| alike(&now.node, &known.found.node)))
    }

    fn enter(
        &mut self,
        parent: &ElementId,
        mut found: Found<S::Element>,
        siblings: usize,
        twin: bool,
    ) -> Node {
        let Node { role, name, .. } = &found.node;
        let outer = self.entries.get(parent).map_or(0, |parent| parent.scope);
        let scope = if is_recycled(*role) { hash((outer, name)) } else { outer };
        let id = match &found.key {
            Some(key) if scope == 0 => ElementId(key.as_str().into()),
            Some(key) => ElementId(format!("{key}~{scope:x}").into()),
            None => {
                self.pin(described(parent, &found, twin.then_some(siblings)), &found.element, scope)
            }
        };
        found.node.id = id.clone();
        let node = found.node.clone();
        let entry =
            Entry { found, parent: Some(parent.clone()), scope, siblings, twin, look: self.look };
        self.entries.insert(id, entry);
        node
    }

    /// An instance keeps the id that it first got, and a look-alike that comes later gets another.
    fn pin(&mut self, described: ElementId, element: &S::Element, scope: u64) -> ElementId {
        let Some(instance) = S::instance(element) else { return described };
        let holds = |entry: &Entry<S::Element>| {
            S::instance(&entry.found.element) == Some(instance) && entry.scope == scope
        };
        let id = match self.instances.get(&instance) {
            Some(id) if self.entries.get(id).is_some_and(holds) => id.clone(),
            _ if self.entries.contains_key(&described) => ElementId(
                format!("{}#{:x}", described.0, hash((instance, self.look, std::process::id())))
                    .into(),
            ),
            _ => described,
        };
        self.instances.insert(instance, id.clone());
        id
    }

    /// The id of the last of `path`, which leads down from a child of the root by keys.
    pub fn enter_path(&mut self, path: Vec<Found<S::Element>>) -> Result<Option<ElementId>> {
        let mut id = self.root()?.id;
        for found in path {
            if found.key.is_none() {
                return Ok(None);
            }
            id = self.enter(&id, found, 0, false).id;
        }
        Ok(Some(id))
    }

    /// What `id` named when it was last read. An id that is not known is searched for.
    pub fn element(&mut self, id: &ElementId) -> Result<Option<S::Element>> {
        if !self.entries.contains_key(id) {
            self.search(id)?;
        }
        Ok(self.entries.get(id).map(|entry| entry.found.element.clone()))
    }

    fn search(&mut self, id: &ElementId) -> Result<()> {
        let until = Instant::now() + SEARCH_TIME;
        let mut near = VecDeque::from([self.root()?.id]);
        // Long lists wait, so that they cannot use up the time.
        let mut lists = VecDeque::new();
        let mut seen = std::collections::HashSet::new();
        while !self.entries.contains_key(id)
            && Instant::now() < until
            && let Some(parent) = near.pop_front().or_else(|| lists.pop_front())
        {
            let span = Span { parent, start: 0, count: MOST_ENTRIES };
            for child in self.children(&span, until)?.nodes {
                if child.child_count != Some(0) && seen.insert(child.id.clone()) {
                    let queue = if child.role.is_collection() { &mut lists } else { &mut near };
                    queue.push_back(child.id);
                }
            }
        }
        Ok(())
    }

    /// The element as it is now, or `None` if it is gone or has become another.
    pub fn live(&mut self, id: &ElementId) -> Result<Option<Found<S::Element>>> {
        self.element(id)?;
        let line = self.line(id);
        let mut now = None;
        for (height, id) in line.iter().enumerate().rev() {
            let found = &self.entries[id].found;
            // Of its ancestors, only those that its identity rests on need to be read.
            if height == 0 || found.key.is_none() || is_recycled(found.node.role) {
                now = self.refresh(id)?;
                if now.is_none() {
                    break;
                }
            }
        }
        Ok(now)
    }

    pub fn ancestors(&mut self, id: &ElementId) -> Result<Vec<Node>> {
        self.element(id)?;
        let mut nodes = Vec::new();
        for pair in self.line(id).windows(2) {
            let counted = Some(self.entries[&pair[0]].siblings).filter(|count| *count > 0);
            let above = self.refresh(&pair[1])?.map(|found| found.node);
            nodes.extend(
                above.map(|node| Node { child_count: node.child_count.or(counted), ..node }),
            );
        }
        Ok(nodes)
    }

    /// `id` and its known ancestors, upwards.
    fn line(&self, id: &ElementId) -> Vec<ElementId> {
        let known = |id: &ElementId| self.entries.contains_key(id);
        let parent = |id: &ElementId| self.entries[id].parent.clone().filter(known);
        std::iter::successors(Some(id.clone()).filter(known), parent).take(DEEPEST).collect()
    }

    fn refresh(&mut self, id: &ElementId) -> Result<Option<Found<S::Element>>> {
        let entry = self.entries[id].clone();
        let before = &entry.found;
        let now = match (&before.key, &entry.parent) {
            (None, Some(parent)) if S::instance(&before.element).is_none() => {
                self.by_description(&entry, parent)?
            }
            _ => self.source.read(&before.element)?.map(|now| Found { index: before.index, ..now }),
        };
        let same = |now: &Found<_>| {
            now.key == before.key
                && (!is_recycled(before.node.role) || alike(&now.node, &before.node))
        };
        let Some(mut now) = now.filter(same) else { return Ok(None) };
        now.node.id = id.clone();
        self.entries.insert(id.clone(), Entry { found: now.clone(), look: self.look, ..entry });
        Ok(Some(now))
    }

    fn by_description(
        &mut self,
        entry: &Entry<S::Element>,
        parent: &ElementId,
    ) -> Result<Option<Found<S::Element>>> {
        let Some(parent) = self.entries.get(parent) else { return Ok(None) };
        let Found { node, index, .. } = &entry.found;
        let until = Instant::now() + SEARCH_TIME;
        let mut matches = |range| -> Result<_> {
            let mut page = self.source.children(&parent.found.element, range, until)?;
            page.found.retain(|now| now.key.is_none() && alike(&now.node, node));
            Ok(page)
        };
        let mut in_place = matches(*index..index + 1)?;
        if in_place.total == entry.siblings && !in_place.found.is_empty() {
            return Ok(in_place.found.pop());
        }
        let mut all = matches(0..in_place.total)?.found;
        if all.len() > 1 || entry.twin && !all.is_empty() {
            let message = format!(
                "The app does not tell this {} {} from others of that name, and they have changed \
                 since it was seen. Take a new Snapshot and use the new ref.",
                node.role,
                text::quote_start(&node.name, 60)
            );
            return Err(Error::new(Code::AmbiguousTarget, message));
        }
        Ok(all.pop())
    }
}

#[cfg(test)]
mod tests;
