//! The drawn controls as a UI Automation provider. Its methods run on any thread.

#![allow(non_snake_case, non_upper_case_globals, reason = "the names are COM's")]

mod patterns;

use std::sync::Once;

use windows::Win32::Foundation::{LPARAM, S_OK, WPARAM};
use windows::Win32::System::Com::SAFEARRAY;
use windows::Win32::System::LibraryLoader::{GetModuleHandleW, GetProcAddress};
use windows::Win32::System::Ole::{SafeArrayCreateVector, SafeArrayPutElement};
use windows::Win32::System::Variant::{VARIANT, VT_I4};
use windows::Win32::UI::Accessibility::*;
use windows::core::{HRESULT, IUnknown, IUnknown_Vtbl, IUnknownImpl, Interface, OutRef, Result};
use windows::core::{implement, interface, s, w};

use super::Change;
use crate::app::model::{Key, Kind, Model, model};
use crate::app::wnd::Wnd;
use crate::app::{ui, window};

// These three are declared again because the `windows` crate's versions cannot answer "no element":
// they leave the result unwritten, and Wine then reads it.

#[interface("d6dd68d1-86fd-4332-8666-9abedea2d24c")]
unsafe trait Simple: IUnknown {
    fn ProviderOptions(&self, out: *mut ProviderOptions) -> HRESULT;
    fn GetPatternProvider(&self, pattern: UIA_PATTERN_ID, out: OutRef<IUnknown>) -> HRESULT;
    fn GetPropertyValue(&self, property: UIA_PROPERTY_ID, out: *mut VARIANT) -> HRESULT;
    fn HostRawElementProvider(&self, out: OutRef<IRawElementProviderSimple>) -> HRESULT;
}

#[interface("f7063da8-8359-439c-9297-bbc5299a7d87")]
unsafe trait Fragment: IUnknown {
    fn Navigate(&self, to: NavigateDirection, out: OutRef<IRawElementProviderFragment>) -> HRESULT;
    fn GetRuntimeId(&self, out: *mut *mut SAFEARRAY) -> HRESULT;
    fn BoundingRectangle(&self, out: *mut UiaRect) -> HRESULT;
    fn GetEmbeddedFragmentRoots(&self, out: *mut *mut SAFEARRAY) -> HRESULT;
    fn SetFocus(&self) -> HRESULT;
    fn FragmentRoot(&self, out: OutRef<IRawElementProviderFragmentRoot>) -> HRESULT;
}

#[interface("620ce2a5-ab8f-40a9-86cb-de3c75599b58")]
unsafe trait Root: IUnknown {
    fn ElementProviderFromPoint(
        &self,
        x: f64,
        y: f64,
        out: OutRef<IRawElementProviderFragment>,
    ) -> HRESULT;
    fn GetFocus(&self, out: OutRef<IRawElementProviderFragment>) -> HRESULT;
}

#[implement(
    Simple,
    Fragment,
    Root,
    IInvokeProvider,
    IValueProvider,
    IRangeValueProvider,
    IToggleProvider,
    ISelectionItemProvider,
    IExpandCollapseProvider,
    IScrollProvider,
    IScrollItemProvider,
    Agile = false
)]
struct Element(Key);

impl Element {
    fn read<T>(&self, read: impl FnOnce(&Model, Key) -> T) -> Result<T> {
        let model = model();
        let gone = HRESULT(UIA_E_ELEMENTNOTAVAILABLE as i32);
        model.has(self.0).then(|| read(&model, self.0)).ok_or(gone.into())
    }

    /// Answers with the element that `find` picks, or with none.
    fn find<I: Interface>(
        &self,
        out: OutRef<I>,
        find: impl FnOnce(&Model, Key) -> Option<Key>,
    ) -> HRESULT {
        let found = self.read(find);
        let written = out.write(found.clone().ok().flatten().map(provider));
        found.and(written).into()
    }
}

fn provider<I: Interface>(key: Key) -> I {
    IUnknown::from(Element(key)).cast().expect("an interface of Element")
}

/// Answers `WM_GETOBJECT`.
pub fn serve(window: Key, wnd: Wnd, w: usize, l: isize) -> Option<isize> {
    let root: IRawElementProviderSimple = provider(window);
    // SAFETY: passes on the message's parameters, with a live provider.
    let offer = || unsafe { UiaReturnRawElementProvider(wnd.raw(), WPARAM(w), LPARAM(l), &root) };
    // Wine ends its provider thread with the last element and starts it again for the next. An
    // offer that nobody takes keeps that thread, and so keeps calls from racing with its end.
    static KEPT: Once = Once::new();
    if l as i32 == UiaRootObjectId && under_wine() {
        KEPT.call_once(|| _ = offer());
    }
    let result = offer();
    (result.0 != 0).then_some(result.0)
}

