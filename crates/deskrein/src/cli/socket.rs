//! Where `deskrein call` and its keeper meet, and what they say to each other.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::PathBuf;

use deskrein_control::{Agent, Home};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::private::Side;
use crate::socket::Address;

/// One line of JSON from the caller. It then sends nothing more; closing cancels the call.
#[derive(Serialize, Deserialize)]
pub enum Request {
    Call { tool: String, arguments: Map<String, Value>, folder: Option<PathBuf>, agent: Agent },
    Stop,
}

/// One line of JSON from the keeper.
#[derive(Serialize, Deserialize)]
pub struct Response {
    pub text: String,
    pub failed: bool,
    /// Each picture's MIME type and its bytes in base64.
    pub images: Vec<(String, String)>,
}

/// There is one keeper for each user, desktop, state folder, configuration and build.
pub fn address() -> io::Result<Address> {
    let mut key = DefaultHasher::new();
    let exe = std::env::current_exe()?;
    (&exe, exe.metadata()?.modified().ok(), Home::from_env().path().ok()).hash(&mut key);
    let desktop = ["DISPLAY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS", "SESSIONNAME"];
    desktop.map(|name| Side::Outer.variable(name)).hash(&mut key);
    crate::config::Config::current().map_err(io::Error::other)?.fingerprint().hash(&mut key);
    Address::new("call", key.finish(), Side::Outer)
}
