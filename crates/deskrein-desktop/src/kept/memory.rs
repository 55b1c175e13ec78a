//! What is remembered of one window's tree, and how that is brought up to date.

use std::collections::{HashMap, HashSet};

use deskrein_core::backend::{Announced, Change, Children, Details, Revisited, Span, WindowTree};
use deskrein_core::{ElementId, Node, Rect, Result, Role, States, Visibility};

use super::Within;
use crate::outline::Reach;

/// A longer family is not remembered.
const LONGEST_FAMILY: usize = 100_000;
/// Fewer elements than this are always read again one by one.
const FEW: usize = 100;

struct Held {
    /// Without its details.
    node: Node,
    parent: Option<ElementId>,
    /// Its index among its siblings.
    index: usize,
    announced: Announced,
    /// What asking for its bounds gave, once that has been done.
    place: Option<(Option<Rect>, Visibility)>,
    /// A slot for each child, or none before the first is read.
    family: Vec<Option<ElementId>>,
}

/// Elements without their values, which are read anew in every look.
#[derive(Default)]
pub(super) struct Memory {
    /// Boxed, or a table that grows would move megabytes.
    held: HashMap<ElementId, Box<Held>>,
    /// Whether a walk would give what the last one gave. It ends when anything is forgotten, is
    /// found changed, or cannot be remembered.
    pub unchanged: bool,
}

impl Memory {
    pub fn len(&self) -> usize {
        self.held.len()
    }

    /// Forgets all but the window's own element.
    pub fn restart(&mut self, root: &Node, tree: &dyn WindowTree) {
        self.clear();
        self.hold(root, None, 0, tree);
    }

    fn clear(&mut self) {
        *self = Self::default();
    }

    fn all(&self) -> impl Iterator<Item = &Held> {
        self.held.values().map(Box::as_ref)
    }

    pub fn holds(&self, id: &ElementId) -> bool {
        self.held.contains_key(id)
    }

    fn hold(
        &mut self,
        node: &Node,
        parent: Option<&ElementId>,
        index: usize,
        tree: &dyn WindowTree,
    ) {
        let held = Held {
            node: Node { bounds: None, value: None, range: None, ..node.clone() },
            parent: parent.cloned(),
            index,
            announced: tree.announced(&node.id),
            place: None,
            family: Vec::new(),
        };
        self.held.insert(node.id.clone(), Box::new(held));
    }

    fn forget_beneath(&mut self, id: &ElementId) {
        self.unchanged = false;
        let mut pending = self.held.get_mut(id).map(|it| std::mem::take(&mut it.family));
        let Some(pending) = &mut pending else { return };
        while let Some(slot) = pending.pop() {
            pending.extend(
                slot.and_then(|id| self.held.remove(&id)).into_iter().flat_map(|it| it.family),
            );
        }
    }

    fn forget_with_siblings(&mut self, id: &ElementId) {
        match self.held.get(id).map(|held| held.parent.clone()) {
            Some(Some(parent)) => self.forget_beneath(&parent),
            Some(None) => self.clear(),
            None => {}
        }
    }

    /// The answer to `span`, if all of it is remembered.
    pub fn children(&self, span: &Span) -> Option<Children> {
        let family = &self.held.get(&span.parent).filter(|it| !it.family.is_empty())?.family;
        let slots = family.iter().skip(span.start).take(span.count);
        let nodes = slots.map(|slot| Some(self.held.get(slot.as_ref()?)?.node.clone()));
        Some(Children { nodes: nodes.collect::<Option<_>>()?, total: family.len() })
    }

