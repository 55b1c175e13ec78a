//! One desktop of a soak: its server and apps, and the round of call, fault, judgement and repair.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::Result;
use deskrein_lab::{
    Client, Desktop, DesktopOptions, Fixture, Flavour, Pending, Person, Reply, Value, json,
    wait_for,
};
use fastrand::Rng;

use super::actions::{self, Action, Ending};
use super::faults::{self, Fault};
use super::footprint::Footprint;
use super::judge::{self, Claim, Intent, Violation};
use super::page::Browser;
use super::record::Record;
use super::scene::{App, Ledger, SCREEN, Witness};
use super::tally::{DONE, Tally, UNDISTURBED};
use super::{Soak, looks};

/// How many fixtures a desktop has. The last one is on GTK 4 or Qt 5, the others on GTK 3.
const FIXTURES: usize = 3;
/// GTK 4 and Qt animate a button that is pressed through accessibility, for up to 250 ms, and only
/// then report it. No event says that none will come.
const STRAGGLERS: Duration = Duration::from_millis(300);
/// How long an app gets to report an action that is said to be done, and keys get to come up.
const GRACE: Duration = Duration::from_secs(5);
const CALLS_PER_SAMPLE: u64 = 25;

/// When the bus dies, GTK 3's bridge may hand libdbus a null connection. By default that aborts the app.
static GTK3: Flavour = Flavour {
    name: "gtk3",
    command: |desktop| {
        let mut command = (Flavour::named("gtk3").command)(desktop);
        command.env("DBUS_FATAL_WARNINGS", "0");
        command
    },
};

/// Plays one desktop until the soak is over.
pub fn play(soak: &Soak, index: u8, log: File) -> Tally {
    let mut record = Record::new(soak, index, log);
    // The client and the fixtures panic when an answer does not come.
    match catch_unwind(AssertUnwindSafe(|| Desk::start(&mut record)?.run())) {
        Ok(Ok(())) => {}
        Ok(Err(error)) => record.violation(Violation::Halt, &format!("{error:#}")),
        Err(_) => record.violation(Violation::Halt, "see the panic above"),
    }
    record.tally
}

/// A fault, and where and when it strikes.
#[derive(Clone, Copy)]
struct Strike {
    fault: Fault,
    app: usize,
    /// The kind of control that it is aimed at.
    kind: &'static str,
    /// How long after the request; `None` for before it.
    delay: Option<Duration>,
}

/// What became of a request.
struct Exchange {
    /// `None` if it was cancelled.
    reply: Option<Reply>,
    /// The fault, unless the answer came first.
    strike: Option<Strike>,
}

/// The fields are in the order in which they end.
struct Desk<'a, 'b> {
    record: &'a mut Record<'b>,
    rng: Rng,
    ledger: Ledger,
    /// A running mean of how long calls take, so that faults come at every stage of one.
    pace: Duration,
    /// The app that is being called. The page comes after the fixtures.
    current: usize,
    has_since: bool,
    server: Client,
    apps: Vec<App>,
    browser: Option<Browser>,
    person: Person,
    desktop: Desktop,
}

impl<'a, 'b> Desk<'a, 'b> {
    fn start(record: &'a mut Record<'b>) -> Result<Self> {
        let desktop =
            Desktop::start_on(None, DesktopOptions { size: SCREEN, accessibility: true })?;
        let browser = (record.index == 0).then(Browser::start);
        let mut serve = desktop.command(&record.soak.binary);
        serve.arg("serve").envs(browser.iter().map(|it| ("DESKREIN_CDP_URL", it.debugging_url())));
        let server = Client::start(&mut serve);
        let has_since = |tool: &Value| {
            tool["name"] == "Snapshot" && tool["inputSchema"]["properties"]["since"].is_object()
        };
        let unborn = |toolkit| App::new(toolkit, Witness::Dead(Vec::new()));
        let toolkits = ["gtk3"; FIXTURES].into_iter().chain(browser.iter().map(|_| App::PAGE));
        let mut desk = Self {
            rng: Rng::with_seed(record.soak.seed ^ u64::from(record.index) << 56),
            record,
            ledger: Ledger::default(),
            pace: Duration::from_millis(50),
            current: 0,
            has_since: server.tools().iter().any(has_since),
            server,
            apps: toolkits.map(unborn).collect(),
            browser,
            person: Person::new(&desktop),
            desktop,
        };
        desk.revive()?;
        Ok(desk)
    }

