//! Whether input reached its element. Between the last check and the app's reading of the input, the
//! app may replace or disable the element, and its window may move or close. So it is looked at again.

use std::fmt::Write;
use std::time::{Duration, Instant};

use deskrein_core::backend::{Mark, Performed, Uptake};
use deskrein_core::{
    Code, ElementId, Error, Node, Point, Result, Role, States, Visibility, Window, WindowId,
    WindowKind,
};

use super::Act;
use super::aim::drops_down;
use crate::ocr::is_recognised;
use crate::outline::Reach;
use crate::target::Element;
use crate::windows::Stack;

/// A toolkit that animates a press runs the handler no sooner than this before the end of its lag.
const LAG_MARGIN: Duration = Duration::from_millis(30);

/// How input went to an element.
#[derive(Clone, Copy)]
pub(super) enum Means {
    /// A click, with the count of [`Act::rearranged`] before the windows were last checked.
    Click {
        point: Point,
        rearranged: u64,
    },
    /// A drag, which may itself move and cover windows.
    Drag,
    Keys,
    /// An accessibility action that was asked for at this time.
    Request(Instant, Uptake, Duration),
}

impl Means {
    pub fn request(asked: Instant, performed: &Performed) -> Self {
        Self::Request(asked, performed.uptake, performed.lag)
    }
}

/// What is known of the last input.
pub(super) struct Receipt {
    pub means: Means,
    /// Lies just ahead of the event that completes it.
    pub mark: Option<Mark>,
    /// Why it may have missed, if that showed while it was sent.
    pub doubt: Option<String>,
    /// Whether the element was under the pointer after the app had taken the press.
    pub was_pressed: bool,
    /// The element's window as the pointer met it. Aiming may have raised, restored or moved it.
    pub window: Option<Window>,
}

impl Receipt {
    pub fn of(means: Means) -> Self {
        Self { means, mark: None, doubt: None, was_pressed: false, window: None }
    }
}

/// What became of an element as it got input.
enum Fate {
    Unchanged,
    /// It went after the app had come to the input, as far as can be told. Unless it has a
    /// successor, that is taken for the effect.
    Gone,
    Doubtful(String),
    /// The app is still busy.
    Unknown,
}

/// Whether `element` can be expected to outlast its input. A menu closes, and recognised text
/// changes with the pixels.
pub(super) fn outlasts_input(element: &Element) -> bool {
    !(drops_down(element)
        || element.window.kind == WindowKind::Popup
        || is_recognised(&element.node))
}

/// A window that has another size too was maximised or laid out anew, which controls do.
pub(super) fn has_moved(window: &Window, now: &Stack) -> bool {
    now.get(window.id).is_some_and(|now| now.bounds != window.bounds && is_as_large(now, window))
}

fn is_as_large(Window { bounds: one, .. }: &Window, Window { bounds: other, .. }: &Window) -> bool {
    (one.width(), one.height()) == (other.width(), other.height())
}

/// Whether `node` is no longer where it was clicked.
pub(super) fn has_left(node: &Node, means: Means) -> bool {
    matches!(means, Means::Click { point, .. } if node.bounds.is_some_and(|it| !it.contains(point)))
}

