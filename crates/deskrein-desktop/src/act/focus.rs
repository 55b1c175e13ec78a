//! Giving the keyboard to a target, and noticing when it has left.

use deskrein_core::backend::Action;
use deskrein_core::{
    Button, Code, Error, Point, Result, Role, States, Window, WindowId, WindowKind,
};

use super::Act;
use super::ready::{Need, needs_raising};
use super::unplaced::{Way, no_focus};
use crate::outline::Reach;
use crate::scene::Scene;
use crate::target::{Element, ElementTarget, Target};
use crate::windows::Stack;

/// Where keys will go.
pub(super) struct Focus {
    pub window: Option<WindowId>,
    pub field: Option<Element>,
    pub point: Option<Point>,
}

impl Focus {
    pub fn is_multiline(&self) -> bool {
        self.field.as_ref().is_some_and(|field| field.node.is(States::MULTILINE))
    }
}

pub(super) fn not_actionable(message: String) -> Error {
    Error::new(Code::ElementNotActionable, message)
}

fn accepts_text(element: &Element) -> Result<()> {
    let node = &element.node;
    let pressed = matches!(
        node.role,
        Role::Button | Role::CheckBox | Role::Link | Role::MenuItem | Role::Radio | Role::Switch
    );
    let read_only =
        node.role == Role::TextBox && !node.states.intersects(States::EDITABLE | States::DISABLED);
    if pressed || read_only {
        return Err(Error::unsupported(format!("NOT_EDITABLE: {element} takes no text.")));
    }
    Ok(())
}

