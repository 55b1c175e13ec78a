//! What an action changed: windows opened and closed, elements added, altered and removed.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use deskrein_core::backend::Details;
use deskrein_core::{Code, Result, Role, States, Window, WindowKind};

use super::{Act, Before, SETTLE_LIMIT};
use crate::outline::{Entry, Place, Reach, Standing, describe, state_words};
use crate::scene::{At, Scene};
use crate::snapshot::{Page, rows};
use crate::windows::{self, Stack};

/// The lines for changes in windows that were open before, by kind.
const MOST_ADDED: usize = 40;
const MOST_ALTERED: usize = 20;
const MOST_REMOVED: usize = 5;
/// The lines and bytes for the content of new windows.
const NEW_WINDOW_LINES: usize = 80;
const NEW_WINDOW_BYTES: usize = 8000;
const MOST_NEW_WINDOWS: usize = 5;

/// The elements that a person could see change.
pub(super) fn on_screen(scene: &Scene) -> Vec<At> {
    let mut lines = scene.elements();
    lines.retain(|&at| {
        let Entry { standing, spot, .. } = scene.entry(at);
        let away = !scene.outlines[at.0].window.is_showing();
        *standing == Standing::Line && (spot.place == Place::OnScreen || away)
    });
    lines
}

/// Whether the line of `now` says something new. Losing the focus does not: gaining it is told.
fn differs(then: &Entry, now: &Entry) -> bool {
    let mut before = then.node.clone();
    if !now.node.is(States::FOCUSED) {
        before.states.remove(States::FOCUSED);
    }
    then.name() != now.name()
        || state_words(&before) != state_words(&now.node)
        || before.value != now.node.value
}

