//! Throw-away desktops for deskrein's tests, demo and benchmark, with the MCP client and the fixture
//! apps of `deskrein-check`.
//!
//! A test starts a [`Desktop`], shows a scene in a [`Fixture`], calls the server through a
//! [`Client`], and asks the fixture what happened. Everything is synchronous, every wait has a
//! deadline, and whatever goes wrong panics with what was seen.

mod chromium;
mod desktop;
#[cfg(windows)]
mod footprint;
pub mod http;
#[cfg(any(target_os = "linux", windows))]
mod person;
mod program;
mod tray;
mod venue;

pub use chromium::Chromium;
use deskrein_check::wait;
pub use deskrein_check::{
    Client, ClientOptions, Fixture, Flavour, Image, PATIENCE, PROTOCOL_VERSIONS, Pending, Pixels,
    Reply, Scratch, Site, Venue, Visit, fixture, wait_for, wait_until,
};
pub use desktop::{Compositor, DEBIAN_PACKAGES, Desktop, DesktopOptions};
#[cfg(windows)]
pub use footprint::Footprint;
#[cfg(any(target_os = "linux", windows))]
pub use person::Person;
pub use program::{ManagedWindow, Program, left_out};
pub use serde_json::{Value, json};
pub use tray::TrayHost;
