//! Invoke, SetValue and Toggle, which work through accessibility.

use deskrein_core::{Error, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use super::shared::{ElementArgs, MannerArgs};
use crate::tool::{Effect, Given, Prepared, Tool, Toolset};

/// Press a button, link, tab or menu item (of a closed menu too) through accessibility: no pointer,
/// and the window may be covered. Returns what changed, such as a new dialog.
#[derive(Deserialize, JsonSchema)]
pub struct Invoke {
    #[serde(flatten)]
    target: ElementArgs,
    #[serde(flatten)]
    manner: MannerArgs,
}

impl Tool for Invoke {
    const NAME: &'static str = "Invoke";
    const SET: Toolset = Toolset::Desktop;
    const EFFECT: Effect = Effect::Input;

    fn prepare(self, given: &Given) -> Result<Prepared> {
        let target = self.target.required()?;
        self.manner
            .prepare(given, move |desktop, permit, manner| desktop.invoke(permit, &target, manner))
    }
}

/// Replace a field's text, set a slider, or choose an option of a combo box or list, and read it back.
#[derive(Deserialize, JsonSchema)]
pub struct SetValue {
    #[serde(flatten)]
    target: ElementArgs,
    /// Text, number or the option's name.
    value: String,
    #[serde(flatten)]
    manner: MannerArgs,
}

impl Tool for SetValue {
    const NAME: &'static str = "SetValue";
    const SET: Toolset = Toolset::Desktop;
    const EFFECT: Effect = Effect::Input;
    const IDEMPOTENT: bool = true;

    fn prepare(self, given: &Given) -> Result<Prepared> {
        let (target, value) = (self.target.required()?, self.value);
        if value.contains('\0') || value.chars().count() > 1_000_000 {
            return Err(Error::invalid(
                "value may have up to 1,000,000 characters, none of them NUL.",
            ));
        }
        self.manner.prepare(given, move |desktop, permit, manner| {
            desktop.set_value(permit, &target, &value, manner)
        })
    }
}

/// Flip a check box, switch, radio button or expander, and read it back.
#[derive(Deserialize, JsonSchema)]
pub struct Toggle {
    #[serde(flatten)]
    target: ElementArgs,
    /// Bring it to on or off instead.
    state: Option<bool>,
    #[serde(flatten)]
    manner: MannerArgs,
}

impl Tool for Toggle {
    const NAME: &'static str = "Toggle";
    const SET: Toolset = Toolset::Desktop;
    const EFFECT: Effect = Effect::Input;

    fn prepare(self, given: &Given) -> Result<Prepared> {
        let target = self.target.required()?;
        self.manner.prepare(given, move |desktop, permit, manner| {
            desktop.toggle(permit, &target, self.state, manner)
        })
    }
}
