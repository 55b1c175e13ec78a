use std::path::PathBuf;
use std::time::Duration;

use deskrein_browser::{Action, Clicks, Selector, Spot};
use deskrein_core::{Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{acting, filled, number, reading, selector};
use crate::tool::{Effect, Given, Prepared, Tool, Toolset};

/// The most characters of one `fill`.
const LONGEST_TEXT: usize = 1_000_000;

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Verb {
    Click,
    RightClick,
    DoubleClick,
    Hover,
    HoverAndWait,
    Fill,
    PressKey,
    WaitFor,
    Drag,
    Hold,
    SelectOption,
    Check,
    Upload,
    Scroll,
    AcceptDialog,
    DismissDialog,
}

/// Act in the page with real input. It waits until the one element that matches can be acted on,
/// then returns what changed.
#[derive(Deserialize, JsonSchema)]
pub struct Interact {
    action: Verb,
    /// A ref (@e4), CSS, text=Save, role=button[name="Save"] or XPath; so in every Browser tool.
    selector: Option<String>,
    /// fill, accept_dialog: text. select_option, upload: a label or path, or a JSON list. check:
    /// false unchecks. scroll: up, down, left, right, top, bottom. drag: selector to drop on.
    value: Option<String>,
    /// Enter, Control+a
    key: Option<String>,
    #[serde(default = "number::<500, u64>")]
    #[schemars(range(max = 60_000))]
    delay_ms: u64,
    #[serde(default = "number::<10_000, u64>")]
    #[schemars(range(max = 300_000))]
    timeout_ms: u64,
    page_id: Option<u64>,
    /// With start_y, a viewport point instead of selector.
    start_x: Option<f64>,
    start_y: Option<f64>,
    /// With target_y, where a drag ends.
    target_x: Option<f64>,
    target_y: Option<f64>,
    #[serde(default)]
    #[schemars(length(max = 500))]
    waypoints: Vec<Vec<f64>>,
    #[serde(default = "number::<20, u32>")]
    #[schemars(range(min = 1, max = 1000))]
    steps: u32,
    #[serde(default)]
    #[schemars(range(max = 1000))]
    step_delay_ms: u64,
    #[serde(default)]
    #[schemars(range(max = 60_000))]
    hold_ms: u64,
}

impl Verb {
    /// The parameters that it heeds, beside those that all do.
    fn parameters(self) -> &'static str {
        use Verb::*;
        match self {
            Click | RightClick | DoubleClick | Hover => {
                "selector start_x start_y target_x target_y"
            }
            HoverAndWait => "selector start_x start_y target_x target_y delay_ms",
            Hold => "selector start_x start_y target_x target_y delay_ms hold_ms",
            Drag => {
                "selector start_x start_y target_x target_y value waypoints steps step_delay_ms hold_ms"
            }
            Fill | SelectOption | Check | Upload | Scroll => "selector value",
            PressKey => "selector key",
            WaitFor => "selector",
            AcceptDialog => "value",
            DismissDialog => "",
        }
    }
}

fn point(name: &str, x: Option<f64>, y: Option<f64>) -> Result<Option<Spot>> {
    match (x, y) {
        (Some(x), Some(y)) => Ok(Some(Spot::Point(x, y))),
        (None, None) => Ok(None),
        _ => Err(Error::invalid(format!("{name}_x and {name}_y go together."))),
    }
}

/// The items of a JSON list, or else `value` as the only one.
fn one_or_more(value: String) -> Vec<String> {
    let word = |item: Value| item.as_str().map_or_else(|| item.to_string(), str::to_owned);
    serde_json::from_str::<Vec<Value>>(&value)
        .map_or(vec![value], |items| items.into_iter().map(word).collect())
}

