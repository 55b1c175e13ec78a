//! The drawn controls as `IAccessible` objects. As in most old apps, rows and options are mere
//! child ids, and an action runs inside its call, even one that opens a dialog.

use std::cell::RefCell;
use std::collections::HashMap;

use windows::Win32::Foundation::*;
use windows::Win32::System::Com::*;
use windows::Win32::System::Ole::{IOleWindow, IOleWindow_Impl};
use windows::Win32::System::Variant::{VARIANT, VT_I4};
use windows::Win32::UI::Accessibility::*;
use windows::Win32::UI::WindowsAndMessaging::{OBJID_CLIENT, OBJID_WINDOW};
use windows::core::{BOOL, BSTR, GUID, Interface, PCWSTR, Result, implement};

use super::behaviour;
use crate::app::model::{Key, Kind, Model, model};
use crate::app::script::update;
use crate::app::window;

const UNAVAILABLE: i32 = 0x1;
const SELECTED: i32 = 0x2;
const FOCUSED: i32 = 0x4;
const CHECKED: i32 = 0x10;
const READ_ONLY: i32 = 0x40;
const EXPANDED: i32 = 0x200;
const COLLAPSED: i32 = 0x400;
const INVISIBLE: i32 = 0x8000;
const OFFSCREEN: i32 = 0x1_0000;
const FOCUSABLE: i32 = 0x10_0000;
const SELECTABLE: i32 = 0x20_0000;
const MULTISELECTABLE: i32 = 0x100_0000;
const PROTECTED: i32 = 0x2000_0000;
const HAS_POPUP: i32 = 0x4000_0000;

/// Answers `WM_GETOBJECT` for a node that has a window.
pub fn serve(window: Key, w: usize, l: isize) -> Option<isize> {
    // SAFETY: the interface is the one that the id names.
    let reference = || unsafe { LresultFromObject(&IAccessible::IID, WPARAM(w), &object(window)) };
    (l as i32 == OBJID_CLIENT.0).then(|| reference().0)
}

/// The child id by which any object of a window finds this node. Events carry it.
pub fn unique_id(key: Key) -> i32 {
    -(key as i32)
}

/// The one object of a node, so that clients can compare them.
fn object(key: Key) -> IAccessible {
    thread_local!(static OBJECTS: RefCell<HashMap<Key, IAccessible>> = RefCell::default());
    OBJECTS.with_borrow_mut(|all| all.entry(key).or_insert_with(|| Accessible(key).into()).clone())
}

#[implement(IAccessible, IOleWindow, Agile = false)]
struct Accessible(Key);

impl Accessible {
    /// Reads the node that a child id names.
    fn read<T>(&self, child: &VARIANT, read: impl FnOnce(&Model, Key) -> T) -> Result<T> {
        let model = model();
        let own = model.nodes.get(&self.0).ok_or(CO_E_OBJNOTCONNECTED)?;
        // SAFETY: the tag says which member is set. Wine lacks the conversion functions.
        let id = (child.vt() == VT_I4).then(|| unsafe { child.Anonymous.Anonymous.Anonymous.lVal });
        let key = match id.ok_or(E_INVALIDARG)? {
            0 => Some(self.0),
            unique @ ..0 => Some(unique.unsigned_abs()).filter(|&key| model.has(key)),
            position => own.children.get(position as usize - 1).copied(),
        };
        Ok(read(&model, key.ok_or(E_INVALIDARG)?))
    }

    fn own<T>(&self, read: impl FnOnce(&Model, Key) -> T) -> Result<T> {
        self.read(&0.into(), read)
    }

    /// The node that a child id names, if it can be acted on.
    fn enabled(&self, child: &VARIANT) -> Result<(Key, Kind)> {
        let found =
            self.read(child, |model, key| model.is_enabled(key).then_some((key, model[key].kind)));
        found?.ok_or(E_FAIL.into())
    }

    /// How this object refers to a node at or below it.
    fn refer(&self, model: &Model, key: Key) -> VARIANT {
        let control = model.control_of(key);
        match model[control].children.binary_search(&key) {
            _ if key == self.0 => 0.into(),
            Ok(index) if control == self.0 => (index as i32 + 1).into(),
            _ => IDispatch::from(object(control)).into(),
        }
    }
}

