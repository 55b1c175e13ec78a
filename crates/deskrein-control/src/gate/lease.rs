//! Whether one tool run may begin. Every reason to refuse is here, in the order in which it is asked.

use std::sync::Arc;
use std::time::Instant;

use deskrein_core::text::quote_start;
use deskrein_core::{Cancel, Code, Error, Result};

use super::link::Link;
use super::{Effect, Gate, Pass, Running};
use crate::host::TURN_PATIENCE;
use crate::refusal::{Refusal, Why};
use crate::store::{Agent, Agents, Approval, Switches};
use crate::wire::{About, Answer, Errand, Question, Request};
use crate::{Class, Policy};

/// What a tool run means to do.
pub struct Intent<'a> {
    /// Who calls.
    pub agent: &'a Agent,
    /// The tool.
    pub tool: &'a str,
    /// What this run can do.
    pub effect: Effect,
    /// The kinds of change that it makes.
    pub classes: &'a [Class],
    /// Its arguments for the person to read, without what may be a password.
    pub summary: &'a str,
}

/// One call's standing with the gate. Dropping it gives up the pointer and keyboard.
pub struct Lease {
    pub(super) gate: Gate,
    pub(super) call: u64,
    pub(super) cancel: Cancel,
}

impl Lease {
    /// Admits one tool run, or says why not.
    pub fn admit(&self, intent: &Intent) -> Result<Pass<'_>> {
        let verdict = self.cancel.check().and_then(|()| self.judge(intent));
        // A stop cancels the call, but is told as what it is.
        let verdict = self.stopped().map_or(verdict, |refusal| Ok(Err(refusal)))?;
        let host = verdict.map_err(|refusal| self.gate.refuse(refusal))?;
        Ok(Pass::new(self, host.filter(|_| intent.effect == Effect::Input)))
    }

    fn judge(&self, intent: &Intent) -> Result<Result<Option<Arc<Link>>, Refusal>> {
        let (settings, home) = (&self.gate.0.settings, &self.gate.0.home);
        let acts = intent.effect != Effect::Observe;
        if let Err(refusal) = self.check_agent(intent.agent)? {
            return Ok(Err(refusal));
        } else if acts && settings.limits.read_only {
            let message = "This server only reads: [limits] read_only is set.";
            return Ok(Err(Refusal::new(Why::ReadOnly, message)));
        } else if acts && Switches(home).paused() {
            // The tray is where the person sees that, and resumes.
            if settings.control.enabled {
                self.gate.seen().tell_soon(Request::Refresh);
            }
            return Ok(Err(Refusal::paused()));
        } else if acts && self.gate.0.state.lock().closed {
            return Err(Error::new(Code::Cancelled, "The server is shutting down."));
        }
        self.with_running(|running| running.acts |= acts);
        if acts {
            self.gate.show_outer_tray();
        }

        let confirms = |class| settings.limits.confirm.contains(class);
        if acts && intent.classes.iter().any(confirms) {
            let title = format!("Allow {} to use {}?", intent.agent.name, intent.tool);
            let answer = self.ask(&title, intent.summary).or_else(|error| match error.code {
                Code::Cancelled => Err(error),
                _ => Ok(Err(Refusal::new(
                    Why::NotConfirmed,
                    format!("Nobody can be asked: {error}"),
                ))),
            })?;
            if let Err(Refusal { why, message }) = answer {
                let message =
                    format!("[limits] confirm needs the person's leave for this call. {message}");
                return Ok(Err(Refusal::new(why, message)));
            } else if Switches(home).paused() {
                return Ok(Err(Refusal::paused()));
            }
        }

        let watched = match settings.control.policy {
            Policy::Relaxed => intent.effect == Effect::Input,
            Policy::Balanced => acts,
            Policy::Strict => true,
        };
        if !(watched && settings.control.enabled) {
            return Ok(Ok(None));
        }
        match self.enter(intent)? {
            // Where no indicator can be shown, as with no display, only input is refused.
            Err(refusal) if refusal.why == Why::Unavailable && intent.effect != Effect::Input => {
                Ok(Ok(None))
            }
            entered => Ok(entered.map(Some)),
        }
    }

    fn check_agent(&self, agent: &Agent) -> Result<Result<(), Refusal>> {
        let by_default = agent.oauth || cfg!(target_os = "macos");
        if !self.gate.0.settings.control.approve_callers.unwrap_or(by_default) {
            return Ok(Ok(()));
        }
        let name = quote_start(&agent.name, 60);
        let message = match Agents::new(&self.gate.0.home).meet(agent)? {
            Approval::Allowed => return Ok(Ok(())),
            Approval::Denied => format!("The person has not allowed {name} to use this computer."),
            Approval::Pending => {
                let question = Question {
                    title: format!("Allow {} to use this computer?", agent.name),
                    detail: format!(
                        "It could see the screen, operate apps, run commands and change files.\n{}",
                        agent.id
                    ),
                    about: About::Agent(agent.id.clone()),
                };
                let host = self.gate.seen().needed_host();
                let asked = host.map(|link| link.tell(Request::Ask(question)));
                let how = if asked.is_ok() { "in the prompt on their screen, or " } else { "" };
                format!(
                    "The person has yet to allow {name}. They can do that {how}with `deskrein agents`."
                )
            }
        };
        Ok(Err(Refusal::new(Why::NotApproved, message)))
    }

    /// Has the host admit the run and show it.
    fn enter(&self, intent: &Intent) -> Result<Result<Arc<Link>, Refusal>> {
        let (input, acts) = (intent.effect == Effect::Input, intent.effect != Effect::Observe);
        let errand =
            Errand { agent: intent.agent.name.clone(), tool: intent.tool.into(), input, acts };
        let mut replaced = false;
        loop {
            let link = match self.gate.needed_host() {
                Ok(link) => link,
                Err(error)
                    if input
                        && matches!(
                            error.code,
                            Code::DesktopUnavailable | Code::ActionNotSupported
                        ) =>
                {
                    return Err(error);
                }
                Err(error) => return Ok(Err(Refusal::unavailable(error))),
            };
            self.with_running(|running| {
                let watched = running.host.as_ref().is_some_and(|(_, watched)| *watched);
                running.host = Some((link.clone(), watched));
            });
            match link.ask(Request::Admit(self.call, errand.clone()), &self.cancel)? {
                Err(_) if link.is_broken() && !std::mem::replace(&mut replaced, true) => {}
                Err(refusal) => return Ok(Err(refusal)),
                Ok(_) => {
                    self.with_running(|running| running.host = Some((link.clone(), input)));
                    return Ok(Ok(link));
                }
            }
        }
    }

    pub(super) fn ask(&self, title: &str, detail: &str) -> Result<Answer> {
        if let Some(outer) = &self.gate.0.outer {
            return outer.lease(self.cancel.clone()).ask(title, detail);
        }
        let link = self.gate.needed_host()?;
        self.with_running(|running| _ = running.host.get_or_insert((link.clone(), false)));
        let (title, detail, about) = (title.into(), detail.into(), About::Call(self.call));
        link.ask(Request::Ask(Question { title, detail, about }), &self.cancel)
    }

    /// Waits until no other call of this server has the pointer and keyboard. True if it waited.
    pub(super) fn queue(&self) -> Result<Answer> {
        let (shared, until, mut waited) = (&self.gate.0, Instant::now() + TURN_PATIENCE, false);
        loop {
            let seen = shared.ended.count();
            let mut state = shared.state.lock();
            if !state.queue.contains(&self.call) {
                state.queue.push(self.call);
            }
            if state.queue[0] == self.call {
                return Ok(Ok(waited));
            }
            drop(state);
            waited = shared.ended.wait(seen, until, &self.cancel)?;
            if !waited {
                return Ok(Err(Refusal::turn_busy()));
            }
        }
    }

    pub(super) fn stop(&self, refusal: &Refusal) {
        self.gate.stop_where(|running| running.call == self.call, Some(refusal));
    }

    /// Why the call was stopped, if it was.
    pub(super) fn stopped(&self) -> Option<Refusal> {
        self.with_running(|running| running.stopped.clone()).flatten()
    }

    fn with_running<T>(&self, work: impl FnOnce(&mut Running) -> T) -> Option<T> {
        self.gate.0.state.lock().running.iter_mut().find(|it| it.call == self.call).map(work)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut state = self.gate.0.state.lock();
        let ended = state.running.extract_if(.., |running| running.call == self.call).next();
        if let Some((link, _)) = ended.and_then(|running| running.host) {
            link.tell(Request::End(self.call));
        }
        state.queue.retain(|&call| call != self.call);
        drop(state);
        self.gate.0.ended.raise();
    }
}
