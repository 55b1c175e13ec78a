//! Random actions, and reading what the server says of them.

use deskrein_lab::{Reply, Value, json};
use fastrand::Rng;

use super::judge::{Claim, Effect, Intent};
use super::scene::{App, Control, Ledger};

/// Seconds that an action waits for its target. Some never come.
const WAIT: f64 = 0.15;
/// Alt and Win are left out: with them the window manager takes a drag for itself.
const MODIFIERS: [&[&str]; 4] = [&[], &["ctrl"], &["shift"], &["ctrl", "shift"]];
/// Some need Shift, and some are on no key of the layout.
const WORDS: [&str; 6] = ["ab", "Zed", "x-Y", "q?", "é", "Ωж"];

/// One action.
pub struct Action {
    /// What it is counted as.
    pub label: &'static str,
    pub tool: &'static str,
    pub arguments: Value,
    pub intent: Intent,
    /// How it names its target.
    pub by: &'static str,
    pub control: Control,
}

/// Up to `count` actions on different controls of `app`, or on ones that have gone.
pub fn choose(app: &App, count: usize, rng: &mut Rng, ledger: &mut Ledger) -> Vec<Action> {
    let mut controls = app.window.controls.clone();
    rng.shuffle(&mut controls);
    let mut actions: Vec<Action> = Vec::new();
    for control in controls.into_iter().take(count) {
        // Mostly a recent one, whose successor is likely to be in its place.
        let reach = if rng.u8(..4) == 0 { usize::MAX } else { 12 };
        let gone = ledger.gone.iter().rev().filter(|(_, in_page)| *in_page == app.is_page());
        let stale = rng.choice(Vec::from_iter(gone.take(reach))).map(|(gone, _)| gone.clone());
        let (control, by) = match (rng.u8(..100), stale) {
            (..8, Some(stale)) => (stale, "stale ref"),
            (..60, _) if control.reference.is_some() => (control, "ref"),
            _ => (control, "selector"),
        };
        if actions.iter().all(|other| other.control.name != control.name) {
            actions.push(on(app, control, by, rng, ledger.next()));
        }
    }
    actions
}

/// A plain click on a button by its name, which must work where all is well.
pub fn probe(app: &App) -> Action {
    let button = app.window.controls.iter().find(|control| control.kind == "button");
    let control = button.expect("a button").clone();
    let (label, tool, mut arguments) = match app.is_page() {
        true => ("Browser click", "Browser_Interact", json!({"action": "click"})),
        false => ("Click", "Click", json!({})),
    };
    let target = address(app, &control, "selector", "", &mut arguments);
    let intent = Intent { target, effect: Effect::Press };
    Action { label, tool, arguments, intent, by: "selector", control }
}

/// Names `control` in `arguments`, and gives the [`Intent::target`] that goes with that.
fn address(app: &App, control: &Control, by: &str, prefix: &str, arguments: &mut Value) -> String {
    let Control { kind, name, .. } = control;
    let reference = control.reference.as_deref().filter(|_| by != "selector");
    match (app.is_page(), reference) {
        (true, Some(reference)) => arguments["selector"] = reference.into(),
        (true, None) => arguments["selector"] = format!("role={kind}[name=\"{name}\"]").into(),
        (false, Some(reference)) => arguments[format!("{prefix}ref")] = reference.into(),
        (false, None) => {
            arguments[format!("{prefix}name")] = (*name).into();
            arguments["window"] = app.window.id.as_str().into();
        }
    }
    reference.map_or_else(|| format!("{}.{name}.", app.window.id), |_| control.id.clone())
}

