//! UI Automation's control view. Each call fetches all properties of its elements at once.

mod cached;
mod grid;
mod siblings;

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use deskrein_core::{Point, Result, Role, Visibility};
use windows::Win32::Foundation::{LRESULT, POINT, WPARAM};
use windows::Win32::System::Com::{CLSCTX_INPROC_SERVER, CoCreateInstance};
use windows::Win32::UI::Accessibility::*;
use windows::Win32::UI::WindowsAndMessaging::WM_GETOBJECT;
use windows::core::{IUnknown, Interface};

pub use self::cached::Element;
use super::messages::{self, deadline};
use super::{answered, present};
use crate::catalog;
use crate::rules::coordinates::Stretch;
use crate::system::hwnd::Hwnd;

type Found = catalog::Found<super::Element>;

/// Chromium answers a hit test with a guess, and has the true answer for the next one.
const BROWSER_HIT_TIME: Duration = Duration::from_millis(40);

/// A client whose calls have deadlines, and whose actions leave the focus where it is.
pub fn automation() -> Option<IUIAutomation> {
    // SAFETY: the thread is in an apartment, and none of these takes a pointer.
    unsafe {
        let automation: IUIAutomation =
            CoCreateInstance(&CUIAutomation8, None, CLSCTX_INPROC_SERVER).ok()?;
        if let Ok(settings) = automation.cast::<IUIAutomation2>() {
            // Where these are missing, the server's own deadline is the only one.
            let _ =
                settings.SetConnectionTimeout(crate::worker::connection_time().as_millis() as u32);
            let _ = settings.SetTransactionTimeout(deadline().as_millis() as u32);
            let _ = settings.SetAutoSetFocus(false);
        }
        Some(automation)
    }
}

pub struct Client {
    automation: IUIAutomation,
    window: Hwnd,
    walker: IUIAutomationTreeWalker,
    /// Asks for one element.
    one: IUIAutomationCacheRequest,
    /// Asks for an element and its children, where that is implemented.
    family: Option<IUIAutomationCacheRequest>,
    whole: bool,
    /// The long lists that this look has walked, by key.
    lists: HashMap<String, siblings::List>,
    /// The keys of elements with too many children for one call.
    crowded: HashSet<String>,
}

impl Client {
    pub fn new(window: Hwnd) -> Option<Self> {
        let automation = automation()?;
        // SAFETY: these calls take only ids and objects, and reach no other process.
        unsafe {
            let all = automation.CreateTrueCondition().ok()?;
            let (walker, whole) = match automation.ControlViewWalker() {
                Ok(walker) => (walker, true),
                Err(_) => (automation.CreateTreeWalker(&all).ok()?, false),
            };
            let request = || {
                let request = automation.CreateCacheRequest().ok()?;
                let patterns = cached::OF_PATTERNS.iter().filter(|_| whole);
                for &property in cached::OF_ELEMENTS.iter().chain(patterns) {
                    // An older Windows refuses the ids that it does not know.
                    let _ = request.AddProperty(property);
                }
                Some(request)
            };
            let one = request()?;
            // The element that a handle or point gives need not be in the control view.
            one.SetTreeFilter(&all).ok()?;
            let scope = TreeScope(TreeScope_Element.0 | TreeScope_Children.0);
            let family = request().filter(|family| whole && family.SetTreeScope(scope).is_ok());
            Some(Self {
                automation,
                window,
                walker,
                one,
                family,
                whole,
                lists: HashMap::new(),
                crowded: HashSet::new(),
            })
        }
    }

    /// Whether this is Windows' own UI Automation, with patterns and proxies for plain windows.
    pub fn is_whole(&self) -> bool {
        self.whole
    }

    pub fn next_look(&mut self) {
        self.lists.clear();
    }

    fn found(&self, raw: IUIAutomationElement) -> Result<Found> {
        let mut found = cached::found(raw)?;
        if !self.whole {
            // Neither the Scroll pattern nor the correction for an app that Windows stretches exists.
            found
                .node
                .states
                .set(deskrein_core::States::SCROLLABLE, found.node.role.is_collection());
            let stretch = Stretch { factor: self.window.stretch(), ..Stretch::NONE };
            found.node.bounds = found.node.bounds.map(|own| stretch.to_desktop(own));
        }
        Ok(found)
    }

