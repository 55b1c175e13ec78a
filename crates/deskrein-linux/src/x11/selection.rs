//! The CLIPBOARD selection, by the ICCCM: read from its owner, and served by a thread of ours.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use deskrein_core::backend::RawFormat;
use deskrein_core::{Cancel, Code, Error, Result, Signal};
use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use x11rb::connection::Connection;
use x11rb::protocol::Event;
use x11rb::protocol::xproto::{
    AtomEnum, ChangeWindowAttributesAux, ConnectionExt, CreateWindowAux, EventMask,
    GetPropertyReply, PropMode, Property, SELECTION_NOTIFY_EVENT, SelectionNotifyEvent,
    SelectionRequestEvent, WindowClass,
};
use x11rb::{CURRENT_TIME, NONE};

use super::{OrBroken, XConnection, open_for_events, unless_gone};
use crate::clipboard::{Selection, too_large};

x11rb::atom_manager! {
    Atoms: AtomsCookie { CLIPBOARD, INCR, MULTIPLE, TARGETS, TIMESTAMP, _DESKREIN_TRANSFER, }
}

/// How long an owner may stay silent.
const SILENCE: Duration = Duration::from_secs(5);
/// How often a wait for the owner looks whether the call was cancelled.
const CANCEL_CHECK: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };
/// More goes in pieces of this size, which fit a request on every server.
const PIECE: usize = 255 << 10;

/// Targets that are requests to the owner, or name something in it, and hold no content.
const NO_CONTENT: [&str; 11] = [
    "BITMAP",
    "COLORMAP",
    "DELETE",
    "DRAWABLE",
    "INSERT_PROPERTY",
    "INSERT_SELECTION",
    "MULTIPLE",
    "PIXMAP",
    "SAVE_TARGETS",
    "TARGETS",
    "TIMESTAMP",
];

/// A connection with a window that is never shown.
struct Client {
    conn: XConnection,
    window: u32,
    atoms: Atoms,
}

impl Client {
    fn open() -> Result<Self> {
        let (conn, screen) = open_for_events()?;
        let (root, window) = (conn.setup().roots[screen].root, conn.generate_id().or_broken()?);
        let events = CreateWindowAux::new().event_mask(EventMask::PROPERTY_CHANGE);
        conn.create_window(0, window, root, 0, 0, 1, 1, 0, WindowClass::INPUT_ONLY, 0, &events)
            .or_broken()?;
        let atoms = Atoms::new(&conn).or_broken()?.reply().or_broken()?;
        Ok(Self { conn, window, atoms })
    }

    fn atom(&self, name: &str) -> Result<u32> {
        Ok(self.conn.intern_atom(false, name.as_bytes()).or_broken()?.reply().or_broken()?.atom)
    }

    fn owner(&self) -> Result<u32> {
        let asked = self.conn.get_selection_owner(self.atoms.CLIPBOARD).or_broken()?;
        Ok(asked.reply().or_broken()?.owner)
    }

    /// The first event that `pick` takes.
    fn wait<T>(&self, cancel: &Cancel, pick: impl Fn(Event) -> Option<T>) -> Result<T> {
        self.conn.flush().or_broken()?;
        let end = Instant::now() + SILENCE;
        while Instant::now() < end {
            cancel.check()?;
            match self.conn.poll_for_event().or_broken()?.map(&pick) {
                Some(Some(found)) => return Ok(found),
                Some(None) => {}
                None => {
                    let socket = PollFd::new(self.conn.stream(), PollFlags::IN);
                    let _ = poll(&mut [socket], Some(&CANCEL_CHECK));
                }
            }
        }
        let message = "The app that holds the clipboard does not answer. Copy something else.";
        Err(Error::new(Code::Timeout, message))
    }

    /// Reads and deletes the property that the owner writes to.
    fn take(&self, most: usize) -> Result<GetPropertyReply> {
        let (name, words) = (self.atoms._DESKREIN_TRANSFER, (most / 4 + 1) as u32);
        let asked = self.conn.get_property(true, self.window, name, AtomEnum::ANY, 0, words);
        let reply = asked.or_broken()?.reply().or_broken()?;
        if reply.bytes_after > 0 { Err(too_large()) } else { Ok(reply) }
    }

