//! Menus and lists that open where nobody tells, as GTK 4's do on Wayland.

use deskrein_core::{ElementId, Key, Node, Result, States};

use super::Act;
use super::focus::not_actionable;
use crate::target::Element;

impl Act<'_> {
    /// Chooses `option`, which has `before` others above it in the open list of `combo`.
    pub(super) fn choose_by_keys(
        &mut self,
        combo: &mut Element,
        option: &ElementId,
        before: usize,
    ) -> Result<String> {
        let mut hands = self.hands()?;
        let (window, lost) = (combo.window.id, format!("The list of {combo} lost the keyboard."));
        let has_keyboard = || match self.desktop.backend.windows.keyboard_focus()? {
            Some(now) if now == window => Ok(()),
            _ => Err(not_actionable(lost.clone())),
        };
        for key in [Key::Home].into_iter().chain(std::iter::repeat_n(Key::Down, before)) {
            hands.press_after(&[key], has_keyboard)?;
        }
        self.drain()?;
        let is_marked = |node: &Node| node.states.intersects(States::SELECTED | States::FOCUSED);
        if self.read_back(|| Ok(combo.tree.node(option)?.filter(is_marked)))?.is_none() {
            return Err(not_actionable(format!(
                "The arrow keys did not reach that option of {combo}. Its list is still open: take a \
                 Screenshot and give loc with its image."
            )));
        }
        hands.press_after(&[Key::Enter], has_keyboard)?;
        hands.let_go().map(|()| "keys".into())
    }
}
