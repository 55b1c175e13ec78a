//! The parameters that many tools share: the target, and how to wait and report.
//!
//! Each is repeated in a dozen schemas, so their descriptions are short or absent; `Click` and the
//! server's instructions explain them once.

use std::time::Duration;

use deskrein_core::{Error, Key, Permit, Point, Result, text};
use deskrein_desktop::{
    Desktop, ElementTarget, Loc, Manner, Outcome, Ref, Selector, Target, Whereabouts,
};
use deskrein_imaging::ImagePoint;
use schemars::JsonSchema;
use serde::Deserialize;

use super::wait_for;
use crate::tool::{Given, Prepared, Reply};

/// Clients that must fill in every parameter send `""` for the ones that they do not mean.
pub fn filled(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.trim().is_empty())
}

pub fn one() -> u32 {
    1
}

pub fn ten() -> f64 {
    10.0
}

pub fn yes() -> bool {
    true
}

/// A ref or a selector.
#[derive(Deserialize, JsonSchema)]
pub struct ElementArgs {
    /// Such as @e4.
    #[serde(rename = "ref")]
    reference: Option<String>,
    /// A ref's number.
    label: Option<u64>,
    /// Selector, instead of ref.
    name: Option<String>,
    role: Option<String>,
    automation_id: Option<String>,
    /// Title, app or id. Default: active.
    window: Option<String>,
    /// Snapshot that ref must be from.
    snapshot: Option<u64>,
}

impl ElementArgs {
    /// The element, or else the window if only that is given.
    fn split(self) -> Result<(Option<ElementTarget>, Option<String>)> {
        let reference = filled(self.reference).map(|text| text.parse::<Ref>()).transpose()?;
        let label = self.label.map(Ref);
        if reference.zip(label).is_some_and(|(a, b)| a != b) {
            return Err(Error::invalid("ref and label name different elements. Give one."));
        }
        let role = filled(self.role).map(|role| role.parse()).transpose()?;
        let (name, automation_id, window) =
            (filled(self.name), filled(self.automation_id), filled(self.window));
        let selects = name.is_some() || role.is_some() || automation_id.is_some();
        match reference.or(label) {
            Some(_) if selects || window.is_some() => Err(Error::invalid(
                "Give a ref or a selector (name, role, automation_id, window), not both.",
            )),
            Some(number) => Ok((Some(ElementTarget::Ref(number, self.snapshot)), None)),
            None if self.snapshot.is_some() => {
                Err(Error::invalid("snapshot has no effect without ref. Leave it out."))
            }
            None if selects => Ok((
                Some(ElementTarget::Selector(Selector { name, role, automation_id, window })),
                None,
            )),
            None => Ok((None, window)),
        }
    }

    pub fn whereabouts(self) -> Result<Whereabouts> {
        self.split().map(|(element, window)| Whereabouts { element, window })
    }

    pub fn required(self) -> Result<ElementTarget> {
        self.split()?
            .0
            .ok_or_else(|| Error::invalid("Give a target: ref, or name, role or automation_id."))
    }
}

/// A ref, a selector or a point.
#[derive(Deserialize, JsonSchema)]
pub struct TargetArgs {
    #[serde(flatten)]
    element: ElementArgs,
    /// [x,y] on the desktop, or in image.
    #[schemars(length(min = 2, max = 2))]
    loc: Option<Vec<i32>>,
    /// Id of the picture that loc is from.
    pub image: Option<u64>,
}

impl TargetArgs {
    /// The target if there is one, or else the window if only that is given.
    pub fn split(self, given: &Given) -> Result<(Option<Target>, Option<String>)> {
        if !["loc", "from_loc", "waypoints"].iter().any(|name| given.has(name)) {
            given.refuse(&["image"], "without loc")?;
        }
        match (self.element.split()?, self.loc) {
            // In the servers that we replace, a label wins over a point.
            ((Some(element @ ElementTarget::Ref(..)), _), _) => {
                Ok((Some(Target::Element(element)), None))
            }
            ((None, None), Some(point)) => Ok((Some(Target::Loc(loc(&point, self.image)?)), None)),
            (_, Some(_)) => Err(Error::invalid(
                "Give loc or a selector (name, role, automation_id, window), not both.",
            )),
            ((element, window), None) => Ok((element.map(Target::Element), window)),
        }
    }

    pub fn required(self, given: &Given) -> Result<Target> {
        self.split(given)?.0.ok_or_else(|| {
            Error::invalid("Give a target: ref, or name, role or automation_id, or loc.")
        })
    }
}

pub fn loc(point: &[i32], image: Option<u64>) -> Result<Loc> {
    match (point, image) {
        (&[x, y], None) => Ok(Loc::Desktop(Point::new(x, y))),
        (&[x, y], Some(image)) => Ok(Loc::Image(image, ImagePoint { x, y })),
        _ => Err(Error::invalid("A point is [x,y].")),
    }
}

/// Modifier keys from `["ctrl","shift"]`, `"ctrl+shift"` or `"ctrl,shift"`.
pub fn modifiers(names: &[String]) -> Result<Vec<Key>> {
    let mut keys = Vec::new();
    for name in names.iter().flat_map(|name| name.split(['+', ','])).map(str::trim) {
        let key = name.parse().ok().filter(|key: &Key| key.is_modifier());
        let key = key.ok_or_else(|| {
            Error::invalid(text::unknown("modifier", name, ["ctrl", "shift", "alt", "win"]))
        })?;
        if !keys.contains(&key) {
            keys.push(key);
        }
    }
    Ok(keys)
}

/// What to report and await after an action.
#[derive(Deserialize, JsonSchema)]
pub struct ReportArgs {
    /// Report changes.
    #[serde(default = "yes")]
    observe: bool,
    /// Must follow: text, condition:text, or WaitFor's JSON.
    expect: Option<String>,
}

impl ReportArgs {
    pub fn manner(self, wait: Duration, given: &Given) -> Result<Manner> {
        let expect =
            filled(self.expect).map(|text| wait_for::expectation(&text, given)).transpose()?;
        Ok(Manner { wait, observe: self.observe, expect })
    }
}

/// The same for an action with a target to wait for.
#[derive(Deserialize, JsonSchema)]
pub struct MannerArgs {
    /// Seconds to wait for the target.
    #[serde(default = "three")]
    #[schemars(range(min = 0, max = 120))]
    wait_timeout: f64,
    #[serde(flatten)]
    report: ReportArgs,
}

fn three() -> f64 {
    3.0
}

impl MannerArgs {
    pub fn manner(self, given: &Given) -> Result<Manner> {
        self.report.manner(Duration::from_secs_f64(self.wait_timeout), given)
    }

    /// Work that runs `action` on the desktop in this manner.
    pub fn prepare(
        self,
        given: &Given,
        action: impl FnOnce(Desktop, &dyn Permit, &Manner) -> Result<Outcome> + Send + 'static,
    ) -> Result<Prepared> {
        prepare_action(self.manner(given)?, action)
    }
}

pub fn prepare_action(
    manner: Manner,
    action: impl FnOnce(Desktop, &dyn Permit, &Manner) -> Result<Outcome> + Send + 'static,
) -> Result<Prepared> {
    Prepared::input(move |call, permit| {
        let outcome = call.with_desktop(|desktop| action(desktop, permit, &manner))?;
        Ok(Reply::text(outcome.text).delivered(outcome.delivery))
    })
}
