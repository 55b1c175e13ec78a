//! One element of an accessibility tree.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Rect, Role};

/// A back end's name for one live element. Only that back end looks inside.
///
/// It is the same in every read for as long as the element lives, and never names another element
/// of the same process. Position and value are no part of it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ElementId(pub Arc<str>);

bitflags::bitflags! {
    /// What an element is and can do now.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
    pub struct States: u32 {
        /// It takes no input.
        const DISABLED = 1;
        /// It has the keyboard focus within its window.
        const FOCUSED = 1 << 1;
        /// It can take the keyboard focus.
        const FOCUSABLE = 1 << 2;
        /// It can be toggled.
        const CHECKABLE = 1 << 3;
        /// It is on.
        const CHECKED = 1 << 4;
        /// It is neither on nor off.
        const MIXED = 1 << 5;
        /// It can be selected.
        const SELECTABLE = 1 << 6;
        /// It is selected.
        const SELECTED = 1 << 7;
        /// It can be expanded and collapsed.
        const EXPANDABLE = 1 << 8;
        /// It is expanded.
        const EXPANDED = 1 << 9;
        /// Its text can be changed.
        const EDITABLE = 1 << 10;
        /// Its text is a secret, which a back end never reads.
        const PASSWORD = 1 << 11;
        /// Its text may have line breaks.
        const MULTILINE = 1 << 12;
        /// It has an action of its own. This keeps a nameless wrapper in the snapshot.
        const INVOKABLE = 1 << 13;
        /// It scrolls and clips its content.
        const SCROLLABLE = 1 << 14;
        /// It is a scroll bar or slider that runs from top to bottom.
        const VERTICAL = 1 << 15;
        /// The app rejects its value.
        const INVALID = 1 << 16;
    }
}

/// Whether an element is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Visibility {
    /// Drawn, as far as the app says. Its bounds may still lie outside its container.
    Shown,
    /// Not drawn. Toolkits do not tell a scrolled-out element from one on a hidden tab or in a
    /// closed menu; the tree's reader decides that from its ancestors.
    Offscreen,
    /// Switched off by the app.
    Hidden,
}

/// The value and limits of a slider, spin button, scroll bar or progress bar.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Range {
    /// The least value.
    pub min: f64,
    /// The greatest value.
    pub max: f64,
    /// The value now.
    pub now: f64,
}

/// An element as it was when read.
///
/// The fields from `bounds` on may cost further calls, so a back end may leave them unset until
/// [`crate::backend::WindowTree::complete`] asks for them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Node {
    /// Which element it is.
    pub id: ElementId,
    /// What kind it is.
    pub role: Role,
    /// What a person would call it: its own text, or that of its label.
    pub name: String,
    /// Its states.
    pub states: States,
    /// Whether it is drawn.
    pub visibility: Visibility,
    /// How many children it has, where that is known without asking for them.
    pub child_count: Option<usize>,
    /// Its place on the desktop, unclipped; `None` if it has none.
    pub bounds: Option<Rect>,
    /// Its text or chosen option, up to [`Node::VALUE_LIMIT`] characters; `None` for a password.
    pub value: Option<String>,
    /// Its numeric value.
    pub range: Option<Range>,
    /// The id that its developer gave it; may be empty.
    pub automation_id: String,
}

impl Node {
    /// How many characters of a value a tree read fetches.
    pub const VALUE_LIMIT: usize = 1000;

    /// A shown, enabled element with nothing else known.
    pub fn new(id: ElementId, role: Role, name: impl Into<String>) -> Self {
        Self {
            id,
            role,
            name: name.into(),
            states: States::empty(),
            visibility: Visibility::Shown,
            child_count: None,
            bounds: None,
            value: None,
            range: None,
            automation_id: String::new(),
        }
    }

    /// Whether it has all of `states`.
    pub fn is(&self, states: States) -> bool {
        self.states.contains(states)
    }
}
