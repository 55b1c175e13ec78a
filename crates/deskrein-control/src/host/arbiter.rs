//! Every decision of the host: who may send input now, who must stop, and what the person is asked.
//!
//! It is told the time and touches nothing; what follows from an event comes out as [`Order`]s.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use deskrein_core::Rect;
use deskrein_core::backend::{Prompt, Stroke, Switch};

use super::held::Held;
use super::person::{Person, STILL};
use super::questions::Questions;
use crate::refusal::{Refusal, Why};
use crate::wire::{About, Answer, Errand, Need, Notice, Question, Request, Standing, State, Terms};

/// How long a call waits for the person's hands to be still.
const PERSON_PATIENCE: Duration = Duration::from_secs(30);
/// How long a call waits for another to finish with the pointer and keyboard.
pub(crate) const TURN_PATIENCE: Duration = Duration::from_secs(60);
/// How long the indicator stays after a call, so that it does not blink between two.
const LINGER: Duration = Duration::from_secs(3);
/// The same for the outline, whose window may have closed.
const OUTLINE_LINGER: Duration = Duration::from_millis(700);

/// A connected server.
pub(super) type Peer = u64;
/// A server and its number for a call.
type CallId = (Peer, u64);

/// Something for the host to do.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Order {
    Tell(Peer, Notice),
    Release(Switch),
}

/// What the indicator says of a call.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Work {
    pub errand: Errand,
    pub app: Option<String>,
    pub outline: Option<Rect>,
}

struct Call {
    id: CallId,
    work: Work,
    /// Whether it is between the first and the last event of a pointer or key action.
    gesture: bool,
    stopped: Option<Refusal>,
}

/// A call, or a step of a batch, that ended in order.
struct Ended {
    peer: Peer,
    work: Work,
    at: Instant,
}

struct Waiter {
    call: CallId,
    ticket: u64,
    need: Need,
    since: Instant,
    waited: bool,
}

struct Member {
    terms: Terms,
    /// The last state that it was told, with `Agent` counted as `Ready`.
    told: State,
}

#[derive(Default)]
pub(super) struct Arbiter {
    members: BTreeMap<Peer, Member>,
    /// The latest to be admitted comes last.
    calls: Vec<Call>,
    /// The calls that want the pointer and keyboard, in order. The first has them.
    queue: Vec<CallId>,
    waiters: Vec<Waiter>,
    person: Person,
    held: Held,
    questions: Questions,
    paused: bool,
    generation: u64,
    /// How showing the indicator went, if it has been tried since the last admission.
    shown: Option<Result<(), String>>,
    /// The last to have ended, while the indicator stays for it.
    lingering: Option<Ended>,
    orders: Vec<Order>,
}

impl Arbiter {
    /// Takes a server's request. One with a `ticket` is answered, now or later.
    pub fn request(&mut self, peer: Peer, ticket: Option<u64>, request: Request, now: Instant) {
        match request {
            Request::Join(terms) => {
                self.members.insert(peer, Member { terms, told: State::Ready });
            }
            Request::Status => self.tell_standing(peer, now),
            Request::Admit(call, errand) => return self.admit((peer, call), ticket, errand, now),
            Request::Wait(call, need) => return self.wait((peer, call), ticket, need, now),
            Request::Ask(question) => return self.ask(peer, ticket, question, now),
            Request::Aim(call, app, outline) => {
                if let Some(Call { work, .. }) = self.call((peer, call)) {
                    (work.app, work.outline) = (Some(app), outline);
                }
            }
            Request::Rest(call) => self.rest((peer, call), now),
            Request::End(call) => {
                self.rest((peer, call), now);
                self.drop_calls(|id| id == (peer, call), now);
            }
            Request::Flash(_) | Request::Refresh | Request::Recorded => {}
        }
        self.answer(peer, ticket, Ok(false));
    }

    /// A server's connection has ended, in order or not.
    pub fn leave(&mut self, peer: Peer, now: Instant) {
        self.members.remove(&peer);
        self.drop_calls(|(other, _)| other == peer, now);
    }

    pub fn agent_stroke(&mut self, stroke: Stroke) {
        if let Stroke::Switch(switch, _, press) = stroke {
            self.held.note(switch, press);
        }
    }

