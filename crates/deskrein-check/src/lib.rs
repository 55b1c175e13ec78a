//! `deskrein check`, and the MCP client, fixture apps and scenarios that it shares with the tests.
//!
//! A scenario shows a scene in a [`Fixture`], calls the server through a [`Client`], and asks the
//! fixture what happened. Everything is synchronous, every wait has a deadline, and whatever goes
//! wrong panics with what was seen. No code is shared with the server, so that one fault cannot be
//! on both sides.

mod checks;
mod client;
mod evidence;
pub mod fixture;
mod here;
mod loan;
mod picture;
mod reply;
mod report;
mod run;
pub mod scenarios;
mod scratch;
mod site;
mod stage;
mod trial;
pub mod wait;

pub use checks::Check;
pub use client::{Client, ClientOptions, PROTOCOL_VERSIONS, Pending, STATELESS};
pub use evidence::{note, skip};
pub use fixture::{Fixture, Flavour};
pub use here::{FIXTURE_COMMAND, wine_version};
pub use loan::{LOAN_COMMAND, LOAN_DONE};
pub use picture::{Image, Pixels};
pub use reply::{Reply, point_in};
pub use report::Report;
pub use run::{Options, run};
pub use scratch::Scratch;
pub use site::{Site, Visit};
pub use stage::{Stage, Venue, holds, label};
pub use trial::{Need, Trial};
pub use wait::{PATIENCE, wait_for, wait_until};
