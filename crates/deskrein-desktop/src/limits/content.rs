//! The clipboard and OCR, which name no window: a paste is checked with its keys, and OCR is given
//! only pixels that [`super::blank`] has let through.

use deskrein_core::backend::{Clip, ClipKind, Clipboard, Frame, Ocr, RawFormat, Word};
use deskrein_core::{Cancel, Result, Signal};

use super::Guard;

impl Clipboard for Guard {
    fn get(&self, kind: ClipKind, cancel: &Cancel) -> Result<Option<Clip>> {
        self.real().clipboard.get(kind, cancel)
    }

    fn set(&self, clips: &[Clip], passing: bool) -> Result<Option<Signal>> {
        self.real().clipboard.set(clips, passing)
    }

    fn is_unchanged(&self) -> Result<bool> {
        self.real().clipboard.is_unchanged()
    }

    fn save(&self, cancel: &Cancel) -> Result<Vec<RawFormat>> {
        self.real().clipboard.save(cancel)
    }

    fn restore(&self, formats: Vec<RawFormat>) -> Result<()> {
        self.real().clipboard.restore(formats)
    }
}

impl Ocr for Guard {
    fn words(&self, frame: &Frame, cancel: &Cancel) -> Result<Vec<Word>> {
        self.real().ocr.words(frame, cancel)
    }
}
