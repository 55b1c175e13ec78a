//! What costs a call for each element: bounds, values and developers' ids.

use std::collections::HashMap;

use deskrein_core::backend::Details;
use deskrein_core::{ElementId, Node, Point, Range, Rect, Result, Role, States, Visibility};

use super::Surface;
use super::app::Toolkit;
use super::call::{ACCESSIBLE, Answer, COMPONENT, Call, SELECTION, TEXT, VALUE, method, property};
use super::look::Look;

const SCREEN: u32 = 0;
pub(super) const WINDOW: u32 = 1;

/// How a toolkit's coordinates lie on the desktop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Placement {
    /// GTK counts in logical pixels.
    scale: i32,
    /// GTK 4 counts from the window, whatever it is asked for.
    origin: Point,
    /// The kind of coordinates that it is asked in.
    kind: u32,
}

impl Placement {
    pub const PLAIN: Self = Self::shifted(Point::new(0, 0));

    /// For an app that takes `origin` for the corner of the screen.
    pub const fn shifted(origin: Point) -> Self {
        Self { scale: 1, origin, kind: SCREEN }
    }

    /// From the extents that the toolkit gives for a window that lies on `surface`.
    pub fn of(toolkit: Toolkit, extents: Option<Rect>, surface: &Surface) -> Self {
        let Some(extents) = extents else { return Self::PLAIN };
        let scale = ((f64::from(surface.content.width()) / f64::from(extents.width())).round()
            as i32)
            .max(1);
        // With no compositor the app draws a border in place of the shadow, equal all round.
        let border = (surface.content.width() - extents.width() * scale).max(0) / 2;
        let corner = surface.content.origin();
        let origin = Point::new(corner.x + border, corner.y + border);
        match toolkit {
            Toolkit::Gtk4 => Self { scale, origin, kind: WINDOW },
            _ => Self { scale, ..Self::PLAIN },
        }
    }

    pub fn scale(self) -> i32 {
        self.scale
    }

    pub fn to_desktop(self, own: Rect) -> Rect {
        let origin = self.origin;
        let times = |length: i32| length.saturating_mul(self.scale);
        Rect::sized(times(own.left), times(own.top), times(own.width()), times(own.height()))
            .shifted(origin.x, origin.y)
    }

    /// The arguments that ask for what is at `point`.
    pub fn at(self, point: Point) -> (i32, i32, u32) {
        let origin = self.origin;
        ((point.x - origin.x) / self.scale, (point.y - origin.y) / self.scale, self.kind)
    }
}

/// GTK 3 gives the least integer as the position of what it does not draw.
fn is_nowhere(answer: &Answer) -> bool {
    answer.value::<(i32, i32, i32, i32)>().is_some_and(|(x, y, ..)| x == i32::MIN || y == i32::MIN)
}

pub(super) fn extents(answer: &Answer) -> Option<Rect> {
    let (x, y, width, height) = answer.value()?;
    Some(Rect::sized(x, y, width, height)).filter(|rect| !rect.is_empty() && !is_nowhere(answer))
}

impl Look {
    pub(super) fn ask_extents(&self, id: &ElementId) -> Call {
        // GTK 4 logs a warning for each request in screen coordinates.
        method(
            id,
            COMPONENT,
            "GetExtents",
            &if self.toolkit == Toolkit::Gtk4 { WINDOW } else { SCREEN },
        )
    }

