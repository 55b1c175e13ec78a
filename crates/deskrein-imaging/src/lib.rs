//! Turns captured pixels into pictures that a model can take: scaled, marked and encoded.

mod decode;
mod encode;
mod marks;
mod scale;

pub use decode::{Picture, from_png};
pub use encode::{Encoded, Format, encode};
pub use marks::{mark_element, mark_grid, mark_pointer};
pub use scale::{ImagePoint, Limits, Mapping, fit};

use deskrein_core::backend::Frame;
use sha2::{Digest, Sha256};

/// The SHA-256 of a frame's pixels, in hexadecimal.
pub fn hash(frame: &Frame) -> String {
    Sha256::digest(&frame.bgrx).iter().map(|byte| format!("{byte:02x}")).collect()
}
