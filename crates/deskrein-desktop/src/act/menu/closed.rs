//! A menu bar in a window's tree, as far as it can be read and chosen from while it is closed.

use deskrein_core::backend::{Action, Menu, Performed, Span, WindowTree};
use deskrein_core::{ElementId, Node, Result, Role, States, Visibility};

use super::path::{Trail, label, matching};
use crate::outline::{Outline, Place};

const MOST_ITEMS: usize = 1000;
/// GTK 4 puts this many wrappers between a menu and its items.
const DEEPEST: usize = 12;
/// How many menus are searched for an item that was not where the path said.
const MOST_SEARCHED: usize = 200;

pub(super) struct Closed {
    pub tree: Box<dyn WindowTree>,
    pub bar: ElementId,
}

/// The window's menu bar. Windows keeps the system menu in the title bar as another, and
/// LibreOffice has a second one that is not drawn.
pub(super) fn bar_of(outline: &Outline) -> Option<ElementId> {
    let role = |index: usize| outline.entries[index].node.role;
    let is_bar = |&index: &usize| {
        role(index) == Role::MenuBar
            && outline.entries[index].spot.place != Place::Hidden
            && outline.entries[index].node.automation_id != "SystemMenuBar"
            && outline.above(index).all(|above| role(above) != Role::TitleBar)
            && outline.beneath(index).into_iter().any(|inner| role(inner) == Role::MenuItem)
    };
    outline.beneath(0).into_iter().find(is_bar).map(|bar| outline.entries[bar].node.id.clone())
}

impl Closed {
    /// The items under `parent` as the toolkit describes them, through any wrappers.
    fn gather(&mut self, parent: &ElementId, in_bar: bool, depth: usize) -> Result<Vec<Node>> {
        let mut items = Vec::new();
        let span = Span { parent: parent.clone(), start: 0, count: MOST_ITEMS };
        for node in self.tree.children(&[span])?.into_iter().flat_map(|children| children.nodes) {
            // GTK 3 takes away from a disabled submenu what makes it an item.
            let disabled_submenu =
                node.role == Role::Menu && node.is(States::DISABLED) && !node.name.is_empty();
            if node.role == Role::MenuItem || disabled_submenu {
                items.extend((!label(&node.name).is_empty()).then_some(node));
            } else if depth > 0
                && node.child_count != Some(0)
                && !(in_bar && node.role == Role::Menu)
            {
                items.extend(self.gather(&node.id, in_bar, depth - 1)?);
            }
        }
        // Qt calls all items of a closed menu hidden; elsewhere that word means it.
        if items.iter().any(|item| item.visibility != Visibility::Hidden) {
            items.retain(|item| item.visibility != Visibility::Hidden);
        }
        Ok(items)
    }

    /// The path of an item called `name` anywhere in the menus.
    pub fn search(&mut self, name: &str) -> Result<Option<Trail>> {
        let mut menus: Vec<_> =
            self.items(None)?.into_iter().map(|item| (Trail::default(), item)).collect();
        for next in 0..MOST_SEARCHED {
            let Some((mut trail, menu)) = menus.get(next).cloned() else { break };
            trail.0.push(label(&menu.name).to_owned());
            let items = self.items(Some(&menu))?;
            if let Some((item, _)) = matching(&items, &[name.to_owned()]).first() {
                trail.0.push(label(&item.name).to_owned());
                return Ok(Some(trail));
            }
            let deeper = items.into_iter().filter(|item| item.is(States::EXPANDABLE));
            menus.extend(deeper.map(|item| (trail.clone(), item)));
        }
        Ok(None)
    }
}

/// Marks those of `items` that have a menu beneath them, which AT-SPI has no state for.
pub(super) fn mark_submenus(tree: &mut dyn WindowTree, items: &mut [Node]) -> Result<()> {
    let unknown = |item: &&mut Node| item.child_count != Some(0) && !item.is(States::EXPANDABLE);
    let mut rest: Vec<&mut Node> = items.iter_mut().filter(unknown).collect();
    while !rest.is_empty() {
        let span = |item: &&mut Node| Span { parent: item.id.clone(), start: 0, count: 8 };
        let answers = tree.children(&rest.iter().map(span).collect::<Vec<_>>())?;
        for (item, children) in rest.drain(..answers.len().clamp(1, rest.len())).zip(answers) {
            if children.nodes.iter().any(|it| matches!(it.role, Role::Menu | Role::MenuItem)) {
                item.states |= States::EXPANDABLE;
            }
        }
    }
    Ok(())
}

impl Menu for Closed {
    fn items(&mut self, parent: Option<&Node>) -> Result<Vec<Node>> {
        let id = parent.map_or(&self.bar, |parent| &parent.id).clone();
        let mut items = self.gather(&id, parent.is_none(), DEEPEST)?;
        if parent.is_some() {
            mark_submenus(&mut *self.tree, &mut items)?;
        } else {
            // Unless the toolkit tells menus from commands, a bar has only menus, filled or not.
            let tells = items.iter().any(|item| item.is(States::EXPANDABLE));
            let menus = items.iter_mut().filter(|item| !(tells && item.is(States::INVOKABLE)));
            menus.for_each(|item| item.states |= States::EXPANDABLE);
        }
        Ok(items)
    }

    fn choose(&mut self, item: &Node) -> Result<Performed> {
        self.tree.perform(item, &Action::Invoke)
    }
}
