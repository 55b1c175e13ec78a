//! One element of UI Automation, from the properties that a cache request fetched.

use deskrein_core::{Node, Range, Result, Role, States};
use windows::Win32::UI::Accessibility::*;
use windows::core::Interface;

use super::Found;
use crate::rules::controls::Control;
use crate::rules::text::{from_wide, start, without_padding};
use crate::rules::uia::{Properties, may_be_long};
use crate::system::com::Value;
use crate::system::hwnd::Hwnd;
use crate::tree::{self, answered, controls};

pub const OF_ELEMENTS: &[UIA_PROPERTY_ID] = &[
    UIA_RuntimeIdPropertyId,
    UIA_ControlTypePropertyId,
    UIA_NamePropertyId,
    UIA_AutomationIdPropertyId,
    UIA_BoundingRectanglePropertyId,
    UIA_IsEnabledPropertyId,
    UIA_HasKeyboardFocusPropertyId,
    UIA_IsKeyboardFocusablePropertyId,
    UIA_IsPasswordPropertyId,
    UIA_IsOffscreenPropertyId,
];

/// Caching a pattern would not cache its properties, so they are asked for by themselves.
pub const OF_PATTERNS: &[UIA_PROPERTY_ID] = &[
    UIA_NativeWindowHandlePropertyId,
    UIA_ClassNamePropertyId,
    UIA_FrameworkIdPropertyId,
    UIA_AriaRolePropertyId,
    UIA_IsDialogPropertyId,
    UIA_HeadingLevelPropertyId,
    UIA_OrientationPropertyId,
    UIA_IsInvokePatternAvailablePropertyId,
    UIA_IsTextPatternAvailablePropertyId,
    UIA_IsGridItemPatternAvailablePropertyId,
    UIA_IsValuePatternAvailablePropertyId,
    UIA_ValueValuePropertyId,
    UIA_ValueIsReadOnlyPropertyId,
    UIA_IsRangeValuePatternAvailablePropertyId,
    UIA_RangeValueValuePropertyId,
    UIA_RangeValueMinimumPropertyId,
    UIA_RangeValueMaximumPropertyId,
    UIA_IsTogglePatternAvailablePropertyId,
    UIA_ToggleToggleStatePropertyId,
    UIA_IsExpandCollapsePatternAvailablePropertyId,
    UIA_ExpandCollapseExpandCollapseStatePropertyId,
    UIA_IsSelectionItemPatternAvailablePropertyId,
    UIA_SelectionItemIsSelectedPropertyId,
    UIA_ScrollVerticallyScrollablePropertyId,
    UIA_ScrollHorizontallyScrollablePropertyId,
];

#[derive(Clone)]
pub struct Element {
    pub raw: IUIAutomationElement,
    /// The window that it stands for, if it is one.
    pub window: Option<Hwnd>,
    pub key: Option<String>,
    pub may_be_long: bool,
    pub role: Role,
    pub framework: String,
}

fn cached(raw: &IUIAutomationElement, property: UIA_PROPERTY_ID) -> Value {
    // SAFETY: takes no pointer, and reads only the cache.
    Value(unsafe { raw.GetCachedPropertyValueEx(property, true) }.unwrap_or_default())
}

