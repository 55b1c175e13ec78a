//! A connection to a bus. Many callers share it, and a task reads their answers and its signals.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use deskrein_core::Signal;
use parking_lot::Mutex;
use rustix::event::PollFlags;
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::runtime::Handle;
use tokio::task::AbortHandle;

use super::patience::closed;
use super::socket::Socket;
use super::{Failure, HELPING, IN_FLIGHT, Kind, Message, Patience, Request, Route};

/// The answers to calls that were made together.
struct Inbox {
    arrived: Mutex<Arrived>,
    /// Raised once there are as many as wanted, and when the connection closes. Woken for each, the
    /// caller takes the app's core.
    filled: Signal,
}

struct Arrived {
    replies: Vec<Option<Message>>,
    count: usize,
    wanted: usize,
    last: Instant,
}

impl Inbox {
    fn put(&self, index: usize, reply: Message) {
        let mut arrived = self.arrived.lock();
        arrived.replies[index] = Some(reply);
        (arrived.count, arrived.last) = (arrived.count + 1, Instant::now());
        if arrived.count == arrived.wanted {
            drop(arrived);
            self.filled.raise();
        }
    }
}

/// Who waits for the answer to each serial number; `None` once the connection has closed.
type Pending = Arc<Mutex<Option<HashMap<u32, (usize, Arc<Inbox>)>>>>;

/// What a caller that gives up leaves of a message goes out with the next.
#[derive(Default)]
struct Outbox {
    bytes: Vec<u8>,
    last_serial: u32,
}

pub(in crate::atspi) struct Link {
    socket: Arc<Socket>,
    outbox: Mutex<Outbox>,
    pending: Pending,
    reader: AbortHandle,
}

/// Hands on all that arrives, until the connection closes.
async fn read_all(socket: Arc<Socket>, mut take: impl FnMut(Message)) -> Option<()> {
    // SAFETY: a `Socket` owns one descriptor for life, and this reference keeps it alive.
    let socket = unsafe { AsyncFd::register_with_interest(socket, Interest::READABLE) }.ok()?;
    let mut unread = Vec::new();
    loop {
        let mut ready = socket.readable().await.ok()?;
        if !socket.get_ref().receive(&mut unread, &mut take).ok()? {
            ready.clear_ready();
        }
    }
}

impl Link {
    /// Joins a bus. `on_signal` gets each signal that arrives.
    pub fn open(
        runtime: &Handle,
        address: &str,
        patience: Patience,
        on_signal: impl Fn(&Message) + Send + 'static,
    ) -> Result<Self, Failure> {
        let socket = Arc::new(Socket::open(address, patience)?);
        let pending: Pending = Arc::new(Mutex::new(Some(HashMap::new())));
        let (own, waiting) = (socket.clone(), pending.clone());
        let reader = runtime.spawn(async move {
            let asked = &waiting;
            let take = move |message: Message| {
                let asker = |serial| asked.lock().as_mut()?.remove(&serial);
                if message.kind() == Kind::Signal {
                    on_signal(&message);
                } else if let Some((index, inbox)) = message.answers().and_then(asker) {
                    inbox.put(index, message);
                }
            };
            read_all(own, take).await;
            let unanswered = waiting.lock().take().unwrap_or_default();
            unanswered.values().for_each(|(_, inbox)| inbox.filled.raise());
        });
        let link =
            Self { socket, outbox: Mutex::default(), pending, reader: reader.abort_handle() };
        let daemon = ("org.freedesktop.DBus", "/org/freedesktop/DBus");
        let hello = Request::new(daemon, daemon.0, "Hello", &());
        link.call_all(hello.as_ref().as_slice(), patience).map(|_| link)
    }

    pub fn is_open(&self) -> bool {
        self.pending.lock().is_some()
    }

    /// Sends `calls`, whose answers belong in `inbox` from the index `first` on.
    fn send(
        &self,
        (first, calls): (usize, &[&Request]),
        inbox: &Arc<Inbox>,
        patience: Patience,
    ) -> Result<(), Failure> {
        let (mut outbox, mut pending) = (self.outbox.lock(), self.pending.lock());
        let waiters = pending.as_mut().ok_or_else(|| closed("it has closed"))?;
        for (index, call) in (first..).zip(calls) {
            let serial = outbox.last_serial.checked_add(1).unwrap_or(1);
            outbox.last_serial = serial;
            waiters.insert(serial, (index, inbox.clone()));
            call.append_to(&mut outbox.bytes, serial);
        }
        drop(pending);
        let began = Instant::now();
        loop {
            self.socket.send(&mut outbox.bytes)?;
            if outbox.bytes.is_empty() {
                return Ok(());
            }
            let room = || self.socket.wait(PollFlags::OUT, began, patience);
            parking_lot::MutexGuard::unlocked(&mut outbox, room)?;
        }
    }

    /// Waits until `inbox` holds `count` answers.
    fn await_answers(
        &self,
        inbox: &Inbox,
        count: usize,
        patience: Patience,
    ) -> Result<(), Failure> {
        loop {
            let (seen, is_open) = (inbox.filled.count(), self.is_open());
            let mut arrived = inbox.arrived.lock();
            if arrived.count >= count {
                return Ok(());
            } else if !is_open {
                return Err(closed("it has closed"));
            }
            arrived.wanted = count;
            let heard = arrived.last;
            drop(arrived);
            let until = Instant::now() + patience.next_wait(heard)?;
            inbox.filled.wait(seen, until, patience.cancel).map_err(|_| Failure::Cancelled)?;
        }
    }
}

impl Route for Link {
    fn call_all(&self, calls: &[&Request], patience: Patience) -> Result<Vec<Message>, Failure> {
        let replies = calls.iter().map(|_| None).collect();
        let arrived = Arrived { replies, count: 0, wanted: 0, last: Instant::now() };
        let inbox = Arc::new(Inbox { arrived: Mutex::new(arrived), filled: Signal::default() });
        let exchange = || {
            for (first, some) in (0..).step_by(HELPING).zip(calls.chunks(HELPING)) {
                let due = (first + HELPING).saturating_sub(IN_FLIGHT);
                self.await_answers(&inbox, due, patience)?;
                self.send((first, some), &inbox, patience)?;
            }
            self.await_answers(&inbox, calls.len(), patience)
        };
        let outcome = exchange();
        if let (Err(_), Some(pending)) = (&outcome, self.pending.lock().as_mut()) {
            pending.retain(|_, (_, other)| !Arc::ptr_eq(other, &inbox));
        }
        outcome.map(|()| inbox.arrived.lock().replies.drain(..).flatten().collect())
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.reader.abort();
    }
}
