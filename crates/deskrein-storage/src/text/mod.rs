//! Text as files hold it: encodings, line ends, and finding one piece in another.

mod charset;
mod detect;
mod lines;
mod replace;

pub use charset::{Charset, Form};
pub use detect::{Content, SAMPLE, classify, refine};
pub use lines::{LineEnd, Lines};
pub use replace::replace;
