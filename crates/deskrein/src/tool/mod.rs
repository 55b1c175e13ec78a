//! What a tool is: one declaration, from which come its schema, its reference entry and its CLI.
//!
//! A tool is a struct of its arguments that implements [`Tool`]. The struct's doc comment is the
//! description that the model reads, and each field's is the parameter's.

mod arguments;
mod reply;
mod schema;
mod scope;
mod summary;
mod toolbox;

use std::cell::Cell;
use std::sync::OnceLock;

pub use deskrein_control::{Class, Effect};
use deskrein_core::{Error, Permit, Result};
use deskrein_remote::Scopes;
pub use reply::{Image, Reply};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
pub use toolbox::{Ready, STATUS_TOOL, Selection, Toolbox};

use crate::pipeline::Call;

/// A group of tools that `--toolsets` switches as one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Toolset {
    /// Part of whichever sets are on.
    Common,
    Desktop,
    System,
    Browser,
    Devtools,
}

/// A tool. See the module's text.
pub trait Tool: DeserializeOwned + JsonSchema {
    const NAME: &'static str;
    const SET: Toolset;
    /// The most that a call can do. One call may do less; its [`Prepared`] says.
    const EFFECT: Effect;
    /// Whether a call can destroy or replace something.
    const DESTRUCTIVE: bool = !matches!(Self::EFFECT, Effect::Observe);
    /// Whether a second, equal call changes nothing more.
    const IDEMPOTENT: bool = matches!(Self::EFFECT, Effect::Observe);
    /// Whether it deals with things beyond this server: apps, the network.
    const OPEN_WORLD: bool = true;
    /// Unlisted spellings of parameters, as `(spelling, parameter)`.
    const ALIASES: &'static [(&'static str, &'static str)] = &[];

    /// Whether it is listed on this machine. Asked at every start, so it must be quick.
    fn available() -> bool {
        true
    }

    /// The classes of `[limits] confirm` that this call falls in, if it changes anything.
    fn classes(&self) -> &'static [Class] {
        match Self::SET {
            Toolset::Desktop => &[Class::Input],
            Toolset::Browser | Toolset::Devtools => &[Class::Browser],
            Toolset::Common | Toolset::System => &[],
        }
    }

    /// Checks what the schema cannot and gives the work to do. Touches nothing, so that a batch
    /// can validate all its steps first.
    fn prepare(self, given: &Given) -> Result<Prepared>;
}

type Observer = Box<dyn FnOnce(&Call) -> Result<Reply> + Send>;
type Actor = Box<dyn FnOnce(&Call, &dyn Permit) -> Result<Reply> + Send>;

/// Only work that declares an effect is handed a permit.
pub enum Work {
    Observe(Observer),
    Act(Actor),
}

/// A validated call, with the effect that the gate must admit.
pub struct Prepared {
    pub effect: Effect,
    pub work: Work,
}

impl Prepared {
    /// Work that only reads or waits.
    pub fn observe(run: impl FnOnce(&Call) -> Result<Reply> + Send + 'static) -> Result<Self> {
        Ok(Self { effect: Effect::Observe, work: Work::Observe(Box::new(run)) })
    }

    /// Work that operates windows and apps. Its result always ends in a disposition.
    pub fn input(
        run: impl FnOnce(&Call, &dyn Permit) -> Result<Reply> + Send + 'static,
    ) -> Result<Self> {
        Ok(Self { effect: Effect::Input, work: Work::Act(Box::new(run)) })
    }

    /// Work that changes the machine in another way.
    pub fn change(
        run: impl FnOnce(&Call, &dyn Permit) -> Result<Reply> + Send + 'static,
    ) -> Result<Self> {
        Ok(Self { effect: Effect::Change, work: Work::Act(Box::new(run)) })
    }
}

/// Which parameters a call gave with a value other than their default.
pub struct Given<'a> {
    pub tools: &'a Toolbox,
    names: Vec<String>,
    steps_need: Cell<Scopes>,
    steps_act: Cell<bool>,
}

impl<'a> Given<'a> {
    fn new(tools: &'a Toolbox, names: Vec<String>) -> Self {
        Self { tools, names, steps_need: Cell::default(), steps_act: Cell::default() }
    }

    /// Validates another tool's call as a step of this one, which then needs what that needs.
    pub fn step(&self, tool: &str, arguments: Map<String, Value>) -> Result<Ready> {
        let step = self.tools.prepare(tool, arguments)?;
        self.steps_need.update(|needs| needs | step.needs);
        self.steps_act.update(|acts| acts || step.prepared.effect != Effect::Observe);
        Ok(step)
    }

    pub fn has(&self, name: &str) -> bool {
        self.names.iter().any(|given| given == name)
    }

    /// Refuses any of `names`, which would be ignored; `when` reads like `without drag=true`.
    pub fn refuse(&self, names: &[&str], when: &str) -> Result<()> {
        self.refuse_where(|name| names.contains(&name), when)
    }

    /// Refuses all but `names`; `when` reads like `with mode=list`.
    pub fn only(&self, names: &[&str], when: &str) -> Result<()> {
        self.refuse_where(|name| !names.contains(&name), when)
    }

    fn refuse_where(&self, ignored: impl Fn(&str) -> bool, when: &str) -> Result<()> {
        match self.names.iter().find(|name| ignored(name)) {
            Some(name) => {
                Err(Error::invalid(format!("{name} has no effect {when}. Leave it out.")))
            }
            None => Ok(()),
        }
    }
}

type Classed = (&'static [Class], Prepared);

/// A [`Tool`] with its type erased.
pub struct Declaration {
    pub name: &'static str,
    pub set: Toolset,
    pub effect: Effect,
    pub destructive: bool,
    pub idempotent: bool,
    pub open_world: bool,
    aliases: &'static [(&'static str, &'static str)],
    available: fn() -> bool,
    describe: fn() -> schema::Description,
    description: OnceLock<schema::Description>,
    prepare: fn(Value, &Given) -> Result<Classed>,
}

impl Declaration {
    pub fn of<T: Tool>() -> Self {
        Self {
            name: T::NAME,
            set: T::SET,
            effect: T::EFFECT,
            destructive: T::DESTRUCTIVE,
            idempotent: T::IDEMPOTENT,
            open_world: T::OPEN_WORLD,
            aliases: T::ALIASES,
            available: T::available,
            describe: || schema::describe::<T>().with_key_if(T::EFFECT != Effect::Observe),
            description: OnceLock::new(),
            prepare: |arguments, given| {
                let tool = typed::<T>(arguments)?;
                Ok((tool.classes(), tool.prepare(given)?))
            },
        }
    }

    /// `arguments` as those of `T`, for a tool that takes another's parameters as one of its own.
    pub fn parse<T: Tool>(
        arguments: Map<String, Value>,
        tools: &Toolbox,
    ) -> Result<(T, Given<'_>)> {
        let coerced = arguments::coerce(Self::of::<T>().schema(), T::ALIASES, arguments)?;
        Ok((typed(coerced.values.into())?, Given::new(tools, coerced.given)))
    }

    /// What the tool does, for the model.
    pub fn summary(&self) -> &str {
        &self.description.get_or_init(self.describe).summary
    }

    /// Its flat JSON schema.
    pub fn schema(&self) -> &Map<String, Value> {
        &self.description.get_or_init(self.describe).schema
    }
}

fn typed<T: Tool>(arguments: Value) -> Result<T> {
    serde_json::from_value(arguments)
        .map_err(|cause| Error::invalid(format!("{}: {cause}.", T::NAME)))
}
