//! The control host: the one process on a desktop that shows agents at work and stops them.
//!
//! One thread takes every event in turn, and none of them waits for another process.

mod arbiter;
mod held;
mod person;
mod questions;
mod wording;

use std::collections::BTreeMap;
use std::io::BufReader;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

pub(crate) use arbiter::TURN_PATIENCE;
use arbiter::{Arbiter, Order, Peer};
use deskrein_core::Result;
use deskrein_core::backend::{Panel, PanelEvent, PanelEvents, Prompt};
use wording::{Choice, Stored};

use crate::Home;
use crate::refusal::{Refusal, Why};
use crate::store::{Activity, Agents, Approval, Switches};
use crate::wire::{self, About, Line, Notice, Question, Request, State};

/// How long a new host waits for the server that started it.
const FIRST_SERVER: Duration = Duration::from_secs(10);
/// How long the tray lets calls pile up before it lists them.
const TRAY_DELAY: Duration = Duration::from_millis(300);
const RECENT_ROWS: usize = 10;
const ALL_ROWS: usize = 2000;

enum Event {
    Came(Peer, Sender<Notice>),
    Request(Peer, Option<u64>, Request),
    Left(Peer),
    Panel(PanelEvent),
}

/// A host whose panel is open.
pub struct Host {
    home: Home,
    panel: Box<dyn Panel>,
    events: (Sender<Event>, Receiver<Event>),
    arbiter: Arbiter,
    peers: BTreeMap<Peer, Sender<Notice>>,
    stored: Stored,
    /// What the tray and the prompt show; no state if the tray is out of date.
    tray_state: Option<State>,
    prompt: Option<Prompt>,
    reload_at: Option<Instant>,
}

impl Host {
    /// Opens the panel with `open`.
    pub fn open(
        home: Home,
        open: impl FnOnce(PanelEvents) -> Result<Box<dyn Panel>>,
    ) -> Result<Self> {
        let events = mpsc::channel();
        let sender = events.0.clone();
        Ok(Self {
            home,
            panel: open(Arc::new(move |event| drop(sender.send(Event::Panel(event)))))?,
            events,
            arbiter: Arbiter::default(),
            peers: BTreeMap::new(),
            stored: Stored::default(),
            tray_state: None,
            prompt: None,
            reload_at: None,
        })
    }

    /// Serves the servers that connect, until the last has left or the desktop is gone.
    pub fn run(mut self, incoming: impl Iterator<Item = Line> + Send + 'static) {
        let events = self.events.0.clone();
        thread::spawn(move || {
            for (peer, line) in (1..).zip(incoming) {
                let events = events.clone();
                thread::spawn(move || listen(peer, line, &events));
            }
        });
        let mut awaits_first = Some(Instant::now() + FIRST_SERVER);
        self.reload(Instant::now());
        loop {
            let now = Instant::now();
            self.act(now);
            awaits_first.take_if(|until| now >= *until || !self.peers.is_empty());
            if awaits_first.is_none() && self.peers.is_empty() && self.arbiter.is_clear() {
                return;
            }
            let wake = [self.arbiter.next_time(now), self.reload_at, awaits_first];
            let event = match wake.into_iter().flatten().min() {
                Some(time) => {
                    self.events.1.recv_timeout(time.saturating_duration_since(Instant::now()))
                }
                None => self.events.1.recv().map_err(|_| RecvTimeoutError::Disconnected),
            };
            // All that has queued up, so that no leave is given while the person's input lies unread.
            for event in event.into_iter().chain(self.events.1.try_iter()).collect::<Vec<_>>() {
                if matches!(event, Event::Panel(PanelEvent::Lost)) {
                    return;
                }
                self.take(event, Instant::now());
            }
        }
    }

    fn take(&mut self, event: Event, now: Instant) {
        match event {
            Event::Came(peer, outbox) => drop(self.peers.insert(peer, outbox)),
            Event::Left(peer) => {
                self.peers.remove(&peer);
                self.arbiter.leave(peer, now);
            }
            // The person may have answered since the server looked.
            Event::Request(_, None, Request::Ask(Question { about: About::Agent(id), .. }))
                if !Agents::new(&self.home)
                    .find(&id)
                    .is_ok_and(|it| it.approval == Approval::Pending) => {}
            Event::Request(peer, ticket, request) => {
                match request {
                    Request::Flash(area) => self.panel.flash(area),
                    Request::Refresh => self.reload(now),
                    Request::Recorded => drop(self.reload_at.get_or_insert(now + TRAY_DELAY)),
                    // The switch may have been thrown on another desktop.
                    Request::Admit(..) | Request::Status => self.read_pause(now),
                    _ => {}
                }
                self.arbiter.request(peer, ticket, request, now);
            }
            Event::Panel(PanelEvent::Agent(stroke)) => self.arbiter.agent_stroke(stroke),
            Event::Panel(PanelEvent::Person(stroke)) => self.arbiter.person_stroke(stroke, now),
            Event::Panel(PanelEvent::Answered(id, answer)) => self.answered(id, answer, now),
            // The desktop's shell draws the menu, so an agent could have chosen from it.
            Event::Panel(PanelEvent::Chosen(id)) => match Choice::parse(&id) {
                Some(choice) if !(choice.loosens() && self.arbiter.agent_may_have_acted(now)) => {
                    self.choose(choice, now)
                }
                _ => self.tray_state = None,
            },
            Event::Panel(PanelEvent::Paused) => self.choose(Choice::Pause(true), now),
            Event::Panel(PanelEvent::Lost) => {}
        }
    }

