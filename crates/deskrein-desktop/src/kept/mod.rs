//! Trees that are kept between looks, so that a look reads only what has changed.
//!
//! A back end that cannot vouch for its app's events gives no journal, and nothing is kept. Only
//! walks come here: an action's target and its ancestors are read from the app.

mod memory;

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use deskrein_core::backend::{Children, Details, Journal, Span, WindowTree};
use deskrein_core::{Cancel, ElementId, Node, Rect, Result, Signal, Window, WindowId, WindowKind};
use memory::Memory;
use parking_lot::Mutex;

use crate::outline::Reach;

const MOST_WINDOWS: usize = 4;
/// How long a tree is kept after the last look, and how long after it was last read whole.
const LIFETIME: Duration = Duration::from_secs(60);
/// A window that changes in this many beats with no look at it is animated. Following it would keep
/// an idle server busy.
const RESTLESS: u32 = 4;
const BEAT: Duration = Duration::from_millis(250);

struct State {
    journal: Option<Box<dyn Journal>>,
    memory: Memory,
    /// The window's place and activity, and when the memory of it began.
    basis: Option<(Rect, bool, Instant)>,
    /// Counts the looks. Only the latest may use the memory: an earlier one has missed changes.
    turn: u64,
}

struct Slot {
    window: (WindowId, u32),
    used: Mutex<Instant>,
    /// Raised by each change.
    stirred: Signal,
    /// Ends the thread that waits for the slot to lapse.
    dropped: Cancel,
    /// Never waited for: a look that finds it taken reads the app.
    state: Mutex<State>,
}

/// The only containers whose children's places a look will use; `None` for all.
pub(crate) type Within<'a> = Option<&'a [ElementId]>;

type Slots = Mutex<Vec<Arc<Slot>>>;

/// The kept trees of one desktop.
#[derive(Default)]
pub(crate) struct Kept(Arc<Slots>);

impl Drop for Kept {
    fn drop(&mut self) {
        self.0.lock().iter().for_each(|slot| slot.dropped.cancel());
    }
}

impl Kept {
    /// Readies `tree` for a walk of this `reach`, and gives what is kept of it.
    pub fn recall(
        &self,
        window: &Window,
        tree: &mut dyn WindowTree,
        reach: Reach,
        within: Within,
        cancel: &Cancel,
    ) -> Result<Recall> {
        // A window that does not show is not laid out, and a popup does not stay.
        let worth = tree.has_journal() && window.is_showing() && window.kind != WindowKind::Popup;
        let slot = worth.then(|| self.slot(window)).flatten();
        let Some((slot, mut state)) = slot.as_ref().and_then(|it| Some((it, it.state.try_lock()?)))
        else {
            tree.prefetch()?;
            return Ok(Recall::default());
        };
        state.turn += 1;
        // Should this fail halfway, the changes are lost, and with no basis the memory is too.
        let basis = state.basis.take().filter(|&(bounds, active, since)| {
            (bounds, active) == (window.bounds, window.active) && since.elapsed() < LIFETIME
        });
        let changes = state.journal.as_mut().map(|it| it.take(cancel)).transpose()?.flatten();
        if changes.is_none() {
            state.journal = tree.journal(&slot.stirred)?;
        }
        let (root, known) = (tree.root()?, state.memory.len());
        let mut since = None;
        if let Some((changes, (.., began))) = changes.zip(basis) {
            state.memory.refresh(&changes, reach, within, tree)?;
            since = state.memory.holds(&root.id).then_some(began);
        }
        if since.is_none() {
            state.memory.restart(&root, tree);
        }
        if since.is_none() || state.memory.len() <= known * 3 / 4 {
            tree.prefetch()?;
        }
        if state.journal.is_none() {
            return Ok(Recall::default());
        }
        state.basis = Some((window.bounds, window.active, since.unwrap_or_else(Instant::now)));
        let unchanged = std::mem::replace(&mut state.memory.unchanged, true);
        Ok(Recall { look: Some((Arc::downgrade(slot), state.turn)), unchanged })
    }

    /// Has the next look read all of `window`. False if nothing of it was kept.
    pub fn forget(&self, window: &Window) -> bool {
        let key = (window.id, window.pid);
        let slot = self.0.lock().extract_if(.., |slot| slot.window == key).next();
        slot.inspect(|slot| slot.dropped.cancel()).is_some()
    }

