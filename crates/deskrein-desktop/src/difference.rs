//! How a scene differs from an earlier one: windows opened and closed, elements added, altered and
//! removed. Actions and `Snapshot since` both tell it.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use deskrein_core::backend::Details;
use deskrein_core::{ElementId, Node, Point, Result, Role, States, Window, WindowId};

use crate::outline::{Entry, Place, describe, state_words};
use crate::scene::{At, Scene};
use crate::seen::{Ref, Seen};
use crate::snapshot::{Page, rows};
use crate::windows::{self, Stack};

/// An element's process and id.
type Key = (u32, ElementId);

fn key(scene: &Scene, at: At) -> Key {
    (scene.outlines[at.0].window.pid, scene.entry(at).node.id.clone())
}

/// What a line said, in as few bytes as can tell whether it now says something else.
#[derive(Clone)]
struct Mark {
    window: WindowId,
    key: Key,
    role: Role,
    name: Box<str>,
    states: States,
    /// What was known beside the name and states.
    details: Details,
    digest: u64,
}

impl Mark {
    fn of(scene: &Scene, at: At, details: Details) -> Self {
        let entry = scene.entry(at);
        Self {
            window: scene.outlines[at.0].window.id,
            key: key(scene, at),
            role: entry.node.role,
            name: entry.name().into(),
            states: entry.node.states,
            details,
            digest: digest(entry, details),
        }
    }

    /// Whether the line of `now` says something new. Losing the focus does not: gaining it is told.
    fn differs(&self, now: &Entry) -> bool {
        *self.name != *now.name()
            || (now.node.is(States::FOCUSED) && !self.states.contains(States::FOCUSED))
            || self.digest != digest(now, self.details)
    }
}

/// The states of a line but for the focus, and its `details`.
fn digest(entry: &Entry, details: Details) -> u64 {
    let Entry { node, spot, .. } = entry;
    let mut told = Node::new(node.id.clone(), node.role, "");
    told.states = node.states - States::FOCUSED;
    let mut hasher = DefaultHasher::new();
    if details.contains(Details::VALUE) {
        told.range = node.range;
        node.value.hash(&mut hasher);
    }
    if details.contains(Details::BOUNDS) {
        let centre = spot.visible(node).map(|visible| visible.center());
        let centre = centre.map(|Point { x, y }| (x, y));
        (centre, spot.place == Place::OnScreen, entry.unread).hash(&mut hasher);
    }
    state_words(&told).hash(&mut hasher);
    hasher.finish()
}

/// How many lines are shared as one between the impressions of two pages.
const RUN: usize = 256;

/// The lines of a scene, to compare a later one with.
pub(crate) struct Impression(Vec<Arc<Vec<Mark>>>);

impl Impression {
    /// `lines` of `scene`, for each of which `details` tells what has been fetched and counts.
    pub fn of(scene: &Scene, lines: &[At], details: impl Fn(At) -> Details) -> Self {
        let marks = |run: &[At]| run.iter().map(|&at| Mark::of(scene, at, details(at))).collect();
        Self(lines.chunks(RUN).map(marks).map(Arc::new).collect())
    }

    fn marks(&self) -> impl Iterator<Item = &Mark> {
        self.0.iter().flat_map(|run| run.iter())
    }

    /// The same with `details` for the `page` of its lines that starts at `offset`.
    pub fn with_page(&self, scene: &Scene, offset: usize, page: &[At], details: Details) -> Self {
        let mut runs = self.0.clone();
        for (line, &at) in (offset..).zip(page) {
            let run = runs.get_mut(line / RUN).map(Arc::make_mut);
            if let Some(mark) = run.and_then(|run| run.get_mut(line % RUN)) {
                *mark = Mark::of(scene, at, details);
            }
        }
        Self(runs)
    }

    /// Takes over the lines that `before` has in detail and this has not: the client knows them as
    /// they were then.
    pub fn inherit(&mut self, before: &Self) {
        let detailed = before.marks().filter(|mark| !mark.details.is_empty());
        let mut known: HashMap<&Key, &Mark> = detailed.map(|mark| (&mark.key, mark)).collect();
        for mark in self.0.iter_mut().flat_map(Arc::make_mut) {
            if let Some(then) = known.remove(&mark.key).filter(|_| mark.details.is_empty()) {
                mark.clone_from(then);
            }
        }
        let gone = before.marks().filter(|mark| known.contains_key(&mark.key));
        self.0.push(Arc::new(gone.cloned().collect()));
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(|run| run.len()).sum()
    }

