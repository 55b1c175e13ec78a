//! What only Windows has to show, on Windows itself or under Wine.

mod frozen;
mod notepad;
mod scale;
