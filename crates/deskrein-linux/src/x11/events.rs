//! Events from the X server, on a connection and thread of their own. While nobody listens none are
//! selected, so an idle server is never woken.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Instant;

use deskrein_core::backend::{Listeners, Subscription};
use deskrein_core::{Cancel, Result, Signal};
use parking_lot::Mutex;
use x11rb::connection::Connection;
use x11rb::protocol::Event;
use x11rb::protocol::damage::{ConnectionExt as _, ReportLevel};
use x11rb::protocol::xproto::{
    AtomEnum, ChangeWindowAttributesAux, ConnectionExt, CreateWindowAux, EventMask, WindowClass,
};
use x11rb::rust_connection::RustConnection;

use super::{Atoms, OrBroken};

#[derive(PartialEq)]
enum Interest {
    Windows,
    Pixels,
    /// Only the answers to pings, which come by the same selection.
    Answers,
}

#[derive(Default)]
struct Selected {
    users: usize,
    clients: Vec<u32>,
}

pub(super) struct Events {
    conn: RustConnection,
    root: u32,
    atoms: Atoms,
    listeners: Listeners<Interest>,
    selected: Mutex<Selected>,
    next_ping: AtomicU32,
    pongs: Mutex<VecDeque<u32>>,
    /// An unmapped window of ours, and what is raised when the window manager sets a property on it.
    pub probe: u32,
    pub probed: Signal,
}

impl Events {
    pub fn start(conn: RustConnection, root: u32, atoms: Atoms) -> Result<Arc<Self>> {
        let probe = conn.generate_id().or_broken()?;
        let watched = CreateWindowAux::new().event_mask(EventMask::PROPERTY_CHANGE);
        let made = conn.create_window(
            0,
            probe,
            root,
            0,
            0,
            1,
            1,
            0,
            WindowClass::INPUT_OUTPUT,
            0,
            &watched,
        );
        made.or_broken()?.check().or_broken()?;
        let events = Arc::new(Self {
            conn,
            root,
            atoms,
            listeners: Listeners::default(),
            selected: Mutex::default(),
            // The id of our window sets our pings apart from those of other servers.
            next_ping: AtomicU32::new(probe),
            pongs: Mutex::default(),
            probe,
            probed: Signal::default(),
        });
        let own = events.clone();
        std::thread::spawn(move || {
            while let Ok(event) = own.conn.wait_for_event() {
                own.handle(&event);
            }
            own.listeners.raise(|_| true);
        });
        Ok(events)
    }

    fn handle(&self, event: &Event) {
        let atoms = &self.atoms;
        match event {
            Event::ClientMessage(message) => {
                let [protocol, ping, ..] = message.data.as_data32();
                if message.type_ == atoms.WM_PROTOCOLS && protocol == atoms._NET_WM_PING {
                    let mut pongs = self.pongs.lock();
                    pongs.push_front(ping);
                    pongs.truncate(64);
                    drop(pongs);
                    self.listeners.raise(|interest| *interest == Interest::Answers);
                }
            }
            Event::PropertyNotify(change) if change.window == self.probe => self.probed.raise(),
            Event::PropertyNotify(change) => {
                if change.atom == atoms._NET_CLIENT_LIST_STACKING {
                    let _ = self.select(&mut self.selected.lock());
                }
                let told = [
                    atoms._NET_ACTIVE_WINDOW,
                    atoms._NET_CLIENT_LIST_STACKING,
                    atoms._NET_CURRENT_DESKTOP,
                    atoms._NET_WM_NAME,
                    atoms._NET_WM_STATE,
                    AtomEnum::WM_NAME.into(),
                ];
                if told.contains(&change.atom) {
                    self.listeners.raise(|interest| *interest == Interest::Windows);
                }
            }
            Event::CreateNotify(_)
            | Event::MapNotify(_)
            | Event::UnmapNotify(_)
            | Event::DestroyNotify(_)
            | Event::ConfigureNotify(_) => {
                self.listeners.raise(|interest| *interest != Interest::Pixels);
            }
            Event::DamageNotify(damage) => {
                let _ = self
                    .conn
                    .damage_subtract(damage.damage, 0u32, 0u32)
                    .and_then(|_| self.conn.flush());
                self.listeners.raise(|interest| *interest == Interest::Pixels);
            }
            _ => {}
        }
    }

