//! The wait until a target can be acted on.
//!
//! | Check | Direct (Invoke, SetValue, Toggle) | Hover, Scroll | Click, drag, Type |
//! |---|---|---|---|
//! | exists, alone, and is what was seen | yes | yes | yes |
//! | no modal dialog blocks its window | yes | yes | yes |
//! | not hidden | yes, but for menu items | yes | yes |
//! | enabled | yes | | yes |
//! | window in front, scrolled into view | | yes | yes |
//! | still, and really the thing at the point | | yes | yes |

use std::time::{Duration, Instant};

use deskrein_core::backend::Action;
use deskrein_core::{Code, Error, Point, Result, Role, States, Window, WindowKind};

use super::Act;
use crate::RECHECK;
use crate::outline::Place;
use crate::scene::Scene;
use crate::seen::Record;
use crate::target::{Element, ElementTarget};
use crate::windows::Stack;

/// Two frames: an element that has not moved in this time is still.
const STILL: Duration = Duration::from_millis(34);

/// How far waiting for the turn, raising and scrolling may run over the wait for the target.
const PREPARATION: Duration = Duration::from_secs(90);

/// What a target is needed for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Need {
    /// An accessibility action.
    Direct,
    /// Resting the pointer on it.
    Hover,
    /// Turning the wheel over it.
    Wheel,
    /// Pressing a button on it.
    Press,
    /// Dropping on it: nothing may be raised, since that could hide where the drag starts.
    Drop,
}

/// The result of one round of checks.
pub(super) enum Round<T> {
    Ready(T),
    /// Something was put right, so look again at once.
    Again,
    /// Waiting may mend this; if not, it is the call's error.
    NotYet(Error),
}

/// What has been tried for one target, so that nothing is tried for ever.
#[derive(Default)]
struct Tried {
    raising: bool,
    scrolling: bool,
}

