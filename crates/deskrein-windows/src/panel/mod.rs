//! The control host's panel on Windows.
//!
//! It has three threads, so that none waits for another: one for the hooks, one for the indicator,
//! and one for the tray and dialogs, whose menus and title bars run loops of their own.

mod dialog;
mod hooks;
mod indicator;
mod layers;
mod letters;
mod pump;
mod tray;
pub(crate) mod veil;

use deskrein_core::backend::{Indication, Panel, PanelEvents, Prompt, Switch, Tray};
use deskrein_core::{Rect, Result};
use dialog::Dialogs;
use hooks::Watch;
pub(crate) use hooks::announce_move;
use indicator::Indicator;
use parking_lot::Mutex;
use pump::Pump;

use crate::desktop::input;

struct WindowsPanel {
    watch: Pump<Watch>,
    indicator: Pump<Indicator>,
    dialogs: Pump<Dialogs>,
    /// What the last call asked for, if that was done.
    indicated: Mutex<Option<Option<Indication>>>,
}

/// Opens the control host's panel. It shows nothing yet.
pub fn open_panel(events: PanelEvents) -> Result<Box<dyn Panel>> {
    let indicator = Pump::start(veil::HOST, Indicator::new)?;
    let (aura, told) = (indicator.window, events.clone());
    let watch = Pump::start(hooks::CLASS, move |window| Watch::start(window, told, aura))?;
    let dialogs = Pump::start(tray::CLASS, move |window| Ok(Dialogs::new(window, events)))?;
    Ok(Box::new(WindowsPanel { watch, indicator, dialogs, indicated: Mutex::new(Some(None)) }))
}

impl Panel for WindowsPanel {
    fn indicate(&self, indication: Option<&Indication>) -> Result<()> {
        let mut indicated = self.indicated.lock();
        if indicated.as_ref().is_some_and(|last| last.as_ref() == indication) {
            return Ok(());
        }
        let (working, wanted) = (indication.is_some_and(|it| it.working), indication.cloned());
        *indicated = None;
        self.watch.call(move |watch| watch.set_working(working))?;
        self.indicator.call(move |indicator| indicator.indicate(wanted))?;
        *indicated = Some(indication.cloned());
        Ok(())
    }

    fn flash(&self, area: Rect) {
        self.indicator.post(move |indicator| indicator.flash(area));
    }

    fn set_tray(&self, tray: &Tray) {
        let tray = tray.clone();
        self.dialogs.post(move |dialogs| dialogs.tray.set(tray));
    }

    fn prompt(&self, prompt: Option<&Prompt>) -> Result<()> {
        let prompt = prompt.cloned();
        self.dialogs.call(move |dialogs| dialogs.prompt(prompt.as_ref()))
    }

    fn show_rows(&self, title: &str, rows: &[String]) -> Result<()> {
        let (title, rows) = (title.to_owned(), rows.to_vec());
        self.dialogs.call(move |dialogs| dialogs.show_rows(&title, &rows))
    }

    fn release(&self, switch: Switch) -> Result<()> {
        input::release(switch)
    }

    fn is_down(&self, switch: Switch) -> bool {
        input::is_down(switch)
    }
}
