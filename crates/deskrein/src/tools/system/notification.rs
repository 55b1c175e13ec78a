use deskrein_core::{Delivery, Result};
use deskrein_system::notification;
use schemars::JsonSchema;
use serde::Deserialize;

use super::filled;
use crate::tool::{Effect, Given, Prepared, Reply, Tool, Toolset};

/// Show the user a desktop notification.
#[derive(Deserialize, JsonSchema)]
pub struct Notification {
    title: String,
    message: String,
    /// The sender (on Windows an installed app's AppUserModelID). Default: deskrein.
    app_id: Option<String>,
}

impl Tool for Notification {
    const NAME: &'static str = "Notification";
    const SET: Toolset = Toolset::System;
    const EFFECT: Effect = Effect::Change;
    const DESTRUCTIVE: bool = false;

    fn prepare(self, _: &Given) -> Result<Prepared> {
        let notice =
            notification::Notification::new(self.title, self.message, filled(self.app_id))?;
        Prepared::change(move |call, _| {
            Ok(Reply::text(notice.show(crate::private::outer_bus(), &call.cancel)?)
                .delivered(Delivery::Unverified))
        })
    }
}
