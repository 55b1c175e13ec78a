//! Actions on standard controls by messages, with the notices that a person's input would cause.

use std::iter::successors;

use deskrein_core::backend::Action;
use deskrein_core::{Code, Error, Node, Result, States};
use windows::Win32::System::Threading::{AttachThreadInput, GetCurrentThreadId};
use windows::Win32::UI::Controls::*;
use windows::Win32::UI::Input::KeyboardAndMouse::SetFocus;
use windows::Win32::UI::WindowsAndMessaging::*;

use super::controls::{self, kind};
use super::handoff::hand_over;
use super::items::{Item, Place};
use super::messages::{Remote, send, send_with};
use crate::rules::controls::Control;
use crate::rules::coordinates::scroll_step;
use crate::rules::text::{to_wide, with_crlf};
use crate::system::hwnd::Hwnd;
use crate::system::refused;

const MOST_SCROLL_STEPS: usize = 500;

pub type Route = Result<Option<&'static str>>;

/// Does an action whose messages may run the app's handlers.
pub fn by(
    route: &'static str,
    window: Hwnd,
    call: impl FnOnce() -> Result<()> + Send + 'static,
) -> Route {
    hand_over(window, || call().map(|()| true).map_err(Error::after_sending)).map(|_| Some(route))
}

fn post(window: Hwnd, message: u32, wparam: usize, lparam: isize) -> Result<()> {
    window
        .post(message, wparam, lparam)
        .map_err(|cause| refused("post a message to the app", &cause))
}

/// Tells a control's parent of `notice`, as the control itself would.
fn notify(control: Hwnd, notice: u32) -> Result<()> {
    let wparam = (notice as usize) << 16 | control.control_id() as u16 as usize;
    control
        .parent()
        .map_or(Ok(()), |parent| post(parent, WM_COMMAND, wparam, control.raw().0 as isize))
}

/// Messages get past what stops a person, so that is checked here.
pub fn check_usable(window: Hwnd, node: &Node) -> Result<()> {
    if node.is(States::DISABLED) || !window.top().is_enabled() {
        let message = "The control is disabled, or its window waits for a dialog.";
        return Err(Error::new(Code::ElementNotActionable, message));
    }
    Ok(())
}

pub fn control(window: Hwnd, node: &Node, action: &Action) -> Route {
    if *action != Action::ScrollIntoView {
        check_usable(window, node)?;
    }
    match (kind(window), action) {
        // Windows Forms commits the last field only on this message; elsewhere it needs an active dialog.
        (
            Control::PushButton | Control::CheckBox { .. } | Control::Radio { .. },
            Action::Invoke,
        ) if window.class().starts_with("WindowsForms") => {
            by("BM_CLICK", window, move || post(window, BM_CLICK, 0, 0))
        }
        (Control::PushButton, Action::Invoke) => {
            by("WM_COMMAND", window, move || notify(window, BN_CLICKED))
        }
        (Control::CheckBox { cycle }, Action::Invoke | Action::Toggle) => {
            by("WM_COMMAND", window, move || {
                if cycle > 0 {
                    let next = (send(window, BM_GETCHECK, 0, 0)? as usize + 1) % cycle;
                    send(window, BM_SETCHECK, next, 0)?;
                }
                notify(window, BN_CLICKED)
            })
        }
        (Control::Radio { automatic }, Action::Invoke | Action::Toggle | Action::Select) => {
            by("WM_COMMAND", window, move || {
                for other in group(window).filter(|it| automatic && kind(*it) == kind(window)) {
                    send(other, BM_SETCHECK, (other == window).into(), 0)?;
                }
                notify(window, BN_CLICKED)
            })
        }
        (Control::Edit { read_only: false, .. }, Action::SetText(text)) => {
            replace_text(window, text)
        }
        (Control::ComboBox { editable: true, .. }, Action::SetText(text)) => {
            controls::edit_of(window).map_or(Ok(None), |edit| replace_text(edit, text))
        }
        (Control::ComboBox { .. }, Action::Expand(_) | Action::Invoke) => {
            let open =
                if let Action::Expand(open) = action { *open } else { !node.is(States::EXPANDED) };
            by("CB_SHOWDROPDOWN", window, move || {
                send(window, CB_SHOWDROPDOWN, open.into(), 0).map(drop)
            })
        }
        (Control::Trackbar { vertical }, &Action::SetNumber(number)) => {
            by("TBM_SETPOS", window, move || {
                let place = number.round() as i32;
                send(window, TBM_SETPOS, 1, place as isize)?;
                let (message, from) =
                    (if vertical { WM_VSCROLL } else { WM_HSCROLL }, window.raw().0 as isize);
                let Some(parent) = window.parent() else { return Ok(()) };
                post(
                    parent,
                    message,
                    (place as u16 as usize) << 16 | TB_THUMBPOSITION as usize,
                    from,
                )?;
                post(parent, message, TB_ENDTRACK as usize, from)
            })
        }
        (_, Action::Focus) => focus(window),
        (_, Action::ScrollIntoView) => reveal(window),
        _ => Ok(None),
    }
}

