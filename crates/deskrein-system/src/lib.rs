//! What deskrein does on the machine apart from its desktop.

pub mod probe;
