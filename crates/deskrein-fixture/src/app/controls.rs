//! The flavour made of the system's own controls. The model follows their notifications.

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use windows::Win32::Foundation::{LPARAM, WPARAM};
use windows::Win32::Graphics::Gdi::InvalidateRect;
use windows::Win32::UI::Controls::*;
use windows::Win32::UI::WindowsAndMessaging::*;
use windows::core::{HSTRING, PWSTR};

use super::drawn;
use super::input::Input;
use super::model::{Key, Kind, LINE, Model, Node, Point, model};
use super::script::{emit, update};
use super::ui::{self, scaled};
use super::wnd::{Blueprint, Wnd};

const TBM_GETPOS: u32 = WM_USER;

/// Makes the window of a control.
pub fn create(key: Key) -> Result<()> {
    let node = model()[key].clone();
    let parent = model()[node.parent.context("no parent")?].wnd;
    let bits = |bits: i32| WINDOW_STYLE(bits as u32);
    let edit = WS_BORDER | bits(if node.read_only { ES_READONLY } else { 0 });
    let (class, mut style) = match node.kind {
        Kind::Text => ("Static", bits(0)),
        Kind::Button => ("Button", bits(BS_PUSHBUTTON)),
        Kind::Checkbox => ("Button", bits(BS_AUTOCHECKBOX)),
        Kind::Radio => ("Button", bits(BS_AUTORADIOBUTTON)),
        Kind::Textbox => ("Edit", edit | bits(ES_AUTOHSCROLL)),
        Kind::Password => ("Edit", edit | bits(ES_AUTOHSCROLL | ES_PASSWORD)),
        // Wine takes many seconds to wrap a long line.
        Kind::Textarea => {
            ("Edit", edit | bits(ES_MULTILINE | ES_AUTOHSCROLL | ES_AUTOVSCROLL | ES_WANTRETURN))
        }
        Kind::Combobox => ("ComboBox", WS_VSCROLL | bits(CBS_DROPDOWNLIST)),
        Kind::Slider => ("msctls_trackbar32", bits(0)),
        Kind::List => ("ListBox", WS_BORDER | WS_VSCROLL | bits(LBS_EXTENDEDSEL | LBS_NOTIFY)),
        Kind::Rows => ("SysListView32", WINDOW_STYLE(LVS_REPORT | LVS_NOCOLUMNHEADER)),
        Kind::Table => ("SysListView32", WINDOW_STYLE(LVS_REPORT | LVS_EDITLABELS)),
        Kind::Scroll => (ui::CLASS, WS_HSCROLL | WS_VSCROLL | WS_CLIPCHILDREN),
        Kind::Canvas => (ui::CLASS, bits(0)),
        Kind::Menubar => return create_menus(parent, &node),
        kind => bail!("{kind:?} is no control"),
    };
    style |= WS_CHILD | WS_VISIBLE | WS_CLIPSIBLINGS;
    if node.kind.takes_focus() {
        style |= WS_TABSTOP;
    }

    // Windows names a control that has no caption after the static before it, shown or not.
    let captioned = matches!(class, "Static" | "Button" | ui::CLASS);
    let label = Blueprint {
        class: "Static",
        text: &node.name,
        style: WS_CHILD,
        parent,
        ..Default::default()
    };
    let label = if captioned { Wnd::default() } else { label.create()? };
    let text = if captioned { node.name.clone() } else { node.text.replace('\n', "\r\n") };
    let mut rect = node.rect;
    if node.kind == Kind::Combobox {
        rect[3] += scaled(LINE) * 8;
    }
    let ex_style = if node.kind == Kind::Scroll { WS_EX_CONTROLPARENT } else { WS_EX_LEFT };
    let wnd = Blueprint { class, text: &text, style, ex_style, rect, parent, command_id: key }
        .create()?;
    wnd.send(WM_SETFONT, ui::font().0 as usize, 0);
    wnd.enable(!node.disabled);
    // Stacking order is also tab order, so only what is there to cover others goes on top.
    if node.kind == Kind::Canvas {
        wnd.raise();
    }
    fill(wnd, &node);
    model()[key].wnd = wnd;
    model()[key].label = label;
    if node.kind == Kind::Scroll {
        let [.., width, height] = wnd.client_on_screen();
        model()[key].rect[2..].copy_from_slice(&[width, height]);
        node.children.iter().try_for_each(|&child| create(child))?;
        scroll(key, [0, 0]);
    }
    Ok(())
}

