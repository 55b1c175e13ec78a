//! The page as a tree of roles and names, with its frames in their places.

use std::sync::Arc;
use std::time::Duration;

use deskrein_core::{Code, ElementId, Node, Range, Result, Role, States};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Element, Page, World};

/// How long a frame may take, so that a frozen advertisement holds up nothing else.
pub(super) const FRAME_PATIENCE: Duration = Duration::from_secs(3);
pub(super) const MOST_FRAMES: usize = 30;

/// As `js/tree.js` writes it: depth, role, name, number, states, value, caption.
pub(super) type RawRow = (usize, String, String, u64, String, Value, u32);

#[derive(Default, Deserialize)]
struct RawTree {
    url: String,
    title: String,
    rows: Vec<RawRow>,
    cut: bool,
    near: bool,
}

#[derive(Clone)]
pub(crate) struct Row {
    pub depth: usize,
    pub node: Node,
    /// For text, the element that holds it.
    pub element: Element,
    pub caption: u32,
    pub takes_ref: bool,
    pub remark: Option<String>,
}

#[derive(Default)]
pub(crate) struct Tree {
    pub url: String,
    pub title: String,
    pub rows: Vec<Row>,
    /// Whether the page's budget of rows or time ran out.
    pub cut: bool,
    /// Whether only what is near the viewport was read.
    pub near: bool,
    frames: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reading {
    Whole,
    /// Quick, to be compared with another.
    ForChanges,
}

fn states(letters: &str) -> States {
    let state = |letter| match letter {
        'c' => States::CHECKED,
        'd' => States::DISABLED,
        'e' => States::EDITABLE,
        'f' => States::FOCUSED,
        'i' => States::INVALID,
        'k' => States::CHECKABLE,
        'm' => States::MIXED,
        'o' => States::EXPANDED,
        'p' => States::PASSWORD,
        's' => States::SELECTED,
        'x' => States::EXPANDABLE,
        _ => States::empty(),
    };
    letters.chars().map(state).collect()
}

impl Row {
    pub(super) fn new(
        world: &Arc<World>,
        (depth, role, name, number, letters, value, caption): RawRow,
    ) -> Self {
        let role =
            Role::ALL.iter().copied().find(|known| known.name() == role).unwrap_or(Role::Generic);
        let mut node = Node::new(ElementId(Arc::default()), role, name);
        node.states = states(&letters);
        match value {
            Value::String(text) => node.value = Some(text),
            Value::Array(numbers) => {
                let [min, max, now] =
                    [0, 1, 2].map(|at| numbers.get(at).and_then(Value::as_f64).unwrap_or_default());
                node.range = Some(Range { min, max, now });
            }
            _ => {}
        }
        // The options of a <select>, which have no caption, are chosen by their text.
        let takes_ref = role != Role::Text && (role != Role::Option || caption != 0);
        Self {
            depth,
            node,
            element: Element { world: world.clone(), number },
            caption,
            takes_ref,
            remark: None,
        }
    }
}

impl Page<'_> {
    /// The tree of `root`, or of the whole page.
    pub fn tree(&self, root: Option<&Element>, reading: Reading) -> Result<Tree> {
        self.steadily(|| {
            let world = root.map_or_else(|| self.top(), |root| Ok(root.world.clone()))?;
            let mut tree = Tree::default();
            self.read_into(&mut tree, &world, root.map(|root| root.number), 0, reading)?;
            Ok(tree)
        })
    }

    fn read_into(
        &self,
        tree: &mut Tree,
        world: &Arc<World>,
        root: Option<u64>,
        depth: usize,
        reading: Reading,
    ) -> Result<()> {
        if reading == Reading::Whole {
            self.open_closed_roots(world)?;
        }
        let raw: RawTree =
            self.invoke(world, "tree", json!([root, reading == Reading::ForChanges]))?;
        match tree.rows.last_mut() {
            None => (tree.url, tree.title) = (raw.url, raw.title),
            Some(frame) if frame.node.name.is_empty() => frame.node.name = raw.title,
            Some(_) => {}
        }
        (tree.cut, tree.near) = (tree.cut | raw.cut, tree.near | raw.near);
        for raw in raw.rows {
            let mut row = Row::new(world, raw);
            row.depth += depth;
            let (at, below) = (tree.rows.len(), row.depth + 1);
            let frame = (row.node.role == Role::Document).then(|| row.element.clone());
            tree.rows.push(row);
            let Some(frame) = frame else { continue };
            tree.frames += 1;
            if tree.frames > MOST_FRAMES {
                tree.rows[at].remark = Some("[not read: pass its ref as selector]".into());
                continue;
            }
            let read = || self.read_into(tree, &self.inside(&frame)?, None, below, reading);
            if let Err(error) = self.briefly(FRAME_PATIENCE, read) {
                self.visit.cancel.check()?;
                self.check_free()?;
                tree.rows[at].remark = Some(match error.code {
                    Code::PolicyDenied => format!("[no tree: {error}]"),
                    Code::Timeout => "[no tree: the frame does not answer]".into(),
                    _ => "[no tree: the frame is still loading]".into(),
                });
            }
        }
        Ok(())
    }
}
