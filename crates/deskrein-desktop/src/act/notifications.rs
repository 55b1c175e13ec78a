//! The notifications on the screen: reading, opening and dismissing them.
//!
//! They come and go by themselves, so one is named by its text and never by a number.

use std::fmt::Write;

use deskrein_core::backend::{Action, Details};
use deskrein_core::text::{contains_caseless, quote_start};
use deskrein_core::{Button, Code, Delivery, Error, Node, Permit, Result, Role, States, Window};

use super::focus::not_actionable;
use super::{Act, Manner, Outcome};
use crate::Desktop;
use crate::outline::{Outline, Reach, Standing};
use crate::scene::Scene;

/// The process that draws the toasts of Windows, and the calendar and other flyouts too.
const WINDOWS_SHELL: &str = "ShellExperienceHost";
/// The server on which a click only dismisses.
const XFCE: &str = "xfce4-notifyd";

/// What to do with a notification.
#[derive(Clone, Debug)]
pub enum NoticeAction {
    /// Press this button of it, or else the notification itself.
    Open(Option<String>),
    /// Make it go away.
    Dismiss,
}

struct Notice {
    window: Window,
    /// Its own element; `None` if its server has no tree.
    node: Option<Node>,
    texts: Vec<Node>,
    buttons: Vec<Node>,
}

impl Notice {
    fn of(outline: &Outline, root: usize) -> Self {
        let with_role = |role: Role| {
            let entries = outline.beneath(root).into_iter().map(|index| &outline.entries[index]);
            let told = entries.filter(|it| it.node.role == role && it.standing == Standing::Line);
            told.map(|it| Node { name: it.name().trim().to_owned(), ..it.node.clone() }).collect()
        };
        let (node, mut texts): (_, Vec<Node>) =
            (outline.entries[root].node.clone(), with_role(Role::Text));
        if texts.is_empty() && root != 0 {
            texts.push(node.clone());
        }
        Self {
            window: outline.window.clone(),
            node: Some(node),
            texts,
            buttons: with_role(Role::Button),
        }
    }

    fn text(&self) -> String {
        self.texts.iter().map(|text| &*text.name).collect::<Vec<_>>().join("\n")
    }

    fn line(&self) -> String {
        if self.node.is_none() {
            return format!("[no tree: {}; Screenshot shows it]", self.window.bounds);
        }
        let quoted = |nodes: &[Node]| {
            let named = nodes.iter().filter(|node| !node.name.is_empty());
            named.map(|node| quote_start(&node.name, 400)).collect::<Vec<_>>().join(" ")
        };
        match quoted(&self.buttons).as_str() {
            "" => quoted(&self.texts),
            buttons => format!("{} buttons: {buttons}", quoted(&self.texts)),
        }
    }

    fn dismiss_button(&self) -> Option<&Node> {
        let own = self.buttons.iter().find(|button| button.automation_id == "DismissButton");
        // A notification's own buttons may be called anything, so a name counts only where it must.
        let closes = |button: &&Node| button.name.is_empty() || button.name == "Close";
        own.or(self.buttons.iter().find(closes).filter(|_| self.window.app != XFCE))
    }
}

fn listing(notices: &[Notice]) -> String {
    let mut text = format!("{} notification(s) on the screen", notices.len());
    text.push(if notices.is_empty() { '.' } else { ':' });
    for notice in notices.iter().take(30) {
        let _ = write!(text, "\n- {}", notice.line());
    }
    text
}

