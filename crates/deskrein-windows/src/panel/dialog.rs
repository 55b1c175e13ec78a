//! The prompt and the window of rows, made of the system's controls so that screen readers know them.

use std::cell::RefCell;
use std::rc::Rc;

use deskrein_core::backend::{PanelEvent, PanelEvents, Prompt, Windows};
use deskrein_core::{Display, Rect, Result};
use deskrein_panel::text::{omission, paragraphs, plain, plain_row};
use deskrein_panel::{PROMPT_DELAY, PROMPT_KEYS, scaled};
use windows::Win32::Foundation::{LPARAM, RECT, WPARAM};
use windows::Win32::Graphics::Gdi::*;
use windows::Win32::UI::HiDpi::AdjustWindowRectExForDpi;
use windows::Win32::UI::Input::KeyboardAndMouse::*;
use windows::Win32::UI::WindowsAndMessaging::*;
use windows::core::{HSTRING, Owned};

use super::letters::{Canvas, create_font, draw_text, message_font};
use super::pump::{self, Message, Resident};
use super::tray::TrayIcon;
use crate::desktop::input::TAG;
use crate::desktop::top_level::TopLevel;
use crate::system::hwnd::Hwnd;
use crate::system::{rect, refused};

/// `SS_NOPREFIX` and `SS_EDITCONTROL`: an ampersand is one, and a long word is broken.
const LABEL: u32 = 0x80 | 0x2000;
const TEXT: u32 = (ES_MULTILINE | ES_READONLY) as u32 | WS_VSCROLL.0 | WS_TABSTOP.0;
const TEXT_ID: i32 = 100;
const LONGEST_DETAIL: usize = 8000;

/// An open window. Dropping it closes the window.
struct Dialog {
    window: Hwnd,
    fonts: [Owned<HFONT>; 2],
}

impl Drop for Dialog {
    fn drop(&mut self) {
        // SAFETY: takes no pointer.
        let _ = unsafe { DestroyWindow(self.window.raw()) };
    }
}

/// The font for text and the one for a heading.
fn fonts(dpi: u32) -> [Owned<HFONT>; 2] {
    let normal = message_font(dpi);
    [normal, LOGFONTW { lfHeight: normal.lfHeight * 4 / 3, lfWeight: FW_BOLD.0 as i32, ..normal }]
        .map(create_font)
}

impl Dialog {
    /// A hidden window in the middle of `display`, with a client area of `size`.
    fn new(
        (class, title): (&str, &str),
        (style, extra): (WINDOW_STYLE, WINDOW_EX_STYLE),
        (width, height): (i32, i32),
        display: &Display,
        fonts: [Owned<HFONT>; 2],
    ) -> Result<Self> {
        let mut outer = RECT { left: 0, top: 0, right: width, bottom: height };
        // SAFETY: writes to a local.
        let _ = unsafe { AdjustWindowRectExForDpi(&mut outer, style, false, extra, display.dpi) };
        let (outer, middle) = (rect(outer), display.work_area.center());
        let place = outer.shifted(middle.x - outer.center().x, middle.y - outer.center().y);
        Ok(Self { window: pump::create(class, &plain(title, 120), style, extra, place)?, fonts })
    }

    fn add(
        &self,
        class: &str,
        text: &str,
        id: i32,
        style: u32,
        place: Rect,
        font: usize,
    ) -> Result<()> {
        let (style, parent) =
            (WS_CHILD | WS_VISIBLE | WINDOW_STYLE(style), Some(self.window.raw()));
        let (class, id) = (HSTRING::from(class), Some(HMENU(id as usize as _)));
        let (x, y, width, height) = (place.left, place.top, place.width(), place.height());
        // SAFETY: the strings outlive the calls, and the font outlives the window.
        unsafe {
            let control = CreateWindowExW(
                Default::default(),
                &class,
                None,
                style,
                x,
                y,
                width,
                height,
                parent,
                id,
                None,
                None,
            )
            .map_err(|cause| refused("open a window", &cause))?;
            SendMessageW(
                control,
                WM_SETFONT,
                Some(WPARAM(self.fonts[font].0 as usize)),
                Some(LPARAM(0)),
            );
            SetWindowTextW(control, &HSTRING::from(text))
                .map_err(|cause| refused("show a text", &cause))
        }
    }

    fn control(&self, id: i32) -> Option<Hwnd> {
        self.window.children().into_iter().find(|control| control.control_id() == id)
    }

    /// Unlike `ShowWindow`, this does not heed the wish of a parent that started us hidden.
    fn show(&self, flags: SET_WINDOW_POS_FLAGS) -> Result<()> {
        let flags = flags | SWP_SHOWWINDOW | SWP_NOMOVE | SWP_NOSIZE;
        // SAFETY: takes no pointer.
        unsafe { SetWindowPos(self.window.raw(), Some(HWND_TOP), 0, 0, 0, 0, flags) }
            .map_err(|cause| refused("show a window", &cause))
    }
}

