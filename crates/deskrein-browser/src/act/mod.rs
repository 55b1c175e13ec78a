//! Acting in a page: wait until the target is ready, send input, let the page settle, say what changed.

mod changes;
mod form;
mod guard;
mod keys;
mod pointer;
mod settle;

use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use deskrein_core::{Code, Delivery, Error, Result};
use serde_json::{Value, json};

pub use self::keys::Keys;
use self::settle::Mark;
use crate::page::{Found, Page, Pick, Reading, Tree};
use crate::watch::State;
use crate::{Answer, Selector, Stage, Visit};

/// How long the page may take to handle input, or to be read afterwards.
const AFTER_PATIENCE: Duration = Duration::from_secs(5);

/// Where the pointer goes.
#[derive(Clone, Debug)]
pub enum Spot {
    /// To an element.
    Element(Selector),
    /// To a point of the viewport, in CSS pixels.
    Point(f64, f64),
}

/// Which click.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clicks {
    /// One of the left button.
    Single,
    /// Two of the left button.
    Double,
    /// One of the right button.
    Right,
}

/// How far to scroll.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scroll {
    direction: &'static str,
    pixels: Option<f64>,
}

/// What to do in a page.
#[derive(Clone, Debug)]
pub enum Action {
    /// Click.
    Click(Spot, Clicks),
    /// Move the pointer there, and stay for a time.
    Hover(Spot, Duration),
    /// Keep the left button down for a time.
    Hold(Spot, Duration),
    /// Move the pointer with the left button down.
    Drag {
        /// Where the button goes down.
        from: Spot,
        /// Where the pointer goes. The button comes up at the last.
        through: Vec<Spot>,
        /// The moves for each leg.
        steps: u32,
        /// The pause after each move.
        pace: Duration,
        /// The pause after the press.
        hold: Duration,
    },
    /// Replace a field's text.
    Fill(Selector, String),
    /// Press keys in an element, or in the focused one.
    Press(Option<Selector>, Keys),
    /// Choose options of a `<select>` by their labels or values.
    Select(Selector, Vec<String>),
    /// Turn a check box, radio button or switch on or off.
    Check(Selector, bool),
    /// Give files to a file input, or to the button that opens one.
    Upload(Selector, Vec<PathBuf>),
    /// Bring an element into view.
    Reveal(Selector),
    /// Scroll the pane that holds an element, or the page.
    Scroll(Option<Selector>, Scroll),
    /// Accept the open dialog, with the text for a prompt.
    Accept(Option<String>),
    /// Dismiss the open dialog.
    Dismiss,
}

impl Spot {
    fn selector(&self) -> Option<&Selector> {
        match self {
            Self::Element(selector) => Some(selector),
            Self::Point(..) => None,
        }
    }
}

impl Action {
    fn selector(&self) -> Option<&Selector> {
        use Action::*;
        match self {
            Click(spot, _) | Hover(spot, _) | Hold(spot, _) | Drag { from: spot, .. } => {
                spot.selector()
            }
            Fill(target, _)
            | Select(target, _)
            | Check(target, _)
            | Upload(target, _)
            | Reveal(target) => Some(target),
            Press(target, _) | Scroll(target, _) => target.as_ref(),
            Accept(_) | Dismiss => None,
        }
    }
}

/// The page just before the input.
struct Before {
    mark: Mark,
    tree: Option<Tree>,
}

/// One action on its way.
struct Act<'a> {
    page: &'a Page<'a>,
    patience: Duration,
    before: RefCell<Option<Before>>,
    /// The result's JSON so far.
    json: RefCell<Value>,
    lines: RefCell<Vec<String>>,
    /// Why the input may have missed its element. Reading its effect back settles that.
    doubt: Cell<Option<&'static str>>,
}

/// Reads an action's effect back once the page has settled.
type ReadBack<'a> = Box<dyn FnOnce() -> Result<Delivery> + 'a>;

/// What an action leaves to do after its input.
enum Sent<'a> {
    /// Nothing was needed.
    Nothing,
    Unverified,
    ToVerify(ReadBack<'a>),
}

/// Keeps other calls of this client from sending input to a tab.
struct Turn<'a>(&'a Page<'a>);

impl<'a> Turn<'a> {
    fn take(page: &'a Page<'a>, patience: Duration) -> Result<Self> {
        let take = |state: &mut State| {
            state.tabs.get_mut(&page.id).filter(|tab| !tab.busy).map(|tab| tab.busy = true)
        };
        let taken = page.wait(Instant::now() + patience, take)?;
        taken
            .map(|()| Self(page))
            .ok_or_else(|| Error::new(Code::Timeout, "Another call is still acting in this tab."))
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let _ = self.0.tab(|tab| tab.busy = false);
        self.0.link.wake();
    }
}