    /// Remembers the `answer` that `tree` has just given to `span`, if changes to it would be told.
    pub fn note_children(&mut self, span: &Span, answer: &Children, tree: &dyn WindowTree) {
        let Children { nodes, total } = answer;
        let Some(parent) = self.held.get(&span.parent) else {
            self.unchanged = false;
            return;
        };
        let fits = |(node, index): (&Node, usize)| match parent.family.get(index) {
            Some(Some(id)) => *id == node.id,
            // Some apps list an element twice.
            _ => !self.held.contains_key(&node.id),
        };
        let is_whole = nodes.len() == span.count.min(total.saturating_sub(span.start));
        let is_distinct =
            || nodes.iter().map(|it| &it.id).collect::<HashSet<_>>().len() == nodes.len();
        if !parent.announced.contains(Announced::CHILDREN)
            || parent.node.child_count != Some(*total)
            || *total > LONGEST_FAMILY
            || !(is_whole && nodes.iter().zip(span.start..).all(fits) && is_distinct())
        {
            return self.forget_beneath(&span.parent);
        }
        for (node, index) in nodes.iter().zip(span.start..) {
            if !self.holds(&node.id) {
                self.hold(node, Some(&span.parent), index, tree);
            }
        }
        if let Some(parent) = self.held.get_mut(&span.parent) {
            parent.family.resize(*total, None);
            let slots = parent.family.iter_mut().skip(span.start);
            slots.zip(nodes).for_each(|(slot, node)| *slot = Some(node.id.clone()));
        }
    }

    /// Gives `node` its bounds. False if they are not remembered.
    pub fn place(&self, node: &mut Node) -> bool {
        let place = self.held.get(&node.id).and_then(|held| held.place);
        place.map(|place| (node.bounds, node.visibility) = place).is_some()
    }

    pub fn note_place(&mut self, node: &Node) {
        if let Some(held) = self.held.get_mut(&node.id) {
            held.place = Some((node.bounds, node.visibility));
        }
    }

    /// Takes in the `changes` that the app told of, and looks for those that apps do not tell of.
    pub fn refresh(
        &mut self,
        changes: &[(ElementId, Change)],
        reach: Reach,
        within: Within,
        tree: &mut dyn WindowTree,
    ) -> Result<()> {
        for (id, _) in changes.iter().filter(|(_, change)| *change == Change::Beneath) {
            self.forget_beneath(id);
        }
        let suspects = self.suspects(changes, reach.hidden);
        if suspects.len() > FEW.max(self.len() / 4) {
            self.clear();
            return Ok(());
        }
        self.revisit(&suspects, tree)?;
        if reach.undrawn {
            self.recount(tree)?;
        }
        if self.has_shifted(within, tree)? {
            self.clear();
        }
        Ok(())
    }

    fn suspects(&self, changes: &[(ElementId, Change)], hidden: bool) -> Vec<ElementId> {
        let mut suspects = HashSet::new();
        for held in changes.iter().filter_map(|(id, _)| self.held.get(id)) {
            suspects.insert(&held.node.id);
            // A tab is only a part of its list, which speaks for it.
            let tabs = held.family.iter().flatten().filter(|_| held.node.role == Role::TabList);
            suspects.extend(tabs);
        }
        // The focus can leave unannounced, and what is not drawn is not laid out after a change.
        let is_mute = |held: &&Held| {
            !held.announced.contains(Announced::OWN)
                || held.node.is(States::FOCUSED)
                || (hidden && held.node.visibility != Visibility::Shown)
        };
        suspects.extend(self.all().filter(is_mute).map(|held| &held.node.id));
        suspects.into_iter().cloned().collect()
    }

    /// Reads `ids` again. What lies beneath one is forgotten unless it is the same for its children.
    fn revisit(&mut self, ids: &[ElementId], tree: &mut dyn WindowTree) -> Result<()> {
        let found = tree.revisit(ids)?;
        let moved = self.reordered(&found, tree)?;
        let was_placed =
            |node: &&Node| self.held.get(&node.id).is_some_and(|it| it.place.is_some());
        let placed = found.iter().flatten().map(|(node, _)| node).filter(was_placed);
        let places = places_of(placed.cloned().collect(), tree)?;
        let places: HashMap<_, _> =
            places.iter().map(|it| (&it.id, (it.bounds, it.visibility))).collect();
        for (id, found) in ids.iter().zip(found) {
            let Some(held) = self.held.get_mut(id) else { continue };
            let Some((node, _)) = found.filter(|_| !moved.contains(id)) else {
                self.forget_with_siblings(id);
                continue;
            };
            let inherited =
                |it: &Node| (it.role, it.visibility, it.is(States::DISABLED), it.child_count);
            let place = places.get(id).copied();
            let same = inherited(&node) == inherited(&held.node) && place == held.place;
            self.unchanged &= node == held.node;
            (held.node, held.place, held.announced) = (node, place, tree.announced(id));
            if !same {
                self.forget_beneath(id);
            }
        }
        Ok(())
    }