/// Gives a new control its items and its value.
fn fill(wnd: Wnd, node: &Node) {
    let names: Vec<_> = node.children.iter().map(|&child| model()[child].name.clone()).collect();
    match node.kind {
        Kind::Checkbox | Kind::Radio => drop(wnd.send(BM_SETCHECK, node.on.into(), 0)),
        Kind::Slider => drop(wnd.send(TBM_SETPOS, 1, node.number as isize)),
        Kind::Textarea => drop(wnd.send(EM_SETLIMITTEXT, 0, 0)),
        Kind::Combobox => {
            names.iter().for_each(|name| wnd.send_text(CB_ADDSTRING, name));
            wnd.send(CB_SETCURSEL, 0, 0);
        }
        Kind::List => names.iter().for_each(|name| wnd.send_text(LB_ADDSTRING, name)),
        Kind::Rows | Kind::Table => {
            let send = |message, index: i32, structure: isize| {
                let index = Some(WPARAM(index as usize));
                // SAFETY: below, each message gets its structure, which outlives the call.
                unsafe { SendMessageW(wnd.raw(), message, index, Some(LPARAM(structure))) }
            };
            let whole_row = LVS_EX_FULLROWSELECT as isize;
            wnd.send(LVM_SETEXTENDEDLISTVIEWSTYLE, 0, whole_row);
            let headers =
                &["Item", "Double", "Note"][..if node.kind == Kind::Table { 3 } else { 1 }];
            let width = (node.rect[2] - scaled(30)) / headers.len() as i32;
            for (index, header) in (0..).zip(headers) {
                let header = HSTRING::from(*header);
                let (mask, text) = (LVCF_WIDTH | LVCF_TEXT, PWSTR(header.as_ptr().cast_mut()));
                let column = LVCOLUMNW { mask, cx: width, pszText: text, ..Default::default() };
                send(LVM_INSERTCOLUMNW, index, &raw const column as isize);
            }
            for (index, name) in (0..).zip(names) {
                let texts = [name, (2 * index + 2).to_string()].map(HSTRING::from);
                for (column, text) in (0..).zip(&texts).take(headers.len()) {
                    let (mask, text) = (LVIF_TEXT, PWSTR(text.as_ptr().cast_mut()));
                    let item = LVITEMW {
                        mask,
                        iItem: index,
                        iSubItem: column,
                        pszText: text,
                        ..Default::default()
                    };
                    send(
                        if column == 0 { LVM_INSERTITEMW } else { LVM_SETITEMW },
                        0,
                        &raw const item as isize,
                    );
                }
            }
        }
        _ => {}
    }
}

fn create_menus(window: Wnd, bar: &Node) -> Result<()> {
    let name = |key: Key| HSTRING::from(&model()[key].name);
    // SAFETY: the strings outlive the calls, and the window takes over the menus.
    unsafe {
        let menus = CreateMenu()?;
        for &key in &bar.children {
            let (menu, items) = (CreatePopupMenu()?, model()[key].children.clone());
            for item in items {
                AppendMenuW(menu, MF_STRING, item as usize, &name(item))?;
            }
            AppendMenuW(menus, MF_POPUP, menu.0 as usize, &name(key))?;
        }
        Ok(SetMenu(window.raw(), Some(menus))?)
    }
}

