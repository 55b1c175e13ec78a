//! A window's pixels as a tree: one element for each line of text that is recognised in them.
//!
//! Snapshots, searches, waits and actions then work as on any other tree. Reading such an element
//! again, as every action does before its input, looks at the pixels again.

mod lines;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use deskrein_core::backend::{
    Action, Backend, Children, Details, Frame, Hit, Performed, Span, WindowTree, Word,
};
use deskrein_core::{Cancel, Code, ElementId, Error, Node, Point, Rect, Result, Role, Window};
use deskrein_imaging::hash;
use parking_lot::Mutex;

use crate::Desktop;
use crate::windows::{NO_PLACES, extent};

const PREFIX: &str = "ocr:";
const MOST_REMEMBERED: usize = 2000;
/// How long a window that was just raised or hovered over gets to paint itself.
const REPAINT: Duration = Duration::from_millis(120);

/// The lines in pictures that were recognised before, by their hash, from each picture's corner.
#[derive(Default)]
pub(crate) struct Recognised(Mutex<VecDeque<(String, Vec<Word>)>>);

impl Recognised {
    fn get(&self, hash: &str) -> Option<Vec<Word>> {
        self.0.lock().iter().rev().find(|(other, _)| other == hash).map(|(_, lines)| lines.clone())
    }

    fn add(&self, frame: &Frame, lines: &[Word]) {
        let Point { x, y } = frame.area.origin();
        let own = |line: &Word| Word { bounds: line.bounds.shifted(-x, -y), ..line.clone() };
        let entry = (hash(frame), lines.iter().map(own).collect());
        let mut all = self.0.lock();
        if all.len() == MOST_REMEMBERED {
            all.pop_front();
        }
        all.push_back(entry);
    }
}

struct Pixels {
    backend: Arc<Backend>,
    recognised: Arc<Recognised>,
    window: Window,
    cancel: Cancel,
    lines: Option<Vec<Node>>,
}

/// A line with enough around it to show that it has become longer.
fn surroundings(line: Rect) -> Rect {
    let (wide, high) = (2 * line.height(), line.height() / 2 + 2);
    Rect::new(line.left - wide, line.top - high, line.right + wide, line.bottom + high)
}

/// Whether `node` is text that was found in the pixels.
pub(crate) fn is_recognised(node: &Node) -> bool {
    node.id.0.starts_with(PREFIX)
}

impl Desktop<'_> {
    /// The same desktop, with each window read from its pixels and not from its app.
    #[must_use]
    pub fn by_ocr(self, by_ocr: bool) -> Self {
        Self { by_ocr, ..self }
    }

    /// Where the pointer does not hide `node`, if that is a line in pictures that may show the pointer.
    pub(crate) fn clear_of(&self, node: &Node) -> Option<Point> {
        let may_hide = is_recognised(node) && self.backend.capture.may_show_pointer();
        let around = surroundings(node.bounds.filter(|_| may_hide)?);
        Some(Point::new(around.right, around.bottom))
    }

    /// The tree of `window` that holds `element`, or with none the one that this call reads.
    pub(crate) fn open_tree(
        &self,
        window: &Window,
        element: Option<&ElementId>,
    ) -> Result<Box<dyn WindowTree>> {
        if !element.map_or(self.by_ocr, |id| id.0.starts_with(PREFIX)) {
            return self.backend.tree.open(window, self.cancel);
        }
        crate::limits::check(window)?;
        if !window.is_placed() {
            let message =
                format!("OCR cannot tell {window} from the others: {NO_PLACES}. Use Screenshot.");
            return Err(Error::unsupported(message));
        }
        Ok(Box::new(Pixels {
            backend: self.screen.backend.clone(),
            recognised: self.screen.recognised.clone(),
            window: window.clone(),
            cancel: self.cancel.clone(),
            lines: None,
        }))
    }
}

impl Pixels {
    fn root_node(&self) -> Node {
        let id = ElementId(format!("{PREFIX}{}", self.window.id).into());
        Node { bounds: Some(self.window.bounds), ..Node::new(id, Role::Window, &self.window.title) }
    }

    /// A line is known by its text and its place in the window.
    fn node_of(&self, line: &Word) -> Node {
        let Point { x, y } = self.window.bounds.origin();
        let Rect { left, top, right, bottom } = line.bounds.shifted(-x, -y);
        let id = format!("{PREFIX}{} {left} {top} {right} {bottom} {}", self.window.id, line.text);
        let node = Node::new(ElementId(id.into()), Role::Text, &line.text);
        Node { bounds: Some(line.bounds), child_count: Some(0), ..node }
    }

    fn line_of(&self, id: &ElementId) -> Option<Word> {
        let mut fields = id.0.splitn(6, ' ').skip(1);
        let mut edge = || fields.next()?.parse().ok();
        let (bounds, Point { x, y }) =
            (Rect::new(edge()?, edge()?, edge()?, edge()?), self.window.bounds.origin());
        Some(Word { text: fields.next()?.into(), bounds: bounds.shifted(x, y) })
    }