    /// How `lines` of `now` differ. Those in a window that `is_new` are not told one by one.
    pub fn compare(
        &self,
        now: &mut Scene,
        mut lines: Vec<At>,
        is_new: impl Fn(&Window) -> bool,
    ) -> Result<Difference<'_>> {
        let was: HashMap<&Key, &Mark> = self.marks().map(|mark| (&mark.key, mark)).collect();
        let is: HashSet<Key> = lines.iter().map(|&at| key(now, at)).collect();
        lines.retain(|at| !is_new(&now.outlines[at.0].window));
        let (mut both, mut added) = (Vec::new(), Vec::new());
        for at in lines {
            match was.get(&key(now, at)) {
                Some(&mark) => both.push((at, mark)),
                None => added.push(at),
            }
        }
        complete_as_before(now, &both)?;
        let detailed = both.iter().filter(|(_, mark)| !mark.details.is_empty());
        let detailed = detailed.map(|(at, _)| *at).collect();

        both.retain(|&(at, mark)| mark.differs(now.entry(at)));
        // A bar that is always moving must not push out what an action did.
        both.sort_by_key(|&(at, _)| now.entry(at).node.role == Role::ProgressBar);
        // What was in a window that closed went with it.
        let still_read = |id| now.outlines.iter().any(|o| o.window.id == id && !o.cut_short);
        let removed = self.marks().filter(|it| still_read(it.window) && !is.contains(&it.key));
        let mut removed: Vec<&Mark> = removed.collect();
        let rebuilt = self.pair_rebuilt(now, &mut added, &mut removed)?;
        let (altered, then) = both.into_iter().map(|(at, mark)| (at, mark.states)).unzip();
        Ok(Difference { altered, then, added, removed, rebuilt, detailed })
    }

    /// Takes out of `added` and `removed` what the app only made anew, and counts it. An element
    /// with a namesake is left in: it may be the button of another row.
    fn pair_rebuilt(
        &self,
        now: &mut Scene,
        added: &mut Vec<At>,
        removed: &mut Vec<&Mark>,
    ) -> Result<usize> {
        if added.is_empty() || removed.is_empty() {
            return Ok(0);
        }
        let mut namesakes: HashMap<_, usize> = HashMap::new();
        self.marks().for_each(|it| *namesakes.entry((it.role, &*it.name)).or_default() += 1);
        let alone = removed
            .iter()
            .filter(|it| !it.name.is_empty() && namesakes[&(it.role, &*it.name)] == 1);
        let mut alone: HashMap<_, &Mark> =
            alone.map(|&it| ((it.role, it.name.to_string()), it)).collect();
        let twin = |&at: &At| {
            let entry = now.entry(at);
            let mark = alone.remove(&(entry.node.role, entry.name().to_owned()))?;
            (mark.window == now.outlines[at.0].window.id).then_some((at, mark))
        };
        let mut pairs: Vec<_> = added.iter().filter_map(twin).collect();
        complete_as_before(now, &pairs)?;
        pairs.retain(|&(at, mark)| !mark.differs(now.entry(at)));
        let (new, old): (HashSet<At>, HashSet<&Key>) =
            pairs.iter().map(|&(at, mark)| (at, &mark.key)).unzip();
        added.retain(|at| !new.contains(at));
        removed.retain(|mark| !old.contains(&mark.key));
        Ok(pairs.len())
    }
}

/// Fetches for each entry what its earlier mark knew.
fn complete_as_before(now: &mut Scene, pairs: &[(At, &Mark)]) -> Result<()> {
    for detail in [Details::BOUNDS, Details::VALUE] {
        let wanted = pairs.iter().filter(|(_, mark)| mark.details.contains(detail));
        now.complete(&wanted.map(|(at, _)| *at).collect::<Vec<_>>(), detail)?;
    }
    Ok(())
}

/// Words for the states that `now` has lost since `then`, where its line would have none.
fn lost_words(then: States, now: &Node) -> String {
    let is_box = matches!(now.role, Role::CheckBox | Role::Radio | Role::Switch);
    let words = [
        (States::CHECKED, is_box && !now.is(States::MIXED), " unchecked"),
        (States::SELECTED, true, " unselected"),
        (States::DISABLED, true, " enabled"),
    ];
    let lost =
        words.into_iter().filter(|&(state, on, _)| on && then.contains(state) && !now.is(state));
    lost.map(|(.., word)| word).collect()
}

