//! The item in the menu bar.

use std::cell::OnceCell;

use deskrein_core::backend::{Tray, TrayItem};
use deskrein_panel::icon;
use deskrein_panel::text::plain_row;
use objc2::rc::Retained;
use objc2::{MainThreadMarker, sel};
use objc2_app_kit::{
    NSControlStateValueOn, NSMenu, NSMenuItem, NSSquareStatusItemLength, NSStatusBar, NSStatusItem,
};
use objc2_foundation::NSString;

use super::{picture, target};
use crate::rules::geometry::FINE;

/// In points.
const ICON_SIDE: i32 = 18;
const LONGEST_LABEL: usize = 90;

thread_local! {
    /// The bar does not retain its items.
    static ITEM: OnceCell<Retained<NSStatusItem>> = const { OnceCell::new() };
}

fn entry(entry: &TrayItem, main: MainThreadMarker) -> Retained<NSMenuItem> {
    let item = NSMenuItem::new(main);
    let title = match entry {
        TrayItem::Separator => return NSMenuItem::separatorItem(main),
        TrayItem::Label(label) => {
            item.setEnabled(false);
            label
        }
        TrayItem::Menu(label, entries) => {
            item.setSubmenu(Some(&menu(entries, main)));
            label
        }
        TrayItem::Command { id, label, checked } => {
            if *checked == Some(true) {
                item.setState(NSControlStateValueOn);
            }
            // SAFETY: the target outlives the item and has this action, which expects a string.
            unsafe {
                item.setRepresentedObject(Some(&NSString::from_str(id)));
                item.setTarget(target::get(main).as_deref());
                item.setAction(Some(sel!(choose:)));
            }
            label
        }
    };
    item.setTitle(&NSString::from_str(&plain_row(title, LONGEST_LABEL)));
    item
}

fn menu(entries: &[TrayItem], main: MainThreadMarker) -> Retained<NSMenu> {
    let menu = NSMenu::new(main);
    menu.setAutoenablesItems(false);
    entries.iter().for_each(|it| menu.addItem(&entry(it, main)));
    menu
}

pub fn show(tray: &Tray, main: MainThreadMarker) {
    let new = || NSStatusBar::systemStatusBar().statusItemWithLength(NSSquareStatusItemLength);
    let item = ITEM.with(|item| item.get_or_init(new).clone());
    if let Some(button) = item.button(main) {
        button.setImage(picture(&icon(tray.state, ICON_SIDE * FINE)).ok().as_deref());
        button.setToolTip(Some(&NSString::from_str(&tray.tooltip)));
    }
    item.setMenu(Some(&menu(&tray.menu, main)));
}
