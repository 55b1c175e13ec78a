//! Acting: wait until the target is ready, send, wait for the app to settle, and say what changed.

mod aim;
mod animation;
mod by_keys;
mod changes;
mod dialog;
mod direct;
mod focus;
mod hands;
mod keyless;
mod keys;
mod menu;
mod notifications;
mod open;
mod paste;
mod pointer;
mod press;
mod ready;
mod receipt;
mod reveal;
mod settle;
mod switches;
mod table;
mod text;
mod unplaced;

use std::cell::OnceCell;
use std::fmt::Write;
use std::time::{Duration, Instant};

pub(crate) use animation::Animations;
use deskrein_core::backend::{Details, Subscription};
use deskrein_core::{Code, Delivery, Error, Permit, Result, Signal, Window};
pub use dialog::DialogRequest;
pub use keys::{Caret, TypeRequest};
pub use menu::{MenuOf, MenuPath, MenuRequest};
pub use notifications::NoticeAction;
pub use paste::PasteRequest;
pub use pointer::{ClickRequest, DragRequest, ScrollRequest};
pub use table::RowChoice;
pub use text::TextEdit;

use self::receipt::Receipt;
use crate::Desktop;
use crate::condition::Expectation;
use crate::scene::Scene;
use crate::seen::Ref;
use crate::target::Element;
use crate::windows::Stack;

/// How long an app must send no event to count as settled: a little over two frames.
const QUIET: Duration = Duration::from_millis(40);
/// How long to wait for quiet in a window that never stops changing.
const SETTLE_LIMIT: Duration = Duration::from_millis(500);
/// How long an app may take to come back to its input queue.
const BUSY_LIMIT: Duration = Duration::from_secs(3);
/// How long an app may take to show an effect that is read back.
const READ_BACK: Duration = Duration::from_millis(1500);

/// What every action can be told about waiting and reporting.
#[derive(Clone, Debug)]
pub struct Manner {
    /// How long to wait for the target to exist and be ready.
    pub wait: Duration,
    /// Whether to report what changed.
    pub observe: bool,
    /// What must come true afterwards.
    pub expect: Option<Expectation>,
}

/// A finished action.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// What was done and what changed.
    pub text: String,
    /// How far the input got.
    pub delivery: Delivery,
}

/// The desktop just before the first input.
struct Before {
    stack: Stack,
    scene: Scene,
}

/// One action under way.
pub(crate) struct Act<'a> {
    desktop: Desktop<'a>,
    permit: &'a dyn Permit,
    manner: &'a Manner,
    /// Raised by the windows and by the apps in `watched`.
    signal: Signal,
    /// Raised by the windows alone.
    rearranged: Signal,
    /// Its count before the windows were listed for the last target.
    listed: u64,
    watched: Vec<(Option<u32>, Subscription)>,
    before: Option<Before>,
    /// The window that got the last input.
    window: Option<Window>,
    touched: Vec<Ref>,
    /// The first target that was on another workspace.
    elsewhere: OnceCell<Window>,
    /// Until when the app may not even have begun to react.
    reacts_by: Instant,
    event_delay: Duration,
    /// Whether the last input was an Enter that is no line break.
    ended_in_enter: bool,
    receipt: Option<Receipt>,
    /// The lines that say which input may have missed its element.
    doubts: String,
}

impl<'a> Act<'a> {
    pub fn new(desktop: Desktop<'a>, permit: &'a dyn Permit, manner: &'a Manner) -> Result<Self> {
        let signal = Signal::default();
        let rearranged = signal.tributary();
        let watched = vec![(None, desktop.backend.windows.watch(&rearranged)?)];
        Ok(Self {
            desktop,
            permit,
            manner,
            signal,
            rearranged,
            listed: 0,
            watched,
            before: None,
            window: None,
            touched: Vec::new(),
            elsewhere: OnceCell::new(),
            reacts_by: Instant::now(),
            event_delay: Duration::ZERO,
            ended_in_enter: false,
            receipt: None,
            doubts: String::new(),
        })
    }

    /// Listens to the app of `window`. Without events, waits still end by looking again.
    fn watch(&mut self, window: &Window) {
        let pid = Some(window.pid);
        if self.watched.iter().all(|(other, _)| *other != pid) {
            let events = self.desktop.backend.tree.watch(pid, &self.signal);
            self.watched.extend(events.ok().map(|events| (pid, events)));
        }
    }