    /// Every second desktop keeps its bus and its host, so that a leak there has the whole run to show.
    fn spares_services(&self) -> bool {
        self.record.index % 2 == 1
    }

    fn run(mut self) -> Result<()> {
        let (mut server, mut host) = (Footprint::default(), Footprint::default());
        while self.record.soak.goes_on() {
            self.record.calls += 1;
            self.round()?;
            if self.record.calls.is_multiple_of(CALLS_PER_SAMPLE) {
                server.sample(self.server.pid());
                self.host().into_iter().for_each(|pid| host.sample(pid));
            }
        }
        let host = self.spares_services().then_some(("host", host));
        for (name, footprint) in [("server", server)].into_iter().chain(host) {
            if footprint.grows() {
                self.record.violation(Violation::Growth, &format!("{name}: {footprint}"));
            }
            self.record.tally.footprints.push((format!("{name} {}", self.record.index), footprint));
        }
        let log = self.server.stderr();
        if log.contains("panicked") {
            self.record.violation(Violation::Internal, &log);
        }
        Ok(())
    }

    fn status(&self) -> Value {
        self.server.call("ControlStatus", json!({})).ok().json()
    }

    fn host(&self) -> Option<u32> {
        self.status()["health"]["host_pid"].as_u64()?.try_into().ok()
    }

    fn last_action(&self) -> Value {
        self.status()["calls"]
            .as_array()
            .and_then(|calls| calls.last().cloned())
            .unwrap_or_default()
    }

    fn round(&mut self) -> Result<()> {
        let hail = &self.record.soak.hail;
        let fault =
            Fault::choose(self.record.calls, hail, &mut self.rng).filter(|fault| match fault {
                Fault::KillBus | Fault::KillHost => !self.spares_services(),
                Fault::KillBrowser => self.browser.is_some(),
                _ => true,
            });
        // An agent stays with an app for some calls.
        if self.rng.u8(..4) == 0 {
            self.current = match self.rng.u8(..10) {
                _ if self.browser.is_some() && self.rng.bool() => FIXTURES,
                ..2 => FIXTURES - 1,
                _ => self.rng.usize(..FIXTURES - 1),
            };
        }
        let app = match fault {
            Some(Fault::KillBrowser) => FIXTURES,
            Some(Fault::Freeze | Fault::KillApp | Fault::KillBus | Fault::KillHost) => {
                self.current % FIXTURES
            }
            _ => self.current,
        };
        let struck = if self.rng.u8(..5) == 0 && fault != Some(Fault::Cancel) {
            self.look(app, fault)?
        } else {
            let batch = self.rng.u8(..12) == 0 && fault != Some(Fault::Cancel);
            let count = if batch { self.rng.usize(2..=4) } else { 1 };
            let actions = actions::choose(&self.apps[app], count, &mut self.rng, &mut self.ledger);
            let strike = fault.map(|fault| self.aim(fault, app, actions[0].control.kind));
            self.act(app, &actions, strike)?.1
        };
        self.apps.iter_mut().for_each(|app| app.enable(true, |_| true));
        match struck.filter(|strike| strike.fault.kills()) {
            Some(strike) => self.recover(strike),
            None => Ok(()),
        }
    }