    /// The bounds of what lies over the window.
    fn covers(&self) -> Result<Vec<Rect>> {
        let all = self.backend.windows.list()?;
        let above = all.iter().take_while(|other| other.id != self.window.id);
        Ok(above
            .filter(|it| it.is_showing())
            .filter_map(|it| it.bounds.intersect(self.window.bounds))
            .collect())
    }

    /// The window's picture, and the parts of that which show something else.
    fn picture(&self) -> Result<(Frame, Vec<Rect>)> {
        let window = &self.window;
        let screen = extent(&self.backend.windows.displays()?);
        let area =
            window.bounds.intersect(screen).filter(|_| window.is_showing()).ok_or_else(|| {
                let message =
                    format!("{window} is not on the screen. App mode=switch brings it forward.");
                Error::new(Code::ElementNotActionable, message)
            })?;
        let covers = self.covers()?;
        if !covers.is_empty()
            && let Some(own) = self.backend.capture.grab_window(window)?
        {
            return Ok((own, Vec::new()));
        }
        Ok((self.backend.capture.grab(area)?, covers))
    }

    /// The lines in `frame`, at their places on the desktop.
    fn recognise(&self, frame: &Frame) -> Result<Vec<Word>> {
        let Point { x, y } = frame.area.origin();
        if let Some(mut known) = self.recognised.get(&hash(frame)) {
            known.iter_mut().for_each(|line| line.bounds = line.bounds.shifted(x, y));
            return Ok(known);
        }
        let mut found = lines::join(self.backend.ocr.words(frame, &self.cancel)?);
        for line in &mut found {
            line.bounds = lines::carried(line.bounds, lines::pixels(frame), frame.area);
            // As long as these pixels stay, the line needs no second recognition.
            if let Some(part) = lines::cut(frame, surroundings(line.bounds)) {
                self.recognised.add(&part, std::slice::from_ref(line));
            }
        }
        self.recognised.add(frame, &found);
        Ok(found)
    }

    /// Whether `line` still stands in its place; `None` if something lies over that.
    fn still_shows(&self, line: &Word) -> Result<Option<bool>> {
        let is_it =
            |other: &Word| other.text == line.text && other.bounds.contains(line.bounds.center());
        for last in [false, true] {
            let (frame, covers) = self.picture()?;
            if covers.iter().any(|cover| cover.intersect(line.bounds).is_some()) {
                return Ok(None);
            }
            // An engine may read a scrap otherwise than the whole, which the line came from.
            let part = lines::cut(&frame, surroundings(line.bounds)).filter(|_| !last);
            if self.recognise(part.as_ref().unwrap_or(&frame))?.iter().any(is_it) {
                return Ok(Some(true));
            } else if !last {
                self.cancel.pause(REPAINT)?;
            }
        }
        Ok(Some(false))
    }
}

impl WindowTree for Pixels {
    fn root(&mut self) -> Result<Node> {
        Ok(self.root_node())
    }

    fn children(&mut self, spans: &[Span]) -> Result<Vec<Children>> {
        if self.lines.is_none() {
            let (frame, covers) = self.picture()?;
            let mut found = self.recognise(&frame)?;
            found.retain(|line| covers.iter().all(|cover| cover.intersect(line.bounds).is_none()));
            if found.is_empty() && !covers.is_empty() {
                let message =
                    format!("{} is covered. App mode=switch brings it forward.", self.window);
                return Err(Error::new(Code::TreeUnreadable, message));
            }
            self.lines = Some(found.iter().map(|line| self.node_of(line)).collect());
        }
        let root = self.root_node().id;
        let answer = |span: &Span| {
            let all = self.lines.as_deref().filter(|_| span.parent == root).unwrap_or_default();
            Children {
                nodes: all.iter().skip(span.start).take(span.count).cloned().collect(),
                total: all.len(),
            }
        };
        Ok(spans.iter().map(answer).collect())
    }

    fn complete(&mut self, _: &mut [&mut Node], _: Details) -> Result<()> {
        Ok(())
    }

    fn node(&mut self, id: &ElementId) -> Result<Option<Node>> {
        let Some(line) = self.line_of(id) else { return Ok(Some(self.root_node())) };
        let shows = if self.window.is_showing() { self.still_shows(&line)? } else { None };
        // What cannot be seen has no place to click, until its window has been raised.
        let unseen = Node { bounds: None, ..self.node_of(&line) };
        Ok(shows.map_or(Some(unseen), |shows| shows.then(|| self.node_of(&line))))
    }

    fn ancestors(&mut self, id: &ElementId) -> Result<Vec<Node>> {
        Ok(self.line_of(id).map(|_| self.root_node()).into_iter().collect())
    }

    fn child_index_at(&mut self, _: &ElementId, _: Point) -> Result<Option<usize>> {
        Ok(None)
    }

    fn hit(&mut self, _: Point) -> Result<Hit> {
        Ok(Hit::Unknown)
    }

    fn text(&mut self, id: &ElementId, _: usize) -> Result<Option<String>> {
        Ok(self.line_of(id).map(|line| line.text))
    }

    fn perform(&mut self, _: &Node, _: &Action) -> Result<Performed> {
        Err(Error::unsupported(
            "Text that OCR found can only be reached by the pointer. Use Click.",
        ))
    }
}