impl Act<'_> {
    /// The changes since `before`, starting with a line break.
    pub(super) fn changes(&self, before: Before) -> Result<String> {
        let Before { stack: old, scene: then } = before;
        let mut stack = self.desktop.stack()?;
        // When a dialog closes, its owner gets the keyboard a moment later.
        let returning = |now: &Stack| {
            let closed = old.active().filter(|then| now.get(then.id).is_none());
            now.active().is_none() && closed.and_then(|then| now.get(then.owner?)).is_some()
        };
        if returning(&stack) {
            let settled = |now: &Stack| Ok((!returning(now)).then(|| now.clone()));
            stack = self.desktop.until_windows(SETTLE_LIMIT, settled)?.unwrap_or(stack);
        }
        let opened = stack.0.iter().rev().filter(|w| w.is_showing() && old.get(w.id).is_none());
        let opened: Vec<Window> = opened.take(MOST_NEW_WINDOWS).cloned().collect();
        let kept = then.outlines.iter().filter_map(|outline| stack.get(outline.window.id));
        let kept: Vec<Window> = kept
            .filter(|w| w.is_showing() == old.get(w.id).is_some_and(Window::is_showing))
            .cloned()
            .collect();

        // New windows first: a dialog that is also in its owner's tree is then told as a window.
        let (popups, others): (Vec<_>, Vec<_>) =
            opened.iter().cloned().partition(|w| w.kind == WindowKind::Popup);
        let windows = [others, kept, popups].concat();
        let mut now = self.desktop.read_scene(&windows, Reach::VISIBLE)?;
        // A window can be on screen a moment before its app describes it.
        let undescribed = |scene: &Scene| {
            let described = |pid| scene.outlines.iter().any(|o| o.window.pid == pid);
            scene.unreadable.iter().any(|(w, e)| e.code == Code::TreeUnreadable && described(w.pid))
        };
        if undescribed(&now) {
            self.settle()?;
            now = self.desktop.read_scene(&windows, Reach::VISIBLE)?;
        }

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
        let is_new = |window: &Window| window.kind != WindowKind::Popup && opened.contains(window);
        let report = self.element_changes(&then, &mut now, is_new).and_then(|elements| {
            text.push_str(&elements);
            let mut page = Page::default();
            for outline in now.outlines.iter_mut().filter(|outline| is_new(&outline.window)) {
                let rows = rows(outline, 0, Some(NEW_WINDOW_LINES));
                let (room, shown) = (NEW_WINDOW_LINES - page.shown, page.shown);
                let _ = write!(page.text, "\n+ {}", windows::line(&outline.window));
                page.add(
                    outline,
                    &rows[..rows.len().min(room)],
                    self.desktop.seen,
                    NEW_WINDOW_BYTES,
                )?;
                if let more @ 1.. = rows.len() - (page.shown - shown) {
                    let _ = write!(
                        page.text,
                        "\n  [truncated: {more} more; Snapshot window={} reads all]",
                        outline.window.id
                    );
                }
            }
            Ok(page.text)
        });
        // The action is done whether or not its effect can be read.
        let _ = match report {
            Ok(new_windows) => write!(text, "{new_windows}"),
            Err(error) if error.code == Code::Cancelled => return Err(error),
            Err(error) => write!(text, "\n[not all changes could be read: {error}]"),
        };
        for (window, error) in &now.unreadable {
            let sign = if opened.contains(window) { '+' } else { '~' };
            if sign == '+' || stack.get(window.id).is_some() && error.code != Code::TreeUnreadable {
                let _ = write!(text, "\n{sign} {} [no tree: {error}]", windows::line(window));
            }
        }
        Ok(match text.as_str() {
            "" if then.outlines.is_empty() => {
                "\nNo window opened or closed. There was no tree to compare.".into()
            }
            "" => "\nNo change seen.".into(),
            _ => format!("\nChanges:{text}"),
        })
    }

    fn element_changes(
        &self,
        then: &Scene,
        now: &mut Scene,
        is_new: impl Fn(&Window) -> bool,
    ) -> Result<String> {
        let key = |scene: &Scene, at: At| {
            (scene.outlines[at.0].window.pid, scene.entry(at).node.id.clone())
        };
        let was: HashMap<_, At> =
            on_screen(then).into_iter().map(|at| (key(then, at), at)).collect();
        let mut lines = on_screen(now);
        let is: HashSet<_> = lines.iter().map(|&at| key(now, at)).collect();
        lines.retain(|at| !is_new(&now.outlines[at.0].window));
        now.complete(&lines, Details::VALUE)?;

        let (mut altered, added): (Vec<At>, Vec<At>) =
            lines.iter().partition(|&&at| was.contains_key(&key(now, at)));
        altered.retain(|&at| differs(then.entry(was[&key(now, at)]), now.entry(at)));
        // A bar that is always moving must not push out what the action did.
        altered.sort_by_key(|&at| now.entry(at).node.role == Role::ProgressBar);
        let mut text = String::new();
        for (sign, all, most) in [('~', altered, MOST_ALTERED), ('+', added, MOST_ADDED)] {
            for (_, line) in now.show(&all[..all.len().min(most)], self.desktop.seen)? {
                let _ = write!(text, "\n{sign} {line}");
            }
            if all.len() > most {
                let _ = write!(
                    text,
                    "\n{sign} [truncated: {} more; Snapshot shows them]",
                    all.len() - most
                );
            }
        }

        // What was in a window that closed went with it.
        let still_read = |at: &At| {
            now.outlines
                .iter()
                .any(|o| o.window.id == then.outlines[at.0].window.id && !o.cut_short)
        };
        let mut removed = on_screen(then);
        removed.retain(|at| still_read(at) && !is.contains(&key(then, *at)));
        for &at in removed.iter().take(MOST_REMOVED) {
            let (entry, (pid, id)) = (then.entry(at), key(then, at));
            let _ = write!(text, "\n- {}", describe(entry.node.role, entry.name()));
            if let Some(number) = self.desktop.seen.known(pid, &id) {
                let _ = write!(text, " {number}");
            }
        }
        if removed.len() > MOST_REMOVED {
            let _ = write!(text, "\n- and {} more", removed.len() - MOST_REMOVED);
        }
        Ok(text)
    }
}