impl Act<'_> {
    /// Has the result say that input may have missed `element`, and why.
    pub(super) fn doubt(&mut self, element: &Element, why: &str) {
        let number = element.number;
        let _ = write!(self.doubts, "\nThis may have missed {number}: {why}. Check its effect.");
    }

    /// `element` as it is now, unless it has gone or been hidden.
    pub(super) fn still_there(&self, element: &mut Element) -> Result<Option<Node>> {
        let was = &element.node;
        let is_same = |now: &Node| {
            now.role == was.role
                && (now.visibility != Visibility::Hidden || was.visibility == Visibility::Hidden)
        };
        match element.tree.node(&was.id) {
            Ok(now) => Ok(now.filter(is_same)),
            Err(error) if matches!(error.code, Code::Cancelled | Code::Timeout) => Err(error),
            Err(_) => Ok(None),
        }
    }

    /// Waits for the app to take the last input, and with `settle` for it to go quiet. False if it is
    /// still busy. Notes a doubt if the input may have missed `target`.
    pub(super) fn follow(&mut self, target: Option<&mut Element>, settle: bool) -> Result<bool> {
        let is_taken = |it: &Receipt| matches!(it.means, Means::Request(_, Uptake::Taken, _));
        let receipt = self.receipt.take().filter(|it| !is_taken(it));
        let Some((element, receipt)) = target.filter(|it| outlasts_input(it)).zip(receipt) else {
            return if settle { self.settle() } else { self.drain() };
        };
        match self.fate_of(element, receipt) {
            Ok(Fate::Unchanged) => {}
            Ok(Fate::Doubtful(why)) => self.doubt(element, &why),
            Ok(Fate::Gone) => {
                // A successor shows only once it has been laid out. If the window has gone too, the
                // app can be asked by way of its tree alone.
                let answering = self.await_quiet_by(|| match self.still_there(element) {
                    Err(Error { code: Code::Timeout, .. }) => Ok(false),
                    answer => answer.and_then(|_| self.drain()),
                })?;
                if answering && self.is_replaced(element)? {
                    self.doubt(element, "the app replaced it at that moment");
                }
                return Ok(answering);
            }
            Ok(Fate::Unknown) | Err(Error { code: Code::Timeout, .. }) => return Ok(false),
            Err(error) => return Err(error),
        }
        Ok(!settle || self.await_quiet()?)
    }

    fn fate_of(&self, element: &mut Element, receipt: Receipt) -> Result<Fate> {
        let Receipt { means, mark, doubt, was_pressed, window } = receipt;
        if let Some(window) = window.filter(|window| window.id == element.window.id) {
            element.window = window;
        }
        let lasted = self.lasts_until_handled(element, means)?;
        if !self.drain()? {
            return Ok(Fate::Unknown);
        }
        let why = match self.still_there(element)? {
            _ if doubt.is_some() => doubt,
            None if lasted && mark.map_or(Ok(true), |was_reached| was_reached())? => {
                return Ok(Fate::Gone);
            }
            None => Some("it went away before the app came to the input".into()),
            Some(now) if self.is_switched_off(element, &now) => {
                Some("the app disabled it at that moment".into())
            }
            Some(now) if !was_pressed && has_left(&now, means) => {
                Some("it moved at that moment".into())
            }
            Some(_) => self.disturbance(element, means)?,
        };
        Ok(why.map_or(Fate::Unchanged, Fate::Doubtful))
    }

    /// Waits out an animated press. False if `element` cannot have been there for its handler.
    fn lasts_until_handled(&self, element: &mut Element, means: Means) -> Result<bool> {
        let Means::Request(asked, uptake, lag) = means else { return Ok(true) };
        let animates = matches!(element.node.role, Role::Button | Role::CheckBox | Role::Radio);
        if lag.is_zero() || !animates {
            return Ok(uptake != Uptake::Unanswered);
        }
        let until = |time: Instant| {
            self.desktop.cancel.pause(time.saturating_duration_since(Instant::now()))
        };
        until(asked + lag.saturating_sub(LAG_MARGIN))?;
        let lasted = self.still_there(element)?.is_some();
        until(self.reacts_by)?;
        Ok(lasted)
    }

    /// Whether the window has a new element of the same role and name, as after rendering anew.
    /// If it has closed, a new one of its app and size stands for it, also one that cannot be read yet.
    fn is_replaced(&self, element: &Element) -> Result<bool> {
        self.desktop.backend.windows.catch_up()?;
        let (stack, Some(before)) = (self.desktop.stack()?, &self.before) else { return Ok(false) };
        let is_new = |it: &&Window| {
            it.pid == element.window.pid
                && is_as_large(it, &element.window)
                && before.stack.get(it.id).is_none()
        };
        let own = stack.get(element.window.id);
        let windows = match own {
            Some(own) => vec![own.clone()],
            None => stack.0.iter().filter(is_new).cloned().collect(),
        };
        let now = self.desktop.read_scene(&windows, Reach::VISIBLE)?;
        // A look that lacks the element may have come after the change.
        let then = Some(&before.scene).filter(|then| then.position(&element.node.id).is_some());
        let is_unknown = |id: &ElementId| {
            *id != element.node.id && then.is_none_or(|it| it.position(id).is_none())
        };
        let mut nodes = now.outlines.iter().flat_map(|it| &it.entries).map(|entry| &entry.node);
        // In a new window all is new, though Qt may have given it an old id.
        let is_successor = |node: &Node| {
            (node.role, &node.name) == (element.node.role, &element.node.name)
                && (own.is_none() || is_unknown(&node.id))
        };
        Ok(nodes.any(is_successor) || (own.is_none() && !now.unreadable.is_empty()))
    }

    /// A modal dialog may disable its whole owner, which says nothing about the element.
    fn is_switched_off(&self, element: &mut Element, now: &Node) -> bool {
        let is_off = |node: &Node| node.is(States::DISABLED);
        is_off(now)
            && !is_off(&element.node)
            && !element.tree.ancestors(&now.id).is_ok_and(|above| above.last().is_some_and(is_off))
    }

    /// What has come between the pointer or the keyboard and `element`, which is still there.
    pub(super) fn disturbance(&self, element: &Element, means: Means) -> Result<Option<String>> {
        let windows = &self.desktop.backend.windows;
        let taker: Option<WindowId> = match means {
            Means::Click { rearranged, .. } if rearranged == self.rearranged.count() => {
                return Ok(None);
            }
            Means::Click { point, .. } => windows.at(point)?,
            Means::Keys => windows.keyboard_focus()?,
            Means::Drag | Means::Request(..) => return Ok(None),
        };
        let (stack, then) = (self.desktop.stack()?, &element.window);
        if has_moved(then, &stack) && matches!(means, Means::Click { .. }) {
            return Ok(Some("its window moved at that moment".into()));
        }
        let stays = stack.get(then.id).is_some_and(|now| now.is_showing());
        let stranger = taker.and_then(|id| stack.get(id)).filter(|it| stays && it.pid != then.pid);
        Ok(stranger.map(|window| format!("{window} came in front at that moment")))
    }
}
