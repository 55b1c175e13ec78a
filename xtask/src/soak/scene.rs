//! The apps of one desktop, and what the soak knows of their windows and controls.
//!
//! All windows hold controls of the same names, so that input on a wrong target finds a taker.

use deskrein_lab::{Fixture, Value, json, wait_until};
use fastrand::Rng;

use super::page::Page;

pub const SCREEN: (u32, u32) = (1280, 800);
const WINDOW: [i64; 2] = [460, 300];
/// A fixture takes a window within 40 pixels for moved, so a move is farther than that.
const LEAST_MOVE: i64 = 90;

/// Each kind of control has a row in the window: the kind, the row's top and height, and the names.
const ROWS: [(&str, i64, i64, &[&str]); 5] = [
    ("button", 10, 40, &["Save", "Delete", "Send"]),
    ("textbox", 60, 40, &["Name", "City"]),
    ("checkbox", 110, 30, &["Gift", "Rush"]),
    ("slider", 150, 40, &["Volume"]),
    ("canvas", 200, 90, &["Pad", "Sketch"]),
];
/// The page has the first rows only.
const PAGE_ROWS: usize = 3;

#[derive(Clone, Debug)]
pub struct Control {
    /// `WINDOW.NAME.SERIAL.`, never used again.
    pub id: String,
    pub kind: &'static str,
    pub name: &'static str,
    /// As the app last reported it; null if it never did.
    pub value: Value,
    pub enabled: bool,
    /// Its ref, once a reading has shown it.
    pub reference: Option<String>,
}

pub struct Window {
    /// Its id and its title. All have one length, so that none is a part of another.
    pub id: String,
    at: [i64; 2],
    pub on_top: bool,
    pub controls: Vec<Control>,
    /// The last snapshot of it.
    pub snapshot: Option<super::looks::Shown>,
}

pub enum Witness {
    Fixture(Fixture),
    Page(Box<Page>),
    /// Killed, with the events that have not been taken.
    Dead(Vec<Value>),
}

/// A process with one window, or the page.
pub struct App {
    pub toolkit: &'static str,
    pub witness: Witness,
    pub window: Window,
}

/// Gives out ids, and keeps the controls that have gone and whose refs are therefore stale.
#[derive(Default)]
pub struct Ledger {
    serial: u64,
    /// Each with whether it was in the page.
    pub gone: Vec<(Control, bool)>,
}

impl Ledger {
    pub fn next(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }
}

fn place(rng: &mut Rng) -> [i64; 2] {
    [
        rng.i64(20..i64::from(SCREEN.0) - WINDOW[0] - 20),
        rng.i64(40..i64::from(SCREEN.1) - WINDOW[1] - 60),
    ]
}

impl App {
    pub const PAGE: &str = "browser";

    /// One with no window yet.
    pub fn new(toolkit: &'static str, witness: Witness) -> Self {
        let (id, controls) = (String::new(), Vec::new());
        let window = Window { id, at: [0; 2], on_top: false, controls, snapshot: None };
        Self { toolkit, witness, window }
    }

    pub fn is_page(&self) -> bool {
        self.toolkit == Self::PAGE
    }

    pub fn is_dead(&self) -> bool {
        matches!(self.witness, Witness::Dead(_))
    }

    fn send(&mut self, command: Value) {
        match &mut self.witness {
            Witness::Fixture(fixture) => drop(fixture.send(command)),
            Witness::Page(page) => page.send(&command),
            Witness::Dead(_) => {}
        }
    }

    /// Takes what the app has reported, but for the pointer passing by, and notes the new values.
    pub fn events(&mut self) -> Vec<Value> {
        let mut events = match &mut self.witness {
            Witness::Fixture(fixture) => fixture.events(),
            Witness::Page(page) => page.events(),
            Witness::Dead(events) => std::mem::take(events),
        };
        events.retain(|event| event["event"] != "motion");
        for event in &events {
            if event["event"] == "closed" {
                self.window.id.clear();
            }
            let control = self.window.controls.iter_mut().find(|it| event["id"] == it.id);
            if let Some(control) = control.filter(|_| event["event"] == "change") {
                control.value = event["value"].clone();
            }
        }
        events
    }

    /// Makes the controls of a row anew, with the names in a new order, and describes them.
    fn fill(&mut self, row: usize, rng: &mut Rng, ledger: &mut Ledger) -> Vec<Value> {
        let (kind, top, height, names) = ROWS[row];
        let mut names = names.to_vec();
        rng.shuffle(&mut names);
        let width = (WINDOW[0] - 10) / names.len() as i64;
        let describe = |(name, column): (&'static str, i64)| {
            let id = format!("{}.{name}.{}.", self.window.id, ledger.next());
            let rect = [10 + column * width, top, width - 10, height];
            let mut spec = json!({"id": id, "kind": kind, "name": name, "rect": rect});
            match kind {
                "slider" => spec["value"] = 0.into(),
                "canvas" => spec["colour"] = json!([90, 140, 200]),
                _ => {}
            }
            let (value, reference) = (Value::Null, None);
            self.window.controls.push(Control { id, kind, name, value, enabled: true, reference });
            spec
        };
        names.into_iter().zip(0..).map(describe).collect()
    }

