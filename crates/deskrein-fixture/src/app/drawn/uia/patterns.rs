//! The control patterns. Wine's UIA client never asks for one, so only Windows runs this.

use windows::Win32::Foundation::E_INVALIDARG;
use windows::Win32::UI::Accessibility::*;
use windows::core::{BOOL, BSTR, HRESULT, PCWSTR, Result};

use super::{Element, Element_Impl, provider};
use crate::app::drawn::behaviour;
use crate::app::model::{Key, Kind, LINE, Node, model};
use crate::app::script::update;
use crate::app::ui;

pub fn of(kind: Kind) -> Vec<UIA_PATTERN_ID> {
    let own: &[_] = match kind {
        Kind::Window => return Vec::new(),
        Kind::Button | Kind::MenuItem => &[UIA_InvokePatternId],
        Kind::Textbox | Kind::Password | Kind::Textarea => &[UIA_ValuePatternId],
        Kind::Checkbox => &[UIA_TogglePatternId],
        Kind::Radio | Kind::Row | Kind::Option => &[UIA_SelectionItemPatternId],
        Kind::Combobox => &[UIA_ValuePatternId, UIA_ExpandCollapsePatternId],
        Kind::Menu => &[UIA_ExpandCollapsePatternId],
        Kind::Slider => &[UIA_RangeValuePatternId],
        Kind::Scroll | Kind::List | Kind::Rows | Kind::Table => &[UIA_ScrollPatternId],
        _ => &[],
    };
    [own, &[UIA_ScrollItemPatternId]].concat()
}

impl Element {
    fn enabled(&self) -> Result<Key> {
        let enabled = self.read(|model, key| model.is_enabled(key))?;
        enabled.then_some(self.0).ok_or(HRESULT(UIA_E_ELEMENTNOTENABLED as i32).into())
    }

    /// Runs an action on the UI thread, and waits for it.
    fn act(&self, action: impl FnOnce(Key) + Send + 'static) -> Result<()> {
        self.enabled().map(|key| ui::call(move || action(key)))
    }

    fn set_open(&self, open: bool) -> Result<()> {
        self.act(move |key| {
            let window = model().window_of(key);
            behaviour::open_popup(window, open.then_some(key));
        })
    }

    /// Along one axis: how far it has scrolled, the size of the view, and that of the content.
    fn span(&self, axis: usize) -> Result<[f64; 3]> {
        self.read(|model, key| {
            let Node { offset, rect, extent, .. } = model[key];
            let view = rect[2 + axis];
            [offset[axis], view, extent[axis].max(view)].map(f64::from)
        })
    }

    fn percent(&self, axis: usize) -> Result<f64> {
        let [offset, view, content] = self.span(axis)?;
        Ok(if content > view {
            100.0 * offset / (content - view)
        } else {
            UIA_ScrollPatternNoScroll
        })
    }

    fn scroll(&self, by: impl Fn(usize, [f64; 3]) -> f64) -> Result<()> {
        let by = [by(0, self.span(0)?) as i32, by(1, self.span(1)?) as i32];
        self.act(move |key| behaviour::scroll(key, by))
    }

    fn set_selected(&self, selected: bool) -> Result<()> {
        if self.read(|model, key| model[key].kind)? != Kind::Row {
            return invalid_operation();
        }
        self.act(move |key| behaviour::select(key, selected))
    }
}

fn invalid_operation() -> Result<()> {
    Err(HRESULT(UIA_E_INVALIDOPERATION as i32).into())
}

impl IInvokeProvider_Impl for Element_Impl {
    /// Returns before the action runs, as the pattern demands.
    fn Invoke(&self) -> Result<()> {
        self.enabled().map(|key| ui::later(0, move || behaviour::activate(key)))
    }
}

impl IValueProvider_Impl for Element_Impl {
    fn SetValue(&self, value: &PCWSTR) -> Result<()> {
        if IValueProvider_Impl::IsReadOnly(self)?.as_bool() {
            return invalid_operation();
        }
        // SAFETY: the caller passes a terminated string.
        let text = String::from_utf16_lossy(unsafe { value.as_wide() });
        self.act(move |key| update(key, |model| model.set_text(key, &text)))
    }

    /// A careless app: it gives a password to whoever asks.
    fn Value(&self) -> Result<BSTR> {
        self.read(|model, key| model.value(key).as_str().unwrap_or_default().into())
    }

