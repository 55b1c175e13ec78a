//! The gate that every call passes, and what is recorded about calls.

mod gate;
mod home;
mod trace;

pub use gate::{Effect, Gate, Lease, Pass};
pub use home::Home;
pub use trace::Trace;
