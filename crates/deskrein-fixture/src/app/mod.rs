//! The app: one model, one UI thread, and the flavour that shows the model.

mod controls;
mod drawn;
mod input;
mod model;
mod picker;
mod script;
mod ui;
mod window;
mod wnd;

use std::sync::OnceLock;

use anyhow::{Result, bail};

#[derive(Clone, Copy, PartialEq)]
enum Flavour {
    Controls,
    Uia,
    Msaa,
}

static FLAVOUR: OnceLock<Flavour> = OnceLock::new();

fn flavour() -> Flavour {
    *FLAVOUR.wait()
}

fn native() -> bool {
    flavour() == Flavour::Controls
}

/// Runs as the fixture of this flavour until stdin closes.
pub fn run(flavour: Option<&str>) -> Result<()> {
    let flavour = match flavour {
        Some("controls") => Flavour::Controls,
        Some("uia") => Flavour::Uia,
        Some("msaa") => Flavour::Msaa,
        _ => bail!("usage: deskrein-fixture controls|uia|msaa"),
    };
    FLAVOUR.get_or_init(|| flavour);
    ui::start()?;
    script::listen();
    ui::pump_while(|| true);
    Ok(())
}
