//! The processes that started this one.

use super::table::Table;

/// More than any real chain has. Reused ids can make a ring.
const DEEPEST: usize = 32;

/// A process above this one.
#[derive(Clone, Debug)]
pub struct Ancestor {
    /// Its program's path, or its name where the system keeps the path from us.
    pub program: String,
    /// Its arguments, if the system tells.
    pub arguments: Vec<String>,
}

/// This process's parent, that one's parent and so on, each read when it is asked for.
pub fn ancestors() -> impl Iterator<Item = Ancestor> {
    let own = std::process::id();
    let mut child = Table::of(own).ok().and_then(|table| table.birth(own));
    let next = move || {
        let (parent, child_began) = child.take()?;
        let (pid, table) = (parent?, Table::of(parent?).ok()?);
        // A younger process only has the id of a parent that is gone.
        child = Some(table.birth(pid).filter(|(_, began)| *began <= child_began)?);
        let row = table.rows().pop()?;
        let program = row.program.map_or(row.name, |path| path.to_string_lossy().into_owned());
        Some(Ancestor { program, arguments: table.arguments(pid) })
    };
    std::iter::from_fn(next).take(DEEPEST)
}
