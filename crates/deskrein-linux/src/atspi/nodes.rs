//! Fetching the elements that the app's cache has not given, many calls at once, and naming them.

use std::collections::{HashMap, HashSet};

use deskrein_core::backend::{Children, Span};
use deskrein_core::{ElementId, Node, Result, Role, States, Visibility};

use super::app::Toolkit;
use super::call::{ACCESSIBLE, ACTION, Answer, Reference, TEXT, method, property, referenced};
use super::look::Look;
use super::roles::{Raw, role, state, state_bits};

/// `GetChildren` makes every child, so a longer list is asked for by index.
const MOST_AT_ONCE: usize = 512;

const LABELLED_BY: u32 = 2;

/// Actions that say nothing about an element: browsers give them to everything.
const BLAND_ACTIONS: [&str; 6] =
    ["", "clickancestor", "dodefault", "setfocus", "showcontextmenu", "edit"];

impl Look {
    /// Makes sure that each of `ids` that still exists is in `self.raw`.
    pub(super) fn fetch(&mut self, ids: &[ElementId]) -> Result<()> {
        let missing = |look: &Self| {
            ids.iter().filter(|id| !look.raw.contains_key(*id)).cloned().collect::<Vec<_>>()
        };
        let count = missing(self).len();
        match &mut self.until_cache {
            Some(left) if *left < count => self.read_cache()?,
            Some(left) => *left -= count,
            None => {}
        }
        let missing = missing(self);
        let calls = missing.iter().flat_map(|id| {
            [
                method(id, ACCESSIBLE, "GetRole", &()),
                method(id, ACCESSIBLE, "GetState", &()),
                property(id, ACCESSIBLE, "Name"),
                property(id, ACCESSIBLE, "ChildCount"),
            ]
        });
        let answers = self.peer.ask(calls.collect())?;
        for (id, [role, states, name, count]) in missing.into_iter().zip(answers.as_chunks().0) {
            if let (Some(role), Some(states)) = (role.value(), states.value::<Vec<u32>>()) {
                let (name, child_count) =
                    (name.property().unwrap_or_default(), count.count().unwrap_or(0));
                self.raw.insert(
                    id,
                    Raw { role, states: state_bits(&states), name, child_count, ..Raw::default() },
                );
            }
        }
        Ok(())
    }

    pub(super) fn plain_node(&self, id: &ElementId) -> Option<Node> {
        let raw = self.raw.get(id).filter(|raw| !raw.is(state::DEFUNCT))?;
        Some(raw.to_node(id.clone(), self.toolkit))
    }

    pub(super) fn read_children(&mut self, spans: &[Span]) -> Result<Vec<Children>> {
        self.fetch(&spans.iter().map(|span| span.parent.clone()).collect::<Vec<_>>())?;
        let total =
            |look: &Self, span: &Span| look.raw.get(&span.parent).map_or(0, |raw| raw.child_count);
        let calls_for = |span: &Span| match total(self, span) {
            _ if self.families.contains_key(&span.parent) => Vec::new(),
            total @ 1..=MOST_AT_ONCE if span.count >= total.min(64) => {
                vec![method(&span.parent, ACCESSIBLE, "GetChildren", &())]
            }
            total => {
                let indexes = span.start..total.min(span.start.saturating_add(span.count));
                indexes
                    .map(|index| {
                        method(&span.parent, ACCESSIBLE, "GetChildAtIndex", &(index as i32))
                    })
                    .collect()
            }
        };
        let calls: Vec<_> = spans.iter().map(calls_for).collect();
        let counts: Vec<usize> = calls.iter().map(Vec::len).collect();
        let mut answers = self.peer.ask(calls.into_iter().flatten().collect())?.into_iter();

        let mut lists = Vec::new();
        for (span, count) in spans.iter().zip(counts) {
            let own: Vec<Answer> = answers.by_ref().take(count).collect();
            if let Some(all) = own.first().and_then(Answer::value::<Vec<Reference>>) {
                self.families
                    .insert(span.parent.clone(), all.iter().filter_map(referenced).collect());
            }
            lists.push(match self.families.get(&span.parent) {
                Some(all) => {
                    (all.iter().skip(span.start).take(span.count).cloned().collect(), all.len())
                }
                None => {
                    (own.iter().filter_map(Answer::element).collect::<Vec<_>>(), total(self, span))
                }
            });
        }
        self.fetch(&lists.iter().flat_map(|(ids, _)| ids.iter().cloned()).collect::<Vec<_>>())?;
        let nodes = |ids: &[ElementId]| ids.iter().filter_map(|id| self.plain_node(id)).collect();
        let mut children: Vec<Children> = lists
            .iter()
            .map(|(ids, total)| Children { nodes: nodes(ids), total: *total })
            .collect();
        self.identify(
            &mut children.iter_mut().flat_map(|children| &mut children.nodes).collect::<Vec<_>>(),
        )?;
        Ok(children)
    }

    /// Asks `call` of those of `nodes` that are `wanted`, and hands each its answer.
    pub(super) fn ask_each(
        &self,
        nodes: &mut [&mut Node],
        wanted: impl Fn(&Node) -> bool,
        call: impl Fn(&ElementId) -> super::call::Call,
        mut take: impl FnMut(&mut Node, Answer),
    ) -> Result<()> {
        let chosen: Vec<&mut &mut Node> = nodes.iter_mut().filter(|node| wanted(node)).collect();
        let answers = self.peer.ask(chosen.iter().map(|node| call(&node.id)).collect())?;
        chosen.into_iter().zip(answers).for_each(|(node, answer)| take(node, answer));
        Ok(())
    }

