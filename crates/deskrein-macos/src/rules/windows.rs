//! One list of windows from two sources. The window server has their order, place and number, and
//! never hangs. Only their apps know which are real, and their titles, states and sheets.

use std::collections::HashMap;

use deskrein_core::backend::Surface;
use deskrein_core::{Display, Rect, Window, WindowId, WindowKind, WindowState};

/// The level of the control host's indicator: above menus and the screensaver, and nobody else's.
pub const INDICATOR_LEVEL: i32 = 1007;
const MENU_LEVEL: i32 = 101;
/// The levels of the menu bar and of its status items.
const BAR_LEVELS: [i32; 2] = [24, 25];
/// Apps keep small helper windows about.
const LEAST_SIDE: i32 = 50;

pub const DOCK: &str = "com.apple.dock";
pub const NOTIFICATIONS: &str = "com.apple.notificationcenterui";
/// Their windows are as large as the screen and nearly all clear.
const SHELL: [&str; 3] = [DOCK, NOTIFICATIONS, "com.apple.WindowManager"];
/// It draws the inside of other apps' Open and Save panels.
const PANEL_SERVICE: &str = "com.apple.appkit.xpc.openAndSavePanelService";

/// A window as the window server has it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Drawn {
    pub id: u32,
    pub pid: u32,
    pub owner: String,
    /// `None` without the Screen Recording permission.
    pub title: Option<String>,
    pub level: i32,
    pub alpha: f64,
    pub bounds: Rect,
    pub on_screen: bool,
}

/// A window or sheet as its app tells of it. Apps do not tell of those on other Spaces.
#[derive(Clone, Debug, Default)]
pub struct Told {
    pub id: Option<u32>,
    pub subrole: String,
    pub title: String,
    pub bounds: Option<Rect>,
    pub minimized: bool,
    pub full_screen: bool,
    pub modal: bool,
    pub focused: bool,
    /// For a sheet, the index of the earlier window that it hangs on.
    pub sheet_of: Option<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct App {
    pub name: String,
    pub bundle_id: String,
    /// Whether it has an icon in the Dock.
    pub regular: bool,
    /// Whether it is an extension or service, which may draw within another app's window.
    pub embedded: bool,
    /// `None` if it cannot be asked.
    pub told: Option<Vec<Told>>,
    /// Whether `told` is from an earlier time, because the app does not answer now.
    pub silent: bool,
}

impl App {
    /// Whether its word on its windows counts. A game may answer, and tell of none.
    fn is_telling(&self) -> bool {
        !self.silent && self.told.as_ref().is_some_and(|told| !told.is_empty())
    }
}

impl Drawn {
    pub fn is_indicator(&self) -> bool {
        self.level == INDICATOR_LEVEL && self.owner.starts_with("deskrein")
    }

    fn is_sizeable(&self) -> bool {
        self.bounds.width() >= LEAST_SIDE && self.bounds.height() >= LEAST_SIDE
    }

    /// Whether `app` should be asked about its windows for the sake of this one.
    pub fn is_worth_asking(&self, app: &App) -> bool {
        let shows = self.on_screen && self.level >= 0 && !BAR_LEVELS.contains(&self.level);
        let is_app = !app.bundle_id.is_empty() || !self.owner.starts_with("Window Server");
        is_app
            && !self.is_indicator()
            && !SHELL.contains(&app.bundle_id.as_str())
            && app.bundle_id != PANEL_SERVICE
            && (shows || (app.regular && self.level == 0))
    }