/// Works the scroll bars of the windows around `target` until its middle shows in each.
fn reveal(target: Hwnd) -> Route {
    let around = successors(target.parent(), |it| it.parent()).take(64);
    let areas: Vec<Hwnd> = around.filter(|it| controls::scrolls(*it)).collect();
    if areas.is_empty() {
        return Ok(None);
    }
    by("WM_VSCROLL", target, move || {
        for (area, message) in
            areas.into_iter().flat_map(|area| [(area, WM_VSCROLL), (area, WM_HSCROLL)])
        {
            for _ in 0..MOST_SCROLL_STEPS {
                let before = target.outer();
                let Some(step) = scroll_step(before, area.client(), message == WM_VSCROLL) else {
                    break;
                };
                send(area, message, step, 0)?;
                if target.outer() == before {
                    break;
                }
            }
            send(area, message, SB_ENDSCROLL.0 as usize, 0)?;
        }
        Ok(())
    })
}

/// The controls from the `WS_GROUP` at or before `member` up to the next.
fn group(member: Hwnd) -> impl Iterator<Item = Hwnd> {
    let starts = |control: &Hwnd| control.style() & WS_GROUP.0 != 0;
    let earlier =
        successors(Some(member), move |it| if starts(it) { None } else { it.related(GW_HWNDPREV) });
    let later = successors(member.related(GW_HWNDNEXT), |it| it.related(GW_HWNDNEXT));
    earlier.chain(later.take_while(move |it| !starts(it))).take(1000)
}

/// Unlike `WM_SETTEXT`, this marks the text as changed, tells the app, and can be undone.
fn replace_text(edit: Hwnd, text: &str) -> Route {
    let multiline = matches!(controls::kind(edit), Control::Edit { multiline: true, .. });
    let text = to_wide(&if multiline { with_crlf(text) } else { text.to_owned() });
    by("EM_REPLACESEL", edit, move || {
        send(edit, EM_SETSEL, 0, -1)?;
        // SAFETY: the text ends with NUL and outlives the call.
        unsafe { send_with(edit, EM_REPLACESEL, 1, text.as_ptr() as isize) }.map(drop)
    })
}

/// Only a thread that shares the app's input state may set its focus.
pub fn focus(window: Hwnd) -> Route {
    // SAFETY: none takes a pointer, and the threads are parted again.
    let set = move || unsafe {
        let (ours, theirs) = (GetCurrentThreadId(), window.thread());
        // A thread has no input state until it asks for a message.
        let _ = PeekMessageW(&mut MSG::default(), None, 0, 0, PM_NOREMOVE);
        let attached = AttachThreadInput(ours, theirs, true).as_bool();
        if attached {
            let _ = SetFocus(Some(window.raw()));
            let _ = AttachThreadInput(ours, theirs, false);
        }
        Ok(attached)
    };
    Ok(hand_over(window, set)?.map(|_| "SetFocus"))
}

