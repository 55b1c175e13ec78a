//! A server's connection to the control host, which is replaced when it dies or stops answering.

use std::collections::HashMap;
use std::io::BufReader;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use deskrein_core::{Cancel, Code, Error, Result, Signal};
use parking_lot::Mutex;

use crate::refusal::Refusal;
use crate::wire::{self, Answer, Line, Notice, Request, Standing, Terms};

/// How long the host gets for a request that needs no waiting.
const HOST_PATIENCE: Duration = Duration::from_secs(3);
/// How often a waiting call makes sure that the host still answers.
const PULSE: Duration = Duration::from_secs(1);

/// How this desktop's host is reached.
pub trait Dial: Send + Sync {
    /// Connects to the host, if one runs.
    fn connect(&self) -> Option<Line>;

    /// Connects to the host, which is started if none runs.
    fn start(&self) -> Result<Line>;

    /// Ends the host `pid`, and returns once it is gone.
    fn end(&self, pid: u32);
}

/// What a link tells its gate.
pub(super) enum News {
    Stop(u64, Refusal),
    Standing(Standing),
    /// The link is of no more use, for this reason.
    Broken(&'static str),
}

type Listener = dyn Fn(&Link, News) + Send + Sync;

#[derive(Default)]
struct Inbox {
    next_ticket: u64,
    /// The tickets that are waited for, and their answers.
    answers: HashMap<u64, Option<Answer>>,
    version: Option<u32>,
    broken: Option<&'static str>,
}

pub(super) struct Link {
    pub pid: Option<u32>,
    dial: Arc<dyn Dial>,
    outbox: Sender<(Option<u64>, Request)>,
    inbox: Mutex<Inbox>,
    arrived: Signal,
    news: Box<Listener>,
}

impl Link {
    /// Joins the host at the other end of `line`.
    pub fn join(
        line: Line,
        dial: Arc<dyn Dial>,
        terms: Terms,
        news: impl Fn(&Link, News) + Send + Sync + 'static,
    ) -> Result<Arc<Self>> {
        let link = Arc::new(Self {
            pid: line.pid,
            dial,
            outbox: wire::outbox(line.writer),
            inbox: Mutex::default(),
            arrived: Signal::default(),
            news: Box::new(news),
        });
        let reading = link.clone();
        std::thread::spawn(move || reading.read(BufReader::new(line.reader)));
        link.tell(Request::Join(terms));
        let Err(refusal) = link.ask(Request::Status, &Cancel::default())? else { return Ok(link) };
        Err(match link.inbox.lock().version {
            Some(version) if version != wire::VERSION => Error::new(
                Code::PolicyDenied,
                "Another version of deskrein runs on this desktop. Close the clients that use it.",
            ),
            _ => Error::new(Code::DriverDead, refusal.message),
        })
    }

    pub fn is_broken(&self) -> bool {
        self.inbox.lock().broken.is_some()
    }

    /// Sends a request that needs no answer.
    pub fn tell(&self, request: Request) {
        let _ = self.outbox.send((None, request));
    }

    /// Sends `request` and waits for its answer, for as long as the host shows signs of life.
    pub fn ask(&self, request: Request, cancel: &Cancel) -> Result<Answer> {
        let is_pulse = request == Request::Status;
        let ticket = {
            let mut inbox = self.inbox.lock();
            inbox.next_ticket += 1;
            let ticket = inbox.next_ticket;
            inbox.answers.insert(ticket, None);
            ticket
        };
        let _ = self.outbox.send((Some(ticket), request));
        let answer = self.await_answer(ticket, is_pulse, cancel);
        self.inbox.lock().answers.remove(&ticket);
        answer
    }

    fn await_answer(&self, ticket: u64, is_pulse: bool, cancel: &Cancel) -> Result<Answer> {
        let patience = if is_pulse { HOST_PATIENCE } else { PULSE };
        let mut until = Instant::now() + patience;
        loop {
            let seen = self.arrived.count();
            let mut inbox = self.inbox.lock();
            if let Some(answer) = inbox.answers.get_mut(&ticket).and_then(Option::take) {
                return Ok(answer);
            } else if let Some(cause) = inbox.broken {
                return Ok(Err(Refusal::unavailable(cause)));
            }
            drop(inbox);
            if self.arrived.wait(seen, until, cancel)? {
                continue;
            } else if is_pulse {
                self.break_off("The control host stopped answering, and is being replaced.");
                self.pid.into_iter().for_each(|pid| self.dial.end(pid));
            } else {
                self.ask(Request::Status, cancel)?.ok();
                until = Instant::now() + patience;
            }
        }
    }

    fn read(&self, mut reader: impl std::io::BufRead) {
        let version = wire::read(&mut reader);
        self.inbox.lock().version = version;
        while let Some(notice) = wire::read(&mut reader).filter(|_| version == Some(wire::VERSION))
        {
            match notice {
                Notice::Answer(ticket, answer) => {
                    self.inbox.lock().answers.entry(ticket).and_modify(|slot| *slot = Some(answer));
                    self.arrived.raise();
                }
                Notice::Stop(call, refusal) => (self.news)(self, News::Stop(call, refusal)),
                Notice::Standing(standing) => (self.news)(self, News::Standing(standing)),
            }
        }
        self.break_off("The control host has ended, and is being replaced.");
    }

    fn break_off(&self, cause: &'static str) {
        let first = *self.inbox.lock().broken.get_or_insert(cause) == cause;
        if first {
            (self.news)(self, News::Broken(cause));
        }
        self.arrived.raise();
    }
}
