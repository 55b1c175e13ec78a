//! Tools for files and the registry, and undoing their changes.

use crate::tool::Declaration;

pub fn all() -> Vec<Declaration> {
    Vec::new()
}