fn under_wine() -> bool {
    // SAFETY: takes constant strings.
    unsafe {
        GetModuleHandleW(w!("ntdll"))
            .is_ok_and(|m| GetProcAddress(m, s!("wine_get_version")).is_some())
    }
}

pub fn announce(wnd: Wnd, key: Key, change: Change) {
    if under_wine() {
        // Windows repeats UIA's events as WinEvents; Wine delivers them in neither form.
        return wnd.announce(change.win_event(), 0);
    }
    let element: IRawElementProviderSimple = provider(key);
    let id = match (change, model()[key].kind) {
        (Change::Name, _) => UIA_NamePropertyId,
        (Change::Enabled, _) => UIA_IsEnabledPropertyId,
        (_, Kind::Checkbox) => UIA_ToggleToggleStatePropertyId,
        (_, Kind::Radio) => UIA_SelectionItemIsSelectedPropertyId,
        (_, Kind::Slider) => UIA_RangeValueValuePropertyId,
        _ => UIA_ValueValuePropertyId,
    };
    let now = property(&model(), key, id).unwrap_or_default();
    let all_children = StructureChangeType_ChildrenInvalidated;
    // SAFETY: the provider and the values outlive the calls; this kind of change has no id.
    let _ = unsafe {
        match change {
            Change::Focus => UiaRaiseAutomationEvent(&element, UIA_AutomationFocusChangedEventId),
            Change::Children => {
                UiaRaiseStructureChangedEvent(&element, all_children, std::ptr::null_mut(), 0)
            }
            _ => UiaRaiseAutomationPropertyChangedEvent(&element, id, &VARIANT::default(), &now),
        }
    };
}

fn control_type(kind: Kind) -> UIA_CONTROLTYPE_ID {
    match kind {
        Kind::Window => UIA_WindowControlTypeId,
        Kind::Text => UIA_TextControlTypeId,
        Kind::Button => UIA_ButtonControlTypeId,
        Kind::Textbox | Kind::Password | Kind::Textarea => UIA_EditControlTypeId,
        Kind::Checkbox => UIA_CheckBoxControlTypeId,
        Kind::Radio => UIA_RadioButtonControlTypeId,
        Kind::Combobox => UIA_ComboBoxControlTypeId,
        Kind::Slider => UIA_SliderControlTypeId,
        Kind::List | Kind::Rows | Kind::Table => UIA_ListControlTypeId,
        Kind::Row | Kind::Option => UIA_ListItemControlTypeId,
        Kind::Scroll => UIA_PaneControlTypeId,
        Kind::Menubar => UIA_MenuBarControlTypeId,
        Kind::Menu | Kind::MenuItem => UIA_MenuItemControlTypeId,
        Kind::Canvas => UIA_ImageControlTypeId,
    }
}

fn property(model: &Model, key: Key, id: UIA_PROPERTY_ID) -> Option<VARIANT> {
    let node = &model[key];
    // The host provider speaks for the window itself.
    node.parent?;
    Some(match id {
        UIA_NamePropertyId => node.name.as_str().into(),
        UIA_AutomationIdPropertyId => node.id.as_str().into(),
        UIA_ControlTypePropertyId => control_type(node.kind).0.into(),
        UIA_IsControlElementPropertyId | UIA_IsContentElementPropertyId => true.into(),
        UIA_IsEnabledPropertyId => model.is_enabled(key).into(),
        UIA_IsOffscreenPropertyId => model.visible_rect(key).is_none().into(),
        UIA_IsPasswordPropertyId => (node.kind == Kind::Password).into(),
        UIA_IsKeyboardFocusablePropertyId => node.kind.takes_focus().into(),
        UIA_HasKeyboardFocusPropertyId => model.is_focused(key).into(),
        UIA_ValueValuePropertyId => model.value(key).as_str()?.into(),
        UIA_RangeValueValuePropertyId => model.value(key).as_f64()?.into(),
        UIA_ToggleToggleStatePropertyId if node.kind == Kind::Checkbox => i32::from(node.on).into(),
        UIA_SelectionItemIsSelectedPropertyId if node.kind == Kind::Radio => node.on.into(),
        _ => return None,
    })
}

/// Hidden controls and the items of a closed menu are not in the tree; a combo box's options are.
fn navigate(model: &Model, key: Key, to: NavigateDirection) -> Option<Key> {
    let listed = |&key: &Key| model.is_shown(key) || model[key].kind == Kind::Option;
    let siblings = || {
        let all = &model[model[key].parent?].children;
        all.binary_search(&key).ok().map(|at| (&all[..at], &all[at + 1..]))
    };
    match to {
        NavigateDirection_Parent => model[key].parent,
        NavigateDirection_FirstChild => model[key].children.iter().copied().find(listed),
        NavigateDirection_LastChild => model[key].children.iter().copied().rfind(listed),
        NavigateDirection_NextSibling => siblings()?.1.iter().copied().find(listed),
        _ => siblings()?.0.iter().copied().rfind(listed),
    }
}