impl Act<'_> {
    /// Waits until `target` is ready for `need`. Gives the point to use, unless the need is direct
    /// or the element has no place.
    pub(super) fn ready(
        &mut self,
        target: &ElementTarget,
        need: Need,
    ) -> Result<(Element, Option<Point>)> {
        self.ready_if(target, need, |_| Ok(()))
    }

    /// The same, failing before anything is raised or scrolled if `suits` rejects the element.
    pub(super) fn ready_if(
        &mut self,
        target: &ElementTarget,
        need: Need,
        suits: impl Fn(&Element) -> Result<()>,
    ) -> Result<(Element, Option<Point>)> {
        let end = Instant::now() + self.manner.wait;
        let (mut target, mut tried) = (target.clone(), Tried::default());
        loop {
            let (seen, started) = (self.signal.count(), Instant::now());
            self.listed = self.rearranged.count();
            let stack = self.desktop.stack()?;
            let round = match self.desktop.element_in_scene(&target, &stack) {
                Ok((mut element, mut scene)) => {
                    suits(&element)?;
                    self.watch(&element.window);
                    // The active window may change while we wait, and a selector must not follow it.
                    if let ElementTarget::Selector(selector) = &mut target {
                        selector.window.get_or_insert_with(|| element.window.id.to_string());
                    }
                    match self.check(&mut element, &mut scene, &stack, need, &mut tried)? {
                        Round::Ready(point) => {
                            self.begin(stack, scene, Some(&element.window))?;
                            self.touched.push(element.number);
                            return Ok((element, point));
                        }
                        other => other,
                    }
                }
                Err(error) if error.code == Code::ElementNotFound => {
                    stack.active().into_iter().for_each(|window| self.watch(window));
                    Round::NotYet(error)
                }
                Err(error) => return Err(error),
            };
            if matches!(round, Round::Again) && Instant::now() > end + PREPARATION {
                let message = "The windows keep changing places, so no point stays safe to use.";
                return Err(Error::new(Code::ElementNotActionable, message));
            }
            if let Round::NotYet(error) = round {
                let now = Instant::now();
                if now >= end {
                    return Err(error);
                }
                self.desktop.cancel.pause((now - started).min(end - now))?;
                self.signal.wait(seen, end.min(now + RECHECK), self.desktop.cancel)?;
            }
        }
    }

    /// Fails if `actions` may no longer mean what they did, now that the person has been at work in
    /// the window of `element`.
    pub(super) fn check_after_wait(&self, element: &Element, actions: &[Action]) -> Result<()> {
        let stack = self.desktop.stack()?;
        let target = ElementTarget::Ref(element.number, None);
        let (now, _) = self.desktop.element_in_scene(&target, &stack)?;
        let telling = States::DISABLED | States::CHECKED | States::EXPANDED;
        let counts_characters =
            |action: &Action| matches!(action, Action::SelectText(_) | Action::ReplaceText(..));
        let what = match stack.blocker(&now.window) {
            Some(dialog) => format!("is blocked by {dialog}"),
            None if (now.node.states ^ element.node.states).intersects(telling) => {
                "is in another state".into()
            }
            None if actions.iter().any(counts_characters) => "may hold other text".into(),
            None => return Ok(()),
        };
        let message =
            format!("The person has used the window, and {element} now {what}. Look again.");
        Err(Error::new(Code::ElementNotActionable, message))
    }

    fn check(
        &mut self,
        element: &mut Element,
        scene: &mut Scene,
        stack: &Stack,
        need: Need,
        tried: &mut Tried,
    ) -> Result<Round<Option<Point>>> {
        let seconds = self.manner.wait.as_secs_f64();
        let still = |element: &Element, state: &str| {
            let message =
                format!("ACTIONABILITY_TIMEOUT: {element} is still {state} after {seconds} s.");
            Ok(Round::NotYet(Error::new(Code::Timeout, message)))
        };
        self.reach(Some(&element.window))?;
        if let Some(dialog) = stack.blocker(&element.window) {
            let message = format!("{element} is blocked by {dialog}. Answer that first.");
            return Ok(Round::NotYet(Error::new(Code::ElementNotActionable, message)));
        }
        let direct = need == Need::Direct;
        let in_menu = element.node.role == Role::MenuItem;
        if element.node.is(States::DISABLED) && (direct || need == Need::Press) {
            return still(element, "disabled");
        }
        if element.spot.place == Place::Hidden
            && !(in_menu && (direct || !element.window.is_placed()))
        {
            let why = if in_menu {
                "(open its menu, or use Invoke)"
            } else {
                "(on another tab, or not shown)"
            };
            return still(element, &format!("hidden {why}"));
        }
        if direct {
            return Ok(Round::Ready(None));
        }
        if element.is_unplaced() && element.window.is_placed() {
            // A menu that has only just opened may yet get a place.
            self.desktop.cancel.pause(STILL)?;
            element.refresh()?;
        }
        if element.is_unplaced() {
            return Ok(match self.cover_within(element, scene)? {
                Some(cover) => Round::NotYet(Error::new(Code::ElementNotActionable, cover)),
                None => Round::Ready(None),
            });
        }

        if self.permit.take_turn()? {
            self.permit.check()?;
            return Ok(Round::Again);
        }
        if need != Need::Drop && needs_raising(&element.window, stack) && !tried.raising {
            if same_order(stack, &self.desktop.stack()?) {
                tried.raising = true;
                self.desktop.bring_forward(&element.window)?;
            }
            return Ok(Round::Again);
        }
        if element.spot.place == Place::ScrolledOut && !tried.scrolling {
            if same_order(stack, &self.desktop.stack()?) {
                tried.scrolling = true;
                self.reveal(element)?;
            }
            return Ok(Round::Again);
        }
        if element.spot.visible(&element.node).is_none() {
            return still(element, "out of view");
        }
        // Where it was when last shown is one sighting; otherwise take two.
        let is_new_place = element.node.bounds != element.record.bounds;
        if is_new_place {
            let first = element.node.clone();
            self.desktop.cancel.pause(STILL)?;
            if !element.refresh()? || element.node.bounds != first.bounds {
                return still(element, "moving");
            }
            // The checks above saw the first sighting, and the last check compares with this one.
            let now = &element.node;
            if now.is(States::DISABLED) != first.is(States::DISABLED)
                || now.visibility != first.visibility
                || (now.name != first.name && now.role.is_control())
            {
                return still(element, "changing");
            }
        }
        let point = self.choose_point(element, scene, stack, need)?;
        // Meanwhile the person or another call may have rearranged the windows.
        let now = self.desktop.stack()?;
        if !same_order(stack, &now) {
            self.permit.check()?;
            return Ok(Round::Again);
        }
        Ok(match point {
            // GTK 4 gives places within the window, so its elements seem still while that moves.
            Round::Ready(_)
                if now
                    .get(element.window.id)
                    .is_some_and(|now| now.bounds != element.window.bounds) =>
            {
                return still(element, "moving");
            }
            Round::Ready(point) => {
                if is_new_place {
                    let bounds = element.node.bounds;
                    self.desktop.seen.show(Record { bounds, ..element.record.clone() });
                }
                Round::Ready(Some(point))
            }
            // What covers it may be a window of its own app that came above it.
            Round::NotYet(_)
                if need != Need::Drop
                    && may_raise(&element.window, stack)
                    && !std::mem::replace(&mut tried.raising, true) =>
            {
                self.desktop.bring_forward(&element.window)?;
                Round::Again
            }
            Round::NotYet(error) => Round::NotYet(error),
            Round::Again => Round::Again,
        })
    }
}

fn same_order(then: &Stack, now: &Stack) -> bool {
    then.0.iter().map(|w| (w.id, w.active)).eq(now.0.iter().map(|w| (w.id, w.active)))
}

/// Activating anything would close an open menu.
fn may_raise(window: &Window, stack: &Stack) -> bool {
    let family = stack.family(window);
    let menu_open =
        family.iter().any(|w| w.kind == WindowKind::Popup) && family.iter().any(|w| w.active);
    matches!(window.kind, WindowKind::Normal | WindowKind::Dialog) && !menu_open
}

pub(super) fn needs_raising(window: &Window, stack: &Stack) -> bool {
    may_raise(window, stack) && !(window.active && window.is_showing())
}
