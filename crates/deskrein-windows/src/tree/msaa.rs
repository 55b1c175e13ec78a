//! Active Accessibility, for windows that serve an `IAccessible` of their own.

use std::ops::Range;
use std::time::Instant;

use deskrein_core::backend::Action;
use deskrein_core::{Code, Node, Point, Rect, Result, Role, States};
use windows::Win32::Foundation::{E_INVALIDARG, LRESULT, WPARAM};
use windows::Win32::System::Variant::VARIANT;
use windows::Win32::UI::Accessibility::{
    AccessibleChildren, AccessibleObjectFromWindow, IAccessible, ObjectFromLresult,
    SELFLAG_TAKEFOCUS, SELFLAG_TAKESELECTION,
};
use windows::Win32::UI::WindowsAndMessaging::{OBJID_CLIENT, WM_GETOBJECT};
use windows::core::{IUnknown, Interface};

use super::handoff::hand_over;
use super::{answered, messages, page_of, present};
use crate::catalog::{Found, Page};
use crate::rules::coordinates::{Stretch, placed};
use crate::rules::msaa;
use crate::rules::routes::{MSAA_SELECT, outcome};
use crate::rules::text::{from_wide, start};
use crate::system::com::{Shared, Value, string};
use crate::system::hwnd::Hwnd;

/// How many children are searched for the one at a point, where the app gives no index.
const MOST_SEARCHED: usize = 500;

#[derive(Clone)]
pub struct Element {
    object: IAccessible,
    /// 0 for the object itself, else one of its children that are no objects.
    child: i32,
    window: Hwnd,
    stretch: Stretch,
    /// The app gives this same object each time, so the object is the element's identity.
    lasting: bool,
    /// Windows made it up for a standard control, and would act for it by input of its own.
    stand_in: bool,
}

impl Element {
    /// The client object of `window`, unless that would only be the system's stand-in.
    pub fn served_by(window: Hwnd) -> Result<Option<Self>> {
        // The id is a DWORD, so it is not sign-extended.
        let ticket =
            messages::send(window, WM_GETOBJECT, 0, OBJID_CLIENT.0.cast_unsigned() as isize)?;
        if ticket as i32 <= 0 {
            return Ok(None);
        }
        let mut object = None::<IAccessible>;
        // SAFETY: an `Option` of an interface is a pointer, and owns the reference written to it.
        answered(unsafe {
            ObjectFromLresult(
                LRESULT(ticket),
                &IAccessible::IID,
                WPARAM(0),
                (&raw mut object).cast(),
            )
        })?;
        let Some(object) = object else { return Ok(None) };
        let mut element = Self {
            object,
            child: 0,
            window,
            stretch: Stretch::NONE,
            lasting: false,
            stand_in: false,
        };
        if window.stretch() != 1.0
            && let Some(claimed) = element.bounds()?
        {
            element.stretch = Stretch::measured(claimed, window.client(), window.stretch());
        }
        Ok(Some(element))
    }

    /// The client object that Windows makes up for a standard control.
    pub fn stand_in(window: Hwnd) -> Result<Option<Self>> {
        let (mut object, id) = (None::<IAccessible>, OBJID_CLIENT.0.cast_unsigned());
        // SAFETY: an `Option` of an interface is a pointer, and owns the reference written to it.
        answered(unsafe {
            AccessibleObjectFromWindow(
                window.raw(),
                id,
                &IAccessible::IID,
                (&raw mut object).cast(),
            )
        })?;
        Ok(object.map(|object| Self {
            object,
            child: 0,
            window,
            stretch: Stretch::NONE,
            stand_in: true,
            lasting: false,
        }))
    }

    fn which(&self) -> VARIANT {
        self.child.into()
    }

    fn bounds(&self) -> Result<Option<Rect>> {
        let [mut left, mut top, mut width, mut height] = [0; 4];
        // SAFETY: writes to locals.
        answered(unsafe {
            self.object.accLocation(&mut left, &mut top, &mut width, &mut height, &self.which())
        })?;
        Ok(placed(Rect::sized(left, top, width, height)).map(|own| self.stretch.to_desktop(own)))
    }

    pub fn value(&self, limit: usize) -> Result<Option<String>> {
        // SAFETY: the argument outlives the call.
        let value = answered(unsafe { self.object.get_accValue(&self.which()) })?;
        Ok(value.map(|value| start(&from_wide(&value), limit)))
    }

    pub fn read(&self) -> Result<Option<Found<super::Element>>> {
        let (object, which) = (&self.object, &self.which());
        // SAFETY: the argument outlives each call.
        let (role, state, name) = unsafe {
            let role = match object.get_accRole(which) {
                // The answer for the number of a child that is no longer there.
                Err(cause) if cause.code() == E_INVALIDARG => None,
                role => present(role)?,
            };
            let Some(role) = role else { return Ok(None) };
            (role, answered(object.get_accState(which))?, answered(object.get_accName(which))?)
        };
        let role = Value(role).int().unwrap_or(0);
        if role == msaa::ROLE_WINDOW {
            return Ok(None);
        }
        let state = state.and_then(|state| Value(state).int());
        let mut node = msaa::node(
            role,
            state.unwrap_or(0).cast_unsigned(),
            &from_wide(&name.unwrap_or_default()),
        );
        node.bounds = self.bounds()?;
        // Without its state it might be a password.
        if state.is_some() && msaa::has_value(&node) {
            node.value = self.value(Node::VALUE_LIMIT)?;
            node.range = msaa::percentage(&node);
        }
        node.child_count = Some(self.count()?);
        Ok(Some(Found { element: super::Element::Msaa(self.clone()), key: None, node, index: 0 }))
    }