fn properties(raw: &IUIAutomationElement) -> Properties {
    let get = |property| cached(raw, property);
    let is = |property| get(property).flag() == Some(true);
    let text = |property| get(property).text().unwrap_or_default();
    let of = |pattern, property| is(pattern).then(|| get(property));
    let limit = |property| of(UIA_IsRangeValuePatternAvailablePropertyId, property)?.float();
    let range = || {
        let (min, max) =
            (limit(UIA_RangeValueMinimumPropertyId)?, limit(UIA_RangeValueMaximumPropertyId)?);
        Some(Range { min, max, now: limit(UIA_RangeValueValuePropertyId)? })
    };
    let value = |property| of(UIA_IsValuePatternAvailablePropertyId, property);
    Properties {
        control_type: get(UIA_ControlTypePropertyId).int().unwrap_or(0),
        name: text(UIA_NamePropertyId),
        automation_id: text(UIA_AutomationIdPropertyId),
        class: text(UIA_ClassNamePropertyId),
        framework: text(UIA_FrameworkIdPropertyId),
        aria_role: text(UIA_AriaRolePropertyId),
        bounds: get(UIA_BoundingRectanglePropertyId).floats(),
        disabled: get(UIA_IsEnabledPropertyId).flag() == Some(false),
        focused: is(UIA_HasKeyboardFocusPropertyId),
        focusable: is(UIA_IsKeyboardFocusablePropertyId),
        password: is(UIA_IsPasswordPropertyId),
        offscreen: is(UIA_IsOffscreenPropertyId),
        dialog: is(UIA_IsDialogPropertyId),
        heading: get(UIA_HeadingLevelPropertyId)
            .int()
            .is_some_and(|level| level > HeadingLevel_None.0),
        vertical: get(UIA_OrientationPropertyId).int() == Some(OrientationType_Vertical.0),
        invokable: is(UIA_IsInvokePatternAvailablePropertyId),
        scrollable: is(UIA_ScrollVerticallyScrollablePropertyId)
            || is(UIA_ScrollHorizontallyScrollablePropertyId),
        grid_item: is(UIA_IsGridItemPatternAvailablePropertyId),
        text_pattern: is(UIA_IsTextPatternAvailablePropertyId),
        value: value(UIA_ValueValuePropertyId).map(|it| it.text().unwrap_or_default()),
        read_only: value(UIA_ValueIsReadOnlyPropertyId).and_then(|it| it.flag()),
        range: range(),
        toggle: of(UIA_IsTogglePatternAvailablePropertyId, UIA_ToggleToggleStatePropertyId)
            .and_then(|it| it.int()),
        expansion: of(
            UIA_IsExpandCollapsePatternAvailablePropertyId,
            UIA_ExpandCollapseExpandCollapseStatePropertyId,
        )
        .and_then(|it| it.int()),
        selected: of(
            UIA_IsSelectionItemPatternAvailablePropertyId,
            UIA_SelectionItemIsSelectedPropertyId,
        )
        .and_then(|it| it.flag()),
    }
}

pub fn key(raw: &IUIAutomationElement) -> Option<String> {
    let parts: Vec<String> =
        cached(raw, UIA_RuntimeIdPropertyId).ints().iter().map(i32::to_string).collect();
    (!parts.is_empty()).then(|| format!("u{}", parts.join(".")))
}

pub fn found(raw: IUIAutomationElement) -> Result<Found> {
    let mut properties = properties(&raw);
    let window = cached(&raw, UIA_NativeWindowHandlePropertyId).int().and_then(Hwnd::numbered);
    let field = window.filter(|window| is_field(*window)).map_or(Ok(None), controls::read)?;
    properties.password |= field.as_ref().is_some_and(|field| field.node.is(States::PASSWORD));
    // The name of a window is by default its text, whatever its provider says of secrecy.
    if let Some(window) = window.filter(|_| properties.password) {
        properties.name = controls::label(window)?;
    }
    if field.is_none() && properties.hides_read_only() {
        properties.read_only = text_is_read_only(&raw)?;
    }
    let mut node = properties.node();
    let element = Element {
        key: key(&raw),
        raw,
        window,
        may_be_long: may_be_long(&node),
        role: node.role,
        framework: properties.framework,
    };
    match field {
        _ if properties.password => {}
        // It is set by messages, so it is read by them. They also see the focus in a combo box's edit.
        Some(Found { node: field, .. }) => {
            node.states = field.states | node.states & States::SCROLLABLE;
            (node.role, node.value) = (field.role, field.value);
        }
        None if node.role.has_text() && node.value.is_none() => {
            node.value = element.text(Node::VALUE_LIMIT)?
        }
        None => {}
    }
    Ok(Found { key: element.key.clone(), element: tree::Element::Uia(element), node, index: 0 })
}

