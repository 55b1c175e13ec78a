//! Between Quartz's pictures and rows of blue, green, red and alpha bytes in sRGB, from the top.

use std::ptr::null;

use deskrein_core::Result;
use objc2_core_foundation::{CFData, CFRetained};
use objc2_core_graphics::{
    CGBitmapContextCreate, CGBitmapInfo, CGColorRenderingIntent, CGColorSpace, CGContext,
    CGDataProvider, CGImage, CGImageAlphaInfo, CGImageByteOrderInfo, kCGColorSpaceSRGB,
};

use super::refused;

fn srgb() -> Option<CFRetained<CGColorSpace>> {
    // SAFETY: the name is a constant of the framework.
    CGColorSpace::with_name(Some(unsafe { kCGColorSpaceSRGB }))
}

fn layout(alpha: CGImageAlphaInfo) -> u32 {
    alpha.0 | CGImageByteOrderInfo::Order32Little.0
}

/// What `draw` leaves on clear pixels. Its context counts upwards from the bottom left.
pub fn painted((width, height): (u32, u32), draw: impl FnOnce(&CGContext)) -> Result<Vec<u8>> {
    let (width, height) = (width as usize, height as usize);
    let mut pixels = vec![0u8; width * height * 4];
    let (data, info) = (pixels.as_mut_ptr().cast(), layout(CGImageAlphaInfo::PremultipliedFirst));
    // SAFETY: the buffer has `height` rows of this length. Nothing draws once `draw` has returned.
    let context = unsafe {
        CGBitmapContextCreate(data, width, height, 8, width * 4, srgb().as_deref(), info)
    };
    draw(&*context.ok_or_else(|| refused("make a bitmap"))?);
    Ok(pixels)
}

/// A picture with a copy of `pixels`, whose fourth bytes mean `alpha`.
pub fn image(
    (width, height): (u32, u32),
    pixels: &[u8],
    alpha: CGImageAlphaInfo,
) -> Result<CFRetained<CGImage>> {
    let (width, height) = (width as usize, height as usize);
    let failed = || refused("make a picture");
    let pixels = pixels.get(..width * height * 4).ok_or_else(failed)?;
    let provider =
        CGDataProvider::with_cf_data(Some(&CFData::from_bytes(pixels))).ok_or_else(failed)?;
    let (info, intent) = (
        CGBitmapInfo::from_bits_retain(layout(alpha)),
        CGColorRenderingIntent::RenderingIntentDefault,
    );
    // SAFETY: the provider holds `height` rows of this length, and the decode array may be null.
    let image = unsafe {
        CGImage::new(
            width,
            height,
            8,
            32,
            width * 4,
            srgb().as_deref(),
            info,
            Some(&provider),
            null(),
            true,
            intent,
        )
    };
    image.ok_or_else(failed)
}
