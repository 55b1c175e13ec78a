use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Cell, Document, Grid, Menu, Subscription};
use crate::{Cancel, ElementId, Error, Node, Point, Result, Signal, States, Visibility, Window};

/// Accessibility trees.
pub trait Tree: Send + Sync {
    /// Opens the tree of one window for one look at it. Talks to no app but that window's.
    ///
    /// A window with no tree is `UIA_CAPTURE_FAILED`, with why and what to do. Here and in every
    /// method of the result, an app that stops answering is `TIMEOUT`, naming the app.
    fn open(&self, window: &Window, cancel: &Cancel) -> Result<Box<dyn WindowTree>>;

    /// Raises `signal` when an element changes in the process `pid`, or in any if `None`.
    fn watch(&self, pid: Option<u32>, signal: &Signal) -> Result<Subscription>;

    /// The menu bar that serves `window` while it is active, where that is its app's and so in no
    /// window's tree. `None` has the caller look in the tree.
    fn menu_bar(&self, _window: &Window, _cancel: &Cancel) -> Result<Option<Box<dyn Menu>>> {
        Ok(None)
    }
}

/// Some of one element's children.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    /// Whose children.
    pub parent: ElementId,
    /// The index of the first.
    pub start: usize,
    /// How many at most.
    pub count: usize,
}

/// The answer to a [`Span`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Children {
    /// The children asked for, in order, less any that vanished meanwhile.
    pub nodes: Vec<Node>,
    /// How many children the parent has in all. Where counting is slow, it may be a lower bound
    /// that still lies past the last of `nodes`.
    pub total: usize,
}

/// An element, and its index among its siblings where the app tells that.
pub type Revisited = (Node, Option<usize>);

bitflags::bitflags! {
    /// The fields of a [`Node`] that may cost further calls.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
    pub struct Details: u8 {
        /// [`Node::bounds`].
        const BOUNDS = 1;
        /// [`Node::value`] and [`Node::range`].
        const VALUE = 1 << 1;
        /// [`Node::automation_id`].
        const AUTOMATION_ID = 1 << 2;
    }
}

/// How much may have changed with an element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    /// Its name, states, bounds, number of children or index among its siblings.
    Own,
    /// All that is beneath it too.
    Beneath,
}

bitflags::bitflags! {
    /// Which changes of an element a [`Journal`] tells of.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Announced: u8 {
        /// Those of its name and states.
        const OWN = 1;
        /// Those of its children, each by itself, but for a move of them all together.
        const CHILDREN = 1 << 1;
    }
}

/// Notes which elements change, until it is dropped.
pub trait Journal: Send {
    /// The changes since the last call, up to the app's latest. `None` if some may be missing.
    fn take(&mut self, cancel: &Cancel) -> Result<Option<Vec<(ElementId, Change)>>>;
}

/// What an app says is at a point.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Hit {
    /// The innermost element that a click would reach.
    Element(ElementId),
    /// This element or something inside it; the app cannot tell which.
    Within(ElementId),
    /// The app cannot tell, or ignores which of two overlapping elements is on top. The caller
    /// then goes by bounds and order.
    Unknown,
}

/// Something done to an element through accessibility, with no pointer or keys.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Action {
    /// Its default action: press a button, follow a link, open a menu.
    Invoke,
    /// Flip a check box, switch or toggle button.
    Toggle,
    /// Make an item or tab the selected one.
    Select,
    /// Open a combo box or tree item, or close it.
    Expand(bool),
    /// Replace its text.
    SetText(String),
    /// Set its number.
    SetNumber(f64),
    /// Make this descendant the chosen option of a combo box or list.
    Choose(ElementId),
    /// Give it the keyboard focus within its window.
    Focus,
    /// Scroll its containers until it shows.
    ScrollIntoView,
    /// Make this row of its [`Grid`] the only selected one.
    SelectRow(usize),
    /// Open the editor of a cell.
    Edit,
    /// Select these characters of its [`Document`]; an empty range places the caret.
    SelectText(Range<usize>),
    /// Put text in place of these characters of its [`Document`].
    ReplaceText(Range<usize>, String),
}

/// What an app's answer to an [`Action`] proves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Uptake {
    /// The element took it: for one that is gone or disabled the app would have refused.
    Taken,
    /// The app read the request.
    Heard,
    /// Nothing, since the app ended first.
    Unanswered,
}

/// An [`Action`] that was handed to the app.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Performed {
    /// The route that it took, for the result: `AT-SPI`, `UIA Invoke`, `BM_CLICK`.
    pub route: String,
    /// How long the toolkit may animate a press before it runs the app's handler.
    pub lag: Duration,
    /// What the app's answer proves.
    pub uptake: Uptake,
}

/// One look at one window's tree.
///
/// The caller walks it level by level, so that its budget can stop a huge tree, and each method
/// that takes a slice is one bulk request. [`WindowTree::node`], [`WindowTree::ancestors`] and
/// [`WindowTree::text`] always read the live app; the others may answer from what this look has
/// already fetched.
pub trait WindowTree: Send {
    /// The element for the window itself.
    fn root(&mut self) -> Result<Node>;

