//! The system's font, drawn into memory.

use deskrein_panel::{Font, Mask, Typeface};
use objc2::rc::Retained;
use objc2::runtime::AnyObject;
use objc2_app_kit::{NSFont, NSFontAttributeName, NSGraphicsContext, NSStringDrawing};
use objc2_core_foundation::{CGPoint, CGSize};
use objc2_foundation::{NSDictionary, NSString};

use crate::system::bitmap;

pub struct Letters;

fn attributes(font: Font) -> Retained<NSDictionary<NSString, AnyObject>> {
    let size = font.size.into();
    let font =
        if font.bold { NSFont::boldSystemFontOfSize(size) } else { NSFont::systemFontOfSize(size) };
    let font: &AnyObject = &font;
    // SAFETY: the name is a constant of the framework.
    NSDictionary::from_slices(&[unsafe { NSFontAttributeName }], &[font])
}

fn measure(text: &str, font: Font) -> CGSize {
    // SAFETY: the one attribute holds a font, as its name demands.
    unsafe { NSString::from_str(text).sizeWithAttributes(Some(&attributes(font))) }
}

impl Typeface for Letters {
    fn width(&mut self, text: &str, font: Font) -> i32 {
        (measure(text, font).width.ceil() as i32).max(1)
    }

    fn line(&mut self, text: &str, font: Font) -> Mask {
        let (width, height) = (self.width(text, font), font.height());
        let corner =
            CGPoint::new(0.0, ((f64::from(height) - measure(text, font).height) / 2.0).round());
        let pixels = bitmap::painted((width as u32, height as u32), |context| {
            let before = NSGraphicsContext::currentContext();
            let own = NSGraphicsContext::graphicsContextWithCGContext_flipped(context, false);
            NSGraphicsContext::setCurrentContext(Some(&own));
            // SAFETY: the one attribute holds a font, as its name demands.
            unsafe {
                NSString::from_str(text).drawAtPoint_withAttributes(corner, Some(&attributes(font)))
            };
            NSGraphicsContext::setCurrentContext(before.as_deref());
        });
        let mut coverage =
            Vec::from_iter(pixels.unwrap_or_default().into_iter().skip(3).step_by(4));
        coverage.resize((width * height) as usize, 0);
        Mask { width, height, coverage }
    }
}
