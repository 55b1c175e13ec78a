//! Menus by path: those of a bar, a target or an icon.
//!
//! A menu that the system hands over as data is chosen from without showing it. Any other is opened
//! on the screen where the pointer can reach it: apps fill and enable their menus only as they open,
//! and GTK 3 would run the command's dialog inside our own call.

mod closed;
mod icons;
mod opened;
mod path;

use std::fmt::Write;
use std::time::{Duration, Instant};

use closed::{Closed, bar_of};
use deskrein_core::backend::{Menu, Shelf};
use deskrein_core::text::quote_start;
use deskrein_core::{
    Button, Code, Delivery, Error, Key, Node, Permit, Result, States, Window, WindowKind,
};
use opened::{OPENING, Opened, dropped};
pub use path::MenuPath;
use path::{End, Trail, follow, label, listing, matching};

use super::focus::not_actionable;
use super::ready::Need;
use super::unplaced::Way;
use super::{Act, Manner, Outcome};
use crate::Desktop;
use crate::outline::Reach;
use crate::target::Target;

/// A bar is listed with the items of its menus while that stays under this many bytes.
const OVERVIEW_BYTES: usize = 6000;

/// Whose menu.
#[derive(Clone, Debug)]
pub enum MenuOf {
    /// The bar of this window, or of the active one; or the menu that is open in it.
    Window(Option<String>),
    /// What a right click on this opens.
    Target(Target),
    /// That of the icon which the path's first step names.
    Icon(Shelf),
}

/// A menu to list or choose from.
#[derive(Clone, Debug)]
pub struct MenuRequest {
    /// Whose.
    pub of: MenuOf,
    /// A command is chosen, and a submenu listed.
    pub path: MenuPath,
    /// Whether never to choose.
    pub list: bool,
}

enum Done {
    Listed(String, Delivery),
    Chose(String),
}

fn listed(trail: &Trail, items: &[Node], delivery: Delivery) -> Done {
    Done::Listed(format!("{trail} has: {}.", listing(items, true)), delivery)
}

fn chose(trail: &Trail, item: &Node, route: &str) -> Done {
    let was = match item.is(States::CHECKED) {
        true => ", which was checked",
        false if item.is(States::CHECKABLE) => ", which was unchecked",
        false => "",
    };
    Done::Chose(format!("Chose {trail}{was}. Route: {route}."))
}

/// A line for each menu of a bar, with its items as far as they can be read.
fn overview(menu: &mut dyn Menu, window: &Window) -> Result<Done> {
    let (top, mut text) = (menu.items(None)?, format!("Menus of {window}:"));
    for item in &top {
        let items = if item.is(States::EXPANDABLE) { menu.items(Some(item))? } else { Vec::new() };
        let _ = match &items[..] {
            [] => write!(text, "\n{}", listing(std::slice::from_ref(item), false)),
            items => {
                let name = quote_start(label(&item.name), 80);
                write!(text, "\n{name} > {}", listing(items, false))
            }
        };
        if text.len() > OVERVIEW_BYTES {
            text = format!("Menus of {window}: {}", listing(&top, false));
            break;
        }
    }
    Ok(Done::Listed(text, Delivery::NotDelivered))
}

/// Follows `steps` from `top` on the screen. Unless that ends in a command, the menu is closed.
fn walk(
    mut menu: Opened,
    top: Vec<Node>,
    in_bar: bool,
    steps: &[String],
    list: bool,
) -> Result<Done> {
    let mut depth = 0;
    let end = follow(steps, list, |parent| match parent {
        None => Ok(top.clone()),
        Some(item) => {
            depth += 1;
            menu.open(item, in_bar && depth == 1)
        }
    });
    let done = end.and_then(|(trail, end)| match end {
        End::Items(items) => Ok(listed(&trail, &items, Delivery::Verified)),
        End::Command(item) => Ok(match menu.choose(&item)? {
            (route, items) if items.is_empty() => chose(&trail, &item, &route),
            (_, items) => listed(&trail, &items, Delivery::Verified),
        }),
    });
    if matches!(done, Ok(Done::Chose(_))) || menu.close() == Ok(true) {
        return done;
    }
    let open = " A menu may still be open; Shortcut esc closes it.";
    match done {
        Ok(Done::Listed(text, delivery)) => Ok(Done::Listed(text + open, delivery)),
        other => other.map_err(|error| Error { message: error.message.clone() + open, ..error }),
    }
}