fn role(kind: Kind) -> u32 {
    match kind {
        Kind::Window => ROLE_SYSTEM_CLIENT,
        Kind::Text => ROLE_SYSTEM_STATICTEXT,
        Kind::Button => ROLE_SYSTEM_PUSHBUTTON,
        Kind::Textbox | Kind::Password | Kind::Textarea => ROLE_SYSTEM_TEXT,
        Kind::Checkbox => ROLE_SYSTEM_CHECKBUTTON,
        Kind::Radio => ROLE_SYSTEM_RADIOBUTTON,
        Kind::Combobox => ROLE_SYSTEM_COMBOBOX,
        Kind::Slider => ROLE_SYSTEM_SLIDER,
        Kind::List | Kind::Rows | Kind::Table => ROLE_SYSTEM_LIST,
        Kind::Row | Kind::Option => ROLE_SYSTEM_LISTITEM,
        Kind::Scroll => ROLE_SYSTEM_PANE,
        Kind::Menubar => ROLE_SYSTEM_MENUBAR,
        Kind::Menu | Kind::MenuItem => ROLE_SYSTEM_MENUITEM,
        Kind::Canvas => ROLE_SYSTEM_GRAPHIC,
    }
}

fn state(model: &Model, key: Key) -> i32 {
    let node = &model[key];
    let (item, opens) =
        (model.control_of(key) != key, matches!(node.kind, Kind::Combobox | Kind::Menu));
    let flags = [
        (UNAVAILABLE, !model.is_enabled(key)),
        (SELECTED, item && node.on),
        (FOCUSED, model.is_focused(key)),
        (CHECKED, !item && node.on),
        (READ_ONLY, node.read_only || node.kind == Kind::Text),
        (EXPANDED, opens && model.is_open(key)),
        (COLLAPSED, opens && !model.is_open(key)),
        (INVISIBLE, !model.is_shown(key)),
        (OFFSCREEN, model.is_shown(key) && model.visible_rect(key).is_none()),
        (FOCUSABLE, node.kind.takes_focus()),
        (SELECTABLE, item),
        (MULTISELECTABLE, node.kind.is_list()),
        (PROTECTED, node.kind == Kind::Password),
        (HAS_POPUP, opens),
    ];
    flags.iter().filter(|(_, set)| *set).map(|(flag, _)| flag).sum()
}

fn default_action(kind: Kind) -> Result<&'static str> {
    Ok(match kind {
        Kind::Button => "Press",
        Kind::Checkbox | Kind::Radio => "Check",
        Kind::Row | Kind::Option => "Select",
        Kind::Combobox | Kind::Menu => "Open",
        Kind::MenuItem => "Execute",
        _ => return unsupported(),
    })
}

fn unsupported<T>() -> Result<T> {
    Err(DISP_E_MEMBERNOTFOUND.into())
}

impl IAccessible_Impl for Accessible_Impl {
    fn accParent(&self) -> Result<IDispatch> {
        let (wnd, parent) = self.own(|model, key| (model[key].wnd, model[key].parent))?;
        if let Some(parent) = parent.filter(|_| !wnd.exists()) {
            return Ok(object(parent).into());
        }
        let mut frame = None::<IDispatch>;
        let out = (&raw mut frame).cast();
        // SAFETY: an `Option` of an interface is a pointer, and owns the reference written to it.
        unsafe { CreateStdAccessibleObject(wnd.raw(), OBJID_WINDOW.0, &IDispatch::IID, out) }?;
        frame.ok_or(E_FAIL.into())
    }

    fn accChildCount(&self) -> Result<i32> {
        self.own(|model, key| model[key].children.len() as i32)
    }

    fn get_accChild(&self, child: &VARIANT) -> Result<IDispatch> {
        let whole = self.read(child, |model, key| (model.control_of(key) == key).then_some(key))?;
        Ok(object(whole.ok_or(S_FALSE)?).into())
    }

    fn get_accName(&self, child: &VARIANT) -> Result<BSTR> {
        self.read(child, |model, key| (&model[key].name).into())
    }

    /// A careless app: it gives a password to whoever asks, and only marks it as protected.
    fn get_accValue(&self, child: &VARIANT) -> Result<BSTR> {
        self.read(child, |model, key| match model.value(key) {
            serde_json::Value::String(text) => Ok(text.into()),
            serde_json::Value::Number(number) => Ok(number.to_string().into()),
            _ => unsupported(),
        })?
    }

    fn get_accRole(&self, child: &VARIANT) -> Result<VARIANT> {
        self.read(child, |model, key| (role(model[key].kind) as i32).into())
    }

    fn get_accState(&self, child: &VARIANT) -> Result<VARIANT> {
        self.read(child, |model, key| state(model, key).into())
    }

    fn accFocus(&self) -> Result<VARIANT> {
        self.own(|model, own| {
            let focus = model[model.window_of(own)].focus;
            let within = |&key: &Key| model.is_focused(key) && model.lineage(key).any(|k| k == own);
            focus.filter(within).map(|key| self.refer(model, key)).unwrap_or_default()
        })
    }

    fn get_accDefaultAction(&self, child: &VARIANT) -> Result<BSTR> {
        Ok(default_action(self.read(child, |model, key| model[key].kind)?)?.into())
    }