    pub fn person_stroke(&mut self, stroke: Stroke, now: Instant) {
        let yields = |call: &Call| {
            let priority = self.members.get(&call.id.0).is_some_and(|m| m.terms.agent_priority);
            call.gesture && call.stopped.is_none() && !priority
        };
        let interrupts = self.calls.iter().any(yields);
        if self.person.stroke(stroke, now) || interrupts {
            self.generation += u64::from(self.state(now) != State::Person);
            self.person.take_control();
            self.stop(|_| true, &Refusal::person_in_control(), now);
        }
    }

    /// See [`Person::correct`].
    pub fn correct(&mut self, now: Instant, is_down: impl Fn(Switch) -> bool) {
        self.person.correct(now, is_down);
    }

    pub fn set_paused(&mut self, paused: bool, now: Instant) {
        self.paused = paused;
        if paused {
            self.stop(|call| call.work.errand.acts, &Refusal::paused(), now);
        }
    }

    /// Notes how showing [`Arbiter::work`] went.
    pub fn drawn(&mut self, outcome: Result<(), String>, now: Instant) {
        if let Err(cause) = &outcome {
            self.stop(|call| call.work.errand.input, &Refusal::unavailable(cause), now);
        }
        self.shown = Some(outcome);
    }

    /// Closes the prompt `id` with `answer`. Gives the agent that it was about, if it was about one.
    pub fn settle(&mut self, id: u64, answer: Answer) -> Option<String> {
        let asked = self.questions.take(id)?;
        self.answer(asked.peer, asked.ticket, answer);
        match asked.question.about {
            About::Agent(agent) => Some(agent),
            About::Call(_) => None,
        }
    }

    /// Closes the prompts about agents that no longer await an answer.
    pub fn keep_asking(&mut self, is_pending: impl Fn(&str) -> bool) {
        self.questions.drop_where(|_, about| matches!(about, About::Agent(id) if !is_pending(id)));
    }

    /// Decides all that can be decided now, and hands out what there is to do.
    pub fn advance(&mut self, now: Instant) -> Vec<Order> {
        let due = self.held.due(now, |switch| self.person.holds(switch));
        self.orders.extend(due.into_iter().map(Order::Release));
        while let Some(id) = self.questions.expired(now) {
            self.settle(id, Err(Refusal::new(Why::NotConfirmed, "The person did not answer.")));
        }
        let news = |(&peer, member): (&Peer, &Member)| {
            (self.hindrance(member.terms, now).0 != member.told).then_some(peer)
        };
        for peer in self.members.iter().filter_map(news).collect::<Vec<_>>() {
            self.tell_standing(peer, now);
        }
        for waiter in std::mem::take(&mut self.waiters) {
            match self.verdict(&waiter, now) {
                Some(verdict) => {
                    let answer = verdict.map(|()| waiter.waited);
                    self.answer(waiter.call.0, Some(waiter.ticket), answer);
                }
                None => self.waiters.push(Waiter { waited: true, ..waiter }),
            }
        }
        self.lingering.take_if(|ended| now >= ended.at + LINGER);
        std::mem::take(&mut self.orders)
    }

    /// When [`Arbiter::advance`] may decide something new without any event. Never, while idle.
    pub fn next_time(&self, now: Instant) -> Option<Instant> {
        let waits =
            self.waiters.iter().flat_map(|w| [PERSON_PATIENCE, TURN_PATIENCE].map(|p| w.since + p));
        let lingers =
            self.lingering.iter().flat_map(|ended| [ended.at + OUTLINE_LINGER, ended.at + LINGER]);
        let control =
            self.members.values().map(|m| self.person.control_left(m.terms.idle_timeout, now));
        let unrest = self.person.unrest(now).filter(|_| !self.waiters.is_empty());
        let recheck = self.person.holds_anything().then_some(STILL);
        let spans =
            control.chain([unrest, recheck]).flatten().filter_map(|span| now.checked_add(span));
        let others = [self.held.next_time(), self.questions.next_time()].into_iter().flatten();
        waits.chain(lingers).chain(spans).chain(others).filter(|&time| time > now).min()
    }

    /// The state as the tray shows it.
    pub fn state(&self, now: Instant) -> State {
        let states = self.members.values().map(|member| self.hindrance(member.terms, now).0);
        match states.max_by_key(|state| *state != State::Ready) {
            _ if self.paused => State::Paused,
            Some(State::Ready) | None if self.work(now).is_some() => State::Agent,
            state => state.unwrap_or_default(),
        }
    }

