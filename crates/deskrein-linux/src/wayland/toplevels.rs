//! Windows by wlr-foreign-toplevel, for a compositor that does not tell where they are.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use deskrein_core::backend::{Listeners, Subscription, Windows};
use deskrein_core::{
    Cancel, Display, Error, Point, Rect, Result, Signal, Window, WindowId, WindowKind, WindowState,
    Workspace,
};
use parking_lot::Mutex;
use wayland_client::protocol::wl_seat::WlSeat;
use wayland_client::{Connection, Dispatch, Proxy, event_created_child};
use wayland_protocols_wlr::foreign_toplevel::v1::client::zwlr_foreign_toplevel_handle_v1::{
    Event, State, ZwlrForeignToplevelHandleV1 as Handle,
};
use wayland_protocols_wlr::foreign_toplevel::v1::client::zwlr_foreign_toplevel_manager_v1::{
    self as manager, ZwlrForeignToplevelManagerV1,
};

use super::client::{Client, Events, Queue, ignore};
use super::{Manager, ping_app};
use crate::atspi::{Atspi, Host, Surface};

/// Clones share one list.
#[derive(Clone)]
pub(super) struct Toplevels {
    client: Client,
    seat: WlSeat,
    atspi: Atspi,
    all: Arc<Known>,
}

#[derive(Default)]
struct Known {
    /// The last to have been active first.
    windows: Mutex<Vec<(Handle, Window)>>,
    last_id: AtomicU64,
    listeners: Listeners<()>,
}

/// What a window's events go to. It is set by the event that announces the window.
#[derive(Default)]
struct Home(std::sync::OnceLock<Arc<Known>>);

impl Dispatch<ZwlrForeignToplevelManagerV1, Arc<Known>> for Events {
    fn event(
        _: &mut Self,
        _: &ZwlrForeignToplevelManagerV1,
        event: manager::Event,
        all: &Arc<Known>,
        _: &Connection,
        _: &Queue,
    ) {
        let manager::Event::Toplevel { toplevel } = event else { return };
        toplevel.data::<Home>().map(|home| home.0.get_or_init(|| all.clone()));
        let window = Window {
            id: WindowId(all.last_id.fetch_add(1, Ordering::Relaxed) + 1),
            title: String::new(),
            app: String::new(),
            pid: 0,
            bounds: Window::UNPLACED,
            kind: WindowKind::Normal,
            state: WindowState::Normal,
            owner: None,
            modal: false,
            active: false,
            elsewhere: None,
            barred: None,
        };
        all.windows.lock().insert(0, (toplevel, window));
    }

    event_created_child!(Events, ZwlrForeignToplevelManagerV1, [
        manager::EVT_TOPLEVEL_OPCODE => (Handle, Home::default())
    ]);
}

impl Dispatch<Handle, Home> for Events {
    fn event(_: &mut Self, handle: &Handle, event: Event, home: &Home, _: &Connection, _: &Queue) {
        let Some(all) = home.0.get() else { return };
        let mut windows = all.windows.lock();
        let place = |handle: &Handle| windows.iter().position(|(own, _)| own == handle);
        let Some(at) = place(handle) else { return };
        match event {
            Event::Title { title } => windows[at].1.title = title,
            Event::AppId { app_id } => windows[at].1.app = app_id.to_lowercase(),
            Event::Parent { parent } => {
                let owner = parent.as_ref().and_then(place).map(|parent| windows[parent].1.id);
                windows[at].1.owner = owner;
            }
            Event::State { state } => {
                let has =
                    |wanted: State| state.as_chunks().0.contains(&u32::from(wanted).to_ne_bytes());
                let states = [
                    (State::Minimized, WindowState::Minimized),
                    (State::Fullscreen, WindowState::Fullscreen),
                    (State::Maximized, WindowState::Maximized),
                ];
                let first = states.into_iter().find(|(own, _)| has(*own));
                windows[at].1.state = first.map_or(WindowState::Normal, |(_, state)| state);
                windows[at].1.active = has(State::Activated);
                if has(State::Activated) {
                    windows[..=at].rotate_right(1);
                }
            }
            Event::Closed => {
                windows.remove(at).0.destroy();
                all.listeners.raise(|()| true);
            }
            Event::Done => all.listeners.raise(|()| true),
            _ => {}
        }
    }
}

