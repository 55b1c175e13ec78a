//! What belongs to the whole desktop: workspaces, keyboard layouts, full screen and media keys.

use std::fmt::Write;

use deskrein_core::backend::Layout;
use deskrein_core::text::{contains_caseless, quote_start, word};
use deskrein_core::{
    Chord, Code, Delivery, Error, Key, Permit, Result, Window, WindowState, Workspace,
};

use super::{Act, Manner, Outcome, QUIET};
use crate::scene::Scene;
use crate::windows::{self, WINDOW_PATIENCE};
use crate::{Desktop, WindowChange};

/// An id or number, and a name.
type Names = [String; 2];

/// The one of `names` that `wanted` means: by its name, its id, or a part of its name.
fn pick(what: &str, names: &[Names], wanted: &str, listing: &str) -> Result<usize> {
    let same = |name: &String| name.to_lowercase() == wanted.trim().to_lowercase();
    let tests: [&dyn Fn(&Names) -> bool; 3] =
        [&|[_, name]| same(name), &|[id, _]| same(id), &|[_, name]| {
            wanted.parse::<u32>().is_err() && contains_caseless(name, wanted)
        }];
    let matching = |test: &dyn Fn(&Names) -> bool| -> Vec<usize> {
        (0..names.len()).filter(|&at| test(&names[at])).collect()
    };
    let found = tests.into_iter().map(matching).find(|found| !found.is_empty()).unwrap_or_default();
    let asked = quote_start(wanted, 60);
    match found[..] {
        [only] => Ok(only),
        [] => Err(Error::new(Code::ElementNotFound, format!("No {what} is {asked}. {listing}"))),
        _ => Err(Error::new(Code::AmbiguousTarget, format!("Several match {asked}. {listing}"))),
    }
}

fn layout_listing(layouts: &[Layout]) -> String {
    layouts.iter().fold("Keyboard layouts:".into(), |text, Layout { id, name, current }| {
        let current = if *current { " current" } else { "" };
        format!("{text}\n- {} {}{current}", word(id), quote_start(name, 80))
    })
}

fn left(text: String) -> Result<Outcome> {
    Ok(Outcome { text, delivery: Delivery::NotDelivered })
}

