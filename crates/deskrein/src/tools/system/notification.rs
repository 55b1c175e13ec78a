use std::time::Duration;

use deskrein_core::{Delivery, Error, Result};
use deskrein_desktop::{Manner, NoticeAction};
use deskrein_system::notification;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, json};

use super::filled;
use crate::tool::{Class, Effect, Given, Prepared, Reply, Tool, Toolset};

#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Mode {
    #[default]
    Show,
    List,
    Open,
    Dismiss,
}

/// Show the user a desktop notification; or list, open or dismiss those on the screen.
#[derive(Deserialize, JsonSchema)]
pub struct Notification {
    #[serde(default)]
    mode: Mode,
    /// For open and dismiss, any part of its text.
    title: Option<String>,
    message: Option<String>,
    /// The sender (on Windows an installed app's AppUserModelID). Default: deskrein.
    app_id: Option<String>,
    /// For open, one to press.
    button: Option<String>,
}

impl Tool for Notification {
    const NAME: &'static str = "Notification";
    const SET: Toolset = Toolset::System;
    const EFFECT: Effect = Effect::Input;

    fn classes(&self) -> &'static [Class] {
        if self.mode == Mode::Show { &[] } else { &[Class::Input] }
    }

    fn prepare(self, given: &Given) -> Result<Prepared> {
        let when = format!("with mode={}", json!(self.mode).as_str().unwrap_or_default());
        let required = |what: &str| Error::invalid(format!("{what} is required {when}."));
        // Reading and pressing take the same scopes and tool set as the desktop's own tools.
        let action = match self.mode {
            Mode::Show => {
                given.refuse(&["button"], &when)?;
                let title = self.title.ok_or_else(|| required("title"))?;
                let message = self.message.ok_or_else(|| required("message"))?;
                return show(notification::Notification::new(title, message, filled(self.app_id))?);
            }
            Mode::List => {
                given.only(&["mode"], &when)?;
                given.step("Snapshot", Map::new())?;
                return Prepared::observe(|call| {
                    call.with_desktop(|desktop| desktop.list_notifications()).map(Reply::text)
                });
            }
            Mode::Open => NoticeAction::Open(filled(self.button)),
            Mode::Dismiss => given.refuse(&["button"], &when).map(|()| NoticeAction::Dismiss)?,
        };
        given.refuse(&["message", "app_id"], &when)?;
        given.step("Click", Map::from_iter([("loc".to_owned(), json!([0, 0]))]))?;
        let text = filled(self.title).ok_or_else(|| required("title"))?;
        let manner =
            Manner { wait: Duration::ZERO, observe: self.mode == Mode::Open, expect: None };
        Prepared::input(move |call, permit| {
            let outcome =
                call.with_desktop(|it| it.act_on_notification(permit, &text, &action, &manner))?;
            Ok(Reply::text(outcome.text).delivered(outcome.delivery))
        })
    }
}

fn show(notice: notification::Notification) -> Result<Prepared> {
    Prepared::change(move |call, _| {
        let text = notice.show(crate::private::outer_bus(), &call.cancel)?;
        Ok(Reply::text(text).delivered(Delivery::Unverified))
    })
}