/// Applies the fields of a `set` to a node that has a window of its own.
pub fn set(key: Key, fields: &Value) {
    let Node { wnd, label, .. } = model()[key];
    if let Some(name) = fields["name"].as_str() {
        if label.exists() { label } else { wnd }.send_text(WM_SETTEXT, name);
    }
    if let Some(text) = fields["value"].as_str() {
        wnd.send_text(WM_SETTEXT, &text.replace('\n', "\r\n"));
        if model()[key].kind == Kind::Canvas {
            model().set_text(key, text);
            // SAFETY: takes only a handle.
            let _ = unsafe { InvalidateRect(Some(wnd.raw()), None, false) };
        }
    }
    fields["enabled"].as_bool().into_iter().for_each(|enabled| wnd.enable(enabled));
    fields["visible"].as_bool().into_iter().for_each(|visible| wnd.show(visible));
}

/// Takes over the text of every edit, since one of several lines is silent when a program sets it.
pub fn read_texts() {
    let edit = |(&key, node): (&Key, &Node)| node.kind.is_edit().then_some(key);
    let edits: Vec<_> = model().nodes.iter().filter_map(edit).collect();
    edits.into_iter().for_each(|key| update(key, read(key)));
}

/// Reads a control's value, and returns what brings the model in line with it.
fn read(key: Key) -> Box<dyn FnOnce(&mut Model)> {
    let node = model()[key].clone();
    let wnd = node.wnd;
    let each = |selected: &dyn Fn(usize) -> bool| {
        node.children.iter().enumerate().map(|(i, &child)| (child, selected(i))).collect()
    };
    let checked = |key: Key| {
        let wnd = model()[key].wnd;
        (key, wnd.send(BM_GETCHECK, 0, 0) != 0)
    };
    let states: Vec<(Key, bool)> = match node.kind {
        kind if kind.is_edit() => {
            let text = wnd.text();
            return Box::new(move |model| model.set_text(key, &text));
        }
        Kind::Slider => {
            let number = wnd.send(TBM_GETPOS, 0, 0) as i32;
            return Box::new(move |model| model[key].number = number);
        }
        Kind::Checkbox => vec![checked(key)],
        Kind::Radio => {
            let group = model().group(key);
            group.into_iter().map(checked).collect()
        }
        Kind::Combobox => each(&|i| wnd.send(CB_GETCURSEL, 0, 0) == i as isize),
        Kind::List => each(&|i| wnd.send(LB_GETSEL, i, 0) > 0),
        Kind::Rows | Kind::Table => {
            each(&|i| wnd.send(LVM_GETITEMSTATE, i, LVIS_SELECTED.0 as isize) != 0)
        }
        _ => Vec::new(),
    };
    Box::new(move |model| states.into_iter().for_each(|(key, on)| model[key].on = on))
}

/// Lets the dialog manager move the focus. True if it took the message.
pub fn navigate(message: &MSG) -> bool {
    // SAFETY: the message comes from the queue.
    (WM_KEYFIRST..=WM_KEYLAST).contains(&message.message)
        && unsafe { IsDialogMessageW(GetAncestor(message.hwnd, GA_ROOT), message) }.as_bool()
}