    /// Mostly at the app that is called, and mostly during the call.
    fn aim(&mut self, fault: Fault, app: usize, kind: &'static str) -> Strike {
        let elsewhere = app < FIXTURES && self.rng.u8(..4) == 0;
        let app = if elsewhere { self.rng.usize(..FIXTURES) } else { app };
        let is_hail = !self.record.soak.hail.is_empty();
        let during = fault == Fault::Cancel || is_hail || self.rng.u8(..3) != 0;
        // Squared, since the checks and the input come early, and the wait for quiet after them.
        // A hail also reaches the end of the longer calls, such as an animated press.
        let delay = self.pace.mul_f64(self.rng.f64().powi(2)) * if is_hail { 3 } else { 1 };
        Strike { fault, app, kind, delay: during.then_some(delay) }
    }

    fn inflict(&mut self, Strike { fault, app, kind, delay }: Strike) -> Result<()> {
        let (rng, ledger, victim) = (&mut self.rng, &mut self.ledger, &mut self.apps[app]);
        let when = delay.map_or("before".into(), |delay| format!("{delay:.1?} into"));
        let name = fault.name();
        self.record.note(format!(
            "{name} {when} the call: {} {} {kind}",
            victim.toolkit, victim.window.id
        ));
        match fault {
            Fault::Rebuild => victim.rebuild(kind, rng, ledger),
            Fault::Move => victim.shift(rng),
            Fault::Reopen => victim.reopen(rng, ledger),
            Fault::Disable => victim.enable(false, |control| control.kind == kind),
            Fault::Freeze => victim.set_stopped(true),
            Fault::Cancel => {}
            Fault::KillApp => victim.kill(ledger),
            Fault::KillBrowser => {
                self.browser.iter_mut().for_each(Browser::kill);
                victim.kill(ledger);
            }
            Fault::KillBus => faults::kill(faults::accessibility_bus(&self.desktop)?)?,
            Fault::KillHost => self.host().map_or(Ok(()), faults::kill)?,
        }
        Ok(())
    }

    /// Inflicts `strike` if it is to come before the call.
    fn inflict_early(&mut self, strike: Option<Strike>) -> Result<()> {
        strike.filter(|strike| strike.delay.is_none()).map_or(Ok(()), |it| self.inflict(it))
    }

    /// Whether `call` is answered within `limit`.
    fn answers(&self, call: &Pending, limit: Duration) -> bool {
        within(limit, || self.server.is_answered(call))
    }

    fn exchange(
        &mut self,
        tool: &str,
        arguments: Value,
        strike: Option<Strike>,
    ) -> Result<Exchange> {
        let mut strike = strike;
        let is = |strike: Option<Strike>, fault| strike.is_some_and(|it| it.fault == fault);
        let earlier = is(strike, Fault::Cancel).then(|| self.last_action()["call_id"].take());
        self.record.note(format!("> {tool} {arguments}"));
        let call = self.server.begin(tool, arguments);
        if let Some(during @ Strike { delay: Some(delay), fault, .. }) = strike {
            // The kills are too few to leave one out.
            if self.answers(&call, delay) && !fault.kills() {
                strike = None;
            } else {
                self.inflict(during)?;
            }
        }
        if let Some(earlier) = earlier.filter(|_| strike.is_some()) {
            self.server.cancel(&call);
            let has_ended = |last: &Value| last["call_id"] != earlier && last["state"] != "running";
            let last =
                wait_for("a cancelled call to end", || Some(self.last_action()).filter(has_ended));
            self.record.note(format!("< {last}"));
            return Ok(Exchange { reply: None, strike });
        }
        let frozen = strike.filter(|strike| strike.fault == Fault::Freeze).map(|strike| strike.app);
        if let Some(app) = frozen.filter(|_| self.rng.u8(..4) != 0) {
            let spell = Duration::from_millis(self.rng.u64(..400));
            self.answers(&call, spell);
            self.apps[app].set_stopped(false);
        }
        let reply = self.server.finish(call);
        frozen.into_iter().for_each(|app| self.apps[app].set_stopped(false));
        if strike.is_none() {
            self.pace = (self.pace * 7 + reply.elapsed) / 8;
        }
        self.record.note(format!("< {:.0?} {}", reply.elapsed, reply.text));
        if reply.text.contains("code=INTERNAL") {
            self.record.violation(Violation::Internal, &self.server.stderr());
        }
        Ok(Exchange { reply: Some(reply), strike })
    }

