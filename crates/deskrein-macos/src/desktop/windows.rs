//! Windows, displays and Spaces. A window is changed by asking its app.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use deskrein_core::backend::{Subscription, Surface, Windows};
use deskrein_core::{
    Chord, Display, Error, Point, Rect, Result, Signal, Window, WindowId, WindowState, Workspace,
    comes_true,
};
use objc2_core_foundation::{CGPoint, CGSize};
use parking_lot::Mutex;

use super::survey::Surveyor;
use crate::rules::apps::ENHANCED;
use crate::rules::changes::{Interest, Step, steps};
use crate::rules::geometry;
use crate::rules::windows::NOTIFICATIONS;
use crate::system::ax::{self, Boxed, Element};
use crate::system::{observer, process, session, window_server};
use crate::tree::Peer;

/// How long a window may take to slide out of full screen.
const ANIMATION: Duration = Duration::from_secs(3);

pub struct TopLevel {
    surveyor: Arc<Surveyor>,
    /// Where each window was before it was made to fill the work area.
    unfilled: Mutex<HashMap<WindowId, Rect>>,
}

fn lacks(window: &Window, ability: &str) -> Error {
    Error::unsupported(format!("{window} cannot be {ability}."))
}

fn place(window: &Window, element: &Element, bounds: Rect) -> Result<()> {
    let (peer, app) = (Peer::of(window), Element::app(window.pid));
    let [x, y, width, height] = geometry::frame(bounds);
    let (position, size) = (CGPoint::new(x, y).boxed(), CGSize::new(width, height).boxed());
    let enhanced = peer.read(app.get(ENHANCED))?.is_true();
    let enhance = |on| enhanced.then(|| app.set(ENHANCED, &ax::flag(on)));
    enhance(false);
    // A size is cut to the display that the window is on, so it is set before and after the move.
    let steps = [("AXSize", &size), ("AXPosition", &position), ("AXSize", &size)];
    let done = steps
        .into_iter()
        .try_fold(false, |any, (name, value)| Ok(peer.set(element, name, value)? || any));
    enhance(true);
    done.and_then(|any| any.then_some(()).ok_or_else(|| lacks(window, "moved or resized")))
}

impl TopLevel {
    pub fn new(surveyor: Arc<Surveyor>) -> Self {
        Self { surveyor, unfilled: Mutex::default() }
    }

    fn element(&self, window: &Window) -> Result<Element> {
        session::check_trusted()?;
        let found = Peer::of(window).read(self.surveyor.element(window.id, window.pid))?;
        found.ok_or_else(|| {
            lacks(window, "reached through its app. If it is on another Space, switch to it first")
        })
    }

    fn take(&self, step: Step, window: &Window, element: &Element) -> Result<()> {
        let switch = |attribute, on, ability| {
            let taken = Peer::of(window).set(element, attribute, &ax::flag(on))?;
            taken.then_some(()).ok_or_else(|| lacks(window, ability))
        };
        let work_area = || {
            let displays = self.displays()?;
            Ok::<_, Error>(
                geometry::display_of(window.bounds, &displays)
                    .map_or(window.bounds, |it| it.work_area),
            )
        };
        match step {
            Step::Minimize(true) => switch("AXMinimized", true, "minimised"),
            Step::Minimize(false) => {
                process::unhide(window.pid);
                Peer::of(window).set(element, "AXMinimized", &ax::flag(false)).map(drop)
            }
            Step::FullScreen(true) => switch("AXFullScreen", true, "shown in full screen"),
            Step::FullScreen(false) => {
                switch("AXFullScreen", false, "taken out of full screen")?;
                // No event tells when the window can be moved again. Its Space lasts as long as
                // the animation, in which the app already says that it has left.
                comes_true(ANIMATION, || {
                    let own = window_server::spaces_of(window.id.0 as u32).unwrap_or_default();
                    let lingers = window_server::spaces()
                        .is_some_and(|(all, active)| all.in_full_screen(&own, active));
                    !lingers && element.is_settable("AXPosition") != Ok(false)
                });
                Ok(())
            }
            Step::Fill => {
                if window.state == WindowState::Normal {
                    self.unfilled.lock().insert(window.id, window.bounds);
                }
                place(window, element, work_area()?)
            }
            Step::Unfill => {
                let before = self.unfilled.lock().remove(&window.id);
                place(window, element, before.unwrap_or(geometry::unzoomed(work_area()?)))
            }
        }
    }
}