/// Handles a message to a top-level window, a scroll area or a canvas.
pub fn handle(key: Key, wnd: Wnd, message: u32, w: usize, l: isize) -> Option<isize> {
    let (kind, (low, high)) = (model()[key].kind, (w as u32 & 0xffff, (w as u32) >> 16));
    let sender = |wnd: Wnd| {
        let model = model();
        model.key_of(wnd).map(|key| (key, model[key].kind))
    };
    match message {
        WM_ACTIVATE if low == WA_INACTIVE => {
            let (focused, _) = sender(Wnd::focused()).filter(|(_, kind)| kind.takes_focus())?;
            let mut model = model();
            if model.window_of(focused) == key {
                model[key].focus = Some(focused);
            }
            return None;
        }
        WM_COMMAND if low == IDOK.0 as u32 => match sender(Wnd::focused())? {
            (key, Kind::Textbox | Kind::Password) => emit("activate", key, json!({})),
            (key, Kind::Button) => emit("click", key, json!({})),
            _ => {}
        },
        WM_COMMAND if l == 0 => emit("click", low, json!({})),
        WM_COMMAND => match (sender(Wnd(l))?, high) {
            ((key, Kind::Button), BN_CLICKED) => emit("click", key, json!({})),
            ((key, Kind::Checkbox | Kind::Radio), BN_CLICKED)
            | ((key, Kind::Combobox), CBN_SELCHANGE)
            | ((key, Kind::List), LBN_SELCHANGE)
            | ((key, Kind::Textbox | Kind::Password | Kind::Textarea), EN_CHANGE) => {
                update(key, read(key))
            }
            _ => {}
        },
        WM_NOTIFY => {
            // SAFETY: this message carries a pointer to a header.
            let header = unsafe { &*(l as *const NMHDR) };
            if header.code == LVN_ENDLABELEDITW {
                // SAFETY: this notice carries an item, whose text is null or ends with NUL.
                let item = unsafe { &(*(l as *const NMLVDISPINFOW)).item };
                // SAFETY: as above.
                let text =
                    (!item.pszText.is_null()).then(|| unsafe { item.pszText.to_string() })?.ok()?;
                emit(
                    "edit",
                    sender(header.hwndFrom.into())?.0,
                    json!({"row": item.iItem + 1, "value": text}),
                );
                return Some(1);
            }
            let (key, _) =
                sender(header.hwndFrom.into()).filter(|_| header.code == LVN_ITEMCHANGED)?;
            update(key, read(key));
        }
        WM_HSCROLL if l != 0 => {
            let (key, _) = sender(Wnd(l))?;
            update(key, read(key));
        }
        WM_HSCROLL | WM_VSCROLL if kind == Kind::Scroll => {
            let axis = usize::from(message == WM_VSCROLL);
            let Node { rect, offset, extent, .. } = model()[key];
            let mut by = [0, 0];
            by[axis] = match SCROLLBAR_COMMAND(low as i32) {
                SB_LINEUP => -scaled(LINE),
                SB_LINEDOWN => scaled(LINE),
                SB_PAGEUP => -rect[2 + axis],
                SB_PAGEDOWN => rect[2 + axis],
                SB_TOP => -extent[axis],
                SB_BOTTOM => extent[axis],
                SB_THUMBTRACK | SB_THUMBPOSITION => high as i32 - offset[axis],
                _ => 0,
            };
            scroll(key, by);
        }
        WM_MOUSEWHEEL | WM_MOUSEHWHEEL if kind == Kind::Scroll => {
            if let Input::Wheel { notches, .. } = Input::read(wnd, message, w, l)? {
                scroll(key, notches.map(|notches| notches * 3 * scaled(LINE)));
            }
        }
        _ if kind != Kind::Canvas => return None,
        WM_GETDLGCODE => return Some((DLGC_WANTALLKEYS | DLGC_WANTARROWS | DLGC_WANTTAB) as isize),
        // No standard control is a canvas, so it describes itself, as custom controls do.
        WM_GETOBJECT => return drawn::serve_msaa(key, w, l),
        WM_PAINT => drawn::paint_canvas(wnd, key),
        _ => {
            let input = Input::read(wnd, message, w, l)?;
            if matches!(input, Input::Down(..)) {
                wnd.focus();
            }
            input.report(key, [0, 0]);
            // Alt+F4 is the default procedure's.
            return (message != WM_SYSKEYDOWN).then_some(0);
        }
    }
    Some(0)
}

fn scroll(key: Key, by: Point) {
    model().scroll_by(key, by);
    let Node { wnd, rect, offset, extent, children, .. } = model()[key].clone();
    for child in children {
        let Node { wnd, rect: [x, y, ..], .. } = model()[child];
        wnd.move_to([x - offset[0], y - offset[1]]);
    }
    for (axis, bar) in [SB_HORZ, SB_VERT].into_iter().enumerate() {
        let info = SCROLLINFO {
            cbSize: size_of::<SCROLLINFO>() as u32,
            fMask: SIF_RANGE | SIF_PAGE | SIF_POS | SIF_DISABLENOSCROLL,
            nMax: extent[axis] - 1,
            nPage: rect[2 + axis] as u32,
            nPos: offset[axis],
            ..Default::default()
        };
        // SAFETY: reads a local.
        unsafe { SetScrollInfo(wnd.raw(), bar, &info, true) };
    }
}