    /// Brings the selection on the root and on each app's window in line with the number of users.
    fn select(&self, selected: &mut Selected) -> Result<()> {
        let set = |window, mask| {
            let attributes = ChangeWindowAttributesAux::new().event_mask(mask);
            self.conn
                .change_window_attributes(window, &attributes)
                .or_broken()
                .map(|sent| sent.ignore_error())
        };
        if selected.users == 0 {
            selected
                .clients
                .drain(..)
                .chain([self.root])
                .try_for_each(|window| set(window, EventMask::NO_EVENT))?;
            return self.conn.flush().or_broken();
        }
        // Qt addresses the answer to a ping to those who select `STRUCTURE_NOTIFY`.
        let structure = EventMask::SUBSTRUCTURE_NOTIFY | EventMask::STRUCTURE_NOTIFY;
        set(self.root, structure | EventMask::PROPERTY_CHANGE)?;
        let list = self.atoms._NET_CLIENT_LIST_STACKING;
        let asked = self.conn.get_property(false, self.root, list, AtomEnum::WINDOW, 0, 1 << 16);
        let clients = super::Property(asked.or_broken()?).numbers()?;
        let mut new = clients.iter().filter(|client| !selected.clients.contains(client));
        new.try_for_each(|&client| set(client, EventMask::PROPERTY_CHANGE))?;
        selected.clients = clients;
        self.conn.flush().or_broken()
    }

    fn listen(self: &Arc<Self>, interest: Interest, signal: &Signal) -> Result<Subscription> {
        let (listening, own) = (self.listeners.add(interest, signal), self.clone());
        let first = {
            let mut selected = self.selected.lock();
            selected.users += 1;
            if selected.users == 1 { self.select(&mut selected) } else { Ok(()) }
        };
        let subscription = Subscription::new(move || {
            drop(listening);
            let mut selected = own.selected.lock();
            selected.users -= 1;
            if selected.users == 0 {
                let _ = own.select(&mut selected);
            }
        });
        first.map(|()| subscription)
    }

    pub fn watch_windows(self: &Arc<Self>, signal: &Signal) -> Result<Subscription> {
        self.listen(Interest::Windows, signal)
    }

    pub fn watch_pixels(self: &Arc<Self>, signal: &Signal) -> Result<Option<Subscription>> {
        if !self.conn.damage_query_version(1, 1).is_ok_and(|version| version.reply().is_ok()) {
            return Ok(None);
        }
        let (damage, own) = (self.conn.generate_id().or_broken()?, self.clone());
        let listening = self.listeners.add(Interest::Pixels, signal);
        self.conn
            .damage_create(damage, self.root, ReportLevel::NON_EMPTY)
            .or_broken()?
            .check()
            .or_broken()?;
        Ok(Some(Subscription::new(move || {
            drop(listening);
            let _ = own.conn.damage_destroy(damage).and_then(|_| own.conn.flush());
        })))
    }

    /// Has `send` ping an app with the number that it is given, and waits for the answer or for
    /// `gone` to hold. False if `until` came first.
    pub fn ping(
        self: &Arc<Self>,
        send: impl FnOnce(u32) -> Result<bool>,
        gone: impl Fn() -> Result<bool>,
        until: Instant,
        cancel: &Cancel,
    ) -> Result<bool> {
        let signal = Signal::default();
        let _answers = self.listen(Interest::Answers, &signal)?;
        let number = self.next_ping.fetch_add(1, Ordering::Relaxed);
        let mut seen = signal.count();
        if !send(number)? {
            return Ok(true);
        }
        loop {
            let woken = signal.wait(seen, until, cancel)?;
            seen = signal.count();
            if self.pongs.lock().contains(&number) || gone()? {
                return Ok(true);
            }
            if !woken || Instant::now() >= until {
                return Ok(false);
            }
        }
    }
}
