//! As much of D-Bus as AT-SPI needs: calls, their answers, and signals.
//!
//! A tree takes a call for each element. zbus spends nearly as long on one as the app does, and
//! writes and reads each by itself, so only names and bodies are left to it.

mod line;
mod link;
mod message;
mod patience;
mod socket;

pub(super) use line::Line;
pub(super) use link::Link;
pub(super) use message::{Kind, Message, Request};
pub(super) use patience::{Failure, Patience};

/// How many calls may be unanswered at once. More only fill the app's queue.
const IN_FLIGHT: usize = 128;
/// Further calls go out together, once this many have been answered.
const HELPING: usize = IN_FLIGHT / 2;

/// A connection.
pub(super) trait Route {
    /// Sends all of `calls` without waiting in between. Each answer may be an error message.
    fn call_all(&self, calls: &[&Request], patience: Patience) -> Result<Vec<Message>, Failure>;
}
