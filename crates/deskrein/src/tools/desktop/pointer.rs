//! Click, Scroll, Move and MultiSelect.

use std::time::Duration;

use deskrein_core::{Button, Direction, Error, Key, Result};
use deskrein_desktop::{ClickRequest, DragRequest, ElementTarget, ScrollRequest, Selector, Target};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::shared::{MannerArgs, TargetArgs, filled, loc, modifiers, one, yes};
use crate::tool::{Effect, Given, Prepared, Tool, Toolset};

#[derive(Clone, Copy, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum ButtonArg {
    #[default]
    Left,
    Right,
    Middle,
}

impl From<ButtonArg> for Button {
    fn from(button: ButtonArg) -> Self {
        match button {
            ButtonArg::Left => Self::Left,
            ButtonArg::Right => Self::Right,
            ButtonArg::Middle => Self::Middle,
        }
    }
}

/// Click with the real pointer. The target is a ref, a selector (name, role, automation_id, window)
/// that fits one element, or loc. Waits until it is enabled, in view and uncovered, then returns what
/// changed.
#[derive(Deserialize, JsonSchema)]
pub struct Click {
    #[serde(flatten)]
    target: TargetArgs,
    #[serde(default)]
    button: ButtonArg,
    /// 0 hovers, 2 double-clicks.
    #[serde(default = "one")]
    #[schemars(range(min = 0, max = 3))]
    clicks: u32,
    /// Keys to hold: ctrl, shift, alt, win.
    #[serde(default)]
    modifiers: Vec<String>,
    #[serde(flatten)]
    manner: MannerArgs,
}

impl Tool for Click {
    const NAME: &'static str = "Click";
    const SET: Toolset = Toolset::Desktop;
    const EFFECT: Effect = Effect::Input;

    fn prepare(self, given: &Given) -> Result<Prepared> {
        if self.clicks == 0 {
            given.refuse(&["button", "modifiers"], "with clicks=0")?;
        }
        let request = ClickRequest {
            target: self.target.required(given)?,
            button: self.button.into(),
            clicks: self.clicks as u8,
            modifiers: modifiers(&self.modifiers)?,
        };
        self.manner
            .prepare(given, move |desktop, permit, manner| desktop.click(permit, &request, manner))
    }
}

#[derive(Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Axis {
    Horizontal,
    #[default]
    Vertical,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum DirectionArg {
    Up,
    #[default]
    Down,
    Left,
    Right,
}

/// Turn the wheel over a target, or where the pointer is. Not needed before Click, which scrolls its
/// target into view.
#[derive(Deserialize, JsonSchema)]
pub struct Scroll {
    #[serde(flatten)]
    target: TargetArgs,
    #[serde(default, rename = "type")]
    axis: Axis,
    #[serde(default)]
    direction: DirectionArg,
    #[serde(default = "one")]
    #[schemars(range(min = 1, max = 1000))]
    wheel_times: u32,
    #[serde(default)]
    modifiers: Vec<String>,
    #[serde(flatten)]
    manner: MannerArgs,
}

impl Tool for Scroll {
    const NAME: &'static str = "Scroll";
    const SET: Toolset = Toolset::Desktop;
    const EFFECT: Effect = Effect::Input;
    const DESTRUCTIVE: bool = false;

    fn prepare(self, given: &Given) -> Result<Prepared> {
        // Left and right say enough by themselves, so the default type does not contradict them.
        let direction = match self.direction {
            DirectionArg::Left => Direction::Left,
            DirectionArg::Right => Direction::Right,
            _ if self.axis == Axis::Horizontal => {
                return Err(Error::invalid("type=horizontal needs direction left or right."));
            }
            DirectionArg::Up => Direction::Up,
            DirectionArg::Down => Direction::Down,
        };
        let (target, window) = self.target.split(given)?;
        let request = ScrollRequest {
            target,
            window,
            direction,
            notches: self.wheel_times,
            modifiers: modifiers(&self.modifiers)?,
        };
        self.manner
            .prepare(given, move |desktop, permit, manner| desktop.scroll(permit, &request, manner))
    }
}

