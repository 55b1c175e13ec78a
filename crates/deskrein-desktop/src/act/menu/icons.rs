//! The icons of the tray and the Dock, and their menus.

use deskrein_core::backend::{Details, Icon, Shelf};
use deskrein_core::text::{contains_caseless, quote_start};
use deskrein_core::{
    Code, Delivery, Error, Result, Role, Window, WindowId, WindowKind, WindowState,
};

use super::{Done, MenuRequest};
use crate::act::Act;
use crate::outline::Reach;
use crate::scene::{At, Scene};
use crate::target::{ElementTarget, Target};

/// The ids of a tray icon on Windows 11, and of the toolbar that holds them on Windows 10.
const TRAY_IDS: [&str; 3] = ["NotifyItemIcon", "SystemTrayIcon", "1504"];

fn listing(names: &[[&str; 2]]) -> String {
    let told = names.iter().map(|[name, _]| quote_start(name.trim(), 80));
    Some(told.collect::<Vec<_>>().join(", ")).filter(|all| !all.is_empty()).unwrap_or("none".into())
}

/// Which of these names and apps `wanted` means. A name is often a long tooltip, so part of one counts.
fn pick(names: &[[&str; 2]], wanted: &str) -> Result<usize> {
    let tests: [&dyn Fn(&str) -> bool; 2] =
        [&|name| name.trim().to_lowercase() == wanted.to_lowercase(), &|name| {
            contains_caseless(name, wanted)
        }];
    let matching = |test: &dyn Fn(&str) -> bool| -> Vec<usize> {
        (0..names.len()).filter(|&at| names[at].iter().any(|name| test(name))).collect()
    };
    let found = tests.into_iter().map(matching).find(|found| !found.is_empty()).unwrap_or_default();
    let (asked, all) = (quote_start(wanted, 80), listing(names));
    match found[..] {
        [only] => Ok(only),
        [] => Err(Error::new(Code::ElementNotFound, format!("No icon is {asked}. Icons: {all}."))),
        _ => Err(Error::new(Code::AmbiguousTarget, format!("Several icons are {asked}: {all}."))),
    }
}

/// What the gate judges and shows for an icon, which has no window.
fn stand_in(icon: &Icon) -> Window {
    Window {
        id: WindowId(0),
        title: icon.name.clone(),
        app: icon.app.clone(),
        pid: icon.pid,
        bounds: Window::UNPLACED,
        kind: WindowKind::Shell,
        state: WindowState::Normal,
        owner: None,
        modal: false,
        active: false,
        elsewhere: None,
        barred: None,
    }
}

impl Act<'_> {
    /// The path's first step names the icon.
    pub(super) fn use_icon_menu(&mut self, shelf: Shelf, request: &MenuRequest) -> Result<Done> {
        let (desktop, steps) = (self.desktop, &request.path.0);
        let icons = match desktop.backend.apps.icons(shelf, desktop.cancel) {
            Err(error) if error.code == Code::ActionNotSupported && shelf == Shelf::Tray => {
                return self.use_drawn_icon(request, error);
            }
            icons => icons?,
        };
        let names: Vec<_> = icons.iter().map(|icon| [&*icon.name, &*icon.app]).collect();
        let Some((first, rest)) = steps.split_first() else {
            return Ok(Done::Listed(
                format!("Icons: {}.", listing(&names)),
                Delivery::NotDelivered,
            ));
        };
        let icon = &icons[pick(&names, first)?];
        self.permit.aim(&stand_in(icon))?;
        self.begin(desktop.stack()?, Scene::default(), None)?;
        self.watch(&stand_in(icon));
        self.permit.take_turn()?;
        let mut menu = desktop.backend.apps.icon_menu(icon, desktop.cancel)?;
        self.use_handed(&mut *menu, rest, request.list)
    }

    /// Where icons are only buttons in the shell's windows, as on Windows.
    fn use_drawn_icon(&mut self, request: &MenuRequest, unsupported: Error) -> Result<Done> {
        let stack = self.desktop.stack()?;
        let is_shell = |w: &Window| w.kind == WindowKind::Shell && w.is_showing();
        // The hidden icons of Windows show in a window of the shell's process.
        let flyout = |w: &Window| w.active && stack.0.iter().any(|s| is_shell(s) && s.pid == w.pid);
        let shells: Vec<Window> =
            stack.0.iter().filter(|w| is_shell(w) || flyout(w)).cloned().collect();
        if shells.is_empty() {
            return Err(unsupported);
        }
        let mut scene = self.desktop.read_scene(&shells, Reach::VISIBLE)?.readable()?;
        let mut buttons = scene.elements();
        scene.complete(&buttons, Details::AUTOMATION_ID)?;
        let in_tray = |&(outline, index): &At| {
            let outline = &scene.outlines[outline];
            let mut line = [index].into_iter().chain(outline.above(index));
            let overflow =
                outline.window.kind != WindowKind::Shell && outline.window.title.is_empty();
            overflow || line.any(|it| TRAY_IDS.contains(&&*outline.entries[it].node.automation_id))
        };
        buttons.retain(|&at| {
            scene.entry(at).node.role == Role::Button && !scene.entry(at).name().trim().is_empty()
        });
        if buttons.iter().any(in_tray) {
            buttons.retain(in_tray);
        }
        let names: Vec<_> = buttons.iter().map(|&at| [scene.entry(at).name(), ""]).collect();
        let hidden = " Icons behind the taskbar's arrow count once that has been clicked.";
        let Some((first, rest)) = request.path.0.split_first() else {
            let text = format!("Icons: {}.{hidden}", listing(&names));
            return Ok(Done::Listed(text, Delivery::NotDelivered));
        };
        let (outline, index) = buttons[pick(&names, first)
            .map_err(|error| Error { message: error.message.clone() + hidden, ..error })?];
        let number = scene.outlines[outline].show(index, self.desktop.seen);
        self.use_context_menu(
            &Target::Element(ElementTarget::Ref(number, None)),
            rest,
            request.list,
        )
    }
}
