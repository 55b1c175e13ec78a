//! The menu bar, status items and the Dock.

use std::time::Duration;

use deskrein_core::backend::{Icon, Menu, Performed, Shelf};
use deskrein_core::text::quote_start;
use deskrein_core::{Cancel, Code, ElementId, Error, Node, Result, Window, comes_true};

use super::operate::performed;
use super::{Peer, Registry, read};
use crate::rules::apps::short_name;
use crate::rules::faults::unless_gone;
use crate::rules::windows::DOCK;
use crate::system::ax::{Element, Outcome};
use crate::system::{at_once, process, refused, session};

/// How long an app gets to say whether it has status items.
const PATIENCE: Duration = Duration::from_millis(250);
/// How long an icon's menu may take to open.
const OPENING: Duration = Duration::from_secs(2);

/// A menu bar, which is read and chosen from while it is closed, or the open menu of an icon.
struct Menus {
    peer: Peer,
    registry: Registry,
    top: Element,
    is_open: bool,
}

impl Menus {
    fn entries(&self, parent: Option<&Node>) -> Outcome<Vec<Node>> {
        let menu = match parent {
            Some(parent) => self.registry.element(&parent.id)?.child("AXMenu")?,
            None => Some(self.top.clone()),
        };
        let entry = |item: &Element| {
            Ok(read::facts(item)?
                .menu_item(self.registry.id(item), item.child("AXMenu")?.is_some()))
        };
        let items = menu.map(|menu| menu.children()).transpose()?.unwrap_or_default();
        items
            .iter()
            .filter_map(|item| unless_gone(entry(item)).map(Option::flatten).transpose())
            .collect()
    }
}

impl Menu for Menus {
    fn items(&mut self, parent: Option<&Node>) -> Result<Vec<Node>> {
        self.peer.read(self.entries(parent))
    }

    fn choose(&mut self, item: &Node) -> Result<Performed> {
        if !self.peer.perform(&self.peer.read(self.registry.element(&item.id))?, "AXPress")? {
            return Err(Error::unsupported(
                "The menu item cannot be chosen through accessibility.",
            ));
        }
        self.is_open = false;
        Ok(performed("AXPress"))
    }
}

impl Drop for Menus {
    fn drop(&mut self) {
        if self.is_open {
            let _ = self.top.perform("AXCancel");
        }
    }
}

pub fn bar(window: &Window, registry: &Registry) -> Result<Option<Box<dyn Menu>>> {
    let peer = Peer::of(window);
    let Some(top) = peer.read(Element::app(window.pid).element("AXMenuBar"))? else {
        return Ok(None);
    };
    Ok(Some(Box::new(Menus { peer, registry: registry.clone(), top, is_open: false })))
}

fn icon(item: &Element, app: String, pid: u32, registry: &Registry) -> Outcome<Icon> {
    let names = item.get_all(["AXTitle", "AXDescription", "AXHelp"])?.map(|name| name.string());
    let name =
        names.into_iter().find(|name| !name.trim().is_empty()).unwrap_or_else(|| app.clone());
    Ok(Icon { id: registry.id(item).0.to_string(), name, app, pid })
}

fn status_items(pid: u32, registry: &Registry) -> Outcome<Vec<Icon>> {
    let bar = Element::app(pid).within(PATIENCE, |app| app.element("AXExtrasMenuBar"))?;
    let items = bar.map(|bar| bar.children()).transpose()?.unwrap_or_default();
    items.iter().map(|item| icon(item, process::running(pid).name, pid, registry)).collect()
}

fn dock_items(dock: u32, registry: &Registry) -> Outcome<Vec<Icon>> {
    let running: Vec<_> = process::with_interface().into_iter().map(process::running).collect();
    let (list, mut icons) = (Element::app(dock).child("AXList")?, Vec::new());
    for item in list.map(|list| list.children()).transpose()?.unwrap_or_default() {
        let [subrole, url] = item.get_all(["AXSubrole", "AXURL"])?;
        let app = match subrole.string().as_str() {
            "AXApplicationDockItem" => url.path().as_deref().map(short_name).unwrap_or_default(),
            "AXFolderDockItem" | "AXTrashDockItem" => "Finder".into(),
            // A minimised window shows its title, and nothing tells whose it is.
            _ => continue,
        };
        let pid = running.iter().find(|it| it.name == app).map_or(0, |it| it.pid);
        icons.push(icon(&item, app, pid, registry)?);
    }
    Ok(icons)
}

pub fn icons(shelf: Shelf, registry: &Registry) -> Result<Vec<Icon>> {
    session::check_trusted()?;
    match shelf {
        Shelf::Tray => {
            let each = at_once(&process::with_interface(), |pid| status_items(*pid, registry));
            // Many helpers serve no tree, and a frozen app's menu could not be opened.
            Ok(each.into_iter().flatten().flatten().collect())
        }
        Shelf::Dock => {
            let dock = process::with_bundle_id(DOCK).ok_or_else(|| refused("name the Dock"))?;
            Peer("Dock".into()).read(dock_items(dock, registry))
        }
    }
}

/// Opens the menu, since many are filled in only then.
pub fn of_icon(icon: &Icon, registry: &Registry, cancel: &Cancel) -> Result<Box<dyn Menu>> {
    let (peer, name) = (Peer(icon.app.clone()), quote_start(&icon.name, 60));
    let item = peer.read(registry.element(&ElementId(icon.id.as_str().into())))?;
    let action = if peer.read(item.role())? == "AXDockItem" { "AXShowMenu" } else { "AXPress" };
    if !peer.perform(&item, action)? {
        return Err(Error::unsupported(format!("The icon {name} offers no menu.")));
    }
    let mut top = None;
    comes_true(OPENING, || {
        top = item.child("AXMenu").ok().flatten();
        top.is_some() || cancel.check().is_err()
    });
    let menu = top.map(|top| Menus { peer, registry: registry.clone(), top, is_open: true });
    cancel.check().map_err(Error::after_sending)?;
    let message = format!(
        "The icon {name} was pressed and opened no menu. It may show a window: take a Snapshot."
    );
    Ok(Box::new(menu.ok_or(Error::new(Code::ActionFailed, message))?))
}
