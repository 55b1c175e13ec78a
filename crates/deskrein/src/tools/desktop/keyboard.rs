//! Type, Shortcut and MultiEdit.

use deskrein_core::{Chord, Error, Result};
use deskrein_desktop::{Caret, ElementTarget, Target, TypeRequest};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::shared::{MannerArgs, TargetArgs, loc, one};
use crate::tool::{Effect, Given, Prepared, Tool, Toolset};

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum CaretArg {
    Start,
    #[default]
    Idle,
    End,
}

/// Type text as keys, exactly, in any layout. Clicks the target first; with none, types where the
/// focus is. Stops if the focus leaves. SetValue is quicker for replacing a field.
#[derive(Deserialize, JsonSchema)]
pub struct Type {
    /// Literal. A line break is Enter, a tab is Tab.
    text: String,
    #[serde(flatten)]
    target: TargetArgs,
    /// Delete the old text first.
    #[serde(default)]
    clear: bool,
    /// Same as clear.
    clear_first: Option<bool>,
    #[serde(default)]
    caret_position: CaretArg,
    #[serde(default)]
    press_enter: bool,
    /// Fail unless the field then holds the text.
    #[serde(default)]
    verify: bool,
    #[serde(flatten)]
    manner: MannerArgs,
}

impl Tool for Type {
    const NAME: &'static str = "Type";
    const SET: Toolset = Toolset::Desktop;
    const EFFECT: Effect = Effect::Input;

    fn prepare(self, given: &Given) -> Result<Prepared> {
        TypeRequest::characters(&self.text)?;
        let (target, window) = self.target.split(given)?;
        let request = TypeRequest {
            target,
            window,
            text: self.text,
            clear: self.clear || self.clear_first == Some(true),
            caret: match self.caret_position {
                CaretArg::Start => Caret::Start,
                CaretArg::Idle => Caret::Idle,
                CaretArg::End => Caret::End,
            },
            press_enter: self.press_enter,
            verify: self.verify,
        };
        self.manner.prepare(given, move |desktop, permit, manner| {
            desktop.type_text(permit, &request, manner)
        })
    }
}

/// Press a key or a combination, in a target or window if given, else where the focus is.
#[derive(Deserialize, JsonSchema)]
pub struct Shortcut {
    /// Such as enter, ctrl+shift+s, alt+f4, win+d, volumeup, playpause.
    shortcut: String,
    #[serde(default = "one")]
    #[schemars(range(min = 1, max = 200))]
    repeat: u32,
    #[serde(flatten)]
    target: TargetArgs,
    #[serde(flatten)]
    manner: MannerArgs,
}

impl Tool for Shortcut {
    const NAME: &'static str = "Shortcut";
    const SET: Toolset = Toolset::Desktop;
    const EFFECT: Effect = Effect::Input;

    fn prepare(self, given: &Given) -> Result<Prepared> {
        let chord: Chord = self.shortcut.parse()?;
        let (target, window) = self.target.split(given)?;
        self.manner.prepare(given, move |desktop, permit, manner| {
            desktop.shortcut(
                permit,
                (&chord, self.repeat),
                (target.as_ref(), window.as_deref()),
                manner,
            )
        })
    }
}

/// Replace the text of several fields by typing, in one call.
#[derive(Deserialize, JsonSchema)]
pub struct MultiEdit {
    /// [[x,y,text],…], filled first.
    #[serde(default)]
    #[schemars(length(max = 100))]
    locs: Vec<Vec<String>>,
    /// [[ref,text],…]
    #[serde(default)]
    #[schemars(length(max = 100))]
    labels: Vec<Vec<String>>,
    /// Id of the picture that locs are from.
    image: Option<u64>,
    #[serde(flatten)]
    manner: MannerArgs,
}

impl Tool for MultiEdit {
    const NAME: &'static str = "MultiEdit";
    const SET: Toolset = Toolset::Desktop;
    const EFFECT: Effect = Effect::Input;
    const ALIASES: &'static [(&'static str, &'static str)] = &[("refs", "labels")];

    fn prepare(self, given: &Given) -> Result<Prepared> {
        if self.locs.is_empty() {
            given.refuse(&["image"], "without locs")?;
        }
        // A malformed row is not quoted: its parts may be in the wrong order, and one a password.
        let at_point = |row: &Vec<String>| {
            let [x, y, text] = &row[..] else { return None };
            let pixel = |text: &str| {
                text.trim().parse::<f64>().ok().filter(|n| n.is_finite()).map(|n| n.round() as i32)
            };
            Some((Target::Loc(loc(&[pixel(x)?, pixel(y)?], self.image).ok()?), text.clone()))
        };
        let at_ref = |row: &Vec<String>| {
            let [label, text] = &row[..] else { return None };
            Some((Target::Element(ElementTarget::Ref(label.parse().ok()?, None)), text.clone()))
        };
        let points = self
            .locs
            .iter()
            .map(|row| at_point(row).ok_or_else(|| Error::invalid("Each of locs is [x,y,text].")));
        let refs = self
            .labels
            .iter()
            .map(|row| at_ref(row).ok_or_else(|| Error::invalid("Each of labels is [ref,text].")));
        let edits = points.chain(refs).collect::<Result<Vec<_>>>()?;
        if edits.is_empty() {
            return Err(Error::invalid("Give locs or labels."));
        }
        edits.iter().try_for_each(|(_, text)| TypeRequest::characters(text).map(drop))?;
        self.manner.prepare(given, move |desktop, permit, manner| {
            desktop.edit_each(permit, &edits, manner)
        })
    }
}
