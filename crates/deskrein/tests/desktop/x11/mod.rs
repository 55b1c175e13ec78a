//! What needs a private X11 desktop: its layouts, screens and real apps.

mod chores;
mod closing;
mod content;
mod doctor;
mod jobs;
mod kept;
mod keyboard;
mod launch;
mod motion;
mod private;
mod races;
mod real_apps;
mod screens;
mod shell;
