//! What Windows' numbers mean and what to do about them, apart from the calls that fetch them.

pub mod access;
pub mod clipboard;
pub mod controls;
pub mod coordinates;
pub mod keys;
pub mod launching;
pub mod moves;
pub mod msaa;
pub mod routes;
pub mod text;
pub mod uia;
pub mod windows;

use deskrein_core::{ElementId, Node, Role};

/// A node that has yet to get its id from the catalog.
pub fn unnamed_node(role: Role, name: &str) -> Node {
    Node::new(ElementId("".into()), role, text::start(name, Node::VALUE_LIMIT))
}