    /// Whether it may be a window on another Space. Windows that were never shown have no title.
    pub fn may_be_elsewhere(&self, app: &App) -> bool {
        let untitled = self.title.as_ref().is_some_and(String::is_empty);
        !self.on_screen && self.level == 0 && app.regular && self.is_sizeable() && !untitled
    }
}

/// Numbers those of `told` that the system would not number, by their bounds and then their titles.
/// Both lists run from the front, which settles twins. A sheet may have been given the number of its
/// window, or of the one in which a service draws it; that counts as none.
pub fn pair(told: &mut [Told], drawn: &[Drawn], pid: u32) {
    for index in 0..told.len() {
        let foreign = |id: &u32| drawn.iter().any(|it| it.id == *id && it.pid != pid);
        let taken = |id: &u32| told[..index].iter().any(|it| it.id == Some(*id));
        told[index].id = told[index].id.filter(|id| !foreign(id) && !taken(id));
        let own = &told[index];
        let free = |window: &&Drawn| told.iter().all(|other| other.id != Some(window.id));
        let same =
            drawn.iter().filter(|it| it.pid == pid && Some(it.bounds) == own.bounds).filter(free);
        let best = same.min_by_key(|it| {
            (
                it.on_screen == own.minimized,
                it.title.as_ref().is_some_and(|title| *title != own.title),
            )
        });
        told[index].id = own.id.or(best.map(|window| window.id));
    }
}

/// Whether process `pid` shows a window that is none of `told`, which may be a sheet.
pub fn has_strays(told: &[Told], drawn: &[Drawn], pid: u32) -> bool {
    let mut own = drawn.iter().filter(|it| it.pid == pid && it.on_screen && it.is_sizeable());
    own.any(|window| window.level < MENU_LEVEL && told.iter().all(|it| it.id != Some(window.id)))
}

/// The window of `app` that takes keys: the focused one, or the last sheet that hangs on it.
pub fn key_window(app: &App, drawn: &[Drawn], pid: u32) -> Option<u32> {
    let Some(told) = app.told.as_ref().filter(|_| app.is_telling()) else {
        let shown =
            |it: &&Drawn| it.pid == pid && it.on_screen && it.level == 0 && it.is_sizeable();
        return drawn.iter().find(shown).map(|window| window.id);
    };
    let sheet = |&parent: &usize| told.iter().position(|it| it.sheet_of == Some(parent));
    let line = std::iter::successors(told.iter().position(|it| it.focused), sheet);
    line.filter_map(|index| told[index].id).last()
}

/// All that is known at one moment.
#[derive(Default)]
pub struct Survey {
    /// Those on screen first, from the front.
    pub drawn: Vec<Drawn>,
    pub apps: HashMap<u32, App>,
    /// The process that has the keyboard.
    pub front: Option<u32>,
    pub displays: Vec<Display>,
    /// The Space of each window that is on another.
    pub elsewhere: HashMap<u32, String>,
}

impl Survey {
    fn state(&self, drawn: &Drawn, told: Option<&Told>, away: bool) -> WindowState {
        let near = |a: Rect, b: Rect| {
            let edges =
                [(a.left, b.left), (a.top, b.top), (a.right, b.right), (a.bottom, b.bottom)];
            edges.iter().all(|(a, b)| a.abs_diff(*b) <= 4)
        };
        // The windows of a hidden app count as minimised.
        if told.is_some_and(|it| it.minimized) || !(drawn.on_screen || away) {
            WindowState::Minimized
        } else if told.is_some_and(|it| it.full_screen) {
            WindowState::Fullscreen
        } else if self.displays.iter().any(|display| near(display.work_area, drawn.bounds)) {
            WindowState::Maximized
        } else {
            WindowState::Normal
        }
    }