    /// The root of the provider that `window` serves by itself, if it does.
    pub fn served_by(&self, window: Hwnd) -> Result<Option<super::Element>> {
        // Wine can deadlock when its last element is released, as in `UiaHasServerSideProvider`.
        // So the provider's answer is held until the element is there.
        let ticket = messages::send(window, WM_GETOBJECT, 0, UiaRootObjectId as isize)?;
        if ticket as i32 <= 0 {
            return Ok(None);
        }
        let mut held = None::<IUnknown>;
        // SAFETY: an `Option` of an interface is a pointer, and owns the reference written to it.
        answered(unsafe {
            ObjectFromLresult(LRESULT(ticket), &IUnknown::IID, WPARAM(0), (&raw mut held).cast())
        })?;
        Ok(self.of_window(window)?.map(|found| found.element))
    }

    pub fn of_window(&self, window: Hwnd) -> Result<Option<Found>> {
        // SAFETY: takes no pointer.
        let raw = answered(unsafe { self.automation.ElementFromHandle(window.raw()) })?;
        raw.map_or(Ok(None), |raw| self.update(&raw))
    }

    fn update(&self, raw: &IUIAutomationElement) -> Result<Option<Found>> {
        // SAFETY: takes only an object.
        present(unsafe { raw.BuildUpdatedCache(&self.one) })?.map(|raw| self.found(raw)).transpose()
    }

    pub fn read(&self, element: &Element) -> Result<Option<Found>> {
        let Some(found) = self.update(&element.raw)? else { return Ok(None) };
        // WPF and XAML go on answering for an element that was taken out of the tree.
        let unplaced = found.node.visibility != Visibility::Shown || found.node.bounds.is_none();
        // SAFETY: takes only an object.
        let orphan =
            unplaced && present(unsafe { self.walker.GetParentElement(&element.raw) })?.is_none();
        Ok((!orphan || element.window == Some(self.window)).then_some(found))
    }

    /// Whether `root` has any child but the frame that Windows itself draws.
    pub fn shows_content(&self, root: &Found) -> Result<bool> {
        let super::Element::Uia(root) = &root.element else { return Ok(false) };
        // SAFETY: these calls take only objects.
        unsafe {
            let Some(first) =
                answered(self.walker.GetFirstChildElementBuildCache(&root.raw, &self.one))?
            else {
                return Ok(false);
            };
            let more = || Ok(answered(self.walker.GetNextSiblingElement(&first))?.is_some());
            if self.found(first.clone())?.node.role == Role::TitleBar { more() } else { Ok(true) }
        }
    }

    /// The elements from a child of the window down to the one at `point`; none if that is elsewhere.
    pub fn path_at(&self, point: Point) -> Result<Vec<Found>> {
        // The call asks whichever app is there, and that one may be frozen.
        if !self.whole || Hwnd::at(point).map(Hwnd::top) != Some(self.window) {
            return Ok(Vec::new());
        }
        let hit = || {
            // SAFETY: takes no pointer.
            answered(unsafe { self.automation.ElementFromPoint(POINT { x: point.x, y: point.y }) })
        };
        if self.window.holds_browser() {
            hit()?;
            std::thread::sleep(BROWSER_HIT_TIME);
        }
        // The element there may go while it is being fetched.
        let next = match hit()?.map_or_else(hit, |raw| Ok(Some(raw)))? {
            Some(raw) => {
                // SAFETY: takes only objects.
                answered(unsafe { self.walker.NormalizeElementBuildCache(&raw, &self.one) })?
            }
            None => None,
        };
        self.path_down_to(next)
    }

    /// The elements from a child of the window down to `next`, whose properties are cached.
    fn path_down_to(&self, mut next: Option<IUIAutomationElement>) -> Result<Vec<Found>> {
        let mut path = Vec::new();
        while let Some(raw) = next.filter(|_| path.len() < 200) {
            let found = self.found(raw.clone())?;
            if matches!(&found.element, super::Element::Uia(it) if it.window == Some(self.window)) {
                path.reverse();
                return Ok(path);
            }
            path.push(found);
            // SAFETY: takes only objects.
            next = answered(unsafe { self.walker.GetParentElementBuildCache(&raw, &self.one) })?;
        }
        Ok(Vec::new())
    }
}
