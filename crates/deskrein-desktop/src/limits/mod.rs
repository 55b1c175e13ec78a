//! `apps_allow` and `apps_deny`, enforced between the back end and everything that uses it.
//!
//! No tool knows of them. A window of an app that is off limits is listed without its title, has no
//! tree, takes no input and is blank in every picture, because the back end that tools see says so.

// A method that the guard left to its default would never reach the real back end.
#![deny(clippy::missing_trait_methods)]

mod blank;
mod content;
mod input;
mod rules;

use std::sync::{Arc, OnceLock};

use deskrein_core::backend::{
    Apps, Backend, Icon, InstalledApp, Menu, Openable, Program, Shelf, Subscription, Surface, Tree,
    WindowTree, Windows,
};
use deskrein_core::text::{quote_start, word};
use deskrein_core::{
    Cancel, Chord, Code, Display, Error, Point, Rect, Result, Signal, Window, WindowId,
    WindowState, Workspace,
};
use parking_lot::Mutex;
use rules::{Names, Rules, Verdict};

/// Which apps may be read and acted on, by the names that the person wrote.
#[derive(Clone, Debug, Default)]
pub struct AppLimits {
    /// The only ones that may, if there is such a list.
    pub allow: Option<Vec<String>>,
    /// Those that may not, whatever `allow` says.
    pub deny: Vec<String>,
    /// Those whose trees are not read, which limits nothing else.
    pub skip_trees: Vec<String>,
}

impl AppLimits {
    /// `backend` within these limits. With none it stays as it is, at no cost.
    pub fn enforce(self, backend: Backend) -> Backend {
        if self.allow.is_none() && self.deny.is_empty() && self.skip_trees.is_empty() {
            return backend;
        }
        let guard = Guard(Arc::new(Guarded {
            real: backend,
            limits: self,
            rules: OnceLock::new(),
            pressed_at: Mutex::default(),
        }));
        Backend {
            windows: Box::new(guard.clone()),
            tree: Box::new(guard.clone()),
            input: Box::new(guard.clone()),
            capture: Box::new(guard.clone()),
            clipboard: Box::new(guard.clone()),
            ocr: Box::new(guard.clone()),
            apps: Box::new(guard),
        }
    }
}

struct Guarded {
    real: Backend,
    limits: AppLimits,
    rules: OnceLock<Rules>,
    /// Where the button that is down was pressed, or why it was not.
    pressed_at: Mutex<Option<Result<Point>>>,
}

#[derive(Clone)]
struct Guard(Arc<Guarded>);

/// The refusal to read or act on `what`, such as `window id=7 app=vault`.
fn refusal(what: impl std::fmt::Display, setting: &str) -> Error {
    let message = format!(
        "{what} is off limits by [limits] {setting}. Only the person can change that; use \
         another app."
    );
    Error::new(Code::PolicyDenied, message)
}

/// Fails if the limits keep `window` from being read or acted on.
pub(crate) fn check(window: &Window) -> Result<()> {
    let Some(bar) = window.barred else { return Ok(()) };
    Err(refusal(
        format_args!("The window id={} app={}", window.id, word(&window.app)),
        bar.setting(),
    ))
}

impl Guard {
    fn real(&self) -> &Backend {
        &self.0.real
    }

    fn rules(&self) -> &Rules {
        let Guarded { real, limits, rules, .. } = &*self.0;
        rules.get_or_init(|| {
            let installed = (!limits.deny.is_empty()).then(|| real.apps.installed().ok());
            Rules::new(limits, &installed.flatten().unwrap_or_default())
        })
    }

    fn names_of(&self, window: &Window) -> Names {
        Names::of(self.real().windows.programs(window.pid).iter().chain([&window.app]))
    }

    fn names_of_icon(&self, icon: &Icon) -> Names {
        Names::of(self.real().windows.programs(icon.pid).iter().chain([&icon.app]))
    }

    /// Everything on the screen, with what is off limits marked and untitled.
    fn survey(&self) -> Result<Vec<Surface>> {
        let mut surfaces = self.real().windows.surfaces()?;
        let own: Vec<Verdict> = surfaces
            .iter()
            .map(|surface| self.rules().judge(&self.names_of(&surface.window), surface.listed))
            .collect();
        let bars = rules::spread(&surfaces, &own);
        for (surface, bar) in surfaces.iter_mut().zip(bars).filter(|(_, bar)| bar.is_some()) {
            surface.window.barred = bar;
            surface.window.title.clear();
        }
        Ok(surfaces)
    }

    /// [`check`] for a window that input is about to reach, listed or not.
    fn check_id(&self, id: Option<WindowId>) -> Result<()> {
        let Some(id) = id else { return Ok(()) };
        match self.survey()?.iter().find(|surface| surface.window.id == id) {
            Some(surface) => check(&surface.window),
            None if self.0.limits.allow.is_some() => {
                Err(refusal("A window of an unknown app", "apps_allow"))
            }
            None => self.check_places("no key goes to a window of an unknown app"),
        }
    }

    /// Fails if a window that is off limits could be anywhere on the screen.
    fn check_places(&self, consequence: &str) -> Result<()> {
        let AppLimits { allow, deny, .. } = &self.0.limits;
        if (allow.is_none() && deny.is_empty()) || self.real().windows.knows_places() {
            return Ok(());
        }
        let setting = if allow.is_some() { "apps_allow" } else { "apps_deny" };
        let message = format!(
            "[limits] {setting} is set and this desktop does not tell where windows are, so \
             {consequence}. Use Snapshot, and act on its elements."
        );
        Err(Error::new(Code::PolicyDenied, message))
    }