    /// The call for the indicator to show: the one with the pointer, or else the latest.
    pub fn work(&self, now: Instant) -> Option<Work> {
        let running = self.calls.iter().filter(|call| call.stopped.is_none());
        let current = running.max_by_key(|call| self.queue.first() == Some(&call.id));
        let Some(Ended { work: last, at, .. }) = &self.lingering else {
            return current.map(|call| call.work.clone());
        };
        let is_recent = now < *at + OUTLINE_LINGER;
        let Some(Call { work, .. }) = current else {
            return Some(Work { outline: last.outline.filter(|_| is_recent), ..last.clone() });
        };
        // Until a call has found its window, the last one's stays, so that nothing blinks.
        let goes_on = is_recent && work.errand.input && work.errand.agent == last.errand.agent;
        let place = if goes_on && work.app.is_none() { last } else { work };
        Some(Work { errand: work.errand.clone(), ..place.clone() })
    }

    pub fn prompt(&self) -> Option<Prompt> {
        self.questions.prompt()
    }

    /// Whether an agent operates apps, or did so recently that what happens now may be its doing.
    pub fn agent_may_have_acted(&self, now: Instant) -> bool {
        let recent = self.lingering.iter().filter(|ended| now < ended.at + OUTLINE_LINGER);
        let running =
            self.calls.iter().filter(|call| call.stopped.is_none()).map(|call| &call.work);
        running.chain(recent.map(|ended| &ended.work)).any(|work| work.errand.input)
    }

    /// Whether nothing is left to release.
    pub fn is_clear(&self) -> bool {
        self.held.is_clear()
    }

    fn call(&mut self, id: CallId) -> Option<&mut Call> {
        self.calls.iter_mut().find(|call| call.id == id)
    }

    fn answer(&mut self, peer: Peer, ticket: Option<u64>, answer: Answer) {
        self.orders.extend(ticket.map(|ticket| Order::Tell(peer, Notice::Answer(ticket, answer))));
    }

    /// What holds back a server with these terms, and for how long at least.
    fn hindrance(&self, terms: Terms, now: Instant) -> (State, Duration) {
        match self.person.control_left(terms.idle_timeout, now) {
            _ if self.paused => (State::Paused, Duration::ZERO),
            Some(left) => (State::Person, left),
            None => (State::Ready, Duration::ZERO),
        }
    }

    fn tell_standing(&mut self, peer: Peer, now: Instant) {
        let Some(&Member { terms, .. }) = self.members.get(&peer) else { return };
        let (told, wait) = self.hindrance(terms, now);
        self.members.insert(peer, Member { terms, told });
        // The indicator lingers for a server that has left too, but that one will call no more.
        let is_at_work = self.calls.iter().any(|call| call.stopped.is_none())
            || self.lingering.as_ref().is_some_and(|ended| self.members.contains_key(&ended.peer));
        let state = if told == State::Ready && is_at_work { State::Agent } else { told };
        let (generation, prompt_open) = (self.generation, self.questions.is_open());
        let standing = Standing { state, generation, wait, prompt_open };
        self.orders.push(Order::Tell(peer, Notice::Standing(standing)));
    }

    fn admit(&mut self, id: CallId, ticket: Option<u64>, errand: Errand, now: Instant) {
        let refusal = match self.members.get(&id.0).map(|member| member.terms.idle_timeout) {
            None => Some(Refusal::unavailable("The server has not joined the control host.")),
            Some(_) if self.paused && errand.acts => Some(Refusal::paused()),
            Some(idle) if self.person.control_left(idle, now).is_some() => {
                Some(Refusal::person_in_control())
            }
            Some(_) => (errand.input && self.questions.is_open()).then(Refusal::prompt_open),
        };
        if let Some(refusal) = refusal {
            self.tell_standing(id.0, now);
            return self.answer(id.0, ticket, Err(refusal));
        }
        // A later step of a batch keeps the turn, and stays stopped if the batch was.
        self.rest(id, now);
        let earlier = self.calls.extract_if(.., |call| call.id == id).next();
        if let Some(step) = earlier.as_ref().filter(|call| call.stopped.is_none()) {
            self.lingering = Some(Ended { peer: id.0, work: step.work.clone(), at: now });
        }
        let work = Work { errand, app: None, outline: None };
        self.calls.push(Call {
            id,
            work,
            gesture: false,
            stopped: earlier.and_then(|c| c.stopped),
        });
        self.shown = None;
        self.wait(id, ticket, Need::Indicator, now);
    }