impl Desktop<'_> {
    fn workspace_listing(&self, all: &[Workspace]) -> Result<String> {
        if all.is_empty() {
            return Err(Error::unsupported("This desktop tells of no workspaces."));
        }
        let (stack, mut text) = (self.stack()?, String::from("Workspaces:"));
        for (number, Workspace { name, current }) in (1..).zip(all) {
            let on_it = |w: &&Window| w.elsewhere.as_ref().map_or(*current, |other| other == name);
            let count = stack.0.iter().filter(on_it).count();
            let current = if *current { " current" } else { "" };
            let _ = write!(text, "\n- {number} {} windows={count}{current}", quote_start(name, 60));
        }
        Ok(text)
    }

    /// The line for a target in `window`, which was on another workspace when the call began.
    pub(super) fn workspace_note(&self, window: &Window) -> Result<String> {
        let name = quote_start(window.elsewhere.as_deref().unwrap_or_default(), 60);
        Ok(match self.stack()?.get(window.id).map(|now| now.elsewhere.is_some()) {
            Some(true) => format!("\nThe window is on workspace {name}, which is not shown."),
            Some(false) => format!("\nThe window was on workspace {name}, and is shown now."),
            None => format!("\nThe window was on workspace {name}."),
        })
    }

    /// The workspaces, one a line.
    pub fn list_workspaces(&self) -> Result<String> {
        self.workspace_listing(&self.backend.windows.workspaces()?)
    }

    /// Shows the workspace with this name or number, and confirms it.
    pub fn switch_workspace(
        &self,
        permit: &dyn Permit,
        name: &str,
        manner: &Manner,
    ) -> Result<Outcome> {
        let system = &self.backend.windows;
        let all = system.workspaces()?;
        let names: Vec<_> =
            (1u32..).zip(&all).map(|(at, it)| [at.to_string(), it.name.clone()]).collect();
        let goal = pick("workspace", &names, name, &self.workspace_listing(&all)?)?;
        let told = format!("workspace {} {}", goal + 1, quote_start(&all[goal].name, 60));
        let current = || Ok::<_, Error>(system.workspaces()?.iter().position(|it| it.current));
        if current()? == Some(goal) {
            return left(format!("Already on {told}."));
        }
        let mut act = Act::new(*self, permit, manner)?;
        act.begin(self.stack()?, Scene::default(), None)?;
        permit.take_turn()?;
        permit.check()?;
        let reach = |index: usize| {
            let there = || Ok((current()? == Some(index)).then_some(()));
            self.until(&act.signal, WINDOW_PATIENCE, QUIET, there)?.ok_or_else(|| {
                Error::new(Code::ActionFailed, format!("The system did not switch to {told}."))
            })
        };
        match (system.switch_workspace(goal), system.workspace_keys(), current()?) {
            (Err(error), Some([back, on]), Some(mut at))
                if error.code == Code::ActionNotSupported =>
            {
                while at != goal {
                    let (chord, next) = if goal < at { (&back, at - 1) } else { (&on, at + 1) };
                    act.hands()?.press(chord.keys())?;
                    reach(next)?;
                    at = next;
                }
            }
            (asked, ..) => {
                asked?;
                permit.mark_sent();
                reach(goal)?;
            }
        }
        act.finish(format!("Switched to {told}."), Delivery::Verified)
    }

    /// The keyboard layouts, one a line.
    pub fn list_layouts(&self) -> Result<String> {
        Ok(layout_listing(&self.backend.input.layouts(self.stack()?.active())?))
    }

    /// Makes the layout with this id or name the current one, and confirms it.
    pub fn select_layout(
        &self,
        permit: &dyn Permit,
        name: &str,
        manner: &Manner,
    ) -> Result<Outcome> {
        let (input, stack) = (&self.backend.input, self.stack()?);
        let window = stack.active().cloned();
        let all = input.layouts(window.as_ref())?;
        let names: Vec<_> = all.iter().map(|it| [it.id.clone(), it.name.clone()]).collect();
        let layout = &all[pick("keyboard layout", &names, name, &layout_listing(&all))?];
        let told =
            format!("keyboard layout {} {}", word(&layout.id), quote_start(&layout.name, 80));
        if layout.current {
            return left(format!("Already on {told}."));
        }
        let mut act = Act::new(*self, permit, manner)?;
        act.begin(stack, Scene::default(), None)?;
        permit.take_turn()?;
        // Between two of the person's keys, it would change what they type.
        permit.await_stillness()?;
        permit.check()?;
        input.select_layout(layout, window.as_ref())?;
        permit.mark_sent();
        let taken = act.read_back(|| {
            let now = input.layouts(window.as_ref())?;
            Ok(now.iter().any(|it| it.current && it.id == layout.id).then_some(()))
        })?;
        let refused =
            || Error::new(Code::ActionFailed, format!("The system did not select {told}."));
        taken.ok_or_else(refused)?;
        act.finish(format!("Selected {told}."), Delivery::Verified)
    }

    /// Brings a window to `state`. Where full screen is the app's own doing, F11 enters and leaves it.
    pub fn show_window(
        &self,
        permit: &dyn Permit,
        name: Option<&str>,
        state: WindowState,
        manner: &Manner,
    ) -> Result<Outcome> {
        let window = self.stack()?.choose(name)?.clone();
        let (id, full) = (window.id.to_string(), WindowState::Fullscreen);
        if state == full && window.state == full {
            return left(format!("Already {}.", windows::line(&window)));
        }
        match self.change_window(permit, Some(&id), WindowChange::Show(state), manner) {
            // There F11 shows the desktop.
            done if cfg!(target_os = "macos") => return done,
            Err(error) if error.code == Code::ActionNotSupported && state == full => {}
            Err(error)
                if error.code == Code::ActionFailed
                    && (window.state, state) == (full, WindowState::Normal) => {}
            done => return done,
        }
        let mut act = Act::new(*self, permit, manner)?;
        let mut focus = act.focus(None, Some(&id))?;
        act.press_in(&mut act.hands()?, &mut focus, &[Key::Function(11)], false)?;
        permit.rest();
        let now = self.until_windows(WINDOW_PATIENCE, |stack| {
            Ok(stack.get(window.id).filter(|now| (now.state == full) == (state == full)).cloned())
        })?;
        let message =
            format!("F11 was pressed, but {window} is as it was. Its menu may have the command.");
        let now = now.ok_or_else(|| Error::new(Code::ActionFailed, message))?;
        act.finish(format!("Now {}. Route: F11.", windows::line(&now)), Delivery::Verified)
    }

    /// Presses a key that the system takes, so that no app is read or waited for.
    pub(super) fn press_media_key(
        &self,
        permit: &dyn Permit,
        (chord, times): (&Chord, u32),
        manner: &Manner,
    ) -> Result<Outcome> {
        let quiet = Manner { observe: false, ..manner.clone() };
        let mut act = Act::new(*self, permit, &quiet)?;
        act.begin(self.stack()?, Scene::default(), None)?;
        let mut hands = act.hands()?;
        (0..times).try_for_each(|_| hands.press(chord.keys()))?;
        hands.let_go()?;
        let again = if times > 1 { format!(" {times} times") } else { String::new() };
        act.finish(format!("Pressed {chord}{again}."), Delivery::Unverified)
    }
}
