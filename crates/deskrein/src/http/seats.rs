//! Which client a request belongs to.
//!
//! A seat is found by its credential and its name together, so another's session id finds nothing.
//! No timer ends one: when all are taken, the one that has been unused longest makes way.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Instant;

use deskrein_remote::wire::{Refusal, With};
use deskrein_remote::{Identity, StatusCode};
use parking_lot::Mutex;
use rmcp::model::RequestId;
use serde_json::Value;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::link::Link;
use super::{INVALID_REQUEST, agent, refusal};
use crate::mcp::Connection;
use crate::server::{Client, Server, States};

/// How many calls one client may have running, and all together. Each has a thread.
const CALLS_EACH: usize = 64;
const CALLS_IN_ALL: usize = 448;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Name {
    /// An id that we gave out.
    Session(String),
    /// What a stateless client says of itself, which may be nothing.
    Chosen(String),
}

/// One client.
pub struct Seat {
    pub client: Arc<Client>,
    /// The conversation of a session.
    pub link: Option<Link>,
    /// Without a session, the conversations of its open requests.
    passing: Mutex<Vec<Weak<Link>>>,
    calls: [Arc<Semaphore>; 2],
}

/// The right to run one call.
pub type CallSlot = [OwnedSemaphorePermit; 2];

impl Seat {
    pub fn start_call(&self) -> Option<CallSlot> {
        let [own, all] = self.calls.clone().map(|calls| calls.try_acquire_owned().ok());
        Some([own?, all?])
    }

    /// Notes the conversation of one request, for as long as the result is kept.
    pub fn admit(&self, link: Link) -> Arc<Link> {
        let (link, mut passing) = (Arc::new(link), self.passing.lock());
        passing.retain(|other| other.strong_count() > 0);
        passing.push(Arc::downgrade(&link));
        link
    }

    /// The one such conversation with the request `id`. Copies of one app may use the same ids.
    pub fn answering(&self, id: &RequestId) -> Option<Arc<Link>> {
        let passing = self.passing.lock();
        let mut found = passing.iter().filter_map(Weak::upgrade).filter(|it| it.is_answering(id));
        found.next().filter(|_| found.next().is_none())
    }

    fn is_at_work(&self) -> bool {
        self.calls[0].available_permits() < CALLS_EACH || self.client.would_lose_jobs()
    }
}

#[derive(Default)]
struct Table {
    /// By credential and name, with the time of the last use.
    seats: HashMap<(String, Name), (Arc<Seat>, Instant)>,
    /// What all clients of one credential share.
    credentials: HashMap<String, Arc<States>>,
}

pub struct Seats {
    limit: usize,
    calls: Arc<Semaphore>,
    table: Mutex<Table>,
}

impl Seats {
    pub fn new(limit: usize) -> Self {
        Self { limit, calls: Arc::new(Semaphore::new(CALLS_IN_ALL)), table: Mutex::default() }
    }

    pub fn find(&self, who: &Identity, name: &Name) -> Option<Arc<Seat>> {
        let mut table = self.table.lock();
        let (seat, used) = table.seats.get_mut(&(who.id.clone(), name.clone()))?;
        *used = Instant::now();
        Some(seat.clone())
    }

    /// The session `id`, or the answer that makes a client start a new one.
    pub fn session(&self, who: &Identity, id: &str) -> Result<Arc<Seat>, Refusal> {
        self.find(who, &Name::Session(id.into())).ok_or_else(|| {
            let why = "Session not found. Start a new one with initialize.";
            refusal(StatusCode::NOT_FOUND, &Value::Null, INVALID_REQUEST, why)
        })
    }

    pub fn add(
        &self,
        who: &Identity,
        name: Name,
        server: &Arc<Server>,
    ) -> Result<Arc<Seat>, Refusal> {
        let mut table = self.table.lock();
        if table.seats.len() >= self.limit {
            let idle = table.seats.iter().filter(|(_, (seat, _))| !seat.is_at_work());
            // First to go are the newcomer's own, and those whose client is not listening.
            let stalest = idle.min_by_key(|((credential, _), (seat, used))| {
                let listens = seat.link.as_ref().and_then(Link::listener).is_some();
                (listens, *credential != who.id, *used)
            });
            let key = stalest.map(|(key, _)| key.clone()).ok_or_else(|| {
                let why = "All sessions have calls or jobs running. Raise max_sessions, or wait.";
                let status = StatusCode::SERVICE_UNAVAILABLE;
                refusal(status, &Value::Null, INVALID_REQUEST, why).with("retry-after", "5")
            })?;
            table.seats.remove(&key);
        }
        let shared = table.credentials.entry(who.id.clone()).or_default().clone();
        let client = Arc::new(Client::new(agent(who), shared));
        let link = matches!(name, Name::Session(_))
            .then(|| Link::new(Connection::new(server.clone(), client.clone()), None));
        let calls = [Arc::new(Semaphore::new(CALLS_EACH)), self.calls.clone()];
        let seat = Arc::new(Seat { client, link, passing: Mutex::default(), calls });
        table.seats.insert((who.id.clone(), name), (seat.clone(), Instant::now()));
        Ok(seat)
    }

    pub fn remove(&self, who: &Identity, name: Name) {
        self.table.lock().seats.remove(&(who.id.clone(), name));
    }
}