impl Act<'_> {
    fn echo(&self, key: &str, value: impl Into<Value>) {
        self.json.borrow_mut()[key] = value.into();
    }

    /// Waits for the one element of `selector` to pass `attempt`.
    fn ready<T>(
        &self,
        selector: &Selector,
        verb: &str,
        attempt: impl FnMut(&Found) -> Result<T>,
    ) -> Result<(Found, T)> {
        let (found, outcome) =
            self.page.when_ready(selector, Pick::Only, self.patience, verb, attempt)?;
        self.echo("element", self.page.label(&found.row).replace('"', "'"));
        Ok((found, outcome))
    }

    /// Notes how the page is, to tell later what the action changed.
    fn look(&self) -> Result<Before> {
        let tree = self.page.tree(None, Reading::ForChanges)?;
        Ok(Before { mark: self.page.mark()?, tree: Some(tree) })
    }

    /// Call just before each input. The first time, `before` is how the page was.
    fn commit(&self, before: Option<Before>) -> Result<()> {
        self.page.visit.commit()?;
        self.page.allow(AFTER_PATIENCE);
        if let Some(before) = before {
            self.before.borrow_mut().get_or_insert(before);
        }
        Ok(())
    }

    fn send(&self, action: &Action) -> Result<Sent<'_>> {
        match action {
            Action::Click(spot, clicks) => self.click(spot, *clicks),
            Action::Hover(spot, stay) => self.hover(spot, *stay),
            Action::Hold(spot, time) => self.drag(spot, &[], 1, Duration::ZERO, *time),
            Action::Drag { from, through, steps, pace, hold } => {
                self.drag(from, through, *steps, *pace, *hold)
            }
            Action::Fill(target, text) => self.fill(target, text),
            Action::Press(target, keys) => self.press(target.as_ref(), keys),
            Action::Select(target, options) => self.select(target, options),
            Action::Check(target, on) => self.check(target, *on),
            Action::Upload(target, paths) => self.upload(target, paths),
            Action::Reveal(target) => self.reveal(target),
            Action::Scroll(target, scroll) => self.scroll(target.as_ref(), *scroll),
            Action::Accept(text) => self.answer_dialog(true, text.as_deref()),
            Action::Dismiss => self.answer_dialog(false, None),
        }
    }

    fn answer_dialog(&self, accept: bool, text: Option<&str>) -> Result<Sent<'_>> {
        let page = self.page;
        let dialog = page.tab(|tab| tab.dialog.clone())?;
        let dialog = dialog.ok_or_else(|| {
            Error::new(Code::NotFound, format!("Tab {} shows no dialog.", page.id))
        })?;
        if text.is_some() && dialog.kind != "prompt" {
            return Err(Error::invalid(
                "value has no effect: the dialog is no prompt. Leave it out.",
            ));
        }
        let tree = page.tab(|tab| tab.before_dialog.take())?;
        self.commit(Some(Before { mark: page.mark()?, tree }))?;
        let answer = json!({"accept": accept, "promptText": text.unwrap_or(&dialog.default)});
        page.link.call(&page.session, "Page.handleJavaScriptDialog", answer, page.visit.cancel)?;
        let closed = |state: &mut State| {
            let open = state.tabs.get(&page.id).and_then(|tab| tab.dialog.as_ref());
            open.is_none_or(|open| open.number != dialog.number).then_some(())
        };
        page.link.wait(Instant::now() + AFTER_PATIENCE, page.visit.cancel, closed)?;
        self.echo("dialog", dialog.kind);
        Ok(Sent::Unverified)
    }

    /// What became of the page, if it is in no state to be read. That is a result, not a failure.
    fn interruption(&self, error: &Error) -> Option<String> {
        match self.page.tab(|tab| (tab.dialog.clone(), tab.is_leaving())) {
            Err(_) => Some(format!("Tab {} has closed.", self.page.id)),
            Ok((Some(dialog), _)) => Some(dialog.to_string()),
            Ok((_, true)) if error.code == Code::Timeout => {
                Some("The next page is still on its way. wait_for awaits it.".into())
            }
            Ok(_) => None,
        }
    }

    fn finish(&self, sent: Sent, before: &Before, calm: Duration) -> Result<Delivery> {
        let page = self.page;
        let unsettled = page.settle(&before.mark, calm, self.patience)?;
        page.allow(AFTER_PATIENCE);
        let delivery = match sent {
            Sent::ToVerify(read_back) => match read_back() {
                // The page has moved on, as a form may once it is complete.
                Err(error) if error.code == Code::StaleRef => Delivery::Unverified,
                other => other?,
            },
            _ => Delivery::Unverified,
        };
        let changes = match page.tree(None, Reading::ForChanges) {
            Ok(now) => page.changes(before.tree.as_ref(), &now, &before.mark)?,
            Err(error) if error.code == Code::PolicyDenied => {
                vec![format!("[the page cannot be read now: {error}]")]
            }
            Err(error) => return Err(error),
        };
        self.lines.borrow_mut().extend([changes, unsettled, page.troubles(&before.mark)].concat());
        Ok(delivery)
    }
}