    fn look(&mut self, app: usize, fault: Option<Fault>) -> Result<Option<Strike>> {
        if self.rng.u8(..3) == 0 {
            self.apps[app].edit(&format!("own{}", self.ledger.next()));
        }
        let look = looks::choose(&self.apps[app], self.has_since, &mut self.rng);
        let strike = fault.map(|fault| self.aim(fault, app, "textbox"));
        self.inflict_early(strike)?;
        if fault != Some(Fault::Freeze) {
            self.apps[app].await_layout();
        }
        let Exchange { reply, strike } =
            self.exchange(look.tool, look.arguments.clone(), strike)?;
        let reply = reply.expect("a look is never cancelled");
        let outcome = reply.trailer("code").unwrap_or(if reply.is_error { "error" } else { DONE });
        self.count(look.label, outcome, strike, true);
        // A change that was complete before the call must show in it.
        let is_past = |it: Strike| it.delay.is_none() && it.fault.rearranges() && !it.fault.kills();
        let checked = match reply.is_error {
            true if look.tool == "WaitFor" && strike.is_none() => Err("the text is there".into()),
            false if strike.is_none_or(is_past) => {
                looks::check(&look, &reply, &mut self.apps[app], &self.ledger)
            }
            _ => Ok(()),
        };
        if let Err(difference) = checked {
            self.record.violation(Violation::Misread, &difference);
        }
        self.settle_up(&[]);
        Ok(strike)
    }

    /// Makes and judges `actions`. Gives whether all were done, and the fault that struck.
    fn act(
        &mut self,
        app: usize,
        actions: &[Action],
        strike: Option<Strike>,
    ) -> Result<(bool, Option<Strike>)> {
        let (tool, arguments) = actions::request(actions);
        self.inflict_early(strike)?;
        let Exchange { reply, strike } = self.exchange(tool, arguments, strike)?;
        let mut endings = match &reply {
            Some(reply) => Ending::of_reply(reply, actions.len()),
            None => vec![Ending::of_record(&self.last_action())],
        };
        for (action, ending) in actions.iter().zip(&endings) {
            let label = if actions.len() > 1 { "Batch step" } else { action.label };
            self.count(label, ending.outcome(), strike, action.by != "stale ref");
            self.record.tally.count("Actions by target", action.by, ending.outcome());
            self.record.tally.count("Actions by toolkit", self.apps[app].toolkit, ending.outcome());
        }
        self.record.soak.actions.fetch_add(actions.len() as u64, Ordering::Relaxed);
        let all_done = endings.iter().all(|ending| ending.claim.is_done());

        if strike.is_some_and(|strike| strike.fault == Fault::KillBrowser && strike.delay.is_some())
        {
            // The page's last reports may have died on their way out.
            endings
                .iter_mut()
                .filter(|it| it.claim.is_done())
                .for_each(|it| it.claim = Claim::Perhaps);
        }
        let claims = endings.iter().map(|ending| ending.claim);
        let steps = Vec::from_iter(actions.iter().map(|action| action.intent.clone()).zip(claims));
        self.settle_up(&steps);
        Ok((all_done, strike))
    }

    fn count(&mut self, label: &str, outcome: &str, strike: Option<Strike>, live: bool) {
        let tally = &mut self.record.tally;
        tally.count("All calls", label, outcome);
        if let Some(Strike { fault, delay, .. }) = strike {
            let when = if delay.is_some() { "during" } else { "before" };
            tally.count("Calls by fault", &format!("{}, {when}", fault.name()), outcome);
        } else if live {
            tally.count(UNDISTURBED, label, outcome);
        }
    }

