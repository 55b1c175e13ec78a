//! Events from the X server, on a connection and thread of their own. While nobody listens none are
//! selected, so an idle server is never woken.

use std::collections::VecDeque;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::Instant;

use deskrein_core::backend::{Listeners, Subscription};
use deskrein_core::{Cancel, Error, Result, Signal};
use parking_lot::Mutex;
use rustix::event::{EventfdFlags, PollFd, PollFlags, eventfd, poll};
use x11rb::connection::Connection;
use x11rb::protocol::Event;
use x11rb::protocol::damage::{ConnectionExt as _, ReportLevel};
use x11rb::protocol::xproto::{
    AtomEnum, ChangeWindowAttributesAux, ConnectionExt, CreateWindowAux, EventMask, MapNotifyEvent,
    ReparentNotifyEvent, WindowClass,
};
use x11rb::wrapper::ConnectionExt as _;

use super::imminent::Imminent;
use super::probes::Probes;
use super::{ANNOUNCEMENTS, Atoms, OrBroken, XConnection, is_overlay};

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
    conn: XConnection,
    /// Wakes the thread for events that another has read from the socket along with an answer.
    bell: OwnedFd,
    root: u32,
    atoms: Atoms,
    listeners: Listeners<Interest>,
    selected: Mutex<Selected>,
    next_ping: AtomicU32,
    pongs: Mutex<VecDeque<u32>>,
    /// Whether a capture has the indicator off the screen, and no app can draw.
    capturing: AtomicBool,
    /// An unmapped window that stands for this process.
    pub own_window: u32,
    pub probes: Probes,
    /// A window of the window manager's, by whose number its others are known.
    pub manager: AtomicU32,
    pub imminent: Imminent,
    /// The top-level window of the latest fence, whose coming and going is no news.
    pub fence: AtomicU32,
}