impl Interact {
    fn action(self, name: &str, target: Option<Selector>) -> Result<Action> {
        let needs = |what: &str| Error::invalid(format!("action={name} needs {what}."));
        let element = || target.clone().ok_or_else(|| needs("selector"));
        let (start, end) = (
            point("start", self.start_x, self.start_y)?,
            point("target", self.target_x, self.target_y)?,
        );
        let spot = || {
            let end = end.clone().filter(|_| self.action != Verb::Drag);
            let mut places =
                [target.clone().map(Spot::Element), start.clone(), end].into_iter().flatten();
            match (places.next(), places.next()) {
                (Some(only), None) => Ok(only),
                _ => Err(needs("either selector, or start_x and start_y")),
            }
        };
        let [delay, pace, hold] =
            [self.delay_ms, self.step_delay_ms, self.hold_ms].map(Duration::from_millis);
        let word = filled(self.value.clone());
        Ok(match self.action {
            Verb::Click => Action::Click(spot()?, Clicks::Single),
            Verb::RightClick => Action::Click(spot()?, Clicks::Right),
            Verb::DoubleClick => Action::Click(spot()?, Clicks::Double),
            Verb::Hover => Action::Hover(spot()?, Duration::ZERO),
            Verb::HoverAndWait => Action::Hover(spot()?, delay),
            Verb::Hold => Action::Hold(spot()?, if hold.is_zero() { delay } else { hold }),
            Verb::Drag => {
                let waypoint = |pair: &Vec<f64>| match pair[..] {
                    [x, y] => Ok(Spot::Point(x, y)),
                    _ => Err(Error::invalid("Each of waypoints is [x, y].")),
                };
                let mut through =
                    self.waypoints.iter().map(waypoint).collect::<Result<Vec<_>>>()?;
                through.extend(end.clone().into_iter().chain(selector(word)?.map(Spot::Element)));
                if through.is_empty() {
                    return Err(needs(
                        "an end: a selector as value, target_x and target_y, or waypoints",
                    ));
                }
                Action::Drag { from: spot()?, through, steps: self.steps, pace, hold }
            }
            Verb::Fill => match self.value.ok_or_else(|| needs("value; \"\" empties the field"))? {
                text if text.chars().count() > LONGEST_TEXT => {
                    return Err(needs("a value of at most a million characters"));
                }
                text => Action::Fill(element()?, text),
            },
            Verb::PressKey => Action::Press(
                target,
                self.key.filter(|key| !key.is_empty()).ok_or_else(|| needs("key"))?.parse()?,
            ),
            Verb::SelectOption => {
                Action::Select(element()?, one_or_more(self.value.ok_or_else(|| needs("value"))?))
            }
            Verb::Check => match word.map(|word| word.trim().to_lowercase()).as_deref() {
                None | Some("true" | "yes" | "on" | "1" | "checked") => {
                    Action::Check(element()?, true)
                }
                Some("false" | "no" | "off" | "0" | "unchecked") => {
                    Action::Check(element()?, false)
                }
                Some(_) => return Err(needs("true or false as value")),
            },
            Verb::Upload => {
                let paths: Vec<_> =
                    word.into_iter().flat_map(one_or_more).map(PathBuf::from).collect();
                Action::Upload(
                    element()?,
                    Some(paths)
                        .filter(|paths| !paths.is_empty())
                        .ok_or_else(|| needs("a path as value"))?,
                )
            }
            Verb::Scroll => match (target, word) {
                (Some(target), None) => Action::Reveal(target),
                (target, word) => {
                    Action::Scroll(target, word.as_deref().unwrap_or("down").parse()?)
                }
            },
            Verb::AcceptDialog => Action::Accept(self.value.filter(|text| !text.is_empty())),
            Verb::DismissDialog => Action::Dismiss,
            Verb::WaitFor => unreachable!("it sends nothing"),
        })
    }
}

impl Tool for Interact {
    const NAME: &'static str = "Browser_Interact";
    const SET: Toolset = Toolset::Browser;
    const EFFECT: Effect = Effect::Change;
    const ALIASES: &'static [(&'static str, &'static str)] =
        &[("ref", "selector"), ("text", "value")];

    fn prepare(mut self, given: &Given) -> Result<Prepared> {
        let name = json!(self.action).as_str().unwrap_or_default().to_owned();
        let heeded = ["action", "timeout_ms", "page_id"]
            .into_iter()
            .chain(self.action.parameters().split(' '));
        given.only(&heeded.collect::<Vec<_>>(), &format!("with action={name}"))?;
        let (target, id, patience) =
            (selector(self.selector.take())?, self.page_id, Duration::from_millis(self.timeout_ms));
        if self.action == Verb::WaitFor {
            return reading(move |visit| visit.wait_for(id, target.as_ref(), patience));
        }
        let action = self.action(&name, target)?;
        acting(move |visit| visit.act(id, &name, &action, patience))
    }
}
