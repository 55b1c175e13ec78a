//! Tools that see and operate windows.

use crate::tool::Declaration;

pub fn all() -> Vec<Declaration> {
    Vec::new()
}