/// How many lines of each kind may be told.
#[derive(Clone, Copy)]
pub(crate) struct Room {
    pub altered: usize,
    pub added: usize,
    pub removed: usize,
}

pub(crate) struct Difference<'a> {
    pub altered: Vec<At>,
    /// The states that each of those had.
    then: Vec<States>,
    pub added: Vec<At>,
    rebuilt: usize,
    removed: Vec<&'a Mark>,
    /// The lines, altered or not, that were compared by more than name and states.
    pub detailed: Vec<At>,
}

impl Difference<'_> {
    pub fn len(&self) -> usize {
        self.altered.len() + self.added.len() + self.removed.len()
    }

    /// Takes out those of the altered that are `wanted` and have kept their states.
    pub fn take_restated(&mut self, now: &Scene, wanted: impl Fn(At) -> bool) -> Vec<At> {
        let all = std::mem::take(&mut self.altered).into_iter().zip(std::mem::take(&mut self.then));
        let (taken, left): (Vec<_>, Vec<_>) =
            all.partition(|&(at, then)| now.entry(at).node.states == then && wanted(at));
        (self.altered, self.then) = left.into_iter().unzip();
        taken.into_iter().map(|(at, _)| at).collect()
    }

    /// A line for each change that has `room`, each after a line break.
    pub fn tell(&self, now: &mut Scene, room: Room, seen: &Seen) -> Result<String> {
        let mut text = String::new();
        let truncated = |text: &mut String, sign, more| {
            if more > 0 {
                let _ = write!(text, "\n{sign} [truncated: {more} more; Snapshot shows them]");
            }
        };
        let altered = &self.altered[..self.altered.len().min(room.altered)];
        for ((&at, &then), (_, line)) in
            altered.iter().zip(&self.then).zip(now.show(altered, seen)?)
        {
            let _ = write!(text, "\n~ {line}{}", lost_words(then, &now.entry(at).node));
        }
        truncated(&mut text, '~', self.altered.len() - altered.len());
        if self.rebuilt > 0 {
            let _ = write!(text, "\n~ {} made anew as they were, with new refs", self.rebuilt);
        }
        let added = &self.added[..self.added.len().min(room.added)];
        for (&(o, index), (_, line)) in added.iter().zip(now.show(added, seen)?) {
            let depth = now.outlines[o].above(index).filter(|&it| added.contains(&(o, it))).count();
            let _ = write!(text, "\n+ {}{line}", "  ".repeat(depth));
        }
        truncated(&mut text, '+', self.added.len() - added.len());
        for Mark { key: (pid, id), role, name, .. } in self.removed.iter().take(room.removed) {
            let number = seen.known(*pid, id).as_ref().map(Ref::to_string);
            let _ = write!(text, "\n- {}", describe(*role, name));
            text.extend(number.map(|number| format!(" {number}")));
        }
        if let more @ 1.. = self.removed.len().saturating_sub(room.removed) {
            let _ = write!(text, "\n- and {more} more");
        }
        Ok(text)
    }
}

/// A line for each window of `old` that has closed, or has changed its title, state or activity.
pub(crate) fn window_changes(old: &Stack, stack: &Stack) -> String {
    let mut text = String::new();
    for window in &old.0 {
        let _ = match stack.get(window.id) {
            None => write!(text, "\n- {window} closed"),
            Some(now)
                if now.title != window.title
                    || now.state != window.state
                    || (now.active && !window.active) =>
            {
                write!(text, "\n~ {}", windows::line(now))
            }
            Some(_) => Ok(()),
        };
    }
    text
}

/// Each window of `now` that `is_new`, with its content, in at most so many lines and bytes.
pub(crate) fn new_windows(
    now: &mut Scene,
    is_new: impl Fn(&Window) -> bool,
    (lines, bytes): (usize, usize),
    seen: &Seen,
) -> Result<Page> {
    let mut page = Page::default();
    for outline in now.outlines.iter_mut().filter(|outline| is_new(&outline.window)) {
        let rows = rows(outline, 0, Some(lines));
        let (room, shown) = (lines - page.shown, page.shown);
        let _ = write!(page.text, "\n+ {}", windows::line(&outline.window));
        page.add(outline, &rows[..rows.len().min(room)], seen, bytes)?;
        if let more @ 1.. = rows.len() - (page.shown - shown) {
            let id = outline.window.id;
            let _ =
                write!(page.text, "\n  [truncated: {more} more; Snapshot window={id} reads all]");
        }
    }
    Ok(page)
}