    fn slot(&self, window: &Window) -> Option<Arc<Slot>> {
        let (key, now, mut slots) = ((window.id, window.pid), Instant::now(), self.0.lock());
        if let Some(slot) = slots.iter().find(|slot| slot.window == key) {
            *slot.used.lock() = now;
            return Some(slot.clone());
        }
        if slots.len() == MOST_WINDOWS {
            let (index, used) =
                slots.iter().map(|slot| *slot.used.lock()).enumerate().min_by_key(|it| it.1)?;
            // In a look at many windows, each would put out the one before.
            if now - used < BEAT {
                return None;
            }
            slots.swap_remove(index).dropped.cancel();
        }
        let state = State { journal: None, memory: Memory::default(), basis: None, turn: 0 };
        let slot = Arc::new(Slot {
            window: key,
            used: Mutex::new(now),
            stirred: Signal::default(),
            dropped: Cancel::default(),
            state: Mutex::new(state),
        });
        let (own, all) = (slot.clone(), Arc::downgrade(&self.0));
        let lapse = move || {
            if let (Ok(()), Some(all)) = (own.until_idle(), all.upgrade()) {
                all.lock().retain(|other| !Arc::ptr_eq(other, &own));
            }
        };
        std::thread::Builder::new().name("kept tree".into()).spawn(lapse).ok()?;
        slots.push(slot.clone());
        Some(slot)
    }
}

impl Slot {
    /// Returns when keeping the tree no longer pays. It sleeps while the window is quiet.
    fn until_idle(&self) -> Result<()> {
        let (mut used, mut seen, mut beats) = (*self.used.lock(), 0, 0);
        while beats < RESTLESS && used.elapsed() < LIFETIME {
            if self.stirred.wait(seen, used + LIFETIME, &self.dropped)? {
                seen = self.stirred.count();
                self.dropped.pause(BEAT)?;
                beats += 1;
            }
            let last = *self.used.lock();
            if last != used || self.state.is_locked() {
                (used, beats) = (last, 0);
            }
        }
        Ok(())
    }
}

/// One look's way to the kept tree. By default there is none, and all is read from the app.
#[derive(Default)]
pub(crate) struct Recall {
    look: Option<(Weak<Slot>, u64)>,
    unchanged: bool,
}

impl Recall {
    pub fn is_kept(&self) -> bool {
        self.look.is_some()
    }

    /// Whether this look comes right after `earlier`, and its walk would give the same.
    pub fn repeats(&self, earlier: &Self) -> bool {
        let looks = self.look.as_ref().zip(earlier.look.as_ref());
        self.unchanged
            && looks.is_some_and(|(now, then)| now.0.ptr_eq(&then.0) && now.1 == then.1 + 1)
    }

    fn with<T>(&self, work: impl FnOnce(Option<&mut Memory>) -> T) -> T {
        let slot = self.look.as_ref().and_then(|(slot, turn)| Some((slot.upgrade()?, *turn)));
        let mut state = slot
            .as_ref()
            .and_then(|(slot, turn)| slot.state.try_lock().filter(|state| state.turn == *turn));
        work(state.as_mut().map(|state| &mut state.memory))
    }

    /// [`WindowTree::children`], asking `tree` only for what is not kept.
    pub fn children(&self, tree: &mut dyn WindowTree, spans: &[Span]) -> Result<Vec<Children>> {
        self.with(|memory| {
            let Some(memory) = memory else { return tree.children(spans) };
            let known: Vec<_> = spans.iter().map(|span| memory.children(span)).collect();
            let missing = spans.iter().zip(&known).filter(|(_, known)| known.is_none());
            let missing: Vec<Span> = missing.map(|(span, _)| span.clone()).collect();
            let read = if missing.is_empty() { Vec::new() } else { tree.children(&missing)? };
            for (span, answer) in missing.iter().zip(&read) {
                memory.note_children(span, answer, tree);
            }
            let mut read = read.into_iter();
            Ok(known.into_iter().map_while(|known| known.or_else(|| read.next())).collect())
        })
    }

    /// [`WindowTree::complete`], asking `tree` only for what is not kept.
    pub fn complete(
        &self,
        tree: &mut dyn WindowTree,
        nodes: &mut [&mut Node],
        details: Details,
    ) -> Result<()> {
        self.with(|memory| {
            let Some(memory) = memory.filter(|_| details.contains(Details::BOUNDS)) else {
                return tree.complete(nodes, details);
            };
            let mut unplaced: Vec<&mut Node> = nodes.iter_mut().map(|node| &mut **node).collect();
            unplaced.retain_mut(|node| node.bounds.is_none() && !memory.place(node));
            tree.complete(&mut unplaced, Details::BOUNDS)?;
            unplaced.iter().for_each(|node| memory.note_place(node));
            tree.complete(nodes, details - Details::BOUNDS)
        })
    }
}