impl Simple_Impl for Element_Impl {
    unsafe fn ProviderOptions(&self, out: *mut ProviderOptions) -> HRESULT {
        // SAFETY: the caller passes room for the result.
        unsafe { out.write(ProviderOptions_ServerSideProvider) };
        S_OK
    }

    unsafe fn GetPatternProvider(&self, pattern: UIA_PATTERN_ID, out: OutRef<IUnknown>) -> HRESULT {
        let has = self.read(|model, key| patterns::of(model[key].kind).contains(&pattern));
        let written = out.write((has == Ok(true)).then(|| self.to_interface()));
        has.and(written).into()
    }

    unsafe fn GetPropertyValue(&self, id: UIA_PROPERTY_ID, out: *mut VARIANT) -> HRESULT {
        let value = self.read(|model, key| property(model, key, id));
        let result = value.as_ref().map_or_else(|error| error.code(), |_| S_OK);
        // SAFETY: the caller passes room for the result.
        unsafe { out.write(value.ok().flatten().unwrap_or_default()) };
        result
    }

    unsafe fn HostRawElementProvider(&self, out: OutRef<IRawElementProviderSimple>) -> HRESULT {
        let wnd = self.read(|model, key| model[key].wnd).ok().filter(|wnd| wnd.exists());
        // SAFETY: takes a handle only.
        out.write(wnd.and_then(|wnd| unsafe { UiaHostProviderFromHwnd(wnd.raw()) }.ok())).into()
    }
}

impl Fragment_Impl for Element_Impl {
    unsafe fn Navigate(
        &self,
        to: NavigateDirection,
        out: OutRef<IRawElementProviderFragment>,
    ) -> HRESULT {
        self.find(out, |model, key| navigate(model, key, to))
    }

    unsafe fn GetRuntimeId(&self, out: *mut *mut SAFEARRAY) -> HRESULT {
        let is_window = self.read(|model, key| model[key].parent.is_none()) == Ok(true);
        // SAFETY: the caller passes room for the array, which has two numbers and becomes theirs.
        unsafe {
            out.write(if is_window {
                std::ptr::null_mut()
            } else {
                SafeArrayCreateVector(VT_I4, 0, 2)
            });
            for (index, part) in (0..).zip([UiaAppendRuntimeId, self.0]).filter(|_| !is_window) {
                let _ = SafeArrayPutElement(*out, &index, (&raw const part).cast());
            }
        }
        S_OK
    }

    unsafe fn BoundingRectangle(&self, out: *mut UiaRect) -> HRESULT {
        let inner = |model: &Model, key| model[key].parent.is_some() && model.is_shown(key);
        let rect =
            self.read(|model, key| if inner(model, key) { model.screen_rect(key) } else { [0; 4] });
        let [left, top, width, height] = rect.clone().unwrap_or_default().map(f64::from);
        // SAFETY: the caller passes room for the result.
        unsafe { out.write(UiaRect { left, top, width, height }) };
        rect.into()
    }

    unsafe fn GetEmbeddedFragmentRoots(&self, out: *mut *mut SAFEARRAY) -> HRESULT {
        // SAFETY: the caller passes room for the result.
        unsafe { out.write(std::ptr::null_mut()) };
        S_OK
    }

    unsafe fn SetFocus(&self) -> HRESULT {
        let control =
            self.read(|model, key| model.lineage(key).find(|&k| model[k].kind.takes_focus()));
        let focus = |key| ui::call(move || window::focus(key));
        control.map(|control| control.into_iter().for_each(focus)).into()
    }

    unsafe fn FragmentRoot(&self, out: OutRef<IRawElementProviderFragmentRoot>) -> HRESULT {
        self.find(out, |model, key| Some(model.window_of(key)))
    }
}

impl Root_Impl for Element_Impl {
    unsafe fn ElementProviderFromPoint(
        &self,
        x: f64,
        y: f64,
        out: OutRef<IRawElementProviderFragment>,
    ) -> HRESULT {
        self.find(out, |model, key| {
            Some(model.hit_on_screen(model.window_of(key), [x as i32, y as i32]))
        })
    }

    unsafe fn GetFocus(&self, out: OutRef<IRawElementProviderFragment>) -> HRESULT {
        self.find(out, |model, key| model[key].focus)
    }
}