    pub(super) fn read_details(&mut self, nodes: &mut [&mut Node], details: Details) -> Result<()> {
        if details.contains(Details::BOUNDS) {
            let placement = self.placement;
            let unread: Vec<bool> = nodes.iter().map(|node| node.bounds.is_none()).collect();
            self.ask_each(
                nodes,
                |node| node.bounds.is_none() && node.visibility != Visibility::Hidden,
                |id| self.ask_extents(id),
                |node, answer| {
                    let shift = self.shifts.get(&node.id).copied().unwrap_or_default();
                    node.bounds = extents(&answer)
                        .map(|own| placement.to_desktop(own).shifted(shift.x, shift.y));
                    match (self.toolkit, node.bounds) {
                        _ if is_nowhere(&answer) => node.visibility = Visibility::Offscreen,
                        // A row that is kept ready beside the view.
                        (Toolkit::Gtk4, None) if node.role.is_item() => {
                            node.visibility = Visibility::Offscreen
                        }
                        // The list of a closed combo box.
                        (Toolkit::Qt, None) if node.role.is_collection() => {
                            node.visibility = Visibility::Hidden
                        }
                        _ => {}
                    }
                },
            )?;
            let read = nodes.iter_mut().zip(unread).filter(|(it, new)| *new && it.bounds.is_some());
            self.correct_bounds(&mut read.map(|(node, _)| &mut **node).collect::<Vec<_>>())?;
        }
        if details.contains(Details::VALUE) {
            self.read_ranges(nodes)?;
            self.read_choices(nodes)?;
            let has_text =
                |node: &Node| node.role.has_text() && node.value.is_none() && node.range.is_none();
            let mut fields: Vec<_> = nodes
                .iter_mut()
                .filter(|node| has_text(node) && !node.is(States::PASSWORD))
                .collect();
            let ids: Vec<_> = fields.iter().map(|node| node.id.clone()).collect();
            let mut texts = self.read_texts(&ids, Node::VALUE_LIMIT)?;
            let masked = self.withhold_masked(&ids, &mut texts)?;
            for ((node, text), masked) in fields.iter_mut().zip(texts).zip(masked) {
                // In a browser this character stands for a child element.
                node.value = text.filter(|text| node.role != Role::ComboBox || text != "\u{fffc}");
                if masked {
                    node.states |= States::PASSWORD;
                }
            }
        }
        if details.contains(Details::AUTOMATION_ID) {
            let lacks_id = |node: &Node| node.automation_id.is_empty();
            self.ask_each(
                nodes,
                lacks_id,
                |id| property(id, ACCESSIBLE, "AccessibleId"),
                |node, answer| {
                    node.automation_id = answer.property().unwrap_or_default();
                },
            )?;
            if matches!(self.toolkit, Toolkit::Chromium | Toolkit::Other) {
                self.ask_each(
                    nodes,
                    lacks_id,
                    |id| method(id, ACCESSIBLE, "GetAttributes", &()),
                    |node, answer| {
                        node.automation_id = answer
                            .value::<HashMap<String, String>>()
                            .and_then(|mut all| all.remove("id"))
                            .unwrap_or_default();
                    },
                )?;
            }
        }
        Ok(())
    }

    fn read_ranges(&self, nodes: &mut [&mut Node]) -> Result<()> {
        let ranged: Vec<_> =
            nodes.iter_mut().filter(|node| node.role.has_range() && node.range.is_none()).collect();
        let holders =
            ranged.iter().map(|node| self.value_holder(node)).collect::<Result<Vec<_>>>()?;
        let calls = holders.iter().flat_map(|id| {
            ["MinimumValue", "MaximumValue", "CurrentValue"].map(|name| property(id, VALUE, name))
        });
        let answers = self.peer.ask(calls.collect())?;
        for (node, answers) in ranged.into_iter().zip(answers.as_chunks::<3>().0) {
            if let [Some(min), Some(max), Some(now)] = answers.each_ref().map(Answer::property) {
                node.range = Some(Range { min, max, now });
            }
        }
        Ok(())
    }

    /// The chosen option of each combo box.
    fn read_choices(&mut self, nodes: &mut [&mut Node]) -> Result<()> {
        let is_combo = |node: &Node| {
            node.role == Role::ComboBox && node.value.is_none() && !node.is(States::EDITABLE)
        };
        let mut chosen = HashMap::new();
        self.ask_each(
            nodes,
            is_combo,
            |id| method(id, SELECTION, "GetSelectedChild", &0),
            |node, answer| {
                chosen.extend(answer.element().map(|option| (node.id.clone(), option)));
            },
        )?;
        for node in nodes.iter().filter(|node| is_combo(node)) {
            if !chosen.contains_key(&node.id) {
                chosen
                    .extend(self.choice_within(&node.id)?.map(|option| (node.id.clone(), option)));
            }
        }
        self.ask_each(
            nodes,
            |node| chosen.contains_key(&node.id),
            |id| property(&chosen[id], ACCESSIBLE, "Name"),
            |node, answer| {
                node.value = answer.property();
            },
        )
    }

    /// The first `limit` characters of each. Some toolkits answer with nothing if asked for too many.
    pub(super) fn read_texts(
        &self,
        ids: &[ElementId],
        limit: usize,
    ) -> Result<Vec<Option<String>>> {
        let counts =
            self.peer.ask(ids.iter().map(|id| property(id, TEXT, "CharacterCount")).collect())?;
        let calls = ids.iter().zip(&counts).map(|(id, count)| {
            let count = count.count()?;
            method(id, TEXT, "GetText", &(0, count.min(limit) as i32))
        });
        Ok(self.peer.ask(calls.collect())?.iter().map(Answer::value).collect())
    }
}
