//! Recognition of text by Vision, which is part of every Mac.

use std::time::Duration;

use deskrein_core::backend::{Frame, Ocr, Word};
use deskrein_core::text::quote_start;
use deskrein_core::{Cancel, Code, Error, Result};
use objc2::AnyThread;
use objc2_core_graphics::{CGImage, CGImageAlphaInfo};
use objc2_foundation::{NSArray, NSDictionary};
use objc2_vision::{
    VNImageRequestHandler, VNRecognizeTextRequest, VNRecognizedTextObservation, VNRequest,
    VNRequestTextRecognitionLevel,
};

use crate::rules::geometry;
use crate::system::{self, aside, bitmap};

/// The first request loads the models.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Vision;

fn lines(image: &CGImage, size: (u32, u32)) -> Result<Vec<Word>> {
    let request = VNRecognizeTextRequest::new();
    request.setRecognitionLevel(VNRequestTextRecognitionLevel::Accurate);
    request.setAutomaticallyDetectsLanguage(true);
    // It would turn names and codes into words.
    request.setUsesLanguageCorrection(false);
    // SAFETY: there are no options whose types could be wrong.
    let handler = unsafe {
        VNImageRequestHandler::initWithCGImage_options(
            VNImageRequestHandler::alloc(),
            image,
            &NSDictionary::new(),
        )
    };
    let general: &VNRequest = &request;
    handler.performRequests_error(&NSArray::from_slice(&[general])).map_err(|cause| {
        let cause = quote_start(&cause.localizedDescription().to_string(), 200);
        Error::new(Code::IoError, format!("Vision recognised no text: {cause}. Use Screenshot."))
    })?;
    let line = |seen: &VNRecognizedTextObservation| {
        let text = seen.topCandidates(1).firstObject()?.string().to_string();
        // SAFETY: only reads a property.
        let unit = system::frame(unsafe { seen.boundingBox() });
        Some(Word { text, bounds: geometry::from_unit_square(unit, size) })
    };
    Ok(request.results().unwrap_or_default().iter().filter_map(|seen| line(&seen)).collect())
}

impl Ocr for Vision {
    fn words(&self, frame: &Frame, cancel: &Cancel) -> Result<Vec<Word>> {
        let size = (frame.width, frame.height);
        let image = bitmap::image(size, &frame.bgrx, CGImageAlphaInfo::NoneSkipFirst)?;
        aside("Vision", PATIENCE, cancel, move || lines(&image, size))
    }
}