impl Visit<'_> {
    /// Does `action`, which the result calls `name`, once its target is ready within `patience`.
    pub fn act(
        &self,
        id: Option<u64>,
        name: &str,
        action: &Action,
        patience: Duration,
    ) -> Result<Answer> {
        let page = self.page_for(id, action.selector())?;
        let answers_dialog = matches!(action, Action::Accept(_) | Action::Dismiss);
        let _turn = (!answers_dialog)
            .then(|| Turn::take(&page, patience.max(AFTER_PATIENCE)))
            .transpose()?;
        let json = RefCell::new(json!({"action": name, "status": "success"}));
        let act = Act {
            page: &page,
            patience,
            before: RefCell::default(),
            json,
            lines: RefCell::default(),
            doubt: Cell::default(),
        };
        action.selector().inspect(|selector| act.echo("selector", selector.as_str()));
        page.allow(patience.max(AFTER_PATIENCE));

        let sent = act.send(action);
        let delivery = match (sent, act.before.take()) {
            (Ok(Sent::Nothing), _) => Delivery::NotDelivered,
            (sent, None) => sent.map(|_| Delivery::Unverified)?,
            (sent, Some(before)) => {
                let calm = if matches!(action, Action::Fill(..)) {
                    settle::CALM_AFTER_TYPING
                } else {
                    settle::CALM
                };
                match sent.and_then(|sent| act.finish(sent, &before, calm)) {
                    Ok(delivery) => delivery,
                    Err(error) => {
                        let Some(what) = act.interruption(&error) else { return Err(error) };
                        let _ = page.tab(|tab| {
                            tab.before_dialog = before.tree.filter(|_| tab.dialog.is_some())
                        });
                        act.lines.borrow_mut().push(what);
                        Delivery::Unverified
                    }
                }
            }
        };
        let doubt = act.doubt.get().filter(|_| delivery == Delivery::Unverified);
        let delivery = doubt.map_or(delivery, |_| Delivery::Uncertain);
        let mut answer = Answer::whole(act.json.take()).delivered(delivery);
        let doubt = doubt.map(|why| format!("This may have missed: {why}. Check its effect."));
        answer.lines = doubt.into_iter().chain(act.lines.take()).collect();
        Ok(answer)
    }

    /// Waits until `selector` matches something visible, or else until the page has loaded.
    pub fn wait_for(
        &self,
        id: Option<u64>,
        selector: Option<&Selector>,
        patience: Duration,
    ) -> Result<Answer> {
        let page = self.page_for(id, selector)?;
        let mut json = json!({"action": "wait_for", "status": "success", "waited_for": "load"});
        let Some(selector) = selector else {
            // A tab that was only just attached to has yet to tell how far it is.
            let loaded = |state: &mut State| {
                state
                    .tabs
                    .get(&page.id)
                    .filter(|tab| !tab.is_leaving() && tab.stage >= Some(Stage::Load))
                    .map(drop)
            };
            let late = || {
                Error::new(
                    Code::Timeout,
                    format!("The page has not loaded in {} ms.", patience.as_millis()),
                )
            };
            return page
                .wait(Instant::now() + patience, loaded)?
                .map(|()| Answer::whole(json))
                .ok_or_else(late);
        };
        let shows = |found: &Found| match found.visible {
            true => Ok(()),
            false => Err(Error::new(Code::ElementNotActionable, "it is not visible")),
        };
        let (found, ()) =
            page.when_ready(selector, Pick::First, patience, "see", shows).map_err(|error| {
                let ran_out =
                    matches!(error.code, Code::ElementNotFound | Code::ElementNotActionable)
                        && page.check_free().is_ok();
                if ran_out { Error::new(Code::Timeout, error.message) } else { error }
            })?;
        json["waited_for"] = selector.as_str().into();
        Ok(Answer::whole(json).note(page.line(&found.row)))
    }
}