    fn accSelect(&self, flags: i32, child: &VARIANT) -> Result<()> {
        let (key, kind) = self.enabled(child)?;
        let (asked, control) = (|flag: u32| flags as u32 & flag != 0, model().control_of(key));
        let focusable = model()[control].kind.takes_focus();
        if !focusable || (control == key && flags as u32 != SELFLAG_TAKEFOCUS) {
            return unsupported();
        }
        if asked(SELFLAG_TAKEFOCUS) {
            window::focus(control);
        }
        behaviour::reveal(key);
        if asked(SELFLAG_TAKESELECTION) {
            behaviour::activate(key);
        } else if kind == Kind::Row && asked(SELFLAG_ADDSELECTION | SELFLAG_REMOVESELECTION) {
            behaviour::select(key, asked(SELFLAG_ADDSELECTION));
        }
        Ok(())
    }

    fn accLocation(
        &self,
        x: *mut i32,
        y: *mut i32,
        width: *mut i32,
        height: *mut i32,
        child: &VARIANT,
    ) -> Result<()> {
        let rect = self.read(child, |model, key| model.screen_rect(key))?;
        for (out, number) in [x, y, width, height].into_iter().zip(rect) {
            // SAFETY: the caller passes four numbers to fill in.
            unsafe { out.write(number) };
        }
        Ok(())
    }

    fn accHitTest(&self, x: i32, y: i32) -> Result<VARIANT> {
        self.own(|model, own| {
            let hit = model.hit_on_screen(model.window_of(own), [x, y]);
            let within = model.lineage(hit).any(|key| key == own);
            if within { self.refer(model, hit) } else { VARIANT::default() }
        })
    }

    fn accDoDefaultAction(&self, child: &VARIANT) -> Result<()> {
        let (key, kind) = self.enabled(child)?;
        default_action(kind).map(|_| behaviour::activate(key))
    }

    fn put_accValue(&self, child: &VARIANT, value: &BSTR) -> Result<()> {
        let ((key, kind), text) = (self.enabled(child)?, value.to_string());
        match kind {
            _ if model()[key].read_only => return Err(E_ACCESSDENIED.into()),
            Kind::Slider => behaviour::set_number(key, text.parse().map_err(|_| E_INVALIDARG)?),
            _ if kind.is_edit() => update(key, |model| model.set_text(key, &text)),
            _ => return unsupported(),
        }
        Ok(())
    }

    fn get_accDescription(&self, _: &VARIANT) -> Result<BSTR> {
        unsupported()
    }

    fn get_accHelp(&self, _: &VARIANT) -> Result<BSTR> {
        unsupported()
    }

    fn get_accHelpTopic(&self, _: *mut BSTR, _: &VARIANT) -> Result<i32> {
        unsupported()
    }

    fn get_accKeyboardShortcut(&self, _: &VARIANT) -> Result<BSTR> {
        unsupported()
    }

    fn accSelection(&self) -> Result<VARIANT> {
        unsupported()
    }

    fn accNavigate(&self, _: i32, _: &VARIANT) -> Result<VARIANT> {
        unsupported()
    }

    fn put_accName(&self, _: &VARIANT, _: &BSTR) -> Result<()> {
        unsupported()
    }
}

impl IOleWindow_Impl for Accessible_Impl {
    fn GetWindow(&self) -> Result<HWND> {
        let nearest =
            |model: &Model, key| model.lineage(key).map(|k| model[k].wnd).find(|w| w.exists());
        Ok(self.own(nearest)?.unwrap_or_default().raw())
    }

    fn ContextSensitiveHelp(&self, _: BOOL) -> Result<()> {
        Err(E_NOTIMPL.into())
    }
}

/// Clients use the interface's own methods; none goes through automation.
impl IDispatch_Impl for Accessible_Impl {
    fn GetTypeInfoCount(&self) -> Result<u32> {
        Ok(0)
    }

    fn GetTypeInfo(&self, _: u32, _: u32) -> Result<ITypeInfo> {
        Err(E_NOTIMPL.into())
    }

    fn GetIDsOfNames(
        &self,
        _: *const GUID,
        _: *const PCWSTR,
        _: u32,
        _: u32,
        _: *mut i32,
    ) -> Result<()> {
        Err(E_NOTIMPL.into())
    }

    fn Invoke(
        &self,
        _: i32,
        _: *const GUID,
        _: u32,
        _: DISPATCH_FLAGS,
        _: *const DISPPARAMS,
        _: *mut VARIANT,
        _: *mut EXCEPINFO,
        _: *mut u32,
    ) -> Result<()> {
        Err(E_NOTIMPL.into())
    }
}
