//! The items of standard controls, read by messages.

use std::ops::Range;
use std::time::Instant;

use deskrein_core::{Node, Point, Result, Role, States, Visibility};
use windows::Win32::Foundation::RECT;
use windows::Win32::UI::Controls::*;
use windows::Win32::UI::WindowsAndMessaging::*;

use super::messages::{Remote, number, on_desktop, send, send_with};
use super::{Element, controls, page_of};
use crate::catalog::{Found, Page};
use crate::rules::controls::Control;
use crate::rules::text::{from_wide, without_mnemonic};
use crate::rules::unnamed_node;
use crate::system::hwnd::Hwnd;

/// No more siblings of a tree item are counted, since each costs a message.
const MOST_BRANCHES: usize = 20_000;

#[derive(Clone, Copy)]
pub struct Item {
    pub control: Hwnd,
    pub place: Place,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Index(usize),
    /// A row and column of a list view.
    Cell(usize, usize),
    /// An `HTREEITEM`. It is a pointer that the control follows, so it must be fresh.
    Branch(isize),
}

/// An item's text, by a list or combo box's messages for its length and for the text.
pub fn string(control: Hwnd, length: u32, text: u32, index: usize) -> Result<Option<String>> {
    let Some(length) = number(control, length, index, 0)? else { return Ok(None) };
    // The message states no size, and the item may be replaced by a longer one meanwhile.
    let mut units = vec![0u16; length + 0x8000];
    // SAFETY: the buffer holds the text with much to spare.
    let copied = unsafe { send_with(control, text, index, units.as_mut_ptr() as isize) }?;
    Ok((copied >= 0).then(|| from_wide(&units)))
}

fn count(control: Hwnd) -> Result<usize> {
    let message = match controls::kind(control) {
        Control::ListBox { .. } => LB_GETCOUNT,
        Control::ComboBox { .. } => CB_GETCOUNT,
        Control::ListView => LVM_GETITEMCOUNT,
        Control::Tabs => TCM_GETITEMCOUNT,
        Control::StatusBar => SB_GETPARTS,
        _ => return Ok(0),
    };
    Ok(number(control, message, 0, 0)?.unwrap_or(0))
}

/// How many items a list box or list view has, and which is the first that shows.
pub fn extent(control: Hwnd) -> Result<Option<(usize, usize)>> {
    let top = match controls::kind(control) {
        Control::ListBox { .. } => LB_GETTOPINDEX,
        Control::ListView => LVM_GETTOPINDEX,
        _ => return Ok(None),
    };
    Ok(Some((count(control)?, number(control, top, 0, 0)?.unwrap_or(0))))
}

fn branches(tree: Hwnd, parent: Option<isize>) -> Result<Vec<Item>> {
    let step = |relation: u32, from| send(tree, TVM_GETNEXTITEM, relation as usize, from);
    let mut next = parent.map_or_else(|| step(TVGN_ROOT, 0), |parent| step(TVGN_CHILD, parent))?;
    let mut all = Vec::new();
    while next != 0 && all.len() < MOST_BRANCHES {
        all.push(Item { control: tree, place: Place::Branch(next) });
        next = step(TVGN_NEXT, next)?;
    }
    Ok(all)
}

fn page_of_branches(
    tree: Hwnd,
    parent: Option<isize>,
    range: Range<usize>,
    until: Instant,
) -> Result<Page<Element>> {
    let all = branches(tree, parent)?;
    page_of(all.len(), range, until, |index| all[index].read())
}

pub fn of_control(control: Hwnd, range: Range<usize>, until: Instant) -> Result<Page<Element>> {
    if controls::kind(control) == Control::TreeView {
        return page_of_branches(control, None, range, until);
    }
    page_of(count(control)?, range, until, |index| {
        Item { control, place: Place::Index(index) }.read()
    })
}