    fn check_start(&self, name: &str, names: &Names) -> Result<()> {
        match self.rules().judge(names, true).bar() {
            Some(bar) => {
                Err(refusal(format_args!("The app {}", quote_start(name, 80)), bar.setting()))
            }
            None => Ok(()),
        }
    }
}

impl Windows for Guard {
    fn list(&self) -> Result<Vec<Window>> {
        let listed = self.survey()?.into_iter().filter(|surface| surface.listed);
        Ok(listed.map(|surface| surface.window).collect())
    }

    fn surfaces(&self) -> Result<Vec<Surface>> {
        self.survey()
    }

    fn catch_up(&self) -> Result<()> {
        self.real().windows.catch_up()
    }

    fn knows_places(&self) -> bool {
        self.real().windows.knows_places()
    }

    fn programs(&self, pid: u32) -> Vec<String> {
        self.real().windows.programs(pid)
    }

    fn displays(&self) -> Result<Vec<Display>> {
        self.real().windows.displays()
    }

    fn workspaces(&self) -> Result<Vec<Workspace>> {
        self.real().windows.workspaces()
    }

    fn switch_workspace(&self, index: usize) -> Result<()> {
        self.real().windows.switch_workspace(index)
    }

    fn workspace_keys(&self) -> Option<[Chord; 2]> {
        self.real().windows.workspace_keys()
    }

    /// The shell draws a notification, and nothing tells for certain which app sent it.
    fn notifications(&self) -> Result<Vec<Window>> {
        let AppLimits { allow, deny, .. } = &self.0.limits;
        if allow.is_some() || !deny.is_empty() {
            let setting = if deny.is_empty() { "apps_allow" } else { "apps_deny" };
            return Err(refusal("A notification, which may be any app's,", setting));
        }
        self.real().windows.notifications()
    }

    fn at(&self, point: Point) -> Result<Option<WindowId>> {
        self.check_places("the pointer is not used")?;
        self.real().windows.at(point)
    }

    fn keyboard_focus(&self) -> Result<Option<WindowId>> {
        self.real().windows.keyboard_focus()
    }

    fn activate(&self, window: &Window) -> Result<()> {
        check(window)?;
        self.real().windows.activate(window)
    }

    fn set_bounds(&self, window: &Window, bounds: Rect) -> Result<()> {
        check(window)?;
        self.real().windows.set_bounds(window, bounds)
    }

    fn set_state(&self, window: &Window, state: WindowState) -> Result<()> {
        check(window)?;
        self.real().windows.set_state(window, state)
    }

    fn close(&self, window: &Window) -> Result<()> {
        check(window)?;
        self.real().windows.close(window)
    }

    fn watch(&self, signal: &Signal) -> Result<Subscription> {
        self.real().windows.watch(signal)
    }
}

impl Tree for Guard {
    fn open(&self, window: &Window, cancel: &Cancel) -> Result<Box<dyn WindowTree>> {
        check(window)?;
        if self.rules().skips_tree(&self.names_of(window)) {
            let message = format!(
                "exclude_processes names {}, so its tree is not read. Use Screenshot and Click with loc.",
                word(&window.app)
            );
            return Err(Error::new(Code::TreeUnreadable, message));
        }
        self.real().tree.open(window, cancel)
    }

    fn watch(&self, pid: Option<u32>, signal: &Signal) -> Result<Subscription> {
        self.real().tree.watch(pid, signal)
    }

    fn menu_bar(&self, window: &Window, cancel: &Cancel) -> Result<Option<Box<dyn Menu>>> {
        check(window)?;
        if self.rules().skips_tree(&self.names_of(window)) {
            return Ok(None);
        }
        self.real().tree.menu_bar(window, cancel)
    }
}

impl Apps for Guard {
    fn installed(&self) -> Result<Vec<InstalledApp>> {
        self.real().apps.installed()
    }

    fn launch(&self, app: &InstalledApp) -> Result<Option<u32>> {
        self.check_start(&app.name, &Names::of_app(app))?;
        self.real().apps.launch(app)
    }

    fn spawn(&self, program: &Program) -> Result<u32> {
        let paths = [Some(program.executable.clone()), program.executable.canonicalize().ok()];
        let paths: Vec<String> = paths.iter().flatten().map(|p| p.display().to_string()).collect();
        self.check_start(&paths[0], &Names::of(&paths))?;
        self.real().apps.spawn(program)
    }

    fn default_app(&self, item: &Openable) -> Result<InstalledApp> {
        self.real().apps.default_app(item)
    }

    fn open(&self, item: &Openable, app: Option<&InstalledApp>) -> Result<Option<u32>> {
        let opener = app.cloned().map_or_else(|| self.default_app(item), Ok)?;
        self.check_start(&opener.name, &Names::of_app(&opener))?;
        self.real().apps.open(item, app)
    }

    /// An icon's name can tell as much as a title, so one that is off limits goes by its app's.
    fn icons(&self, shelf: Shelf, cancel: &Cancel) -> Result<Vec<Icon>> {
        let mut icons = self.real().apps.icons(shelf, cancel)?;
        for icon in &mut icons {
            if self.rules().judge(&self.names_of_icon(icon), true).bar().is_some() {
                icon.name.clone_from(&icon.app);
            }
        }
        Ok(icons)
    }

    fn icon_menu(&self, icon: &Icon, cancel: &Cancel) -> Result<Box<dyn Menu>> {
        self.check_start(&icon.app, &self.names_of_icon(icon))?;
        self.real().apps.icon_menu(icon, cancel)
    }
}
