//! The hit test: a point at which the pointer really reaches the target and nothing else.

use std::time::{Duration, Instant};

use deskrein_core::backend::{Details, Hit};
use deskrein_core::{
    Code, Error, Node, Point, Rect, Result, Role, States, Visibility, Window, WindowKind,
};

use super::Act;
use super::ready::{Need, Round};
use super::receipt::{Means, has_moved, outlasts_input};
use super::unplaced::no_point;
use crate::outline::{Outline, Place, Reach, Standing, describe};
use crate::scene::Scene;
use crate::target::{Element, Loc, Target};
use crate::windows::{Stack, extent};

/// How many later siblings of each ancestor are checked for lying on top. Overlays come last.
const MOST_SIBLINGS: usize = 32;
/// An answer that took longer may have waited for a core while the app went on, and is asked for again.
const FRESH_ANSWER: Duration = Duration::from_millis(1);
const MOST_LAST_CHECKS: usize = 6;

/// Where the pointer goes, and what is there.
pub(super) struct Aim {
    pub point: Point,
    pub element: Option<Element>,
    /// The top-level window that was at the point when it was checked.
    top: Option<deskrein_core::WindowId>,
    /// The count of [`Act::rearranged`] before the windows were last checked.
    pub rearranged: u64,
}

impl Aim {
    /// ` Target: button "OK" @e4.`, or nothing for a bare point.
    pub fn on(&self) -> String {
        self.element.as_ref().map(|element| format!(" Target: {element}.")).unwrap_or_default()
    }

    pub fn means(&self) -> Means {
        Means::Click { point: self.point, rearranged: self.rearranged }
    }

    /// Whether the element is still at the point, and as it was.
    fn is_in_place(&mut self) -> Result<bool> {
        let Some(Element { node: was, tree, .. }) = &mut self.element else { return Ok(true) };
        Ok(tree.node(&was.id)?.is_some_and(|now| {
            now.bounds.is_some_and(|bounds| bounds.contains(self.point))
                && (now.name == was.name || !now.role.is_control())
                && (was.is(States::DISABLED) || !now.is(States::DISABLED))
                && (was.visibility != Visibility::Shown || now.visibility == Visibility::Shown)
        }))
    }

    fn evaded(&self) -> Error {
        let what = match &self.element {
            Some(it) => format!("{it} moved, changed or was covered as the pointer reached it"),
            None => format!("Another window came over {} meanwhile", self.point),
        };
        Error::new(Code::ElementNotActionable, format!("{what}. Nothing was clicked."))
    }
}

