//! The control host's panel. AppKit's objects live on the main thread, and the event tap has a
//! thread of its own, so that an open menu never keeps the person's input from the host.

mod dialogs;
mod indicator;
mod letters;
mod status;
mod tap;
mod target;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use deskrein_core::backend::{
    Indication, Panel, PanelEvent, PanelEvents, Prompt, Stroke, Switch, Tray,
};
use deskrein_core::{Rect, Result};
use deskrein_panel::Sprite;
use objc2::AnyThread;
use objc2::rc::Retained;
use objc2_app_kit::{NSApplication, NSApplicationActivationPolicy, NSImage};
use objc2_core_foundation::CGSize;
use objc2_core_graphics::CGImageAlphaInfo;
use parking_lot::Mutex;

use crate::rules::geometry::FINE;
use crate::system::{bitmap, events, main_thread, session};

struct MacPanel {
    events: PanelEvents,
    /// Whether the tap runs.
    watching: AtomicBool,
    /// Whether the aura shows.
    working: Arc<AtomicBool>,
    /// What the last call asked for, if that was done.
    indicated: Mutex<Option<Option<Indication>>>,
}

/// Opens the control host's panel. It shows nothing yet.
///
/// It opens without the Accessibility permission too, since prompts need none.
pub fn open_panel(events: PanelEvents) -> Result<Box<dyn Panel>> {
    let told = events.clone();
    main_thread::ask(move |main| {
        NSApplication::sharedApplication(main)
            .setActivationPolicy(NSApplicationActivationPolicy::Accessory);
        target::install(told, main);
        indicator::follow_displays();
    })?;
    let (watching, working) = Default::default();
    let panel = MacPanel { events, watching, working, indicated: Mutex::new(Some(None)) };
    if session::is_trusted() {
        // A failure is told when an agent needs the watch.
        let _ = panel.watch();
    }
    Ok(Box::new(panel))
}

/// `sprite`, at [`FINE`] pixels a point.
fn picture(sprite: &Sprite) -> Result<Retained<NSImage>> {
    let bytes: Vec<u8> = sprite.pixels.iter().flat_map(|pixel| pixel.to_le_bytes()).collect();
    let size = (sprite.width as u32, sprite.height as u32);
    let image = bitmap::image(size, &bytes, CGImageAlphaInfo::PremultipliedFirst)?;
    let [width, height] = [sprite.width, sprite.height].map(|it| f64::from(it) / f64::from(FINE));
    Ok(NSImage::initWithCGImage_size(NSImage::alloc(), &image, CGSize::new(width, height)))
}

impl MacPanel {
    fn watch(&self) -> Result<()> {
        if self.watching.load(Ordering::Relaxed) {
            return Ok(());
        }
        // Without the permission a tap is made, and is silently given no keys.
        session::check_trusted()?;
        let (events, working) = (self.events.clone(), self.working.clone());
        tap::start(Arc::new(move |event| {
            let moved = matches!(
                event,
                PanelEvent::Agent(Stroke::Move(_)) | PanelEvent::Person(Stroke::Move(_))
            );
            events(event);
            if moved && working.load(Ordering::Relaxed) {
                indicator::follow_pointer();
            }
        }))?;
        self.watching.store(true, Ordering::Relaxed);
        Ok(())
    }
}

impl Panel for MacPanel {
    fn indicate(&self, indication: Option<&Indication>) -> Result<()> {
        let (mut indicated, working) =
            (self.indicated.lock(), indication.is_some_and(|it| it.working));
        if indicated.as_ref().is_none_or(|last| last.as_ref() != indication) {
            let wanted = indication.cloned();
            *indicated = None;
            self.working.store(working, Ordering::Relaxed);
            main_thread::ask(move |main| indicator::indicate(wanted, main))??;
            *indicated = Some(indication.cloned());
        }
        // No agent gets the pointer and keyboard while the person could not take them back.
        if working { self.watch() } else { Ok(()) }
    }

    fn flash(&self, area: Rect) {
        main_thread::post(move |main| indicator::flash(area, main));
    }

    fn set_tray(&self, tray: &Tray) {
        let tray = tray.clone();
        main_thread::post(move |main| status::show(&tray, main));
    }

    fn prompt(&self, prompt: Option<&Prompt>) -> Result<()> {
        let prompt = prompt.cloned();
        main_thread::ask(move |main| dialogs::prompt(prompt.as_ref(), main))?
    }

    fn show_rows(&self, title: &str, rows: &[String]) -> Result<()> {
        let (title, rows) = (title.to_owned(), rows.to_vec());
        main_thread::ask(move |main| dialogs::show_rows(&title, &rows, main))?
    }

    fn release(&self, switch: Switch) -> Result<()> {
        events::release(switch)
    }

    fn is_down(&self, switch: Switch) -> bool {
        events::is_down(switch)
    }
}
