//! Every tool's declaration. Each turns arguments into a request to another crate, and its answer
//! into the text that the model reads.

mod batch;
mod browser;
mod control_status;
mod desktop;
mod guide;
mod session;
mod storage;
mod system;
mod wait;

pub use guide::INSTRUCTIONS;

use crate::tool::Declaration;

/// All tools, in the order in which they are listed.
pub fn all() -> Vec<Declaration> {
    let common = vec![
        Declaration::of::<wait::Wait>(),
        Declaration::of::<batch::Batch>(),
        Declaration::of::<session::Session>(),
        Declaration::of::<control_status::ControlStatus>(),
        Declaration::of::<guide::Guide>(),
    ];
    [desktop::all(), system::all(), storage::all(), browser::all(), common]
        .into_iter()
        .flatten()
        .collect()
}