    fn count(&self) -> Result<usize> {
        if self.child != 0 {
            return Ok(0);
        }
        // SAFETY: takes nothing.
        let count = answered(unsafe { self.object.accChildCount() })?;
        Ok(count.and_then(|count| count.try_into().ok()).unwrap_or(0))
    }

    fn child(&self, index: usize) -> Result<Option<Self>> {
        let (mut child, mut obtained) = ([VARIANT::default()], 0);
        // SAFETY: writes within the slice and to a local.
        answered(unsafe {
            AccessibleChildren(&self.object, index as i32, &mut child, &mut obtained)
        })?;
        let [child] = child.map(Value);
        Ok(match (child.object(), child.int()) {
            (Some(object), _) => Some(Self { object, lasting: false, ..self.clone() }),
            (_, Some(child)) if child != 0 => Some(Self { child, lasting: false, ..self.clone() }),
            _ => None,
        })
    }

    pub fn children(&self, range: Range<usize>, until: Instant) -> Result<Page<super::Element>> {
        let mut lasting = None;
        page_of(self.count()?, range, until, |index| {
            let Some(mut child) = self.child(index)? else { return Ok(None) };
            if child.child == 0 && lasting.is_none() {
                lasting =
                    Some(self.child(index)?.is_some_and(|again| again.object == child.object));
            }
            child.lasting = child.child == 0 && lasting == Some(true);
            // One child that cannot be read does not spoil its siblings.
            child.read().or_else(|error| {
                if error.code == Code::TreeUnreadable { Ok(None) } else { Err(error) }
            })
        })
    }

    /// The address that COM keeps for the object while we hold it.
    pub fn instance(&self) -> Option<usize> {
        self.lasting.then(|| self.object.cast::<IUnknown>().ok())?.map(|it| it.as_raw() as usize)
    }

    pub fn child_index_at(&self, point: Point) -> Result<Option<usize>> {
        let (count, own) = (self.count()?, self.stretch.to_app(point));
        if count == 0 {
            return Ok(None);
        }
        // SAFETY: takes no pointer.
        let hit = answered(unsafe { self.object.accHitTest(own.x, own.y) })?.map(Value);
        // The answer may be a descendant, and one outside its parent's bounds, as a menu's item is.
        let above = |object: &IAccessible| {
            // SAFETY: takes nothing.
            (*object != self.object).then(|| unsafe { object.accParent() }.ok()?.cast().ok())?
        };
        let line: Vec<IAccessible> =
            std::iter::successors(hit.as_ref().and_then(Value::object), above).take(32).collect();
        // The number of a child is nearly always its position.
        let likely = match hit.and_then(|hit| hit.int()) {
            Some(0) => return Ok(None),
            number => {
                number.and_then(|number| usize::try_from(number - 1).ok()).filter(|at| *at < count)
            }
        };
        let mut by_bounds = None;
        for index in likely.into_iter().chain(0..count.min(MOST_SEARCHED)) {
            let Some(child) = self.child(index)? else { continue };
            if child.child == 0 && line.contains(&child.object) {
                return Ok(Some(index));
            }
            if child.bounds()?.is_some_and(|bounds| bounds.contains(point)) {
                if likely == Some(index) {
                    return Ok(likely);
                }
                by_bounds = Some(index);
            }
        }
        Ok(by_bounds)
    }

    pub fn perform(&self, node: &Node, action: &Action) -> Result<Option<&'static str>> {
        enum Call {
            Default,
            Select(u32),
            Put(String),
        }
        let takes_text = node.is(States::EDITABLE) || node.role == Role::ComboBox;
        let calls = match action {
            _ if self.stand_in => vec![],
            Action::Toggle if node.role.is_item() => vec![],
            Action::Invoke | Action::Toggle => vec![Call::Default],
            Action::Expand(open)
                if node.is(States::EXPANDABLE) && *open != node.is(States::EXPANDED) =>
            {
                vec![Call::Default]
            }
            Action::Select if matches!(node.role, Role::Radio | Role::Tab) => vec![Call::Default],
            Action::Select => vec![Call::Select(SELFLAG_TAKESELECTION)],
            Action::Choose(_) => vec![Call::Select(SELFLAG_TAKESELECTION), Call::Default],
            // Stand-ins claim success for a value that they cannot set.
            Action::SetText(text) if takes_text => vec![Call::Put(text.clone())],
            Action::SetNumber(number) if node.role.has_range() => {
                vec![Call::Put(number.to_string())]
            }
            // There is no call for scrolling, but an app shows what has the focus.
            Action::Focus | Action::ScrollIntoView => vec![Call::Select(SELFLAG_TAKEFOCUS)],
            _ => vec![],
        };
        for call in calls {
            let route = match call {
                Call::Default => "MSAA accDoDefaultAction",
                Call::Select(_) => MSAA_SELECT,
                Call::Put(_) => "MSAA put_accValue",
            };
            let (object, child, action) =
                (Shared::new(self.object.clone()), self.child, action.clone());
            let run = move || {
                let (object, which) = (object.get(), VARIANT::from(child));
                let (this, methods) = (object.as_raw(), object.vtable());
                // SAFETY: the arguments outlive each call. The wrappers would hide `S_FALSE`.
                let result = unsafe {
                    match call {
                        Call::Default => (methods.accDoDefaultAction)(this, which),
                        Call::Select(flags) => (methods.accSelect)(this, flags as i32, which),
                        Call::Put(text) => {
                            let text = string(&text);
                            (methods.put_accValue)(this, which, std::mem::transmute_copy(&text))
                        }
                    }
                };
                outcome(&action, route, result.0)
            };
            if hand_over(self.window, run)?.is_some() {
                return Ok(Some(route));
            }
        }
        Ok(None)
    }
}
