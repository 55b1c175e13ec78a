//! Actions through UI Automation's patterns.

use deskrein_core::backend::Action;
use deskrein_core::{Code, Error, Node, Result};
use windows::Win32::UI::Accessibility::*;
use windows::core::{BSTR, IUnknown, Interface};

use super::handoff::{Handed, hand_over, leave_after_answers};
use super::{answered, uia};

use crate::rules::routes::{Route, check_possible, for_action, outcome};

use crate::system::com::{Shared, string};
use crate::system::hwnd::Hwnd;

/// The route that did `action`, or `None` if certainly none did anything.
pub fn perform(
    element: &uia::Element,
    window: Hwnd,
    node: &Node,
    action: &Action,
) -> Result<Option<&'static str>> {
    check_possible(action, node, &element.framework)?;
    // An item of a virtual list may be a placeholder with no other pattern.
    if matches!(action, Action::ScrollIntoView | Action::Select | Action::Choose(_))
        && let Some(item) =
            element.pattern::<IUIAutomationVirtualizedItemPattern>(UIA_VirtualizedItemPatternId)?
    {
        // SAFETY: takes nothing.
        answered(unsafe { item.Realize() })?;
    }
    let (text, number) = match action {
        Action::SetText(text) => (text.clone(), 0.0),
        Action::SetNumber(number) => (number.to_string(), *number),
        _ => Default::default(),
    };
    for route in for_action(action, node, &element.framework) {
        let Some(provider) = provider(element, route)? else { continue };
        let (provider, action, text) = (Shared::new(provider), action.clone(), text.clone());
        let run = move || {
            let result = call(provider.get(), route, &string(&text), number);
            outcome(&action, route.name(), result.err().map_or(0, |cause| cause.code().0))
        };
        if let Some(handed) = hand_over(window, run)? {
            // A client with a call inside the app cannot read the dialog that the call opened.
            if handed == Handed::StillInside {
                leave_after_answers();
            }
            return Ok(Some(route.name()));
        }
    }
    Ok(None)
}

/// The object that `route` calls, if the element has it and it has something to offer.
fn provider(element: &uia::Element, route: Route) -> Result<Option<IUnknown>> {
    let pattern = match route {
        Route::SetFocus => return Ok(element.raw.cast().ok()),
        Route::Invoke => UIA_InvokePatternId,
        Route::Toggle => UIA_TogglePatternId,
        Route::Select => UIA_SelectionItemPatternId,
        Route::Expand | Route::Collapse => UIA_ExpandCollapsePatternId,
        Route::Value => UIA_ValuePatternId,
        Route::RangeValue => UIA_RangeValuePatternId,
        Route::ScrollItem => UIA_ScrollItemPatternId,
        Route::LegacyDefault | Route::LegacySelect | Route::LegacyValue => {
            UIA_LegacyIAccessiblePatternId
        }
    };
    let Some(provider) = element.pattern::<IUnknown>(pattern)? else { return Ok(None) };
    // SAFETY: these calls take nothing.
    let offered = unsafe {
        match route {
            // Every element has this pattern, and many report success for an action that they lack.
            Route::LegacyDefault => {
                let action = provider
                    .cast::<IUIAutomationLegacyIAccessiblePattern>()
                    .and_then(|it| it.CurrentDefaultAction());
                answered(action)?.is_some_and(|name| !name.is_empty())
            }
            Route::Value => {
                let fixed = provider
                    .cast::<IUIAutomationValuePattern>()
                    .and_then(|it| it.CurrentIsReadOnly());
                !answered(fixed)?.is_some_and(|fixed| fixed.as_bool())
            }
            Route::RangeValue => {
                let fixed = provider
                    .cast::<IUIAutomationRangeValuePattern>()
                    .and_then(|it| it.CurrentIsReadOnly());
                if answered(fixed)?.is_some_and(|fixed| fixed.as_bool()) {
                    return Err(Error::new(
                        Code::ElementNotActionable,
                        "The element's number is read-only.",
                    ));
                }
                true
            }
            _ => true,
        }
    };
    Ok(offered.then_some(provider))
}

fn call(provider: &IUnknown, route: Route, text: &BSTR, number: f64) -> windows::core::Result<()> {
    let legacy = || provider.cast::<IUIAutomationLegacyIAccessiblePattern>();
    // SAFETY: `text` ends with NUL and outlives the call; nothing else is a pointer.
    unsafe {
        match route {
            Route::Invoke => provider.cast::<IUIAutomationInvokePattern>()?.Invoke(),
            Route::Toggle => provider.cast::<IUIAutomationTogglePattern>()?.Toggle(),
            Route::Select => provider.cast::<IUIAutomationSelectionItemPattern>()?.Select(),
            Route::Expand => provider.cast::<IUIAutomationExpandCollapsePattern>()?.Expand(),
            Route::Collapse => provider.cast::<IUIAutomationExpandCollapsePattern>()?.Collapse(),
            Route::Value => provider.cast::<IUIAutomationValuePattern>()?.SetValue(text),
            Route::RangeValue => {
                provider.cast::<IUIAutomationRangeValuePattern>()?.SetValue(number)
            }
            Route::ScrollItem => {
                provider.cast::<IUIAutomationScrollItemPattern>()?.ScrollIntoView()
            }
            Route::SetFocus => provider.cast::<IUIAutomationElement>()?.SetFocus(),
            Route::LegacyDefault => legacy()?.DoDefaultAction(),
            Route::LegacySelect => legacy()?.Select(SELFLAG_TAKESELECTION as i32),
            Route::LegacyValue => legacy()?.SetValue(&windows::core::HSTRING::from_wide(text)),
        }
    }
}
