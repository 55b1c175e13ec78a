//! Scenarios that both the test suite and `deskrein check` play.
//!
//! Each is a function of a [`Stage`](crate::Stage). It calls the server, asks the fixture what
//! happened, and panics if that is wrong. The suite plays it on every flavour; `deskrein check` plays
//! it on a person's desktop, so it may assume nothing of the screen's size or of other windows.
#![allow(missing_docs, reason = "a scenario's name is the sentence that it proves")]

pub mod actionability;
pub mod app;
pub mod change;
pub mod click;
pub mod clipboard;
pub mod content;
pub mod controls;
pub mod form;
pub mod keys;
pub mod menu;
pub mod pointer;
pub mod refs;
pub mod screenshot;
pub mod typing;
pub mod waiting;

/// What most scenarios use.
mod prelude {
    pub use serde_json::{Value, json};

    pub use crate::fixture::scenes;
    pub use crate::{Reply, Stage, holds, label, note, wait_for, wait_until};
}
