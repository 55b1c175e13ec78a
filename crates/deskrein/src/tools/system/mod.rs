//! Tools for commands, processes, the clipboard, notifications and web pages.

mod clipboard;
mod jobs;
mod notification;
mod process;
mod scrape;
mod shell;

pub use clipboard::Copied;

use crate::tool::Declaration;

pub fn all() -> Vec<Declaration> {
    vec![
        Declaration::of::<shell::Shell>(),
        Declaration::of::<shell::PowerShell>(),
        Declaration::of::<jobs::JobStatus>(),
        Declaration::of::<jobs::JobOutput>(),
        Declaration::of::<jobs::JobInput>(),
        Declaration::of::<jobs::JobStop>(),
        Declaration::of::<process::Process>(),
        Declaration::of::<clipboard::Clipboard>(),
        Declaration::of::<notification::Notification>(),
        Declaration::of::<scrape::Scrape>(),
    ]
}

/// `text` unless it is blank: some clients send "" for every parameter that a model left out.
fn filled(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.trim().is_empty())
}