fn on(app: &App, control: Control, by: &'static str, rng: &mut Rng, serial: u64) -> Action {
    let text = format!("{}{}", WORDS[rng.usize(..WORDS.len())], serial % 1000);
    let text = if control.value == text { text + "." } else { text };
    let held = MODIFIERS[rng.usize(..MODIFIERS.len())];
    let (label, effect, mut arguments) = match (control.kind, app.is_page(), rng.u8(..6)) {
        ("button", true, _) => ("Browser click", Effect::Press, json!({"action": "click"})),
        ("checkbox", true, _) => {
            let value = (control.value != true).to_string();
            ("Browser check", Effect::Flip, json!({"action": "check", "value": value}))
        }
        (_, true, _) => {
            let arguments = json!({"action": "fill", "value": text});
            ("Browser fill", Effect::Text(text), arguments)
        }
        ("button", _, ..4) => ("Click", Effect::Press, json!({})),
        ("button", ..) => ("Invoke", Effect::Press, json!({})),
        ("checkbox", _, ..2) => ("Click", Effect::Flip, json!({})),
        ("checkbox", ..) => ("Toggle", Effect::Flip, json!({})),
        ("textbox", _, ..4) => {
            let arguments = json!({"text": text, "clear": true});
            ("Type", Effect::Text(text), arguments)
        }
        ("textbox", ..) => ("SetValue", Effect::Text(text.clone()), json!({"value": text})),
        ("slider", ..) => {
            let number = (control.value.as_u64().unwrap_or(1) + rng.u64(..98)) % 100 + 1;
            ("SetValue", Effect::Number(number), json!({"value": number.to_string()}))
        }
        // GTK 4 cannot be asked to focus a control.
        (_, _, ..3) if app.toolkit != "gtk4" => {
            let key = ["k", "m", "f5"][rng.usize(..3)];
            let chord = [held, &[key]].concat().join("+");
            ("Shortcut", Effect::Key(key, held), json!({"shortcut": chord}))
        }
        (_, _, ..4) => ("Click", Effect::Stroke(held), json!({"modifiers": held})),
        _ => {
            let to =
                json!({"drag": true, "modifiers": held, "name": "Save", "window": app.window.id});
            ("Drag", Effect::Stroke(held), to)
        }
    };
    let prefix = if label == "Drag" { "from_" } else { "" };
    let target = address(app, &control, by, prefix, &mut arguments);
    let tool = if app.is_page() {
        arguments["timeout_ms"] = ((WAIT * 3000.0) as u64).into();
        "Browser_Interact"
    } else {
        arguments["wait_timeout"] = WAIT.into();
        arguments["observe"] = (rng.u8(..3) != 0).into();
        if label == "Drag" { "Move" } else { label }
    };
    Action { label, tool, arguments, intent: Intent { target, effect }, by, control }
}

/// The call that makes `actions`: a `Batch` if there are several.
pub fn request(actions: &[Action]) -> (&'static str, Value) {
    let step = |action: &Action| {
        let mut step = action.arguments.clone();
        step["tool"] = action.tool.into();
        step
    };
    match actions {
        [only] => (only.tool, only.arguments.clone()),
        _ => {
            let steps = Vec::from_iter(actions.iter().map(step));
            ("Batch", json!({"steps": steps, "continue_on_error": true}))
        }
    }
}

/// How one action ended, by the server's word.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ending {
    pub claim: Claim,
    pub code: Option<String>,
}

impl Ending {
    fn of_text(text: &str, succeeded: bool) -> Self {
        let last = text.lines().last().unwrap_or_default();
        let field = |key| last.split([' ', ']']).find_map(|word| word.strip_prefix(key));
        Self {
            claim: Claim::of(succeeded, field("delivery=")),
            code: field("code=").map(Into::into),
        }
    }

    /// One for each of the `count` actions that `reply` answers.
    pub fn of_reply(reply: &Reply, count: usize) -> Vec<Self> {
        let whole = Self::of_text(&reply.text, !reply.is_error);
        // A batch that says that nothing was sent is held to that, whatever its steps say.
        if !reply.text.starts_with("Batch: ") || whole.claim == Claim::Nothing {
            return vec![whole; count];
        }
        let step = |number: usize| {
            let rest = reply.text.split_once(&format!("\n{number}. ")).unwrap_or_default().1;
            let mut lines = rest.lines();
            let first = lines.next().unwrap_or_default();
            let last = lines.take_while(|line| line.starts_with("   ")).last();
            Self::of_text(last.unwrap_or(first), first.contains(": ok "))
        };
        (1..=count).map(step).collect()
    }

    /// From an entry in the `calls` of `ControlStatus`.
    pub fn of_record(call: &Value) -> Self {
        let claim = Claim::of(call["state"] == "succeeded", call["delivery"].as_str());
        Self { claim, code: call["error"].as_str().map(Into::into) }
    }

    /// What it is counted as.
    pub fn outcome(&self) -> &str {
        match (&self.code, self.claim) {
            (Some(code), _) => code,
            (None, Claim::Nothing) => "needless",
            (None, Claim::Perhaps) => super::tally::UNCERTAIN,
            (None, _) => super::tally::DONE,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_step_of_a_batch_has_its_own_ending() {
        let text = "Batch: 1/2 steps succeeded\n\
            1. Click: ok — Clicked.\n   Changes:\n   [disposition delivery=delivered_unverified retry=unsafe]\n\
            2. Toggle: FAILED — Gone.\n   [error code=STALE_REF delivery=not_delivered retry=safe]\n\
            [error code=STALE_REF delivery=delivery_uncertain retry=unsafe]";
        let message = json!({"result": {"content": [{"text": text}], "isError": true}});
        let reply = Reply::new("Batch".into(), message, 0, Default::default());
        let endings = Ending::of_reply(&reply, 2);
        let read = Vec::from_iter(endings.iter().map(|ending| (ending.claim, ending.outcome())));
        assert_eq!(read, [(Claim::Sent, "done"), (Claim::Nothing, "STALE_REF")]);
    }
}