fn make_prompt(prompt: &Prompt) -> Result<Dialog> {
    let display = TopLevel.displays()?.swap_remove(0);
    let (px, fonts, ruler) =
        (|length| scaled(length, display.dpi), fonts(display.dpi), Canvas::new(1, 1)?);
    let (margin, inner) = (px(20), px(500));
    let height_of = |text: &str, font: HFONT, right| {
        let how = DT_CALCRECT | DT_WORDBREAK | DT_EDITCONTROL;
        draw_text(&ruler, font, text, RECT { right, ..Default::default() }, how).bottom
    };
    let (title, (mut lines, cut)) =
        (plain(&prompt.title, 160), paragraphs(&prompt.detail, LONGEST_DETAIL));
    lines.extend((cut > 0).then(|| omission(cut)));
    let detail = lines.join("\r\n");
    let head = Rect::sized(margin, margin, inner, height_of(&title, *fonts[1], inner));
    let (needed, most) =
        (height_of(&detail, *fonts[0], inner - px(32)) + px(12), display.work_area.height() / 2);
    let body = Rect::sized(margin, head.bottom + px(12), inner, needed.min(most));
    let row = Rect::sized(margin, body.bottom + px(16), inner, px(30));
    let allow = Rect { left: row.right - px(104), ..row };
    let refuse = allow.shifted(-px(112), 0);
    let keys = Rect { right: refuse.left - px(8), ..row };
    let note = if needed > most {
        format!("Scroll to read it all.\n{PROMPT_KEYS}")
    } else {
        PROMPT_KEYS.into()
    };

    let styles = (
        WS_POPUP | WS_CAPTION | WS_SYSMENU,
        WS_EX_TOPMOST | WS_EX_APPWINDOW | WS_EX_DLGMODALFRAME | WS_EX_NOACTIVATE,
    );
    let (caption, size) = (format!("deskrein: {title}"), (inner + 2 * margin, row.bottom + margin));
    let keys = Rect {
        top: row.center().y - height_of(&note, *fonts[0], keys.width()) / 2,
        bottom: size.1,
        ..keys
    };
    let dialog = Dialog::new(("deskrein-prompt", &caption), styles, size, &display, fonts)?;
    dialog.add("STATIC", &title, -1, LABEL, head, 1)?;
    dialog.add(
        "EDIT",
        &detail,
        TEXT_ID,
        if needed > most { TEXT } else { TEXT & !WS_VSCROLL.0 },
        body,
        0,
    )?;
    dialog.add("STATIC", &note, -1, LABEL, keys, 0)?;
    dialog.add("BUTTON", "&Don't Allow", IDNO.0, (WS_TABSTOP | WS_DISABLED).0, refuse, 0)?;
    dialog.add("BUTTON", "&Allow", IDYES.0, (WS_TABSTOP | WS_DISABLED).0, allow, 0)?;
    Ok(dialog)
}

/// The state of the thread that the tray and the dialogs share.
pub struct Dialogs {
    pub tray: TrayIcon,
    window: Hwnd,
    events: PanelEvents,
    prompt: RefCell<Option<(u64, Rc<Dialog>)>>,
    rows: RefCell<Option<Rc<Dialog>>>,
}

impl Dialogs {
    pub fn new(window: Hwnd, events: PanelEvents) -> Self {
        let (prompt, rows) = Default::default();
        Self { tray: TrayIcon::new(window), window, events, prompt, rows }
    }

    pub fn prompt(&self, prompt: Option<&Prompt>) -> Result<()> {
        drop(self.prompt.take());
        let Some(prompt) = prompt else { return Ok(()) };
        let dialog = Rc::new(make_prompt(prompt)?);
        self.prompt.replace(Some((prompt.id, dialog.clone())));
        // SAFETY: takes no pointer.
        unsafe { SetTimer(Some(dialog.window.raw()), 1, PROMPT_DELAY.as_millis() as u32, None) };
        dialog.show(SWP_NOACTIVATE)
    }

    pub fn show_rows(&self, title: &str, rows: &[String]) -> Result<()> {
        drop(self.rows.take());
        let display = TopLevel.displays()?.swap_remove(0);
        let fitted = |length, room: i32| scaled(length, display.dpi).min(room * 8 / 10);
        let size =
            (fitted(860, display.work_area.width()), fitted(520, display.work_area.height()));
        let styles = (WS_OVERLAPPEDWINDOW, WS_EX_APPWINDOW);
        let dialog =
            Dialog::new(("deskrein-rows", title), styles, size, &display, fonts(display.dpi))?;
        let text = rows.iter().map(|row| plain_row(row, 300)).collect::<Vec<_>>().join("\r\n");
        let style = TEXT | WS_HSCROLL.0 | ES_AUTOHSCROLL as u32;
        dialog.add("EDIT", &text, TEXT_ID, style, Rect::sized(0, 0, size.0, size.1), 0)?;
        let dialog = Rc::new(dialog);
        self.rows.replace(Some(dialog.clone()));
        dialog.show(SET_WINDOW_POS_FLAGS(0))?;
        // SAFETY: takes no pointer.
        let _ = unsafe { SetForegroundWindow(dialog.window.raw()) };
        Ok(())
    }