    fn wait(&mut self, call: CallId, ticket: Option<u64>, need: Need, now: Instant) {
        let runs = self.call(call).is_some_and(|call| call.stopped.is_none());
        if runs && matches!(need, Need::Turn | Need::Event) && !self.queue.contains(&call) {
            self.queue.push(call);
        }
        let waiter = ticket.map(|ticket| Waiter { call, ticket, need, since: now, waited: false });
        self.waiters.extend(waiter);
    }

    /// The answer to `waiter`, or `None` while it has to wait.
    fn verdict(&mut self, waiter: &Waiter, now: Instant) -> Option<Result<(), Refusal>> {
        let Some(call) = self.calls.iter_mut().find(|call| call.id == waiter.call) else {
            return Some(Err(Refusal::unavailable("The control host does not know this call.")));
        };
        if let Some(refusal) = &call.stopped {
            if waiter.need == Need::Release && std::mem::take(&mut call.gesture) {
                self.held.abandon(now);
                let due = self.held.due(now, |switch| self.person.holds(switch));
                self.orders.extend(due.into_iter().map(Order::Release));
            }
            return Some(Err(refusal.clone()));
        }
        let has_turn =
            self.queue.first() == Some(&call.id) && (call.gesture || self.held.is_idle());
        // In a gesture, only an agent with priority meets the person's input. A key that they hold
        // would change the agent's, and the agent's release would lift theirs.
        let in_the_way = match call.gesture {
            true => self.person.holds_anything(),
            false => self.person.unrest(now).is_some(),
        };
        let waited = now - waiter.since;
        match waiter.need {
            Need::Indicator => self.shown.as_ref().map(|_| Ok(())),
            Need::Turn | Need::Event if !has_turn => {
                (waited >= TURN_PATIENCE).then(|| Err(Refusal::turn_busy()))
            }
            Need::Release if waited >= PERSON_PATIENCE || !call.gesture => Some(Ok(())),
            _ if in_the_way => (waited >= PERSON_PATIENCE).then(|| {
                let message = "The person has been using the pointer or keyboard for 30 s. Try \
                               later, or use Invoke, SetValue and Toggle in another window.";
                Err(Refusal::new(Why::PersonBusy, message))
            }),
            Need::Event => {
                call.gesture = true;
                self.held.begin_gesture();
                Some(Ok(()))
            }
            Need::Stillness | Need::Turn | Need::Release => Some(Ok(())),
        }
    }

    fn ask(&mut self, peer: Peer, ticket: Option<u64>, question: Question, now: Instant) {
        let is_asker = |call: &Call| call.id.0 == peer && question.about == About::Call(call.id.1);
        self.stop(|call| call.work.errand.input && !is_asker(call), &Refusal::prompt_open(), now);
        self.questions.add(peer, ticket, question, now);
    }

    fn rest(&mut self, id: CallId, now: Instant) {
        let Some(call) = self.call(id).filter(|call| call.gesture) else { return };
        call.gesture = false;
        if call.stopped.is_some() { self.held.abandon(now) } else { self.held.end_gesture() }
    }

    fn stop(&mut self, which: impl Fn(&Call) -> bool, refusal: &Refusal, now: Instant) {
        self.lingering = None;
        let stopped = self.calls.iter_mut().filter(|call| call.stopped.is_none() && which(call));
        let mut ids = Vec::new();
        for call in stopped {
            call.stopped = Some(refusal.clone());
            if call.gesture {
                self.held.break_off(now);
            }
            ids.push(call.id);
        }
        for (peer, call) in ids {
            self.tell_standing(peer, now);
            self.orders.push(Order::Tell(peer, Notice::Stop(call, refusal.clone())));
        }
    }

    fn drop_calls(&mut self, which: impl Fn(CallId) -> bool, now: Instant) {
        for call in self.calls.extract_if(.., |call| which(call.id)) {
            if call.gesture {
                self.held.abandon(now);
            } else if call.stopped.is_none() {
                self.lingering = Some(Ended { peer: call.id.0, work: call.work, at: now });
            }
        }
        self.queue.retain(|&id| !which(id));
        self.waiters.retain(|waiter| !which(waiter.call));
        self.questions
            .drop_where(|peer, about| matches!(*about, About::Call(n) if which((peer, n))));
    }
}

#[cfg(test)]
mod tests;