impl Act<'_> {
    /// Waits until the pointer can be used on `target`.
    pub(super) fn aim(&mut self, target: &Target, need: Need) -> Result<Aim> {
        match target {
            Target::Element(target) => {
                // No wait gives a window a place.
                let placed =
                    |it: &Element| if it.window.is_placed() { Ok(()) } else { Err(no_point(it)) };
                match self.ready_if(target, need, placed)? {
                    (element, Some(point)) => self.aim_at(point, Some(element)),
                    (element, None) => Err(no_point(&element)),
                }
            }
            Target::Loc(loc) => self.aim_at_loc(*loc),
        }
    }

    pub(super) fn aim_at(&self, point: Point, element: Option<Element>) -> Result<Aim> {
        let rearranged = if element.is_some() { self.listed } else { self.rearranged.count() };
        Ok(Aim { point, element, rearranged, top: self.desktop.backend.windows.at(point)? })
    }

    fn aim_at_loc(&mut self, loc: Loc) -> Result<Aim> {
        let stack = self.desktop.stack()?;
        let point = self.desktop.point_of(loc, &stack)?;
        let top = self.desktop.backend.windows.at(point)?;
        self.await_consent()?;
        let window = top.and_then(|id| stack.get(id)).cloned();
        // Where no window has a place, the active one is the likeliest to change.
        let active = stack.active().filter(|w| !w.is_placed() && w.barred.is_none()).cloned();
        let scene = match window.as_ref().or(active.as_ref()) {
            Some(window) if self.manner.observe && self.before.is_none() => {
                self.desktop.read_scene(&stack.family(window), Reach::VISIBLE)?.answering()?
            }
            _ => Scene::default(),
        };
        self.begin(stack, scene, window.as_ref())?;
        active.iter().for_each(|window| self.watch(window));
        self.permit.take_turn()?;
        // Reading the tree and waiting for the turn took time, in which the picture may have aged.
        let point = self.desktop.point_of(loc, &self.desktop.stack()?)?;
        if let Loc::Image(image, _) = loc
            && !self.desktop.backend.windows.knows_places()
        {
            self.desktop.check_unchanged(image, point)?;
        }
        self.aim_at(point, None)
    }

    /// Fails if, now that the pointer has arrived, something else is under it: hovering opens things.
    pub(super) fn confirm(&self, aim: &mut Aim) -> Result<()> {
        let Some(element) = &aim.element else { return self.check_windows(aim) };
        // Leaving a menu could close it, and text that was recognised in the pixels is in view.
        if !drops_down(element)
            && self.desktop.clear_of(&element.node).is_none()
            && self.desktop.backend.input.is_intercepted(aim.point)?
        {
            let message = format!(
                "{element} is covered by a notification or bar. Nothing was clicked. Wait for that \
                 to go, or use Invoke, which needs no pointer."
            );
            return Err(Error::new(Code::ElementNotActionable, message));
        }
        if self.drain()? && aim.is_in_place()? {
            self.check_windows(aim)
        } else {
            Err(aim.evaded())
        }
    }

    /// Fails if another window is at the point, or the element's own has moved.
    fn check_windows(&self, aim: &mut Aim) -> Result<()> {
        let now = self.rearranged.count();
        let has_stirred = std::mem::replace(&mut aim.rearranged, now) != now;
        let stays = match aim.element.as_ref().filter(|it| has_stirred && outlasts_input(it)) {
            Some(element) => !has_moved(&element.window, &self.desktop.stack()?),
            None => true,
        };
        let same_window = self.desktop.backend.windows.at(aim.point)? == aim.top;
        if stays && same_window { Ok(()) } else { Err(aim.evaded()) }
    }

    /// Comes right before the press. A window manager may have a move or a new window in hand that
    /// it would see to first. A fence guards against later moves but not against the app, so with
    /// one the element is checked last.
    pub(super) fn check_last(&self, aim: &mut Aim, is_fenced: bool) -> Result<()> {
        let has_stirred = |aim: &Aim| self.rearranged.count() != aim.rearranged;
        let mut caught_up = None;
        for _ in 0..MOST_LAST_CHECKS {
            let now = self.rearranged.count();
            if caught_up.replace(now) != Some(now) {
                self.desktop.backend.windows.catch_up()?;
            }
            if has_stirred(aim) {
                self.check_windows(aim)?;
            }
            let Some(Element { node, tree, .. }) = aim.element.as_mut().filter(|_| is_fenced)
            else {
                return Ok(());
            };
            let asked = Instant::now();
            if !tree.is_shown(&node.id)? {
                return Err(aim.evaded());
            }
            if asked.elapsed() <= FRESH_ANSWER && self.rearranged.count() == now {
                return Ok(());
            }
        }
        if has_stirred(aim) { self.check_windows(aim) } else { Ok(()) }
    }

    /// The first of a few points of `element` at which the pointer reaches it.
    pub(super) fn choose_point(
        &self,
        element: &mut Element,
        scene: &mut Scene,
        stack: &Stack,
        need: Need,
    ) -> Result<Round<Point>> {
        let refuse = |message| Ok(Round::NotYet(Error::new(Code::ElementNotActionable, message)));
        let desktop = extent(&self.desktop.displays()?);
        let Some(area) =
            element.spot.visible(&element.node).and_then(|area| area.intersect(desktop))
        else {
            return refuse(format!(
                "{element} lies outside the screen. Move its window, or use Invoke."
            ));
        };
        let mut first_obstacle = None;
        for point in points_in(area) {
            match self.obstacle(element, scene, stack, point, need)? {
                Some(obstacle) => drop(first_obstacle.get_or_insert(obstacle)),
                None => return Ok(Round::Ready(point)),
            }
        }
        refuse(format!("{element} {}", first_obstacle.unwrap_or_default()))
    }

    /// What would get the input at `point` instead of `element`, as the end of a sentence.
    fn obstacle(
        &self,
        element: &mut Element,
        scene: &mut Scene,
        stack: &Stack,
        point: Point,
        need: Need,
    ) -> Result<Option<String>> {
        let covered = |by: &dyn std::fmt::Display| {
            Ok(Some(format!(
                "is covered by {by}. Close or move that, or use Invoke, which needs no pointer."
            )))
        };
        let top = self.desktop.backend.windows.at(point)?;
        let own_popup =
            |window: &&Window| window.kind == WindowKind::Popup && window.pid == element.window.pid;
        let mut chain = element.ancestors.iter().chain(std::iter::once(&element.node));
        let drops_down = drops_down(element);
        if top != Some(element.window.id) {
            return match top.and_then(|id| stack.get(id)) {
                // A submenu may lie over the menu that the element is in.
                Some(window)
                    if own_popup(&window) && drops_down && holds(window, &element.node) =>
                {
                    Ok(None)
                }
                Some(window) => covered(window),
                None => covered(&"a window that is not listed, such as a notification"),
            };
        }
        let in_menus = drops_down
            || chain.any(|node| node.role == Role::MenuBar)
            || element.window.kind == WindowKind::Popup;
        if need == Need::Press && !in_menus && has_open_menu(scene, stack) {
            return Ok(Some("would not get the click: an open menu would take it. Close that with Shortcut esc.".into()));
        }

        let (cover, place) = (cover_at(element, scene, point)?, scene.position(&element.node.id));
        let inner = match (cover, place) {
            (None, Some((outline, index))) => {
                control_inside(&mut scene.outlines[outline], index, point, need)?
            }
            (cover, _) => cover,
        };
        inner.map_or(Ok(None), |node| covered(&describe(node.role, &node.name)))
    }

    /// The refusal for an element without a place that is covered all over within its own window.
    pub(super) fn cover_within(
        &self,
        element: &mut Element,
        scene: &mut Scene,
    ) -> Result<Option<String>> {
        // Menus and lists that drop down count from windows of their own.
        let drops_down =
            |node: &Node| matches!(node.role, Role::Menu | Role::MenuItem | Role::ComboBox);
        let area =
            element.spot.shown(&element.node).filter(|_| !element.ancestors.iter().any(drops_down));
        let mut first = None;
        for point in area.map(points_in).unwrap_or_default() {
            let Some(cover) = cover_at(element, scene, point)? else { return Ok(None) };
            first.get_or_insert(cover);
        }
        Ok(first.map(|cover| {
            let cover = describe(cover.role, &cover.name);
            format!("{element} is covered by {cover}. Close or move that, or use Invoke.")
        }))
    }
}