impl Windows for TopLevel {
    fn list(&self) -> Result<Vec<Window>> {
        Ok(self.surfaces()?.into_iter().filter(|it| it.listed).map(|it| it.window).collect())
    }

    fn surfaces(&self) -> Result<Vec<Surface>> {
        Ok(self.surveyor.whole()?.surfaces())
    }

    fn programs(&self, pid: u32) -> Vec<String> {
        let path = process::program(pid).map(|path| path.to_string_lossy().into_owned());
        let names = path.into_iter().chain([process::running(pid).bundle_id]);
        names.filter(|name| !name.is_empty()).collect()
    }

    fn displays(&self) -> Result<Vec<Display>> {
        window_server::displays()
    }

    fn workspaces(&self) -> Result<Vec<Workspace>> {
        Ok(window_server::spaces()
            .map(|(spaces, active)| spaces.workspaces(active))
            .unwrap_or_default())
    }

    fn workspace_keys(&self) -> Option<[Chord; 2]> {
        Some(["ctrl+left".parse().ok()?, "ctrl+right".parse().ok()?])
    }

    fn notifications(&self) -> Result<Vec<Window>> {
        let centre = process::with_bundle_id(NOTIFICATIONS);
        Ok(self
            .surveyor
            .of(window_server::on_screen()?, |it| Some(it.pid) == centre)
            .notifications())
    }

    fn at(&self, point: Point) -> Result<Option<WindowId>> {
        let Some(number) = window_server::window_at(point)? else { return Ok(None) };
        let survey = self.surveyor.of(window_server::on_screen()?, |it| it.bounds.contains(point));
        Ok(Some(WindowId(survey.whole_of(number).into())))
    }

    fn keyboard_focus(&self) -> Result<Option<WindowId>> {
        let mut survey = self.surveyor.of(window_server::on_screen()?, |_| false);
        self.surveyor.find_front(&mut survey);
        Ok(survey.active().map(|id| WindowId(id.into())))
    }

    fn activate(&self, window: &Window) -> Result<()> {
        session::check_trusted()?;
        let (peer, on) = (Peer::of(window), ax::flag(true));
        // A sheet comes forward with its window.
        let element =
            peer.read(self.surveyor.element(window.owner.unwrap_or(window.id), window.pid))?;
        process::unhide(window.pid);
        if let Some(element) = element {
            if window.state == WindowState::Minimized {
                peer.set(&element, "AXMinimized", &ax::flag(false))?;
            }
            // Apps refuse these for panels, which come forward with the app all the same.
            let _ = (element.set("AXMain", &on), element.perform("AXRaise"));
        }
        let asked = Element::app(window.pid).set("AXFrontmost", &on).is_ok();
        (process::activate(window.pid) || asked)
            .then_some(())
            .ok_or_else(|| lacks(window, "activated"))
    }

    fn set_bounds(&self, window: &Window, bounds: Rect) -> Result<()> {
        place(window, &self.element(window)?, bounds)
    }

    fn set_state(&self, window: &Window, state: WindowState) -> Result<()> {
        let element = self.element(window)?;
        steps(window.state, state)
            .into_iter()
            .try_for_each(|step| self.take(step, window, &element))
    }

    fn close(&self, window: &Window) -> Result<()> {
        let peer = Peer::of(window);
        let buttons =
            peer.read(self.element(window)?.get_all(["AXCloseButton", "AXCancelButton"]))?;
        for button in buttons.iter().filter_map(Element::of) {
            if peer.read(button.get("AXEnabled"))?.flag() != Some(false)
                && peer.perform(&button, "AXPress")?
            {
                return Ok(());
            }
        }
        Err(lacks(window, "closed from outside. Use one of its buttons"))
    }

    fn watch(&self, signal: &Signal) -> Result<Subscription> {
        Ok(observer::watch(Interest::Windows, process::in_front().as_slice(), signal))
    }
}