    /// Carries out the arbiter's orders, stops and releases first, and shows its state.
    fn act(&mut self, now: Instant) {
        self.arbiter.correct(now, |switch| self.panel.is_down(switch));
        self.carry_out(now);
        if self.reload_at.is_some_and(|time| now >= time) {
            self.reload(now);
        }
        let state = self.arbiter.state(now);
        let indication = wording::indication(state, self.arbiter.work(now), self.stored.outline);
        let drawn = self.panel.indicate(indication.as_ref());
        self.arbiter
            .drawn(drawn.map_err(|error| format!("The indicator cannot be shown: {error}")), now);
        self.carry_out(now);

        while self.prompt != self.arbiter.prompt() {
            self.prompt = self.arbiter.prompt();
            if let (Err(error), Some(prompt)) =
                (self.panel.prompt(self.prompt.as_ref()), &self.prompt)
            {
                let message = format!("The person cannot be asked: {error}");
                self.arbiter.settle(prompt.id, Err(Refusal::new(Why::NotConfirmed, message)));
                self.carry_out(now);
            }
        }
        if self.tray_state.replace(state) != Some(state) {
            self.panel.set_tray(&wording::tray(state, &self.stored));
        }
    }

    fn carry_out(&mut self, now: Instant) {
        for order in self.arbiter.advance(now) {
            match order {
                Order::Tell(peer, notice) => drop(self.peers.get(&peer).map(|to| to.send(notice))),
                Order::Release(switch) => drop(self.panel.release(switch)),
            }
        }
    }

    fn answered(&mut self, id: u64, answer: Option<bool>, now: Instant) {
        let refusal = Refusal::new(Why::NotConfirmed, "The person did not allow it.");
        let agent = self.arbiter.settle(id, (answer == Some(true)).then_some(true).ok_or(refusal));
        if let (Some(agent), Some(allowed)) = (agent, answer) {
            let approval = if allowed { Approval::Allowed } else { Approval::Denied };
            self.choose(Choice::Agent(agent, Some(approval)), now);
        }
    }

    fn choose(&mut self, choice: Choice, now: Instant) {
        let (switches, agents) = (Switches(&self.home), Agents::new(&self.home));
        let outcome = match choice {
            Choice::Pause(paused) => switches.set_paused(paused),
            Choice::Outline(outline) => switches.set_outline(outline),
            Choice::Agent(id, to) => {
                agents.find(&id).and_then(|known| agents.set(&known.agent, to))
            }
            Choice::AllActivity => Activity(&self.home).last(ALL_ROWS).and_then(|rows| {
                let rows: Vec<_> = rows.iter().rev().map(ToString::to_string).collect();
                self.panel.show_rows("deskrein: All Activity", &rows)
            }),
        };
        if let Err(error) = outcome {
            let _ = self.panel.show_rows("deskrein: That Did Not Work", &[error.message]);
        }
        self.reload(now);
    }

    fn read_pause(&mut self, now: Instant) {
        self.arbiter.set_paused(Switches(&self.home).paused(), now);
    }

    fn reload(&mut self, now: Instant) {
        self.read_pause(now);
        self.stored = Stored {
            outline: Switches(&self.home).outline(),
            recent: Activity(&self.home).last(RECENT_ROWS).unwrap_or_default(),
            agents: Agents::new(&self.home).list().unwrap_or_default(),
        };
        let pending = || self.stored.agents.iter().filter(|it| it.approval == Approval::Pending);
        self.arbiter.keep_asking(|id| pending().any(|known| known.agent.id == id));
        (self.tray_state, self.reload_at) = (None, None);
    }
}

/// Passes on what one server says. A server of another version is told ours and nothing else.
fn listen(peer: Peer, line: Line, events: &Sender<Event>) {
    let (mut reader, outbox) = (BufReader::new(line.reader), wire::outbox(line.writer));
    if wire::read(&mut reader) == Some(wire::VERSION) {
        let _ = events.send(Event::Came(peer, outbox));
        while let Some((ticket, request)) = wire::read(&mut reader) {
            let _ = events.send(Event::Request(peer, ticket, request));
        }
        let _ = events.send(Event::Left(peer));
    }
}
