use std::time::Duration;

use deskrein_core::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::tool::{Effect, Given, Prepared, Reply, Tool, Toolset};

/// Pause. Rarely needed: actions wait for their target and for the app, and WaitFor ends as soon as
/// something happens.
#[derive(Deserialize, JsonSchema)]
pub struct Wait {
    /// Seconds.
    #[schemars(range(min = 0, max = 3600))]
    duration: f64,
}

impl Tool for Wait {
    const NAME: &'static str = "Wait";
    const SET: Toolset = Toolset::Common;
    const EFFECT: Effect = Effect::Observe;
    const OPEN_WORLD: bool = false;
    const ALIASES: &'static [(&'static str, &'static str)] = &[("seconds", "duration")];

    fn prepare(self, _: &Given) -> Result<Prepared> {
        Prepared::observe(move |call| {
            call.cancel.pause(Duration::from_secs_f64(self.duration))?;
            Ok(Reply::text(format!("Waited for {} seconds.", self.duration)))
        })
    }
}
