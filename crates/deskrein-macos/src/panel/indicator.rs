//! The indicator, as clear windows on every Space that ignore the mouse.

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use deskrein_core::backend::Indication;
use deskrein_core::{Point, Rect, Result};
use deskrein_panel::{Look, Overlay, Remembering, Sprite, Surfaces};
use objc2::MainThreadMarker;
use objc2::rc::Retained;
use objc2_app_kit::{
    NSApplicationDidChangeScreenParametersNotification, NSColor, NSImageScaling, NSImageView,
    NSPanel, NSWindowAnimationBehavior, NSWindowCollectionBehavior, NSWindowStyleMask,
};
use objc2_foundation::NSNotificationCenter;

use super::letters::Letters;
use super::{dialogs, picture};
use crate::rules::geometry::{self, FINE, magnified};
use crate::rules::windows::INDICATOR_LEVEL;
use crate::system::{cg_rect, events, main_thread, observer, window_server};

struct Layer {
    window: Retained<NSPanel>,
    view: Retained<NSImageView>,
    /// That of its picture, in fine pixels.
    size: (i32, i32),
}

struct Layers(MainThreadMarker);

thread_local! {
    static STATE: RefCell<(Overlay<Layer>, Remembering<Letters>)> =
        RefCell::new((Overlay::new(Look::Blended), Remembering::new(Letters)));
}

impl Surfaces for Layers {
    type Layer = Layer;

    fn create(&mut self) -> Result<Layer> {
        let window = dialogs::panel([0.0, 0.0, 1.0, 1.0], NSWindowStyleMask::Borderless, self.0);
        let view = NSImageView::new(self.0);
        view.setImageScaling(NSImageScaling::ScaleAxesIndependently);
        window.setContentView(Some(&view));
        window.setOpaque(false);
        window.setBackgroundColor(Some(&NSColor::clearColor()));
        window.setHasShadow(false);
        window.setIgnoresMouseEvents(true);
        window.setAnimationBehavior(NSWindowAnimationBehavior::None);
        window.setLevel(INDICATOR_LEVEL as isize);
        window.setCollectionBehavior(
            NSWindowCollectionBehavior::CanJoinAllSpaces
                | NSWindowCollectionBehavior::FullScreenAuxiliary
                | NSWindowCollectionBehavior::Stationary
                | NSWindowCollectionBehavior::IgnoresCycle,
        );
        Ok(Layer { window, view, size: (0, 0) })
    }

    fn paint(&mut self, layer: &mut Layer, sprite: &Sprite, at: Point) -> Result<()> {
        layer.view.setImage(Some(&*picture(sprite)?));
        layer.size = (sprite.width, sprite.height);
        self.place(layer, at)
    }

    fn place(&mut self, layer: &mut Layer, at: Point) -> Result<()> {
        let frame = geometry::layer_frame(at, layer.size, window_server::main_height());
        layer.window.setFrame_display(cg_rect(frame), true);
        Ok(())
    }

    fn show(&mut self, layer: &mut Layer, shown: bool) -> Result<()> {
        if shown {
            layer.window.orderFrontRegardless();
            layer.window.displayIfNeeded();
        } else {
            layer.window.orderOut(None);
        }
        Ok(())
    }
}

fn update(main: MainThreadMarker, change: impl FnOnce(&mut Overlay<Layer>)) -> Result<()> {
    STATE.with_borrow_mut(|(overlay, letters)| {
        let was_active = overlay.is_active();
        change(overlay);
        if overlay.is_active() && (!was_active || overlay.displays.is_empty()) {
            overlay.displays =
                window_server::displays_on(main)?.into_iter().map(geometry::fine).collect();
        }
        if let Ok(Point { x, y }) = events::pointer() {
            overlay.pointer = Point::new(x * FINE, y * FINE);
        }
        overlay.update(&mut Layers(main), letters)
    })
}

pub fn indicate(indication: Option<Indication>, main: MainThreadMarker) -> Result<()> {
    let fine =
        |it: Indication| Indication { outline: it.outline.map(|it| magnified(it, FINE)), ..it };
    update(main, |overlay| overlay.indication = indication.map(fine))
}

// In what follows there is nobody to tell of a failure, and the next change tries again.

pub fn flash(area: Rect, main: MainThreadMarker) {
    let _ = update(main, |overlay| overlay.flash(magnified(area, FINE)));
    if let Some(due) = STATE.with_borrow(|(overlay, _)| overlay.due()) {
        let left = due.saturating_duration_since(Instant::now());
        main_thread::post_after(left, |main| drop(update(main, |_| {})));
    }
}

/// Has the aura catch up. Moves that come faster than it is drawn count as one.
pub fn follow_pointer() {
    static QUEUED: AtomicBool = AtomicBool::new(false);
    if !QUEUED.swap(true, Ordering::Relaxed) {
        main_thread::post(|main| {
            QUEUED.store(false, Ordering::Relaxed);
            let _ = update(main, |_| {});
        });
    }
}

pub fn follow_displays() {
    // SAFETY: the name is a constant of the framework.
    let name = unsafe { NSApplicationDidChangeScreenParametersNotification };
    observer::on_notification(&NSNotificationCenter::defaultCenter(), Some(name), || {
        main_thread::post(|main| drop(update(main, |overlay| overlay.displays.clear())));
    });
}
