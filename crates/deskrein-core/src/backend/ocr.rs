use super::Frame;
use crate::{Cancel, Error, Rect, Result};

/// A run of text that was recognised in a picture.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Word {
    /// What it says. An engine that places only whole lines gives each as one word.
    pub text: String,
    /// Where it is, in the frame's pixels from its top left corner.
    pub bounds: Rect,
}

/// Recognition of text in pixels.
pub trait Ocr: Send + Sync {
    /// The words in `frame`, in any order; the caller joins them to lines. The frame is as it was
    /// captured, so an engine that needs larger letters scales it itself.
    ///
    /// An engine or language that is missing is `ACTION_NOT_SUPPORTED`, with how to install it.
    fn words(&self, _frame: &Frame, _cancel: &Cancel) -> Result<Vec<Word>> {
        Err(Error::unsupported("deskrein cannot recognise text on this system. Use Screenshot."))
    }
}
