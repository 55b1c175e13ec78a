//! One window's tree as it was read: what is on screen, what deserves a line, and how a line reads.

mod fold;
mod line;
mod spot;
mod walk;

use deskrein_core::backend::{Details, WindowTree};
use deskrein_core::{ElementId, Node, Result, Role, States, Window};
pub(crate) use line::{describe, state_words};
pub(crate) use spot::{Place, Spot};
pub(crate) use walk::Reach;

use crate::kept::Recall;
use crate::seen::{Caption, Record, Ref, Seen};

/// Whether an element gets a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    Line,
    /// A wrapper or decoration. A selector can still find it.
    Wrapper,
    /// It only repeats another element, which stands for it.
    Echo,
}

pub(crate) struct Entry {
    pub node: Node,
    pub spot: Spot,
    pub parent: Option<usize>,
    pub children: Vec<usize>,
    /// How many of its children were not read.
    pub unread: usize,
    pub standing: Standing,
    /// The text of its children, where it has no name of its own.
    adopted: Option<String>,
}

impl Entry {
    fn new(node: Node, spot: Spot, parent: Option<usize>) -> Self {
        let (children, standing) = (Vec::new(), Standing::Line);
        Self { node, spot, parent, children, unread: 0, standing, adopted: None }
    }

    /// The name that the client sees.
    pub fn name(&self) -> &str {
        self.adopted.as_deref().unwrap_or(&self.node.name)
    }
}

/// The elements of one window, or of a subtree. Entry 0 is the root.
pub(crate) struct Outline {
    pub window: Window,
    pub tree: Box<dyn WindowTree>,
    recall: Recall,
    pub entries: Vec<Entry>,
    /// Whether the budget of time or elements ended the walk.
    pub cut_short: bool,
}

/// An outline between two calls.
pub(crate) struct Walked {
    recall: Recall,
    entries: Vec<Entry>,
    /// The containers in which a place matters to the next page.
    pub containers: Vec<ElementId>,
}

impl Walked {
    /// Whether a walk with `recall` would give this again.
    pub fn is_current(&self, recall: &Recall) -> bool {
        recall.repeats(&self.recall)
    }

    pub fn resume(self, window: &Window, tree: Box<dyn WindowTree>, recall: Recall) -> Outline {
        Outline { window: window.clone(), tree, recall, entries: self.entries, cut_short: false }
    }
}

impl Outline {
    /// `None` unless a later look could resume it, to show the entries `next`.
    pub fn put_aside(self, next: impl Iterator<Item = usize>) -> Option<Walked> {
        if !self.recall.is_kept() || self.cut_short {
            return None;
        }
        // Where it scrolls, the place of an element decides whether that gets a line.
        let scrolls = |it: &Entry| it.spot.clip.is_some() || it.node.is(States::SCROLLABLE);
        let scrolling = (0..self.entries.len()).filter(|&index| scrolls(&self.entries[index]));
        let (mut containers, mut is_listed) = (Vec::new(), vec![false; self.entries.len()]);
        for index in next.chain(scrolling) {
            let is_new = |&above: &usize| !std::mem::replace(&mut is_listed[above], true);
            let new = self.above(index).take_while(is_new);
            containers.extend(new.map(|above| self.entries[above].node.id.clone()));
        }
        Some(Walked { recall: self.recall, entries: self.entries, containers })
    }

    /// The entries from `root` down, in reading order.
    pub fn beneath(&self, root: usize) -> Vec<usize> {
        self.descending(root).collect()
    }

    /// The same one by one, for a caller that needs only the first of what may be very many.
    fn descending(&self, root: usize) -> impl Iterator<Item = usize> {
        let mut pending = vec![self.entries[root].children.iter()];
        std::iter::once(root).chain(std::iter::from_fn(move || {
            loop {
                match pending.last_mut()?.next() {
                    Some(&index) => {
                        pending.push(self.entries[index].children.iter());
                        return Some(index);
                    }
                    None => drop(pending.pop()),
                }
            }
        }))
    }

    /// The entries above `index`, nearest first.
    pub fn above(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.entries[index].parent, |&index| self.entries[index].parent)
    }

    /// The entries below the root that get a line, in reading order.
    pub fn lines(&self) -> Vec<usize> {
        let mut lines = self.beneath(0);
        lines.retain(|&index| index != 0 && self.entries[index].standing == Standing::Line);
        lines
    }

    pub fn position(&self, id: &ElementId) -> Option<usize> {
        self.entries.iter().position(|entry| entry.node.id == *id)
    }

    /// The innermost element that has the keyboard focus.
    pub fn focused(&self) -> Option<usize> {
        let has_focus = |e: &Entry| e.node.is(States::FOCUSED) && e.spot.place != Place::Hidden;
        // Entries are in order of depth. A field beats the list of suggestions under it.
        let field = |e: &Entry| {
            has_focus(e) && e.node.states.intersects(States::EDITABLE | States::PASSWORD)
        };
        self.entries.iter().rposition(field).or(self.entries.iter().rposition(has_focus))
    }

    /// Whether every element that is not hidden was read.
    pub fn is_whole(&self) -> bool {
        !self.cut_short && self.entries.iter().all(|entry| entry.unread == 0)
    }

    /// Fetches `details` for the entries `wanted`.
    pub fn complete(&mut self, wanted: &[usize], details: Details) -> Result<()> {
        let mut chosen = vec![false; self.entries.len()];
        wanted.iter().for_each(|&index| chosen[index] = true);
        let entries = self.entries.iter_mut().zip(chosen);
        let mut nodes: Vec<_> =
            entries.filter_map(|(e, chosen)| chosen.then_some(&mut e.node)).collect();
        if nodes.is_empty() {
            Ok(())
        } else {
            self.recall.complete(&mut *self.tree, &mut nodes, details)
        }
    }

    pub fn caption(&self, index: usize) -> Caption {
        let is_row =
            |&above: &usize| matches!(self.entries[above].node.role, Role::ListItem | Role::Row);
        let row = self.above(index).find(is_row).and_then(|row| {
            let texts = self.descending(row).map(|inner| &self.entries[inner]);
            let mut texts = texts.filter(|e| e.node.role == Role::Text || e.node.role.is_item());
            texts.find(|e| !e.node.name.is_empty()).map(|e| e.node.name.clone())
        });
        Caption { shown: self.entries[index].name().to_owned(), row: row.unwrap_or_default() }
    }

    /// The ref of an entry that the client is about to be shown.
    pub fn show(&self, index: usize, seen: &Seen) -> Ref {
        let node = &self.entries[index].node;
        seen.show(Record {
            window: self.window.id,
            pid: self.window.pid,
            id: node.id.clone(),
            role: node.role,
            name: node.name.clone(),
            caption: Some(self.caption(index)),
            bounds: node.bounds,
        })
    }
}
