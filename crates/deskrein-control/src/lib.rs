//! The gate that every call passes, and what is recorded about calls.

mod gate;
mod home;
mod settings;
mod trace;
mod trace_merge;

pub use gate::{Effect, Gate, Lease, Pass};
pub use home::Home;
pub use settings::{Class, ControlSettings, Limits, Policy, Settings, TraceSettings};
pub use trace::Trace;
pub use trace_merge::Merged;