/// Whether `element` is a menu, or in one or in a list that drops down.
pub(super) fn drops_down(element: &Element) -> bool {
    let opens = |node: &Node| matches!(node.role, Role::Menu | Role::MenuItem | Role::ComboBox);
    element.ancestors.iter().any(opens)
        || (element.node.role == Role::Menu && !element.ancestors.is_empty())
}

/// What lies over `element` at `point` within its window.
fn cover_at(element: &mut Element, scene: &mut Scene, point: Point) -> Result<Option<Node>> {
    let place = scene.position(&element.node.id);
    let hit = match element.tree.hit(point)? {
        Hit::Within(id) if element.ancestors.iter().any(|above| above.id == id) => Hit::Unknown,
        hit => hit,
    };
    Ok(match (hit, place) {
        (Hit::Element(id) | Hit::Within(id), _) if id == element.node.id => None,
        (Hit::Element(id) | Hit::Within(id), _) => {
            let inside =
                element.tree.ancestors(&id)?.iter().any(|above| above.id == element.node.id);
            let around = element.ancestors.iter().any(|above| above.id == id);
            element.tree.node(&id)?.filter(|hit| !inside && !stands_for(hit, &element.node, around))
        }
        (Hit::Unknown, Some((outline, index))) => {
            drawn_over(&mut scene.outlines[outline], index, point)?
        }
        (Hit::Unknown, None) => None,
    })
}

/// The middle first, then points that a partial cover is likely to leave free.
fn points_in(area: Rect) -> Vec<Point> {
    let at = |x: i32, y: i32| {
        Point::new(area.left + area.width() * x / 16, area.top + area.height() * y / 16)
    };
    let mut points =
        vec![area.center(), at(3, 8), at(13, 8), at(8, 3), at(8, 13), at(1, 2), at(15, 14)];
    points.dedup();
    points
}

fn holds(popup: &Window, node: &Node) -> bool {
    node.bounds.is_some_and(|bounds| {
        popup.bounds.contains(bounds.center()) && bounds.left >= popup.bounds.left - 2
    })
}