    /// Says that most of the tree is about to be read, for a back end that can fetch it at once.
    fn prefetch(&mut self) -> Result<()> {
        Ok(())
    }

    /// Whether the app's events are reliable enough to keep its tree between looks. Only then are
    /// the next four methods called.
    fn has_journal(&self) -> bool {
        false
    }

    /// Starts a journal, which raises `signal` for each change. `None` if it cannot be had now.
    fn journal(&mut self, _signal: &Signal) -> Result<Option<Box<dyn Journal>>> {
        Ok(None)
    }

    /// What a journal would tell of an element that this look has read.
    fn announced(&self, _id: &ElementId) -> Announced {
        Announced::empty()
    }

    /// Each element as [`WindowTree::children`] would give it now; `None` for one that is gone.
    fn revisit(&mut self, ids: &[ElementId]) -> Result<Vec<Option<Revisited>>> {
        Ok(vec![None; ids.len()])
    }

    /// How many children each element has now; `None` for one that is gone.
    fn child_counts(&mut self, ids: &[ElementId]) -> Result<Vec<Option<usize>>> {
        Ok(vec![None; ids.len()])
    }

    /// The children for each of `spans`, in the same order. A vanished parent has none.
    ///
    /// For a slow app the answer may end early, after at least one span and one child of each.
    fn children(&mut self, spans: &[Span]) -> Result<Vec<Children>>;

    /// Fills in `details` where `nodes` still lack them.
    fn complete(&mut self, nodes: &mut [&mut Node], details: Details) -> Result<()>;

    /// The element as it is now, with every detail, or `None` if it is gone.
    ///
    /// The id may come from an earlier look. A back end that has to find it again by its
    /// description answers `AMBIGUOUS_TARGET` rather than guess between twins.
    fn node(&mut self, id: &ElementId) -> Result<Option<Node>>;

    /// Whether the element is there now and not hidden. Asked right before a press, so the answer
    /// should be no older than one round trip.
    fn is_shown(&mut self, id: &ElementId) -> Result<bool> {
        Ok(self.node(id)?.is_some_and(|node| node.visibility != Visibility::Hidden))
    }

    /// Whether the element has the keyboard focus now. Asked between keys.
    fn has_focus(&mut self, id: &ElementId) -> Result<bool> {
        Ok(self.node(id)?.is_some_and(|node| node.is(States::FOCUSED)))
    }

    /// The element that last told of taking the focus, while [`Tree::watch`] listened. It finds a
    /// cell's editor in toolkits that leave that out of their trees.
    fn announced_focus(&mut self) -> Result<Option<ElementId>> {
        Ok(None)
    }

    /// The element's ancestors with their bounds, from its parent up to a window.
    fn ancestors(&mut self, id: &ElementId) -> Result<Vec<Node>>;

    /// The index of the child of `parent` at `point`, to find what a long list has scrolled to.
    fn child_index_at(&mut self, parent: &ElementId, point: Point) -> Result<Option<usize>>;

    /// The element's index among its siblings, to guess how far to scroll where the back end cannot
    /// [`Action::ScrollIntoView`].
    fn index_in_parent(&mut self, _id: &ElementId) -> Result<Option<usize>> {
        Ok(None)
    }

    /// How long the app may hold a change back before its tree shows it, as browsers do.
    fn event_delay(&self) -> Duration {
        Duration::ZERO
    }

    /// What is at `point` in this window.
    fn hit(&mut self, point: Point) -> Result<Hit>;

    /// The element's text, up to `limit` characters; `None` if it has none or it is a password.
    fn text(&mut self, id: &ElementId, limit: usize) -> Result<Option<String>>;

    /// The element's whole text as it is now, with its selection; `None` if it has none or it is a
    /// password.
    fn document(&mut self, id: &ElementId) -> Result<Option<Document>> {
        let text = self.text(id, Document::MOST_CHARACTERS)?;
        Ok(text.map(|text| Document::from_utf16(&text, None)))
    }

    /// The shape of a table or list as it is now. `None` if the app gives no cells by row and
    /// column; the caller then takes the element's children for its rows.
    fn grid(&mut self, _id: &ElementId) -> Result<Option<Grid>> {
        Ok(None)
    }

    /// The cells in `columns` of each of `rows` of a [`WindowTree::grid`] as they are now, whether
    /// they show or not. For a slow app the answer may end early, after at least one row.
    fn cells(
        &mut self,
        _table: &ElementId,
        _rows: &[usize],
        _columns: Range<usize>,
    ) -> Result<Vec<Vec<Cell>>> {
        Err(Error::unsupported("The app gives no cells by row and column."))
    }

    /// Dismisses the notification `node`, where that is an action of its own and not a button.
    fn dismiss(&mut self, _node: &Node) -> Result<Performed> {
        Err(Error::unsupported("The notification has no action that dismisses it."))
    }

    /// Hands `action` to the app. Returns soon even if the app's handler runs a modal dialog.
    ///
    /// `ACTION_NOT_SUPPORTED` promises that nothing happened, so the caller may try another route.
    fn perform(&mut self, node: &Node, action: &Action) -> Result<Performed>;
}