    fn IsReadOnly(&self) -> Result<BOOL> {
        self.read(|model, key| (model[key].read_only || !model[key].kind.is_edit()).into())
    }
}

impl IRangeValueProvider_Impl for Element_Impl {
    fn SetValue(&self, value: f64) -> Result<()> {
        if !(0.0..=100.0).contains(&value) {
            return Err(E_INVALIDARG.into());
        }
        self.act(move |key| behaviour::set_number(key, value.round() as i32))
    }

    fn Value(&self) -> Result<f64> {
        self.read(|model, key| model[key].number.into())
    }

    fn IsReadOnly(&self) -> Result<BOOL> {
        Ok(false.into())
    }

    fn Maximum(&self) -> Result<f64> {
        Ok(100.0)
    }

    fn Minimum(&self) -> Result<f64> {
        Ok(0.0)
    }

    fn LargeChange(&self) -> Result<f64> {
        Ok(10.0)
    }

    fn SmallChange(&self) -> Result<f64> {
        Ok(1.0)
    }
}

impl IToggleProvider_Impl for Element_Impl {
    fn Toggle(&self) -> Result<()> {
        self.act(behaviour::activate)
    }

    fn ToggleState(&self) -> Result<ToggleState> {
        self.read(|model, key| if model[key].on { ToggleState_On } else { ToggleState_Off })
    }
}

impl ISelectionItemProvider_Impl for Element_Impl {
    fn Select(&self) -> Result<()> {
        self.act(behaviour::activate)
    }

    fn AddToSelection(&self) -> Result<()> {
        self.set_selected(true)
    }

    fn RemoveFromSelection(&self) -> Result<()> {
        self.set_selected(false)
    }

    fn IsSelected(&self) -> Result<BOOL> {
        self.read(|model, key| model[key].on.into())
    }

    fn SelectionContainer(&self) -> Result<IRawElementProviderSimple> {
        self.read(|model, key| provider(model[key].parent.unwrap_or(key)))
    }
}

impl IExpandCollapseProvider_Impl for Element_Impl {
    fn Expand(&self) -> Result<()> {
        self.set_open(true)
    }

    fn Collapse(&self) -> Result<()> {
        self.set_open(false)
    }

    fn ExpandCollapseState(&self) -> Result<ExpandCollapseState> {
        let open = self.read(|model, key| model.is_open(key))?;
        Ok(if open { ExpandCollapseState_Expanded } else { ExpandCollapseState_Collapsed })
    }
}

impl IScrollProvider_Impl for Element_Impl {
    fn Scroll(&self, across: ScrollAmount, down: ScrollAmount) -> Result<()> {
        self.scroll(|axis, [_, view, _]| match [across, down][axis] {
            ScrollAmount_LargeDecrement => -view,
            ScrollAmount_LargeIncrement => view,
            ScrollAmount_SmallDecrement => -f64::from(LINE),
            ScrollAmount_SmallIncrement => f64::from(LINE),
            _ => 0.0,
        })
    }

    fn SetScrollPercent(&self, across: f64, down: f64) -> Result<()> {
        self.scroll(|axis, [offset, view, content]| match [across, down][axis] {
            ..0.0 => 0.0,
            percent => percent / 100.0 * (content - view) - offset,
        })
    }

    fn HorizontalScrollPercent(&self) -> Result<f64> {
        self.percent(0)
    }

    fn VerticalScrollPercent(&self) -> Result<f64> {
        self.percent(1)
    }

    fn HorizontalViewSize(&self) -> Result<f64> {
        self.span(0).map(|[_, view, content]| 100.0 * view / content)
    }

    fn VerticalViewSize(&self) -> Result<f64> {
        self.span(1).map(|[_, view, content]| 100.0 * view / content)
    }

    fn HorizontallyScrollable(&self) -> Result<BOOL> {
        Ok((self.percent(0)? >= 0.0).into())
    }

    fn VerticallyScrollable(&self) -> Result<BOOL> {
        Ok((self.percent(1)? >= 0.0).into())
    }
}

impl IScrollItemProvider_Impl for Element_Impl {
    fn ScrollIntoView(&self) -> Result<()> {
        self.act(behaviour::reveal)
    }
}
