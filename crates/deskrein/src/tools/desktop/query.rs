//! Find, Get and Is.

use deskrein_core::{Error, Result};
use deskrein_desktop::{FindRequest, Predicate, Property, Selector};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::shared::{ElementArgs, filled};
use crate::tool::{Effect, Given, Prepared, Reply, Tool, Toolset};

/// Search a window's live elements, including closed menus and rows that Snapshot left out. Gives refs.
#[derive(Deserialize, JsonSchema)]
pub struct Find {
    /// Part of a name or value, in any case.
    text: Option<String>,
    /// The whole text, same case.
    #[serde(default)]
    exact: bool,
    role: Option<String>,
    automation_id: Option<String>,
    /// Title, app or id; * for all. Default: active.
    window: Option<String>,
    /// Only elements that were in this snapshot.
    snapshot: Option<u64>,
    /// Search the pixels instead.
    #[serde(default)]
    use_ocr: bool,
    #[serde(default)]
    offset: usize,
    #[serde(default = "fifty")]
    #[schemars(range(min = 1, max = 500))]
    limit: usize,
}

fn fifty() -> usize {
    50
}

impl Tool for Find {
    const NAME: &'static str = "Find";
    const SET: Toolset = Toolset::Desktop;
    const EFFECT: Effect = Effect::Observe;
    const ALIASES: &'static [(&'static str, &'static str)] = &[("name", "text")];

    fn prepare(self, given: &Given) -> Result<Prepared> {
        let selector = Selector {
            name: filled(self.text),
            role: filled(self.role).map(|role| role.parse()).transpose()?,
            automation_id: filled(self.automation_id),
            window: filled(self.window),
        };
        if self.use_ocr {
            given.refuse(&["role", "automation_id"], "with use_ocr")?;
        }
        if selector.name.is_none() {
            given.refuse(&["exact"], "without text")?;
        }
        if let Selector { name: None, role: None, automation_id: None, window: None } = selector {
            return Err(Error::invalid(
                "Give at least one of text, role, automation_id and window.",
            ));
        }
        let Self { exact, snapshot, offset, limit, use_ocr, .. } = self;
        let request = FindRequest { selector, exact, snapshot, offset, limit };
        Prepared::observe(move |call| {
            call.with_desktop(|desktop| desktop.by_ocr(use_ocr).find(&request)).map(Reply::text)
        })
    }
}

/// An enum of arguments that stands for one of `deskrein-desktop`, variant for variant.
macro_rules! mirror {
    ($own:ident of $theirs:ident: $($variant:ident),*) => {
        #[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
        #[serde(rename_all = "snake_case")]
        enum $own { $($variant),* }

        impl $own {
            fn meaning(self) -> $theirs {
                match self { $(Self::$variant => $theirs::$variant),* }
            }

            fn word(self) -> String {
                serde_json::json!(self).as_str().unwrap_or_default().to_owned()
            }
        }
    };
}

mirror!(PropertyArg of Property: Name, Value, Role, Bounds, Enabled, Offscreen, Focused, ToggleState, Selected, AutomationId);
mirror!(PredicateArg of Predicate: Enabled, Visible, Focused, Checked, Expanded, Selected, Editable, Password);

/// Read one property of an element as it is now; value gives its whole text. Passwords are withheld.
#[derive(Deserialize, JsonSchema)]
pub struct Get {
    #[serde(flatten)]
    target: ElementArgs,
    property: PropertyArg,
    /// First character, for a long text.
    #[serde(default)]
    offset: usize,
}

impl Tool for Get {
    const NAME: &'static str = "Get";
    const SET: Toolset = Toolset::Desktop;
    const EFFECT: Effect = Effect::Observe;

    fn prepare(self, given: &Given) -> Result<Prepared> {
        let (target, property) = (self.target.required()?, self.property);
        if !matches!(property, PropertyArg::Name | PropertyArg::Value) {
            given.refuse(&["offset"], "on this property")?;
        }
        Prepared::observe(move |call| {
            let (number, value) =
                call.with_desktop(|desktop| desktop.get(&target, property.meaning(), self.offset))?;
            Ok(Reply::text(format!("Get {number} {}: {value}", property.word())))
        })
    }
}

/// Whether an element is in a state now: true, false or unknown.
#[derive(Deserialize, JsonSchema)]
pub struct Is {
    #[serde(flatten)]
    target: ElementArgs,
    predicate: PredicateArg,
}

impl Tool for Is {
    const NAME: &'static str = "Is";
    const SET: Toolset = Toolset::Desktop;
    const EFFECT: Effect = Effect::Observe;

    fn prepare(self, _: &Given) -> Result<Prepared> {
        let (target, predicate) = (self.target.required()?, self.predicate);
        Prepared::observe(move |call| {
            let (number, truth) =
                call.with_desktop(|desktop| desktop.is(&target, predicate.meaning()))?;
            Ok(Reply::text(format!("Is {number} {}: {truth}", predicate.word())))
        })
    }
}