/// Move the pointer to a target, or with drag=true drag to it.
#[derive(Deserialize, JsonSchema)]
pub struct Move {
    #[serde(flatten)]
    target: TargetArgs,
    #[serde(default)]
    drag: bool,
    /// Start of the drag. Default: the pointer.
    #[schemars(length(min = 2, max = 2))]
    from_loc: Option<Vec<i32>>,
    from_ref: Option<String>,
    from_name: Option<String>,
    /// [[x,y],…] to pass through.
    #[serde(default)]
    #[schemars(length(max = 200))]
    waypoints: Vec<Vec<i32>>,
    /// Seconds of movement.
    #[schemars(range(min = 0, max = 10))]
    duration: Option<f64>,
    /// Seconds to rest after pressing.
    #[schemars(range(min = 0, max = 10))]
    hold_start: Option<f64>,
    /// Seconds to rest before releasing.
    #[schemars(range(min = 0, max = 10))]
    hold_end: Option<f64>,
    #[serde(default)]
    button: ButtonArg,
    #[serde(default)]
    modifiers: Vec<String>,
    #[serde(flatten)]
    manner: MannerArgs,
}

impl Tool for Move {
    const NAME: &'static str = "Move";
    const SET: Toolset = Toolset::Desktop;
    const EFFECT: Effect = Effect::Input;

    fn prepare(self, given: &Given) -> Result<Prepared> {
        let image = self.target.image;
        let to = self.target.required(given)?;
        if !self.drag {
            let starts = ["from_loc", "from_ref", "from_name", "waypoints"];
            given.refuse(&starts, "without drag=true")?;
            given.refuse(
                &["duration", "hold_start", "hold_end", "button", "modifiers"],
                "without drag=true",
            )?;
            let request =
                ClickRequest { target: to, button: Button::Left, clicks: 0, modifiers: Vec::new() };
            return self.manner.prepare(given, move |desktop, permit, manner| {
                desktop.click(permit, &request, manner)
            });
        }
        let window = match &to {
            Target::Element(ElementTarget::Selector(selector)) => selector.window.clone(),
            _ => None,
        };
        let from = match (self.from_loc, filled(self.from_ref), filled(self.from_name)) {
            (None, None, None) => None,
            (Some(point), None, None) => Some(Target::Loc(loc(&point, image)?)),
            (None, Some(number), None) => {
                Some(Target::Element(ElementTarget::Ref(number.parse()?, None)))
            }
            (None, None, name) => Some(Target::Element(ElementTarget::Selector(Selector {
                name,
                window,
                ..Selector::default()
            }))),
            _ => return Err(Error::invalid("Give one of from_loc, from_ref and from_name.")),
        };
        let seconds = |given: Option<f64>| Duration::from_secs_f64(given.unwrap_or(0.0));
        let request = DragRequest {
            from,
            waypoints: self
                .waypoints
                .iter()
                .map(|point| loc(point, image))
                .collect::<Result<_>>()?,
            to,
            button: self.button.into(),
            duration: seconds(self.duration),
            holds: (seconds(self.hold_start), seconds(self.hold_end)),
            modifiers: modifiers(&self.modifiers)?,
        };
        self.manner
            .prepare(given, move |desktop, permit, manner| desktop.drag(permit, &request, manner))
    }
}

/// Click several targets in turn with Ctrl held, to select them all.
#[derive(Deserialize, JsonSchema)]
pub struct MultiSelect {
    /// [[x,y],…], clicked first.
    #[serde(default)]
    #[schemars(length(max = 200))]
    locs: Vec<Vec<i32>>,
    /// Refs or their numbers.
    #[serde(default)]
    #[schemars(length(max = 200))]
    labels: Vec<String>,
    #[serde(default = "yes")]
    press_ctrl: bool,
    /// Id of the picture that locs are from.
    image: Option<u64>,
    #[serde(flatten)]
    manner: MannerArgs,
}

impl Tool for MultiSelect {
    const NAME: &'static str = "MultiSelect";
    const SET: Toolset = Toolset::Desktop;
    const EFFECT: Effect = Effect::Input;
    const ALIASES: &'static [(&'static str, &'static str)] = &[("refs", "labels")];

    fn prepare(self, given: &Given) -> Result<Prepared> {
        if self.locs.is_empty() {
            given.refuse(&["image"], "without locs")?;
        }
        let points = self.locs.iter().map(|point| loc(point, self.image).map(Target::Loc));
        let refs = self
            .labels
            .iter()
            .map(|label| Ok(Target::Element(ElementTarget::Ref(label.parse()?, None))));
        let targets = points.chain(refs).collect::<Result<Vec<_>>>()?;
        if targets.is_empty() {
            return Err(Error::invalid("Give locs or labels."));
        }
        // On a Mac, a click with Control opens the context menu.
        let adding = if cfg!(target_os = "macos") { Key::Meta } else { Key::Control };
        let held = Vec::from_iter(self.press_ctrl.then_some(adding));
        self.manner.prepare(given, move |desktop, permit, manner| {
            desktop.click_each(permit, &targets, &held, manner)
        })
    }
}
