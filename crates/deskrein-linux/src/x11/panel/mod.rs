//! The control host's panel on X11.

mod attribution;
mod dialog;
mod indicator;
mod layers;
mod watch;

use std::os::fd::AsFd;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use deskrein_core::backend::{Indication, Panel, PanelEvents, Prompt, Switch, Tray};
use deskrein_core::{Code, Error, Point, Rect, Result};
use dialog::Dialog;
use indicator::Order;
use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec};
use x11rb::connection::Connection;
use x11rb::protocol::Event;
use x11rb::protocol::xproto::{BUTTON_RELEASE_EVENT, KEY_RELEASE_EVENT};

use super::{OrBroken, X11, XConnection};
use crate::tray::StatusItem;

/// How long the X server gets to show the indicator. Another client may have grabbed it.
const SHOW_PATIENCE: Duration = Duration::from_secs(5);

pub(crate) struct X11Panel {
    x: X11,
    events: PanelEvents,
    watch: Arc<watch::Watch>,
    orders: mpsc::Sender<Order>,
    indicator: Option<std::thread::JoinHandle<()>>,
    /// What the last call asked for, if that was done.
    indicated: Mutex<Option<Option<Indication>>>,
    tray: StatusItem,
    prompt: Mutex<Option<Dialog>>,
    rows: Mutex<Option<Dialog>>,
}

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<std::thread::JoinHandle<()>> {
    let thread = std::thread::Builder::new().name(name.into()).spawn(work);
    thread.map_err(|cause| Error::io("start a thread", &cause))
}

/// The next event, or `None` at `until`. No other thread may wait for replies on `conn`.
fn next_event(conn: &XConnection, until: Option<Instant>) -> Result<Option<Event>> {
    conn.flush().or_broken()?;
    let Some(until) = until else { return conn.wait_for_event().map(Some).or_broken() };
    loop {
        let (event, left) =
            (conn.poll_for_event().or_broken()?, until.saturating_duration_since(Instant::now()));
        if event.is_some() || left.is_zero() {
            return Ok(event);
        }
        let (socket, left) = (conn.stream().as_fd(), Timespec::try_from(left).unwrap_or_default());
        let _ = rustix::event::poll(&mut [PollFd::new(&socket, PollFlags::IN)], Some(&left));
    }
}

/// Ends a connection, and with it its windows and the thread that waits on it.
fn hang_up(conn: &XConnection) {
    let _ = rustix::net::shutdown(conn.stream(), rustix::net::Shutdown::Both);
}

impl X11Panel {
    pub fn open(events: PanelEvents) -> Result<Self> {
        Self::start(events, false)
    }

    /// One whose indicator is only the notice.
    pub fn with_notice_only(events: PanelEvents) -> Result<Self> {
        Self::start(events, true)
    }

    fn start(events: PanelEvents, notice_only: bool) -> Result<Self> {
        let x = X11::connect()?;
        let (orders, inbox) = mpsc::channel();
        let watch = watch::Watch::start(&x, events.clone(), orders.clone())?;
        let shared = (x.clone(), watch.clone());
        let run = move || indicator::run(shared.0, notice_only, &shared.1, &inbox);
        let indicator = Some(spawn("indicator", run)?);
        let (tray, indicated) = (StatusItem::new(events.clone()), Mutex::new(Some(None)));
        let (prompt, rows) = Default::default();
        Ok(Self { x, events, watch, orders, indicator, indicated, tray, prompt, rows })
    }
}

impl Panel for X11Panel {
    fn indicate(&self, indication: Option<&Indication>) -> Result<()> {
        let mut indicated = self.indicated.lock();
        if indicated.as_ref().is_some_and(|last| last.as_ref() == indication) {
            return Ok(());
        }
        *indicated = None;
        let (done, outcome) = mpsc::channel();
        let _ = self.orders.send(Order::Indicate(indication.cloned(), done));
        let silent = |_| Error::new(Code::Timeout, "The X server does not show the indicator.");
        outcome.recv_timeout(SHOW_PATIENCE).map_err(silent)??;
        *indicated = Some(indication.cloned());
        Ok(())
    }

    fn flash(&self, area: Rect) {
        let _ = self.orders.send(Order::Flash(area));
    }

    fn set_tray(&self, tray: &Tray) {
        self.tray.set(tray);
    }

    fn prompt(&self, prompt: Option<&Prompt>) -> Result<()> {
        let mut open = self.prompt.lock();
        *open = None;
        *open = prompt.map(|it| dialog::prompt(&self.x, it, self.events.clone())).transpose()?;
        Ok(())
    }

    fn show_rows(&self, title: &str, rows: &[String]) -> Result<()> {
        *self.rows.lock() = Some(dialog::rows(&self.x, title, rows)?);
        Ok(())
    }

    fn release(&self, switch: Switch) -> Result<()> {
        let (kind, number) = match switch {
            Switch::Key(code) => (KEY_RELEASE_EVENT, code),
            Switch::Button(number) => (BUTTON_RELEASE_EVENT, number),
        };
        let number =
            u8::try_from(number).map_err(|_| Error::invalid(format!("X11 has no {switch:?}.")))?;
        self.x.fake(kind, number, Point::default())
    }

    fn is_down(&self, switch: Switch) -> bool {
        watch::held(&self.x.conn).is_ok_and(|held| held.contains(&switch))
    }
}

impl Drop for X11Panel {
    fn drop(&mut self) {
        self.watch.stop();
        let _ = self.orders.send(Order::Stop);
        // The thread may be waiting for the X server.
        hang_up(&self.x.conn);
        let _ = self.indicator.take().map(std::thread::JoinHandle::join);
    }
}