impl Act<'_> {
    /// Lists or chooses with no pointer.
    fn use_handed(&mut self, menu: &mut dyn Menu, steps: &[String], list: bool) -> Result<Done> {
        // First, so that what is chosen is what the menu holds once the person has let go.
        if !list && !steps.is_empty() {
            self.permit.await_stillness()?;
        }
        let end = follow(steps, list, |parent| match parent {
            Some(item) if !item.is(States::EXPANDABLE) => Ok(Vec::new()),
            parent => menu.items(parent),
        });
        match end? {
            (trail, End::Items(items)) => Ok(listed(&trail, &items, Delivery::NotDelivered)),
            (trail, End::Command(item)) => self.run_command(menu, &trail, &item),
        }
    }

    fn run_command(&mut self, menu: &mut dyn Menu, trail: &Trail, item: &Node) -> Result<Done> {
        self.permit.check()?;
        let performed = menu.choose(item).map_err(|error| match error.code {
            // The request may be in the app's queue.
            Code::Timeout => error.after_sending(),
            _ => error,
        })?;
        self.permit.mark_sent();
        self.reacts_by = Instant::now() + performed.lag;
        Ok(chose(trail, item, &performed.route))
    }

    /// Waits until no dialog blocks the window `name`, and brings it forward.
    fn window_for_menu(&mut self, name: Option<&str>) -> Result<Window> {
        let window = self.desktop.stack()?.choose(name)?.clone();
        let mut blocker = None;
        self.desktop.until_windows(self.manner.wait, |stack| {
            blocker = stack.blocker(&window).cloned();
            Ok(blocker.is_none().then_some(()))
        })?;
        if let Some(dialog) = blocker {
            return Err(not_actionable(format!(
                "{window} is blocked by {dialog}. Answer that first."
            )));
        } else if window.is_placed() {
            self.bring_to_keys(&window)?;
        }
        Ok(self.desktop.stack()?.get(window.id).cloned().unwrap_or(window))
    }

    fn use_menu_bar(&mut self, name: Option<&str>, steps: &[String], list: bool) -> Result<Done> {
        let (desktop, window) = (self.desktop, self.window_for_menu(name)?);
        let stack = desktop.stack()?;
        let scene = desktop.read_scene(&stack.family(&window), Reach::VISIBLE)?;
        let handed = desktop.backend.tree.menu_bar(&window, desktop.cancel)?;
        let scene = if handed.is_some() { scene.answering() } else { scene.readable() }?;
        let own = scene.outlines.iter().find(|outline| outline.window.id == window.id);
        // Without a popup, items may be a page's own navigation.
        let has_popup = stack.family(&window).iter().any(|it| it.kind == WindowKind::Popup);
        let (bar, is_open) = (own.and_then(bar_of), has_popup && !dropped(&scene).is_empty());
        self.begin(stack, scene, Some(&window))?;

        if is_open {
            let mut open = Opened::adopting(self, Some(&window));
            let top = open.fresh(Duration::ZERO)?;
            let alone = bar.is_none() && handed.is_none() && !top.is_empty();
            if alone || !matching(&top, steps).is_empty() {
                return walk(open, top, false, steps, list);
            }
            open.close()?;
            if let Some(before) = &mut self.before {
                before.stack = desktop.stack()?;
                before.scene = desktop.read_scene(&before.stack.family(&window), Reach::VISIBLE)?;
            }
        }
        match (handed, bar) {
            (Some(mut menu), _) if steps.is_empty() => overview(&mut *menu, &window),
            (Some(mut menu), _) => self.use_handed(&mut *menu, steps, list),
            (None, Some(bar)) => {
                let tree = desktop.backend.tree.open(&window, desktop.cancel)?;
                self.use_drawn_bar(Closed { tree, bar }, &window, steps, list)
            }
            (None, None) => {
                let message = format!(
                    "{window} shows no menu bar. If it has a menu button, Click that and call Menu \
                     again. For a context menu, give a target."
                );
                Err(Error::new(Code::ElementNotFound, message))
            }
        }
    }

    fn use_drawn_bar(
        &mut self,
        mut closed: Closed,
        window: &Window,
        steps: &[String],
        list: bool,
    ) -> Result<Done> {
        let Some(last) = steps.last() else { return overview(&mut closed, window) };
        let top = closed.items(None)?;
        let done = if window.is_placed() && matching(&top, steps).len() == 1 {
            let mut menu = Opened::new(self, Some(window))?;
            menu.meet_bar(&top);
            walk(menu, top, true, steps, list)
        } else {
            self.use_handed(&mut closed, steps, list)
        };
        done.map_err(|mut error| {
            if error.code == Code::ElementNotFound
                && let Ok(Some(trail)) = closed.search(last)
            {
                let _ = write!(error.message, " There is {trail}.");
            }
            error
        })
    }

    fn use_context_menu(&mut self, target: &Target, steps: &[String], list: bool) -> Result<Done> {
        let way = match target {
            Target::Element(target) => self.approach(target, Need::Press, |_| Ok(()))?,
            Target::Loc(_) => Way::Pointer(self.aim(target, Need::Press)?),
        };
        let (mut aim, mut focus) = match way {
            Way::Pointer(aim) => (Some(aim), None),
            Way::Unplaced(element) => (None, Some(self.focus_gently(element)?)),
        };
        let window = self.window.clone();
        let mut menu = Opened::new(self, window.as_ref())?;
        if let Some(aim) = &mut aim {
            menu.act.click_at(aim, Button::Right, 1, &[])?;
        } else if let Some(focus) = &mut focus {
            let keys = [Key::Shift, Key::Function(10)];
            menu.act.press_in(&mut menu.act.hands()?, focus, &keys, true)?;
        }
        let top = menu.fresh(OPENING).inspect_err(|_| drop(menu.close()))?;
        if top.is_empty() {
            menu.close()?;
            let message = "No menu that can be read opened there. Click with button=right and a \
                           Screenshot show whether there is one.";
            return Err(Error::new(Code::ActionFailed, message));
        }
        walk(menu, top, false, steps, list)
    }
}

impl Desktop<'_> {
    /// Lists a menu, or chooses from it. Only a choice leaves a menu open, if its app does.
    pub fn menu(
        &self,
        permit: &dyn Permit,
        request: &MenuRequest,
        manner: &Manner,
    ) -> Result<Outcome> {
        let mut act = Act::new(*self, permit, manner)?;
        let MenuRequest { of, path: MenuPath(steps), list } = request;
        let done = match of {
            MenuOf::Window(name) => act.use_menu_bar(name.as_deref(), steps, *list),
            MenuOf::Target(target) => act.use_context_menu(target, steps, *list),
            MenuOf::Icon(shelf) => act.use_icon_menu(*shelf, request),
        };
        match done? {
            Done::Chose(text) => act.finish(text, Delivery::Unverified),
            Done::Listed(text, delivery) => Ok(Outcome { text, delivery }),
        }
    }
}