struct Nowhere;

impl Host for Nowhere {
    fn bus_address(&self) -> Option<String> {
        None
    }

    fn surface(&self, _: &Window) -> Result<Surface> {
        Ok(Surface { whole: Window::UNPLACED, content: Window::UNPLACED, relative: false })
    }

    fn popups(&self, _: u32) -> Result<Vec<Rect>> {
        Ok(Vec::new())
    }
}

impl Toplevels {
    pub fn new(client: Client) -> Result<Self> {
        let all = Arc::<Known>::default();
        let _: ZwlrForeignToplevelManagerV1 = client.bind(3, all.clone())?;
        let (seat, atspi) = (client.bind(1, ignore())?, Atspi::new(Box::new(Nowhere)));
        Ok(Self { client, seat, atspi, all })
    }

    fn ask(&self, window: &Window, request: impl FnOnce(&Handle)) -> Result<()> {
        let windows = self.all.windows.lock();
        if let Some((handle, _)) = windows.iter().find(|(_, own)| own.id == window.id) {
            request(handle);
        }
        drop(windows);
        self.client.sync()
    }
}

impl Windows for Toplevels {
    /// The protocol names no process. A window gets that of the one app that describes its title.
    fn list(&self) -> Result<Vec<Window>> {
        let described = self.atspi.toplevels(None).unwrap_or_default();
        self.client.sync()?;
        let mut windows = self.all.windows.lock();
        for (_, window) in windows.iter_mut() {
            let alike = described.iter().map(|it| &it.window).filter(|it| it.title == window.title);
            let alike: Vec<_> = alike.filter(|it| it.kind != WindowKind::Popup).collect();
            if let Some(it) =
                alike.first().filter(|it| alike.iter().all(|other| other.pid == it.pid))
            {
                (window.pid, window.kind, window.modal) = (it.pid, it.kind, it.modal);
            }
        }
        Ok(windows.iter().map(|(_, window)| window.clone()).collect())
    }

    fn knows_places(&self) -> bool {
        false
    }

    fn programs(&self, pid: u32) -> Vec<String> {
        crate::x11::programs(pid)
    }

    fn displays(&self) -> Result<Vec<Display>> {
        self.client.displays()
    }

    fn workspaces(&self) -> Result<Vec<Workspace>> {
        Ok(Vec::new())
    }

    fn at(&self, _: Point) -> Result<Option<WindowId>> {
        Ok(None)
    }

    fn keyboard_focus(&self) -> Result<Option<WindowId>> {
        self.client.sync()?;
        Ok(self.all.windows.lock().iter().find(|(_, it)| it.active).map(|(_, it)| it.id))
    }

    fn activate(&self, window: &Window) -> Result<()> {
        self.ask(window, |handle| {
            if window.state == WindowState::Minimized {
                handle.unset_minimized();
            }
            handle.activate(&self.seat);
        })
    }

    fn set_bounds(&self, _: &Window, _: Rect) -> Result<()> {
        Err(Error::unsupported("This compositor lets no program move or resize a window."))
    }

    fn set_state(&self, window: &Window, state: WindowState) -> Result<()> {
        self.ask(window, |handle| {
            match window.state {
                _ if state == window.state || state == WindowState::Minimized => {}
                WindowState::Minimized => handle.unset_minimized(),
                WindowState::Maximized => handle.unset_maximized(),
                WindowState::Fullscreen => handle.unset_fullscreen(),
                WindowState::Normal => {}
            }
            match state {
                WindowState::Minimized => handle.set_minimized(),
                WindowState::Maximized => handle.set_maximized(),
                WindowState::Fullscreen if handle.version() >= 2 => handle.set_fullscreen(None),
                WindowState::Fullscreen | WindowState::Normal => {}
            }
        })
    }

    fn close(&self, window: &Window) -> Result<()> {
        self.ask(window, Handle::close)
    }

    fn watch(&self, signal: &Signal) -> Result<Subscription> {
        Ok(self.all.listeners.add((), signal))
    }
}

impl Manager for Toplevels {
    fn atspi(&self) -> &Atspi {
        &self.atspi
    }

    fn ping(&self, window: &Window, until: Instant, cancel: &Cancel) -> Result<bool> {
        ping_app(&self.atspi, window, until, cancel)
    }
}
