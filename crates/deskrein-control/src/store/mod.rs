//! What the state folder keeps for the gate. Servers, the host and the command line all use these
//! files directly, so that they hold with no display and across restarts.

mod activity;
mod agents;
mod switches;
mod usage;

use std::fs::File;
use std::io::ErrorKind;

pub use activity::{Activity, ActivityRow};
pub use agents::{Agent, Agents, Approval, KnownAgent};
use deskrein_core::text::quote;
use deskrein_core::{Code, Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
pub use switches::Switches;
pub use usage::Usage;

use crate::Home;
use crate::home::failed;

/// The version of each of these formats.
const VERSION: u32 = 1;

/// The content of the file `name`, or the default if there is none.
fn load<T: DeserializeOwned + Default>(home: &Home, name: &str) -> Result<T> {
    let path = home.path()?.join(name);
    let bytes = match std::fs::read(&path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(T::default()),
        other => other.map_err(|cause| failed("read", &path, &cause))?,
    };
    let unusable = |why: &dyn std::fmt::Display| {
        Error::new(Code::IoError, format!("{} {why}.", quote(&path.to_string_lossy())))
    };
    let damaged = |cause| unusable(&format_args!("is damaged ({cause}). Mend or delete it"));
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let value: Value = serde_json::from_slice(text).map_err(damaged)?;
    if value["version"].as_u64() > Some(VERSION.into()) {
        return Err(unusable(&"was written by a later deskrein. Use that one"));
    }
    serde_json::from_value(value).map_err(damaged)
}

fn save(home: &Home, name: &str, content: &impl Serialize) -> Result<()> {
    #[derive(Serialize)]
    struct Versioned<T> {
        version: u32,
        #[serde(flatten)]
        content: T,
    }
    let text = format!("{:#}\n", json!(Versioned { version: VERSION, content }));
    home.write("", name, text.as_bytes()).map(drop)
}

/// Reads, changes and writes the file `name` while no other process does.
fn update<T: DeserializeOwned + Serialize + Default, R>(
    home: &Home,
    name: &str,
    change: impl FnOnce(&mut T) -> R,
) -> Result<R> {
    let path = home.folder("")?.join("control.lock");
    let lock = File::create(&path).and_then(|file| file.lock().map(|()| file));
    let _lock = lock.map_err(|cause| failed("lock", &path, &cause))?;
    let mut content = load(home, name)?;
    let result = change(&mut content);
    save(home, name, &content).map(|()| result)
}

fn remove(home: &Home, name: &str) -> Result<()> {
    let path = home.path()?.join(name);
    match std::fs::remove_file(&path) {
        Err(cause) if cause.kind() != ErrorKind::NotFound => Err(failed("remove", &path, &cause)),
        _ => Ok(()),
    }
}

fn now() -> String {
    format!("{:.0}", jiff::Timestamp::now())
}