impl Act<'_> {
    /// Gives the keyboard to `target`, by a click unless it has it; with none, finds who has it.
    pub(super) fn focus(&mut self, target: Option<&Target>, window: Option<&str>) -> Result<Focus> {
        self.await_consent()?;
        match target {
            Some(Target::Element(target)) => self.focus_by_click(target),
            Some(target) => {
                let mut aim = self.aim(target, Need::Press)?;
                self.click_at(&mut aim, Button::Left, 1, &[])?;
                self.settle()?;
                // Where the window at a point is unknown, the click has made it the active one.
                let active = self.desktop.stack()?.active().filter(|w| !w.is_placed()).cloned();
                let window = self.window.clone().or(active);
                self.reach(window.as_ref())?;
                let field =
                    window.as_ref().map(|window| self.focused_in(window)).transpose()?.flatten();
                self.keys_reach(window.as_ref(), field, Some(aim.point))
            }
            None => {
                let mut stack = self.desktop.stack()?;
                let named = window.map(|name| stack.choose(Some(name)).cloned()).transpose()?;
                if let Some(named) = named
                    .as_ref()
                    .filter(|named| stack.blocker(named).is_none_or(|dialog| !dialog.active))
                {
                    self.bring_to_keys(named)?;
                    stack = self.desktop.stack()?;
                }
                let window = named.or(stack.active().cloned());
                let family = window.as_ref().map(|window| stack.family(window)).unwrap_or_default();
                let scene = self.desktop.read_scene(&family, Reach::VISIBLE)?.answering()?;
                let field = self.field_of(&scene, &stack)?;
                self.begin(stack, scene, window.as_ref())?;
                self.permit.take_turn()?;
                self.keys_reach(window.as_ref(), field, None)
            }
        }
    }

    fn focus_by_click(&mut self, target: &ElementTarget) -> Result<Focus> {
        let mut aim = match self.approach(target, Need::Press, accepts_text)? {
            Way::Pointer(aim) => aim,
            Way::Unplaced(element) => return self.focus_unplaced(element),
        };
        // A click would move the caret of a field that has the focus already.
        if !aim.element.as_ref().is_some_and(|element| element.node.is(States::FOCUSED)) {
            self.click_at(&mut aim, Button::Left, 1, &[])?;
            self.drain()?;
        }
        let element =
            aim.element.ok_or_else(|| Error::new(Code::Internal, "The target was lost."))?;
        self.await_focus(element, Some(aim.point))
    }

    /// Gives `element` the keyboard without pressing it: through accessibility, or for a field that
    /// has no such action by a click.
    pub(super) fn focus_gently(&mut self, mut element: Element) -> Result<Focus> {
        self.bring_to_keys(&element.window)?;
        if !element.refresh()? || !element.node.is(States::FOCUSED) {
            match element.tree.perform(&element.node, &Action::Focus) {
                Err(error)
                    if error.code == Code::ActionNotSupported
                        && element.node.is(States::EDITABLE) =>
                {
                    if element.is_unplaced() {
                        return Err(no_focus(&element));
                    }
                    return self.focus_by_click(&ElementTarget::Ref(element.number, None));
                }
                Err(error) if error.code == Code::ActionNotSupported => {
                    return Err(Error::unsupported(format!(
                        "UNSUPPORTED_PATTERN: Only a click gives {element} the keyboard. Click it, or \
                         press tab until it has the focus, then call again with no target."
                    )));
                }
                performed => performed?,
            };
        }
        let (id, told) = (element.node.id.clone(), element.to_string());
        let focus = self.await_focus(element, None)?;
        let within =
            |field: &Element| field.ancestors.iter().chain([&field.node]).any(|node| node.id == id);
        if !focus.field.as_ref().is_some_and(within) {
            return Err(not_actionable(format!(
                "{told} did not take the keyboard focus. No key was sent."
            )));
        }
        Ok(focus)
    }

    pub(super) fn bring_to_keys(&mut self, window: &Window) -> Result<()> {
        self.reach(Some(window))?;
        self.permit.take_turn()?;
        let stack = self.desktop.stack()?;
        if stack.get(window.id).is_some_and(|now| needs_raising(now, &stack)) {
            self.desktop.bring_forward(window)?;
            self.window = Some(window.clone());
            self.drain()?;
        }
        Ok(())
    }

    fn await_focus(&mut self, mut element: Element, point: Option<Point>) -> Result<Focus> {
        let window = element.window.clone();
        let field = if element.node.role == Role::TextBox
            || element.node.is(States::FOCUSABLE | States::EDITABLE)
        {
            let focused = self.read_back(|| {
                Ok((element.refresh()? && element.node.is(States::FOCUSED)).then_some(()))
            })?;
            if focused.is_none() {
                return Err(not_actionable(format!(
                    "{element} did not take the keyboard focus. No key was sent."
                )));
            }
            Some(element)
        } else {
            // A cell or a combo box hands the focus to an editor of its own.
            self.settle()?;
            self.focused_in(&window)?
        };
        // Later checks compare with this reading, and would see no change.
        if let Some(field) = field.as_ref().filter(|it| it.node.is(States::DISABLED)) {
            return Err(not_actionable(format!("{field} is disabled now. No key was sent.")));
        }
        self.keys_reach(Some(&window), field, point)
    }

    pub(super) fn focused_in(&self, window: &Window) -> Result<Option<Element>> {
        let stack = self.desktop.stack()?;
        let scene = self.desktop.read_scene(&stack.family(window), Reach::VISIBLE)?;
        self.field_of(&scene.answering()?, &stack)
    }

    fn field_of(&self, scene: &Scene, stack: &Stack) -> Result<Option<Element>> {
        let keyboard = self.desktop.backend.windows.keyboard_focus()?;
        let outline = scene.outlines.iter().find(|outline| Some(outline.window.id) == keyboard);
        let number =
            outline.and_then(|outline| Some(outline.show(outline.focused()?, self.desktop.seen)));
        Ok(number.and_then(|number| self.desktop.element_of(number, None, stack).ok()))
    }

    /// Fails unless keys now go to `window` or one of its dialogs.
    pub(super) fn keys_reach(
        &mut self,
        window: Option<&Window>,
        field: Option<Element>,
        point: Option<Point>,
    ) -> Result<Focus> {
        let windows = &self.desktop.backend.windows;
        let Some(window) = window else {
            return Ok(Focus { window: windows.keyboard_focus()?, field, point });
        };
        let holder = self.read_back(|| {
            let (stack, id) = (self.desktop.stack()?, windows.keyboard_focus()?);
            let holder = id.and_then(|id| stack.get(id));
            // An open menu takes the keys while the system still names its owner.
            let related =
                |a: &Window, b: &Window| stack.family(a).iter().any(|member| member.id == b.id);
            let is_popup = window.kind == WindowKind::Popup;
            Ok(holder
                .filter(|holder| related(window, holder) || (is_popup && related(holder, window)))
                .cloned())
        })?;
        let holder = holder.ok_or_else(|| {
            not_actionable(format!("{window} did not get the keyboard. No key was sent."))
        })?;
        if field.as_ref().is_some_and(|field| {
            field.window.id != holder.id && field.window.kind != WindowKind::Popup
        }) {
            return Err(not_actionable(format!("{holder} took the keyboard. No key was sent.")));
        }
        let id = holder.id;
        self.window = Some(holder);
        Ok(Focus { window: Some(id), field, point })
    }

    /// Where the focus is instead, if it has left. Waits first for the keys so far to have their effect.
    pub(super) fn strayed(&self, focus: &mut Focus, check_field: bool) -> Result<Option<String>> {
        if !self.drain()? {
            return Ok(Some("the app stopped taking input".into()));
        }
        let now = self.desktop.backend.windows.keyboard_focus()?;
        if now != focus.window {
            let stack = self.desktop.stack()?;
            let holder =
                now.and_then(|id| stack.get(id)).map_or("another window".into(), Window::to_string);
            return Ok(Some(format!("the focus went to {holder}")));
        }
        let Some(field) =
            focus.field.as_mut().filter(|field| check_field && field.node.role.has_text())
        else {
            return Ok(None);
        };
        if field.tree.has_focus(&field.node.id)? {
            return Ok(None);
        }
        // While a list of suggestions is open, some apps report the focus there but still type in the field.
        let elsewhere = self.focused_in(&field.window)?;
        let suggesting = elsewhere.as_ref().is_some_and(|other| other.node.role == Role::Option);
        Ok((!suggesting).then(|| match elsewhere {
            Some(other) => format!("the focus went from {field} to {other}"),
            None => format!("the focus left {field}"),
        }))
    }
}
