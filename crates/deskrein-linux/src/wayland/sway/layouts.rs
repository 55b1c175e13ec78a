//! The layouts of the person's keyboards.

use deskrein_core::backend::Layout;
use deskrein_core::{Error, Result};
use serde::Deserialize;

use super::ipc::{Ipc, Request};
use crate::wayland::keymap;

/// XKB's list of layouts. sway tells only their descriptions.
const CATALOGUE: &str = "/usr/share/X11/xkb/rules/evdev.lst";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Device {
    xkb_layout_names: Vec<Option<String>>,
    xkb_active_layout_index: usize,
}

/// The short name of the layout with this description: `de`, `de(neo)`.
fn short_name(catalogue: &str, description: &str) -> Option<String> {
    let lines = catalogue.lines().skip_while(|line| line.trim() != "! layout");
    lines.filter_map(|line| line.trim().split_once(' ')).find_map(|(name, rest)| {
        match rest.trim().strip_suffix(description)? {
            "" => Some(name.into()),
            layout => Some(format!("{}({name})", layout.strip_suffix(": ")?)),
        }
    })
}

impl Ipc {
    pub(super) fn layouts(&self) -> Result<Vec<Layout>> {
        let mut devices: Vec<Device> = self.ask(Request::Inputs, "")?;
        devices.retain(|it| it.xkb_layout_names.iter().flatten().any(|name| name != keymap::NAME));
        let keyboard = devices.into_iter().max_by_key(|device| device.xkb_layout_names.len());
        let keyboard = keyboard.ok_or_else(|| {
            Error::unsupported("No keyboard is connected, so there is no layout.")
        })?;
        let catalogue = std::fs::read_to_string(CATALOGUE).unwrap_or_default();
        let mut layouts: Vec<Layout> = Vec::new();
        for (index, name) in keyboard.xkb_layout_names.into_iter().enumerate() {
            let name = name.unwrap_or_default();
            let id =
                short_name(&catalogue, &name).filter(|id| layouts.iter().all(|it| it.id != *id));
            let (id, current) =
                (id.unwrap_or(index.to_string()), index == keyboard.xkb_active_layout_index);
            layouts.push(Layout { id, name, current });
        }
        Ok(layouts)
    }

    pub(super) fn select_layout(&self, layout: &Layout) -> Result<()> {
        let index = self.layouts()?.iter().position(|own| own.id == layout.id);
        let index =
            index.ok_or_else(|| Error::unsupported("The keyboard no longer has that layout."))?;
        self.run(&format!("input type:keyboard xkb_switch_layout {index}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_description_gives_the_short_name() {
        let catalogue = "! model\n  pc  German\n! layout\n  ch   Swiss German\n  de   German\n\n\
                         ! variant\n  neo   de: German (Neo 2)\n";
        let names = ["German", "German (Neo 2)", "Elvish"].map(|it| short_name(catalogue, it));
        assert_eq!(names, [Some("de".into()), Some("de(neo)".into()), None]);
    }
}
