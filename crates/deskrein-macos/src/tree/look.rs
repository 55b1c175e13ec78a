//! One look at one window. Nothing is cached, and every node comes with all its details.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use deskrein_core::backend::{
    Action, Cell, Children, Details, Document, Grid, Hit, Performed, Span, WindowTree,
};
use deskrein_core::{Cancel, Code, ElementId, Error, Node, Point, Result};

use super::{DEEPEST, Peer, Registry, read, tables};
use crate::desktop::survey::Surveyor;
use crate::rules::faults::unless_gone;
use crate::rules::nodes::stand_in;
use crate::system::ax::{self, Element, Outcome};

/// After this long a bulk read gives what it has, so that the caller's budget can stop it.
const SLICE: Duration = Duration::from_millis(500);
/// How long browsers hold a change back from their trees.
const WEB_DELAY: Duration = Duration::from_millis(150);

pub struct Look {
    pub peer: Peer,
    pub app: Element,
    pub root: Element,
    pub registry: Registry,
    pub surveyor: Arc<Surveyor>,
    pub is_web: bool,
    pub cancel: Cancel,
}

impl Look {
    /// What `read` gives for the element, or the default if that is gone.
    fn about<T: Default>(
        &self,
        id: &ElementId,
        read: impl FnOnce(&Element) -> Outcome<T>,
    ) -> Result<T> {
        let outcome = self.registry.element(id).and_then(|element| read(&element));
        Ok(self.peer.read(unless_gone(outcome))?.unwrap_or_default())
    }

    fn span(&self, parent: &Element, span: &Span, end: Instant) -> Outcome<Children> {
        let part = parent.part("AXChildren", span.start, span.count)?;
        let (mut nodes, mut unread) = (Vec::new(), part.len());
        for child in &part {
            if !nodes.is_empty() && Instant::now() >= end {
                break;
            }
            let node = read::facts(child).and_then(|facts| {
                if facts.is_told_elsewhere(|| self.surveyor.has_window(child)) {
                    return Ok(stand_in(&self.registry.id(child)));
                }
                read::node(child, &facts, &self.registry)
            });
            nodes.extend(unless_gone(node)?);
            unread -= 1;
        }
        let total = if unread == 0 && part.len() < span.count {
            span.start + nodes.len()
        } else {
            parent.count("AXChildren")?.unwrap_or(span.start + part.len())
        };
        Ok(Children { nodes, total })
    }

    fn lineage(&self, element: &Element) -> Outcome<Vec<Node>> {
        let (mut nodes, mut own) = (Vec::new(), element.clone());
        while own != self.root && nodes.len() < DEEPEST {
            let Some(parent) = own.element("AXParent")?.filter(|it| *it != self.app) else { break };
            let facts = read::facts(&parent)?;
            nodes.push(read::node(&parent, &facts, &self.registry)?);
            if facts.role == "AXWindow" {
                break;
            }
            own = parent;
        }
        Ok(nodes)
    }
}

impl WindowTree for Look {
    fn root(&mut self) -> Result<Node> {
        self.peer.read(read::whole(&self.root, &self.registry))
    }

    fn children(&mut self, spans: &[Span]) -> Result<Vec<Children>> {
        let (end, mut answers) = (Instant::now() + SLICE, Vec::new());
        for span in spans {
            self.cancel.check()?;
            answers.push(self.about(&span.parent, |parent| self.span(parent, span, end))?);
            if Instant::now() >= end {
                break;
            }
        }
        Ok(answers)
    }

    /// No node of this look lacks a detail.
    fn complete(&mut self, _: &mut [&mut Node], _: Details) -> Result<()> {
        Ok(())
    }

    fn node(&mut self, id: &ElementId) -> Result<Option<Node>> {
        self.about(id, |element| read::whole(element, &self.registry).map(Some))
    }

    fn has_focus(&mut self, id: &ElementId) -> Result<bool> {
        self.about(id, |element| Ok(element.get("AXFocused")?.is_true()))
    }

    fn announced_focus(&mut self) -> Result<Option<ElementId>> {
        let focused = self.peer.read(self.app.element("AXFocusedUIElement"))?;
        Ok(focused.map(|element| self.registry.id(&element)))
    }

    fn ancestors(&mut self, id: &ElementId) -> Result<Vec<Node>> {
        self.about(id, |element| self.lineage(element))
    }

    /// Callers ask for a point near the top, and a table tells which of its rows is there.
    fn child_index_at(&mut self, parent: &ElementId, _: Point) -> Result<Option<usize>> {
        self.about(parent, |table| match table.part("AXVisibleRows", 0, 1)?.pop() {
            Some(row) => Ok(row.get("AXIndex")?.integer()),
            None => Ok(None),
        })
    }

    fn index_in_parent(&mut self, id: &ElementId) -> Result<Option<usize>> {
        self.about(id, |element| Ok(element.get("AXIndex")?.integer()))
    }

    fn event_delay(&self) -> Duration {
        if self.is_web { WEB_DELAY } else { Duration::ZERO }
    }

    fn hit(&mut self, point: Point) -> Result<Hit> {
        Ok(match self.peer.read(self.app.at(point))?.filter(|element| *element != self.app) {
            Some(element) if element == self.root => Hit::Within(self.registry.id(&element)),
            Some(element) => Hit::Element(self.registry.id(&element)),
            None => Hit::Unknown,
        })
    }

    fn text(&mut self, id: &ElementId, limit: usize) -> Result<Option<String>> {
        let text = self.about(id, |element| read::text(element, &read::facts(element)?, limit))?;
        Ok(text.map(|text| text.chars().take(limit).collect()))
    }

    fn document(&mut self, id: &ElementId) -> Result<Option<Document>> {
        let most = Document::MOST_CHARACTERS;
        let Some(text) = self.text(id, most + 1)? else { return Ok(None) };
        if text.chars().count() > most {
            let message =
                format!("The text has more than {most} characters. Read its file instead.");
            return Err(Error::new(Code::TooLarge, message));
        }
        let selection = self.about(id, |element| {
            let [role, range] = element.get_all(["AXRole", "AXSelectedTextRange"])?;
            // A page's range does not count in the text that its markers give.
            Ok(ax::range(&range).filter(|_| role.string() != "AXWebArea"))
        })?;
        Ok(Some(Document::from_utf16(&text, selection)))
    }

    fn grid(&mut self, id: &ElementId) -> Result<Option<Grid>> {
        self.about(id, tables::grid)
    }

    fn cells(
        &mut self,
        table: &ElementId,
        rows: &[usize],
        columns: Range<usize>,
    ) -> Result<Vec<Vec<Cell>>> {
        let (end, mut cells) = (Instant::now() + SLICE, Vec::new());
        let table = self.peer.read(self.registry.element(table).and_then(tables::Table::new))?;
        for &row in rows {
            self.cancel.check()?;
            cells.push(self.peer.read(table.cells(row, columns.clone(), &self.registry))?);
            if Instant::now() >= end {
                break;
            }
        }
        Ok(cells)
    }

    fn dismiss(&mut self, node: &Node) -> Result<Performed> {
        self.close_notification(node)
    }

    fn perform(&mut self, node: &Node, action: &Action) -> Result<Performed> {
        self.operate(node, action)
    }
}
