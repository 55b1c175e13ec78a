//! The prompt and the window of rows. Each has a connection and a thread, and ends with them.

use std::sync::atomic::{AtomicBool, AtomicU8, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use deskrein_core::backend::{PanelEvent, PanelEvents, Prompt, Windows};
use deskrein_core::{Display, Point, Result};
use deskrein_panel::text::plain;
use deskrein_panel::{PROMPT_DELAY, PromptSheet, RowsSheet, Sprite};
use x11rb::connection::Connection;
use x11rb::properties::{WmHints, WmSizeHints, WmSizeHintsSpecification};
use x11rb::protocol::Event;
use x11rb::protocol::xproto::{
    AtomEnum, BUTTON_PRESS_EVENT, ChangeWindowAttributesAux, ConnectionExt, CreateWindowAux,
    EventMask, KEY_PRESS_EVENT, KeyButMask, PropMode, WindowClass,
};
use x11rb::wrapper::ConnectionExt as _;
use xkeysym::key;

use super::attribution::Attribution;
use super::layers::set_background;
use super::watch::first_symbols;
use super::{hang_up, next_event, spawn};
use crate::fonts::Fonts;
use crate::x11::{ANNOUNCEMENTS, Atoms, OrBroken, X11, XConnection, open_for_events};

/// How long the X server gets to destroy a window. Another client may have grabbed it.
const CLOSE_PATIENCE: Duration = Duration::from_secs(1);

/// An open window. Dropping it closes the window, and nothing is told.
pub(super) struct Dialog(Arc<Sheet>);

impl Drop for Dialog {
    fn drop(&mut self) {
        self.0.withdrawn.store(true, Ordering::Relaxed);
        // A request waits while the window manager takes the window on. Hanging up does not, and
        // Openbox would keep an empty frame.
        let (sheet, (done, closed)) = (self.0.clone(), mpsc::channel());
        let _ = spawn("closing", move || {
            sheet.close();
            let _ = done.send(());
        });
        let _ = closed.recv_timeout(CLOSE_PATIENCE);
        hang_up(&self.0.conn);
    }
}

struct Sheet {
    conn: XConnection,
    atoms: Atoms,
    window: u32,
    depth: u8,
    withdrawn: AtomicBool,
}

impl Sheet {
    /// An unmapped window in the middle of `display`.
    fn new(
        x: &X11,
        display: &Display,
        name: &str,
        title: &str,
        size: (i32, i32),
        fixed: bool,
    ) -> Result<Arc<Self>> {
        static OPENED: AtomicU8 = AtomicU8::new(0);
        let (conn, screen) = open_for_events()?;
        // A new connection gets the ids of the last, whose window the manager may not have forgotten.
        (0..OPENED.fetch_add(1, Ordering::Relaxed))
            .try_for_each(|_| conn.generate_id().map(drop))
            .or_broken()?;
        let (window, depth) =
            (conn.generate_id().or_broken()?, conn.setup().roots[screen].root_depth);
        let middle = display.work_area.center();
        let (left, top) = (middle.x - size.0 / 2, middle.y - size.1 / 2);
        let mask = EventMask::KEY_PRESS
            | EventMask::BUTTON_PRESS
            | EventMask::BUTTON_RELEASE
            | EventMask::POINTER_MOTION
            | EventMask::LEAVE_WINDOW
            | EventMask::STRUCTURE_NOTIFY;
        let (attributes, class) =
            (CreateWindowAux::new().event_mask(mask), WindowClass::INPUT_OUTPUT);
        let (width, height) = (size.0 as u16, size.1 as u16);
        conn.create_window(
            0,
            window,
            x.root,
            left as i16,
            top as i16,
            width,
            height,
            0,
            class,
            0,
            &attributes,
        )
        .or_broken()?;

        let (atoms, title, class) = (x.atoms, plain(title, 120), format!("{name}\0Deskrein\0"));
        for (name, kind, text) in [
            (atoms._NET_WM_NAME, atoms.UTF8_STRING, title.as_str()),
            (AtomEnum::WM_NAME.into(), AtomEnum::STRING.into(), "deskrein"),
            (AtomEnum::WM_CLASS.into(), AtomEnum::STRING.into(), &class),
        ] {
            conn.change_property8(PropMode::REPLACE, window, name, kind, text.as_bytes())
                .or_broken()?;
        }
        let hints = WmSizeHints {
            position: Some((WmSizeHintsSpecification::UserSpecified, left, top)),
            min_size: fixed.then_some(size),
            max_size: fixed.then_some(size),
            ..Default::default()
        };
        hints.set_normal_hints(&conn, window).or_broken()?;
        WmHints { input: Some(true), ..Default::default() }.set(&conn, window).or_broken()?;
        let sheet = Self { conn, atoms, window, depth, withdrawn: AtomicBool::new(false) };
        sheet.set(atoms.WM_PROTOCOLS, AtomEnum::ATOM, &[atoms.WM_DELETE_WINDOW])?;
        sheet.set(atoms._NET_WM_PID, AtomEnum::CARDINAL, &[std::process::id()])?;
        Ok(Arc::new(sheet))
    }

    fn set(&self, name: u32, kind: AtomEnum, numbers: &[u32]) -> Result<()> {
        self.conn
            .change_property32(PropMode::REPLACE, self.window, name, kind, numbers)
            .or_broken()
            .map(drop)
    }

    fn draw(&self, sprite: &Sprite) -> Result<()> {
        set_background(&self.conn, self.window, self.depth, sprite)?;
        self.conn.clear_area(false, self.window, 0, 0, 0, 0).or_broken().map(drop)
    }

    fn map(&self) -> Result<()> {
        self.conn.map_window(self.window).or_broken()?.check().or_broken()
    }

    fn close(&self) {
        let _ = self.conn.destroy_window(self.window).map(|sent| sent.check());
        hang_up(&self.conn);
    }

    fn symbol(&self, code: u8) -> Result<u32> {
        Ok(first_symbols(&self.conn)?.get(usize::from(code)).copied().unwrap_or(0))
    }

    fn is_closing(&self, event: &Event) -> bool {
        match event {
            Event::ClientMessage(message) => {
                message.type_ == self.atoms.WM_PROTOCOLS
                    && message.data.as_data32()[0] == self.atoms.WM_DELETE_WINDOW
            }
            other => matches!(other, Event::DestroyNotify(_)),
        }
    }
}

pub(super) fn prompt(x: &X11, prompt: &Prompt, events: PanelEvents) -> Result<Dialog> {
    let (display, atoms) = (x.displays()?.swap_remove(0), &x.atoms);
    let page =
        PromptSheet::new(prompt, display.dpi, display.work_area.height(), &mut Fonts::default());
    let title = format!("deskrein: {}", plain(&prompt.title, 120));
    let sheet = Sheet::new(x, &display, "deskrein-prompt", &title, page.size(), true)?;
    sheet.set(atoms._NET_WM_WINDOW_TYPE, AtomEnum::ATOM, &[atoms._NET_WM_WINDOW_TYPE_DIALOG])?;
    sheet.set(atoms._NET_WM_STATE, AtomEnum::ATOM, &[atoms._NET_WM_STATE_ABOVE])?;
    // It is on every workspace, and leaves the keyboard where it is.
    sheet.set(atoms._NET_WM_DESKTOP, AtomEnum::CARDINAL, &[u32::MAX])?;
    sheet.set(atoms._NET_WM_USER_TIME, AtomEnum::CARDINAL, &[0])?;
    let announcements = ChangeWindowAttributesAux::new().event_mask(ANNOUNCEMENTS);
    sheet.conn.change_window_attributes(x.root, &announcements).or_broken()?;
    let attribution = Attribution::start(&sheet.conn, x.root, atoms._DESKREIN_INPUT)?;
    sheet.draw(&page.draw(false, None))?;
    sheet.map()?;

    let (dialog, id) = (Dialog(sheet.clone()), prompt.id);
    spawn("prompt", move || {
        let answer = await_answer(&sheet, &page, attribution);
        sheet.close();
        // A window manager may close a window by ending its connection.
        if !sheet.withdrawn.load(Ordering::Relaxed) {
            events(PanelEvent::Answered(id, answer.unwrap_or(None)));
        }
    })?;
    Ok(dialog)
}

/// Only the person's own click or Alt+letter answers: no agent's, and none that an app has sent.
fn await_answer(
    sheet: &Sheet,
    page: &PromptSheet,
    mut attribution: Attribution,
) -> Result<Option<bool>> {
    let (mut arming, mut armed) = (None, false);
    let (mut under, mut pressed) = (None, None);
    // The keys and buttons whose last press was the person's, since the prompt was armed.
    let mut theirs = Vec::new();
    loop {
        let drawn = (armed, under);
        let event = next_event(&sheet.conn, arming)?;
        armed |= arming.take_if(|at| *at <= Instant::now()).is_some();
        if let Some(raw) = event.as_ref().and_then(|event| attribution.see(event)) {
            // A left-handed setting renumbers buttons, so they all count as one.
            let press = (raw.kind, if raw.kind == KEY_PRESS_EVENT { raw.detail } else { 0 });
            theirs.retain(|other| *other != press);
            theirs.extend((armed && raw.ours.is_none()).then_some(press));
        }
        let at = |x: i16, y: i16| page.answer_at(Point::new(x.into(), y.into()));
        match event {
            Some(event) if sheet.is_closing(&event) => return Ok(None),
            Some(event) if event.sent_event() => {}
            Some(Event::MapNotify(_)) if !armed => arming = Some(Instant::now() + PROMPT_DELAY),
            Some(Event::MotionNotify(moved)) => under = at(moved.event_x, moved.event_y),
            Some(Event::LeaveNotify(_)) => under = None,
            Some(Event::ButtonPress(click)) if click.detail == 1 => {
                pressed = at(click.event_x, click.event_y)
                    .filter(|_| theirs.contains(&(BUTTON_PRESS_EVENT, 0)));
            }
            Some(Event::ButtonRelease(click)) if click.detail == 1 => {
                if let Some(answer) =
                    pressed.take().filter(|it| at(click.event_x, click.event_y) == Some(*it))
                {
                    return Ok(Some(answer));
                }
            }
            Some(Event::KeyPress(stroke))
                if theirs.contains(&(KEY_PRESS_EVENT, stroke.detail.into())) =>
            {
                let others = KeyButMask::CONTROL | KeyButMask::SHIFT | KeyButMask::MOD4;
                let alt =
                    stroke.state.contains(KeyButMask::MOD1) && !stroke.state.intersects(others);
                // In a layout without Latin letters, the keys at their US places stand in.
                match (sheet.symbol(stroke.detail)?, stroke.detail) {
                    (key::Escape, _) => return Ok(None),
                    (key::a, _) | (0x100.., 38) if alt => return Ok(Some(true)),
                    (key::d, _) | (0x100.., 40) if alt => return Ok(Some(false)),
                    _ => {}
                }
            }
            _ => {}
        }
        if drawn != (armed, under) {
            sheet.draw(&page.draw(armed, under))?;
        }
    }
}

pub(super) fn rows(x: &X11, title: &str, rows: &[String]) -> Result<Dialog> {
    let (display, mut fonts) = (x.displays()?.swap_remove(0), Fonts::default());
    let (mut page, room) = (RowsSheet::new(rows, display.dpi), display.work_area);
    page.size = (page.size.0.min(room.width() * 9 / 10), page.size.1.min(room.height() * 9 / 10));
    let sheet = Sheet::new(x, &display, "deskrein-rows", title, page.size, false)?;
    sheet.draw(&page.draw(&mut fonts))?;
    sheet.map()?;
    let dialog = Dialog(sheet.clone());
    spawn("rows", move || {
        let _ = scroll_until_closed(&sheet, page, fonts);
        sheet.close();
    })?;
    Ok(dialog)
}

fn scroll_until_closed(sheet: &Sheet, mut page: RowsSheet, mut fonts: Fonts) -> Result<()> {
    let mut stale = false;
    loop {
        // It is drawn once all waiting events are dealt with.
        let Some(event) = next_event(&sheet.conn, stale.then(Instant::now))? else {
            sheet.draw(&page.draw(&mut fonts))?;
            stale = false;
            continue;
        };
        let rows = match event {
            _ if sheet.is_closing(&event) => return Ok(()),
            Event::ConfigureNotify(change) => {
                page.size =
                    (change.width.clamp(1, 8192).into(), change.height.clamp(1, 8192).into());
                0
            }
            Event::ButtonPress(wheel) if wheel.detail == 4 => -3,
            Event::ButtonPress(wheel) if wheel.detail == 5 => 3,
            Event::KeyPress(stroke) => match sheet.symbol(stroke.detail)? {
                key::Escape => return Ok(()),
                key::Up => -1,
                key::Down => 1,
                key::Page_Up => -page.page(),
                key::Page_Down | key::space => page.page(),
                key::Home => isize::MIN,
                key::End => isize::MAX,
                _ => continue,
            },
            _ => continue,
        };
        page.scroll(rows);
        stale = true;
    }
}
