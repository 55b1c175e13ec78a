//! The contract's commands and events.

use std::time::Duration;

use anyhow::{Result, bail};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::drawn::{self, Change};
use super::model::{Key, Kind, Model, Point, items, model};
use super::{controls, native, picker, ui, window};

/// Each `when`, with how often its event has happened since.
static RULES: Mutex<Vec<(Value, u64)>> = Mutex::new(Vec::new());

/// Reads commands on a thread of its own, so that even a frozen fixture ends with its stdin.
pub fn listen() {
    println!("{}", json!({"event": "ready"}));
    std::thread::spawn(|| {
        for line in std::io::stdin().lines().map_while(Result::ok) {
            ui::later(0, move || answer(&line));
        }
        std::process::exit(0);
    });
}

fn answer(line: &str) {
    let mut done = json!({"event": "done"});
    let command: Value = serde_json::from_str(line).unwrap_or_default();
    match command["do"].as_str() {
        Some("state") => done["state"] = state(),
        Some("freeze") => return freeze(&command, || println!("{done}")),
        _ => run(&command).unwrap_or_else(|error| done["error"] = format!("{error:#}").into()),
    }
    println!("{done}");
}

fn run(command: &Value) -> Result<()> {
    let find = |field: &str| model().find(command[field].as_str().unwrap_or_default());
    match command["do"].as_str().unwrap_or_default() {
        "open" => window::open(command)?,
        "close" => window::close(find("id")?),
        "move" => window::place(find("id")?, Point::deserialize(&command["at"])?.map(ui::scaled)),
        "add" => {
            let window = find("window")?;
            let key = model().add(window, &command["control"])?;
            if native() {
                controls::create(key)?;
            }
            drawn::show(window, Change::Children);
        }
        "remove" => remove(find("id")?),
        "set" => set(find("id")?, command),
        "focus" => {
            let key = find("id")?;
            let window = model().window_of(key);
            window::activate(window);
            window::focus(key);
        }
        "when" => RULES.lock().push((command.clone(), 0)),
        "after" => {
            let then = command["then"].clone();
            ui::later(u32::deserialize(&command["ms"])?, move || run_all(&then));
        }
        "pick" => {
            let (owner, save) = (find("id")?, command["save"] == true);
            ui::later(0, move || picker::pick(owner, save));
        }
        "freeze" => freeze(command, || ()),
        _ => bail!("no such command: {command}"),
    }
    Ok(())
}

fn run_all(commands: &Value) {
    for command in items(commands) {
        run(command).unwrap_or_else(|error| eprintln!("{command}: {error:#}"));
    }
}

/// Blocks the UI thread. It keeps the model, which stops providers on other threads as well.
fn freeze(command: &Value, announce: impl FnOnce()) {
    let _model = model();
    announce();
    std::thread::sleep(Duration::from_millis(command["ms"].as_u64().unwrap_or_default()));
}

fn remove(key: Key) {
    let node = model()[key].clone();
    model().remove(key);
    node.wnd.destroy();
    node.label.destroy();
    node.parent.into_iter().for_each(|parent| drawn::show(parent, Change::Children));
}

fn set(key: Key, fields: &Value) {
    let own_window = native() || model()[key].kind == Kind::Window;
    if let Some(name) = fields["name"].as_str() {
        model()[key].name = name.into();
        drawn::show(key, Change::Name);
    }
    if let Some(enabled) = fields["enabled"].as_bool() {
        model()[key].disabled = !enabled;
        drawn::show(key, Change::Enabled);
    }
    if let Some(visible) = fields["visible"].as_bool() {
        model()[key].hidden = !visible;
        let window = model().window_of(key);
        drawn::show(window, Change::Children);
    }
    if own_window {
        controls::set(key, fields);
    } else if let Some(text) = fields["value"].as_str() {
        update(key, |model| model.set_text(key, text));
    }
}

fn state() -> Value {
    if native() {
        controls::read_texts();
    }
    let model = model();
    let listed = model.nodes.iter().filter(|(_, n)| !n.id.is_empty() && n.kind != Kind::MenuItem);
    let entries = listed.map(|(&key, node)| {
        let entry = if node.kind == Kind::Window {
            json!({"rect": model.screen_rect(key), "active": node.wnd.is_foreground()})
        } else {
            let rect = if native() { node.wnd.on_screen() } else { model.screen_rect(key) };
            json!({"rect": rect, "focused": model.is_focused(key), "value": model.value(key)})
        };
        (node.id.clone(), entry)
    });
    entries.collect::<Map<_, _>>().into()
}

/// Changes the model, and reports each value around `key` that is different afterwards.
pub fn update(key: Key, change: impl FnOnce(&mut Model)) {
    let mut changes = Vec::new();
    {
        let mut model = model();
        if !model.has(key) {
            return;
        }
        let watched = match model[key].kind {
            Kind::Radio => model.group(key),
            _ => vec![model.control_of(key)],
        };
        let before: Vec<_> = watched.iter().map(|&key| model.value(key)).collect();
        change(&mut model);
        for (key, old) in watched.into_iter().zip(before) {
            let new = model.value(key);
            if new != old {
                changes.push((key, new));
            }
        }
    }
    for (key, value) in changes {
        drawn::show(key, Change::Value);
        emit("change", key, json!({"value": value}));
    }
}

/// Prints an event of a node, then runs what `when` has tied to it.
pub fn emit(event: &str, key: Key, mut fields: Value) {
    let Some(id) = model().nodes.get(&key).map(|node| node.id.clone()) else { return };
    fields["event"] = event.into();
    fields["id"] = id.as_str().into();
    println!("{fields}");

    let mut due = Vec::new();
    for (rule, count) in RULES.lock().iter_mut() {
        if rule["event"] == event && rule["id"] == id {
            *count += 1;
            if rule["nth"].as_u64().is_none_or(|nth| nth == *count) {
                due.push(rule["then"].clone());
            }
        }
    }
    due.iter().for_each(run_all);
}