    fn convert(
        &self,
        target: u32,
        most: usize,
        cancel: &Cancel,
    ) -> Result<Option<GetPropertyReply>> {
        let Atoms { CLIPBOARD, INCR, _DESKREIN_TRANSFER: into, .. } = self.atoms;
        self.conn
            .convert_selection(self.window, CLIPBOARD, target, into, CURRENT_TIME)
            .or_broken()?;
        let given = self.wait(cancel, |event| match event {
            Event::SelectionNotify(answer) => Some(answer.property != NONE),
            _ => None,
        })?;
        let Some(mut whole) = given.then(|| self.take(most)).transpose()? else { return Ok(None) };
        if whole.type_ != INCR {
            return Ok((whole.type_ != NONE).then_some(whole));
        }
        whole.value.clear();
        loop {
            self.wait(cancel, |event| {
                matches!(event, Event::PropertyNotify(it) if it.state == Property::NEW_VALUE)
                    .then_some(())
            })?;
            let piece = self.take(most.saturating_sub(whole.value.len()))?;
            // An owner that wrote twice before we looked leaves an event with no property.
            if piece.type_ == NONE {
                continue;
            } else if piece.value.is_empty() {
                return Ok(Some(whole));
            }
            (whole.type_, whole.format) = (piece.type_, piece.format);
            whole.value.extend(piece.value);
        }
    }

    fn put(&self, (window, name): (u32, u32), kind: u32, bits: u8, bytes: &[u8]) -> Result<()> {
        let count = (bytes.len() / usize::from(bits / 8)) as u32;
        let sent =
            self.conn.change_property(PropMode::REPLACE, window, name, kind, bits, count, bytes);
        sent.or_broken().map(|sent| sent.ignore_error())
    }
}

/// One format that we serve.
struct Served {
    target: u32,
    kind: u32,
    bits: u8,
    bytes: Vec<u8>,
}

/// One offer's thread. It ends when another owner has taken over and its transfers are done.
struct Owner {
    client: Arc<Client>,
    formats: Vec<Served>,
    since: u32,
    fetched: Signal,
    /// For each window and property that is being sent pieces: which format, and how much has gone.
    transfers: HashMap<(u32, u32), (usize, usize)>,
}

impl Owner {
    fn serve(mut self) -> Result<()> {
        let mut owns = true;
        while owns || !self.transfers.is_empty() {
            match self.client.conn.wait_for_event().or_broken()? {
                Event::SelectionRequest(request) => self.answer(&request)?,
                Event::SelectionClear(_) => owns = false,
                Event::PropertyNotify(it) if it.state == Property::DELETE => {
                    self.send_piece((it.window, it.atom))?;
                }
                Event::DestroyNotify(it) => self.transfers.retain(|to, _| to.0 != it.window),
                _ => {}
            }
            self.client.conn.flush().or_broken()?;
        }
        Ok(())
    }

    fn answer(&mut self, request: &SelectionRequestEvent) -> Result<()> {
        let SelectionRequestEvent { requestor, selection, target, time, .. } = *request;
        let name = if request.property == NONE { target } else { request.property };
        let given = match target == self.client.atoms.MULTIPLE {
            true => self.give_many((requestor, name))?,
            false => self.give(target, (requestor, name))?,
        };
        let answer = SelectionNotifyEvent {
            response_type: SELECTION_NOTIFY_EVENT,
            sequence: 0,
            time,
            requestor,
            selection,
            target,
            property: if given { name } else { NONE },
        };
        let sent = self.client.conn.send_event(false, requestor, EventMask::NO_EVENT, answer);
        sent.or_broken().map(|sent| sent.ignore_error())
    }

    /// Clipboard managers ask for all formats at once, with a list of targets and properties.
    fn give_many(&mut self, list: (u32, u32)) -> Result<bool> {
        let asked = self.client.conn.get_property(false, list.0, list.1, AtomEnum::ANY, 0, 1024);
        let Some(reply) = unless_gone(asked.or_broken()?.reply())? else { return Ok(false) };
        let mut pairs: Vec<u32> = reply.value32().into_iter().flatten().collect();
        for [target, name] in pairs.as_chunks_mut().0 {
            if !self.give(*target, (list.0, *name))? {
                *name = NONE;
            }
        }
        self.client.put(list, reply.type_, 32, &words(pairs)).map(|()| true)
    }

    fn give(&mut self, target: u32, to: (u32, u32)) -> Result<bool> {
        let (client, Atoms { INCR, MULTIPLE, TARGETS, TIMESTAMP, .. }) =
            (&self.client, self.client.atoms);
        if target == TARGETS {
            let own = self.formats.iter().map(|format| format.target);
            let all = words([TARGETS, TIMESTAMP, MULTIPLE].into_iter().chain(own));
            return client.put(to, AtomEnum::ATOM.into(), 32, &all).map(|()| true);
        } else if target == TIMESTAMP {
            return client
                .put(to, AtomEnum::INTEGER.into(), 32, &words([self.since]))
                .map(|()| true);
        }
        let Some(index) = self.formats.iter().position(|format| format.target == target) else {
            return Ok(false);
        };
        let Served { kind, bits, bytes, .. } = &self.formats[index];
        if bytes.len() <= PIECE {
            client.put(to, *kind, *bits, bytes)?;
            self.fetched.raise();
        } else {
            let events = EventMask::PROPERTY_CHANGE | EventMask::STRUCTURE_NOTIFY;
            let events = ChangeWindowAttributesAux::new().event_mask(events);
            let watched = client.conn.change_window_attributes(to.0, &events).or_broken()?;
            if unless_gone(watched.check())?.is_some() {
                client.put(to, INCR, 32, &words([bytes.len() as u32]))?;
                self.transfers.insert(to, (index, 0));
            }
        }
        Ok(true)
    }