    /// Forgets the controls that are `chosen`, and gives their ids.
    fn retire(&mut self, ledger: &mut Ledger, chosen: impl Fn(&Control) -> bool) -> Vec<String> {
        let in_page = self.is_page();
        let gone = Vec::from_iter(self.window.controls.extract_if(.., |control| chosen(control)));
        let ids = gone.iter().map(|control| control.id.clone()).collect();
        let known = gone.into_iter().filter(|control| control.reference.is_some());
        ledger.gone.extend(known.map(|control| (control, in_page)));
        ids
    }

    /// Closes the window, if there is one, and opens another: often in the same place.
    pub fn reopen(&mut self, rng: &mut Rng, ledger: &mut Ledger) {
        self.retire(ledger, |_| true);
        let is_open = !self.window.id.is_empty();
        if is_open {
            self.send(json!({"do": "close", "id": self.window.id}));
        }
        let at = if is_open && rng.bool() { self.window.at } else { place(rng) };
        // A selector names no part of the page, so there the new controls fit it as the old ones did.
        let id = if self.is_page() { "page".into() } else { format!("w{:07}", ledger.next()) };
        let on_top = !self.is_page() && rng.u8(..8) == 0;
        self.window = Window { id, at, on_top, controls: Vec::new(), snapshot: None };
        let rows = if self.is_page() { PAGE_ROWS } else { ROWS.len() };
        let controls = Vec::from_iter((0..rows).flat_map(|row| self.fill(row, rng, ledger)));
        let id = &self.window.id;
        self.send(json!({
            "do": "open", "id": id, "title": id, "at": at, "size": WINDOW, "on_top": on_top,
            "controls": controls,
        }));
    }

    /// Replaces all controls of a kind in one go, as an app does that renders anew.
    pub fn rebuild(&mut self, kind: &str, rng: &mut Rng, ledger: &mut Ledger) {
        let old = self.retire(ledger, |control| control.kind == kind);
        let row = ROWS.iter().position(|row| row.0 == kind);
        let Some(row) = row.filter(|_| !old.is_empty()) else { return };
        let new = self.fill(row, rng, ledger);
        let add = |control| json!({"do": "add", "window": self.window.id, "control": control});
        let removals = old.iter().map(|id| json!({"do": "remove", "id": id}));
        let then = Vec::from_iter(removals.chain(new.iter().map(add)));
        self.send(json!({"do": "after", "ms": 0, "then": then}));
        self.send(json!({"do": "after", "ms": 0, "then": []}));
    }

    /// Waits until every control has a size. A new one is on the screen only from the next frame on.
    pub fn await_layout(&mut self) {
        let Witness::Fixture(fixture) = &mut self.witness else { return };
        wait_until("the controls to be laid out", || {
            let state = fixture.send(json!({"do": "state"}))["state"].take();
            let is_sized = |it: &Control| state[&it.id]["rect"][2].as_i64() > Some(1);
            self.window.controls.iter().all(is_sized)
        });
    }

    pub fn shift(&mut self, rng: &mut Rng) {
        let from = self.window.at;
        while (self.window.at[0] - from[0]).abs() < LEAST_MOVE {
            self.window.at = place(rng);
        }
        self.send(json!({"do": "move", "id": self.window.id, "at": self.window.at}));
    }

    /// Enables or disables the controls that are `chosen`.
    pub fn enable(&mut self, enabled: bool, chosen: impl Fn(&Control) -> bool) {
        let mut commands = Vec::new();
        for control in self.window.controls.iter_mut().filter(|control| chosen(control)) {
            if std::mem::replace(&mut control.enabled, enabled) != enabled {
                commands.push(json!({"do": "set", "id": control.id, "enabled": enabled}));
            }
        }
        commands.into_iter().for_each(|command| self.send(command));
    }

    /// Has the app change the text of one of its fields.
    pub fn edit(&mut self, text: &str) {
        let field = self.window.controls.iter().find(|control| control.kind == "textbox");
        self.send(json!({"do": "set", "id": field.expect("a field").id, "value": text}));
        self.events();
    }

    pub fn set_stopped(&self, stopped: bool) {
        if let Witness::Fixture(fixture) = &self.witness {
            fixture.set_stopped(stopped);
        }
    }

    /// Kills a fixture; for the page, takes note that its browser has been killed.
    pub fn kill(&mut self, ledger: &mut Ledger) {
        let events = match std::mem::replace(&mut self.witness, Witness::Dead(Vec::new())) {
            Witness::Fixture(fixture) => fixture.kill(),
            Witness::Page(page) => page.last_events(),
            Witness::Dead(events) => events,
        };
        self.witness = Witness::Dead(events);
        self.retire(ledger, |_| true);
    }
}