    fn answer(&self, answer: Option<bool>) {
        if let Some((id, dialog)) = self.prompt.take() {
            // SAFETY: takes no pointer. Others may still hold the dialog.
            let _ = unsafe { DestroyWindow(dialog.window.raw()) };
            (self.events)(PanelEvent::Answered(id, answer));
        }
    }

    /// The prompt or the rows, if `window` is that, and whether it is the prompt.
    fn dialog(&self, window: Hwnd) -> Option<(Rc<Dialog>, bool)> {
        let prompt = self.prompt.borrow().clone().map(|(_, dialog)| (dialog, true));
        let rows = self.rows.borrow().clone().map(|dialog| (dialog, false));
        prompt.into_iter().chain(rows).find(|(dialog, _)| dialog.window == window)
    }
}

impl Resident for Dialogs {
    fn handle(&self, message: Message) -> Option<isize> {
        if message.window == self.window {
            if let Some(id) = self.tray.handle(message) {
                (self.events)(PanelEvent::Chosen(id));
            }
            return None;
        }
        let (dialog, is_prompt) = self.dialog(message.window)?;
        let command = MESSAGEBOX_RESULT(message.wparam as i32);
        // SAFETY: no call here takes a pointer.
        unsafe {
            match message.id {
                WM_CLOSE if is_prompt => self.answer(None),
                WM_CLOSE => drop(self.rows.take()),
                WM_COMMAND if command == IDCANCEL => drop(dialog.window.post(WM_CLOSE, 0, 0)),
                WM_COMMAND if is_prompt && [IDYES, IDNO].contains(&command) => {
                    dialog.control(command.0).filter(|button| button.is_enabled())?;
                    self.answer(Some(command == IDYES));
                }
                WM_TIMER => {
                    let _ = KillTimer(Some(dialog.window.raw()), message.wparam);
                    // From now on the person may switch to it.
                    let style = dialog.window.ex_style() & !WS_EX_NOACTIVATE.0;
                    SetWindowLongW(dialog.window.raw(), GWL_EXSTYLE, style.cast_signed());
                    for button in [IDYES, IDNO].iter().filter_map(|id| dialog.control(id.0)) {
                        let _ = EnableWindow(button.raw(), true);
                    }
                }
                WM_SETFOCUS => drop(SetFocus(Some(dialog.control(TEXT_ID)?.raw()))),
                WM_SIZE if !is_prompt => {
                    let size = dialog.window.client();
                    let _ = MoveWindow(
                        dialog.control(TEXT_ID)?.raw(),
                        0,
                        0,
                        size.width(),
                        size.height(),
                        true,
                    );
                }
                _ => return None,
            }
        }
        Some(0)
    }

    /// Only the person's own click or Alt+letter answers the prompt: no agent's, and no plain key.
    fn intercept(&self, message: &MSG) -> bool {
        let found = Hwnd::new(message.hwnd).and_then(|window| self.dialog(window.top()));
        let Some((dialog, is_prompt)) = found else { return false };
        let is_key = (WM_KEYFIRST..=WM_KEYLAST).contains(&message.message);
        let is_input = is_key || (WM_MOUSEFIRST..=WM_MOUSELAST).contains(&message.message);
        let key = VIRTUAL_KEY(message.wParam.0 as u16);
        // SAFETY: `message` is the one that Windows has just given this thread.
        unsafe {
            let command = match (message.message, key) {
                _ if is_prompt && is_input && GetMessageExtraInfo().0 as usize == TAG => {
                    return true;
                }
                (WM_KEYDOWN, VK_ESCAPE) => IDCANCEL,
                _ if !is_prompt || !is_key => return false,
                (WM_SYSKEYDOWN, VK_A) if GetKeyState(VK_MENU.0.into()) < 0 => IDYES,
                (WM_SYSKEYDOWN, VK_D) if GetKeyState(VK_MENU.0.into()) < 0 => IDNO,
                (WM_KEYDOWN, VK_TAB) => {
                    return IsDialogMessageW(dialog.window.raw(), message).as_bool();
                }
                (WM_KEYDOWN | WM_KEYUP, VK_SPACE | VK_RETURN) | (WM_CHAR, _) => return true,
                _ => return false,
            };
            let _ = dialog.window.post(WM_COMMAND, command.0 as usize, 0);
        }
        true
    }
}
