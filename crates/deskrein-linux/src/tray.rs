//! The tray icon, as a StatusNotifierItem. It appears whenever the desktop has a tray.

use std::sync::OnceLock;

use deskrein_core::backend::{PanelEvent, PanelEvents, Tray, TrayItem};
use deskrein_panel::icon;
use deskrein_panel::text::plain;
use ksni::TrayMethods;
use ksni::menu::{CheckmarkItem, MenuItem, StandardItem, SubMenu};
use tokio::sync::watch;

pub(crate) struct StatusItem {
    events: PanelEvents,
    /// Dropping it takes the icon away.
    latest: OnceLock<watch::Sender<Tray>>,
}

impl StatusItem {
    pub fn new(events: PanelEvents) -> Self {
        Self { events, latest: OnceLock::new() }
    }

    pub fn set(&self, tray: &Tray) {
        let latest = self.latest.get_or_init(|| {
            let (latest, changes) = watch::channel(tray.clone());
            if let Ok(runtime) = crate::atspi::runtime() {
                runtime.spawn(serve(self.events.clone(), changes));
            }
            latest
        });
        latest.send_if_modified(|last| std::mem::replace(last, tray.clone()) != *tray);
    }
}

async fn serve(events: PanelEvents, mut changes: watch::Receiver<Tray>) {
    let item = Item { tray: changes.borrow_and_update().clone(), events };
    // With no session bus there is no tray.
    let Ok(handle) = item.disable_dbus_name(true).assume_sni_available(true).spawn().await else {
        return;
    };
    while changes.changed().await.is_ok() {
        let tray = changes.borrow_and_update().clone();
        handle.update(|item| item.tray = tray).await;
    }
    handle.shutdown().await;
}

struct Item {
    tray: Tray,
    events: PanelEvents,
}

fn entries(items: &[TrayItem]) -> Vec<MenuItem<Item>> {
    // One underscore would mark an access key.
    let shown = |label: &str| plain(label, 100).replace('_', "__");
    let entry = |item: &TrayItem| match item {
        TrayItem::Separator => MenuItem::Separator,
        TrayItem::Label(label) => {
            StandardItem { label: shown(label), enabled: false, ..Default::default() }.into()
        }
        TrayItem::Menu(label, items) => {
            let (label, enabled) = (shown(label), !items.is_empty());
            SubMenu { label, enabled, submenu: entries(items), ..Default::default() }.into()
        }
        TrayItem::Command { id, label, checked } => {
            let (id, label) = (id.clone(), shown(label));
            let activate =
                Box::new(move |item: &mut Item| (item.events)(PanelEvent::Chosen(id.clone())));
            match *checked {
                Some(checked) => {
                    CheckmarkItem { label, checked, activate, ..Default::default() }.into()
                }
                None => StandardItem { label, activate, ..Default::default() }.into(),
            }
        }
    };
    items.iter().map(entry).collect()
}

impl ksni::Tray for Item {
    const MENU_ON_ACTIVATE: bool = true;

    fn id(&self) -> String {
        "deskrein".into()
    }

    fn title(&self) -> String {
        self.id()
    }

    fn icon_pixmap(&self) -> Vec<ksni::Icon> {
        let sized = |side| {
            let data = icon(self.tray.state, side).straight().flatten().collect();
            ksni::Icon { width: side, height: side, data }
        };
        [22, 44].map(sized).into()
    }

    fn tool_tip(&self) -> ksni::ToolTip {
        // Unlike the description, the title is not markup.
        ksni::ToolTip { title: plain(&self.tray.tooltip, 120), ..Default::default() }
    }

    fn menu(&self) -> Vec<MenuItem<Self>> {
        entries(&self.tray.menu)
    }
}
