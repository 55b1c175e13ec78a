//! What deskrein does on the machine apart from its desktop: commands and jobs, processes, the
//! clipboard, notifications and web pages.
//!
//! Every function blocks, ends early on its [`deskrein_core::Cancel`], and returns the text of a
//! result. Nothing is started before its first use.

pub mod clipboard;
mod deadline;
pub mod notification;
mod paging;
pub mod probe;
pub mod process;
pub mod scrape;
pub mod shell;
mod sites;
#[cfg(windows)]
mod win32;

pub use sites::Sites;