    /// Those of `found` that are no longer at their index. The index that an element gives need not
    /// be the one that its parent knows it by, so the parent decides.
    fn reordered(
        &self,
        found: &[Option<Revisited>],
        tree: &mut dyn WindowTree,
    ) -> Result<HashSet<ElementId>> {
        let doubtful = found.iter().flatten().filter_map(|(node, index)| {
            let held = self.held.get(&node.id).filter(|held| *index != Some(held.index))?;
            Some((&node.id, Span { parent: held.parent.clone()?, start: held.index, count: 1 }))
        });
        let (ids, spans): (Vec<_>, Vec<_>) = doubtful.unzip();
        let mut answers = tree.children(&spans)?.into_iter();
        let mut has_moved = |id: &&ElementId| {
            let there = answers.next().and_then(|mut answer| answer.nodes.pop());
            there.is_none_or(|node| node.id != **id)
        };
        Ok(ids.into_iter().filter(|id| has_moved(id)).cloned().collect())
    }

    /// A new child is announced only by the layout that follows, a frame later.
    fn recount(&mut self, tree: &mut dyn WindowTree) -> Result<()> {
        let is_open = |held: &&Held| {
            let unread = held.family.is_empty() && held.node.child_count != Some(0);
            held.announced.contains(Announced::CHILDREN) && !unread
        };
        let parents: Vec<_> = self.all().filter(is_open).map(|it| it.node.id.clone()).collect();
        for (id, count) in parents.iter().zip(tree.child_counts(&parents)?) {
            match self.held.get_mut(id).filter(|held| held.node.child_count != count) {
                Some(held) if count.is_some() => {
                    held.node.child_count = count;
                    self.forget_beneath(id);
                }
                Some(_) => self.forget_with_siblings(id),
                None => {}
            }
        }
        Ok(())
    }

    /// Whether something was scrolled or slid, which moves all in a container without a word. One
    /// element of each innermost container tells.
    fn has_shifted(&self, within: Within, tree: &mut dyn WindowTree) -> Result<bool> {
        let children = |id| self.held.get(id).into_iter().flat_map(|it| it.family.iter().flatten());
        let mut placed: Vec<&Held> = match within {
            Some(some) => some
                .iter()
                .flat_map(children)
                .filter_map(|id| Some(&**self.held.get(id)?))
                .collect(),
            None => self.all().collect(),
        };
        placed.retain(|held| matches!(held.place, Some((Some(_), _))));
        let mut probes: HashMap<_, &Held> =
            placed.into_iter().map(|held| (&held.parent, held)).collect();
        let mut outer = HashSet::new();
        for mut container in probes.keys().copied() {
            while let Some(held) = container.as_ref().and_then(|id| self.held.get(id))
                && outer.insert(&held.parent)
            {
                container = &held.parent;
            }
        }
        probes.retain(|container, _| !outer.contains(container));
        let now = places_of(probes.values().map(|held| held.node.clone()).collect(), tree)?;
        Ok(probes
            .values()
            .zip(now)
            .any(|(held, now)| held.place != Some((now.bounds, now.visibility))))
    }
}

fn places_of(mut nodes: Vec<Node>, tree: &mut dyn WindowTree) -> Result<Vec<Node>> {
    tree.complete(&mut nodes.iter_mut().collect::<Vec<_>>(), Details::BOUNDS)?;
    Ok(nodes)
}