    /// Fails if `window`, or the desktop at all, may not or cannot be operated.
    pub fn reach(&self, window: Option<&Window>) -> Result<()> {
        self.desktop.backend.input.check_reachable(window)?;
        if let Some(window) = window.filter(|window| window.elsewhere.is_some()) {
            self.elsewhere.get_or_init(|| window.clone());
        }
        window.map_or(Ok(()), |window| self.permit.aim(window))
    }

    /// Notes that input for `window` comes next. The first scene is what changes are told against.
    pub fn begin(&mut self, stack: Stack, mut scene: Scene, window: Option<&Window>) -> Result<()> {
        self.reach(window)?;
        if let Some(window) = window {
            self.watch(window);
        }
        self.window = window.cloned();
        let delays = scene.outlines.iter().map(|outline| outline.tree.event_delay());
        self.event_delay = delays.fold(self.event_delay, Duration::max);
        self.overlook_animations();
        if self.before.is_none() {
            if self.manner.observe {
                scene.complete(&changes::on_screen(&scene), Details::VALUE)?;
            }
            self.before = Some(Before { stack, scene });
        }
        Ok(())
    }

    /// Waits for the outcome and adds it to `headline`.
    pub fn finish(self, headline: String, delivery: Delivery) -> Result<Outcome> {
        self.finish_on(None, headline, delivery)
    }

    /// The same after input for `target`, which is not taken for delivered if it may have missed that.
    pub fn finish_on(
        self,
        target: Option<Element>,
        headline: String,
        delivery: Delivery,
    ) -> Result<Outcome> {
        self.permit.rest();
        let target = target.filter(|_| delivery == Delivery::Unverified);
        self.conclude(target, headline.clone(), delivery).map_err(|error| match error.code {
            Code::Cancelled => all_sent(&headline, error),
            _ => error,
        })
    }

    fn conclude(
        mut self,
        mut target: Option<Element>,
        headline: String,
        delivery: Delivery,
    ) -> Result<Outcome> {
        let mut outcome = Outcome { text: headline, delivery };
        if let Some(window) = self.elsewhere.get() {
            outcome.text.push_str(&self.desktop.workspace_note(window)?);
        }
        let Manner { observe, expect, .. } = self.manner;
        let mut answering = self.follow(target.as_mut(), *observe)?;
        let mut animated = if *observe && answering { self.still_animated() } else { Vec::new() };
        // What is expected may be the end of an animation.
        animated.retain(|_| expect.is_none());
        let pid = self.window.as_ref().map(|window| window.pid);
        let expected = expect.as_ref().map(|expect| self.desktop.wait_near(expect, pid));
        if let Some(Ok(what)) = &expected {
            let _ = write!(outcome.text, "\nExpected and found: {what}");
            answering = true;
        } else if !self.doubts.is_empty() {
            outcome.text.push_str(&self.doubts);
            outcome.delivery = Delivery::Uncertain;
        }

        if let (false, Some(window)) = (answering, &self.window) {
            let _ = write!(outcome.text, "\n{window} is busy, so the effect is not known yet.");
            if delivery == Delivery::Unverified {
                outcome.delivery = Delivery::Uncertain;
            }
        }
        match self.before.take().filter(|_| *observe && answering) {
            Some(before) => outcome.text.push_str(&self.changes(before, &animated)?),
            None => {
                self.touched.iter().for_each(|&number| self.desktop.seen.forget_caption(number))
            }
        }
        match expected {
            Some(Err(error)) if error.code == Code::Timeout => {
                let message = format!("{}\nBut expect failed. {error}", outcome.text);
                let sent = if outcome.delivery == Delivery::Verified {
                    Delivery::Unverified
                } else {
                    outcome.delivery
                };
                Err(Error::new(Code::Timeout, message).with_delivery(sent))
            }
            Some(Err(error)) => Err(error),
            _ => Ok(outcome),
        }
    }

    /// Looks after each event until `look` gives something or the time for reading back is over.
    fn read_back<T>(&self, look: impl FnMut() -> Result<Option<T>>) -> Result<Option<T>> {
        self.desktop.until(&self.signal, READ_BACK + self.event_delay, QUIET, look)
    }
}

/// `error` for a call that was stopped after the last of its input, which `done` describes.
fn all_sent(done: &str, error: Error) -> Error {
    Error { message: format!("{done} Stopped before the effect was read: {error}"), ..error }
}