impl Events {
    pub fn start(conn: XConnection, root: u32, atoms: Atoms) -> Result<Arc<Self>> {
        let watched = CreateWindowAux::new().event_mask(EventMask::PROPERTY_CHANGE);
        let make_probe = || {
            let (probe, class) = (conn.generate_id().or_broken()?, WindowClass::INPUT_OUTPUT);
            let made = conn.create_window(0, probe, root, 0, 0, 1, 1, 0, class, 0, &watched);
            made.or_broken()?.check().or_broken().map(|()| probe)
        };
        let (own_window, spare) = (make_probe()?, make_probe()?);
        let bell = eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)
            .map_err(|cause| Error::io("listen to the X server", &cause.into()))?;
        let events = Arc::new(Self {
            conn,
            bell,
            root,
            atoms,
            listeners: Listeners::default(),
            selected: Mutex::default(),
            // The id of our window sets our pings apart from those of other servers.
            next_ping: AtomicU32::new(own_window),
            pongs: Mutex::default(),
            capturing: AtomicBool::new(false),
            own_window,
            probes: Probes::new([own_window, spare]),
            manager: AtomicU32::new(0),
            imminent: Imminent::default(),
            fence: AtomicU32::new(0),
        });
        let own = events.clone();
        std::thread::spawn(move || {
            while let Ok(event) = own.next() {
                own.handle(&event);
            }
            own.listeners.raise(|_| true);
        });
        Ok(events)
    }

    /// Waits outside the connection, whose own waits are for answers and have a deadline.
    fn next(&self) -> Result<Event> {
        loop {
            if let Some(event) = self.conn.poll_for_event().or_broken()? {
                return Ok(event);
            }
            let sources = [self.conn.stream().as_fd(), self.bell.as_fd()];
            let mut sources = sources.map(|it| PollFd::from_borrowed_fd(it, PollFlags::IN));
            if poll(&mut sources, None).is_ok() && !sources[1].revents().is_empty() {
                let _ = rustix::io::read(&self.bell, &mut [0; 8]);
            }
        }
    }

    /// Runs `asking`, which awaits answers on this connection.
    fn ask<T>(&self, asking: impl FnOnce() -> T) -> T {
        let answer = asking();
        let _ = rustix::io::write(&self.bell, &1u64.to_ne_bytes());
        answer
    }

    fn is_managers(&self, window: u32) -> bool {
        (window ^ self.manager.load(Ordering::Relaxed)) & !self.conn.setup().resource_id_mask == 0
    }

    fn handle(&self, event: &Event) {
        let atoms = &self.atoms;
        let fence = self.fence.load(Ordering::Relaxed);
        let ours = |window| window == fence || is_overlay(&self.conn, atoms, window);
        match event {
            Event::ClientMessage(message) if message.type_ == atoms._DESKREIN_CAPTURE => {
                self.capturing.store(message.data.as_data32()[0] == 1, Ordering::Relaxed);
            }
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
            Event::PropertyNotify(change) if self.probes.hear(change.window) => {}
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
            // An unmanaged window counts once it is mapped; by then it says whether it is ours.
            Event::CreateNotify(made) if made.override_redirect => {}
            // To answer a probe, the window manager may make a frame that it never shows.
            Event::CreateNotify(made) if self.is_managers(made.window) => {}
            Event::CreateNotify(made) => {
                self.imminent.add(made.window);
                self.listeners.raise(|_| true);
            }
            Event::MapNotify(change) if change.override_redirect && ours(change.window) => {}
            Event::ConfigureNotify(change) if change.override_redirect && ours(change.window) => {}
            Event::UnmapNotify(change) if ours(change.window) => {}
            // What showed is unmapped before it is destroyed.
            Event::DestroyNotify(gone) => self.imminent.remove(gone.window),
            Event::MapNotify(MapNotifyEvent { window, .. })
            | Event::ReparentNotify(ReparentNotifyEvent { window, .. }) => {
                self.listeners.raise(|_| true);
                self.imminent.remove(*window);
            }
            Event::UnmapNotify(_) | Event::ConfigureNotify(_) => self.listeners.raise(|_| true),
            Event::DamageNotify(_) if !self.capturing.load(Ordering::Relaxed) => {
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
        set(self.root, structure | EventMask::PROPERTY_CHANGE | ANNOUNCEMENTS)?;
        let list = self.atoms._NET_CLIENT_LIST_STACKING;
        let asked = self.conn.get_property(false, self.root, list, AtomEnum::WINDOW, 0, 1 << 16);
        let clients = self.ask(|| super::Property(asked.or_broken()?).numbers())?;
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

    /// Raises `signal` when one of `sources` is drawn on, or windows come, go or move.
    pub fn watch_pixels(
        self: &Arc<Self>,
        sources: &[u32],
        signal: &Signal,
    ) -> Result<Option<Subscription>> {
        let version = || self.conn.damage_query_version(1, 1).is_ok_and(|it| it.reply().is_ok());
        if !self.ask(version) {
            return Ok(None);
        }
        // The last watch may have ended in the middle of a capture.
        self.capturing.store(false, Ordering::Relaxed);
        let (listening, own) = (self.listen(Interest::Pixels, signal)?, self.clone());
        let mut damages = Vec::new();
        for &source in sources {
            let damage = *damages.push_mut(self.conn.generate_id().or_broken()?);
            // A window may have gone, or have no pixels.
            self.conn
                .damage_create(damage, source, ReportLevel::RAW_RECTANGLES)
                .or_broken()?
                .ignore_error();
        }
        self.ask(|| self.conn.sync()).or_broken()?;
        Ok(Some(Subscription::new(move || {
            drop(listening);
            for damage in damages {
                let _ = own.conn.damage_destroy(damage).map(|sent| sent.ignore_error());
            }
            let _ = own.conn.flush();
        })))
    }

    /// The number for a ping, and what keeps its answer heard.
    pub fn expect_answer(self: &Arc<Self>, signal: &Signal) -> Result<(u32, Subscription)> {
        let answers = self.listen(Interest::Answers, signal)?;
        Ok((self.next_ping.fetch_add(1, Ordering::Relaxed), answers))
    }

    pub fn is_answered(&self, number: u32) -> bool {
        self.pongs.lock().contains(&number)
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
        let (number, _answers) = self.expect_answer(&signal)?;
        let mut seen = signal.count();
        if !send(number)? {
            return Ok(true);
        }
        loop {
            let woken = signal.wait(seen, until, cancel)?;
            seen = signal.count();
            if self.is_answered(number) || gone()? {
                return Ok(true);
            }
            if !woken || Instant::now() >= until {
                return Ok(false);
            }
        }
    }
}
