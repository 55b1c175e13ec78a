use deskrein_core::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::tool::{Effect, Given, Prepared, Reply, Tool, Toolset};

/// What a client is told when it connects.
pub const INSTRUCTIONS: &str = if cfg!(target_os = "macos") {
    concat!(
        include_str!("../../guide/instructions.md"),
        "This is a Mac: shortcuts take cmd, not ctrl."
    )
} else {
    include_str!("../../guide/instructions.md")
};

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Topic {
    #[default]
    Core,
    Windows,
    Operations,
    System,
    Browser,
}

/// How to work with these tools in few calls, and what to do about each error.
#[derive(Deserialize, JsonSchema)]
pub struct Guide {
    #[serde(default)]
    topic: Topic,
}

impl Tool for Guide {
    const NAME: &'static str = "Guide";
    const SET: Toolset = Toolset::Common;
    const EFFECT: Effect = Effect::Observe;
    const OPEN_WORLD: bool = false;

    fn prepare(self, _: &Given) -> Result<Prepared> {
        let (topic, page) = match self.topic {
            Topic::Core => ("core", include_str!("../../guide/core.md")),
            Topic::Windows => ("windows", include_str!("../../guide/windows.md")),
            Topic::Operations => ("operations", include_str!("../../guide/operations.md")),
            Topic::System => ("system", include_str!("../../guide/system.md")),
            Topic::Browser => ("browser", include_str!("../../guide/browser.md")),
        };
        let text = format!("<!-- deskrein {} guide, topic: {topic} -->\n{page}", crate::VERSION);
        Prepared::observe(|_| Ok(Reply::text(text)))
    }
}