pub fn item(Item { control, place }: Item, node: &Node, action: &Action) -> Route {
    if *action != Action::ScrollIntoView {
        check_usable(control, node)?;
    }
    let one = move |route, message, wparam, lparam| {
        by(route, control, move || send(control, message, wparam, lparam).map(drop))
    };
    let select = matches!(action, Action::Select | Action::Choose(_) | Action::Invoke);
    match (kind(control), place, action) {
        (Control::ComboBox { .. }, Place::Index(index), _) if select => {
            by("CB_SETCURSEL", control, move || {
                send(control, CB_SHOWDROPDOWN, 0, 0)?;
                send(control, CB_SETCURSEL, index, 0)?;
                notify(control, CBN_SELENDOK).and_then(|()| notify(control, CBN_SELCHANGE))
            })
        }
        // The open list of a combo box reports to no parent; it takes a click.
        (Control::ListBox { .. }, ..) if select && control.top() == control => Ok(None),
        (Control::ListBox { multiple, .. }, Place::Index(index), _) if select => {
            by(if multiple { "LB_SETSEL" } else { "LB_SETCURSEL" }, control, move || {
                if multiple {
                    send(control, LB_SETSEL, 0, -1)?;
                    send(control, LB_SETSEL, 1, index as isize)?;
                } else {
                    send(control, LB_SETCURSEL, index, 0)?;
                }
                notify(control, LBN_SELCHANGE)
            })
        }
        (Control::ListBox { .. }, Place::Index(index), Action::ScrollIntoView) => {
            one("LB_SETTOPINDEX", LB_SETTOPINDEX, index, 0)
        }
        (Control::ListView, Place::Index(row), _) if select => {
            by("LVM_SETITEMSTATE", control, move || {
                let remote = Remote::new(control)
                    .ok_or_else(|| Error::new(Code::StaleRef, "The list is gone."))?;
                let mask = LIST_VIEW_ITEM_STATE_FLAGS(LVIS_SELECTED.0 | LVIS_FOCUSED.0);
                remote.send(
                    LVM_SETITEMSTATE,
                    usize::MAX,
                    LVITEMW { stateMask: LVIS_SELECTED, ..Default::default() },
                )?;
                remote
                    .send(
                        LVM_SETITEMSTATE,
                        row,
                        LVITEMW { stateMask: mask, state: mask, ..Default::default() },
                    )
                    .map(drop)
            })
        }
        (Control::ListView, Place::Index(row) | Place::Cell(row, _), Action::ScrollIntoView) => {
            one("LVM_ENSUREVISIBLE", LVM_ENSUREVISIBLE, row, 0)
        }
        (Control::ListView, Place::Index(row), Action::Edit)
            if control.style() & LVS_EDITLABELS != 0 =>
        {
            focus(control)?;
            one("LVM_ENSUREVISIBLE", LVM_ENSUREVISIBLE, row, 0)?;
            one("LVM_EDITLABEL", LVM_EDITLABELW, row, 0)
        }
        // Unlike `TCM_SETCURSEL`, this tells the app. Tabs that look like buttons ignore it.
        (Control::Tabs, Place::Index(index), _) if select && control.style() & TCS_BUTTONS == 0 => {
            one("TCM_SETCURFOCUS", TCM_SETCURFOCUS, index, 0)
        }
        (_, Place::Branch(item), Action::Invoke | Action::Expand(_))
            if node.is(States::EXPANDABLE) =>
        {
            let open =
                if let Action::Expand(open) = action { *open } else { !node.is(States::EXPANDED) };
            one(
                "TVM_EXPAND",
                TVM_EXPAND,
                if open { TVE_EXPAND } else { TVE_COLLAPSE }.0 as usize,
                item,
            )
        }
        (_, Place::Branch(item), _) if select => {
            one("TVM_SELECTITEM", TVM_SELECTITEM, TVGN_CARET as usize, item)
        }
        (_, Place::Branch(item), Action::ScrollIntoView) => {
            one("TVM_ENSUREVISIBLE", TVM_ENSUREVISIBLE, 0, item)
        }
        _ => Ok(None),
    }
}