    fn surface(&self, drawn: &Drawn, active: Option<u32>) -> Option<Surface> {
        let app = self.apps.get(&drawn.pid)?;
        let all = app.told.as_deref().unwrap_or_default();
        let told = all.iter().find(|it| it.id == Some(drawn.id));
        let elsewhere =
            self.elsewhere.get(&drawn.id).filter(|_| !told.is_some_and(|it| it.minimized));
        let there = drawn.on_screen || told.is_some() || elsewhere.is_some();
        if !there || drawn.is_indicator() || (drawn.on_screen && drawn.alpha == 0.0) {
            return None;
        }
        let unasked = !app.is_telling() && drawn.is_worth_asking(app);
        let kind = match told {
            Some(told) if told.sheet_of.is_some() || told.modal => Some(WindowKind::Dialog),
            _ if drawn.level == MENU_LEVEL && drawn.on_screen => Some(WindowKind::Popup),
            Some(told) => match told.subrole.as_str() {
                "AXStandardWindow" => Some(WindowKind::Normal),
                // AppKit calls a minimised window a dialog.
                _ if told.minimized => Some(WindowKind::Normal),
                "AXDialog" | "AXSystemDialog" => Some(WindowKind::Dialog),
                "AXFloatingWindow" | "AXSystemFloatingWindow" => Some(WindowKind::Normal),
                _ if told.focused || !told.title.is_empty() => Some(WindowKind::Normal),
                _ => drawn.on_screen.then_some(WindowKind::Popup),
            },
            None if elsewhere.is_some() => Some(WindowKind::Normal),
            None => {
                (unasked && drawn.level == 0 && drawn.is_sizeable()).then_some(WindowKind::Normal)
            }
        };
        if kind.is_none() && !drawn.on_screen {
            return None;
        }
        let titles = [told.map(|it| &it.title), drawn.title.as_ref()];
        let window = Window {
            id: WindowId(drawn.id.into()),
            title: titles
                .into_iter()
                .flatten()
                .find(|it| !it.is_empty())
                .cloned()
                .unwrap_or_default(),
            app: app.name.clone(),
            pid: drawn.pid,
            bounds: drawn.bounds,
            kind: kind.unwrap_or(WindowKind::Popup),
            state: self.state(drawn, told, elsewhere.is_some()),
            owner: told.and_then(|it| all.get(it.sheet_of?)?.id).map(|id| WindowId(id.into())),
            modal: told.is_some_and(|it| it.modal || it.sheet_of.is_some()),
            active: active == Some(drawn.id),
            elsewhere: elsewhere.cloned(),
            barred: None,
        };
        // The window server does not tell which pixels are clear.
        Some(Surface { window, listed: kind.is_some(), solid: false })
    }

    /// The window that takes keys.
    pub fn active(&self) -> Option<u32> {
        self.front.and_then(|pid| key_window(self.apps.get(&pid)?, &self.drawn, pid))
    }

    /// Of the app in front and the one that accessibility calls focused, the one with the keyboard.
    /// Spotlight takes keys without coming to the front; a Save panel, or a pane of System Settings,
    /// takes them for its app.
    pub fn keyboard_holder(&self, in_front: Option<u32>, focused: Option<u32>) -> Option<u32> {
        let lent = |pid: &u32| {
            self.apps.get(pid).is_some_and(|app| {
                let has_own = app.is_telling() && key_window(app, &self.drawn, *pid).is_some();
                app.bundle_id == PANEL_SERVICE || (app.embedded && !has_own)
            })
        };
        focused.filter(|pid| !lent(pid)).or(in_front)
    }

    /// The windows of Notification Centre, less its widgets on the desktop.
    pub fn notifications(&self) -> Vec<Window> {
        let is_centre = |pid| self.apps.get(&pid).is_some_and(|app| app.bundle_id == NOTIFICATIONS);
        let shown =
            self.drawn.iter().filter(|it| it.on_screen && it.level >= 0 && is_centre(it.pid));
        shown.filter_map(|drawn| Some(self.surface(drawn, None)?.window)).collect()
    }

    pub fn surfaces(&self) -> Vec<Surface> {
        let active = self.active();
        self.drawn.iter().filter_map(|drawn| self.surface(drawn, active)).collect()
    }

    /// The window that a click on the drawn window `id` counts for. A popover, the toolbar of a
    /// full-screen window and the inside of a Save panel are drawn apart from the window in whose
    /// tree they are, and right above it.
    pub fn whole_of(&self, id: u32) -> u32 {
        let mut beneath = self.drawn.iter().filter(|it| it.on_screen).skip_while(|it| it.id != id);
        let is_listed = |drawn: &Drawn| self.surface(drawn, None).is_some_and(|it| it.listed);
        let Some(part) = beneath.next().filter(|part| !is_listed(part)) else { return id };
        let lent = self.apps.get(&part.pid).is_some_and(|app| app.bundle_id == PANEL_SERVICE);
        let whole = beneath.find(|it| is_listed(it) && it.bounds.intersect(part.bounds).is_some());
        whole
            .filter(|it| lent || (it.pid == part.pid && it.level == part.level))
            .map_or(id, |it| it.id)
    }
}

#[cfg(test)]
mod tests;