pub(super) fn has_open_menu(scene: &Scene, stack: &Stack) -> bool {
    let has_popup = |pid| stack.0.iter().any(|w| w.kind == WindowKind::Popup && w.pid == pid);
    // A browser's own drop-down list is a popup also where none is listed, as on Wayland.
    let has_open_select = |outline: &Outline| {
        let menus = outline.entries.iter().filter(|entry| entry.node.role == Role::Menu);
        let mut owners = menus.filter_map(|menu| Some(&outline.entries[menu.parent?].node));
        owners.any(|owner| owner.role == Role::ComboBox && owner.is(States::EXPANDED))
    };
    let may_have = |outline: &&Outline| has_popup(outline.window.pid) || has_open_select(outline);
    scene.outlines.iter().filter(may_have).any(|outline| {
        outline.entries.iter().any(|entry| {
            let parent = entry.parent.map(|parent| outline.entries[parent].node.role);
            let item = matches!(entry.node.role, Role::MenuItem | Role::Option);
            let in_menu = item && matches!(parent, Some(Role::Menu | Role::MenuItem));
            let dropped_down = || {
                let mut above =
                    std::iter::successors(entry.parent, |&at| outline.entries[at].parent);
                entry.node.role.is_item()
                    && above.any(|at| outline.entries[at].node.role == Role::ComboBox)
                    && stack.0.iter().any(|w| w.kind == WindowKind::Popup && holds(w, &entry.node))
            };
            // A classic list on Windows is a window of its own, and no part of this tree.
            let open_combo = entry.node.role == Role::ComboBox
                && entry.node.is(States::EXPANDED)
                && !entry.node.is(States::EDITABLE);
            entry.spot.place == Place::OnScreen && (in_menu || open_combo || dropped_down())
        })
    })
}

/// Whether a click on `hit` is as good as one on `target`: its own label, or the control that it is
/// part of. Any other ancestor means that something with no node of its own lies in between.
fn stands_for(hit: &Node, target: &Node, is_ancestor: bool) -> bool {
    let label = !hit.role.is_control()
        && !hit.name.trim().is_empty()
        && hit.name.trim() == target.name.trim();
    label || (is_ancestor && (!target.role.is_control() || hit.role.is_control()))
}

/// The element drawn over `index` at `point`, where the toolkit cannot tell: what comes later in the
/// tree is drawn later.
fn drawn_over(outline: &mut Outline, index: usize, point: Point) -> Result<Option<Node>> {
    let mut level = Vec::new();
    for own in [index].into_iter().chain(outline.above(index)) {
        let Some(parent) = outline.entries[own].parent.map(|parent| &outline.entries[parent])
        else {
            break;
        };
        // Rows, cells and tabs lie side by side, whatever bounds they report.
        if !parent.node.role.is_collection() && parent.node.role != Role::TabList {
            level.extend(
                parent.children.iter().rev().take_while(|&&other| other != own).take(MOST_SIBLINGS),
            );
        }
    }
    while !level.is_empty() {
        outline.complete(&level, Details::BOUNDS)?;
        let mut deeper = Vec::new();
        for entry in level.iter().map(|&other| &outline.entries[other]) {
            if !entry.spot.shown(&entry.node).is_some_and(|area| area.contains(point)) {
                continue;
            }
            // A container may be see-through, so only what is in it counts.
            if entry.children.is_empty() && entry.node.role != Role::ScrollBar
                || entry.node.role.is_control()
            {
                return Ok(Some(entry.node.clone()));
            }
            deeper.extend(&entry.children);
        }
        level = deeper;
    }
    Ok(None)
}

/// A control within `index` that would take the input for itself: the Delete button in a row, or a
/// slider under the wheel.
fn control_inside(
    outline: &mut Outline,
    index: usize,
    point: Point,
    need: Need,
) -> Result<Option<Node>> {
    let role = outline.entries[index].node.role;
    let mut inner = outline.beneath(index).split_off(1);
    inner.retain(|&inner| {
        let entry = &outline.entries[inner];
        let takes = match need {
            Need::Wheel => {
                matches!(entry.node.role, Role::Slider | Role::SpinButton | Role::ComboBox)
            }
            Need::Press => {
                let own_part = role.is_control() && !role.is_item();
                !own_part && entry.node.role.is_control() && !entry.node.role.is_item()
            }
            _ => false,
        };
        takes && entry.standing == Standing::Line && !entry.node.is(States::DISABLED)
    });
    outline.complete(&inner, Details::BOUNDS)?;
    let mut entries = inner.into_iter().map(|inner| &outline.entries[inner]);
    Ok(entries
        .find(|e| e.spot.visible(&e.node).is_some_and(|area| area.contains(point)))
        .map(|e| e.node.clone()))
}
