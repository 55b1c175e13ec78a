//! Tools for commands, processes, the clipboard, notifications and web pages.

use crate::tool::Declaration;

pub fn all() -> Vec<Declaration> {
    Vec::new()
}