    /// The receiver has deleted the last piece. An empty one ends the transfer.
    fn send_piece(&mut self, to: (u32, u32)) -> Result<()> {
        let Some((index, sent)) = self.transfers.remove(&to) else { return Ok(()) };
        let Served { kind, bits, bytes, .. } = &self.formats[index];
        let piece = &bytes[sent..bytes.len().min(sent + PIECE)];
        if piece.is_empty() {
            self.fetched.raise();
        } else {
            self.transfers.insert(to, (index, sent + piece.len()));
        }
        self.client.put(to, *kind, *bits, piece)
    }
}

fn words(numbers: impl IntoIterator<Item = u32>) -> Vec<u8> {
    numbers.into_iter().flat_map(u32::to_ne_bytes).collect()
}

/// The clipboard of `DISPLAY`. Each read has a connection of its own, so that a late answer to one
/// can never pass for that to another.
#[derive(Default)]
pub(crate) struct XSelection {
    /// The client of our last offer, while its thread runs.
    offered: Mutex<std::sync::Weak<Client>>,
}

impl Selection for XSelection {
    fn formats(&self, cancel: &Cancel) -> Result<Vec<String>> {
        let client = Client::open()?;
        if client.owner()? == NONE {
            return Ok(Vec::new());
        }
        let Some(targets) = client.convert(client.atoms.TARGETS, 1 << 16, cancel)? else {
            return Ok(vec!["UTF8_STRING".into(), "STRING".into()]);
        };
        let atoms = targets.value32().into_iter().flatten();
        let asked: Vec<_> = atoms.filter_map(|atom| client.conn.get_atom_name(atom).ok()).collect();
        let names =
            asked.into_iter().filter_map(|it| String::from_utf8(it.reply().ok()?.name).ok());
        Ok(names.filter(|name| !NO_CONTENT.contains(&name.as_str())).collect())
    }

    fn read(&self, format: &str, most: usize, cancel: &Cancel) -> Result<Option<RawFormat>> {
        let client = Client::open()?;
        Ok(client.convert(client.atom(format)?, most, cancel)?.map(|reply| RawFormat {
            name: format.into(),
            detail: u64::from(reply.type_) << 8 | u64::from(reply.format),
            bytes: reply.value,
        }))
    }

    fn offer(&self, formats: Vec<RawFormat>, fetched: Signal) -> Result<()> {
        let client = Arc::new(Client::open()?);
        let Client { conn, window, atoms } = &*client;
        let serve = |RawFormat { name, detail, bytes }| {
            let target = client.atom(&name)?;
            let (kind, bits) =
                if detail == 0 { (target, 8) } else { ((detail >> 8) as u32, detail as u8) };
            Ok(Served { target, kind, bits: bits.max(8), bytes })
        };
        let formats = formats.into_iter().map(serve).collect::<Result<Vec<_>>>()?;
        // An owner must know since when it is one, and only an event tells the server's time.
        client.put((*window, atoms._DESKREIN_TRANSFER), AtomEnum::STRING.into(), 8, &[])?;
        let since = client.wait(&Cancel::default(), |event| match event {
            Event::PropertyNotify(it) => Some(it.time),
            _ => None,
        })?;
        let owner = if formats.is_empty() { NONE } else { *window };
        conn.set_selection_owner(owner, atoms.CLIPBOARD, since).or_broken()?.check().or_broken()?;
        *self.offered.lock() = Arc::downgrade(&client);
        if owner == NONE {
            return Ok(());
        }
        let owner = Owner { client, formats, since, fetched, transfers: HashMap::new() };
        let thread = std::thread::Builder::new().name("clipboard".into()).spawn(|| owner.serve());
        thread.map(drop).map_err(|cause| Error::io("start a thread", &cause))
    }

    fn is_ours(&self) -> Result<bool> {
        let offered = self.offered.lock().upgrade();
        offered.map_or(Ok(false), |client| Ok(client.owner()? == client.window))
    }
}