    /// Finds the names that AT-SPI keeps elsewhere, and the wrappers that can be operated.
    pub(super) fn identify(&mut self, nodes: &mut [&mut Node]) -> Result<()> {
        self.mark_qt_scrolling(nodes)?;
        self.hide_office_menus(nodes)?;
        let (toolkit, raw_role) = (self.toolkit, |look: &Self, node: &Node| {
            look.raw.get(&node.id).map_or(0, |raw| raw.role)
        });
        let nameless = |node: &Node| node.name.is_empty() && node.visibility != Visibility::Hidden;
        let is_field = |node: &Node| {
            (node.role.is_control() && !node.role.is_item())
                || node.role.is_collection()
                || node.role.has_range()
        };

        // GTK 3 and Qt name a combo box after its choice.
        let named_by_choice =
            |node: &Node| node.role == Role::ComboBox && toolkit != Toolkit::Chromium;
        let wants_label = |node: &Node| {
            named_by_choice(node)
                || (nameless(node)
                    && is_field(node)
                    && node.role != Role::ScrollBar
                    && toolkit != Toolkit::Chromium)
        };
        let mut labels = HashMap::new();
        self.ask_each(
            nodes,
            wants_label,
            |id| method(id, ACCESSIBLE, "GetRelationSet", &()),
            |node, answer| {
                let relations = answer.value::<Vec<(u32, Vec<Reference>)>>().unwrap_or_default();
                let label = relations
                    .iter()
                    .find(|(kind, _)| *kind == LABELLED_BY)
                    .and_then(|(_, all)| referenced(all.first()?));
                labels.extend(label.map(|label| (node.id.clone(), label)));
            },
        )?;
        self.labelled.extend(labels.keys().cloned());
        self.fetch(&labels.values().cloned().collect::<Vec<_>>())?;
        for node in nodes.iter_mut() {
            let label = labels
                .get(&node.id)
                .and_then(|label| self.raw.get(label))
                .filter(|label| !label.name.is_empty());
            let description = self.raw.get(&node.id).and_then(|raw| raw.description.as_ref());
            match (label, description) {
                (Some(label), _) => node.name.clone_from(&label.name),
                // Its choice is its value, and choosing must not look like a new element.
                (None, _) if node.role == Role::ComboBox && toolkit == Toolkit::Qt => {
                    node.name.clear()
                }
                (None, Some(description)) if nameless(node) && is_field(node) => {
                    node.name.clone_from(description)
                }
                _ => {}
            }
        }
        let undescribed = |node: &Node| {
            nameless(node)
                && is_field(node)
                && self.raw.get(&node.id).is_some_and(|raw| raw.description.is_none())
        };
        self.ask_each(
            nodes,
            undescribed,
            |id| property(id, ACCESSIBLE, "Description"),
            |node, answer| {
                node.name = answer.property().unwrap_or_default();
            },
        )?;
        self.ask_each(
            nodes,
            |node| nameless(node) && node.role == Role::TextBox,
            |id| method(id, ACCESSIBLE, "GetAttributes", &()),
            |node, answer| {
                let mut attributes = answer.value::<HashMap<String, String>>().unwrap_or_default();
                node.name = attributes
                    .remove("placeholder-text")
                    .or(attributes.remove("placeholder"))
                    .unwrap_or_default();
            },
        )?;

        // Firefox and LibreOffice keep running text in the paragraph, with no child for it.
        let holds_text = |node: &Node| {
            let paragraph = matches!(raw_role(self, node), role::PARAGRAPH | role::SECTION)
                && node.role == Role::Generic;
            toolkit == Toolkit::Other
                && nameless(node)
                && (paragraph || matches!(node.role, Role::Text | Role::Heading | Role::ListItem))
        };
        self.ask_each(
            nodes,
            holds_text,
            |id| method(id, TEXT, "GetText", &(0, -1)),
            |node, answer| {
                node.name = answer
                    .value::<String>()
                    .unwrap_or_default()
                    .replace('\u{fffc}', "")
                    .trim()
                    .to_owned();
                if !node.name.is_empty() && node.role == Role::Generic {
                    node.role = Role::Text;
                }
            },
        )?;

        let is_plain = |node: &Node| {
            matches!(node.role, Role::Generic | Role::Group | Role::Image)
                && node.visibility == Visibility::Shown
                && toolkit != Toolkit::Gtk4
                && toolkit != Toolkit::Qt
        };
        // GTK 3 logs a critical error when it is asked for an action of what has none.
        let has_actions = |node: &Node| self.raw.get(&node.id).map(|raw| raw.has_actions);
        let mut inert = HashSet::new();
        self.ask_each(
            nodes,
            |node| toolkit == Toolkit::Gtk3 && is_plain(node) && has_actions(node) == Some(None),
            |id| method(id, ACCESSIBLE, "GetInterfaces", &()),
            |node, answer| {
                let all = answer.value::<Vec<String>>().unwrap_or_default();
                inert.extend(all.iter().all(|it| it != ACTION).then(|| node.id.clone()));
            },
        )?;
        let may_act = |node: &Node| {
            let box_in_row = node.role == Role::Cell
                && node.name.is_empty()
                && node.visibility == Visibility::Shown
                && toolkit == Toolkit::Gtk3;
            (is_plain(node) || box_in_row)
                && has_actions(node).is_some_and(|has| has != Some(false))
                && !inert.contains(&node.id)
        };
        self.ask_each(
            nodes,
            may_act,
            |id| method(id, ACTION, "GetName", &0),
            |node, answer| match answer
                .value::<String>()
                .unwrap_or_default()
                .to_lowercase()
                .as_str()
            {
                "toggle" => node.states |= States::CHECKABLE,
                name if node.role != Role::Cell && !BLAND_ACTIONS.contains(&name) => {
                    node.states |= States::INVOKABLE
                }
                _ => {}
            },
        )
    }
}
