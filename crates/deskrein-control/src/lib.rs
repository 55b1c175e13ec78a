//! The gate that every call passes, the control host behind it, and what is recorded about calls.

mod gate;
mod home;
mod host;
mod refusal;
mod settings;
mod store;
mod trace;
mod trace_merge;
mod wire;

pub use gate::{Dial, Effect, Gate, Intent, Lease, Pass};
pub use home::Home;
pub use host::Host;
pub use settings::{Class, ControlSettings, Limits, Policy, Settings, TraceSettings};
pub use store::{Activity, ActivityRow, Agent, Agents, Approval, KnownAgent, Switches, Usage};
pub use trace::Trace;
pub use trace_merge::Merged;
pub use wire::Line;