impl Desktop<'_> {
    fn notices(&self) -> Result<Vec<Notice>> {
        let mut all = Vec::new();
        for window in self.backend.windows.notifications()? {
            let tree = self.backend.tree.open(&window, self.cancel);
            let mut outline = match tree
                .and_then(|it| Outline::read(&window, it, Reach::VISIBLE, self.cancel))
            {
                Err(error) if error.code == Code::TreeUnreadable => {
                    all.push(Notice { window, node: None, texts: Vec::new(), buttons: Vec::new() });
                    continue;
                }
                outline => outline?,
            };
            let mut roots = outline.beneath(0);
            outline.complete(&roots, Details::BOUNDS | Details::AUTOMATION_ID)?;
            roots.retain(|&index| {
                let node = &outline.entries[index].node;
                node.role == Role::Alert || node.automation_id.ends_with("ToastView")
            });
            if roots.is_empty() && !window.app.eq_ignore_ascii_case(WINDOWS_SHELL) {
                roots.push(0);
            }
            all.extend(roots.into_iter().map(|root| Notice::of(&outline, root)));
        }
        Ok(all)
    }

    /// The notifications that show now, one a line.
    pub fn list_notifications(&self) -> Result<String> {
        Ok(listing(&self.notices()?))
    }

    /// Opens or dismisses the notification that has `text` in it.
    pub fn act_on_notification(
        &self,
        permit: &dyn Permit,
        text: &str,
        action: &NoticeAction,
        manner: &Manner,
    ) -> Result<Outcome> {
        let mut act = Act::new(*self, permit, manner)?;
        act.begin(self.stack()?, Scene::default(), None)?;
        // First, as the others move up when one goes.
        permit.take_turn()?;
        let all = self.notices()?;
        let mut found: Vec<&Notice> =
            all.iter().filter(|it| contains_caseless(&it.text(), text)).collect();
        if found.iter().any(|it| it.texts.iter().any(|own| own.name == text)) {
            found.retain(|it| it.texts.iter().any(|own| own.name == text));
        }
        let (asked, listed) = (quote_start(text, 80), listing(&all));
        let notice = match found[..] {
            [] => Err(Error::new(Code::ElementNotFound, format!("None has {asked}. {listed}"))),
            [first, ..] if found.iter().all(|it| it.text() == first.text()) => Ok(first),
            _ => Err(Error::new(Code::AmbiguousTarget, format!("Several have {asked}. {listed}"))),
        }?;
        act.reach(Some(&notice.window))?;
        let (line, alike) = (notice.line(), found.len());
        match action {
            NoticeAction::Open(button) => {
                let route = act.open_notice(notice, button.as_deref())?;
                act.finish(
                    format!("Opened the notification {line}. Route: {route}."),
                    Delivery::Unverified,
                )
            }
            NoticeAction::Dismiss => {
                let route = act.dismiss_notice(notice)?;
                permit.rest();
                let gone = act.read_back(|| {
                    let left =
                        self.notices()?.iter().filter(|it| it.text() == notice.text()).count();
                    Ok((left < alike).then_some(()))
                })?;
                let stays = format!("The notification {line} is still there after {route}.");
                gone.ok_or_else(|| Error::new(Code::ActionFailed, stays))?;
                act.finish(format!("Dismissed the notification {line}."), Delivery::Verified)
            }
        }
    }
}

impl Act<'_> {
    /// Invokes `node` of `notice`, or else clicks it. Gives the route.
    fn press_in_notice(&mut self, notice: &Notice, node: &Node) -> Result<String> {
        self.permit.check()?;
        let mut tree = self.desktop.backend.tree.open(&notice.window, self.desktop.cancel)?;
        match tree.perform(node, &Action::Invoke) {
            Err(error) if error.code == Code::ActionNotSupported => {
                self.click_in_notice(notice, node, Button::Left)
            }
            performed => performed.map(|it| it.route).inspect(|_| self.permit.mark_sent()),
        }
    }

    fn click_in_notice(&mut self, notice: &Notice, node: &Node, button: Button) -> Result<String> {
        let gone = || {
            not_actionable(
                "The notification moved, went or is covered. Nothing was clicked.".into(),
            )
        };
        let mut aim = self.aim_at(node.bounds.ok_or_else(gone)?.center(), None)?;
        if self.desktop.backend.windows.at(aim.point)? != Some(notice.window.id) {
            return Err(gone());
        }
        self.click_at(&mut aim, button, 1, &[])?;
        Ok("the pointer".into())
    }

    fn open_notice(&mut self, notice: &Notice, button: Option<&str>) -> Result<String> {
        let line = notice.line();
        let Some(name) = button else {
            if notice.window.app == XFCE {
                let message =
                    format!("Here a notification opens only by a button. Give button: {line}");
                return Err(Error::unsupported(message));
            }
            return match (&notice.node, notice.texts.first()) {
                (Some(own), _) if own.is(States::INVOKABLE) => self.press_in_notice(notice, own),
                (_, Some(text)) => self.click_in_notice(notice, text, Button::Left),
                _ => Err(not_actionable(format!("There is nothing to click in {line}."))),
            };
        };
        let same = |button: &&Node| button.name.to_lowercase() == name.trim().to_lowercase();
        let missing = format!("It has no button {}: {line}", quote_start(name, 80));
        let button = notice.buttons.iter().find(same);
        self.press_in_notice(
            notice,
            button.ok_or_else(|| Error::new(Code::ElementNotFound, missing))?,
        )
    }

    fn dismiss_notice(&mut self, notice: &Notice) -> Result<String> {
        let (Some(own), Some(text)) = (&notice.node, notice.texts.first()) else {
            return Err(not_actionable(format!("There is nothing to click in {}.", notice.line())));
        };
        self.permit.check()?;
        let mut tree = self.desktop.backend.tree.open(&notice.window, self.desktop.cancel)?;
        match (tree.dismiss(own), notice.dismiss_button()) {
            (Err(error), button) if error.code == Code::ActionNotSupported => match button {
                Some(button) => self.press_in_notice(notice, button),
                None => self.click_in_notice(notice, text, Button::Right),
            },
            (performed, _) => performed.map(|it| it.route).inspect(|_| self.permit.mark_sent()),
        }
    }
}