/// `None` if its text is so only in part, or the app does not say.
fn text_is_read_only(raw: &IUIAutomationElement) -> Result<Option<bool>> {
    // SAFETY: these calls take no pointer.
    let read = || unsafe {
        let pattern: IUIAutomationTextPattern = raw.GetCurrentPattern(UIA_TextPatternId)?.cast()?;
        pattern.DocumentRange()?.GetAttributeValue(UIA_IsReadOnlyAttributeId)
    };
    Ok(answered(read())?.and_then(|value| Value(value).flag()))
}

fn is_field(window: Hwnd) -> bool {
    matches!(
        controls::kind(window),
        Control::Edit { .. }
            | Control::ComboBox { strings: true, .. }
            | Control::ComboBox { editable: true, .. }
    )
}

impl Element {
    /// Its window, if that is a standard edit or combo box.
    pub fn field(&self) -> Option<Hwnd> {
        self.window.filter(|window| is_field(*window))
    }

    pub fn has_focus(&self) -> Result<bool> {
        // SAFETY: takes no pointer.
        let value = answered(unsafe {
            self.raw.GetCurrentPropertyValueEx(UIA_HasKeyboardFocusPropertyId, true)
        })?;
        Ok(value.is_some_and(|value| Value(value).flag() == Some(true)))
    }

    pub fn pattern<T: Interface>(&self, pattern: UIA_PATTERN_ID) -> Result<Option<T>> {
        // SAFETY: takes no pointer. A missing pattern is a null result, which comes as an error.
        Ok(answered(unsafe { self.raw.GetCurrentPattern(pattern) })?.and_then(|it| it.cast().ok()))
    }

    /// Its text or chosen option. The caller has seen that it is no password.
    pub fn text(&self, limit: usize) -> Result<Option<String>> {
        let has = |property| cached(&self.raw, property).flag() == Some(true);
        let value = cached(&self.raw, UIA_ValueValuePropertyId)
            .text()
            .filter(|_| has(UIA_IsValuePatternAvailablePropertyId));
        // The value of a page or link is its address, and the Text pattern of an empty field its hint.
        let text = match value {
            Some(value) if !matches!(self.role, Role::Document | Role::Link) => Some(value),
            _ if has(UIA_IsTextPatternAvailablePropertyId) => self.document_text(limit)?,
            _ if self.role == Role::ComboBox => self.chosen()?,
            _ => None,
        };
        Ok(text.map(|text| start(&text, limit)))
    }

    fn document_text(&self, limit: usize) -> Result<Option<String>> {
        let Some(pattern) = self.pattern::<IUIAutomationTextPattern>(UIA_TextPatternId)? else {
            return Ok(None);
        };
        let units = i32::try_from(limit.saturating_mul(2)).unwrap_or(-1);
        // SAFETY: these calls take no pointer.
        let read = || unsafe {
            if self.role != Role::Terminal {
                return Ok(from_wide(&pattern.DocumentRange()?.GetText(units)?));
            }
            // A terminal's document starts with its oldest lines.
            let visible = pattern.GetVisibleRanges()?;
            let rows = (0..visible.Length()?)
                .map(|at| Ok(from_wide(&visible.GetElement(at)?.GetText(-1)?)));
            Ok(without_padding(&rows.collect::<windows::core::Result<String>>()?))
        };
        answered(read())
    }

    fn chosen(&self) -> Result<Option<String>> {
        let Some(pattern) =
            self.pattern::<IUIAutomationSelectionPattern>(UIA_SelectionPatternId)?
        else {
            return Ok(None);
        };
        // SAFETY: these calls take no pointer, and fail if nothing is chosen.
        let name = unsafe {
            pattern.GetCurrentSelection().and_then(|all| all.GetElement(0)?.CurrentName())
        };
        Ok(answered(name)?.map(|name| from_wide(&name)))
    }

    /// A number that it reports now, such as its count of rows.
    pub fn number(&self, property: UIA_PROPERTY_ID) -> Result<Option<usize>> {
        // SAFETY: takes no pointer.
        let value = answered(unsafe { self.raw.GetCurrentPropertyValueEx(property, true) })?;
        Ok(value.and_then(|value| Value(value).int()?.try_into().ok()))
    }
}