pub fn index_at(control: Hwnd, point: Point) -> Result<Option<usize>> {
    let (total, first) = match controls::kind(control) {
        Control::TreeView => return branch_at(control, None, point),
        Control::Tabs | Control::StatusBar => (count(control)?, 0),
        _ => extent(control)?.unwrap_or_default(),
    };
    for index in (first..total).take(500) {
        let item = Item { control, place: Place::Index(index) }.read()?;
        if item.and_then(|item| item.node.bounds).is_some_and(|bounds| bounds.contains(point)) {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

/// Which child of `parent` is the item at `point`, or holds it.
fn branch_at(tree: Hwnd, parent: Option<isize>, point: Point) -> Result<Option<usize>> {
    let Some(remote) = Remote::new(tree) else { return Ok(None) };
    let (client, mut probe) = (tree.client(), TVHITTESTINFO::default());
    let own = |along: i32| (f64::from(along) / tree.stretch()) as i32;
    (probe.pt.x, probe.pt.y) = (own(point.x - client.left), own(point.y - client.top));
    let mut item = remote.send(TVM_HITTEST, 0, probe)?.0;
    while item != 0 {
        let above = send(tree, TVM_GETNEXTITEM, TVGN_PARENT as usize, item)?;
        if above == parent.unwrap_or(0) {
            return Ok(branches(tree, parent)?
                .iter()
                .position(|it| it.place == Place::Branch(item)));
        }
        item = above;
    }
    Ok(None)
}

fn selectable(role: Role, name: &str, selected: bool) -> Node {
    let mut node = unnamed_node(role, name);
    node.states = if selected { States::SELECTABLE | States::SELECTED } else { States::SELECTABLE };
    node.child_count = Some(0);
    node
}

impl Item {
    pub fn children(self, range: Range<usize>, until: Instant) -> Result<Page<Element>> {
        match self.place {
            Place::Branch(item) => page_of_branches(self.control, Some(item), range, until),
            Place::Index(row) => {
                page_of(self.columns()?.saturating_sub(1), range, until, |column| {
                    Self { place: Place::Cell(row, column + 1), ..self }.read()
                })
            }
            Place::Cell(..) => Ok(Page::default()),
        }
    }

    pub fn child_index_at(self, point: Point) -> Result<Option<usize>> {
        match self.place {
            Place::Branch(item) => branch_at(self.control, Some(item), point),
            _ => Ok(None),
        }
    }

    /// How many columns its list view shows.
    pub fn columns(self) -> Result<usize> {
        let report = controls::kind(self.control) == Control::ListView
            && self.control.style() & LVS_TYPEMASK == LVS_REPORT;
        let header = if report {
            Hwnd::numbered(send(self.control, LVM_GETHEADER, 0, 0)? as i32)
        } else {
            None
        };
        Ok(header.map_or(Ok(None), |header| number(header, HDM_GETITEMCOUNT, 0, 0))?.unwrap_or(0))
    }

    pub fn read(self) -> Result<Option<Found<Element>>> {
        let control = self.control;
        let node = match (controls::kind(control), self.place) {
            (Control::ListBox { strings, .. }, Place::Index(index)) => {
                list_box_item(control, index, strings)?
            }
            (Control::ComboBox { strings, .. }, Place::Index(index)) => {
                option(control, index, strings)?
            }
            (kind, place) => match (Remote::new(control), kind, place) {
                (Some(remote), _, Place::Branch(item)) => branch(&remote, item)?,
                (Some(remote), _, Place::Cell(row, column)) => {
                    self.list_view_item(&remote, row, column)?
                }
                (Some(remote), Control::ListView, Place::Index(row)) => {
                    self.list_view_item(&remote, row, 0)?
                }
                (Some(remote), Control::Tabs, Place::Index(index)) => self.tab(&remote, index)?,
                (Some(remote), Control::StatusBar, Place::Index(index)) => {
                    self.status_part(&remote, index)?
                }
                _ => None,
            },
        };
        Ok(node.map(|(mut node, bounds)| {
            node.bounds = node.bounds.or_else(|| on_desktop(control, bounds?));
            if node.bounds.is_none() {
                node.visibility = Visibility::Offscreen;
            }
            node.states.set(States::DISABLED, !control.is_enabled());
            // Without a key it is found anew through its parent before each use, and so stays fresh.
            Found { element: Element::Item(self), key: None, node, index: 0 }
        }))
    }

    fn list_view_item(self, remote: &Remote, row: usize, column: usize) -> Result<Option<Drawn>> {
        let mut item = LVITEMW { iItem: row as i32, iSubItem: column as i32, ..Default::default() };
        (item.mask, item.stateMask) = (LVIF_TEXT | LVIF_STATE, LIST_VIEW_ITEM_STATE_FLAGS(!0));
        (item.pszText, item.cchTextMax) = (remote.text_place(), Remote::TEXT_LENGTH);
        let (1.., item) = remote.send(LVM_GETITEMW, 0, item)? else { return Ok(None) };
        let mut node = selectable(
            Role::ListItem,
            &remote.text(item.pszText),
            item.state.0 & LVIS_SELECTED.0 != 0,
        );
        let label = RECT { left: LVIR_LABEL as i32, top: column as i32, ..Default::default() };
        let (placed, bounds) = remote.send(
            if column == 0 { LVM_GETITEMRECT } else { LVM_GETSUBITEMRECT },
            row,
            label,
        )?;
        if column > 0 {
            (node.role, node.states) = (Role::Text, States::empty());
        } else {
            node.child_count = Some(self.columns()?.saturating_sub(1));
            // With check boxes, the state image is 1 for an empty box and 2 for a ticked one.
            let boxes = send(self.control, LVM_GETEXTENDEDLISTVIEWSTYLE, 0, 0)? as u32
                & LVS_EX_CHECKBOXES
                != 0;
            node.states.set(States::CHECKABLE, boxes);
            node.states.set(States::CHECKED, boxes && item.state.0 >> 12 & 0xf == 2);
        }
        Ok(Some((node, (placed != 0).then_some(bounds))))
    }

    fn tab(self, remote: &Remote, index: usize) -> Result<Option<Drawn>> {
        let (place, length) = (remote.text_place(), Remote::TEXT_LENGTH);
        let item =
            TCITEMW { mask: TCIF_TEXT, pszText: place, cchTextMax: length, ..Default::default() };
        let (1.., item) = remote.send(TCM_GETITEMW, index, item)? else { return Ok(None) };
        let selected = number(self.control, TCM_GETCURSEL, 0, 0)? == Some(index);
        let node = selectable(Role::Tab, &without_mnemonic(&remote.text(item.pszText)), selected);
        Ok(Some((node, Some(remote.send(TCM_GETITEMRECT, index, RECT::default())?.1))))
    }

    fn status_part(self, remote: &Remote, index: usize) -> Result<Option<Drawn>> {
        // The message for the text states no size. The upper half tells of a part drawn by its app.
        let about = send(self.control, SB_GETTEXTLENGTHW, index, 0)? as u32;
        let mut node = unnamed_node(Role::Text, "");
        if about >> 16 & SBT_OWNERDRAW == 0
            && (1..Remote::TEXT_LENGTH as u32).contains(&(about & 0xffff))
        {
            send(self.control, SB_GETTEXTW, index, remote.text_place().0 as isize)?;
            node = unnamed_node(Role::Text, remote.text(remote.text_place()).trim());
        }
        node.child_count = Some(0);
        Ok(Some((node, Some(remote.send(SB_GETRECT, index, RECT::default())?.1))))
    }
}

/// An item, and its rectangle in its control's client area.
type Drawn = (Node, Option<RECT>);

fn list_box_rect(list: Hwnd, index: usize) -> Result<RECT> {
    let mut bounds = RECT::default();
    // SAFETY: the message writes one rectangle.
    unsafe { send_with(list, LB_GETITEMRECT, index, &raw mut bounds as isize) }?;
    Ok(bounds)
}

fn list_box_item(list: Hwnd, index: usize, strings: bool) -> Result<Option<Drawn>> {
    let name =
        if strings { string(list, LB_GETTEXTLEN, LB_GETTEXT, index)? } else { Some(String::new()) };
    let (Some(name), Some(selected)) = (name, number(list, LB_GETSEL, index, 0)?) else {
        return Ok(None);
    };
    Ok(Some((selectable(Role::ListItem, &name, selected > 0), Some(list_box_rect(list, index)?))))
}

fn option(combo: Hwnd, index: usize, strings: bool) -> Result<Option<Drawn>> {
    let name = if strings {
        string(combo, CB_GETLBTEXTLEN, CB_GETLBTEXT, index)?
    } else {
        Some(String::new())
    };
    let chosen = number(combo, CB_GETCURSEL, 0, 0)? == Some(index);
    // While the list is open it is a window of its own, whose items have a place.
    Ok(name.map(|name| (selectable(Role::Option, &name, chosen), None)))
}

fn branch(remote: &Remote, handle: isize) -> Result<Option<Drawn>> {
    let mut item = TVITEMW { hItem: HTREEITEM(handle), ..Default::default() };
    item.mask = TVIF_HANDLE | TVIF_TEXT | TVIF_STATE | TVIF_CHILDREN;
    item.stateMask = TREE_VIEW_ITEM_STATE_FLAGS(TVIS_SELECTED.0 | TVIS_EXPANDED.0);
    (item.pszText, item.cchTextMax) = (remote.text_place(), Remote::TEXT_LENGTH);
    let (1.., item) = remote.send(TVM_GETITEMW, 0, item)? else { return Ok(None) };
    let mut node =
        selectable(Role::TreeItem, &remote.text(item.pszText), item.state.0 & TVIS_SELECTED.0 != 0);
    if item.cChildren.0 != 0 {
        node.states |= States::EXPANDABLE;
        if item.state.0 & TVIS_EXPANDED.0 != 0 {
            (node.states, node.child_count) = (node.states | States::EXPANDED, None);
        }
    }
    // The rectangle goes in with the item's handle at its start.
    let asked =
        RECT { left: handle as i32, top: (handle as i64 >> 32) as i32, ..Default::default() };
    let (shows, bounds) = remote.send(TVM_GETITEMRECT, 1, asked)?;
    Ok(Some((node, (shows != 0).then_some(bounds))))
}