    /// Hears every app, and judges the call that made `steps`.
    fn settle_up(&mut self, steps: &[(Intent, Claim)]) {
        let mut events = Vec::new();
        let mut hear =
            |events: &mut Vec<Value>| events.extend(self.apps.iter_mut().flat_map(App::events));
        if steps.iter().any(|(_, claim)| *claim == Claim::Perhaps) {
            std::thread::sleep(STRAGGLERS);
        }
        within(GRACE, || {
            hear(&mut events);
            !judge::is_owed(steps, &events)
        });
        if !events.is_empty() {
            self.record.note(format!("apps: {}", Value::from(events.clone())));
        }
        if !within(GRACE, || self.person.held().is_empty()) {
            self.record.violation(Violation::LeftDown, &self.person.held().join(", "));
        }
        let Some(violation) = judge::judge(steps, &events) else { return };
        self.record.violation(violation, &format!("{steps:?}"));
        // Stray input may have closed or minimised a window.
        for app in self.apps.iter_mut().filter(|app| !app.is_dead()) {
            app.reopen(&mut self.rng, &mut self.ledger);
        }
    }

    /// Starts every app that is dead.
    fn revive(&mut self) -> Result<()> {
        for index in 0..self.apps.len() {
            if !self.apps[index].is_dead() {
                continue;
            }
            self.apps[index] = match self.browser.as_mut().filter(|_| index == FIXTURES) {
                Some(browser) => {
                    let page = json!({"url": browser.revive()});
                    // One call may be the one that learns of the old connection's end.
                    if self.server.call("Browser_Navigate", page.clone()).is_error {
                        self.server.call("Browser_Navigate", page).ok();
                    }
                    App::new(App::PAGE, Witness::Page(Box::new(browser.page())))
                }
                None => {
                    let toolkit = match self.apps[index].toolkit {
                        _ if index < FIXTURES - 1 => "gtk3",
                        "gtk3" if self.spares_services() => "gtk4",
                        "qt5" => "gtk4",
                        _ => "qt5",
                    };
                    let flavour =
                        if toolkit == GTK3.name { &GTK3 } else { Flavour::named(toolkit) };
                    let fixture = Fixture::start(&self.desktop, flavour);
                    App::new(toolkit, Witness::Fixture(fixture))
                }
            };
            self.apps[index].reopen(&mut self.rng, &mut self.ledger);
        }
        Ok(())
    }

    /// Brings back what `strike` killed, and holds the server to working again by its second call.
    fn recover(&mut self, strike: Strike) -> Result<()> {
        if strike.fault == Fault::KillBus {
            // No toolkit joins a new bus, so a person would start their apps again too.
            self.apps[..FIXTURES].iter_mut().for_each(|app| app.kill(&mut self.ledger));
            wait_for("a new accessibility bus", || faults::accessibility_bus(&self.desktop).ok());
        }
        self.revive()?;
        // A window that is kept on top may cover any other.
        let on_top = self.apps.iter().position(|app| app.window.on_top);
        let own = &self.apps[strike.app];
        let app = on_top.filter(|_| !own.is_page() && !own.window.on_top).unwrap_or(strike.app);
        let probe = [actions::probe(&self.apps[app])];
        for outcome in ["at the first call", "at the second call"] {
            if self.act(app, &probe, None)?.0 {
                self.record.tally.count("Recoveries", strike.fault.name(), outcome);
                return Ok(());
            }
        }
        self.record.violation(Violation::NoRecovery, strike.fault.name());
        Ok(())
    }
}

/// Whether `holds` comes true within `limit`.
fn within(limit: Duration, mut holds: impl FnMut() -> bool) -> bool {
    let end = Instant::now() + limit;
    while !holds() {
        let Some(left) = end.checked_duration_since(Instant::now()) else { return false };
        std::thread::sleep(left.min(Duration::from_millis(5)));
    }
    true
}
