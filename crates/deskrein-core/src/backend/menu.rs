use super::Performed;
use crate::{Node, Result};

/// A menu that the system hands over as data, so that no pointer is needed.
///
/// Dropping it closes whatever it had to open.
pub trait Menu {
    /// The items of the submenu of `parent`, or the top ones, in order and without separators.
    ///
    /// An item with a submenu is `EXPANDABLE`; `DISABLED`, `CHECKABLE` and `CHECKED` count too. A
    /// name has no mark for its access key. `parent` came from this menu, level by level.
    fn items(&mut self, parent: Option<&Node>) -> Result<Vec<Node>>;

    /// Runs the command of `item`. Returns soon even if that shows a modal dialog.
    fn choose(&mut self, item: &Node) -> Result<Performed>;
}

/// Where apps keep an icon with a menu.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shelf {
    /// The tray, the notification area, or the status items of the menu bar.
    Tray,
    /// The Dock.
    Dock,
}

/// An icon on a [`Shelf`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Icon {
    /// What the back end finds it by.
    pub id: String,
    /// What a person would call it: its title, else its tooltip, else its app.
    pub name: String,
    /// The short name of its app, as in [`crate::Window::app`].
    pub app: String,
    /// The process of that app, or 0 if it is unknown or does not run.
    pub pid: u32,
}
