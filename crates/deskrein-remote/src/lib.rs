//! How the server is reached over a network, and by whom. Nothing here knows MCP.

pub mod settings;

pub use settings::{Secret, Settings};
