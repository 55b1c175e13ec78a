//! Which browser a client uses, and getting it back when the connection breaks.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use deskrein_core::{Code, Error, Result, Signal};
use parking_lot::Mutex;

use super::launch::{self, Launch, Launched};
use super::socket::{self, Failure, Socket};
use super::{Endpoint, Link, endpoint};
use crate::Visit;

/// How long one call waits for a connection. The attempt goes on, and the next call takes it up.
const PATIENCE: Duration = Duration::from_secs(10);

const HOW: &str = "Either call Browser_Connect with launch=true, which starts a browser on a separate \
                   profile, or ask the user to open chrome://inspect/#remote-debugging in their own \
                   Chrome, Edge or Brave (version 144 or later) and switch remote debugging on.";

/// Where a client's browser comes from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Source {
    /// The first that is found running.
    #[default]
    Search,
    /// The one at this address.
    Address(Endpoint),
    /// One that we start.
    Launch(Launch),
}

/// Connecting to the first of some endpoints that answers, on a thread of its own.
#[derive(Default)]
struct Attempt {
    asking: AtomicBool,
    outcome: Mutex<Option<Result<Socket>>>,
    done: Signal,
}

impl Attempt {
    fn start(endpoints: Vec<Endpoint>) -> Arc<Self> {
        let attempt = Arc::new(Self::default());
        let shared = attempt.clone();
        std::thread::spawn(move || {
            let outcome = shared.run(&endpoints);
            *shared.outcome.lock() = Some(outcome);
            shared.done.raise();
        });
        attempt
    }

    fn run(&self, endpoints: &[Endpoint]) -> Result<Socket> {
        let mut tried = Vec::new();
        for endpoint in endpoints {
            let why = match socket::open(endpoint, &|| self.asking.store(true, Ordering::Relaxed)) {
                Ok(socket) => return Ok(socket),
                Err(Failure::Refused) => {
                    let message = "The browser refused remote debugging: the user did not allow it. Ask \
                                   them, or call Browser_Connect with launch=true.";
                    return Err(Error::new(Code::PermDenied, message));
                }
                Err(Failure::Absent) => "nothing listens",
                Err(Failure::NoBrowser) => "what listens is no debuggable browser",
            };
            self.asking.store(false, Ordering::Relaxed);
            tried.push(format!("at {} {why}", endpoint.authority()));
        }
        tried.dedup();
        let message = format!("No browser to attach to: {}. {HOW}", tried.join("; "));
        Err(Error::new(Code::BrowserNotDebuggable, message))
    }
}

#[derive(Default)]
struct Plan {
    source: Source,
    /// Kept, so that a retry does not put a second question to the person.
    attempt: Option<(Vec<Endpoint>, Arc<Attempt>)>,
    launched: Option<Arc<Launched>>,
}

#[derive(Default)]
pub(crate) struct Connector {
    /// Locked for as long as connecting takes.
    plan: Mutex<Plan>,
    link: Mutex<Option<Arc<Link>>>,
}

impl Plan {
    fn open(&mut self, endpoints: Vec<Endpoint>, visit: &Visit) -> Result<Socket> {
        let earlier = self.attempt.take().filter(|(same, _)| *same == endpoints);
        let attempt =
            earlier.map_or_else(|| Attempt::start(endpoints.clone()), |(_, attempt)| attempt);
        self.attempt = Some((endpoints, attempt.clone()));
        attempt.done.wait(0, Instant::now() + PATIENCE, visit.cancel)?;
        if let Some(outcome) = attempt.outcome.lock().take() {
            self.attempt = None;
            return outcome;
        }
        Err(if attempt.asking.load(Ordering::Relaxed) {
            let message = "The browser is asking whether to allow remote debugging. Ask the user to \
                           press Allow there, then repeat this call.";
            Error::new(Code::BrowserConsentPending, message)
        } else {
            Error::new(
                Code::Timeout,
                "The browser's address does not answer yet. Repeat this call.",
            )
        })
    }

    fn connect(
        &mut self,
        source: &Source,
        visit: &Visit,
    ) -> Result<(Socket, Option<Arc<Launched>>)> {
        let how = match source {
            Source::Search if visit.host.is_private() => {
                return Ok((self.open(endpoint::named()?, visit)?, None));
            }
            Source::Search => return Ok((self.open(endpoint::usual()?, visit)?, None)),
            Source::Address(endpoint) => {
                // A browser that has restarted has another id in its path.
                let mut endpoints =
                    vec![endpoint.clone(), Endpoint { path: None, ..endpoint.clone() }];
                endpoints.dedup();
                return Ok((self.open(endpoints, visit)?, None));
            }
            Source::Launch(how) => *how,
        };
        let ours = self.launched.clone().filter(|_| *source == self.source);
        let running = match how.throw_away {
            true => ours.as_ref().map(|ours| ours.endpoint.clone()),
            false => launch::on_kept_profile(visit),
        };
        if let Some(Ok(socket)) = running.map(|endpoint| self.open(vec![endpoint], visit)) {
            return Ok((socket, ours));
        }
        if visit.permit.is_none() {
            let message = "The launched browser has ended. Browser_Navigate starts it again.";
            return Err(Error::new(Code::NotFound, message));
        }
        let launched = launch::start(how, visit)?;
        Ok((self.open(vec![launched.endpoint.clone()], visit)?, Some(launched)))
    }
}

impl Connector {
    /// The connection, even if it has broken.
    pub fn current(&self) -> Option<Arc<Link>> {
        self.link.lock().clone()
    }

    /// Connects to `source`, or to the last one. A failure leaves the last connection as it is.
    pub fn connect(&self, source: Option<Source>, visit: &Visit) -> Result<(Arc<Link>, Source)> {
        let mut plan = self.plan.lock();
        let source = source.unwrap_or_else(|| plan.source.clone());
        if let Some(link) =
            self.current().filter(|link| !link.state().closed && source == plan.source)
        {
            return Ok((link, source));
        }
        let (socket, launched) = plan.connect(&source, visit)?;
        let link = Link::start(socket, visit)?;
        *self.link.lock() = Some(link.clone());
        (plan.source, plan.launched) = (source.clone(), launched);
        Ok((link, source))
    }

    /// The connection, made if need be. One call is told of a break, so that none acts on a new
    /// browser in the belief that it is the old one.
    pub fn link(&self, visit: &Visit) -> Result<Arc<Link>> {
        if let Some(link) = self.current() {
            let mut state = link.state();
            if !state.closed {
                drop(state);
                return Ok(link);
            }
            if !state.loss_told {
                return Err(state.loss());
            }
        }
        Ok(self.connect(None, visit)?.0)
    }
}
