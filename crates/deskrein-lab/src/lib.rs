//! Throw-away desktops, fixture apps and an MCP client for deskrein's tests, demo and benchmark.
//!
//! A test starts a [`Desktop`], shows a scene in a [`Fixture`], calls the server through a
//! [`Client`], and asks the fixture what happened. Everything is synchronous, every wait has a
//! deadline, and whatever goes wrong panics with what was seen.

mod chromium;
mod client;
mod desktop;
pub mod fixture;
#[cfg(windows)]
mod footprint;
pub mod http;
#[cfg(any(target_os = "linux", windows))]
mod person;
mod picture;
mod program;
mod reply;
mod scratch;
mod site;
mod tray;
mod wait;

pub use chromium::Chromium;
pub use client::{Client, ClientOptions, PROTOCOL_VERSIONS, Pending};
pub use desktop::{DEBIAN_PACKAGES, Desktop, DesktopOptions};
pub use fixture::{Fixture, Flavour};
#[cfg(windows)]
pub use footprint::Footprint;
#[cfg(any(target_os = "linux", windows))]
pub use person::Person;
pub use picture::{Image, Pixels};
pub use program::{ManagedWindow, Program, left_out};
pub use reply::Reply;
pub use scratch::Scratch;
pub use serde_json::{Value, json};
pub use site::{Site, Visit};
pub use tray::TrayHost;
pub use wait::{PATIENCE, wait_for, wait_until};
